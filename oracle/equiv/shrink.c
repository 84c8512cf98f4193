// Makes a counterexample easy to read, one greedy change at a time.
#include "oracle/equiv/search.h"
#include "oracle/support/clock.h"

#include "ir/access.h"
#include "oracle/run/eval.h"

enum { ROUNDS = 3, NEAR = 1 << 16, MOST_WORK = 3000000, MOST_ITEMS_ONE_BY_ONE = 160 };
static const uint64_t FIRST_BUFFER = 0x10000000;
static const uint64_t BUFFER_SPACING = 0x100000;

typedef struct Shrinker {
    const VvPairing *pairing;
    const VvTrace *source;
    uint32_t count; // of inputs that are one word each
    double deadline;
    uint64_t work;
    VvArena arena;
    VvFinding best;
    uint64_t *words; // a copy of the best's, for the next change
} Shrinker;

static bool is_spent(const Shrinker *s) {
    return s->work > MOST_WORK || vv_seconds() > s->deadline;
}

static bool try_input(Shrinker *s, const VvInput *input, bool must_be_shorter) {
    bool is_better = false;
    if (!is_spent(s)) {
        VvArena scratch = {0};
        VvPairTrial trial =
            vv_run_pair(&scratch, s->pairing, input,
                        (VvRunOptions){.iteration_limit = s->best.iteration_limit, .fill = true});
        s->work += vv_size_of_trial(&trial);
        is_better = trial.kind && (trial.survives & s->best.survives) == s->best.survives &&
                    vv_size_of_trial(&trial) + must_be_shorter <= s->best.size;
        if (is_better)
            s->best = vv_make_finding(&s->arena, input, s->best.iteration_limit, &trial);
        vv_arena_release(&scratch);
    }
    memcpy(s->words, s->best.input->words, s->count * sizeof *s->words);
    return is_better;
}

// Inputs.

static bool is_near(uint64_t a, uint64_t b) {
    return a - b + NEAR <= 2 * (uint64_t)NEAR;
}

// By input: the first address that is reached through it.
static uint64_t *find_anchors(const Shrinker *s, VvArena *arena, const uint64_t *words) {
    uint64_t *anchors = vv_arena_copy(arena, words, s->count, sizeof *words);
    bool *is_found = VV_NEW(arena, bool, s->source->input_count);
    VvValue *values = VV_NEW(arena, VvValue, s->source->ops.count);
    for (VvRef ref = 0; ref < s->source->ops.count; ref++) {
        const VvOp *op = vv_op(s->source, ref);
        if (ref < s->source->input_count)
            values[ref].words[0] = ref < s->count ? words[ref] : 0;
        else if (vv_op_is_pure(op->opcode))
            values[ref] = vv_evaluate(s->source, ref, values);
        if (vv_op_class(op->opcode) != VV_CLASS_LOAD && vv_op_class(op->opcode) != VV_CLASS_STORE)
            continue;
        VvAccess access = vv_access_of(s->source, op);
        uint32_t base = vv_base_of_access(s->source, s->pairing->source_flows, op);
        if (base && base <= s->count && !is_found[base - 1]) {
            uint64_t index = access.index == VV_NONE ? 0 : values[access.index].words[0];
            anchors[base - 1] =
                values[access.base].words[0] + index * (uint64_t)access.scale + (uint64_t)access.offset;
            is_found[base - 1] = true;
        }
    }
    return anchors;
}

// Tries s->words. If `moves_data`, each range goes along with the first access through each base near it.
static bool try_words(Shrinker *s, bool moves_data, bool must_be_shorter) {
    const VvInput *old = s->best.input;
    if (memcmp(s->words, old->words, s->count * sizeof *s->words) == 0)
        return false;
    VvArena scratch = {0};
    VvInput *input = vv_copy_input(&scratch, old);
    memcpy(input->words, s->words, s->count * sizeof *s->words);
    const uint64_t *from = find_anchors(s, &scratch, old->words);
    const uint64_t *to = find_anchors(s, &scratch, s->words);
    for (VvRef base = 0; moves_data && base < s->count; base++)
        VV_FOR_EACH (range, old->memory)
            if (s->pairing->is_base[base] && to[base] != from[base] && is_near(range->address, from[base]))
                vv_add_range(&scratch, input, range->address + (to[base] - from[base]), range->bytes,
                             range->size);
    bool is_better = try_input(s, input, must_be_shorter);
    vv_arena_release(&scratch);
    return is_better;
}

