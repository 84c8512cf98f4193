#include "fuzz/reduce/reduce.h"

#include "fuzz/generate/draft.h"
#include "fuzz/reduce/reducer.h"
#include "fuzz/reduce/shrink.h"
#include "oracle/check/options.h"
#include "oracle/check/replay.h"
#include "oracle/support/clock.h"

enum { FIRST_RUNS = 512, CANDIDATE_RUNS = 96, CANDIDATE_MUTANTS = 6 };
// In processor time. A compilation takes microseconds, so one that outlasts COMPILE_SECONDS is taken for the
// same hang; the result must then outlast hang_seconds again.
static const double USUAL_HANG_SECONDS = 3;
static const double COMPILE_SECONDS = 0.1;
static const double PROOF_SECONDS = 2;
static const double CONFIRMATION_SECONDS = 10; // for the first case; a candidate gets PROOF_SECONDS

static VvReproducer replay_candidate(void *context, VvArena *arena, volatile VvStage *stage) {
    const VvReducer *reducer = context;
    return (VvReproducer){
        .failure = vv_run_reproducer(arena, reducer->options.optimizer, &reducer->candidate, stage)};
}

static VvReproducer simplify_input(void *context, VvArena *arena, volatile VvStage *stage) {
    const VvReducer *reducer = context;
    *stage = VV_STAGE_PROGRAM;
    return vv_with_simplest_input(arena, reducer->options.optimizer, &reducer->candidate, reducer->deadline);
}

// Tries the best case with one option changed.
#define TRY_OPTION(reducer, field, value)                                                                    \
    do {                                                                                                     \
        VvReproducer candidate = (reducer)->best;                                                            \
        candidate.options.field = (value);                                                                   \
        if (candidate.options.field != (reducer)->best.options.field)                                        \
            (void)vv_try_case((reducer), candidate);                                                         \
    } while (false)

// Later passes go first, so that the last one left is the first that went wrong.
static void simplify_options(VvReducer *reducer) {
    for (unsigned pass = (VV_PASS_ALL + 1) / 2; pass; pass /= 2)
        TRY_OPTION(reducer, passes, reducer->best.options.passes & ~pass);
    // A case that needs less of AVX-512 runs on more processors.
    for (VvIsa isa = reducer->best.options.isa; isa > VV_ISA_AVX2 && isa == reducer->best.options.isa; isa--)
        TRY_OPTION(reducer, isa, isa - 1);
    TRY_OPTION(reducer, reassociate, false);
    TRY_OPTION(reducer, sink_stores, false);
    TRY_OPTION(reducer, lift_budget, VV_DEFAULT_LIFT_BUDGET);
}

static void shrink_source(VvReducer *reducer) {
    enum { ALWAYS_VECTORIZE = -1000000 };
    simplify_options(reducer);
    // A small loop is rarely worth vectorizing, so the cost model is switched off while it shrinks.
    TRY_OPTION(reducer, cost_threshold, ALWAYS_VECTORIZE);
    if (vv_is_editable(reducer->arena, reducer->best.source)) {
        vv_shrink_parts(reducer);
        vv_make_ordinary(reducer);
    }
    simplify_options(reducer);
    TRY_OPTION(reducer, cost_threshold, 0);
}

// A compiler that crashes or hangs only if it makes code does so in its back end.
static bool needs_back_end(VvReducer *reducer) {
    VvReproducer candidate = reducer->best;
    candidate.options.skips_code = true;
    candidate = vv_run_child(reducer, vv_check_candidate, candidate);
    return !vv_fails_as_best(reducer, &candidate);
}

static const char *pass_to_blame(VvReducer *reducer) {
    VvStage stage = reducer->best.failure.stage;
    const char *pass = "back end";
    if (stage == VV_STAGE_PROVER || vv_is_given(&reducer->best))
        return NULL;
    if (stage == VV_STAGE_CODE || (stage == VV_STAGE_COMPILER && needs_back_end(reducer)))
        return pass;
    for (uint32_t k = 0; vv_pass_names[k]; k++)
        if (reducer->best.options.passes >> k & 1)
            pass = vv_pass_names[k];
    return pass;
}

// The case as it stands, then with many inputs, then before the prover.
static void diagnose(VvReducer *reducer, const VvReproducer *start, VvProver *prover) {
    bool is_mutant = start->failure.stage == VV_STAGE_PROVER && start->given.program;
    reducer->budget = (VvBudget){.runs = FIRST_RUNS};
    reducer->cpu_seconds = reducer->options.hang_seconds;
    if (!is_mutant)
        reducer->best = vv_run_child(reducer, vv_check_candidate, *start);
    if (reducer->best.failure.kind && start->failure.stage != VV_STAGE_PROVER)
        return;
    reducer->budget = (VvBudget){.runs = CANDIDATE_RUNS,
                                 .prover = prover,
                                 .proof_seconds = PROOF_SECONDS,
                                 .mutants = CANDIDATE_MUTANTS,
                                 .undecided_fails = start->failure.kind == VV_FAILURE_UNDECIDED};
    reducer->cpu_seconds = reducer->options.hang_seconds + PROOF_SECONDS * (1 + CANDIDATE_MUTANTS);
    VvReproducer candidate = *start;
    if (!is_mutant)
        candidate.input = NULL;
    reducer->best = vv_run_child(reducer, is_mutant ? replay_candidate : vv_check_candidate, candidate);
}

