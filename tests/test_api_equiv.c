// vecverify_equiv, as a JIT's own tests would call it.
#include "tests/support/shell.h"
#include "vecverify_check.h"

#include <string.h>

#include <cmocka.h>

#define LOOP(body)                                                                                           \
    "[i0, i1, i2, i3]\ni4 = int_lt(i0, i1)\nguard_true(i4) [i0]\n" body                                      \
    "i9 = int_add(i0, 1)\njump(i9, i1, i2, i3)\n"
#define LOAD "i5 = getarrayitem_raw_i(i2, i0, descr=<ArrayS 8>)\n"
#define CLEAR "setarrayitem_raw(i3, i0, 0, descr=<ArrayS 8>)\n"
#define STORE(value) "i6 = " value "\nsetarrayitem_raw(i2, i0, i6, descr=<ArrayS 8>)\n"

static const char DOUBLING[] = LOOP(LOAD STORE("int_mul(i5, 2)"));

static VvArena arena;

static VecverifyReport *judge(const char *before, const char *after, uint64_t flags, const char *directory) {
    VecverifyEquivOptions options = {sizeof options, flags, .reproducer_dir = directory};
    VecverifyReport *report = NULL;
    assert_int_equal(vecverify_equiv(before, after, &options, &report), VECVERIFY_OK);
    return report;
}

static VecverifyOutcome outcome_of(const char *before, const char *after, uint64_t flags) {
    VecverifyReport *report = judge(before, after, flags | VECVERIFY_EQUIV_UNCONFIRMED, NULL);
    VecverifyOutcome outcome = vecverify_report_outcome(report);
    assert_null(vecverify_report_reproducer(report));
    assert_int_equal(vecverify_report_proof_steps(report), 0);
    vecverify_report_free(report);
    return outcome;
}

static void a_right_pair_is_proved_and_confirmed(void **state) {
    (void)state;
    VecverifyReport *report = NULL;
    assert_int_equal(vecverify_equiv(DOUBLING, LOOP(LOAD STORE("int_lshift(i5, 1)")), NULL, &report),
                     VECVERIFY_OK);
    assert_int_equal(vecverify_report_outcome(report), VECVERIFY_PROVED);
    assert_true(vecverify_report_proof_steps(report) > 0);
    assert_int_equal(vecverify_report_confirmed_steps(report), vecverify_report_proof_steps(report));
    assert_null(vecverify_report_explanation(report));
    vecverify_report_free(report);
}

static void a_wrong_pair_is_explained_and_saved(void **state) {
    (void)state;
    const char *directory = shell_run(&arena, "printf %%s $T/found").out;
    VecverifyReport *report =
        judge(DOUBLING, LOOP(LOAD STORE("int_lshift(i5, 2)")), VECVERIFY_EQUIV_REASSOCIATE, directory);
    assert_int_equal(vecverify_report_outcome(report), VECVERIFY_WRONG);
    shell_expect_part(vecverify_report_text(report), "where BEFORE has");
    shell_expect_part(vecverify_report_explanation(report), "first difference");
    const char *path = vecverify_report_reproducer(report);
    shell_expect_part(shell_read_file(&arena, path), "\nreassociate: 1\n");
    assert_int_equal(shell_run(&arena, VECVERIFY_COMMAND " replay %s", path).status, 1);
    vecverify_report_free(report);
}

static void only_the_assumptions_that_are_given_hold(void **state) {
    (void)state;
    const char *before = LOOP(CLEAR LOAD STORE("int_add(i5, 1)"));
    const char *after = LOOP(LOAD CLEAR STORE("int_add(i5, 1)"));
    assert_int_equal(outcome_of(before, after, 0), VECVERIFY_WRONG);
    assert_int_equal(outcome_of(before, after, VECVERIFY_ASSUME_NO_WRAP), VECVERIFY_WRONG);
    assert_int_equal(outcome_of(before, after, VECVERIFY_ASSUME_NO_ALIAS), VECVERIFY_PROVED);
}

