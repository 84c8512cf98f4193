#include "oracle/kernel/laws.h"

#include <smmintrin.h>

enum { DEEPEST_SUM = 3 }; // the rules flatten sums as they make them
static const uint64_t infinity = UINT64_C(0x7FF0000000000000);
static const uint64_t quiet_bit = UINT64_C(1) << 51;

static __m128d as_double(uint64_t bits) {
    return _mm_castsi128_pd(_mm_cvtsi64_si128((int64_t)bits));
}

static uint64_t as_bits(__m128d value) {
    return (uint64_t)_mm_cvtsi128_si64(_mm_castpd_si128(value));
}

static bool is_nan(uint64_t bits) {
    return (bits & ~VV_SIGN_BIT) > infinity;
}

__attribute__((target("sse4.1"))) uint64_t vv_apply_float(VvFloatOp op, uint64_t a, uint64_t b) {
    // A compiler may swap operands, so the choice between two NaNs is not left to it.
    bool has_two = op <= VV_FP_DIV || vv_float_is_unordered(op);
    if (has_two && (is_nan(a) || is_nan(b)))
        return (is_nan(a) ? a : b) | quiet_bit;
    __m128d x = as_double(a);
    __m128d y = as_double(b);
    switch (op) {
    case VV_FP_SUM:
    case VV_FP_ADD: return as_bits(_mm_add_sd(x, y));
    case VV_FP_PRODUCT:
    case VV_FP_MUL: return as_bits(_mm_mul_sd(x, y));
    case VV_FP_SUB: return as_bits(_mm_sub_sd(x, y));
    case VV_FP_DIV: return as_bits(_mm_div_sd(x, y));
    case VV_FP_LT: return as_bits(_mm_cmplt_sd(x, y)) & 1;
    case VV_FP_LE: return as_bits(_mm_cmple_sd(x, y)) & 1;
    case VV_FP_EQ: return as_bits(_mm_cmpeq_sd(x, y)) & 1;
    case VV_FP_SQRT: return as_bits(_mm_sqrt_sd(x, x));
    case VV_FP_RINT: return as_bits(_mm_round_sd(x, x, _MM_FROUND_TO_NEAREST_INT));
    case VV_FP_FLOOR: return as_bits(_mm_round_sd(x, x, _MM_FROUND_TO_NEG_INF));
    case VV_FP_CEIL: return as_bits(_mm_round_sd(x, x, _MM_FROUND_TO_POS_INF));
    case VV_FP_TRUNC: return as_bits(_mm_round_sd(x, x, _MM_FROUND_TO_ZERO));
    case VV_FP_FROM_INT: return as_bits(_mm_cvtsi64_sd(x, (int64_t)a));
    case VV_FP_TO_INT: return (uint64_t)_mm_cvttsd_si64(x);
    case VV_FP_FROM_SINGLE: return as_bits(_mm_cvtss_sd(x, _mm_castpd_ps(x)));
    case VV_FP_TO_SINGLE: return as_bits(_mm_castps_pd(_mm_cvtsd_ss(_mm_setzero_ps(), x)));
    }
    return 0;
}

static VvTerm *on_floats(VvSteps *steps, VvFloatOp op, VvTerm *x, VvTerm *y) {
    return VV_RAW(steps, .kind = VV_TERM_FLOAT, .count = y ? 2 : 1, .args = (VvTerm *[]){x, y}, .imm = {op});
}

static VvTerm *flipped(VvSteps *steps, VvTerm *x, uint64_t bits) {
    return vv_raw_pair(steps, VV_TERM_XOR, x, vv_raw_constant(steps, bits));
}

static VvTerm *is_signalling(VvSteps *steps, VvTerm *x) {
    return vv_raw_in(steps, vv_raw_wrap(steps, x, 63), (VvInterval){infinity + 1, quiet_bit - 2});
}

// As a double, the upper half of x less the start of its lower half.
static VvTerm *high_part(VvSteps *steps, VvTerm *x) {
    VvTerm *high = vv_raw_pair(steps, VV_TERM_LSHR, x, vv_raw_constant(steps, 32));
    return on_floats(steps, VV_FP_SUB, flipped(steps, high, VV_HIGH_START),
                     vv_raw_constant(steps, VV_BOTH_STARTS));
}

static VvTerm *as_whole(VvSteps *steps, VvTerm *x) {
    return on_floats(steps, VV_FP_FROM_INT, x, NULL);
}

