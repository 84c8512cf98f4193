// Lanes for the cycles of body/recurrences.h.
#include "vectorize/body/recurrences.h"
#include "vectorize/plan/recipes.h"

// All that the lanes of a scan must hold. An extreme compares whole values.
static VvRange scanned_range(VvPlan *plan, const VvRecurrence *scan) {
    VvBody *body = &plan->body;
    VvRef state = scan->carried < body->source->input_count ? body->state[scan->carried] : scan->carried;
    return vv_op_has(scan->opcode, VV_EXTREMUM) ? vv_joint_range(body, state, scan->term)
                                                : range_of(plan, scan->result);
}

static uint32_t scan_width(VvPlan *plan, const VvRecurrence *scan) {
    const VvNode *carried = vv_node(&plan->body, scan->carried);
    uint32_t width = vv_range_type(scanned_range(plan, scan)).bytes;
    return carried->carry_distance > 1 ? carried->use->bytes : width;
}

uint32_t vv_cycle_width(VvPlan *plan, VvRef ref) {
    const VvNode *node = vv_node(&plan->body, ref);
    const VvRecurrence *cycle = node->recurrence;
    if (cycle->kind == VV_SCAN)
        return ref == cycle->result || ref == cycle->carried ? scan_width(plan, cycle) : 0;
    if (cycle->kind == VV_LATEST)
        return ref == cycle->result ? VV_MAX(natural_width(plan, cycle->term), 1) : 0;
    return node->carry_distance ? node->use->bytes : 0;
}

static VvOpcode scan_opcode(VvPlan *plan, const VvRecurrence *scan, uint32_t width) {
    if (!vv_op_has(scan->opcode, VV_EXTREMUM) || vv_range_fits(scanned_range(plan, scan), width, true))
        return scan->opcode;
    return scan->opcode == VV_VEC_INT_MIN || scan->opcode == VV_VEC_UINT_MIN ? VV_VEC_UINT_MIN
                                                                             : VV_VEC_UINT_MAX;
}

bool vv_cycle_recipe(VvPlan *plan, VvRef ref, VvRecipe *recipe) {
    const VvRecurrence *cycle = vv_node(&plan->body, ref)->recurrence;
    VvLanes *lanes = &plan->lanes[ref];
    if (cycle->kind == VV_DISTANT || (cycle->kind == VV_LATEST && ref != cycle->result))
        return false;
    uint32_t width = plan->lanes[cycle->result].natural_width;
    if (ref == cycle->result) {
        VvOpcode opcode = cycle->kind == VV_SCAN ? scan_opcode(plan, cycle, width) : VV_VEC_SELECT;
        *recipe = by(VV_BY_RECURRENCE, opcode, width, cycle->term, VV_NONE);
        lanes->needs_last = true;
        return true;
    }
    if (lanes->needs_last || lanes->has_scalar_users || lanes->widest_request == 0 ||
        8u * lanes->widest_request > VV_MIN(cycle->cut.bits, 8 * width))
        return false;
    if (ref == cycle->cut.operand) {
        *recipe = by(VV_BY_COPY, VV_VEC_BITCAST, width, cycle->result, VV_NONE);
        return true;
    }
    // Taking the term out again is cheaper than moving the lanes along.
    bool is_sum = cycle->opcode == VV_VEC_INT_ADD && cycle->multiplier == 1;
    if (ref != cycle->carried || (!is_sum && cycle->opcode != VV_VEC_INT_XOR))
        return false;
    *recipe = by_op(is_sum ? VV_VEC_INT_SUB : VV_VEC_INT_XOR, width, cycle->result, cycle->term);
    return true;
}

static VvIntType cut_type(VvBody *body, VvRef input) {
    VvCut cut = vv_cut_of(body, body->next[input]);
    uint8_t bytes = 1;
    while (8u * bytes < cut.bits)
        bytes *= 2;
    return (VvIntType){bytes, cut.is_signed};
}

// A value that is cut each time fits that type, and one that is only chosen or masked fits that of its terms.
VvIntType vv_cycle_type(VvPlan *plan, VvRef input) {
    VvBody *body = &plan->body;
    const VvNode *node = vv_node(body, input);
    const VvRecurrence *scan =
        node->recurrence && node->recurrence->kind == VV_SCAN ? node->recurrence : NULL;
    if (vv_cut_of(body, body->next[input]).bits < 64)
        return cut_type(body, input);
    if (scan && scan->opcode != VV_VEC_INT_ADD)
        return vv_range_type(range_of(plan, scan->term));
    return node->steers && !scan ? vv_range_type(vv_range_of_choices(body)) : (VvIntType){8, true};
}

/* A value that fits a narrow type may need no test for overflow. One that is chosen may seldom change, as the
 * index of the best item so far does; it is then taken as an invariant, and scalar code makes the changes. */
bool vv_assume_for_cycles(VvPlan *plan, VvVariable *variables) {
    VvBody *body = &plan->body;
    bool has_assumed = false;
    for (VvRef input = 0; plan->order.places && input < body->source->input_count; input++) {
        VvChosen chosen;
        if (!plan->order.places[input].cycle_end || variables[input].assumed_type.bytes)
            continue;
        if (cut_type(body, input).bytes < 8)
            variables[input].assumed_type = cut_type(body, input);
        else if (vv_match_chosen(body, input, &chosen) && vv_replaces(body, input, &chosen))
            variables[input].is_affine = variables[input].is_guessed = true;
        else
            continue;
        has_assumed = true;
    }
    return has_assumed;
}
