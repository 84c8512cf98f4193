// Loops that stay scalar: each result is proved down to its bytes, and its code is run against the
// interpreter.
#include "support/passes.h"
#include "support/seeds.h"
#include "support/shell.h"

#include "fuzz/generate/generate.h"
#include "text/text.h"
#include "unroll/unroll.h"

#include <string.h>

enum { RUNS = 8, NEVER_VECTORIZED = 1000000 };

static VvArena arena;

static VvOptions left_scalar(VvIsa isa) {
    VvOptions options = vv_default_options_for(isa);
    options.cost_threshold = NEVER_VECTORIZED;
    return options;
}

static const VvProgram *loop_in(const char *path) {
    return parsed(&arena, shell_read_file(&arena, path));
}

// The first trace of the unrolled loop, or NULL.
static const VvTrace *step_of(const VvProgram *program) {
    VV_FOR_EACH (trace, program->traces)
        if ((*trace)->witness && (*trace)->name && strcmp((*trace)->name, "unrolled") == 0)
            return *trace;
    return NULL;
}

static VvReport checked(VvProver *prover, const VvProgram *source, VvOptions options,
                        VvConfirmer *confirmer) {
    VvReport report = vv_check(&arena, source,
                               &(VvCheckOptions){.optimizer = &vv_own_optimizer,
                                                 .compile = options,
                                                 .runs = RUNS,
                                                 .prover = prover,
                                                 .confirmer = confirmer});
    if (!vv_is_proved(&report) || report.mismatches || (confirmer && !vv_is_confirmed(&report.confirmation)))
        fail_msg("%s, machine code %s, %u mismatches:\n%s", vv_verdict_name(report.verdict),
                 vv_verdict_name(report.machine_verdict), (unsigned)report.mismatches,
                 vv_program_text(&arena, source));
    return report;
}

static const VvTrace *unrolled_step(VvProver *prover, const char *path) {
    VvConfirmer *confirmer = vv_confirmer_new(NULL);
    VvReport report = checked(prover, loop_in(path), left_scalar(some_isa(1)), confirmer);
    vv_confirmer_free(confirmer);
    const VvTrace *step = step_of(report.compiled.program);
    assert_non_null(step);
    return step;
}

static void small_loops_are_unrolled_and_not_called_vectorized(void **state) {
    uint32_t count = 0;
    for (char **path = shell_files("corpus/scalar/*.trace"); *path; path++) {
        VvReport report = checked(*state, loop_in(*path), left_scalar(some_isa(count++ % 2)), NULL);
        if (!step_of(report.compiled.program) || report.compiled.lanes || report.vector_steps)
            fail_msg("%s", *path);
    }
}

static void a_stride_that_is_not_as_assumed_is_unrolled(void **state) {
    VvReport report =
        checked(*state, loop_in("corpus/ordinary/any_stride_1_f64.trace"), vv_default_options(), NULL);
    const VvTrace *step = step_of(report.compiled.program);
    assert_true(report.compiled.lanes && step);
    assert_int_equal(count_ops(step, VV_INT_MUL), 1);
}

static void only_the_vectorize_pass_unrolls(void **state) {
    (void)state;
    const VvProgram *source = loop_in("corpus/ordinary/histogram_u8.trace");
    for (unsigned passes = 0; passes <= VV_PASS_ALL; passes++) {
        VvOptions options = left_scalar(VV_ISA_SSE41);
        options.passes = passes;
        assert_int_equal(step_of(vv_compile(&arena, source, &options).program) != NULL,
                         (passes & VV_PASS_VECTORIZE) != 0);
    }
}

static void one_count_replaces_the_guards_on_indexes(void **state) {
    const VvTrace *step = unrolled_step(*state, "corpus/kernels/guard_bounds_f64.trace");
    assert_int_equal(count_ops(step, VV_SETARRAYITEM_RAW), 8);
    assert_int_equal(count_ops(step, VV_GUARD_TRUE), 1);
}

static void stored_values_stay_in_registers(void **state) {
    assert_int_equal(
        count_ops(unrolled_step(*state, "corpus/scalar/fibonacci_i32.trace"), VV_GETARRAYITEM_RAW_I), 0);
}

static void a_store_that_may_overlap_ends_forwarding(void **state) {
    const char *text =
        with_edit(&arena, shell_read_file(&arena, "corpus/ordinary/offsets_i64.trace"), "i9 = int_add",
                  "setarrayitem_raw(i2, i0, 0, descr=<ArrayS 8>)\ni9 = int_add");
    const VvTrace *step =
        step_of(checked(*state, parsed(&arena, text), left_scalar(some_isa(1)), NULL).compiled.program);
    assert_int_equal(count_ops(step, VV_GETARRAYITEM_RAW_I), count_ops(step, VV_SETARRAYITEM_RAW));
}

