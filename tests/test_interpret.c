// The interpreter against values worked out by hand. test_x86.c compares it with the processor.
#include "oracle/run/compare.h"
#include "oracle/run/eval.h"
#include "tests/support/passes.h"

#define PAGE UINT64_C(0x7000)
#define QUIET_NAN UINT64_C(0x7FF8000000000001)
#define SIGNALLING_NAN UINT64_C(0xFFF0000000000002)
#define INFINITE UINT64_C(0x7FF0000000000000)
#define ONE UINT64_C(0x3FF0000000000000)

static VvArena arena;

static int release(void **state) {
    (void)state;
    vv_arena_release(&arena);
    return 0;
}

// With two inputs, and the bytes 0x80, 0x81, ... 0xBF from PAGE - 32.
static VvInput *input_of(uint64_t first, uint64_t second) {
    VvInput *input = vv_new_input(&arena, 2);
    uint8_t bytes[64];
    for (uint32_t k = 0; k < sizeof bytes; k++)
        bytes[k] = (uint8_t)(0x80 + k);
    input->words[0] = first;
    input->words[1] = second;
    vv_add_range(&arena, input, PAGE - 32, bytes, sizeof bytes);
    return input;
}

// Runs `body` once on i0 and i1, and leaves with `result`.
static VvRun run_once(const char *body, const char *result, uint64_t first, uint64_t second) {
    const char *text =
        vv_arena_printf(&arena, "[i0, i1]\n%s\nguard_true(0) [%s]\njump(i0, i1)\n", body, result);
    return vv_interpret(&arena, parsed(&arena, text), input_of(first, second), (VvRunOptions){0});
}

static void scalars_follow_the_manual(void **state) {
    static const struct {
        VvOpcode opcode;
        uint64_t x, y, result;
    } rows[] = {
        {VV_INT_LSHIFT, 1, 65, 2},
        {VV_INT_RSHIFT, VV_SIGN_BIT, UINT64_MAX, UINT64_MAX},
        {VV_INT_SIGNEXT, 0x1280, 1, (uint64_t)-128},
        {VV_UINT_MUL_HIGH, UINT64_MAX, 2, 1},
        {VV_FLOAT_ADD, QUIET_NAN, SIGNALLING_NAN, QUIET_NAN},
        {VV_FLOAT_MUL, SIGNALLING_NAN, QUIET_NAN, UINT64_C(0xFFF8000000000002)},
        {VV_FLOAT_SUB, ONE, SIGNALLING_NAN, UINT64_C(0xFFF8000000000002)},
        {VV_FLOAT_SUB, INFINITE, INFINITE, UINT64_C(0xFFF8000000000000)},
        {VV_FLOAT_SQRT, ONE | VV_SIGN_BIT, 0, UINT64_C(0xFFF8000000000000)},
        {VV_FLOAT_SQRT, VV_SIGN_BIT, 0, VV_SIGN_BIT},
        {VV_FLOAT_NE, QUIET_NAN, QUIET_NAN, 1},
        {VV_FLOAT_GE, QUIET_NAN, ONE, 0},
        {VV_FLOAT_TO_INT, UINT64_C(0xBFFC000000000000), 0, UINT64_MAX},
        {VV_FLOAT_TO_INT, UINT64_C(0x43E0000000000000), 0, VV_SIGN_BIT},
        {VV_SINGLE_TO_FLOAT, UINT64_C(0x55FF800001), 0, UINT64_C(0xFFF8000020000000)},
        {VV_FLOAT_TO_SINGLE, SIGNALLING_NAN, 0, 0xFFC00000},
    };
    (void)state;
    for (uint32_t k = 0; k < VV_COUNT(rows); k++)
        assert_int_equal(vv_evaluate_scalar(rows[k].opcode, rows[k].x, rows[k].y, 0), rows[k].result);
}

static void loads_find_their_bytes(void **state) {
    static const struct {
        const char *load;
        uint64_t result;
    } rows[] = {
        {"getarrayitem_raw_i(i0, i1, descr=<ArrayS 2>)", (uint64_t)(int16_t)0x8584},
        {"getarrayitem_gc_i(i0, i1, descr=<ArrayU 4>)", 0x9B9A9998},
        {"raw_load_i(i0, 29, descr=<ArrayS 8>)", UINT64_C(0xA4A3A2A1A09F9E9D)},
        {"gc_load_indexed_i(i0, i1, 3, 24, -1)", (uint64_t)(int8_t)0x9E},
        {"getfield_gc_i(i0, descr=<FieldS a.b 16>)", UINT64_C(0x9796959493929190)},
        {"arraylen_gc(i0, descr=<ArrayS 8>)", UINT64_C(0x8F8E8D8C8B8A8988)},
    };
    (void)state;
    for (uint32_t k = 0; k < VV_COUNT(rows); k++) {
        VvRun run = run_once(vv_arena_printf(&arena, "i2 = %s", rows[k].load), "i2", PAGE - 32, 2);
        assert_int_equal(run.ending, VV_ENDING_EXIT);
        assert_int_equal(run.values[0], rows[k].result);
    }
}

