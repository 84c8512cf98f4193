// PyPy's operations that are read as others, against values worked out from PyPy's own definitions.
#include "oracle/run/interpret.h"
#include "reader/pairs.h"
#include "tests/support/passes.h"
#include "tests/support/shell.h"
#include "text/text.h"

#include <string.h>

#define V VECVERIFY_COMMAND " "
#define STRING UINT64_C(0x7000)
#define SLICE_IS(operands) "i2 = call_i(ConstClass(f), i0, " operands ", descr=<Calli 8 riii EF=0 OS=27>)"
#define STRING_IS(operand) "i2 = call_i(ConstClass(f), i0, " operand ", descr=<Calli 8 ri EF=0 OS=29>)"

static VvArena arena;

static int release(void **state) {
    vv_arena_release(&arena);
    return stop_prover(state);
}

// Fails the test unless the printed program prints alike once it is parsed again.
static VvProgram *printed_and_parsed(const char *text) {
    const char *printed = vv_program_text(&arena, parsed(&arena, text));
    VvProgram *program = parsed(&arena, printed);
    assert_string_equal(vv_program_text(&arena, program), printed);
    return program;
}

// Runs `body` once, and leaves with i2. The only memory is an object at STRING: a type id of 77 with flags
// above it, a hash, a length, and just so many bytes.
static VvRun run_once(const char *body, uint64_t first, uint64_t second, const char *bytes) {
    const char *text = vv_arena_printf(&arena, "[i0, i1]\n%s\nguard_true(0) [i2]\njump(i0, i1)\n", body);
    const uint64_t header[] = {UINT64_C(0x500000000) + 77, 12345, strlen(bytes)};
    VvInput *input = vv_new_input(&arena, 2);
    input->words[0] = first;
    input->words[1] = second;
    vv_add_range(&arena, input, STRING, header, sizeof header);
    if (*bytes)
        vv_add_range(&arena, input, STRING + sizeof header, bytes, (uint32_t)strlen(bytes));
    VvProgram *program = printed_and_parsed(text);
    assert_int_equal(vv_input_words(program), 2);
    VvRun run = vv_interpret(&arena, program, input, (VvRunOptions){0});
    if (run.ending != VV_ENDING_EXIT)
        fail_msg("%s: %s", body, run.fault);
    return run;
}

static void strings_are_read_as_pypy_lays_them_out(void **state) {
    static const struct {
        const char *body;
        uint64_t operand;
        const char *bytes;
        uint64_t result;
    } rows[] = {
        {"i2 = strlen(i0)", 0, "abc", 3},
        {"i2 = unicodelen(i0)", 0, "abcd", 4},
        {"i2 = strgetitem(i0, i1)", 2, "ab\xE9", 0xE9},
        {"i2 = unicodegetitem(i0, i1)", 1, "abcd\x01\x02\x03\x84", 0x84030201},
        {"strsetitem(i0, 1, i1)\ni2 = gc_load_indexed_i(i0, 0, 1, 24, 4)", 0x178, "abcd", 0x64637861},
        {"unicodesetitem(i0, 1, i1)\ni2 = strgetitem(i0, 7)", 0x7F000000, "abcdefgh", 0x7F},
        {SLICE_IS("i1, 1, 98"), 1, "abc", 1},
        {SLICE_IS("i1, 1, 98"), 2, "abc", 0},
        {SLICE_IS("1, 1, i1"), 0x162, "abc", 1},
        {SLICE_IS("1, i1, 98"), 1, "abc", 1},
        {SLICE_IS("1, i1, 98"), 2, "abc", 0},
        // With another length, the call reads no character. The length's own byte is none either.
        {SLICE_IS("5000, i1, 3"), 0, "abc", 0},
        {SLICE_IS("5000, 2, 98"), 0, "abc", 0},
        {STRING_IS("i1"), 'a', "a", 1},
        {STRING_IS("i1"), 'b', "a", 0},
        {STRING_IS("i1"), 'a', "aa", 0},
        {STRING_IS("i1"), 0, "", 0},
    };
    (void)state;
    for (size_t k = 0; k < VV_COUNT(rows); k++)
        assert_int_equal(run_once(rows[k].body, STRING, rows[k].operand, rows[k].bytes).values[0],
                         rows[k].result);
}

static int64_t result_of_call(int special, int64_t x, int64_t y) {
    const char *call =
        vv_arena_printf(&arena, "i2 = call_i(ConstClass(f), i0, i1, descr=<Calli 8 ii EF=0 OS=%d>)", special);
    return (int64_t)run_once(call, (uint64_t)x, (uint64_t)y, "").values[0];
}

