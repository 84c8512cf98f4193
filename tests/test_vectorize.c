// The vectorizer on whole loops: each result is proved, and its code is run against the interpreter.
#include "support/passes.h"
#include "support/shell.h"

#include "reader/reader.h"

#include <stdlib.h>
#include <string.h>

enum { RUNS = 40, ANYTHING_LEGAL = -1000000 };

// Tests of many rounds release it after each.
static VvArena arena;

static void expect_vector_steps(VvProver *prover, const char *name, const VvProgram *source,
                                VvOptions options) {
    VvCheckOptions check = {.optimizer = &vv_own_optimizer,
                            .compile = options,
                            .runs = affordable_runs(options.isa, RUNS),
                            .prover = prover};
    VvReport report = vv_check(&arena, source, &check);
    // The few runs that are emulated may all miss the vector code.
    if (vv_is_proved(&report) && report.vector_steps == 0) {
        check.runs = RUNS;
        report = vv_check(&arena, source, &check);
    }
    if (!report.compiled.lanes || !vv_is_proved(&report) || report.vector_steps == 0)
        fail_msg("%s: %s, %s, %llu vector steps, %llu mismatches", name,
                 report.compiled.lanes ? "vectorized" : report.compiled.reason,
                 vv_verdict_name(report.verdict), (unsigned long long)report.vector_steps,
                 (unsigned long long)report.mismatches);
}

// The program's own loop: the others come from PyPy's interpreter, or set up the data.
static const VvProgram *kernel_of(const char *name) {
    const char *text = shell_read_file(&arena, vv_arena_printf(&arena, "corpus/pypy/loops/%s.log", name));
    VvReader *reader = vv_open_text_reader(&arena, text, strlen(text));
    const VvProgram *kernel = NULL;
    for (VvLoop loop; vv_read_loop(reader, &arena, &loop);)
        if (strstr(loop.location, "kernel;") || (!kernel && strstr(loop.location, "<module>;")))
            kernel = loop.program;
    assert_non_null(kernel);
    return kernel;
}

static void real_loops_are_vectorized(void **state) {
    static const char *const names[] = {
        "add_f32_while",    "add_f64_for",  "add_f64_while", "axpy_list_for",   "fill_f64",
        "global_scope",     "matmul_lists", "stencil_f64",   "add_i8_while",    "add_i32_while",
        "add_i64_while",    "add_u8_mask",  "clamp_f64",     "max_i32_builtin", "norm_sqrt",
        "quantize_f64_i16", "search_i32",   "xor_bytearray", "cffi_add_f64",    "cffi_add_i32",
        "sum_i64_while",    "xorsum_i64",   "complex_mul",   "reverse_f64",     "rgb_to_gray",
        "threaded"};
    for (size_t k = 0; k < ISA_TURNS * VV_COUNT(names); k++)
        expect_vector_steps(*state, names[k / ISA_TURNS], kernel_of(names[k / ISA_TURNS]),
                            vv_default_options_for(isa_in_turn(k)));
    skip_without_avx512();
}

static void float_sums_are_reordered_only_on_request(void **state) {
    static const char *const names[] = {"dot_f64_while", "sum_f64_iter"};
    for (size_t k = 0; k < 2; k++) {
        const VvProgram *source = kernel_of(names[k]);
        VvOptions options = vv_default_options();
        options.cost_threshold = ANYTHING_LEGAL;
        assert_false(judged(&arena, *state, source, &options, RUNS).reassociated);
        options = vv_default_options();
        options.reassociate = true;
        assert_true(vv_compile(&arena, source, &options).reassociated);
        expect_vector_steps(*state, names[k], source, options);
    }
}

// A loop's "# expect:" line says "vectorized", or names the refusal. A kernel has none, and must be
// vectorized.
static void check_expectation(VvProver *prover, const char *path, VvOptions options) {
    const char *text = shell_read_file(&arena, path);
    const char *line = strstr(text, "# expect: ");
    const char *expected = line ? line + strlen("# expect: ") : "vectorized";
    expected = vv_arena_text(&arena, expected, strcspn(expected, "\n"));
    const VvProgram *source = parsed(&arena, text);
    if (strcmp(expected, "vectorized") == 0) {
        expect_vector_steps(prover, path, source, options);
    } else if (strncmp(expected, "vectorized", strlen("vectorized")) == 0) {
        assert_int_not_equal(judged(&arena, prover, source, &options, RUNS).lanes, 0);
    } else {
        const char *reason = vv_compile(&arena, source, &options).reason;
        if (!reason || strncmp(reason, expected, strlen(expected)) != 0)
            fail_msg("%s: expected %s, got %s", path, expected, reason ? reason : "vector code");
    }
}

static void check_directory(VvProver *prover, const char *pattern, int cost_threshold) {
    char **paths = shell_files(pattern);
    for (size_t k = 0; paths[k / ISA_TURNS]; k++) {
        VvOptions options = vv_default_options_for(isa_in_turn(k));
        options.cost_threshold = cost_threshold;
        check_expectation(prover, paths[k / ISA_TURNS], options);
        vv_arena_release(&arena);
    }
}

