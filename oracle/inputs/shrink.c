// Greedy: each change is tried on the best input so far, and kept if that still shows the failure.
#include "oracle/inputs/shrink.h"

#include "oracle/inputs/shape.h"
#include "oracle/support/clock.h"

#include <stdlib.h>

enum {
    ROUNDS = 3,     // a simpler word often lets another one shrink
    NEAR = 1 << 16, // words this close are taken to belong together: one buffer, or a counter and its bound
    MOST_WORK = 3000000, // in the sizes of all runs, so that a result seldom depends on the clock
    LONGEST_STEP = 256,  // 64 lanes, four times over
    STEP_SIZES = 9,      // from that down to 1
    LONGEST_SKIP = 1024, // iterations that a counter is moved ahead at once
};

typedef struct Shrinker {
    const VvShrinkTask *task;
    const VvShape *shape;
    VvArena arena;
    uint64_t work;
    VvFinding best;
    VV_LIST(VvValueShape) roles; // by word
    uint64_t *words;             // a copy of the best's, for the next change
} Shrinker;

typedef enum Demand { NO_LONGER, SHORTER } Demand;

static bool is_spent(const Shrinker *s) {
    return s->work > MOST_WORK || vv_seconds() > s->task->deadline;
}

static bool try_input(Shrinker *s, const VvInput *input, uint64_t iteration_limit, Demand demand) {
    VvArena scratch = {0};
    VvRunOptions options = {.iteration_limit = iteration_limit, .fill = true};
    VvFinding found =
        is_spent(s) ? (VvFinding){0} : s->task->test(s->task->context, &scratch, input, options);
    s->work += found.size;
    bool is_better = found.input && (found.survives & s->best.survives) == s->best.survives &&
                     (demand == SHORTER ? found.size < s->best.size : found.size <= s->best.size);
    if (is_better) {
        s->best = found;
        s->best.input = vv_copy_input(&s->arena, found.input);
    }
    memcpy(s->words, s->best.input->words, s->roles.count * sizeof *s->words);
    vv_arena_release(&scratch);
    return is_better;
}

// The optimizer's step is not known here, so each power of two is tried in turn.
static void try_shorter_runs(Shrinker *s) {
    for (uint32_t k = 0; k < s->task->fresh_inputs && s->best.size > 0 && !is_spent(s); k++) {
        VvArena scratch = {0};
        uint32_t step = LONGEST_STEP >> k % STEP_SIZES;
        while (step > s->best.size)
            step /= 2;
        VvSynthesized made = vv_synthesize(&scratch, s->shape, (VvInputRequest){.seed = k, .step = step});
        (void)try_input(s, made.input, made.options.iteration_limit, SHORTER);
        vv_arena_release(&scratch);
    }
}

// Words.

static bool is_near(uint64_t a, uint64_t b) {
    return vv_magnitude((int64_t)(a - b)) <= NEAR;
}

static bool is_base(const Shrinker *s, uint32_t word) {
    return s->roles.items[word].is_base;
}

static bool is_number(const Shrinker *s, uint32_t word) {
    return !is_base(s, word) &&
           (s->roles.items[word].roles & (VV_ROLE_FLOAT | VV_ROLE_SINGLE)) != VV_ROLE_FLOAT;
}

static bool is_counter(const Shrinker *s, uint32_t word) {
    return is_number(s, word) && vv_is_counter(&s->roles.items[word]);
}

// By VvRef, for a base: the first address that is reached through it, if every load gave 0.
static uint64_t *find_anchors(const Shrinker *s, VvArena *arena, const uint64_t *words) {
    const VvValue *values = vv_first_iteration(arena, s->shape, words);
    uint64_t *anchors = VV_NEW(arena, uint64_t, s->shape->trace->ops.count);
    VV_FOR_EACH (op, s->shape->decoded.ops) {
        VvRef root = s->shape->of[op->x].root;
        if (vv_op_has(op->opcode, VV_READS | VV_WRITES) && root != VV_NONE && !anchors[root])
            anchors[root] = op->access.bytes ? vv_decoded_address(op, values) : values[op->x].words[0];
    }
    return anchors;
}

