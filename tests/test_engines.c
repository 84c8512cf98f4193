// examples/fuzz_optimizer.c under libFuzzer and AFL++. Only the example is instrumented.
#include "fuzz/generate/draft.h"
#include "oracle/check/reproducer.h"
#include "tests/support/shell.h"

#include <string.h>

#include <cmocka.h>

#define EXAMPLE VECVERIFY_SOURCE_DIR "/examples/fuzz_optimizer.c"
#define LIBRARIES VECVERIFY_BINARY_DIR "/packaging"
#if defined(VECVERIFY_SANITIZE)
#define SANITIZERS "-fsanitize=fuzzer,address,undefined"
#else
#define SANITIZERS "-fsanitize=fuzzer"
#endif

static VvArena arena;

// Makes $T/target, and empties $T/work.
static void build(const char *compiler, const char *source) {
    skip_without_program(compiler);
    ShellResult result =
        shell_run(&arena,
                  "rm -rf $T/work; mkdir $T/work; %s " SANITIZERS " -Wall -Wextra -Werror %s -I" LIBRARIES
                  "/include -L" LIBRARIES " -Wl,-rpath," LIBRARIES " -lvecverify_check -o $T/target",
                  compiler, source);
    if (result.status != 0)
        fail_msg("%s", result.err);
}

// `body` is that of the optimizer.
static void build_around(const char *body, const char *fields) {
    shell_run(
        &arena,
        "cat >$T/target.c <<'END'\n#include <stdlib.h>\n#include <string.h>\n#include <vecverify_check.h>\n"
        "static void optimize(void *context, const char *before, FILE *after) { (void)context; %s }\n"
        "VECVERIFY_FUZZ_TARGET(.optimize = optimize, %s)\nEND",
        body, fields);
    build("clang", "$T/target.c");
}

static ShellResult run_target(const char *arguments) {
    return shell_run(&arena, "cd $T/work; ../target %s", arguments);
}

static void expect_small_case(const char *operation, uint32_t most_operations) {
    const char *text = shell_run(&arena, "cat $T/work/vecverify-findings/*.case").out;
    VvReproducer saved;
    VvDiagnostic diagnostic;
    assert_true(vv_parse_reproducer(&arena, text, strlen(text), &saved, &diagnostic));
    shell_expect_part(vv_program_text(&arena, saved.source), operation);
    assert_in_range(vv_count_operations(saved.source), 2, most_operations);
    assert_int_equal(shell_run(&arena, VECVERIFY_COMMAND " replay $T/work/vecverify-findings").status, 1);
}

static void libfuzzer_finds_and_reduces_the_bug(void **state) {
    (void)state;
    build("clang", EXAMPLE);
    ShellResult result = run_target("-seed=1 -runs=30000 -max_len=32768");
    assert_int_not_equal(result.status, 0);
    shell_expect_part(result.err, "Custom");
    expect_small_case("int_floordiv", 12);

    shell_run(&arena, "cp $T/work/crash-* $T/work/vecverify-findings/* $T");
    assert_int_not_equal(run_target("$T/*.case").status, 0);
    build("clang", "-DFIXED " EXAMPLE);
    assert_int_equal(run_target("$T/crash-* $T/*.case").status, 0);
    assert_int_equal(run_target("-seed=1 -runs=40 -max_len=32768").status, 0);
}

static void afl_finds_the_bug_and_a_second_run_reduces_it(void **state) {
    (void)state;
#if defined(VECVERIFY_SANITIZE)
    skip(); // afl-fuzz cannot load a sanitized mutator
#endif
    build("afl-clang-fast", EXAMPLE);
    ShellResult result = shell_run(
        &arena,
        "cd $T/work; mkdir seeds; echo >seeds/any\n"
        "export AFL_NO_UI=1 AFL_NO_AFFINITY=1 AFL_SKIP_CPUFREQ=1 AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1\n"
        "export AFL_CUSTOM_MUTATOR_LIBRARY=" VECVERIFY_BINARY_DIR "/fuzz/afl_mutator.so\n"
        "export AFL_CUSTOM_MUTATOR_ONLY=1 AFL_DISABLE_TRIM=1 AFL_BENCH_UNTIL_CRASH=1 AFL_FAST_CAL=1\n"
        "afl-fuzz -i seeds -o afl -s 1 -E 30000 -t 30000 -- ../target &&\n"
        "test ! -e vecverify-findings && grep -q vecverify-case afl/default/crashes/id:000000*");
    if (result.status != 0)
        fail_msg("%s%s", result.out, result.err);
    assert_int_not_equal(run_target("afl/default/crashes/id:000000*").status, 0);
    expect_small_case("int_floordiv", 12);
}

static void a_crash_of_the_optimizer_is_reduced_from_its_file(void **state) {
    (void)state;
    build_around("if (strstr(before, \"int_clz\")) abort(); fputs(before, after);", ".types = \"i64\"");
    assert_int_not_equal(run_target("-seed=1 -runs=30000").status, 0);
    assert_int_not_equal(run_target("crash-*").status, 0);
    expect_small_case("int_clz", 2);
}

// No run would guess the number.
static void a_proof_finds_what_runs_do_not(void **state) {
    (void)state;
    static const char body[] = "(void)before; fputs(\"[i0]\\ni1 = int_mul(i0, 7)\\ni2 = int_eq(i1, "
                               "86419752308641975)\\ni3 = int_add(i0, i2)\\njump(i3)\\n\", "
                               "strcmp(before, \"[i0]\\njump(i0)\\n\") ? stderr : after);";
    shell_run(&arena, "printf '[i0]\\njump(i0)\\n' >$T/idle");
    build_around(body, ".flags = VECVERIFY_EQUIV_ONCE");
    assert_int_equal(run_target("$T/idle").status, 0);
    build_around(body, ".flags = VECVERIFY_EQUIV_ONCE, .proof_seconds = 30");
    shell_expect_part(run_target("$T/idle").err, "vecverify: value (program)");
}

static void a_wrong_list_ends_the_target(void **state) {
    (void)state;
    build_around("fputs(before, after);", ".operations = \"int_ad\"");
    ShellResult result = run_target("-runs=1");
    assert_int_equal(result.status, 2);
    shell_expect_part(result.err, "did you mean 'int_add'");
}

static int release(void **state) {
    (void)state;
    vv_arena_release(&arena);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libfuzzer_finds_and_reduces_the_bug),
        cmocka_unit_test(afl_finds_the_bug_and_a_second_run_reduces_it),
        cmocka_unit_test(a_crash_of_the_optimizer_is_reduced_from_its_file),
        cmocka_unit_test(a_proof_finds_what_runs_do_not),
        cmocka_unit_test(a_wrong_list_ends_the_target),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}
