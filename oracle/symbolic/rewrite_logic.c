// Comparisons and selects.
#include "oracle/symbolic/rewrite.h"

// The depth and width of bitwise operations that a test of a sign goes through: enough for an overflow check.
enum { SIGN_DEPTH = 2, MOST_SIGNS = 4 };
enum { MOST_GATHERED = 65 }; // a bit for each byte of a register, and a constant
static const VvInterval negative_words = {VV_SIGN_BIT, INT64_MAX};

VvTermChoice vv_sym_as_choice(VvTerm *term) {
    if (term->kind == VV_TERM_LINEAR && term->count == 1 && vv_term_is_condition(term->args[0]))
        return (VvTermChoice){term->args[0], term->imm[0] + term->factors[0], term->imm[0]};
    return (VvTermChoice){vv_term_is_condition(term) && !vv_term_is_constant(term) ? term : NULL, 1, 0};
}

bool vv_joins_conditions(const VvTerm *term) {
    bool joins = term->kind == VV_TERM_AND || term->kind == VV_TERM_OR;
    for (uint32_t k = 0; joins && k < term->count; k++)
        joins = vv_term_is_condition(term->args[k]);
    return joins;
}

VvTermList vv_conjuncts(VvTerms *terms, VvTerm *condition) {
    VvTermList parts = {0};
    VvTermChoice choice = vv_sym_as_choice(condition);
    VvTerm *atom = choice.condition;
    if (!atom || atom->kind != (choice.if_true ? VV_TERM_AND : VV_TERM_OR) || !vv_joins_conditions(atom))
        return parts;
    for (uint32_t k = 0; k < atom->count; k++)
        *VV_PUSH(terms->arena, parts) = choice.if_true ? atom->args[k] : vv_sym_not(terms, atom->args[k]);
    return parts;
}

static void list_conjuncts(VvTerms *terms, VvTerm *condition, uint32_t depth, VvTermList *all) {
    VvTermList parts = depth ? vv_conjuncts(terms, condition) : (VvTermList){0};
    VV_FOR_EACH (part, parts)
        list_conjuncts(terms, *part, depth - 1, all);
    if (parts.count == 0)
        *VV_PUSH(terms->arena, *all) = condition;
}

VvTerm *vv_rewrite_flat_conjunction(VvTerms *terms, VvTerm *condition) {
    enum { DEEPEST_NESTING = 6 };
    VvTermList all = {0};
    list_conjuncts(terms, condition, DEEPEST_NESTING, &all);
    return vv_sym_bitwise(terms, VV_TERM_AND, all.items, all.count);
}

// `(uint32_t)(c - '0') < 10` is a test of c itself, since a negative difference fails either way. Else NULL.
static VvTerm *test_before_wrap(VvTerms *terms, const VvTerm *wrap, VvInterval range) {
    if (wrap->kind != VV_TERM_WRAP || wrap->imm[1] || wrap->args[0]->kind != VV_TERM_LINEAR)
        return NULL;
    uint32_t bits = (uint32_t)wrap->imm[0];
    if (!vv_interval_within(wrap->args[0]->range, vv_interval_of_bits(bits, true)) ||
        range.low + range.span != vv_word_low_mask(bits) || range.low - 1 > vv_word_low_mask(bits - 1))
        return NULL;
    return vv_sym_not(terms, vv_sym_in_range(terms, wrap->args[0], (VvInterval){0, range.low - 1}));
}

// Of a test and its negation, the node is the one that fails for the first word of the core's own range.
static VvTerm *test_of_core(VvTerms *terms, VvTerm *x, VvInterval range) {
    VvSplit split = vv_sym_split(terms, x);
    range.low -= split.offset;
    if (split.negated)
        range.low = -(range.low + range.span);
    VvInterval own = split.core->range;
    bool negate = vv_interval_has(range, own.low);
    if (negate)
        range = vv_interval_complement(range);
    uint64_t start = range.low - own.low;
    if (start > own.span)
        return vv_sym_constant(terms, negate);
    if (range.span > own.span - start)
        range.span = own.span - start;
    VvTerm *test = test_before_wrap(terms, split.core, range);
    if (!test)
        test = VV_INTERN(terms, .kind = VV_TERM_IN, .count = 1, .args = &split.core,
                         .imm = {range.low, range.span});
    return negate ? vv_sym_not(terms, test) : test;
}

