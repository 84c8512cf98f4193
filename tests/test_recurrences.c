// Carried values that are no plain reductions: each kind is proved, and its main loop has the shape that
// makes it fast.
#include "support/passes.h"
#include "support/shell.h"

#include <string.h>

enum { RUNS = 12, ANYTHING_LEGAL = -1000000 };

static VvArena arena;

static const VvProgram *loop_named(const char *name) {
    return parsed(
        &arena, shell_read_file(&arena, shell_files(vv_arena_printf(&arena, "corpus/*/%s.trace", name))[0]));
}

// The first trace of that name, or NULL.
static const VvTrace *trace_of(const char *loop, const char *name) {
    VvOptions options = vv_default_options_for(VV_ISA_AVX2);
    const VvProgram *program = vv_compile(&arena, loop_named(loop), &options).program;
    VV_FOR_EACH (trace, program->traces)
        if ((*trace)->name && strcmp((*trace)->name, name) == 0 &&
            (strcmp(name, "vector") != 0 || (*trace)->witness))
            return *trace;
    return NULL;
}

// Each loop is proved for one instruction set, and they take turns.
static void every_kind_is_vectorized_and_proved(void **state) {
    char **paths = shell_files("corpus/recurrences/*.trace");
    for (uint32_t k = 0; paths[k]; k++) {
        const VvProgram *source = parsed(&arena, shell_read_file(&arena, paths[k]));
        VvOptions options = vv_default_options_for(VV_ISA_AVX2);
        const char *reason = vv_compile(&arena, source, &options).reason;
        // The model charges that one for a store in each step, which is seldom made.
        if ((reason != NULL) != (strstr(paths[k], "records_u16") != NULL))
            fail_msg("%s: %s", paths[k], reason ? reason : "vectorized");
        options = vv_default_options_for(isa_in_turn(k));
        options.cost_threshold = ANYTHING_LEGAL;
        assert_int_not_equal(judged(&arena, *state, source, &options, RUNS).lanes, 0);
        vv_arena_release(&arena);
    }
    skip_without_avx512();
}

static void no_lane_is_taken_out_of_a_system(void **state) {
    (void)state;
    static const char *const names[] = {"times_31_u8", "adler_block_u8", "djb2_u64", "hash_code_i32"};
    for (size_t k = 0; k < VV_COUNT(names); k++)
        assert_int_equal(count_ops(trace_of(names[k], "vector"), VV_VEC_UNPACK_I), 0);
}

static void a_near_dependence_stays_in_registers(void **state) {
    (void)state;
    static const char *const names[] = {"offsets_i64", "unfilter_pixel_u8", "distance_5_i32",
                                        "distance_9_i32", "distance_7_u8"};
    for (size_t k = 0; k < VV_COUNT(names); k++) {
        const VvTrace *loop = trace_of(names[k], "vector");
        assert_int_equal(count_ops(loop, VV_VEC_LOAD_I), count_ops(loop, VV_VEC_STORE));
        assert_int_equal(count_ops(loop, VV_GC_LOAD_INDEXED_I), 0);
    }
}

static void a_quiet_step_only_compares(void **state) {
    (void)state;
    const VvTrace *quiet = trace_of("argmax_i32", "vector");
    assert_int_equal(count_ops(quiet, VV_VEC_INT_MAX) + count_ops(quiet, VV_INT_SELECT), 0);
    assert_int_not_equal(count_ops(trace_of("argmax_i32", "changing"), VV_VEC_INT_MAX), 0);
    assert_int_equal(count_ops(trace_of("max_f64", "vector"), VV_FLOAT_SELECT), 0);
    assert_int_equal(count_ops(trace_of("max_f64", "changing"), VV_VEC_UNPACK_F), 0);
    // These have no branch on data.
    assert_null(trace_of("find_last_i32", "changing"));
    assert_null(trace_of("running_max_i32", "changing"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_is_vectorized_and_proved),
        cmocka_unit_test(no_lane_is_taken_out_of_a_system),
        cmocka_unit_test(a_near_dependence_stays_in_registers),
        cmocka_unit_test(a_quiet_step_only_compares),
    };
    return cmocka_run_group_tests(tests, start_prover, stop_prover);
}
