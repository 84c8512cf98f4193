// How the prover takes an equality apart: each way, beside a near miss.
#include "tests/support/terms.h"

#include <cmocka.h>

// x | y, written as the sum (x ^ y) + (x & y) if `disguised`.
static VvTerm *either(VvTerms *terms, VvTerm *x, VvTerm *y, bool disguised) {
    return disguised ? vv_sym_plus(terms, vv_sym_xor(terms, x, y), vv_sym_and(terms, x, y))
                     : vv_sym_or(terms, x, y);
}

static void long_reductions_are_proved_in_groups(void **state) {
    static const VvTermKind kinds[] = {VV_TERM_LINEAR, VV_TERM_XOR, VV_TERM_MAX, VV_TERM_PRODUCT};
    for (uint32_t k = 0; k < VV_COUNT(kinds); k++) {
        Pool *pool = emptied(state);
        VvTerm like = {.kind = kinds[k], .count = 2, .factors = (uint64_t[]){1, 1}};
        VvTerm *totals[3] = {vv_sym_unknown(&pool->terms, 64)};
        totals[1] = totals[2] = totals[0];
        for (uint32_t lane = 0; lane < 32; lane++) {
            VvTerm *x = vv_sym_unknown(&pool->terms, 8);
            VvTerm *y = vv_sym_unknown(&pool->terms, 8);
            VvTerm *items[] = {either(&pool->terms, x, y, false), either(&pool->terms, x, y, true),
                               lane == 20 ? vv_sym_plus(&pool->terms, x, y)
                                          : either(&pool->terms, x, y, true)};
            for (uint32_t side = 0; side < 3; side++)
                totals[side] = vv_sym_rebuild(&pool->terms, &like, (VvTerm *[]){totals[side], items[side]});
        }
        assert_true(vv_decide_equal(&pool->decider, totals[0], totals[1], 64));
        assert_false(vv_decide_equal(&pool->decider, totals[0], totals[2], 64));
    }
    assert_true(vv_solver_calls(((Pool *)*state)->decider.solver) < 64);
}

static void a_store_is_passed_over_only_if_it_must_miss(void **state) {
    for (uint64_t gap = 0; gap <= 1; gap++) {
        Pool *pool = emptied(state);
        VvTerms *terms = &pool->terms;
        VvTerm *i = vv_sym_unknown(terms, 32);
        VvTerm *j = vv_sym_unknown(terms, 32);
        VvTerm *old = vv_sym_unknown(terms, 32);
        VvTerm *distance = vv_sym_affine(terms, vv_sym_minus(terms, j, i), 4, 0);
        VvTerm *loaded = vv_sym_overlay(terms, old, 4, distance, vv_sym_unknown(terms, 32), 4);
        vv_facts_assume(&pool->facts, vv_sym_less(terms, i, vv_sym_affine(terms, j, 1, 1 - gap), true));
        assert_int_equal(vv_decide_equal(&pool->decider, loaded, old, 32), gap);
    }
}

static void a_narrow_product_stands_only_for_the_low_bits_of_a_wide_one(void **state) {
    Pool *pool = emptied(state);
    VvTerms *terms = &pool->terms;
    VvTerm *x = vv_sym_unknown(terms, 8);
    VvTerm *y = vv_sym_unknown(terms, 32);
    VvTerm *sum = vv_sym_plus(terms, x, vv_sym_unknown(terms, 8));
    VvTerm *wide = vv_sym_times(terms, x, vv_sym_wrap(terms, y, 32, true));
    VvTerm *chosen =
        vv_sym_select(terms, vv_sym_less(terms, wide, sum, true), vv_sym_times(terms, x, y), sum);
    assert_true(vv_decide_equal(&pool->decider, vv_sym_min(terms, wide, sum, true), chosen, 32));
    assert_false(vv_decide_equal(&pool->decider, vv_sym_min(terms, wide, sum, true), chosen, 33));
}

