// Terms as bit-vectors. Arithmetic is done only as wide as its range needs.
#include "oracle/symbolic/encode.h"

#include "oracle/kernel/formula_floats.h"

typedef Z3_ast Binary(Z3_context, Z3_ast, Z3_ast);

static Z3_ast word(const VvEncoding *e, uint64_t value, uint32_t bits) {
    return vv_z3_number(e->z3, value & vv_word_low_mask(bits), Z3_mk_bv_sort(e->z3, bits));
}

static Z3_ast arg(const VvEncoding *e, const VvTerm *term, uint32_t k) {
    return e->values[term->args[k]->slot];
}

static Z3_ast cut(const VvEncoding *e, Z3_ast value, uint32_t bits) {
    return bits == 64 ? value : Z3_mk_extract(e->z3, bits - 1, 0, value);
}

static Z3_ast widen(const VvEncoding *e, Z3_ast value, uint32_t bits, bool is_signed) {
    if (bits == 64)
        return value;
    return is_signed ? Z3_mk_sign_ext(e->z3, 64 - bits, value) : Z3_mk_zero_ext(e->z3, 64 - bits, value);
}

static bool may_be_negative(const VvTerm *term) {
    return term->may_set & VV_SIGN_BIT;
}

static uint32_t width_of(const VvTerm *term) {
    return may_be_negative(term) ? vv_interval_signed_width(term->range)
                                 : vv_word_bit_length(term->may_set | 1);
}

static Z3_ast in_range(const VvEncoding *e, Z3_ast value, VvInterval range) {
    Z3_context z3 = e->z3;
    uint64_t last = range.low + range.span;
    Z3_ast ends[] = {Z3_mk_bvuge(z3, value, word(e, range.low, 64)),
                     Z3_mk_bvule(z3, value, word(e, last, 64))};
    return (last < range.low ? Z3_mk_or : Z3_mk_and)(z3, 2, ends);
}

static Z3_ast any_value(const VvEncoding *e, const VvTerm *term) {
    uint32_t bits = width_of(term);
    Z3_ast fresh = Z3_mk_const(e->z3, Z3_mk_int_symbol(e->z3, (int)term->slot), Z3_mk_bv_sort(e->z3, bits));
    Z3_ast value = widen(e, fresh, bits, may_be_negative(term));
    if (term->range.span < vv_word_low_mask(bits))
        Z3_solver_assert(e->z3, e->solver, in_range(e, value, term->range));
    return value;
}

static Z3_ast args_equal(const VvEncoding *e, const VvTerm *a, const VvTerm *b, bool reversed) {
    Z3_ast all = Z3_mk_true(e->z3);
    for (uint32_t k = 0; k < a->count; k++) {
        Z3_ast same = Z3_mk_eq(e->z3, arg(e, a, k), arg(e, b, reversed ? a->count - 1 - k : k));
        all = Z3_mk_and(e->z3, 2, (Z3_ast[]){all, same});
    }
    return all;
}

// Any value, but the same as an earlier use of the function on equal arguments.
static Z3_ast function_value(const VvEncoding *e, const VvTerm *term) {
    Z3_ast value = any_value(e, term);
    bool commutes = term->kind == VV_TERM_FLOAT ? term->imm[0] == VV_FP_EQ : term->kind != VV_TERM_QUOTIENT;
    for (uint32_t slot = 0; slot < term->slot; slot++) {
        const VvTerm *other = e->cone.items[slot];
        if (other->kind != term->kind || other->imm[0] != term->imm[0] || other->count != term->count ||
            vv_is_opaque(other, e->query))
            continue;
        for (int reversed = 0; reversed <= commutes; reversed++) {
            Z3_ast same = Z3_mk_eq(e->z3, value, e->values[slot]);
            Z3_solver_assert(e->z3, e->solver,
                             Z3_mk_implies(e->z3, args_equal(e, term, other, reversed), same));
        }
    }
    return value;
}

static Z3_ast float_value(const VvEncoding *e, const VvTerm *term) {
    if (e->query->theory != VV_THEORY_FLOATS || vv_float_is_unordered(term->imm[0]))
        return function_value(e, term);
    Z3_ast value = any_value(e, term);
    Z3_solver_assert(e->z3, e->solver,
                     vv_is_float_result(e->z3, (VvFloatOp)term->imm[0], arg(e, term, 0),
                                        term->count > 1 ? arg(e, term, 1) : NULL, value));
    return value;
}

