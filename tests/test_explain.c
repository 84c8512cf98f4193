// replay --explain: from a reproducer to the cause.
#include "fuzz/generate/generate.h"
#include "fuzz/generate/mutate.h"
#include "fuzz/soundness/flips.h"
#include "ir/build.h"
#include "oracle/explain/explain.h"
#include "oracle/lifter/decode.h"
#include "tests/support/passes.h"
#include "tests/support/shell.h"

#include <assert.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define V "\"$VECVERIFY\" "
#define SAMPLE "corpus/narrow-lanes.case"

typedef enum Bug { NO_BUG, WRONG_PROGRAM, WRONG_CODE, WRONG_RANGE, ABORTS, HANGS, PROVES_NOTHING } Bug;

static VvArena arena;
static Bug bug;

static int release(void **state) {
    (void)state;
    vv_arena_release(&arena);
    return 0;
}

// The bugs of the compiler bite only with the shuffle pass. The wrong operation is a vec_int_or for a
// vec_int_xor.
static VvCompiled compile(void *context, VvArena *into, const VvProgram *source, const VvOptions *options) {
    (void)context;
    VvCompiled compiled = vv_compile(into, source, options);
    if (!(options->passes & VV_PASS_SHUFFLE))
        return compiled;
    assert(bug != ABORTS);
    for (volatile bool spins = bug == HANGS; spins;)
        continue;
    VvProgram *wrong = vv_copy_program(into, compiled.program);
    VV_FOR_EACH (trace, wrong->traces)
        VV_FOR_EACH (op, (*trace)->ops)
            op->opcode = op->opcode == VV_VEC_INT_XOR ? VV_VEC_INT_OR : op->opcode;
    if (bug == WRONG_PROGRAM)
        compiled.program = wrong;
    if (bug == WRONG_CODE)
        compiled.code = vv_target_of(options)->emit(into, wrong, options->isa);
    return compiled;
}

static VvProof prove(VvProver *prover, VvArena *into, const VvProgram *source, const VvProgram *program,
                     const VvProofOptions *options) {
    if (bug == PROVES_NOTHING)
        return (VvProof){.verdict = VV_UNKNOWN, .detail = "the obligation"};
    return vv_prove(prover, into, source, program, options);
}

static VvInferences infer(void *context, VvArena *into, const VvProgram *source, const VvOptions *options) {
    (void)context;
    VvInferences inferences = vv_infer(into, source, options);
    VV_FOR_EACH (value, inferences.values)
        value->high = bug == WRONG_RANGE && value->high == UINT8_MAX ? INT8_MAX : value->high;
    return inferences;
}

static const VvOptimizer buggy = {.compile = compile, .prove = prove, .infer = infer};

// With no input, so that one has to be found.
static const char XOR_LOOP[] =
    "isa: sse4.1\nsource:\n  [i0, i1, i2]\n  i3 = int_lt(i0, i1)\n  guard_true(i3) [i0]\n"
    "  i4 = getarrayitem_raw_i(i2, i0, descr=<ArrayU 1>)\n  i5 = int_xor(i4, 85)\n"
    "  setarrayitem_raw(i2, i0, i5, descr=<ArrayU 1>)\n  i6 = int_add(i0, 1)\n  jump(i6, i1, i2)\n";

static VvCase opened(Bug planted, const char *keys, const char *text) {
    const char *path =
        shell_run(&arena, "cat >$T/case <<'END'\nvecverify-case 1\n%s%send\nEND\nprintf %%s $T/case", keys,
                  text)
            .out;
    bug = planted;
    VvReplay replay = vv_replay(&arena, &buggy, path);
    if (replay.error)
        fail_msg("%s", replay.error);
    return vv_open_case(&arena, &buggy, &replay);
}

static const char *joined(VvTextLines lines) {
    const char *text = "";
    VV_FOR_EACH (line, lines)
        text = vv_arena_printf(&arena, "%s%s\n", text, *line);
    return text;
}

