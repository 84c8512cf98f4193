// fuzz, replay and reduce with --optimizer, on commands that go wrong in every way.
#include "fuzz/generate/draft.h"
#include "oracle/check/reproducer.h"
#include "tests/support/shell.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define V VECVERIFY_COMMAND " "
// Runs a command in place of `cat` if the loop has that text.
#define IF_IT_HAS(text, command) "x=$(cat); case $x in *" text "*) " command ";; esac; echo \"$x\""

static VvArena arena;

// A campaign that only its count of loops ends, into an empty $T/out. The command is then in $CMD.
static ShellResult fuzz(const char *command, const char *options) {
    setenv("CMD", command, 1);
    return shell_run(&arena,
                     "rm -rf $T/out; " V "fuzz --seconds 600 --seed 1 --out $T/out --optimizer \"$CMD\" %s",
                     options);
}

static int64_t count_in(ShellResult result, const char *key) {
    json_t *summary = json_loads(result.out, 0, NULL);
    assert_true(json_is_integer(json_object_get(summary, key)));
    int64_t count = json_integer_value(json_object_get(summary, key));
    json_decref(summary);
    return count;
}

static VvReproducer case_in(const char *text) {
    VvReproducer saved;
    VvDiagnostic diagnostic;
    if (!vv_parse_reproducer(&arena, text, strlen(text), &saved, &diagnostic))
        fail_msg("%s\n%s", diagnostic.message, text);
    return saved;
}

static VvReproducer the_only_case(ShellResult campaign) {
    assert_int_equal(campaign.status, 1);
    assert_string_equal(shell_run(&arena, "ls $T/out | wc -l").out, "1\n");
    assert_int_equal(shell_run(&arena, V "replay $T/out").status, 1);
    return case_in(shell_run(&arena, "cat $T/out/*.case").out);
}

static const char *source_of(const VvReproducer *saved) {
    return vv_program_text(&arena, saved->source);
}

static void right_optimizers_give_no_finding(void **state) {
    (void)state;
    ShellResult result = fuzz("cat", "--traces 14 --json");
    assert_int_equal(result.status, 0);
    assert_int_equal(count_in(result, "unchanged"), 14);
    assert_true(count_in(result, "proved") + count_in(result, "slow") > 0);
    result = fuzz(V "opt -", "--traces 12 --judges runs --json");
    assert_int_equal(result.status, 0);
    assert_int_equal(count_in(result, "unchanged") + count_in(result, "declined"), 0);
}

static void a_swapped_operation_gives_one_small_case(void **state) {
    (void)state;
    ShellResult result = fuzz("sed s/int_add/int_sub/", "--traces 8 --jobs 2 --judges runs --json");
    VvReproducer saved = the_only_case(result);
    assert_true(count_in(result, "duplicates") >= 4);
    assert_true(vv_count_operations(saved.source) <= 7);
    shell_expect_part(vv_program_text(&arena, saved.given.program), "int_sub");
    assert_null(strstr(shell_run(&arena, "cat $T/out/*").out, "sed"));
    assert_int_equal(shell_run(&arena, V "replay --optimizer \"$CMD\" $T/out").status, 1);
    ShellResult fixed = shell_run(&arena, V "replay --optimizer cat $T/out");
    assert_int_equal(fixed.status, 0);
    shell_expect_part(fixed.out, "proved");
}

static void a_frequent_bug_does_not_hide_a_rare_one(void **state) {
    (void)state;
    ShellResult result =
        fuzz("sed 's/ int_lt/ int_le/; s/float_sqrt/float_abs/'",
             "--once --traces 2000 --max-failures 2 --judges runs --operations 'int_add,*int_lt,-uint_lt,"
             "guard_*e,float_sqrt,float_add,?etarrayitem_raw*' --types f64,i64");
    assert_int_equal(result.status, 1);
    assert_string_equal(shell_run(&arena, "grep -l float_abs $T/out/* | wc -l").out, "1\n");
    assert_string_equal(shell_run(&arena, "grep -L float_abs $T/out/* | xargs grep -c ' int_le'").out, "1\n");
}

