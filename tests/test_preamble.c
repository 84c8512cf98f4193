// A loop with a preamble: the bytes that ship are the bytes that are judged, the preamble's among them.
#include "support/passes.h"
#include "support/shell.h"

#include "fuzz/generate/draft.h"
#include "fuzz/reduce/reduce.h"
#include "text/text.h"
#include "vecverify_check.h"

#include <string.h>

#define V VECVERIFY_COMMAND " "
#define SOURCE "corpus/pitfalls/preamble.trace"

// The program is right, but its code multiplies by 5 in place of the preamble's 3.
static VvCompiled miscompile(void *context, VvArena *arena, const VvProgram *source,
                             const VvOptions *options) {
    (void)context;
    VvCompiled compiled = vv_compile(arena, source, options);
    VvProgram *wrong = vv_copy_program(arena, compiled.program);
    VV_FOR_EACH (op, wrong->traces.items[0]->ops)
        if (op->opcode == VV_CONST && op->imm[0] == 3 && vv_split_source(arena, source).preamble)
            op->imm[0] = 5;
    compiled.code = vv_target_of(options)->emit(arena, wrong, options->isa);
    return compiled;
}

static const VvOptimizer wrong_in_preamble = {.compile = miscompile};

static void a_fault_in_the_code_of_a_preamble_is_caught(void **state) {
    VvArena arena = {0};
    VvCheckOptions options = {
        .optimizer = &wrong_in_preamble, .compile = vv_default_options(), .prover = *state};
    VvReport report = vv_check(&arena, parsed(&arena, shell_read_file(&arena, SOURCE)), &options);
    assert_true(report.verdict == VV_PROVED && report.machine_verdict == VV_REFUTED);
    vv_arena_release(&arena);
}

static void the_command_and_the_library_speak_of_the_same_bytes(void **state) {
    (void)state;
    VvArena arena = {0};
    ShellResult result =
        shell_run(&arena, V "opt --emit bin -o $T/p.bin " SOURCE " && " V "check --code $T/p.bin " SOURCE);
    assert_int_equal(result.status, 0);
    shell_expect_part(result.out, "machine code proved");

    const char *text = shell_read_file(&arena, SOURCE);
    VecverifyTrace *trace = vecverify_trace_parse(text, strlen(text));
    VecverifyCode *code = NULL;
    size_t size = 0;
    assert_int_equal(vecverify_compile(trace, NULL, &code), VECVERIFY_OK);
    const uint8_t *bytes = vecverify_code_bytes(code, &size);
    assert_memory_equal(bytes, shell_read_file(&arena, shell_run(&arena, "printf %%s $T/p.bin").out), size);
    VecverifyReport *report = NULL;
    assert_int_equal(vecverify_check(trace, NULL, 0, NULL, &report), VECVERIFY_OK);
    assert_int_equal(vecverify_report_outcome(report), VECVERIFY_PROVED);
    assert_true(vecverify_report_vector_steps(report) > 100);
    vecverify_report_free(report);
    vecverify_code_free(code);
    vecverify_trace_free(trace);
    vv_arena_release(&arena);
}

static void the_proof_alone_finds_a_mistake_in_either_part(void **state) {
    static const struct {
        const char *old, *new;
        VvVerdict verdict;
    } edits[] = {
        {"int_mul(i3, 3)", "int_mul(3, i3)", VV_PROVED},
        {"int_mul(i3, 3)", "int_mul(i3, 4)", VV_REFUTED},
        {"int_gt(i1, 0)", "int_ge(i1, 0)", VV_REFUTED},
        {"jump(i0, i1, i2, i4) -> trace 1", "jump(i0, i1, i2, i3) -> trace 1", VV_REFUTED},
        {"[i4] -> exit 0", "[i4] -> exit 1", VV_REFUTED},
        {"[i0] -> exit 1", "[i0] -> exit 0", VV_REFUTED},
        {"vec_int_add", "vec_int_sub", VV_REFUTED},
        // Running the preamble again would triple the addend once more.
        {"-> trace 1\n", "-> trace 0\n", VV_REFUTED},
    };
    VvArena arena = {0};
    const VvProgram *source = parsed(&arena, shell_read_file(&arena, SOURCE));
    VvOptions options = {.isa = VV_ISA_SSE41, .passes = VV_PASS_VECTORIZE};
    const char *right = vv_program_text(&arena, vv_compile(&arena, source, &options).program);
    for (size_t k = 0; k < sizeof edits / sizeof *edits; k++) {
        const VvProgram *program = parsed(&arena, with_edit(&arena, right, edits[k].old, edits[k].new));
        VvProof proof = vv_prove(*state, &arena, source, program, &(VvProofOptions){.timeout_seconds = 300});
        if (proof.verdict != edits[k].verdict)
            fail_msg("%s with '%s': %s", vv_verdict_name(proof.verdict), edits[k].new, proof.detail);
    }
    vv_arena_release(&arena);
}

// Counters, pointers and floats that the preamble works out must still lead the runs into vector code.
static void inputs_are_found_through_a_preamble(void **state) {
    static const char text[] = "[p0, f1, i2]\n"
                               "guard_nonnull(p0) []\n"
                               "i3 = getfield_gc_i(p0, descr=<FieldS list.length 8>)\n"
                               "p4 = getfield_gc_r(p0, descr=<FieldP list.items 16>)\n"
                               "i5 = int_lshift(i2, 1)\ni6 = int_add(i5, 1)\nf7 = float_neg(f1)\n"
                               "label(i6, f7)\n"
                               "i8 = int_lt(i6, i3)\nguard_true(i8) [i6, f7]\n"
                               "f9 = getarrayitem_gc_f(p4, i6, descr=<ArrayF 8>)\n"
                               "f10 = float_mul(f9, f1)\n"
                               "setarrayitem_gc(p4, i6, f10, descr=<ArrayF 8>)\n"
                               "i11 = int_add(i6, 1)\njump(i11, f9)\n";
    VvArena arena = {0};
    VvReport report = vv_check(
        &arena, parsed(&arena, text),
        &(VvCheckOptions){.optimizer = &vv_own_optimizer, .compile = vv_default_options(), .prover = *state});
    assert_true(vv_is_proved(&report));
    assert_true(report.runs > 200 && report.vector_steps > 200);
    vv_arena_release(&arena);
}

static void the_reducer_keeps_a_preamble_that_the_fault_needs(void **state) {
    (void)state;
    VvArena arena = {0};
    VvReproducer start = {.source = parsed(&arena, shell_read_file(&arena, SOURCE)),
                          .options = vv_default_options()};
    // Longer than a test may take, so that a reducer that goes round in circles fails.
    VvReproducer reduced =
        vv_reduce(&arena, &start, (VvReduceOptions){.optimizer = &wrong_in_preamble, .seconds = 3600});
    assert_int_equal(reduced.failure.stage, VV_STAGE_CODE);
    assert_non_null(vv_split_source(&arena, reduced.source).preamble);
    assert_in_range(vv_count_operations(reduced.source), 1, 7);
    vv_arena_release(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fault_in_the_code_of_a_preamble_is_caught),
        cmocka_unit_test(the_command_and_the_library_speak_of_the_same_bytes),
        cmocka_unit_test(the_proof_alone_finds_a_mistake_in_either_part),
        cmocka_unit_test(inputs_are_found_through_a_preamble),
        cmocka_unit_test(the_reducer_keeps_a_preamble_that_the_fault_needs),
    };
    return cmocka_run_group_tests(tests, start_prover, stop_prover);
}
