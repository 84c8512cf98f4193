// Logs and trace files as people have them. $V is the path of the command.
#include "reader/reader.h"
#include "tests/support/shell.h"

#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define LOG "corpus/pypy/loops/add_f64_for.log"
#define KERNEL "corpus/kernels/axpy_f64.trace"
#define OLD_LOG "corpus/reading/labelless_loop.log"
#define LOG_32 "corpus/reading/pypy_32_bit.log"

static VvArena arena;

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
    char **logs = shell_files("corpus/pypy/{loops,matching}/*.log");
    for (size_t k = 0; logs[k]; k++, vv_arena_release(&arena)) {
        const char *text = describe_file(logs[k]);
        assert_null(strstr(text, "error "));
        assert_true(*text || strstr(logs[k], "fib_recursive"));
    }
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
        "iconv -t UTF-32",
        "iconv -t UTF-16; printf x",
        "printf '\\376\\377'; iconv -t UTF-16BE",
        "sed 's/^/ \\t/; s/, /,\\t/g; s/$/  /; G'",
        "sed 's/$/\\r\\r/'",
        "sed 's/^/\\r/; 2,$s/, /,\\r /'",
        "head -c -1",
        "tr '\\n' '\\r'",
        "sed 's/ /\u00A0/g; s/^/\u200B/'",
        NULL,
    };
    expect_same_after(LOG, filters);
    expect_same_after(KERNEL, filters);
    shell_expect_part(describe_output("sed 's/kernel;/größe𝛼;/' " LOG " | iconv -f UTF-8 -t UTF-16"),
                      "loop größe𝛼;");
    // Some of these surrogate pairs lie across two reads.
    expect_same_after(LOG, (const char *[]){"(yes 𝛼 | head -n 99999; cat) | iconv -f UTF-8 -t UTF-16", NULL});
}

static void carriage_returns_change_no_line_number(void **state) {
    (void)state;
    static const char *const filters[] = {"sed 's/$/\\r/'", "tr '\\n' '\\r'", "sed 's/^#/10%\\r20%\\r#/'",
                                          "printf '10%%\\r20%%\\r'; cat"};
    for (size_t k = 0; k < VV_COUNT(filters); k++)
        shell_expect_part(shell_run(&arena, "(%s) <" LOG " | " VECVERIFY_COMMAND " opt -", filters[k]).out,
                          "-:122");
}

static void a_wrong_encoding_is_named(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"iconv -t UTF-16LE", "UTF-16 without a byte-order mark"},
        {"iconv -t UTF-16BE", "UTF-16 without a byte-order mark"},
        {"printf '\\377\\376\\n\\0\\0\\334'; cat", "error 2: this line is not UTF-16LE"},
    };
    for (size_t k = 0; k < VV_COUNT(cases); k++) {
        shell_expect_part(describe_output(vv_arena_printf(&arena, "(%s) <" LOG, cases[k][0])), cases[k][1]);
        shell_expect_part(describe_output(vv_arena_printf(&arena, "(%s) <" KERNEL, cases[k][0])),
                          cases[k][1]);
    }
}

static void a_log_survives_what_else_is_in_the_file(void **state) {
    (void)state;
    static const char *const filters[] = {
        "echo '[1, 2, 3]'; echo 'import done'; cat; echo 'total = f(3)'",
        "sed 'a step 7: [1.5, 2.5] x = f(3)'",
        "sed 's/^/working.../'",
        "sed 's/^/10%\\r20%\\r/'",
        "head -c 3000000 /dev/zero | tr '\\0' x; echo; cat",
        "sed 's/^\\[[0-9a-f]*\\] .*/\\x1b[1m\\x1b[31m&\\x1b[0m/'",
        "grep -v jit-log-opt",
        "grep -v debug_merge_point",
        NULL,
    };
    expect_same_after(LOG, filters);
}