static void division_rounds_down_as_in_python(void **state) {
    static const int64_t edges[] = {INT64_MIN, INT64_MIN + 1, -7, -2, -1, 0, 1, 2, 6, 7, INT64_MAX};
    (void)state;
    for (size_t k = 0; k < VV_COUNT(edges) * VV_COUNT(edges); k++) {
        int64_t x = edges[k / VV_COUNT(edges)];
        int64_t y = edges[k % VV_COUNT(edges)];
        if (y == 0)
            continue;
        assert_int_equal(result_of_call(13, x, y), (uint64_t)x / (uint64_t)y);
        assert_int_equal(result_of_call(15, x, y), (uint64_t)x % (uint64_t)y);
        if (x == INT64_MIN && y == -1)
            continue;
        bool is_rounded_up = x % y != 0 && (x < 0) != (y < 0);
        assert_int_equal(result_of_call(12, x, y), x / y - is_rounded_up);
        assert_int_equal(result_of_call(14, x, y), x % y + (is_rounded_up ? y : 0));
    }
}

static void pure_calls_and_hints_have_their_meanings(void **state) {
#define CALL(operands)                                                                                       \
    "f3 = call_f(ConstClass" operands ", descr=<Callf 8 f EF=0>)\ni2 = cast_float_to_int(f3)"
    static const struct {
        const char *body;
        int64_t result;
    } rows[] = {
        {CALL("(floor), -2.5"), -3},
        {CALL("(ceil), 2.25"), 3},
        {CALL("(copysign), 4.0, -0.0"), -4},
        {CALL("(copysign), -4.0, 1.0"), 4},
        {"i2 = int_between(5, i0, i1)", 1},
        {"i2 = int_between(6, i0, i1)", 0},
        {"i2 = int_between(i0, i1, 9)", 0},
        {"p3 = cast_int_to_ptr(i1)\nkeepalive(p3)\nrecord_exact_value_i(i1, 1)\ni2 = cast_ptr_to_int(p3)", 9},
    };
#undef CALL
    (void)state;
    for (size_t k = 0; k < VV_COUNT(rows); k++)
        assert_int_equal(run_once(rows[k].body, 5, 9, "").values[0], rows[k].result);
}

static void a_type_id_has_four_bytes(void **state) {
    (void)state;
    assert_int_equal(run_once("i2 = same_as_i(i1)\nguard_gc_type(i0, 77) []", STRING, 0, "").exit, 1);
    assert_int_equal(run_once("i2 = same_as_i(i1)\nguard_gc_type(i0, 65613) []", STRING, 0, "").exit, 0);
}

static void every_force_token_is_one_input_in_order_of_first_use(void **state) {
    (void)state;
    VvProgram *program =
        parsed(&arena, "[i0]\nguard_nonnull(ConstPtr(a)) []\np1 = force_token()\n"
                       "p2 = force_token()\nguard_true(0) [p1, p2, ConstPtr(b)]\njump(i0)\n");
    VvInput *input = vv_new_input(&arena, 4);
    assert_int_equal(vv_input_words(program), 4);
    memcpy(input->words, (uint64_t[]){10, 11, 12, 13}, 4 * sizeof(uint64_t));
    VvRun run = vv_interpret(&arena, program, input, (VvRunOptions){0});
    assert_memory_equal(run.values, ((uint64_t[]){12, 12, 13}), 3 * sizeof(uint64_t));
}

#define CALLING_LOOP                                                                                         \
    "[i0, i1, i2, i3]\n"                                                                                     \
    "i4 = int_lt(i0, i1)\n"                                                                                  \
    "guard_true(i4) [i0]\n"                                                                                  \
    "i5 = int_add(i0, 1)\n"                                                                                  \
    "i6 = int_mul(i0, i3)\n"                                                                                 \
    "i7 = int_eq(i5, i2)\n"                                                                                  \
    "cond_call(i7, ConstClass(grow), i5, 9, descr=<Callv 0 ii EF=5>)\n"                                      \
    "guard_no_exception() [i6]\n"                                                                            \
    "guard_nonnull(ConstPtr(a)) []\n"                                                                        \
    "jump(i5, i1, i2, 7)\n"

static void a_conditional_call_leaves_with_what_the_iteration_still_needs(void **state) {
    const char *text = vv_program_text(&arena, printed_and_parsed(CALLING_LOOP));
    shell_expect_part(text, "[i0, i1, i2, i3, p4]\n");
    shell_expect_part(text, "guard_false(i8) [i6, 9, i1, i2, i6, i7] -> exit 3\n");
    shell_expect_part(text, "guard_nonnull(p4) [] -> exit 2\n");
    assert_null(strstr(text, "exit 1"));
    VvOptions options = vv_default_options();
    judged(&arena, *state, parsed(&arena, CALLING_LOOP), &options, 32);

    text = vv_program_text(&arena, parsed(&arena, "[p0, i1]\np2 = cond_call_value_r(p0, ConstClass(f), i1)\n"
                                                  "guard_true(i1) [p2]\njump(p2, 1)\n"));
    shell_expect_part(text, "guard_true(p0) [i1, i1] -> exit 1\n  p2 = same_as_r(p0)\n");
}

