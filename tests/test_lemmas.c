// Near misses for oracle/kernel, which alone may call a step confirmed. Each lemma is put to it directly,
// since the planner would drop most false ones before the kernel saw them.
#include "oracle/kernel/check.h"
#include "oracle/kernel/laws.h"
#include "oracle/support/clock.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { EFFORT = 20000000 };
static const double SECONDS = 300;

static VvArena arena;
static VvKernel kernel;
static VvSteps record;
static VvSteps *const steps = &record;
static VvMethod method_left; // the one that is still to be tried, or VV_METHODS
static uint32_t effort;

static VvMethod next_method(void *context, VvNode *lemma) {
    (void)context, (void)lemma;
    VvMethod method = method_left;
    method_left = VV_METHODS;
    return method;
}

static Z3_solver new_solver(void *context, VvNode *lemma, VvMethod method) {
    (void)context, (void)lemma;
    return vv_z3_limit(&kernel.session, Z3_mk_simple_solver(kernel.session.z3), effort,
                       method == VV_BY_INTEGERS);
}

static void answered(void *context, const VvFormula *formula, VvNode *lemma, VvMethod method,
                     Z3_lbool answer) {
    (void)context, (void)lemma, (void)method, (void)answer;
    Z3_solver_dec_ref(formula->z3, kernel.solver);
}

static int open_kernel(void **state) {
    (void)state;
    kernel = (VvKernel){.arena = &arena,
                        .deadline = vv_seconds() + SECONDS,
                        .next_method = next_method,
                        .new_solver = new_solver,
                        .answered = answered};
    record = (VvSteps){.arena = &arena};
    effort = EFFORT;
    return 0;
}

static int close_kernel(void **state) {
    (void)state;
    vv_z3_pause(&kernel.session);
    vv_z3_restart(&kernel.session);
    vv_arena_release(&kernel.lemmas.arena);
    vv_arena_release(&arena);
    return 0;
}

#define KERNEL_TEST(test) cmocka_unit_test_setup_teardown(test, open_kernel, close_kernel)

static VvTerm *number(int64_t value) {
    return vv_raw_constant(steps, (uint64_t)value);
}

static VvTerm *unknown(uint32_t bits) {
    return VV_RAW(steps, .kind = VV_TERM_UNKNOWN, .imm = {bits});
}

static VvTerm *binary(VvTermKind kind, uint64_t variant, VvTerm *a, VvTerm *b) {
    return VV_RAW(steps, .kind = kind, .count = 2, .imm = {variant}, .args = (VvTerm *[]){a, b});
}

static VvTerm *between(VvTerm *x, int64_t first, int64_t last) {
    return vv_raw_in(steps, x, (VvInterval){(uint64_t)first, (uint64_t)last - (uint64_t)first});
}

static VvStep *step_for(VvClaim claim, bool under_assumptions) {
    vv_begin_step(steps);
    return vv_conclude(steps, claim, under_assumptions);
}

static bool is_never_opaque(const VvTerm *term, const void *context) {
    (void)term, (void)context;
    return false;
}

// `premise` may be NULL. Z3 is asked afresh, so that one theory does not answer for the other.
static bool is_confirmed(VvMethod method, VvStep *step, VvStep *premise) {
    VvLemmaPlan plan = {&arena, step, {&premise, premise != NULL, 1}, .is_opaque = is_never_opaque};
    VvNode *lemma = vv_state_lemma(&kernel.lemmas, &plan);
    if (lemma)
        lemma->is_confirmed = false;
    method_left = method;
    return vv_check_lemma(&kernel, &plan);
}

static void expect_only_first(VvStep *premise, VvClaim right, VvClaim wrong) {
    for (VvMethod method = VV_BY_BITS; method <= VV_BY_INTEGERS; method++) {
        assert_true(is_confirmed(method, step_for(right, true), premise));
        assert_false(is_confirmed(method, step_for(wrong, true), premise));
    }
}

// The term has this value, and not the next, where x is `at`.
static void expect_result(VvTerm *x, int64_t at, VvTerm *term, int64_t value) {
    expect_only_first(vv_axiom(steps, vv_equality(x, number(at))), vv_equality(term, number(value)),
                      vv_equality(term, number(value ^ 1)));
}

