#include "oracle/check/replay.h"

#include "oracle/check/check.h"
#include "oracle/check/foreign.h"
#include "oracle/check/isolate.h"
#include "oracle/check/pair_case.h"
#include "oracle/lifter/decode.h"
#include "oracle/machine/machine.h"
#include "oracle/run/native.h"
#include "oracle/support/files.h"
#include "oracle/support/process.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

static const double PROOF_SECONDS = 10;
static const double CONFIRMATION_SECONDS = 25; // with its proofs
static const double REPLAY_SECONDS = 30;
// Less than any fuzzer waits before it calls a compilation a hang.
static const double HUNG_COMPILER_SECONDS = 2;

typedef struct Replay {
    const VvOptimizer *optimizer;
    const VvReproducer *reproducer;
    VvCompiled compiled;
} Replay;

static VvFailure success(const char *what_was_run) {
    return vv_failure(VV_STAGE_PROGRAM, VV_FAILURE_NONE, what_was_run);
}

VvCompiled vv_compile_case(VvArena *arena, const VvOptimizer *optimizer, const VvReproducer *reproducer) {
    if (!vv_is_given(reproducer))
        return vv_optimize(arena, optimizer, reproducer->source, &reproducer->options);
    VvCompiled given = reproducer->given;
    given.reassociated = reproducer->options.reassociate;
    given.reason =
        given.code.size ? vv_find_unknown_instruction(arena, &given.code, reproducer->options.isa) : NULL;
    if (given.reason)
        given.code = (VvCode){0};
    return given;
}

VvTrial vv_run_case_input(VvArena *arena, const VvReproducer *reproducer, const VvCompiled *compiled) {
    VvSubject subject = vv_open_subject(reproducer->source, compiled, reproducer->options.isa, false);
    VvRunOptions options = {.iteration_limit = reproducer->iteration_limit, .fill = true};
    VvTrial trial = vv_run_trial(arena, &subject, reproducer->input, options);
    vv_close_subject(&subject);
    return trial;
}

// Proves the case again, and has Z3 confirm that. It gets the failure and the lemma of any false step.
static VvReproducer confirm_again(VvArena *arena, const VvOptimizer *optimizer,
                                  const VvReproducer *reproducer) {
    VvConfirmer *confirmer = vv_confirmer_new(NULL);
    VvProver *prover = vv_prover_new();
    VvReport report;
    if (reproducer->pair.applies) {
        VvPair pair = vv_pair_of_case(reproducer);
        VvEquivOptions options = vv_equiv_options_of_case(reproducer, CONFIRMATION_SECONDS);
        options.solver = vv_prover_solver(prover);
        options.confirmer = confirmer;
        report = vv_equiv(arena, &pair, &options).report;
    } else {
        VvCompiled compiled = vv_compile_case(arena, optimizer, reproducer);
        VvCheckOptions options = {.optimizer = optimizer,
                                  .compile = reproducer->options,
                                  .timeout_seconds = CONFIRMATION_SECONDS,
                                  .skip_runs = true,
                                  .prover = prover,
                                  .confirmer = confirmer};
        options.compile.reassociate = compiled.reassociated;
        report = vv_check_given(arena, reproducer->source, &compiled, &options);
    }
    vv_prover_free(prover);
    vv_confirmer_free(confirmer);
    VvReproducer result = *reproducer;
    result.lemma = report.confirmation.refuted;
    if (result.lemma)
        result.failure = vv_failure(VV_STAGE_PROVER, VV_FAILURE_FALSE_STEP, report.detail);
    else if (report.difference.kind && !vv_is_given(reproducer)) // the false step hid a wrong program
        result.failure = vv_reproducer_of(reproducer->source, &reproducer->options, &report).failure;
    else if (report.confirmation.was_tried)
        result.failure =
            success(vv_arena_printf(arena, "%s; %s", vv_verdict_text(arena, report.verdict, &report),
                                    vv_confirmation_text(arena, &report.confirmation)));
    else
        result.failure = success("no step to confirm: there is no proof now");
    return result;
}