static void a_wrong_operation_is_named_with_its_pass_and_its_line_in_opt(void **state) {
    (void)state;
    VvCase subject = opened(WRONG_PROGRAM, "", XOR_LOOP);
    VvAccount account = vv_explain_case(&arena, &subject, 2);
    assert_string_equal(subject.pass, "shuffle");
    shell_expect_part(joined(account.table), "<-- first difference");
    shell_expect_part(account.cause.why, "where line 8 of the source");
    const char *line = shell_run(&arena, V "opt $T/case | sed -n '%us/xor/or/p'", account.cause.line).out;
    shell_expect_part(account.cause.operation, "vec_int_or");
    shell_expect_part(line, account.cause.operation);
}

static void a_wrong_instruction_is_named_with_its_operation(void **state) {
    (void)state;
    VvCase subject = opened(WRONG_CODE, "", XOR_LOOP);
    VvAccount account = vv_explain_case(&arena, &subject, 0);
    assert_string_equal(subject.pass, "back end");
    shell_expect_part(joined(account.table), "machine code");
    shell_expect_part(joined(account.table), "<-- first difference");
    shell_expect_part(account.cause.operation, "vec_int_xor");
    shell_expect_part(account.cause.instruction, "(por ");
}

static void crashes_hangs_and_failed_proofs_show_the_program(void **state) {
    static const struct {
        Bug bug;
        const char *keys;
        const char *why;
    } rows[] = {{ABORTS, "", "bug != ABORTS"},
                {HANGS, "stage: compiler\nfailure: hang\n", "the optimizer hangs"},
                {PROVES_NOTHING, "stage: prover\nfailure: undecided\n", "the obligation"}};
    (void)state;
    for (size_t k = 0; k < VV_COUNT(rows); k++) {
        VvCase subject = opened(rows[k].bug, rows[k].keys, XOR_LOOP);
        VvCause cause = vv_explain_case(&arena, &subject, 0).cause;
        shell_expect_part(cause.why, rows[k].why);
        shell_expect_part(joined(cause.evidence), "trace 1 long:");
        if (rows[k].bug != PROVES_NOTHING)
            assert_string_equal(subject.pass, "shuffle");
    }
}

static void a_false_step_shows_its_lemma(void **state) {
    (void)state;
    VvCase subject = opened(NO_BUG, "", XOR_LOOP);
    subject.failure = vv_failure(VV_STAGE_PROVER, VV_FAILURE_FALSE_STEP, "a step is false");
    subject.reproducer.lemma = "(assert true)\n(check-sat)\n";
    VvCause cause = vv_explain_case(&arena, &subject, 0).cause;
    assert_string_equal(cause.why, "a step is false");
    shell_expect_part(joined(cause.evidence), "2  (check-sat)");
}

static void a_range_that_the_run_leaves_is_marked(void **state) {
    static const char input[] = "inputs: 0 2 0x1000\nmemory: 0x1000 01c8\n";
    (void)state;
    VvCase subject = opened(NO_BUG, input, XOR_LOOP);
    VvBeliefs beliefs = vv_list_beliefs(&arena, &subject);
    const VvBelief *item = &beliefs.values.items[4];
    assert_string_equal(item->name, "i4");
    assert_string_equal(item->inferred.lanes, "u8");
    assert_true(item->inferred.high == UINT8_MAX && item->lowest == 1 && item->highest == 200);
    VV_FOR_EACH (belief, beliefs.values)
        assert_null(belief->contradiction);
    bug = WRONG_RANGE;
    assert_string_equal(vv_list_beliefs(&arena, &subject).values.items[4].contradiction,
                        "is 200 in iteration 1");
}

static json_t *explained(int status, const char *command) {
    ShellResult result = shell_run(&arena, "%s", command);
    assert_int_equal(result.status, status);
    json_t *record = json_loads(result.out, 0, NULL);
    json_t *explanation = json_incref(json_object_get(record, "explanation"));
    json_decref(record);
    assert_non_null(explanation);
    return explanation;
}

static void expect_cause(const char *command, int line, const char *why) {
    json_t *explanation = explained(1, command);
    const json_t *cause = json_object_get(explanation, "cause");
    shell_expect_part(json_string_value(json_object_get(cause, "why")), why);
    assert_int_equal(json_integer_value(json_object_get(cause, "line")), line);
    assert_true(json_array_size(json_object_get(explanation, "table")) > 2);
    assert_true(json_array_size(json_object_get(explanation, "values")) > 2);
    json_decref(explanation);
}

