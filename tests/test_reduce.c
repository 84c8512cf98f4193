// The campaign and the reducer, on bugs that are planted by wrapping the compiler and the prover at link
// time.
#include "fuzz/campaign.h"
#include "fuzz/draft.h"
#include "fuzz/reduce.h"
#include "ir/build.h"
#include "tests/support/passes.h"
#include "tests/support/shell.h"

#include <assert.h>
#include <string.h>

typedef enum Bug { NO_BUG, WRONG_PROGRAM, WRONG_CODE, ABORTS, HANGS, PROVES_ANYTHING } Bug;

static VvArena arena;
static Bug bug;

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker chooses these names
VvCompiled __real_vv_compile(VvArena *into, const VvProgram *source, const VvOptions *options);
VvProof __real_vv_prove(VvProver *prover, VvArena *into, const VvProgram *source, const VvProgram *program,
                        const VvProofOptions *options);

// The bugs bite only on an int_xor, and all but WRONG_CODE only with the shuffle pass.
VvCompiled __wrap_vv_compile(VvArena *into, const VvProgram *source, const VvOptions *options) {
    VvCompiled compiled = __real_vv_compile(into, source, options);
    if (!count_ops(source->traces.items[0], VV_INT_XOR) ||
        (bug != WRONG_CODE && !(options->passes & VV_PASS_SHUFFLE)))
        return compiled;
    assert(bug != ABORTS);
    for (volatile bool spins = bug == HANGS; spins;)
        continue;
    VvProgram *wrong = vv_copy_program(into, source);
    VV_FOR_EACH (op, wrong->traces.items[0]->ops)
        op->opcode = op->opcode == VV_INT_XOR ? VV_INT_OR : op->opcode;
    VvCompiled miscompiled = __real_vv_compile(into, wrong, options);
    if (bug == WRONG_CODE)
        compiled.code = miscompiled.code;
    return bug == WRONG_PROGRAM ? miscompiled : compiled;
}

VvProof __wrap_vv_prove(VvProver *prover, VvArena *into, const VvProgram *source, const VvProgram *program,
                        const VvProofOptions *options) {
    return bug == PROVES_ANYTHING ? (VvProof){.verdict = VV_PROVED}
                                  : __real_vv_prove(prover, into, source, program, options);
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)

static int release(void **state) {
    (void)state;
    vv_arena_release(&arena);
    return 0;
}

static bool still_fails(const VvReproducer *reproducer, Bug with) {
    const char *error = NULL;
    const char *directory = shell_run(&arena, "printf %%s $T/saved").out;
    bug = with;
    return vv_replay(&arena, vv_save_reproducer(&arena, reproducer, directory, &error)).fails;
}

static VvReproducer reduced_with(Bug planted) {
    const char *text = shell_read_file(&arena, "corpus/kernels/hash_u32.trace");
    VvReproducer start = {.source = parsed(&arena, text), .options = vv_default_options()};
    bug = planted;
    return vv_reduce(&arena, &start,
                     (VvReduceOptions){.seconds = 120, .hang_seconds = planted == HANGS ? 0.5 : 30});
}

static void failures_shrink_to_the_operation_at_fault(void **state) {
    static const struct {
        Bug bug;
        VvStage stage;
        const char *pass;
        const char *words;
    } rows[] = {
        {WRONG_PROGRAM, VV_STAGE_PROGRAM, "shuffle", "the program"},
        {WRONG_CODE, VV_STAGE_CODE, "back end", "the machine code"},
        {ABORTS, VV_STAGE_COMPILER, "shuffle", "bug != ABORTS"},
        {HANGS, VV_STAGE_COMPILER, "shuffle", "does not end"},
    };
    (void)state;
    for (size_t k = 0; k < sizeof rows / sizeof *rows; k++) {
        VvReproducer reduced = reduced_with(rows[k].bug);
        assert_int_equal(reduced.failure.stage, rows[k].stage);
        assert_string_equal(reduced.pass, rows[k].pass);
        shell_expect_part(reduced.failure.text, rows[k].words);
        assert_int_equal(count_ops(reduced.source->traces.items[0], VV_INT_XOR), 1);
        assert_in_range(vv_count_operations(reduced.source), 2, 6);
        assert_true(rows[k].bug == HANGS || still_fails(&reduced, rows[k].bug));
        assert_false(still_fails(&reduced, NO_BUG));
    }
}

static void a_prover_that_proves_a_wrong_program_is_found_out(void **state) {
    (void)state;
    VvReproducer reduced = reduced_with(PROVES_ANYTHING);
    assert_string_equal(reduced.failure.kind, "unsound");
    assert_true(still_fails(&reduced, PROVES_ANYTHING));
    assert_false(still_fails(&reduced, NO_BUG));
}

static void a_campaign_goes_on_after_a_crash_and_saves_it_once(void **state) {
    (void)state;
    bug = ABORTS;
    const char *directory = shell_run(&arena, "printf %%s $T/found").out;
    VvTally tally = vv_run_campaign(&(VvCampaign){
        .seconds = 600, .seed = 1, .max_traces = 100, .judges = VV_JUDGES_RUNS, .out_dir = directory});
    assert_true(tally.traces == 100 && tally.failures == 1 && tally.duplicates > 0);
    assert_string_equal(shell_run(&arena, "grep -l Assertion $T/found/*.case | wc -l").out, "1\n");
}

static void the_commands_report_and_refuse(void **state) {
    (void)state;
    ShellResult fuzz =
        shell_run(&arena, "%s fuzz --traces 50 --seed 1 --out $T/none --json", VECVERIFY_COMMAND);
    assert_int_equal(fuzz.status, 0);
    shell_expect_part(fuzz.out, "\"traces\"");
    ShellResult reduce =
        shell_run(&arena, "%s reduce corpus/format-1.case -o $T/small.case", VECVERIFY_COMMAND);
    assert_int_equal(reduce.status, 0);
    assert_int_equal(shell_run(&arena, "%s replay $T/small.case", VECVERIFY_COMMAND).status, 1);
    ShellResult sound = shell_run(&arena, "%s reduce corpus/kernels/add_f64.trace", VECVERIFY_COMMAND);
    assert_int_equal(sound.status, 2);
    shell_expect_part(sound.err, "does not fail");
    assert_int_equal(shell_run(&arena, "%s fuzz --out $T/small.case/x", VECVERIFY_COMMAND).status, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(failures_shrink_to_the_operation_at_fault),
        cmocka_unit_test(a_prover_that_proves_a_wrong_program_is_found_out),
        cmocka_unit_test(a_campaign_goes_on_after_a_crash_and_saves_it_once),
        cmocka_unit_test(the_commands_report_and_refuse),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}