static void one_pass_is_handed_over_as_a_plain_trace(void **state) {
    (void)state;
    VvReproducer saved = the_only_case(
        fuzz("tee -a $T/seen | sed s/int_mul/int_add/",
             "--once --reassociate --assume no-alias --traces 50 --max-failures 1 --judges runs"));
    shell_expect_part(source_of(&saved), "-> exit");
    assert_true(vv_count_operations(saved.source) <= 4);
    assert_true(saved.options.reassociate);
    assert_int_equal(saved.pair.assumptions, 1);
    assert_string_equal(shell_run(&arena, "grep -e '->' $T/seen").out, "");
    assert_int_equal(shell_run(&arena, V "replay --optimizer cat $T/out").status, 0);
}

static void assumptions_excuse_what_they_name(void **state) {
    (void)state;
    // It reads an item that BEFORE does not.
    const char *command = "sed '1a i999 = raw_load_i(4096, 0, descr=<ArrayS 8>)'";
    const char *options = "--traces 4 --judges runs --no-reduce --operations int_add,int_lt,guard_true";
    assert_int_equal(fuzz(command, options).status, 1);
    assert_int_equal(fuzz(command, vv_arena_printf(&arena, "%s --assume readable", options)).status, 0);
}

static void the_reducer_keeps_to_the_limits(void **state) {
    (void)state;
    VvReproducer saved =
        the_only_case(fuzz("tee -a $T/limited | sed s/int_xor/int_or/",
                           "--traces 50 --max-failures 1 --judges runs --types u16 "
                           "--operations int_xor,int_sub,int_le,guard_false,raw_load_i,raw_store"));
    assert_string_equal(saved.pair.types, "u16");
    assert_string_equal(
        shell_run(&arena,
                  "grep -oE '[a-z_]+[(]|<[^>]*>|\\b[fpv][0-9]' $T/limited | LC_ALL=C sort -u | tr -d '\\n'")
            .out,
        "<ArrayU 2>guard_false(int_le(int_sub(int_xor(jump(raw_load_i(raw_store(");
}

static void crashes_are_kept_apart_and_keep_their_message(void **state) {
    (void)state;
    ShellResult result = fuzz("awk '/int_mul/ { print \"cannot handle\", $0 >\"/dev/stderr\"; exit 3 } "
                              "/int_sub/ { print \"no registers\" >\"/dev/stderr\"; exit 3 }'",
                              "--traces 20 --json --operations '-*_ovf,-uint_mul_high'");
    assert_int_equal(count_in(result, "failures"), 2);
    assert_true(count_in(result, "duplicates") > 0);
    VvReproducer saved = case_in(shell_run(&arena, "cat $(grep -l 'cannot handle' $T/out/*)").out);
    assert_int_equal(saved.failure.status, 3);
    assert_int_equal(vv_count_operations(saved.source), 2);
    shell_expect_part(source_of(&saved), "int_mul");
    shell_expect_part(saved.errors, "cannot handle");
    shell_expect_part(shell_run(&arena, V "replay --explain $T/out").out,
                      "its standard error:\n    no registers");
}

static void a_case_without_after_needs_the_command_to_pass_or_shrink(void **state) {
    (void)state;
    VvReproducer saved = the_only_case(
        fuzz(IF_IT_HAS("int_add", "kill -s SEGV $$"), "--traces 9 --max-failures 1 --no-reduce"));
    assert_int_equal(saved.failure.status, 139);
    assert_true(vv_count_operations(saved.source) > 2);
    assert_int_equal(shell_run(&arena, V "replay --optimizer true $T/out").status, 0);
    ShellResult refused = shell_run(&arena, V "reduce $T/out/*");
    assert_int_equal(refused.status, 2);
    shell_expect_part(refused.err, "needs --optimizer");
    saved = case_in(shell_run(&arena, V "reduce --optimizer \"$CMD\" $T/out/*").out);
    assert_int_equal(saved.failure.status, 139);
    assert_int_equal(vv_count_operations(saved.source), 2);
    assert_int_equal(shell_run(&arena, V "reduce --optimizer cat $T/out/*").status, 2);
}