static void each_kind_of_mistake_has_its_line(void **state) {
    static const struct {
        const char *edit; // of the sample
        int line;
        const char *why;
    } rows[] = {
        {"", 21, "a lane of 8 bits is too narrow for the operand i6 = 300"},
        {"s/c8/01/; s/vec_int_add/vec_int_sub/", 20, "where line 8 of the source"},
        {"s/c8/01/; s/(i2, i0, 1, 0/(i2, i0, 1, 1/", 18,
         "reads [i2 + 1], where line 7 of the source, in iteration 0, uses [i2]"},
        {"s/c8/01/; s/ 0x20000000$/ 0x10000001/", 18,
         "too early: line 10 of the source, in iteration 0, stores to it"},
        {"s/^inputs: 0 4/inputs: 0 3/", 22, "stores to [i3 + 3], and the source never does"},
        {"s/c8/01/; 16s/int_lt/int_gt/", 16, "gives 0, where line 5 of the source"},
        {"s/c8/01/; s/int_add(i0, 4)/int_add(i0, 5)/", 23,
         "gives 5, where line 11 of the source, in iteration 3, gives 4"},
        {"s/c8/01/; 22s/.*/  #/", 17, "without a store to [i3]"},
        {"s/^source:/equiv: named-exits\\n&/", 22, "a lane of 8 bits is too narrow"},
    };
    (void)state;
    for (size_t k = 0; k < VV_COUNT(rows); k++)
        expect_cause(
            vv_arena_printf(&arena, "sed '%s' " SAMPLE " | " V "replay --explain --json -", rows[k].edit),
            rows[k].line, rows[k].why);
}

// `if (a[i] != 0) b[i] = a[i] + 1`, where the store is in the bridge, behind a preamble.
static const char WITH_BRIDGE[] =
    "  trace 0:\n  [i1, i2, i3]\n  jump(0, i1, i2, i3) -> trace 1\n"
    "  trace 1:\n  [i0, i1, i2, i3]\n  i4 = int_lt(i0, i1)\n  guard_true(i4) [i0] -> exit 7\n"
    "  i5 = getarrayitem_raw_i(i2, i0, descr=<ArrayU 1>)\n  i6 = int_add(i0, 1)\n"
    "  guard_false(i5) [i0, i1, i2, i3, i5, i6] -> trace 2\n  jump(i6, i1, i2, i3) -> trace 1 after 1\n"
    "  trace 2:\n  [i0, i1, i2, i3, i5, i6]\n  i7 = int_add(i5, 1)\n  i8 = int_lt(i7, 100)\n"
    "  guard_true(i8) [i0] -> exit 3\n  setarrayitem_raw(i3, i0, i7, descr=<ArrayU 1>)\n"
    "  jump(i6, i1, i2, i3) -> trace 1 after 1\n";

static void a_mistake_in_an_arm_has_its_line(void **state) {
    static const char *const rows[][4] = {
        {"int_add(i5", "int_sub(i5", "i7 = int_sub(i5, 1)", "iteration 2, in trace 2:"},
        {"100", "5", "i8 = int_lt(i7, 5)", "where line 20 of the source, in iteration 2, gives 1"},
        {"guard_false", "guard_true", "setarrayitem_raw", "stores to [i3], and the source never does"},
        {"setarrayitem_raw", "#", "jump(", "without a store to [i3 + 2]"}};
    (void)state;
    for (size_t k = 0; k < VV_COUNT(rows); k++) {
        const char *program =
            with_edit(&arena, with_edit(&arena, WITH_BRIDGE, rows[k][0], rows[k][1]),
                      "  trace 2:", "  witness:\n  [i0, i1, i2, i3]\n  jump(i0, i1, i2, i3)\n  trace 2:");
        VvCase subject = opened(
            NO_BUG,
            "inputs: 4 0x10000000 0x20000000\nmemory: 0x10000000 00000900\nmemory: 0x20000000 00000000\n",
            vv_arena_printf(&arena, "source:\n%sprogram:\n%s", WITH_BRIDGE, program));
        VvCause cause = vv_explain_case(&arena, &subject, 0).cause;
        shell_expect_part(cause.operation, rows[k][2]);
        shell_expect_part(vv_arena_printf(&arena, "%s\n%s", cause.why, joined(cause.evidence)), rows[k][3]);
    }
}

