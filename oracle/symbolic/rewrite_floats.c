// Float operations. They are opaque functions, so each rule cites the laws that it applies.
#include "oracle/symbolic/rewrite.h"

static const uint64_t float_infinity = UINT64_C(0x7FF0000000000000);
enum { DEEPEST_CHOICE = 12 }; // selects may share arms, so a walk through them takes exponential time

static bool is_float_op(const VvTerm *term, VvFloatOp op) {
    return term->kind == VV_TERM_FLOAT && term->imm[0] == op;
}

static bool is_number(const VvTerm *x) {
    return vv_term_is_constant(x) && (x->imm[0] & ~VV_SIGN_BIT) <= float_infinity;
}

static VvTerm *float_node(VvTerms *terms, VvFloatOp op, VvTerm **args, uint32_t count) {
    VvTerm shape = {.kind = VV_TERM_FLOAT, .count = count, .imm = {op}, .args = args};
    VvTerm *node = vv_term_intern(terms, &shape);
    if (vv_term_is_constant(node))
        vv_cite_folding(terms->steps, vv_raw(terms->steps, &shape));
    return node;
}

static VvTerm *raw_float(VvTerms *terms, VvFloatOp op, VvTerm *const *args, uint32_t count) {
    return VV_RAW(terms->steps, .kind = VV_TERM_FLOAT, .count = count, .imm = {op}, .args = (VvTerm **)args);
}

static VvTerm *reassociated(VvTerms *terms, VvFloatOp op, VvTerm *const *args, uint32_t count) {
    uint64_t identity = vv_float_identity(op);
    VvTermList flat = vv_sym_flatten(terms, &(VvTerm){.kind = VV_TERM_FLOAT, .imm = {op}}, args, count);
    uint32_t kept = 0;
    VV_FOR_EACH (arg, flat)
        if (!vv_term_is_value(*arg, identity))
            flat.items[kept++] = *arg;
    VvTerm *ordered = kept ? flat.items[0] : vv_sym_constant(terms, identity);
    if (kept > 1)
        ordered = raw_float(terms, op, flat.items, kept);
    vv_cite_reordering(terms->steps, raw_float(terms, op, args, count), ordered);
    return kept > 1 ? float_node(terms, op, flat.items, kept) : ordered;
}

// The h for which x is the double with the bits h ^ VV_HIGH_START, less both starts. NULL if it is not
// plainly that.
static VvTerm *high_half(VvTerms *terms, VvTerm *x) {
    // Where ranges make h all zeros or all ones, the difference has been folded.
    for (uint64_t h = 0; vv_term_is_constant(x) && h <= UINT32_MAX; h += UINT32_MAX) {
        VvTerm *args[] = {vv_sym_constant(terms, h ^ VV_HIGH_START), vv_sym_constant(terms, VV_BOTH_STARTS)};
        if (VV_TRY(terms, x == float_node(terms, VV_FP_SUB, args, 2)))
            return vv_sym_constant(terms, h);
    }
    if (!is_float_op(x, VV_FP_SUB) || !vv_term_is_value(x->args[1], VV_BOTH_STARTS))
        return NULL;
    // Bytes that were joined are a sum, which has the exponent as its constant.
    uint64_t added = x->args[0]->kind == VV_TERM_LINEAR ? VV_HIGH_START >> 32 << 32 : 0;
    VvTerm *rest = vv_sym_affine(terms, x->args[0], 1, -added);
    if (rest->may_set > UINT32_MAX)
        return vv_sym_xor(terms, x->args[0], vv_sym_constant(terms, VV_HIGH_START));
    return vv_sym_xor(terms, rest, vv_sym_constant(terms, VV_HIGH_START - added));
}

