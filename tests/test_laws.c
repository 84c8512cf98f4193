// The kernel's laws of floats: each holds on the processor, and is cited only where it may be.
#include "oracle/kernel/laws.h"
#include "oracle/symbolic/table.h"
#include "tests/support/backend.h"
#include "tests/support/kernel.h"
#include "tests/support/seeds.h"

#include <inttypes.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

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
    for (int any_nan = 0; any_nan <= 1; any_nan++) {
        steps->any_nan = any_nan;
        assert_int_equal(may_reorder(sum, binary(VV_TERM_FLOAT, VV_FP_ADD, y, x)), any_nan);
        assert_false(may_reorder(chain, regrouped));
        assert_false(may_reorder(sum, chain) || may_reorder(chain, sum));
        assert_false(
            may_reorder(binary(VV_TERM_FLOAT, VV_FP_DIV, x, y), binary(VV_TERM_FLOAT, VV_FP_DIV, y, x)));
        assert_int_equal(law_for(VV_LAW_ANY_SINGLE, x) != NULL, any_nan);
        assert_int_equal(law_for(VV_LAW_DIFFERENCE, x) != NULL, any_nan);
        assert_null(law_for(VV_LAW_ANY_TIMES_ONE, x));
    }
    steps->any_times_one = true;
    assert_non_null(law_for(VV_LAW_ANY_TIMES_ONE, x));
}

static VvClaim converts_by_bits(int64_t value) {
    return vv_equality(
        binary(VV_TERM_FLOAT, VV_FP_SUB, number(value + (int64_t)VV_MIDDLE), number((int64_t)VV_MIDDLE)),
        on_one_float(VV_FP_FROM_INT, number(value)));
}