// Ends the step under way: `test` says whether x is in the range.
static VvTerm *derive_test(VvTerms *terms, VvTerm *x, VvInterval range, VvTerm *test) {
    VvTerm *wanted = vv_raw_in(terms->steps, x, range);
    vv_derive(terms->steps, vv_equality(wanted && vv_same_shape(wanted, test) ? test : wanted, test), false);
    return test;
}

static VvTerm *in_range_node(VvTerms *terms, VvTerm *x, VvInterval range) {
    vv_begin_step(terms->steps);
    return derive_test(terms, x, range, test_of_core(terms, x, range));
}

static VvTerm *bits_clear(VvTerms *terms, VvTerm *x, uint64_t mask);

static VvTerm *bits_clear_in_each(VvTerms *terms, VvTerm *x, uint64_t mask) {
    VvTerm **each = VV_TERMS_NEW(terms, VvTerm *, x->count);
    for (uint32_t k = 0; k < x->count; k++)
        each[k] = bits_clear(terms, x->args[k], mask);
    return vv_sym_bitwise(terms, VV_TERM_AND, each, x->count);
}

static VvTerm *bits_clear_inside(VvTerms *terms, VvTerm *x, uint64_t mask) {
    if (x->kind == VV_TERM_OR && !vv_term_is_condition(x))
        return bits_clear_in_each(terms, x, mask);
    if (x->kind == VV_TERM_AND && x->count == 2 && vv_term_is_constant(x->args[1]))
        return bits_clear(terms, x->args[0], mask & x->args[1]->imm[0]);
    // Either extension of a narrow value is zero just when the other is.
    if (x->kind == VV_TERM_WRAP && x->imm[1] && mask == UINT64_MAX && vv_term_is_leaf(x->args[0]))
        return bits_clear(terms, vv_sym_wrap(terms, x->args[0], (uint32_t)x->imm[0], false), mask);
    if (x->kind == VV_TERM_LSHR && vv_term_is_constant(x->args[1]))
        return bits_clear(terms, x->args[0], mask << x->args[1]->imm[0]);
    if (x->kind == VV_TERM_ASHR && vv_term_is_constant(x->args[1])) {
        uint64_t count = x->args[1]->imm[0];
        return bits_clear(terms, x->args[0], mask << count | (mask >> (63 - count) ? VV_SIGN_BIT : 0));
    }
    return NULL;
}

/* Whether x is negative, from the signs of the words that bitwise operations made it of. That is how vector
 * code tests for overflow, and it leaves only range checks. The depth keeps shared operands cheap. */
static VvTerm *sign_of(VvTerms *terms, VvTerm *x, uint32_t depth) {
    if (!vv_term_is_bitwise(x) || !(x->may_set & VV_SIGN_BIT))
        return vv_sym_in_range(terms, x, negative_words);
    if (depth == 0 || x->count > MOST_SIGNS)
        return in_range_node(terms, x, negative_words);
    VvTerm *signs[MOST_SIGNS];
    vv_begin_step(terms->steps);
    for (uint32_t k = 0; k < x->count; k++)
        signs[k] = sign_of(terms, x->args[k], depth - 1);
    return derive_test(terms, x, negative_words, vv_sym_bitwise(terms, x->kind, signs, x->count));
}

// One test of many lanes ORed together becomes a test of each.
static VvTerm *test_of_bits(VvTerms *terms, VvTerm *x, uint64_t mask) {
    VvTermChoice choice = vv_sym_as_choice(x);
    if (choice.condition)
        return vv_sym_choose(terms, choice.condition, !(choice.if_true & mask), !(choice.if_false & mask));
    if ((mask & x->may_set) == 0)
        return vv_sym_constant(terms, 1);
    if (terms->nesting < VV_MAX_NESTING) {
        terms->nesting++;
        VvTerm *inside = bits_clear_inside(terms, x, mask);
        terms->nesting--;
        if (inside)
            return inside;
    }
    // To test one copy of the sign bit is to test them all.
    uint64_t sign_copies = ~vv_word_low_mask(vv_interval_signed_width(x->range) - 1);
    mask |= mask & sign_copies ? sign_copies : 0;
    if ((x->kind == VV_TERM_AND || x->kind == VV_TERM_XOR) && (x->may_set & VV_SIGN_BIT) &&
        mask == sign_copies)
        return vv_sym_not(terms, sign_of(terms, x, SIGN_DEPTH));
    uint64_t below = vv_word_low_mask((uint32_t)__builtin_ctzll(mask & x->may_set));
    if ((x->may_set & ~below & ~mask) == 0)
        return in_range_node(terms, x, (VvInterval){0, below});
    // A lane of 32 bits is checked by adding a bias to it, and testing the upper bits.
    if ((mask | below) == UINT32_MAX && x->kind == VV_TERM_LINEAR && x->count == 1 && x->factors[0] == 1 &&
        x->imm[0] == below / 2 + 1 && below != 0)
        return in_range_node(terms, vv_sym_wrap(terms, x->args[0], 32, true),
                             (VvInterval){-x->imm[0], below});
    return in_range_node(terms, vv_sym_and(terms, x, vv_sym_constant(terms, mask)), (VvInterval){0, 0});
}