// That `made` is `exact`, if x and y have 52 bits.
static VvClaim if_small(VvSteps *steps, VvTerm *x, VvTerm *y, VvTerm *made, VvTerm *exact) {
    VvInterval small = vv_interval_of_bits(VV_WHOLE_BITS, true);
    VvTerm *both_fit =
        vv_raw_pair(steps, VV_TERM_AND, vv_raw_in(steps, x, small), vv_raw_in(steps, y, small));
    return vv_equality(vv_raw_select(steps, both_fit, made, exact), exact);
}

// A sum that is zero is 0.0, as the conversion of zero is.
static VvClaim adds_as_doubles(VvSteps *steps, VvFloatOp op, VvTerm *x, VvTerm *y) {
    VvTerm *exact = VV_RAW(steps, .kind = VV_TERM_LINEAR, .count = 2, .args = (VvTerm *[]){x, y},
                           .factors = (uint64_t[]){1, op == VV_FP_ADD ? 1 : UINT64_MAX});
    return if_small(steps, x, y, on_floats(steps, op, as_whole(steps, x), as_whole(steps, y)),
                    as_whole(steps, exact));
}

static VvTerm *quotient(VvSteps *steps, VvTerm *x, VvTerm *y, bool is_signed) {
    return VV_RAW(steps, .kind = VV_TERM_QUOTIENT, .count = 2, .imm = {is_signed},
                  .args = (VvTerm *[]){x, y});
}

static VvClaim divides_without_signs(VvSteps *steps, VvTerm *x, VvTerm *y) {
    VvInterval natural = vv_interval_of_bits(63, false);
    VvTerm *both =
        vv_raw_pair(steps, VV_TERM_AND, vv_raw_in(steps, x, natural), vv_raw_in(steps, y, natural));
    VvTerm *exact = quotient(steps, x, y, true);
    return vv_equality(vv_raw_select(steps, both, quotient(steps, x, y, false), exact), exact);
}

/* A quotient that is not whole lies at least 1 / |y| from a whole number, and rounding moves it by less. A
 * zero divisor gives an infinity or a NaN, and either converts to VV_SIGN_BIT. */
static VvClaim divides_as_doubles(VvSteps *steps, VvTerm *x, VvTerm *y) {
    VvTerm *ratio = on_floats(steps, VV_FP_DIV, as_whole(steps, x), as_whole(steps, y));
    return if_small(steps, x, y, on_floats(steps, VV_FP_TO_INT, ratio, NULL), quotient(steps, x, y, true));
}

static VvClaim fits_a_single(VvSteps *steps, VvTerm *x) {
    VvTerm *exact = as_whole(steps, x);
    VvTerm *made = on_floats(steps, VV_FP_FROM_SINGLE, on_floats(steps, VV_FP_TO_SINGLE, exact, NULL), NULL);
    VvTerm *fits = vv_raw_in(steps, x, vv_interval_of_bits(VV_SINGLE_WHOLE_BITS, true));
    return vv_equality(vv_raw_select(steps, fits, made, exact), exact);
}

// Both operations round the same real number.
static VvClaim divides_by_a_product(VvSteps *steps, VvTerm *x, VvTerm *y) {
    VvTerm *has_no_fraction = vv_raw_in(steps, vv_raw_wrap(steps, y, 52), (VvInterval){0, 0});
    VvTerm *is_normal = vv_raw_in(steps, vv_raw_wrap(steps, y, 63), (VvInterval){1, VV_TOP_POWER - 2});
    VvTerm *exact = on_floats(steps, VV_FP_DIV, x, y);
    VvTerm *made = on_floats(steps, VV_FP_MUL, x, vv_raw_affine(steps, y, UINT64_MAX, VV_TOP_POWER));
    return vv_equality(
        vv_raw_select(steps, vv_raw_pair(steps, VV_TERM_AND, has_no_fraction, is_normal), made, exact),
        exact);
}

// A sum of whole numbers is exact below 2^53, so one that is rounded into this range was in it.
static VvClaim truncates_by_bits(VvSteps *steps, VvTerm *x) {
    VvTerm *sum = on_floats(steps, VV_FP_ADD, on_floats(steps, VV_FP_TRUNC, x, NULL),
                            vv_raw_constant(steps, VV_MIDDLE));
    VvTerm *fits = vv_raw_in(steps, sum, (VvInterval){VV_LOW_START, vv_word_low_mask(VV_WHOLE_BITS)});
    VvTerm *exact = on_floats(steps, VV_FP_TO_INT, x, NULL);
    return vv_equality(vv_raw_select(steps, fits, vv_raw_affine(steps, sum, 1, 0 - VV_MIDDLE), exact), exact);
}

