// The range and the known bits of each kind of term, from those of its arguments.
#include "oracle/symbolic/table.h"

static VvInterval tighter(VvInterval a, VvInterval b) {
    return a.span <= b.span ? a : b;
}

// The range of a condition.
static VvInterval truth(bool always, bool never) {
    return always || never ? (VvInterval){always, 0} : (VvInterval){0, 1};
}

static VvBounds exact_product(VvInterval a, VvInterval b) {
    VvBounds x = vv_interval_bounds(a, true);
    VvBounds y = vv_interval_bounds(b, true);
    VvWide corners[] = {x.min * y.min, x.min * y.max, x.max * y.min, x.max * y.max};
    return (VvBounds){VV_MIN(VV_MIN(corners[0], corners[1]), VV_MIN(corners[2], corners[3])),
                      VV_MAX(VV_MAX(corners[0], corners[1]), VV_MAX(corners[2], corners[3]))};
}

static VvInterval product(const VvTerm *term, const VvInterval *args) {
    VvInterval result = args[0];
    for (uint32_t k = 1; k < term->count; k++) {
        VvBounds bounds = exact_product(result, args[k]);
        bool is_square = k == 1 && term->args[0] == term->args[1];
        result = vv_interval_between(is_square ? VV_MAX(bounds.min, 0) : bounds.min, bounds.max);
    }
    return result;
}

static VvInterval linear(const VvTerm *term, const VvInterval *args) {
    VvInterval sum = {term->imm[0], 0};
    for (uint32_t k = 0; k < term->count && sum.span != UINT64_MAX; k++)
        sum = vv_interval_add(sum, vv_interval_scale(args[k], term->factors[k]));
    return sum;
}

enum { FEW_SUMMANDS = 8 };

// Takes `times` the term from the factors of a sum that has all its summands. Returns whether it has.
static bool take_away(const VvTerm *sum, uint64_t *factors, const VvTerm *term, uint64_t times) {
    bool is_sum = term->kind == VV_TERM_LINEAR;
    for (uint32_t j = 0; j < (is_sum ? term->count : 1); j++) {
        uint32_t k = 0;
        while (k < sum->count && sum->args[k] != (is_sum ? term->args[j] : term))
            k++;
        if (k == sum->count)
            return false;
        factors[k] -= times * (is_sum ? term->factors[j] : 1);
    }
    return true;
}

// A sum that has x - divisor * (x / divisor) in it.
static VvInterval with_remainders(const VvTerm *term, const VvInterval *args) {
    uint64_t factors[FEW_SUMMANDS];
    VvInterval sum = {term->imm[0], 0};
    memcpy(factors, term->factors, term->count * sizeof *factors);
    for (uint32_t k = term->count; k-- > 0;) {
        const VvTerm *quotient = term->args[k];
        int64_t divisor =
            quotient->kind == VV_TERM_QUOTIENT && quotient->imm[0] && vv_term_is_constant(quotient->args[1])
                ? (int64_t)quotient->args[1]->imm[0]
                : 0;
        if (divisor < 2 || (int64_t)factors[k] % divisor != 0) {
            sum = vv_interval_add(sum, vv_interval_scale(args[k], factors[k]));
            continue;
        }
        const VvTerm *x = quotient->args[0];
        uint64_t times = 0 - (uint64_t)((int64_t)factors[k] / divisor);
        if (!take_away(term, factors, x, times))
            return VV_ANY_WORD;
        VvInterval remainder = vv_interval_between(x->may_set & VV_SIGN_BIT ? 1 - divisor : 0, divisor - 1);
        remainder.low -= x->kind == VV_TERM_LINEAR ? x->imm[0] : 0;
        sum = vv_interval_add(sum, vv_interval_scale(remainder, times));
    }
    return sum;
}

// The constant that two weights add up to, if neither is negative; else 0.
static uint64_t total_weight(const VvTerm *first, const VvTerm *second) {
    bool is_sum = first->kind == VV_TERM_LINEAR;
    if (second->kind != VV_TERM_LINEAR || second->count != 1 || (is_sum && first->count != 1) ||
        second->args[0] != (is_sum ? first->args[0] : first) ||
        second->factors[0] + (is_sum ? first->factors[0] : 1) != 0 ||
        (first->may_set | second->may_set) > UINT16_MAX)
        return 0;
    return second->imm[0] + (is_sum ? first->imm[0] : 0);
}