// Whether x has none of the bits of `mask`.
static VvTerm *bits_clear(VvTerms *terms, VvTerm *x, uint64_t mask) {
    VvSteps *steps = terms->steps;
    VvTerm *masked =
        mask == UINT64_MAX ? x : vv_raw_pair(steps, VV_TERM_AND, x, vv_raw_constant(steps, mask));
    vv_begin_step(steps);
    return derive_test(terms, masked, (VvInterval){0, 0}, test_of_bits(terms, x, mask));
}

// A minimum is the least value that it can have just if an operand is. NULL if the test is not that, or its
// opposite.
static VvTerm *has_least(VvTerms *terms, VvTerm *x, VvInterval range) {
    VvSplit split = vv_rewrite_split(terms, x);
    const VvTerm *least = split.core;
    bool negate = range.span != 0;
    VvInterval one = negate ? vv_interval_complement(range) : range;
    uint64_t value = split.negated ? split.offset - one.low : one.low - split.offset;
    if (least->kind != VV_TERM_MIN || !least->imm[0] || one.span != 0 || value != (uint64_t)INT32_MIN ||
        vv_interval_bounds(least->range, true).min != INT32_MIN)
        return NULL;
    VvTerm **each = VV_TERMS_NEW(terms, VvTerm *, least->count);
    for (uint32_t k = 0; k < least->count; k++)
        each[k] = vv_sym_in_range(terms, least->args[k], (VvInterval){value, 0});
    VvTerm *any = vv_sym_bitwise(terms, VV_TERM_OR, each, least->count);
    return negate ? vv_sym_not(terms, any) : any;
}

VvTerm *vv_rewrite_in_range(VvTerms *terms, VvTerm *x, VvInterval range) {
    if (vv_interval_within(x->range, range) || !vv_intervals_meet(x->range, range))
        return vv_sym_constant(terms, vv_interval_has(range, x->range.low));
    VvTermChoice choice = vv_sym_as_choice(x);
    if (choice.condition)
        return vv_sym_choose(terms, choice.condition, vv_interval_has(range, choice.if_true),
                             vv_interval_has(range, choice.if_false));
    VvTerm *any = has_least(terms, x, range);
    if (any)
        return any;
    bool negate = range.low != 0;
    VvInterval from_zero = negate ? vv_interval_complement(range) : range;
    if (from_zero.low != 0 || (from_zero.span & (from_zero.span + 1)) != 0)
        return in_range_node(terms, x, range);
    VvTerm *clear = bits_clear(terms, x, ~from_zero.span);
    return negate ? vv_sym_not(terms, clear) : clear;
}

// "x survives a wrap" is a range check on x. Gives NULL if `wrapped` is not a wrap of x.
static VvTerm *survives_wrap(VvTerms *terms, VvTerm *x, VvTerm *wrapped) {
    bool is_scaled = wrapped->kind == VV_TERM_LINEAR && wrapped->count == 1;
    const VvTerm *wrap = is_scaled ? wrapped->args[0] : wrapped;
    if (wrap->kind != VV_TERM_WRAP)
        return NULL;
    uint32_t bits = (uint32_t)wrap->imm[0] + (is_scaled ? (uint32_t)__builtin_ctzll(wrapped->factors[0]) : 0);
    if (vv_sym_wrap(terms, x, bits, wrap->imm[1]) != wrapped)
        return NULL;
    return vv_sym_in_range(terms, x, vv_interval_of_bits(bits, wrap->imm[1]));
}

static VvTerm *rest_of(VvTerms *terms, VvTerm *whole, VvTerm *part);

// "x is the least, or greatest, of these" is a comparison. Gives NULL if `extreme` is not over x.
static VvTerm *is_extreme(VvTerms *terms, VvTerm *x, VvTerm *extreme) {
    if (!vv_term_is_extreme(extreme))
        return NULL;
    bool is_pair = extreme->count == 2 && (extreme->args[0] == x || extreme->args[1] == x);
    VvTerm *other =
        is_pair ? extreme->args[extreme->args[0] == x] : VV_SEARCH(terms, rest_of(terms, extreme, x));
    if (!other)
        return NULL;
    if (extreme->kind == VV_TERM_MIN)
        return vv_sym_not(terms, vv_sym_less(terms, other, x, extreme->imm[0]));
    return vv_sym_not(terms, vv_sym_less(terms, x, other, extreme->imm[0]));
}

