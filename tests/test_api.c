// The public libraries' calls. malloc is wrapped by the linker, so that any allocation can be made to fail.
#include "oracle/run/native.h"
#include "tests/support/shell.h"
#include "vecverify_check.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { LENGTH = 1003, THREADS = 4 };

static _Thread_local int allocations_until_failure = -1;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
void *__real_malloc(size_t size);
void *__wrap_malloc(size_t size) {
    return allocations_until_failure >= 0 && allocations_until_failure-- == 0 ? NULL : __real_malloc(size);
}
// NOLINTEND(bugprone-reserved-identifier)

// for (; i < n; i++) out[i] = in[i] + 3, on 16-bit items.
static VecverifyTrace *build_loop(void) {
    VecverifyTrace *trace = vecverify_trace_new();
    VecverifyValue v[4];
    for (int k = 0; k < 4; k++)
        v[k] = vecverify_input(trace, VECVERIFY_INT);
    VecverifyValue in_range = vecverify_op2(trace, "int_lt", v[0], v[1]);
    vecverify_guard(trace, "guard_true", &in_range, 1, (VecverifyValue[]){v[0], VECVERIFY_NONE}, 2);
    VecverifyValue item = vecverify_load(trace, VECVERIFY_I16, v[2], v[0]);
    vecverify_store(trace, VECVERIFY_I16, v[3], v[0],
                    vecverify_op2(trace, "int_add", item, vecverify_int(trace, 3)));
    v[0] = vecverify_op2(trace, "int_add", v[0], vecverify_int(trace, 1));
    vecverify_jump(trace, v, 4);
    return trace;
}

static bool runs_correctly(const VecverifyCode *code) {
    int16_t in[LENGTH];
    int16_t out[LENGTH + 1] = {0};
    for (int k = 0; k < LENGTH; k++)
        in[k] = (int16_t)(k - 500);
    uint64_t values[2] = {1, 1};
    bool is_right =
        vecverify_code_function(code)((uint64_t[]){0, LENGTH, (uintptr_t)in, (uintptr_t)out}, values) == 0;
    for (int k = 0; k < LENGTH; k++)
        is_right &= out[k] == k - 497;
    return is_right && out[LENGTH] == 0 && values[0] == LENGTH && values[1] == 0;
}

static void expect_read_only_code(const VecverifyCode *code) {
    size_t size = 0;
    uintptr_t address = (uintptr_t)vecverify_code_bytes(code, &size);
    FILE *maps = fopen("/proc/self/maps", "r");
    int found = 0;
    for (char line[4096], *rest = NULL; fgets(line, sizeof line, maps);) {
        uintptr_t start = strtoull(line, &rest, 16);
        uintptr_t end = strtoull(rest + 1, &rest, 16);
        found += start <= address && address + size <= end && strncmp(rest, " r-x", 4) == 0;
    }
    fclose(maps);
    assert_int_equal(found, 1);
}

static void a_built_loop_is_vectorized_and_outlives_its_trace(void **state) {
    (void)state;
    VecverifyTrace *trace = build_loop();
    VecverifyCode *vector = NULL;
    VecverifyCode *scalar = NULL;
    assert_null(vecverify_trace_error(trace));
    assert_int_equal(vecverify_compile(trace, NULL, &vector), VECVERIFY_OK);
    VecverifyOptions options = {.isa = VECVERIFY_SSE41, .flags = VECVERIFY_NO_VECTORIZE};
    assert_int_equal(vecverify_compile(trace, &options, &scalar), VECVERIFY_OK);
    vecverify_trace_free(trace);
    assert_true(runs_correctly(vector) && runs_correctly(scalar));
    assert_true(vecverify_code_lanes(vector) >= 8 && !vecverify_code_refusal(vector));
    assert_int_equal(vecverify_code_lanes(scalar), 0);
    shell_expect_part(vecverify_code_refusal(scalar), "disabled");
    assert_true(vecverify_code_input_words(vector) == 4 && vecverify_code_exit_words(vector) == 2);
    expect_read_only_code(vector);
    vecverify_code_free(vector);
    vecverify_code_free(scalar);
}

static void each_instruction_set_runs_or_is_refused(void **state) {
    (void)state;
    static const VecverifyIsa isas[] = {[VV_ISA_SSE41] = VECVERIFY_SSE41,
                                        [VV_ISA_AVX2] = VECVERIFY_AVX2,
                                        [VV_ISA_AVX512] = VECVERIFY_AVX512,
                                        [VV_ISA_AVX512_VBMI] = VECVERIFY_AVX512_VBMI};
    VecverifyTrace *trace = build_loop();
    for (VvIsa isa = VV_ISA_SSE41; isa < VV_COUNT(isas); isa++) {
        VecverifyCode *code = NULL;
        VecverifyStatus status = vecverify_compile(trace, &(VecverifyOptions){.isa = isas[isa]}, &code);
        assert_int_equal(status, vv_runner_supports(isa) ? VECVERIFY_OK : VECVERIFY_CANNOT_EXECUTE);
        assert_true(!code || (runs_correctly(code) && vecverify_code_lanes(code) > 0));
        vecverify_code_free(code);
    }
    vecverify_trace_free(trace);
}