static void a_conditional_call_is_numbered_after_the_guards_of_bridges(void **state) {
    (void)state;
    const char *text = "trace 0:\n[i0]\ncond_call(i0, 1)\nguard_true(i0) [i0] -> trace 1\n"
                       "jump(i0) -> trace 0 after 1\n"
                       "trace 1:\n[i0]\np1 = force_token()\ncond_call(p1, 1)\nguard_true(i0) [] -> exit 4\n"
                       "jump(i0) -> trace 0 after 1\n";
    const char *printed = vv_program_text(&arena, printed_and_parsed(text));
    shell_expect_part(printed, "guard_false(i0) [i0] -> exit 5\n  guard_true(i0) [i0, p1] -> trace 1\n");
    shell_expect_part(printed, "guard_false(p2) [i0] -> exit 6\n");
}

static void a_call_that_may_raise_is_not_modelled(void **state) {
    static const char *const rows[][2] = {
        {"guard_no_exception() []", "guard_no_exception"},
        {"cond_call(i0, 1)\ncall_n(2)\nguard_no_exception() []", "call_n, guard_no_exception"},
        {"f1 = call_f(ConstClass(floor), 1.5, descr=<Callf 8 f EF=2>)", "call_f"},
        {"cond_call(i0, 1)\nlabel(i0)", "cond_call"},
        {"i1 = call_i(1, i0, i0, descr=<Calli 8 ri EF=0 OS=290>)", "call_i"},
        {"i1 = call_i(1, i0, descr=<Calli 8 r EF=0 OS=29>)", "call_i"},
    };
    (void)state;
    for (size_t k = 0; k < VV_COUNT(rows); k++) {
        const char *text = vv_arena_printf(&arena, "[i0]\n%s\njump(i0)\n", rows[k][0]);
        assert_string_equal(vv_unmodelled_text(&arena, printed_and_parsed(text)), rows[k][1]);
    }
}

static void equiv_does_not_take_one_called_function_for_another(void **state) {
    (void)state;
    VvLoop before = {.program = parsed(&arena, "[i0]\ncond_call(i0, ConstClass(f))\njump(i0)\n")};
    VvPair pair = vv_parse_after(&arena, before, "[i0]\ncond_call(i0, ConstClass(g))\njump(i0)\n");
    assert_non_null(vv_first_unmodelled(pair.after));
    assert_string_equal(vv_unmodelled_text(&arena, pair.after), "cond_call");
}

static void exits_that_grow_with_the_square_of_the_text_are_an_error(void **state) {
    (void)state;
    ShellResult result =
        shell_run(&arena, "(echo '[i0]'; seq 2000 | sed 's/.*/i& = int_neg(i0)\\ncond_call(i0, 1)/'; "
                          "seq 2000 | sed 's/.*/guard_true(i&) []/'; echo 'jump(i0)') | " V "opt -");
    assert_int_equal(result.status, 2);
    shell_expect_part(result.err, "the exits of conditional calls are too wide");
}

static void real_loops_with_these_operations_are_vectorized_and_proved(void **state) {
    (void)state;
    ShellResult result = shell_run(&arena, "cd corpus/pypy/idioms; " V "--no-confirm --runs 16 --isa sse4.1 "
                                           "inlined_call.log bytes_index.log bytes_iter.log str_find.log");
    assert_int_equal(result.status, 0);
    shell_expect_part(result.out, "4 loops: 4 vectorized, 4 proved\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strings_are_read_as_pypy_lays_them_out),
        cmocka_unit_test(division_rounds_down_as_in_python),
        cmocka_unit_test(pure_calls_and_hints_have_their_meanings),
        cmocka_unit_test(a_type_id_has_four_bytes),
        cmocka_unit_test(every_force_token_is_one_input_in_order_of_first_use),
        cmocka_unit_test(a_conditional_call_leaves_with_what_the_iteration_still_needs),
        cmocka_unit_test(a_conditional_call_is_numbered_after_the_guards_of_bridges),
        cmocka_unit_test(a_call_that_may_raise_is_not_modelled),
        cmocka_unit_test(equiv_does_not_take_one_called_function_for_another),
        cmocka_unit_test(exits_that_grow_with_the_square_of_the_text_are_an_error),
        cmocka_unit_test(real_loops_with_these_operations_are_vectorized_and_proved),
    };
    return cmocka_run_group_tests(tests, start_prover, release);
}