VvTerm *vv_rewrite_equal(VvTerms *terms, VvTerm *a, VvTerm *b) {
    VvTerm *check = VV_SEARCH(terms, survives_wrap(terms, a, b));
    check = check ? check : VV_SEARCH(terms, survives_wrap(terms, b, a));
    check = check ? check : is_extreme(terms, a, b);
    check = check ? check : is_extreme(terms, b, a);
    return check ? check : vv_sym_is_zero(terms, vv_sym_minus(terms, a, b));
}

// Whether x & mask is `wanted`, as one test for each of the sign bits that x gathers. NULL for another x.
static VvTerm *gathered_bits_equal(VvTerms *terms, VvTerm *x, uint64_t mask, uint64_t wanted) {
    if (x->kind == VV_TERM_AND && x->count == 2 && vv_term_is_constant(x->args[1]))
        return gathered_bits_equal(terms, x->args[0], mask & x->args[1]->imm[0], wanted);
    if (x->kind != VV_TERM_OR || x->count > MOST_GATHERED)
        return NULL;
    VvTerm *each[MOST_GATHERED];
    uint64_t seen = 0;
    for (uint32_t k = 0; k < x->count; k++) {
        if (!vv_sym_as_choice(x->args[k]).condition && !vv_term_is_constant(x->args[k]))
            return NULL;
        VvTerm *part = vv_sym_and(terms, x->args[k], vv_sym_constant(terms, mask));
        VvTermChoice choice = vv_sym_as_choice(part);
        uint64_t own = choice.condition ? choice.if_true | choice.if_false : part->may_set;
        if (own & seen)
            return NULL;
        seen |= own;
        each[k] = vv_sym_equal(terms, part, vv_sym_constant(terms, wanted & own));
    }
    return wanted & ~seen ? vv_sym_constant(terms, 0) : vv_sym_bitwise(terms, VV_TERM_AND, each, x->count);
}

VvTerm *vv_rewrite_equal_by_lanes(VvTerms *terms, VvTerm *a, VvTerm *b) {
    VvTerm *each = vv_term_is_constant(b)
                       ? VV_SEARCH(terms, gathered_bits_equal(terms, a, UINT64_MAX, b->imm[0]))
                       : NULL;
    return each ? each : vv_sym_equal(terms, a, b);
}

static bool flips_sign(const VvTerm *term) {
    const VvTerm *last = term->kind == VV_TERM_XOR ? term->args[term->count - 1] : term;
    return last != term && vv_term_is_constant(last) && (last->imm[0] & VV_SIGN_BIT);
}

// Adding 2^63 flips the sign bit too.
static bool adds_sign(const VvTerm *term) {
    return term->kind == VV_TERM_LINEAR &&
           term->imm[0] - VV_SIGN_BIT + UINT32_MAX <= 2 * (uint64_t)UINT32_MAX;
}

static bool unflips_well(VvTerm *term) {
    return flips_sign(term) || adds_sign(term) || vv_term_is_constant(term) ||
           vv_sym_as_choice(term).condition;
}

static VvTerm *unflipped(VvTerms *terms, VvTerm *x, uint32_t bits) {
    if (bits == 64 && adds_sign(x))
        return vv_sym_affine(terms, x, 1, VV_SIGN_BIT);
    return vv_sym_wrap(terms, vv_sym_xor(terms, x, vv_sym_constant(terms, ~vv_word_low_mask(bits - 1))), bits,
                       false);
}

// A signed comparison with both sign bits flipped is an unsigned one.
static VvTerm *less_unflipped(VvTerms *terms, VvTerm *a, VvTerm *b) {
    uint32_t bits = VV_MAX(vv_interval_signed_width(a->range), vv_interval_signed_width(b->range));
    return vv_sym_less(terms, unflipped(terms, a, bits), unflipped(terms, b, bits), false);
}

