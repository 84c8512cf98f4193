// The vecverify command, from outside. $VECVERIFY is its path.
#include "tests/support/shell.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include <cmocka.h>

#define V "\"$VECVERIFY\" "
#define LOG " corpus/pypy/loops/add_f64_for.log"
#define KERNEL " corpus/kernels/add_f64.trace"
#define CALLS " corpus/pypy/loops/calls_sin.log"

static VvArena arena;
static json_t *records;

static int release(void **state) {
    (void)state;
    vv_arena_release(&arena);
    json_decref(records);
    return 0;
}

static ShellResult expect(int status, const char *command) {
    ShellResult result = shell_run(&arena, "%s", command);
    if (result.status != status)
        fail_msg("%s\ngave status %d, not %d:\n%s%s", command, result.status, status, result.out, result.err);
    return result;
}

// Reads the command's lines of JSON into `records`, and returns their number.
static size_t read_records(int status, const char *command) {
    json_decref(records);
    records = json_array();
    for (const char *line = expect(status, command).out; *line; line += strcspn(line, "\n") + 1)
        assert_int_equal(json_array_append_new(records, json_loadb(line, strcspn(line, "\n"), 0, NULL)), 0);
    return json_array_size(records);
}

static json_t *at(size_t record, const char *key) {
    json_t *value = json_object_get(json_array_get(records, record), key);
    if (!value)
        fail_msg("record %zu has no key %s", record, key);
    return value;
}

static void expect_proved_and_run(size_t record) {
    assert_string_equal(json_string_value(at(record, "verdict")), "proved");
    assert_true(json_integer_value(at(record, "runs")) > 0);
    assert_int_equal(json_integer_value(at(record, "mismatches")), 0);
    assert_int_equal(json_integer_value(at(record, "vector_steps")) > 0,
                     json_is_true(at(record, "vectorized")));
}

static void a_real_log_is_vectorized_proved_and_run(void **state) {
    (void)state;
    assert_int_equal(read_records(0, V "--json" LOG), 2);
    expect_proved_and_run(1);
    assert_true(json_is_true(at(1, "vectorized")) && json_integer_value(at(1, "lanes")) >= 2);
    shell_expect_part(json_string_value(at(1, "location")), "kernel;add_f64_for.py");
    assert_true(json_is_null(at(1, "reason")) && json_is_null(at(1, "counterexample")) &&
                json_is_null(at(1, "reproducer")) && json_is_array(at(1, "assumptions")));
    assert_true(json_number_value(at(1, "compile_us")) > 0 && json_number_value(at(1, "proof_ms")) > 0);
    assert_true(json_is_integer(json_object_get(at(1, "schedule"), "cycles_before")));
    at(1, "machine_verdict");
}

static void options_reach_the_optimizer(void **state) {
    (void)state;
    read_records(0, V "--json check --passes none - <" KERNEL);
    expect_proved_and_run(0);
    assert_true(json_is_false(at(0, "vectorized")) && json_is_string(at(0, "reason")) &&
                json_is_null(at(0, "location")));
    read_records(0, V "opt --json --cost-threshold 100000" KERNEL);
    assert_true(json_is_false(at(0, "vectorized")));
    read_records(0, V "opt --json --cost-threshold -99999999999 --passes=vectorize,schedule --sink-stores "
                      "--lift-budget 0" KERNEL);
    assert_true(json_is_true(at(0, "vectorized")));
    shell_expect_part(expect(0, V "opt --emit asm --isa avx2" KERNEL).out, "ymm");
    assert_null(strstr(expect(0, V "opt --emit asm --isa sse4.1" KERNEL).out, "ymm"));
    assert_int_equal(read_records(0, V "--json --loop 2 --runs 0" LOG), 1);
    assert_int_equal(json_integer_value(at(0, "runs")), 0);
}

static void an_sse41_processor_runs_the_code(void **state) {
    (void)state;
#if defined(VECVERIFY_SANITIZE)
    skip(); // qemu cannot map the sanitizer's shadow memory
#endif
    skip_without_program("qemu-x86_64");
    const char *command =
        "qemu-x86_64 -cpu Penryn " V "--json --timeout 300 --loop 2" LOG " && qemu-x86_64 -cpu Penryn " V
        "--json --ignore-nan-payloads --runs 48 --timeout 300"
        " corpus/kernels/madd_f32.trace corpus/kernels/add_i8.trace corpus/kernels/sum_i64.trace";
    assert_int_equal(read_records(0, command), 4);
    for (size_t k = 0; k < 4; k++) {
        assert_string_equal(json_string_value(at(k, "isa")), "sse4.1");
        assert_true(json_is_true(at(k, "vectorized")));
        expect_proved_and_run(k);
    }
}

