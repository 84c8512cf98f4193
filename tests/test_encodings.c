// Both encodings of terms for Z3, against plain evaluation.
#include "tests/support/terms.h"

#include <cmocka.h>

static bool is_exact_in(Pool *pool, VvTerm *term, VvTheory theory) {
    VvTermList cone = vv_cone_of(&pool->terms, term);
    VV_FOR_EACH (node, cone)
        if (theory == VV_THEORY_INTEGERS ? !vv_suits_integers(*node)
                                         : (*node)->kind == VV_TERM_FLOAT || vv_divides_by_unknown(*node))
            return false;
    return true;
}

// With no rewriting.
static void require_in(Pool *pool, VvQuery *query, VvTerm *term, VvInterval range) {
    VvTerm shape = {.kind = VV_TERM_IN, .count = 1, .args = &term, .imm = {range.low, range.span}};
    *VV_PUSH(&pool->arena, query->conditions) = vv_term_intern(&pool->terms, &shape);
}

/* Whether the sample can have its value in world 0, or any other, once the unknowns have theirs. An encoding
 * uses what range checks say of a term, so each unknown gets a loose one, and is pinned by way of its
 * negation. */
static VvAnswer ask(Pool *pool, VvTheory theory, Sample sample, bool right_value) {
    VvQuery query = {.theory = theory, .effort = 1000000};
    for (uint32_t k = 0; k < UNKNOWNS; k++) {
        Sample unknown = pool->samples[k];
        require_in(pool, &query, unknown.term, range_around(pool, unknown));
        require_in(pool, &query, vv_sym_affine(&pool->terms, unknown.term, UINT64_MAX, 0),
                   (VvInterval){-unknown.values[0], 0});
    }
    VvInterval range = {sample.values[0], 0};
    require_in(pool, &query, sample.term, right_value ? range : vv_interval_complement(range));
    return vv_solve(pool->decider.solver, &pool->terms, &query);
}

static void both_encodings_give_each_term_its_value(void **state) {
    uint32_t pinned = 0;
    for (uint32_t round = 0; round < rounds(120); round++) {
        VvTheory theory = round % 2 ? VV_THEORY_BITS : VV_THEORY_INTEGERS;
        Pool *pool = filled(state, MIX_ALL, 12);
        Sample sample = pool->samples[pool->count - 1];
        assert_int_not_equal(ask(pool, theory, sample, true), VV_ANSWER_IMPOSSIBLE);
        VvAnswer other = ask(pool, theory, sample, false);
        assert_false(other == VV_ANSWER_POSSIBLE && is_exact_in(pool, sample.term, theory));
        pinned += other == VV_ANSWER_IMPOSSIBLE;
    }
    assert_true(pinned > rounds(60));
}

// The shapes that an encoding has a way of its own for, and their neighbours: a test of a difference, and
// fields side by side.
static Sample specially_encoded(Pool *pool) {
    Sample a = one_in(pool, 4) ? pool->samples[0] : narrow(pool, pool->samples[0]);
    Sample b = one_in(pool, 4) ? pool->samples[1] : narrow(pool, pool->samples[1]);
    if (one_in(pool, 3))
        return combine(pool, a, one_in(pool, 2) ? UINT64_C(128) << below(pool, 3) : odd_word(pool),
                       one_in(pool, 3) ? comparison(pool, a, b) : b, below(pool, 2));
    Sample difference = combine(pool, a, UINT64_MAX, b, 0);
    VvInterval all = difference.term->range;
    uint64_t low = below(pool, 3);
    uint64_t spans[] = {
        0, 1, all.low + all.span - low, all.low + all.span - low - 1, INT64_MAX, UINT64_MAX - 1};
    return make(pool, (VvTerm){.kind = VV_TERM_IN, .count = 1, .imm = {low, VV_PICK(&pool->random, spans)}},
                &difference);
}

static void special_encodings_give_each_term_its_value(void **state) {
    for (uint32_t round = 0; round < rounds(120); round++) {
        Pool *pool = filled(state, MIX_INDEXES, UNKNOWNS);
        Sample sample = specially_encoded(pool);
        VvTheory theory = round % 3 ? VV_THEORY_BITS : VV_THEORY_INTEGERS;
        assert_int_equal(ask(pool, theory, sample, true), VV_ANSWER_POSSIBLE);
    }
}

// x - y >= 0 and x - y > 0, which Z3 gets as comparisons unless the difference may wrap.
static void a_test_of_a_difference_is_encoded_exactly(void **state) {
    static const uint64_t values[] = {0, 1, UINT64_MAX, VV_SIGN_BIT, INT64_MAX};
    enum { VALUES = VV_COUNT(values) };
    for (uint32_t k = 0; k < 4 * VALUES * VALUES; k++) {
        Pool *pool = filled(state, MIX_INDEXES, UNKNOWNS);
        pool->samples[0].values[0] = values[k / 4 % VALUES];
        pool->samples[1].values[0] = values[k / 4 / VALUES];
        Sample x = k & 1 ? pool->samples[0] : wrapped(pool, pool->samples[0], 8, true);
        Sample y = wrapped(pool, pool->samples[1], 8, true);
        Sample difference = combine(pool, x, UINT64_MAX, y, 0);
        uint64_t low = k >> 1 & 1;
        uint64_t most = (uint64_t)vv_interval_bounds(x.term->range, true).max + 128;
        VvTerm shape = {.kind = VV_TERM_IN, .count = 1, .args = &difference.term, .imm = {low, most - low}};
        Sample test = {vv_term_intern(&pool->terms, &shape), {vv_term_apply(&shape, difference.values)}};
        assert_int_equal(ask(pool, VV_THEORY_BITS, test, true), VV_ANSWER_POSSIBLE);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        POOL_TEST(both_encodings_give_each_term_its_value),
        POOL_TEST(special_encodings_give_each_term_its_value),
        POOL_TEST(a_test_of_a_difference_is_encoded_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
