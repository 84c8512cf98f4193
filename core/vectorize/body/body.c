#include "vectorize/body/body.h"

static void analyse_input(const VvBody *body, VvRef input, VvNode *node) {
    node->is_affine = body->variables[input].is_affine;
    node->step = body->variables[input].step;
}

static void analyse_motion(const VvOp *op, VvNode *const *operands, VvNode *node) {
    bool all_affine = true;
    bool all_uniform = true;
    for (uint32_t k = 0; k < op->arg_count; k++) {
        all_affine &= operands[k]->is_affine;
        all_uniform &= vv_is_uniform(operands[k]);
        node->is_loaded |= operands[k]->is_loaded;
    }
    node->is_affine = all_uniform;
    if (op->arg_count == 0)
        return;
    const VvNode *x = operands[0];
    const VvNode *y = operands[op->arg_count - 1];
    VvLinearOp view;
    if (vv_linear_op(op, &x->form, &y->form, &view)) {
        vv_linear_apply(view, &x->form, &y->form, &node->form);
        node->is_affine = all_affine;
        node->step =
            vv_wrap_add(vv_wrap_mul(view.factors[0], x->step), vv_wrap_mul(view.factors[1], y->step));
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
    VvRange ranges[3] = {{0, 0}};
    for (uint32_t k = 0; k < op->arg_count; k++)
        ranges[k] = nodes[op->args[k]]->range;
    return vv_range_of_op(op, ranges);
}

void vv_analyse_new_nodes(VvBody *body) {
    for (VvRef ref = body->nodes.count; ref < vv_body_trace(body)->ops.count; ref++) {
        const VvOp *op = vv_body_op(body, ref);
        VvNode *node = VV_NEW(body->arena, VvNode, 1);
        *VV_PUSH(body->arena, body->nodes) = node;
        node->origin = ref < body->source->input_count ? NULL : body->origin;
        node->form = vv_linear_atom(ref);
        if (op->opcode == VV_CONST && op->type.kind != VV_KIND_FLOAT)
            node->form = (VvLinear){.constant = op->imm[0]};
        VvNode *operands[3] = {NULL};
        for (uint32_t k = 0; k < op->arg_count; k++)
            operands[k] = body->nodes.items[op->args[k]];
        if (op->opcode == VV_INPUT)
            analyse_input(body, ref, node);
        else
            analyse_motion(op, operands, node);
        node->is_loaded |= vv_op_class(op->opcode) == VV_CLASS_LOAD;
        node->range = find_range(body, ref);
    }
}

VvRef vv_body_terms(VvBody *body, const VvLinear *form) {
    VvRef sum = VV_NONE;
    for (uint32_t k = 0; k < form->count; k++) {
        bool subtracts = sum != VV_NONE && form->factors[k] == -1;
        VvRef term =
            subtracts ? form->atoms[k] : vv_number_times(&body->values, form->atoms[k], form->factors[k]);
        sum =
            sum == VV_NONE ? term : vv_number2(&body->values, subtracts ? VV_INT_SUB : VV_INT_ADD, sum, term);
    }
    return sum == VV_NONE ? vv_number_int(&body->values, 0) : sum;
}

VvRef vv_body_extend(VvBody *body, VvRef value, uint32_t bytes, bool is_signed) {
    if (vv_range_fits(vv_node(body, value)->range, bytes, is_signed))
        return value;
    return vv_number_extend(&body->values, value, bytes, is_signed);
}

VvRef vv_single_behind(VvBody *body, VvRef ref) {
    const VvOp *op = vv_body_op(body, ref);
    if (op->opcode == VV_SINGLE_TO_FLOAT)
        return op->args[0];
    int64_t bits = 0;
    if (!vv_known_const(vv_body_trace(body), ref, &bits))
        return VV_NONE;
    enum { DROPPED_BITS = 52 - 23, BIAS_CHANGE = 1023 - 127 };
    int64_t sign = (int64_t)((uint64_t)bits >> 63 << 31);
    int64_t rest = bits & INT64_MAX;
    int64_t exponent = (rest >> 52) - BIAS_CHANGE;
    if (rest != 0 && (exponent < 1 || exponent > 254 || rest % (INT64_C(1) << DROPPED_BITS) != 0))
        return VV_NONE;
    return vv_number_int(&body->values,
                         sign | (rest ? (rest >> DROPPED_BITS) - ((int64_t)BIAS_CHANGE << 23) : 0));
}

bool vv_is_condition(VvBody *body, VvRef ref) {
    VvRange range = vv_node(body, ref)->range;
    return range.low >= 0 && range.high <= 1;
}

bool vv_same_place(const VvBody *body, const VvMemoryUse *a, const VvMemoryUse *b) {
    const VvOp *x = vv_body_op(body, a->node);
    const VvOp *y = vv_body_op(body, b->node);
    return x->args[0] == y->args[0] && x->descr->offset == y->descr->offset;
}

bool vv_refuse(VvBody *body, const char *name, const char *explanation, const VvOp *blocker) {
    const char *where = "";
    if (blocker) {
        const char *op_name = vv_op_table[blocker->opcode].name;
        where = blocker->line ? vv_arena_printf(body->arena, " (%s, line %u)", op_name, blocker->line)
                              : vv_arena_printf(body->arena, " (%s)", op_name);
    }
    body->refusal = vv_arena_printf(body->arena, "%s: %s%s", name, explanation, where);
    return false;
}

bool vv_refuse_many_arrays(VvBody *body, const VvArray *stored) {
    return vv_refuse(body, "too_many_arrays", "the loop would need more than 256 overlap checks",
                     vv_node(body, stored->uses.items[0]->node)->origin);
}
