// Words as their signed values. Wrapping is exact. An operation on bits is an opaque function.
#include "oracle/kernel/formula.h"

static Z3_ast number(VvFormula *f, VvWide value) {
    Z3_sort sort = Z3_mk_int_sort(f->z3);
    return value > UINT64_MAX ? Z3_mk_numeral(f->z3, "18446744073709551616", sort)
                              : vv_z3_number(f->z3, value, sort);
}

static Z3_ast constant(VvFormula *f, uint64_t value) {
    return number(f, (int64_t)value);
}

static Z3_ast plus(VvFormula *f, Z3_ast a, Z3_ast b) {
    return Z3_mk_add(f->z3, 2, (Z3_ast[]){a, b});
}

static Z3_ast minus(VvFormula *f, Z3_ast a, Z3_ast b) {
    return Z3_mk_sub(f->z3, 2, (Z3_ast[]){a, b});
}

static Z3_ast times(VvFormula *f, Z3_ast a, Z3_ast b) {
    return Z3_mk_mul(f->z3, 2, (Z3_ast[]){a, b});
}

static Z3_ast fits(VvFormula *f, Z3_ast x, uint32_t bits, bool is_signed) {
    VvWide least = is_signed ? -((VvWide)1 << (bits - 1)) : 0;
    return vv_both(f, Z3_mk_ge(f->z3, x, number(f, least)),
                   Z3_mk_le(f->z3, x, number(f, least + vv_word_low_mask(bits))));
}

static Z3_ast any(VvFormula *f, uint32_t bits, bool is_signed, const VvTerm *function) {
    Z3_ast x = vv_unknown_of_sort(f, Z3_mk_int_sort(f->z3), function);
    vv_assert(f, fits(f, x, bits, is_signed || bits == 64));
    return x;
}

// The q for which x - q * 2^bits fits in so many bits. That rest goes to *rest.
static Z3_ast divide(VvFormula *f, Z3_ast x, uint32_t bits, bool is_signed, Z3_ast *rest) {
    Z3_ast q = vv_unknown_of_sort(f, Z3_mk_int_sort(f->z3), NULL);
    *rest = minus(f, x, times(f, number(f, (VvWide)1 << bits), q));
    vv_assert(f, fits(f, *rest, bits, is_signed));
    // True of any integer. Z3 searches badly for q unless it is given the likely cases.
    for (int k = -2; k <= 1; k++)
        vv_assert(f, vv_either(f, Z3_mk_le(f->z3, q, number(f, k)), Z3_mk_ge(f->z3, q, number(f, k + 1))));
    return q;
}

static Z3_ast wrap(VvFormula *f, Z3_ast x, uint32_t bits, bool is_signed) {
    divide(f, x, bits, is_signed || bits == 64, &x);
    return x;
}

static Z3_ast reading(VvFormula *f, Z3_ast x, bool is_signed) {
    return is_signed ? x
                     : Z3_mk_ite(f->z3, Z3_mk_lt(f->z3, x, number(f, 0)),
                                 plus(f, x, number(f, (VvWide)1 << 64)), x);
}

static Z3_ast less(VvFormula *f, Z3_ast a, Z3_ast b, bool is_signed) {
    return Z3_mk_lt(f->z3, reading(f, a, is_signed), reading(f, b, is_signed));
}

static Z3_ast agree(VvFormula *f, Z3_ast a, Z3_ast b, uint32_t bits, bool is_premise) {
    (void)is_premise;
    return Z3_mk_eq(f->z3, wrap(f, minus(f, a, b), bits, false), number(f, 0));
}

static Z3_ast polynomial(VvFormula *f, const VvTerm *term) {
    Z3_ast result = constant(f, term->kind == VV_TERM_PRODUCT ? 1 : term->imm[0]);
    for (uint32_t k = 0; k < term->count; k++)
        if (term->kind == VV_TERM_PRODUCT)
            result = k ? times(f, result, vv_value(term, k)) : vv_value(term, k);
        else
            result = plus(f, result, times(f, constant(f, term->factors[k]), vv_value(term, k)));
    return wrap(f, result, 64, true);
}

