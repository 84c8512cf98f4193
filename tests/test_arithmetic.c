// Division, rounding and bit counts at their edges: in the interpreter, in machine code, and in lanes.
#include "support/passes.h"
#include "support/shell.h"

#include "oracle/run/eval.h"
#include "x86/x86.h"

#include <inttypes.h>
#include <stdlib.h>

#define V VECVERIFY_COMMAND " "

enum { RUNS = 24, ANYTHING_LEGAL = -1000000 };

static VvArena arena;

static void integers_have_these_results(void **state) {
    static const struct {
        VvOpcode opcode;
        int64_t x, y, result;
    } rows[] = {
        {VV_INT_FLOORDIV, -7, 2, -3},
        {VV_INT_FLOORDIV, 7, -2, -3},
        {VV_INT_MOD, -7, 2, -1},
        {VV_INT_MOD, 7, -2, 1},
        {VV_UINT_FLOORDIV, -1, 2, INT64_MAX},
        {VV_UINT_FLOORDIV, INT64_MIN, -1, 0},
        {VV_INT_POPCOUNT, -2, 0, 63},
        {VV_INT_CLZ, 0, 0, 64},
        {VV_INT_CLZ, 5, 0, 61},
        {VV_INT_CTZ, 0, 0, 64},
        {VV_INT_CTZ, INT64_MIN, 0, 63},
    };
    (void)state;
    for (uint32_t k = 0; k < VV_COUNT(rows); k++)
        assert_int_equal(vv_evaluate_scalar(rows[k].opcode, (uint64_t)rows[k].x, (uint64_t)rows[k].y, 0),
                         rows[k].result);
}

static void floats_have_these_results(void **state) {
    static const struct {
        VvOpcode opcode;
        double x, result;
    } rows[] = {{VV_FLOAT_FLOOR, -0.5, -1}, {VV_FLOAT_CEIL, -0.5, -0.0}, {VV_FLOAT_TRUNC, -1.9, -1},
                {VV_FLOAT_RINT, 2.5, 2},    {VV_FLOAT_RINT, 3.5, 4},     {VV_FLOAT_RINT, -0.5, -0.0}};
    (void)state;
    for (uint32_t k = 0; k < VV_COUNT(rows); k++) {
        assert_int_equal(vv_evaluate_scalar(rows[k].opcode, vv_double_bits(rows[k].x), 0, 0),
                         vv_double_bits(rows[k].result));
        assert_int_equal(vv_evaluate_scalar(rows[k].opcode, 0x7FF0000000000001, 0, 0), 0x7FF8000000000001);
    }
}

static const VvProgram *dividing(const char *name, const char *divisor) {
    return parsed(&arena,
                  vv_arena_printf(&arena, "[i0, i1]\ni2 = %s(i0, %s)\nguard_true(0) [i2]\njump(i0, i1)\n",
                                  name, divisor));
}

static const char *fault_of(const char *name, int64_t x, int64_t y) {
    VvInput *input = vv_new_input(&arena, 2);
    input->words[0] = (uint64_t)x;
    input->words[1] = (uint64_t)y;
    VvRun run = vv_interpret(&arena, dividing(name, "i1"), input, (VvRunOptions){0});
    return run.ending == VV_ENDING_FAULT ? run.fault : "none";
}

static void a_bad_divisor_is_a_fault(void **state) {
    (void)state;
    assert_string_equal(fault_of("int_floordiv", 1, 0), "divides by zero");
    assert_string_equal(fault_of("uint_floordiv", 0, 0), "divides by zero");
    assert_string_equal(fault_of("int_mod", INT64_MIN, -1), "divides -2^63 by -1");
    assert_string_equal(fault_of("uint_floordiv", INT64_MIN, -1), "none");
    assert_string_equal(fault_of("int_floordiv", INT64_MIN + 1, -1), "none");
}

static void an_early_division_is_a_crash(void **state) {
    (void)state;
    ShellResult result = shell_run(
        &arena,
        "cd $T; printf '[i0, i1]\\nguard_true(i1) [i0]\\ni2 = int_mod(i0, i1)\\njump(i2, i0)\\n' >before\n"
        "sed '2{h;d};3G' before >after\n" V "equiv --out . before after");
    assert_int_equal(result.status, 1);
    shell_expect_part(result.out, "AFTER divides by zero, and BEFORE does not");
    shell_expect_part(result.out, "program-crash-");
}