// The order matters only for which of two NaNs is handed on.
static VvClaim commutes(VvSteps *steps, VvFloatOp op, VvTerm *x, VvTerm *y) {
    VvTerm *is_number = vv_raw_in(steps, vv_raw_wrap(steps, y, 63), (VvInterval){0, infinity});
    VvTerm *exact = on_floats(steps, op, x, y);
    return vv_equality(vv_raw_select(steps, is_number, on_floats(steps, op, y, x), exact), exact);
}

// Gives an empty claim if this proof may not use the law.
static VvClaim instance(VvSteps *steps, VvFloatLaw law, VvTerm *x, VvTerm *y) {
    VvTerm *widened = on_floats(steps, VV_FP_FROM_SINGLE, x, NULL);
    VvTerm *narrowed = on_floats(steps, VV_FP_TO_SINGLE, x, NULL);
    VvTerm *converted = on_floats(steps, VV_FP_FROM_INT, x, NULL);
    VvTerm *made = NULL;
    switch (law) {
    case VV_LAW_WIDENING_QUIETS: return vv_equality(is_signalling(steps, widened), vv_raw_constant(steps, 0));
    case VV_LAW_TIMES_ONE:
        made = on_floats(steps, VV_FP_MUL, x, vv_raw_constant(steps, VV_FLOAT_ONE));
        return vv_equality(vv_raw_select(steps, is_signalling(steps, x), x, made), x);
    case VV_LAW_CONVERTED_SINGLE:
        made = on_floats(steps, VV_FP_FROM_SINGLE, narrowed, NULL);
        return vv_equality(on_floats(steps, VV_FP_TO_SINGLE, made, NULL), narrowed);
    case VV_LAW_WIDENED_SINGLE:
        made = on_floats(steps, VV_FP_TO_SINGLE, widened, NULL);
        return vv_equality(on_floats(steps, VV_FP_FROM_SINGLE, made, NULL), widened);
    case VV_LAW_ANY_SINGLE:
        made = on_floats(steps, VV_FP_TO_SINGLE, widened, NULL);
        return steps->any_nan ? vv_equality(made, vv_raw_wrap(steps, x, 32)) : (VvClaim){0};
    case VV_LAW_SMALL_INTEGER:
        made = on_floats(steps, VV_FP_SUB, vv_raw_affine(steps, x, 1, VV_MIDDLE),
                         vv_raw_constant(steps, VV_MIDDLE));
        made = vv_raw_select(steps, vv_raw_in(steps, x, vv_interval_of_bits(52, true)), made, converted);
        return vv_equality(made, converted);
    case VV_LAW_HALVES:
        made = vv_raw_affine(steps, vv_raw_wrap(steps, x, 32), 1, VV_LOW_START);
        return vv_equality(on_floats(steps, VV_FP_ADD, high_part(steps, x), made), converted);
    case VV_LAW_QUOTIENT: return divides_as_doubles(steps, x, y);
    case VV_LAW_NATURAL_QUOTIENT: return divides_without_signs(steps, x, y);
    case VV_LAW_WHOLE_SUM: return adds_as_doubles(steps, VV_FP_ADD, x, y);
    case VV_LAW_WHOLE_DIFFERENCE: return adds_as_doubles(steps, VV_FP_SUB, x, y);
    case VV_LAW_ROUND_TRIP: return if_small(steps, x, x, on_floats(steps, VV_FP_TO_INT, converted, NULL), x);
    case VV_LAW_WHOLE_IS_NO_NAN:
        return vv_equality(on_floats(steps, VV_FP_EQ, converted, converted), vv_raw_constant(steps, 1));
    case VV_LAW_MINUS_ZERO:
        made = on_floats(steps, VV_FP_SUB, x, vv_raw_constant(steps, 0));
        return vv_equality(vv_raw_select(steps, is_signalling(steps, x), x, made), x);
    case VV_LAW_NEGATED_SINGLE:
        made = on_floats(steps, VV_FP_FROM_SINGLE, flipped(steps, x, UINT64_C(1) << 31), NULL);
        return vv_equality(made, flipped(steps, widened, VV_SIGN_BIT));
    case VV_LAW_ABSOLUTE_SINGLE:
        made = on_floats(steps, VV_FP_FROM_SINGLE, vv_raw_wrap(steps, x, 31), NULL);
        return vv_equality(made, vv_raw_wrap(steps, widened, 63));
    case VV_LAW_SMALL_SINGLE: return fits_a_single(steps, x);
    case VV_LAW_RECIPROCAL: return divides_by_a_product(steps, x, y);
    case VV_LAW_TRUNCATION: return truncates_by_bits(steps, x);
    case VV_LAW_SUM_COMMUTES: return commutes(steps, VV_FP_ADD, x, y);
    case VV_LAW_PRODUCT_COMMUTES: return commutes(steps, VV_FP_MUL, x, y);
    case VV_LAW_ANY_TIMES_ONE:
        made = on_floats(steps, VV_FP_MUL, x, vv_raw_constant(steps, VV_FLOAT_ONE));
        return steps->any_times_one ? vv_equality(made, x) : (VvClaim){0};
    case VV_LAW_DIFFERENCE:
        made = on_floats(steps, VV_FP_ADD, x, flipped(steps, y, VV_SIGN_BIT));
        return steps->any_nan ? vv_equality(on_floats(steps, VV_FP_SUB, x, y), made) : (VvClaim){0};
    }
    return (VvClaim){0};
}

