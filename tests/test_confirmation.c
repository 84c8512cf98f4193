// Confirmation as users meet it: in reports, in exported lemmas, and in the checker library.
#include "tests/support/shell.h"
#include "vecverify_check.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define V "\"$VECVERIFY\" "
#define KERNEL " corpus/kernels/add_f64.trace"
#define PAIR " corpus/equiv/label_order_right.before.trace corpus/equiv/label_order_right.after.trace"

static VvArena arena;

static const char *output_of(int status, const char *command) {
    ShellResult result = shell_run(&arena, "%s", command);
    if (result.status != status)
        fail_msg("%s\ngave status %d, where %d is right:\n%s%s", command, result.status, status, result.out,
                 result.err);
    return vv_arena_printf(&arena, "%s%s", result.out, result.err);
}

// Returns how many loops of the JSON report were put to Z3. Each of those must be proved, and wholly
// confirmed.
static uint32_t count_confirmed(const char *report) {
    uint32_t count = 0;
    for (const char *line = report; *line; line = strchr(line, '\n') + 1) {
        json_t *record = json_loads(line, JSON_DISABLE_EOF_CHECK, NULL);
        json_t *confirmation = json_object_get(record, "confirmation");
        json_int_t steps = -1;
        json_int_t confirmed = 0;
        double ms = 0;
        assert_non_null(confirmation);
        if (!json_is_null(confirmation)) {
            assert_int_equal(json_unpack(confirmation, "{s:I, s:I, s:F}", "steps", &steps, "confirmed",
                                         &confirmed, "ms", &ms),
                             0);
            if (steps == 0 || confirmed != steps)
                fail_msg("not every step is confirmed: %.*s", (int)strcspn(line, "\n"), line);
            count++;
        }
        json_decref(record);
    }
    return count;
}

static void expect_confirmed(const char *options_and_files, uint32_t least) {
    const char *command =
        vv_arena_printf(&arena, V "--json --runs 0 --timeout 0 %s 2>$T/notes", options_and_files);
    assert_in_range(count_confirmed(output_of(0, command)), least, UINT32_MAX);
}

// The sanitizers would only watch Z3 go through the same lemmas again.
static void expect_corpus_confirmed(const char *isa) {
#ifdef VECVERIFY_SANITIZE
    expect_confirmed(vv_arena_printf(&arena, "--isa %s corpus/kernels/[d-h]*", isa), 8);
#else
    expect_confirmed(vv_arena_printf(&arena, "--isa %s corpus/kernels corpus/idioms corpus/pypy/loops", isa),
                     120);
#endif
}

static void the_rules_for_recurrences_are_confirmed(void **state) {
    (void)state;
    expect_confirmed(
        "--isa sse4.1 corpus/recurrences/argmax_f32.trace corpus/recurrences/largest_even_i32.trace "
        "corpus/recurrences/last_of_two_tests_i32.trace",
        3);
}

static void every_step_is_confirmed_for_sse41(void **state) {
    (void)state;
    expect_corpus_confirmed("sse4.1");
}

static void every_step_is_confirmed_for_avx2(void **state) {
    (void)state;
    expect_corpus_confirmed("avx2");
}

// These proofs are longer, so only the kernels are put to Z3, and each at one level.
static void every_step_is_confirmed_for_avx512(void **state) {
    (void)state;
    expect_confirmed("--isa avx512 corpus/kernels/[a-g]*", 14);
    expect_confirmed("--isa avx512-vbmi corpus/kernels/[h-z]*", 16);
}

static void reordered_floats_are_confirmed(void **state) {
    (void)state;
    expect_confirmed("--reassociate corpus/pypy/loops/dot_f64_while.log corpus/pypy/loops/sum_f64_iter.log",
                     2);
}

static void the_report_says_what_was_confirmed(void **state) {
    (void)state;
    shell_expect_part(output_of(0, V "--runs 0" KERNEL), "machine code proved; confirmed by Z3\n");
    shell_expect_part(output_of(0, V "equiv" PAIR), "; confirmed by Z3\n");
    assert_int_equal(count_confirmed(output_of(0, V "equiv --json" PAIR)), 1);
}

static void confirmation_can_be_skipped(void **state) {
    (void)state;
    shell_expect_part(output_of(0, V "--runs 0 --no-confirm" KERNEL), "machine code proved\n");
    shell_expect_part(output_of(0, V "--json --no-confirm" KERNEL), "\"confirmation\": null");
    shell_expect_part(output_of(0, V "equiv --json --no-confirm" PAIR), "\"confirmation\": null");
    shell_expect_part(output_of(2, V "--no-confirm --smtlib $T/none" KERNEL), "cannot go with --no-confirm");
}

static void what_is_not_proved_is_not_confirmed(void **state) {
    (void)state;
    const char *text = output_of(1, V "equiv --json --out $T corpus/equiv/label_order_wrong.before.trace "
                                      "corpus/equiv/label_order_wrong.after.trace");
    shell_expect_part(text, "\"confirmation\": null");
}

