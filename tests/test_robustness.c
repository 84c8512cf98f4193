// The command in a hard environment: closed descriptors, limits, signals and awkward names.
#include "tests/support/shell.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <cmocka.h>

#define V "\"$VECVERIFY\" "
#define KERNEL " corpus/kernels/add_f64.trace"
#define CASE " corpus/format-1.case"
#define ENDLESS_CHECK V "--runs 4000000000 --timeout 0" KERNEL
#define ENDLESS_FUZZ V "fuzz --seconds 600 --seed 1 --judges runs --out $T/fuzzed"
// After `COMMAND &`, sets $parent and $child.
#define FIND_CHILD                                                                                           \
    "parent=$!; until child=$(cat /proc/$parent/task/$parent/children) && [ -n \"$child\" ]; do sleep "      \
    "0.01; done\n"

static VvArena arena;

// Writes $T/wrong.trace, which subtracts where the kernel adds, and its code.
static int make_wrong_kernel(void **state) {
    (void)state;
    setenv("VECVERIFY", VECVERIFY_COMMAND, 1);
    return shell_run(&arena, "sed s/float_add/float_sub/" KERNEL " >$T/wrong.trace && " V
                             "opt --emit bin -o $T/wrong.bin $T/wrong.trace")
        .status;
}

static int release(void **state) {
    (void)state;
    vv_arena_release(&arena);
    return 0;
}

// Returns standard output and standard error together. None of it may blame vecverify.
static const char *expect(int status, const char *command) {
    ShellResult result = shell_run(&arena, "%s", command);
    const char *text = vv_arena_printf(&arena, "%s%s", result.out, result.err);
    if (result.status != status || strstr(text, "a bug in vecverify"))
        fail_msg("%s\ngave status %d, where %d is right:\n%s", command, result.status, status, text);
    return text;
}

static void skip_if_sanitized(void) {
#ifdef VECVERIFY_SANITIZE
    skip(); // the sanitizers need address space, processes and descriptors of their own
#endif
}

// `limited` is a script that runs "$@" under some limit.
static void expect_every_command_to_name(const char *lack, const char *limited) {
    static const char *const commands[] = {
        KERNEL,        "equiv" KERNEL KERNEL, "flip --flips 1" KERNEL,      "bench" KERNEL,
        "replay" CASE, "reduce" CASE,         "fuzz --traces 5 --out found"};
    // Another user may have to read them.
    expect(0, "cp --parents" KERNEL CASE " $T; cp " V "$T/command; chmod -R a+rwX $T");
    for (size_t k = 0; k < sizeof commands / sizeof *commands; k++) {
        const char *script = vv_arena_printf(&arena, "cd $T; set -- ./command %s; %s", commands[k], limited);
        shell_expect_part(expect(2, script), lack);
    }
    assert_string_equal(expect(0, "ls $T/found; rmdir $T/found"), "");
}

static void a_lack_of_descriptors_is_named(void **state) {
    (void)state;
    skip_if_sanitized();
    expect_every_command_to_name("Too many open files", "exec 3<&-; prlimit --nofile=4 \"$@\"");
}

static void a_lack_of_processes_is_named(void **state) {
    (void)state;
    skip_if_sanitized();
    // The limit does not hold for root.
    const char *user = shell_run(&arena, "[ $(id -u) = 0 ]").status == 0 ? "setpriv --reuid=65534" : "";
    if (shell_run(&arena, "%s true", user).status != 0)
        skip();
    expect_every_command_to_name("out of processes",
                                 vv_arena_printf(&arena, "%s prlimit --nproc=1 \"$@\"", user));
}

