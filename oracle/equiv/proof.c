/* Each stage is a run of the inductive prover, with another judge at the end of each path. The first two
 * strike out the guessed claims that some path does not keep, until the rest support each other (Flanagan and
 * Leino's Houdini). Only the last stage is trusted, and it proves the surviving claims again. */
#include "oracle/equiv/proof.h"

#include "oracle/equiv/assumptions.h"
#include "oracle/equiv/exits.h"
#include "oracle/equiv/match.h"
#include "oracle/equiv/witness.h"
#include "oracle/prove/admit.h"
#include "oracle/prove/induction.h"

enum {
    DEEPEST = 32,            // loop heads that a bounded path may pass; the paths multiply with each
    LARGEST_BOUND = 256,     // iterations of BEFORE that are run to find a bound
    EXPLORED_DEPTH = 3,      // enough to enter a loop, step through it and reach the next
    PRUNING_EFFORT = 100000, // see VvQuery.effort; a claim that needs more is struck out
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
    const VvFlow *flows = trace == vv_source_of(pairing)
                              ? pairing->source_flows
                              : pairing->program_flows[vv_index_of_trace(pairing, trace)];
    unsigned assumptions = job->task->assumptions;
    return (VvOpPremise){.base = vv_op_is_access(op->opcode) && (assumptions & VV_NO_ALIAS)
                                     ? vv_base_of_access(trace, flows, op)
                                     : 0,
                         .never_wraps = (assumptions & VV_NO_WRAP) &&
                                        vv_is_covered_by_no_wrap(pairing, trace, flows, ref),
                         .is_arbitrary = vv_is_arbitrary(pairing, op)};
}

// Judges of paths.

static bool plainly_equal(VvTerms *terms, VvType type, VvSymbolic a, VvSymbolic b) {
    uint32_t bits = 8U * type.lane_bytes;
    for (uint32_t k = 0; k < vv_lane_count(type); k++)
        if (vv_sym_wrap(terms, vv_sym_lane(terms, a, type.lane_bytes, k), bits, false) !=
            vv_sym_wrap(terms, vv_sym_lane(terms, b, type.lane_bytes, k), bits, false))
            return false;
    return true;
}

// Whether the claim needs the theory of bits, and has no product that would make it slow.
static bool suits_bits(VvTerms *terms, VvTerm *claim) {
    VvTermList cone = vv_cone_of(terms, claim);
    bool needs_bits = false;
    VV_FOR_EACH (node, cone) {
        if (vv_term_is_nonlinear(*node))
            return false;
        needs_bits |= (*node)->kind == VV_TERM_LOAD || !vv_suits_integers(*node);
    }
    return needs_bits;
}

// Whether a fact about the claim's own unknowns alone needs the theory of bits, as a rounded bound does.
static bool leans_on_bits(const VvFacts *facts, VvTerm *claim) {
    VvTerms *terms = facts->terms;
    uint32_t own = vv_mark_all(*vv_term_leaves(terms, claim), vv_new_mark(terms));
    VV_FOR_EACH (fact, facts->conditions)
        if (vv_leaves_are_marked(terms, *fact, own) && suits_bits(terms, *fact))
            return true;
    return false;
}

// Most claims are false and about indexes. One query tells that, where vv_decide would try many.
static bool keeps_condition(Job *job, VvTerm *claim) {
    VvTerms *terms = &job->context.terms;
    if (vv_facts_show(&job->context.facts, claim))
        return true;
    if (suits_bits(terms, claim) || leans_on_bits(&job->context.facts, claim))
        return vv_decide(&job->context.decider, claim);
    VvQuery query = {.theory = VV_THEORY_INTEGERS, .effort = PRUNING_EFFORT};
    *VV_PUSH(terms->arena, query.conditions) = vv_sym_not(terms, claim);
    VV_FOR_EACH (fact, job->context.facts.conditions)
        if (!vv_mentions_memory(terms, *fact))
            *VV_PUSH(terms->arena, query.conditions) = *fact;
    return vv_solve(job->task->solver, terms, &query) == VV_ANSWER_IMPOSSIBLE;
}

static bool keeps_value(Job *job, VvType type, VvSymbolic a, VvSymbolic b) {
    VvTerms *terms = &job->context.terms;
    return plainly_equal(terms, type, a, b) ||
           (a.scalar && !vv_mentions_memory(terms, a.scalar) &&
            keeps_condition(job, vv_sym_equal(terms, a.scalar, b.scalar)));
}