static bool is_power_of_two(uint64_t factor) {
    return (factor & (factor - 1)) == 0;
}

static Z3_ast multiple(const VvEncoding *e, const VvTerm *x, uint64_t factor, uint32_t bits) {
    if (vv_term_is_condition(x))
        return Z3_mk_ite(e->z3, e->truths[x->slot], word(e, factor, bits), word(e, 0, bits));
    if (!is_power_of_two(factor))
        return Z3_mk_bvmul(e->z3, word(e, factor, bits), cut(e, e->values[x->slot], bits));
    return cut(e, Z3_mk_bvshl(e->z3, e->values[x->slot], word(e, vv_word_bit_length(factor) - 1, 64)), bits);
}

// One adder. Z3 would negate b with a second.
static Z3_ast subtract(const VvEncoding *e, Z3_ast a, Z3_ast b) {
    return Z3_mk_bvnot(e->z3, Z3_mk_bvadd(e->z3, Z3_mk_bvnot(e->z3, a), b));
}

// Whether the sum only puts fields side by side, so that nothing carries.
static bool joins_fields(const VvTerm *sum) {
    uint64_t taken = sum->imm[0];
    for (uint32_t k = 0; k < sum->count; k++) {
        uint64_t factor = sum->factors[k];
        uint64_t field = factor * sum->args[k]->may_set;
        if ((field & taken) || !(is_power_of_two(factor) || vv_term_is_condition(sum->args[k])))
            return false;
        taken |= field;
    }
    return true;
}

// Z3 would build an adder or a multiplier even for a mask, a shift or a pair of fields.
static Z3_ast linear(const VvEncoding *e, const VvTerm *term) {
    if (term->count == 1 && vv_term_is_condition(term->args[0]))
        return Z3_mk_ite(e->z3, e->truths[term->args[0]->slot], word(e, term->imm[0] + term->factors[0], 64),
                         word(e, term->imm[0], 64));
    uint32_t bits = width_of(term);
    bool joins = joins_fields(term);
    Binary *add = joins ? Z3_mk_bvor : Z3_mk_bvadd;
    Z3_ast sum = word(e, term->imm[0], bits);
    for (uint32_t k = 0; k < term->count; k++)
        if (joins || (int64_t)term->factors[k] > 0)
            sum = add(e->z3, sum, multiple(e, term->args[k], term->factors[k], bits));
    for (uint32_t k = 0; k < term->count; k++)
        if (!joins && (int64_t)term->factors[k] < 0)
            sum = subtract(e, sum, multiple(e, term->args[k], -term->factors[k], bits));
    return widen(e, sum, bits, may_be_negative(term));
}

static Z3_ast fold(const VvEncoding *e, const VvTerm *term, Binary *operation) {
    uint32_t bits = width_of(term);
    Z3_ast result = cut(e, arg(e, term, 0), bits);
    for (uint32_t k = 1; k < term->count; k++)
        result = operation(e->z3, result, cut(e, arg(e, term, k), bits));
    return widen(e, result, bits, may_be_negative(term));
}

static Z3_ast less(const VvEncoding *e, const VvTerm *term, Z3_ast a, Z3_ast b) {
    return (term->imm[0] ? Z3_mk_bvslt : Z3_mk_bvult)(e->z3, a, b);
}

// The normal form writes comparisons as tests of x - y. Z3 does better with them as they were. Else NULL.
static Z3_ast as_comparison(const VvEncoding *e, const VvTerm *difference, VvInterval range) {
    if (difference->kind != VV_TERM_LINEAR || difference->count != 2 || difference->imm[0] != 0 ||
        difference->factors[0] != 1 || difference->factors[1] != UINT64_MAX ||
        vv_is_opaque(difference, e->query))
        return NULL;
    Z3_ast x = arg(e, difference, 0);
    Z3_ast y = arg(e, difference, 1);
    if (range.low == 0 && range.span == 0)
        return Z3_mk_eq(e->z3, x, y);
    if (range.low == 1 && range.span == UINT64_MAX - 1)
        return Z3_mk_not(e->z3, Z3_mk_eq(e->z3, x, y));
    VvBounds a = vv_interval_bounds(difference->args[0]->range, true);
    VvBounds b = vv_interval_bounds(difference->args[1]->range, true);
    bool is_exact = a.min - b.max >= INT64_MIN && a.max - b.min <= INT64_MAX;
    if (!is_exact || range.low > 1 || (VvWide)range.low + range.span != a.max - b.min)
        return NULL;
    return (range.low ? Z3_mk_bvsgt : Z3_mk_bvsge)(e->z3, x, y);
}

