// The campaign and the reducer, on an optimizer and a prover with bugs planted in them.
#include "fuzz/campaign/campaign.h"
#include "fuzz/generate/draft.h"
#include "fuzz/reduce/ordinary.h"
#include "fuzz/reduce/reduce.h"
#include "ir/build.h"
#include "oracle/support/process.h"
#include "tests/support/passes.h"
#include "tests/support/shell.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

typedef enum Bug {
    NO_BUG,
    WRONG_PROGRAM,
    WRONG_IN_BRIDGES,
    WRONG_CODE,
    ABORTS,
    ABORTS_IN_BACK_END,
    HANGS,
    ABORTS_ONCE,
    PROVES_ANYTHING,
    ABORTS_ON_MUTANT
} Bug;

static VvArena arena;
static Bug bug;
static volatile bool *has_aborted; // shared with the children

// The bugs bite only on an int_xor, and all but WRONG_CODE only with the shuffle pass.
static VvCompiled compile(void *context, VvArena *into, const VvProgram *source, const VvOptions *options) {
    (void)context;
    VvCompiled compiled = vv_compile(into, source, options);
    VvProgram *wrong = vv_copy_program(into, source);
    bool bites = false;
    for (uint32_t index = bug == WRONG_IN_BRIDGES; index < wrong->traces.count; index++) {
        bites |= count_ops(wrong->traces.items[index], VV_INT_XOR) > 0;
        VV_FOR_EACH (op, wrong->traces.items[index]->ops)
            op->opcode = op->opcode == VV_INT_XOR ? VV_INT_OR : op->opcode;
    }
    if (!bites || (bug != WRONG_CODE && !(options->passes & VV_PASS_SHUFFLE)))
        return compiled;
    assert(bug != ABORTS);
    assert(bug != ABORTS_IN_BACK_END || compiled.code.size == 0);
    if (bug == ABORTS_ONCE && !*has_aborted) {
        *has_aborted = true;
        abort();
    }
    for (volatile bool spins = bug == HANGS; spins;)
        continue;
    VvCompiled miscompiled = vv_compile(into, wrong, options);
    if (bug == WRONG_CODE)
        compiled.code = miscompiled.code;
    return bug == WRONG_PROGRAM || bug == WRONG_IN_BRIDGES ? miscompiled : compiled;
}

static VvProof prove(VvProver *prover, VvArena *into, const VvProgram *source, const VvProgram *program,
                     const VvProofOptions *options) {
    if (bug == PROVES_ANYTHING)
        return (VvProof){.verdict = VV_PROVED};
    VvProof proof = vv_prove(prover, into, source, program, options);
    assert(bug != ABORTS_ON_MUTANT || proof.verdict != VV_REFUTED);
    return proof;
}

static const VvOptimizer buggy = {.compile = compile, .prove = prove, .context = NULL};

static int release(void **state) {
    (void)state;
    vv_arena_release(&arena);
    return 0;
}

static bool still_fails(const VvReproducer *reproducer, Bug with) {
    const char *error = NULL;
    const char *directory = shell_run(&arena, "printf %%s $T/saved").out;
    bug = with;
    return vv_replay(&arena, &buggy, vv_write_reproducer(&arena, reproducer, directory, &error)).fails;
}

static VvReproducer reduced_with(Bug planted) {
    const char *text = shell_read_file(&arena, "corpus/kernels/hash_u32.trace");
    VvReproducer start = {.source = parsed(&arena, text), .options = vv_default_options()};
    bug = planted;
    return vv_reduce(
        &arena, &start,
        (VvReduceOptions){.optimizer = &buggy, .seconds = 120, .hang_seconds = planted == HANGS ? 0.5 : 30});
}