static bool same_bytes(const VecverifyCode *a, const VecverifyCode *b) {
    size_t a_size = 0;
    size_t b_size = 0;
    const uint8_t *a_bytes = vecverify_code_bytes(a, &a_size);
    const uint8_t *b_bytes = vecverify_code_bytes(b, &b_size);
    return a_size == b_size && memcmp(a_bytes, b_bytes, a_size) == 0;
}

static void its_text_compiles_to_the_same_bytes(void **state) {
    (void)state;
    char text[1000];
    VecverifyTrace *traces[2] = {build_loop()};
    VecverifyCode *codes[2];
    size_t length = vecverify_trace_text(traces[0], text, sizeof text);
    assert_int_equal(length, vecverify_trace_text(traces[0], NULL, 0));
    shell_expect_part(text, "guard_true(i4) [i0, None]\n");
    traces[1] = vecverify_trace_parse(text, length);
    for (int k = 0; k < 2; k++)
        assert_int_equal(vecverify_compile(traces[k], NULL, &codes[k]), VECVERIFY_OK);
    assert_true(same_bytes(codes[0], codes[1]));
    for (int k = 0; k < 2; k++) {
        vecverify_code_free(codes[k]);
        vecverify_trace_free(traces[k]);
    }
}

static void expect_refusal(VecverifyTrace *trace, VecverifyStatus status, const char *message) {
    VecverifyCode *code = NULL;
    assert_int_equal(vecverify_compile(trace, NULL, &code), status);
    assert_null(code);
    shell_expect_part(vecverify_trace_error(trace), message);
    vecverify_trace_free(trace);
}

static VecverifyTrace *with_op(const char *name, VecverifyValue x, VecverifyValue y) {
    VecverifyTrace *trace = vecverify_trace_new();
    VecverifyValue input = vecverify_input(trace, VECVERIFY_INT);
    assert_int_equal(vecverify_op2(trace, name, x, y), VECVERIFY_NONE);
    assert_int_equal(vecverify_guard(trace, "guard_true", &input, 1, NULL, 0), -1);
    assert_int_not_equal(vecverify_jump(trace, &input, 1), VECVERIFY_OK);
    return trace;
}

static void the_first_mistake_is_kept(void **state) {
    (void)state;
    expect_refusal(with_op("int_ad", 0, 0), VECVERIFY_BAD_TRACE, "did you mean 'int_add'");
    expect_refusal(with_op(NULL, 0, 0), VECVERIFY_BAD_TRACE, "no such operation");
    expect_refusal(with_op("int_add", 0, 77), VECVERIFY_BAD_TRACE, "not a value of this trace");
    expect_refusal(with_op("int_neg", 0, 0), VECVERIFY_BAD_TRACE, "number of operands");
    expect_refusal(with_op("float_add", 0, 0), VECVERIFY_BAD_TRACE, "expected a float");
    expect_refusal(with_op("int_signext", 0, 0), VECVERIFY_BAD_TRACE, "integer constant");
    expect_refusal(with_op("raw_load_i", 0, 0), VECVERIFY_BAD_TRACE, "array descr");
    expect_refusal(with_op("guard_value", 0, 0), VECVERIFY_BAD_TRACE, "vecverify_guard adds guards");
    expect_refusal(with_op("call_i", 0, 0), VECVERIFY_UNSUPPORTED, "call_i is not modelled");
    expect_refusal(vecverify_trace_new(), VECVERIFY_BAD_TRACE, "no jump yet");
    expect_refusal(vecverify_trace_parse("[i0]\njump(i1)", 13), VECVERIFY_BAD_TRACE,
                   "2:6: 'i1' is not defined");
    expect_refusal(NULL, VECVERIFY_NO_MEMORY, "out of memory");

    VecverifyTrace *trace = vecverify_trace_new();
    VecverifyValue constant = vecverify_float(trace, 1.5);
    vecverify_jump(trace, &constant, 1);
    expect_refusal(trace, VECVERIFY_BAD_TRACE, "jump: the number of values");
    trace = build_loop();
    VecverifyCode *code = NULL;
    assert_int_equal(vecverify_compile(trace, &(VecverifyOptions){.flags = 1U << 20}, &code),
                     VECVERIFY_BAD_OPTIONS);
    vecverify_int(trace, 1);
    expect_refusal(trace, VECVERIFY_BAD_TRACE, "nothing may follow the jump");
}

