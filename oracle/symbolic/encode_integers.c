/* Terms as integers, in which Z3 settles questions about indexes far faster than in bits.
 *
 * A term's integer is its signed value. Wrapping stays exact: a sum is `exact - 2^64 * q`, in the signed
 * range. Z3 searches badly for q, so where ranges leave it only a few values, each is a case of its own. */
#include "oracle/symbolic/encode.h"

enum { MOST_CASES = 3 }; // values of q

static Z3_ast number(const VvEncoding *e, VvWide value) {
    return vv_z3_number(e->z3, value, Z3_mk_int_sort(e->z3));
}

static Z3_ast power_of_two(const VvEncoding *e, uint32_t bits) {
    return bits == 64 ? Z3_mk_numeral(e->z3, "18446744073709551616", Z3_mk_int_sort(e->z3))
                      : number(e, (VvWide)1 << bits);
}

static Z3_ast plus(const VvEncoding *e, Z3_ast a, Z3_ast b) {
    return Z3_mk_add(e->z3, 2, (Z3_ast[]){a, b});
}

static Z3_ast minus(const VvEncoding *e, Z3_ast a, Z3_ast b) {
    return Z3_mk_sub(e->z3, 2, (Z3_ast[]){a, b});
}

static Z3_ast times(const VvEncoding *e, Z3_ast a, Z3_ast b) {
    return Z3_mk_mul(e->z3, 2, (Z3_ast[]){a, b});
}

static Z3_ast fresh(const VvEncoding *e) {
    return Z3_mk_fresh_const(e->z3, "q", Z3_mk_int_sort(e->z3));
}

static Z3_ast between(const VvEncoding *e, Z3_ast value, VvBounds bounds) {
    Z3_ast ends[] = {Z3_mk_ge(e->z3, value, number(e, bounds.min)),
                     Z3_mk_le(e->z3, value, number(e, bounds.max))};
    return Z3_mk_and(e->z3, 2, ends);
}

static Z3_ast bounded(const VvEncoding *e, Z3_ast value, VvBounds bounds) {
    Z3_solver_assert(e->z3, e->solver, between(e, value, bounds));
    return value;
}

static VvBounds bounds_of(const VvEncoding *e, const VvTerm *term, bool is_signed) {
    return vv_interval_bounds(e->ranges[term->slot], is_signed);
}

static const VvBounds unbounded = {1, 0};

static Z3_ast less_multiple(const VvEncoding *e, Z3_ast exact, uint32_t bits, Z3_ast quotient) {
    return minus(e, exact, times(e, power_of_two(e, bits), quotient));
}

// The first number from `least` on that is congruent to `exact` modulo 2^bits. `known` bounds `exact`.
static Z3_ast wrapped(const VvEncoding *e, Z3_ast exact, VvBounds known, uint32_t bits, VvWide least) {
    VvBounds window = {least, least + vv_word_low_mask(bits)};
    VvBounds quotients = {(known.min - least) >> bits, (known.max - least) >> bits};
    if (known.min > known.max || quotients.min < INT64_MIN || quotients.max > INT64_MAX)
        return bounded(e, less_multiple(e, exact, bits, fresh(e)), window);
    if (quotients.max - quotients.min >= MOST_CASES)
        return bounded(e, less_multiple(e, exact, bits, bounded(e, fresh(e), quotients)), window);
    Z3_ast result = less_multiple(e, exact, bits, number(e, quotients.min));
    for (VvWide quotient = quotients.min + 1; quotient <= quotients.max; quotient++) {
        Z3_ast rest = less_multiple(e, exact, bits, number(e, quotient));
        result = Z3_mk_ite(e->z3, Z3_mk_ge(e->z3, rest, number(e, least)), rest, result);
    }
    return result;
}

static Z3_ast as_signed(const VvEncoding *e, const VvTerm *term, Z3_ast exact, VvBounds known) {
    return bounded(e, wrapped(e, exact, known, 64, INT64_MIN), vv_interval_bounds(term->range, true));
}

static Z3_ast arg(const VvEncoding *e, const VvTerm *term, uint32_t k, bool is_signed) {
    const VvTerm *x = term->args[k];
    return is_signed ? e->values[x->slot] : wrapped(e, e->values[x->slot], bounds_of(e, x, true), 64, 0);
}

// The term's value from a number that is its signed or unsigned reading.
static Z3_ast from_reading(const VvEncoding *e, const VvTerm *term, Z3_ast reading, bool is_signed) {
    if (is_signed || !(term->may_set & VV_SIGN_BIT))
        return reading;
    return as_signed(e, term, reading, vv_interval_bounds(VV_ANY_WORD, false));
}

