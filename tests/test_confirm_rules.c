/* The rules of oracle/symbolic, with confirmation as their only judge: no test here says what a rule must not
 * answer. The directed tests put a rule on each side of its side condition, and catch the planted faults. */
#include "oracle/prove/report.h"
#include "oracle/prove/results.h"
#include "tests/support/terms.h"

#include <cmocka.h>

enum { SECONDS = 300 };

static VvConfirmer *confirmer;
static uint64_t steps_confirmed;
static uint64_t steps_left;

static int open_recording_pool(void **state) {
    open_pool(state);
    ((Pool *)*state)->records_steps = true;
    confirmer = vv_confirmer_new(NULL);
    steps_confirmed = steps_left = 0;
    return 0;
}

static int close_recording_pool(void **state) {
    vv_confirmer_free(confirmer);
    return close_pool(state);
}

#define RULES_TEST(test) cmocka_unit_test_setup_teardown(test, open_recording_pool, close_recording_pool)

static VvConfirmation confirmation_of(Pool *pool) {
    return vv_confirm(confirmer, &pool->arena, (VvRecords){&pool->terms.steps, 1, 1}, SECONDS);
}

// ci/faults looks for the words "Z3 refutes".
static void try_to_confirm(Pool *pool) {
    VvConfirmation confirmation = confirmation_of(pool);
    if (confirmation.refuted)
        fail_msg("Z3 refutes a step:\n%s", confirmation.refuted);
    steps_confirmed += confirmation.confirmed;
    steps_left += confirmation.steps - confirmation.confirmed;
}

static void confirm(Pool *pool) {
    try_to_confirm(pool);
    assert_int_equal(steps_left, 0);
}

// In a long run, a few steps with random 64-bit multipliers are beyond Z3.
static void expect_confirmed(uint32_t least) {
    assert_in_range(steps_confirmed, rounds(least), UINT64_MAX);
    assert_in_range(steps_left, 0, steps_confirmed / 5000);
}

// What has been asked so far needs no confirming, unless a later answer rests on it.
static void waive_obligations(Pool *pool) {
    VvSteps *steps = pool->terms.steps;
    VV_FOR_EACH (step, steps->obligations)
        (*step)->standing = VV_UNUSED;
    steps->needed = steps->obligations.count = 0;
}

static void grant(Pool *pool, bool any_nan) {
    pool->terms.any_nan = pool->terms.steps->any_nan = any_nan;
    pool->terms.any_times_one = pool->terms.steps->any_times_one = any_nan;
}

// Random terms.

static void random_rewrites(void **state) {
    for (uint32_t round = 0; round < rounds(20); round++) {
        Pool *pool = filled(state, MIX_ALL, 20);
        VvTerms *terms = &pool->terms;
        VvTerm *a = pick(pool).term;
        VvTerm *b = pick(pool).term;
        VvByte bytes[] = {{a, below(pool, 8)}, {b, below(pool, 7)}, {b, below(pool, 8)}};
        vv_sym_low_bits(terms, a, 1 + below(pool, 64));
        vv_sym_split(terms, b);
        vv_sym_join_bytes(terms, bytes, 1 + below(pool, 3));
        vv_sym_choose_byte(terms, any_of(pool, VV_TERM_AND, VV_TERM_XOR), bytes[0], bytes[1], &bytes[2]);
        vv_sym_equal_by_lanes(terms, a, b);
        vv_sym_flat_conjunction(terms,
                                vv_sym_and(terms, vv_sym_is_zero(terms, a), vv_sym_is_nonzero(terms, b)));
        try_to_confirm(pool);
    }
    expect_confirmed(200);
}

