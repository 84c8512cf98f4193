// The work inside a vector step: each loop is done in the intended way, proved, and run against its source.
#include "support/passes.h"
#include "support/shell.h"

#include <string.h>

enum { RUNS = 12, ANYTHING_LEGAL = -1000000 };

static VvArena arena;

static uint32_t count_named(const VvProgram *program, const char *name) {
    size_t length = strcspn(name, "\n");
    for (VvOpcode opcode = 0; opcode < (VvOpcode)VV_OPCODE_COUNT; opcode++) {
        if (strlen(vv_op_table[opcode].name) != length ||
            strncmp(vv_op_table[opcode].name, name, length) != 0)
            continue;
        // The first such trace is the widest step.
        VV_FOR_EACH (trace, program->traces)
            if ((*trace)->name && strcmp((*trace)->name, "vector") == 0)
                return count_ops(*trace, opcode);
    }
    fail_msg("no vector step, or no operation %.*s", (int)length, name);
    return 0;
}

static void each_loop_takes_its_way(void **state) {
    uint32_t turn = 0;
    for (char **path = shell_files("corpus/lanes/*.trace"); *path; path++) {
        const char *text = shell_read_file(&arena, *path);
        const char *has = strstr(text, "# has: ");
        const char *name = has ? has + strlen("# has: ") : strstr(text, "# lacks: ") + strlen("# lacks: ");
        // Lanes leave their order only where a register has two blocks, so SSE4.1 takes every third loop.
        for (uint32_t isa = turn++ % 3 != 0; isa < 2; isa++) {
            VvOptions options = vv_default_options_for(some_isa(isa));
            VvCompiled compiled = judged(&arena, *state, parsed(&arena, text), &options, RUNS);
            if (!compiled.lanes || (count_named(compiled.program, name) > 0) != (has != NULL))
                fail_msg("%s is not vectorized as it says", *path);
        }
        vv_arena_release(&arena);
    }
}

// In the source, each of these has a value that needs 64 bits.
static void narrow_items_stay_out_of_wide_lanes(void **state) {
    (void)state;
    for (char **path = shell_files(
             "corpus/idioms/{average_u32,blur_i32,gain_i16,half_i32,sign_f32,popcount_u32}.trace");
         *path; path++) {
        VvOptions options = vv_default_options();
        VvCompiled compiled = vv_compile(&arena, parsed(&arena, shell_read_file(&arena, *path)), &options);
        assert_int_not_equal(compiled.lanes, 0);
        VV_FOR_EACH (trace, compiled.program->traces)
            VV_FOR_EACH (op, (*trace)->ops)
                if (vv_op_class(op->opcode) == VV_CLASS_LANEWISE && op->type.lane_bytes == 8)
                    fail_msg("%s has %s in 64-bit lanes", *path, vv_op_table[op->opcode].name);
    }
}

// 0.5 is a float32, and 0.1 is none.
static void a_double_that_is_no_float32_gets_lanes_too(void **state) {
    (void)state;
    const VvProgram *source = parsed(&arena, shell_read_file(&arena, "corpus/lanes/axpy_f32.trace"));
    VvOptions options = vv_default_options();
    const VvProgram *program = vv_compile(&arena, source, &options).program;
    const double factors[] = {0.5, 0.1};
    for (size_t k = 0; k < VV_COUNT(factors); k++) {
        uint64_t words[] = {0, 400, 0x100000, 0x200000, vv_double_bits(factors[k])};
        VvInput input = {.word_count = VV_COUNT(words), .words = words};
        VvRun run = vv_interpret(&arena, program, &input, (VvRunOptions){.fill = true});
        assert_int_equal(run.iterations, 400);
        assert_true(run.vector_steps > 4);
    }
}

static VvCompiled compiled_on(void *prover, const char *type, const char *work) {
    const char *text = vv_arena_printf(&arena,
                                       "[i0, i1, i2]\ni3 = int_lt(i0, i1)\nguard_true(i3) [i0]\n"
                                       "i4 = getarrayitem_raw_i(i2, i0, descr=<Array%s>)\n%s\n"
                                       "setarrayitem_raw(i2, i0, i9, descr=<Array%s>)\n"
                                       "i10 = int_add(i0, 1)\njump(i10, i1, i2)\n",
                                       type, work, type);
    VvOptions options = vv_default_options();
    options.cost_threshold = ANYTHING_LEGAL;
    return judged(&arena, prover, parsed(&arena, text), &options, RUNS);
}

// The divisors have reciprocals of every kind: short, a bit too long, and even.
static void every_type_is_divided_in_lanes_of_its_own_size(void **state) {
    static const char *const types[] = {"U 1", "S 1", "U 2", "S 2", "U 4", "S 4"};
    static const int divisors[] = {3, -7, 14, 60, 255};
    for (uint32_t k = 0; k < VV_COUNT(types) * VV_COUNT(divisors); k++) {
        const char *work = vv_arena_printf(&arena, "i9 = %s(i4, %d)", k % 4 ? "int_floordiv" : "int_mod",
                                           divisors[k % VV_COUNT(divisors)]);
        VvCompiled compiled = compiled_on(*state, types[k / VV_COUNT(divisors)], work);
        assert_int_equal(count_named(compiled.program, "vec_float_truediv"), 0);
        assert_int_equal(count_named(compiled.program, "vec_build"), 0);
        assert_int_equal(count_named(compiled.program, "vec_int_mul_halves") > 0,
                         k / VV_COUNT(divisors) == 5);
        vv_arena_release(&arena);
    }
}

// 74898 / 2^19 is just below a seventh, and 74900 / 2^19 too far above it for 16 bits.
static void a_factor_that_nearly_divides_is_no_division(void **state) {
    for (int factor = 74898; factor <= 74900; factor++) {
        const char *work = vv_arena_printf(&arena, "i5 = int_mul(i4, %d)\ni9 = int_rshift(i5, 19)", factor);
        assert_int_equal(count_named(compiled_on(*state, "U 2", work).program, "vec_uint_average") > 0,
                         factor == 74899);
    }
}

static void the_rules_for_divisions_and_conversions_are_confirmed(void **state) {
    (void)state;
    ShellResult result = shell_run(
        &arena,
        "cd corpus/lanes; " VECVERIFY_COMMAND
        " --runs 0 --timeout 0 --isa sse4.1 div_u16.trace div_i32.trace "
        "pydiv_i16.trace mod_i16.trace c[al]*_f*.trace [anu]*_f32.trace fr* | grep -c 'confirmed by Z3'");
    assert_string_equal(result.out, "11\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_loop_takes_its_way),
        cmocka_unit_test(a_double_that_is_no_float32_gets_lanes_too),
        cmocka_unit_test(narrow_items_stay_out_of_wide_lanes),
        cmocka_unit_test(every_type_is_divided_in_lanes_of_its_own_size),
        cmocka_unit_test(a_factor_that_nearly_divides_is_no_division),
        cmocka_unit_test(the_rules_for_divisions_and_conversions_are_confirmed),
    };
    return cmocka_run_group_tests(tests, start_prover, stop_prover);
}
