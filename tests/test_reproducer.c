// Reproducer files: the stored ones, their errors, and how they are saved.
#include "oracle/check/reproducer.h"
#include "tests/support/passes.h"
#include "tests/support/shell.h"

#include <stdlib.h>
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
        {"s/^isa: .*/isa: neon/", ":7:6: error: expected sse4.1, avx2, avx512 or avx512-vbmi"},
        {"s/^sink-stores: 1/sink-stores: 2/", ":11:14: error: this number is out of range"},
        {"s/int_add(i2, 1)/int_add(i9, 1)/", ":17:16: error: "},
        {"s/2a00/2a0/", ":33:26: error: expected two hexadecimal digits"},
        {"/^inputs: 0x1$/d", "the source takes 2 words of inputs, but 1 are given"},
        {"s/^seed/sead/", ":28:1: error: a reproducer has no such key"},
        {"s/^seed: 7/seed: 7\\x00 8/", ":28:8: error: a reproducer is text, and this is a NUL byte"},
        {"s/^  jump(0, i1)$/&\\x00junk/", ":19:14: error: a reproducer is text, and this is a NUL byte"},
        {"1s/$/\\x00/", ":1:17: error: a reproducer is text, and this is a NUL byte"},
        {"1s/^/\\x00/", ":1:1: error: "},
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

// The source reads the first 24 bytes. The last 8 would turn into filler if they were left out.
static void only_zeros_that_the_source_touches_are_left_out(void **state) {
    static const char text[] =
        "vecverify-case 1\nsource:\n  [i0, i1]\n"
        "  i2 = getarrayitem_raw_i(i0, i1, descr=<ArrayS 8>)\n  i3 = int_add(i1, 1)\n"
        "  i4 = int_lt(i3, 3)\n  guard_true(i4) [i2]\n  jump(i0, i3)\n"
        "inputs: 0x1000 0\n"
        "memory: 0x1000 0000000000000000 0000000000000100 0000000000000000 0000000000000000\n"
        "end\n";
    (void)state;
    VvReproducer sample;
    assert_true(vv_parse_reproducer(&arena, text, strlen(text), &sample, &(VvDiagnostic){0}));
    shell_expect_part(vv_short_reproducer_text(&arena, &sample),
                      "0x0\nmemory: 0x1008 0000000000000100\nmemory: 0x1018 0000000000000000\nend\n");
    // Now a zero hides an earlier byte.
    VvInput *input = vv_copy_input(&arena, sample.input);
    vv_add_range(&arena, input, 0x1008, &(uint64_t){0}, 8);
    sample.input = input;
    assert_string_equal(vv_short_reproducer_text(&arena, &sample), vv_reproducer_text(&arena, &sample));
}

static void other_commands_take_a_case_with_its_options(void **state) {
    static const char *const rows[][2] = {
        {"opt $T/case", "not vectorized (disabled"},
        {"opt --passes all - <$T/case", "vectorized for sse4.1"},
        {"opt --passes all --isa avx2 $T/case", "vectorized for avx2"},
        {"check --json - <$T/case", "\"isa\": \"sse4.1\""},
        {"check --json --passes vectorize $T/case", "\"vectorized\": true"},
        {"bench --json $T/case", "\"isa\": \"sse4.1\""},
        {"check corpus/format-1.case", "optimized afresh"},
    };
    (void)state;
    (void)shell_run(&arena, "(printf 'vecverify-case 1\\nisa: sse4.1\\npasses: none\\nsource:\\n';"
                            "sed 's/^/  /' corpus/kernels/add_f64.trace; echo end) >$T/case");
    for (size_t k = 0; k < VV_COUNT(rows); k++) {
        ShellResult result = shell_run(&arena, "\"$VECVERIFY\" %s", rows[k][0]);
        assert_int_equal(result.status, 0);
        shell_expect_part(result.out, rows[k][1]);
    }
    ShellResult cut = shell_run(&arena, "sed '$d' $T/case | \"$VECVERIFY\" check -");
    assert_int_equal(cut.status, 2);
    shell_expect_part(cut.err, "'end' is missing");
}

// The code is that of a loop with another constant, which only an input with that product tells apart. The
// counterexample has the zeros that the case leaves out.
static void check_runs_the_input_of_a_case(void **state) {
    (void)state;
    ShellResult result =
        shell_run(&arena, "printf '%%s\\n' 'vecverify-case 1' 'isa: sse4.1' source: ' [i0, i1]' ' i2 = "
                          "raw_load_i(i1, 0, descr=<ArrayS 8>)' "
                          "' i3 = int_mul(i0, i0)' ' i4 = int_mul(i3, i0)' ' i5 = int_eq(i4, 1881365963625)' "
                          "' guard_true(0) [i5, i2]' ' jump(i0, i1)' "
                          "'inputs: 12345 0x200000000000' end >$T/cube; sed s/3625/3626/ $T/cube | "
                          "\"$VECVERIFY\" opt --emit bin -o $T/bin -;"
                          "\"$VECVERIFY\" check --json --runs 1 --code $T/bin --out $T/out $T/cube");
    assert_int_equal(result.status, 1);
    shell_expect_part(
        result.out,
        "[\"0x3039\", \"0x200000000000\"], \"memory\": {\"0x200000000000\": \"0000000000000000\"}");
    assert_int_equal(shell_run(&arena, "grep memory: $T/out/*.case").status, 1);
    assert_int_equal(shell_run(&arena, "\"$VECVERIFY\" replay $T/out").status, 1);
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
    setenv("VECVERIFY", VECVERIFY_COMMAND, 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(format_1_still_opens_and_fails_as_it_says),
        cmocka_unit_test(a_case_with_no_input_for_a_store_to_the_ticker_still_opens),
        cmocka_unit_test(every_regression_stays_fixed),
        cmocka_unit_test(a_spoilt_case_gets_a_located_error),
        cmocka_unit_test(a_detail_that_ends_in_a_blank_prints_the_same_again),
        cmocka_unit_test(only_zeros_that_the_source_touches_are_left_out),
        cmocka_unit_test(other_commands_take_a_case_with_its_options),
        cmocka_unit_test(check_runs_the_input_of_a_case),
        cmocka_unit_test(saving_never_replaces_a_file),
        cmocka_unit_test(a_case_that_passes_is_not_saved),
    };
    return cmocka_run_group_tests(tests, start_prover, release);
}