// Each range of the best input's memory goes along with the anchor near it, to where `input` has that.
static void move_memory(const Shrinker *s, VvArena *arena, VvInput *input) {
    const VvInput *old = s->best.input;
    const uint64_t *from = find_anchors(s, arena, old->words);
    const uint64_t *to = find_anchors(s, arena, input->words);
    for (VvRef base = 0; base < s->shape->given_inputs; base++)
        VV_FOR_EACH (range, old->memory)
            if (to[base] != from[base] && is_near(range->address, from[base]))
                vv_add_range(arena, input, range->address + (to[base] - from[base]), range->bytes,
                             range->size);
}

// Tries s->words. Memory stays where it is if the aim is a shorter run: a counter that skips ahead must find
// the data that it would have reached.
static bool try_words(Shrinker *s, Demand demand) {
    const VvInput *old = s->best.input;
    if (memcmp(s->words, old->words, old->word_count * sizeof *s->words) == 0)
        return false;
    VvArena scratch = {0};
    VvInput *input = vv_copy_input(&scratch, old);
    memcpy(input->words, s->words, old->word_count * sizeof *s->words);
    if (demand == NO_LONGER)
        move_memory(s, &scratch, input);
    bool is_better = try_input(s, input, s->best.iteration_limit, demand);
    vv_arena_release(&scratch);
    return is_better;
}

// Returns whether the word has that value now.
static bool try_word(Shrinker *s, uint32_t word, uint64_t value) {
    s->words[word] = value;
    return s->best.input->words[word] == value || try_words(s, NO_LONGER);
}

// Moves every word near this one by as much as takes it to `value`. A zero next to a small counter stays.
static bool try_group(Shrinker *s, uint32_t word, uint64_t value) {
    uint64_t old = s->words[word];
    for (uint32_t other = 0; other < s->roles.count; other++)
        if (is_near(s->words[other], old) &&
            (is_base(s, word) || (is_number(s, other) && (s->words[other] || old > NEAR))))
            s->words[other] += value - old;
    return old == value || try_words(s, NO_LONGER);
}

// Skips the iterations that do not matter, and then renumbers the rest from the start.
static void shrink_counter(Shrinker *s, uint32_t counter) {
    for (uint64_t skip = LONGEST_SKIP; skip > 0; skip /= 2) {
        s->words[counter] += skip;
        (void)try_words(s, SHORTER);
    }
    if (!try_group(s, counter, 0))
        (void)try_group(s, counter, 1);
}

// A number above a counter may be its bound, and shrinks towards that.
static void shrink_number(Shrinker *s, uint32_t word) {
    static const uint64_t gaps[] = {0, 1, 2, 3, 4, 8, 16, 32, 64, 128};
    if (try_word(s, word, 0) || try_word(s, word, 1))
        return;
    uint64_t floor = 0;
    for (uint32_t counter = 0; counter < s->roles.count; counter++)
        if (counter != word && is_counter(s, counter) && s->words[counter] &&
            (int64_t)s->words[counter] <= (int64_t)s->words[word])
            floor = s->words[counter];
    for (size_t k = 0; k < VV_COUNT(gaps) && gaps[k] < s->words[word] - floor; k++)
        if (try_word(s, word, floor + gaps[k]))
            break;
    for (uint64_t cut = (s->words[word] - floor) / 2; cut > 0 && cut < NEAR; cut /= 2)
        if (cut <= s->words[word] - floor)
            (void)try_word(s, word, s->words[word] - cut);
}

// Each base gets a buffer of its own if it can. One that must overlap an earlier one is brought close to it.
static void place_base(Shrinker *s, uint32_t base, uint64_t buffer) {
    static const int64_t distances[] = {0, 8, -8, 4, -4, 2, -2, 1, -1, 16, -16};
    if (try_word(s, base, buffer))
        return;
    for (uint32_t other = 0; other < base; other++) {
        if (!is_base(s, other) || !is_near(s->words[other], s->words[base]))
            continue;
        for (size_t k = 0; k < VV_COUNT(distances); k++)
            if (try_word(s, base, s->words[other] + (uint64_t)distances[k]))
                break;
        return;
    }
    if (try_group(s, base, buffer))
        return;
    // The fault needs the end of a page.
    for (uint64_t room = 1; room <= VV_MAX_VECTOR_BYTES; room *= 2)
        if (try_group(s, base, buffer + VV_PAGE_BYTES - room))
            return;
    (void)try_group(s, base, buffer + s->words[base] % VV_PAGE_BYTES);
}