VvReproducer vv_rerun_pair_case(VvArena *arena, const VvReproducer *reproducer, bool shrinks,
                                double seconds) {
    if (reproducer->failure.kind == VV_FAILURE_FALSE_STEP)
        return confirm_again(arena, NULL, reproducer);
    VvPair pair = vv_pair_of_case(reproducer);
    VvEquivOptions options = vv_equiv_options_of_case(reproducer, seconds);
    VvReport report =
        vv_rerun_pair(arena, &pair, &options, reproducer->input, reproducer->iteration_limit, shrinks);
    VvReproducer result = *reproducer;
    result.input = report.counterexample;
    result.iteration_limit = report.iteration_limit;
    result.failure =
        report.detail ? success(report.detail) : vv_failure_of(VV_STAGE_PROGRAM, report.difference);
    return result;
}

static VvFailure run_input(VvArena *arena, const Replay *replay) {
    VvTrial trial = vv_run_case_input(arena, replay->reproducer, &replay->compiled);
    if (trial.source.ending == VV_ENDING_FAULT)
        return success(vv_arena_printf(arena, "nothing to compare: the source %s", trial.source.fault));
    if (trial.difference.kind)
        return vv_failure_of(trial.ran_code ? VV_STAGE_CODE : VV_STAGE_PROGRAM, trial.difference);
    const char *how = vv_runner_supports(replay->reproducer->options.isa) ? "" : ", through the lifter";
    return success(vv_arena_printf(
        arena, "no difference in %" PRIu64 " iterations and %" PRIu64 " vector steps%s",
        trial.source.iterations, trial.vector_steps, trial.ran_code ? how : ", in the interpreter only"));
}

// As `check` does, since some differences show only on an input that a prover finds.
static VvFailure judge_afresh(VvArena *arena, const Replay *replay, volatile VvStage *stage) {
    const VvReproducer *reproducer = replay->reproducer;
    VvCheckOptions options = {.optimizer = replay->optimizer,
                              .compile = reproducer->options,
                              .timeout_seconds = PROOF_SECONDS,
                              .seed = reproducer->seed,
                              .skip_proof = reproducer->failure.kind == VV_FAILURE_UNDECIDED,
                              .stage = stage};
    options.compile.reassociate = replay->compiled.reassociated;
    VvReport report = vv_check_given(arena, reproducer->source, &replay->compiled, &options);
    if (report.difference.kind)
        return vv_reproducer_of(reproducer->source, &reproducer->options, &report).failure;
    return success(vv_arena_printf(arena, "no difference in %" PRIu64 " runs%s", vv_all_runs(&report),
                                   report.emulated_runs ? " through the lifter" : ""));
}

// `outcome` is that of the runs.
static VvFailure question_prover(VvArena *arena, const Replay *replay, VvFailure outcome) {
    const VvReproducer *reproducer = replay->reproducer;
    const VvCompiled *compiled = &replay->compiled;
    bool was_undecided = reproducer->failure.kind == VV_FAILURE_UNDECIDED;
    VvProver *prover = vv_prover_new();
    VvProofOptions options = {.timeout_seconds = was_undecided ? VV_UNDECIDED_SECONDS : PROOF_SECONDS,
                              .reassociate = compiled->reassociated};
    VvProof proof =
        vv_proof_for(replay->optimizer)(prover, arena, reproducer->source, compiled->program, &options);
    VvCodeQuestion question = {.program = compiled->program,
                               .code = &compiled->code,
                               .isa = reproducer->options.isa,
                               .timeout_seconds = options.timeout_seconds};
    VvCodeAnswer last = {.verdict = proof.verdict, .detail = proof.detail};
    if (proof.verdict == VV_PROVED && compiled->code.map.traces)
        last = vv_prove_code(prover, arena, &question);
    vv_prover_free(prover);
    bool differs = outcome.kind && outcome.stage == VV_STAGE_PROGRAM;
    if (differs && proof.verdict == VV_PROVED)
        return vv_failure(VV_STAGE_PROVER, VV_FAILURE_UNSOUND, outcome.text);
    // A wrong program that is given is the mutant, not the bug.
    if (differs && reproducer->given.program)
        return success("the wrong program is not proved");
    if (was_undecided && last.verdict != VV_PROVED && proof.verdict != VV_UNSUPPORTED)
        return vv_failure(VV_STAGE_PROVER, VV_FAILURE_UNDECIDED, last.detail ? last.detail : "");
    return outcome;
}