static Z3_ast range_test(const VvEncoding *e, const VvTerm *term) {
    VvInterval range = vv_tested_range(term);
    Z3_ast comparison = as_comparison(e, term->args[0], range);
    return comparison ? comparison : in_range(e, arg(e, term, 0), range);
}

static Z3_ast extreme(const VvEncoding *e, const VvTerm *term) {
    Z3_ast best = arg(e, term, 0);
    for (uint32_t k = 1; k < term->count; k++) {
        Z3_ast next = arg(e, term, k);
        Z3_ast better = term->kind == VV_TERM_MIN ? less(e, term, next, best) : less(e, term, best, next);
        best = Z3_mk_ite(e->z3, better, next, best);
    }
    return best;
}

static Z3_ast mul_high(const VvEncoding *e, const VvTerm *term) {
    Z3_ast product = Z3_mk_bvmul(e->z3, Z3_mk_zero_ext(e->z3, 64, arg(e, term, 0)),
                                 Z3_mk_zero_ext(e->z3, 64, arg(e, term, 1)));
    return Z3_mk_extract(e->z3, 127, 64, product);
}

static Z3_ast quotient(const VvEncoding *e, const VvTerm *term) {
    Z3_ast exact = (term->imm[0] ? Z3_mk_bvsdiv : Z3_mk_bvudiv)(e->z3, arg(e, term, 0), arg(e, term, 1));
    return Z3_mk_ite(e->z3, e->truths[term->args[1]->slot], exact, word(e, VV_SIGN_BIT, 64));
}

static Z3_ast set_bits(const VvEncoding *e, const VvTerm *term) {
    enum { BITS = 7 };
    Z3_ast result = word(e, 0, BITS);
    for (uint32_t k = 0; k < 64; k++) {
        uint32_t place = term->imm[0] == VV_BITS_LOWEST ? 63 - k : k;
        Z3_ast bit = Z3_mk_extract(e->z3, place, place, arg(e, term, 0));
        result = term->imm[0] == VV_BITS_COUNT
                     ? Z3_mk_bvadd(e->z3, result, Z3_mk_zero_ext(e->z3, BITS - 1, bit))
                     : Z3_mk_ite(e->z3, Z3_mk_eq(e->z3, bit, word(e, 1, 1)), word(e, place, BITS), result);
    }
    return widen(e, result, BITS, false);
}

static Z3_ast overflow(const VvEncoding *e, const VvTerm *term) {
    Z3_context z3 = e->z3;
    uint32_t extra = term->imm[0] == VV_ARITHMETIC_MUL ? 64 : 1;
    Binary *operations[] = {[VV_ARITHMETIC_ADD] = Z3_mk_bvadd,
                            [VV_ARITHMETIC_SUB] = Z3_mk_bvsub,
                            [VV_ARITHMETIC_MUL] = Z3_mk_bvmul};
    Z3_ast exact = operations[term->imm[0]](z3, Z3_mk_sign_ext(z3, extra, arg(e, term, 0)),
                                            Z3_mk_sign_ext(z3, extra, arg(e, term, 1)));
    return Z3_mk_not(z3, Z3_mk_eq(z3, exact, Z3_mk_sign_ext(z3, extra, Z3_mk_extract(z3, 63, 0, exact))));
}

static Z3_ast overlay(const VvEncoding *e, const VvTerm *term) {
    Z3_context z3 = e->z3;
    Z3_ast result = NULL;
    for (uint32_t k = 0; k < term->imm[0]; k++) {
        Z3_ast byte = Z3_mk_extract(z3, 8 * k + 7, 8 * k, arg(e, term, 0));
        for (uint32_t j = 0; j < term->imm[1]; j++)
            byte = Z3_mk_ite(z3, Z3_mk_eq(z3, arg(e, term, 1), word(e, (uint64_t)k - j, 64)),
                             Z3_mk_extract(z3, 8 * j + 7, 8 * j, arg(e, term, 2)), byte);
        result = result ? Z3_mk_concat(z3, byte, result) : byte;
    }
    return widen(e, result, 8 * (uint32_t)term->imm[0], false);
}

