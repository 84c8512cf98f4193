// `equiv` on real logs, on the optimizer's own output, and on pairs that each hold one fault or convention.
#include "fuzz/generate/generate.h"
#include "fuzz/soundness/loopholes.h"
#include "oracle/support/bits.h"
#include "support/pairs.h"

static VvPair kernel_in(Fixture *f, const char *log) {
    FILE *file = fmemopen((void *)log, strlen(log), "r");
    VvPairReader *reader = vv_open_pair_reader(&f->arena, file);
    VvPair kernel = {0};
    for (VvPair pair; vv_read_pair(reader, &f->arena, &pair);)
        if (pair.before.location && strncmp(pair.before.location, "kernel", strlen("kernel")) == 0)
            kernel = pair;
    assert_int_equal(fclose(file), 0);
    return kernel;
}

static const char *log_named(Fixture *f, const char *name) {
    return shell_read_file(&f->arena, vv_arena_printf(&f->arena, "corpus/pypy/%s.log", name));
}

// Real logs.

static const char *const right_logs[] = {"miscompiled/signal_inplace",
                                         "miscompiled/div_plain",
                                         "miscompiled/const_div_f64",
                                         "matching/abs_f64",
                                         "matching/exit_before_store_2500",
                                         "matching/f32_to_f64",
                                         "matching/fill_i8",
                                         "matching/last_value",
                                         "matching/nan_search",
                                         "matching/neg_f32",
                                         "matching/sum_wrapping"};

static void real_logs_get_their_verdicts(void **state) {
    static const char *const wrong_logs[] = {"miscompiled/alias_late",
                                             "miscompiled/alias_src_dst_f64",
                                             "miscompiled/bound_offset",
                                             "miscompiled/const_minus_value",
                                             "miscompiled/exit_after_store_2500",
                                             "miscompiled/first_mismatch_i32",
                                             "miscompiled/i64_to_float",
                                             "miscompiled/overflow_store_i16",
                                             "miscompiled/overflow_store_i8",
                                             "miscompiled/overflow_store_u32",
                                             "miscompiled/overflow_store_u8",
                                             "miscompiled/swap_arrays",
                                             "miscompiled/u32_to_float",
                                             "matching/bound_le",
                                             "matching/copy_until_zero_2500",
                                             "matching/fill_counter"};
    Fixture *f = *state;
    for (size_t k = 0; k < VV_COUNT(right_logs); k++)
        expect(f, kernel_in(f, log_named(f, right_logs[k])), VV_ALL_ASSUMPTIONS, VV_PROVED);
    for (size_t k = 0; k < VV_COUNT(wrong_logs); k++) {
        VvEquivReport result =
            expect(f, kernel_in(f, log_named(f, wrong_logs[k])), VV_ALL_ASSUMPTIONS, VV_REFUTED);
        assert_false(result.holds);
        assert_int_not_equal(result.explanation.line, 0);
    }
}

static void each_assumption_excuses_its_own_fault(void **state) {
    Fixture *f = *state;
    VvPair signal = kernel_in(f, log_named(f, "miscompiled/signal_inplace"));
    VvEquivReport result = expect(f, signal, VV_ALL_ASSUMPTIONS & ~(unsigned)VV_NO_SIGNALS, VV_REFUTED);
    assert_true(result.holds);
    assert_int_equal(result.holds_under, VV_NO_SIGNALS | VV_NO_WRAP);

    VvPair alias = kernel_in(
        f, replaced(f, log_named(f, "miscompiled/alias_late"), "int_le(i7, i10)", "int_lt(i7, i10)"));
    expect(f, alias, VV_ALL_ASSUMPTIONS, VV_PROVED);
    expect(f, alias, VV_ALL_ASSUMPTIONS & ~(unsigned)VV_NO_ALIAS, VV_REFUTED);

    VvPair search = kernel_in(f, log_named(f, "matching/nan_search"));
    assert_int_equal(expect(f, search, VV_NO_WRAP, VV_REFUTED).report.difference.kind,
                     VV_DIFFERENCE_STRAY_READ);
    expect(f, search, VV_READABLE, VV_REFUTED);
    expect(f, search, VV_READABLE | VV_NO_WRAP, VV_PROVED);
}

