#include "analysis/linear.h"

#include "analysis/numbering.h"

bool vv_linear_op(const VvOp *op, const VvLinear *x, const VvLinear *y, VvLinearOp *view) {
    VvOpcode opcode = op->opcode;
    bool multiplies = opcode == VV_INT_MUL || opcode == VV_INT_MUL_OVF;
    if (opcode == VV_INT_ADD || opcode == VV_INT_ADD_OVF)
        *view = (VvLinearOp){0, {1, 1}};
    else if (opcode == VV_INT_SUB || opcode == VV_INT_SUB_OVF)
        *view = (VvLinearOp){0, {1, -1}};
    else if (opcode == VV_INT_NEG)
        *view = (VvLinearOp){0, {-1, 0}};
    else if (opcode == VV_INT_INVERT)
        *view = (VvLinearOp){-1, {-1, 0}};
    else if (opcode == VV_SAME_AS_I || opcode == VV_SAME_AS_R || opcode == VV_SAME_AS_F)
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

bool vv_linear_apply(VvLinearOp view, const VvLinear *x, const VvLinear *y, VvLinear *result) {
    VvLinear sum = {.constant =
                        vv_wrap_add(view.constant, vv_wrap_add(vv_wrap_mul(view.factors[0], x->constant),
                                                               vv_wrap_mul(view.factors[1], y->constant)))};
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
        sum.atoms[sum.count] = left < right ? left : right;
        sum.factors[sum.count++] = factor;
    }
    *result = sum;
    return true;
}

int64_t vv_linear_factor(const VvLinear *form, VvRef atom) {
    for (uint32_t k = 0; k < form->count; k++)
        if (form->atoms[k] == atom)
            return form->factors[k];
    return 0;
}