static Z3_ast shift(const VvEncoding *e, const VvTerm *term, Binary *operation) {
    return operation(e->z3, arg(e, term, 0), widen(e, cut(e, arg(e, term, 1), 6), 6, false));
}

static Z3_ast pick(const VvEncoding *e, const VvTerm *term) {
    Z3_ast value = arg(e, term, term->count - 1);
    for (uint32_t k = term->count - 2; k-- > 0;)
        value =
            Z3_mk_ite(e->z3, Z3_mk_eq(e->z3, arg(e, term, 0), word(e, k, 64)), arg(e, term, 1 + k), value);
    return value;
}

static Z3_ast from_truth(const VvEncoding *e, Z3_ast truth) {
    return widen(e, Z3_mk_ite(e->z3, truth, word(e, 1, 1), word(e, 0, 1)), 1, false);
}

static Z3_ast encode(const VvEncoding *e, const VvTerm *term) {
    Z3_context z3 = e->z3;
    bool multiplies = e->query->theory == VV_THEORY_BITS;
    uint32_t bits = (uint32_t)term->imm[0];
    switch (term->kind) {
    case VV_TERM_CONST: return word(e, term->imm[0], 64);
    case VV_TERM_LINEAR: return linear(e, term);
    case VV_TERM_PRODUCT: return multiplies ? fold(e, term, Z3_mk_bvmul) : function_value(e, term);
    case VV_TERM_MUL_HIGH: return multiplies ? mul_high(e, term) : function_value(e, term);
    case VV_TERM_QUOTIENT:
        return multiplies && (e->wants_model || !vv_divides_by_unknown(term)) ? quotient(e, term)
                                                                              : function_value(e, term);
    case VV_TERM_SET_BITS: return multiplies ? set_bits(e, term) : function_value(e, term);
    case VV_TERM_AND: return fold(e, term, Z3_mk_bvand);
    case VV_TERM_OR: return fold(e, term, Z3_mk_bvor);
    case VV_TERM_XOR: return fold(e, term, Z3_mk_bvxor);
    case VV_TERM_MIN:
    case VV_TERM_MAX: return extreme(e, term);
    case VV_TERM_ABS:
        return Z3_mk_ite(z3, Z3_mk_bvslt(z3, arg(e, term, 0), word(e, 0, 64)),
                         Z3_mk_bvneg(z3, arg(e, term, 0)), arg(e, term, 0));
    case VV_TERM_WRAP: return widen(e, cut(e, arg(e, term, 0), bits), bits, term->imm[1]);
    case VV_TERM_SHL: return shift(e, term, Z3_mk_bvshl);
    case VV_TERM_LSHR: return shift(e, term, Z3_mk_bvlshr);
    case VV_TERM_ASHR: return shift(e, term, Z3_mk_bvashr);
    case VV_TERM_SELECT:
        return Z3_mk_ite(z3, e->truths[term->args[0]->slot], arg(e, term, 1), arg(e, term, 2));
    case VV_TERM_PICK: return pick(e, term);
    case VV_TERM_IN: return from_truth(e, range_test(e, term));
    case VV_TERM_LESS: return from_truth(e, less(e, term, arg(e, term, 0), arg(e, term, 1)));
    case VV_TERM_OVERFLOW: return from_truth(e, overflow(e, term));
    case VV_TERM_OVERLAY: return overlay(e, term);
    case VV_TERM_FLOAT: return float_value(e, term);
    case VV_TERM_UNKNOWN:
    case VV_TERM_LOAD: break;
    }
    return any_value(e, term);
}

void vv_encode_bits(const VvEncoding *e, const VvTerm *term) {
    Z3_ast value = vv_is_opaque(term, e->query) ? any_value(e, term) : encode(e, term);
    uint32_t bits = vv_term_is_condition(term) ? 1 : 64;
    e->values[term->slot] = value;
    e->truths[term->slot] = Z3_mk_not(e->z3, Z3_mk_eq(e->z3, cut(e, value, bits), word(e, 0, bits)));
}
