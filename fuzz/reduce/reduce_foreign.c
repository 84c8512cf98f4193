// Reducing for a foreign optimizer. It has no options to switch off, and may not do the same thing twice. So
// the best case is always one that it was seen to fail on, with the answer that it gave then.
#include "fuzz/reduce/reducer.h"
#include "ir/verify.h"
#include "oracle/check/replay.h"
#include "oracle/equiv/assumptions.h"
#include "oracle/support/clock.h"
#include "text/text.h"

#include <math.h>
#include <string.h>

enum { REPEATS = 3 }; // to tell whether it always fails
static const double LEAST_HANG_SECONDS = 0.1;
static const double FIRST_PROOF_SECONDS = 2;
static const double CANDIDATE_SECONDS = 0.1; // for its runs, and for its proof
static const double FIRST_INPUT_SECONDS = 0.3;
static const double JUDGE_SECONDS = 10; // for the first case

static VvReproducer simplify_input(void *context, VvArena *arena, volatile VvStage *stage) {
    const VvReducer *reducer = context;
    *stage = VV_STAGE_PROGRAM;
    return vv_rerun_pair_case(arena, &reducer->candidate, true, reducer->deadline - vv_seconds());
}

// One pass may have any number of results, and the edits need one for each input.
static bool is_editable(const VvReducer *reducer) {
    return !vv_verify(reducer->best.source).message;
}

// The best case put to the optimizer once more.
static VvReproducer ask_again(VvReducer *reducer) {
    VvReproducer candidate = reducer->best;
    candidate.given = (VvCompiled){0};
    return vv_run_child(reducer, vv_check_candidate, candidate);
}

// A fault that no assumption excuses must not turn into one of the common ones that some do. And a candidate
// needs the prover only if runs do not find the fault by themselves.
static void fit_judge_to_difference(VvReducer *reducer) {
    VvReproducer candidate = reducer->best;
    candidate.pair.assumptions |= VV_ALL_ASSUMPTIONS;
    (void)vv_try_case(reducer, candidate);
    VvProver *prover = reducer->budget.prover;
    reducer->budget.prover = NULL;
    candidate = reducer->best;
    candidate.input = NULL;
    if (!vv_try_case(reducer, candidate))
        reducer->budget.prover = prover;
}

static bool is_flaky(VvReducer *reducer, int repeats) {
    for (int k = 0; k < repeats && !(reducer->options.stop && *reducer->options.stop); k++) {
        VvReproducer again = ask_again(reducer);
        if (!vv_fails_as_best(reducer, &again))
            return true;
    }
    return false;
}

// To wait the whole time for each candidate would leave room for only a few. So a hang is some times as long
// as the optimizer takes for no work at all, and the result must then outlast the whole time again.
static void shrink_hang(VvReducer *reducer) {
    static const double TIMES_IDLE = 4;
    VvReproducer unreduced = reducer->best;
    VvReproducer idle = unreduced;
    VvDiagnostic diagnostic;
    idle.source = vv_parse_program(reducer->arena, VV_IDLE_LOOP, strlen(VV_IDLE_LOOP), &diagnostic);
    double start = vv_seconds();
    if (vv_try_case(reducer, idle))
        return;
    const VvOptimizer *patient = reducer->options.optimizer;
    VvOptimizer hasty = *patient;
    reducer->cpu_seconds = hasty.reply_seconds =
        fmax(LEAST_HANG_SECONDS, TIMES_IDLE * (vv_seconds() - start));
    reducer->options.optimizer = &hasty;
    vv_shrink_parts(reducer);
    reducer->options.optimizer = patient;
    reducer->cpu_seconds = reducer->options.hang_seconds;
    VvReproducer confirmed = ask_again(reducer);
    if (vv_fails_as_best(reducer, &confirmed)) {
        reducer->best = confirmed;
        return;
    }
    reducer->best = unreduced;
    reducer->best.is_flaky = is_flaky(reducer, 1);
}