static void random_float_rewrites(void **state) {
    static const uint64_t constants[] = {0, VV_SIGN_BIT, VV_MIDDLE, UINT64_C(0x3FF0000000000000),
                                         UINT64_C(0x7FF0000000000001)};
    for (uint32_t round = 0; round < rounds(24); round++) {
        Pool *pool = filled(state, MIX_INDEXES, UNKNOWNS);
        grant(pool, round & 1);
        pool->samples[pool->count++] = constant(pool, VV_PICK(&pool->random, constants));
        while (pool->count < 16) {
            Sample args[] = {pick(pool), pick(pool), pick(pool)};
            VvTerm shape = random_shape(pool, one_in(pool, 6) ? VV_TERM_SELECT : VV_TERM_FLOAT, args);
            if (shape.kind == VV_TERM_FLOAT && one_in(pool, 2))
                shape.imm[0] = shape.count == 1 ? VV_FP_FROM_SINGLE + below(pool, 2) : below(pool, VV_FP_DIV);
            Sample made = make(pool, shape, args);
            pool->samples[pool->count++] = made;
        }
        VvTerm *goal = NULL;
        vv_same_result(&pool->decider, round & 2, pick(pool).term, pick(pool).term, 64, &goal);
        try_to_confirm(pool);
    }
    expect_confirmed(50);
}

static void random_facts(void **state) {
    uint32_t shown = 0;
    for (uint32_t round = 0; round < rounds(20); round++) {
        Pool *pool = filled(state, round % 2 ? MIX_ALL : MIX_INDEXES, 18);
        VvFactsMark mark = vv_facts_mark(&pool->facts);
        vv_facts_assume(&pool->facts, comparison(pool, pick(pool), pick(pool)).term);
        vv_facts_simplify(&pool->facts, pick(pool).term);
        vv_facts_undo(&pool->facts, mark);
        assume_some(pool);
        Sample questions[] = {moved_ordering(pool), quotient_ordering(pool), converging_ordering(pool)};
        waive_obligations(pool);
        for (uint32_t k = 0; k < VV_COUNT(questions); k++) {
            shown += !vv_term_is_constant(questions[k].term) &&
                     (vv_facts_show(&pool->facts, questions[k].term) ||
                      vv_facts_show(&pool->facts, vv_sym_not(&pool->terms, questions[k].term)));
            vv_facts_values(&pool->facts, pick(pool).term);
            vv_facts_simplify(&pool->facts, pick(pool).term);
        }
        try_to_confirm(pool);
    }
    assert_in_range(shown, rounds(5), UINT32_MAX);
    expect_confirmed(200);
}

static void random_decisions(void **state) {
    uint32_t decided = 0;
    for (uint32_t round = 0; round < rounds(12); round++) {
        // Two terms of one build, over values that are equal in their low bits or by a fact.
        Pool *pool = filled(state, MIX_SOLVABLE, 10);
        Sample a = pick(pool);
        Sample b = round % 2 ? narrow(pool, a) : pick(pool);
        if (round % 2 == 0)
            vv_facts_assume(&pool->facts, vv_sym_equal(&pool->terms, a.term, b.term));
        Sample args[] = {a, pick(pool), pick(pool)};
        VvTerm shape = random_shape(pool, any_of(pool, VV_TERM_AND, VV_TERM_FLOAT), args);
        a = make(pool, shape, args);
        args[0] = b;
        b = make(pool, shape, args);
        assume_some(pool);
        waive_obligations(pool);
        decided += a.term != b.term && vv_decide_equal(&pool->decider, a.term, b.term, 8U << below(pool, 4));
        vv_decide(&pool->decider, as_it_stands(pool, comparison(pool, a, b)));
        try_to_confirm(pool);
    }
    expect_confirmed(100);
    assert_in_range(decided, rounds(3), UINT32_MAX);
}

// Rewrites and ranges, beside their side conditions.

static VvTerm *number(Pool *pool, int64_t value) {
    return vv_sym_constant(&pool->terms, (uint64_t)value);
}

static VvTerm *any_word(Pool *pool) {
    return vv_sym_unknown(&pool->terms, 64);
}

static VvTerm *any_signed(Pool *pool, uint32_t bits) {
    return vv_sym_wrap(&pool->terms, any_word(pool), bits, true);
}

static VvTerm *between(Pool *pool, VvTerm *x, int64_t first, int64_t last) {
    return vv_sym_in_range(&pool->terms, x, (VvInterval){(uint64_t)first, (uint64_t)last - (uint64_t)first});
}

