#include "fuzz/reduce/check_case.h"

#include "fuzz/generate/mutate.h"
#include "oracle/check/check.h"
#include "oracle/check/pair_case.h"
#include "oracle/check/replay.h"

#include <math.h>

enum { MUTANT_RUNS = 48 };
// `equiv` gives no proof more than a third of its time, which a short budget must make up for.
static const double EQUIV_TO_PROOF_SECONDS = 3;

static bool try_own_input(VvArena *arena, const VvReproducer *subject, const VvBudget *budget,
                          VvReport *report) {
    VvTrial trial = vv_run_case_input(arena, subject, &report->compiled);
    if (!trial.difference.kind || (budget->only_kind && trial.difference.kind != budget->only_kind))
        return false;
    report->difference = trial.difference;
    report->in_machine_code = trial.ran_code;
    report->counterexample = vv_touched_input(arena, subject->input, &trial.source);
    report->iteration_limit = subject->iteration_limit;
    return true;
}

// Whether the prover takes a wrong program for a right one. *report is then the mutant's.
static bool proves_mutant(VvArena *arena, const VvProgram *source, const VvCompiled *mutant,
                          VvCheckOptions options, VvReport *report) {
    options.runs = MUTANT_RUNS;
    options.confirmer = NULL;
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
                        const VvBudget *budget, VvReport *report) {
    bool is_taken = false;
    for (uint32_t k = 0; k < budget->mutants && !is_taken; k++) {
        VvReproducer mutant = {.source = source,
                               .options = options.compile,
                               .given.program =
                                   vv_mutant_of(arena, report->compiled.program, options.seed + k),
                               .seed = options.seed};
        if (!mutant.given.program)
            continue;
        if (budget->on_given)
            budget->on_given(budget->context, &mutant);
        is_taken = proves_mutant(arena, source, &mutant.given, options, report);
        if (budget->on_given)
            budget->on_given(budget->context, NULL);
    }
}

static VvReport judge(VvArena *arena, const VvReproducer *subject, const VvBudget *budget,
                      volatile VvStage *stage) {
    *stage = VV_STAGE_COMPILER;
    VvReport report = {.compiled = vv_compile_case(arena, budget->optimizer, subject), .verdict = VV_UNKNOWN};
    *stage = VV_STAGE_PROGRAM;
    VvCheckOptions options = {.optimizer = budget->optimizer,
                              .compile = subject->options,
                              .timeout_seconds = budget->proof_seconds,
                              .seed = subject->seed,
                              .runs = budget->runs,
                              .skip_proof = !budget->prover,
                              .skip_runs = budget->runs == 0,
                              .stop_at_mismatch = true,
                              .prover = budget->prover,
                              .confirmer = budget->confirmer,
                              .only_kind = budget->only_kind,
                              .stage = stage};
    options.compile.reassociate = report.compiled.reassociated;
    if (!subject->input || !try_own_input(arena, subject, budget, &report))
        report = vv_check_given(arena, subject->source, &report.compiled, &options);
    if (!report.difference.kind && report.verdict == VV_PROVED)
        try_mutants(arena, subject->source, options, budget, &report);
    return report;
}

static VvCaseResult check_foreign(VvArena *arena, const VvReproducer *subject, const VvBudget *budget,
                                  volatile VvStage *stage) {
    VvAnswered answered = vv_ask_optimizer(arena, budget->optimizer, subject, stage);
    VvCaseResult result = {.finding = answered.pair, .answer = answered.kind, .errors = answered.errors};
    if (!answered.pair.given.program || (answered.kind == VV_ANSWER_UNCHANGED && budget->skips_unchanged))
        return result;
    VvPairEffort effort = {.run_seconds = budget->run_seconds,
                           .prover = budget->prover,
                           .proof_seconds = fmin(budget->proof_seconds * EQUIV_TO_PROOF_SECONDS,
                                                 fmax(budget->proof_seconds, VV_UNDECIDED_SECONDS))};
    if (budget->on_given)
        budget->on_given(budget->context, &answered.pair);
    result.report = vv_judge_pair_case(arena, &result.finding, effort, stage);
    if (budget->on_given)
        budget->on_given(budget->context, NULL);
    result.is_undecided =
        budget->prover && (result.report.verdict == VV_UNKNOWN || result.report.verdict == VV_BOUNDED);
    return result;
}

VvCaseResult vv_check_case(VvArena *arena, const VvReproducer *subject, const VvBudget *budget,
                           volatile VvStage *stage) {
    if (vv_is_foreign(budget->optimizer))
        return check_foreign(arena, subject, budget, stage);
    VvCaseResult result = {.finding = *subject};
    result.finding.failure = (VvFailure){0};
    if (vv_first_unmodelled(subject->source) ||
        (subject->given.program && vv_first_unmodelled(subject->given.program)))
        return result;
    result.report = judge(arena, subject, budget, stage);
    const VvReport *report = &result.report;
    bool has_unproved_code = report->machine_verdict && report->machine_verdict != VV_PROVED;
    result.is_undecided = budget->prover && !report->confirmation.refuted &&
                          (report->verdict == VV_UNKNOWN || report->verdict == VV_BOUNDED ||
                           (has_unproved_code && !report->difference.kind));
    if (report->difference.kind || report->confirmation.refuted) {
        result.finding = vv_reproducer_of(subject->source, &subject->options, report);
        result.finding.seed = subject->seed;
        if (!report->proof_contradicted)
            result.finding.given = subject->given;
        else
            result.finding.options.reassociate = report->compiled.reassociated;
    } else if (report->verdict == VV_REFUTED || (result.is_undecided && budget->undecided_fails)) {
        result.finding.input = NULL;
        const char *detail = report->detail ? report->detail : report->machine_detail;
        result.finding.failure = vv_failure(VV_STAGE_PROVER, VV_FAILURE_UNDECIDED, detail ? detail : "");
    }
    return result;
}