static void shrink_words(Shrinker *s) {
    uint64_t first = s->task->must_be_mappable ? VV_FIRST_BUFFER : VV_FIRST_SHORT_ADDRESS;
    for (uint32_t word = 0, buffers = 0; word < s->roles.count; word++)
        if (is_base(s, word))
            place_base(s, word, first + VV_SHORT_SPACING * buffers++);
    for (uint32_t word = 0; word < s->roles.count; word++)
        if (is_counter(s, word))
            shrink_counter(s, word);
    for (uint32_t word = 0; word < s->roles.count; word++)
        if (is_number(s, word))
            shrink_number(s, word);
        else if (!is_base(s, word) && !try_word(s, word, 0) && !try_word(s, word, vv_double_bits(1)))
            (void)try_word(s, word, vv_double_bits(2));
}

// Memory.

typedef struct Item {
    uint64_t address;
    uint64_t value;
    uint32_t bytes; // 0 once it is left out of the input. A byte that is touched all the same is then 0
    bool is_float;
} Item;

typedef struct Items {
    VvArena *arena;
    const VvProgram *source;
    bool has_singles;
    uint64_t ticker;     // its address, or 0
    VV_LIST(Item) types; // the source's accesses, by address
    VV_LIST(Item) all;   // the input's memory, by address
} Items;

static bool see_access(void *context, uint32_t index, const VvDecodedOp *op, VvValue *values,
                       bool takes_edge) {
    Items *items = context;
    const VvTrace *trace = items->source->traces.items[index];
    (void)takes_edge;
    if (!op->access.bytes)
        return true;
    VvType type = vv_op(trace, vv_moved_value(op))->type;
    Item item = {.address = vv_decoded_address(op, values),
                 .bytes = VV_MIN(op->access.bytes, type.lane_bytes),
                 .is_float = vv_moves_floats(trace, op, items->has_singles)};
    *VV_PUSH(items->arena, items->types) = item;
    // The ticker must not end this run: the other side may go on.
    if (op->opcode == VV_GETFIELD_RAW_I && op->access.region == VV_REGION_TICKER) {
        items->ticker = item.address;
        values[op->ref].words[0] = INT32_MAX;
    }
    return true;
}

static int by_address(const void *a, const void *b) {
    return VV_ORDER(((const Item *)a)->address, ((const Item *)b)->address);
}

// Cuts the input's memory where the source accesses it. Other bytes go on with the type before them.
static void list_items(Items *items, const VvFinding *finding) {
    VvRunOptions options = {.iteration_limit = finding->iteration_limit,
                            .fill = true,
                            .watcher = see_access,
                            .watcher_context = items};
    *VV_PUSH(items->arena, items->types) = (Item){.address = 0, .bytes = 8};
    *VV_PUSH(items->arena, items->types) = (Item){.address = UINT64_MAX, .bytes = 1};
    (void)vv_interpret(items->arena, items->source, finding->input, options);
    qsort(items->types.items, items->types.count, sizeof(Item), by_address);
    const Item *type = items->types.items;
    VV_FOR_EACH (range, finding->input->memory)
        for (uint32_t at = 0; at < range->size;) {
            uint64_t address = range->address + at;
            while (type[1].address <= address && type[1].address != UINT64_MAX)
                type++;
            Item item = {address, 0, VV_MIN(type->bytes, range->size - at), type->is_float};
            if (type[1].address > address && type[1].address - address < item.bytes)
                item.bytes = (uint32_t)(type[1].address - address);
            memcpy(&item.value, range->bytes + at, item.bytes);
            *VV_PUSH(items->arena, items->all) = item;
            at += item.bytes;
        }
}

