// The public calls for preambles, bridges, PyPy's further operations, and the caller's own buffer.
#include "oracle/support/bits.h"
#include "tests/support/shell.h"
#include "vecverify_check.h"

#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#include <cmocka.h>

enum { LENGTH = 203, ROOM = 1 << 16 };
#define VALUES(...)                                                                                          \
    (VecverifyValue[]){__VA_ARGS__}, sizeof((VecverifyValue[]){__VA_ARGS__}) / sizeof(VecverifyValue)

static void expect_proved(const VecverifyTrace *trace) {
    VecverifyReport *report = NULL;
    assert_int_equal(vecverify_check_unconfirmed(trace, NULL, 60, NULL, &report), VECVERIFY_OK);
    if (vecverify_report_outcome(report) != VECVERIFY_PROVED || vecverify_report_runs(report) == 0)
        fail_msg("%s", vecverify_report_text(report));
    vecverify_report_free(report);
}

static void expect_same_code(const VecverifyTrace *trace, const char *text) {
    static uint8_t bytes[2][ROOM];
    size_t sizes[2];
    VecverifyTrace *parsed = vecverify_trace_parse(text, strlen(text));
    if (vecverify_trace_error(trace) || vecverify_trace_error(parsed))
        fail_msg("%s", vecverify_trace_error(vecverify_trace_error(trace) ? trace : parsed));
    assert_int_equal(vecverify_compile_into(trace, NULL, bytes[0], ROOM, &sizes[0], NULL), VECVERIFY_OK);
    assert_int_equal(vecverify_compile_into(parsed, NULL, bytes[1], ROOM, &sizes[1], NULL), VECVERIFY_OK);
    assert_int_equal(sizes[0], sizes[1]);
    assert_memory_equal(bytes[0], bytes[1], sizes[0]);
    vecverify_trace_free(parsed);
}

static void expect_text_to_parse_back(const VecverifyTrace *trace) {
    static char text[ROOM];
    assert_in_range(vecverify_trace_text(trace, text, ROOM), 1, ROOM - 1);
    expect_same_code(trace, text);
}

static int64_t run(const VecverifyTrace *trace, const uint64_t *inputs, uint64_t *exit_values) {
    VecverifyCode *code = NULL;
    assert_int_equal(vecverify_compile(trace, NULL, &code), VECVERIFY_OK);
    int64_t exit = vecverify_code_function(code)(inputs, exit_values);
    vecverify_code_free(code);
    return exit;
}

static VecverifyValue with(VecverifyTrace *trace, const char *name, VecverifyValue x, int64_t constant) {
    return vecverify_op2(trace, name, x, vecverify_int(trace, constant));
}

enum { I, N, IN, OUT, STATE };

static void store_and_jump(VecverifyTrace *trace, const VecverifyValue *v, VecverifyValue item,
                           VecverifyValue one) {
    vecverify_store(trace, VECVERIFY_I32, v[OUT], v[I], item);
    vecverify_jump(trace, VALUES(vecverify_op2(trace, "int_add", v[I], one), v[N], v[IN], v[OUT]));
}

static int64_t guard_item(VecverifyTrace *trace, const VecverifyValue *v, const char *test,
                          VecverifyValue item, int64_t limit) {
    VecverifyValue holds = with(trace, test, item, limit);
    return vecverify_guard(trace, "guard_true", &holds, 1,
                           VALUES(v[I], v[N], v[IN], v[OUT], VECVERIFY_NONE, item));
}

/* `if (n < 0) leave; for (i = 0; i < n; i++) out[i] = in[i]`, with an exit each for an item below 10, for one
 * that is 50, and for one above 90. */