static void both_theories_are_exact_at_the_ends_of_a_word(void **state) {
    (void)state;
    VvTerm *x = unknown(64);
    expect_result(x, INT64_MAX, vv_raw_affine(steps, x, 1, 1), INT64_MIN);
    expect_result(x, -1, binary(VV_TERM_LESS, false, x, number(0)), 0);
    expect_result(x, -1, binary(VV_TERM_LESS, true, x, number(0)), 1);
    expect_result(x, -1, binary(VV_TERM_MIN, false, x, number(2)), 2);
    expect_result(x, -1, binary(VV_TERM_MAX, true, x, number(2)), 2);
    expect_result(x, -8, binary(VV_TERM_LSHR, 0, x, number(62)), 3);
    expect_result(x, -8, binary(VV_TERM_ASHR, 0, x, number(62)), -1);
    expect_result(x, 3, binary(VV_TERM_SHL, 0, x, number(65)), 6);
    expect_result(x, -1, binary(VV_TERM_MUL_HIGH, 0, x, number(4)), 3);
    expect_result(x, INT64_MAX, binary(VV_TERM_OVERFLOW, VV_ARITHMETIC_ADD, x, number(1)), 1);
    expect_result(x, INT64_C(1) << 62, binary(VV_TERM_OVERFLOW, VV_ARITHMETIC_MUL, x, number(8)), 1);
    expect_result(x, -1, vv_raw_wrap(steps, x, 8), 255);
    expect_result(x, INT64_MIN, between(x, 5, -5), 1);
    expect_result(x, 4, between(x, 5, -5), 0);
}

static void a_claim_is_about_just_its_bits(void **state) {
    (void)state;
    VvTerm *x = unknown(64);
    VvTerm *y = unknown(64);
    VvTerm *further = vv_raw_affine(steps, x, 1, 256);
    expect_only_first(NULL, (VvClaim){x, further, 8}, (VvClaim){x, further, 9});
    expect_only_first(vv_axiom(steps, (VvClaim){x, y, 8}), (VvClaim){y, x, 8}, (VvClaim){y, x, 9});
}

static void a_variable_is_only_as_narrow_as_its_premise(void **state) {
    (void)state;
    static const int64_t ranges[][2] = {{0, 256}, {-129, 0}, {-1, 128}, {5, -5}};
    for (size_t k = 0; k < VV_COUNT(ranges); k++) {
        VvTerm *x = unknown(64);
        int64_t first = ranges[k][0];
        int64_t last = ranges[k][1];
        VvStep *premise = vv_axiom(steps, vv_truth(between(x, first, last)));
        VvClaim wider = vv_truth(between(x, first - 1, last + 1));
        expect_only_first(premise, wider, vv_truth(between(x, first + 1, last)));
        expect_only_first(premise, wider, vv_truth(between(x, first, last - 1)));
    }
    // That a test fails bounds nothing.
    VvTerm *x = unknown(64);
    VvStep *outside = vv_axiom(steps, vv_equality(between(x, 0, 255), number(0)));
    expect_only_first(outside, vv_equality(between(x, 0, 7), number(0)), vv_equality(x, number(300)));
}

static void different_unknowns_and_functions_stay_different(void **state) {
    (void)state;
    VvTerm *x = unknown(64);
    VvTerm *y = unknown(64);
    VvTerm *sum = binary(VV_TERM_FLOAT, VV_FP_ADD, x, y);
    VvClaim same = vv_equality(sum, binary(VV_TERM_FLOAT, VV_FP_ADD, x, y));
    expect_only_first(NULL, same, vv_equality(sum, binary(VV_TERM_FLOAT, VV_FP_ADD, y, x)));
    expect_only_first(NULL, same, vv_equality(sum, binary(VV_TERM_FLOAT, VV_FP_MUL, x, y)));
    expect_only_first(
        NULL, same,
        vv_equality(VV_RAW(steps, .kind = VV_TERM_LOAD, .count = 1, .args = &x, .imm = {64, 0}),
                    VV_RAW(steps, .kind = VV_TERM_LOAD, .count = 1, .args = &x, .imm = {64, 1})));
}

static void a_step_rests_only_on_earlier_ones_that_are_in_force(void **state) {
    (void)state;
    VvTerm *x = unknown(64);
    VvClaim claim = vv_truth(between(x, 0, 9));
    VvStep *assumption = vv_assume_step(steps, between(x, 0, 5));
    VvStep *inside = step_for(claim, true);
    VvStep *unconditional = step_for(claim, false);
    vv_withdraw_to(steps, NULL);
    vv_assume_step(steps, between(x, 0, 100));
    VvStep *afterwards = step_for(claim, true);
    assert_true(is_confirmed(VV_BY_BITS, inside, assumption));
    assert_false(is_confirmed(VV_BY_BITS, unconditional, assumption));
    assert_false(is_confirmed(VV_BY_BITS, afterwards, assumption));
    assert_false(is_confirmed(VV_BY_BITS, afterwards, inside));
    assert_false(is_confirmed(VV_BY_BITS, afterwards, afterwards));
}

static void a_premise_must_be_confirmed_in_its_turn(void **state) {
    (void)state;
    VvTerm *x = unknown(64);
    vv_begin_step(steps);
    VvStep *premise = step_for(vv_truth(between(x, 0, 5)), false);
    VvStep *step = vv_conclude(steps, vv_truth(between(x, 0, 9)), false);
    vv_need_obligations(&kernel, steps);
    assert_true(is_confirmed(VV_BY_BITS, step, premise));
    assert_int_equal(kernel.needed.count, 2);
    assert_int_equal(vv_count_confirmed(&kernel), 1);
}