static void expect_emulated(size_t record, const char *isa) {
    assert_string_equal(json_string_value(at(record, "isa")), isa);
    assert_string_equal(json_string_value(at(record, "machine_verdict")), "proved");
    assert_int_equal(json_integer_value(at(record, "runs")), 0);
    assert_true(json_integer_value(at(record, "emulated_runs")) > 0 &&
                json_integer_value(at(record, "vector_steps")) > 0);
}

static void code_is_emulated_on_request(void **state) {
    (void)state;
    read_records(0, V "--json --no-confirm --emulate --isa avx512" KERNEL);
    expect_emulated(0, "avx512");
    shell_expect_part(expect(0, V "--no-confirm --emulate --runs 9 --isa avx512-vbmi" KERNEL).out,
                      "emulated runs of AVX512-VBMI code match");
    shell_expect_part(expect(0, V "opt --emit asm --isa avx512" KERNEL).out, "zmm");
}

static void an_avx2_processor_proves_and_emulates_avx512(void **state) {
    (void)state;
#if defined(VECVERIFY_SANITIZE)
    skip(); // qemu cannot map the sanitizer's shadow memory
#endif
    skip_without_program("qemu-x86_64");
#define ON_AVX2 "qemu-x86_64 -cpu Haswell " V
    read_records(0, ON_AVX2 "--json --no-confirm --runs 8 --timeout 300 --isa avx512-vbmi" KERNEL
                            " && " ON_AVX2 "opt --json" KERNEL);
    expect_emulated(0, "avx512-vbmi");
    assert_string_equal(json_string_value(at(1, "isa")), "avx2");
    shell_expect_part(expect(2, ON_AVX2 "bench --isa avx512" KERNEL).err, "this processor lacks avx512");
    // The bytes subtract, so the saved case fails through the lifter too.
    expect(0, "sed s/float_add/float_sub/" KERNEL " | " V "opt --isa avx512 --emit bin -o $T/wrong.bin -");
    expect(1, ON_AVX2 "--no-confirm --timeout 300 --isa avx512 --code $T/wrong.bin --out $T/emulated" KERNEL);
    shell_expect_part(expect(1, ON_AVX2 "replay --explain $T/emulated").out, "the emulated machine code");
}

static void bad_input_is_located_and_hides_no_other_loop(void **state) {
    (void)state;
    ShellResult result =
        expect(2, "printf '[i0]\\n\\ti1 = int_ad(i0, 1)\\njump(i1)' | " V "- missing.trace" KERNEL);
    assert_string_equal(result.err, "-:2:7: error: unknown operation 'int_ad'; did you mean 'int_add'?\n"
                                    " i1 = int_ad(i0, 1)\n"
                                    "      ^\n"
                                    "missing.trace: error: cannot open: No such file or directory\n");
    shell_expect_part(result.out, "1 loop: 1 vectorized, 1 proved; 2 errors");
}

static void bad_usage_says_what_to_type(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "Usage: vecverify"},
        {"chekc x", "did you mean 'check'?"},
        {"--jsno x", "did you mean '--json'?"},
        {"--json=yes x", "takes no value"},
        {"--emit asm x", "'vecverify check' has no option"},
        {"--isa avx x", "Did you mean 'avx2'?"},
        {"--passes vectorise x", "Did you mean 'vectorize'?"},
        {"--timeout soon x", "a number of seconds"},
        {"--jobs -1 x", "a whole number from 0"},
        {"x --loop", "--loop needs a value"},
        {"opt", "too few files"},
        {"--loop 7" LOG, "this file has --loop 1, --loop 2"},
        {"opt --emit bin -o $T/never" LOG, "choose one with --loop"},
        {"opt -o $T/no/such/place" KERNEL, "cannot write"},
        {"opt >/dev/full" KERNEL, "cannot write to standard output"},
        {"docs", "no .trace or .log files"},
        {"replay" KERNEL, "error"},
    };
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++)
        shell_expect_part(expect(2, vv_arena_printf(&arena, V "%s", cases[k][0])).err, cases[k][1]);
    expect(1, "test -e $T/never");
    shell_expect_part(expect(0, V "opt --help").out, "--emit trace|asm|bin|dot");
    assert_string_equal(expect(0, V "--version").out, "vecverify " VECVERIFY_VERSION "\n");
}

