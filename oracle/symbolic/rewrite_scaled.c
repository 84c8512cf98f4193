/* A division of a small number by a constant has many spellings as a product and shifts, one for each size of
 * lane and each way of rounding the reciprocal. Each is rewritten to the quotient itself, in a step that Z3
 * settles as a linear problem. Where it has to compare two spellings at once, it often finds no end. */
#include "oracle/symbolic/rewrite.h"

// Bounds that keep every product here within 127 bits.
enum { DIVIDEND_BITS = 34, DIVISOR_BITS = 32, MOST_SHIFT = 92 };
enum { LARGEST_NUMERATOR = 1 << 16 }; // of the fraction that a factor stands for

// (factor * y + constant) >> bits, where y has no constant, and its factors no common divisor.
typedef struct Scaled {
    VvTerm *y;
    VvWide factor;
    VvWide constant;
    uint32_t bits;
    VvInterval range; // of y
} Scaled;

static uint64_t common_divisor(uint64_t a, uint64_t b) {
    return b ? common_divisor(b, a % b) : a;
}

static Scaled as_scaled(VvTerms *terms, VvTerm *x) {
    if (x->kind != VV_TERM_LINEAR)
        return (Scaled){x, 1, 0, 0, x->range};
    uint64_t common = 0;
    for (uint32_t k = 0; k < x->count; k++)
        common = common_divisor(vv_magnitude((int64_t)x->factors[k]), common);
    uint64_t *factors = VV_TERMS_NEW(terms, uint64_t, x->count);
    for (uint32_t k = 0; k < x->count; k++)
        factors[k] = (uint64_t)((VvWide)(int64_t)x->factors[k] / common);
    VvTerm *y = vv_sym_linear(terms, 0, x->args, factors, x->count);
    return (Scaled){y, common, (int64_t)x->imm[0], 0, y->range};
}

static VvBounds bounds_of(Scaled s) {
    VvBounds y = vv_interval_bounds(s.range, true);
    return (VvBounds){s.factor * y.min + s.constant, s.factor * y.max + s.constant};
}

static bool is_narrow(VvInterval range) {
    return vv_interval_signed_width(range) <= DIVIDEND_BITS;
}

static bool is_small(const VvTerm *x) {
    return is_narrow(x->range);
}

static bool has_small_terms(const VvTerm *sum) {
    bool are_small = sum->kind == VV_TERM_LINEAR;
    for (uint32_t k = 0; are_small && k < sum->count; k++)
        are_small = is_small(sum->args[k]);
    return are_small;
}

// Whether the word holds the number that it stands for.
static bool is_whole(Scaled s, bool is_signed) {
    VvBounds all = vv_interval_bounds(VV_ANY_WORD, is_signed);
    return is_narrow(s.range) && bounds_of(s).min >= all.min && bounds_of(s).max <= all.max;
}

static VvTerm *divided(VvTerms *terms, VvTerm *x, uint64_t divisor) {
    return vv_sym_quotient(terms, x, vv_sym_constant(terms, divisor), true);
}

static VvTerm *is_negative(VvTerms *terms, VvTerm *x) {
    return vv_sym_less(terms, x, vv_sym_constant(terms, 0), true);
}

/* Whether the value is (numerator * y + offset) / divisor rounded down, or one less than it rounded up where
 * that is negative. The error is linear in y, so its two ends decide. */
static bool is_quotient(Scaled s, VvWide numerator, VvWide offset, VvWide divisor) {
    VvWide unit = (VvWide)1 << s.bits;
    VvWide slope = s.factor * divisor - numerator * unit;
    VvWide start = s.constant * divisor - offset * unit;
    VvBounds y = vv_interval_bounds(s.range, true);
    VvWide first = slope * y.min + start;
    VvWide last = slope * y.max + start;
    if (numerator * y.min + offset >= 0)
        return VV_MIN(first, last) >= 0 && VV_MAX(first, last) < unit;
    return slope > 0 && s.factor * offset == s.constant * numerator && first >= -unit && last < unit;
}

static VvWide odd_part(VvWide number) {
    return number / (number & -number);
}

