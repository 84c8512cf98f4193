#include "vectorize/arms/steady.h"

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

const bool *vv_find_data(VvRoutes *routes) {
    uint32_t count = routes->values.b.trace->ops.count;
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
    for (VvRef ref = 0; ref < count; ref++)
        is_data[ref] = items[ref] != NO_ITEM;
    return is_data;
}

bool vv_may_stay_idle(const bool *is_data, const VvFork *fork, VvRouteSet routes) {
    if (!fork->branch)
        return !(fork->routes & routes);
    bool if_passed = vv_may_stay_idle(is_data, fork->passed, routes);
    bool if_failed = vv_may_stay_idle(is_data, fork->failed, routes);
    return is_data[fork->condition] ? if_passed && if_failed : if_passed || if_failed;
}
