// Counters that wrap, and counters in doubles: they are proved, and vector code does most of their work.
#include "support/passes.h"
#include "support/shell.h"

#include "oracle/run/interpret.h"

#include <math.h>
#include <string.h>

#define V VECVERIFY_COMMAND " "

enum { RUNS = 16, MOST_ITERATIONS = 5000, ARRAY = 1 << 30, OTHER_ARRAY = 1 << 29 };

static VvArena arena;

static const char *text_of(const char *name) {
    return shell_read_file(&arena, vv_arena_printf(&arena, "corpus/counters/%s.trace", name));
}

static VvCompiled compiled(const char *text) {
    VvOptions options = vv_default_options_for(VV_ISA_AVX2);
    return vv_compile(&arena, parsed(&arena, text), &options);
}

static void each_is_vectorized_and_proved(void **state) {
    char **paths = shell_files("corpus/counters/*.trace");
    for (size_t k = 0; paths[k / ISA_TURNS]; k++) {
        VvOptions options = vv_default_options_for(isa_in_turn(k));
        const VvProgram *source = parsed(&arena, shell_read_file(&arena, paths[k / ISA_TURNS]));
        VvCompiled result = judged(&arena, *state, source, &options, RUNS);
        if (result.lanes == 0)
            fail_msg("%s: %s", paths[k / ISA_TURNS], result.reason);
        vv_arena_release(&arena);
    }
}

static void each_rule_is_confirmed(void **state) {
    (void)state;
    ShellResult result =
        shell_run(&arena, "cd corpus/counters; " V "--runs 0 --timeout 0 --isa sse4.1 "
                          "ring_data.trace double_lua.trace double_ramp.trace "
                          "ring_modulo.trace ring_size.trace ring_restart.trace runs_of_4.trace | "
                          "grep -c 'machine code proved; confirmed by Z3$'");
    assert_string_equal(result.out, "7\n");
}

static VvRun run_on(const VvProgram *program, const uint64_t *words, uint32_t count) {
    VvInput *input = vv_new_input(&arena, vv_input_words(program));
    memcpy(input->words, words, count * sizeof *words);
    return vv_interpret(&arena, program, input,
                        (VvRunOptions){.iteration_limit = MOST_ITERATIONS, .fill = true});
}

// The vector steps that the loop's program takes, where it and the source make that many iterations.
static uint64_t steps_in(const char *name, uint64_t iterations, const uint64_t *words, uint32_t count) {
    VvRun source = run_on(parsed(&arena, text_of(name)), words, count);
    VvRun run = run_on(compiled(text_of(name)).program, words, count);
    assert_int_equal(run.ending, source.ending);
    if (source.ending == VV_ENDING_EXIT) {
        assert_int_equal(source.iterations, iterations);
        assert_int_equal(run.iterations, iterations);
        assert_memory_equal(run.values, source.values, source.value_count * sizeof *run.values);
    }
    return run.vector_steps;
}
#define STEPS_IN(name, iterations, ...)                                                                      \
    steps_in(name, iterations, (const uint64_t[]){__VA_ARGS__}, VV_COUNT(((const uint64_t[]){__VA_ARGS__})))

// Each passes its wrap within 20 iterations, and the main loop then covers 128 or 32 in a step.
static void a_loop_returns_to_vector_code_after_its_wrap(void **state) {
    (void)state;
    assert_in_range(STEPS_IN("ring", 4019, 65516, 4000, ARRAY), 30, 40);
    assert_in_range(STEPS_IN("ring_index", 4000, (5 << 16) - 20, (5 << 16) + 3980, ARRAY, OTHER_ARRAY), 120,
                    135);
    assert_in_range(STEPS_IN("wasm_pointer", 4019, INT32_MAX - 79, (uint64_t)INT32_MIN + 16000, ARRAY), 120,
                    135);
    assert_in_range(STEPS_IN("wasm_index", 4000, 0, 4000, ARRAY, UINT32_MAX - 79, OTHER_ARRAY), 120, 135);
}

// The first lap ends within 20 iterations. A step covers at most 64.
static void a_ring_of_any_size_is_walked_in_vector_code(void **state) {
    (void)state;
    assert_in_range(STEPS_IN("ring_mask", 4000, 0, 4000, ARRAY, OTHER_ARRAY, 1004, 1023), 60, 200);
    assert_in_range(STEPS_IN("ring_modulo", 4000, 0, 4000, ARRAY, OTHER_ARRAY, 980), 60, 200);
    assert_in_range(STEPS_IN("ring_size", 4000, 0, 4000, ARRAY, 0, 980, 1000), 60, 200);
    assert_in_range(STEPS_IN("ring_restart", 4000, 0, 4000, ARRAY, OTHER_ARRAY, 980, 1000), 60, 200);
}

