/* Each stage is a run of the inductive prover, with another judge at the end of each path. The first two
 * strike out the guessed claims that some path does not keep, until the rest support each other (Flanagan and
 * Leino's Houdini). Only the last stage is trusted, and it proves the surviving claims again.
 *
 * The witnesses are first AFTER's own, then guessed from its text, and then also learned from runs. */
#include "oracle/equiv/proof.h"

#include "oracle/equiv/assumptions.h"
#include "oracle/equiv/auxiliaries.h"
#include "oracle/equiv/exits.h"
#include "oracle/equiv/late.h"
#include "oracle/equiv/match.h"
#include "oracle/equiv/objects.h"
#include "oracle/equiv/prune.h"
#include "oracle/equiv/split.h"
#include "oracle/equiv/witness.h"
#include "oracle/prove/admit.h"
#include "oracle/prove/induction.h"
#include "oracle/symbolic/pins.h"

enum {
    DEEPEST = 32,         // loop heads that a bounded path may pass; the paths multiply with each
    LARGEST_BOUND = 256,  // iterations of BEFORE that are run to find a bound
    EXPLORED_DEPTH = 3,   // enough to enter a loop, step through it and reach the next
    AIMED_ITERATIONS = 4, // of BEFORE, whose assumptions an input is aimed to meet
};

typedef enum Stage { PRUNING_VALUES, PRUNING_CONDITIONS, PROVING, BOUNDING, EXPLORING } Stage;

typedef struct Job {
    VvProofContext context;
    const VvPairTask *task;
    const VvPairing *pairing;
    VvPremises premises;
    void (*work)(struct Job *job);
    VvPairProof proof;
    bool is_refuted;
    const VvGuess *guesses;  // by trace, if the witnesses are guessed
    bool has_better_guesses; // still to come, so that a slow second try with these is not worth it
    bool has_learned;
    bool seeks_late;

    Stage stage;
    bool pruned;
    uint32_t depth; // loop heads that a bounded path may pass
    uint32_t bound;
    VvMatcher matcher;
} Job;

static VvOpPremise premise_of(void *context, const VvTrace *trace, VvRef ref) {
    const Job *job = context;
    const VvPairing *pairing = job->pairing;
    const VvOp *op = vv_op(trace, ref);
    unsigned assumptions = job->task->assumptions;
    bool is_source = trace == vv_source_of(pairing);
    uint32_t index = is_source ? 0 : vv_index_of_trace(pairing, trace);
    const VvFlow *flows = is_source ? pairing->source_flows : pairing->program_flows[index];
    if (!is_source && trace != pairing->program->traces.items[index])
        flows = job->guesses[index].flows;
    // What depends on the ticker depends on a value that the proof has chosen.
    bool keeps_to_rpython = is_source && pairing->is_rpython;
    for (uint32_t k = 0; keeps_to_rpython && k < op->arg_count; k++)
        keeps_to_rpython = !(flows[op->args[k]].reads & VV_READS_TICKER);
    return (VvOpPremise){.base = vv_op_is_access(op->opcode) && (assumptions & VV_NO_ALIAS)
                                     ? vv_base_of_access(trace, flows, op)
                                     : 0,
                         .never_wraps = (assumptions & VV_NO_WRAP) &&
                                        vv_is_covered_by_no_wrap(pairing, trace, flows, ref),
                         .is_arbitrary = vv_is_arbitrary(pairing, op),
                         .keeps_to_rpython = keeps_to_rpython};
}

// A class is never changed, so these hold at any cut point.
static void assume_distinct_classes(Job *job, const VvPath *path) {
    VvTerms *terms = &job->context.terms;
    VvTermList classes = {0};
    for (VvRef input = 0; input < path->source->input_count; input++) {
        if (!vv_is_class_input(vv_op(path->source, input)))
            continue;
        VvTerm *own = path->start[input].scalar;
        VV_FOR_EACH (other, classes)
            vv_facts_assume(&job->context.facts, vv_sym_not(terms, vv_sym_equal(terms, own, *other)));
        *VV_PUSH(terms->arena, classes) = own;
    }
}

// Judges of paths.

