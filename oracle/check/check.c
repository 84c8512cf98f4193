#include "oracle/check/check.h"

#include "oracle/check/pair_case.h"
#include "oracle/check/replay.h"
#include "oracle/check/trial.h"
#include "oracle/inputs/synthesize.h"
#include "oracle/lifter/decode.h"
#include "oracle/machine/machine.h"
#include "oracle/prove/model.h"
#include "oracle/run/memory.h"
#include "oracle/support/bits.h"
#include "oracle/support/clock.h"

#include <float.h>
#include <math.h>

enum {
    DEFAULT_RUNS = 256,
    EMULATED_RUNS = 32, // since each takes far longer
    LEAST_RUNS = 16,
    RUN_OPERATIONS = 1 << 22, // a larger loop gets fewer runs
    PLAIN_PERIOD = 16,    // one input in so many is a long run on distinct buffers, which reaches vector code
    THRESHOLD_PERIOD = 8, // and one in so many is about as long as a number that the program tests for
    MAX_MISMATCHES = 8,   // enough to choose a short one from
    LEAST_STEP = 4,       // so that scalar code too runs for several iterations
    MAX_STEP = 1024,      // a program may claim any number
};
static const double NO_TIME_LIMIT = 1e6;
static const double RUNS_SHARE = 0.5; // of the time limit, at most

typedef struct Check {
    VvArena *arena;
    const VvProgram *source;
    const VvCheckOptions *options;
    VvReport report;
    double started;
    uint64_t shortest;        // iterations of the reported difference
    const char *unknown_code; // why the code must not be run, or NULL
    VvProver *prover;
    VvRecords records; // of the proofs so far
    VvArena scratch;   // for one run
    VvSubject suspect; // opened once the proof of the code has an input to try
} Check;

static void enter_stage(const Check *check, VvStage stage) {
    if (check->options->stage)
        *check->options->stage = stage;
}

// The seconds until this share of the time limit has passed. Never 0, which would mean no limit to a prover.
static double seconds_left(const Check *check, double share) {
    double limit = check->options->timeout_seconds > 0 ? check->options->timeout_seconds : NO_TIME_LIMIT;
    return fmax(check->started + share * limit - vv_seconds(), DBL_MIN);
}

// The most iterations that the program claims for one pass. It only sizes the inputs.
static uint32_t longest_step(const VvProgram *program) {
    if (!program)
        return VV_MAX_VECTOR_BYTES;
    uint32_t step = LEAST_STEP;
    VV_FOR_EACH (trace, program->traces)
        VV_FOR_EACH (op, (*trace)->ops)
            if (op->edge && op->edge->iterations > step)
                step = op->edge->iterations;
    return VV_MIN(step, MAX_STEP);
}

// The program may keep some paths for longer runs, such as the one that peels. So this gives a number that it
// compares with: mostly the largest that could be a trip count. 0 if there is none.
static uint32_t draw_threshold(const VvProgram *program, uint64_t seed) {
    VvRandom random = {seed};
    bool wants_largest = !vv_one_in(&random, 3);
    int64_t chosen = 0;
    int64_t number = 0;
    for (uint32_t k = 0, seen = 0; program && k < program->traces.count; k++) {
        const VvTrace *trace = program->traces.items[k];
        VV_FOR_EACH (op, trace->ops)
            if (vv_op_class(op->opcode) == VV_CLASS_COMPARE && op->arg_count == 2 &&
                vv_known_const(trace, op->args[1], &number) && number > LEAST_STEP && number <= MAX_STEP &&
                (wants_largest ? number > chosen : vv_one_in(&random, ++seen)))
                chosen = number;
    }
    return (uint32_t)chosen;
}

static bool has_vectors(const VvProgram *program) {
    for (uint32_t k = 0; program && k < program->traces.count; k++)
        VV_FOR_EACH (op, program->traces.items[k]->ops)
            if (op->type.lanes > 1)
                return true;
    return false;
}

