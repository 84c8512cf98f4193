// Right programs that are hard to prove: the loops of corpus/proofs and their siblings, down to their bytes.
#include "fuzz/generate/generate.h"
#include "oracle/api/own_optimizer.h"
#include "oracle/check/check.h"
#include "oracle/prove/prove.h"
#include "oracle/support/bits.h"
#include "support/shell.h"

#include <string.h>

#include <cmocka.h>

static VvProver *prover;

static const char *const ITEMS[] = {"S 1", "U 1", "S 2", "U 2", "S 4", "U 4", "S 8"};
static const char *const ORDERS[] = {"int_lt",  "int_le",  "int_gt",  "int_ge",
                                     "uint_lt", "uint_le", "uint_gt", "uint_ge"};

// Returns on how many of the instruction sets up to `last` the loop was vectorized.
static uint32_t expect_proved(const char *text, int32_t cost_threshold, VvIsa last) {
    static const VvIsa isas[] = {VV_ISA_SSE41, VV_ISA_AVX2, VV_ISA_AVX512};
    uint32_t vectorized = 0;
    for (uint32_t k = 0; k < VV_COUNT(isas) && isas[k] <= last; k++) {
        VvArena arena = {0};
        const VvProgram *source = vv_decode_fuzz_input(&arena, (const uint8_t *)text, strlen(text)).source;
        VvCheckOptions options = {
            .optimizer = &vv_own_optimizer,
            .compile = {.isa = isas[k], .passes = VV_PASS_ALL, .cost_threshold = cost_threshold},
            .skip_runs = true,
            .prover = prover};
        VvReport report = vv_check(&arena, source, &options);
        if (report.detail || report.machine_detail)
            fail_msg("%s\n%s", report.detail ? report.detail : report.machine_detail, text);
        assert_int_equal(report.machine_verdict, VV_PROVED);
        vectorized += report.compiled.lanes > 0;
        vv_arena_release(&arena);
    }
    return vectorized;
}

// The loop is vectorized whatever it costs, and proved.
__attribute__((format(printf, 1, 2))) static void expect_sibling(const char *format, ...) {
    VvArena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    const char *text = vv_arena_vprintf(&arena, format, arguments);
    va_end(arguments);
    // What does not parse would be taken as choices for the generator.
    VvReproducer loop = vv_decode_fuzz_input(&arena, (const uint8_t *)text, strlen(text));
    assert_int_equal(loop.source->traces.items[0]->input_count, 4);
    if (expect_proved(text, -1000, VV_ISA_AVX2) != 2)
        fail_msg("not vectorized:\n%s", text);
    vv_arena_release(&arena);
}

static void each_loop_of_the_corpus_is_proved(void **state) {
    (void)state;
    for (char **path = shell_files("corpus/proofs/*"); *path; path++) {
        VvArena arena = {0};
        if (expect_proved(shell_read_file(&arena, *path), -1000000, VV_ISA_AVX512) == 0)
            fail_msg("%s is not vectorized", *path);
        vv_arena_release(&arena);
    }
}

static void indexes_may_move_towards_each_other(void **state) {
    (void)state;
    for (uint32_t k = 0; k < VV_COUNT(ITEMS) * VV_COUNT(ORDERS); k++) {
        const char *item = ITEMS[k % VV_COUNT(ITEMS)];
        uint32_t order = k % VV_COUNT(ORDERS);
        expect_sibling("[i0, i1, i2, i3]\n"
                       "i4 = %s(i0, i1)\n"
                       "guard_%s(i4) [i0, i1]\n"
                       "i5 = getarrayitem_raw_i(i2, i0, descr=<Array%s>)\n"
                       "i6 = getarrayitem_raw_i(i2, i1, descr=<Array%s>)\n"
                       "i7 = int_ne(i5, i6)\n"
                       "guard_false(i7) [i0, i1]\n"
                       "i8 = int_add(i0, %u)\n"
                       "i9 = int_sub(i1, %u)\n"
                       "jump(i8, i9, i2, i3)\n",
                       ORDERS[order], order & 2 ? "false" : "true", item, item, 1 + k % 3, 1 + k / 3 % 2);
    }
}

static void a_value_may_be_compared_with_its_own_product(void **state) {
    (void)state;
    static const char *const operations[] = {"int_mul", "int_mul", "int_mul", "int_xor", "int_and"};
    for (uint32_t k = 0; k < VV_COUNT(ITEMS) * VV_COUNT(ORDERS); k++) {
        const char *item = ITEMS[k % VV_COUNT(ITEMS)];
        expect_sibling("[i0, i1, i2, i3]\n"
                       "i4 = int_lt(i0, i1)\n"
                       "guard_true(i4) [i0]\n"
                       "i5 = getarrayitem_raw_i(i2, i0, descr=<Array%s>)\n"
                       "i6 = %s(i5, i3)\n"
                       "i7 = %s(i5, i6)\n"
                       "i8 = int_select(i7, i5, i6)\n"
                       "setarrayitem_raw(i2, i0, i8, descr=<Array%s>)\n"
                       "i9 = int_add(i0, 1)\n"
                       "jump(i9, i1, i2, i3)\n",
                       item, operations[k % VV_COUNT(operations)], ORDERS[k % VV_COUNT(ORDERS)], item);
    }
}

