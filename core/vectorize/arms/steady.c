#include "vectorize/arms/steady.h"

#include "analysis/range.h"

// In place of the one load that a value depends on.
#define NO_ITEM 0U
#define MANY_ITEMS VV_NONE

// What a loop feeds itself with often settles on one value.
static bool reads_own_results(VvRoutes *routes, const VvOp *load) {
    VvLinear read;
    if (!vv_route_address(routes, vv_access_of(routes->values.b.trace, load), &read))
        return false;
    VV_FOR_EACH (action, routes->actions) {
        VvLinear written;
        if ((*action)->node == VV_NONE || !vv_op_is_store(vv_route_op(routes, (*action)->node)->opcode) ||
            !vv_route_address(
                routes, vv_access_of(routes->values.b.trace, vv_route_op(routes, (*action)->node)), &written))
            continue;
        if (vv_compare_terms(&read, &written) == 0 && read.constant < written.constant)
            return true;
    }
    return false;
}

static bool loads_items(VvRoutes *routes, const VvOp *op) {
    if (vv_op_class(op->opcode) != VV_CLASS_LOAD || op->arg_count < 2)
        return false;
    bool moves = !vv_facts_of(routes, op->args[0])->is_fixed || !vv_facts_of(routes, op->args[1])->is_fixed;
    return moves && !reads_own_results(routes, op);
}

static VvRef joined(VvRef x, VvRef y) {
    return x == NO_ITEM || x == y ? y : y == NO_ITEM ? x : MANY_ITEMS;
}

static VvRef item_behind(VvRoutes *routes, const VvRef *items, VvRef ref) {
    const VvOp *op = vv_route_op(routes, ref);
    if (loads_items(routes, op))
        return ref;
    VvRef item = NO_ITEM;
    for (uint32_t k = 0; k < op->arg_count; k++)
        item = joined(item, items[op->args[k]]);
    // An item against itself, as in `x < 2 * x`, compares the same way for most items.
    bool is_against_itself = vv_op_class(op->opcode) == VV_CLASS_COMPARE && op->arg_count == 2 &&
                             item != MANY_ITEMS && items[op->args[0]] == items[op->args[1]];
    return is_against_itself ? NO_ITEM : item;
}

static VvRange range_of(const VvTrace *trace, const VvRange *ranges, VvRef ref) {
    const VvOp *op = vv_op(trace, ref);
    VvComparison comparison;
    if (op->type.kind != VV_KIND_INT)
        return VV_ANY_VALUE;
    if (vv_match_comparison(trace, ref, &comparison))
        return vv_range_of_comparison(comparison, ranges[comparison.x], ranges[comparison.y]);
    if (vv_op_class(op->opcode) == VV_CLASS_LOAD) {
        VvAccess access = vv_access_of(trace, op);
        return vv_range_of_type(access.bytes, access.is_signed);
    }
    if (op->opcode != VV_CONST && !vv_op_is_pure(op->opcode))
        return VV_ANY_VALUE;
    VvRange operands[3] = {{0}};
    for (uint32_t k = 0; k < op->arg_count; k++)
        operands[k] = ranges[op->args[k]];
    return vv_range_of_op(op, operands);
}

const bool *vv_find_data(VvRoutes *routes) {
    const VvTrace *values = routes->values.b.trace;
    uint32_t count = values->ops.count;
    VvRef *items = VV_NEW(routes->arena, VvRef, count);
    // The second round follows data through the label.
    for (int round = 0; round < 2; round++) {
        for (VvRef ref = vv_label_count(routes); ref < count; ref++)
            items[ref] = item_behind(routes, items, ref);
        for (uint32_t route = 0; route < routes->route_count; route++)
            for (VvRef input = 0; input < vv_label_count(routes); input++)
                items[input] = items[routes->routes[route].next[input]] ? MANY_ITEMS : items[input];
    }
    bool *is_data = VV_NEW(routes->arena, bool, count);
    VvRange *ranges = VV_NEW(routes->arena, VvRange, count);
    for (VvRef ref = 0; ref < count; ref++) {
        // The types may decide a test, as in `byte > 300`.
        ranges[ref] = range_of(values, ranges, ref);
        is_data[ref] = items[ref] != NO_ITEM && ranges[ref].low != ranges[ref].high;
    }
    return is_data;
}

// Whether the branch tests for equality with more than a flag's 0 or 1. Then it may well never find it.
static bool seeks_a_value(const VvRoutes *routes, const VvFork *fork, bool *passes_if_equal) {
    const VvOp *test = vv_route_op(routes, fork->condition);
    bool is_equal = test->opcode == VV_INT_EQ || test->opcode == VV_FLOAT_EQ;
    if (!is_equal && test->opcode != VV_INT_NE && test->opcode != VV_FLOAT_NE)
        return false;
    *passes_if_equal = fork->passes_if == is_equal;
    int64_t sought = 0;
    return !vv_known_const(routes->values.b.trace, test->args[1], &sought) || (uint64_t)sought > 1;
}

// Whether some routes keep the label argument, and others replace it with that value.
static bool is_replaced_by(const VvRoutes *routes, VvRef input, VvRef value) {
    bool is_kept = false;
    bool is_replaced = false;
    for (uint32_t route = 0; input < vv_label_count(routes) && route < routes->route_count; route++) {
        is_kept |= routes->routes[route].next[input] == input;
        is_replaced |= routes->routes[route].next[input] == value;
    }
    return is_kept && is_replaced;
}

bool vv_seeks_an_extreme(const VvRoutes *routes, const VvFork *fork) {
    VvComparison test;
    return vv_match_comparison(routes->values.b.trace, fork->condition, &test) && test.relation != VV_EQUAL &&
           (is_replaced_by(routes, test.x, test.y) || is_replaced_by(routes, test.y, test.x));
}

bool vv_may_stay_idle(const VvRoutes *routes, const bool *is_data, const VvFork *fork, VvRouteSet set) {
    if (!fork->branch)
        return !(fork->routes & set);
    bool if_passed = vv_may_stay_idle(routes, is_data, fork->passed, set);
    bool if_failed = vv_may_stay_idle(routes, is_data, fork->failed, set);
    if (!is_data[fork->condition] || vv_seeks_an_extreme(routes, fork))
        return if_passed || if_failed;
    bool passes_if_equal = false;
    if (seeks_a_value(routes, fork, &passes_if_equal))
        return passes_if_equal ? if_failed : if_passed;
    return if_passed && if_failed;
}