static void note_mismatch(Check *check, const VvTrial *trial, const VvInput *input,
                          uint64_t iteration_limit) {
    VvReport *report = &check->report;
    bool is_better = report->in_machine_code != trial->ran_code ? report->in_machine_code
                                                                : trial->source.iterations < check->shortest;
    report->mismatches++;
    if (report->difference.kind && !is_better)
        return;
    check->shortest = trial->source.iterations;
    report->difference.kind = trial->difference.kind;
    report->difference.text = vv_arena_printf(check->arena, "%s", trial->difference.text);
    report->in_machine_code = trial->ran_code;
    report->counterexample = vv_touched_input(check->arena, input, &trial->source);
    report->iteration_limit = iteration_limit;
}

static void count_run(VvReport *report, const VvSubject *subject) {
    if (subject->runner == VV_RUNNER_EMULATOR)
        report->emulated_runs++;
    else
        report->runs++;
}

// With no shape, the input is the one in the options.
static void run_one(Check *check, const VvSubject *subject, const VvShape *shape, VvInputRequest request) {
    const VvCheckOptions *options = check->options;
    VvSynthesized made =
        shape ? vv_synthesize(&check->scratch, shape, request)
              : (VvSynthesized){.input = vv_copy_input(&check->scratch, options->input),
                                .options = {.iteration_limit = options->iteration_limit, .fill = true}};
    VvTrial trial = vv_run_trial(&check->scratch, subject, made.input, made.options);
    // Where there is code, a run that could only be interpreted is not one of the report's.
    bool counts =
        check->report.compiled.code.size > 0 ? trial.ran_code : trial.source.ending != VV_ENDING_FAULT;
    if (counts || trial.difference.kind) {
        count_run(&check->report, subject);
        check->report.vector_steps += trial.vector_steps;
    }
    VvDifferenceKind only_kind = check->options->only_kind;
    if (trial.difference.kind && (!only_kind || trial.difference.kind == only_kind))
        note_mismatch(check, &trial, made.input, made.options.iteration_limit);
}

// If memory runs out, the runner gives the host its signals back before the check is abandoned.
static void run_one_and_tidy(Check *check, VvSubject *subject, const VvShape *shape, VvInputRequest request) {
    jmp_buf out_of_memory;
    check->scratch.out_of_memory = &out_of_memory;
    if (setjmp(out_of_memory)) {
        vv_arena_release(&check->scratch);
        vv_close_subject(subject);
        vv_arena_fail(check->arena);
    }
    run_one(check, subject, shape, request);
    vv_arena_release(&check->scratch);
    check->scratch.out_of_memory = NULL;
}

static uint32_t longest_trace(const VvProgram *program) {
    uint32_t ops = 1;
    VV_FOR_EACH (trace, program->traces)
        ops = VV_MAX(ops, (*trace)->ops.count);
    return ops;
}

static uint32_t planned_runs(const Check *check, const VvSubject *subject, uint32_t step) {
    if (check->options->runs)
        return check->options->runs;
    uint32_t affordable = RUN_OPERATIONS / step / longest_trace(check->source);
    return VV_MAX(LEAST_RUNS,
                  VV_MIN(affordable, subject->runner == VV_RUNNER_EMULATOR ? EMULATED_RUNS : DEFAULT_RUNS));
}

static VvSubject open_subject(const Check *check) {
    VvSubject subject = vv_open_subject(check->source, &check->report.compiled, check->options->compile.isa,
                                        check->options->emulates);
    subject.ignore_nan_payloads = check->options->ignore_nan_payloads;
    return subject;
}