// One value is its counter, its base and its index, and it never ends.
static void an_odd_loop_becomes_an_ordinary_counted_one(void **state) {
    static const char text[] =
        "[i0]\ni1 = int_add_ovf(i0, 3)\ni2 = getarrayitem_raw_i(i0, i0, descr=<ArrayS 4>)\n"
        "i3 = int_xor(i2, 85)\nraw_store(i0, i0, i3, descr=<ArrayS 4>)\njump(i1)\n";
    (void)state;
    VvReproducer start = {.source = parsed(&arena, text), .options = vv_default_options()};
    assert_int_not_equal(vv_oddness(&arena, start.source->traces.items[0]), 0);
    bug = WRONG_PROGRAM;
    VvReproducer reduced = vv_reduce(&arena, &start, (VvReduceOptions){.optimizer = &buggy, .seconds = 120});
    const VvTrace *loop = reduced.source->traces.items[0];
    uint32_t index = 0;
    assert_int_equal(vv_oddness(&arena, loop), 0);
    assert_true(vv_find_index(&arena, reduced.source, &index));
    assert_in_range(reduced.input->words[index], 0, VV_SMALL_START);
    assert_true(count_ops(loop, VV_INT_LT) == 1 && count_ops(loop, VV_GUARD_TRUE) == 1);
    assert_true(still_fails(&reduced, WRONG_PROGRAM));
    assert_false(still_fails(&reduced, NO_BUG));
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
        {ABORTS_IN_BACK_END, VV_STAGE_COMPILER, "back end", "ABORTS_IN_BACK_END"},
        {HANGS, VV_STAGE_COMPILER, "shuffle", "does not end"},
    };
    (void)state;
    for (size_t k = 0; k < sizeof rows / sizeof *rows; k++) {
        VvReproducer reduced = reduced_with(rows[k].bug);
        assert_int_equal(reduced.failure.stage, rows[k].stage);
        assert_string_equal(reduced.pass, rows[k].pass);
        shell_expect_part(reduced.failure.text, rows[k].words);
        assert_int_equal(count_ops(reduced.source->traces.items[0], VV_INT_XOR), 1);
        assert_in_range(vv_count_operations(reduced.source), 2, 8);
        assert_true(still_fails(&reduced, rows[k].bug));
        assert_false(still_fails(&reduced, NO_BUG));
    }
}

// The xor is two branches deep, in a bridge that two guards share.
static void only_the_bridges_that_a_failure_needs_are_kept(void **state) {
#define NEXT "i9 = int_add(i0, 1)\njump(i9, i1, i2, i3) -> trace 0 after 1\n"
    static const char text[] =
        "trace 0:\n[i0, i1, i2, i3]\ni4 = int_lt(i0, i1)\nguard_true(i4) [i0] -> exit 9\n"
        "i5 = getarrayitem_raw_i(i2, i0, descr=<ArrayU 1>)\ni6 = int_lt(i5, 60)\n"
        "guard_true(i6) [i0, i1, i2, i3, i5] -> trace 2\ni7 = int_ne(i5, 7)\n"
        "guard_true(i7) [i0, i1, i2, i3, i5] -> trace 3\nsetarrayitem_raw(i3, i0, 0, descr=<ArrayU 1>)\n" NEXT
        "trace 1:\n[i0, i1, i2, i3, i5]\ni6 = int_mul(i5, 3)\ni7 = int_xor(i6, 85)\n"
        "setarrayitem_raw(i3, i0, i7, descr=<ArrayU 1>)\n" NEXT
        "trace 2:\n[i0, i1, i2, i3, i5]\ni6 = int_lt(i5, 190)\nguard_true(i6) [i0, i1, i2, i3, i5] -> trace "
        "1\n"
        "i7 = int_and(i5, 1)\nguard_true(i7) [i0, i1, i2, i3, i0] -> trace 1\n" NEXT
        "trace 3:\n[i0, i1, i2, i3, i5]\nsetarrayitem_raw(i2, i0, i0, descr=<ArrayU 1>)\n" NEXT;
#undef NEXT
    (void)state;
    VvReproducer start = {.source = parsed(&arena, text), .options = vv_default_options()};
    for (Bug planted = WRONG_PROGRAM; planted <= WRONG_IN_BRIDGES; planted++) {
        bug = planted;
        VvReproducer reduced =
            vv_reduce(&arena, &start, (VvReduceOptions){.optimizer = &buggy, .seconds = 120});
        assert_int_equal(vv_oddness(&arena, vv_outline_of(&arena, reduced.source)), 0);
        assert_int_equal(reduced.source->traces.count, planted == WRONG_IN_BRIDGES ? 2 : 1);
        assert_in_range(vv_count_operations(reduced.source), 2, 10);
        assert_true(still_fails(&reduced, planted));
        assert_false(still_fails(&reduced, NO_BUG));
    }
}

