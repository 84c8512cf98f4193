// Logs and trace files as people have them.
#include "tests/support/shell.h"
#include "text/text.h"

#include <glob.h>
#include <string.h>

#include <cmocka.h>

#define LOG "corpus/pypy/loops/add_f64_for.log"
#define KERNEL "corpus/kernels/axpy_f64.trace"

static VvArena arena;

static int release(void **state) {
    (void)state;
    vv_arena_release(&arena);
    return 0;
}

// Each loop's location and text, or its error.
static const char *describe(VvReader *reader) {
    const char *text = "";
    for (VvLoop loop; vv_read_loop(reader, &arena, &loop);) {
        text = loop.program
                   ? vv_arena_printf(&arena, "%sloop %s\n%s", text, loop.location ? loop.location : "",
                                     vv_program_text(&arena, loop.program))
                   : vv_arena_printf(&arena, "%serror %u: %s\n", text, loop.diagnostic.line,
                                     loop.diagnostic.message);
    }
    return text;
}

static const char *describe_file(const char *path) {
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    const char *text = describe(vv_open_reader(&arena, file));
    fclose(file);
    return text;
}

static const char *describe_output(const char *command) {
    ShellResult made = shell_run(&arena, "(%s) >$T/input && printf %%s $T/input", command);
    assert_int_equal(made.status, 0);
    return describe_file(made.out);
}

static void the_hot_loop_begins_at_the_label_that_the_jump_names(void **state) {
    (void)state;
    const char *log = shell_read_file(&arena, LOG);
    VvReader *reader = vv_open_text_reader(&arena, log, strlen(log));
    VvLoop loop;
    assert_true(vv_read_loop(reader, &arena, &loop) && vv_read_loop(reader, &arena, &loop));
    const VvTrace *trace = loop.program->traces.items[0];
    assert_int_equal(loop.number, 2);
    shell_expect_part(loop.location, "kernel;add_f64_for.py");
    shell_expect_part(shell_run(&arena, "sed -n %up " LOG, loop.line).out, "+688: label(");
    assert_int_equal(trace->input_count, 17 + 1); // and the ticker's address
    assert_string_equal(vv_op_text(&arena, trace, trace->input_count), "i56 = int_lt(i55, i29)");
    assert_false(vv_read_loop(reader, &arena, &loop));
}

static void every_real_log_is_read_and_its_floats_are_unknown(void **state) {
    (void)state;
    glob_t logs;
    assert_int_equal(glob("corpus/pypy/{loops,matching}/*.log", GLOB_BRACE, NULL, &logs), 0);
    for (size_t k = 0; k < logs.gl_pathc; k++, vv_arena_release(&arena)) {
        const char *text = describe_file(logs.gl_pathv[k]);
        assert_null(strstr(text, "error "));
        assert_true(*text || strstr(logs.gl_pathv[k], "fib_recursive"));
    }
    globfree(&logs);
    const char *text = describe_file("corpus/pypy/loops/norm_sqrt.log");
    shell_expect_part(text, "float_lt(f15, rounded(0.0, 1))");
    shell_expect_part(text, "float_eq(f17, rounded(0.0, 2))");
}

static void expect_same_after(const char *path, const char *const *filters) {
    const char *clean = describe_file(path);
    for (; *filters; filters++)
        if (strcmp(describe_output(vv_arena_printf(&arena, "cat %s | (%s)", path, *filters)), clean) != 0)
            fail_msg("%s reads differently after: %s", path, *filters);
}

static void encodings_and_layout_change_nothing(void **state) {
    (void)state;
    static const char *const filters[] = {
        "sed 's/$/\\r/'",
        "printf '\\357\\273\\277'; cat",
        "sed 's/$/\\r/' | iconv -t UTF-16",
        "iconv -t UTF-16LE",
        "printf '\\376\\377'; iconv -t UTF-16BE",
        "sed 's/^/ \\t/; s/, /,\\t/g; s/$/  /; G'",
        "head -c -1",
        "tr '\\n' '\\r'",
        NULL,
    };
    expect_same_after(LOG, filters);
    expect_same_after(KERNEL, filters);
    shell_expect_part(describe_output("sed 's/kernel;/größe𝛼;/' " LOG " | iconv -f UTF-8 -t UTF-16"),
                      "loop größe𝛼;");
}

static void a_log_survives_what_else_is_in_the_file(void **state) {
    (void)state;
    static const char *const filters[] = {
        "echo '[1, 2, 3]'; echo 'import done'; cat; echo 'total = f(3)'",
        "sed 'a step 7: [1.5, 2.5] x = f(3)'",
        "sed 's/^/working.../'",
        "head -c 3000000 /dev/zero | tr '\\0' x; echo; cat",
        "sed 's/^\\[[0-9a-f]*\\] .*/\\x1b[1m\\x1b[31m&\\x1b[0m/'",
        "grep -v jit-log-opt",
        "grep -v debug_merge_point",
        NULL,
    };
    expect_same_after(LOG, filters);
}