// Adding an integer to the bits of a large enough float adds it to the value, exactly. x86 has no other way
// to convert 64-bit lanes. Returns the integer that `op` converts in this way, or NULL.
static VvTerm *converted_by_bits(VvTerms *terms, VvFloatOp op, VvTerm *x, VvTerm *y) {
    if (op == VV_FP_SUB && vv_term_is_value(y, VV_MIDDLE)) {
        VvTerm *whole = vv_sym_affine(terms, x, 1, 0 - VV_MIDDLE);
        vv_cite_law(terms->steps, VV_LAW_SMALL_INTEGER, whole, NULL);
        return vv_interval_within(whole->range, vv_interval_of_bits(52, true)) ? whole : NULL;
    }
    VvTerm *high = op == VV_FP_ADD ? high_half(terms, x) : NULL;
    if (!high)
        return NULL;
    VvTerm *low = vv_sym_affine(terms, y, 1, 0 - VV_LOW_START);
    if (high->may_set > UINT32_MAX || !vv_interval_within(low->range, vv_interval_of_bits(32, false)))
        return NULL;
    // A shift of the integer has become one with the shift that takes its upper half.
    bool is_shift =
        high->kind == VV_TERM_LSHR && vv_term_is_constant(high->args[1]) && high->args[1]->imm[0] >= 32;
    VvTerm *whole =
        is_shift ? vv_sym_shift_by(terms, VV_TERM_LSHR, high->args[0], (uint32_t)high->args[1]->imm[0] - 32)
                 : NULL;
    if (!whole || vv_sym_wrap(terms, whole, 32, false) != low)
        whole = vv_sym_plus(terms, vv_sym_affine(terms, high, UINT64_C(1) << 32, 0), low);
    vv_cite_law(terms->steps, VV_LAW_HALVES, whole, NULL);
    return whole;
}

// The integer of 52 bits whose conversion is x, or NULL.
static VvTerm *small_integer_behind(VvTerms *terms, VvTerm *x) {
    VvTerm *whole = is_float_op(x, VV_FP_FROM_INT) ? x->args[0] : NULL;
    if (vv_term_is_constant(x)) {
        whole = vv_sym_constant(terms, vv_apply_float(VV_FP_TO_INT, x->imm[0], 0));
        whole = float_node(terms, VV_FP_FROM_INT, &whole, 1) == x ? whole : NULL;
    }
    return whole && vv_interval_within(whole->range, vv_interval_of_bits(52, true)) ? whole : NULL;
}

static bool has_exact_reciprocal(const VvTerm *x) {
    return vv_term_is_constant(x) && (x->imm[0] & vv_word_low_mask(52)) == 0 &&
           (x->imm[0] & ~VV_SIGN_BIT) - 1 < VV_TOP_POWER - 1;
}

// A division by a power of two has become a product. NULL if `ratio` is no division.
static VvTerm *divisor_of(VvTerms *terms, const VvTerm *ratio) {
    if (is_float_op(ratio, VV_FP_DIV))
        return ratio->args[1];
    if (!is_float_op(ratio, VV_FP_MUL) || !has_exact_reciprocal(ratio->args[1]))
        return NULL;
    VvTerm *divisor = vv_sym_constant(terms, VV_TOP_POWER - ratio->args[1]->imm[0]);
    vv_cite_law(terms->steps, VV_LAW_RECIPROCAL, ratio->args[0], divisor);
    return divisor;
}

// x86 has no other way to divide in lanes. Returns the quotient of integers that `ratio` truncates to, or
// NULL.
static VvTerm *divided_as_doubles(VvTerms *terms, const VvTerm *ratio) {
    VvTerm *divisor = divisor_of(terms, ratio);
    VvTerm *x = divisor ? small_integer_behind(terms, ratio->args[0]) : NULL;
    VvTerm *y = x ? small_integer_behind(terms, divisor) : NULL;
    if (!y)
        return NULL;
    vv_cite_law(terms->steps, VV_LAW_QUOTIENT, x, y);
    return vv_sym_quotient(terms, x, y, true);
}

// Whether it is a converted float32, or a chain of choices that each bring in one more.
static bool is_widened(const VvTerm *x) {
    while (x->kind == VV_TERM_SELECT) {
        bool is_first = is_float_op(x->args[1], VV_FP_FROM_SINGLE);
        if (!is_first && !is_float_op(x->args[2], VV_FP_FROM_SINGLE))
            return false;
        x = x->args[is_first ? 2 : 1];
    }
    return is_float_op(x, VV_FP_FROM_SINGLE);
}

// Cites that such a double comes back from a float32, one choice at a time.
static void cite_return(VvTerms *terms, VvTerm *x) {
    if (x->kind != VV_TERM_SELECT) {
        vv_cite_law(terms->steps, VV_LAW_WIDENED_SINGLE, x->args[0], NULL);
        return;
    }
    terms->nesting++;
    for (uint32_t k = 1; k <= 2; k++)
        vv_sym_float1(terms, VV_FP_FROM_SINGLE, vv_sym_float1(terms, VV_FP_TO_SINGLE, x->args[k]));
    terms->nesting--;
}

