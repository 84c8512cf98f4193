#include "oracle/equiv/table.h"

#include "oracle/run/memory.h"
#include "text/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { LINE_BYTES = 84, NEAR_BYTES = VV_PAGE_BYTES };
enum { SHOWN_INPUTS = 64, SHOWN_ITEMS = 20, SHOWN_RUNS = 8, SHOWN_VALUES = 24, SHOWN_ROWS = 8 };

static const char FIRST_MARK[] = "<-- first difference";

typedef struct Writer {
    VvArena *arena;
    const VvTable *table;
    VV_LIST(VvEvent) items; // one for each place that is touched, by base and address
    VvTextLines *lines;
    VvRow first;
} Writer;

#define TEXT(w, ...) vv_arena_printf((w)->arena, __VA_ARGS__)
#define SAY(w, ...) (*VV_PUSH((w)->arena, *(w)->lines) = TEXT(w, __VA_ARGS__))

// Values and places.

const char *vv_float_text(VvArena *arena, uint64_t bits, uint32_t bytes) {
    double real = vv_as_float(bits, bytes);
    if (isnan(real))
        return vv_arena_printf(arena, "nan(0x%" PRIx64 ")", bits);
    if (fabs(real) < 1e15 && real == trunc(real))
        return vv_arena_printf(arena, "%.1f", real);
    const char *text = vv_arena_printf(arena, "%g", real);
    int exact_digits = bytes == 4 ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG;
    return strtod(text, NULL) == real ? text : vv_arena_printf(arena, "%.*g", exact_digits, real);
}

static const char *item_text(const Writer *w, const VvEvent *item, uint64_t bits) {
    if (item->element == 'F' && item->bytes >= 4)
        return vv_float_text(w->arena, bits, item->bytes);
    if (item->element == 'P')
        return TEXT(w, "0x%" PRIx64, bits);
    return TEXT(w, "%" PRId64, item->element == 'S' ? vv_sign_extend(bits, item->bytes) : (int64_t)bits);
}

static const char *word_text(const Writer *w, const VvTrace *trace, VvRef ref, uint64_t word) {
    VvType type = ref == VV_NONE ? VV_INT : vv_op(trace, ref)->type;
    bool is_base = trace == w->table->entry && ref < trace->input_count && w->table->is_base[ref];
    if (vv_is_vector(type) || ((is_base || type.kind == VV_KIND_REF) && word))
        return TEXT(w, "0x%" PRIx64, word);
    return type.kind == VV_KIND_FLOAT ? vv_float_text(w->arena, word, 8) : TEXT(w, "%" PRId64, (int64_t)word);
}

// The reader makes an input of the ticker's constant address. No label names it.
static bool is_ticker_address(const VvTrace *trace, VvRef ref) {
    VV_FOR_EACH (named, trace->label)
        if (*named == ref)
            return false;
    VV_FOR_EACH (op, trace->ops)
        if ((vv_reads_ticker(op) || vv_writes_ticker(op)) && op->args[0] == ref)
            return ref < trace->input_count;
    return false;
}

const char *vv_name_of_value(VvArena *arena, const VvTrace *trace, VvRef ref) {
    return is_ticker_address(trace, ref) ? "ticker" : vv_value_text(arena, trace, ref);
}

const char *vv_operation_text(VvArena *arena, const VvTrace *trace, VvRef ref) {
    const VvOp *op = vv_op(trace, ref);
    const char *name = vv_op_table[op->opcode].name;
    if (!op->edge)
        return vv_op_text(arena, trace, ref);
    if (op->arg_count != 1 || vv_op_class(vv_op(trace, op->args[0])->opcode) == VV_CLASS_LEAF)
        return name;
    return vv_arena_printf(arena, "%s on %s", name, vv_op_text(arena, trace, op->args[0]));
}

static uint64_t input_word(const Writer *w, VvRef input) {
    return *vv_word_of(w->table->entry, w->table->input, input);
}