void vv_cite_law(VvSteps *steps, VvFloatLaw law, VvTerm *x, VvTerm *y) {
    VvClaim claim = vv_is_recording(steps) ? instance(steps, law, x, y) : (VvClaim){0};
    if (claim.left)
        vv_cite(steps, vv_axiom(steps, claim));
}

// From 2^23 up a float32 is whole already, and the smaller whole numbers all fit one.
void vv_cite_whole_single(VvSteps *steps, VvFloatOp op, VvTerm *x) {
    if (!vv_is_recording(steps) || !vv_float_gives_whole(op))
        return;
    VvTerm *whole = on_floats(steps, op, on_floats(steps, VV_FP_FROM_SINGLE, x, NULL), NULL);
    VvTerm *made = on_floats(steps, VV_FP_FROM_SINGLE, on_floats(steps, VV_FP_TO_SINGLE, whole, NULL), NULL);
    vv_cite(steps, vv_axiom(steps, vv_equality(made, whole)));
}

void vv_cite_transitivity(VvSteps *steps, VvTerm *a, VvTerm *b, VvTerm *c) {
    if (!vv_is_recording(steps))
        return;
    VvTerm *both =
        vv_raw_pair(steps, VV_TERM_AND, on_floats(steps, VV_FP_LT, a, b), on_floats(steps, VV_FP_LT, b, c));
    VvTerm *holds = vv_raw_constant(steps, 1);
    vv_cite(steps,
            vv_axiom(steps, vv_equality(vv_raw_select(steps, both, on_floats(steps, VV_FP_LT, a, c), holds),
                                        holds)));
}

static VvTerm *both_less(VvSteps *steps, VvTerm *a, VvTerm *b, VvTerm *c, VvTerm *d) {
    return vv_raw_pair(
        steps, VV_TERM_AND,
        VV_RAW(steps, .kind = VV_TERM_LESS, .count = 2, .imm = {true}, .args = (VvTerm *[]){a, b}),
        VV_RAW(steps, .kind = VV_TERM_LESS, .count = 2, .imm = {true}, .args = (VvTerm *[]){c, d}));
}

/* A bound is less than 1 from its truncation. One that has none, as a NaN or an infinity, gives the least
 * integer, and all small integers compare alike with it. */
void vv_cite_same_side(VvSteps *steps, VvFloatOp op, bool is_second, VvTerm *x, VvTerm *y, VvTerm *bound) {
    if (!vv_is_recording(steps) || !vv_float_compares(op))
        return;
    VvTerm *tests[] = {as_whole(steps, x), as_whole(steps, y)};
    for (uint32_t k = 0; k < 2; k++)
        tests[k] = is_second ? on_floats(steps, op, bound, tests[k]) : on_floats(steps, op, tests[k], bound);
    VvTerm *cut = on_floats(steps, VV_FP_TO_INT, bound, NULL);
    VvTerm *on_one_side =
        vv_raw_pair(steps, VV_TERM_OR, both_less(steps, x, cut, y, cut), both_less(steps, cut, x, cut, y));
    VvTerm *made = vv_raw_select(steps, on_one_side, tests[0], tests[1]);
    vv_cite(steps, vv_axiom(steps, if_small(steps, x, y, made, tests[1])));
}

