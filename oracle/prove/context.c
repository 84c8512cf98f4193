#include "oracle/prove/context.h"

// One round finds the doubtful reads, and the next must do without their values.
enum { ROUNDS_OF_DOUBT = 2 };

const char *vv_work_within_limits(VvProofContext *context, double seconds, void (*work)(void *), void *job) {
    context->deadline = vv_seconds() + seconds;
    if (setjmp(context->give_up) != 0) {
        bool is_late = vv_seconds() >= context->deadline;
        vv_arena_release(&context->scratch);
        return is_late ? "the proof ran out of time" : "the proof ran out of memory";
    }
    vv_start_afresh(context);
    work(job);
    vv_arena_release(&context->scratch);
    return NULL;
}

void vv_start_afresh(VvProofContext *context) {
    vv_arena_release(&context->scratch);
    context->terms = vv_terms(&context->scratch);
    context->terms.give_up = context->scratch.out_of_memory = &context->give_up;
    context->terms.deadline = context->deadline;
    if (context->records_steps) {
        context->terms.steps = VV_NEW(&context->scratch, VvSteps, 1);
        context->terms.steps->arena = &context->scratch;
        context->terms.steps->bytes = VV_MOST_RECORD_BYTES - vv_room_for_record();
    }
    context->facts = (VvFacts){.terms = &context->terms};
    context->decider = (VvDecider){&context->terms, &context->facts, context->solver};
    context->rules = (VvHeapRules){.decider = &context->decider, .arbitrary = context->arbitrary};
    context->path = (VvPath){.heap = {.rules = &context->rules}};
}

void vv_grant_any_nan(VvProofContext *context, bool any_times_one) {
    context->terms.any_nan = true;
    context->terms.any_times_one = any_times_one;
    if (context->terms.steps) {
        context->terms.steps->any_nan = true;
        context->terms.steps->any_times_one = any_times_one;
    }
}

void vv_keep_steps(VvProofContext *context) {
    if (!context->terms.steps)
        return;
    *VV_PUSH(context->arena, context->records) = context->terms.steps;
    context->terms.steps = NULL;
    vv_arena_adopt(context->arena, &context->scratch);
}

// See vv_find_doubtful_reads.
static bool holds_beyond_doubt(VvProofContext *context, VvAttempt *attempt, void *job, bool asks_solver) {
    context->arbitrary = (VvReadSites){0};
    for (int round = 0; round < ROUNDS_OF_DOUBT; round++) {
        if (!attempt(job, asks_solver))
            return false;
        if (context->rules.doubtful.count == 0) {
            vv_keep_steps(context);
            return true;
        }
        VV_FOR_EACH (site, context->rules.doubtful)
            *VV_PUSH(context->arena, context->arbitrary) = *site;
    }
    context->failure = (VvObligation){.scope = VV_OF_STRAY_READS};
    return false;
}

// Asking the solver about each pair of accesses and each branch is slow, so it is the second try.
bool vv_prove_with_retries(VvProofContext *context, VvAttempt *attempt, void *job) {
    return holds_beyond_doubt(context, attempt, job, false) ||
           ((context->rules.saw_overlap || context->rules.saw_open_branch) &&
            holds_beyond_doubt(context, attempt, job, true));
}
