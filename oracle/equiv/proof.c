/* Each stage is a run of the inductive prover, with another judge at the end of each path. The first two
 * strike out the guessed claims that some path does not keep, until the rest support each other (Flanagan and
 * Leino's Houdini). Only the last stage is trusted, and it proves the surviving claims again.
 *
 * The witnesses are first AFTER's own, then guessed from its text, and then also learned from runs. */
#include "oracle/equiv/proof.h"

#include "oracle/equiv/job.h"
#include "oracle/equiv/split.h"
#include "oracle/prove/admit.h"
#include "oracle/prove/induction.h"

enum {
    DEEPEST = 32,        // loop heads that a bounded path may pass; the paths multiply with each
    LARGEST_BOUND = 256, // iterations of BEFORE that are run to find a bound
};

static bool assumes_any_nan(const VvPairTask *task) {
    return task->any_nan && vv_may_assume_any_nan(task->pairing, task->assumptions);
}

static bool run_stage(void *untyped, bool asks_solver) {
    VvPairJob *job = untyped;
    VvProofContext *context = &job->context;
    if (asks_solver && job->has_better_guesses)
        return false;
    context->records_steps =
        job->task->records_steps && (job->stage == VV_PROVING || job->stage == VV_BOUNDING);
    vv_start_afresh(context);
    if (assumes_any_nan(job->task))
        vv_grant_any_nan(context, vv_nan_uses(job->pairing, job->task->assumptions).meet_only_floats);
    context->terms.is_thorough =
        job->task->is_thorough && !context->terms.any_nan && job->stage == VV_PROVING;
    context->terms.has_learned_bounds = job->has_learned;
    context->terms.ignores_zero_signs = job->order == VV_ANY_ORDER_AND_ZERO;
    context->rules.reassociates = job->order != VV_EXACT_ORDER;
    context->rules.premises = &job->premises;
    context->rules.asks_solver = asks_solver;
    job->matcher = (VvMatcher){.pairing = job->pairing};
    job->bound = LARGEST_BOUND;
    job->pruned = false;
    return vv_prove_by_induction(context, job->pairing->source, job->pairing->program);
}

// A path is named by the line at which it ends, since trace numbers mean nothing to the reader of AFTER.
static const char *describe_failure(const VvProofContext *context, const VvPairing *pairing) {
    if (context->failure.scope == VV_OF_STRAY_READS)
        return "AFTER reads a place that BEFORE does not, around a store that may reach it";
    if (context->failure.scope == VV_OF_THE_PROGRAM)
        return context->failure.text;
    const VvTrace *trace = context->path.frame.trace;
    const VvOp *op = trace->ops.items;
    while (op->edge != context->path.edge && op != vv_jump_of(trace))
        op++;
    bool in_fallback = vv_index_of_trace(pairing, trace) == pairing->fallback;
    return vv_arena_printf(context->arena, "on the way to line %u of %s, %s", op->line,
                           in_fallback ? "BEFORE's loop" : "AFTER", context->failure.text);
}

static bool is_float(const VvTerm *term) {
    return term->kind == VV_TERM_FLOAT;
}

// Whether the goal that failed, or a fact of its path, has such a term.
static bool failed_on(VvProofContext *context, bool (*is_wanted)(const VvTerm *)) {
    VvTermList roots = context->facts.conditions;
    VV_COPY_ON_PUSH(roots);
    if (context->failure.goal)
        *VV_PUSH(context->terms.arena, roots) = context->failure.goal;
    VvTermList cone = vv_cone_of_all(&context->terms, roots);
    VV_FOR_EACH (term, cone)
        if (is_wanted(*term))
            return true;
    return false;
}

// Sums are reordered only if they must be.
static bool holds_in_some_order(VvPairJob *job) {
    VvProofContext *context = &job->context;
    VvFloatOrder last = job->pairing->reassociates ? VV_ANY_ORDER_AND_ZERO : VV_EXACT_ORDER;
    for (job->order = VV_EXACT_ORDER; !vv_prove_with_retries(context, run_stage, job); job->order++) {
        job->proof.failed_on_floats |= failed_on(context, is_float);
        job->proof.failed_on_products |= failed_on(context, vv_multiplies_two);
        if (job->order == last || !failed_on(context, is_float))
            return false;
    }
    return true;
}

static bool attempt(VvPairJob *job, VvPairStage stage) {
    VvProofContext *context = &job->context;
    const VvPairTask *task = job->task;
    job->stage = stage;
    context->records = (VvRecords){0};
    if (holds_in_some_order(job)) {
        job->proof.records = context->records;
        job->proof.order = job->order;
        return true;
    }
    job->proof.holds = false;
    job->proof.detail = describe_failure(context, job->pairing);
    job->is_refuted = task->judge && vv_offer_inputs(job->pairing->before, &context->path,
                                                     context->failure.goal, task->judge, task->context);
    return false;
}

// The entry gets none, since no path is held to it.
static bool set_witnesses(const VvPairJob *job, VvTrace *const *witnesses) {
    const VvProgram *program = job->pairing->program;
    bool has_some = false;
    for (uint32_t index = 1; index < program->traces.count; index++) {
        program->traces.items[index]->witness = witnesses[index];
        has_some |= witnesses[index] != NULL;
    }
    VvTrace *fallback = program->traces.items[job->pairing->fallback];
    if (!fallback->witness)
        fallback->witness =
            vv_identity_witness(job->context.arena, fallback, vv_source_of(job->pairing)->input_count);
    return has_some;
}

