#include "vectorize/body/tables.h"

#include "analysis/trips.h"

enum {
    // An index may well keep to less than its type allows, and what lies beyond its table is then no concern.
    // A larger area would take in the arrays next to it, so each lane is checked instead.
    LARGEST_AREA = VV_PAGE_BYTES,
    // A lookup takes about two operations for each byte of an item in each piece. With more than a register
    // has bytes, loading item by item is as quick. Wider items also have to be taken apart in each step.
    OPERATIONS_PER_PIECE = 2,
    OPERATIONS_PER_WIDE_PIECE = 4,
    // A permutation takes about a cycle for every two registers of the table, and a gather one for each lane.
    LANES_PER_PERMUTED_PIECE = 2,
    MOST_ITEMS = 256,   // so that a byte can hold the index
    LONGEST_REPEAT = 8, // in items
    MOST_GUARDS = 8,    // before a load that are looked at, which keeps the time linear
};

// An address as `fixed` plus `varying` items, of which only the first is the same in all iterations of a
// step.
typedef struct Indexing {
    VvRef fixed;
    VvRef varying;
} Indexing;

static void add_term(VvLinear *form, VvRef atom, int64_t factor) {
    form->atoms[form->count] = atom;
    form->factors[form->count++] = factor;
}

static bool split_address(VvBody *body, VvRef address, uint32_t bytes, Indexing *indexing) {
    const VvLinear *form = &vv_node(body, address)->form;
    VvLinear fixed = {0};
    VvLinear varying = {0};
    for (uint32_t k = 0; k < form->count; k++) {
        if (vv_is_uniform(vv_node(body, form->atoms[k])))
            add_term(&fixed, form->atoms[k], form->factors[k]);
        else if (form->factors[k] % bytes == 0)
            add_term(&varying, form->atoms[k], form->factors[k] / bytes);
        else
            return false;
    }
    *indexing = (Indexing){vv_body_terms(body, &fixed), vv_body_terms(body, &varying)};
    return form->constant == 0;
}

// The values of `index` that pass the guard, if it compares that with a constant.
static VvRange passing(VvBody *body, const VvGuard *guard, VvRef index) {
    VvComparison test;
    int64_t limit = 0;
    if (guard->when != VV_ALWAYS || guard->is_overflow ||
        !vv_match_comparison(vv_body_trace(body), guard->condition, &test) ||
        (test.relation != VV_LESS && test.relation != VV_BELOW) || (test.x != index && test.y != index) ||
        !vv_known_const(vv_body_trace(body), test.x == index ? test.y : test.x, &limit) ||
        vv_magnitude(limit) > LARGEST_AREA)
        return VV_ANY_VALUE;
    bool is_less = test.negated != guard->expected;
    bool is_upper = is_less == (test.x == index);
    if (test.relation == VV_BELOW && (!is_upper || limit < 0))
        return VV_ANY_VALUE;
    if (!is_upper)
        return (VvRange){limit + is_less, INT64_MAX};
    return (VvRange){test.relation == VV_BELOW ? 0 : INT64_MIN, limit - is_less};
}

static VvRange guarded_range(VvBody *body, VvRef index) {
    VvRange range = vv_node(body, index)->range;
    for (uint32_t k = body->guards.count; k > 0 && k + MOST_GUARDS > body->guards.count; k--) {
        VvRange passes = passing(body, &body->guards.items[k - 1], index);
        range = (VvRange){VV_MAX(range.low, passes.low), VV_MIN(range.high, passes.high)};
    }
    return range.low <= range.high ? range : vv_node(body, index)->range;
}

// Fills in the pieces of a table of so many items, and returns whether that pays.
static bool cut_into_pieces(const VvTarget *target, uint32_t items, uint32_t bytes, VvTable *table) {
    uint32_t lanes = vv_vector_bytes(target) / bytes;
    table->is_permuted = vv_is_legal(target, VV_VEC_PERMUTE, bytes) && (bytes > 1 || items > VV_LOOKUP_LANES);
    table->piece_items = table->is_permuted ? lanes : VV_LOOKUP_LANES;
    while (table->is_permuted && table->piece_items >= 2 * items)
        table->piece_items /= 2;
    table->pieces = (items + table->piece_items - 1) / table->piece_items;
    if (items > MOST_ITEMS)
        return false;
    if (table->is_permuted)
        return table->pieces * LANES_PER_PERMUTED_PIECE <= lanes;
    uint32_t operations =
        table->pieces * bytes * (bytes == 1 ? OPERATIONS_PER_PIECE : OPERATIONS_PER_WIDE_PIECE);
    return bytes <= VV_WIDEST_LOOKUP && operations <= vv_vector_bytes(target) &&
           vv_is_legal(target, VV_VEC_LOOKUP, 1);
}

