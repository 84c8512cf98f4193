// Whatever algebra.h and ask.h hand to a proof must become an obligation that says just that: Z3 sees no
// more.
#include "oracle/prove/report.h"
#include "tests/support/terms.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { SECONDS = 300 };

static Pool *recording(void **state) {
    ((Pool *)*state)->records_steps = true;
    return emptied(state);
}

static uint32_t obligations(const Pool *pool) {
    return pool->terms.steps->obligations.count;
}

static const VvStep *latest(const Pool *pool) {
    assert_int_not_equal(obligations(pool), 0);
    return pool->terms.steps->obligations.items[obligations(pool) - 1];
}

// Of a claim's side, where each unknown is `leaf`.
static uint64_t evaluated(const VvTerm *term, uint64_t leaf) {
    if (!term || vv_term_is_leaf(term))
        return term ? leaf : 1;
    uint64_t values[8];
    for (uint32_t k = 0; k < term->count; k++)
        values[k] = evaluated(term->args[k], leaf);
    return vv_term_apply(term, values);
}

static void expect_claim(const Pool *pool, const VvTerm *left, const VvTerm *right, uint32_t bits) {
    assert_ptr_equal(latest(pool)->claim.left, left);
    assert_ptr_equal(latest(pool)->claim.right, right);
    assert_int_equal(latest(pool)->claim.bits, bits);
}

// The latest claim is that `result` is what was asked for, which has this value where each unknown is `leaf`.
static void expect_rewrite(const Pool *pool, const VvTerm *result, uint32_t bits, uint64_t leaf,
                           uint64_t value) {
    const VvStep *step = latest(pool);
    expect_claim(pool, step->claim.left, result, bits);
    assert_null(step->scope);
    assert_int_equal((evaluated(step->claim.left, leaf) ^ value) & vv_word_low_mask(bits), 0);
}

static void each_rewrite_is_an_obligation_under_no_assumption(void **state) {
    Pool *pool = recording(state);
    VvTerms *terms = &pool->terms;
    VvTerm *x = vv_sym_unknown(terms, 64);
    VvTerm *seven = vv_sym_constant(terms, 7);
    VvTerm *is_zero = vv_sym_is_zero(terms, x);
    VvTerm *moved = vv_sym_affine(terms, x, 1, 512);
    vv_facts_assume(&pool->facts, is_zero);

    expect_rewrite(pool, vv_sym_plus(terms, x, x), 64, 21, 42);
    assert_int_equal(latest(pool)->claim.left->count, 2);
    expect_claim(pool, moved, vv_sym_low_bits(terms, moved, 8), 8);
    assert_true(vv_sym_same_low_bits(terms, x, moved, 9));
    expect_claim(pool, x, moved, 9);
    assert_false(vv_sym_same_low_bits(terms, moved, x, 10));
    expect_claim(pool, x, moved, 9);
    expect_rewrite(pool, vv_sym_equal(terms, x, seven), 64, 7, true);
    expect_rewrite(pool, vv_sym_equal_by_lanes(terms, x, seven), 64, 8, false);
    expect_rewrite(pool, vv_sym_join_bytes(terms, (VvByte[]){{x, 1}, {x, 0}}, 2), 16, 0x123456, 0x5634);
    expect_rewrite(pool, vv_sym_join_bytes(terms, (VvByte[]){{x, 0}, {moved, 1}}, 2), 16, 0x123456, 0x3656);

    VvTerm *neither = vv_sym_not(terms, vv_sym_or(terms, is_zero, vv_sym_equal(terms, x, seven)));
    expect_claim(pool, neither, vv_sym_flat_conjunction(terms, neither), 64);
}