static void one_pass_has_results(void **state) {
    (void)state;
    const char *before = "[i0]\ni1 = int_add(i0, i0)\njump(i1)\n";
    const char *wrong = "[i0]\ni1 = int_mul(i0, 3)\njump(i1)\n";
    assert_int_equal(outcome_of(before, wrong, VECVERIFY_EQUIV_ONCE), VECVERIFY_WRONG);
    assert_int_not_equal(outcome_of(before, wrong, 0), VECVERIFY_WRONG);
    assert_int_equal(outcome_of(before, "[i0]\ni1 = int_mul(i0, 2)\nfinish(i1)\n", VECVERIFY_EQUIV_ONCE),
                     VECVERIFY_PROVED);
}

static void what_cannot_be_judged_is_not_proved(void **state) {
    (void)state;
    assert_int_equal(outcome_of(DOUBLING, LOOP(LOAD STORE("call_i(1, i5)")), 0), VECVERIFY_UNDECIDED);
    assert_int_equal(outcome_of(DOUBLING, LOOP(STORE("int_mul(i5, 2)")), 0), VECVERIFY_WRONG);
    VecverifyEquivOptions hasty = {.size = sizeof hasty, .timeout_seconds = 1e-9};
    VecverifyReport *report = NULL;
    assert_int_equal(vecverify_equiv(DOUBLING, LOOP(LOAD STORE("int_add(i5, 2)")), &hasty, &report),
                     VECVERIFY_OK);
    assert_int_not_equal(vecverify_report_outcome(report), VECVERIFY_PROVED);
    vecverify_report_free(report);
}

static void bad_text_is_located(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {LOOP("i5 = int_mull(i0, 2)\n"), DOUBLING, "BEFORE:4:6: error: unknown"},
        {DOUBLING, LOOP("i5 = int_mull(i0, 2)\n"), "AFTER:4:6: error: unknown"}};
    for (size_t k = 0; k < 2; k++) {
        VecverifyReport *report = NULL;
        assert_int_equal(vecverify_equiv(cases[k][0], cases[k][1], NULL, &report), VECVERIFY_BAD_TRACE);
        shell_expect_part(vecverify_report_text(report), cases[k][2]);
        assert_string_equal(vecverify_report_explanation(report), "i5 = int_mull(i0, 2)\n     ^\n");
        assert_int_equal(vecverify_report_outcome(report), VECVERIFY_UNDECIDED);
        vecverify_report_free(report);
    }
}

static void options_of_a_later_version_work_unless_they_are_used(void **state) {
    (void)state;
    struct {
        VecverifyEquivOptions known;
        uint64_t later;
    } options = {{.size = sizeof options, .flags = VECVERIFY_EQUIV_UNCONFIRMED}, 0};
    VecverifyReport *report = NULL;
    assert_int_equal(vecverify_equiv(DOUBLING, DOUBLING, &options.known, &report), VECVERIFY_OK);
    vecverify_report_free(report);
    options.later = 1;
    assert_int_equal(vecverify_equiv(DOUBLING, DOUBLING, &options.known, &report), VECVERIFY_BAD_OPTIONS);
    assert_null(report);
    const VecverifyEquivOptions wrong[] = {{0}, {.size = sizeof *wrong, .flags = 1 << 8}};
    for (size_t k = 0; k < 2; k++)
        assert_int_equal(vecverify_equiv(DOUBLING, DOUBLING, &wrong[k], &report), VECVERIFY_BAD_OPTIONS);
}

static int release(void **state) {
    (void)state;
    vv_arena_release(&arena);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_right_pair_is_proved_and_confirmed),
        cmocka_unit_test(a_wrong_pair_is_explained_and_saved),
        cmocka_unit_test(only_the_assumptions_that_are_given_hold),
        cmocka_unit_test(one_pass_has_results),
        cmocka_unit_test(what_cannot_be_judged_is_not_proved),
        cmocka_unit_test(bad_text_is_located),
        cmocka_unit_test(options_of_a_later_version_work_unless_they_are_used),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}
