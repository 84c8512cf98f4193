#include "analysis/linear.h"

bool vv_linear_op(const VvOp *op, const VvLinear *x, const VvLinear *y, VvLinearOp *view) {
    VvOpcode opcode = op->opcode;
    bool multiplies = vv_op_table[opcode].twin == VV_VEC_INT_MUL;
    if (vv_is_sum(opcode))
        *view = (VvLinearOp){0, {1, 1}};
    else if (vv_is_difference(opcode))
        *view = (VvLinearOp){0, {1, -1}};
    else if (opcode == VV_INT_NEG)
        *view = (VvLinearOp){0, {-1, 0}};
    else if (opcode == VV_INT_INVERT)
        *view = (VvLinearOp){-1, {-1, 0}};
    else if (vv_is_copy(opcode) || opcode == VV_SAME_AS_F)
        *view = (VvLinearOp){0, {1, 0}};
    else if (multiplies && y->count == 0)
        *view = (VvLinearOp){0, {y->constant, 0}};
    else if (multiplies && x->count == 0)
        *view = (VvLinearOp){0, {0, x->constant}};
    else if (opcode == VV_INT_LSHIFT && y->count == 0)
        *view = (VvLinearOp){0, {(int64_t)(UINT64_C(1) << (y->constant & 63)), 0}};
    else
        return false;
    return true;
}

// False if the result would have too many terms.
static bool apply(VvLinearOp view, const VvLinear *x, const VvLinear *y, VvLinear *result) {
    VvLinear sum = {.constant = vv_wrap_add(view.constant, vv_linear_move(view, x->constant, y->constant))};
    // Merges the two sorted lists of atoms. VV_NONE is above them all.
    for (uint32_t i = 0, j = 0; i < x->count || j < y->count;) {
        VvRef left = i < x->count ? x->atoms[i] : VV_NONE;
        VvRef right = j < y->count ? y->atoms[j] : VV_NONE;
        int64_t factor = 0;
        if (left <= right)
            factor = vv_wrap_mul(view.factors[0], x->factors[i++]);
        if (right <= left)
            factor = vv_wrap_add(factor, vv_wrap_mul(view.factors[1], y->factors[j++]));
        if (factor == 0)
            continue;
        if (sum.count == VV_MAX_TERMS)
            return false;
        sum.atoms[sum.count] = VV_MIN(left, right);
        sum.factors[sum.count++] = factor;
    }
    *result = sum;
    return true;
}

VvLinear vv_linear_of(const VvOp *op, VvRef ref, const VvLinear *x, const VvLinear *y) {
    if (op->opcode == VV_CONST && op->type.kind != VV_KIND_FLOAT)
        return (VvLinear){.constant = op->imm[0]};
    VvLinear form = {.factors = {1}, .atoms = {ref}, .count = 1}; // unless it is linear, it is an atom
    VvLinearOp view;
    if (vv_linear_op(op, x, y, &view))
        (void)apply(view, x, y, &form);
    return form;
}

const VvLinear *vv_linear_forms(VvArena *arena, const VvTrace *trace, const VvEquality *equalities) {
    VvLinear *forms = VV_NEW(arena, VvLinear, trace->ops.count);
    for (VvRef ref = 0; ref < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        VvRef x = op->arg_count > 0 ? op->args[0] : ref;
        VvRef y = op->arg_count > 1 ? op->args[1] : x;
        if (!equalities || !equalities[ref].is_known)
            forms[ref] = vv_linear_of(op, ref, &forms[x], &forms[y]);
        else if (equalities[ref].to != VV_NONE)
            forms[ref] = forms[equalities[ref].to];
        else
            forms[ref].constant = equalities[ref].constant;
    }
    return forms;
}

bool vv_linear_address(const VvAccess *access, const VvLinear *forms, VvLinear *address) {
    const VvLinear *index = access->index == VV_NONE ? &(VvLinear){0} : &forms[access->index];
    return apply((VvLinearOp){access->offset, {1, access->scale}}, &forms[access->base], index, address);
}

int vv_compare_terms(const VvLinear *a, const VvLinear *b) {
    if (a->count != b->count)
        return VV_ORDER(a->count, b->count);
    for (uint32_t k = 0; k < a->count; k++) {
        if (a->atoms[k] != b->atoms[k])
            return VV_ORDER(a->atoms[k], b->atoms[k]);
        if (a->factors[k] != b->factors[k])
            return VV_ORDER(a->factors[k], b->factors[k]);
    }
    return 0;
}

int64_t vv_linear_factor(const VvLinear *form, VvRef atom) {
    for (uint32_t k = 0; k < form->count; k++)
        if (form->atoms[k] == atom)
            return form->factors[k];
    return 0;
}