// Whether the text of the code has a `div` or an `idiv`.
static bool has_division(const VvProgram *source) {
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    VvOptions options = vv_default_options();
    VvCompiled compiled = vv_compile(&arena, source, &options);
    vv_x86_print(&compiled.code, out);
    assert_int_equal(fclose(out), 0);
    bool has = strstr(text, "div ") != NULL;
    free(text);
    return has;
}

static void a_constant_divisor_needs_no_divider(void **state) {
    static const char *const names[] = {"int_floordiv", "int_mod", "uint_floordiv"};
    static const int64_t divisors[] = {
        1, -1, 2, -2, 3, 7, -10, 4096, 1000000007, INT32_MIN, INT64_MAX, INT64_MIN, INT64_MIN + 1};
    VvOptions options = vv_default_options();
    for (uint32_t k = 0; k < VV_COUNT(names) * VV_COUNT(divisors); k++) {
        const VvProgram *source =
            dividing(names[k % 3], vv_arena_printf(&arena, "%" PRId64, divisors[k / 3]));
        judged(&arena, *state, source, &options, RUNS);
        assert_false(has_division(source));
    }
    assert_true(has_division(dividing("int_mod", "i1")));
}

static void each_way_to_divide_in_lanes_is_proved(void **state) {
    static const struct {
        const char *type, *work;
        VvOpcode sign; // of the way that is taken
    } rows[] = {
        {"U 1", "int_mod(i6, 10)", VV_VEC_UINT_MUL_HIGH},
        {"S 8", "int_floordiv(i6, -8)", VV_VEC_INT_RSHIFT},
        {"S 2", "int_mod(i6, 7)", VV_VEC_INT_MUL_HIGH},
        {"U 4", "uint_floordiv(i6, i6)", VV_VEC_FLOAT_DIV},
        {"S 8", "int_mod(i6, i3)", VV_VEC_FLOAT_DIV},
        {"S 4", "int_floordiv(i0, i3)", VV_VEC_FLOAT_DIV},
        {"S 8", "uint_floordiv(i3, i6)", VV_UINT_FLOORDIV},
        {"S 4", "int_mod(i1, i3)", VV_INT_FLOORDIV},
    };
    for (uint32_t k = 0; k < 2 * VV_COUNT(rows); k++) {
        const char *type = rows[k / 2].type;
        const char *text = vv_arena_printf(&arena,
                                           "[i0, i1, i2, i3]\ni5 = int_lt(i0, i1)\nguard_true(i5) [i0]\n"
                                           "i6 = getarrayitem_raw_i(i2, i0, descr=<Array%s>)\ni7 = %s\n"
                                           "setarrayitem_raw(i2, i0, i7, descr=<Array%s>)\n"
                                           "i8 = int_add(i0, 1)\njump(i8, i1, i2, i3)\n",
                                           type, rows[k / 2].work, type);
        VvOptions options = vv_default_options_for(some_isa(k % 2));
        options.cost_threshold = ANYTHING_LEGAL;
        VvCompiled compiled = judged(&arena, *state, parsed(&arena, text), &options, RUNS);
        uint32_t signs = 0;
        VV_FOR_EACH (trace, compiled.program->traces)
            signs += count_ops(*trace, rows[k / 2].sign);
        if (!compiled.lanes || !signs)
            fail_msg("%s is not done by %s", rows[k / 2].work, vv_op_table[rows[k / 2].sign].name);
    }
}

static void pypy_divides_and_rounds_in_lanes(void **state) {
    (void)state;
    ShellResult result = shell_run(&arena, "cd corpus/pypy/idioms; " V "--runs 16 div_var.log floor.log");
    assert_int_equal(result.status, 0);
    shell_expect_part(result.out, "2 loops: 2 vectorized, 2 proved\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_have_these_results),
        cmocka_unit_test(floats_have_these_results),
        cmocka_unit_test(a_bad_divisor_is_a_fault),
        cmocka_unit_test(an_early_division_is_a_crash),
        cmocka_unit_test(a_constant_divisor_needs_no_divider),
        cmocka_unit_test(each_way_to_divide_in_lanes_is_proved),
        cmocka_unit_test(pypy_divides_and_rounds_in_lanes),
    };
    return cmocka_run_group_tests(tests, start_prover, stop_prover);
}