static void prune_until_stable(VvPairJob *job, VvPairStage stage) {
    job->stage = stage;
    do
        (void)run_stage(job, false);
    while (job->pruned && !job->is_refuted);
}

static void keep_inductive_claims(VvPairJob *job, const VvGuess *guesses) {
    uint32_t count = job->pairing->program->traces.count;
    VvTrace **witnesses = VV_NEW(job->context.arena, VvTrace *, count);
    for (uint32_t index = 0; index < count; index++)
        witnesses[index] = guesses[index].witness;
    set_witnesses(job, witnesses);
    job->guesses = guesses;
    job->order = VV_EXACT_ORDER;
    prune_until_stable(job, VV_PRUNING_VALUES);
    prune_until_stable(job, VV_PRUNING_CONDITIONS);
}

static bool has_loops(const VvPairing *pairing) {
    for (uint32_t index = 0; index < pairing->fallback; index++)
        if (pairing->is_head[index])
            return true;
    return false;
}

static void learn_witnesses(VvPairJob *job) {
    VvArena *arena = job->context.arena;
    job->pairing = vv_split_loops(arena, job->pairing);
    job->has_learned = true;
    const VvObservations *observations = vv_observe(arena, job->pairing, job->context.deadline);
    keep_inductive_claims(job, vv_guess_witnesses(arena, job->pairing, observations));
}

static void prove(VvPairJob *job) {
    job->proof.holds = set_witnesses(job, job->pairing->hints) && attempt(job, VV_PROVING);
    if (job->proof.holds || job->is_refuted)
        return;
    job->has_better_guesses = has_loops(job->pairing);
    keep_inductive_claims(job, vv_guess_witnesses(job->context.arena, job->pairing, NULL));
    job->proof.holds = attempt(job, VV_PROVING);
    if (job->proof.holds || job->is_refuted || !job->has_better_guesses)
        return;
    job->has_better_guesses = false;
    job->proof.lanes = 0;
    learn_witnesses(job);
    job->proof.holds = attempt(job, VV_PROVING);
}

static void find_late_fault(VvPairJob *job) {
    if (!has_loops(job->pairing))
        return;
    job->seeks_late = true;
    learn_witnesses(job);
    job->stage = VV_SEEKING_LATE;
    if (!job->is_refuted)
        (void)run_stage(job, false);
}

// These witnesses only mark where to count the depth.
static void mark_heads(const VvPairJob *job) {
    const VvProgram *program = job->pairing->program;
    const bool *is_head = job->pairing->is_head;
    VvTrace **marks = VV_NEW(job->context.arena, VvTrace *, program->traces.count);
    for (uint32_t index = 0; index < job->pairing->fallback; index++)
        marks[index] =
            is_head[index] ? vv_identity_witness(job->context.arena, program->traces.items[index], 0) : NULL;
    set_witnesses(job, marks);
}

static void find_steps(VvPairJob *job) {
    mark_heads(job);
    job->stage = VV_EXPLORING;
    (void)run_stage(job, false);
}

static void bound(VvPairJob *job) {
    mark_heads(job);
    for (job->depth = 1; job->depth <= DEEPEST && job->proof.bound < LARGEST_BOUND - 1; job->depth *= 2) {
        // On each path that was left open, BEFORE completes at least job->bound iterations.
        job->proof.holds = attempt(job, VV_BOUNDING) && job->bound > 1;
        job->proof.bound = job->proof.holds ? job->bound - 1 : 0;
        if (job->proof.detail)
            return;
    }
}

static void admit_and_work(void *untyped) {
    VvPairJob *job = untyped;
    job->context.terms.any_nan = assumes_any_nan(job->task);
    job->proof.detail = vv_broken_memory_fact(&job->context.rules, job->pairing->source);
    job->proof.is_unsupported = job->proof.detail != NULL;
    if (!job->proof.is_unsupported)
        job->work(job);
}

static VvPairProof run_job(VvArena *arena, const VvPairTask *task, void (*work)(VvPairJob *)) {
    VvPairJob job = {.context = {.arena = arena, .solver = task->solver},
                     .task = task,
                     .pairing = task->pairing,
                     .work = work};
    if (task->pairing->reassociates)
        job.float_roles = vv_find_float_roles(arena, task->pairing, task->assumptions & VV_NO_ALIAS);
    job.premises = (VvPremises){.no_signals = task->assumptions & VV_NO_SIGNALS,
                                .all_readable = task->assumptions & VV_READABLE,
                                .context = &job,
                                .of_op = vv_pair_premise,
                                .judge_path = vv_judge_pair_path};
    const char *limit = vv_work_within_limits(&job.context, task->seconds, admit_and_work, &job);
    if (!job.proof.holds && !job.proof.detail)
        job.proof.detail = limit;
    return job.proof;
}

VvPairProof vv_prove_pair(VvArena *arena, const VvPairTask *task) {
    return run_job(arena, task, prove);
}

void vv_explore_pair(VvArena *arena, const VvPairTask *task) {
    (void)run_job(arena, task, find_steps);
}

void vv_seek_late_fault(VvArena *arena, const VvPairTask *task) {
    (void)run_job(arena, task, find_late_fault);
}

VvPairProof vv_bound_pair(VvArena *arena, const VvPairTask *task) {
    return run_job(arena, task, bound);
}
