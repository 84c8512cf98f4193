/* Label arguments that change only under a condition, as a running maximum and its index do.
 *
 * If no iteration would change them as they stand before a step, then none does. That is a test in lanes,
 * with no chain in it. A step that passes it is quiet, and skips all the work of those cycles. */
#include "vectorize/body/recurrences.h"

// Selects may share arms, so this also bounds the time.
enum { DEEPEST_CHOICE = 6 };

// The operand of a cut that leaves the argument's own value as it is, or else `ref`.
static VvRef inside_cut(VvBody *body, VvRef input, VvRef ref) {
    VvCut cut = vv_cut_of(body, ref);
    VvIntType type = body->variables[input].assumed_type;
    return ref == body->next[input] && cut.bits == 8u * type.bytes && cut.is_signed == type.is_signed
               ? cut.operand
               : ref;
}

static bool may_keep(VvBody *body, VvRef input, VvRef ref, uint32_t depth) {
    const VvOp *op = vv_body_op(body, ref);
    if (ref == body->state[input])
        return true;
    return depth > 0 && vv_op_table[op->opcode].twin == VV_VEC_SELECT &&
           (may_keep(body, input, op->args[1], depth - 1) || may_keep(body, input, op->args[2], depth - 1));
}

static void list_leaves(VvBody *body, VvRef input, VvRef ref, uint32_t depth, VvChosen *chosen) {
    if (ref == body->state[input])
        return;
    if (may_keep(body, input, ref, depth)) {
        chosen->node_count++;
        list_leaves(body, input, vv_body_op(body, ref)->args[1], depth - 1, chosen);
        list_leaves(body, input, vv_body_op(body, ref)->args[2], depth - 1, chosen);
        return;
    }
    VV_FOR_EACH (other, chosen->others)
        if (*other == ref)
            return;
    *VV_PUSH(body->arena, chosen->others) = ref;
}

bool vv_match_chosen(VvBody *body, VvRef input, VvChosen *chosen) {
    VvRef root = inside_cut(body, input, body->next[input]);
    *chosen = (VvChosen){.node_count = root != body->next[input]};
    if (!may_keep(body, input, root, DEEPEST_CHOICE))
        return false;
    list_leaves(body, input, root, DEEPEST_CHOICE, chosen);
    return chosen->others.count > 0;
}

// VV_ALWAYS and VV_NONE stand for the two constants.
static VvRef when_changed(VvBody *body, VvRef input, VvRef ref, uint32_t depth) {
    if (ref == body->state[input] || !may_keep(body, input, ref, depth))
        return ref == body->state[input] ? VV_NONE : VV_ALWAYS;
    VvOp op = *vv_body_op(body, ref);
    VvRef yes = when_changed(body, input, op.args[1], depth - 1);
    VvRef no = when_changed(body, input, op.args[2], depth - 1);
    body->origin = vv_node(body, ref)->origin;
    VvRef fails = vv_number_with(&body->values, VV_INT_XOR, op.args[0], 1);
    // A condition that is a label argument could be taken for VV_ALWAYS, were it not compared.
    VvRef holds =
        op.args[0] == VV_ALWAYS ? vv_number_with(&body->values, VV_INT_NE, op.args[0], 0) : op.args[0];
    // Where one arm always changes it, the other needs no condition.
    bool is_either = yes != VV_NONE && no != VV_NONE && (yes == VV_ALWAYS) != (no == VV_ALWAYS);
    yes = yes == VV_NONE || (is_either && yes != VV_ALWAYS) ? yes : vv_body_both(body, holds, yes);
    no = no == VV_NONE || (is_either && no != VV_ALWAYS) ? no : vv_body_both(body, fails, no);
    if (yes == VV_NONE || no == VV_NONE)
        return yes == VV_NONE ? no : yes;
    return vv_body_either(body, yes, no);
}

VvRef vv_when_changed(VvBody *body, VvRef input) {
    return when_changed(body, input, inside_cut(body, input, body->next[input]), DEEPEST_CHOICE);
}

static VvRange range_of_choices(VvBody *body, VvRef ref, uint32_t depth) {
    const VvOp *op = vv_body_op(body, ref);
    if (op->opcode == VV_INT_SELECT && depth > 0)
        return vv_range_union(range_of_choices(body, op->args[1], depth - 1),
                              range_of_choices(body, op->args[2], depth - 1));
    return vv_node(body, ref)->steers ? VV_NO_VALUE : vv_node(body, ref)->range;
}

VvRange vv_range_of_choices(VvBody *body) {
    VvRange all = VV_NO_VALUE;
    for (VvRef input = 0; input < body->source->input_count; input++)
        if (vv_node(body, input)->steers)
            all = vv_range_union(all, range_of_choices(body, body->next[input], DEEPEST_CHOICE));
    return all;
}

static bool is_computed_from(VvBody *body, VvRef ref, VvRef state, uint32_t depth) {
    const VvOp *op = vv_body_op(body, ref);
    bool is = ref == state;
    for (uint32_t k = 0; k < op->arg_count && depth > 0 && !is; k++)
        is = is_computed_from(body, op->args[k], state, depth - 1);
    return is;
}

bool vv_replaces(VvBody *body, VvRef input, const VvChosen *chosen) {
    VV_FOR_EACH (other, chosen->others)
        if (is_computed_from(body, *other, body->state[input], DEEPEST_CHOICE))
            return false;
    return true;
}