static VvClaim times_one_keeps(int64_t bits) {
    return vv_equality(binary(VV_TERM_FLOAT, VV_FP_MUL, number(bits), number(VV_FLOAT_ONE)), number(bits));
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

// Of a raw term over constants.
static uint64_t evaluated(const VvTerm *term) {
    uint64_t values[MOST_OPERANDS + 1]; // a law may have four conditions
    assert_true(term->count <= VV_COUNT(values));
    for (uint32_t k = 0; k < term->count; k++)
        values[k] = evaluated(term->args[k]);
    return vv_term_apply(term, values);
}

static bool are_both_nans(VvFloatLaw law, uint64_t a, uint64_t b) {
    uint32_t size = law == VV_LAW_ANY_SINGLE || law == VV_LAW_WIDENED_SINGLE ? 4 : 8;
    return isnan(vv_as_float(a, size)) && isnan(vv_as_float(b, size));
}

static void each_law_holds_on_the_processor(void **state) {
    (void)state;
    static const uint64_t landmarks[] = {0,
                                         UINT64_C(1) << 51,
                                         UINT64_C(1) << 53,
                                         0x7F800000,
                                         0x7FC00000,
                                         UINT64_C(0x7FF0000000000000),
                                         UINT64_C(0x7FF8000000000000)};
    VvRandom random = seeded();
    for (uint32_t round = 0; round < rounds(3000); round++) {
        uint64_t near = VV_PICK(&random, landmarks) + vv_random_below(&random, 5) - 2;
        uint64_t words[] = {near, -near, near ^ VV_SIGN_BIT, some_word(&random)};
        uint64_t x = VV_PICK(&random, words);
        VvArena scratch = {0};
        VvSteps own = {.arena = &scratch, .any_nan = true, .any_times_one = true};
        vv_begin_step(&own);
        for (VvFloatLaw law = 0; law <= VV_LAW_DIFFERENCE; law++) {
            vv_cite_law(&own, law, vv_raw_constant(&own, x), vv_raw_constant(&own, edge_word(&random)));
            assert_int_equal(own.citations.count, law + 1);
            uint64_t left = evaluated(own.citations.items[law]->claim.left);
            uint64_t right = evaluated(own.citations.items[law]->claim.right);
            if (left != right && !(law >= VV_LAW_ANY_SINGLE && are_both_nans(law, left, right)))
                fail_msg("law %d fails for %#" PRIx64, law, x);
        }
        vv_arena_release(&scratch);
    }
}

// The second claim shows that the first is not confirmed for want of any result.
static void the_theory_of_floats_gives_what_the_processor_does(void **state) {
    static const uint64_t words[] = {0,
                                     VV_SIGN_BIT,
                                     1,
                                     UINT64_C(0x7FF0000000000000),
                                     UINT64_C(0xFFF0000000000000),
                                     UINT64_C(0x7FF4000080000001),
                                     UINT64_C(0xFFF8000120000002),
                                     UINT64_C(0x4004000000000000),  // 2.5
                                     UINT64_C(0xBFD3333333333333),  // -0.3
                                     UINT64_C(0x43E0000000000000),  // 2^63
                                     UINT64_C(0xC3E0000000000001),  // just below -2^63
                                     UINT64_C(0x47EFFFFFF0000000),  // rounds to the infinity of a float32
                                     UINT64_C(0x12345678FFA00001)}; // a signalling NaN as a float32
    (void)state;
    VvRandom random = seeded();
    for (VvFloatOp op = 0; !vv_float_is_unordered(op); op++)
        for (uint32_t round = 0; round < rounds(VV_COUNT(words) + 2); round++) {
            uint64_t x = round < VV_COUNT(words) ? words[round] : some_word(&random);
            uint64_t y = round % 2 ? VV_PICK(&random, words) : x ^ (round & 2 ? VV_SIGN_BIT : 2);
            VvTerm *made = op < VV_FP_SQRT ? binary(VV_TERM_FLOAT, op, number((int64_t)x), number((int64_t)y))
                                           : on_one_float(op, number((int64_t)x));
            uint64_t result = vv_apply_float(op, x, y);
            if (!is_confirmed(VV_BY_FLOATS, step_for(vv_equality(made, number((int64_t)result)), false),
                              NULL) ||
                is_confirmed(VV_BY_FLOATS, step_for(vv_equality(made, number((int64_t)(result ^ 1))), false),
                             NULL))
                fail_msg("operation %d fails for %#" PRIx64 " and %#" PRIx64, op, x, y);
        }
}

static void the_theory_of_floats_does_not_go_with_any_nan(void **state) {
    (void)state;
    VvTerm *x = unknown(64);
    VvClaim claim = vv_equality(binary(VV_TERM_FLOAT, VV_FP_LT, x, x), number(0));
    assert_false(is_confirmed(VV_BY_BITS, step_for(claim, false), NULL));
    assert_true(is_confirmed(VV_BY_FLOATS, step_for(claim, false), NULL));
    steps->any_nan = true;
    assert_false(is_confirmed(VV_BY_FLOATS, step_for(claim, false), NULL));
}

// Rounding comes nearest to doing harm just beside a whole quotient.
static void doubles_divide_small_integers_exactly(void **state) {
    (void)state;
    VvRandom random = seeded();
    uint32_t differing = 0;
    for (uint32_t round = 0; round < rounds(20000); round++) {
        int64_t y = (int64_t)vv_random(&random) >> (8 + vv_random_below(&random, 56));
        int64_t x = (int64_t)vv_random(&random) >> (4 + vv_random_below(&random, 12));
        x = (y ? x / y * y : x % 2) + vv_random_below(&random, 3) - 1;
        VvArena scratch = {0};
        VvSteps own = {.arena = &scratch};
        vv_begin_step(&own);
        vv_cite_law(&own, VV_LAW_QUOTIENT, vv_raw_constant(&own, (uint64_t)x),
                    vv_raw_constant(&own, (uint64_t)y));
        VvClaim claim = own.citations.items[0]->claim;
        assert_int_equal(evaluated(claim.left), evaluated(claim.right));
        differing += evaluated(claim.left->args[1]) != evaluated(claim.right);
        vv_arena_release(&scratch);
    }
    assert_true(differing > 0); // so the side condition was put to the test
}

// Ends the test unless the law that was cited last holds. Returns whether its side condition was needed.
static bool needs_its_condition(const VvSteps *own) {
    VvClaim claim = own->citations.items[own->citations.count - 1]->claim;
    assert_int_equal(evaluated(claim.left), evaluated(claim.right));
    const VvTerm *made = claim.left;
    while (made->kind == VV_TERM_SELECT)
        made = made->args[1];
    return evaluated(made) != evaluated(claim.right);
}

// Of any size, and often beside a power of two.
static int64_t some_whole_number(VvRandom *random) {
    int64_t number = vv_random_below(random, 2) ? (int64_t)vv_random(random) : INT64_MIN;
    number >>= vv_random_below(random, 2) ? 8 + vv_random_below(random, 6) : 2 + vv_random_below(random, 62);
    return (vv_random_below(random, 2) ? number : -number) + vv_random_below(random, 5) - 2;
}

static void small_whole_numbers_are_exact_as_doubles(void **state) {
    (void)state;
    VvRandom random = seeded();
    for (VvFloatLaw law = VV_LAW_WHOLE_SUM; law <= VV_LAW_ROUND_TRIP; law++) {
        uint32_t differing = 0;
        for (uint32_t round = 0; round < rounds(5000); round++) {
            int64_t x = some_whole_number(&random);
            int64_t others[] = {x, -x, some_whole_number(&random), some_whole_number(&random)};
            VvArena scratch = {0};
            VvSteps own = {.arena = &scratch};
            vv_begin_step(&own);
            vv_cite_law(&own, law, vv_raw_constant(&own, (uint64_t)x),
                        vv_raw_constant(&own, (uint64_t)VV_PICK(&random, others)));
            differing += needs_its_condition(&own);
            vv_arena_release(&scratch);
        }
        assert_true(differing > 0);
    }
}

static void whole_numbers_on_one_side_of_a_bound_compare_alike(void **state) {
    (void)state;
    VvRandom random = seeded();
    uint32_t differing = 0;
    for (uint32_t round = 0; round < rounds(20000); round++) {
        int64_t x = some_whole_number(&random);
        int64_t others[] = {x + vv_random_below(&random, 7) - 3, some_whole_number(&random)};
        uint64_t near = vv_double_bits((double)x + vv_random_below(&random, 17) / 4.0 - 2);
        uint64_t bounds[] = {near, near, near + 1, near - 1, edge_word(&random), vv_double_bits(NAN)};
        VvArena scratch = {0};
        VvSteps own = {.arena = &scratch};
        vv_begin_step(&own);
        vv_cite_same_side(&own, (VvFloatOp)(VV_FP_LT + round % 3), round & 1,
                          vv_raw_constant(&own, (uint64_t)x),
                          vv_raw_constant(&own, (uint64_t)VV_PICK(&random, others)),
                          vv_raw_constant(&own, VV_PICK(&random, bounds)));
        differing += needs_its_condition(&own);
        vv_arena_release(&scratch);
    }
    assert_true(differing > 0);
    vv_begin_step(steps);
    vv_cite_same_side(steps, VV_FP_ADD, false, number(1), number(2), number(0));
    assert_null(cited_law());
}

// Often whole, or a power of two, or beside one of those; of any sign and exponent.
static uint64_t some_double(VvRandom *random) {
    uint64_t exponents[] = {0,    1,         2044,      2045,      2046,
                            2047, 1023 + 50, 1023 + 51, 1023 + 52, vv_random_below(random, 2048)};
    uint64_t fractions[] = {0, 0, 1, vv_word_low_mask(52), vv_random(random) >> 12};
    uint64_t sign = vv_random(random) & VV_SIGN_BIT;
    uint64_t exponent = VV_PICK(random, exponents);
    return sign | exponent << 52 | VV_PICK(random, fractions);
}

static void the_laws_of_narrow_lanes_need_their_conditions(void **state) {
    (void)state;
    static const VvFloatLaw laws[] = {VV_LAW_MINUS_ZERO, VV_LAW_SMALL_SINGLE, VV_LAW_RECIPROCAL,
                                      VV_LAW_TRUNCATION, VV_LAW_SUM_COMMUTES, VV_LAW_PRODUCT_COMMUTES};
    VvRandom random = seeded();
    for (uint32_t k = 0; k < VV_COUNT(laws); k++) {
        uint32_t differing = 0;
        for (uint32_t round = 0; round < rounds(5000); round++) {
            uint64_t x =
                laws[k] == VV_LAW_SMALL_SINGLE ? (uint64_t)some_whole_number(&random) : some_double(&random);
            VvArena scratch = {0};
            VvSteps own = {.arena = &scratch};
            vv_begin_step(&own);
            vv_cite_law(&own, laws[k], vv_raw_constant(&own, x), vv_raw_constant(&own, some_double(&random)));
            VvClaim claim = own.citations.items[0]->claim;
            assert_int_equal(evaluated(claim.left), evaluated(claim.right));
            differing += evaluated(claim.left->args[1]) != evaluated(claim.left->args[2]);
            vv_arena_release(&scratch);
        }
        assert_true(differing > 0);
    }
}

static void less_is_transitive(void **state) {
    (void)state;
    VvRandom random = seeded();
    uint32_t differing = 0;
    for (uint32_t round = 0; round < rounds(2000); round++) {
        VvArena scratch = {0};
        VvSteps own = {.arena = &scratch};
        VvTerm *three[3];
        for (uint32_t k = 0; k < 3; k++)
            three[k] = vv_raw_constant(&own, some_double(&random));
        vv_begin_step(&own);
        vv_cite_transitivity(&own, three[0], three[1], three[2]);
        differing += needs_its_condition(&own);
        vv_arena_release(&scratch);
    }
    assert_true(differing > 0);
}

static void a_whole_float32_is_a_float32(void **state) {
    (void)state;
    VvRandom random = seeded();
    uint32_t cited = 0;
    for (uint32_t round = 0; round < rounds(4000); round++) {
        VvArena scratch = {0};
        VvSteps own = {.arena = &scratch};
        // Every exponent, and so each place that the point can have.
        uint64_t single = (vv_random(&random) & ~UINT64_C(0x7F800000)) | round % 256 << 23;
        vv_begin_step(&own);
        for (VvFloatOp op = VV_FP_SQRT; op <= VV_FP_TO_SINGLE; op++)
            vv_cite_whole_single(&own, op, vv_raw_constant(&own, single));
        VV_FOR_EACH (law, own.citations)
            assert_int_equal(evaluated((*law)->claim.left), evaluated((*law)->claim.right));
        cited += own.citations.count;
        vv_arena_release(&scratch);
    }
    assert_int_equal(cited, 4 * rounds(4000));
}

static VvStep *folding_of(VvTerm *term) {
    vv_begin_step(steps);
    vv_cite_folding(steps, term);
    return cited_law();
}

static void only_a_float_operation_on_constants_is_folded(void **state) {
    (void)state;
    VvTerm *two = vv_raw_constant(steps, vv_double_bits(2));
    VvTerm *nine = vv_raw_constant(steps, vv_double_bits(9));
    assert_int_equal(folding_of(binary(VV_TERM_FLOAT, VV_FP_SUB, two, nine))->claim.right->imm[0],
                     vv_double_bits(-7));
    assert_int_equal(folding_of(on_one_float(VV_FP_SQRT, nine))->claim.right->imm[0], vv_double_bits(3));
    assert_null(folding_of(on_one_float(VV_FP_SQRT, unknown(64))));
    assert_null(folding_of(binary(VV_TERM_FLOAT, VV_FP_ADD, two, unknown(64))));
    assert_null(folding_of(binary(VV_TERM_FLOAT, VV_FP_ADD, unknown(64), two)));
    assert_null(folding_of(binary(VV_TERM_XOR, 0, two, nine)));
}

// With two NaNs, a + b and b + a would fold to different words, and yet be equal. So would two groupings of a
// sum in no order.
static void no_folding_contradicts_a_granted_law(void **state) {
    (void)state;
    VvTerm *nan = number(0x7FF8000000000001);
    VvTerm *one = vv_raw_constant(steps, vv_double_bits(1));
    for (int any_nan = 0; any_nan <= 1; any_nan++) {
        steps->any_nan = any_nan;
        assert_int_equal(!folding_of(binary(VV_TERM_FLOAT, VV_FP_ADD, one, nan)), any_nan);
        assert_int_equal(!folding_of(on_one_float(VV_FP_FROM_SINGLE, number(0x7F800001))), any_nan);
        assert_int_equal(!folding_of(on_one_float(VV_FP_TO_SINGLE, nan)), any_nan);
        assert_null(folding_of(binary(VV_TERM_FLOAT, VV_FP_SUM, one, one)));
        assert_null(folding_of(binary(VV_TERM_FLOAT, VV_FP_PRODUCT, one, one)));
        assert_non_null(folding_of(binary(VV_TERM_FLOAT, VV_FP_LT, one, nan)));
        assert_non_null(folding_of(on_one_float(VV_FP_TO_INT, vv_raw_constant(steps, vv_double_bits(-1)))));
        assert_non_null(folding_of(binary(VV_TERM_FLOAT, VV_FP_ADD, one, one)));
    }
}

static VvTerm *sum_of(VvTerm *a, VvTerm *b) {
    return binary(VV_TERM_FLOAT, VV_FP_SUM, a, b);
}

static void a_reordering_keeps_the_operation_and_each_operand(void **state) {
    (void)state;
    VvTerm *x = unknown(64);
    VvTerm *y = unknown(64);
    VvTerm *sum = sum_of(x, y);
    VvTerm *product = binary(VV_TERM_FLOAT, VV_FP_PRODUCT, x, y);
    assert_true(may_reorder(binary(VV_TERM_FLOAT, VV_FP_EQ, x, y), binary(VV_TERM_FLOAT, VV_FP_EQ, y, x)));
    assert_true(may_reorder(sum_of(sum, y), sum_of(x, sum_of(y, y))));
    assert_true(may_reorder(sum_of(x, number(INT64_MIN)), x));
    steps->any_nan = true;
    assert_false(may_reorder(binary(VV_TERM_FLOAT, VV_FP_ADD, x, number(INT64_MIN)), x));
    assert_false(may_reorder(binary(VV_TERM_FLOAT, VV_FP_MUL, x, number(VV_FLOAT_ONE)), x));
    assert_false(may_reorder(sum_of(x, number(0)), x));
    assert_false(may_reorder(binary(VV_TERM_FLOAT, VV_FP_PRODUCT, x, number(INT64_MIN)), x));
    assert_false(may_reorder(sum, sum_of(x, unknown(64))));
    assert_false(may_reorder(sum, sum_of(sum, y)) || may_reorder(sum_of(sum, y), sum));
    assert_false(may_reorder(sum_of(sum, x), sum_of(sum, y)));
    assert_false(may_reorder(sum, product));
    assert_false(may_reorder(sum, binary(VV_TERM_FLOAT, VV_FP_ADD, x, y)));
    assert_false(may_reorder(sum_of(product, x), sum_of(sum, x)));
    assert_false(may_reorder(binary(VV_TERM_FLOAT, VV_FP_LT, x, y), binary(VV_TERM_FLOAT, VV_FP_LT, y, x)));
    assert_false(may_reorder(binary(VV_TERM_XOR, 0, x, y), sum));
}

// Often near the top of the range, where the rest and its multiple may overflow between them.
static void a_number_in_the_same_lap_has_the_same_quotient(void **state) {
    (void)state;
    VvRandom random = seeded();
    uint32_t differing = 0;
    for (uint32_t round = 0; round < rounds(20000); round++) {
        int64_t divisor = some_whole_number(&random);
        uint64_t x = (uint64_t)some_whole_number(&random) + (round & 1 ? INT64_MAX : 0);
        uint64_t moves[] = {vv_random_below(&random, 9) - UINT64_C(4), (uint64_t)divisor,
                            (uint64_t)divisor / 2};
        bool is_first_lap = round % 8 < 2;
        VvArena scratch = {0};
        VvSteps own = {.arena = &scratch};
        vv_begin_step(&own);
        vv_cite_same_quotient(&own, is_first_lap ? NULL : vv_raw_constant(&own, x),
                              vv_raw_constant(&own, (is_first_lap ? 0 : x) + VV_PICK(&random, moves)),
                              vv_raw_constant(&own, (uint64_t)divisor));
        differing += needs_its_condition(&own);
        vv_arena_release(&scratch);
    }
    assert_true(differing > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        KERNEL_TEST(a_law_needs_its_assumption),
        KERNEL_TEST(a_law_says_nothing_beyond_its_side_condition),
        KERNEL_TEST(each_law_holds_on_the_processor),
        KERNEL_TEST(the_theory_of_floats_gives_what_the_processor_does),
        KERNEL_TEST(the_theory_of_floats_does_not_go_with_any_nan),
        KERNEL_TEST(doubles_divide_small_integers_exactly),
        KERNEL_TEST(small_whole_numbers_are_exact_as_doubles),
        KERNEL_TEST(whole_numbers_on_one_side_of_a_bound_compare_alike),
        KERNEL_TEST(a_number_in_the_same_lap_has_the_same_quotient),
        KERNEL_TEST(the_laws_of_narrow_lanes_need_their_conditions),
        KERNEL_TEST(less_is_transitive),
        KERNEL_TEST(a_whole_float32_is_a_float32),
        KERNEL_TEST(only_a_float_operation_on_constants_is_folded),
        KERNEL_TEST(no_folding_contradicts_a_granted_law),
        KERNEL_TEST(a_reordering_keeps_the_operation_and_each_operand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
