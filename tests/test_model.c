// Where the model is not PyPy's: what a report says was assumed, and what gets no code at all.
#include "support/passes.h"
#include "support/shell.h"

#include "vecverify.h"

#include <string.h>

#define V VECVERIFY_COMMAND " "
#define TICKER "descr=<FieldS pypysig_long_struct.c_value 0>"

static const char *loop_with(VvArena *arena, const char *body) {
    return vv_arena_printf(arena,
                           "[i0, i1, p2, p3]\ni4 = int_lt(i0, i1)\nguard_true(i4) [i0]\n%s\n"
                           "i5 = int_add(i0, 1)\njump(i5, i1, p2, p3)\n",
                           body);
}

static void a_report_lists_only_the_assumptions_that_its_loop_needs(void **state) {
    static const char *const bodies[][2] = {
        {"setarrayitem_gc(p2, i0, 7, descr=<ArrayS 8>)", ""},
        {"p6 = getarrayitem_gc_r(p2, i0, descr=<ArrayP 8>)\nguard_nonnull(p6) [i0]", ""},
        {"p6 = getarrayitem_gc_r(p2, i0, descr=<ArrayP 8>)\nsetarrayitem_gc(p3, i0, p6, descr=<ArrayP 8>)",
         "no-write-barrier "},
        {"setfield_gc(p2, p3, descr=<FieldP T.next 8>)", "no-write-barrier "},
        {"setarrayitem_gc(p2, i0, ConstPtr(null), descr=<ArrayP 8>)", ""},
        {"setfield_gc(p3, 1, descr=<FieldU T.flag 64>)", "word-fields "},
        {"i6 = getfield_raw_i(p3, descr=<FieldS T.count 4>)\nguard_true(i6) []", "word-fields "},
        {"setfield_gc(p3, 1, descr=<FieldU T.flag 65 size=1>)", ""},
        {"setfield_gc(p3, 1.5, descr=<FieldF T.x 8>)", ""},
        {"i6 = getfield_raw_i(1234, " TICKER ")\nsetfield_raw(1234, i6, " TICKER ")", ""},
        {"guard_class(p2, 4096) []\nsetfield_gc(p3, 1, descr=<FieldS T.n 8>)", "word-fields class-pointers "},
    };
    VvArena arena = {0};
    for (size_t k = 0; k < sizeof bodies / sizeof *bodies; k++) {
        VvCheckOptions options = {
            .optimizer = &vv_own_optimizer, .compile = vv_default_options(), .runs = 32, .prover = *state};
        VvReport report = vv_check(&arena, parsed(&arena, loop_with(&arena, bodies[k][0])), &options);
        const char *listed = "";
        VV_FOR_EACH (name, report.assumptions)
            listed = vv_arena_printf(&arena, "%s%s ", listed, *name);
        assert_int_equal(report.verdict, VV_PROVED);
        assert_string_equal(listed, bodies[k][1]);
    }
    vv_arena_release(&arena);
}

static void a_log_that_shows_no_word_size_is_proved_for_64_bits(void **state) {
    (void)state;
    VvArena arena = {0};
    const char *unsure = "sed 's/ArrayS 8/ArrayS 4/' corpus/reading/labelless_loop.log >$T/unsure.log; ";
    shell_expect_part(shell_run(&arena, "%s" V "$T/unsure.log", unsure).out, "assuming 64-bit;");
    assert_null(strstr(shell_run(&arena, V "corpus/pypy/loops/fill_f64.log").out, "64-bit"));
    vv_arena_release(&arena);
}

static void expect_no_code(VvArena *arena, const char *text, const char *why) {
    shell_run(arena, "printf %%s '%s' >$T/x.trace", text);
    ShellResult checked = shell_run(arena, V "--json $T/x.trace");
    assert_int_equal(checked.status, 0);
    shell_expect_part(checked.out, "\"verdict\": \"unsupported\"");
    shell_expect_part(checked.out, why);
    assert_int_equal(shell_run(arena, V "opt --emit bin -o $T/x.bin $T/x.trace").status, 3);
    assert_int_not_equal(shell_run(arena, "test -e $T/x.bin").status, 0);

    VecverifyTrace *trace = vecverify_trace_parse(text, strlen(text));
    VecverifyCode *code = NULL;
    assert_int_equal(vecverify_compile(trace, NULL, &code), VECVERIFY_UNSUPPORTED);
    shell_expect_part(vecverify_trace_error(trace), why);
    vecverify_trace_free(trace);
}