bool vv_as_weighted_sum(const VvTerm *term, VvWeightedSum *sum) {
    if (term->kind != VV_TERM_LINEAR || term->count != 2 || term->factors[0] != 1 || term->factors[1] != 1)
        return false;
    for (uint32_t k = 0; k < 2; k++)
        if (term->args[k]->kind != VV_TERM_PRODUCT || term->args[k]->count != 2)
            return false;
    for (uint32_t k = 0; k < 4; k++) {
        VvTerm *const *first = term->args[0]->args;
        VvTerm *const *second = term->args[1]->args;
        *sum = (VvWeightedSum){
            {first[k % 2], second[k / 2]},
            VV_MAX(total_weight(first[k % 2], second[k / 2]), total_weight(second[k / 2], first[k % 2])),
            (uint64_t)VV_MAX(vv_interval_bounds(first[!(k % 2)]->range, false).max,
                             vv_interval_bounds(second[!(k / 2)]->range, false).max)};
        if (sum->total && sum->largest <= UINT16_MAX)
            return true;
    }
    return false;
}

static VvInterval sum_of(const VvTerm *term, const VvInterval *args) {
    VvInterval plain = linear(term, args);
    VvWeightedSum weighted;
    if (vv_as_weighted_sum(term, &weighted))
        return tighter(plain, (VvInterval){term->imm[0], weighted.total * weighted.largest});
    for (uint32_t k = 0; k < term->count && term->count <= FEW_SUMMANDS; k++)
        if (term->args[k]->kind == VV_TERM_QUOTIENT)
            return tighter(plain, with_remainders(term, args));
    return plain;
}

// Whether `mask` is all ones where x is negative, and else zero.
static bool is_sign_of(const VvTerm *mask, const VvTerm *x) {
    if (!vv_term_is_mask(mask) || mask->kind != VV_TERM_LINEAR || mask->count != 1 ||
        mask->args[0]->kind != VV_TERM_IN)
        return false;
    const VvTerm *core = mask->args[0]->args[0];
    VvInterval tested = vv_tested_range(mask->args[0]);
    if (x != core && (x->kind != VV_TERM_LINEAR || x->core != core))
        return false;
    if (x != core && (int64_t)x->factors[0] < 0)
        tested.low = 0 - (tested.low + tested.span);
    tested.low += x != core ? x->imm[0] : 0;
    VvBounds bounds = vv_interval_bounds(x->range, true);
    if (bounds.min >= 0 || bounds.max < 0)
        return false;
    VvInterval halves[] = {vv_interval_between(bounds.min, -1), vv_interval_between(0, bounds.max)};
    bool tests_negative = mask->imm[0] == 0;
    return vv_interval_within(halves[!tests_negative], tested) &&
           !vv_intervals_meet(halves[tests_negative], tested);
}

static VvInterval bitwise(const VvTerm *term, const VvInterval *args) {
    for (uint32_t k = 0; term->kind == VV_TERM_XOR && term->count == 2 && k < 2; k++)
        if (is_sign_of(term->args[k], term->args[!k])) {
            VvBounds x = vv_interval_bounds(args[!k], true);
            return vv_interval_between(0, VV_MAX(x.max, -x.min - 1));
        }
    uint32_t width = 1;
    VvWide least_max = UINT64_MAX;
    VvWide greatest_min = 0;
    uint64_t any_max = 0;
    for (uint32_t k = 0; k < term->count; k++) {
        VvBounds bounds = vv_interval_bounds(args[k], false);
        width = VV_MAX(width, vv_interval_signed_width(args[k]));
        least_max = VV_MIN(least_max, bounds.max);
        greatest_min = VV_MAX(greatest_min, bounds.min);
        any_max |= (uint64_t)bounds.max;
    }
    VvWide min = term->kind == VV_TERM_OR ? greatest_min : 0;
    VvWide max = term->kind == VV_TERM_AND ? least_max : vv_word_low_mask(vv_word_bit_length(any_max));
    return tighter(vv_interval_between(min, max), vv_interval_of_bits(width, true));
}