static void a_split_and_a_chosen_byte_are_obligations(void **state) {
    Pool *pool = recording(state);
    VvTerms *terms = &pool->terms;
    VvTerm *x = vv_sym_unknown(terms, 64);
    VvTerm *sum = vv_sym_plus(terms, x, vv_sym_unknown(terms, 64));
    VvTerm *negated = vv_sym_affine(terms, sum, UINT64_MAX, 100);
    assert_ptr_equal(vv_sym_split(terms, negated).core, sum);
    assert_ptr_equal(latest(pool)->claim.left, negated);
    assert_ptr_equal(latest(pool)->claim.right->args[0], sum);
    assert_int_equal(evaluated(latest(pool)->claim.right, 1), 98);

    VvByte chosen;
    VvByte zero = {vv_sym_constant(terms, 0), 0};
    uint32_t before = obligations(pool);
    assert_true(vv_sym_choose_byte(terms, VV_TERM_OR, zero, (VvByte){x, 1}, &chosen));
    assert_false(vv_sym_choose_byte(terms, VV_TERM_OR, (VvByte){x, 0}, (VvByte){x, 1}, &chosen));
    assert_int_equal(obligations(pool), before + 1);
    assert_int_equal(evaluated(latest(pool)->claim.left, 0x123456), 0x34);
    assert_int_equal(evaluated(latest(pool)->claim.right, 0x123456), 0x34);
}

static void each_answer_is_an_obligation_under_the_assumptions(void **state) {
    Pool *pool = recording(state);
    VvTerms *terms = &pool->terms;
    VvTerm *x = vv_sym_unknown(terms, 64);
    VvTerm *low = vv_sym_wrap(terms, x, 12, false);
    VvTerm *sign = vv_sym_in_range(terms, x, (VvInterval){VV_SIGN_BIT, INT64_MAX});
    VvTerm *conditions[] = {vv_sym_in_range(terms, x, (VvInterval){1, 20}),
                            vv_sym_in_range(terms, x, (VvInterval){1, 30})};
    vv_facts_assume(&pool->facts, vv_sym_in_range(terms, x, (VvInterval){5, 5}));
    vv_facts_assume(&pool->facts, vv_sym_in_range(terms, low, (VvInterval){5, 5}));
    VvTerm *next = vv_sym_affine(terms, x, 1, 1);
    VvTerm *wrapped = vv_sym_wrap(terms, next, 16, true);
    uint32_t before = obligations(pool);

    assert_false(vv_facts_show(&pool->facts, sign) || vv_decide(&pool->decider, sign));
    assert_true(vv_facts_show(&pool->facts, conditions[0]));
    expect_claim(pool, conditions[0], NULL, 64);
    assert_true(vv_decide(&pool->decider, conditions[1]));
    expect_claim(pool, conditions[1], NULL, 64);
    assert_true(vv_decide_equal(&pool->decider, x, low, 33));
    expect_claim(pool, x, low, 33);
    assert_true(vv_decide_equal_cheaply(&pool->decider, low, x, 17));
    expect_claim(pool, low, x, 17);
    expect_claim(pool, sign, vv_facts_simplify(&pool->facts, sign), 64);
    assert_ptr_equal(
        vv_facts_follow_counter(&pool->facts, wrapped, (VvWrapping){next, 16, true}, &(VvAnchors){0}), next);
    expect_claim(pool, wrapped, next, 64);

    assert_true(vv_facts_place(&pool->facts, x, 12, (VvInterval){0, 10}));
    assert_true(evaluated(latest(pool)->claim.left, 4096 + 10));
    assert_false(evaluated(latest(pool)->claim.left, 11) || evaluated(latest(pool)->claim.left, 2048));
    assert_int_equal(obligations(pool), before + 7);
    for (uint32_t k = before; k < obligations(pool); k++)
        assert_ptr_equal(terms->steps->obligations.items[k]->scope, terms->steps->scope);
}

static void a_load_becomes_a_lookup_only_by_a_claim(void **state) {
    Pool *pool = recording(state);
    VvTerms *terms = &pool->terms;
    vv_expect_lookups(terms);
    VvTerm *table = vv_sym_unknown(terms, 64);
    VvTerm *index = vv_sym_first_memory(terms, 0, vv_sym_unknown(terms, 64), 1);
    VvTerm *args[17] = {vv_sym_wrap(terms, index, 4, false)};
    for (uint32_t k = 0; k < 16; k++)
        args[1 + k] = vv_sym_first_memory(terms, 0, vv_sym_affine(terms, table, 1, k), 1);
    VvTerm *picked = VV_MAKE(terms, .kind = VV_TERM_PICK, .count = VV_COUNT(args), .args = args);
    VvTerm *loaded = vv_sym_first_memory(terms, 0, vv_sym_plus(terms, table, index), 1);
    assert_ptr_equal(vv_follow_lookup(&pool->decider, loaded), loaded);
    vv_facts_assume(&pool->facts, vv_sym_in_range(terms, index, (VvInterval){0, 15}));
    assert_ptr_equal(vv_follow_lookup(&pool->decider, loaded), picked);
    expect_claim(pool, loaded, picked, 64);
}