// The range of this minimum wraps round, so it does not show that the lower limit always wins.
static void a_clamp_whose_limits_cross(void **state) {
    Pool *pool = emptied(state);
    VvTerm *capped = vv_sym_min(&pool->terms, any_signed(pool, 8), number(pool, -1000), false);
    assert_int_equal(vv_sym_max(&pool->terms, capped, number(pool, -1001), false)->kind, VV_TERM_MIN);
    vv_sym_max(&pool->terms, capped, number(pool, -999), false);
    confirm(pool);
}

static void a_shifted_sum_that_may_carry(void **state) {
    Pool *pool = emptied(state);
    VvTerms *terms = &pool->terms;
    VvTerm *high = vv_sym_unknown(terms, 8);
    VvTerm *both = vv_sym_plus(terms, vv_sym_affine(terms, high, 256, 0), vv_sym_unknown(terms, 8));
    assert_ptr_equal(vv_sym_shift_by(terms, VV_TERM_LSHR, both, 8), high);
    vv_sym_shift_by(terms, VV_TERM_LSHR, vv_sym_affine(terms, both, 1, 1), 8);
    confirm(pool);
}

static void a_wrap_under_a_wider_one(void **state) {
    Pool *pool = emptied(state);
    VvTerm *x = any_signed(pool, 16);
    assert_ptr_equal(vv_sym_low_bits(&pool->terms, x, 16), x->args[0]);
    vv_sym_low_bits(&pool->terms, x, 17);
    confirm(pool);
}

static void a_comparison_whose_difference_may_overflow(void **state) {
    Pool *pool = emptied(state);
    assert_int_not_equal(vv_sym_less(&pool->terms, any_signed(pool, 63), any_signed(pool, 63), true)->kind,
                         VV_TERM_LESS);
    vv_sym_less(&pool->terms, any_signed(pool, 63), any_word(pool), true);
    confirm(pool);
}

static void ranges_at_their_ends(void **state) {
    Pool *pool = emptied(state);
    VvTerms *terms = &pool->terms;
    VvTerm *x = any_signed(pool, 8);
    VvTerm *nearly_any = vv_sym_plus(terms, vv_sym_unknown(terms, 63), vv_sym_unknown(terms, 63));
    between(pool, vv_sym_plus(terms, nearly_any, x), 1000, 1000);
    vv_sym_and(terms, x, number(pool, 256));
    assert_true(vv_term_is_value(between(pool, vv_sym_times(terms, x, x), -1, -1), 0));
    between(pool, vv_sym_times(terms, x, any_signed(pool, 8)), -1, -1);
    confirm(pool);
}

static void operations_on_constants(void **state) {
    Pool *pool = emptied(state);
    for (VvTermKind kind = VV_TERM_PRODUCT; kind <= VV_TERM_OVERLAY; kind++) {
        Sample args[] = {constant(pool, (uint64_t)-12345), constant(pool, 3), constant(pool, 77)};
        VvTerm shape = random_shape(pool, kind, args);
        args[1] = constant(pool, 3);
        assert_true(vv_term_is_constant(make(pool, shape, args).term));
    }
    confirm(pool);
}

static void quotients_by_constants_and_of_doubles(void **state) {
    static const int64_t divisors[] = {1, -1, 8, 7, -10, INT64_MAX, INT64_MIN};
    Pool *pool = emptied(state);
    VvTerms *terms = &pool->terms;
    for (uint32_t k = 0; k < 2 * VV_COUNT(divisors); k++) {
        vv_sym_quotient_as_coded(terms, any_word(pool), number(pool, divisors[k / 2]), k % 2);
        vv_sym_quotient(terms, any_signed(pool, 16), number(pool, divisors[k / 2]), k % 2);
    }
    vv_sym_quotient(terms, vv_sym_unknown(terms, 63), vv_sym_unknown(terms, 8), false);
    vv_sym_quotient(terms, any_word(pool), vv_sym_unknown(terms, 8), false);
    VvTerm *y = vv_sym_float1(terms, VV_FP_FROM_INT, any_signed(pool, 8));
    for (uint32_t bits = 52; bits <= 60; bits += 8) {
        VvTerm *ratio =
            vv_sym_float2(terms, VV_FP_DIV, vv_sym_float1(terms, VV_FP_FROM_INT, any_signed(pool, bits)), y);
        vv_sym_float1(terms, VV_FP_TO_INT, ratio);
    }
    confirm(pool);
}