VvTerm *vv_rewrite_less(VvTerms *terms, VvTerm *a, VvTerm *b, bool is_signed) {
    if (is_signed && (flips_sign(a) || flips_sign(b) || (adds_sign(a) && adds_sign(b))) && unflips_well(a) &&
        unflips_well(b))
        return less_unflipped(terms, a, b);
    VvBounds x = vv_interval_bounds(a->range, is_signed);
    VvBounds y = vv_interval_bounds(b->range, is_signed);
    VvBounds all = vv_interval_bounds(VV_ANY_WORD, is_signed);
    if (a == b || x.min >= y.max || x.max < y.min)
        return vv_sym_constant(terms, a != b && x.max < y.min);
    if (vv_term_is_constant(b))
        return vv_sym_in_range(terms, a, vv_interval_between(all.min, y.min - 1));
    if (vv_term_is_constant(a))
        return vv_sym_in_range(terms, b, vv_interval_between(x.min + 1, all.max));
    // Where the difference cannot overflow, its sign is the answer, whichever comparison was asked for.
    if (x.min - y.max >= INT64_MIN && x.max - y.min <= INT64_MAX)
        return vv_sym_in_range(terms, vv_sym_minus(terms, a, b), negative_words);
    // Sign extension keeps the unsigned order, and lanes compare without it.
    uint32_t bits = VV_MAX(vv_interval_signed_width(a->range), vv_interval_signed_width(b->range));
    if (!is_signed && (bits == 8 || bits == 16 || bits == 32))
        return vv_sym_less(terms, vv_sym_wrap(terms, a, bits, false), vv_sym_wrap(terms, b, bits, false),
                           false);
    return VV_INTERN(terms, .kind = VV_TERM_LESS, .count = 2, .args = (VvTerm *[]){a, b}, .imm = {is_signed});
}

// The x for which x op constant does not overflow.
static VvInterval safe_operands(VvArithmetic op, VvWide constant) {
    VvBounds safe = {INT64_MIN, INT64_MAX};
    if (op != VV_ARITHMETIC_MUL) {
        VvWide added = op == VV_ARITHMETIC_ADD ? constant : -constant;
        safe = (VvBounds){INT64_MIN - added, INT64_MAX - added};
    } else if (constant > 0) {
        safe = (VvBounds){INT64_MIN / constant, INT64_MAX / constant};
    } else if (constant < 0) {
        safe = (VvBounds){INT64_MAX / constant, INT64_MIN / constant};
    }
    return vv_interval_between(VV_MAX(safe.min, INT64_MIN), VV_MIN(safe.max, INT64_MAX));
}

VvTerm *vv_rewrite_overflows(VvTerms *terms, VvArithmetic op, VvTerm *a, VvTerm *b) {
    VvTerm **args = op != VV_ARITHMETIC_SUB && vv_sym_swaps(a, b) ? (VvTerm *[]){b, a} : (VvTerm *[]){a, b};
    if (vv_term_is_constant(args[1]))
        return vv_sym_not(terms,
                          vv_sym_in_range(terms, args[0], safe_operands(op, (int64_t)args[1]->imm[0])));
    if (vv_term_is_constant(args[0])) // c - x is (c + 1) + ~x
        return vv_sym_not(
            terms, vv_sym_in_range(terms, vv_sym_affine(terms, args[1], UINT64_MAX, UINT64_MAX),
                                   safe_operands(VV_ARITHMETIC_ADD, (VvWide)(int64_t)args[0]->imm[0] + 1)));
    return VV_INTERN(terms, .kind = VV_TERM_OVERFLOW, .count = 2, .args = args, .imm = {op});
}

VvTerm *vv_sym_overflow_by_signs(VvTerms *terms, VvTerm *overflow) {
    vv_begin_step(terms->steps);
    VvTerm *a = overflow->args[0];
    VvTerm *b = overflow->args[1];
    bool subtracts = overflow->imm[0] == VV_ARITHMETIC_SUB;
    VvTerm *result = subtracts ? vv_sym_minus(terms, a, b) : vv_sym_plus(terms, a, b);
    VvTerm *signs =
        vv_sym_and(terms, vv_sym_xor(terms, a, result), vv_sym_xor(terms, b, subtracts ? a : result));
    VvTerm *test = vv_sym_in_range(terms, signs, negative_words);
    vv_derive(terms->steps, vv_equality(overflow, test), false);
    return test;
}

static bool is_comparison(const VvTerm *condition) {
    return condition->kind == VV_TERM_IN || condition->kind == VV_TERM_LESS;
}

// Whether `condition` is a < b or a <= b.
static bool orders(VvTerms *terms, VvTerm *condition, VvTerm *a, VvTerm *b, bool is_signed) {
    return VV_TRY(terms, condition == vv_sym_less(terms, a, b, is_signed)) ||
           VV_TRY(terms, condition == vv_sym_not(terms, vv_sym_less(terms, b, a, is_signed)));
}