static VecverifyTrace *build_with_bridge(void) {
    VecverifyTrace *trace = build_loop();
    VecverifyValue v[2];
    vecverify_bridge(trace, (int64_t[]){0}, 1, v, 2);
    VecverifyValue token = vecverify_op(trace, "force_token", NULL, 0, NULL);
    vecverify_jump(trace, (VecverifyValue[]){v[0], v[0], token, token}, 4);
    return trace;
}

static void each_failed_allocation_is_returned(void **state) {
    (void)state;
    VvArena arena = {0};
    const char *text = shell_read_file(&arena, "corpus/kernels/gray_u8.trace");
    VecverifyTrace *(*const builders[])(void) = {build_loop, build_with_bridge, NULL};
    for (size_t k = 0; k < sizeof builders / sizeof *builders; k++) {
        int failures = 0;
        for (bool has_failed = true; has_failed; failures += has_failed) {
            allocations_until_failure = failures;
            VecverifyTrace *trace = builders[k] ? builders[k]() : vecverify_trace_parse(text, strlen(text));
            VecverifyCode *code = NULL;
            VecverifyStatus status = vecverify_compile(trace, NULL, &code);
            has_failed = allocations_until_failure < 0;
            allocations_until_failure = -1;
            assert_int_equal(status, has_failed ? VECVERIFY_NO_MEMORY : VECVERIFY_OK);
            assert_int_equal(code == NULL, has_failed);
            vecverify_code_free(code);
            vecverify_trace_free(trace);
        }
        assert_true(failures >= 3);
    }
    vv_arena_release(&arena);
}

// Returns its argument, a shared trace, if all went well.
static void *compile_repeatedly(void *shared) {
    bool is_right = true;
    for (int round = 0; round < 50 && is_right; round++) {
        VecverifyTrace *own = build_loop();
        VecverifyCode *a = NULL;
        VecverifyCode *b = NULL;
        is_right = vecverify_compile(shared, NULL, &a) == VECVERIFY_OK &&
                   vecverify_compile(own, NULL, &b) == VECVERIFY_OK && same_bytes(a, b) && runs_correctly(a);
        vecverify_code_free(a);
        vecverify_code_free(b);
        vecverify_trace_free(own);
    }
    VecverifyReport *report = NULL;
    is_right = is_right && vecverify_check(shared, NULL, 0, NULL, &report) == VECVERIFY_OK &&
               vecverify_report_outcome(report) == VECVERIFY_PROVED &&
               vecverify_report_vector_steps(report) > 0;
    vecverify_report_free(report);
    return is_right ? shared : NULL;
}

static void threads_compile_and_check_at_once(void **state) {
    (void)state;
    VecverifyTrace *shared = build_loop();
    pthread_t threads[THREADS];
    for (int k = 0; k < THREADS; k++)
        assert_int_equal(pthread_create(&threads[k], NULL, compile_repeatedly, shared), 0);
    for (int k = 0; k < THREADS; k++) {
        void *result = NULL;
        pthread_join(threads[k], &result);
        assert_ptr_equal(result, shared);
    }
    vecverify_trace_free(shared);
}

static void the_checker_does_not_call_a_timeout_a_proof(void **state) {
    (void)state;
    VvArena arena = {0};
    const char *text = shell_read_file(&arena, "corpus/kernels/average_u8.trace");
    VecverifyTrace *trace = vecverify_trace_parse(text, strlen(text));
    vv_arena_release(&arena);
    VecverifyReport *report = NULL;
    assert_int_equal(vecverify_check(trace, NULL, 1e-9, NULL, &report), VECVERIFY_OK);
    assert_int_equal(vecverify_report_outcome(report), VECVERIFY_UNDECIDED);
    shell_expect_part(vecverify_report_text(report), "unknown, 0 of ");
    assert_null(vecverify_report_reproducer(report));
    vecverify_report_free(report);
    vecverify_trace_free(trace);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_built_loop_is_vectorized_and_outlives_its_trace),
        cmocka_unit_test(each_instruction_set_runs_or_is_refused),
        cmocka_unit_test(its_text_compiles_to_the_same_bytes),
        cmocka_unit_test(the_first_mistake_is_kept),
        cmocka_unit_test(each_failed_allocation_is_returned),
        cmocka_unit_test(threads_compile_and_check_at_once),
        cmocka_unit_test(the_checker_does_not_call_a_timeout_a_proof),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