// A number that no argument beats, and that some argument reaches.
static Z3_ast extreme(VvFormula *f, const VvTerm *term) {
    Z3_ast best = vv_unknown_of_sort(f, Z3_mk_int_sort(f->z3), NULL);
    bool is_signed = term->imm[0] || ((const VvNode *)term)->is_natural; // the two orders then agree
    Z3_ast is_reached = Z3_mk_false(f->z3);
    for (uint32_t k = 0; k < term->count; k++) {
        Z3_ast x = reading(f, vv_value(term, k), is_signed);
        Z3_ast orders[] = {Z3_mk_le(f->z3, best, x), Z3_mk_ge(f->z3, best, x)};
        vv_assert(f, orders[term->kind == VV_TERM_MAX]);
        is_reached = vv_either(f, is_reached, orders[term->kind == VV_TERM_MIN]);
    }
    vv_assert(f, is_reached);
    return is_signed ? best : wrap(f, best, 64, true);
}

static Z3_ast shift(VvFormula *f, const VvTerm *term) {
    Z3_ast x = vv_value(term, 0);
    uint32_t count = term->args[1]->imm[0] & 63;
    if (!vv_term_is_constant(term->args[1]))
        return any(f, 64, true, term);
    if (term->kind == VV_TERM_SHL || count == 0)
        return wrap(f, times(f, number(f, (VvWide)1 << count), x), 64, true);
    return divide(f, reading(f, x, term->kind == VV_TERM_ASHR), count, false, &x);
}

// The rest has the sign of the dividend, and is nearer to zero than the divisor.
static Z3_ast quotient(VvFormula *f, const VvTerm *term) {
    VvWide divisor = vv_word_number(term->args[1]->imm[0], term->imm[0]);
    VvWide most = (divisor < 0 ? -divisor : divisor) - 1;
    Z3_ast x = reading(f, vv_value(term, 0), term->imm[0]);
    Z3_ast q = vv_unknown_of_sort(f, Z3_mk_int_sort(f->z3), NULL);
    Z3_ast rest = minus(f, x, times(f, number(f, divisor), q));
    Z3_ast size = Z3_mk_ite(f->z3, Z3_mk_lt(f->z3, x, number(f, 0)), Z3_mk_unary_minus(f->z3, rest), rest);
    vv_assert(f, vv_both(f, Z3_mk_ge(f->z3, size, number(f, 0)), Z3_mk_le(f->z3, size, number(f, most))));
    return wrap(f, q, 64, true);
}

static Z3_ast set_bits(VvFormula *f, const VvTerm *term) {
    Z3_ast result = any(f, 7, false, term);
    vv_assert(f, Z3_mk_le(f->z3, result, number(f, term->imm[0] == VV_BITS_COUNT ? 64 : 63)));
    return result;
}

static Z3_ast operation(VvFormula *f, const VvTerm *term) {
    Z3_ast (*exact[])(VvFormula *, Z3_ast, Z3_ast) = {
        [VV_ARITHMETIC_ADD] = plus, [VV_ARITHMETIC_SUB] = minus, [VV_ARITHMETIC_MUL] = times};
    Z3_ast x = term->count ? vv_value(term, 0) : NULL;
    switch (term->kind) {
    case VV_TERM_LINEAR:
    case VV_TERM_PRODUCT: return polynomial(f, term);
    case VV_TERM_MIN:
    case VV_TERM_MAX: return extreme(f, term);
    case VV_TERM_ABS:
        return wrap(f, Z3_mk_ite(f->z3, Z3_mk_lt(f->z3, x, number(f, 0)), Z3_mk_unary_minus(f->z3, x), x), 64,
                    true);
    case VV_TERM_MUL_HIGH:
        x = times(f, reading(f, x, false), reading(f, vv_value(term, 1), false));
        return wrap(f, divide(f, x, 64, false, &x), 64, true);
    case VV_TERM_QUOTIENT: return quotient(f, term);
    case VV_TERM_SET_BITS: return set_bits(f, term);
    case VV_TERM_SHL:
    case VV_TERM_LSHR:
    case VV_TERM_ASHR: return shift(f, term);
    case VV_TERM_OVERFLOW:
        return Z3_mk_not(f->z3, fits(f, exact[term->imm[0]](f, x, vv_value(term, 1)), 64, true));
    default: return any(f, 64, true, term);
    }
}

const VvWords vv_words_as_integers = {constant, any, less, wrap, agree, operation};