static void what_a_collector_puts_before_each_line_changes_nothing(void **state) {
    (void)state;
    static const char *const filters[] = {
        "sed 's/^/web-1  | /'",
        "sed 's/^/\\x1b[36mweb_1  |\\x1b[0m /'",
        "sed 's/^/web-1  | /; a db-1   | +1: i1 = int_neg(i0)'",
        "awk '{ printf \"2026-01-02T03:04:05.%07dZ %s\\n\", NR, $0 }'",
        "awk '{ printf \"test\\tRun it\\t2026-01-02T03:04:05.%07dZ %s\\n\", NR, $0 }'",
        "awk '{ print (NR < 150 ? \"Jan 31 23:59:59\" : \"Feb  1 00:00:00\"), $0 }'",
        "sed 's/^/Jan 02 03:04:05 host pypy3[12]: /; a Jan 02 03:04:05 host pypy3[13]: +1: jump()'",
        "awk '{ printf \"[%5d.000001] host pypy3[12]: %s\\n\", NR * 70, $0 }'",
        "sed 's/^/#8 0.512 /'",
        "cat -n",
        "grep -n ''",
        NULL,
    };
    expect_same_after(LOG, filters);
    expect_same_after(OLD_LOG, filters);
    expect_same_after("corpus/reading/untranslated_array.log", filters);
}

static void old_logs_jump_to_a_loop_by_its_number(void **state) {
    (void)state;
    const char *loop = describe_file(OLD_LOG);
    shell_expect_part(loop, "descr=<ArrayS 8>)\ni4 = int_add(i0, 1)\njump(i4, i1, i2)");
    assert_string_equal(describe_output("grep -v jit-log " OLD_LOG), loop);
    assert_string_equal(describe_output("sed 's/Loop 0 : loop/Loop 1 : entry bridge/' " OLD_LOG), "");
    assert_string_equal(
        describe_output("sed 's/opt-loop/opt-bridge/; s/Loop 0 : loop/bridge out of Guard 0/' " OLD_LOG), "");
    shell_expect_part(describe_output("grep -v '^#' " OLD_LOG), "lost its '# Loop N' line");
}

static void the_samples_of_other_spellings_are_proved(void **state) {
    (void)state;
    ShellResult result =
        shell_run(&arena, "cd corpus/reading && \"$V\" guard_with_leading_comma.trace nbsp.trace "
                          "labelless_loop.log untranslated_array.log");
    assert_int_equal(result.status, 0);
    shell_expect_part(result.out, "4 loops: 3 vectorized, 4 proved");
}

// A loop that shows no word size, and after it a bridge with these lines.
static const char *describe_before(const char *lines) {
    const char *log =
        vv_arena_printf(&arena, "%s[1] {jit-log-opt-bridge\n[p0]\n%s\nfinish()\n[2] jit-log-opt-bridge}\n",
                        shell_run(&arena, "sed 's/ArrayS 8/ArrayS 4/' " OLD_LOG).out, lines);
    return describe(vv_open_text_reader(&arena, log, strlen(log)));
}

