// A log's bridges and counts: which bridges a loop takes in, and what the reports make of the counts.
#include "analysis/support.h"
#include "reader/reader.h"
#include "tests/support/passes.h"
#include "tests/support/shell.h"

#include <string.h>

#define V VECVERIFY_COMMAND " "
#define LOG " corpus/reading/bridges.log"
#define IDIOMS " corpus/pypy/idioms/"
#define QUICKLY V "--no-confirm --runs 0 --isa sse4.1 "

static VvArena arena;

static int release(void **state) {
    (void)state;
    vv_arena_release(&arena);
    return 0;
}

static const char *output_of(const char *command) {
    ShellResult result = shell_run(&arena, "%s", command);
    if (result.status != 0)
        fail_msg("status %d: %s\n%s", result.status, command, result.err);
    return result.out;
}

static const char *why_unsupported(VvArena *scratch, const VvProgram *loop) {
    return vv_find_unsupported(scratch, loop).why;
}

// The loop at that place, from 0, of what the command writes to a pipe.
static VvLoop loop_of(const char *command, uint32_t place, bool takes_bridges) {
    FILE *pipe = popen(command, "re"); // NOLINT(cert-env33-c)
    assert_non_null(pipe);
    VvLineSource *lines = vv_file_lines(&arena, pipe);
    VvReader *reader = vv_open_line_reader(
        &arena, lines, (VvReadOptions){takes_bridges, VV_COUNTS_IF_AT_HAND, why_unsupported, false});
    VvLoop wanted = {0};
    for (VvLoop loop; vv_read_loop(reader, &arena, &loop); place--)
        if (place == 0)
            wanted = loop;
    vv_close_lines(lines);
    assert_int_equal(pclose(pipe), 0);
    assert_non_null(wanted.program);
    return wanted;
}

static VvLoop after_edit(const char *script) {
    return loop_of(vv_arena_printf(&arena, "sed '%s'" LOG, script), 0, true);
}

static const char *causes_of(VvLoop loop) {
    const char *causes = "";
    VV_FOR_EACH (bridge, loop.bridges.left)
        causes = vv_arena_printf(&arena, "%s%s\n", causes, bridge->cause);
    return causes;
}

static void a_loop_takes_in_the_bridges_that_come_back(void **state) {
    (void)state;
    const char *text = vv_program_text(&arena, after_edit("").program);
    // After the label's: the loop's ConstPtr, the bridge's of the same name, and the ticker.
    shell_expect_part(text, "[i0, p1, p2, p3, i4]\n");
    shell_expect_part(text,
                      "float_lt(f6, rounded(0.5, 1))\n  guard_true(i7) [p1, f6, i0, p2, p3, i4] -> trace 1\n"
                      "  guard_nonnull(p2) [i0, p1] -> exit 2\n");
    shell_expect_part(text,
                      "float_lt(f1, rounded(0.5, 2))\n  guard_false(i6) [i2, p0, p3, p4, i5] -> trace 2\n"
                      "  guard_nonnull(p4) [i2] -> exit 4\n");
    shell_expect_part(text,
                      "guard_false(i5) [p1, i0, p1] -> exit 6\n  jump(2000, p1, p2, p3, i4) -> trace 0");
    shell_expect_part(output_of(V "--no-confirm --runs 16 --bridges" LOG), " 2 proved\n");
    shell_expect_part(output_of(V "opt --json --loop 1" LOG), "\"bridges\": 0");
    shell_expect_part(output_of(V "opt --json --loop 1 --bridges" LOG), "\"bridges\": 2");
}