static void diagnose_with_confirmation(VvReducer *reducer, const VvReproducer *start, VvProver *prover,
                                       VvConfirmer *confirmer) {
    reducer->budget =
        (VvBudget){.prover = prover, .confirmer = confirmer, .proof_seconds = CONFIRMATION_SECONDS};
    reducer->cpu_seconds = reducer->options.hang_seconds + CONFIRMATION_SECONDS;
    VvReproducer candidate = *start;
    candidate.input = NULL;
    reducer->best = vv_run_child(reducer, vv_check_candidate, candidate);
    // It has ended once, so it is safe to run here. Every candidate then inherits the lemmas that it
    // confirms.
    VvStage stage = VV_STAGE_PROVER;
    reducer->candidate = candidate;
    if (reducer->best.failure.kind == VV_FAILURE_FALSE_STEP)
        (void)vv_check_candidate(reducer, reducer->arena, &stage);
    reducer->budget.proof_seconds = PROOF_SECONDS;
}

static void fit_budget_to_failure(VvReducer *reducer) {
    const VvFailure *failure = &reducer->best.failure;
    if (failure->stage == VV_STAGE_PROVER) {
        reducer->budget.mutants =
            failure->kind == VV_FAILURE_UNDECIDED || reducer->budget.confirmer ? 0 : CANDIDATE_MUTANTS;
        return;
    }
    bool is_compiler = failure->stage == VV_STAGE_COMPILER;
    reducer->budget = (VvBudget){.runs = is_compiler ? 0 : CANDIDATE_RUNS, .only_kind = failure->difference};
    reducer->cpu_seconds =
        is_compiler && failure->kind == VV_FAILURE_HANG ? COMPILE_SECONDS : reducer->options.hang_seconds;
    if (is_compiler)
        reducer->best.input = NULL;
}

static void shrink_all(VvReducer *reducer) {
    double end = reducer->deadline;
    fit_budget_to_failure(reducer);
    VvReproducer unreduced = reducer->best;
    reducer->deadline -= unreduced.input ? reducer->options.seconds * VV_INPUT_SHARE : 0;
    // What was made elsewhere belongs to this very source. A mutant can be made again.
    if (!vv_is_given(&unreduced) || unreduced.failure.stage == VV_STAGE_PROVER)
        shrink_source(reducer);
    reducer->deadline = end;
    reducer->cpu_seconds = reducer->options.hang_seconds;
    if (unreduced.failure.stage == VV_STAGE_COMPILER && unreduced.failure.kind == VV_FAILURE_HANG &&
        !vv_run_child(reducer, vv_check_candidate, reducer->best).failure.kind)
        reducer->best = unreduced;
    if (!reducer->best.input || vv_is_out_of_time(reducer))
        return;
    reducer->cpu_seconds += reducer->options.seconds;
    VvReproducer simpler = vv_run_child(reducer, simplify_input, reducer->best);
    if (vv_fails_as_best(reducer, &simpler))
        reducer->best = simpler;
}

VvReproducer vv_reduce(VvArena *arena, const VvReproducer *start, VvReduceOptions options) {
    if (options.hang_seconds <= 0)
        options.hang_seconds = USUAL_HANG_SECONDS;
    VvReducer reducer = {.arena = arena, .options = options};
    if (vv_is_foreign(options.optimizer))
        return vv_reduce_for_foreign(&reducer, start);
    // With no optimizer to make another AFTER, only a pair's input shrinks.
    if (start->pair.applies)
        return start->given.program ? vv_rerun_pair_case(arena, start, true, options.seconds) : *start;
    VvProver *prover = vv_prover_new();
    VvConfirmer *confirmer = vv_confirmer_new(NULL);
    if (start->failure.kind != VV_FAILURE_FALSE_STEP)
        diagnose(&reducer, start, prover);
    // An engine's crash file does not say how it failed.
    if (!reducer.best.failure.kind && (!start->failure.kind || start->failure.stage == VV_STAGE_PROVER))
        diagnose_with_confirmation(&reducer, start, prover, confirmer);
    reducer.deadline = vv_seconds() + options.seconds;
    if (reducer.best.failure.kind) {
        shrink_all(&reducer);
        reducer.best.pass = pass_to_blame(&reducer);
    }
    vv_prover_free(prover);
    vv_confirmer_free(confirmer);
    return reducer.best;
}