static void a_loop_with_a_call_is_left_alone(void **state) {
    (void)state;
    shell_expect_part(expect(0, V CALLS).out, "call_f");
    shell_expect_part(expect(3, V "opt" CALLS).err, "call_f");
    shell_expect_part(expect(0, V "corpus/pypy/loops/fib_recursive.log").out, "no hot loops");
}

static void a_timeout_is_undecided_and_bad_input_outranks_it(void **state) {
    (void)state;
    read_records(3, V "--json --runs 0 --timeout 1e-9 corpus/kernels/average_u8.trace");
    assert_string_equal(json_string_value(at(0, "verdict")), "unknown");
    expect(2, V "--runs 0 --timeout 1e-9 corpus/kernels/average_u8.trace missing");
}

static void a_worker_that_dies_or_hangs_costs_one_loop(void **state) {
    (void)state;
    static const char script[] =
        "ulimit -c 0; " V "--json --runs 4000000000 --timeout 0.5" KERNEL CALLS " & parent=$!\n"
        "until child=$(cat /proc/$parent/task/$parent/children) && [ -n \"$child\" ]; do sleep 0.01; done\n"
        "kill -%s $child; wait $parent";
    static const struct {
        const char *signal;
        int status;
        const char *detail;
    } cases[] = {{"ABRT", 1, "internal error"}, {"STOP", 3, "no result within the --timeout"}};
    for (size_t k = 0; k < 2; k++) {
        size_t count = read_records(cases[k].status, vv_arena_printf(&arena, script, cases[k].signal));
        shell_expect_part(json_string_value(at(0, "detail")), cases[k].detail);
        assert_string_equal(json_string_value(at(count - 1, "verdict")), "unsupported");
    }
}

static void directories_are_searched_and_jobs_keep_the_order(void **state) {
    (void)state;
    expect(0, "mkdir -p $T/d/sub && cp" LOG " $T/d/a.log && cp" CALLS " $T/d/sub && cp" KERNEL
              " $T/d/z.trace && "
              "echo text >$T/d/notes.txt");
    const char *serial = expect(0, V "--runs 16 $T/d").out;
    shell_expect_part(strstr(strstr(serial, "d/a.log"), "d/sub/calls_sin.log"), "d/z.trace");
    assert_string_equal(expect(0, V "--runs 16 --jobs 3 $T/d").out, serial);
}

static void a_long_log_shares_results_only_between_identical_loops(void **state) {
    (void)state;
    size_t count =
        read_records(0, "(for k in $(seq 200); do cat" CALLS "; done; sed s/float_add/float_mul/" LOG ") | " V
                        "--json --runs 1 --passes none -");
    assert_int_equal(count, 602);
    assert_true(json_is_null(at(0, "same_as")) && json_is_null(at(601, "same_as")));
    assert_string_equal(json_string_value(at(597, "same_as")), "-:33");
    assert_true(json_integer_value(at(597, "line")) > 60000);
}

static void text_from_the_input_stays_text(void **state) {
    (void)state;
    expect(0, "sed 's/kernel;/größe<\\&\"\\x1b[2J\\xff]]>/'" LOG " >\"$T/é <&>.log\"");
    const char *text = expect(2, V "--runs 16 --junit $T/report.xml $T/*.log missing" CALLS).out;
    shell_expect_part(text, "größe<&\"\\x1b[2J\xEF\xBF\xBD]]>");
    assert_null(strchr(text, '\033'));
    const char *query = "xmllint --xpath 'concat(count(//error), //testsuite/@errors, //testsuite/@failures, "
                        "count(//skipped) > 0, //testcase[2]/@name)' $T/report.xml";
    shell_expect_part(expect(0, query).out, "110trueline ");
    shell_expect_part(expect(0, query).out, "größe<&\"\\x1b");
    read_records(0, V "opt --json --loop 2 $T/*.log");
    shell_expect_part(json_string_value(at(0, "location")), "größe<&\"\033[2J\xEF\xBF\xBD]]>");
    shell_expect_part(json_string_value(at(0, "file")), "/é <&>.log");
    expect(0, "sed 's/inst_current/\"a\\\\{|}/' $T/*.log | " V
              "opt --emit dot --loop 2 - | dot -Tsvg | grep -q int_lt");
}

