#include "oracle/equiv/equiv.h"
#include "oracle/lifter/decode.h"
#include "oracle/machine/machine.h"
#include "oracle/run/trial.h"
#include "oracle/support/files.h"
#include "oracle/support/isolate.h"
#include "oracle/support/process.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

static const double PROOF_SECONDS = 10;
static const double REPLAY_SECONDS = 30;
// Less than any fuzzer waits before it calls a compilation a hang.
static const double HUNG_COMPILER_SECONDS = 2;

static bool was_saved_as(const VvReproducer *reproducer, const char *kind) {
    return strcmp(reproducer->failure.kind, kind) == 0;
}

// A failure with no kind: its text says what was run.
static VvFailure describe_success(VvArena *arena, const VvTrial *trial) {
    return vv_failure(
        VV_STAGE_PROGRAM, "",
        vv_arena_printf(arena, "no difference in %" PRIu64 " iterations and %" PRIu64 " vector steps%s",
                        trial->source.iterations, trial->vector_steps,
                        trial->ran_natively ? "" : ", in the interpreter only"));
}

static VvFailure run_input(VvArena *arena, const VvReproducer *reproducer, const VvCompiled *compiled) {
    VvSubject subject = vv_open_subject(reproducer->source, compiled, reproducer->options.isa);
    VvRunOptions options = {.iteration_limit = reproducer->iteration_limit, .fill = true};
    VvTrial trial = vv_run_trial(arena, &subject, reproducer->input, options);
    vv_close_subject(&subject);
    if (trial.source.ending == VV_ENDING_FAULT)
        return vv_failure(VV_STAGE_PROGRAM, "",
                          vv_arena_printf(arena, "nothing to compare: the source %s", trial.source.fault));
    if (!trial.difference.kind)
        return describe_success(arena, &trial);
    return vv_failure(trial.ran_natively ? VV_STAGE_CODE : VV_STAGE_PROGRAM,
                      vv_difference_name(trial.difference.kind), trial.difference.text);
}

// As `check` does, since some differences show only on an input that a prover finds.
static VvFailure judge_afresh(VvArena *arena, const VvReproducer *reproducer, const VvCompiled *compiled,
                              volatile VvStage *stage) {
    VvCheckOptions options = {.compile = reproducer->options,
                              .timeout_seconds = PROOF_SECONDS,
                              .seed = reproducer->seed,
                              .skip_proof = was_saved_as(reproducer, "undecided"),
                              .stage = stage};
    options.compile.reassociate = compiled->reassociated;
    VvReport report = vv_check_given(arena, reproducer->source, compiled, &options);
    if (report.difference.kind)
        return vv_reproducer_of(reproducer->source, &reproducer->options, &report).failure;
    return vv_failure(VV_STAGE_PROGRAM, "",
                      vv_arena_printf(arena, "no difference in %" PRIu64 " runs", report.runs));
}

// `outcome` is that of the runs.
static VvFailure question_prover(VvArena *arena, const VvReproducer *reproducer, const VvCompiled *compiled,
                                 VvFailure outcome) {
    VvProver *prover = vv_prover_new();
    double seconds = was_saved_as(reproducer, "undecided") ? VV_UNDECIDED_SECONDS : PROOF_SECONDS;
    VvProofOptions options = {.timeout_seconds = seconds, .reassociate = compiled->reassociated};
    VvProof proof = vv_prove(prover, arena, reproducer->source, compiled->program, &options);
    bool asks_of_code = proof.verdict == VV_PROVED && compiled->code.map.traces;
    VvCodeQuestion question = {.program = compiled->program,
                               .code = &compiled->code,
                               .isa = reproducer->options.isa,
                               .timeout_seconds = seconds};
    const char *code_detail = asks_of_code ? vv_prove_code(prover, arena, &question).detail : NULL;
    vv_prover_free(prover);
    bool differs = outcome.kind[0] && outcome.stage == VV_STAGE_PROGRAM;
    if (differs && proof.verdict == VV_PROVED)
        return vv_failure(VV_STAGE_PROVER, "unsound", outcome.text);
    // A wrong program that is given is the mutant, not the bug.
    if (differs && reproducer->given.program)
        return vv_failure(VV_STAGE_PROVER, "", "the wrong program is not proved");
    const char *detail = proof.verdict == VV_PROVED ? code_detail : proof.detail ? proof.detail : "";
    if (was_saved_as(reproducer, "undecided") && detail && proof.verdict != VV_UNSUPPORTED)
        return vv_failure(VV_STAGE_PROVER, "undecided", detail);
    return outcome;
}

const char *vv_withhold_unknown_code(VvArena *arena, VvCompiled *given, VvIsa isa) {
    const char *unknown = given->code.size ? vv_find_unknown_instruction(arena, &given->code, isa) : NULL;
    if (unknown)
        given->code = (VvCode){0};
    return unknown;
}