static void a_checked_value_may_feed_the_next_iteration(void **state) {
    (void)state;
    static const char *const checked[] = {"int_sub_ovf(77, i7)", "int_sub_ovf(-5, i7)",
                                          "int_sub_ovf(i7, 77)", "int_add_ovf(i7, -9)",
                                          "int_sub_ovf(i1, i7)", "int_add_ovf(i1, i7)"};
    static const char *const items[] = {"S 8", "S 4", "U 2"};
    for (uint32_t k = 0; k < VV_COUNT(items) * VV_COUNT(checked); k++) {
        const char *item = items[k / VV_COUNT(checked)];
        expect_sibling("[i0, i1, i2, i3]\n"
                       "i4 = int_add(i0, %d)\n"
                       "i5 = getarrayitem_raw_i(i2, i0, descr=<Array%s>)\n"
                       "i6 = getarrayitem_raw_i(i3, i0, descr=<Array%s>)\n"
                       "i7 = int_add(i5, i6)\n"
                       "i8 = %s\n"
                       "guard_no_overflow() [i0]\n"
                       "setarrayitem_raw(i2, i4, i8, descr=<Array%s>)\n"
                       "jump(i4, i1, i2, i3)\n",
                       k % 4 ? -1 : 1, item, item, checked[k % VV_COUNT(checked)], item);
    }
}

static void a_narrow_total_may_be_checked_at_each_step(void **state) {
    (void)state;
    for (uint32_t k = 0; k < 6; k++) {
        uint32_t bytes = 1U << k / 2;
        expect_sibling("[i0, i1, i2, i3]\n"
                       "i4 = int_lt(i0, i1)\n"
                       "guard_true(i4) [i0, i3]\n"
                       "i5 = getarrayitem_raw_i(i2, i0, descr=<ArrayS %u>)\n"
                       "i6 = %s(i3, i5)\n"
                       "i7 = int_signext(i6, %u)\n"
                       "i8 = int_eq(i7, i6)\n"
                       "guard_true(i8) [i0, i3]\n"
                       "setarrayitem_raw(i2, i0, i6, descr=<ArrayS %u>)\n"
                       "i9 = int_add(i0, 1)\n"
                       "jump(i9, i1, i2, i6)\n",
                       bytes, k % 2 ? "int_sub" : "int_add", bytes, bytes);
    }
}

static void the_ticker_may_be_compared_with_data(void **state) {
    (void)state;
    for (uint32_t k = 0; k < 2 * VV_COUNT(ORDERS); k++)
        expect_sibling("[i0, i1, i2, i3]\n"
                       "i4 = getarrayitem_raw_i(i2, i0, descr=<Array%s>)\n"
                       "i5 = int_and(i1, i4)\n"
                       "i6 = getfield_raw_i(i3, descr=<FieldS pypysig_long_struct.c_value 0>)\n"
                       "i7 = int_lt(i6, 0)\n"
                       "i8 = %s(i7, i4)\n"
                       "guard_false(i8) [i0, i5]\n"
                       "i9 = int_add(i0, 1)\n"
                       "jump(i9, i5, i2, i3)\n",
                       ITEMS[k % VV_COUNT(ITEMS)], ORDERS[k % VV_COUNT(ORDERS)]);
}

static void operands_may_be_loaded_from_places_that_overlap(void **state) {
    (void)state;
    static const char *const operations[] = {"int_mul", "int_gt", "int_rshift", "uint_rshift"};
    static const char *const items[] = {"S 8", "S 4", "U 2"};
    for (uint32_t k = 0; k < VV_COUNT(items) * VV_COUNT(operations); k++) {
        const char *item = items[k % VV_COUNT(items)];
        uint32_t bytes = (uint32_t)(item[2] - '0');
        expect_sibling("[i0, i1, i2, i3]\n"
                       "i4 = int_lt(i0, i1)\n"
                       "guard_true(i4) [i0]\n"
                       "i5 = int_add(i0, %u)\n"
                       "i6 = raw_load_i(i2, i5, descr=<Array%s>)\n"
                       "i7 = raw_load_i(i2, i0, descr=<Array%s>)\n"
                       "i8 = %s(i6, i7)\n"
                       "raw_store(i3, i0, i8, descr=<Array%s>)\n"
                       "i9 = int_add(i0, %u)\n"
                       "jump(i9, i1, i2, i3)\n",
                       1 + k % (bytes - 1), item, item, operations[k % VV_COUNT(operations)], item, bytes);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_loop_of_the_corpus_is_proved),
        cmocka_unit_test(indexes_may_move_towards_each_other),
        cmocka_unit_test(a_value_may_be_compared_with_its_own_product),
        cmocka_unit_test(a_checked_value_may_feed_the_next_iteration),
        cmocka_unit_test(a_narrow_total_may_be_checked_at_each_step),
        cmocka_unit_test(the_ticker_may_be_compared_with_data),
        cmocka_unit_test(operands_may_be_loaded_from_places_that_overlap),
    };
    prover = vv_prover_new();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    vv_prover_free(prover);
    return failures;
}
