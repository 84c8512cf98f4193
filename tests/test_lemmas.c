// Near misses for oracle/kernel, which alone may call a step confirmed. Each lemma is put to it directly,
// since the planner would drop most false ones before the kernel saw them.
#include "oracle/symbolic/table.h"
#include "tests/support/backend.h"
#include "tests/support/kernel.h"
#include "tests/support/seeds.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static VvTerm *between(VvTerm *x, int64_t first, int64_t last) {
    return vv_raw_in(steps, x, (VvInterval){(uint64_t)first, (uint64_t)last - (uint64_t)first});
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
    expect_result(x, -7, binary(VV_TERM_QUOTIENT, true, x, number(2)), -3);
    expect_result(x, 7, binary(VV_TERM_QUOTIENT, true, x, number(-2)), -3);
    expect_result(x, INT64_MIN, binary(VV_TERM_QUOTIENT, true, x, number(-1)), INT64_MIN);
    expect_result(x, -7, binary(VV_TERM_QUOTIENT, false, x, number(2)), INT64_MAX - 3);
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
    assert_true(is_confirmed(VV_BY_BITS, step, premise));
    assert_int_equal(steps->needed, 2);
    assert_int_equal(steps->confirmed, 1);
}

static void the_count_holds_whatever_the_planner_tries_or_drops(void **state) {
    (void)state;
    VvTerm *x = unknown(8);
    vv_begin_step(steps);
    VvStep *wrong = step_for(vv_truth(between(x, 0, 5)), false);
    VvStep *premise = step_for(vv_truth(between(x, 0, 7)), false);
    VvStep *step = vv_conclude(steps, vv_truth(between(x, 0, 9)), false);
    assert_true(is_confirmed(VV_BY_BITS, premise, wrong)); // before it is needed
    for (int k = 0; k < 3; k++) {
        assert_true(is_confirmed(VV_BY_BITS, step, premise));
        assert_true(is_confirmed(VV_BY_BITS, premise, wrong));
        kernel.queue.count = 0;
    }
    assert_int_equal(steps->needed, 3);
    assert_int_equal(steps->confirmed, 2);
}

static Z3_solver used_solver(void *context, VvNode *lemma, VvMethod method) {
    Z3_solver solver = new_solver(context, lemma, method);
    Z3_solver_assert(kernel.session.z3, solver, Z3_mk_false(kernel.session.z3));
    return solver;
}

static void what_a_solver_held_before_confirms_nothing(void **state) {
    (void)state;
    VvTerm *x = unknown(8);
    kernel.new_solver = used_solver;
    expect_only_first(NULL, vv_truth(between(x, 0, 255)), vv_truth(between(x, 0, 254)));
}

// In integers, the first two have no value at all, and so would make any lemma hold.
static void a_term_with_no_meaning_is_in_no_lemma(void **state) {
    (void)state;
    VvTerm *x = unknown(64);
    VvTerm *const args[] = {x, x, x};
    const VvTerm shapes[] = {{VV_TERM_MIN, .count = 0},
                             {VV_TERM_WRAP, 1, {65, true}, .args = args},
                             {VV_TERM_WRAP, 1, {0}, .args = args},
                             {VV_TERM_UNKNOWN, .imm = {65}},
                             {VV_TERM_LOAD, 1, {72}, .args = args},
                             {VV_TERM_LINEAR, 1, {0}, .args = args},
                             {VV_TERM_ABS, 2, {0}, .args = args},
                             {VV_TERM_SHL, 3, {0}, .args = args},
                             {VV_TERM_SELECT, 2, {0}, .args = args},
                             {VV_TERM_PICK, 1, {0}, .args = args},
                             {VV_TERM_OVERFLOW, 2, {VV_ARITHMETIC_MUL + 1}, .args = args},
                             {VV_TERM_OVERLAY, 3, {9, 8}, .args = args},
                             {VV_TERM_OVERLAY, 3, {8, 9}, .args = args},
                             {VV_TERM_FLOAT, 1, {VV_FP_ADD}, .args = args},
                             {VV_TERM_FLOAT, 3, {VV_FP_ADD}, .args = args},
                             {VV_TERM_FLOAT, 1, {VV_FP_SUM}, .args = args},
                             {VV_TERM_FLOAT, 3, {VV_FP_EQ}, .args = args},
                             {VV_TERM_FLOAT, 2, {VV_FP_SQRT}, .args = args}};
    for (size_t k = 0; k < VV_COUNT(shapes); k++) {
        VvStep *step = step_for(vv_equality(vv_raw(steps, &shapes[k]), x), false);
        assert_false(is_confirmed(VV_BY_INTEGERS, step, NULL));
        assert_null(
            vv_state_lemma(&kernel.lemmas, &(VvLemmaPlan){&arena, step, .is_opaque = is_never_opaque}));
    }
}