static Z3_ast divided(const VvEncoding *e, Z3_ast dividend, uint32_t bits) {
    Z3_ast quotient = fresh(e);
    bounded(e, less_multiple(e, dividend, bits, quotient), (VvBounds){0, vv_word_low_mask(bits)});
    return quotient;
}

// Bounds on the sum before it wraps. Giving up at `huge` keeps the arithmetic here from overflowing.
static VvBounds exact_sum(const VvEncoding *e, const VvTerm *term) {
    const VvWide huge = (VvWide)1 << 120;
    VvBounds sum = {(int64_t)term->imm[0], (int64_t)term->imm[0]};
    for (uint32_t k = 0; k < term->count; k++) {
        VvWide factor = (int64_t)term->factors[k];
        VvBounds x = bounds_of(e, term->args[k], true);
        sum.min += factor * (factor < 0 ? x.max : x.min);
        sum.max += factor * (factor < 0 ? x.min : x.max);
        if (sum.min < -huge || sum.max > huge)
            return unbounded;
    }
    return sum;
}

static Z3_ast linear(const VvEncoding *e, const VvTerm *term) {
    Z3_ast sum = number(e, (int64_t)term->imm[0]);
    for (uint32_t k = 0; k < term->count; k++)
        sum = plus(e, sum, times(e, number(e, (int64_t)term->factors[k]), arg(e, term, k, true)));
    bool is_negation = vv_term_is_condition(term) && term->count == 1 && vv_term_is_condition(term->args[0]);
    return is_negation ? sum : as_signed(e, term, sum, exact_sum(e, term));
}

static Z3_ast extreme(const VvEncoding *e, const VvTerm *term) {
    Z3_ast best = arg(e, term, 0, term->imm[0]);
    for (uint32_t k = 1; k < term->count; k++) {
        Z3_ast next = arg(e, term, k, term->imm[0]);
        best = Z3_mk_ite(e->z3, (term->kind == VV_TERM_MIN ? Z3_mk_lt : Z3_mk_gt)(e->z3, next, best), next,
                         best);
    }
    return from_reading(e, term, best, term->imm[0]);
}

static Z3_ast in_range(const VvEncoding *e, Z3_ast value, VvInterval range) {
    VvBounds bounds = vv_interval_bounds(range, true);
    if (bounds.max - bounds.min == range.span)
        return between(e, value, bounds);
    return Z3_mk_not(e->z3, between(e, value, vv_interval_bounds(vv_interval_complement(range), true)));
}

static Z3_ast from_truth(const VvEncoding *e, const VvTerm *term, Z3_ast truth) {
    e->truths[term->slot] = truth;
    return Z3_mk_ite(e->z3, truth, number(e, 1), number(e, 0));
}

static Z3_ast connective(const VvEncoding *e, const VvTerm *term) {
    Z3_ast truth = e->truths[term->args[0]->slot];
    for (uint32_t k = 1; k < term->count; k++) {
        Z3_ast both[] = {truth, e->truths[term->args[k]->slot]};
        if (term->kind == VV_TERM_XOR)
            truth = Z3_mk_xor(e->z3, both[0], both[1]);
        else
            truth = term->kind == VV_TERM_AND ? Z3_mk_and(e->z3, 2, both) : Z3_mk_or(e->z3, 2, both);
    }
    return from_truth(e, term, truth);
}

static Z3_ast overflow(const VvEncoding *e, const VvTerm *term) {
    Z3_ast (*const operations[])(const VvEncoding *, Z3_ast, Z3_ast) = {
        [VV_ARITHMETIC_ADD] = plus, [VV_ARITHMETIC_SUB] = minus, [VV_ARITHMETIC_MUL] = times};
    Z3_ast exact = operations[term->imm[0]](e, arg(e, term, 0, true), arg(e, term, 1, true));
    return from_truth(e, term, Z3_mk_not(e->z3, between(e, exact, vv_interval_bounds(VV_ANY_WORD, true))));
}

static Z3_ast any_value(const VvEncoding *e, const VvTerm *term) {
    return bounded(e, fresh(e), vv_interval_bounds(term->range, true));
}

