// Reproducer files: the stored ones, their errors, and how they are saved.
#include "oracle/check/reproducer.h"
#include "tests/support/passes.h"
#include "tests/support/shell.h"

#include <string.h>

static const char SAMPLE[] = "corpus/format-1.case";
static VvArena arena;

static int release(void **state) {
    vv_arena_release(&arena);
    return stop_prover(state);
}

static VvReproducer read_case(const char *path) {
    const char *text = shell_read_file(&arena, path);
    VvReproducer reproducer;
    VvDiagnostic diagnostic;
    if (!vv_parse_reproducer(&arena, text, strlen(text), &reproducer, &diagnostic))
        fail_msg("%s", vv_diagnostic_message(&arena, path, &diagnostic));
    return reproducer;
}

static void format_1_still_opens_and_fails_as_it_says(void **state) {
    (void)state;
    VvReproducer sample = read_case(SAMPLE);
    assert_int_equal(sample.options.isa, VV_ISA_SSE41);
    assert_int_equal(sample.options.passes, VV_PASS_VECTORIZE | VV_PASS_SHUFFLE);
    assert_true(sample.options.cost_threshold == -5 && sample.options.sink_stores &&
                sample.options.lift_budget == 2);
    assert_true(sample.given.code.size == 2 && sample.input->signal_after == 3 &&
                sample.iteration_limit == 50);
    VvReplay replay = vv_replay(&arena, &vv_own_optimizer, SAMPLE);
    assert_true(replay.fails);
    shell_expect_part(replay.text, sample.failure.text);
    ShellResult saved =
        shell_run(&arena, "sed 's/$/\\r/' %s | iconv -t UTF-16 >$T/wide; printf %%s $T/wide", SAMPLE);
    assert_true(vv_replay(&arena, &vv_own_optimizer, saved.out).fails);
}

static void a_case_with_no_input_for_a_store_to_the_ticker_still_opens(void **state) {
    static const char path[] = "corpus/format-1-ticker.case";
    (void)state;
    VvReproducer sample = read_case(path);
    assert_int_equal(vv_input_words(sample.source), 4);
    shell_expect_part(vv_program_text(&arena, sample.given.program), "setfield_raw(140000000, ");
    VvReplay replay = vv_replay(&arena, &vv_own_optimizer, path);
    assert_true(replay.fails);
    shell_expect_part(replay.text, sample.failure.text);
}

// Each is replayed on its own input, and then judged afresh.
static void every_regression_stays_fixed(void **state) {
    for (char **path = shell_files("corpus/regressions/*.case"); *path; path++) {
        VvReplay replay = vv_replay(&arena, &vv_own_optimizer, *path);
        if (replay.error || replay.fails)
            fail_msg("%s: %s", *path, replay.error ? replay.error : replay.text);
        VvReproducer fixed = read_case(*path);
        VvCheckOptions options = {.optimizer = &vv_own_optimizer,
                                  .compile = fixed.options,
                                  .runs = 64,
                                  .prover = *state,
                                  .timeout_seconds = 1};
        VvReport report = vv_check(&arena, fixed.source, &options);
        if (vv_is_wrong(&report))
            fail_msg("%s: %s", *path, report.difference.text);
    }
}

static void a_spoilt_case_gets_a_located_error(void **state) {
    static const char *const rows[][2] = {
        {"1s/1/2/", ":1:16: error: this vecverify reads reproducers of format 1 only"},
        {"$d", "'end' is missing"},
        {"s/^isa: .*/isa: neon/", ":7:6: error: expected sse4.1 or avx2"},
        {"s/^sink-stores: 1/sink-stores: 2/", ":11:14: error: this number is out of range"},
        {"s/int_add(i2, 1)/int_add(i9, 1)/", ":17:16: error: "},
        {"s/2a00/2a0/", ":33:26: error: expected two hexadecimal digits"},
        {"/^inputs: 0x1$/d", "the source takes 2 words of inputs, but 1 are given"},
        {"s/^seed/sead/", ":28:1: error: a reproducer has no such key"},
    };
    (void)state;
    for (size_t k = 0; k < sizeof rows / sizeof *rows; k++) {
        const char *path =
            shell_run(&arena, "sed '%s' %s >$T/bad.case; printf %%s $T/bad.case", rows[k][0], SAMPLE).out;
        const char *error = vv_replay(&arena, &vv_own_optimizer, path).error;
        shell_expect_part(error ? error : "", rows[k][1]);
    }
}

// A detail can end in one if it was cut to fit, or at a NUL.
static void a_detail_that_ends_in_a_blank_prints_the_same_again(void **state) {
    (void)state;
    VvReproducer sample = read_case(SAMPLE);
    sample.failure = vv_failure(VV_STAGE_PROGRAM, VV_FAILURE_ABORT, "cut here ");
    const char *text = vv_reproducer_text(&arena, &sample);
    assert_true(vv_parse_reproducer(&arena, text, strlen(text), &sample, &(VvDiagnostic){0}));
    assert_string_equal(vv_reproducer_text(&arena, &sample), text);
}

static void saving_never_replaces_a_file(void **state) {
    (void)state;
    VvReproducer sample = read_case(SAMPLE);
    const char *directory = shell_run(&arena, "printf %%s $T/new/deep").out;
    const char *error = NULL;
    const char *first = vv_save_reproducer(&arena, &vv_own_optimizer, &sample, directory, &error);
    assert_string_equal(vv_save_reproducer(&arena, &vv_own_optimizer, &sample, directory, &error), first);
    (void)shell_run(&arena, "echo mine >%s", first);
    const char *second = vv_save_reproducer(&arena, &vv_own_optimizer, &sample, directory, &error);
    assert_string_equal(shell_read_file(&arena, first), "mine\n");
    assert_true(vv_replay(&arena, &vv_own_optimizer, second).fails);
    assert_string_equal(shell_run(&arena, "ls %s | wc -l", directory).out, "2\n");
    assert_null(vv_save_reproducer(&arena, &vv_own_optimizer, &sample, first, &error));
    shell_expect_part(error, "Not a directory");
}

static void a_case_that_passes_is_not_saved(void **state) {
    (void)state;
    VvReproducer sample = read_case(SAMPLE);
    sample.given = (VvCompiled){0};
    const char *error = NULL;
    assert_null(vv_save_reproducer(&arena, &vv_own_optimizer, &sample,
                                   shell_run(&arena, "printf %%s $T/none").out, &error));
    shell_expect_part(error, "does not fail again");
    assert_int_equal(shell_run(&arena, "test -e $T/none").status, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(format_1_still_opens_and_fails_as_it_says),
        cmocka_unit_test(a_case_with_no_input_for_a_store_to_the_ticker_still_opens),
        cmocka_unit_test(every_regression_stays_fixed),
        cmocka_unit_test(a_spoilt_case_gets_a_located_error),
        cmocka_unit_test(a_detail_that_ends_in_a_blank_prints_the_same_again),
        cmocka_unit_test(saving_never_replaces_a_file),
        cmocka_unit_test(a_case_that_passes_is_not_saved),
    };
    return cmocka_run_group_tests(tests, start_prover, release);
}
