#include "oracle/equiv/explain.h"

#include "text/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { LINE_BYTES = 84, SHOWN_ITEMS = 20, SHOWN_RUNS = 8, SHOWN_ROWS = 8, NEAR_BYTES = VV_PAGE_BYTES };

static const char FIRST_MARK[] = "<-- first difference";

typedef struct Explainer {
    VvArena *arena;
    const VvPairing *pairing;
    const VvTrace *source;
    const VvInput *input;
    const VvPairTrial *trial;
    VV_LIST(VvEvent) items; // one for each place that is touched, by base and address
    VvExplanation out;
} Explainer;

#define TEXT(e, ...) vv_arena_printf((e)->arena, __VA_ARGS__)
#define SAY(e, ...) (*VV_PUSH((e)->arena, (e)->out.lines) = TEXT(e, __VA_ARGS__))

// Values and places.

static const char *float_text(const Explainer *e, uint64_t bits, uint32_t bytes) {
    double real = vv_as_float(bits, bytes);
    if (isnan(real))
        return TEXT(e, "nan(0x%" PRIx64 ")", bits);
    if (fabs(real) < 1e15 && real == trunc(real))
        return TEXT(e, "%.1f", real);
    const char *text = TEXT(e, "%g", real);
    int exact_digits = bytes == 4 ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG;
    return strtod(text, NULL) == real ? text : TEXT(e, "%.*g", exact_digits, real);
}

static const char *item_text(const Explainer *e, const VvEvent *item, uint64_t bits) {
    if (item->element == 'F' && item->bytes >= 4)
        return float_text(e, bits, item->bytes);
    if (item->element == 'P')
        return TEXT(e, "0x%" PRIx64, bits);
    return TEXT(e, "%" PRId64, item->element == 'S' ? vv_sign_extend(bits, item->bytes) : (int64_t)bits);
}

static const char *word_text(const Explainer *e, VvRef ref, uint64_t word) {
    VvType type = ref == VV_NONE ? VV_INT : vv_op(e->source, ref)->type;
    bool is_address = type.kind == VV_KIND_REF || (ref < e->source->input_count && e->pairing->is_base[ref]);
    if (vv_is_vector(type) || (is_address && word))
        return TEXT(e, "0x%" PRIx64, word);
    return type.kind == VV_KIND_FLOAT ? float_text(e, word, 8) : TEXT(e, "%" PRId64, (int64_t)word);
}

// The reader makes an input of the ticker's constant address. No label names it.
static bool is_ticker_address(const VvTrace *before, VvRef ref) {
    VV_FOR_EACH (named, before->label)
        if (*named == ref)
            return false;
    VV_FOR_EACH (op, before->ops)
        if ((vv_reads_ticker(op) || vv_writes_ticker(op)) && op->args[0] == ref)
            return ref < before->input_count;
    return false;
}

const char *vv_name_in_before(VvArena *arena, const VvPairing *pairing, VvRef ref) {
    const VvTrace *before = pairing->before->traces.items[0];
    return is_ticker_address(before, ref) ? "ticker" : vv_value_text(arena, before, ref);
}

static const char *name_of(const Explainer *e, VvRef ref) {
    return vv_name_in_before(e->arena, e->pairing, ref);
}

static uint64_t input_word(const Explainer *e, VvRef input) {
    return *vv_word_of(e->source, e->input, input);
}

static const char *offset_text(const Explainer *e, VvRef base, uint64_t address) {
    int64_t offset = (int64_t)(address - input_word(e, base));
    if (offset == 0)
        return name_of(e, base);
    return TEXT(e, "%s %c %" PRIu64, name_of(e, base), offset < 0 ? '-' : '+', vv_magnitude(offset));
}

static const char *place_text(const Explainer *e, const VvEvent *item) {
    return item->base ? TEXT(e, "[%s]", offset_text(e, item->base - 1, item->address))
                      : TEXT(e, "[0x%" PRIx64 "]", item->address);
}

static int by_place(const void *first, const void *second) {
    const VvEvent *a = first;
    const VvEvent *b = second;
    if (a->base != b->base)
        return VV_ORDER(a->base, b->base);
    if (a->address != b->address)
        return VV_ORDER(a->address, b->address);
    return a->bytes - b->bytes;
}