static VecverifyTrace *copying_loop(int64_t exits[3], VecverifyValue *one) {
    VecverifyTrace *trace = vecverify_trace_new();
    VecverifyValue v[STATE];
    for (int k = N; k < STATE; k++)
        v[k] = vecverify_input(trace, VECVERIFY_INT);
    v[I] = vecverify_int(trace, 0);
    *one = vecverify_int(trace, 1);
    assert_int_equal(vecverify_guard(trace, "guard_false", VALUES(with(trace, "int_lt", v[N], 0)), NULL, 0),
                     0);
    vecverify_label(trace, v, STATE, v);
    vecverify_guard(trace, "guard_true", VALUES(vecverify_op2(trace, "int_lt", v[I], v[N])), v, 1);
    VecverifyValue item = vecverify_load(trace, VECVERIFY_I32, v[IN], v[I]);
    exits[0] = guard_item(trace, v, "int_ge", item, 10);
    exits[1] = guard_item(trace, v, "int_ne", item, 50);
    exits[2] = guard_item(trace, v, "int_le", item, 90);
    store_and_jump(trace, v, item, *one);
    return trace;
}

static void a_loop_gains_bridges_between_compilations(void **state) {
    int32_t in[LENGTH];
    int32_t out[LENGTH] = {0};
    const uint64_t inputs[] = {LENGTH, (uintptr_t)in, (uintptr_t)out};
    uint64_t left[STATE + 2];
    int64_t exits[3];
    VecverifyValue one = 0;
    VecverifyValue v[STATE + 2];
    (void)state;
    for (int k = 0; k < LENGTH; k++)
        in[k] = (k + 11) % 100;
    VecverifyTrace *trace = copying_loop(exits, &one);
    assert_int_equal(run(trace, (uint64_t[]){UINT64_MAX, 0, 0}, left), 0);
    assert_true(run(trace, inputs, left) == exits[1] && left[I] == 39 && left[STATE + 1] == 50);

    // Two guards share this bridge, which has an exit of its own.
    vecverify_bridge(trace, exits, 2, v, STATE + 2);
    assert_int_equal(v[STATE], VECVERIFY_NONE);
    int64_t at_zero = guard_item(trace, v, "int_ne", v[STATE + 1], 0);
    store_and_jump(trace, v, vecverify_op1(trace, "int_neg", v[STATE + 1]), one);
    assert_true(run(trace, inputs, left) == exits[2] && left[I] == 80 && at_zero == exits[2] + 1);

    vecverify_bridge(trace, (int64_t[]){at_zero, exits[2]}, 2, v, STATE + 2);
    store_and_jump(trace, v, one, one);
    assert_true(run(trace, inputs, left) == 1 && left[I] == LENGTH);
    for (int k = 0; k < LENGTH; k++) {
        int32_t usual = in[k] < 10 || in[k] == 50 ? -in[k] : in[k];
        assert_int_equal(out[k], in[k] == 0 || in[k] > 90 ? 1 : usual);
    }
    expect_text_to_parse_back(trace);
    expect_proved(trace);
    vecverify_trace_free(trace);
}

static void expect_error(VecverifyTrace *trace, VecverifyStatus status, const char *message) {
    assert_int_equal(vecverify_trace_status(trace), status);
    shell_expect_part(vecverify_trace_error(trace), message);
    vecverify_trace_free(trace);
}