static void no_answer_confirms_nothing(void **state) {
    (void)state;
    VvTerm *x = unknown(64);
    VvTerm *y = unknown(64);
    VvStep *step = step_for(vv_truth(between(binary(VV_TERM_MUL_HIGH, 0, x, y), 0, -3)), false);
    effort = 1;
    assert_false(is_confirmed(VV_BY_BITS, step, NULL));
}

// Both theories against evaluation.

static VvTerm shape_of_kind(VvRandom *random, VvTermKind kind, uint64_t *factors) {
    uint32_t any_count = 1 + vv_random_below(random, MOST_OPERANDS);
    uint64_t is_signed = vv_one_in(random, 2);
    switch (kind) {
    case VV_TERM_LINEAR:
        for (uint32_t k = 0; k < any_count; k++)
            factors[k] = vv_one_in(random, 2) ? some_word(random) : 1 - 2 * is_signed;
        return (VvTerm){kind, any_count, {vv_one_in(random, 2) ? some_word(random) : 1}, .factors = factors};
    case VV_TERM_PRODUCT:
    case VV_TERM_AND:
    case VV_TERM_OR:
    case VV_TERM_XOR: return (VvTerm){.kind = kind, .count = any_count};
    case VV_TERM_MIN:
    case VV_TERM_MAX: return (VvTerm){kind, any_count, .imm = {is_signed}};
    case VV_TERM_ABS: return (VvTerm){.kind = kind, .count = 1};
    case VV_TERM_WRAP: return (VvTerm){kind, 1, .imm = {1 + vv_random_below(random, 64), is_signed}};
    case VV_TERM_SELECT: return (VvTerm){.kind = kind, .count = 3};
    case VV_TERM_PICK: return (VvTerm){.kind = kind, .count = VV_MAX(any_count, 3)};
    case VV_TERM_IN: return (VvTerm){kind, 1, .imm = {some_word(random), some_word(random)}};
    case VV_TERM_SET_BITS: return (VvTerm){kind, 1, .imm = {vv_random_below(random, 3)}};
    case VV_TERM_QUOTIENT:
    case VV_TERM_LESS: return (VvTerm){kind, 2, .imm = {is_signed}};
    case VV_TERM_OVERFLOW: return (VvTerm){kind, 2, .imm = {vv_random_below(random, 3)}};
    case VV_TERM_OVERLAY:
        return (VvTerm){kind, 3, .imm = {1 + vv_random_below(random, 8), 1 + vv_random_below(random, 8)}};
    default: return (VvTerm){.kind = kind, .count = 2};
    }
}

static void draw_operands(VvRandom *random, const VvTerm *shape, uint64_t *values) {
    bool are_conditions = vv_one_in(random, 5);
    for (uint32_t k = 0; k < shape->count; k++)
        values[k] = are_conditions ? vv_random_below(random, 2) : some_word(random);
    if (shape->kind == VV_TERM_IN) // at either end, or just outside
        values[0] = vv_one_in(random, 2) ? shape->imm[0] - vv_one_in(random, 2)
                                         : shape->imm[0] + shape->imm[1] + vv_one_in(random, 2);
    if (shape->kind == VV_TERM_PICK && !vv_one_in(random, 4))
        values[0] = vv_random_below(random, shape->count);
    if (shape->kind == VV_TERM_OVERLAY)
        values[1] = (uint64_t)vv_random_below(random, 17) - 8;
    if (shape->kind == VV_TERM_QUOTIENT && vv_one_in(random, 2))
        values[1] = (uint64_t)vv_random_below(random, 9) - 4;
    if (shape->kind == VV_TERM_LESS && vv_one_in(random, 3))
        values[1] = values[0];
}