// `check --code` saves the bytes without their map.
static void given_code_is_held_against_the_optimizers(void **state) {
    (void)state;
    ShellResult result = shell_run(
        &arena,
        "printf '[i0, i1]\\ni2 = int_xor(i0, i1)\\nguard_true(0) [i2]\\njump(i0, i1)\\n' >$T/xor;"
        "sed s/xor/and/ $T/xor | " V "opt --isa sse4.1 --emit bin -o $T/bin -;" V
        "check --isa sse4.1 --code $T/bin --out $T/code $T/xor >/dev/null;" V "replay --explain $T/code");
    assert_int_equal(result.status, 1);
    shell_expect_part(result.out, "i2 = int_xor(i0, i1)\n    at byte");
    shell_expect_part(result.out, "where the optimizer's has byte");
}

static void a_fixed_case_has_a_table_and_no_cause(void **state) {
    (void)state;
    json_t *explanation = explained(0, V "replay --explain --json fuzz/faults/26-*.case");
    assert_true(json_is_null(json_object_get(explanation, "cause")));
    shell_expect_part(json_string_value(json_object_get(explanation, "saved_as")), "(program)");
    json_decref(explanation);
    ShellResult all = shell_run(&arena, V "replay --explain fuzz/faults/4[0-8]-*.case");
    assert_int_equal(all.status, 0);
    shell_expect_part(all.out, "leaves at");
    assert_null(strstr(all.out, "no table"));
    assert_null(strstr(all.out, "<--"));
}

static void a_large_case_gets_a_short_explanation(void **state) {
    enum { INPUTS = 2000 };
    (void)state;
    const char *names = "i0";
    for (int k = 1; k < INPUTS; k++)
        names = vv_arena_printf(&arena, "%s, i%d", names, k);
    const char *loop =
        vv_arena_printf(&arena, "[%s]\\n  i9000 = int_%%s(i0, 1)\\n  guard_true(0) [%s, i9000]\\n  jump(%s)",
                        names, names, names);
    ShellResult result =
        shell_run(&arena,
                  "printf 'vecverify-case 1\\nsource:\\n  %s\\nprogram:\\n  %s\\nend\\n' add sub | " V
                  "replay --explain -",
                  loop, loop);
    assert_int_equal(result.status, 1);
    shell_expect_part(result.out, "i9000 = int_sub(i0, 1)");
    shell_expect_part(result.out, "more values");
    assert_in_range(strlen(result.out), 0, 12000);
}

static uint32_t first_changed_line(const VvProgram *program, const VvProgram *mutant) {
    const char *a = vv_program_text(&arena, program);
    const char *b = vv_program_text(&arena, mutant);
    uint32_t line = 1;
    for (; *a && *a == *b; a++, b++)
        line += *a == '\n';
    return line;
}

static VvCompiled given_result;

static VvCompiled hand_over(void *context, VvArena *into, const VvProgram *source, const VvOptions *options) {
    (void)context, (void)into, (void)source, (void)options;
    return given_result;
}

// The cause of what the runs find in `compiled`; with no `why` if they find nothing.
static VvCause cause_in(const VvReproducer *loop, VvCompiled compiled) {
    static const VvOptimizer giver = {.compile = hand_over};
    VvCheckOptions options = {
        .compile = loop->options, .runs = 24, .skip_proof = true, .stop_at_mismatch = true};
    options.compile.reassociate = compiled.reassociated;
    VvReport report = vv_check_given(&arena, loop->source, &compiled, &options);
    if (!report.difference.kind)
        return (VvCause){0};
    given_result = compiled;
    VvCase subject = {.optimizer = &giver,
                      .reproducer = vv_reproducer_of(loop->source, &loop->options, &report)};
    subject.failure = subject.reproducer.failure;
    VvAccount account = vv_explain_case(&arena, &subject, 0);
    assert_in_range(account.table.count, 3, 80);
    assert_in_range(account.cause.evidence.count, 0, 80);
    assert_non_null(account.cause.why);
    return account.cause;
}