static void the_command_reports_refusals_cuts_and_undefined_values(void **state) {
    Fixture *f = *state;
    ShellResult result = RUN(f, EQUIV "--assume all corpus/pypy/miscompiled/prev_value.log");
    assert_int_equal(result.status, 1);
    shell_expect_part(result.out, "'f27' is not defined");
    shell_expect_part(result.out, "PyPy refused: bytesize mismatch");
    result = RUN(f, EQUIV "--json corpus/pypy/miscompiled/stencil_f64.log");
    assert_int_equal(result.status, 2);
    shell_expect_part(result.err, "cut short");
    shell_expect_part(result.out, "\"verdict\": null");
    result = RUN(f, "head -n -3 corpus/pypy/matching/abs_f64.log | " EQUIV "--assume all -");
    assert_int_equal(result.status, 2);
    shell_expect_part(result.out, "proved");
    assert_int_equal(RUN(f, EQUIV "corpus/kernels/add_f64.trace corpus/kernels/sum_i64.trace").status, 2);
}

static void a_log_with_no_pair_is_an_error_only_if_listings_are_missing(void **state) {
    Fixture *f = *state;
    ShellResult result = RUN(f, EQUIV "corpus/pypy/loops/add_f64_for.log");
    assert_int_equal(result.status, 0);
    shell_expect_part(result.err, "did not try any loop");
    result = RUN(f, "sed '/{vec-opt-loop/,/vec-opt-loop}/d' corpus/pypy/matching/abs_f64.log | " EQUIV "-");
    assert_int_equal(result.status, 2);
    shell_expect_part(result.err, "lacks the vectorizer's listings");
    result = RUN(f, "grep jit-log-opt corpus/pypy/loops/add_f64_for.log | " EQUIV "-");
    assert_int_equal(result.status, 2);
    shell_expect_part(result.err, "neither loops nor");
}

static void a_log_may_have_a_prefix_on_each_line(void **state) {
    static const char *const prefixes[] = {"2026-01-01T10:00:00.123Z ", "web-1  | "};
    Fixture *f = *state;
    for (size_t k = 0; k < VV_COUNT(prefixes); k++) {
        ShellResult result =
            RUN(f, "sed 's/^/%s/' corpus/pypy/matching/abs_f64.log | " EQUIV "--assume all -", prefixes[k]);
        assert_int_equal(result.status, 0);
        shell_expect_part(result.out, "1 proved");
    }
}

static void listings_can_be_cut_from_a_log(void **state) {
    Fixture *f = *state;
    ShellResult result =
        RUN(f, "for side in pre post; do sed -n \"/$side vectorize/,/^jump/p\" "
               "corpus/pypy/matching/abs_f64.log >$T/$side; done; " EQUIV "--assume all $T/pre $T/post");
    assert_int_equal(result.status, 0);
    shell_expect_part(result.out, "proved");
}

static void a_counterexample_explains_itself_and_replays(void **state) {
    Fixture *f = *state;
    ShellResult result = RUN(f, "rm -rf $T/found; " EQUIV "corpus/pypy/matching/abs_f64.log");
    assert_int_equal(result.status, 1);
    shell_expect_part(result.out, "i11 = i9 + 8");
    shell_expect_part(result.out, "<-- first difference");
    shell_expect_part(result.out, "of AFTER: vec_store(i11");
    shell_expect_part(result.out, "proved if you assume no-alias, no-signals, no-wrap");
    assert_int_equal(RUN(f, VECVERIFY_COMMAND " replay $T/found/*.case").status, 1);
    assert_int_equal(RUN(f, VECVERIFY_COMMAND " reduce $T/found/*.case -o $T/small.case").status, 0);
    assert_int_equal(RUN(f, VECVERIFY_COMMAND " replay $T/small.case").status, 1);
    assert_int_equal(
        RUN(f, "sed 's/^assume:.*/assume: no-alias/' $T/small.case | " VECVERIFY_COMMAND " replay -").status,
        0);
}

