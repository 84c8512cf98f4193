#include "fuzz/reduce/probe.h"

#include "fuzz/generate/mutate.h"
#include "oracle/check/check.h"
#include "oracle/check/replay.h"

enum { MUTANT_RUNS = 48 };

static bool try_own_input(VvArena *arena, const VvReproducer *subject, const VvEffort *effort,
                          VvReport *report) {
    VvTrial trial = vv_run_case_input(arena, subject, &report->compiled);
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
    *stage = VV_STAGE_COMPILER;
    VvReport report = {.compiled = vv_compile_case(arena, effort->optimizer, subject), .verdict = VV_UNKNOWN};
    *stage = VV_STAGE_PROGRAM;
    VvCheckOptions options = {.optimizer = effort->optimizer,
                              .compile = subject->options,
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
    if (!report.difference.kind && report.verdict == VV_PROVED)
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
    probe.is_proved = vv_is_proved(&report);
    bool has_unproved_code = report.machine_verdict && report.machine_verdict != VV_PROVED;
    probe.is_undecided = effort->prover && (report.verdict == VV_UNKNOWN || report.verdict == VV_BOUNDED ||
                                            (has_unproved_code && !report.difference.kind));
    if (report.difference.kind) {
        probe.finding = vv_reproducer_of(subject->source, &subject->options, &report);
        probe.finding.seed = subject->seed;
        if (!report.proof_contradicted)
            probe.finding.given = subject->given;
        else
            probe.finding.options.reassociate = report.compiled.reassociated;
    } else if (report.verdict == VV_REFUTED || (probe.is_undecided && effort->undecided_fails)) {
        probe.finding.input = NULL;
        const char *detail = report.detail ? report.detail : report.machine_detail;
        probe.finding.failure = vv_failure(VV_STAGE_PROVER, VV_FAILURE_UNDECIDED, detail ? detail : "");
    }
    return probe;
}