static void a_product_that_grows_only_if_a_condition_holds(void **state) {
    Pool *pool = emptied(state);
    VvTerms *terms = &pool->terms;
    VvTerm *condition = vv_sym_unknown(terms, 1);
    VvTerm *factor = vv_sym_times(terms, any_word(pool), any_word(pool));
    VvTerm *total = vv_sym_xor(terms, any_word(pool), any_word(pool));
    assert_int_equal(vv_sym_select(terms, condition, total, vv_sym_times(terms, total, factor))->kind,
                     VV_TERM_PRODUCT);
    confirm(pool);
}

static void float_laws_with_and_without_permission(void **state) {
    for (int any_nan = 0; any_nan <= 1; any_nan++) {
        Pool *pool = emptied(state);
        VvTerms *terms = &pool->terms;
        grant(pool, any_nan);
        VvTerm *x = any_word(pool);
        VvTerm *y = any_word(pool);
        VvTerm *sum = vv_sym_float2(terms, VV_FP_ADD, x, y);
        assert_true(vv_sym_float2(terms, VV_FP_ADD, y, x) == sum || !any_nan);
        vv_sym_float2(terms, VV_FP_DIV, y, x);
        vv_sym_float2(terms, VV_FP_SUB, x, y);
        vv_sym_float2(terms, VV_FP_ADD, sum, y);
        vv_sym_float2(terms, VV_FP_SUM, vv_sym_float2(terms, VV_FP_SUM, x, y), y);
        vv_sym_float1(terms, VV_FP_TO_SINGLE, vv_sym_float1(terms, VV_FP_FROM_SINGLE, x));
        confirm(pool);
    }
}

// Facts.

// A step is false only for values that pass these, which Z3 cannot find: to it they are opaque.
static void assume_float_guards(Pool *pool) {
    VvTerms *terms = &pool->terms;
    VvTerm *base = any_word(pool);
    VvTerm *limit = number(pool, VV_FLOAT_ONE);
    for (uint64_t lane = 0; lane < 16; lane++) {
        VvTerm *item = vv_sym_first_memory(terms, 0, vv_sym_affine(terms, base, 1, 8 * lane), 8);
        vv_facts_assume(&pool->facts, vv_sym_float2(terms, VV_FP_LT, limit, item));
    }
}

static void an_ordering_moved_by_all_its_slack(void **state) {
    Pool *pool = emptied(state);
    VvTerms *terms = &pool->terms;
    VvTerm *i = any_word(pool);
    VvTerm *n = any_word(pool);
    assume_float_guards(pool);
    vv_facts_assume(&pool->facts, vv_sym_less(terms, i, n, true));
    vv_facts_assume(&pool->facts, between(pool, vv_sym_minus(terms, n, i), 4, -1));
    assert_true(vv_facts_show(&pool->facts, vv_sym_less(terms, vv_sym_affine(terms, i, 1, 3), n, true)));
    vv_facts_show(&pool->facts, vv_sym_less(terms, vv_sym_affine(terms, i, 1, 4), n, true));
    confirm(pool);
}

static void a_store_that_ends_in_the_first_byte_of_a_load(void **state) {
    for (int64_t nearest = -4; nearest <= -3; nearest++) {
        Pool *pool = emptied(state);
        VvTerm *old = vv_sym_unknown(&pool->terms, 32);
        VvTerm *distance = any_word(pool);
        VvTerm *loaded = vv_sym_overlay(&pool->terms, old, 4, distance, any_word(pool), 4);
        vv_facts_assume(&pool->facts, between(pool, distance, -100, nearest));
        assert_true(vv_facts_simplify(&pool->facts, loaded) == old || nearest == -3);
        confirm(pool);
    }
}

