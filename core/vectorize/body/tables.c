#include "vectorize/body/tables.h"

enum {
    // An index may well keep to less than its type allows, and what lies beyond its table is then no concern.
    // A larger area would take in the arrays next to it, so each lane is checked instead.
    LARGEST_AREA = VV_PAGE_BYTES,
    // A lookup takes about two operations for each byte of an item in each piece. With more than a register
    // has bytes, loading item by item is as quick. Wider items also have to be taken apart in each step.
    OPERATIONS_PER_PIECE = 2,
    OPERATIONS_PER_WIDE_PIECE = 4,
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

// Only the latest guards are looked at, which keeps the time linear.
static VvRange guarded_range(VvBody *body, VvRef index) {
    enum { MOST_GUARDS = 8 };
    VvRange range = vv_node(body, index)->range;
    for (uint32_t k = body->guards.count; k > 0 && k + MOST_GUARDS > body->guards.count; k--) {
        VvRange passes = passing(body, &body->guards.items[k - 1], index);
        range = (VvRange){VV_MAX(range.low, passes.low), VV_MIN(range.high, passes.high)};
    }
    return range.low <= range.high ? range : vv_node(body, index)->range;
}

static bool pays_to_look_up(const VvBody *body, uint32_t pieces, uint32_t bytes) {
    uint32_t operations = pieces * bytes * (bytes == 1 ? OPERATIONS_PER_PIECE : OPERATIONS_PER_WIDE_PIECE);
    return bytes <= VV_WIDEST_LOOKUP && operations <= vv_vector_bytes(body->target) &&
           vv_is_legal(body->target, VV_VEC_LOOKUP, 1);
}

// The source reads some item of the table, so all of it may be read if it lies on one page.
static VvRef lies_on_one_page(VvBody *body, VvRef start, int64_t bytes) {
    VvRef in_page = vv_number_with(&body->values, VV_INT_AND, start, VV_PAGE_BYTES - 1);
    return vv_number_with(&body->values, VV_UINT_LE, in_page, VV_PAGE_BYTES - bytes);
}

VvIrregularLoad vv_study_irregular_load(VvBody *body, const VvArray *array, VvRef address, int64_t offset,
                                        uint32_t bytes, VvRef when) {
    VvNumbering *values = &body->values;
    VvIrregularLoad load = {.address = address, .condition = VV_ALWAYS, .origin = VV_NONE};
    Indexing indexing;
    if (!split_address(body, array->address, bytes, &indexing))
        return load;
    VvRange own = vv_node(body, indexing.varying)->range;
    VvRange range = when == VV_ALWAYS ? guarded_range(body, indexing.varying) : own;
    if (range.low < -LARGEST_AREA || range.high > LARGEST_AREA ||
        (range.high - range.low + 1) * bytes > LARGEST_AREA)
        return load;
    load.origin = indexing.fixed;
    load.reach = (VvRange){offset + range.low * bytes, offset + (range.high + 1) * bytes};
    uint32_t pieces = (uint32_t)(range.high - range.low) / VV_LOOKUP_LANES + 1;
    if (when != VV_ALWAYS || range.low == range.high || !pays_to_look_up(body, pieces, bytes))
        return load;

    VvTable *table = VV_NEW(body->arena, VvTable, 1);
    *table = (VvTable){vv_number_plus(values, indexing.fixed, load.reach.low),
                       vv_number_plus(values, indexing.varying, -range.low), pieces};
    // The mask changes nothing once the guards have passed, and gives the index their range.
    if (range.low != own.low || range.high != own.high)
        table->index =
            vv_number_with(values, VV_INT_AND, table->index,
                           (int64_t)(UINT64_MAX >> __builtin_clzll((uint64_t)(range.high - range.low))));
    load.table = table;
    load.reach.high = load.reach.low + (int64_t)pieces * VV_LOOKUP_LANES * bytes;
    load.address = vv_number2(values, VV_INT_ADD, table->start, vv_number_times(values, table->index, bytes));
    load.condition = lies_on_one_page(body, table->start, load.reach.high - load.reach.low);
    return load;
}

void vv_note_irregular_load(VvBody *body, VvMemoryUse *use, VvIrregularLoad load) {
    VvArray *array = use->array;
    use->table = load.table;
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