// A claim that held in every run, and yet not on a way round the loop, may fail late.
static VvPathEnd prune(Job *job, VvPath *path, bool *polls) {
    if (path->edge->leaves)
        return VV_PATH_DROPPED;
    VvTermList struck = vv_prune_claims(path, job->stage == PRUNING_CONDITIONS);
    job->pruned |= struck.count > 0;
    VV_FOR_EACH (claim, struck)
        if (job->seeks_late && job->stage == PRUNING_VALUES && path->cut == path->edge->target &&
            !job->is_refuted)
            job->is_refuted =
                vv_offer_late_input(job->pairing, path, *claim, job->task->judge, job->task->context);
    path->iterations = 1;
    *polls = true;
    return VV_PATH_HOLDS;
}

static void note_lanes(Job *job, const VvPath *path) {
    if (vv_index_of_trace(job->pairing, path->frame.trace) != job->pairing->way_in[path->edge->target] ||
        path->iterations < 2 || path->cut != path->edge->target)
        return;
    if (!job->proof.lanes || path->iterations < job->proof.lanes)
        job->proof.lanes = (uint32_t)path->iterations;
}

static bool matches_step(Job *job, VvPath *path, bool *polls, VvObligation *failure) {
    if (vv_match_step(job->pairing, path, polls, failure))
        return true;
    bool has_pinned = vv_pin_equations(&job->context.decider);
    job->context.rules.has_pins |= has_pinned;
    return has_pinned && vv_match_step(job->pairing, path, polls, failure);
}

// A version guard may fail after a store that BEFORE's loop then makes again, so one iteration of it may
// follow.
static VvPathEnd prove_step(Job *job, VvPath *path, bool *polls, VvObligation *failure) {
    VvFactsMark mark = vv_facts_mark(&job->context.facts);
    vv_recall_equations(path);
    if (matches_step(job, path, polls, failure)) {
        *polls |= job->premises.no_signals;
        note_lanes(job, path);
        return VV_PATH_HOLDS;
    }
    if (vv_decide_impossible(&job->context.decider))
        return VV_PATH_DROPPED;
    if (path->edge->target != job->pairing->fallback || path->cuts_passed > 0)
        return VV_PATH_FAILS;
    vv_facts_undo(&job->context.facts, mark);
    return VV_PATH_GOES_ON;
}

static VvPathEnd unroll(Job *job, VvPath *path, bool *polls, VvObligation *failure) {
    VvFactsMark mark = vv_facts_mark(&job->context.facts);
    // From a state that BEFORE has too, the fallback is BEFORE itself.
    if (path->edge->target == job->pairing->fallback && vv_match_step(job->pairing, path, polls, failure))
        return VV_PATH_DROPPED;
    vv_facts_undo(&job->context.facts, mark);
    if (path->cuts_passed < job->depth)
        return VV_PATH_GOES_ON;
    uint32_t sure = vv_count_sure_iterations(path, job->bound);
    if (sure < job->bound && !vv_decide_impossible(&job->context.decider))
        job->bound = sure;
    return VV_PATH_DROPPED;
}

// What `rpython` says comes from running the source. If that rules the path out, any input for it will show
// so.
static void aim_at_rpython(Job *job, const VvPath *path) {
    VvFactsMark mark = vv_facts_mark(&job->context.facts);
    (void)vv_count_sure_iterations(path, AIMED_ITERATIONS);
    if (vv_decide_impossible(&job->context.decider))
        vv_facts_undo(&job->context.facts, mark);
}

// Ends the stage, as a failure, once the judge is content.
static VvPathEnd explore(Job *job, const VvPath *path, VvObligation *failure) {
    const VvEdge *edge = path->edge;
    const VvPairTask *task = job->task;
    if (!edge->leaves && edge->target == 0)
        return VV_PATH_HOLDS;
    if (!edge->leaves && edge->target == job->pairing->fallback)
        return VV_PATH_DROPPED;
    bool is_wanted = edge->leaves ? vv_dead_end(job->pairing) != VV_NONE : path->cuts_passed > 0;
    is_wanted &= !task->aims_at_result || (edge->leaves && edge->target == job->pairing->result_exit);
    if (is_wanted && vv_decide_impossible(&job->context.decider))
        return VV_PATH_DROPPED;
    if (is_wanted && job->pairing->is_rpython)
        aim_at_rpython(job, path);
    if (is_wanted && vv_offer_inputs(job->pairing->before, path, NULL, task->judge, task->context)) {
        vv_fail(failure, NULL, "an input was found");
        return VV_PATH_FAILS;
    }
    return !edge->leaves && path->cuts_passed < EXPLORED_DEPTH ? VV_PATH_GOES_ON : VV_PATH_DROPPED;
}