static void a_reduced_case_is_escaped(void **state) {
    Fixture *f = *state;
    ShellResult result =
        RUN(f, "for side in before after; do sed 's/FieldS x/FieldS \033[31mx/' "
               "corpus/equiv/field_alias_runs_blind.$side.trace >$T/$side; done; rm -rf $T/found; " EQUIV
               "$T/before $T/after; " VECVERIFY_COMMAND " reduce $T/found/*.case");
    assert_int_equal(result.status, 0);
    shell_expect_part(result.out, "\\x1b[31mx");
    assert_null(strchr(result.out, '\033'));
    assert_null(strchr(result.err, '\033'));
}

static void a_fresh_log_shows_the_swap_bug(void **state) {
    skip_without_program("pypy3");
    Fixture *f = *state;
    ShellResult result =
        RUN(f, "PYPYLOG=jit-log-opt,jit-log-noopt-loop,vec-opt-loop:$T/swap.log pypy3 --jit vec_all=1 "
               "corpus/pypy/miscompiled/swap_arrays.py >/dev/null && " EQUIV "--assume all $T/swap.log");
    assert_int_equal(result.status, 1);
    shell_expect_part(result.out, "kernel;");
    shell_expect_part(result.out, "of AFTER: vec_store");
}

// Pairs written by hand.

static const char copy_before[] = "[i0, i1, i2]\n"
                                  "i3 = int_lt(i0, i1)\n"
                                  "guard_true(i3) [i0]\n"
                                  "i4 = getarrayitem_raw_i(i2, i0, descr=<ArrayS 4>)\n"
                                  "i5 = int_add(i4, 1)\n"
                                  "setarrayitem_raw(i2, i0, i5, descr=<ArrayS 4>)\n"
                                  "i6 = int_add(i0, 1)\n"
                                  "jump(i6, i1, i2)\n";

static const char copy_after[] = "[i0, i1, i2]\n"
                                 "v3 = vec_expand_i(1)\n"
                                 "i20 = int_add(0, 0)\n"
                                 "label(i0, i1, i2, v3, i20)\n"
                                 "i4 = int_lt(i0, i1)\n"
                                 "guard_true(i4) [i0]\n"
                                 "i5 = int_sub(i1, i0)\n"
                                 "i6 = uint_ge(i5, 4)\n"
                                 "guard_true(i6, " VERSION ") [i0, i1, i2]\n"
                                 "v7 = vec_load_i(i2, i0, 4, 0, descr=<ArrayS 4>)\n"
                                 "v8 = vec_int_add(v7, v3)\n"
                                 "vec_store(i2, i0, v8, 4, 0, descr=<ArrayS 4>)\n"
                                 "i9 = int_add(i0, 4)\n"
                                 "i21 = int_add(i20, 1)\n"
                                 "jump(i9, i1, i2, v3, i21)\n";

static VvPair copy_with(Fixture *f, const char *old, const char *new) {
    return pair_of(f, copy_before, replaced(f, copy_after, old, new));
}

static VvPair wrong_at_step(Fixture *f, const char *step) {
    return copy_with(
        f, "v8 = vec_int_add(v7, v3)",
        vv_arena_printf(&f->arena,
                        "i22 = int_ne(i20, %s)\nv23 = vec_expand_i(i22)\nv8 = vec_int_add(v7, v23)", step));
}