// Any factor is near some fraction. One that divides is the product of a reciprocal and the numerator.
static VvTerm *try_fraction(VvTerms *terms, Scaled s, VvWide numerator, VvWide divisor) {
    VvWide factor = odd_part(s.factor);
    if (factor % odd_part(numerator) != 0 || factor == odd_part(numerator) || odd_part(divisor) == 1)
        return NULL;
    VvWide least = s.constant * divisor >> s.bits;
    for (VvWide offset = least; offset <= least + 1; offset++) {
        if (vv_magnitude((int64_t)offset) >> DIVIDEND_BITS || !is_quotient(s, numerator, offset, divisor))
            continue;
        VvTerm *x = vv_sym_affine(terms, s.y, (uint64_t)numerator, (uint64_t)offset);
        VvTerm *quotient = divided(terms, x, (uint64_t)divisor);
        return vv_sym_minus(terms, quotient, is_negative(terms, x));
    }
    return NULL;
}

// The fractions that come nearest to factor / 2^bits are the convergents of its continued fraction.
static VvTerm *as_quotient(VvTerms *terms, Scaled s) {
    if (s.bits > MOST_SHIFT || s.factor >> 80 || (s.constant < 0 ? -s.constant : s.constant) >> MOST_SHIFT ||
        !is_narrow(s.range))
        return NULL;
    VvWide numerators[] = {0, 1};
    VvWide divisors[] = {1, 0};
    VvTerm *found = NULL;
    for (VvWide above = s.factor, below = (VvWide)1 << s.bits; below != 0 && !found;) {
        VvWide whole = above / below;
        VvWide rest = above % below;
        if (whole >> DIVISOR_BITS)
            break;
        VvWide numerator = whole * numerators[1] + numerators[0];
        VvWide divisor = whole * divisors[1] + divisors[0];
        if (numerator > LARGEST_NUMERATOR || divisor >> DIVISOR_BITS)
            break;
        found = numerator ? try_fraction(terms, s, numerator, divisor) : NULL;
        numerators[0] = numerators[1];
        numerators[1] = numerator;
        divisors[0] = divisors[1];
        divisors[1] = divisor;
        above = below;
        below = rest;
    }
    return found;
}

static bool is_constant_shift(const VvTerm *term) {
    return (term->kind == VV_TERM_LSHR || term->kind == VV_TERM_ASHR) && vv_term_is_constant(term->args[1]);
}

static bool is_high_multiple(const VvTerm *x) {
    return x->kind == VV_TERM_MUL_HIGH && vv_term_is_constant(x->args[1]);
}

// The place in the sum of a product's upper half that is added to it; else the sum's count.
static uint32_t find_upper_half(const VvTerm *sum) {
    uint32_t k = sum->count;
    while (k-- > 0)
        if (sum->factors[k] == 1 && is_constant_shift(sum->args[k]) && has_small_terms(sum->args[k]->args[0]))
            return k;
    return sum->count;
}

// Whether `sum` is product + addend * 2^count as a number. As a word it is, so they could be only 2^64 apart.
static bool is_exact_sum(VvBounds sum, VvBounds product, const VvTerm *addend, uint32_t count) {
    VvBounds added = vv_interval_bounds(addend->range, true);
    VvWide unit = (VvWide)1 << count;
    return product.max + added.max * unit - sum.min <= UINT64_MAX &&
           sum.max - product.min - added.min * unit <= UINT64_MAX;
}

/* (m * y >> count) + y as ((m + 2^count) * y) >> count, which is how lanes multiply by a factor with a bit
 * too many. The two agree in their low `bits`. NULL if `addend` is no such y, or the product could wrap. */
static VvTerm *with_addend_inside(VvTerms *terms, const VvTerm *half, VvTerm *addend, bool is_signed,
                                  uint32_t bits) {
    VvTerm *product = half->args[0];
    uint32_t count = (uint32_t)half->args[1]->imm[0];
    if (count > DIVISOR_BITS || !is_small(addend) || vv_sym_summands(addend) != product->count)
        return NULL;
    VvTerm *larger =
        vv_sym_linear(terms, 0, (VvTerm *[]){product, addend}, (uint64_t[]){1, UINT64_C(1) << count}, 2);
    if (vv_sym_summands(larger) != product->count || !has_small_terms(larger))
        return NULL;
    Scaled before = as_scaled(terms, product);
    Scaled after = as_scaled(terms, larger);
    if (!is_whole(before, is_signed) || !is_whole(after, is_signed) ||
        (count + bits > 64 && !is_exact_sum(bounds_of(after), bounds_of(before), addend, count)))
        return NULL;
    return vv_sym_shift_by(terms, is_signed ? VV_TERM_ASHR : VV_TERM_LSHR, larger, count);
}

static bool divides_by_constant(const VvTerm *term) {
    return term->kind == VV_TERM_QUOTIENT && term->imm[0] && vv_term_is_constant(term->args[1]) &&
           term->args[1]->imm[0] >> DIVISOR_BITS == 0 && is_small(term->args[0]);
}

