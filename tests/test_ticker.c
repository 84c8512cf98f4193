// The ticker as a program with threads uses it: read, lowered and written back.
#include "support/passes.h"
#include "support/shell.h"

#include "text/text.h"

#include <string.h>

#define TICKER "descr=<FieldS pypysig_long_struct.c_value 0>"
#define ITEMS "descr=<ArrayS 8>"

enum { MOST_ITEMS = 70 };

typedef struct State {
    int64_t exit;
    uint64_t index;
    uint64_t ticker;
    uint64_t items[MOST_ITEMS];
} State;

// corpus/pitfalls/counted_ticker.trace, in C.
static State counted_in_c(uint64_t count, uint64_t ticker) {
    State state = {.ticker = ticker};
    while (state.index < count && state.exit == 0) {
        state.items[state.index++]++;
        state.exit = (int64_t)--state.ticker < 0;
    }
    return state;
}

static void expect_like_c(VvEntry *entry, uint64_t count, uint64_t ticker) {
    State wanted = counted_in_c(count, ticker);
    State state = {.ticker = ticker};
    state.exit =
        entry((uint64_t[]){0, count, (uintptr_t)state.items, (uintptr_t)&state.ticker}, &state.index);
    assert_memory_equal(&state, &wanted, sizeof state);

    // Far from the array, the ticker lets the vector loops run.
    static uint64_t far_ticker;
    state = (State){0};
    far_ticker = ticker;
    state.exit = entry((uint64_t[]){0, count, (uintptr_t)state.items, (uintptr_t)&far_ticker}, &state.index);
    state.ticker = far_ticker;
    assert_memory_equal(&state, &wanted, sizeof state);
}

static void the_bytes_leave_where_the_source_does_from_any_count(void **state) {
    (void)state;
    VvArena arena = {0};
    const VvProgram *source = parsed(&arena, shell_read_file(&arena, "corpus/pitfalls/counted_ticker.trace"));
    for (uint32_t choice = 0; choice < 4; choice++) {
        VvOptions options = vv_default_options();
        options.isa = some_isa(choice % 2);
        options.passes = choice < 2 ? VV_PASS_ALL : 0;
        VvCompiled compiled = vv_compile(&arena, source, &options);
        assert_int_equal(compiled.lanes > 0, choice < 2);
        void *entry = vv_map_code(&compiled.code);
        for (uint64_t count = 0; count <= MOST_ITEMS; count++)
            for (uint64_t offset = 0; offset < 2 * MOST_ITEMS; offset++) {
                expect_like_c((VvEntry *)entry, count, offset - 20);
                expect_like_c((VvEntry *)entry, count, (uint64_t)INT64_MAX - 20 + offset);
            }
        vv_unmap_code(entry, compiled.code.size);
    }
    vv_arena_release(&arena);
    skip_without_avx2();
}

#define STATE "i0, i1, i2, i3, i4"
#define SUM_BODY(exit0, exit1)                                                                               \
    "[" STATE "]\n"                                                                                          \
    "i5 = int_lt(i0, i1)\nguard_true(i5) [i0]" exit0 "\n"                                                    \
    "i6 = getarrayitem_raw_i(i2, i0, " ITEMS ")\ni7 = int_add(i3, i6)\ni8 = int_add(i0, 1)\n"                \
    "i9 = getfield_raw_i(i4, " TICKER ")\ni10 = int_sub(i9, 3)\nsetfield_raw(i4, i10, " TICKER ")\n"         \
    "i11 = int_lt(i10, 0)\nguard_false(i11) [i8, i7]" exit1 "\n"                                             \
    "jump(i8, i1, i2, i7, i4)"
#define GIVE_UP " [" STATE "] -> trace 1\n"
#define IDENTITY "witness:\n[" STATE "]\njump(" STATE ")\n"

// sum += a[i], and two iterations of that at a time.
static const char sum[] = SUM_BODY("", "") "\n";
static const char sum_by_twos[] =
    "trace 0:\n[" STATE "]\n"
    "i5 = int_lt(i0, i1)\nguard_true(i5)" GIVE_UP "i6 = int_sub(i1, i0)\ni7 = uint_ge(i6, 2)\n"
    "guard_true(i7)" GIVE_UP "i8 = int_mul(i0, 8)\ni9 = int_add(i8, i2)\ni10 = int_sub(i4, i9)\n"
    "i11 = uint_ge(i10, 16)\nguard_true(i11)" GIVE_UP "i12 = getfield_raw_i(i4, " TICKER ")\n"
    "i13 = int_ge(i12, 6)\nguard_true(i13)" GIVE_UP "i14 = getarrayitem_raw_i(i9, 0, " ITEMS ")\n"
    "i15 = getarrayitem_raw_i(i9, 1, " ITEMS ")\ni16 = int_add(i14, i15)\ni17 = int_add(i3, i16)\n"
    "i18 = int_sub(i12, 6)\nsetfield_raw(i4, i18, " TICKER ")\ni19 = int_add(i0, 2)\n"
    "jump(i19, i1, i2, i17, i4) -> trace 0 after 2\n" IDENTITY
    "trace 1:\n" SUM_BODY(" -> exit 0", " -> exit 1") " -> trace 1 after 1\n" IDENTITY;