static VvTerm *as_extreme(VvTerms *terms, VvTerm *condition, VvTerm *a, VvTerm *b) {
    for (int is_signed = 1; is_signed >= 0; is_signed--) {
        if (orders(terms, condition, a, b, is_signed))
            return vv_sym_min(terms, a, b, is_signed);
        if (orders(terms, condition, b, a, is_signed))
            return vv_sym_max(terms, a, b, is_signed);
    }
    if (vv_rewrite_split(terms, a).core != vv_rewrite_split(terms, b).core ||
        !vv_term_is_value(vv_sym_plus(terms, a, b), 0))
        return NULL;
    VvTerm *zero = vv_sym_constant(terms, 0);
    if (orders(terms, condition, b, zero, true) || orders(terms, condition, zero, a, true))
        return vv_sym_abs(terms, a);
    if (orders(terms, condition, a, zero, true) || orders(terms, condition, zero, b, true))
        return vv_sym_affine(terms, vv_sym_abs(terms, a), UINT64_MAX, 0);
    return NULL;
}

// The tested value in place of an arm that is a wrap of it, if the wrap does nothing where the arm is chosen.
static VvTerm *unwrapped_arm(VvTerms *terms, const VvTerm *test, bool holds, VvTerm *arm) {
    VvTerm *x = test->args[0];
    if (test->kind != VV_TERM_IN || arm->kind != VV_TERM_WRAP ||
        vv_sym_wrap(terms, x, (uint32_t)arm->imm[0], arm->imm[1]) != arm)
        return arm;
    VvInterval tested = vv_tested_range(test);
    VvWordSet own = vv_set_of(x->range);
    VvWordSet chosen = vv_set_of(holds ? tested : vv_interval_complement(tested));
    VvWordSet both = vv_set_intersection(&own, &chosen);
    VvInterval unchanged = vv_interval_of_bits((uint32_t)arm->imm[0], arm->imm[1]);
    return vv_set_meets(&both, vv_interval_complement(unchanged)) ? arm : x;
}

// A choice between a multiple of a condition and either of its values, as when an arm of an arm counts, is a
// multiple of one condition. Else NULL.
static VvTerm *as_joint_condition(VvTerms *terms, VvTerm *condition, VvTerm *a, VvTerm *b) {
    bool is_first = vv_term_is_constant(b);
    VvTermChoice inner = vv_sym_as_choice(is_first ? a : b);
    const VvTerm *other = is_first ? b : a;
    uint64_t multiple = inner.if_true | inner.if_false;
    if (!inner.condition || (inner.if_true && inner.if_false) ||
        !(vv_term_is_value(other, 0) || vv_term_is_value(other, multiple)))
        return NULL;
    bool needs_both = other->imm[0] == 0;
    VvTerm *parts[] = {is_first == needs_both ? condition : vv_sym_not(terms, condition),
                       inner.if_true ? inner.condition : vv_sym_not(terms, inner.condition)};
    return vv_sym_choose(terms, vv_sym_bitwise(terms, needs_both ? VV_TERM_AND : VV_TERM_OR, parts, 2),
                         multiple, 0);
}

// A value or zero is written with the value's sign outside, so that it cancels in a sum.
static VvTerm *select_node(VvTerms *terms, VvTerm *condition, VvTerm *a, VvTerm *b) {
    VvTerm *joint = as_joint_condition(terms, condition, a, b);
    if (joint)
        return joint;
    bool negates = (vv_term_is_value(a, 0) && vv_rewrite_split(terms, b).negated) ||
                   (vv_term_is_value(b, 0) && vv_rewrite_split(terms, a).negated);
    uint64_t sign = negates ? UINT64_MAX : 1;
    VvTerm *args[] = {condition, vv_sym_affine(terms, a, sign, 0), vv_sym_affine(terms, b, sign, 0)};
    return vv_sym_affine(terms, VV_INTERN(terms, .kind = VV_TERM_SELECT, .count = 3, .args = args), sign, 0);
}

// Whether the term has an operation that may be taken in any order, and if so the identity of that.
static bool has_identity(const VvTerm *term, uint64_t *identity) {
    VvTermKind kind = term->kind;
    *identity = kind == VV_TERM_AND ? UINT64_MAX : kind == VV_TERM_PRODUCT;
    if (kind != VV_TERM_FLOAT)
        return vv_term_is_bitwise(term) || kind == VV_TERM_PRODUCT;
    *identity = vv_float_identity((VvFloatOp)term->imm[0]);
    return vv_float_is_unordered(term->imm[0]);
}