static void a_position_is_replaced_only_by_a_claim(void **state) {
    Pool *pool = recording(state);
    VvTerms *terms = &pool->terms;
    vv_start_positions(terms, true);
    VvTerm *counter = vv_sym_unknown(terms, 64);
    VvPosition position = {VV_POSITION_MASKED, counter, .y = vv_sym_constant(terms, 1023)};
    VvTerm *masked = vv_sym_and(terms, counter, position.y);
    assert_ptr_equal(vv_follow_position(&pool->decider, masked, position), masked);
    vv_facts_assume(&pool->facts, vv_sym_in_range(terms, counter, (VvInterval){0, 1023}));
    assert_ptr_equal(vv_follow_position(&pool->decider, masked, position), counter);
    expect_claim(pool, masked, counter, 64);
}

static void a_claim_about_values_allows_no_others(void **state) {
    Pool *pool = recording(state);
    VvTerms *terms = &pool->terms;
    VvTerm *x = vv_sym_unknown(terms, 64);
    vv_facts_assume(&pool->facts, vv_sym_in_range(terms, x, (VvInterval){5, 5}));
    vv_facts_assume(&pool->facts, vv_sym_not(terms, vv_sym_in_range(terms, x, (VvInterval){7, 0})));
    VvWordSet values = vv_facts_values(&pool->facts, x);
    assert_int_equal(values.count, 2);
    for (uint64_t value = 0; value < 12; value++)
        assert_int_equal(evaluated(latest(pool)->claim.left, value),
                         vv_set_meets(&values, (VvInterval){value, 0}));
    assert_false(evaluated(vv_raw_in_set(terms->steps, x, &(VvWordSet){0}), 0));
}

static void a_contradiction_is_an_obligation_and_ends_with_its_path(void **state) {
    Pool *pool = recording(state);
    VvTerms *terms = &pool->terms;
    VvTerm *condition = vv_sym_unknown(terms, 1);
    vv_facts_assume(&pool->facts, condition);
    VvStep *outer = terms->steps->scope;
    VvFactsMark mark = vv_facts_mark(&pool->facts);
    vv_facts_assume(&pool->facts, vv_sym_not(terms, condition));
    uint32_t before = obligations(pool);
    assert_true(vv_facts_were_contradicted(&pool->facts) && vv_facts_show_impossible(&pool->facts) &&
                vv_decide_impossible(&pool->decider));
    assert_int_equal(obligations(pool), before + 3);
    for (uint32_t k = before; k < obligations(pool); k++) {
        VvClaim claim = terms->steps->obligations.items[k]->claim;
        assert_true(vv_term_is_value(claim.left, 0) && !claim.right);
    }
    vv_facts_undo(&pool->facts, mark);
    assert_ptr_equal(terms->steps->scope, outer);
}

static void what_comes_once_the_record_is_full_is_not_confirmed(void **state) {
    Pool *pool = recording(state);
    VvTerms *terms = &pool->terms;
    VvTerm *x = vv_sym_unknown(terms, 64);
    VvTerm *twice = vv_sym_plus(terms, x, x);
    terms->steps->bytes = SIZE_MAX / 2;
    assert_ptr_equal(vv_sym_minus(terms, twice, x), x);
    VvTerm *is_zero = vv_sym_is_zero(terms, x);
    vv_facts_assume(&pool->facts, is_zero);
    assert_true(vv_facts_show(&pool->facts, is_zero));

    VvConfirmer *confirmer = vv_confirmer_new(NULL);
    VvConfirmation confirmation =
        vv_confirm(confirmer, &pool->arena, (VvRecords){&terms->steps, 1, 1}, SECONDS);
    vv_confirmer_free(confirmer);
    assert_int_equal(confirmation.confirmed, 1);
    assert_int_equal(confirmation.steps, 4);
    assert_false(vv_is_confirmed(&confirmation));
}

