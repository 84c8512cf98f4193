// How the answers of the proofs and the runs make a verdict. A prover that gives a fixed answer stands in for
// the real one where that could never give the answer needed.
#include "oracle/check/repeats.h"
#include "oracle/check/replay.h"
#include "oracle/symbolic/solver.h"
#include "support/passes.h"
#include "vecverify_check.h"

#include <string.h>

static VvArena arena;

static const char count_up[] = "[i0, i1]\ni2 = int_lt(i0, i1)\nguard_true(i2) [i0]\n"
                               "i3 = int_add(i0, 1)\njump(i3, i1)\n";

static VvVerdict fixed_answer;
static VvRecords fixed_records;

static VvProof give_fixed_answer(VvProver *prover, VvArena *unused, const VvProgram *source,
                                 const VvProgram *program, const VvProofOptions *options) {
    (void)prover, (void)unused, (void)source, (void)program, (void)options;
    return (VvProof){.verdict = fixed_answer,
                     .detail = fixed_answer == VV_PROVED ? NULL : "no reason",
                     .records = fixed_records};
}

static VvCompiled compiled_from(const char *text) {
    return vv_compile(&arena, parsed(&arena, text), &(VvOptions){.isa = VV_ISA_SSE41});
}

static VvReport judged_with(VvVerdict answer, VvCompiled given, VvCheckOptions options) {
    static const VvOptimizer stand_in = {.prove = give_fixed_answer};
    fixed_answer = answer;
    options.optimizer = &stand_in;
    return vv_check_given(&arena, parsed(&arena, count_up), &given, &options);
}

static void code_is_proved_only_if_its_program_is(void **state) {
    (void)state;
    VvReport report = judged_with(VV_PROVED, compiled_from(count_up), (VvCheckOptions){0});
    assert_true(vv_is_proved(&report) && report.machine_verdict == VV_PROVED);
    report = judged_with(VV_UNKNOWN, compiled_from(count_up), (VvCheckOptions){0});
    assert_false(vv_is_proved(&report));
    assert_int_equal(report.machine_verdict, VV_UNKNOWN);
}

static void a_loop_is_not_proved_unless_the_given_code_is(void **state) {
    static const uint8_t trap[] = {0x0F, 0x0B};
    (void)state;
    VvReport report = judged_with(VV_PROVED, compiled_from(count_up),
                                  (VvCheckOptions){.code = trap, .code_size = sizeof trap});
    assert_false(vv_is_proved(&report));
    assert_true(report.verdict == VV_PROVED && report.machine_verdict == VV_UNKNOWN);
}

static void a_run_that_differs_overrules_a_proof(void **state) {
    (void)state;
    VvCompiled wrong = compiled_from(with_edit(&arena, count_up, "[i0]", "[7]"));
    VvReport report = judged_with(VV_PROVED, wrong, (VvCheckOptions){0});
    assert_true(report.verdict == VV_REFUTED && report.proof_contradicted && vv_is_wrong(&report));
    assert_int_not_equal(report.machine_verdict, VV_PROVED);
}

// With a proof of the program whose one step says that 1 equals `number`.
static VvReport confirmed_with(uint64_t number) {
    VvSteps *steps = VV_NEW(&arena, VvSteps, 1);
    steps->arena = &arena;
    vv_begin_step(steps);
    vv_conclude(steps, vv_equality(vv_raw_constant(steps, 1), vv_raw_constant(steps, number)), false);
    *VV_PUSH(&arena, fixed_records) = steps;
    VvConfirmer *confirmer = vv_confirmer_new(NULL);
    VvReport report =
        judged_with(VV_PROVED, compiled_from(count_up), (VvCheckOptions){.confirmer = confirmer});
    vv_confirmer_free(confirmer);
    fixed_records = (VvRecords){0};
    return report;
}

static void a_refuted_step_undoes_both_proofs(void **state) {
    (void)state;
    VvReport report = confirmed_with(2);
    assert_true(vv_is_wrong(&report));
    assert_true(report.verdict == VV_UNKNOWN && report.machine_verdict == VV_UNKNOWN);
}

static void the_steps_of_the_code_are_confirmed_too(void **state) {
    (void)state;
    VvReport report = confirmed_with(1);
    assert_true(vv_is_proved(&report) && vv_is_confirmed(&report.confirmation));
    assert_true(report.confirmation.steps > 1);
}

