// Values as linear forms over carried ones, modulo a power of two. A cut only lowers the modulus.
#include "vectorize/body/recurrences.h"

VvCut vv_cut_of(VvBody *body, VvRef ref) {
    const VvOp *op = vv_body_op(body, ref);
    if (op->opcode == VV_INT_SIGNEXT)
        return (VvCut){8 * (uint32_t)op->imm[0], true, op->args[0]};
    for (uint32_t k = 0; k < 2 && op->opcode == VV_INT_AND; k++) {
        int64_t mask = 0;
        if (vv_known_const(vv_body_trace(body), op->args[k], &mask) && mask > 0 &&
            ((uint64_t)mask & ((uint64_t)mask + 1)) == 0)
            return (VvCut){(uint32_t)__builtin_popcountll((uint64_t)mask), false, op->args[!k]};
    }
    return (VvCut){64, true, ref};
}

static bool view_of(VvBody *body, VvRef ref, VvLinearOp *view) {
    const VvOp *op = vv_body_op(body, ref);
    return op->arg_count > 0 && op->type.kind == VV_KIND_INT &&
           vv_linear_op(op, &vv_node(body, op->args[0])->form,
                        &vv_node(body, op->args[op->arg_count - 1])->form, view);
}

bool vv_keeps_form(VvBody *body, VvRef ref) {
    VvLinearOp view;
    return vv_cut_of(body, ref).operand != ref || view_of(body, ref, &view);
}

static VvRef with_multiple(VvNumbering *values, VvRef sum, VvRef term, int64_t factor) {
    if (term == VV_NONE || factor == 0)
        return sum;
    if (sum != VV_NONE && factor == -1)
        return vv_number2(values, VV_INT_SUB, sum, term);
    return vv_number_sum(values, sum, vv_number_times(values, term, factor));
}

VvCarriedForm vv_carried_form(VvBody *body, VvRef ref, const VvCarriedForm *x, const VvCarriedForm *y) {
    VvLinearOp view;
    if (!view_of(body, ref, &view)) {
        VvCut cut = vv_cut_of(body, ref);
        VvCarriedForm form = cut.operand == vv_body_op(body, ref)->args[0] ? *x : *y;
        form.bits = VV_MIN(form.bits, cut.bits);
        return form;
    }
    VvCarriedForm form = {.bits = VV_MIN(x->bits, y->bits)};
    for (uint32_t k = 0; k < VV_MAX_COUPLED; k++)
        form.factors[k] = vv_linear_move(view, x->factors[k], y->factors[k]);
    body->origin = vv_node(body, ref)->origin;
    VvNumbering *values = &body->values;
    form.rest = with_multiple(values, VV_NONE, x->rest, view.factors[0]);
    form.rest = with_multiple(values, form.rest, y->rest, view.factors[1]);
    if (view.constant)
        form.rest = vv_number_sum(values, form.rest, vv_number_int(values, view.constant));
    vv_analyse_new_nodes(body);
    return form;
}
