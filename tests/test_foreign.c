// `equiv` on what other optimizers write: the usual styles of vector loops, and the tests of a scalar
// optimizer.
#include "fuzz/soundness/pair_mutants.h"
#include "oracle/equiv/relations.h"
#include "reader/one_pass.h"
#include "support/pairs.h"
#include "support/seeds.h"

typedef enum Flags { PLAIN = 0, ONCE = 1, REASSOCIATE = 2, RPYTHON = 4 } Flags;

static const struct {
    const char *name;
    unsigned flags;
    VvVerdict verdict;
} pairs[] = {
    {"add_then_subtract", PLAIN, VV_PROVED},
    {"arity", ONCE, VV_PROVED},
    {"counter_wraps_late", PLAIN, VV_REFUTED},
    {"downward_pointer", PLAIN, VV_PROVED},
    {"counted_ticker_ends_the_loop", PLAIN, VV_PROVED},
    {"ends_where_before_never_does", PLAIN, VV_REFUTED},
    {"finish", ONCE, VV_PROVED},
    {"float_accumulator", PLAIN, VV_REFUTED},
    {"float_accumulator", REASSOCIATE, VV_PROVED},
    {"gc_overlap", ONCE, VV_REFUTED},
    {"gc_overlap", ONCE | RPYTHON, VV_PROVED},
    {"guard_dropped_for_ever", PLAIN, VV_REFUTED},
    {"incomplete_zero_difference", PLAIN, VV_PROVED},
    {"late_exit", PLAIN, VV_REFUTED},
    {"length_negative", ONCE, VV_REFUTED},
    {"length_negative", ONCE | RPYTHON, VV_PROVED},
    {"other_index", RPYTHON, VV_PROVED},
    {"peeled_class_guard", RPYTHON, VV_PROVED},
    {"peeled_field_load", PLAIN, VV_PROVED},
    {"quarter", PLAIN, VV_PROVED},
    {"straight_line", ONCE, VV_REFUTED},
    {"two_classes", ONCE, VV_REFUTED},
    {"two_classes", ONCE | RPYTHON, VV_PROVED},
    {"value_address", PLAIN, VV_PROVED},
    {"wrong_result", ONCE, VV_REFUTED},
    {"wrong_result", PLAIN, VV_PROVED},
};

static VvPair parsed_pair(Fixture *f, const char *before, const char *after, unsigned flags) {
    VvPair pair = vv_parse_pair(&f->arena, before, after, flags & ONCE);
    assert_non_null(pair.after);
    return pair;
}

static VvPair foreign_pair(Fixture *f, const char *name, unsigned flags) {
    const char *path = vv_arena_printf(&f->arena, "corpus/equiv/foreign/%s", name);
    return parsed_pair(f, shell_read_file(&f->arena, vv_arena_printf(&f->arena, "%s.before.trace", path)),
                       shell_read_file(&f->arena, vv_arena_printf(&f->arena, "%s.after.trace", path)), flags);
}

static VvEquivReport expect_with(Fixture *f, VvPair pair, unsigned flags, VvVerdict verdict) {
    VvEquivOptions options = {.assumptions = flags & RPYTHON ? VV_RPYTHON : 0,
                              .solver = f->solver,
                              .reassociate = flags & REASSOCIATE};
    VvEquivReport result = vv_equiv(&f->arena, &pair, &options);
    if (result.report.verdict != verdict)
        fail_msg("%s, not %s: %s\n%s", vv_verdict_name(result.report.verdict), vv_verdict_name(verdict),
                 result.report.detail, vv_program_text(&f->arena, pair.after));
    return result;
}

static void each_pair_gets_its_verdict(void **state) {
    Fixture *f = *state;
    for (size_t k = 0; k < VV_COUNT(pairs); k++)
        expect_with(f, foreign_pair(f, pairs[k].name, pairs[k].flags), pairs[k].flags, pairs[k].verdict);
}

// The label names only some inputs, in another order.
static void a_loop_is_taken_as_its_first_pass(void **state) {
    static const char loop[] = "[i0, i1, i2]\nlabel(i1, i0)\ni3 = int_add(i1, i2)\njump(i3, i0)\n";
    Fixture *f = *state;
    VvLoop before = {.program = parsed(&f->arena, loop)};
    vv_take_as_one_pass(&f->arena, &before);
    expect(f, vv_parse_after(&f->arena, before, "[i0, i1, i2]\nfinish(i1, i0)\n"), 0, VV_REFUTED);
    expect(f, vv_parse_after(&f->arena, before, loop), 0, VV_PROVED);
}