static bool is_small_conversion(const VvTerm *x) {
    return is_float_op(x, VV_FP_FROM_INT) &&
           vv_interval_within(x->args[0]->range, vv_interval_of_bits(VV_SINGLE_WHOLE_BITS, true));
}

static VvTerm *with_each_arm_flipped(VvTerms *terms, const VvTerm *select, VvTerm *bits) {
    VvTerm *yes = vv_sym_xor(terms, select->args[1], bits);
    return vv_sym_select(terms, select->args[0], yes, vv_sym_xor(terms, select->args[2], bits));
}

static bool is_rounding(const VvTerm *x) {
    return x->kind == VV_TERM_FLOAT && vv_float_gives_whole(x->imm[0]);
}

static bool may_be_single(const VvTerm *x, uint32_t depth) {
    if (x->kind == VV_TERM_SELECT)
        return depth > 0 && (may_be_single(x->args[1], depth - 1) || may_be_single(x->args[2], depth - 1));
    x = is_rounding(x) ? x->args[0] : x;
    return is_float_op(x, VV_FP_FROM_SINGLE) || is_small_conversion(x);
}

// The float32 that x was widened from.
static VvTerm *single_behind(VvTerms *terms, VvTerm *x) {
    if (is_float_op(x, VV_FP_FROM_SINGLE))
        return x->args[0];
    if (is_rounding(x))
        vv_cite_whole_single(terms->steps, (VvFloatOp)x->imm[0], single_behind(terms, x->args[0]));
    else
        vv_cite_law(terms->steps, VV_LAW_SMALL_SINGLE, x->args[0], NULL);
    return vv_sym_float1(terms, VV_FP_TO_SINGLE, x);
}

VvTerm *vv_sym_negated_single(VvTerms *terms, VvTerm *x) {
    if (!may_be_single(x, DEEPEST_CHOICE / 2))
        return NULL;
    if (x->kind == VV_TERM_SELECT)
        return with_each_arm_flipped(terms, x, vv_sym_constant(terms, VV_SIGN_BIT));
    VvTerm *single = single_behind(terms, x);
    vv_cite_law(terms->steps, VV_LAW_NEGATED_SINGLE, single, NULL);
    return vv_sym_float1(terms, VV_FP_FROM_SINGLE,
                         vv_sym_xor(terms, single, vv_sym_constant(terms, 1U << 31)));
}

VvTerm *vv_sym_absolute_single(VvTerms *terms, VvTerm *x) {
    if (!may_be_single(x, 0))
        return NULL;
    VvTerm *single = single_behind(terms, x);
    vv_cite_law(terms->steps, VV_LAW_ABSOLUTE_SINGLE, single, NULL);
    return vv_sym_float1(terms, VV_FP_FROM_SINGLE, vv_sym_wrap(terms, single, 31, false));
}

static bool is_among_constants(VvTerm *x, uint32_t depth) {
    if (x->kind == VV_TERM_SELECT)
        return depth > 0 && is_among_constants(x->args[1], depth - 1) &&
               is_among_constants(x->args[2], depth - 1);
    return vv_term_is_constant(x) || vv_sym_as_choice(x).condition;
}

// Of a choice among constants, each is converted.
static VvTerm *converted_choice(VvTerms *terms, VvFloatOp op, VvTerm *x) {
    VvTermChoice choice = vv_sym_as_choice(x);
    VvTerm *yes = choice.condition ? vv_sym_constant(terms, choice.if_true) : x->args[1];
    VvTerm *no = choice.condition ? vv_sym_constant(terms, choice.if_false) : x->args[2];
    yes = vv_sym_float1(terms, op, yes);
    return vv_sym_select(terms, choice.condition ? choice.condition : x->args[0], yes,
                         vv_sym_float1(terms, op, no));
}

// Whether x is a float32 that was widened and made whole. It then fits a float32 too.
static bool is_whole_single(VvTerms *terms, const VvTerm *x) {
    if (!is_rounding(x) || !may_be_single(x->args[0], DEEPEST_CHOICE / 2))
        return false;
    VvTerm *single = vv_sym_float1(terms, VV_FP_TO_SINGLE, x->args[0]);
    vv_cite_whole_single(terms->steps, (VvFloatOp)x->imm[0], single);
    return vv_sym_float1(terms, VV_FP_FROM_SINGLE, single) == x->args[0];
}