static void what_is_unsupported_gets_no_code(void **state) {
    static const char *const bodies[][2] = {
        {"setfield_gc(p3, 1, descr=<FieldU T.flag 65>)", "not aligned to 8 bytes"},
        {"setfield_gc(p3, 1, descr=<FieldU T.flag 66 size=4>)", "not aligned to 4 bytes"},
        {"setfield_gc(p2, 1, descr=<FieldU T.a 8 size=1>)\nsetfield_gc(p3, 1, descr=<FieldU T.a 8>)",
         "two sizes"},
        {"setfield_gc(p3, 1, descr=<FieldU T.a 8>)\nsetfield_gc(p3, 1, descr=<FieldU T.b 9 size=1>)",
         "overlap"},
        {"setfield_gc(p3, 1, descr=<FieldS T.a 24>)\ni6 = getarrayitem_gc_i(p3, 1, descr=<ArrayS 8>)",
         "overlap"},
        {"guard_class(p3, 5) []\nsetfield_gc(p3, 1, descr=<FieldS T.a 0>)", "overlap"},
        {"guard_value(p2, p3) []\nsetfield_gc(p2, 1, descr=<FieldS T.a 8>)\n"
         "setfield_gc(p3, 1, descr=<FieldS T.b 8>)",
         "overlap"},
        {"i6 = arraylen_gc(p2, descr=<ArrayS 8>)\nsetarrayitem_gc(p2, -1, 0, descr=<ArrayS 8>)",
         "length word"},
        {"i6 = getfield_raw_i(p2, " TICKER ")\nraw_store(p2, 7, 0, descr=<ArrayU 1>)", "ticker"},
        {"i6 = getfield_raw_i(p2, descr=<FieldS pypysig_long_struct.c_value 0 size=4>)", "ticker"},
    };
    (void)state;
    VvArena arena = {0};
    for (size_t k = 0; k < sizeof bodies / sizeof *bodies; k++)
        expect_no_code(&arena, loop_with(&arena, bodies[k][0]), bodies[k][1]);
    expect_no_code(&arena,
                   "[p0]\np1 = same_as_r(p0)\nlabel(p0, p1)\nsetfield_gc(p0, 1, descr=<FieldS T.a 8>)\n"
                   "raw_store(p1, 8, 0, descr=<ArrayS 8>)\njump(p0, p1)\n",
                   "overlap");
    vv_arena_release(&arena);
}

// The compiler does not follow these guards, so there is code, and the report must not say that there is
// none.
static void a_fact_that_only_the_prover_sees_broken_leaves_the_verdict_unknown(void **state) {
    static const char body[] =
        "i6 = int_sub(p2, p3)\ni7 = uint_lt(i6, 4)\nguard_true(i7) []\n"
        "setfield_gc(p2, 1, descr=<FieldS T.a 8>)\nraw_store(p3, 8, 0, descr=<ArrayS 8>)";
    VvArena arena = {0};
    VvCheckOptions options = {
        .optimizer = &vv_own_optimizer, .compile = vv_default_options(), .prover = *state};
    VvReport report = vv_check(&arena, parsed(&arena, loop_with(&arena, body)), &options);
    assert_non_null(report.compiled.program);
    assert_int_equal(report.verdict, VV_UNKNOWN);
    shell_expect_part(report.detail, "always makes a GC field overlap");
    vv_arena_release(&arena);
}

// The second iteration stores an item onto the field, unless the loop can end before it.
static void a_fact_that_breaks_in_a_later_iteration_gives_no_vacuous_proof(void **state) {
    static const char *const bounds[][2] = {{"10", "unknown"}, {"i1", "proved"}};
    VvArena arena = {0};
    for (uint32_t k = 0; k < 4; k++) {
        const char *text = vv_arena_printf(
            &arena,
            "[p0, i1]\ni2 = int_sub(i1, i1)\nlabel(p0, i1, i2)\n"
            "i3 = getfield_gc_i(p0, descr=<FieldS T.x 24>)\nsetarrayitem_gc(p0, i2, i3, descr=<ArrayS 8>)\n"
            "i4 = int_add(i2, 1)\ni5 = int_lt(i4, %s)\nguard_true(i5) [i4]\njump(p0, i1, i4)\n",
            bounds[k % 2][0]);
        VvCheckOptions options = {.optimizer = &vv_own_optimizer,
                                  .compile = vv_default_options(),
                                  .skip_runs = k >= 2,
                                  .prover = *state};
        assert_string_equal(vv_verdict_name(vv_check(&arena, parsed(&arena, text), &options).verdict),
                            bounds[k % 2][1]);
    }
    vv_arena_release(&arena);
}

static void a_refusal_names_an_operation_of_the_log(void **state) {
    (void)state;
    VvArena arena = {0};
    shell_expect_part(shell_run(&arena, V "corpus/pypy/loops/bool_list_count.log").out,
                      "(guard_class, line 73)");
    vv_arena_release(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_report_lists_only_the_assumptions_that_its_loop_needs),
        cmocka_unit_test(a_log_that_shows_no_word_size_is_proved_for_64_bits),
        cmocka_unit_test(what_is_unsupported_gets_no_code),
        cmocka_unit_test(a_fact_that_only_the_prover_sees_broken_leaves_the_verdict_unknown),
        cmocka_unit_test(a_fact_that_breaks_in_a_later_iteration_gives_no_vacuous_proof),
        cmocka_unit_test(a_refusal_names_an_operation_of_the_log),
    };
    return cmocka_run_group_tests(tests, start_prover, stop_prover);
}