static void any_sign_of_a_32_bit_vm_refuses_the_loops_before_it_too(void **state) {
    (void)state;
    static const char *const signs[] = {
        "i1 = arraylen_gc(p0, descr=<ArrayP 4>)",
        "p1 = getfield_gc_r(p0, descr=<FieldP T.next 12 pure>)",
        "f1 = getfield_gc_f(p0, descr=<FieldF T.x 12>)",
        "i1 = getfield_gc_i(p0, descr=<FieldS W_IntObject.inst_intval 12>)",
        "i1 = getfield_gc_i(p0, descr=<FieldS tuple2.item0 4>)",
        "i1 = getfield_gc(p0, descr=<SignedFieldDescr T.x 20>)",
        "p1 = getinteriorfield_gc_r(p0, 0, descr=<InteriorFieldDescr <FieldP entry.value 4>>)",
        "p1 = call_r(1, descr=<Callr 4 EF=2>)",
        "f1 = call_f(1, descr=<CallL 8 EF=2>)",
        "p1 = new(descr=<SizeDescr 12>)",
        "label(p0, descr=TargetToken(-1228077368))",
        "guard_class(p0, -1228077368) []",
        "guard_nonnull(p0, descr=<Guard0xb3a8ccd0>) []",
        "[3] jit-log-opt-bridge}\nBACKEND x86",
        "[3] jit-log-opt-bridge}\nLoop 0 (f) has address b7401020 to b7401080",
    };
    for (size_t k = 0; k < VV_COUNT(signs); k++) {
        const char *text = describe_before(signs[k]);
        shell_expect_part(text, "error 3: this log is from a 32-bit VM");
        assert_null(strstr(text, "loop \n"));
    }
    static const char *const near_misses[] = {
        "guard_nonnull(p0, descr=<Guard0x2f34910>) []",
        "guard_nonnull(p0, descr=<Guard0xdeadbeef>) []",
        "guard_nonnull(p0, descr=<Guard0xb3a8ccd0>) []\ni1 = arraylen_gc(p0, descr=<ArrayP 8>)",
        "guard_nonnull(p0, descr=<Guard0xb3a8ccd0>) []\nlabel(p0, descr=TargetToken(139792829524560))",
        "i1 = getfield_gc_i(p0, descr=<FieldS T.c_int 12>)",
        "i1 = getfield_raw_i(p0, descr=<FieldS pair.c_second 4>)",
        "i1 = call_i(1, descr=<Calli 4 EF=2>)",
        "i1 = call_assembler_i(-1228077368, descr=<Loop0>)",
        "debug_merge_point(0, 0, 'descr=<ArrayP 4>')",
        "[3] jit-log-opt-bridge}\nBACKEND arm",
    };
    for (size_t k = 0; k < VV_COUNT(near_misses); k++)
        shell_expect_part(describe_before(near_misses[k]), "loop \n[i0, i1, i2]");
}

static void expect_32_bit_refusal(const char *command) {
    ShellResult result = shell_run(&arena, "%s 2>&1", command);
    assert_int_equal(result.status, 2);
    shell_expect_part(result.out, "32-bit VM");
    assert_null(strstr(result.out, "proved"));
}

static void no_way_of_reading_proves_a_32_bit_loop(void **state) {
    (void)state;
    expect_32_bit_refusal("\"$V\" " LOG_32);
    expect_32_bit_refusal("head -n 11 " LOG_32 " | \"$V\" -");
    expect_32_bit_refusal("sed -n 3,9p " LOG_32 " | \"$V\" -");
    expect_32_bit_refusal("\"$V\" corpus/reading/pointer_array_32bit.trace");
    // The only sign lies far beyond what has been read when the first loop ends.
    shell_run(&arena, "sed 's/0xf6a01/0x/' " LOG_32
                      " >$T/near; (head -n 11 $T/near; seq 100000; tail -n 11 $T/near) >$T/far");
    expect_32_bit_refusal("\"$V\" --loop 0 $T/far");
    expect_32_bit_refusal("cat $T/far | \"$V\" --loop 0 -");
    expect_32_bit_refusal("iconv -t UTF-16 $T/far | tee $T/wide | \"$V\" --loop 0 -");
    expect_32_bit_refusal("\"$V\" --loop 0 $T/wide");
    expect_32_bit_refusal("sed -E 's/(jit-log)-opt/\\1-noopt/; 2s/\\(.*\\)/(pre vectorize)/; "
                          "13s/\\(.*\\)/(post vectorize)/' $T/near | \"$V\" equiv -");
    // Looking ahead loses no line, and a 64-bit VM's loops are its own.
    const char *loop = describe_file(OLD_LOG);
    assert_string_equal(describe_output("cat " OLD_LOG "; seq 100000; cat " OLD_LOG),
                        vv_arena_printf(&arena, "%s%s", loop, loop));
    shell_expect_part(shell_run(&arena, "cat $T/input | \"$V\" -").out, "2 proved");
    shell_expect_part(describe_output("cat " LOG_32 " " LOG), describe_file(LOG));
}