static VvTerm *from_single(VvTerms *terms, VvTerm *x) {
    x = vv_sym_low_bits(terms, x, 32);
    if (vv_sym_as_choice(x).condition)
        return converted_choice(terms, VV_FP_FROM_SINGLE, x);
    if (is_float_op(x, VV_FP_TO_SINGLE) && terms->nesting < VV_MAX_NESTING && is_widened(x->args[0])) {
        cite_return(terms, x->args[0]);
        return x->args[0];
    }
    if (is_float_op(x, VV_FP_TO_SINGLE) && is_small_conversion(x->args[0])) {
        vv_cite_law(terms->steps, VV_LAW_SMALL_SINGLE, x->args[0]->args[0], NULL);
        return x->args[0];
    }
    if (is_float_op(x, VV_FP_TO_SINGLE) && VV_TRY(terms, is_whole_single(terms, x->args[0])))
        return x->args[0];
    if (x->kind == VV_TERM_XOR && x->count == 2 && x->args[0]->kind == VV_TERM_SELECT &&
        vv_term_is_value(x->args[1], (uint64_t)INT32_MIN))
        x = with_each_arm_flipped(terms, x->args[0], x->args[1]);
    if (x->kind != VV_TERM_SELECT || terms->nesting >= VV_MAX_NESTING)
        return float_node(terms, VV_FP_FROM_SINGLE, &x, 1);
    vv_terms_tick(terms, 1);
    terms->nesting++;
    VvTerm *yes = vv_sym_float1(terms, VV_FP_FROM_SINGLE, x->args[1]);
    VvTerm *no = vv_sym_float1(terms, VV_FP_FROM_SINGLE, x->args[2]);
    terms->nesting--;
    return vv_sym_select(terms, x->args[0], yes, no);
}

// Whether it is a converted float32 or a choice between such values and numbers, and so no signalling NaN.
static bool is_quiet(VvTerms *terms, VvTerm *x, uint32_t depth) {
    if (x->kind == VV_TERM_SELECT)
        return depth > 0 && is_quiet(terms, x->args[1], depth - 1) && is_quiet(terms, x->args[2], depth - 1);
    VvTermChoice choice = vv_sym_as_choice(x);
    if (choice.condition)
        return is_number(vv_sym_constant(terms, choice.if_true)) &&
               is_number(vv_sym_constant(terms, choice.if_false));
    if (may_be_single(x, 0))
        vv_cite_law(terms->steps, VV_LAW_WIDENING_QUIETS, single_behind(terms, x), NULL);
    return may_be_single(x, 0) || is_number(x);
}

// Cites what a comparison of two constants gives.
static bool is_less(VvTerms *terms, VvTerm *a, VvTerm *b) {
    return vv_term_is_value(float_node(terms, VV_FP_LT, (VvTerm *[]){a, b}, 2), 1);
}

/* The x that may stand for `choice` in its comparison with `bound`: min(x, high) < low and high < max(x, low)
 * are decided by x alone. Else NULL. */
static VvTerm *before_clamping(VvTerms *terms, const VvTerm *choice, VvTerm *bound, bool is_minimum) {
    const VvTerm *test = choice->kind == VV_TERM_SELECT ? choice->args[0] : NULL;
    if (!test || !is_float_op(test, VV_FP_LT) || !is_number(bound) ||
        choice->args[1] != test->args[!is_minimum] || choice->args[2] != test->args[is_minimum])
        return NULL;
    VvTerm *x = test->args[vv_term_is_constant(test->args[0])];
    VvTerm *other = test->args[!vv_term_is_constant(test->args[0])];
    VvTerm *low = is_minimum ? bound : other;
    VvTerm *high = is_minimum ? other : bound;
    if (!is_number(other) || !is_less(terms, low, high) || is_less(terms, high, low))
        return NULL;
    vv_cite_transitivity(terms->steps, high, x, low);
    if (is_minimum)
        vv_cite_transitivity(terms->steps, x, low, high);
    else
        vv_cite_transitivity(terms->steps, low, high, x);
    return x;
}