static void rare_faults_are_never_proved(void **state) {
    Fixture *f = *state;
    assert_int_equal(expect(f, pair_of(f, copy_before, copy_after), 0, VV_PROVED).report.compiled.lanes, 4);
    expect(f,
           copy_with(f, "v8 = vec_int_add(v7, v3)",
                     "v10 = vec_expand_i(305419896)\nv11 = vec_int_eq(v7, v10)\nv12 = vec_int_add(v7, "
                     "v11)\nv8 = vec_int_add(v12, v3)"),
           0, VV_REFUTED);
    VvPair wraps =
        copy_with(f, "i5 = int_sub(i1, i0)\ni6 = uint_ge(i5, 4)", "i5 = int_add(i0, 3)\ni6 = int_lt(i5, i1)");
    assert_int_equal(expect(f, wraps, 0, VV_REFUTED).holds_under, VV_NO_WRAP);
    expect(f, wrong_at_step(f, "100"), 0, VV_REFUTED);
    assert_true(expect(f, wrong_at_step(f, "1000000"), 0, VV_BOUNDED).bound >= 4);
}

static void a_version_guard_passes_the_whole_label(void **state) {
    Fixture *f = *state;
    VvPair pair = copy_with(f, ") [i0, i1, i2]", ") [i0]");
    assert_null(pair.after);
    assert_int_equal(pair.diagnostic.line, 9);
    expect(f, copy_with(f, ") [i0, i1, i2]", ") [i0, i0, i2]"), 0, VV_REFUTED);
}

static void a_bound_may_be_worked_out_before_the_loop(void **state) {
    Fixture *f = *state;
    const char *after = replaced(f, copy_after, "i20 = int_add(0, 0)",
                                 "i30 = int_le(i0, i1)\nguard_true(i30) [i0]\ni31 = int_sub(i1, i0)\ni32 = "
                                 "int_and(i31, -4)\ni20 = int_add(i0, i32)");
    after = replaced(f, replaced(f, after, "uint_ge(i5, 4)", "int_lt(i0, i20)"), "v3, i21)", "v3, i20)");
    expect(f, pair_of(f, copy_before, after), 0, VV_PROVED);
    expect(f, pair_of(f, copy_before, replaced(f, after, "-4", "-2")), 0, VV_REFUTED);
}

static void a_rounded_bound_may_be_tested_after_the_step(void **state) {
    Fixture *f = *state;
    const char *after =
        replaced(f, copy_after, "i20 = int_add(0, 0)",
                 "i30 = int_lt(i0, i1)\nguard_true(i30) [i0]\ni31 = int_sub(i1, i0)\ni33 = int_ge(i31, 4)\n"
                 "guard_true(i33, " VERSION ") [i0, i1, i2]\ni32 = int_and(i31, -4)\ni20 = int_add(i0, i32)");
    after = replaced(f, after, "i4 = int_lt(i0, i1)\nguard_true(i4) [i0]\n", "");
    after = replaced(f, after, "guard_true(i6, " VERSION ") [i0, i1, i2]\n", "");
    after = replaced(f, after, "jump(i9, i1, i2, v3, i21)",
                     "i22 = int_lt(i9, i20)\nguard_true(i22, " VERSION
                     ") [i9, i1, i2]\njump(i9, i1, i2, v3, i20)");
    expect(f, pair_of(f, copy_before, after), 0, VV_PROVED);
    expect(f, pair_of(f, copy_before, replaced(f, after, "int_lt(i9", "int_le(i9")), 0, VV_REFUTED);
}

static void a_blank_vector_is_arbitrary(void **state) {
    Fixture *f = *state;
    const char *splat = "v3 = vec_expand_i(1)";
    expect(f, copy_with(f, splat, "v30 = vec_i()\nv31 = vec_expand_i(1)\nv3 = vec_int_add(v30, v31)"), 0,
           VV_REFUTED);
    expect(f, copy_with(f, splat, "v30 = vec_i()\nv31 = vec_expand_i(1)\nv3 = vec_pack_i(v30, v31, 0, 4)"), 0,
           VV_PROVED);
}