static void a_loop_is_no_single_pass_unless_that_is_asked_for(void **state) {
    static const char pass[] = "trace 0:\n[i0]\ni1 = int_add(i0, 1)\njump(i1) -> exit 0\n";
    static const char loop[] = "[i0]\ni1 = int_add(i0, 1)\njump(i1)\n";
    Fixture *f = *state;
    expect(f, parsed_pair(f, pass, loop, PLAIN), 0, VV_REFUTED);
    expect(f, parsed_pair(f, pass, loop, ONCE), 0, VV_PROVED);
}

// Styles.

// KERNEL.STYLE.trace is KERNEL.trace in that style.
static VvPair style_at(Fixture *f, const char *path) {
    const char *kernel = vv_arena_printf(&f->arena, "%.*s.trace", (int)strcspn(path, "."), path);
    return pair_of(f, shell_read_file(&f->arena, kernel), shell_read_file(&f->arena, path));
}

static void each_style_is_proved(void **state) {
    Fixture *f = *state;
    uint32_t count = 0;
    for (char **path = shell_files("corpus/equiv/styles/*.*.trace"); *path; path++, count++) {
        VvReport report = expect(f, style_at(f, *path), 0, VV_PROVED).report;
        assert_int_equal(report.assumptions.count, 0);
        assert_in_range(report.compiled.lanes, 4, 16);
    }
    assert_in_range(count, 48, UINT32_MAX);
}

static void z3_confirms_a_learned_proof(void **state) {
    Fixture *f = *state;
    VvPair pair = style_at(f, "corpus/equiv/styles/sum.zero_based.trace");
    VvEquivOptions options = {.solver = f->solver, .confirmer = vv_confirmer_new(NULL)};
    VvReport report = vv_equiv(&f->arena, &pair, &options).report;
    vv_confirmer_free(options.confirmer);
    if (report.confirmation.refuted)
        fail_msg("Z3 refutes a step:\n%s", report.confirmation.refuted);
    assert_true(report.verdict == VV_PROVED && vv_is_confirmed(&report.confirmation));
}

static void damaged_copies_are_not_proved(void **state) {
    Fixture *f = *state;
    VvRandom random = seeded();
    char **styles = shell_files("corpus/equiv/styles/*.*.trace");
    uint32_t count = 1; // shell_files fails if there is none
    while (styles[count])
        count++;
    uint32_t tested = 0;
    for (uint32_t round = 0; round < rounds(24); round++) {
        size_t k = vv_random_below(&random, VV_COUNT(pairs));
        VvPair pair = round % 2 ? style_at(f, styles[vv_random_below(&random, count)])
                                : foreign_pair(f, pairs[k].name, pairs[k].flags);
        VvArena arena = {0};
        VvPairMutant mutant = vv_try_pair_mutant(&arena, &pair, f->solver, vv_random(&random));
        if (mutant.failure)
            fail_msg("%s", mutant.failure);
        tested += mutant.is_tested;
        vv_arena_release(&arena);
    }
    assert_in_range(tested, rounds(6), UINT32_MAX);
}

static void relations_hold_modulo_the_word(void **state) {
    enum { ROWS = 40, BASE = 0, POINTER, INDEX, OTHER, SUM, COLUMNS };
    Fixture *f = *state;
    VvRandom random = seeded();
    uint64_t table[ROWS][COLUMNS];
    const uint64_t *rows[ROWS];
    for (uint32_t k = 0; k < ROWS; k++) {
        uint64_t *row = table[k];
        row[BASE] = vv_random(&random) << 4;
        row[INDEX] = vv_random(&random);
        row[OTHER] = vv_random(&random);
        row[POINTER] = row[BASE] + 8 * row[INDEX] + 16;
        row[SUM] = row[OTHER] - 3 * row[INDEX];
        rows[k] = row;
    }
    const VvRelation *found = vv_find_relations(&f->arena, rows, ROWS, COLUMNS, 1);
    assert_true(!found[BASE].factors && !found[INDEX].factors && !found[OTHER].factors);
    assert_non_null(found[POINTER].factors);
    assert_memory_equal(found[POINTER].factors, ((int64_t[]){1, 0, 8, 0, 0}), sizeof table[0]);
    assert_int_equal(found[POINTER].constant, 16);
    assert_non_null(found[SUM].factors);
    assert_memory_equal(found[SUM].factors, ((int64_t[]){0, 0, -3, 1, 0}), sizeof table[0]);
}

// Runs.

