#include "oracle/equiv/equiv.h"
#include "oracle/files.h"
#include "oracle/isolate.h"
#include "oracle/machine/decode.h"
#include "oracle/machine/machine.h"
#include "oracle/trial.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

static const double PROOF_SECONDS = 10;
static const double REPLAY_SECONDS = 30;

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

static VvFailure run_fresh_inputs(VvArena *arena, const VvReproducer *reproducer,
                                  const VvCompiled *compiled) {
    VvCheckOptions options = {.compile = reproducer->options, .seed = reproducer->seed, .skip_proof = true};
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
    VvProofOptions options = {.timeout_seconds = PROOF_SECONDS, .reassociate = compiled->reassociated};
    VvProof proof = vv_prove(prover, arena, reproducer->source, compiled->program, &options);
    bool asks_of_code = proof.verdict == VV_PROVED && compiled->code.map.traces;
    VvCodeQuestion question = {.program = compiled->program,
                               .code = &compiled->code,
                               .isa = reproducer->options.isa,
                               .timeout_seconds = PROOF_SECONDS};
    const char *code_detail = asks_of_code ? vv_prove_code(prover, arena, &question).detail : NULL;
    vv_prover_free(prover);
    bool differs = outcome.kind[0] && outcome.stage == VV_STAGE_PROGRAM;
    if (differs && proof.verdict == VV_PROVED)
        return vv_failure(VV_STAGE_PROVER, "unsound", outcome.text);
    // A wrong program that is given is the bait, not the bug.
    if (differs && reproducer->given.program)
        return vv_failure(VV_STAGE_PROVER, "", "the wrong program is not proved");
    const char *detail = proof.verdict == VV_PROVED ? code_detail : proof.detail ? proof.detail : "";
    if (strcmp(reproducer->failure.kind, "undecided") == 0 && detail && proof.verdict != VV_UNSUPPORTED)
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
    if (!compiled.program && compiled.code.size == 0)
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
                                          : run_fresh_inputs(arena, reproducer, &compiled);
    if (unknown && !outcome.kind[0])
        return vv_failure(VV_STAGE_CODE, "not-run", unknown);
    if (reproducer->failure.stage != VV_STAGE_PROVER || !compiled.program)
        return outcome;
    *stage = VV_STAGE_PROVER;
    return question_prover(arena, reproducer, &compiled, outcome);
}

static VvFailure run_in_child(void *reproducer, volatile VvStage *stage) {
    VvArena arena = {0};
    return vv_run_reproducer(&arena, reproducer, stage);
}

VvReplay vv_replay(VvArena *arena, const char *path) {
    size_t length = 0;
    const char *text = vv_read_whole_file(arena, path, &length);
    if (!text)
        return (VvReplay){.error = vv_arena_printf(arena, "%s: error: %s", path, strerror(errno))};
    VvReproducer reproducer;
    VvDiagnostic diagnostic;
    if (!vv_parse_reproducer(arena, text, length, &reproducer, &diagnostic))
        return (VvReplay){.error = vv_diagnostic_message(arena, path, &diagnostic)};
    VvFailure failure = vv_isolate(run_in_child, &reproducer, REPLAY_SECONDS);
    if (!failure.kind[0])
        return (VvReplay){.text = vv_arena_printf(arena, "%s", failure.text)};
    return (VvReplay){.fails = true,
                      .text = vv_arena_printf(arena, "%s (%s): %s", failure.kind,
                                              vv_stage_name(failure.stage), failure.text)};
}