static void a_short_ring_or_another_mask_stays_in_scalars(void **state) {
    (void)state;
    assert_int_equal(STEPS_IN("ring_mask", 1000, 0, 1000, ARRAY, OTHER_ARRAY, 0, 1022), 0);
    assert_int_equal(STEPS_IN("ring_mask", 1000, 0, 1000, ARRAY, OTHER_ARRAY, 0, 31), 0);
    assert_int_equal(STEPS_IN("ring_size", 1000, 0, 1000, ARRAY, 0, 0, 63), 0);
    assert_int_equal(STEPS_IN("ring_modulo", 1000, 0, 1000, ARRAY, OTHER_ARRAY, (uint64_t)-5000), 0);
}

static void guesses_about_addresses_are_checked(void **state) {
    (void)state;
    const char *strided = "../ordinary/any_stride_1_f64";
    assert_in_range(STEPS_IN(strided, 1000, 0, 1000, ARRAY, OTHER_ARRAY, 1, 0), 30, 100);
    assert_int_equal(STEPS_IN(strided, 1000, 0, 1000, ARRAY, OTHER_ARRAY, 2, 0), 0);
    const char *table = "../ordinary/nibble_table_u8";
    assert_in_range(STEPS_IN(table, 4000, 0, 4000, ARRAY, 4096 * 9 - 16, OTHER_ARRAY), 15, 130);
    assert_int_equal(STEPS_IN(table, 4000, 0, 4000, ARRAY, 4096 * 9 - 15, OTHER_ARRAY), 0);
    assert_in_range(STEPS_IN("../ordinary/pivot_i32", 4000, 0, 4000, ARRAY, OTHER_ARRAY, 20), 60, 200);
}

static uint64_t ramp_steps(double start, double bound, uint64_t iterations) {
    return STEPS_IN("double_ramp", iterations, vv_double_bits(start), vv_double_bits(bound), ARRAY, 0);
}

static void a_double_may_have_any_bound(void **state) {
    (void)state;
    assert_in_range(ramp_steps(0, 1000, 1000), 30, 70);
    assert_in_range(ramp_steps(0, 1000.5, 1001), 30, 70);
    assert_in_range(ramp_steps(-1500, -500.5, 1000), 30, 70);
    assert_in_range(ramp_steps(0, INFINITY, MOST_ITERATIONS), 150, 320);
    assert_int_equal(ramp_steps(0, NAN, 0), 0);
    assert_in_range(STEPS_IN("double_down", 1001, vv_double_bits(1000), ARRAY), 30, 70);
}

static void a_double_that_is_no_small_whole_number_stays_in_scalars(void **state) {
    (void)state;
    assert_int_equal(ramp_steps(-0.0, 1000, 1000), 0);
    assert_int_equal(ramp_steps(0x1p40, 0x1p40 + 1000, 1000), 0);
    assert_int_equal(STEPS_IN("double_down", 1001, vv_double_bits(1000.25), ARRAY), 0);
    const uint64_t one = vv_double_bits(1);
    const uint64_t bound = vv_double_bits(1000);
    assert_in_range(STEPS_IN("double_lua", 999, one, bound, ARRAY, ARRAY, one), 30, 70);
    assert_int_equal(STEPS_IN("double_lua", 499, one, bound, ARRAY, ARRAY, vv_double_bits(2)), 0);
}

static bool has_detour(const char *text) {
    VvCompiled result = compiled(text);
    assert_int_not_equal(result.lanes, 0);
    VV_FOR_EACH (trace, result.program->traces)
        if (strcmp((*trace)->name, "detour") == 0)
            return true;
    return false;
}

static void a_wrap_that_is_only_data_needs_no_bound(void **state) {
    (void)state;
    const char *both = text_of("ring_data");
    assert_true(has_detour(both));
    assert_false(has_detour(with_edit(&arena, both, "(i2, i4, i6", "(i2, i0, i6")));
}

static void a_narrow_sum_stays_a_reduction(void **state) {
    (void)state;
    uint32_t loops = 0;
    VvCompiled result = compiled(text_of("java_sum"));
    VV_FOR_EACH (trace, result.program->traces)
        if (strcmp((*trace)->name, "vector") == 0) {
            assert_int_equal(count_ops(*trace, VV_VEC_INT_ADD), count_ops(*trace, VV_VEC_LOAD_I));
            assert_int_equal(count_ops(*trace, VV_INT_SIGNEXT), 0);
            loops++;
        }
    assert_int_equal(loops, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_is_vectorized_and_proved),
        cmocka_unit_test(each_rule_is_confirmed),
        cmocka_unit_test(a_loop_returns_to_vector_code_after_its_wrap),
        cmocka_unit_test(a_ring_of_any_size_is_walked_in_vector_code),
        cmocka_unit_test(a_short_ring_or_another_mask_stays_in_scalars),
        cmocka_unit_test(guesses_about_addresses_are_checked),
        cmocka_unit_test(a_double_may_have_any_bound),
        cmocka_unit_test(a_double_that_is_no_small_whole_number_stays_in_scalars),
        cmocka_unit_test(a_wrap_that_is_only_data_needs_no_bound),
        cmocka_unit_test(a_narrow_sum_stays_a_reduction),
    };
    return cmocka_run_group_tests(tests, start_prover, stop_prover);
}