static void a_bridge_that_stays_an_exit_has_its_cause(void **state) {
    static const char *const rows[][2] = {
        {"", "it jumps to the preamble"},
        {"", "it does not come back to the loop"},
        {"s/^i4 = int_add(i2, 1)/p5 = newstr(1)\\n&/", "it allocates, and newstr is not modelled"},
        {"s/^i4 = int_add(i2, 1)/label(p0, i2, descr=TargetToken(7))\\n&/", "it has a label of its own"},
        {"s/^i4 = int_add(i2, 1)/i4 = int_ad(i2, 1)/", "line 35 cannot be read: unknown operation"},
        {"s/^i4 = int_add(i2, 1)/i4 = getfield_gc_i(p0, descr=<FieldU T.flag 9>)/", "is not aligned"},
        {"s/^.p0, f1, i2.$/[p0, f1, i2, i9]/", "its inputs are not its guard's values"},
        {"s/None, p1, None, f3, i0/p1, i0, f3/", "its inputs are not its guard's values"},
        {"s/^jump(i4, p0/jump(f1, p0/", "its jump's values are not the label's"},
        {"35,$d", "the log cuts it off"},
    };
    (void)state;
    for (size_t k = 0; k < VV_COUNT(rows); k++) {
        VvLoop loop = after_edit(rows[k][0]);
        shell_expect_part(causes_of(loop), rows[k][1]);
        assert_int_equal(loop.program->traces.count, *rows[k][0] ? 1 : 3);
    }
    shell_expect_part(output_of(QUICKLY "--bridges --loop 2" IDIOMS "count_if.log"),
                      "stays an exit: it allocates");
}

static void an_address_stands_for_the_latest_guard_that_had_it(void **state) {
    (void)state;
    assert_int_equal(after_edit("s/Guard0x7f0000000050/Guard0x7f0000000030/").bridges.taken, 0);
    for (uint32_t place = 0; place <= 2; place += 2) {
        VvLoop loop = loop_of("cat" LOG LOG, place, true);
        assert_int_equal(loop.bridges.taken, 2);
        assert_int_equal(loop.counts.exits, after_edit("").counts.exits);
        // Counts belong to the run that they end.
        assert_int_equal(loop_of("sed '/{jit-backend/,$d'" LOG "; cat" LOG, place, false).counts.are_known,
                         place > 0);
    }
}

static void a_loop_takes_in_a_limited_number_of_bridges(void **state) {
    (void)state;
    VvLoop loop = loop_of(
        "sed 15q" LOG "; for k in $(seq 30 329); do "
        "printf '# bridge out of Guard 0x7f0000000%03d with 2 ops\n[p0, f1, i2]\n"
        "guard_true(i2, descr=<Guard0x7f0000000%03d>) [p0, f1, i2]\n"
        "jump(i2, p0, descr=TargetToken(140000000000200))\n--end of the loop--\n' $k $((k + 1)); done",
        0, true);
    assert_int_equal(loop.bridges.taken, 256);
    shell_expect_part(causes_of(loop), "at most 256 bridges");
}

static void expect_counts(VvLoop loop, uint64_t iterations, uint64_t exits) {
    assert_int_equal(loop.counts.iterations, iterations);
    assert_int_equal(loop.counts.all_iterations, 400000);
    assert_int_equal(loop.counts.exits, exits);
}

static void a_loop_is_left_as_often_as_it_is_entered(void **state) {
    (void)state;
    // From the preamble, its bridge, the loop's bridge, and that one's.
    expect_counts(loop_of("cat" LOG, 0, false), 300000, 1900 + 100 + 147500 + 500);
    // Less what it took to have two bridges compiled.
    expect_counts(loop_of("cat" LOG, 0, true), 300000, 1900 + 100 - 2 * 400);
    expect_counts(loop_of("cat" LOG, 1, false), 100000, 1000);
    assert_false(after_edit("$d").counts.are_known);
    shell_expect_part(output_of(V "opt --json --bridges --loop 1" LOG),
                      "\"iterations\": 300000, \"log_iterations\": 400000, \"share\": 0.75, \"exits\": 1200, "
                      "\"mean_run\": 250.0,");
}