VvTerm *vv_rewrite_float(VvTerms *terms, VvFloatOp op, VvTerm *const *args, uint32_t count) {
    if (vv_float_is_unordered(op))
        return reassociated(terms, op, args, count);
    VvTerm *x = args[0];
    VvTerm *whole = count == 2 ? VV_SEARCH(terms, converted_by_bits(terms, op, x, args[1])) : NULL;
    if (whole)
        return float_node(terms, VV_FP_FROM_INT, &whole, 1);
    VvTerm *quotient = op == VV_FP_TO_INT ? VV_SEARCH(terms, divided_as_doubles(terms, x)) : NULL;
    if (quotient)
        return quotient;
    if (op == VV_FP_MUL && vv_term_is_value(args[1], VV_FLOAT_ONE) &&
        (terms->any_times_one || VV_TRY(terms, is_quiet(terms, x, DEEPEST_CHOICE)))) {
        vv_cite_law(terms->steps, terms->any_times_one ? VV_LAW_ANY_TIMES_ONE : VV_LAW_TIMES_ONE, x, NULL);
        return x;
    }
    if (op == VV_FP_SUB && vv_term_is_value(args[1], 0) &&
        VV_TRY(terms, is_quiet(terms, x, DEEPEST_CHOICE))) {
        vv_cite_law(terms->steps, VV_LAW_MINUS_ZERO, x, NULL);
        return x;
    }
    if (op == VV_FP_DIV && has_exact_reciprocal(args[1])) {
        vv_cite_law(terms->steps, VV_LAW_RECIPROCAL, x, args[1]);
        return vv_sym_float2(terms, VV_FP_MUL, x, vv_sym_constant(terms, VV_TOP_POWER - args[1]->imm[0]));
    }
    if (terms->any_nan && op == VV_FP_SUB) {
        vv_cite_law(terms->steps, VV_LAW_DIFFERENCE, x, args[1]);
        return vv_sym_float2(terms, VV_FP_ADD, x,
                             vv_sym_xor(terms, args[1], vv_sym_constant(terms, VV_SIGN_BIT)));
    }
    for (uint32_t k = 0; op == VV_FP_LT && k < 2; k++) {
        VvTerm *unclamped = VV_SEARCH(terms, before_clamping(terms, args[k], args[!k], k == 0));
        if (unclamped)
            return vv_sym_float2(terms, op, k ? x : unclamped, k ? unclamped : args[1]);
    }
    if (!terms->any_nan && (op == VV_FP_ADD || op == VV_FP_MUL) && is_number(x) &&
        !vv_term_is_constant(args[1])) {
        vv_cite_law(terms->steps, op == VV_FP_ADD ? VV_LAW_SUM_COMMUTES : VV_LAW_PRODUCT_COMMUTES, args[1],
                    x);
        return vv_sym_float2(terms, op, args[1], x);
    }
    if (count == 2) {
        bool commutes = op == VV_FP_EQ || (terms->any_nan && (op == VV_FP_ADD || op == VV_FP_MUL));
        bool swap = commutes && x->id > args[1]->id;
        VvTerm *ordered[] = {args[swap], args[!swap]};
        if (swap)
            vv_cite_reordering(terms->steps, raw_float(terms, op, args, 2), raw_float(terms, op, ordered, 2));
        return float_node(terms, op, ordered, 2);
    }
    if (op == VV_FP_FROM_SINGLE)
        return from_single(terms, x);
    if (op == VV_FP_TO_SINGLE && !vv_term_is_constant(x) && is_among_constants(x, DEEPEST_CHOICE / 2))
        return converted_choice(terms, op, x);
    // Only a signalling NaN changes on the way through a double, and no conversion gives one.
    if (op == VV_FP_TO_SINGLE && is_float_op(x, VV_FP_FROM_SINGLE) &&
        is_float_op(x->args[0], VV_FP_TO_SINGLE)) {
        vv_cite_law(terms->steps, VV_LAW_CONVERTED_SINGLE, x->args[0]->args[0], NULL);
        return x->args[0];
    }
    if (terms->any_nan && op == VV_FP_TO_SINGLE && is_float_op(x, VV_FP_FROM_SINGLE)) {
        vv_cite_law(terms->steps, VV_LAW_ANY_SINGLE, x->args[0], NULL);
        return vv_sym_wrap(terms, x->args[0], 32, false);
    }
    return float_node(terms, op, &x, 1);
}