static void only_the_nan_payload_may_differ(void **state) {
    static const char before[] = "[i0, i1, i2, f3]\n"
                                 "i4 = int_lt(i0, i1)\n"
                                 "guard_true(i4) [i0]\n"
                                 "f5 = getarrayitem_raw_f(i2, i0, descr=<ArrayF 8>)\n"
                                 "f6 = float_add(f5, f3)\n"
                                 "setarrayitem_raw(i2, i0, f6, descr=<ArrayF 8>)\n"
                                 "i7 = int_add(i0, 1)\n"
                                 "jump(i7, i1, i2, f3)\n";
    Fixture *f = *state;
    assert_int_equal(expect(f, pair_of(f, before, before), 0, VV_PROVED).report.assumptions.count, 0);
    VvReport report =
        expect(f, pair_of(f, before, replaced(f, before, "(f5, f3)", "(f3, f5)")), 0, VV_PROVED).report;
    assert_int_equal(report.assumptions.count, 1);
    assert_string_equal(report.assumptions.items[0], "any-nan");
    expect(f, pair_of(f, before, replaced(f, before, "float_add", "float_sub")), 0, VV_REFUTED);
}

static void only_what_reaches_an_exit_counts(void **state) {
    static const char before[] = "[i0, i1, i2, i3]\n"
                                 "i4 = int_lt(i0, i1)\n"
                                 "guard_true(i4) [i0]\n"
                                 "i5 = int_lt(i0, i2)\n"
                                 "guard_true(i5) [i0]\n"
                                 "i6 = int_add(i0, 1)\n"
                                 "jump(i6, i1, i2, i0)\n";
    static const char after[] = "[i0, i1, i2, i3]\n"
                                "i4 = int_lt(i0, i1)\n"
                                "i5 = int_lt(i0, i2)\n"
                                "i7 = int_and(i4, i5)\n"
                                "guard_true(i7) [i0]\n"
                                "i6 = int_add(i0, 1)\n"
                                "jump(i6, i1, i2, 0)\n";
    Fixture *f = *state;
    expect(f, pair_of(f, before, after), 0, VV_PROVED);
    const char *shown =
        replaced(f, replaced(f, before, "(i4) [i0]", "(i4) [i0, i3]"), "(i5) [i0]", "(i5) [i0, i3]");
    expect(f, pair_of(f, shown, replaced(f, after, "[i0]", "[i0, i3]")), 0, VV_REFUTED);
}

// The optimizer's output, and mutants of pairs.

static void released_programs_are_proved_with_no_witness(void **state) {
    Fixture *f = *state;
    char **paths = shell_files("corpus/kernels/*.trace");
    for (size_t k = 0; paths[k]; k++) {
        const char *program = vv_arena_printf(&f->arena, "corpus/equiv/released%s", strrchr(paths[k], '/'));
        expect(f, pair_of(f, shell_read_file(&f->arena, paths[k]), shell_read_file(&f->arena, program)), 0,
               VV_PROVED);
    }
}

static void peeling_and_overlapping_steps_are_proved_with_no_witness(void **state) {
    Fixture *f = *state;
    char **paths = shell_files("corpus/kernels/{add_f64,axpy_f64,sum_i64}.trace");
    for (size_t k = 0; paths[k]; k++) {
        const char *text = shell_read_file(&f->arena, paths[k]);
        VvPair pair = pair_of(f, text, text);
        VvOptions options = vv_default_options_for(k % 2 ? VV_ISA_SSE41 : VV_ISA_AVX2);
        pair.after = vv_copy_program(&f->arena, vv_compile(&f->arena, pair.before.program, &options).program);
        pair.names_exits = true;
        VV_FOR_EACH (trace, pair.after->traces) {
            (*trace)->witness = NULL;
            VV_FOR_EACH (op, (*trace)->ops)
                if (op->edge)
                    op->edge->iterations = op->edge->most_iterations = 0;
        }
        expect(f, pair, 0, VV_PROVED);
    }
}