static void a_constant_may_stand_inside_a_product_or_outside(void **state) {
    VvTerms *terms = &emptied(state)->terms;
    VvTerm *sum = vv_sym_affine(
        terms, vv_sym_plus(terms, vv_sym_unknown(terms, 64), vv_sym_unknown(terms, 64)), 1, 100);
    VvTerm *other = vv_sym_unknown(terms, 64);
    VvTerm *outside = vv_sym_affine(terms, vv_sym_times(terms, sum, other), 7, 0);
    VvTerm *inside = vv_sym_times(terms, vv_sym_low_bits(terms, vv_sym_affine(terms, sum, 7, 0), 8), other);
    assert_true(vv_same_but_for_scaling(terms, outside, inside, 8));
    assert_false(vv_same_but_for_scaling(terms, outside, inside, 9));
}

// Lanes compare without sign as `max(x, y) == y`, on items that are not extended.
static void a_comparison_in_lanes_is_that_of_the_source(void **state) {
    VvTerms *terms = &emptied(state)->terms;
    VvTerm *x = vv_sym_unknown(terms, 16);
    VvTerm *y = vv_sym_max(terms, vv_sym_unknown(terms, 16), vv_sym_unknown(terms, 16), false);
    VvTerm *in_lanes = vv_sym_not(terms, vv_sym_equal(terms, vv_sym_max(terms, x, y, false), y));
    VvTerm *wide_x = vv_sym_wrap(terms, x, 16, true);
    VvTerm *wide_y = vv_sym_wrap(terms, y, 16, true);
    assert_ptr_equal(in_lanes, vv_sym_less(terms, wide_y, wide_x, false));
    assert_ptr_not_equal(in_lanes, vv_sym_less(terms, wide_y, wide_x, true));
}

static void a_conditional_product_may_have_a_constant_factor(void **state) {
    VvTerms *terms = &emptied(state)->terms;
    VvTerm *total = vv_sym_unknown(terms, 64);
    VvTerm *item = vv_sym_affine(terms, vv_sym_unknown(terms, 8), 2, 0);
    VvTerm *condition = vv_sym_is_zero(terms, vv_sym_unknown(terms, 8));
    VvTerm *factor = vv_sym_select(terms, condition, item, vv_sym_constant(terms, 1));
    assert_ptr_equal(vv_sym_select(terms, condition, vv_sym_times(terms, total, item), total),
                     vv_sym_times(terms, total, factor));
}

static void unequal_terms_are_never_decided_equal(void **state) {
    for (uint32_t round = 0; round < rounds(20); round++) {
        // Two terms of one build, over unknowns that differ in one place.
        Pool *pool = filled(state, MIX_SOLVABLE, 9);
        Sample a = pick(pool);
        Sample b = pick(pool);
        for (uint32_t depth = 0; depth < 2; depth++) {
            Sample args[] = {a, pick(pool), pick(pool)};
            VvTerm shape = random_shape(pool, any_of(pool, VV_TERM_AND, VV_TERM_FLOAT), args);
            a = make(pool, shape, args);
            args[0] = b;
            b = make(pool, shape, args);
        }
        assume_some(pool);
        uint32_t bits = 8U << below(pool, 4);
        if ((a.values[0] ^ b.values[0]) & vv_word_low_mask(bits))
            assert_false(vv_decide_equal(&pool->decider, a.term, b.term, bits));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        POOL_TEST(long_reductions_are_proved_in_groups),
        POOL_TEST(a_store_is_passed_over_only_if_it_must_miss),
        POOL_TEST(a_narrow_product_stands_only_for_the_low_bits_of_a_wide_one),
        POOL_TEST(a_constant_may_stand_inside_a_product_or_outside),
        POOL_TEST(a_comparison_in_lanes_is_that_of_the_source),
        POOL_TEST(a_conditional_product_may_have_a_constant_factor),
        POOL_TEST(unequal_terms_are_never_decided_equal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