static void a_terminal_gets_colour_unless_it_is_refused(void **state) {
    (void)state;
    shell_expect_part(expect(0, "NO_COLOR= TERM=xterm script -qec '" V KERNEL "' /dev/null").out,
                      "\033[1;32m");
    assert_null(
        strstr(expect(0, "NO_COLOR=1 TERM=xterm script -qec '" V KERNEL "' /dev/null").out, "\033[1"));
}

static void the_output_of_opt_is_input_again(void **state) {
    (void)state;
    expect(0, V "opt -o $T/both.trace" LOG);
    assert_int_equal(read_records(0, V "opt --json $T/both.trace"), 2);
}

static void saved_code_runs_with_its_preamble(void **state) {
    (void)state;
    expect(
        0,
        "printf '%s\\n' '[p0, i1]' 'guard_nonnull(p0) []' 'i2 = int_mul(i1, 2)' 'i3 = same_as_i(0)' "
        "'label(i3)' 'i4 = int_lt(i3, i2)' 'guard_true(i4) [i3]' "
        "'setarrayitem_raw(p0, i3, i1, descr=<ArrayS 4>)' 'i5 = int_add(i3, 1)' 'jump(i5)' >$T/fill.trace");
    read_records(0, V "--json $T/fill.trace");
    expect_proved_and_run(0);
    read_records(0, V "opt --json --emit bin -o $T/fill.bin $T/fill.trace");
    assert_true(json_is_true(at(0, "vectorized")));
    FILE *file = fopen(expect(0, "printf %s $T/fill.bin").out, "rb");
    size_t size = (size_t)json_integer_value(at(0, "code_bytes"));
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(fread(pages, 1, size + 1, file), size);
    assert_int_equal(mprotect(pages, size, PROT_READ | PROT_EXEC), 0);
    int64_t (*fill)(const uint64_t *, uint64_t *) = pages;
    int32_t items[103] = {0};
    uint64_t count = 0;
    assert_int_equal(fill((uint64_t[]){0, 51}, &count), 0);
    assert_int_equal(fill((uint64_t[]){(uintptr_t)items, 51}, &count), 1);
    assert_true(count == 102 && items[0] == 51 && items[101] == 51 && items[102] == 0);
    munmap(pages, size);
    fclose(file);
}

static void replay_fails_until_the_case_is_fixed(void **state) {
    (void)state;
    expect(0, "mkdir $T/cases; printf '%s\\n' 'vecverify-case 1' source: '  [i0]' '  guard_false(i0) [i0]' ' "
              " jump(1)' "
              "program: '  [i0]' '  guard_false(i0) [7]' '  jump(1)' 'inputs: 0x5' end >$T/cases/a.case\n"
              "sed 's/.7./[i0]/' $T/cases/a.case >$T/cases/b.case");
    assert_int_equal(read_records(1, V "replay --json $T/cases"), 2);
    assert_true(json_is_true(at(0, "fails")) && json_is_false(at(1, "fails")));
    shell_expect_part(expect(1, V "replay missing $T/cases/a.case").out, "still fails");
    shell_expect_part(expect(0, V "replay - <$T/cases/b.case").out, "passes");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_real_log_is_vectorized_proved_and_run),
        cmocka_unit_test(options_reach_the_optimizer),
        cmocka_unit_test(an_sse41_processor_runs_the_code),
        cmocka_unit_test(code_is_emulated_on_request),
        cmocka_unit_test(an_avx2_processor_proves_and_emulates_avx512),
        cmocka_unit_test(bad_input_is_located_and_hides_no_other_loop),
        cmocka_unit_test(bad_usage_says_what_to_type),
        cmocka_unit_test(a_loop_with_a_call_is_left_alone),
        cmocka_unit_test(a_timeout_is_undecided_and_bad_input_outranks_it),
        cmocka_unit_test(a_worker_that_dies_or_hangs_costs_one_loop),
        cmocka_unit_test(directories_are_searched_and_jobs_keep_the_order),
        cmocka_unit_test(a_long_log_shares_results_only_between_identical_loops),
        cmocka_unit_test(text_from_the_input_stays_text),
        cmocka_unit_test(a_terminal_gets_colour_unless_it_is_refused),
        cmocka_unit_test(the_output_of_opt_is_input_again),
        cmocka_unit_test(saved_code_runs_with_its_preamble),
        cmocka_unit_test(replay_fails_until_the_case_is_fixed),
    };
    setenv("VECVERIFY", VECVERIFY_COMMAND, 1);
    return cmocka_run_group_tests(tests, NULL, release);
}
