// Words as bit-vectors of 64 bits.
#include "oracle/kernel/formula.h"

#include <stdlib.h>

typedef Z3_ast Binary(Z3_context, Z3_ast, Z3_ast);

static Z3_ast constant(VvFormula *f, uint64_t value) {
    return vv_z3_number(f->z3, value, Z3_mk_bv_sort(f->z3, 64));
}

static Z3_ast widen(VvFormula *f, Z3_ast x, uint32_t bits, bool is_signed) {
    return bits == 64 ? x : (is_signed ? Z3_mk_sign_ext : Z3_mk_zero_ext)(f->z3, 64 - bits, x);
}

static Z3_ast low(VvFormula *f, Z3_ast x, uint32_t bits) {
    return Z3_mk_extract(f->z3, bits - 1, 0, x);
}

static Z3_ast any(VvFormula *f, uint32_t bits, bool is_signed, const VvTerm *function) {
    return widen(f, vv_unknown_of_sort(f, Z3_mk_bv_sort(f->z3, bits), function), bits, is_signed);
}

static Z3_ast less(VvFormula *f, Z3_ast a, Z3_ast b, bool is_signed) {
    return (is_signed ? Z3_mk_bvslt : Z3_mk_bvult)(f->z3, a, b);
}

static Z3_ast wrap(VvFormula *f, Z3_ast x, uint32_t bits, bool is_signed) {
    return widen(f, low(f, x, bits), bits, is_signed);
}

// As a premise it defines a, so that a solver can substitute it.
static Z3_ast agree(VvFormula *f, Z3_ast a, Z3_ast b, uint32_t bits, bool is_premise) {
    if (!is_premise)
        return Z3_mk_eq(f->z3, low(f, a, bits), low(f, b, bits));
    Z3_ast upper = vv_unknown_of_sort(f, Z3_mk_bv_sort(f->z3, 64 - bits), NULL);
    return Z3_mk_eq(f->z3, a, Z3_mk_concat(f->z3, upper, low(f, b, bits)));
}

// Solvers see through a sum best if it has no idle factor or constant.
static Z3_ast linear(VvFormula *f, const VvTerm *term) {
    Z3_ast sum = term->imm[0] || term->count == 0 ? constant(f, term->imm[0]) : NULL;
    for (uint32_t k = 0; k < term->count; k++) {
        Z3_ast x = vv_value(term, k);
        if (term->factors[k] != 1)
            x = term->factors[k] == UINT64_MAX ? Z3_mk_bvneg(f->z3, x)
                                               : Z3_mk_bvmul(f->z3, constant(f, term->factors[k]), x);
        sum = sum ? Z3_mk_bvadd(f->z3, sum, x) : x;
    }
    return sum;
}

static Z3_ast fold(VvFormula *f, const VvTerm *term, Binary *operation) {
    Z3_ast result = vv_value(term, 0);
    for (uint32_t k = 1; k < term->count; k++)
        result = operation(f->z3, result, vv_value(term, k));
    return result;
}

static Z3_ast extreme(VvFormula *f, const VvTerm *term) {
    Z3_ast best = vv_value(term, 0);
    for (uint32_t k = 1; k < term->count; k++) {
        Z3_ast next = vv_value(term, k);
        Z3_ast is_less = less(f, next, best, term->imm[0]);
        best = term->kind == VV_TERM_MIN ? Z3_mk_ite(f->z3, is_less, next, best)
                                         : Z3_mk_ite(f->z3, is_less, best, next);
    }
    return best;
}

// The operation on both arguments, extended so that nothing is lost.
static Z3_ast exactly(VvFormula *f, const VvTerm *term, Binary *operation, uint32_t extra, bool is_signed) {
    Z3_ast (*extend)(Z3_context, unsigned, Z3_ast) = is_signed ? Z3_mk_sign_ext : Z3_mk_zero_ext;
    return operation(f->z3, extend(f->z3, extra, vv_value(term, 0)), extend(f->z3, extra, vv_value(term, 1)));
}