static void a_fact_of_a_path_that_has_ended(void **state) {
    Pool *pool = emptied(state);
    VvTerm *x = any_word(pool);
    VvFactsMark mark = vv_facts_mark(&pool->facts);
    vv_facts_assume(&pool->facts, between(pool, x, 5, 10));
    assert_true(vv_facts_show(&pool->facts, between(pool, x, 1, 20)));
    vv_facts_undo(&pool->facts, mark);
    vv_facts_show(&pool->facts, between(pool, x, 1, 20));
    confirm(pool);
}

// Decisions.

static void a_conjunction_with_one_open_part(void **state) {
    Pool *pool = emptied(state);
    VvTerm *open = between(pool, any_word(pool), 5, 10);
    VvTerm *known = between(pool, any_word(pool), 5, 10);
    VvTerm *both = vv_sym_and(&pool->terms, open, known);
    vv_facts_assume(&pool->facts, known);
    vv_decide(&pool->decider, both);
    vv_facts_assume(&pool->facts, open);
    assert_true(vv_decide(&pool->decider, both));
    confirm(pool);
}

static void a_chain_with_one_link_that_may_change_it(void **state) {
    Pool *pool = emptied(state);
    VvTerm *start = any_word(pool);
    VvTerm *chain = start;
    VvTerm *changes = NULL;
    for (uint32_t k = 0; k < 3; k++) {
        if (changes)
            vv_facts_assume(&pool->facts, vv_sym_not(&pool->terms, changes));
        changes = between(pool, any_word(pool), 5, 10);
        chain = vv_sym_select(&pool->terms, changes, any_word(pool), chain);
    }
    vv_decide_equal(&pool->decider, chain, start, 64);
    vv_facts_assume(&pool->facts, vv_sym_not(&pool->terms, changes));
    assert_true(vv_decide_equal(&pool->decider, chain, start, 64));
    confirm(pool);
}

static void a_search_with_one_lane_of_another_condition(void **state) {
    Pool *pool = emptied(state);
    VvTerms *terms = &pool->terms;
    VvTerm *index = any_word(pool);
    VvTerm *start = any_word(pool);
    VvTerm *chains[] = {start, start};
    VvTerm *bits = vv_sym_constant(terms, 0);
    for (uint32_t k = 0; k < 3; k++) {
        VvTerm *item = any_word(pool);
        bits = vv_sym_or(terms, bits, vv_sym_choose(terms, between(pool, item, 5, 10), 1u << k, 0));
        for (uint32_t is_off = 0; is_off <= 1; is_off++)
            chains[is_off] = vv_sym_select(terms, between(pool, item, 5, is_off && k == 2 ? 11 : 10),
                                           vv_sym_affine(terms, index, 1, k), chains[is_off]);
    }
    VvTerm *found = vv_sym_select(terms, vv_sym_is_zero(terms, bits), start,
                                  vv_sym_plus(terms, index, vv_sym_set_bits(terms, VV_BITS_HIGHEST, bits)));
    assert_true(vv_decide_equal(&pool->decider, chains[0], found, 64));
    vv_decide_equal(&pool->decider, chains[1], found, 64);
    confirm(pool);
}

static void parts_that_agree_on_every_sample(void **state) {
    Pool *pool = emptied(state);
    VvTerms *terms = &pool->terms;
    VvTerm *x = any_word(pool);
    VvTerm *y = any_word(pool);
    VvTerm *either = vv_sym_or(terms, x, y);
    VvTerm *same = vv_sym_plus(terms, vv_sym_xor(terms, x, y), vv_sym_and(terms, x, y));
    VvTerm *nearly = vv_sym_select(terms, between(pool, x, 123456789, 123456789), y, either);
    VvTerm *factor = any_word(pool);
    VvTerm *wanted = vv_sym_times(terms, either, factor);
    assert_true(vv_decide_equal(&pool->decider, wanted, vv_sym_times(terms, same, factor), 64));
    vv_decide_equal(&pool->decider, wanted, vv_sym_times(terms, nearly, factor), 64);
    confirm(pool);
}