static void kernels_are_vectorized(void **state) {
    check_directory(*state, "corpus/kernels/*.trace", 0);
    skip_without_avx512();
}

static void ordinary_and_hostile_loops_are_proved(void **state) {
    char **paths = shell_files("corpus/{ordinary,hostile}/*.trace");
    for (size_t k = 0; paths[k / ISA_TURNS]; k++) {
        VvOptions options = vv_default_options_for(isa_in_turn(k));
        judged(&arena, *state, parsed(&arena, shell_read_file(&arena, paths[k / ISA_TURNS])), &options,
               RUNS / 4);
        vv_arena_release(&arena);
    }
    skip_without_avx512();
}

static void pitfalls_are_avoided(void **state) {
    check_directory(*state, "corpus/pitfalls/*.trace", ANYTHING_LEGAL);
    skip_without_avx512();
}

static void idioms_pay_at_the_default_threshold(void **state) {
    check_directory(*state, "corpus/idioms/*.trace", 0);
    skip_without_avx512();
}

static VvCompiled compiled_kernel(const char *name, VvOptions options) {
    const char *text = shell_read_file(&arena, vv_arena_printf(&arena, "corpus/kernels/%s.trace", name));
    return vv_compile(&arena, parsed(&arena, text), &options);
}

static void the_threshold_is_read(void **state) {
    (void)state;
    VvOptions options = vv_default_options();
    options.cost_threshold = 1000000;
    VvCompiled compiled = compiled_kernel("add_f64", options);
    assert_int_equal(compiled.lanes, 0);
    assert_non_null(strstr(compiled.reason, "unprofitable: "));
}

static void refusals_name_the_blocking_operation(void **state) {
    (void)state;
    VvOptions options = vv_default_options();
    const char *reason = vv_compile(&arena, kernel_of("histogram"), &options).reason;
    assert_non_null(strstr(reason, "irregular_address: "));
    assert_non_null(strstr(reason, "(setarrayitem_raw, line "));
}

// Interprets the kernel's program with `i` = 0, `n` = 4096 and these arrays, and gives its vector steps.
static uint64_t steps_with(const char *kernel, const uint64_t *arrays, uint32_t count) {
    const VvProgram *program = compiled_kernel(kernel, vv_default_options_for(VV_ISA_AVX2)).program;
    VvInput *input = vv_new_input(&arena, vv_input_words(program));
    input->words[1] = 4096;
    memcpy(&input->words[2], arrays, count * sizeof *arrays);
    VvRun run = vv_interpret(&arena, program, input, (VvRunOptions){.iteration_limit = 5000, .fill = true});
    assert_int_equal(run.ending, VV_ENDING_EXIT);
    assert_int_equal(run.iterations, 4096);
    return run.vector_steps;
}

static void overlap_checks_admit_updates_in_place(void **state) {
    (void)state;
    const uint64_t a = 1 << 20;
    const uint64_t b = 1 << 21;
    uint64_t apart = steps_with("add_f64", (const uint64_t[]){a, b, 1 << 22}, 3);
    assert_int_not_equal(apart, 0);
    assert_int_equal(steps_with("add_f64", (const uint64_t[]){a, b, a}, 3), apart);
    assert_int_equal(steps_with("add_f64", (const uint64_t[]){a, a, a - 8}, 3), apart);
    assert_int_equal(steps_with("add_f64", (const uint64_t[]){a, b, a + 8}, 3), 0);
    assert_int_not_equal(steps_with("complex_mul_f64", (const uint64_t[]){a, b, a}, 3), 0);
}

static void a_search_returns_to_vector_code_after_a_page(void **state) {
    (void)state;
    // The first of four pages holds 1023 items, so no loop that stayed scalar after it could take 50 steps
    // of 64.
    assert_in_range(steps_with("guard_find_i32", (const uint64_t[]){(1 << 20) + 4, 7}, 2), 50, 80);
}

static void the_graph_is_drawn_with_its_packs(void **state) {
    (void)state;
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    VvOptions options = vv_default_options_for(VV_ISA_AVX2);
    vv_write_dot(&arena, parsed(&arena, shell_read_file(&arena, "corpus/pitfalls/store_after_load.trace")),
                 &options, out);
    assert_int_equal(fclose(out), 0);
    assert_non_null(strstr(text, "label=anti"));
    assert_non_null(strstr(text, "label=output"));
    assert_non_null(strstr(text, "pack of 4 x 8 bytes"));
    free(text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_are_vectorized),
        cmocka_unit_test(real_loops_are_vectorized),
        cmocka_unit_test(float_sums_are_reordered_only_on_request),
        cmocka_unit_test(ordinary_and_hostile_loops_are_proved),
        cmocka_unit_test(pitfalls_are_avoided),
        cmocka_unit_test(idioms_pay_at_the_default_threshold),
        cmocka_unit_test(the_threshold_is_read),
        cmocka_unit_test(refusals_name_the_blocking_operation),
        cmocka_unit_test(overlap_checks_admit_updates_in_place),
        cmocka_unit_test(a_search_returns_to_vector_code_after_a_page),
        cmocka_unit_test(the_graph_is_drawn_with_its_packs),
    };
    return cmocka_run_group_tests(tests, start_prover, stop_prover);
}