static void a_prover_that_proves_a_wrong_program_is_found_out(void **state) {
    (void)state;
    VvReproducer reduced = reduced_with(PROVES_ANYTHING);
    assert_int_equal(reduced.failure.kind, VV_FAILURE_UNSOUND);
    assert_true(still_fails(&reduced, PROVES_ANYTHING));
    assert_false(still_fails(&reduced, NO_BUG));
}

// Runs a campaign up to its first failure. Returns the path of its case, which is empty if none was saved.
static const char *first_finding(Bug planted, VvJudges judges, bool skips_reduction) {
    bug = planted;
    const char *directory = shell_run(&arena, "rm -rf $T/first; printf %%s $T/first").out;
    VvTally tally = vv_run_campaign(&(VvCampaign){.optimizer = &buggy,
                                                  .seconds = 600,
                                                  .seed = 1,
                                                  .max_failures = 1,
                                                  .judges = judges,
                                                  .skips_reduction = skips_reduction,
                                                  .out_dir = directory});
    assert_int_equal(tally.failures, 1);
    return shell_run(&arena, "find $T/first -type f -printf %%p").out;
}

static void an_unreduced_finding_keeps_its_input_or_its_mutant(void **state) {
    static const struct {
        Bug bug;
        VvJudges judges;
        const char *kept;
    } rows[] = {
        {WRONG_PROGRAM, VV_JUDGES_PROOFS, "\ninputs:"},
        {PROVES_ANYTHING, VV_JUDGES_MUTANTS, "\nprogram:"},
        {ABORTS_ON_MUTANT, VV_JUDGES_MUTANTS, "\nprogram:"},
    };
    (void)state;
    for (size_t k = 0; k < sizeof rows / sizeof *rows; k++) {
        const char *path = first_finding(rows[k].bug, rows[k].judges, true);
        shell_expect_part(shell_read_file(&arena, path), rows[k].kept);
        assert_true(vv_replay(&arena, &buggy, path).fails);
        bug = NO_BUG;
        assert_false(vv_replay(&arena, &buggy, path).fails);
    }
}

static void a_failure_that_does_not_come_again_counts_but_is_not_saved(void **state) {
    (void)state;
    has_aborted = vv_map_shared(sizeof *has_aborted);
    assert_string_equal(first_finding(ABORTS_ONCE, VV_JUDGES_RUNS, false), "");
}

// `or` and `xor` differ here only if 24 bits in the middle of i0 are just so.
static void replay_asks_the_prover_when_the_runs_find_nothing(void **state) {
    (void)state;
    VvReproducer rare = {.source = parsed(&arena, "[i0]\n"
                                                  "i1 = uint_rshift(i0, 13)\n"
                                                  "i2 = int_and(i1, 16777215)\n"
                                                  "i3 = int_eq(i2, 7777777)\n"
                                                  "i4 = int_xor(i3, 1)\n"
                                                  "guard_false(1) [i4]\n"
                                                  "jump(i0)\n"),
                         .options = vv_default_options()};
    bug = WRONG_PROGRAM;
    VvCheckOptions only_runs = {.optimizer = &buggy, .compile = rare.options, .skip_proof = true};
    assert_int_equal(vv_check(&arena, rare.source, &only_runs).mismatches, 0);
    assert_true(still_fails(&rare, WRONG_PROGRAM));
    assert_false(still_fails(&rare, NO_BUG));
    // The same with an input on which all is well.
    rare.input = vv_new_input(&arena, 1);
    assert_true(still_fails(&rare, WRONG_PROGRAM));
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
        cmocka_unit_test(an_odd_loop_becomes_an_ordinary_counted_one),
        cmocka_unit_test(failures_shrink_to_the_operation_at_fault),
        cmocka_unit_test(only_the_bridges_that_a_failure_needs_are_kept),
        cmocka_unit_test(a_prover_that_proves_a_wrong_program_is_found_out),
        cmocka_unit_test(an_unreduced_finding_keeps_its_input_or_its_mutant),
        cmocka_unit_test(a_failure_that_does_not_come_again_counts_but_is_not_saved),
        cmocka_unit_test(replay_asks_the_prover_when_the_runs_find_nothing),
        cmocka_unit_test(the_commands_report_and_refuse),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}