static VvFailure run_pair_case(VvArena *arena, const VvReproducer *reproducer, volatile VvStage *stage) {
    // With no AFTER and no optimizer to ask, nothing can show that the failure has gone.
    if (vv_lacks_after(reproducer))
        return reproducer->failure;
    *stage = VV_STAGE_PROGRAM;
    VvFailure outcome = vv_rerun_pair_case(arena, reproducer, false, PROOF_SECONDS).failure;
    if (outcome.kind || reproducer->failure.stage != VV_STAGE_PROVER)
        return outcome;
    // It crashed the prover, or made it hang.
    *stage = VV_STAGE_PROVER;
    return confirm_again(arena, NULL, reproducer).failure;
}

// The result is the case as it is now, with the new AFTER.
static VvReproducer ask_again(void *context, VvArena *arena, volatile VvStage *stage) {
    const Replay *replay = context;
    VvAnswered answered = vv_ask_optimizer(arena, replay->optimizer, replay->reproducer, stage);
    VvReproducer *pair = &answered.pair;
    if (!pair->given.program) {
        pair->failure = pair->failure.kind ? pair->failure : success("the optimizer declines the loop");
        return *pair;
    }
    VvProver *prover = vv_prover_new();
    VvPairEffort effort = {.run_seconds = PROOF_SECONDS, .prover = prover, .proof_seconds = PROOF_SECONDS};
    VvReport report = vv_judge_pair_case(arena, pair, effort, stage);
    vv_prover_free(prover);
    if (!pair->failure.kind)
        pair->failure =
            success(vv_arena_printf(arena, "%s%s%s", vv_verdict_text(arena, report.verdict, &report),
                                    report.detail ? ": " : "", report.detail ? report.detail : ""));
    return *pair;
}

VvFailure vv_run_reproducer(VvArena *arena, const VvOptimizer *optimizer, const VvReproducer *reproducer,
                            volatile VvStage *stage) {
    *stage = VV_STAGE_PROVER;
    if (reproducer->failure.kind == VV_FAILURE_FALSE_STEP)
        return confirm_again(arena, optimizer, reproducer).failure;
    if (reproducer->pair.applies)
        return run_pair_case(arena, reproducer, stage);
    *stage = VV_STAGE_COMPILER;
    Replay replay = {optimizer, reproducer, vv_compile_case(arena, optimizer, reproducer)};
    const VvProgram *program = replay.compiled.program;
    if (vv_first_unmodelled(reproducer->source) || (program && vv_first_unmodelled(program)))
        return success("nothing to run: an operation is not modelled");
    *stage = VV_STAGE_PROGRAM;
    bool is_given = vv_is_given(reproducer);
    VvFailure outcome = reproducer->input ? run_input(arena, &replay) : judge_afresh(arena, &replay, stage);
    // The input may be older than the fault, as in an engine's crash file.
    if (reproducer->input && !is_given && !outcome.kind) {
        VvFailure fresh = judge_afresh(arena, &replay, stage);
        outcome = fresh.kind ? fresh : outcome;
    }
    if (is_given && replay.compiled.reason && !outcome.kind)
        return vv_failure(VV_STAGE_CODE, VV_FAILURE_NOT_RUN, replay.compiled.reason);
    // A crash or a hang of the prover's may have come while it confirmed.
    VvFailureKind former = reproducer->failure.kind;
    if (!outcome.kind && !is_given && reproducer->failure.stage == VV_STAGE_PROVER &&
        (former == VV_FAILURE_ABORT || former == VV_FAILURE_HANG)) {
        *stage = VV_STAGE_PROVER;
        VvFailure confirmed = confirm_again(arena, optimizer, reproducer).failure;
        return confirmed.kind ? confirmed : outcome;
    }
    bool accuses_prover = reproducer->failure.stage == VV_STAGE_PROVER &&
                          (is_given || reproducer->failure.kind == VV_FAILURE_UNDECIDED);
    if (!accuses_prover || !program)
        return outcome;
    *stage = VV_STAGE_PROVER;
    return question_prover(arena, &replay, outcome);
}

static VvReproducer run_in_child(void *context, VvArena *arena, volatile VvStage *stage) {
    const Replay *replay = context;
    return (VvReproducer){.failure = vv_run_reproducer(arena, replay->optimizer, replay->reproducer, stage)};
}

static VvReproducer compile_in_child(void *context, VvArena *arena, volatile VvStage *stage) {
    const Replay *replay = context;
    *stage = VV_STAGE_COMPILER;
    (void)vv_compile_case(arena, replay->optimizer, replay->reproducer);
    return (VvReproducer){0};
}