// The source reads some item of the table, so all of it may be read if it lies on one page.
static VvRef lies_on_one_page(VvBody *body, VvRef start, int64_t bytes) {
    VvRef in_page = vv_number_with(&body->values, VV_INT_AND, start, VV_PAGE_BYTES - 1);
    return vv_number_with(&body->values, VV_UINT_LE, in_page, VV_PAGE_BYTES - bytes);
}

bool vv_is_plain_counter(VvBody *body, VvRef ref) {
    const VvNode *node = vv_node(body, ref);
    bool is_plain = node->is_affine && !node->is_loaded && node->step != 0 &&
                    vv_magnitude(node->step) <= VV_LARGEST_INDEX_STEP;
    for (uint32_t k = 0; k < node->form.count; k++)
        is_plain &= node->form.atoms[k] < body->source->input_count ||
                    vv_is_uniform(vv_node(body, node->form.atoms[k]));
    return is_plain;
}

VvRef vv_is_natural(VvBody *body, VvRef counter) {
    return vv_number_with(&body->values, VV_UINT_LT, counter, INT64_C(1) << 62);
}

// Only counters.c leaves an int_mod in a body.
bool vv_match_cycle(VvBody *body, VvRef ref, VvCycle *cycle) {
    const VvOp *op = vv_body_op(body, ref);
    bool is_masked = op->opcode == VV_INT_AND;
    for (uint32_t k = 0; (is_masked || op->opcode == VV_INT_MOD) && k <= is_masked; k++) {
        int64_t limit = 0;
        if (!vv_known_const(vv_body_trace(body), op->args[!k], &limit) || limit < 1 || limit > INT8_MAX)
            continue;
        *cycle = (VvCycle){op->args[k], limit + is_masked};
        return vv_node(body, cycle->counter)->is_affine && !vv_node(body, ref)->is_affine &&
               (!is_masked || (cycle->size & limit) == 0);
    }
    return false;
}

static const VvPace *new_pace(VvBody *body, VvPace pace) {
    int64_t step = vv_node(body, pace.counter)->step;
    pace.period = (1u << pace.bits) >> VV_MIN((uint32_t)__builtin_ctzll((uint64_t)step), pace.bits);
    return pace.period > 1 ? vv_arena_copy(body->arena, &pace, 1, sizeof pace) : NULL;
}

// A few wide items are quicker loaded one by one than taken apart for a lookup.
static const VvPace *as_repeats(VvBody *body, Indexing indexing, uint32_t bytes) {
    VvCycle cycle;
    if (bytes < VV_WIDEST_LOOKUP || !vv_match_cycle(body, indexing.varying, &cycle) ||
        cycle.size > LONGEST_REPEAT || (cycle.size & (cycle.size - 1)) != 0)
        return NULL;
    return new_pace(body, (VvPace){indexing.fixed, cycle.counter,
                                   (uint32_t)__builtin_ctzll((uint64_t)cycle.size), .repeats = true});
}

uint32_t vv_bits_of_run(VvBody *body, VvRef index, VvRef *counter) {
    VvOp op = *vv_body_op(body, index);
    int64_t bits = 0;
    if ((op.opcode != VV_INT_RSHIFT && op.opcode != VV_UINT_RSHIFT) ||
        !vv_known_const(vv_body_trace(body), op.args[1], &bits) || bits < 1 || bits > VV_MOST_RUN_BITS ||
        !vv_is_plain_counter(body, op.args[0]))
        return 0;
    *counter = op.args[0];
    int64_t step = vv_node(body, *counter)->step;
    return step > 0 && (step & (step - 1)) == 0 && step >> bits == 0 ? (uint32_t)bits : 0;
}

// Lanes of the item's size compare the phase, with a sign.
static const VvPace *as_runs(VvBody *body, Indexing indexing, uint32_t bytes) {
    VvRef counter = VV_NONE;
    uint32_t bits = vv_bits_of_run(body, indexing.varying, &counter);
    return bits && bits < 8 * bytes ? new_pace(body, (VvPace){indexing.fixed, counter, .bits = bits}) : NULL;
}