static void shrink_input(VvReducer *reducer, double seconds) {
    double deadline = reducer->deadline;
    reducer->deadline = vv_seconds() + seconds;
    reducer->cpu_seconds += seconds;
    VvReproducer simpler = vv_run_child(reducer, simplify_input, reducer->best);
    if (vv_fails_as_best(reducer, &simpler))
        reducer->best = simpler;
    reducer->cpu_seconds -= seconds;
    reducer->deadline = deadline;
}

// `equiv` runs a loop that does not end for a hundred times as long as one that does. So the loop gets a
// bound first, and keeps it.
static void shrink_difference(VvReducer *reducer) {
    unsigned assumptions = reducer->best.pair.assumptions;
    double input_seconds = reducer->options.seconds * VV_INPUT_SHARE;
    reducer->deadline -= input_seconds;
    shrink_input(reducer, fmin(input_seconds, FIRST_INPUT_SECONDS));
    fit_judge_to_difference(reducer);
    if (is_editable(reducer) && reducer->is_one_pass) {
        vv_shrink_parts(reducer);
    } else if (is_editable(reducer)) {
        vv_add_bound(reducer);
        reducer->keeps_ending = true;
        vv_shrink_parts(reducer);
        vv_make_ordinary(reducer);
    }
    reducer->best.is_flaky = is_flaky(reducer, REPEATS);
    shrink_input(reducer, input_seconds);
    reducer->best.pair.assumptions = assumptions;
}

static void shrink_for_foreign(VvReducer *reducer) {
    VvFailure failure = reducer->best.failure;
    reducer->budget.run_seconds = CANDIDATE_SECONDS;
    reducer->budget.proof_seconds = CANDIDATE_SECONDS;
    if (failure.kind == VV_FAILURE_DIFFERENCE) {
        shrink_difference(reducer);
        return;
    }
    // Any other stage means that the judge itself has crashed or hung.
    if (failure.stage == VV_STAGE_OPTIMIZER)
        reducer->budget = (VvBudget){0};
    if (!is_editable(reducer))
        return;
    if (failure.kind == VV_FAILURE_HANG && failure.stage == VV_STAGE_OPTIMIZER) {
        shrink_hang(reducer);
    } else {
        vv_shrink_parts(reducer);
        reducer->best.is_flaky = is_flaky(reducer, REPEATS);
    }
}

VvReproducer vv_reduce_for_foreign(VvReducer *reducer, const VvReproducer *start) {
    VvLimits limits;
    if (vv_parse_limits(reducer->arena, start->pair.operations, start->pair.types, &limits))
        limits = (VvLimits){0};
    vv_widen_limits(&limits, start->source);
    reducer->limits = &limits;
    reducer->is_one_pass = vv_is_one_pass(start->source);
    reducer->best = *start;
    reducer->best.source = vv_as_loop(reducer->arena, start->source);
    VvProver *prover = vv_prover_new();
    reducer->budget = (VvBudget){
        .run_seconds = VV_PATIENT_RUN_SECONDS, .prover = prover, .proof_seconds = FIRST_PROOF_SECONDS};
    // A command's time passes in other processes, so this is mostly for the judge.
    reducer->cpu_seconds = reducer->options.hang_seconds + JUDGE_SECONDS;
    if (!reducer->options.is_fresh)
        reducer->best = ask_again(reducer);
    reducer->cpu_seconds = reducer->options.hang_seconds;
    reducer->deadline = vv_seconds() + reducer->options.seconds;
    if (reducer->best.failure.kind && reducer->best.failure.kind != VV_FAILURE_MISSING)
        shrink_for_foreign(reducer);
    vv_prover_free(prover);
    reducer->limits = NULL;
    if (reducer->is_one_pass)
        reducer->best.source = vv_as_one_pass(reducer->arena, reducer->best.source);
    return reducer->best;
}