static void an_odd_number_taken_out_of_a_product(void **state) {
    const uint64_t third = UINT64_C(0xAAAAAAAAAAAAAAAB); // 3 times this is 1
    Pool *pool = emptied(state);
    VvTerms *terms = &pool->terms;
    VvTerm *x = any_word(pool);
    VvTerm *y = any_word(pool);
    VvTerm *inside = vv_sym_times(terms, vv_sym_affine(terms, x, 3, 1), y);
    VvTerm *divided = vv_sym_times(terms, vv_sym_affine(terms, x, 1, third), y);
    vv_decide_equal(&pool->decider, inside, divided, 64);
    assert_true(vv_decide_equal(&pool->decider, inside, vv_sym_affine(terms, divided, 3, 0), 64));
    confirm(pool);
}

// Whether the rules find that the two cannot both hold. A further fact keeps guesses from answering for Z3.
static bool exclude_each_other(Pool *pool, VvTerm *a, VvTerm *b) {
    VvFactsMark mark = vv_facts_mark(&pool->facts);
    VvTerm *sum = vv_sym_plus(&pool->terms, any_word(pool), any_word(pool));
    vv_facts_assume(&pool->facts, between(pool, sum, 123456789, 123456789));
    vv_facts_assume(&pool->facts, a);
    vv_facts_assume(&pool->facts, b);
    bool is_impossible = vv_decide_impossible(&pool->decider);
    vv_facts_undo(&pool->facts, mark);
    return is_impossible;
}

static void queries_that_differ_only_in_signedness(void **state) {
    Pool *pool = emptied(state);
    VvTerms *terms = &pool->terms;
    VvTerm *x = any_word(pool);
    VvTerm *y = any_word(pool);
    VvTerm *is_less = vv_sym_less(terms, x, y, true);
    assert_true(exclude_each_other(pool, is_less, vv_sym_less(terms, y, x, true)));
    exclude_each_other(pool, is_less, vv_sym_less(terms, y, x, false));
    confirm(pool);
}

static void a_query_in_which_a_range_check_fails(void **state) {
    Pool *pool = emptied(state);
    VvTerms *terms = &pool->terms;
    VvTerm *x = any_word(pool);
    VvTerm *is_small = between(pool, x, 1, 100);
    VvTerm *wraps = vv_sym_less(terms, vv_sym_affine(terms, x, 1, 200), x, true);
    exclude_each_other(pool, vv_sym_not(terms, is_small), wraps);
    assert_true(exclude_each_other(pool, is_small, wraps));
    confirm(pool);
}

static void a_query_with_float_operands_swapped(void **state) {
    Pool *pool = emptied(state);
    VvTerms *terms = &pool->terms;
    VvTerm *x = any_word(pool);
    VvTerm *y = any_word(pool);
    VvTerm *is_less = vv_sym_float2(terms, VV_FP_LT, x, y);
    exclude_each_other(pool, is_less, vv_sym_not(terms, vv_sym_float2(terms, VV_FP_LT, y, x)));
    assert_true(exclude_each_other(pool, vv_sym_and(terms, is_less, vv_sym_equal(terms, x, y)),
                                   vv_sym_not(terms, vv_sym_float2(terms, VV_FP_LT, y, x))));
    confirm(pool);
}

// To undo a hash is more than the rules allow Z3 for a guess.
static void a_query_that_z3_gives_up(void **state) {
    const uint64_t factor = 0x9E3779B9;
    const uint64_t secret = 0xBEEF;
    Pool *pool = emptied(state);
    VvTerms *terms = &pool->terms;
    VvTerm *scaled = vv_sym_affine(terms, vv_sym_unknown(terms, 16), factor, 0);
    VvTerm *hash = vv_sym_xor(terms, scaled, vv_sym_shift_by(terms, VV_TERM_LSHR, scaled, 7));
    int64_t wanted = (int64_t)(secret * factor ^ secret * factor >> 7);
    vv_facts_assume(&pool->facts, between(pool, hash, wanted, wanted));
    vv_decide_impossible(&pool->decider);
    confirm(pool);
}

// The search for a counterexample itself, on steps that no lemma confirms.

typedef enum FloatClaim { TRUE_BY_NO_LAW, PLAINLY_FALSE, FALSE_OF_NANS, FALSE_IF_ROUNDED } FloatClaim;