// The limit is doubled until the proofs fit. Their confirmation takes a hundred times as long.
static void running_out_of_time_leaves_the_verdict(void **state) {
    (void)state;
    const char *text = output_of(0, "for limit in 0.01 0.02 0.04 0.08 0.16 0.32 0.64 1.28; do\n" V
                                    "--runs 0 --timeout $limit corpus/idioms/maxr_u8.trace >$T/out && break\n"
                                    "done; cat $T/out");
    shell_expect_part(text, "proved for all inputs and trip counts; machine code proved; ");
    shell_expect_part(text, " steps not confirmed, as time ran out\n");
    shell_expect_part(text, "1 proved; 1 with steps that are not confirmed\n");
}

// In bits and in integers; with opaque functions, products, and the laws of floats and of the machine proof.
static void another_solver_confirms_the_lemmas(void **state) {
    (void)state;
    skip_without_program("cvc5");
    output_of(0, V
              "--runs 0 --smtlib $T/new/lemmas corpus/kernels/madd_f32.trace corpus/kernels/hash_u32.trace");
    output_of(0, V "equiv --smtlib $T/new/lemmas" PAIR);
    // cvc5's own allowance of work does not depend on the load of the machine.
    const char *answers = output_of(
        0, "cd $T/new/lemmas; for theory in bits integers; do ls $theory-*.smt2 | head -n 60; done |\n"
           "while read -r file; do cvc5 --strict-parsing --rlimit 2000000 $file 2>&1 | head -n 1; done");
    uint32_t unsat = 0;
    uint32_t count = 0;
    for (const char *line = answers; *line; line = strchr(line, '\n') + 1, count++) {
        unsat += strncmp(line, "unsat\n", 6) == 0;
        if (strncmp(line, "sat\n", 4) == 0 || strstr(line, "error"))
            fail_msg("cvc5 says:\n%s", answers);
    }
    assert_int_equal(count, 120);
    assert_in_range(unsat, 114, 120);
}

static void jobs_write_the_same_lemmas(void **state) {
    (void)state;
    output_of(0, V "--runs 0 --smtlib $T/one" KERNEL " corpus/kernels/sum_i64.trace && " V
                   "--runs 0 --jobs 2 --smtlib $T/two" KERNEL " corpus/kernels/sum_i64.trace");
    const char *names = output_of(0, "ls -A $T/one");
    shell_expect_part(names, ".smt2\n");
    assert_string_equal(output_of(0, "ls -A $T/two"), names);
}

static void lemmas_that_cannot_be_written_are_an_error(void **state) {
    (void)state;
    shell_expect_part(output_of(2, "touch $T/file; " V "--smtlib $T/file" KERNEL), "cannot write lemmas to");
    shell_expect_part(output_of(2, "trap '' XFSZ; (ulimit -f 0; " V "--runs 0 --smtlib $T/full" KERNEL
                                   "; echo $?) | cat >$T/out; cat $T/out; exit $(tail -n 1 $T/out)"),
                      "cannot write ");
}

static void the_library_confirms_unless_told_not_to(void **state) {
    (void)state;
    const char *text = shell_read_file(&arena, "corpus/kernels/add_f64.trace");
    VecverifyTrace *trace = vecverify_trace_parse(text, strlen(text));
    VecverifyReport *report = NULL;
    assert_int_equal(vecverify_check(trace, NULL, 0, NULL, &report), VECVERIFY_OK);
    shell_expect_part(vecverify_report_text(report), "proved, confirmed by Z3, ");
    assert_true(vecverify_report_proof_steps(report) > 0);
    assert_int_equal(vecverify_report_confirmed_steps(report), vecverify_report_proof_steps(report));
    vecverify_report_free(report);

    assert_int_equal(vecverify_check_unconfirmed(trace, NULL, 0, NULL, &report), VECVERIFY_OK);
    assert_int_equal(vecverify_report_outcome(report), VECVERIFY_PROVED);
    assert_null(strstr(vecverify_report_text(report), "confirmed"));
    assert_int_equal(vecverify_report_proof_steps(report), 0);
    vecverify_report_free(report);
    vecverify_trace_free(trace);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rules_for_recurrences_are_confirmed),
        cmocka_unit_test(every_step_is_confirmed_for_sse41),
        cmocka_unit_test(every_step_is_confirmed_for_avx2),
        cmocka_unit_test(every_step_is_confirmed_for_avx512),
        cmocka_unit_test(reordered_floats_are_confirmed),
        cmocka_unit_test(the_report_says_what_was_confirmed),
        cmocka_unit_test(confirmation_can_be_skipped),
        cmocka_unit_test(what_is_not_proved_is_not_confirmed),
        cmocka_unit_test(running_out_of_time_leaves_the_verdict),
        cmocka_unit_test(another_solver_confirms_the_lemmas),
        cmocka_unit_test(jobs_write_the_same_lemmas),
        cmocka_unit_test(lemmas_that_cannot_be_written_are_an_error),
        cmocka_unit_test(the_library_confirms_unless_told_not_to),
    };
    setenv("VECVERIFY", VECVERIFY_COMMAND, 1);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    vv_arena_release(&arena);
    return failures;
}