static bool try_word(Shrinker *s, VvRef input, uint64_t word) {
    s->words[input] = word;
    return try_words(s, true, false);
}

static bool is_number(const Shrinker *s, VvRef input) {
    return !s->pairing->is_base[input] && vv_op(s->source, input)->type.kind != VV_KIND_FLOAT;
}

static bool is_counter(const Shrinker *s, VvRef input) {
    return is_number(s, input) && s->pairing->ghost_of[input] == VV_NONE &&
           !s->pairing->source_flows[input].reads;
}

// Moves every input near `input` by as much as takes it to `word`.
static bool try_group(Shrinker *s, VvRef input, uint64_t word) {
    uint64_t old = s->words[input];
    for (VvRef other = 0; other < s->count; other++)
        if (is_near(s->words[other], old) &&
            (s->pairing->is_base[input] || (is_number(s, other) && (s->words[other] || old > NEAR))))
            s->words[other] += word - old;
    return try_words(s, true, false);
}

static void shrink_counter(Shrinker *s, VvRef counter) {
    for (uint64_t skip = 1024; skip > 0; skip /= 2) {
        s->words[counter] += skip;
        (void)try_words(s, false, true);
    }
    (void)(try_group(s, counter, 0) || try_group(s, counter, 1));
}

static void shrink_number(Shrinker *s, VvRef input) {
    static const uint64_t gaps[] = {0, 1, 2, 3, 4, 8, 16, 32, 64, 128};
    if (s->words[input] == 0 || try_word(s, input, 0) || s->words[input] == 1 || try_word(s, input, 1))
        return;
    uint64_t floor = 0;
    for (VvRef counter = 0; counter < s->count; counter++)
        if (counter != input && is_counter(s, counter) && s->words[counter] &&
            (int64_t)s->words[counter] <= (int64_t)s->words[input])
            floor = s->words[counter];
    for (size_t k = 0; k < sizeof gaps / sizeof *gaps && gaps[k] < s->words[input] - floor; k++)
        if (try_word(s, input, floor + gaps[k]))
            break;
    for (uint64_t cut = (s->words[input] - floor) / 2; cut > 0 && cut < NEAR; cut /= 2)
        if (cut <= s->words[input] - floor)
            (void)try_word(s, input, s->words[input] - cut);
}

// Each base gets a buffer of its own if it can. One that must overlap an earlier one is brought close to it.
static void place_base(Shrinker *s, VvRef base, uint64_t buffer) {
    static const int64_t distances[] = {0, 8, -8, 4, -4, 2, -2, 1, -1, 16, -16};
    uint64_t in_page = s->words[base] % VV_PAGE_BYTES;
    if (s->words[base] == buffer || try_word(s, base, buffer))
        return;
    for (VvRef other = 0; other < base; other++) {
        if (!s->pairing->is_base[other] || !is_near(s->words[other], s->words[base]))
            continue;
        for (size_t k = 0; k < sizeof distances / sizeof *distances; k++)
            if (s->words[base] == s->words[other] + (uint64_t)distances[k] ||
                try_word(s, base, s->words[other] + (uint64_t)distances[k]))
                return;
        return;
    }
    if (try_group(s, base, buffer))
        return;
    // The fault needs the end of a page.
    for (uint64_t room = 1; room <= VV_MAX_VECTOR_BYTES; room *= 2)
        if (s->words[base] == buffer + VV_PAGE_BYTES - room ||
            try_group(s, base, buffer + VV_PAGE_BYTES - room))
            return;
    (void)try_group(s, base, buffer + in_page);
}

static void shrink_inputs(Shrinker *s) {
    uint64_t buffer = FIRST_BUFFER;
    for (VvRef input = 0; input < s->count; input++)
        if (s->pairing->is_base[input])
            place_base(s, input, (buffer += BUFFER_SPACING) - BUFFER_SPACING);
    for (VvRef input = 0; input < s->count; input++)
        if (is_counter(s, input))
            shrink_counter(s, input);
    for (VvRef input = 0; input < s->count; input++) {
        if (is_number(s, input))
            shrink_number(s, input);
        for (int whole = 0; whole <= 2 && vv_op(s->source, input)->type.kind == VV_KIND_FLOAT; whole++)
            if (s->words[input] == vv_double_bits(whole) || try_word(s, input, vv_double_bits(whole)))
                break;
    }
}

// Data.