static VvPathEnd judge_path(void *context, VvPath *path, bool *polls, VvObligation *failure) {
    Job *job = context;
    if (job->pairing->is_rpython)
        assume_distinct_classes(job, path);
    path->auxiliaries = vv_choose_auxiliaries(job->pairing, path);
    if (job->stage == PRUNING_VALUES || job->stage == PRUNING_CONDITIONS)
        return prune(job, path, polls);
    if (job->stage == EXPLORING)
        return explore(job, path, failure);
    if (!vv_reads_only_own_ticker(job->pairing, path)) {
        vv_fail(failure, NULL, "AFTER reads the ticker at another address than BEFORE");
        return VV_PATH_FAILS;
    }
    if (path->edge->leaves)
        return vv_match_exit(&job->matcher, path, failure) ? VV_PATH_DROPPED : VV_PATH_FAILS;
    // Only the start of the run leads to the entry trace, whose inputs are the source's.
    if (path->edge->target == 0)
        return VV_PATH_HOLDS;
    return job->stage == PROVING ? prove_step(job, path, polls, failure) : unroll(job, path, polls, failure);
}

// Stages.

static bool assumes_any_nan(const VvPairTask *task) {
    return task->any_nan && vv_may_assume_any_nan(task->pairing, task->assumptions);
}