static void a_counterexample_keeps_to_rpython(void **state) {
    static const char before[] = "[p0, p1, i2]\nsetarrayitem_gc(p0, i2, 7, descr=<ArrayS 8>)\n"
                                 "setarrayitem_gc(p1, 1, 8, descr=<ArrayS 8>)\n"
                                 "i3 = getarrayitem_gc_i(p0, i2, descr=<ArrayS 8>)\nfinish(i3)\n";
    Fixture *f = *state;
    VvPair pair = parsed_pair(f, before, replaced(f, before, "finish(i3)", "finish(7)"), ONCE);
    const uint64_t *words = expect_with(f, pair, RPYTHON, VV_REFUTED).report.counterexample->words;
    assert_true(words[0] == words[1] && words[2] == 1);
    assert_true(expect_with(f, foreign_pair(f, "gc_overlap", ONCE), PLAIN, VV_REFUTED).breaks_rpython);
}

// Each trace passes its first guard on one input in 2^64.
static void a_pass_that_always_breaks_an_assumption_is_not_proved(void **state) {
    static const char *const breaches[] = {
        "i3 = getarrayitem_gc_i(p0, -1, descr=<ArrayS 8>)\n",
        "i2 = arraylen_gc(p0, descr=<ArrayS 8>)\ni3 = getarrayitem_gc_i(p0, i2, descr=<ArrayS 8>)\n",
        ("i2 = int_add(p0, 8)\nguard_value(i2, p4) []\ni3 = arraylen_gc(p0, descr=<ArrayS 8>)\n"
         "i5 = arraylen_gc(p4, descr=<ArrayS 8>)\n"),
        "guard_true(i1) []\n"};
    Fixture *f = *state;
    for (size_t k = 0; k < VV_COUNT(breaches); k++) {
        const char *pass = vv_arena_printf(
            &f->arena, "[p0, i1, p4]\nguard_value(i1, 987654321) []\n%sfinish(i1)\n", breaches[k]);
        expect_with(f, parsed_pair(f, pass, pass, ONCE), PLAIN, VV_PROVED);
        VvReport report = expect_with(f, parsed_pair(f, pass, pass, ONCE), RPYTHON, VV_UNKNOWN).report;
        assert_non_null(strstr(report.detail, "the proof may say nothing"));
    }
}

static void a_signal_shows_nothing_where_the_ticker_is_data(void **state) {
    static const char loop[] = "[i0, i1, i2, i3]\ni4 = int_lt(i0, i1)\nguard_true(i4) []\n"
                               "i5 = getfield_raw_i(i2, descr=<FieldS pypysig_long_struct.c_value 0>)\n"
                               "setarrayitem_raw(i3, i0, i5, descr=<ArrayS 8>)\ni6 = int_add(i0, 1)\n"
                               "jump(i6, i1, i2, i3)\n";
    Fixture *f = *state;
    VvPair pair = pair_of(f, loop, loop);
    assert_int_not_equal(vv_equiv(&f->arena, &pair, &(VvEquivOptions){.solver = f->solver}).report.verdict,
                         VV_REFUTED);
    expect(f, pair_of(f, loop, replaced(f, loop, "i0, i5,", "i0, i1,")), 0, VV_REFUTED);
}

static bool lists(const VvReport *report, const char *assumption) {
    VV_FOR_EACH (name, report->assumptions)
        if (strcmp(*name, assumption) == 0)
            return true;
    return false;
}

static void only_the_float_assumptions_that_are_needed_are_listed(void **state) {
    static const char sum[] = "[f0, f1, f2]\nf3 = float_add(f0, f1)\nf4 = float_add(f3, f2)\nfinish(f4)\n";
    Fixture *f = *state;
    VvReport report = expect_with(f, parsed_pair(f, sum, sum, ONCE), REASSOCIATE, VV_PROVED).report;
    assert_int_equal(report.assumptions.count, 0);
    const char *turned = replaced(f, replaced(f, sum, "(f0, f1)", "(f1, f2)"), "(f3, f2)", "(f0, f3)");
    report = expect_with(f, parsed_pair(f, sum, turned, ONCE), REASSOCIATE, VV_PROVED).report;
    assert_true(lists(&report, "reassociate") && !lists(&report, "any-zero"));
    report = expect_with(f, foreign_pair(f, "float_accumulator", PLAIN), REASSOCIATE, VV_PROVED).report;
    assert_true(lists(&report, "reassociate") && lists(&report, "any-zero"));
    expect_with(f, parsed_pair(f, sum, replaced(f, turned, "(f1, f2)", "(f1, f1)"), ONCE), REASSOCIATE,
                VV_REFUTED);
    const char *times_one = "[f0]\nf1 = float_mul(f0, 1.0)\nfinish(f1)\n";
    report = expect_with(f, parsed_pair(f, times_one, "[f0]\nfinish(f0)\n", ONCE), PLAIN, VV_PROVED).report;
    assert_true(lists(&report, "any-nan"));
}