static uint64_t bits_of(const VvEvent *item, int64_t number) {
    if (item->element == 'F')
        return item->bytes == 8 ? vv_double_bits((double)number) : vv_single_bits((float)number);
    return (uint64_t)number & vv_byte_mask(item->bytes);
}

// Gives the number to each of the items that is reached through the base of `like`; or, if `by_value`, to
// each that holds the same value.
static bool try_items(Shrinker *s, const VvEvent *items, uint32_t count, const VvEvent *like, bool by_value,
                      int64_t number) {
    VvArena scratch = {0};
    VvInput *input = vv_copy_input(&scratch, s->best.input);
    for (const VvEvent *item = items; item < items + count; item++)
        if (by_value ? item->value == like->value && !item->is_ticker : item->base == like->base)
            vv_add_range(&scratch, input, item->address, &(uint64_t){bits_of(item, number)}, item->bytes);
    bool is_better = try_input(s, input, false);
    vv_arena_release(&scratch);
    return is_better;
}

static void shrink_item(Shrinker *s, const VvRecording *side, const VvEvent *item) {
    uint64_t value = vv_initial_value(side, item->address, item->bytes);
    static const int64_t numbers[] = {0,
                                      1,
                                      2,
                                      -1,
                                      3,
                                      127,
                                      -128,
                                      255,
                                      256,
                                      INT16_MAX,
                                      INT16_MIN,
                                      UINT16_MAX,
                                      INT32_MAX,
                                      INT32_MIN,
                                      INT64_C(1) << 31,
                                      INT64_C(1) << 32,
                                      INT64_MAX,
                                      INT64_MIN};
    for (size_t k = 0; k < sizeof numbers / sizeof *numbers; k++)
        if (bits_of(item, numbers[k]) == value || try_items(s, item, 1, item, false, numbers[k]) ||
            try_items(s, side->events.items, side->events.count, item, true, numbers[k]))
            return;
}

static void shrink_data_of(Shrinker *s, const VvRecording *side) {
    bool *is_done = VV_NEW(&s->arena, bool, s->source->input_count + 1);
    bool *is_uniform = VV_NEW(&s->arena, bool, s->source->input_count + 1);
    uint32_t tried = 0;
    VV_FOR_EACH (item, side->events) {
        if (!is_done[item->base])
            is_uniform[item->base] = try_items(s, side->events.items, side->events.count, item, false, 0) ||
                                     try_items(s, side->events.items, side->events.count, item, false, 1);
        is_done[item->base] = true;
    }
    VV_FOR_EACH (item, side->events)
        if (!is_uniform[item->base] && tried++ < MOST_ITEMS_ONE_BY_ONE)
            shrink_item(s, side, item);
}

// A signal that is pending from the start is described by memory alone.
static void shrink_signal(Shrinker *s, const VvRecording *after) {
    VV_FOR_EACH (event, after->events)
        if (event->is_ticker && s->best.input->signal_after) {
            VvInput *input = vv_copy_input(&s->arena, s->best.input);
            input->signal_after = 0;
            vv_add_range(&s->arena, input, event->address, &(int64_t){-1}, sizeof(int64_t));
            (void)try_input(s, input, false);
            return;
        }
}

static void shrink_data(Shrinker *s) {
    for (int is_after = 0; is_after <= 1; is_after++) {
        VvArena scratch = {0};
        VvPairTrial trial =
            vv_run_pair(&scratch, s->pairing, s->best.input,
                        (VvRunOptions){.iteration_limit = s->best.iteration_limit, .fill = true});
        shrink_data_of(s, is_after ? &trial.after : &trial.before);
        shrink_signal(s, &trial.after);
        vv_arena_release(&scratch);
    }
}

VvFinding vv_shrink_finding(VvArena *arena, const VvPairing *pairing, VvFinding finding, double deadline) {
    Shrinker s = {.pairing = pairing, .source = vv_source_of(pairing), .deadline = deadline, .best = finding};
    while (s.count < s.source->input_count && !vv_is_vector(vv_op(s.source, s.count)->type))
        s.count++;
    s.words = vv_arena_copy(&s.arena, finding.input->words, finding.input->word_count, sizeof(uint64_t));
    for (int round = 0; round < ROUNDS && !is_spent(&s); round++) {
        if (s.count)
            shrink_inputs(&s);
        if (round > 0)
            shrink_data(&s);
    }
    s.best.input = vv_copy_input(arena, s.best.input);
    vv_arena_release(&s.arena);
    return s.best;
}