static VvPathEnd prune(Job *job, VvPath *path, bool *polls) {
    VvTerms *terms = &job->context.terms;
    if (path->edge->leaves)
        return VV_PATH_DROPPED;
    const VvSymbolic *values = vv_claims_at_end(path).frame.values;
    VV_FOR_EACH (op, path->witness->ops) {
        bool is_kept = true;
        if (op->opcode == VV_ASSUME_EQUAL)
            is_kept = keeps_value(job, vv_op(path->witness, op->args[0])->type, values[op->args[0]],
                                  values[op->args[1]]);
        else if (op->opcode == VV_ASSUME && job->stage == PRUNING_CONDITIONS)
            is_kept = keeps_condition(job, vv_sym_is_nonzero(terms, values[op->args[0]].scalar));
        if (!is_kept) {
            *op = (VvOp){.opcode = VV_CONST, .type = VV_INT};
            job->pruned = true;
        }
    }
    path->iterations = 1;
    *polls = true;
    return VV_PATH_HOLDS;
}

static void note_lanes(Job *job, const VvPath *path) {
    const VvTrace *trace = path->frame.trace;
    if (trace != job->pairing->program->traces.items[path->edge->target] || path->iterations < 2)
        return;
    if (!job->proof.lanes || path->iterations < job->proof.lanes)
        job->proof.lanes = (uint32_t)path->iterations;
}

// Proves the witness's equations about rounded indexes in the words in which they were pruned. The solver has
// those answers already, and may not find them again for the other spelling that vv_check_path uses.
static void recall_equations(Job *job, const VvPath *path) {
    VvTerms *terms = &job->context.terms;
    const VvSymbolic *values = vv_claims_at_end(path).frame.values;
    VV_FOR_EACH (op, path->witness->ops) {
        if (op->opcode != VV_ASSUME_EQUAL || !values[op->args[0]].scalar)
            continue;
        VvTerm *own = values[op->args[0]].scalar;
        VvTerm *defined = values[op->args[1]].scalar;
        VvTerm *claim = vv_sym_equal(terms, own, defined);
        // An older term cannot contain the one that it replaces.
        if (own->id < defined->id && !vv_mentions_memory(terms, claim) && suits_bits(terms, claim))
            vv_try_to_equate(&job->context.decider, defined, own);
    }
}

// A version guard may fail after a store that BEFORE's loop then makes again, so one iteration of it may
// follow.
static VvPathEnd prove_step(Job *job, VvPath *path, bool *polls, VvObligation *failure) {
    VvFactsMark mark = vv_facts_mark(&job->context.facts);
    recall_equations(job, path);
    if (vv_match_step(job->pairing, path, polls, failure)) {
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

// Ends the stage, as a failure, once the judge is content.
static VvPathEnd explore(Job *job, const VvPath *path, VvObligation *failure) {
    const VvEdge *edge = path->edge;
    const VvPairTask *task = job->task;
    if (!edge->leaves && edge->target == 0)
        return VV_PATH_HOLDS;
    if (!edge->leaves && edge->target == job->pairing->fallback)
        return VV_PATH_DROPPED;
    bool is_wanted = edge->leaves ? vv_dead_end(job->pairing) != VV_NONE : path->cuts_passed > 0;
    if (is_wanted && vv_decide_impossible(&job->context.decider))
        return VV_PATH_DROPPED;
    if (is_wanted && vv_offer_inputs(job->pairing->before, path, NULL, task->judge, task->context)) {
        vv_fail(failure, NULL, "an input was found");
        return VV_PATH_FAILS;
    }
    return !edge->leaves && path->cuts_passed < EXPLORED_DEPTH ? VV_PATH_GOES_ON : VV_PATH_DROPPED;
}

static VvPathEnd judge_path(void *context, VvPath *path, bool *polls, VvObligation *failure) {
    Job *job = context;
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
    context->records_steps = job->task->records_steps && (job->stage == PROVING || job->stage == BOUNDING);
    vv_start_afresh(context);
    if (assumes_any_nan(job->task))
        vv_grant_any_nan(context);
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

static bool attempt(Job *job, Stage stage) {
    VvProofContext *context = &job->context;
    const VvPairTask *task = job->task;
    job->stage = stage;
    context->records = (VvRecords){0};
    if (vv_prove_with_retries(context, run_stage, job)) {
        job->proof.records = context->records;
        return true;
    }
    job->proof.holds = false;
    job->proof.detail = describe_failure(context, job->pairing);
    job->is_refuted = task->judge && vv_offer_inputs(job->pairing->before, &context->path,
                                                     context->failure.goal, task->judge, task->context);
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
    while (job->pruned);
}

static void prove(Job *job) {
    job->proof.holds = set_witnesses(job, job->pairing->hints) && attempt(job, PROVING);
    if (job->proof.holds || job->is_refuted)
        return;
    set_witnesses(job, vv_guess_witnesses(job->context.arena, job->pairing));
    prune_until_stable(job, PRUNING_VALUES);
    prune_until_stable(job, PRUNING_CONDITIONS);
    job->proof.holds = attempt(job, PROVING);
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

VvPairProof vv_bound_pair(VvArena *arena, const VvPairTask *task) {
    return run_job(arena, task, bound);
}