static VvTerm *raw_float(Pool *pool, VvFloatOp op, VvTerm *a, VvTerm *b) {
    return VV_RAW(pool->terms.steps, .kind = VV_TERM_FLOAT, .count = 2, .imm = {op},
                  .args = (VvTerm *[]){a, b});
}

static bool is_refuted(void **state, FloatClaim which, bool any_nan, VvFloatOp add) {
    Pool *pool = emptied(state);
    grant(pool, any_nan);
    assume_float_guards(pool);
    VvTerm *x = any_word(pool);
    VvTerm *y = any_word(pool);
    VvTerm *two = number(pool, (int64_t)vv_double_bits(2));
    VvTerm *large = number(pool, (int64_t)VV_HIGH_START);
    VvTerm *sum = raw_float(pool, add, x, y);
    VvTerm *back = raw_float(pool, VV_FP_SUB, raw_float(pool, add, x, large), large);
    VvClaim claims[] = {[TRUE_BY_NO_LAW] =
                            vv_equality(raw_float(pool, add, x, x), raw_float(pool, VV_FP_MUL, x, two)),
                        [PLAINLY_FALSE] = vv_equality(sum, raw_float(pool, add, x, x)),
                        [FALSE_OF_NANS] = vv_equality(sum, raw_float(pool, add, y, x)),
                        [FALSE_IF_ROUNDED] = vv_equality(back, raw_float(pool, add, x, number(pool, 0)))};
    vv_begin_step(pool->terms.steps);
    vv_conclude(pool->terms.steps, claims[which], true);
    VvConfirmation confirmation = confirmation_of(pool);
    assert_false(vv_is_confirmed(&confirmation));
    return confirmation.refuted;
}

static void a_step_is_refuted_only_if_no_assumption_excuses_it(void **state) {
    for (uint32_t granted = 0; granted < 4; granted++) {
        bool any_nan = granted & 1;
        VvFloatOp add = granted & 2 ? VV_FP_SUM : VV_FP_ADD;
        assert_false(is_refuted(state, TRUE_BY_NO_LAW, any_nan, add));
        assert_true(is_refuted(state, PLAINLY_FALSE, any_nan, add));
        assert_int_equal(is_refuted(state, FALSE_OF_NANS, any_nan, add), !granted);
        assert_int_equal(is_refuted(state, FALSE_IF_ROUNDED, any_nan, add), add == VV_FP_ADD);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RULES_TEST(random_rewrites),
        RULES_TEST(random_float_rewrites),
        RULES_TEST(random_facts),
        RULES_TEST(random_decisions),
        RULES_TEST(a_clamp_whose_limits_cross),
        RULES_TEST(a_shifted_sum_that_may_carry),
        RULES_TEST(a_wrap_under_a_wider_one),
        RULES_TEST(a_comparison_whose_difference_may_overflow),
        RULES_TEST(ranges_at_their_ends),
        RULES_TEST(operations_on_constants),
        RULES_TEST(quotients_by_constants_and_of_doubles),
        RULES_TEST(a_product_that_grows_only_if_a_condition_holds),
        RULES_TEST(float_laws_with_and_without_permission),
        RULES_TEST(an_ordering_moved_by_all_its_slack),
        RULES_TEST(a_store_that_ends_in_the_first_byte_of_a_load),
        RULES_TEST(a_fact_of_a_path_that_has_ended),
        RULES_TEST(a_conjunction_with_one_open_part),
        RULES_TEST(a_chain_with_one_link_that_may_change_it),
        RULES_TEST(a_search_with_one_lane_of_another_condition),
        RULES_TEST(parts_that_agree_on_every_sample),
        RULES_TEST(an_odd_number_taken_out_of_a_product),
        RULES_TEST(queries_that_differ_only_in_signedness),
        RULES_TEST(a_query_in_which_a_range_check_fails),
        RULES_TEST(a_query_with_float_operands_swapped),
        RULES_TEST(a_query_that_z3_gives_up),
        RULES_TEST(a_step_is_refuted_only_if_no_assumption_excuses_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