static void a_lack_of_memory_is_named(void **state) {
    (void)state;
    skip_if_sanitized();
    static const char *const commands[] = {"opt $T/long.trace",  "bench $T/long.trace",
                                           "flip $T/long.trace", "reduce $T/long.trace",
                                           ("replay" CASE),      "fuzz --traces 5 --out $T/starved"};
    expect(0, "awk 'BEGIN { print \"[i0]\"; for (k = 0; k < 90000; k++) print \"i\" k + 1 \" = int_mul(i\" k "
              "\", i0)\"; print \"jump(i\" k \")\" }' >$T/long.trace");
    for (size_t k = 0; k < sizeof commands / sizeof *commands; k++)
        shell_expect_part(expect(2, vv_arena_printf(&arena, "ulimit -v 70000; " V "%s", commands[k])),
                          "out of memory");
    assert_string_equal(expect(0, "ls $T/starved"), "");
    // Once there is enough to read the file, the lack is a worker's, and costs one loop.
    const char *text = expect(3, "for limit in $(seq 70000 10000 900000); do\n"
                                 "  (ulimit -v $limit; " V "$T/long.trace" KERNEL "); status=$?\n"
                                 "  [ $status = 2 ] || exit $status\n"
                                 "done");
    shell_expect_part(text, "no result: out of memory");
    shell_expect_part(text, "1 proved");
}

static void code_that_had_no_room_to_run_is_not_reported_as_run(void **state) {
    (void)state;
    skip_if_sanitized();
    const char *text = expect(0, "ulimit -v 200000; " V "--json" KERNEL);
    shell_expect_part(text, "\"runs\": 0,");
    shell_expect_part(text, "out of memory (see ulimit -v), so the code is not run");
    shell_expect_part(expect(2, "ulimit -v 200000; " V "bench" KERNEL), "out of memory");
    shell_expect_part(expect(2, "ulimit -v 200000; " V "flip" KERNEL), "out of memory");
}

static void a_signal_from_outside_is_named_and_is_no_finding(void **state) {
    (void)state;
    shell_expect_part(expect(3, ENDLESS_CHECK "&" FIND_CHILD "kill -TERM $child; wait $parent"), "SIGTERM");
    shell_expect_part(expect(3, ENDLESS_CHECK "&" FIND_CHILD "kill -KILL $child; wait $parent"), "SIGKILL");
    shell_expect_part(expect(2, V "flip --flips 1000000" KERNEL " &" FIND_CHILD "kill $child; wait $parent"),
                      "SIGTERM");
    // A child of the campaign is stopped first, lest it end by itself before it is killed.
    shell_expect_part(expect(2, ENDLESS_FUZZ "& until " FIND_CHILD
                                             "kill -STOP $child && sleep 0.1 && grep -q stopped "
                                             "/proc/${child% }/status; do :; done\n"
                                             "kill -KILL $child; wait $parent"),
                      "SIGKILL");
    assert_string_equal(expect(0, "ls $T/fuzzed"), "");
}

// Orphans become this process's children, so one that lives on keeps the test from ending.
static void no_worker_outlives_its_parent(void **state) {
    (void)state;
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    expect(128 + SIGKILL, ENDLESS_CHECK "&" FIND_CHILD "kill -KILL $parent; wait $parent");
    int status = 0;
    assert_true(wait(&status) > 0 && status != 0);
    assert_int_equal(wait(&status), -1);
    expect(2, "prlimit --nofile=16 " V "--jobs 64 corpus/kernels");
    assert_int_equal(waitpid(-1, &status, WNOHANG), -1);
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 0), 0);
}

static void closed_descriptors_are_errors_only_when_they_are_used(void **state) {
    (void)state;
    shell_expect_part(expect(2, V "--junit $T/closed.xml" KERNEL KERNEL KERNEL " >&-"),
                      "cannot write to standard output: Bad file descriptor");
    shell_expect_part(expect(0, "cat $T/closed.xml"), "tests=\"3\" failures=\"0\" errors=\"0\"");
    shell_expect_part(expect(2, V "- <&-"), "Bad file descriptor");
    expect(0, V "opt -o $T/out.trace" KERNEL " <&- >&- 2>&-");
    shell_expect_part(expect(2, V "missing" KERNEL KERNEL " <&- 2>&-"), "2 proved");
    shell_expect_part(expect(1, V "replay" CASE " <&- 2>&-"), "still fails");
}