static VvFailure replay_case(VvArena *arena, Replay *replay, const char **cause) {
    const VvReproducer *reproducer = replay->reproducer;
    VvFailure failure = {0};
    *cause = reproducer->pair.applies || vv_reserve_runner() ? NULL : vv_error_text(errno);
    if (!*cause && reproducer->failure.kind == VV_FAILURE_HANG &&
        reproducer->failure.stage == VV_STAGE_COMPILER)
        failure = vv_isolate(arena, compile_in_child, replay, HUNG_COMPILER_SECONDS, cause).failure;
    if (!*cause && !failure.kind)
        failure = vv_isolate(arena, run_in_child, replay, REPLAY_SECONDS, cause).failure;
    return failure;
}

// If it fails, *reproducer becomes the case as it is now.
static VvFailure replay_with_foreign(VvArena *arena, const VvOptimizer *optimizer, VvReproducer *reproducer,
                                     const char **cause) {
    Replay replay = {.optimizer = optimizer, .reproducer = reproducer};
    *cause = vv_why_not_for_foreign(arena, reproducer->source);
    if (*cause)
        return (VvFailure){0};
    VvReproducer now = vv_isolate(arena, ask_again, &replay, REPLAY_SECONDS, cause);
    if (now.failure.kind == VV_FAILURE_MISSING)
        *cause = vv_arena_printf(arena, "%s", now.failure.text);
    if (now.source)
        *reproducer = now;
    return now.failure;
}

static VvReplay replay_text(VvArena *arena, const VvOptimizer *optimizer, const char *path, const char *text,
                            size_t length) {
    VvReproducer reproducer;
    VvDiagnostic diagnostic;
    if (!vv_parse_reproducer(arena, text, length, &reproducer, &diagnostic))
        return (VvReplay){.error = vv_diagnostic_message(arena, path, &diagnostic)};
    const char *cause = NULL;
    VvFailure failure =
        vv_is_foreign(optimizer)
            ? replay_with_foreign(arena, optimizer, &reproducer, &cause)
            : replay_case(arena, &(Replay){.optimizer = optimizer, .reproducer = &reproducer}, &cause);
    if (cause)
        return (VvReplay){.error = vv_arena_printf(arena, "%s: error: cannot replay: %s", path, cause)};
    return (VvReplay){.fails = failure.kind != VV_FAILURE_NONE,
                      .text = failure.kind ? vv_failure_text(arena, &failure)
                                           : vv_arena_printf(arena, "%s", failure.text),
                      .reproducer = vv_arena_copy(arena, &reproducer, 1, sizeof reproducer),
                      .failure = failure};
}

VvReplay vv_replay(VvArena *arena, const VvOptimizer *optimizer, const char *path) {
    size_t length = 0;
    const char *text = vv_read_whole_file(arena, path, &length);
    if (!text)
        return (VvReplay){.error = vv_arena_printf(arena, "%s: error: %s", path, vv_error_text(errno))};
    return replay_text(arena, optimizer, path, text, length);
}

const char *vv_why_not_failing(VvArena *arena, const VvOptimizer *optimizer, const VvReproducer *reproducer) {
    const char *text = vv_short_reproducer_text(arena, reproducer);
    VvReplay replay =
        replay_text(arena, vv_is_foreign(optimizer) ? NULL : optimizer, "unsaved", text, strlen(text));
    if (replay.fails)
        return NULL;
    return replay.error ? replay.error : replay.text;
}

const char *vv_save_reproducer(VvArena *arena, const VvOptimizer *optimizer, const VvReproducer *reproducer,
                               const char *directory, const char **error) {
    const char *text = vv_short_reproducer_text(arena, reproducer);
    VvReproducer read_back;
    VvDiagnostic diagnostic;
    if (!vv_parse_reproducer(arena, text, strlen(text), &read_back, &diagnostic)) {
        *error = vv_arena_printf(arena, "the reproducer cannot be read back: %s", diagnostic.message);
        return NULL;
    }
    VvStage stage = VV_STAGE_COMPILER;
    VvFailure failure = vv_run_reproducer(arena, optimizer, &read_back, &stage);
    if (failure.kind)
        return vv_write_reproducer(arena, reproducer, directory, error);
    *error = vv_arena_printf(arena, "the reproducer does not fail again: %s", failure.text);
    return NULL;
}