static bool run_stage(void *untyped, bool asks_solver) {
    Job *job = untyped;
    VvProofContext *context = &job->context;
    if (asks_solver && (job->has_better_guesses || job->seeks_late))
        return false;
    context->records_steps = job->task->records_steps && (job->stage == PROVING || job->stage == BOUNDING);
    vv_start_afresh(context);
    if (assumes_any_nan(job->task))
        vv_grant_any_nan(context);
    context->terms.is_thorough = job->task->is_thorough && !context->terms.any_nan && job->stage == PROVING;
    context->terms.has_learned_bounds = job->has_learned;
    context->terms.ignores_zero_signs = job->proof.order == VV_ANY_ORDER_AND_ZERO;
    context->rules.reassociates = job->proof.order != VV_EXACT_ORDER;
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
static bool holds_in_some_order(Job *job) {
    VvProofContext *context = &job->context;
    VvFloatOrder last = job->pairing->reassociates ? VV_ANY_ORDER_AND_ZERO : VV_EXACT_ORDER;
    for (job->proof.order = VV_EXACT_ORDER; !vv_prove_with_retries(context, run_stage, job);
         job->proof.order++) {
        job->proof.failed_on_floats |= failed_on(context, is_float);
        job->proof.failed_on_products |= failed_on(context, vv_multiplies_two);
        if (job->proof.order == last || !failed_on(context, is_float))
            return false;
    }
    return true;
}

static bool attempt(Job *job, Stage stage) {
    VvProofContext *context = &job->context;
    const VvPairTask *task = job->task;
    job->stage = stage;
    context->records = (VvRecords){0};
    if (holds_in_some_order(job)) {
        job->proof.records = context->records;
        return true;
    }
    job->proof.holds = false;
    job->proof.detail = describe_failure(context, job->pairing);
    VvTerm *goal = context->failure.goal;
    if (job->seeks_late)
        job->is_refuted = vv_offer_late_input(job->pairing, &context->path, goal, task->judge, task->context);
    else if (task->judge)
        job->is_refuted =
            vv_offer_inputs(job->pairing->before, &context->path, goal, task->judge, task->context);
    return false;
}

// The entry gets none, since no path is held to it.
static bool set_witnesses(const Job *job, VvTrace *const *witnesses) {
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

static void prune_until_stable(Job *job, Stage stage) {
    job->stage = stage;
    do
        (void)run_stage(job, false);
    while (job->pruned && !job->is_refuted);
}

static bool holds_with(Job *job, const VvGuess *guesses) {
    uint32_t count = job->pairing->program->traces.count;
    VvTrace **witnesses = VV_NEW(job->context.arena, VvTrace *, count);
    for (uint32_t index = 0; index < count; index++)
        witnesses[index] = guesses[index].witness;
    set_witnesses(job, witnesses);
    job->guesses = guesses;
    prune_until_stable(job, PRUNING_VALUES);
    prune_until_stable(job, PRUNING_CONDITIONS);
    return !job->is_refuted && attempt(job, PROVING);
}

static bool has_loops(const VvPairing *pairing) {
    for (uint32_t index = 0; index < pairing->fallback; index++)
        if (pairing->is_head[index])
            return true;
    return false;
}

static void prove_from_runs(Job *job) {
    VvArena *arena = job->context.arena;
    job->pairing = vv_split_loops(arena, job->pairing);
    job->has_better_guesses = false;
    job->has_learned = true;
    job->proof.lanes = 0;
    const VvObservations *observations = vv_observe(arena, job->pairing, job->context.deadline);
    job->proof.holds = holds_with(job, vv_guess_witnesses(arena, job->pairing, observations));
}

static void prove(Job *job) {
    job->proof.holds = set_witnesses(job, job->pairing->hints) && attempt(job, PROVING);
    if (job->proof.holds || job->is_refuted)
        return;
    job->has_better_guesses = has_loops(job->pairing);
    job->proof.holds = holds_with(job, vv_guess_witnesses(job->context.arena, job->pairing, NULL));
    if (!job->proof.holds && !job->is_refuted && job->has_better_guesses)
        prove_from_runs(job);
}

static void seek_late(Job *job) {
    job->seeks_late = true;
    if (has_loops(job->pairing))
        prove_from_runs(job);
}

// These witnesses only mark where to count the depth.
static void mark_heads(const Job *job) {
    const VvProgram *program = job->pairing->program;
    const bool *is_head = job->pairing->is_head;
    VvTrace **marks = VV_NEW(job->context.arena, VvTrace *, program->traces.count);
    for (uint32_t index = 0; index < job->pairing->fallback; index++)
        marks[index] =
            is_head[index] ? vv_identity_witness(job->context.arena, program->traces.items[index], 0) : NULL;
    set_witnesses(job, marks);
}

static void find_steps(Job *job) {
    mark_heads(job);
    job->stage = EXPLORING;
    (void)run_stage(job, false);
}

static void bound(Job *job) {
    mark_heads(job);
    for (job->depth = 1; job->depth <= DEEPEST && job->proof.bound < LARGEST_BOUND - 1; job->depth *= 2) {
        // On each path that was left open, BEFORE completes at least job->bound iterations.
        job->proof.holds = attempt(job, BOUNDING) && job->bound > 1;
        job->proof.bound = job->proof.holds ? job->bound - 1 : 0;
        if (job->proof.detail)
            return;
    }
}

static void admit_and_work(void *untyped) {
    Job *job = untyped;
    job->context.terms.any_nan = assumes_any_nan(job->task);
    job->proof.detail = vv_broken_memory_fact(&job->context.rules, job->pairing->source);
    job->proof.is_unsupported = job->proof.detail != NULL;
    if (!job->proof.is_unsupported)
        job->work(job);
}

static VvPairProof run_job(VvArena *arena, const VvPairTask *task, void (*work)(Job *)) {
    Job job = {.context = {.arena = arena, .solver = task->solver},
               .task = task,
               .pairing = task->pairing,
               .work = work};
    job.premises = (VvPremises){
        .no_signals = task->assumptions & VV_NO_SIGNALS,
        .all_readable = task->assumptions & VV_READABLE,
        .examines_bases = vv_examines_two_bases(task->pairing->program, task->pairing->program_flows),
        .context = &job,
        .of_op = premise_of,
        .judge_path = judge_path};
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
    (void)run_job(arena, task, seek_late);
}

VvPairProof vv_bound_pair(VvArena *arena, const VvPairTask *task) {
    return run_job(arena, task, bound);
}
