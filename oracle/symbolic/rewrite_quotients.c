// Quotients, and the products by which machine code divides by a constant.
#include "oracle/symbolic/rewrite.h"

// These follow Granlund and Montgomery, "Division by invariant integers using multiplication" (1994).
// Each formula is one raw term, so that Z3 meets it apart from what the rules make of it.

static VvTerm *shifted(VvSteps *steps, VvTermKind kind, VvTerm *x, uint32_t count) {
    return count ? vv_raw_pair(steps, kind, x, vv_raw_constant(steps, count)) : x;
}

static VvTerm *sum_of(VvSteps *steps, VvTerm *a, VvTerm *b, uint64_t factor) {
    return VV_RAW(steps, .kind = VV_TERM_LINEAR, .count = 2, .args = (VvTerm *[]){a, b},
                  .factors = (uint64_t[]){1, factor});
}

static VvTerm *high_product(VvSteps *steps, VvTerm *x, VvUnsignedWide factor) {
    return vv_raw_pair(steps, VV_TERM_MUL_HIGH, x, vv_raw_constant(steps, (uint64_t)factor));
}

static VvTerm *unsigned_formula(VvSteps *steps, VvTerm *x, uint64_t divisor) {
    uint32_t bits = vv_word_bit_length(divisor - 1);
    if ((divisor & (divisor - 1)) == 0)
        return shifted(steps, VV_TERM_LSHR, x, bits);
    VvUnsignedWide excess = ((VvUnsignedWide)1 << bits) - divisor;
    VvTerm *high = high_product(steps, x, (excess << 64) / divisor + 1);
    VvTerm *half = shifted(steps, VV_TERM_LSHR, sum_of(steps, x, high, UINT64_MAX), 1);
    return shifted(steps, VV_TERM_LSHR, sum_of(steps, half, high, 1), bits - 1);
}

// For a divisor from 2 to 2^63.
static VvTerm *signed_formula(VvSteps *steps, VvTerm *x, uint64_t divisor) {
    uint32_t bits = vv_word_bit_length(divisor - 1);
    VvTerm *is_negative = shifted(steps, VV_TERM_LSHR, x, 63);
    if ((divisor & (divisor - 1)) == 0)
        return shifted(steps, VV_TERM_ASHR, sum_of(steps, x, is_negative, divisor - 1), bits);
    uint64_t factor = (uint64_t)(((VvUnsignedWide)1 << (63 + bits)) / divisor + 1);
    VvTerm *high = sum_of(steps, high_product(steps, x, factor), is_negative, -factor);
    return sum_of(steps, shifted(steps, VV_TERM_ASHR, high, bits - 1), is_negative, 1);
}

static VvTerm *normal_form(VvTerms *terms, VvTerm *term) {
    if (!term->is_raw)
        return term;
    VvTerm *args[2];
    for (uint32_t k = 0; k < term->count; k++)
        args[k] = normal_form(terms, term->args[k]);
    return vv_sym_rebuild(terms, term, args);
}

VvTerm *vv_rewrite_reciprocal(VvTerms *terms, VvTerm *x, uint64_t divisor, bool is_signed) {
    VvSteps *raw = &(VvSteps){.arena = terms->arena}; // the proof's own gives no terms unless it records
    bool negates = is_signed && (int64_t)divisor < 0;
    uint64_t size = negates ? -divisor : divisor;
    VvTerm *formula = (is_signed && size > 1 ? signed_formula : unsigned_formula)(raw, x, size);
    formula = negates ? vv_raw_affine(raw, formula, UINT64_MAX, 0) : formula;
    VvTerm *quotient = VV_RAW(raw, .kind = VV_TERM_QUOTIENT, .count = 2, .imm = {is_signed},
                              .args = (VvTerm *[]){x, vv_raw_constant(raw, divisor)});
    vv_begin_step(terms->steps);
    vv_derive(terms->steps, vv_equality(quotient, formula), false);
    vv_begin_step(terms->steps);
    VvTerm *result = normal_form(terms, formula);
    vv_derive(terms->steps, vv_equality(formula, result), false);
    return result;
}

VvTerm *vv_sym_natural_quotient(VvTerms *terms, VvTerm *x, VvTerm *y) {
    vv_cite_law(terms->steps, VV_LAW_NATURAL_QUOTIENT, x, y);
    return vv_sym_quotient(terms, x, y, true);
}

VvTerm *vv_rewrite_quotient(VvTerms *terms, VvTerm *x, VvTerm *y, bool is_signed) {
    if (vv_term_is_value(y, 0))
        return vv_sym_constant(terms, VV_SIGN_BIT);
    uint64_t size = is_signed ? vv_magnitude((int64_t)y->imm[0]) : y->imm[0];
    if (vv_term_is_constant(y) && (size & (size - 1)) == 0)
        return vv_rewrite_reciprocal(terms, x, y->imm[0], is_signed);
    if (!is_signed && !((x->may_set | y->may_set) & VV_SIGN_BIT))
        return vv_sym_natural_quotient(terms, x, y);
    VvTerm *simpler = NULL;
    if (is_signed && vv_term_is_constant(y) && vv_interval_signed_width(x->range) < 64)
        simpler = size == y->imm[0]
                      ? VV_SEARCH(terms, vv_sym_reduced_quotient(terms, x, size))
                      : vv_sym_affine(terms, vv_sym_quotient(terms, x, vv_sym_constant(terms, size), true),
                                      UINT64_MAX, 0);
    if (simpler)
        return simpler;
    return VV_INTERN(terms, .kind = VV_TERM_QUOTIENT, .count = 2, .imm = {is_signed},
                     .args = (VvTerm *[]){x, y});
}