// A quotient that was rounded down may be shifted further.
static VvTerm *shifted_quotient(VvTerms *terms, VvTerm *x, uint32_t count) {
    const VvTerm *quotient = x;
    for (uint32_t k = 0; x->kind == VV_TERM_LINEAR && x->count == 2 && k < 2; k++)
        quotient = x->args[k]->kind == VV_TERM_QUOTIENT ? x->args[k] : quotient;
    if (!divides_by_constant(quotient) || count >= DIVISOR_BITS)
        return NULL;
    VvTerm *negative = is_negative(terms, quotient->args[0]);
    if (vv_sym_plus(terms, x, negative) != quotient)
        return NULL;
    return vv_sym_minus(terms, divided(terms, quotient->args[0], quotient->args[1]->imm[0] << count),
                        negative);
}

VvTerm *vv_sym_shift_as_quotient(VvTerms *terms, VvTerm *x, uint32_t count, bool is_signed) {
    VvTerm *found = is_signed || !(x->may_set & VV_SIGN_BIT) ? shifted_quotient(terms, x, count) : NULL;
    if (!found && is_high_multiple(x))
        found = vv_sym_high_product_as_quotient(terms, x->args[0], x->args[1]->imm[0], count);
    if (found || !has_small_terms(x))
        return found;
    uint32_t at = find_upper_half(x);
    if (at < x->count && x->args[at]->kind == VV_TERM_LSHR && !(x->may_set & VV_SIGN_BIT)) {
        VvTerm *whole =
            with_addend_inside(terms, x->args[at], vv_sym_minus(terms, x, x->args[at]), false, 64);
        if (whole)
            return vv_sym_shift_by(terms, VV_TERM_LSHR, whole, count);
    }
    if (vv_magnitude((int64_t)x->factors[0]) < 3)
        return NULL;
    Scaled s = as_scaled(terms, x);
    s.bits = count;
    return is_whole(s, is_signed) ? as_quotient(terms, s) : NULL;
}

VvTerm *vv_sym_shorter_shift(VvTerms *terms, VvTerm *x, uint32_t count, bool is_signed, uint32_t bits) {
    uint64_t any = 0;
    for (uint32_t k = 0; x->kind == VV_TERM_LINEAR && k < x->count; k++)
        any |= x->factors[k];
    uint32_t zeros = any ? (uint32_t)__builtin_ctzll(any) : 0;
    if (zeros == 0 || zeros >= count ||
        (count + bits > 64 && (!has_small_terms(x) || !is_whole(as_scaled(terms, x), is_signed))))
        return NULL;
    uint64_t *factors = VV_TERMS_NEW(terms, uint64_t, x->count);
    for (uint32_t k = 0; k < x->count; k++)
        factors[k] = (uint64_t)((int64_t)x->factors[k] >> zeros);
    VvTerm *smaller =
        vv_sym_linear(terms, (uint64_t)((int64_t)x->imm[0] >> zeros), x->args, factors, x->count);
    return vv_sym_shift_by(terms, is_signed ? VV_TERM_ASHR : VV_TERM_LSHR, smaller, count - zeros);
}

static VvTerm *upper_half_as_quotient(VvTerms *terms, Scaled s, uint64_t factor, uint32_t count) {
    if (s.factor > LARGEST_NUMERATOR || vv_magnitude((int64_t)s.constant) >> DIVIDEND_BITS)
        return NULL;
    return as_quotient(terms, (Scaled){s.y, s.factor * factor, s.constant * factor, 64 + count, s.range});
}

VvTerm *vv_sym_high_product_as_quotient(VvTerms *terms, VvTerm *x, uint64_t factor, uint32_t count) {
    if (!is_small(x) || (x->may_set & VV_SIGN_BIT) || (x->kind == VV_TERM_LINEAR && !has_small_terms(x)))
        return NULL;
    return upper_half_as_quotient(terms, as_scaled(terms, x), factor, count);
}

VvTerm *vv_sym_wide_dividend(const VvTerm *term) {
    if (term->kind != VV_TERM_LSHR || !is_constant_shift(term))
        return NULL;
    bool is_high = is_high_multiple(term->args[0]);
    VvTerm *x = is_high ? term->args[0]->args[0] : term->args[0];
    if (x->kind != VV_TERM_LINEAR)
        return is_high && !is_small(x) ? x : NULL;
    return x->count == 1 && (int64_t)x->factors[0] >= (is_high ? 1 : 3) && !is_small(x->args[0]) ? x->args[0]
                                                                                                 : NULL;
}