// A constant, a word that a premise equates with the value, or a variable that a premise narrows to it.
static VvTerm *operand_with_value(VvRandom *random, uint64_t value, VvStepList *premises) {
    if (vv_one_in(random, 4))
        return vv_raw_constant(steps, value);
    VvTerm *x = unknown(64);
    VvClaim forms[] = {vv_equality(x, vv_raw_constant(steps, value)),
                       vv_truth(vv_raw_in(steps, x, (VvInterval){value, 0}))};
    *VV_PUSH(&arena, *premises) = vv_axiom(steps, VV_PICK(random, forms));
    return x;
}

static bool is_opaque_in_integers(const VvTerm *term) {
    bool shifts = term->kind >= VV_TERM_SHL && term->kind <= VV_TERM_ASHR;
    return vv_term_is_bitwise(term) || term->kind == VV_TERM_OVERLAY || term->kind == VV_TERM_SET_BITS ||
           (shifts && !vv_term_is_constant(term->args[1]));
}

static void each_kind_has_the_value_that_evaluation_gives(void **state) {
    (void)state;
    VvRandom random = seeded();
    for (uint32_t round = 0; round < rounds(12); round++)
        for (VvTermKind kind = VV_TERM_LINEAR; kind <= VV_TERM_OVERLAY; kind++) {
            uint64_t factors[MOST_OPERANDS];
            uint64_t values[MOST_OPERANDS];
            VvTerm *args[MOST_OPERANDS];
            VvStepList premises = {0};
            VvTerm shape = shape_of_kind(&random, kind, factors);
            draw_operands(&random, &shape, values);
            for (uint32_t k = 0; k < shape.count; k++)
                args[k] = operand_with_value(&random, values[k], &premises);
            shape.args = args;
            VvTerm *term = vv_raw(steps, &shape);
            uint64_t right = vv_term_apply(term, values);
            uint64_t wrong = right ^ UINT64_C(1) << (round % 2 ? vv_random_below(&random, 64) : 0);
            for (VvMethod method = VV_BY_BITS; method <= VV_BY_INTEGERS; method++) {
                VvLemmaPlan plan = {&arena, step_for(vv_equality(term, vv_raw_constant(steps, right)), false),
                                    premises, .is_opaque = is_never_opaque};
                if (!confirms(method, plan) && !vv_divides_by_unknown(term) &&
                    (method == VV_BY_BITS || !is_opaque_in_integers(term)))
                    fail_msg("kind %d is not confirmed by method %d in round %u", kind, method, round);
                plan.step = step_for(vv_equality(term, vv_raw_constant(steps, wrong)), false);
                assert_false(confirms(method, plan));
            }
        }
}

static void an_opaque_function_has_all_the_bits_of_its_operand_and_result(void **state) {
    (void)state;
    VvTerm *x = unknown(64);
    VvTerm *results[] = {VV_RAW(steps, .kind = VV_TERM_LOAD, .count = 1, .args = &x, .imm = {16}),
                         on_one_float(VV_FP_TO_SINGLE, x), binary(VV_TERM_FLOAT, VV_FP_LT, x, x), unknown(2)};
    static const int64_t largest[] = {UINT16_MAX, UINT32_MAX, 1, 3};
    for (size_t k = 0; k < VV_COUNT(results); k++)
        expect_only_first(NULL, vv_truth(between(results[k], 0, largest[k])),
                          vv_truth(between(results[k], 0, largest[k] - 1)));
    VvTerm *low_half = vv_raw_wrap(steps, x, 32);
    VvTerm *widened = on_one_float(VV_FP_FROM_SINGLE, x);
    VvClaim by_low_half = vv_equality(widened, on_one_float(VV_FP_FROM_SINGLE, low_half));
    expect_only_first(NULL, by_low_half,
                      vv_equality(widened, on_one_float(VV_FP_FROM_SINGLE, vv_raw_wrap(steps, x, 31))));
    expect_only_first(NULL, by_low_half,
                      vv_equality(on_one_float(VV_FP_FROM_INT, x), on_one_float(VV_FP_FROM_INT, low_half)));
    expect_only_first(NULL, by_low_half, vv_truth(between(widened, 0, UINT32_MAX)));
}

