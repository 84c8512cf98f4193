#include "vectorize/body/scaled.h"

// Finds the form of a value, and how it moves from one iteration to the next.
static void analyse_motion(const VvBody *body, VvRef ref, VvNode *node) {
    const VvOp *op = vv_body_op(body, ref);
    bool all_affine = true;
    bool all_uniform = true;
    node->is_loaded = vv_op_has(op->opcode, VV_READS);
    for (uint32_t k = 0; k < op->arg_count; k++) {
        const VvNode *operand = body->nodes.items[op->args[k]];
        all_affine &= operand->is_affine;
        all_uniform &= vv_is_uniform(operand);
        node->is_loaded |= operand->is_loaded;
    }
    const VvNode *x = op->arg_count > 0 ? body->nodes.items[op->args[0]] : node;
    const VvNode *y = op->arg_count > 1 ? body->nodes.items[op->args[1]] : x;
    node->form = vv_linear_of(op, ref, &x->form, &y->form);
    VvLinearOp view;
    if (op->opcode == VV_INPUT) {
        node->is_affine = body->variables[ref].is_affine;
        node->step = body->variables[ref].step;
        node->is_loaded = body->variables[ref].is_cursor;
    } else if (vv_linear_op(op, &x->form, &y->form, &view)) {
        node->is_affine = all_affine;
        node->step = vv_linear_move(view, x->step, y->step);
    } else {
        node->is_affine = all_uniform;
    }
}

static VvRange find_range(const VvBody *body, VvRef ref) {
    VvNode *const *nodes = body->nodes.items;
    const VvOp *op = vv_body_op(body, ref);
    VvComparison comparison;
    VvChoice choice;
    if (vv_match_comparison(vv_body_trace(body), ref, &comparison))
        return vv_range_of_comparison(comparison, nodes[comparison.x]->range, nodes[comparison.y]->range);
    if (vv_match_choice(vv_body_trace(body), ref, &choice))
        return vv_range_of_choice(choice.opcode, nodes[choice.x]->range,
                                  nodes[choice.y == VV_NONE ? choice.x : choice.y]->range);
    VvRange ranges[VV_MAX_ARGS] = {{0, 0}};
    for (uint32_t k = 0; k < op->arg_count; k++)
        ranges[k] = nodes[op->args[k]]->range;
    return vv_refine_range(body, ref, vv_range_of_op(op, ranges));
}

void vv_analyse_new_nodes(VvBody *body) {
    for (VvRef ref = body->nodes.count; ref < vv_body_trace(body)->ops.count; ref++) {
        VvNode *node = VV_NEW(body->arena, VvNode, 1);
        *VV_PUSH(body->arena, body->nodes) = node;
        node->origin = ref < body->source->input_count ? NULL : body->origin;
        analyse_motion(body, ref, node);
        node->range = find_range(body, ref);
    }
}

VvRef vv_body_terms(VvBody *body, const VvLinear *form) {
    VvNumbering *values = &body->values;
    // Starting from a term that is added spares a negation.
    uint32_t first = form->count > 1 && form->factors[0] == -1 && form->factors[1] != -1;
    VvRef sum = VV_NONE;
    for (uint32_t place = 0; place < form->count; place++) {
        uint32_t k = place < 2 ? place ^ first : place;
        if (sum != VV_NONE && form->factors[k] == -1)
            sum = vv_number2(values, VV_INT_SUB, sum, form->atoms[k]);
        else
            sum = vv_number_sum(values, sum, vv_number_times(values, form->atoms[k], form->factors[k]));
    }
    return sum == VV_NONE ? vv_number_int(values, 0) : sum;
}

VvRef vv_body_extend(VvBody *body, VvRef value, uint32_t bytes, bool is_signed) {
    if (vv_range_fits(vv_node(body, value)->range, bytes, is_signed))
        return value;
    return vv_number_extend(&body->values, value, bytes, is_signed);
}

VvRef vv_as_loaded(VvBody *body, VvRef value, bool is_float, uint32_t bytes, bool is_signed) {
    if (is_float != vv_is_float_node(body, value))
        value = vv_number2(&body->values, is_float ? VV_BITS_TO_FLOAT : VV_FLOAT_TO_BITS, value, VV_NONE);
    return is_float ? value : vv_body_extend(body, value, bytes, is_signed);
}

VvRef vv_single_behind(VvBody *body, VvRef ref) {
    const VvOp *op = vv_body_op(body, ref);
    if (op->opcode == VV_SINGLE_TO_FLOAT)
        return op->args[0];
    int64_t bits = 0;
    if (!vv_known_const(vv_body_trace(body), ref, &bits))
        return VV_NONE;
    uint32_t single = 0;
    return vv_narrow_double(bits, &single) ? vv_number_int(&body->values, single) : VV_NONE;
}

VvRef vv_quieted(VvNumbering *values, VvRef single) {
    return vv_number2(values, VV_FLOAT_TO_SINGLE, vv_number2(values, VV_SINGLE_TO_FLOAT, single, VV_NONE),
                      VV_NONE);
}

VvRef vv_before_quieting(const VvBody *body, VvRef single) {
    const VvOp *op = vv_body_op(body, single);
    if (op->opcode != VV_FLOAT_TO_SINGLE)
        return single;
    const VvOp *wide = vv_body_op(body, op->args[0]);
    return wide->opcode == VV_SINGLE_TO_FLOAT ? wide->args[0] : single;
}

bool vv_is_condition(VvBody *body, VvRef ref) {
    VvRange range = vv_node(body, ref)->range;
    return range.low >= 0 && range.high <= 1;
}

VvRef vv_body_both(VvBody *body, VvRef x, VvRef y) {
    if (x == VV_ALWAYS || y == VV_ALWAYS || x == y)
        return x == VV_ALWAYS ? y : x;
    return vv_number2(&body->values, VV_INT_AND, x, y);
}

VvRef vv_body_either(VvBody *body, VvRef x, VvRef y) {
    if (x == VV_ALWAYS || y == VV_ALWAYS)
        return VV_ALWAYS;
    return x == y ? x : vv_number2(&body->values, VV_INT_OR, x, y);
}

bool vv_same_place(const VvBody *body, const VvMemoryUse *a, const VvMemoryUse *b) {
    const VvOp *x = vv_body_op(body, a->node);
    const VvOp *y = vv_body_op(body, b->node);
    return x->args[0] == y->args[0] && x->descr->offset == y->descr->offset;
}

bool vv_refuse(VvBody *body, VvRefusal refusal, const VvOp *blocker) {
    body->refusal = vv_refusal_text(body->arena, refusal, blocker);
    return false;
}