static void a_step_that_never_ends_cannot_hide_the_obligations_after_it(void **state) {
    Pool *pool = recording(state);
    VvTerm *x = vv_sym_unknown(&pool->terms, 64);
    vv_begin_step(pool->terms.steps);
    vv_sym_plus(&pool->terms, x, x);
    assert_int_equal(obligations(pool), 0);
    pid_t child = fork();
    if (child == 0) {
        (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        vv_confirm(vv_confirmer_new(NULL), &pool->arena, (VvRecords){&pool->terms.steps, 1, 1}, SECONDS);
        _exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

// Enough steps for answers to be kept.
static VvTerms *in_a_long_proof(Pool *pool) {
    pool->terms.steps->count += 1 << 20;
    return &pool->terms;
}

static void a_question_that_is_asked_again_needs_no_new_obligation(void **state) {
    Pool *pool = recording(state);
    VvTerms *terms = in_a_long_proof(pool);
    VvTerm *x = vv_sym_unknown(terms, 64);
    VvTerm *twice = vv_sym_plus(terms, x, x);
    VvTerm *swapped = vv_sym_join_bytes(terms, (VvByte[]){{x, 1}, {x, 0}}, 2);
    uint32_t before = obligations(pool);
    assert_ptr_equal(vv_sym_plus(terms, x, x), twice);
    assert_ptr_equal(vv_sym_join_bytes(terms, (VvByte[]){{x, 1}, {x, 0}}, 2), swapped);
    assert_int_equal(obligations(pool), before);
    expect_rewrite(pool, vv_sym_join_bytes(terms, (VvByte[]){{x, 1}, {x, 2}}, 2), 16, 0x332211, 0x3322);
}

// What a rule asked for itself may have been dropped, and then nothing confirms it.
static void only_the_answer_to_an_obligation_is_kept(void **state) {
    Pool *pool = recording(state);
    VvTerms *terms = in_a_long_proof(pool);
    VvTerm *x = vv_sym_unknown(terms, 64);
    vv_begin_step(terms->steps);
    vv_sym_plus(terms, x, x);
    vv_end_attempt(terms->steps, false);
    expect_rewrite(pool, vv_sym_plus(terms, x, x), 64, 21, 42);
}

// The ids that place a question in the table are the rules'.
static void two_terms_with_one_id_are_two_questions(void **state) {
    Pool *pool = recording(state);
    VvTerms *terms = in_a_long_proof(pool);
    VvTerm *x = vv_sym_unknown(terms, 64);
    VvTerm *y = vv_sym_unknown(terms, 64);
    VvTerm *twice = vv_sym_plus(terms, x, x);
    y->id = x->id;
    VvTerm *const args[] = {y, y};
    VvTerm question = {.kind = VV_TERM_LINEAR, .count = 2, .args = args, .factors = (uint64_t[]){1, 1}};
    assert_null(vv_recall(terms->steps, &question));
    question.args = (VvTerm *[]){x, x};
    assert_ptr_equal(vv_recall(terms->steps, &question), twice);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        POOL_TEST(each_rewrite_is_an_obligation_under_no_assumption),
        POOL_TEST(a_split_and_a_chosen_byte_are_obligations),
        POOL_TEST(each_answer_is_an_obligation_under_the_assumptions),
        POOL_TEST(a_claim_about_values_allows_no_others),
        POOL_TEST(a_load_becomes_a_lookup_only_by_a_claim),
        POOL_TEST(a_position_is_replaced_only_by_a_claim),
        POOL_TEST(a_contradiction_is_an_obligation_and_ends_with_its_path),
        POOL_TEST(what_comes_once_the_record_is_full_is_not_confirmed),
        POOL_TEST(a_question_that_is_asked_again_needs_no_new_obligation),
        POOL_TEST(only_the_answer_to_an_obligation_is_kept),
        POOL_TEST(two_terms_with_one_id_are_two_questions),
        POOL_TEST(a_step_that_never_ends_cannot_hide_the_obligations_after_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