static void only_what_is_0_or_1_is_a_condition(void **state) {
    (void)state;
    VvTerm *bit = unknown(1);
    VvTerm *words[] = {vv_raw_affine(steps, bit, UINT64_MAX, 2), vv_raw_affine(steps, bit, 1, 1),
                       vv_raw_affine(steps, unknown(2), UINT64_MAX, 1), binary(VV_TERM_OR, 0, bit, number(2)),
                       binary(VV_TERM_FLOAT, VV_FP_DIV, bit, bit)};
    for (size_t k = 0; k < VV_COUNT(words); k++)
        expect_only_first(NULL, vv_truth(between(vv_raw_affine(steps, bit, UINT64_MAX, 1), 0, 1)),
                          vv_truth(between(words[k], 0, 1)));
}

// Lemmas.

static bool is_sum(const VvTerm *term, const void *context) {
    (void)context;
    return term->kind == VV_TERM_LINEAR;
}

static void each_opaque_term_is_a_variable_of_its_own(void **state) {
    (void)state;
    VvTerm *x = unknown(8);
    VvTerm *next = vv_raw_affine(steps, x, 1, 1);
    VvClaim claims[] = {vv_equality(vv_raw_wrap(steps, next, 64), next),
                        vv_equality(vv_raw_affine(steps, x, 1, 2), next), vv_truth(between(next, 0, 255))};
    for (size_t k = 0; k < VV_COUNT(claims); k++)
        assert_int_equal(
            confirms(VV_BY_BITS, (VvLemmaPlan){&arena, step_for(claims[k], false), .is_opaque = is_sum}),
            k == 0);
}

// The hash tells most of these apart too, so the shapes are also compared directly.
static void lemmas_share_an_answer_only_if_they_are_alike(void **state) {
    (void)state;
    VvTerm *x = unknown(64);
    VvTerm *y = unknown(64);
    VvTerm *terms[] = {vv_raw_affine(steps, x, 2, 1),
                       vv_raw_affine(steps, x, 2, 3),
                       vv_raw_affine(steps, x, 4, 1),
                       vv_raw_affine(steps, y, 2, 1),
                       between(x, 1, 5),
                       between(x, 1, 6),
                       binary(VV_TERM_AND, 0, x, y),
                       binary(VV_TERM_OR, 0, x, y),
                       VV_RAW(steps, .kind = VV_TERM_OR, .count = 3, .args = (VvTerm *[]){x, y, x})};
    VvNode *lemmas[2 * VV_COUNT(terms)];
    for (size_t k = 0; k < VV_COUNT(lemmas); k++) {
        VvStep *step = step_for((VvClaim){x, terms[k / 2], k % 2 ? 8 : 64}, false);
        VvLemmaPlan plan = {&arena, step, .is_opaque = is_never_opaque};
        lemmas[k] = vv_state_lemma(&kernel.lemmas, &plan);
        assert_ptr_equal(vv_state_lemma(&kernel.lemmas, &plan), lemmas[k]);
        for (size_t j = 0; j < k; j++) {
            assert_ptr_not_equal(lemmas[j], lemmas[k]);
            assert_int_equal(vv_same_shape(terms[j / 2], terms[k / 2]), j / 2 == k / 2);
        }
    }
}

static void an_offset_is_a_variable_only_of_a_range_that_holds_it(void **state) {
    (void)state;
    // x + offset stays below 300 for offsets up to 44.
    static const struct {
        uint64_t in_claim;
        uint64_t planned;
        VvInterval offsets;
        bool is_confirmed;
    } cases[] = {{40, 40, {0, 44}, true},
                 {40, 40, {0, 45}, false},
                 {45, 45, {0, 44}, false},
                 {45, 44, {0, 44}, false}};
    for (size_t k = 0; k < VV_COUNT(cases); k++) {
        VvTerm *moved = vv_raw_affine(steps, unknown(8), 1, cases[k].in_claim);
        VvLemmaPlan plan = {&arena, step_for(vv_truth(between(moved, 0, 299)), false),
                            .is_opaque = is_never_opaque, .offset = cases[k].planned,
                            .offsets = cases[k].offsets};
        assert_int_equal(confirms(VV_BY_BITS, plan), cases[k].is_confirmed);
    }
}