static void mistakes_with_parts_are_named(void **state) {
    static const struct {
        int64_t exit;
        size_t count;
        const char *message;
    } bridges[] = {{0, 0, "exit 0: it is the preamble's"},
                   {2, 1, "exit 2: it has another number of values"},
                   {5, 1, "exit 5: no guard leaves by it"},
                   {-1, 1, "exit -1: no guard leaves by it"},
                   {1, 1, "no jump yet"}};
    int64_t exits[3];
    VecverifyValue one = 0;
    VecverifyValue v[STATE + 2];
    (void)state;
    for (size_t k = 0; k < VV_COUNT(bridges); k++) {
        VecverifyTrace *trace = copying_loop(exits, &one);
        vecverify_bridge(trace, &bridges[k].exit, 1, v, bridges[k].count);
        expect_error(trace, VECVERIFY_BAD_TRACE, bridges[k].message);
    }
    const char *const messages[] = {"a value from before",    "the number of values", "one label",
                                    "the inputs come before", "follows the jump",     "has a bridge already"};
    for (size_t k = 0; k < VV_COUNT(messages); k++) {
        VecverifyTrace *trace = copying_loop(exits, &one);
        vecverify_bridge(trace, exits, 1, v, STATE + 2);
        if (k == 5)
            vecverify_jump(trace, v, STATE);
        switch (k) {
        case 0: vecverify_op1(trace, "int_neg", 0); break;
        case 1: vecverify_jump(trace, v, 1); break;
        case 2: vecverify_label(trace, v, 1, v); break;
        case 3: vecverify_input(trace, VECVERIFY_INT); break;
        default: vecverify_bridge(trace, exits, 1, v, STATE + 2); break;
        }
        expect_error(trace, VECVERIFY_BAD_TRACE, messages[k]);
    }
    VecverifyTrace *trace = vecverify_trace_new();
    vecverify_op(trace, "cond_call", VALUES(vecverify_input(trace, VECVERIFY_INT), VECVERIFY_NONE), NULL);
    vecverify_label(trace, NULL, 0, NULL);
    expect_error(trace, VECVERIFY_UNSUPPORTED, "not modelled in a preamble");
}

static void operations_that_are_read_as_others_mean_what_their_text_does(void **state) {
    static const char text[] =
        "[i0, p1, p2, i3]\nguard_gc_type(p1, 77) [i0]\np4 = force_token()\n"
        "i5 = strlen(p1)\ni6 = int_lt(i0, i5)\nguard_true(i6) [i0, p4]\ni7 = strgetitem(p1, i0)\n"
        "i8 = call_i(ConstClass(f), p1, i0, 1, 122, descr=<Calli 8 riii EF=0 OS=27>)\n"
        "i9 = int_add(i7, i8)\ni10 = int_gt(i0, i3)\ncond_call(i10, ConstClass(g), p2, 8)\n"
        "guard_no_exception() [i7]\nstrsetitem(p2, i0, i9)\ni11 = int_add(i0, 1)\njump(i11, p1, p2, i3)\n";
    (void)state;
    VecverifyTrace *t = vecverify_trace_new();
    VecverifyValue i = vecverify_input(t, VECVERIFY_INT);
    VecverifyValue from = vecverify_input(t, VECVERIFY_REF);
    VecverifyValue to = vecverify_input(t, VECVERIFY_REF);
    VecverifyValue room = vecverify_input(t, VECVERIFY_INT);
    vecverify_guard(t, "guard_gc_type", VALUES(from, vecverify_int(t, 77)), &i, 1);
    VecverifyValue token = vecverify_op(t, "force_token", NULL, 0, NULL);
    VecverifyValue in_range = vecverify_op2(t, "int_lt", i, vecverify_op1(t, "strlen", from));
    vecverify_guard(t, "guard_true", &in_range, 1, VALUES(i, token));
    VecverifyValue item = vecverify_op2(t, "strgetitem", from, i);
    VecverifyValue one = vecverify_int(t, 1);
    VecverifyValue is_z =
        vecverify_op(t, "call_i", VALUES(VECVERIFY_NONE, from, i, one, vecverify_int(t, 122)),
                     "<Calli 8 riii EF=0 OS=27>");
    VecverifyValue sum = vecverify_op2(t, "int_add", item, is_z);
    VecverifyValue is_full = vecverify_op2(t, "int_gt", i, room);
    VecverifyValue eight = vecverify_int(t, 8);
    vecverify_op(t, "cond_call", VALUES(is_full, VECVERIFY_NONE, to, eight), NULL);
    assert_int_equal(vecverify_guard(t, "guard_no_exception", NULL, 0, &item, 1), 2);
    vecverify_op(t, "strsetitem", VALUES(to, i, sum), NULL);
    vecverify_jump(t, VALUES(with(t, "int_add", i, 1), from, to, room));
    expect_same_code(t, text);
    expect_text_to_parse_back(t);

    const VecverifyValue expected[] = {to, eight, i, from, to, room, item, sum};
    VecverifyValue values[VV_COUNT(expected)];
    assert_true(vecverify_call_exit(t, 0) == 3 && vecverify_call_exit(t, 1) == -1);
    assert_int_equal(vecverify_exit_values(t, 3, values, VV_COUNT(values)), VV_COUNT(expected));
    assert_memory_equal(values, expected, sizeof expected);
    assert_int_equal(vecverify_exit_values(t, 2, NULL, 0), -1);

    // The bridge's guard takes the call's number, and the token reaches it.
    vecverify_bridge(t, (int64_t[]){0}, 1, &i, 1);
    token = vecverify_op(t, "force_token", NULL, 0, NULL);
    assert_int_equal(vecverify_guard(t, "guard_isnull", &token, 1, &token, 1), 3);
    assert_int_equal(vecverify_jump(t, VALUES(i, token, token, i)), VECVERIFY_OK);
    assert_int_equal(vecverify_call_exit(t, 0), 4);
    uint64_t object = 0;
    uint64_t left[VV_COUNT(expected)];
    assert_true(run(t, (uint64_t[]){0, (uintptr_t)&object, 0, 0, 4711}, left) == 3 && left[0] == 4711);
    expect_proved(t);
    vecverify_trace_free(t);
}