// The command.

#define FOREIGN(name) "corpus/equiv/foreign/" name ".before.trace corpus/equiv/foreign/" name ".after.trace"

static void a_carried_value_that_differs_is_mentioned(void **state) {
    Fixture *f = *state;
    ShellResult result = RUN(f, EQUIV FOREIGN("wrong_result"));
    assert_int_equal(result.status, 0);
    assert_non_null(strstr(result.out, "AFTER leaves with i4 = "));
    assert_non_null(strstr(result.out, "use --once"));
    result =
        RUN(f, EQUIV
            "corpus/equiv/foreign/wrong_result.before.trace corpus/equiv/foreign/wrong_result.before.trace");
    assert_int_equal(result.status, 0);
    assert_null(strstr(result.out, "--once"));
}

static void cases_of_one_pass_and_of_late_faults_replay(void **state) {
    Fixture *f = *state;
    const char *commands[] = {"--once " FOREIGN("straight_line"), FOREIGN("late_exit")};
    for (size_t k = 0; k < VV_COUNT(commands); k++) {
        ShellResult result =
            RUN(f, "rm -rf $T/found; " EQUIV "%s; " VECVERIFY_COMMAND " replay --explain $T/found/*",
                commands[k]);
        assert_int_equal(result.status, 1);
        assert_non_null(strstr(result.out, "still fails"));
    }
}

static void rpython_is_not_among_all(void **state) {
    Fixture *f = *state;
    ShellResult result = RUN(f, EQUIV "--once --assume all,rpython " FOREIGN("finish"));
    assert_int_equal(result.status, 0);
    assert_non_null(strstr(result.out, "assuming no-alias, no-signals, readable, no-wrap, rpython"));
    assert_null(strstr(RUN(f, EQUIV "--once --assume all " FOREIGN("finish")).out, "rpython"));
}

static void what_is_no_single_pass_gets_a_located_error(void **state) {
    Fixture *f = *state;
    ShellResult result = RUN(f, EQUIV "--once " FOREIGN("late_exit"));
    assert_int_equal(result.status, 2);
    assert_non_null(strstr(result.err, "late_exit.after.trace:3:1: error: one pass is compared"));
    result = RUN(f, "echo '[i0]' | " EQUIV "--once corpus/equiv/foreign/finish.before.trace -");
    assert_int_equal(result.status, 2);
    assert_non_null(strstr(result.err, ":1:5: error: the trace ends without a jump or a finish"));
    result = RUN(f, "printf '[i0]\\nfinish(i0) -> exit 0\\n' | " EQUIV
                    "--once corpus/equiv/foreign/finish.before.trace -");
    assert_int_equal(result.status, 2);
    assert_non_null(strstr(result.err, ":2:12: error: this needs a program"));
    result = RUN(f, EQUIV "--once corpus/pypy/matching/abs_f64.log");
    assert_int_equal(result.status, 2);
    assert_non_null(strstr(result.err, "two trace files"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_pair_gets_its_verdict),
        cmocka_unit_test(a_loop_is_taken_as_its_first_pass),
        cmocka_unit_test(a_loop_is_no_single_pass_unless_that_is_asked_for),
        cmocka_unit_test(each_style_is_proved),
        cmocka_unit_test(z3_confirms_a_learned_proof),
        cmocka_unit_test(damaged_copies_are_not_proved),
        cmocka_unit_test(relations_hold_modulo_the_word),
        cmocka_unit_test(a_counterexample_keeps_to_rpython),
        cmocka_unit_test(a_pass_that_always_breaks_an_assumption_is_not_proved),
        cmocka_unit_test(a_signal_shows_nothing_where_the_ticker_is_data),
        cmocka_unit_test(only_the_float_assumptions_that_are_needed_are_listed),
        cmocka_unit_test(a_carried_value_that_differs_is_mentioned),
        cmocka_unit_test(cases_of_one_pass_and_of_late_faults_replay),
        cmocka_unit_test(rpython_is_not_among_all),
        cmocka_unit_test(what_is_no_single_pass_gets_a_located_error),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