static void vectors_cross_pages_and_pad_their_last_word(void **state) {
    (void)state;
    VvRun run = run_once("v2[3xi32] = vec_load_i(i0, i1, 1, 0, descr=<ArrayS 4>)\n"
                         "vec_store(i0, i1, v2, 1, 1, descr=<ArrayS 4>)\n"
                         "v3[3xi32] = vec_load_i(i0, i1, 1, 0, descr=<ArrayS 4>)\n"
                         "v4[3xi32] = vec_shuffle(v2, v3, 3, -1, 2)",
                         "None, v4", PAGE, (uint64_t)-5);
    const uint64_t expected[] = {0, 0x9D9C9B9B, 0xA6A5A4A3};
    assert_int_equal(run.value_count, 3);
    assert_memory_equal(run.values, expected, sizeof expected);
}

static void broken_facts_are_faults(void **state) {
    static const char field[] = "i2 = getfield_gc_i(i0, descr=<FieldS a.b 8>)";
    static const char store[] = "setarrayitem_raw(i1, 15, 1, descr=<ArrayU 1>)";
    static const char *const pairs[][2] = {
        {field, store},
        {store, field},
        {field, "i3 = getfield_gc_i(i1, descr=<FieldS a.c 8>)"},
        {"i2 = arraylen_gc(i0, descr=<ArrayS 8>)", store},
        {store, "i2 = getfield_raw_i(i0, descr=<FieldS pypysig_long_struct.c_value 8>)"},
    };
    (void)state;
    for (uint32_t k = 0; k < VV_COUNT(pairs); k++) {
        const char *body = vv_arena_printf(&arena, "%s\n%s", pairs[k][0], pairs[k][1]);
        assert_int_equal(run_once(body, "", PAGE, PAGE).ending, VV_ENDING_FAULT);
        assert_int_equal(run_once(body, "", PAGE, PAGE + 8).ending, VV_ENDING_EXIT);
    }
    const char *twice = vv_arena_printf(&arena, "%s\nsetfield_gc(i1, 1, descr=<FieldS a.b 8>)", field);
    assert_int_equal(run_once(twice, "", PAGE, PAGE).ending, VV_ENDING_EXIT);
    assert_int_equal(run_once(twice, "", PAGE, PAGE + 4).ending, VV_ENDING_FAULT);
    assert_int_equal(run_once(field, "", PAGE + 17, 0).ending, VV_ENDING_FAULT);
}

static void filling_completes_an_input_at_any_address(void **state) {
    (void)state;
    const VvProgram *loop = parsed(&arena, "[i0, i1]\ni2 = raw_load_i(i0, i1, descr=<ArrayS 8>)\n"
                                           "guard_true(0) [i2]\njump(i0, i1)\n");
    const VvInput *input = input_of(UINT64_MAX, (uint64_t)-2);
    assert_int_equal(vv_interpret(&arena, loop, input, (VvRunOptions){0}).ending, VV_ENDING_FAULT);
    VvRun filled = vv_interpret(&arena, loop, input, (VvRunOptions){.fill = true, .fill_seed = 1});
    VvRun again = vv_interpret(&arena, loop, vv_touched_input(&arena, input, &filled), (VvRunOptions){0});
    assert_int_equal(again.ending, VV_ENDING_EXIT);
    assert_int_not_equal(again.values[0], 0);
    assert_int_equal(again.values[0], filled.values[0]);
}

static VvDifferenceKind compare_endless(const char *second_value, uint32_t claimed_iterations) {
    const VvProgram *source = parsed(&arena, "[i0, i1]\nsetarrayitem_raw(i1, i0, 7, descr=<ArrayU 1>)\n"
                                             "i2 = int_add(i0, 1)\njump(i2, i1)\n");
    const char *text = vv_arena_printf(&arena,
                                       "trace 0:\n[i0, i1]\nsetarrayitem_raw(i1, i0, 7, descr=<ArrayU 1>)\n"
                                       "i2 = int_add(i0, 1)\nsetarrayitem_raw(i1, i2, %s, descr=<ArrayU 1>)\n"
                                       "i3 = int_add(i0, 2)\njump(i3, i1) -> trace 0 after %u\n",
                                       second_value, claimed_iterations);
    return vv_compare(&arena, source, parsed(&arena, text), input_of(0, PAGE),
                      (VvRunOptions){.fill = true, .fill_seed = 1})
        .difference.kind;
}

static void loops_that_never_end_are_compared_by_their_memory(void **state) {
    (void)state;
    assert_int_equal(compare_endless("7", 2), VV_DIFFERENCE_NONE);
    assert_int_equal(compare_endless("8", 2), VV_DIFFERENCE_MEMORY);
    // A wrong count is a wrong witness, and no difference.
    assert_int_equal(compare_endless("7", 1), VV_DIFFERENCE_NONE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars_follow_the_manual),
        cmocka_unit_test(loads_find_their_bytes),
        cmocka_unit_test(vectors_cross_pages_and_pad_their_last_word),
        cmocka_unit_test(broken_facts_are_faults),
        cmocka_unit_test(filling_completes_an_input_at_any_address),
        cmocka_unit_test(loops_that_never_end_are_compared_by_their_memory),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}