static void the_steps_of_a_pair_are_confirmed(void **state) {
    (void)state;
    VvLoop before = {.program = parsed(&arena, count_up)};
    VvPair pair = vv_parse_after(&arena, before, with_edit(&arena, count_up, "add(i0, 1)", "sub(i0, -1)"));
    VvEquivOptions options = {.solver = vv_solver_new(), .confirmer = vv_confirmer_new(NULL)};
    VvReport report = vv_equiv(&arena, &pair, &options).report;
    vv_confirmer_free(options.confirmer);
    vv_solver_free(options.solver);
    assert_true(vv_is_proved(&report) && vv_is_confirmed(&report.confirmation));
    assert_true(report.confirmation.steps > 0);
}

static VvCompiled compile_wrongly(void *context, VvArena *into, const VvProgram *source,
                                  const VvOptions *options) {
    (void)context, (void)into, (void)source, (void)options;
    return compiled_from(with_edit(&arena, count_up, "[i0]", "[7]"));
}

// Once the rule is mended, the wrong program that it let through is what is left of the case.
static void the_case_of_a_false_step_fails_while_its_program_is_wrong(void **state) {
    (void)state;
    VvReproducer reproducer = {.source = parsed(&arena, count_up),
                               .options.isa = VV_ISA_SSE41,
                               .failure = vv_failure(VV_STAGE_PROVER, VV_FAILURE_FALSE_STEP, "")};
    volatile VvStage stage;
    VvFailure failure =
        vv_run_reproducer(&arena, &(VvOptimizer){.compile = compile_wrongly}, &reproducer, &stage);
    assert_int_equal(failure.kind, VV_FAILURE_DIFFERENCE);
}

static void a_verdict_on_reordered_floats_says_so(void **state) {
    (void)state;
    VvReport report =
        judged_with(VV_PROVED, compiled_from(count_up), (VvCheckOptions){.compile.reassociate = true});
    assert_int_equal(report.assumptions.count, 1);
    assert_string_equal(report.assumptions.items[0], "reassociate");
}

static const char *earlier_result(const VvRepeats *repeats, const char *text, bool assumes_64_bits) {
    VvLoop loop = {.program = parsed(&arena, text), .assumes_64_bits = assumes_64_bits};
    return vv_earlier_result(repeats, vv_repeat_key(&arena, &loop));
}

static void only_the_same_loop_shares_a_result(void **state) {
    static const char loop[] = "[p0, i1]\nsetfield_gc(p0, i1, descr=<FieldS T.a 8 size=4>)\njump(p0, i1)\n";
    (void)state;
    VvRepeats repeats = {0};
    vv_remember_result(&repeats, vv_repeat_key(&arena, &(VvLoop){.program = parsed(&arena, loop)}), "proved");
    assert_string_equal(earlier_result(&repeats, loop, false), "proved");
    assert_null(earlier_result(&repeats, loop, true));
    assert_null(earlier_result(&repeats, with_edit(&arena, loop, "size=4", "size=2"), false));
    vv_arena_release(&repeats.arena);
}

static void the_library_judges_the_code_for_the_options_given(void **state) {
    static const char text[] = "[i0, i1, i2, f3]\ni4 = int_lt(i0, i1)\nguard_true(i4) [f3]\n"
                               "f5 = getarrayitem_raw_f(i2, i0, descr=<ArrayF 8>)\nf6 = float_add(f3, f5)\n"
                               "i7 = int_add(i0, 1)\njump(i7, i1, i2, f6)\n";
    (void)state;
    VecverifyTrace *trace = vecverify_trace_parse(text, strlen(text));
    for (int reassociate = 0; reassociate <= 1; reassociate++) {
        VecverifyOptions options = {.flags = reassociate ? VECVERIFY_REASSOCIATE : 0};
        VecverifyReport *report = NULL;
        assert_int_equal(vecverify_check(trace, &options, 0, NULL, &report), VECVERIFY_OK);
        assert_int_equal(vecverify_report_outcome(report), VECVERIFY_PROVED);
        assert_int_equal(strstr(vecverify_report_text(report), "assuming reassociate") != NULL, reassociate);
        vecverify_report_free(report);
    }
    vecverify_trace_free(trace);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(code_is_proved_only_if_its_program_is),
        cmocka_unit_test(a_loop_is_not_proved_unless_the_given_code_is),
        cmocka_unit_test(a_run_that_differs_overrules_a_proof),
        cmocka_unit_test(a_refuted_step_undoes_both_proofs),
        cmocka_unit_test(the_steps_of_the_code_are_confirmed_too),
        cmocka_unit_test(the_steps_of_a_pair_are_confirmed),
        cmocka_unit_test(the_case_of_a_false_step_fails_while_its_program_is_wrong),
        cmocka_unit_test(a_verdict_on_reordered_floats_says_so),
        cmocka_unit_test(only_the_same_loop_shares_a_result),
        cmocka_unit_test(the_library_judges_the_code_for_the_options_given),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    vv_arena_release(&arena);
    return failures;
}