// A mutant's one change is known, so these count how often the explanation shows it.
static void generated_mistakes_are_traced_to_the_change(void **state) {
    const char *wanted = getenv("VECVERIFY_EXPLAIN_LOOPS");
    uint64_t loops = wanted ? strtoull(wanted, NULL, 10) : 400;
    uint32_t mutants = 0, named = 0, listed = 0;
    uint32_t flips = 0, flips_named = 0, flips_listed = 0;
    (void)state;
    for (uint64_t seed = 0; seed < loops; seed++, vv_arena_release(&arena)) {
        VvReproducer loop = vv_generate(&arena, (const uint8_t *)&(uint64_t){vv_scramble(seed)}, sizeof seed);
        loop.options.isa = VV_ISA_SSE41;
        VvCompiled compiled = vv_compile(&arena, loop.source, &loop.options);
        VvCompiled mutant = {.program =
                                 compiled.program ? vv_mutant_of(&arena, compiled.program, seed) : NULL,
                             .reassociated = compiled.reassociated};
        if (!mutant.program)
            continue;
        VvCause cause = cause_in(&loop, mutant);
        uint32_t line = first_changed_line(compiled.program, mutant.program);
        if (cause.why) {
            assert_non_null(cause.operation);
            mutants++;
            named += cause.line == line;
            const char *listing = joined(cause.evidence);
            const char *found = strstr(listing, vv_arena_printf(&arena, " %4u  ", line));
            const char *rest = strstr(listing, "in the source:");
            listed += cause.line == line || (found && (!rest || found < rest));
        }
        uint64_t bit = vv_bit_to_flip(&compiled.code, seed, 0);
        uint8_t *bytes = vv_arena_copy(&arena, compiled.code.bytes, compiled.code.size, 1);
        bytes[bit / 8] ^= (uint8_t)(1U << bit % 8);
        uint32_t start = 0;
        for (VvInstruction ins;
             !vv_decode(compiled.code.bytes, compiled.code.size, start, VV_ISA_SSE41, &ins) &&
             start + ins.length <= bit / 8;)
            start += ins.length;
        compiled.code.bytes = bytes;
        cause = bit / 8 >= compiled.code.text_size ||
                        vv_find_unknown_instruction(&arena, &compiled.code, VV_ISA_SSE41)
                    ? (VvCause){0}
                    : cause_in(&loop, compiled);
        const char *place = vv_arena_printf(&arena, "byte 0x%x (", start);
        flips += cause.why != NULL;
        flips_named += cause.instruction && strstr(cause.instruction, place);
        flips_listed += cause.why && strstr(joined(cause.evidence), place);
    }
    print_message("%u mutants: %u named, %u listed; %u flips: %u named, %u listed\n", mutants, named, listed,
                  flips, flips_named, flips_listed);
    assert_true(mutants >= loops / 8 && 3 * listed >= 2 * mutants);
    assert_true(flips >= loops / 16 && 2 * flips_listed >= flips);
}

int main(void) {
    setenv("VECVERIFY", VECVERIFY_COMMAND, 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wrong_operation_is_named_with_its_pass_and_its_line_in_opt),
        cmocka_unit_test(a_wrong_instruction_is_named_with_its_operation),
        cmocka_unit_test(crashes_hangs_and_failed_proofs_show_the_program),
        cmocka_unit_test(a_false_step_shows_its_lemma),
        cmocka_unit_test(a_range_that_the_run_leaves_is_marked),
        cmocka_unit_test(each_kind_of_mistake_has_its_line),
        cmocka_unit_test(a_mistake_in_an_arm_has_its_line),
        cmocka_unit_test(given_code_is_held_against_the_optimizers),
        cmocka_unit_test(a_fixed_case_has_a_table_and_no_cause),
        cmocka_unit_test(a_large_case_gets_a_short_explanation),
        cmocka_unit_test(generated_mistakes_are_traced_to_the_change),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}