static bool is_required(const VvBody *body, VvRef condition) {
    for (uint32_t k = body->guards.count; k > 0 && k + MOST_GUARDS > body->guards.count; k--)
        if (body->guards.items[k - 1].condition == condition && body->guards.items[k - 1].expected &&
            body->guards.items[k - 1].when == VV_ALWAYS)
            return true;
    return false;
}

// The area starts at the item of a step's first iteration. The prover is sure of a carry only to within an
// item.
static VvIrregularLoad in_runs(VvBody *body, const VvArray *array, VvIrregularLoad load, int64_t offset,
                               uint32_t bytes) {
    VvRef is_natural = vv_is_natural(body, load.pace->counter);
    load.condition = is_required(body, is_natural) ? VV_ALWAYS : is_natural;
    load.origin = array->address;
    load.reach =
        (VvRange){offset - bytes, offset + (int64_t)(VV_MAX_STEP_ITERATIONS / load.pace->period + 3) * bytes};
    return load;
}

VvIrregularLoad vv_study_irregular_load(VvBody *body, const VvArray *array, VvRef address, int64_t offset,
                                        uint32_t bytes, VvRef when) {
    VvNumbering *values = &body->values;
    VvIrregularLoad load = {.address = address, .condition = VV_ALWAYS, .origin = VV_NONE};
    Indexing indexing;
    if (!split_address(body, array->address, bytes, &indexing))
        return load;
    load.pace = when == VV_ALWAYS ? as_runs(body, indexing, bytes) : NULL;
    if (load.pace)
        return in_runs(body, array, load, offset, bytes);
    VvRange own = vv_node(body, indexing.varying)->range;
    VvRange range = when == VV_ALWAYS ? guarded_range(body, indexing.varying) : own;
    if (range.low < -LARGEST_AREA || range.high > LARGEST_AREA ||
        (range.high - range.low + 1) * bytes > LARGEST_AREA)
        return load;
    load.origin = indexing.fixed;
    load.reach = (VvRange){offset + range.low * bytes, offset + (range.high + 1) * bytes};
    load.pace = when == VV_ALWAYS && range.low == own.low && range.high == own.high
                    ? as_repeats(body, indexing, bytes)
                    : NULL;
    VvTable *table = VV_NEW(body->arena, VvTable, 1);
    if (when != VV_ALWAYS || load.pace || range.low == range.high ||
        !cut_into_pieces(body->target, (uint32_t)(range.high - range.low) + 1, bytes, table))
        return load;

    table->start = vv_number_plus(values, indexing.fixed, load.reach.low);
    table->index = vv_number_plus(values, indexing.varying, -range.low);
    // The mask changes nothing once the guards have passed, and gives the index their range.
    if (range.low != own.low || range.high != own.high)
        table->index =
            vv_number_with(values, VV_INT_AND, table->index,
                           (int64_t)(UINT64_MAX >> __builtin_clzll((uint64_t)(range.high - range.low))));
    load.table = table;
    load.reach.high = load.reach.low + (int64_t)table->pieces * table->piece_items * bytes;
    load.address = vv_number2(values, VV_INT_ADD, table->start, vv_number_times(values, table->index, bytes));
    load.condition = lies_on_one_page(body, table->start, load.reach.high - load.reach.low);
    return load;
}

void vv_note_irregular_load(VvBody *body, VvMemoryUse *use, VvIrregularLoad load) {
    VvArray *array = use->array;
    use->table = load.table;
    use->pace = load.pace;
    if (array->uses.count == 1 && load.origin != VV_NONE) {
        array->area = VV_NEW(body->arena, VvArray, 1);
        array->area->address = load.origin;
        *VV_PUSH(body->arena, array->area->uses) = vv_arena_copy(body->arena, use, 1, sizeof *use);
        array->area->offsets = load.reach;
    }
    if (array->area && load.origin != array->area->address)
        array->area = NULL;
    if (!array->area)
        return;
    VvMemoryUse *all = array->area->uses.items[0];
    array->area->offsets = vv_range_union(array->area->offsets, load.reach);
    all->offset = array->area->offsets.low;
    all->bytes = (uint32_t)(array->area->offsets.high - all->offset);
    all->applies = vv_body_either(body, all->applies, use->applies);
}