static void invariants_and_the_ticker_leave_the_copies(void **state) {
    const char *text = "[i0, i1, i2, f3, i4]\n"
                       "i5 = int_lt(i0, i1)\n"
                       "guard_true(i5) [i0]\n"
                       "f6 = float_truediv(1.0, f3)\n"
                       "setarrayitem_raw(i2, i0, f6, descr=<ArrayF 8>)\n"
                       "i7 = int_add_ovf(i0, 1)\n"
                       "guard_no_overflow() [i0]\n"
                       "i8 = getfield_raw_i(i4, descr=<FieldS pypysig_long_struct.c_value 0>)\n"
                       "i9 = int_lt(i8, 0)\n"
                       "guard_false(i9) [i7]\n"
                       "jump(i7, i1, i2, f3, i4)\n";
    const VvTrace *step =
        step_of(checked(*state, parsed(&arena, text), left_scalar(some_isa(1)), NULL).compiled.program);
    assert_int_equal(count_ops(step, VV_FLOAT_DIV) + count_ops(step, VV_GUARD_NO_OVERFLOW), 0);
    assert_int_equal(count_ops(step, VV_GETFIELD_RAW_I), 1);
}

// The program is a start, the source, and the unrolled loop. A count of 21 leaves iterations for the source.
static void a_run_may_be_limited(void **state) {
    enum { SOURCE = 1, COUNT = 21 };
    static const char *const paths[] = {"corpus/hostile/search_u8.trace",
                                        "corpus/scalar/fibonacci_i32.trace"};
    for (uint32_t k = 0; k < 2 * VV_COUNT(paths); k++) {
        const VvProgram *source = loop_in(paths[k / 2]);
        VvStepLimit limit = k % 2 ? VV_COUNTED_STEPS : VV_ONE_STEP;
        VvProgram program = {0};
        VvBuilder start = vv_build_trace(&arena, NULL);
        VvBuilder otherwise = vv_build_trace(&arena, NULL);
        VvTrace *loop = vv_copy_trace(&arena, source->traces.items[0]);
        vv_jump_of(loop)->edge->target = SOURCE;
        loop->witness = vv_identity_witness(&arena, loop, loop->input_count);
        vv_add_trace(&arena, &program, start.trace);
        vv_add_trace(&arena, &program, loop);
        VvUnrolling how = {4, limit, vv_add_trace(&arena, &program, otherwise.trace), SOURCE};
        VvRef values[] = {0, 1, 2, 3};
        uint32_t count = loop->input_count + (limit == VV_COUNTED_STEPS);
        for (VvRef input = 0; input < count; input++) {
            vv_add_input(otherwise, VV_INT);
            values[input] =
                input < loop->input_count ? vv_add_input(start, VV_INT) : vv_add_int(start, COUNT);
        }
        vv_add_jump(otherwise, (VvEdge){.target = SOURCE, .arg_count = loop->input_count, .args = values});
        uint32_t first = vv_add_unrolled_loop(vv_study_loop(&arena, source), &program, how);
        vv_add_jump(start, (VvEdge){.target = first, .arg_count = count, .args = values});
        VvProof proof = vv_prove(*state, &arena, source, &program, &(VvProofOptions){0});
        assert_int_equal(proof.verdict, VV_PROVED);
    }
}

static void generated_loops_are_unrolled_rightly(void **state) {
    VvRandom random = seeded();
    uint32_t count = rounds(100);
    uint32_t unrolled = 0;
    uint32_t undecided = 0;
    for (uint32_t k = 0; k < count; k++) {
        uint64_t bytes = vv_random(&random);
        VvReproducer loop = vv_generate(&arena, (const uint8_t *)&bytes, sizeof bytes);
        VvReport report = vv_check(&arena, loop.source,
                                   &(VvCheckOptions){.optimizer = &vv_own_optimizer,
                                                     .compile = left_scalar(some_isa(k % 2)),
                                                     .runs = RUNS,
                                                     .timeout_seconds = 2,
                                                     .prover = *state});
        if (report.mismatches || report.verdict == VV_REFUTED || report.machine_verdict == VV_REFUTED)
            fail_msg("%s", vv_program_text(&arena, loop.source));
        bool is_unrolled = report.compiled.program && step_of(report.compiled.program);
        unrolled += is_unrolled;
        undecided += is_unrolled && !vv_is_proved(&report);
        vv_arena_release(&arena);
    }
    assert_in_range(unrolled, count / 2, count);
    assert_in_range(undecided, 0, count / 30);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_loops_are_unrolled_and_not_called_vectorized),
        cmocka_unit_test(a_stride_that_is_not_as_assumed_is_unrolled),
        cmocka_unit_test(only_the_vectorize_pass_unrolls),
        cmocka_unit_test(one_count_replaces_the_guards_on_indexes),
        cmocka_unit_test(stored_values_stay_in_registers),
        cmocka_unit_test(a_store_that_may_overlap_ends_forwarding),
        cmocka_unit_test(invariants_and_the_ticker_leave_the_copies),
        cmocka_unit_test(a_run_may_be_limited),
        cmocka_unit_test(generated_loops_are_unrolled_rightly),
    };
    int failures = cmocka_run_group_tests(tests, start_prover, stop_prover);
    vv_arena_release(&arena);
    return failures;
}