// Stops early once `share` of the time limit has passed.
static void run_all(Check *check, double share) {
    const VvCheckOptions *options = check->options;
    const VvReport *report = &check->report;
    enter_stage(check, VV_STAGE_PROGRAM);
    const VvShape *shape = vv_find_shape(check->arena, check->source);
    VvSubject subject = open_subject(check);
    uint32_t step = longest_step(subject.program);
    uint32_t runs = planned_runs(check, &subject, step);
    // Until a vector step has been taken, nothing has been tested: it is worth as many runs again.
    bool expects_vectors = has_vectors(subject.program);
    uint32_t most = expects_vectors ? 2 * runs : runs;
    uint64_t enough = options->stop_at_mismatch ? 1 : MAX_MISMATCHES;
    if (options->input)
        run_one_and_tidy(check, &subject, NULL, (VvInputRequest){0});
    for (uint32_t k = 0; k < (report->vector_steps ? runs : most) && report->mismatches < enough; k++) {
        VvInputRequest request = {.seed = vv_scramble(options->seed) + k,
                                  .step = step,
                                  .plain = k % PLAIN_PERIOD == PLAIN_PERIOD - 1 ||
                                           (k % 2 == 1 && k > 1 && !report->vector_steps && expects_vectors),
                                  .whole_floats = subject.reassociated && k % 2 == 0};
        if (request.seed % THRESHOLD_PERIOD == THRESHOLD_PERIOD / 2)
            request.threshold = draw_threshold(subject.program, request.seed);
        run_one_and_tidy(check, &subject, shape, request);
        if (seconds_left(check, share) == DBL_MIN)
            break;
    }
    vv_close_subject(&subject);
}

static void adopt_counterexample(Check *check, const VvInput *input) {
    VvReport *report = &check->report;
    VvRunOptions options = {.fill = true, .reassociate = report->compiled.reassociated};
    VvComparedRuns runs = vv_compare(check->arena, check->source, report->compiled.program, input, options);
    report->difference = runs.difference;
    report->in_machine_code = false;
    report->counterexample = vv_touched_input(check->arena, input, &runs.source);
    report->iteration_limit = 0;
}

// The proof speaks only of runs that keep the memory facts, so it is vacuous if there are none.
static bool always_breaks_memory_facts(Check *check) {
    const VvShape *shape = vv_find_shape(check->arena, check->source);
    bool breaks = true;
    for (uint32_t k = 0; k < DEFAULT_RUNS && breaks; k++) {
        VvArena scratch = {.out_of_memory = check->arena->out_of_memory};
        VvInputRequest request = {.seed = k, .step = LEAST_STEP, .plain = k % 2 == 0};
        VvSynthesized made = vv_synthesize(&scratch, shape, request);
        VvRun run = vv_interpret(&scratch, check->source, made.input, made.options);
        breaks = run.memory->fault == VV_MEMORY_FIELD_OVERLAP || run.memory->fault == VV_MEMORY_FIXED_STORED;
        vv_arena_release(&scratch);
        if (seconds_left(check, 1) == DBL_MIN)
            break;
    }
    return breaks;
}

static VvVerdict prove(Check *check) {
    VvReport *report = &check->report;
    VvProofOptions proof_options = {.timeout_seconds = seconds_left(check, 1),
                                    .reassociate = report->compiled.reassociated,
                                    .records_steps = check->options->confirmer};
    enter_stage(check, VV_STAGE_PROVER);
    double start = vv_seconds();
    VvProve *prove_program = vv_proof_for(check->options->optimizer);
    VvProof proof =
        prove_program(check->prover, check->arena, check->source, report->compiled.program, &proof_options);
    report->proof_ms = (vv_seconds() - start) * 1e3;
    report->detail = proof.detail;
    check->records = proof.records;
    VV_FOR_EACH (assumption, proof.assumptions)
        *VV_PUSH(check->arena, report->assumptions) = *assumption;
    if (proof.verdict == VV_REFUTED && proof.counterexample &&
        (!report->difference.kind || report->in_machine_code))
        adopt_counterexample(check, proof.counterexample);
    if (proof.verdict == VV_PROVED && vv_all_runs(report) == 0 && always_breaks_memory_facts(check)) {
        report->detail = "the trace breaks the facts about memory on every input that was tried";
        return VV_UNKNOWN;
    }
    // `unsupported` tells users that there is no code. Here the prover saw what the compiler did not.
    return proof.verdict == VV_UNSUPPORTED ? VV_UNKNOWN : proof.verdict;
}