static void a_trace_file_is_reduced_for_a_command(void **state) {
    (void)state;
    ShellResult result = shell_run(&arena, "printf '[i0, i1]\\ni2 = int_mul(i0, 3)\\ni3 = int_xor(i2, "
                                           "i1)\\nguard_true(i3) [i0]\\njump(i3, i2)\\n' | " V
                                           "reduce --once --optimizer 'sed s/int_xor/int_or/' -");
    assert_int_equal(result.status, 0);
    VvReproducer saved = case_in(result.out);
    shell_expect_part(source_of(&saved), "int_xor");
    assert_null(strstr(source_of(&saved), "int_mul"));
    // Elsewhere any bytes stand for a loop.
    result = shell_run(&arena, "echo '[i0' | " V "reduce --optimizer false -");
    assert_int_equal(result.status, 2);
    shell_expect_part(result.err, ":1:");
}

static void a_chain_of_casts_is_cut_out(void **state) {
    (void)state;
    ShellResult result = shell_run(
        &arena, "printf '[f0, i1]\\nf2 = float_truediv(f0, f0)\\ni3 = cast_float_to_singlefloat(f2)\\n"
                "f4 = cast_singlefloat_to_float(i3)\\ni5 = cast_float_to_int(f4)\\n"
                "raw_store(i1, 0, i5, descr=<ArrayS 8>)\\njump(f0, i1)\\n' | " V
                "reduce --once --optimizer 'sed s/float_truediv/float_add/' -");
    assert_int_equal(vv_count_operations(case_in(result.out).source), 2);
}

static void unreadable_output_is_kept(void **state) {
    (void)state;
    static const char *const commands[][3] = {
        {"printf 'a\\000\\033\\377\\n\\n \\n'", "NUL byte", "a\\x00\\x1b\\xff"},
        {"sed '$d'", "without a jump", "["},
        {"echo '[i0'; exec >&-; cat >/dev/null", "line 1 of AFTER", "[i0"},
    };
    for (size_t k = 0; k < VV_COUNT(commands); k++) {
        VvReproducer saved = the_only_case(fuzz(commands[k][0], "--traces 1"));
        assert_int_equal(saved.failure.kind, VV_FAILURE_MALFORMED);
        assert_int_equal(vv_count_operations(saved.source), 1);
        shell_expect_part(saved.failure.text, commands[k][1]);
        shell_expect_part(saved.output, commands[k][2]);
    }
}

static void floods_are_cut_short(void **state) {
    (void)state;
    VvReproducer saved = the_only_case(fuzz("yes", "--traces 1 --no-reduce --timeout 0"));
    shell_expect_part(saved.failure.text, "longer than");
    assert_true(strlen(saved.output) < 100000);
    assert_int_equal(
        fuzz("head -c 3000000 /dev/zero >&2; cat", "--traces 2 --judges runs --timeout 0").status, 0);
}

static void expect_dead(const char *file) {
    ShellResult result =
        shell_run(&arena,
                  "test -s $T/%s || exit 2; for pid in $(cat $T/%s); do for try in $(seq 600); do "
                  "grep -qs '^State:.[^Z]' /proc/$pid/status || continue 2; sleep 0.1; done; exit 1; done",
                  file, file);
    assert_int_equal(result.status, 0);
}

static void a_hang_is_a_finding_and_leaves_no_process(void **state) {
    (void)state;
    VvReproducer saved =
        the_only_case(fuzz("sleep 300 & echo $! >>$T/hung; wait", "--traces 1 --timeout 0.3"));
    assert_int_equal(saved.failure.kind, VV_FAILURE_HANG);
    assert_int_equal(vv_count_operations(saved.source), 1);
    expect_dead("hung");
    // This one ends, and leaves a process in a group of its own.
    assert_int_equal(fuzz("setsid sh -c 'echo $$ >$T/left; exec sleep 300' & until [ -s $T/left ]; do sleep "
                          "0.01; done; cat",
                          "--traces 1 --timeout 0 --judges runs")
                         .status,
                     0);
    expect_dead("left");
}

static void a_campaign_that_is_killed_takes_the_command_with_it(void **state) {
    (void)state;
    shell_run(&arena, V "fuzz --out $T/out --timeout 0 --optimizer 'sleep 300 & echo $! >$T/orphan; wait' & "
                        "until [ -s $T/orphan ]; do sleep 0.01; done; kill -s KILL $!");
    expect_dead("orphan");
}