static uint32_t count_tested(Fixture *f, const VvPair *pair, uint64_t first_seed, uint32_t count) {
    uint32_t tested = 0;
    for (uint64_t seed = first_seed; pair->after && seed < first_seed + count; seed++) {
        VvArena arena = {0};
        VvPairMutant mutant = vv_try_pair_mutant(&arena, pair, f->solver, seed);
        if (mutant.failure)
            fail_msg("%s", mutant.failure);
        tested += mutant.is_tested;
        vv_arena_release(&arena);
    }
    return tested;
}

static void mutants_of_pairs_are_not_proved(void **state) {
    enum { MUTANTS = 4, LOOPS = 8 };
    Fixture *f = *state;
    uint32_t tested = 0;
    for (size_t k = 0; k < VV_COUNT(right_logs); k++) {
        VvPair pair = kernel_in(f, log_named(f, right_logs[k]));
        tested += count_tested(f, &pair, k * MUTANTS, MUTANTS);
    }
    assert_in_range(tested, VV_COUNT(right_logs) * MUTANTS / 3, UINT32_MAX);
    tested = 0;
    for (uint64_t seed = 0; seed < LOOPS; seed++) {
        VvReproducer subject =
            vv_generate(&f->arena, (const uint8_t *)&(uint64_t){vv_scramble(seed)}, sizeof seed);
        VvPair pair = vv_pair_from_optimizer(&f->arena, &vv_own_optimizer, &subject);
        tested += count_tested(f, &pair, seed, 2);
    }
    assert_in_range(tested, LOOPS / 2, UINT32_MAX);
}

static void no_loophole_is_open(void **state) {
    // Not every loop makes a wrong pair, so loops are drawn until enough have.
    enum { LOOPS = 200, FEWEST_TESTED = 6 };
    Fixture *f = *state;
    for (VvLoophole loophole = 0; loophole < VV_LOOPHOLE_COUNT; loophole++) {
        uint32_t tested = 0;
        for (uint64_t seed = 0; seed < LOOPS && tested < FEWEST_TESTED; seed++) {
            VvArena arena = {0};
            uint64_t bytes = vv_scramble(seed + (uint64_t)loophole * LOOPS);
            VvReproducer subject = vv_generate(&arena, (const uint8_t *)&bytes, sizeof bytes);
            VvPairMutant mutant = vv_try_loophole(&arena, subject.source, loophole, f->solver, seed);
            if (mutant.failure)
                fail_msg("%s", mutant.failure);
            tested += mutant.is_tested;
            vv_arena_release(&arena);
        }
        if (tested < FEWEST_TESTED)
            fail_msg("loophole %d was tested on only %u wrong pairs", loophole, tested);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(real_logs_get_their_verdicts),
        cmocka_unit_test(each_assumption_excuses_its_own_fault),
        cmocka_unit_test(the_command_reports_refusals_cuts_and_undefined_values),
        cmocka_unit_test(a_log_with_no_pair_is_an_error_only_if_listings_are_missing),
        cmocka_unit_test(a_log_may_have_a_prefix_on_each_line),
        cmocka_unit_test(a_reduced_case_is_escaped),
        cmocka_unit_test(listings_can_be_cut_from_a_log),
        cmocka_unit_test(a_counterexample_explains_itself_and_replays),
        cmocka_unit_test(a_fresh_log_shows_the_swap_bug),
        cmocka_unit_test(rare_faults_are_never_proved),
        cmocka_unit_test(a_version_guard_passes_the_whole_label),
        cmocka_unit_test(a_bound_may_be_worked_out_before_the_loop),
        cmocka_unit_test(a_rounded_bound_may_be_tested_after_the_step),
        cmocka_unit_test(a_blank_vector_is_arbitrary),
        cmocka_unit_test(only_the_nan_payload_may_differ),
        cmocka_unit_test(only_what_reaches_an_exit_counts),
        cmocka_unit_test(released_programs_are_proved_with_no_witness),
        cmocka_unit_test(peeling_and_overlapping_steps_are_proved_with_no_witness),
        cmocka_unit_test(mutants_of_pairs_are_not_proved),
        cmocka_unit_test(no_loophole_is_open),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