static void a_test_bounds_a_variable_only_if_the_premise_says_that_it_holds(void **state) {
    (void)state;
    VvTerm *x = unknown(64);
    VvTerm *is_byte = between(x, 0, 255);
    VvClaim premises[] = {vv_truth(is_byte), vv_equality(is_byte, unknown(1)),
                          vv_truth(binary(VV_TERM_OR, 0, is_byte, unknown(1))),
                          vv_truth(between(vv_raw_wrap(steps, x, 16), 0, 255))};
    for (size_t k = 0; k < VV_COUNT(premises); k++) {
        VvStep *premise = vv_axiom(steps, premises[k]);
        assert_int_equal(is_confirmed(VV_BY_BITS, step_for(vv_truth(between(x, 0, 256)), false), premise),
                         k == 0);
    }
}

static void a_lemma_that_is_too_deep_confirms_nothing(void **state) {
    (void)state;
    VvTerm *x = unknown(64);
    VvTerm *deep = x;
    for (uint32_t depth = 1; depth <= 2000; depth++) {
        deep = vv_raw_wrap(steps, deep, 32);
        if (depth == 20 || depth == 2000)
            assert_int_equal(is_confirmed(VV_BY_BITS, step_for((VvClaim){deep, x, 32}, false), NULL),
                             depth == 20);
    }
}

static void a_step_rests_on_outer_assumptions_but_on_no_others(void **state) {
    (void)state;
    VvTerm *condition = unknown(1);
    VvClaim claim = vv_truth(condition);
    VvSteps other_proof = {.arena = &arena};
    VvStep *foreign = vv_assume_step(&other_proof, condition);
    VvStep *outer = vv_assume_step(steps, condition);
    VvStep *early = step_for(claim, true);
    VvStep *inner = vv_assume_step(steps, condition);
    VvStep *inside = step_for(claim, true);
    vv_withdraw_to(steps, outer);
    VvStep *outside = step_for(claim, true);
    vv_assume_step(steps, unknown(1));
    VvStep *beside = step_for(claim, true);
    assert_true(vv_may_rest_on(inside, outer) && vv_may_rest_on(inside, early) &&
                vv_may_rest_on(beside, outside));
    assert_false(vv_may_rest_on(outside, inner) || vv_may_rest_on(outside, inside));
    assert_false(vv_may_rest_on(beside, inner) || vv_may_rest_on(beside, inside));
    assert_false(vv_may_rest_on(early, outside));
    assert_false(vv_may_rest_on(inside, foreign));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        KERNEL_TEST(both_theories_are_exact_at_the_ends_of_a_word),
        KERNEL_TEST(a_claim_is_about_just_its_bits),
        KERNEL_TEST(a_variable_is_only_as_narrow_as_its_premise),
        KERNEL_TEST(different_unknowns_and_functions_stay_different),
        KERNEL_TEST(a_step_rests_only_on_earlier_ones_that_are_in_force),
        KERNEL_TEST(a_premise_must_be_confirmed_in_its_turn),
        KERNEL_TEST(the_count_holds_whatever_the_planner_tries_or_drops),
        KERNEL_TEST(what_a_solver_held_before_confirms_nothing),
        KERNEL_TEST(a_term_with_no_meaning_is_in_no_lemma),
        KERNEL_TEST(no_answer_confirms_nothing),
        KERNEL_TEST(each_kind_has_the_value_that_evaluation_gives),
        KERNEL_TEST(an_opaque_function_has_all_the_bits_of_its_operand_and_result),
        KERNEL_TEST(only_what_is_0_or_1_is_a_condition),
        KERNEL_TEST(each_opaque_term_is_a_variable_of_its_own),
        KERNEL_TEST(lemmas_share_an_answer_only_if_they_are_alike),
        KERNEL_TEST(an_offset_is_a_variable_only_of_a_range_that_holds_it),
        KERNEL_TEST(a_test_bounds_a_variable_only_if_the_premise_says_that_it_holds),
        KERNEL_TEST(a_lemma_that_is_too_deep_confirms_nothing),
        KERNEL_TEST(a_step_rests_on_outer_assumptions_but_on_no_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