// The x for which `whole` is `part` combined with x by the whole's own operation, or NULL.
static VvTerm *rest_of(VvTerms *terms, VvTerm *whole, VvTerm *part) {
    uint32_t bits = whole->kind == VV_TERM_AND ? vv_word_bit_length(whole->may_set) : 64;
    VvTerm *narrowed = vv_sym_low_bits(terms, part, bits);
    VvTermList known = vv_sym_flatten(terms, whole, &narrowed, 1);
    VvTermList rest = vv_sym_flatten(terms, whole, &whole, 1);
    uint32_t kept = 0;
    uint32_t next = 0;
    VV_FOR_EACH (arg, rest) {
        while (next < known.count && known.items[next]->id < (*arg)->id)
            next++;
        if (next < known.count && known.items[next] == *arg)
            next++;
        else
            rest.items[kept++] = *arg;
    }
    if (kept == 0 || kept == rest.count)
        return NULL;
    VvTerm *x = vv_sym_combine(terms, whole, rest.items, kept);
    return vv_sym_combine(terms, whole, (VvTerm *[]){part, x}, 2) == whole ? x : NULL;
}

// A reduction's condition knows nothing of the total. One that has all its leaves chooses between two values.
static bool has_leaves_of(VvTerms *terms, VvTerm *condition, VvTerm *total) {
    const VvTermList *own = vv_term_leaves(terms, condition);
    uint32_t next = 0;
    const VvTermList *wanted = vv_term_leaves(terms, total);
    VV_FOR_EACH (leaf, *wanted) {
        while (next < own->count && own->items[next] != *leaf)
            next++;
        if (next == own->count)
            return false;
    }
    return true;
}

// Z3 sees through a product with a choice in it only while its factors are opaque.
static void record_choice_of_factor(VvSteps *steps, VvTerm *condition, VvTerm *part, VvTerm *x) {
    VvTerm *outside = vv_raw_select(steps, condition, vv_raw_pair(steps, VV_TERM_PRODUCT, part, x), part);
    VvTerm *factor = vv_raw_select(steps, condition, x, vv_raw_constant(steps, 1));
    vv_begin_step(steps);
    vv_derive(steps, vv_equality(outside, vv_raw_pair(steps, VV_TERM_PRODUCT, part, factor)), false);
}

// c ? part op x : part, as part op (c ? x : identity), so that a conditional reduction stays flat. Else NULL.
static VvTerm *as_conditional_step(VvTerms *terms, VvTerm *condition, VvTerm *whole, VvTerm *part) {
    uint64_t identity = 0;
    VvTerm *scaled = NULL; // a product's constant factor stands outside it
    if (whole->kind == VV_TERM_LINEAR && whole->count == 1 && whole->imm[0] == 0 &&
        whole->args[0]->kind == VV_TERM_PRODUCT) {
        scaled = whole;
        whole = whole->args[0];
    }
    if (!has_identity(whole, &identity) || vv_term_is_constant(part) || terms->nesting >= VV_MAX_NESTING)
        return NULL;
    terms->nesting++;
    VvTerm *x = rest_of(terms, whole, part);
    if (x && scaled)
        x = vv_sym_affine(terms, x, scaled->factors[0], 0);
    if (x && (has_leaves_of(terms, condition, part) || (scaled && vv_sym_times(terms, part, x) != scaled)))
        x = NULL;
    VvTerm *step = x ? vv_sym_select(terms, condition, x, vv_sym_constant(terms, identity)) : NULL;
    VvTerm *result = step ? vv_sym_combine(terms, whole, (VvTerm *[]){part, step}, 2) : NULL;
    terms->nesting--;
    if (result && whole->kind == VV_TERM_PRODUCT)
        record_choice_of_factor(terms->steps, condition, part, x);
    if (result && whole->kind == VV_TERM_FLOAT)
        vv_cite_reordering(terms->steps,
                           VV_RAW(terms->steps, .kind = VV_TERM_FLOAT, .count = 2, .imm = {whole->imm[0]},
                                  .args = (VvTerm *[]){part, vv_sym_constant(terms, identity)}),
                           part);
    return result;
}

// A constant stays in its arm, unless the other takes any word away. Vector code makes such a choice apart
// from the total that the source has in both arms.
static bool moves_out(VvTerms *terms, const VvTerm *arm, VvTerm *rival) {
    return !vv_term_is_constant(arm) ||
           (arm->imm[0] != 0 && rival->range.span == UINT64_MAX && vv_rewrite_split(terms, rival).negated);
}