static VvInterval extreme(const VvTerm *term, const VvInterval *args) {
    VvBounds result = vv_interval_bounds(args[0], term->imm[0]);
    VvInterval any = args[0];
    for (uint32_t k = 1; k < term->count; k++) {
        VvBounds next = vv_interval_bounds(args[k], term->imm[0]);
        result = term->kind == VV_TERM_MIN
                     ? (VvBounds){VV_MIN(result.min, next.min), VV_MIN(result.max, next.max)}
                     : (VvBounds){VV_MAX(result.min, next.min), VV_MAX(result.max, next.max)};
        if (!vv_interval_within(args[k], any))
            any = vv_interval_join(any, args[k]);
    }
    return tighter(vv_interval_between(result.min, result.max), any);
}

static VvInterval absolute(VvInterval range) {
    VvBounds x = vv_interval_bounds(range, true);
    return vv_interval_between(VV_MAX(0, VV_MAX(x.min, -x.max)), VV_MAX(x.max, -x.min));
}

static VvInterval mul_high(VvInterval a, VvInterval b) {
    VvUnsignedWide largest =
        (VvUnsignedWide)vv_interval_bounds(a, false).max * (VvUnsignedWide)vv_interval_bounds(b, false).max;
    return (VvInterval){0, (uint64_t)(largest >> 64)};
}

// Z3 could not confirm a bound that rests on an unknown divisor.
static VvInterval quotient(const VvTerm *term, VvInterval dividend) {
    if (!vv_term_is_constant(term->args[1]) || term->args[1]->imm[0] == 0)
        return VV_ANY_WORD;
    VvWide by = vv_word_number(term->args[1]->imm[0], term->imm[0]);
    VvBounds x = vv_interval_bounds(dividend, term->imm[0]);
    return vv_interval_between(VV_MIN(x.min / by, x.max / by), VV_MAX(x.min / by, x.max / by));
}

static VvInterval set_bits(const VvTerm *term, VvInterval word) {
    uint32_t length = vv_word_bit_length((uint64_t)vv_interval_bounds(word, false).max | 1);
    return (VvInterval){0, term->imm[0] == VV_BITS_COUNT ? length : length - 1};
}

static VvInterval wrap(const VvTerm *term, VvInterval range) {
    VvInterval all = vv_interval_of_bits((uint32_t)term->imm[0], term->imm[1]);
    VvInterval moved = {vv_word_extend(range.low, (uint32_t)term->imm[0], term->imm[1]), range.span};
    return vv_interval_within(moved, all) ? moved : all;
}

static VvInterval shift(const VvTerm *term, VvInterval value, VvInterval count) {
    VvBounds by =
        vv_interval_within(count, (VvInterval){0, 63}) ? vv_interval_bounds(count, false) : (VvBounds){0, 63};
    VvBounds x = vv_interval_bounds(value, term->kind != VV_TERM_LSHR);
    if (term->kind != VV_TERM_SHL)
        return vv_interval_between(VV_MIN(x.min >> by.min, x.min >> by.max),
                                   VV_MAX(x.max >> by.min, x.max >> by.max));
    VvWide least = (VvWide)1 << by.min;
    VvWide most = (VvWide)1 << by.max;
    return vv_interval_between(VV_MIN(x.min * least, x.min * most), VV_MAX(x.max * least, x.max * most));
}

static VvInterval less(const VvTerm *term, const VvInterval *args) {
    VvBounds a = vv_interval_bounds(args[0], term->imm[0]);
    VvBounds b = vv_interval_bounds(args[1], term->imm[0]);
    return truth(a.max < b.min, a.min >= b.max);
}