static void a_log_says_whether_it_shows_its_word_size(void **state) {
    (void)state;
    for (int size = 4; size <= 8; size += 4) {
        const char *log = shell_run(&arena, "sed 's/ArrayS 8/ArrayS %d/' " OLD_LOG, size).out;
        VvLoop loop;
        assert_true(vv_read_loop(vv_open_text_reader(&arena, log, strlen(log)), &arena, &loop));
        assert_int_equal(loop.assumes_64_bits, size == 4);
    }
}

static void a_lost_or_bad_operation_is_reported_and_hides_no_other_loop(void **state) {
    (void)state;
    const char *lost = describe_output("sed 's/^+774: .*/garbage/' " LOG);
    shell_expect_part(lost, "loop (unpack_array");
    shell_expect_part(lost, "this line is not an operation");
    const char *bad = describe_output("sed 's/float_add/float_adder/' " LOG "; cat " LOG);
    shell_expect_part(strstr(bad, "did you mean 'float_add'"), "loop kernel;");
    shell_expect_part(describe_output("sed '/^+774/a gaurd_true(i67) []' " LOG), "did you mean 'guard_true'");
    shell_expect_part(describe_output("sed 's/^guard_true/gu\u0430rd_true/; s/ 5 ops/ 0 ops/' " OLD_LOG),
                      "U+0430");
    shell_expect_part(describe_output("sed 's/label(/l\u0430bel(/' " LOG), "U+0430");
    shell_expect_part(describe_output("sed 's/^guard_true.*/garbage/; /^jump/a output' " OLD_LOG),
                      "error 5: this line is not an operation");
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
        {"printf 'x\\0\\nif\\n'", "neither a trace"},
        {"echo hello", "neither a trace"},
    };
    for (size_t k = 0; k < VV_COUNT(cases); k++) {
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

static void input_without_an_end_stops_at_a_limit(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"\"$V\" /dev/zero", "/dev/zero:1:1: error: the line is too long"},
        {"\"$V\" equiv " KERNEL " /dev/zero", "the line is too long"},
        {"tr '\\0' x </dev/zero | \"$V\" -", "the line is too long"},
        {"cat " OLD_LOG " /dev/zero | \"$V\" -", ":10:1: error: the line is too long"},
        {"yes | \"$V\" -", "neither a trace"},
        {"(echo [i0]; yes 'i0 = int_neg(i0)') | \"$V\" -", "the trace is too long"},
    };
    for (size_t k = 0; k < VV_COUNT(cases); k++) {
        ShellResult result = shell_run(&arena, "%s 2>&1", cases[k][0]);
        assert_int_equal(result.status, 2);
        shell_expect_part(result.out, cases[k][1]);
    }
}

int main(void) {
    setenv("V", VECVERIFY_COMMAND, 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_hot_loop_begins_at_the_label_that_the_jump_names),
        cmocka_unit_test(every_real_log_is_read_and_its_floats_are_unknown),
        cmocka_unit_test(encodings_and_layout_change_nothing),
        cmocka_unit_test(carriage_returns_change_no_line_number),
        cmocka_unit_test(a_wrong_encoding_is_named),
        cmocka_unit_test(a_log_survives_what_else_is_in_the_file),
        cmocka_unit_test(what_a_collector_puts_before_each_line_changes_nothing),
        cmocka_unit_test(old_logs_jump_to_a_loop_by_its_number),
        cmocka_unit_test(the_samples_of_other_spellings_are_proved),
        cmocka_unit_test(any_sign_of_a_32_bit_vm_refuses_the_loops_before_it_too),
        cmocka_unit_test(no_way_of_reading_proves_a_32_bit_loop),
        cmocka_unit_test(a_log_says_whether_it_shows_its_word_size),
        cmocka_unit_test(a_lost_or_bad_operation_is_reported_and_hides_no_other_loop),
        cmocka_unit_test(a_log_cut_anywhere_gives_the_whole_loop_or_says_so),
        cmocka_unit_test(the_wrong_kind_of_file_is_named),
        cmocka_unit_test(the_limits_are_exact),
        cmocka_unit_test(input_without_an_end_stops_at_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