VvTerm *vv_sym_as_quotient_within(VvTerms *terms, const VvTerm *shift, VvInterval dividend) {
    VvTerm *product = shift->args[0];
    Scaled s = as_scaled(terms, is_high_multiple(product) ? product->args[0] : product);
    s.range = dividend;
    s.bits = (uint32_t)shift->args[1]->imm[0];
    if (!is_whole(s, false))
        return NULL;
    return is_high_multiple(product) ? upper_half_as_quotient(terms, s, product->args[1]->imm[0], s.bits)
                                     : as_quotient(terms, s);
}

VvTerm *vv_sym_reduced_quotient(VvTerms *terms, VvTerm *x, uint64_t divisor) {
    if (!has_small_terms(x) || !is_small(x))
        return NULL;
    Scaled s = as_scaled(terms, x);
    uint64_t common = common_divisor((uint64_t)s.factor, divisor);
    if (common == 1 || !is_whole(s, true) || (bounds_of(s).min < 0 && s.constant % common != 0))
        return NULL;
    VvWide rest = (s.constant % common + common) % common;
    VvTerm *smaller =
        vv_sym_affine(terms, s.y, (uint64_t)s.factor / common, (uint64_t)((s.constant - rest) / common));
    return divided(terms, smaller, divisor / common);
}

// Its dividend went into the sum with its own wraps stripped.
static VvTerm *with_whole_remainder(VvTerms *terms, VvTerm *sum, uint32_t k, uint32_t bits) {
    VvTerm *quotient = sum->args[k];
    if (!divides_by_constant(quotient) ||
        ((sum->factors[k] + quotient->args[1]->imm[0]) & vv_word_low_mask(bits)))
        return NULL;
    VvTerm *remainder = vv_sym_remainder(terms, quotient->args[0], quotient->args[1], quotient);
    VvTerm *rest = vv_sym_low_bits(terms, vv_sym_minus(terms, sum, remainder), bits);
    return vv_sym_summands(rest) < sum->count - 1 ? vv_sym_plus(terms, remainder, rest) : NULL;
}

VvTerm *vv_sym_whole_remainder(VvTerms *terms, VvTerm *sum, uint32_t bits) {
    if (sum->kind != VV_TERM_LINEAR || sum->count < 2)
        return NULL;
    for (uint32_t k = sum->count; k-- > 0;) {
        VvTerm *found = with_whole_remainder(terms, sum, k, bits);
        if (found)
            return found;
    }
    return NULL;
}

VvTerm *vv_sym_corrected_half(VvTerms *terms, VvTerm *half, VvTerm *lane) {
    enum { LANE_BITS = 16 };
    if (half->kind != VV_TERM_ASHR || !is_constant_shift(half) || half->args[1]->imm[0] > LANE_BITS ||
        !has_small_terms(half->args[0]) || vv_sym_summands(lane) != half->args[0]->count)
        return NULL;
    VvTerm *factor = vv_sym_wrap(terms, lane, LANE_BITS, true);
    if (((int64_t)half->args[0]->factors[0] < 0) == vv_rewrite_split(terms, factor).negated)
        return NULL;
    VvTerm *whole = with_addend_inside(terms, half, factor, true, 64);
    return whole
               ? vv_sym_linear(terms, 0, (VvTerm *[]){whole, lane, factor}, (uint64_t[]){1, 1, UINT64_MAX}, 3)
               : NULL;
}

VvTerm *vv_sym_corrected_product(VvTerms *terms, VvTerm *sum, uint32_t bits) {
    uint32_t at = bits == 32 ? find_upper_half(sum) : sum->count;
    if (at == sum->count || sum->count < 2 || sum->args[at]->args[1]->imm[0] > bits)
        return NULL;
    VvTerm *half = sum->args[at];
    VvTerm *rest = vv_sym_minus(terms, sum, half);
    if (vv_sym_summands(rest) == half->args[0]->count)
        return with_addend_inside(terms, half, vv_sym_wrap(terms, rest, bits, true), true, bits);
    // Other summands have joined the sum since. The factor was negative, so this is the other one's negation.
    VvTerm *negated = as_scaled(terms, half->args[0]).y;
    VvTerm *others = vv_sym_low_bits(terms, vv_sym_plus(terms, rest, negated), bits);
    VvTerm *whole =
        vv_sym_summands(others) + half->args[0]->count == vv_sym_summands(rest)
            ? with_addend_inside(terms, half, vv_sym_affine(terms, negated, UINT64_MAX, 0), true, bits)
            : NULL;
    return whole ? vv_sym_plus(terms, whole, others) : NULL;
}