static VvInterval overflow(const VvTerm *term, const VvInterval *args) {
    VvBounds a = vv_interval_bounds(args[0], true);
    VvBounds b = vv_interval_bounds(args[1], true);
    VvBounds added = term->imm[0] == VV_ARITHMETIC_SUB ? (VvBounds){-b.max, -b.min} : b;
    VvBounds exact = term->imm[0] == VV_ARITHMETIC_MUL ? exact_product(args[0], args[1])
                                                       : (VvBounds){a.min + added.min, a.max + added.max};
    return truth(false, exact.min >= INT64_MIN && exact.max <= INT64_MAX);
}

static VvInterval any_of(const VvInterval *ranges, uint32_t count) {
    VvInterval any = ranges[0];
    for (uint32_t k = 1; k < count; k++)
        any = vv_interval_join(any, ranges[k]);
    return any;
}

static VvInterval float_result(VvFloatOp op) {
    if (vv_float_compares(op))
        return truth(false, false);
    return op == VV_FP_TO_SINGLE ? vv_interval_of_bits(32, false) : VV_ANY_WORD;
}

VvInterval vv_term_apply_to_ranges(const VvTerm *term, const VvInterval *args) {
    VvInterval tested = vv_tested_range(term);
    switch (term->kind) {
    case VV_TERM_CONST: return (VvInterval){term->imm[0], 0};
    case VV_TERM_UNKNOWN:
    case VV_TERM_LOAD: return vv_interval_of_bits((uint32_t)term->imm[0], false);
    case VV_TERM_LINEAR: return sum_of(term, args);
    case VV_TERM_PRODUCT: return product(term, args);
    case VV_TERM_AND:
    case VV_TERM_OR:
    case VV_TERM_XOR: return bitwise(term, args);
    case VV_TERM_MIN:
    case VV_TERM_MAX: return extreme(term, args);
    case VV_TERM_ABS: return absolute(args[0]);
    case VV_TERM_MUL_HIGH: return mul_high(args[0], args[1]);
    case VV_TERM_QUOTIENT: return quotient(term, args[0]);
    case VV_TERM_SET_BITS: return set_bits(term, args[0]);
    case VV_TERM_WRAP: return wrap(term, args[0]);
    case VV_TERM_SHL:
    case VV_TERM_LSHR:
    case VV_TERM_ASHR: return shift(term, args[0], args[1]);
    case VV_TERM_SELECT:
        if (args[0].span > 0)
            return vv_interval_join(args[1], args[2]);
        return args[0].low ? args[1] : args[2];
    case VV_TERM_PICK: return any_of(args + 1, term->count - 1);
    case VV_TERM_IN: return truth(vv_interval_within(args[0], tested), !vv_intervals_meet(args[0], tested));
    case VV_TERM_LESS: return less(term, args);
    case VV_TERM_OVERFLOW: return overflow(term, args);
    case VV_TERM_OVERLAY: return vv_interval_of_bits(8 * (uint32_t)term->imm[0], false);
    case VV_TERM_FLOAT: return float_result((VvFloatOp)term->imm[0]);
    }
    return VV_ANY_WORD;
}

uint64_t vv_term_bits_that_may_be_set(const VvTerm *term) {
    VvTermKind kind = term->kind;
    uint64_t bits = kind == VV_TERM_AND ? UINT64_MAX : 0;
    if (kind == VV_TERM_CONST)
        return term->imm[0];
    if (kind == VV_TERM_SELECT)
        return term->args[1]->may_set | term->args[2]->may_set;
    if (kind == VV_TERM_WRAP)
        return vv_word_extend(term->args[0]->may_set, (uint32_t)term->imm[0], term->imm[1]);
    if (kind == VV_TERM_LSHR && vv_term_is_constant(term->args[1]))
        return term->args[0]->may_set >> (term->args[1]->imm[0] & 63);
    if (vv_term_is_bitwise(term)) {
        for (uint32_t k = 0; k < term->count; k++)
            bits = kind == VV_TERM_AND ? bits & term->args[k]->may_set : bits | term->args[k]->may_set;
        return bits;
    }
    if (kind != VV_TERM_LINEAR)
        return UINT64_MAX;
    // A sum has the trailing zeros that all its parts have.
    bits = term->imm[0];
    for (uint32_t k = 0; k < term->count; k++)
        bits |= term->factors[k] * term->args[k]->may_set;
    return bits | -bits;
}