static void no_answer_confirms_nothing(void **state) {
    (void)state;
    VvTerm *x = unknown(64);
    VvTerm *y = unknown(64);
    VvStep *step = step_for(vv_truth(between(binary(VV_TERM_MUL_HIGH, 0, x, y), 0, -3)), false);
    effort = 1;
    assert_false(is_confirmed(VV_BY_BITS, step, NULL));
}

// The one law that the step under way cites, or NULL. Ends that step.
static VvStep *cited_law(void) {
    VvStep *law = steps->citations.count ? steps->citations.items[0] : NULL;
    vv_end_attempt(steps, false);
    return law;
}

static bool may_reorder(VvTerm *a, VvTerm *b) {
    vv_begin_step(steps);
    vv_cite_reordering(steps, a, b);
    return cited_law();
}

static VvStep *law_for(VvFloatLaw law, VvTerm *x) {
    vv_begin_step(steps);
    vv_cite_law(steps, law, x, x);
    return cited_law();
}

static void a_law_needs_its_assumption(void **state) {
    (void)state;
    VvTerm *x = unknown(64);
    VvTerm *y = unknown(64);
    VvTerm *sum = binary(VV_TERM_FLOAT, VV_FP_ADD, x, y);
    VvTerm *chain = binary(VV_TERM_FLOAT, VV_FP_ADD, sum, y);
    VvTerm *regrouped = binary(VV_TERM_FLOAT, VV_FP_ADD, x, binary(VV_TERM_FLOAT, VV_FP_ADD, y, y));
    for (int k = 0; k < 3; k++) {
        steps->any_nan = k == 1;
        steps->reassociate = k == 2;
        assert_int_equal(may_reorder(sum, binary(VV_TERM_FLOAT, VV_FP_ADD, y, x)), k > 0);
        assert_int_equal(may_reorder(chain, regrouped), k == 2);
        assert_false(may_reorder(sum, chain) || may_reorder(chain, sum));
        assert_false(
            may_reorder(binary(VV_TERM_FLOAT, VV_FP_DIV, x, y), binary(VV_TERM_FLOAT, VV_FP_DIV, y, x)));
        assert_int_equal(law_for(VV_LAW_ANY_SINGLE, x) != NULL, k == 1);
        assert_int_equal(law_for(VV_LAW_DIFFERENCE, x) != NULL, k > 0);
    }
}

static VvClaim converts_by_bits(int64_t value) {
    VvTerm *whole = number(value);
    return vv_equality(
        binary(VV_TERM_FLOAT, VV_FP_SUB, number(value + (int64_t)VV_MIDDLE), number((int64_t)VV_MIDDLE)),
        VV_RAW(steps, .kind = VV_TERM_FLOAT, .count = 1, .args = &whole, .imm = {VV_FP_FROM_INT}));
}

static VvClaim times_one_keeps(int64_t bits) {
    return vv_equality(
        binary(VV_TERM_FLOAT, VV_FP_MUL, number(bits), number((int64_t)vv_float_identity(VV_FP_MUL))),
        number(bits));
}

static bool follows_from_law(VvFloatLaw law, int64_t x, VvClaim claim) {
    VvStep *premise = law_for(law, number(x));
    return is_confirmed(VV_BY_BITS, step_for(claim, false), premise);
}

static void a_law_says_nothing_beyond_its_side_condition(void **state) {
    (void)state;
    const int64_t least = -(INT64_C(1) << 51);
    const int64_t quiet_nan = INT64_C(0x7FF8000000000000);
    const int64_t infinity = INT64_C(0x7FF0000000000000);
    assert_true(follows_from_law(VV_LAW_SMALL_INTEGER, least, converts_by_bits(least)));
    assert_false(follows_from_law(VV_LAW_SMALL_INTEGER, least - 1, converts_by_bits(least - 1)));
    assert_true(follows_from_law(VV_LAW_TIMES_ONE, quiet_nan, times_one_keeps(quiet_nan)));
    assert_false(follows_from_law(VV_LAW_TIMES_ONE, quiet_nan - 1, times_one_keeps(quiet_nan - 1)));
    assert_true(follows_from_law(VV_LAW_TIMES_ONE, infinity, times_one_keeps(infinity)));
    assert_false(follows_from_law(VV_LAW_TIMES_ONE, infinity + 1, times_one_keeps(infinity + 1)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        KERNEL_TEST(both_theories_are_exact_at_the_ends_of_a_word),
        KERNEL_TEST(a_claim_is_about_just_its_bits),
        KERNEL_TEST(a_variable_is_only_as_narrow_as_its_premise),
        KERNEL_TEST(different_unknowns_and_functions_stay_different),
        KERNEL_TEST(a_step_rests_only_on_earlier_ones_that_are_in_force),
        KERNEL_TEST(a_premise_must_be_confirmed_in_its_turn),
        KERNEL_TEST(no_answer_confirms_nothing),
        KERNEL_TEST(a_law_needs_its_assumption),
        KERNEL_TEST(a_law_says_nothing_beyond_its_side_condition),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
