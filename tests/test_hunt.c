// vecverify hunt: its parts, the command on shell scripts that stand in for PyPy, and a short real hunt.
#include "hunt/finding.h"
#include "hunt/generate.h"
#include "hunt/hunt.h"
#include "hunt/reduce.h"
#include "hunt/script.h"
#include "hunt/translate.h"
#include "oracle/support/process.h"
#include "tests/support/seeds.h"
#include "tests/support/shell.h"

#include <jansson.h>

#include <cmocka.h>

#define HUNT VECVERIFY_COMMAND " hunt "
#define RUN(...) shell_run(&arena, __VA_ARGS__)

static VvArena arena;

static uint32_t count_lines(const char *text) {
    uint32_t lines = 0;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

// The parts.

static void the_generator_reaches_every_form_within_the_line_limit(void **state) {
    (void)state;
    VvRandom random = seeded();
    uint32_t types = 0;
    uint32_t heads = 0;
    uint32_t indexes = 0;
    uint32_t operators = 0;
    for (uint32_t k = 0; k < rounds(3000); k++) {
        VvArena scratch = {0};
        VvPyLoop loop = vv_generate_py_loop(&random);
        heads |= 1U << loop.head;
        VvPyUses uses = vv_py_uses(&loop);
        VV_FOR_EACH (use, uses)
            if (use->term.kind == VV_PY_ITEM) {
                types |= 1U << loop.types[use->term.which];
                indexes |= 1U << use->term.index;
            } else if (use->term.kind == VV_PY_OPERATION) {
                operators |= 1U << use->term.which;
            }
        VvPyCall call = {.lead = VV_LEAST_LEAD, .arrays = {{.is_short = true}}};
        const char *text = vv_report_script(&scratch, &loop, &call, &(VvPyView){0}, 0);
        assert_in_range(count_lines(text), 8, VV_MOST_REPORT_LINES - VV_REPORT_HEADER_LINES);
        vv_arena_release(&scratch);
    }
    assert_int_equal(types, (1U << VV_PY_TYPE_COUNT) - 1);
    assert_int_equal(heads, (1U << VV_PY_HEAD_COUNT) - 1);
    assert_int_equal(indexes, (1U << VV_PY_INDEX_COUNT) - 1);
    assert_int_equal(operators, (1U << VV_PY_OPERATOR_COUNT) - 1);
}

static VvSymptom *compared(const char *right, VvPypyRun tested, uint32_t count) {
    return vv_compare_runs(&arena, &(VvPypyRun){VV_PYPY_FINISHED, .output = right}, &tested, count);
}

static void a_difference_is_laid_at_the_door_of_its_call(void **state) {
    (void)state;
    VvPypyRun crash = {VV_PYPY_CRASHED, SIGSEGV, .output = "1 2\n1 20 3\n4", .errors = "at 0x7fdee0229610\n"};
    VvSymptom *symptoms = compared("1 2\n1 2 3\n4\n5\n", crash, 4);
    assert_int_equal(symptoms[0].kind, VV_NO_SYMPTOM);
    assert_int_equal(symptoms[1].kind, VV_PRINTS_OTHERWISE);
    assert_int_equal(symptoms[1].word, 1);
    assert_string_equal(symptoms[2].actual, "dies of SIGSEGV: at 0x...");
    assert_int_equal(symptoms[3].kind, VV_NO_SYMPTOM);
    // A crash after the last line is one too, and a run that was killed from outside shows nothing.
    assert_int_equal(compared("1 2\n", crash, 1)->kind, VV_DIES);
    crash.ending = VV_PYPY_CUT_SHORT;
    assert_int_equal(compared("3\n", crash, 1)->kind, VV_NO_SYMPTOM);
}

static void an_abort_is_known_by_its_function(void **state) {
    (void)state;
    VvPypyRun run = {VV_PYPY_CRASHED, SIGABRT, .output = "",
                     .errors = "RPython traceback:\n"
                               "  File \"a.c\", line 1, in optimize_vector\n"
                               "  File \"b.c\", line 2, in Guard_emit_1\n"
                               "  File \"c.c\", line 3, in ll_dict_getitem__dicttablePtr\n"
                               "Fatal RPython error: KeyError\n"};
    const VvSymptom *symptom = compared("done\n", run, 1);
    assert_int_equal(symptom->kind, VV_ABORTS);
    assert_string_equal(symptom->site, "Guard_emit");
    assert_string_equal(symptom->frames, "optimize_vector > Guard_emit");
    assert_string_equal(symptom->actual, "aborts with Fatal RPython error: KeyError");
}

static void a_cause_is_pursued_ever_more_seldom_and_kept_once(void **state) {
    (void)state;
    VvLedger *ledger = VV_NEW(&arena, VvLedger, 1);
    const VvHuntCause cause = {.name = "one"};
    uint32_t pursued = 0;
    for (uint32_t k = 0; k < 64; k++)
        pursued += vv_note_sighting(ledger, &cause, VV_SEEN_BY_JUDGE);
    assert_int_equal(pursued, 7);
    assert_true(vv_claim_cause(ledger, &cause, VV_EVIDENCE_CASE));
    assert_false(vv_claim_cause(ledger, &cause, VV_EVIDENCE_CASE));
    assert_true(vv_claim_cause(ledger, &cause, VV_EVIDENCE_PROGRAM));
    assert_false(vv_claim_cause(ledger, &cause, VV_EVIDENCE_PROGRAM));
    assert_false(vv_note_sighting(ledger, &cause, VV_SEEN_WITH_ALIAS));
    assert_true(vv_note_sighting(ledger, &(VvHuntCause){.name = "other"}, VV_SEEN_WITH_ALIAS));
}

// The parts, on the installed PyPy.

enum { A, B, C };
#define ITEM(array, index) {VV_PY_ITEM, array, VV_PY_AT_##index}
#define OPERATOR(name) {VV_PY_OPERATION, VV_PY_##name, 0}
#define TERMS(...)                                                                                           \
    {                                                                                                        \
        sizeof((VvPyTerm[]){__VA_ARGS__}) / sizeof(VvPyTerm), {                                              \
            __VA_ARGS__                                                                                      \
        }                                                                                                    \
    }
#define STORE(array, ...)                                                                                    \
    {                                                                                                        \
        {                                                                                                    \
            [VV_PY_TARGET] = TERMS(ITEM(array, I)), [VV_PY_VALUE] = TERMS(__VA_ARGS__)                       \
        }                                                                                                    \
    }
#define ALL(type) {VV_PY_##type, VV_PY_##type, VV_PY_##type}

static VvHunter real_hunter(void) {
    static VvPypy pypy = {.command = "pypy3", .version = "PyPy", .hang_seconds = 30, .idle_seconds = 30};
    static volatile sig_atomic_t never;
    skip_without_program(pypy.command);
    return (VvHunter){&pypy, &never, .ledger = VV_NEW(&arena, VvLedger, 1),
                      .judge = {.timeout_seconds = 30, .solver = vv_solver_new()}};
}

static VvPyAttempt ordinary_attempt(VvHunter *hunter, const VvPyLoop *loop) {
    VvPyCalls calls = {0};
    *VV_PUSH(&arena, calls) = (VvPyCall){.lead = VV_LEAST_LEAD, .iterations = VV_MOST_ITERATIONS};
    VvPyAttempt attempt = vv_attempt_calls(&arena, hunter, loop, calls);
    assert_true(attempt.is_valid);
    return attempt;
}

// No ordinary call shows any of these, and some show at one parity only.
static void a_refutation_becomes_a_call_that_shows_it(void **state) {
    (void)state;
    const struct {
        const char *cause;
        uint32_t most_parities; // that show it
        VvPyLoop loop;
    } rows[] = {
        {"lost-store", 1, {.types = ALL(FLOAT_LIST), .count = 1, {STORE(C, ITEM(A, I))}}},
        {"lost-bounds-check", 1, {.types = ALL(DOUBLES), .count = 1, {STORE(C, ITEM(C, NEXT))}}},
        {"missed-exit",
         8,
         {.types = ALL(INT16S), .count = 1, {STORE(C, OPERATOR(ADD), ITEM(A, I), ITEM(B, I))}}},
        {"wrong-value-vec_cast_int_to_float",
         2,
         {.types = {VV_PY_INT64S}, .count = 1, {STORE(C, ITEM(A, I))}}},
    };
    VvHunter hunter = real_hunter();
    for (uint32_t k = 0; k < VV_COUNT(rows); k++) {
        const VvPyLoop *loop = &rows[k].loop;
        VvPyAttempt ordinary = ordinary_attempt(&hunter, loop);
        assert_int_equal(ordinary.symptoms->kind, VV_NO_SYMPTOM);
        VvReport report = vv_judge_listing(&arena, &hunter, ordinary.listing, VV_ALL_ASSUMPTIONS).report;
        assert_int_equal(report.verdict, VV_REFUTED);
        assert_string_equal(vv_cause_of_input(&arena, ordinary.listing, report.counterexample).name,
                            rows[k].cause);

        VvPyCalls calls = {0};
        vv_add_every_parity(&arena, &calls, loop,
                            vv_call_like_input(loop, &ordinary.listing->roles, report.counterexample));
        VvPyAttempt attempt = vv_attempt_calls(&arena, &hunter, loop, calls);
        uint32_t shown = 0;
        for (uint32_t call = 0; call < calls.count; call++)
            if (attempt.symptoms[call].kind) {
                assert_string_equal(vv_lead_of(&arena, &attempt, call).cause.name, rows[k].cause);
                shown++;
            }
        assert_in_range(shown, 1, rows[k].most_parities);
    }
    vv_solver_free(hunter.judge.solver);
}

static void a_wrong_output_with_a_proved_trace_is_reduced_and_blamed_on_the_back_end(void **state) {
    (void)state;
    const VvPyLoop loop = {.types = ALL(FLOAT_LIST),
                           .count = 1,
                           {STORE(C, OPERATOR(ABS), OPERATOR(DIVIDE), ITEM(A, I), ITEM(B, I))}};
    VvHunter hunter = real_hunter();
    VvPyAttempt attempt = ordinary_attempt(&hunter, &loop);
    assert_int_equal(attempt.symptoms->kind, VV_PRINTS_OTHERWISE);
    VvLead lead = vv_lead_of(&arena, &attempt, 0);
    assert_true(vv_reduce_lead(&arena, &hunter, &lead));
    VvHuntFinding finding = vv_write_up_lead(&arena, &hunter, &lead);
    assert_string_equal(finding.cause.name, "back-end-comparisons");
    shell_expect_part(finding.text, "# The trace is proved, so PyPy's back end is at fault");
    shell_expect_part(finding.text, " = vec_float_eq(");
    shell_expect_part(finding.text, "        c[i] = a[i] / b[i]\n");
    // The trace of a loop on lists has a fault of its own.
    shell_expect_part(finding.text, "array('d', ");
    vv_solver_free(hunter.judge.solver);
}

// The command, on stand-ins.

// $T/pypy passes for a PyPy with a vectorizer, and each of its calls prints "done". With the vectorizer, it
// first runs `misdeed`.
static void write_stand_in(const char *version, const char *misdeed) {
    ShellResult result = RUN("rm -rf $T/*; cat >$T/pypy <<'END'\n"
                             "#!/bin/sh\n"
                             "[ $1 = --jit ] || { printf '%s\\n'; exit; }\n"
                             "[ -z \"$PYTHONINSPECT\" ] || exit 1\n"
                             "read -r first <$3\n"
                             "if [ \"$2\" = off ]; then :\n"
                             "elif [ ! -e $T/examined ]; then\n"
                             "    : >$T/examined; echo '# Loop -2 (pre vectorize)' >${PYPYLOG#*:}\n"
                             "else %s\n"
                             "fi\n"
                             "for k in 1 2 3 4 5 6 7 8; do printf 'done\\n%%.0s' 1 2 3 4 5 6 7 8; done\n"
                             "END\n"
                             "chmod +x $T/pypy",
                             version, misdeed);
    assert_int_equal(result.status, 0);
}

#define ABORT                                                                                                \
    "printf '  File \"a.c\", line 1, in emit\\nFatal RPython error: AssertionError\\n' >&2; kill -ABRT $$"

static void expect_refusal(ShellResult result, const char *message) {
    assert_int_equal(result.status, 2);
    shell_expect_part(result.err, message);
    assert_string_equal(result.out, "");
}

static void what_cannot_be_hunted_in_is_named(void **state) {
    (void)state;
    write_stand_in("PyPy 1", ":");
    expect_refusal(RUN("PATH=$T " HUNT "--out $T/out"),
                   "cannot run pypy3: No such file or directory. Install PyPy 3, or name one with --pypy");
    expect_refusal(RUN(HUNT "--pypy /bin/true --out $T/out"), "/bin/true is not a PyPy 3");
    expect_refusal(RUN(HUNT "--pypy $T/pypy --out $T/pypy/out"), "cannot save findings in ");
    // It has been examined now, so it writes no listing.
    expect_refusal(RUN(HUNT "--pypy $T/pypy --out $T/out"), "pypy has no vectorizer");
    assert_string_equal(RUN("ls $T").out, "examined\npypy\n");
}

static void a_sound_pypy_gives_status_0_whatever_the_environment(void **state) {
    (void)state;
    write_stand_in("PyPy 1", ":");
    ShellResult result =
        RUN("PYPYLOG=x:$T/log PYTHONINSPECT=1 " HUNT "--pypy $T/pypy --programs 5 -j 2 --out $T/out --json");
    assert_int_equal(result.status, 0);
    shell_expect_part(result.out, "{\"programs\": 5, \"invalid\": 0, ");
    shell_expect_part(result.out, "\"findings\": []}");
    assert_string_equal(RUN("ls $T/out; ls $T").out, "examined\nout\npypy\n");
}

static void what_pypy_says_stays_a_comment_and_no_file_is_replaced(void **state) {
    (void)state;
    write_stand_in("PyPy 1 coding: rot13\\rimport os\\033[2J",
                   "printf 'a\\0b\\rimport os\\f\\377\\n' >&2; exit 3");
    ShellResult result = RUN("mkdir \"$T/a b\"; echo mine >\"$T/a b/unexplained.py\"; " HUNT
                             "--pypy $T/pypy --programs 2 --seed 1 --out \"$T/a b\"");
    assert_int_equal(result.status, 1);
    assert_null(strchr(result.out, '\033'));
    assert_string_equal(RUN("cd \"$T/a b\"; ls; cat unexplained.py").out,
                        "unexplained.2.py\nunexplained.py\nmine\n");
    const char *text = RUN("cat \"$T/a b/unexplained.2.py\"").out;
    shell_expect_part(text, ":out.log\n# Version:  PyPy 1 coding: rot13\\x0dimport os\\x1b[2J\n");
    shell_expect_part(text, "it ends with status 3: a\\x01b\\x0dimport os\\x0c\\xff\n");
}

static void what_goes_wrong_only_at_times_is_not_written(void **state) {
    (void)state;
    // It is right on the third run of the file itself, which alone begins with a comment.
    write_stand_in("PyPy 1", "case $first in '#'*) echo >>$T/runs;; esac\n"
                             "[ \"$(cat $T/runs 2>&1 | wc -c)\" = 3 ] || { " ABORT "; }");
    ShellResult result =
        RUN(HUNT "--pypy $T/pypy --programs 1 --seed 1 --out $T/out; ls $T/out; wc -c <$T/runs");
    shell_expect_part(result.out, "1 wrong: 0 causes and 0 cases (seed 1, PyPy 1)\n3\n");
}

static void a_signal_keeps_what_was_found_and_leaves_no_process(void **state) {
    (void)state;
    // Once there is a finding, it signals the hunt and waits, with a child of its own.
    write_stand_in("PyPy 1", "[ -e $T/out/abort-emit.py ] || { " ABORT "; }\n"
                             "sleep 600 & echo $$ $! >$T/pids; kill -TERM $(cat $T/hunt); wait");
    ShellResult result = RUN("ulimit -c unlimited; cd $T; sh -c 'echo $$ >hunt; exec " HUNT
                             "--pypy ./pypy --programs 50 --out out'");
    assert_int_equal(result.status, 1);
    shell_expect_part(result.out, "out/abort-emit.py: PyPy aborts in emit\n");
    shell_expect_part(result.out, "1 cause and 0 cases");
    assert_string_equal(RUN("ls $T/out; ls $T").out, "abort-emit.py\nexamined\nhunt\nout\npids\npypy\n");
    // An orphan that nobody has reaped has no command line.
    assert_string_equal(RUN("for pid in $(cat $T/pids); do cat /proc/$pid/cmdline; done").out, "");
}

static void ignore_progress(void *context, const VvHuntTally *tally) {
    (void)context;
    (void)tally;
}

static void ignore_finding(void *context, const VvSavedFinding *finding, const char *text,
                           const char *error) {
    (void)context;
    (void)finding;
    (void)text;
    assert_null(error);
}

static void a_hang_is_a_finding(void **state) {
    (void)state;
    write_stand_in("PyPy 1", "while :; do :; done");
    assert_int_equal(RUN(": >$T/examined").status, 0);
    VvHunt hunt = {.pypy = {vv_arena_printf(&arena, "%s/pypy", getenv("T")), "PyPy 1", .hang_seconds = 0.04,
                            .idle_seconds = 600},
                   .seconds = 600,
                   .most_programs = 1,
                   .jobs = 1,
                   .out_dir = getenv("T"),
                   .stop = vv_map_shared(sizeof(sig_atomic_t)),
                   .on_progress = ignore_progress,
                   .on_finding = ignore_finding};
    VvHuntTally tally = vv_run_hunt(&arena, &hunt);
    assert_int_equal(tally.findings.count, 1);
    shell_expect_part(shell_read_file(&arena, tally.findings.items->path), "vec_all=1` it hangs");
}

// The command, on the installed PyPy.

static const char *text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static void expect_to_go_wrong_as_it_says(const json_t *finding) {
    const char *path = text_at(finding, "file");
    const char *text = shell_read_file(&arena, path);
    assert_true(count_lines(text) <= VV_MOST_REPORT_LINES);
    shell_expect_part(text, "# Version:  PyPy ");
    ShellResult right = RUN("pypy3 --jit off %s", path);
    assert_int_equal(right.status, 0);
    shell_expect_part(text, vv_arena_printf(&arena, "as it should: %s", right.out));
    ShellResult wrong = RUN("ulimit -c 0; "
                            "PYPYLOG=" VV_PYPYLOG_SECTIONS ":$T/log pypy3 --jit vec_all=1 %s",
                            path);
    assert_string_not_equal(wrong.out, right.out);
    if (wrong.status == 0)
        shell_expect_part(text, vv_arena_printf(&arena, "it prints: %s", wrong.out));
    const char *line =
        RUN("sed -n %dp $T/log", (int)json_integer_value(json_object_get(finding, "line"))).out;
    shell_expect_part(text, vv_arena_printf(&arena, "of the log: %s", vv_without_addresses(&arena, line)));
}

static void a_short_hunt_writes_programs_that_go_wrong_and_cases_that_replay(void **state) {
    (void)state;
    skip_without_program("pypy3");
    ShellResult result = RUN(HUNT "--seed 7 --programs 4 --seconds 600 --out $T/found --json");
    assert_int_equal(result.status, 1);
    json_t *summary = json_loads(result.out, 0, NULL);
    assert_true(json_integer_value(json_object_get(summary, "causes")) >= 2);
    assert_true(json_integer_value(json_object_get(summary, "cases")) >= 1);
    const json_t *findings = json_object_get(summary, "findings");
    assert_int_equal(count_lines(RUN("ls $T/found").out), json_array_size(findings));
    for (size_t k = 0; k < json_array_size(findings); k++) {
        const json_t *finding = json_array_get(findings, k);
        if (strcmp(text_at(finding, "kind"), "program") == 0)
            expect_to_go_wrong_as_it_says(finding);
        else
            shell_expect_part(RUN(VECVERIFY_COMMAND " replay %s", text_at(finding, "file")).out,
                              "still fails");
    }
    json_decref(summary);
}

static void a_seed_gives_the_same_programs_with_any_number_of_jobs(void **state) {
    (void)state;
    const char *sums[3];
    for (uint32_t k = 0; k < VV_COUNT(sums); k++) {
        write_stand_in("PyPy 1", "cksum <$3 >>$T/sums");
        sums[k] = RUN(HUNT "--pypy $T/pypy --programs 6 --seed %u --jobs %u --out $T/out >&2; sort $T/sums",
                      k / 2, k + 1)
                      .out;
    }
    assert_int_equal(count_lines(sums[0]), 6);
    assert_string_equal(sums[0], sums[1]);
    assert_string_not_equal(sums[0], sums[2]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_generator_reaches_every_form_within_the_line_limit),
        cmocka_unit_test(a_difference_is_laid_at_the_door_of_its_call),
        cmocka_unit_test(an_abort_is_known_by_its_function),
        cmocka_unit_test(a_cause_is_pursued_ever_more_seldom_and_kept_once),
        cmocka_unit_test(a_refutation_becomes_a_call_that_shows_it),
        cmocka_unit_test(a_wrong_output_with_a_proved_trace_is_reduced_and_blamed_on_the_back_end),
        cmocka_unit_test(what_cannot_be_hunted_in_is_named),
        cmocka_unit_test(a_sound_pypy_gives_status_0_whatever_the_environment),
        cmocka_unit_test(what_pypy_says_stays_a_comment_and_no_file_is_replaced),
        cmocka_unit_test(what_goes_wrong_only_at_times_is_not_written),
        cmocka_unit_test(a_signal_keeps_what_was_found_and_leaves_no_process),
        cmocka_unit_test(a_hang_is_a_finding),
        cmocka_unit_test(a_short_hunt_writes_programs_that_go_wrong_and_cases_that_replay),
        cmocka_unit_test(a_seed_gives_the_same_programs_with_any_number_of_jobs),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    vv_arena_release(&arena);
    return failures;
}