enum { RECENT = 3 };

// Most calls use the values that the last ones gave, so that some traces come out well formed.
static void make_random_call(VecverifyTrace *trace, VvRandom *random, VecverifyValue *v) {
    static const struct {
        const char *name;
        size_t operands;
    } ops[] = {{"int_add", 2},    {"int_lt", 2},     {"strgetitem", 2},        {"force_token", 0},
               {"int_mod", 2},    {"cond_call", 3},  {"cond_call_value_i", 2}, {"strsetitem", 3},
               {"guard_true", 1}, {"guard_true", 1}, {"guard_gc_type", 2},     {"guard_no_exception", 0}};
    VecverifyValue *changed = &v[vv_random_below(random, RECENT)];
    uint32_t kind = vv_random_below(random, VV_COUNT(ops) + 4);
    int64_t exits[] = {vv_random_below(random, 2), vv_random_below(random, 4)};
    if (vv_one_in(random, 40))
        *changed = vv_random_below(random, 24) - 1;
    if (vecverify_trace_status(trace) == VECVERIFY_OK) {
        vecverify_bridge(trace, exits, 1 + vv_one_in(random, 4), v, RECENT);
    } else if (kind == VV_COUNT(ops)) {
        vecverify_label(trace, v, RECENT, v);
    } else if (kind > VV_COUNT(ops)) {
        vecverify_jump(trace, v, RECENT);
    } else if (strncmp(ops[kind].name, "guard", strlen("guard")) == 0) {
        vecverify_guard(trace, ops[kind].name, v, ops[kind].operands, v, RECENT);
    } else {
        VecverifyValue result = vecverify_op(trace, ops[kind].name, v, ops[kind].operands, NULL);
        *changed = result == VECVERIFY_NONE ? *changed : result;
    }
}

static void any_sequence_of_calls_gives_a_loop_or_an_error(void **state) {
    uint32_t with_bridges = 0;
    (void)state;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        VvRandom random = {vv_scramble(seed)};
        VecverifyTrace *trace = vecverify_trace_new();
        VecverifyValue v[RECENT];
        for (int k = 0; k < RECENT; k++)
            v[k] = vecverify_input(trace, VECVERIFY_INT);
        for (uint32_t calls = 0, jumps = 0; calls < 30; calls++) {
            make_random_call(trace, &random, v);
            if (vecverify_trace_error(trace))
                continue;
            with_bridges += ++jumps > 1;
            expect_text_to_parse_back(trace);
        }
        vecverify_trace_free(trace);
    }
    assert_true(with_bridges > 100);
}

