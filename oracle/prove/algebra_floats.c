// Float operations. They are opaque functions, but for the few laws here, which docs/proof.md lists.
#include "oracle/prove/algebra.h"

static const uint64_t float_one = UINT64_C(0x3FF0000000000000);

static bool is_float_op(const VvTerm *term, VvFloatOp op) {
    return term->kind == VV_TERM_FLOAT && term->imm[0] == op;
}

static VvTerm *float_node(VvTerms *terms, VvFloatOp op, VvTerm **args, uint32_t count) {
    return vv_term_intern(terms, &(VvTerm){.kind = VV_TERM_FLOAT, .count = count, .args = args, .imm = {op}});
}

static VvTerm *reassociated(VvTerms *terms, VvFloatOp op, VvTerm *const *args, uint32_t count) {
    uint64_t identity = op == VV_FP_ADD ? VV_SIGN_BIT : float_one;
    VvTermList flat = vv_sym_flatten(terms, &(VvTerm){.kind = VV_TERM_FLOAT, .imm = {op}}, args, count);
    uint32_t kept = 0;
    VV_FOR_EACH (arg, flat)
        if (!vv_term_is_value(*arg, identity))
            flat.items[kept++] = *arg;
    if (kept <= 1)
        return kept ? flat.items[0] : vv_sym_constant(terms, identity);
    return float_node(terms, op, flat.items, kept);
}

VvTerm *vv_sym_float(VvTerms *terms, VvFloatOp op, VvTerm *const *args, uint32_t count) {
    VvTerm *x = args[0];
    if (terms->reassociate && op == VV_FP_SUB)
        return vv_sym_float2(terms, VV_FP_ADD, x,
                             vv_sym_xor(terms, args[1], vv_sym_constant(terms, VV_SIGN_BIT)));
    if (terms->reassociate && (op == VV_FP_ADD || op == VV_FP_MUL))
        return reassociated(terms, op, args, count);
    if (count == 2) {
        bool swap = op == VV_FP_EQ && x->id > args[1]->id;
        return float_node(terms, op, (VvTerm *[]){args[swap], args[!swap]}, 2);
    }
    if (op == VV_FP_FROM_SINGLE)
        x = vv_sym_low_bits(terms, x, 32);
    // Only a signalling NaN changes on the way through a double, and no conversion gives one.
    if (op == VV_FP_TO_SINGLE && is_float_op(x, VV_FP_FROM_SINGLE) &&
        is_float_op(x->args[0], VV_FP_TO_SINGLE))
        return x->args[0];
    return float_node(terms, op, &x, 1);
}

VvTerm *vv_sym_float1(VvTerms *terms, VvFloatOp op, VvTerm *x) {
    return vv_sym_float(terms, op, &x, 1);
}

VvTerm *vv_sym_float2(VvTerms *terms, VvFloatOp op, VvTerm *a, VvTerm *b) {
    return vv_sym_float(terms, op, (VvTerm *[]){a, b}, 2);
}