VvFailure vv_run_reproducer(VvArena *arena, const VvReproducer *reproducer, volatile VvStage *stage) {
    VvCompiled compiled = reproducer->given;
    if (reproducer->pair.applies) {
        *stage = VV_STAGE_PROGRAM;
        return vv_rerun_pair(arena, reproducer, false, PROOF_SECONDS).failure;
    }
    *stage = VV_STAGE_COMPILER;
    bool is_given = compiled.program || compiled.code.size > 0;
    if (!is_given)
        compiled = vv_compile_as_permitted(arena, reproducer->source, &reproducer->options);
    else
        compiled.reassociated = reproducer->options.reassociate;
    if (vv_first_unmodelled(reproducer->source) ||
        (compiled.program && vv_first_unmodelled(compiled.program)))
        return vv_failure(*stage, "", "nothing to run: an operation is not modelled");
    const char *unknown = reproducer->given.code.size
                              ? vv_withhold_unknown_code(arena, &compiled, reproducer->options.isa)
                              : NULL;
    *stage = VV_STAGE_PROGRAM;
    VvFailure outcome = reproducer->input ? run_input(arena, reproducer, &compiled)
                                          : judge_afresh(arena, reproducer, &compiled, stage);
    // The input may be older than the fault, as in an engine's crash file.
    if (reproducer->input && !is_given && !outcome.kind[0]) {
        VvFailure fresh = judge_afresh(arena, reproducer, &compiled, stage);
        outcome = fresh.kind[0] ? fresh : outcome;
    }
    if (unknown && !outcome.kind[0])
        return vv_failure(VV_STAGE_CODE, "not-run", unknown);
    if (reproducer->failure.stage != VV_STAGE_PROVER || !compiled.program ||
        !(is_given || was_saved_as(reproducer, "undecided")))
        return outcome;
    *stage = VV_STAGE_PROVER;
    return question_prover(arena, reproducer, &compiled, outcome);
}

static VvFailure run_in_child(void *reproducer, volatile VvStage *stage) {
    VvArena arena = {0};
    return vv_run_reproducer(&arena, reproducer, stage);
}

static VvFailure compile_in_child(void *context, volatile VvStage *stage) {
    const VvReproducer *reproducer = context;
    VvArena arena = {0};
    *stage = VV_STAGE_COMPILER;
    (void)vv_compile(&arena, reproducer->source, &reproducer->options);
    return (VvFailure){0};
}

// Returns what kept the case from being run, or NULL.
static const char *run_isolated(VvArena *arena, VvReproducer *reproducer, VvFailure *failure) {
    if (!reproducer->pair.applies && !vv_reserve_runner())
        return vv_error_text(errno);
    if (was_saved_as(reproducer, "hang") && reproducer->failure.stage == VV_STAGE_COMPILER) {
        const char *cause =
            vv_try_to_isolate(arena, compile_in_child, reproducer, HUNG_COMPILER_SECONDS, failure);
        if (cause || failure->kind[0])
            return cause;
    }
    return vv_try_to_isolate(arena, run_in_child, reproducer, REPLAY_SECONDS, failure);
}

static VvReplay replay_text(VvArena *arena, const char *path, const char *text, size_t length) {
    VvReproducer reproducer;
    VvDiagnostic diagnostic;
    if (!vv_parse_reproducer(arena, text, length, &reproducer, &diagnostic))
        return (VvReplay){.error = vv_diagnostic_message(arena, path, &diagnostic)};
    VvFailure failure = {0};
    const char *cause = run_isolated(arena, &reproducer, &failure);
    if (cause)
        return (VvReplay){.error = vv_arena_printf(arena, "%s: error: cannot replay: %s", path, cause)};
    if (!failure.kind[0])
        return (VvReplay){.text = vv_arena_printf(arena, "%s", failure.text)};
    return (VvReplay){.fails = true,
                      .text = vv_arena_printf(arena, "%s (%s): %s", failure.kind,
                                              vv_stage_name(failure.stage), failure.text)};
}

VvReplay vv_replay(VvArena *arena, const char *path) {
    size_t length = 0;
    const char *text = vv_read_whole_file(arena, path, &length);
    if (!text)
        return (VvReplay){.error = vv_arena_printf(arena, "%s: error: %s", path, vv_error_text(errno))};
    return replay_text(arena, path, text, length);
}

VvReplay vv_replay_unsaved(VvArena *arena, const VvReproducer *reproducer) {
    const char *text = vv_reproducer_text(arena, reproducer);
    return replay_text(arena, "unsaved", text, strlen(text));
}

const char *vv_save_reproducer(VvArena *arena, const VvReproducer *reproducer, const char *directory,
                               const char **error) {
    const char *text = vv_reproducer_text(arena, reproducer);
    VvReproducer read_back;
    VvDiagnostic diagnostic;
    if (!vv_parse_reproducer(arena, text, strlen(text), &read_back, &diagnostic)) {
        *error = vv_arena_printf(arena, "the reproducer cannot be read back: %s", diagnostic.message);
        return NULL;
    }
    VvStage stage = VV_STAGE_COMPILER;
    VvFailure failure = vv_run_reproducer(arena, &read_back, &stage);
    if (failure.kind[0])
        return vv_write_reproducer(arena, reproducer, directory, error);
    *error = vv_arena_printf(arena, "the reproducer does not fail again: %s", failure.text);
    return NULL;
}