static VvReport judge(VvArena *arena, VvProver *prover, const char *program) {
    VvCompiled given = {.program = parsed(arena, program)};
    return vv_check_given(arena, parsed(arena, sum), &given, &(VvCheckOptions){.prover = prover});
}

static void each_mistake_in_a_step_is_refuted(void **state) {
    static const char *const mistakes[][2] = {
        {"int_sub(i12, 6)", "int_sub(i12, 3)"},
        {"int_ge(i12, 6)", "int_ge(i12, 5)"},
        {"setfield_raw(i4, i18, " TICKER ")\n", ""},
        // The second item may be the ticker, which the first iteration has lowered by then.
        {"uint_ge(i10, 16)", "uint_ge(i10, 8)"},
        // A signal could explain any value of the second read, but with none the count is wrong.
        {"i18 = int_sub(i12, 6)", "i30 = getfield_raw_i(i4, " TICKER ")\ni31 = int_ge(i30, 3)\n"
                                  "guard_true(i31)" GIVE_UP "i18 = int_sub(i30, 3)"},
    };
    VvArena arena = {0};
    VvReport right = judge(&arena, *state, sum_by_twos);
    assert_int_equal(right.verdict, VV_PROVED);
    assert_true(right.runs > 100 && right.mismatches == 0);
    for (size_t k = 0; k < sizeof mistakes / sizeof *mistakes; k++) {
        VvReport wrong =
            judge(&arena, *state, with_edit(&arena, sum_by_twos, mistakes[k][0], mistakes[k][1]));
        if (wrong.verdict != VV_REFUTED || wrong.proof_contradicted)
            fail_msg("%s with '%s': %s", vv_verdict_name(wrong.verdict), mistakes[k][1], wrong.detail);
    }
    vv_arena_release(&arena);
}

static void other_ways_of_counting_are_vectorized_or_refused_by_name(void **state) {
    static const char count[] = "i10 = int_sub(i9, 3)\n";
    static const struct {
        const char *instead;
        const char *refusal;
    } ways[] = {
        {"i10 = int_add(i9, 1)\n", NULL},
        {"i10 = int_sub(i9, i1)\n", NULL},
        {"i10 = int_sub(i9, i6)\n", NULL},
        {"i10 = same_as_i(i6)\n", NULL},
        {"i20 = int_sub(i9, 2)\nsetfield_raw(i4, i20, " TICKER ")\ni21 = getfield_raw_i(i4, " TICKER ")\n"
         "i10 = int_sub(i21, 5)\n",
         NULL},
        {"i20 = getfield_raw_i(i1, " TICKER ")\ni10 = int_sub(i20, 1)\n", "field_dependence"},
    };
    VvArena arena = {0};
    for (size_t k = 0; k < 2 * sizeof ways / sizeof *ways; k++) {
        VvOptions options = {.isa = some_isa(k % 2), .passes = VV_PASS_ALL, .cost_threshold = -1000000};
        const VvProgram *source = parsed(&arena, with_edit(&arena, sum, count, ways[k / 2].instead));
        VvCompiled compiled = judged(&arena, *state, source, &options, 100);
        if (ways[k / 2].refusal)
            shell_expect_part(compiled.reason, ways[k / 2].refusal);
        else
            assert_int_not_equal(compiled.lanes, 0);
    }
    vv_arena_release(&arena);
    skip_without_avx2();
}

#define EQUIV VECVERIFY_COMMAND " equiv --out $T "

static ShellResult judge_pair(VvArena *arena, const char *assumptions, const char *after) {
    return shell_run(arena,
                     "printf %%s '%s' >$T/before; printf %%s '%s' >$T/after; " EQUIV "%s $T/before $T/after",
                     sum, after, assumptions);
}