static bool code_differs(void *context, const VvInput *input, VvRunOptions options) {
    Check *check = context;
    if (!check->suspect.source)
        check->suspect = open_subject(check);
    VvArena scratch = {.out_of_memory = check->arena->out_of_memory};
    VvTrial trial = vv_run_trial(&scratch, &check->suspect, input, options);
    VvDifferenceKind only_kind = check->options->only_kind;
    bool differs =
        trial.ran_code && trial.difference.kind && (!only_kind || trial.difference.kind == only_kind);
    if (differs) {
        count_run(&check->report, &check->suspect);
        note_mismatch(check, &trial, input, options.iteration_limit);
    }
    vv_arena_release(&scratch);
    return differs;
}

// The verdict on the code against the program. It is run only to confirm an obligation that has failed.
static VvVerdict prove_code(Check *check) {
    VvReport *report = &check->report;
    bool wants_input = !report->difference.kind && !check->unknown_code;
    VvCodeQuestion question = {.program = report->compiled.program,
                               .code = &report->compiled.code,
                               .isa = check->options->compile.isa,
                               .timeout_seconds = seconds_left(check, 1),
                               .records_steps = check->options->confirmer && report->verdict == VV_PROVED,
                               .judge = wants_input ? code_differs : NULL,
                               .context = check,
                               .source = check->source};
    double start = vv_seconds();
    VvCodeAnswer answer = vv_prove_code(check->prover, check->arena, &question);
    report->machine_proof_ms = (vv_seconds() - start) * 1e3;
    vv_close_subject(&check->suspect);
    VV_FOR_EACH (steps, answer.records)
        *VV_PUSH(check->arena, check->records) = *steps;
    report->machine_detail = answer.detail && check->unknown_code ? check->unknown_code : answer.detail;
    if (answer.verdict == VV_UNKNOWN && wants_input && check->options->skip_runs)
        run_all(check, 1);
    return answer.verdict;
}

// The code is right if it equals the program and the program is right.
static VvVerdict judge_code(Check *check, VvVerdict of_program) {
    VvReport *report = &check->report;
    VvVerdict verdict = prove_code(check);
    if (!report->difference.kind || !report->in_machine_code)
        return verdict == VV_PROVED ? of_program : VV_UNKNOWN;
    report->code_proof_contradicted = verdict == VV_PROVED;
    if (report->code_proof_contradicted)
        report->machine_detail = "a run contradicts the proof of the code, which is a bug in the prover";
    return VV_REFUTED;
}

static void list_reassociation(Check *check) {
    static const char name[] = "reassociate";
    VV_FOR_EACH (assumption, check->report.assumptions)
        if (strcmp(*assumption, name) == 0)
            return;
    *VV_PUSH(check->arena, check->report.assumptions) = name;
}

static const char *why_unsupported(const Check *check) {
    const VvCompiled *compiled = &check->report.compiled;
    const VvOp *unmodelled = vv_first_unmodelled(check->source);
    if (!unmodelled && compiled->program)
        unmodelled = vv_first_unmodelled(compiled->program);
    return unmodelled ? vv_arena_printf(check->arena, "%s is not modelled", unmodelled->name)
                      : compiled->unsupported;
}

