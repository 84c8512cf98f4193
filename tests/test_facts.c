// What the prover concludes from the facts of a path, against plain evaluation.
#include "tests/support/terms.h"

#include <cmocka.h>

// Returns whether the facts settle the sample, if it is a condition.
static bool check_against_facts(Pool *pool, Sample sample) {
    VvWordSet values = vv_facts_values(&pool->facts, sample.term);
    assert_true(vv_set_meets(&values, (VvInterval){sample.values[0], 0}));
    assert_int_equal(value_in(pool, vv_facts_simplify(&pool->facts, sample.term), 0), sample.values[0]);
    if (!vv_term_is_condition(sample.term) || vv_term_is_constant(sample.term))
        return false;
    VvTerm *truth = as_it_stands(pool, sample);
    assert_false(vv_facts_show(&pool->facts, vv_sym_not(&pool->terms, truth)));
    return vv_facts_show(&pool->facts, truth);
}

static void facts_show_only_what_holds(void **state) {
    uint32_t orderings_shown = 0;
    for (uint32_t round = 0; round < rounds(2000); round++) {
        Pool *pool = filled(state, round % 2 ? MIX_ALL : MIX_INDEXES, 40);
        VvFactsMark mark = vv_facts_mark(&pool->facts);
        Sample undone = comparison(pool, pick(pool), pick(pool));
        vv_facts_assume(&pool->facts, vv_sym_not(&pool->terms, as_it_stands(pool, undone)));
        vv_facts_simplify(&pool->facts, pick(pool).term);
        vv_facts_undo(&pool->facts, mark);
        assume_some(pool);
        for (uint32_t k = 0; k < pool->count; k++)
            check_against_facts(pool, pool->samples[k]);
        for (uint32_t k = 0; k < 4; k++) {
            orderings_shown += check_against_facts(pool, moved_ordering(pool));
            check_against_facts(pool, quotient_ordering(pool));
            check_against_facts(pool, converging_ordering(pool));
        }
    }
    assert_true(orderings_shown > 100);
}

static void a_difference_orders_two_values_only_if_it_cannot_wrap(void **state) {
    Pool *pool = emptied(state);
    VvTerms *terms = &pool->terms;
    VvTerm *i = vv_sym_unknown(terms, 64);
    VvTerm *j = vv_sym_unknown(terms, 64);
    VvTerm *after_four =
        vv_sym_less(terms, vv_sym_affine(terms, i, 1, 4), vv_sym_affine(terms, j, 1, (uint64_t)-4), true);
    VvTerm *after_five =
        vv_sym_less(terms, vv_sym_affine(terms, i, 1, 5), vv_sym_affine(terms, j, 1, (uint64_t)-5), true);
    vv_facts_assume(&pool->facts, vv_sym_in_range(terms, vv_sym_minus(terms, j, i), (VvInterval){10, 1000}));
    assert_false(vv_facts_show(&pool->facts, after_four));
    vv_facts_assume(&pool->facts, vv_sym_in_range(terms, i, vv_interval_of_bits(62, false)));
    vv_facts_assume(&pool->facts, vv_sym_in_range(terms, j, vv_interval_of_bits(62, false)));
    assert_true(vv_facts_show(&pool->facts, after_four));
    assert_false(vv_facts_show(&pool->facts, after_five));
}

static void a_shift_is_logical_only_if_its_operand_is_never_negative(void **state) {
    for (uint64_t below_zero = 0; below_zero <= 1; below_zero++) {
        Pool *pool = emptied(state);
        VvTerm *x = vv_sym_unknown(&pool->terms, 64);
        vv_facts_assume(&pool->facts, vv_sym_in_range(&pool->terms, x, (VvInterval){-below_zero, 1000}));
        assert_int_equal(
            vv_facts_simplify(&pool->facts, vv_sym_shift_by(&pool->terms, VV_TERM_ASHR, x, 3))->kind,
            below_zero ? VV_TERM_ASHR : VV_TERM_LSHR);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        POOL_TEST(facts_show_only_what_holds),
        POOL_TEST(a_difference_orders_two_values_only_if_it_cannot_wrap),
        POOL_TEST(a_shift_is_logical_only_if_its_operand_is_never_negative),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