// Whether the cycle of this label argument is worth skipping, and likely to be left alone.
static bool seldom_changes(VvBody *body, const VvOrder *order, VvRef input) {
    const VvRecurrence *recurrence = vv_node(body, input)->recurrence;
    VvChosen chosen;
    if (!order->places[input].cycle_end || !vv_match_chosen(body, input, &chosen))
        return false;
    if (recurrence)
        return recurrence->kind == VV_SCAN && vv_op_has(recurrence->opcode, VV_EXTREMUM);
    return vv_replaces(body, input, &chosen);
}

// For each node, whether a quiet step leaves it out. NULL if something that must be done needs such a node.
static bool *find_skipped(VvBody *body, const VvOrder *order) {
    bool *is_skipped = NULL;
    for (VvRef input = 0; input < body->source->input_count; input++)
        if (seldom_changes(body, order, input)) {
            is_skipped = is_skipped ? is_skipped : VV_NEW(body->arena, bool, body->nodes.count);
            is_skipped[input] = true;
        }
    for (bool grew = is_skipped != NULL; grew;) {
        grew = false;
        for (VvRef ref = body->source->input_count; ref < body->nodes.count; ref++) {
            const VvOp *op = vv_body_op(body, ref);
            for (uint32_t k = 0; k < op->arg_count && vv_node(body, ref)->is_live; k++)
                is_skipped[ref] |= is_skipped[op->args[k]];
            if (is_skipped[ref] && !vv_op_is_pure(op->opcode))
                return NULL;
        }
        for (VvRef input = 0; input < body->source->input_count; input++) {
            VvChosen chosen;
            if (is_skipped[input] || !is_skipped[body->next[input]])
                continue;
            if (!vv_match_chosen(body, input, &chosen))
                return NULL;
            is_skipped[input] = grew = true;
        }
    }
    VV_FOR_EACH (reduction, body->reductions)
        VV_FOR_EACH (term, reduction->terms)
            if (is_skipped && is_skipped[term->value])
                return NULL;
    return is_skipped;
}

// A copy of the argument's value that is the same in all iterations of a step.
static VvRef frozen_input(VvBody *body, VvRef input) {
    VvOpcode copy = vv_is_float_node(body, input) ? VV_SAME_AS_F : VV_SAME_AS_I;
    VvRef ref = vv_number2(&body->values, copy, body->state[input], VV_NONE);
    VvNode *node = vv_node(body, ref);
    node->is_affine = true;
    node->range = vv_node(body, body->state[input])->range;
    node->form = (VvLinear){.factors = {1}, .atoms = {ref}, .count = 1};
    vv_node(body, input)->steers = true;
    return ref;
}

// The condition, with the quiet arguments as they stand before the step.
static VvRef frozen(VvBody *body, VvRef condition) {
    bool *is_needed = VV_NEW(body->arena, bool, condition + 1);
    VvRef *copies = VV_NEW(body->arena, VvRef, condition + 1);
    is_needed[condition] = true;
    for (VvRef ref = condition + 1; ref-- > 0;) {
        const VvOp *op = vv_body_op(body, ref);
        for (uint32_t k = 0; k < op->arg_count && is_needed[ref] && vv_op_is_pure(op->opcode); k++)
            is_needed[op->args[k]] = true;
        copies[ref] = ref;
    }
    for (VvRef input = 0; input < body->source->input_count; input++)
        if (vv_node(body, input)->is_quiet && body->state[input] <= condition &&
            is_needed[body->state[input]])
            copies[body->state[input]] = frozen_input(body, input);
    for (VvRef ref = body->source->input_count; ref <= condition; ref++) {
        VvOp op = *vv_body_op(body, ref);
        VvRef args[VV_MAX_ARGS] = {0};
        if (!is_needed[ref] || copies[ref] != ref || !vv_op_is_pure(op.opcode))
            continue;
        for (uint32_t k = 0; k < op.arg_count; k++)
            args[k] = copies[op.args[k]];
        op.args = args;
        copies[ref] = vv_number(&body->values, &op);
    }
    return copies[condition];
}

static void unmark_quiet(VvBody *body) {
    VV_FOR_EACH (node, body->nodes)
        (*node)->is_quiet = (*node)->steers = false;
}

// A quiet step reads it first, and hands the values on.
static bool has_simple_ticker(VvBody *body) {
    VV_FOR_EACH (use, body->uses)
        if ((*use)->region == VV_REGION_TICKER && !(*use)->is_store &&
            !vv_node(body, (*use)->node)->is_affine)
            return false;
    return true;
}

bool vv_guard_quiet(VvBody *body, const VvOrder *order) {
    const bool *is_skipped = find_skipped(body, order);
    if (!is_skipped || !has_simple_ticker(body))
        return false;
    for (VvRef ref = 0; ref < body->nodes.count; ref++)
        vv_node(body, ref)->is_quiet = is_skipped[ref];
    VvRef changes = VV_NONE;
    for (VvRef input = 0; input < body->source->input_count; input++) {
        VvRef own = is_skipped[input] ? vv_when_changed(body, input) : changes;
        changes = changes == VV_NONE ? own : vv_body_either(body, changes, own);
    }
    changes = frozen(body, changes);
    if (vv_node(body, changes)->is_affine) {
        unmark_quiet(body);
        return false;
    }
    VvRef node = vv_add1(body->values.b, VV_GUARD_FALSE, changes);
    *VV_PUSH(body->arena, body->data_guards) =
        (VvGuard){changes,          .is_on_data = true,         .is_added = true,
                  .is_quiet = true, .position = UINT32_MAX - 1, .node = node};
    VV_FOR_EACH (guard, body->data_guards)
        vv_node(body, guard->node)->guard = guard;
    vv_keep_alive(body, node);
    return true;
}

void vv_drop_quiet_guard(VvBody *body) {
    vv_node(body, body->data_guards.items[--body->data_guards.count].node)->is_live = false;
    unmark_quiet(body);
}