static void judge(Check *check) {
    VvReport *report = &check->report;
    report->detail = why_unsupported(check);
    if (report->detail) {
        report->verdict = VV_UNSUPPORTED;
        return;
    }
    if (report->compiled.program &&
        vv_input_words(report->compiled.program) != vv_input_words(check->source)) {
        report->verdict = VV_REFUTED;
        report->detail = "the program and the source take different inputs";
        return;
    }
    if (!check->options->skip_runs && !check->unknown_code)
        run_all(check, check->options->skip_proof ? 1 : RUNS_SHARE);
    report->detail = "no proof was attempted";
    VvVerdict verdict = check->options->skip_proof || !report->compiled.program ? VV_UNKNOWN : prove(check);
    if (verdict == VV_UNKNOWN && check->options->skip_runs && !check->options->skip_proof &&
        !check->unknown_code)
        run_all(check, 1);
    if (report->compiled.reassociated)
        list_reassociation(check);
    vv_list_model_assumptions(check->arena, check->source, report);
    if (check->options->assumes_64_bits && report->compiled.program)
        *VV_PUSH(check->arena, report->assumptions) = "64-bit";
    if (report->difference.kind && !report->in_machine_code && verdict != VV_REFUTED) {
        report->proof_contradicted = verdict == VV_PROVED;
        report->detail = verdict == VV_PROVED ? "a run contradicts the proof, which is a bug in the prover"
                                              : report->difference.text;
        verdict = VV_REFUTED;
    }
    report->verdict = verdict;
    if (!check->options->skip_proof && report->compiled.program && report->compiled.code.map.traces)
        report->machine_verdict = judge_code(check, verdict);
    // It comes last, so that it takes no time from a verdict.
    if (check->options->confirmer && verdict == VV_PROVED)
        vv_confirm_report(check->options->confirmer, check->arena, check->records, seconds_left(check, 1),
                          report);
}

static VvReport check_compiled(Check *check, bool is_given) {
    VvReport *report = &check->report;
    const VvCheckOptions *options = check->options;
    if (options->code && report->compiled.program) {
        VvCode *code = &report->compiled.code;
        *code = (VvCode){options->code, options->code_size, options->code_size, code->map};
        check->unknown_code = vv_find_unknown_instruction(check->arena, code, options->compile.isa);
    }
    check->prover = options->prover || options->skip_proof ? options->prover : vv_prover_new();
    judge(check);
    if (!options->prover)
        vv_prover_free(check->prover);
    if ((!report->difference.kind && !report->confirmation.refuted) || !options->out_dir)
        return *report;
    VvReproducer reproducer = vv_reproducer_of(check->source, &options->compile, report);
    reproducer.seed = options->seed;
    if (is_given || options->code)
        reproducer.given = report->compiled;
    report->reproducer = vv_save_reproducer(check->arena, options->optimizer, &reproducer, options->out_dir,
                                            &report->save_error);
    return *report;
}

// In a longer loop the process's first page faults no longer show.
enum { LONGEST_WARM_UP = 10000 };
// The first tells malloc how much to keep, and the second touches that memory.
enum { WARM_UPS = 2 };

VvReport vv_check(VvArena *arena, const VvProgram *source, const VvCheckOptions *options) {
    Check check = {.arena = arena, .source = source, .options = options, .started = vv_seconds()};
    enter_stage(&check, VV_STAGE_COMPILER);
    for (int k = 0; options->warms_up && k < WARM_UPS && longest_trace(source) <= LONGEST_WARM_UP; k++) {
        VvArena scratch = {.out_of_memory = arena->out_of_memory};
        vv_optimize(&scratch, options->optimizer, source, &options->compile);
        vv_arena_release(&scratch);
    }
    double start = vv_seconds();
    check.report.compiled = vv_optimize(arena, options->optimizer, source, &options->compile);
    check.report.compile_us = (vv_seconds() - start) * 1e6;
    return check_compiled(&check, false);
}

VvReport vv_check_given(VvArena *arena, const VvProgram *source, const VvCompiled *given,
                        const VvCheckOptions *options) {
    Check check = {.arena = arena,
                   .source = source,
                   .options = options,
                   .report.compiled = *given,
                   .started = vv_seconds()};
    check.report.compiled.reassociated |= options->compile.reassociate;
    return check_compiled(&check, true);
}

VvEquivReport vv_check_pair(VvArena *arena, const VvPair *pair, const VvEquivOptions *options,
                            const char *out_dir) {
    VvEquivReport result = vv_equiv(arena, pair, options);
    VvReport *report = &result.report;
    if (report->verdict != VV_REFUTED && !report->confirmation.refuted)
        return result;
    VvReproducer reproducer = vv_case_of_pair(pair, options, report);
    if (out_dir)
        report->reproducer = vv_save_reproducer(arena, NULL, &reproducer, out_dir, &report->save_error);
    return result;
}
