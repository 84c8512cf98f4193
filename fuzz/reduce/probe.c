#include "fuzz/reduce/probe.h"

#include "fuzz/generate/mutate.h"
#include "oracle/prove/prove.h"
#include "oracle/run/trial.h"

#include <string.h>

enum { MUTANT_RUNS = 48 };

static bool has_verdict(const VvReport *report, VvVerdict verdict) {
    return strcmp(report->verdict, vv_verdict_name(verdict)) == 0;
}

static bool has_unproved_code(const VvReport *report) {
    return report->machine_verdict && strcmp(report->machine_verdict, vv_verdict_name(VV_PROVED)) != 0;
}

static bool try_own_input(VvArena *arena, const VvReproducer *subject, const VvEffort *effort,
                          VvReport *report) {
    VvSubject opened = vv_open_subject(subject->source, &report->compiled, subject->options.isa);
    VvRunOptions options = {.iteration_limit = subject->iteration_limit, .fill = true};
    VvTrial trial = vv_run_trial(arena, &opened, subject->input, options);
    vv_close_subject(&opened);
    if (!trial.difference.kind || (effort->only_kind && trial.difference.kind != effort->only_kind))
        return false;
    report->difference = trial.difference;
    report->in_machine_code = trial.ran_natively;
    report->counterexample = vv_touched_input(arena, subject->input, &trial.source);
    report->iteration_limit = subject->iteration_limit;
    return true;
}

// Whether the prover takes a wrong program for a right one. *report is then the mutant's.
static bool proves_mutant(VvArena *arena, const VvProgram *source, const VvCompiled *mutant,
                          VvCheckOptions options, VvReport *report) {
    options.runs = MUTANT_RUNS;
    options.skip_runs = false;
    options.skip_proof = true;
    if (!vv_check_given(arena, source, mutant, &options).difference.kind)
        return false;
    options.skip_proof = false;
    VvReport mutated = vv_check_given(arena, source, mutant, &options);
    if (mutated.proof_contradicted)
        *report = mutated;
    return mutated.proof_contradicted;
}

static void try_mutants(VvArena *arena, const VvProgram *source, VvCheckOptions options,
                        const VvEffort *effort, VvReport *report) {
    bool is_taken = false;
    for (uint32_t k = 0; k < effort->mutants && !is_taken; k++) {
        VvReproducer mutant = {.source = source,
                               .options = options.compile,
                               .given.program =
                                   vv_mutant_of(arena, report->compiled.program, options.seed + k),
                               .seed = options.seed};
        if (!mutant.given.program)
            continue;
        if (effort->on_mutant)
            effort->on_mutant(effort->context, &mutant);
        is_taken = proves_mutant(arena, source, &mutant.given, options, report);
        if (effort->on_mutant)
            effort->on_mutant(effort->context, NULL);
    }
}

static VvReport judge(VvArena *arena, const VvReproducer *subject, const VvEffort *effort,
                      volatile VvStage *stage) {
    VvReport report = {.compiled = subject->given, .verdict = vv_verdict_name(VV_UNKNOWN)};
    *stage = VV_STAGE_COMPILER;
    if (!report.compiled.program && report.compiled.code.size == 0)
        report.compiled = vv_compile_as_permitted(arena, subject->source, &subject->options);
    else
        report.compiled.reassociated = subject->options.reassociate;
    if (subject->given.code.size)
        (void)vv_withhold_unknown_code(arena, &report.compiled, subject->options.isa);
    *stage = VV_STAGE_PROGRAM;
    VvCheckOptions options = {.compile = subject->options,
                              .timeout_seconds = effort->proof_seconds,
                              .seed = subject->seed,
                              .runs = effort->runs,
                              .skip_proof = !effort->prover,
                              .skip_runs = effort->runs == 0,
                              .stop_at_mismatch = true,
                              .prover = effort->prover,
                              .only_kind = effort->only_kind,
                              .stage = stage};
    options.compile.reassociate = report.compiled.reassociated;
    if (!subject->input || !try_own_input(arena, subject, effort, &report))
        report = vv_check_given(arena, subject->source, &report.compiled, &options);
    if (!report.difference.kind && has_verdict(&report, VV_PROVED))
        try_mutants(arena, subject->source, options, effort, &report);
    return report;
}

VvProbe vv_probe(VvArena *arena, const VvReproducer *subject, const VvEffort *effort,
                 volatile VvStage *stage) {
    VvProbe probe = {.finding = *subject};
    probe.finding.failure = (VvFailure){0};
    if (vv_first_unmodelled(subject->source) ||
        (subject->given.program && vv_first_unmodelled(subject->given.program)))
        return probe;
    VvReport report = judge(arena, subject, effort, stage);
    probe.is_vectorized = report.compiled.lanes > 0;
    probe.entered_vector_loop = report.vector_steps > 0;
    probe.is_proved = has_verdict(&report, VV_PROVED) && !has_unproved_code(&report);
    probe.is_undecided =
        effort->prover && (has_verdict(&report, VV_UNKNOWN) || has_verdict(&report, VV_BOUNDED) ||
                           (has_unproved_code(&report) && !report.difference.kind));
    if (report.difference.kind) {
        probe.finding = vv_reproducer_of(subject->source, &subject->options, &report);
        probe.finding.seed = subject->seed;
        if (!report.proof_contradicted)
            probe.finding.given = subject->given;
        else
            probe.finding.options.reassociate = report.compiled.reassociated;
    } else if (has_verdict(&report, VV_REFUTED) || (probe.is_undecided && effort->undecided_fails)) {
        probe.finding.input = NULL;
        const char *detail = report.detail ? report.detail : report.machine_detail;
        probe.finding.failure = vv_failure(VV_STAGE_PROVER, "undecided", detail ? detail : "");
    }
    return probe;
}