static uint64_t factor_in(const VvTerm *sum, const VvTerm *x) {
    for (uint32_t k = 0; k < sum->count; k++)
        if (sum->args[k] == x)
            return sum->factors[k];
    return 0;
}

// The summands that both have, if those may be any word, as a total or the ticker's count may. Else NULL.
static VvTerm *common_total(VvTerms *terms, const VvTerm *a, const VvTerm *b) {
    if (a->kind != VV_TERM_LINEAR || b->kind != VV_TERM_LINEAR)
        return NULL;
    vv_terms_tick(terms, a->count * b->count / 8);
    uint64_t *factors = VV_TERMS_NEW(terms, uint64_t, a->count);
    for (uint32_t k = 0; k < a->count; k++)
        factors[k] = a->factors[k] == factor_in(b, a->args[k]) ? a->factors[k] : 0;
    VvTerm *common = vv_sym_linear(terms, 0, a->args, factors, a->count);
    return common->range.span == UINT64_MAX ? common : NULL;
}

// A select in an arm, on the same condition, has no choice left. It may have become a minimum or a maximum.
static VvTerm *settled_arm(VvTerms *terms, VvTerm *condition, bool holds, VvTerm *arm) {
    if (arm->kind == VV_TERM_SELECT && arm->args[0] == condition)
        return arm->args[holds ? 1 : 2];
    if (!vv_term_is_extreme(arm) || arm->count != 2 || !is_comparison(condition))
        return arm;
    for (uint32_t k = 0; k < 2; k++)
        if (orders(terms, condition, arm->args[k], arm->args[!k], arm->imm[0]))
            return arm->args[holds == (arm->kind == VV_TERM_MIN) ? k : !k];
    return arm;
}

VvTerm *vv_rewrite_select(VvTerms *terms, VvTerm *condition, VvTerm *a, VvTerm *b) {
    condition = vv_sym_is_nonzero(terms, condition);
    if (vv_term_is_constant(condition) || a == b)
        return vv_term_is_value(condition, 0) ? b : a;
    VvTermChoice choice = vv_sym_as_choice(condition);
    if (!choice.condition)
        return select_node(terms, condition, a, b);
    condition = choice.condition;
    VvTerm *chosen = settled_arm(terms, condition, true, choice.if_true ? a : b);
    VvTerm *other = settled_arm(terms, condition, false, choice.if_false ? a : b);
    VvTerm *idiom = VV_SEARCH(terms, vv_search_with_default(terms, condition, chosen, other));
    if (!idiom && is_comparison(condition))
        idiom = VV_SEARCH(terms, as_extreme(terms, condition, unwrapped_arm(terms, condition, true, chosen),
                                            unwrapped_arm(terms, condition, false, other)));
    idiom = idiom ? idiom : VV_SEARCH(terms, as_conditional_step(terms, condition, chosen, other));
    idiom = idiom ? idiom
                  : VV_SEARCH(terms, as_conditional_step(terms, vv_sym_not(terms, condition), other, chosen));
    idiom = idiom ? idiom : vv_rewrite_chosen_load(terms, condition, chosen, other);
    if (idiom)
        return idiom;
    // A sum that both arms hold moves out, so that a conditional sum stays a sum.
    VvTerm *extra = vv_sym_minus(terms, chosen, other);
    VvTerm *zero = vv_sym_constant(terms, 0);
    if (vv_term_is_constant(extra))
        return vv_sym_plus(terms, other, vv_sym_choose(terms, condition, extra->imm[0], 0));
    if (moves_out(terms, other, chosen) &&
        vv_sym_summands(extra) + vv_sym_summands(other) == vv_sym_summands(chosen))
        return vv_sym_plus(terms, other, select_node(terms, condition, extra, zero));
    if (moves_out(terms, chosen, other) &&
        vv_sym_summands(extra) + vv_sym_summands(chosen) == vv_sym_summands(other))
        return vv_sym_plus(terms, chosen,
                           select_node(terms, condition, zero, vv_sym_minus(terms, other, chosen)));
    VvTerm *total = VV_SEARCH(terms, common_total(terms, chosen, other));
    if (!total)
        return select_node(terms, condition, chosen, other);
    chosen = vv_sym_minus(terms, chosen, total);
    return vv_sym_plus(terms, total,
                       vv_sym_select(terms, condition, chosen, vv_sym_minus(terms, other, total)));
}