// An item `stores` if either side stores to it.
static void list_items(Explainer *e) {
    VV_FOR_EACH (event, e->trial->before.events)
        *VV_PUSH(e->arena, e->items) = *event;
    VV_FOR_EACH (event, e->trial->after.events)
        *VV_PUSH(e->arena, e->items) = *event;
    if (e->items.count > 1)
        qsort(e->items.items, e->items.count, sizeof(VvEvent), by_place);
    uint32_t kept = 0;
    VV_FOR_EACH (item, e->items)
        if (kept && by_place(item, &e->items.items[kept - 1]) == 0)
            e->items.items[kept - 1].stores |= item->stores;
        else
            e->items.items[kept++] = *item;
    e->items.count = kept;
}

// The item's bytes after the first `count` events of one side.
static uint64_t value_after(const Explainer *e, const VvEvent *item, const VvRecording *side,
                            uint32_t count) {
    uint8_t bytes[8] = {0};
    VV_FOR_EACH (range, e->input->memory)
        for (uint32_t k = 0; k < item->bytes; k++)
            if (item->address + k - range->address < range->size)
                bytes[k] = range->bytes[item->address + k - range->address];
    for (const VvEvent *event = side->events.items; count-- > 0; event++)
        for (uint32_t k = 0; event->stores && k < item->bytes; k++)
            if (item->address + k - event->address < event->bytes)
                bytes[k] = (uint8_t)(event->value >> 8 * (item->address + k - event->address));
    uint64_t value = 0;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static uint64_t before_value(const Explainer *e, const VvEvent *item) {
    return value_after(e, item, &e->trial->before, e->trial->visit->events);
}

static uint64_t after_value(const Explainer *e, const VvEvent *item) {
    return value_after(e, item, &e->trial->after, e->trial->after.events.count);
}

// The input.

static const char *input_text(const Explainer *e, VvRef input) {
    uint64_t word = input_word(e, input);
    for (VvRef other = 0; other < e->source->input_count && word > NEAR_BYTES; other++)
        if (e->pairing->is_base[other] && (other < input || !e->pairing->is_base[input]) &&
            word - input_word(e, other) + NEAR_BYTES / 2 < NEAR_BYTES)
            return offset_text(e, other, word);
    return word_text(e, input, word);
}

static void say_inputs(Explainer *e) {
    const char *line = "input: ";
    bool has_zeros = false;
    for (VvRef input = 0; input < e->source->input_count; input++) {
        bool is_dull = e->pairing->ghost_of[input] != VV_NONE && !e->pairing->is_base[input] &&
                       input_word(e, input) == 0;
        has_zeros |= is_dull;
        if (is_dull)
            continue;
        if (strlen(line) > LINE_BYTES) {
            SAY(e, "%s", line);
            line = "       ";
        }
        line = TEXT(e, "%s %s = %s,", line, name_of(e, input), input_text(e, input));
    }
    SAY(e, "%.*s%s", (int)strlen(line) - 1, line, has_zeros ? "; the rest are 0" : "");
}

static bool continues(const VvEvent *item) {
    return item->base == item[-1].base && item->element == item[-1].element &&
           item->address == item[-1].address + item[-1].bytes;
}

static uint64_t first_value(const Explainer *e, const VvEvent *item) {
    return value_after(e, item, &e->trial->before, 0);
}

static const char *run_text(const Explainer *e, const VvEvent *first, uint32_t count) {
    const char *text = item_text(e, first, first_value(e, first));
    for (uint32_t k = 1; k < count && k < SHOWN_ITEMS; k++)
        text = TEXT(e, "%s, %s", text, item_text(e, &first[k], first_value(e, &first[k])));
    return count > SHOWN_ITEMS ? TEXT(e, "%s, ... (%u items)", text, count) : text;
}

// A line for each run of adjacent items.
static void say_memory(Explainer *e) {
    const VvEvent *items = e->items.items;
    uint32_t runs = 0;
    for (uint32_t first = 0, end = 1; first < e->items.count; first = end++) {
        while (end < e->items.count && continues(&items[end]))
            end++;
        bool is_quiet_ticker =
            items[first].is_ticker && end == first + 1 && first_value(e, &items[first]) == 0;
        if (!is_quiet_ticker && ++runs <= SHOWN_RUNS)
            SAY(e, "%-7s %s = %s", runs == 1 ? "memory:" : "", place_text(e, &items[first]),
                run_text(e, &items[first], end - first));
    }
    if (runs > SHOWN_RUNS)
        SAY(e, "        and %u more places", runs - SHOWN_RUNS);
    if (e->trial->after.saw_signal && e->input->signal_after)
        SAY(e, "signal: comes after %u reads of the ticker", e->input->signal_after);
    else if (e->trial->after.saw_signal)
        SAY(e, "signal: is pending from the start");
}

// The outcomes.

static const VvOp *op_at(const Explainer *e, VvOpPlace place) {
    return vv_op(e->pairing->program->traces.items[place.trace], place.ref);
}

static VvOpPlace last_place(const Explainer *e) {
    return (VvOpPlace){e->trial->after.run.trace, e->trial->after.run.op};
}

// `mark` may be NULL.
static void say_row(Explainer *e, const char *name, const char *before, const char *after, const char *mark) {
    SAY(e, "  %-22s %-22s %s", name, before, mark ? TEXT(e, "%-22s %s", after, mark) : after);
}

static const char *mark_for(bool differs, bool is_first) {
    if (is_first)
        return FIRST_MARK;
    return differs ? "<--" : NULL;
}

static void say_endings(Explainer *e) {
    const VvPairTrial *trial = e->trial;
    const VvOp *guard = vv_op(e->source, trial->visit->ref);
    const char *before = "goes on";
    const char *after = "goes on";
    if (guard->edge->leaves)
        before = TEXT(e, "line %u, iteration %" PRIu64, guard->line, trial->visit->iteration);
    if (trial->after.run.ending == VV_ENDING_EXIT)
        after = TEXT(e, "line %u%s", op_at(e, last_place(e))->line,
                     last_place(e).trace == e->pairing->fallback ? " of BEFORE" : "");
    bool differs = trial->kind == VV_DIFFERENCE_EXIT || trial->kind == VV_DIFFERENCE_PROGRESS;
    say_row(e, "", "BEFORE", "AFTER", NULL);
    say_row(e, "leaves at", before, after, differs ? FIRST_MARK : NULL);
}

// References that agree are left out: a PyPy guard has many.
static void say_value(Explainer *e, VvWord word) {
    const VvPairTrial *trial = e->trial;
    const VvRun *after = &trial->after.run;
    bool is_given = word.index < after->value_count;
    bool differs = is_given && after->values[word.index] != trial->visit->words[word.index];
    bool is_first = trial->kind == VV_DIFFERENCE_VALUE && word.index == trial->word;
    bool has_name = word.ref != VV_NONE && vv_op(e->source, word.ref)->opcode != VV_CONST;
    const char *name = has_name ? name_of(e, word.ref) : TEXT(e, "value %u", word.position);
    const char *own = word_text(e, word.ref, trial->visit->words[word.index]);
    const char *other = is_given ? word_text(e, word.ref, after->values[word.index]) : "";
    if (differs || (word.ref != VV_NONE && word.type.kind != VV_KIND_REF))
        say_row(e, name, own, other, mark_for(differs, is_first));
    if (is_first)
        e->out.sentence = TEXT(e, "AFTER leaves with %s = %s, where BEFORE has %s", name, other, own);
}

static void say_values(Explainer *e) {
    const VvEdge *edge = vv_op(e->source, e->trial->visit->ref)->edge;
    VV_FOR_EACH_WORD (word, e->source, edge)
        if (edge->leaves && !vv_is_free_value(e->pairing, &e->trial->after, word.ref))
            say_value(e, word);
}

// The item at the address of the difference, by preference as the culprit names it; or NULL.
static const VvEvent *marked_item(const Explainer *e) {
    const VvPairTrial *trial = e->trial;
    const VvEvent *found = NULL;
    if (trial->kind != VV_DIFFERENCE_MEMORY && trial->kind != VV_DIFFERENCE_STRAY_STORE &&
        trial->kind != VV_DIFFERENCE_STRAY_READ)
        return NULL;
    VV_FOR_EACH (item, e->items)
        if (trial->address - item->address < item->bytes &&
            (!found || (trial->culprit ? item->base == trial->culprit->base : item->stores)))
            found = item;
    return found;
}

static void say_stores(Explainer *e, const VvEvent *marked) {
    const VvEvent *first =
        marked && marked - e->items.items > SHOWN_ROWS / 2 ? marked - SHOWN_ROWS / 2 : e->items.items;
    uint32_t rows = 0;
    VV_FOR_EACH (item, e->items) {
        bool is_stray = item == marked && e->trial->kind != VV_DIFFERENCE_MEMORY;
        if (is_stray && item->stores)
            say_row(e, place_text(e, item), "not stored to", "stored to", FIRST_MARK);
        else if (is_stray)
            say_row(e, place_text(e, item), "page not touched", "read", FIRST_MARK);
        else if (item == marked || (item >= first && item->stores && rows++ < SHOWN_ROWS))
            say_row(e, place_text(e, item), item_text(e, item, before_value(e, item)),
                    item_text(e, item, after_value(e, item)),
                    mark_for(before_value(e, item) != after_value(e, item), item == marked));
    }
}

static const char *sentence_about(const Explainer *e, const VvEvent *item) {
    const VvOp *guard = vv_op(e->source, e->trial->visit->ref);
    switch (e->trial->kind) {
    case VV_DIFFERENCE_MEMORY:
        return TEXT(e, "AFTER leaves %s in %s, where BEFORE has %s", item_text(e, item, after_value(e, item)),
                    place_text(e, item), item_text(e, item, before_value(e, item)));
    case VV_DIFFERENCE_STRAY_STORE:
        return TEXT(e, "AFTER stores to %s, and BEFORE never does", place_text(e, item));
    case VV_DIFFERENCE_STRAY_READ:
        return TEXT(e, "AFTER reads %s, on a page that BEFORE never touches", place_text(e, item));
    case VV_DIFFERENCE_PROGRESS: return TEXT(e, "AFTER goes on, and BEFORE leaves at line %u", guard->line);
    case VV_DIFFERENCE_TICKER:
        return e->trial->skips_validation
                   ? "a cycle of AFTER lacks guard_not_invalidated"
                   : "a cycle of AFTER does not read the ticker, so a signal cannot stop it";
    default:
        return guard->edge->leaves
                   ? TEXT(e, "AFTER leaves by another exit than BEFORE's at line %u", guard->line)
                   : "AFTER leaves, and BEFORE goes on";
    }
}

// A guard is shown by what it tests.
static const char *operation_text(const Explainer *e, const VvTrace *trace, VvRef ref) {
    const VvOp *op = vv_op(trace, ref);
    const char *name = vv_op_table[op->opcode].name;
    if (!op->edge)
        return vv_op_text(e->arena, trace, ref);
    if (op->arg_count != 1 || vv_op_class(vv_op(trace, op->args[0])->opcode) == VV_CLASS_LEAF)
        return name;
    return TEXT(e, "%s on %s", name, vv_op_text(e->arena, trace, op->args[0]));
}

// What happens in the fallback is laid at the door of the guard that led there.
static void say_cause(Explainer *e) {
    const VvPairTrial *trial = e->trial;
    VvOpPlace place = last_place(e);
    if (trial->culprit)
        place = trial->culprit->place;
    else if (trial->kind == VV_DIFFERENCE_VALUE)
        place = trial->after.definers[trial->word];
    if (place.trace == 0 || op_at(e, place)->line == 0)
        place = last_place(e);
    if (place.trace == e->pairing->fallback)
        place = trial->after.handover;
    e->out.line = op_at(e, place)->line;
    const VvOp *guard = vv_op(e->source, trial->visit->ref);
    if (guard->edge->leaves)
        SAY(e, "BEFORE stops at line %u: %s", guard->line, operation_text(e, e->source, trial->visit->ref));
    SAY(e, "caused at line %u of AFTER: %s", e->out.line,
        operation_text(e, e->pairing->program->traces.items[place.trace], place.ref));
}

VvExplanation vv_explain(VvArena *arena, const VvPairing *pairing, const VvInput *input,
                         const VvPairTrial *trial) {
    Explainer e = {
        .arena = arena, .pairing = pairing, .source = vv_source_of(pairing), .input = input, .trial = trial};
    list_items(&e);
    const VvEvent *marked = marked_item(&e);
    e.out.sentence = sentence_about(&e, marked);
    say_inputs(&e);
    say_memory(&e);
    say_endings(&e);
    say_values(&e);
    say_stores(&e, marked);
    say_cause(&e);
    return e.out;
}