static void a_failure_that_does_not_come_again_is_saved_and_marked(void **state) {
    (void)state;
    ShellResult result = fuzz("if mkdir $T/first 2>/dev/null; then sed s/int_add/int_sub/; else cat; fi",
                              "--traces 1 --judges runs --operations int_add,int_lt,guard_true");
    assert_true(the_only_case(result).is_flaky);
    shell_expect_part(result.out, "does not always fail");
}

static void a_command_that_cannot_run_is_bad_usage(void **state) {
    (void)state;
    static const char *const commands[] = {"./no-such-optimizer -x", "/dev/null", "if then"};
    for (size_t k = 0; k < VV_COUNT(commands); k++) {
        ShellResult result = fuzz(commands[k], "--jobs 2");
        assert_int_equal(result.status, 2);
        shell_expect_part(result.err, "cannot run the optimizer");
        assert_string_equal(shell_run(&arena, "ls $T/out").out, "");
    }
    // A program that only some loops need is the optimizer's own business.
    assert_int_equal(
        the_only_case(fuzz(IF_IT_HAS("int_add", "exit 127"), "--traces 9 --max-failures 1")).failure.status,
        127);
    assert_int_equal(shell_run(&arena, V "replay --optimizer ./no-such-optimizer $T/out").status, 2);
    assert_int_equal(shell_run(&arena, V "reduce --optimizer ./no-such-optimizer $T/out/*").status, 2);
}

static void it_says_if_nothing_was_tested(void **state) {
    (void)state;
    ShellResult result = fuzz("echo '# no'; echo not today >&2", "--traces 5 --json");
    assert_int_equal(result.status, 0);
    assert_int_equal(count_in(result, "declined"), 5);
    shell_expect_part(result.err, "declined every loop: not today");
    result = fuzz("sed '1a call_n(1)'", "--traces 3 --json");
    assert_int_equal(count_in(result, "unsupported"), 3);
    shell_expect_part(result.err, "call_n is not modelled");
    assert_string_equal(fuzz("mkdir $T/once 2>/dev/null && cat; true", "--traces 3 --judges runs").err, "");
}

static void options_that_do_not_fit_are_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"--once", "needs --optimizer"},
        {"--types i8", "needs --optimizer"},
        {"--optimizer cat --judges baits", "cannot go with --optimizer"},
        {"--optimizer cat --fail-undecided", "cannot go with --optimizer"},
        {"--optimizer cat --operations int_ad", "did you mean 'int_add'"},
        {"--optimizer cat --types f16", "no type 'f16'"},
        {"--optimizer cat --operations float_add --types i8", "nothing to generate"}};
    for (size_t k = 0; k < VV_COUNT(cases); k++) {
        ShellResult result = shell_run(&arena, V "fuzz --traces 1 --out $T/out %s", cases[k][0]);
        assert_int_equal(result.status, 2);
        shell_expect_part(result.err, cases[k][1]);
    }
}

static int release(void **state) {
    (void)state;
    vv_arena_release(&arena);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(right_optimizers_give_no_finding),
        cmocka_unit_test(a_swapped_operation_gives_one_small_case),
        cmocka_unit_test(a_frequent_bug_does_not_hide_a_rare_one),
        cmocka_unit_test(one_pass_is_handed_over_as_a_plain_trace),
        cmocka_unit_test(assumptions_excuse_what_they_name),
        cmocka_unit_test(the_reducer_keeps_to_the_limits),
        cmocka_unit_test(crashes_are_kept_apart_and_keep_their_message),
        cmocka_unit_test(a_case_without_after_needs_the_command_to_pass_or_shrink),
        cmocka_unit_test(a_trace_file_is_reduced_for_a_command),
        cmocka_unit_test(a_chain_of_casts_is_cut_out),
        cmocka_unit_test(unreadable_output_is_kept),
        cmocka_unit_test(floods_are_cut_short),
        cmocka_unit_test(a_hang_is_a_finding_and_leaves_no_process),
        cmocka_unit_test(a_campaign_that_is_killed_takes_the_command_with_it),
        cmocka_unit_test(a_failure_that_does_not_come_again_is_saved_and_marked),
        cmocka_unit_test(a_command_that_cannot_run_is_bad_usage),
        cmocka_unit_test(it_says_if_nothing_was_tested),
        cmocka_unit_test(options_that_do_not_fit_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}