static Z3_ast overflows(VvFormula *f, const VvTerm *term) {
    Binary *operations[] = {[VV_ARITHMETIC_ADD] = Z3_mk_bvadd,
                            [VV_ARITHMETIC_SUB] = Z3_mk_bvsub,
                            [VV_ARITHMETIC_MUL] = Z3_mk_bvmul};
    uint32_t extra = term->imm[0] == VV_ARITHMETIC_MUL ? 64 : 1;
    Z3_ast exact = exactly(f, term, operations[term->imm[0]], extra, true);
    return Z3_mk_not(f->z3, Z3_mk_eq(f->z3, exact, Z3_mk_sign_ext(f->z3, extra, low(f, exact, 64))));
}

static Z3_ast overlay(VvFormula *f, const VvTerm *term) {
    Z3_ast result = NULL;
    for (uint32_t k = 0; k < term->imm[0]; k++) {
        Z3_ast byte = Z3_mk_extract(f->z3, 8 * k + 7, 8 * k, vv_value(term, 0));
        for (uint32_t j = 0; j < term->imm[1]; j++)
            byte = Z3_mk_ite(f->z3, Z3_mk_eq(f->z3, vv_value(term, 1), constant(f, (uint64_t)k - j)),
                             Z3_mk_extract(f->z3, 8 * j + 7, 8 * j, vv_value(term, 2)), byte);
        result = result ? Z3_mk_concat(f->z3, byte, result) : byte;
    }
    return widen(f, result, 8 * (uint32_t)term->imm[0], false);
}

static Z3_ast set_bits(VvFormula *f, const VvTerm *term) {
    Z3_ast result = constant(f, 0);
    for (uint32_t k = 0; k < 64; k++) {
        uint32_t place = term->imm[0] == VV_BITS_LOWEST ? 63 - k : k; // the last one decides
        Z3_ast bit = widen(f, Z3_mk_extract(f->z3, place, place, vv_value(term, 0)), 1, false);
        result = term->imm[0] == VV_BITS_COUNT
                     ? Z3_mk_bvadd(f->z3, result, bit)
                     : Z3_mk_ite(f->z3, Z3_mk_eq(f->z3, bit, constant(f, 1)), constant(f, place), result);
    }
    return result;
}

static Z3_ast operation(VvFormula *f, const VvTerm *term) {
    Z3_context z3 = f->z3;
    Z3_ast x = term->count ? vv_value(term, 0) : NULL;
    switch (term->kind) {
    case VV_TERM_LINEAR: return linear(f, term);
    case VV_TERM_PRODUCT: return fold(f, term, Z3_mk_bvmul);
    case VV_TERM_AND: return fold(f, term, Z3_mk_bvand);
    case VV_TERM_OR: return fold(f, term, Z3_mk_bvor);
    case VV_TERM_XOR: return fold(f, term, Z3_mk_bvxor);
    case VV_TERM_MIN:
    case VV_TERM_MAX: return extreme(f, term);
    case VV_TERM_ABS: return Z3_mk_ite(z3, less(f, x, constant(f, 0), true), Z3_mk_bvneg(z3, x), x);
    case VV_TERM_MUL_HIGH: return Z3_mk_extract(z3, 127, 64, exactly(f, term, Z3_mk_bvmul, 64, false));
    case VV_TERM_QUOTIENT: return fold(f, term, term->imm[0] ? Z3_mk_bvsdiv : Z3_mk_bvudiv);
    case VV_TERM_SET_BITS: return set_bits(f, term);
    case VV_TERM_SHL: return Z3_mk_bvshl(z3, x, wrap(f, vv_value(term, 1), 6, false));
    case VV_TERM_LSHR: return Z3_mk_bvlshr(z3, x, wrap(f, vv_value(term, 1), 6, false));
    case VV_TERM_ASHR: return Z3_mk_bvashr(z3, x, wrap(f, vv_value(term, 1), 6, false));
    case VV_TERM_OVERFLOW: return overflows(f, term);
    case VV_TERM_OVERLAY: return overlay(f, term);
    default: abort();
    }
}

const VvWords vv_words_as_bits = {constant, any, less, wrap, agree, operation};