static uint64_t bits_of(const Item *item, int64_t number) {
    if (item->is_float && item->bytes >= 4)
        return vv_float_bits((double)number, item->bytes);
    return (uint64_t)number & vv_byte_mask(item->bytes);
}

// Gives the number to the items from `first` up to `end`, or only to those whose value is *like. Returns
// whether they have it now.
static bool try_items(Shrinker *s, Items *items, uint32_t first, uint32_t end, const uint64_t *like,
                      int64_t number) {
    VvArena scratch = {0};
    Item *changed = vv_arena_copy(&scratch, items->all.items, items->all.count, sizeof(Item));
    bool differs = false;
    for (Item *item = changed + first; item < changed + end; item++)
        if (item->bytes && (!like || item->value == *like)) {
            differs |= number == 0 || item->value != bits_of(item, number);
            item->value = bits_of(item, number);
            item->bytes = number ? item->bytes : 0;
        }
    VvInput input = *s->best.input;
    memset(&input.memory, 0, sizeof input.memory);
    for (const Item *item = changed; item < changed + items->all.count; item++)
        if (item->bytes)
            vv_add_range(&scratch, &input, item->address, &item->value, item->bytes);
    bool holds = !differs || try_input(s, &input, s->best.iteration_limit, NO_LONGER);
    if (holds)
        memcpy(items->all.items, changed, items->all.count * sizeof(Item));
    vv_arena_release(&scratch);
    return holds;
}

// Some faults need a value in several places at once, and some a sign or the limit of a type.
static void shrink_item(Shrinker *s, Items *items, uint32_t index) {
    static const int64_t numbers[] = {0,         1,         2,          -1,          3,         INT8_MAX,
                                      INT8_MIN,  UINT8_MAX, 256,        INT16_MAX,   INT16_MIN, UINT16_MAX,
                                      INT32_MAX, INT32_MIN, 0x80000000, 0x100000000, INT64_MAX, INT64_MIN};
    uint64_t value = items->all.items[index].value;
    for (size_t k = 0; k < VV_COUNT(numbers); k++)
        if (try_items(s, items, index, index + 1, NULL, numbers[k]) ||
            try_items(s, items, 0, items->all.count, &value, numbers[k]))
            return;
}

// By halves, since few items matter as a rule. Where zeros will not do, ones often pass the guards.
static void shrink_items(Shrinker *s, Items *items, uint32_t first, uint32_t end) {
    if (is_spent(s) || try_items(s, items, first, end, NULL, 0))
        return;
    if (end - first == 1) {
        shrink_item(s, items, first);
        return;
    }
    (void)try_items(s, items, first, end, NULL, 1);
    shrink_items(s, items, first, first + (end - first) / 2);
    shrink_items(s, items, first + (end - first) / 2, end);
}

static void shrink_memory(Shrinker *s) {
    Items items = {
        .arena = &s->arena, .source = s->task->source, .has_singles = vv_has_singles(s->shape->trace)};
    list_items(&items, &s->best);
    if (items.all.count)
        shrink_items(s, &items, 0, items.all.count);
    if (s->best.input->signal_after && items.ticker)
        (void)try_input(s, vv_with_pending_signal(&s->arena, s->best.input, items.ticker),
                        s->best.iteration_limit, NO_LONGER);
}

VvFinding vv_shrink_input(VvArena *arena, const VvShrinkTask *task, VvFinding finding) {
    Shrinker s = {.task = task, .best = finding};
    s.shape = vv_find_shape(&s.arena, task->source);
    VV_FOR_EACH_WORD (word, task->source->traces.items[0], NULL)
        *VV_PUSH(&s.arena, s.roles) = s.shape->of[word.ref];
    s.words = vv_arena_copy(&s.arena, finding.input->words, s.roles.count, sizeof(uint64_t));
    try_shorter_runs(&s);
    for (int round = 0; round < ROUNDS && !is_spent(&s); round++) {
        shrink_words(&s);
        // The first round leaves far less memory to work on.
        if (round > 0)
            shrink_memory(&s);
    }
    s.best.input = vv_copy_input(arena, s.best.input);
    vv_arena_release(&s.arena);
    return s.best;
}