static void a_failed_write_gives_its_reason_and_leaves_no_file(void **state) {
    (void)state;
    shell_expect_part(expect(2, V KERNEL " >/dev/full"), "No space left on device");
    shell_expect_part(expect(2, V "fuzz --json --traces 1 --out $T/fuzzed >/dev/full"),
                      "No space left on device");
    expect(0, "mkdir $T/full");
    shell_expect_part(expect(2, "prlimit --fsize=400 " V "opt -o $T/full/out" KERNEL), "File too large");
    shell_expect_part(expect(0, "prlimit --fsize=400 " V "--out $T/full --code $T/wrong.bin" KERNEL " | cat"),
                      "File too large");
    assert_string_equal(expect(0, "ls $T/full"), "");
}

static void the_command_to_see_it_again_works_as_printed(void **state) {
    (void)state;
    static const char *const directories[] = {
        "plain", "a b", "it's \"$x\"; `y`", "-dash", "gr\303\266\303\237e", "line\nand\033[2J'"};
    for (size_t k = 0; k < sizeof directories / sizeof *directories; k++) {
        setenv("OUT", directories[k], 1);
        const char *text =
            expect(1, "cp" KERNEL " $T/right.trace; cd $T; " V "--out=\"$OUT\" --code wrong.bin right.trace");
        assert_null(strchr(text, '\033'));
        shell_expect_part(text, "vecverify replay ");
        const char *line = strstr(text, "vecverify replay ");
        setenv("LINE", vv_arena_text(&arena, line, strcspn(line, "\n")), 1);
        shell_expect_part(expect(1, "cd $T; PATH=${VECVERIFY%/*}:$PATH bash -c \"$LINE\""), "still fails");
    }
}

static void a_case_holds_no_control_character_of_its_trace(void **state) {
    (void)state;
    expect(
        0,
        "printf '[p0, i1]\\nsetfield_gc(p0, i1, descr=<FieldS Box.a\\033[2J 8>)\\ni2 = int_sub(i1, 1)\\n"
        "guard_true(i2) [i2]\\njump(p0, i2)\\n' >$T/before; sed 's/(p0, i1,/(p0, 0,/' $T/before >$T/after");
    assert_null(strchr(expect(1, V "equiv --out $T/escaped $T/before $T/after"), '\033'));
    assert_null(strchr(expect(0, "cat $T/escaped/*.case"), '\033'));
    const char *reduced =
        expect(0, "sed 's/\\\\x1b/\\x1b/' $T/escaped/*.case | " V "reduce - | tee $T/reduced.case");
    shell_expect_part(reduced, "Box.a\\x1b[2J");
    assert_null(strchr(reduced, '\033'));
    shell_expect_part(expect(1, V "replay $T/reduced.case"), "still fails");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lack_of_descriptors_is_named),
        cmocka_unit_test(a_lack_of_processes_is_named),
        cmocka_unit_test(a_lack_of_memory_is_named),
        cmocka_unit_test(code_that_had_no_room_to_run_is_not_reported_as_run),
        cmocka_unit_test(a_signal_from_outside_is_named_and_is_no_finding),
        cmocka_unit_test(no_worker_outlives_its_parent),
        cmocka_unit_test(closed_descriptors_are_errors_only_when_they_are_used),
        cmocka_unit_test(a_failed_write_gives_its_reason_and_leaves_no_file),
        cmocka_unit_test(the_command_to_see_it_again_works_as_printed),
        cmocka_unit_test(a_case_holds_no_control_character_of_its_trace),
    };
    return cmocka_run_group_tests(tests, make_wrong_kernel, release);
}