static const char *offset_text(VvArena *arena, const VvTrace *entry, const VvInput *input, VvRef base,
                               uint64_t address) {
    int64_t offset = (int64_t)(address - *vv_word_of(entry, input, base));
    const char *name = vv_name_of_value(arena, entry, base);
    if (offset == 0)
        return name;
    return vv_arena_printf(arena, "%s %c %" PRIu64, name, offset < 0 ? '-' : '+', vv_magnitude(offset));
}

const char *vv_place_text(VvArena *arena, const VvTrace *entry, const VvInput *input, const VvEvent *item) {
    // So far from its base, an offset says less than the address.
    if (!item->base ||
        vv_magnitude((int64_t)(item->address - *vv_word_of(entry, input, item->base - 1))) > UINT32_MAX)
        return vv_arena_printf(arena, "[0x%" PRIx64 "]", item->address);
    return vv_arena_printf(arena, "[%s]", offset_text(arena, entry, input, item->base - 1, item->address));
}

static const char *place_text(const Writer *w, const VvEvent *item) {
    return vv_place_text(w->arena, w->table->entry, w->table->input, item);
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

static bool is_about_a_place(const VvTable *table) {
    return table->kind == VV_DIFFERENCE_MEMORY || table->kind == VV_DIFFERENCE_STRAY_STORE ||
           table->kind == VV_DIFFERENCE_STRAY_READ;
}

static bool has_the_difference(const VvTable *table, const VvEvent *item) {
    return is_about_a_place(table) && table->address - item->address < item->bytes;
}

// An item `stores` if either side stores to it.
static void list_items(Writer *w) {
    const VvTable *table = w->table;
    bool is_listed = false; // the place of a wrong byte
    for (uint32_t k = 0; k < table->before.event_count; k++) {
        const VvEvent *event = &table->before.events[k];
        *VV_PUSH(w->arena, w->items) = *event;
        is_listed |= table->kind == VV_DIFFERENCE_MEMORY && has_the_difference(table, event);
    }
    for (uint32_t k = 0; k < table->after.event_count; k++)
        if (!table->has_before_places || (!is_listed && has_the_difference(table, &table->after.events[k])))
            *VV_PUSH(w->arena, w->items) = table->after.events[k];
    if (w->items.count > 1)
        qsort(w->items.items, w->items.count, sizeof(VvEvent), by_place);
    uint32_t kept = 0;
    VV_FOR_EACH (item, w->items)
        if (kept && by_place(item, &w->items.items[kept - 1]) == 0)
            w->items.items[kept - 1].stores |= item->stores;
        else
            w->items.items[kept++] = *item;
    w->items.count = kept;
}

// The item's bytes after the first `count` events of one side.
static uint64_t value_after(const Writer *w, const VvEvent *item, const VvColumn *side, uint32_t count) {
    uint8_t bytes[8] = {0};
    VV_FOR_EACH (range, w->table->input->memory)
        for (uint32_t k = 0; k < item->bytes; k++)
            if (item->address + k - range->address < range->size)
                bytes[k] = range->bytes[item->address + k - range->address];
    for (const VvEvent *event = side->events; count-- > 0; event++)
        for (uint32_t k = 0; event->stores && k < item->bytes; k++)
            if (item->address + k - event->address < event->bytes)
                bytes[k] = (uint8_t)(event->value >> 8 * (item->address + k - event->address));
    uint64_t value = 0;
    memcpy(&value, bytes, sizeof value);
    return value;
}

// The input.

static const char *input_text(const Writer *w, VvRef input) {
    uint64_t word = input_word(w, input);
    for (VvRef other = 0; other < w->table->entry->input_count && word > NEAR_BYTES; other++)
        if (w->table->is_base[other] && (other < input || !w->table->is_base[input]) &&
            word - input_word(w, other) + NEAR_BYTES / 2 < NEAR_BYTES)
            return offset_text(w->arena, w->table->entry, w->table->input, other, word);
    return word_text(w, w->table->entry, input, word);
}

static void say_inputs(Writer *w) {
    const VvTable *table = w->table;
    const char *line = "input: ";
    const char *rest = "";
    uint32_t count = 0;
    for (VvRef input = 0; input < table->entry->input_count; input++) {
        if (table->is_fixed && table->is_fixed[input] && !table->is_base[input] &&
            input_word(w, input) == 0) {
            rest = "; the rest are 0";
            continue;
        }
        if (++count > SHOWN_INPUTS)
            continue;
        if (strlen(line) > LINE_BYTES) {
            SAY(w, "%s", line);
            line = "       ";
        }
        line = TEXT(w, "%s %s = %s,", line, vv_name_of_value(w->arena, table->entry, input),
                    input_text(w, input));
    }
    if (count > SHOWN_INPUTS)
        rest = TEXT(w, ", and %u more%s", count - SHOWN_INPUTS, rest);
    SAY(w, "%.*s%s", (int)strlen(line) - 1, line, rest);
}

static bool continues(const VvEvent *item) {
    return item->base == item[-1].base && item->element == item[-1].element &&
           item->address == item[-1].address + item[-1].bytes;
}

static uint64_t first_value(const Writer *w, const VvEvent *item) {
    return value_after(w, item, &w->table->before, 0);
}

static const char *run_text(const Writer *w, const VvEvent *first, uint32_t count) {
    const char *text = item_text(w, first, first_value(w, first));
    for (uint32_t k = 1; k < count && k < SHOWN_ITEMS; k++)
        text = TEXT(w, "%s, %s", text, item_text(w, &first[k], first_value(w, &first[k])));
    return count > SHOWN_ITEMS ? TEXT(w, "%s, ... (%u items)", text, count) : text;
}

static bool is_all_zero(const Writer *w, const VvEvent *first, uint32_t count) {
    for (uint32_t k = 0; k < count; k++)
        if (vv_find_page(w->table->initial, first[k].address) &&
            vv_initial_value(w->table->initial, first[k].address, first[k].bytes))
            return false;
    return true;
}

// A line for each run of adjacent items.
static void say_memory(Writer *w) {
    const VvEvent *items = w->items.items;
    uint32_t runs = 0;
    bool has_zeros = false;
    for (uint32_t first = 0, end = 1; first < w->items.count; first = end++) {
        while (end < w->items.count && continues(&items[end]))
            end++;
        bool is_quiet_ticker =
            items[first].is_ticker && end == first + 1 && first_value(w, &items[first]) == 0;
        bool is_left_out = w->table->initial && is_all_zero(w, &items[first], end - first);
        has_zeros |= is_left_out;
        if (!is_quiet_ticker && !is_left_out && ++runs <= SHOWN_RUNS)
            SAY(w, "%-7s %s = %s", runs == 1 ? "memory:" : "", place_text(w, &items[first]),
                run_text(w, &items[first], end - first));
    }
    if (runs > SHOWN_RUNS)
        SAY(w, "        and %u more places", runs - SHOWN_RUNS);
    if (has_zeros)
        SAY(w, "%s", runs ? "        the rest is 0" : "memory: all 0");
    if (w->table->saw_signal && w->table->input->signal_after)
        SAY(w, "signal: comes after %u reads of the ticker", w->table->input->signal_after);
    else if (w->table->saw_signal)
        SAY(w, "signal: is pending from the start");
}

// The outcomes.

// `mark` may be NULL.
static void say_row(Writer *w, const char *name, const char *before, const char *after, const char *mark) {
    if (mark)
        SAY(w, "  %-22s %-22s %-22s %s", name, before, after, mark);
    else if (*after)
        SAY(w, "  %-22s %-22s %s", name, before, after);
    else
        SAY(w, "  %-22s %s", name, before);
}

static const char *mark_for(bool differs, bool is_first) {
    if (is_first)
        return FIRST_MARK;
    return differs ? "<--" : NULL;
}

static void say_endings(Writer *w) {
    const VvTable *table = w->table;
    bool differs = table->kind == VV_DIFFERENCE_EXIT || table->kind == VV_DIFFERENCE_PROGRESS;
    say_row(w, "", table->before.name, table->after.name, NULL);
    say_row(w, "leaves at", table->before.ending, table->after.ending, differs ? FIRST_MARK : NULL);
}

// References that agree are left out: a PyPy guard has many.
static void say_values(Writer *w) {
    const VvTable *table = w->table;
    const VvTrace *trace = table->exit_trace;
    uint32_t rows = 0;
    uint32_t left_out = 0;
    VV_FOR_EACH_WORD (word, trace, table->exit) {
        uint64_t own = table->before.words[word.index];
        bool is_given = word.index < table->after.word_count;
        bool differs = is_given && table->after.words[word.index] != own;
        bool is_first = table->kind == VV_DIFFERENCE_VALUE && word.index == table->word;
        bool is_dull = !differs && !is_first && (word.ref == VV_NONE || word.type.kind == VV_KIND_REF);
        if (is_dull || (table->is_free && table->is_free[word.index]))
            continue;
        if (++rows > SHOWN_VALUES && !is_first) {
            left_out++;
            continue;
        }
        bool has_name = word.ref != VV_NONE && vv_op(trace, word.ref)->opcode != VV_CONST;
        VvRow row = {has_name ? vv_name_of_value(w->arena, trace, word.ref)
                              : TEXT(w, "value %u", word.position),
                     word_text(w, trace, word.ref, own),
                     is_given ? word_text(w, trace, word.ref, table->after.words[word.index]) : ""};
        say_row(w, row.name, row.before, row.after, mark_for(differs, is_first));
        if (is_first)
            w->first = row;
    }
    if (left_out)
        SAY(w, "  and %u more values", left_out);
}

// The item at the address of the difference, by preference as the culprit names it; or NULL.
static const VvEvent *marked_item(const Writer *w) {
    const VvEvent *culprit = w->table->culprit;
    const VvEvent *found = NULL;
    VV_FOR_EACH (item, w->items)
        if (has_the_difference(w->table, item) &&
            (!found || (culprit ? item->base == culprit->base : item->stores)))
            found = item;
    return found;
}

static void say_place(Writer *w, const VvEvent *item, bool is_first) {
    const VvTable *table = w->table;
    uint64_t before = value_after(w, item, &table->before, table->before.compared_events);
    uint64_t after = value_after(w, item, &table->after, table->after.compared_events);
    VvRow row = {place_text(w, item), item_text(w, item, before),
                 table->after_was_stopped ? "" : item_text(w, item, after)};
    if (is_first && table->kind != VV_DIFFERENCE_MEMORY) {
        row.before = item->stores ? "not stored to" : "page not touched";
        row.after = item->stores ? "stored to" : "read";
    }
    say_row(w, row.name, row.before, row.after,
            mark_for(before != after && !table->after_was_stopped, is_first));
    if (is_first)
        w->first = row;
}

static void say_stores(Writer *w) {
    const VvEvent *marked = marked_item(w);
    const VvEvent *first =
        marked && marked - w->items.items > SHOWN_ROWS / 2 ? marked - SHOWN_ROWS / 2 : w->items.items;
    uint32_t rows = 0;
    VV_FOR_EACH (item, w->items)
        if (item == marked || (item >= first && item->stores && rows++ < SHOWN_ROWS))
            say_place(w, item, item == marked);
}

VvRow vv_write_table(VvArena *arena, const VvTable *table, VvTextLines *lines) {
    Writer w = {.arena = arena, .table = table, .lines = lines, .first = {"", "", ""}};
    list_items(&w);
    say_inputs(&w);
    say_memory(&w);
    say_endings(&w);
    if (table->exit)
        say_values(&w);
    say_stores(&w);
    return w.first;
}