bool vv_suits_integers(const VvTerm *term) {
    switch (term->kind) {
    case VV_TERM_AND:
    case VV_TERM_OR:
    case VV_TERM_XOR:
        for (uint32_t k = 0; k < term->count; k++)
            if (!vv_term_is_condition(term->args[k]))
                return false;
        return true;
    case VV_TERM_MUL_HIGH:
    case VV_TERM_LSHR:
    case VV_TERM_ASHR:
    case VV_TERM_QUOTIENT: return vv_term_is_constant(term->args[1]);
    case VV_TERM_OVERFLOW: return term->imm[0] != VV_ARITHMETIC_MUL;
    case VV_TERM_PRODUCT:
    case VV_TERM_SET_BITS:
    case VV_TERM_SHL:
    case VV_TERM_PICK:
    case VV_TERM_OVERLAY:
    case VV_TERM_FLOAT: return false;
    case VV_TERM_CONST:
    case VV_TERM_UNKNOWN:
    case VV_TERM_LOAD:
    case VV_TERM_LINEAR:
    case VV_TERM_MIN:
    case VV_TERM_MAX:
    case VV_TERM_ABS:
    case VV_TERM_WRAP:
    case VV_TERM_SELECT:
    case VV_TERM_IN:
    case VV_TERM_LESS: break;
    }
    return true;
}

static Z3_ast shift_right(const VvEncoding *e, const VvTerm *term, bool is_signed) {
    uint32_t count = term->args[1]->imm[0] & 63;
    return from_reading(e, term, divided(e, arg(e, term, 0, is_signed), count), is_signed);
}

// By a constant. The rules leave no quotient by 0 or -1, so it cannot wrap.
static Z3_ast quotient(const VvEncoding *e, const VvTerm *term) {
    VvWide divisor = vv_word_number(term->args[1]->imm[0], term->imm[0]);
    Z3_ast x = arg(e, term, 0, term->imm[0]);
    Z3_ast q = fresh(e);
    Z3_ast rest = minus(e, x, times(e, number(e, divisor), q));
    bounded(e, Z3_mk_ite(e->z3, Z3_mk_lt(e->z3, x, number(e, 0)), Z3_mk_unary_minus(e->z3, rest), rest),
            (VvBounds){0, VV_MAX(divisor, -divisor) - 1});
    return from_reading(e, term, q, term->imm[0]);
}

static Z3_ast absolute(const VvEncoding *e, const VvTerm *term) {
    Z3_ast x = arg(e, term, 0, true);
    return from_reading(
        e, term, Z3_mk_ite(e->z3, Z3_mk_lt(e->z3, x, number(e, 0)), Z3_mk_unary_minus(e->z3, x), x), false);
}

static Z3_ast encode(const VvEncoding *e, const VvTerm *term) {
    uint32_t bits = (uint32_t)term->imm[0];
    switch (term->kind) {
    case VV_TERM_CONST: return number(e, (int64_t)term->imm[0]);
    case VV_TERM_LINEAR: return linear(e, term);
    case VV_TERM_AND:
    case VV_TERM_OR:
    case VV_TERM_XOR: return connective(e, term);
    case VV_TERM_MIN:
    case VV_TERM_MAX: return extreme(e, term);
    case VV_TERM_ABS: return absolute(e, term);
    case VV_TERM_MUL_HIGH:
        return from_reading(e, term, divided(e, times(e, arg(e, term, 1, false), arg(e, term, 0, false)), 64),
                            false);
    case VV_TERM_QUOTIENT: return quotient(e, term);
    case VV_TERM_WRAP:
        return wrapped(e, arg(e, term, 0, true), bounds_of(e, term->args[0], true), bits,
                       vv_interval_bounds(vv_interval_of_bits(bits, term->imm[1]), true).min);
    case VV_TERM_LSHR: return shift_right(e, term, false);
    case VV_TERM_ASHR: return shift_right(e, term, true);
    case VV_TERM_SELECT:
        return Z3_mk_ite(e->z3, e->truths[term->args[0]->slot], arg(e, term, 1, true), arg(e, term, 2, true));
    case VV_TERM_IN: return from_truth(e, term, in_range(e, arg(e, term, 0, true), vv_tested_range(term)));
    case VV_TERM_LESS:
        return from_truth(e, term,
                          Z3_mk_lt(e->z3, arg(e, term, 0, term->imm[0]), arg(e, term, 1, term->imm[0])));
    case VV_TERM_OVERFLOW: return overflow(e, term);
    case VV_TERM_PRODUCT:
        return as_signed(e, term, times(e, arg(e, term, 0, true), arg(e, term, 1, true)), unbounded);
    case VV_TERM_UNKNOWN:
    case VV_TERM_LOAD:
    case VV_TERM_SET_BITS:
    case VV_TERM_SHL:
    case VV_TERM_PICK:
    case VV_TERM_OVERLAY:
    case VV_TERM_FLOAT: break;
    }
    return any_value(e, term);
}

void vv_encode_integers(const VvEncoding *e, const VvTerm *term) {
    Z3_ast value = vv_is_opaque(term, e->query) ? any_value(e, term) : encode(e, term);
    e->values[term->slot] = value;
    if (!e->truths[term->slot])
        e->truths[term->slot] = Z3_mk_not(e->z3, Z3_mk_eq(e->z3, value, number(e, 0)));
}