static void equiv_judges_a_counted_ticker_like_any_other(void **state) {
    static const char all[] = "--assume all";
    static const struct {
        const char *old, *new, *assumptions;
        int status;
    } pairs[] = {
        {"", "", "", 0},
        {"", "", all, 0},
        {"int_sub(i12, 6)", "int_sub(i12, 3)", all, 1},
        // Only a count that runs out shows these.
        {"int_ge(i12, 6)", "int_ge(i12, 5)", "", 1},
        {"int_ge(i12, 6)", "int_ge(i12, 5)", "--assume no-signals", 0},
        {"uint_ge(i10, 16)", "uint_ge(i10, 8)", "", 1},
        // A negative count of AFTER's own making is not ruled out.
        {"i18 = int_sub(i12, 6)",
         "setfield_raw(i4, -1, " TICKER ")\ni30 = getfield_raw_i(i4, " TICKER ")\ni31 = int_lt(i30, 0)\n"
         "i32 = int_eq(i0, 77777)\ni33 = int_and(i31, i32)\ni34 = int_add(i12, i33)\ni18 = int_sub(i34, 6)",
         all, 1},
    };
    (void)state;
    VvArena arena = {0};
    for (size_t k = 0; k < sizeof pairs / sizeof *pairs; k++) {
        ShellResult result = judge_pair(&arena, pairs[k].assumptions,
                                        with_edit(&arena, sum_by_twos, pairs[k].old, pairs[k].new));
        if (result.status != pairs[k].status)
            fail_msg("status %d with '%s':\n%s%s", result.status, pairs[k].new, result.out, result.err);
    }
    ShellResult real = shell_run(&arena, EQUIV "--assume all corpus/pypy/matching/threaded.log");
    assert_int_equal(real.status, 0);
    shell_expect_part(real.out, "2 vectorized, 2 proved");
    vv_arena_release(&arena);
}

// The bytes that are made up for a run must be the same with and without the signal.
static void a_signal_after_reading_ahead_is_no_difference(void **state) {
    VvArena arena = {0};
    const VvProgram *source =
        parsed(&arena, shell_read_file(&arena, "corpus/pitfalls/two_searches_and_a_signal.trace"));
    for (uint64_t seed = 15; seed < 30; seed++) {
        VvCheckOptions options = {
            .optimizer = &vv_own_optimizer, .compile = vv_default_options(), .seed = seed, .prover = *state};
        VvReport report = vv_check(&arena, source, &options);
        assert_true(vv_is_proved(&report));
    }
    source = parsed(&arena, shell_read_file(&arena, "corpus/pitfalls/long_body_and_a_signal.trace"));
    VvOptions options = vv_default_options();
    judged(&arena, *state, source, &options, 0);
    vv_arena_release(&arena);
}

// The source goes on longer with the signal, and so gives a value to the item that steers the program.
static void a_signal_that_one_run_alone_meets_is_no_difference(void **state) {
    static const char loop[] = "[i0, i1]\n"
                               "i2 = getfield_raw_i(i1, " TICKER ")\n"
                               "i3 = int_sub(-1, i2)\n"
                               "setfield_raw(i1, i3, " TICKER ")\n"
                               "i4 = int_ge(i3, 0)\n"
                               "guard_true(i4) [i0] -> exit 0\n"
                               "i5 = raw_load_i(i0, 0, descr=<ArrayS 8>)\n"
                               "i6 = int_add(i0, 8)\n"
                               "jump(i6, i1) -> trace %d after 1\n";
    static const char peek[] = "trace 0:\n[i0, i1]\n"
                               "i2 = raw_load_i(i0, 8, descr=<ArrayS 8>)\n"
                               "i3 = int_and(i2, %d)\n"
                               "guard_true(i3) [i0, i1] -> trace 1\n"
                               "i4 = getfield_raw_i(i1, " TICKER ")\n"
                               "jump(i0, i1) -> trace 1\n"
                               "trace 1:\n%s";
    (void)state;
    VvArena arena = {0};
    const VvProgram *source =
        parsed(&arena, vv_arena_printf(&arena, "trace 0:\n%s", vv_arena_printf(&arena, loop, 0)));
    VvInput input = {.word_count = 2, .words = (uint64_t[]){0x10000, 0x20000}, .signal_after = 2};
    vv_add_range(&arena, &input, 0x20000, (const uint8_t *)&(int64_t){-5}, 8);
    for (int bit = 0; bit < 16; bit++) {
        const VvProgram *program =
            parsed(&arena, vv_arena_printf(&arena, peek, 1 << bit, vv_arena_printf(&arena, loop, 1)));
        VvComparedRuns runs = vv_compare(&arena, source, program, &input, (VvRunOptions){.fill = true});
        assert_null(runs.difference.text);
    }
    vv_arena_release(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bytes_leave_where_the_source_does_from_any_count),
        cmocka_unit_test(each_mistake_in_a_step_is_refuted),
        cmocka_unit_test(other_ways_of_counting_are_vectorized_or_refused_by_name),
        cmocka_unit_test(equiv_judges_a_counted_ticker_like_any_other),
        cmocka_unit_test(a_signal_after_reading_ahead_is_no_difference),
        cmocka_unit_test(a_signal_that_one_run_alone_meets_is_no_difference),
    };
    return cmocka_run_group_tests(tests, start_prover, stop_prover);
}