static void short_runs_get_a_warning_and_no_gain(void **state) {
    (void)state;
    const char *report = output_of(QUICKLY "--loop 2" IDIOMS "if_else.log");
    shell_expect_part(report, "49.5% of the log's iterations (18556), with a mean run of 2.0 between exits\n"
                              "  warning: that run is too short");
    shell_expect_part(report, "--bridges would take in 1 bridge");
    // One of its bridges sets the index to a constant.
    shell_expect_part(output_of(QUICKLY LOG), "2 bridges, but the loop is then not vectorized (");
    assert_null(strstr(output_of(QUICKLY "--bridges --loop 2" IDIOMS "if_else.log"), "warning"));
    shell_expect_part(output_of(V "bench --json --loop 2" IDIOMS "if_else.log"), "\"speedup\": null");
    shell_expect_part(
        output_of("sed 's/^\\(TargetToken.*\\):1$/\\1:50/'" IDIOMS "inlined_call.log | " V "bench -"),
        "in runs of 79 as in the log");
    report = output_of("sed '/{jit-backend/,$d'" IDIOMS "if_else.log | " QUICKLY "-");
    assert_null(strstr(report, "mean run"));
    assert_null(strstr(report, "bridge"));
}

static void a_summary_begins_with_the_hottest(void **state) {
    (void)state;
    const char *summary =
        output_of(QUICKLY "--summary" IDIOMS "threaded.log" IDIOMS "count_if.log | cut -c1-48");
    shell_expect_part(
        summary,
        " share  mean run  loop\n 45.4%     18958  corpus/pypy/idioms/count_if.lo\n 44.4%       2.0");
    shell_expect_part(summary, "reason\n 46.1%         2  unsupported\n 44.4%         1  vectorized, but");
    shell_expect_part(summary, " 46.1%         2  call_i\n");
    assert_string_equal(output_of(QUICKLY "--summary --json" IDIOMS "threaded.log | grep -o '\"loop\": .'"),
                        "\"loop\": 3\n\"loop\": 2\n");
    shell_expect_part(output_of(QUICKLY "--summary corpus/pypy/loops/fill_f64.log"), "jit-backend-counts");
}

static void a_long_pipe_is_read_to_its_end_if_that_is_needed(void **state) {
    (void)state;
    const char *long_log =
        "sed 23q" LOG "; yes 'output of the program' | head -c 9000000; echo; sed 1,23d" LOG;
    assert_int_equal(loop_of(long_log, 0, true).bridges.taken, 2);
    output_of(vv_arena_printf(&arena, "(%s) >$T/long.log", long_log));
    shell_expect_part(output_of("cat $T/long.log | " QUICKLY "--summary -"), " 75.0%");
    shell_expect_part(output_of(QUICKLY "$T/long.log"), " 75.0%");
    shell_expect_part(shell_run(&arena, "cat $T/long.log | " QUICKLY "-").err, "counts came too late");
}

static void bridges_and_counts_are_found_in_logs_as_they_come(void **state) {
    static const char *const filters[] = {"sed 's/^/web-1  | /'", "sed 's/$/\\r/'", "iconv -t UTF-16"};
    (void)state;
    for (size_t k = 0; k < VV_COUNT(filters); k++)
        assert_string_equal(
            output_of(vv_arena_printf(&arena, "%s <" LOG " >$T/x.log; " QUICKLY "--bridges - <$T/x.log",
                                      filters[k])),
            output_of(QUICKLY "--bridges - <" LOG));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_takes_in_the_bridges_that_come_back),
        cmocka_unit_test(a_bridge_that_stays_an_exit_has_its_cause),
        cmocka_unit_test(an_address_stands_for_the_latest_guard_that_had_it),
        cmocka_unit_test(a_loop_takes_in_a_limited_number_of_bridges),
        cmocka_unit_test(a_loop_is_left_as_often_as_it_is_entered),
        cmocka_unit_test(short_runs_get_a_warning_and_no_gain),
        cmocka_unit_test(a_summary_begins_with_the_hottest),
        cmocka_unit_test(a_long_pipe_is_read_to_its_end_if_that_is_needed),
        cmocka_unit_test(bridges_and_counts_are_found_in_logs_as_they_come),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}