static void a_lost_or_bad_operation_is_reported_and_hides_no_other_loop(void **state) {
    (void)state;
    const char *lost = describe_output("sed 's/^+774: .*/garbage/' " LOG);
    shell_expect_part(lost, "loop (unpack_array");
    shell_expect_part(lost, "this line is not an operation");
    const char *bad = describe_output("sed 's/float_add/float_adder/' " LOG "; cat " LOG);
    shell_expect_part(strstr(bad, "did you mean 'float_add'"), "loop kernel;");
    shell_expect_part(describe_output("sed '/^+774/a gaurd_true(i67) []' " LOG), "did you mean 'guard_true'");
    const char *traces = describe_output("cat " KERNEL "; printf '[i0]\\njump(i1)\\n[f0]\\njump(f0)'");
    shell_expect_part(traces, "error 14: 'i1' is not defined\nloop \n[f0]");
}

static void a_log_cut_anywhere_gives_the_whole_loop_or_says_so(void **state) {
    (void)state;
    VvArena own = {0};
    const char *log = shell_read_file(&own, LOG);
    const char *clean = vv_arena_printf(&own, "%s", describe_file(LOG));
    size_t first_loop = (size_t)(strstr(clean, "loop kernel") - clean);
    size_t jump_end = (size_t)(strchr(strstr(log, "+803: jump"), '\n') - log);
    size_t start = (size_t)(strstr(log, "# Loop 2") - log);
    for (size_t length = start; log[length]; length += length + 400 < jump_end ? 37 : 1) {
        const char *text = describe(vv_open_text_reader(&arena, log, length));
        assert_memory_equal(text, clean, first_loop);
        if (length >= jump_end)
            assert_string_equal(text, clean);
        else
            shell_expect_part(text + first_loop, "the log is cut off here");
        vv_arena_release(&arena);
    }
    vv_arena_release(&own);
    shell_expect_part(strstr(describe_output("head -n 140 " LOG "; cat " LOG), "cut off"), "loop kernel;");
}

static void the_wrong_kind_of_file_is_named(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"true", "the file is empty"},
        {"echo '# nothing'", "the file is empty"},
        {"cat corpus/pypy/loops/add_f64_for.py", "looks like Python"},
        {"sed s/jit-log-opt/jit-log-noopt/ " LOG, "no jit-log-opt sections"},
        {"printf '[1f] {jit-summary\\nTracing: 3\\n[2f] jit-summary}\\n'", "no jit-log-opt sections"},
        {"grep jit-log " LOG, "only timings"},
        {"gzip <" LOG, "compressed"},
        {"echo hello", "neither a trace"},
    };
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        const char *text = describe_output(cases[k][0]);
        shell_expect_part(text, cases[k][1]);
        shell_expect_part(text, "PYPYLOG=jit-log-opt:");
    }
}

static const char *describe_ops(int count) {
    return describe_output(
        vv_arena_printf(&arena, "echo [i0]; seq %d | sed 's/.*/i& = int_neg(i0)/'; echo 'jump(i0)'", count));
}

static const char *describe_line(int bytes) {
    return describe_output(vv_arena_printf(&arena, "printf '[]\\n%%%ds\\r\\n' 'jump()'", bytes));
}

static void the_limits_are_exact(void **state) {
    (void)state;
    shell_expect_part(describe_ops(VV_MAX_TRACE_OPS), "i100000 = int_neg(i0)\njump(i0)");
    shell_expect_part(describe_ops(VV_MAX_TRACE_OPS + 1), "error 100002: the trace is too long");
    assert_string_equal(describe_line(VV_MAX_LINE_BYTES), "loop \n[]\njump()\n");
    shell_expect_part(describe_line(VV_MAX_LINE_BYTES + 1), "error 2: the line is too long");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_hot_loop_begins_at_the_label_that_the_jump_names),
        cmocka_unit_test(every_real_log_is_read_and_its_floats_are_unknown),
        cmocka_unit_test(encodings_and_layout_change_nothing),
        cmocka_unit_test(a_log_survives_what_else_is_in_the_file),
        cmocka_unit_test(a_lost_or_bad_operation_is_reported_and_hides_no_other_loop),
        cmocka_unit_test(a_log_cut_anywhere_gives_the_whole_loop_or_says_so),
        cmocka_unit_test(the_wrong_kind_of_file_is_named),
        cmocka_unit_test(the_limits_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}