static const char FILL[] =
    "[i0, i1, i2]\ni3 = int_lt(i0, i1)\nguard_true(i3) [i0]\n"
    "setarrayitem_raw(i2, i0, i0, descr=<ArrayS 4>)\ni4 = int_add(i0, 1)\njump(i4, i1, i2)\n";

static void code_runs_from_the_buffer_of_the_caller(void **state) {
    (void)state;
    VecverifyTrace *trace = vecverify_trace_parse(FILL, strlen(FILL));
    uint8_t *pages = mmap(NULL, ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint8_t *buffer = pages + VECVERIFY_CODE_ALIGNMENT;
    size_t size = 0;
    VecverifyCode *code = NULL;
    VecverifyCode *mapped = NULL;
    assert_int_equal(vecverify_compile_into(trace, NULL, NULL, 0, &size, NULL), VECVERIFY_BUFFER_TOO_SMALL);
    assert_int_equal(vecverify_compile_into(trace, NULL, buffer, size - 1, &size, &code),
                     VECVERIFY_BUFFER_TOO_SMALL);
    assert_true(!code && buffer[0] == 0);
    assert_int_equal(vecverify_compile_into(trace, NULL, buffer, size, &size, &code), VECVERIFY_OK);
    assert_int_equal(vecverify_compile(trace, NULL, &mapped), VECVERIFY_OK);
    size_t mapped_size = 0;
    assert_memory_equal(vecverify_code_bytes(mapped, &mapped_size), buffer, size);
    assert_true(mapped_size == size && vecverify_code_lanes(code) == vecverify_code_lanes(mapped));

    VecverifyFunction *function = vecverify_code_function(code);
    vecverify_code_free(code);
    vecverify_code_free(mapped);
    vecverify_trace_free(trace);
    assert_int_equal(mprotect(pages, ROOM, PROT_READ | PROT_EXEC), 0);
    int32_t items[LENGTH];
    uint64_t left = 0;
    assert_true(function((uint64_t[]){0, LENGTH, (uintptr_t)items}, &left) == 0 && left == LENGTH);
    for (int k = 0; k < LENGTH; k++)
        assert_int_equal(items[k], k);
    munmap(pages, ROOM);
}

static void the_result_is_described_as_the_command_describes_it(void **state) {
    static char text[ROOM];
    VvArena arena = {0};
    (void)state;
    VecverifyTrace *trace = vecverify_trace_parse(FILL, strlen(FILL));
    size_t length = vecverify_optimized_text(trace, NULL, text, ROOM);
    assert_true(length == strlen(text) && length == vecverify_optimized_text(trace, NULL, NULL, 0));
    shell_expect_part(text, "vec_store(");
    shell_expect_part(shell_run(&arena, "printf '%s' | '%s' opt -", FILL, VECVERIFY_COMMAND).out, text);
    assert_int_equal(vecverify_optimized_text(trace, &(VecverifyOptions){.flags = 1U << 20}, text, ROOM), 0);
    assert_int_equal(vecverify_optimized_text(NULL, NULL, text, ROOM), 0);
    for (uint32_t flags = 0; flags <= VECVERIFY_NO_VECTORIZE; flags++) {
        VecverifyCode *code = NULL;
        assert_int_equal(vecverify_compile(trace, &(VecverifyOptions){.flags = flags}, &code), VECVERIFY_OK);
        assert_true(flags ? vecverify_code_gain(code) == 1 : vecverify_code_gain(code) > 2);
        vecverify_code_free(code);
    }
    vecverify_trace_free(trace);
    vv_arena_release(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_gains_bridges_between_compilations),
        cmocka_unit_test(mistakes_with_parts_are_named),
        cmocka_unit_test(operations_that_are_read_as_others_mean_what_their_text_does),
        cmocka_unit_test(any_sequence_of_calls_gives_a_loop_or_an_error),
        cmocka_unit_test(code_runs_from_the_buffer_of_the_caller),
        cmocka_unit_test(the_result_is_described_as_the_command_describes_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