// Where y is negative, q * divisor and the rest have overflowed between them.
void vv_cite_same_quotient(VvSteps *steps, VvTerm *x, VvTerm *y, VvTerm *divisor) {
    if (!vv_is_recording(steps))
        return;
    VvInterval natural = vv_interval_of_bits(63, false);
    VvTerm *q = x ? quotient(steps, x, divisor, true) : vv_raw_constant(steps, 0);
    VvTerm *rest = VV_RAW(steps, .kind = VV_TERM_LINEAR, .count = 2,
                          .args = (VvTerm *[]){y, vv_raw_pair(steps, VV_TERM_PRODUCT, q, divisor)},
                          .factors = (uint64_t[]){1, UINT64_MAX});
    VvTerm *conditions[] = {vv_raw_in(steps, x ? x : q, natural), vv_raw_in(steps, y, natural),
                            vv_raw_in(steps, divisor, natural),
                            vv_raw_pair(steps, VV_TERM_LESS, rest, divisor)};
    VvTerm *all = VV_RAW(steps, .kind = VV_TERM_AND, .count = VV_COUNT(conditions), .args = conditions);
    vv_cite(steps,
            vv_axiom(steps, vv_equality(vv_raw_select(steps, all, quotient(steps, y, divisor, true), q), q)));
}

bool vv_fold_float(const VvTerm *term, bool any_nan, uint64_t *out) {
    VvFloatOp op = (VvFloatOp)term->imm[0];
    const VvTerm *first = term->args[0];
    const VvTerm *last = term->args[term->count - 1];
    if (vv_float_is_unordered(op) || !vv_term_is_constant(first) || !vv_term_is_constant(last))
        return false;
    *out = vv_apply_float(op, first->imm[0], last->imm[0]);
    bool gives_nan = op != VV_FP_TO_INT && is_nan(op == VV_FP_TO_SINGLE ? first->imm[0] : *out);
    return !(any_nan && gives_nan);
}

void vv_cite_folding(VvSteps *steps, VvTerm *term) {
    uint64_t result = 0;
    if (vv_is_recording(steps) && term->kind == VV_TERM_FLOAT && vv_fold_float(term, steps->any_nan, &result))
        vv_cite(steps, vv_axiom(steps, vv_equality(term, vv_raw_constant(steps, result))));
}

// Lists the operands of `op` in the term, down to the depth. An identity is none.
static void list_operands(VvSteps *steps, VvFloatOp op, VvTerm *term, uint32_t depth, VvTermList *all) {
    if (term->kind == VV_TERM_FLOAT && term->imm[0] == op && depth > 0)
        for (uint32_t k = 0; k < term->count; k++)
            list_operands(steps, op, term->args[k], depth - 1, all);
    else if (!vv_float_is_unordered(op) || !vv_term_is_value(term, vv_float_identity(op)))
        *VV_PUSH(steps->arena, *all) = term;
}

void vv_cite_reordering(VvSteps *steps, VvTerm *a, VvTerm *b) {
    if (!vv_is_recording(steps) || a->kind != VV_TERM_FLOAT)
        return;
    VvFloatOp op = (VvFloatOp)a->imm[0];
    bool associates = vv_float_is_unordered(op);
    bool commutes = op == VV_FP_EQ || (steps->any_nan && (op == VV_FP_ADD || op == VV_FP_MUL));
    if (!associates && !commutes)
        return;
    VvTermList sides[2] = {0};
    list_operands(steps, op, a, associates ? DEEPEST_SUM : 1, &sides[0]);
    list_operands(steps, op, b, associates ? DEEPEST_SUM : 1, &sides[1]);
    VV_FOR_EACH (operand, sides[0]) {
        uint32_t k = 0;
        while (k < sides[1].count && sides[1].items[k] != *operand)
            k++;
        if (k == sides[1].count)
            return;
        sides[1].items[k] = sides[1].items[--sides[1].count];
    }
    if (sides[1].count == 0)
        vv_cite(steps, vv_axiom(steps, vv_equality(a, b)));
}
