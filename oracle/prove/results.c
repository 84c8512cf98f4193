#include "oracle/prove/results.h"

// Whether that operand may be summed in another order. No operation here can tell two orders of one sum
// apart, as a difference of their bits or a choice by them could. A wrap and a flipped bit change the sign.
static bool may_reorder(const VvTerm *term, uint32_t k) {
    switch (term->kind) {
    case VV_TERM_FLOAT:
    case VV_TERM_WRAP: return true;
    case VV_TERM_SELECT: return k > 0;
    case VV_TERM_XOR: return term->count == 2 && vv_term_is_value(term->args[1], VV_SIGN_BIT);
    default: return false;
    }
}

// From the unordered forms of its operands.
static VvTerm *rebuilt(VvTerms *terms, VvTerm *term) {
    VvTerm **args = VV_TERMS_NEW(terms, VvTerm *, term->count);
    for (uint32_t k = 0; k < term->count; k++)
        args[k] = may_reorder(term, k) ? term->args[k]->unordered : term->args[k];
    VvTerm shape = {term->kind, term->count, {term->imm[0], term->imm[1]}, args, .factors = term->factors};
    if (term->kind == VV_TERM_FLOAT && term->imm[0] == VV_FP_SUB)
        args[1] = vv_sym_xor(terms, args[1], vv_sym_constant(terms, VV_SIGN_BIT));
    if (term->kind == VV_TERM_FLOAT && term->imm[0] <= VV_FP_SUB)
        shape.imm[0] = term->imm[0] == VV_FP_MUL ? VV_FP_PRODUCT : VV_FP_SUM;
    return vv_same_shape(&shape, term) ? term : vv_sym_make(terms, &shape);
}

// A chain of additions may be as long as the trace, so this does not recurse.
static VvTerm *unordered(VvTerms *terms, VvTerm *root) {
    VvTermList pending = {0};
    for (*VV_PUSH(terms->arena, pending) = root; pending.count > 0;) {
        uint32_t count = pending.count;
        VvTerm *term = pending.items[count - 1];
        for (uint32_t k = 0; k < term->count; k++)
            if (may_reorder(term, k) && !term->args[k]->unordered)
                *VV_PUSH(terms->arena, pending) = term->args[k];
        if (pending.count > count)
            continue;
        pending.count--;
        if (!term->unordered)
            term->unordered = rebuilt(terms, term);
    }
    return root->unordered;
}

bool vv_same_result(const VvDecider *decider, bool reassociates, VvTerm *a, VvTerm *b, uint32_t bits,
                    VvTerm **goal) {
    VvTerm *x = reassociates && a != b ? unordered(decider->terms, a) : a;
    VvTerm *y = reassociates && a != b ? unordered(decider->terms, b) : b;
    // The path's facts speak of ordered sums alone.
    if (vv_decide_equal(decider, x, y, bits) || ((x != a || y != b) && vv_decide_equal(decider, a, b, bits)))
        return true;
    *goal = vv_agreement(decider->terms, x, y, bits);
    return false;
}
