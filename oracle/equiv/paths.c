// What each stage of a proof takes for granted, and does at the end of a path.
#include "oracle/equiv/auxiliaries.h"
#include "oracle/equiv/exits.h"
#include "oracle/equiv/job.h"
#include "oracle/equiv/late.h"
#include "oracle/equiv/objects.h"
#include "oracle/equiv/prune.h"
#include "oracle/symbolic/pins.h"

enum {
    EXPLORED_DEPTH = 3,   // enough to enter a loop, step through it and reach the next
    AIMED_ITERATIONS = 4, // of BEFORE, whose assumptions an input is aimed to meet
};

VvOpPremise vv_pair_premise(void *context, const VvTrace *trace, VvRef ref) {
    const VvPairJob *job = context;
    const VvPairing *pairing = job->pairing;
    const VvOp *op = vv_op(trace, ref);
    unsigned assumptions = job->task->assumptions;
    bool is_source = trace == vv_source_of(pairing);
    uint32_t index = is_source ? 0 : vv_index_of_trace(pairing, trace);
    const VvFlow *flows = is_source ? pairing->source_flows : pairing->program_flows[index];
    if (!is_source && trace != pairing->program->traces.items[index])
        flows = job->guesses[index].flows;
    // What depends on the ticker depends on a value that the proof has chosen. Once that is in memory,
    // anything may.
    bool keeps_to_rpython = is_source && pairing->is_rpython && !pairing->uses_ticker_as_data;
    for (uint32_t k = 0; keeps_to_rpython && k < op->arg_count; k++)
        keeps_to_rpython = !(flows[op->args[k]].reads & VV_READS_TICKER);
    VvFloatRole role = is_source && job->float_roles ? job->float_roles[ref] : VV_NO_FLOAT;
    return (VvOpPremise){.base = vv_op_is_access(op->opcode) && (assumptions & VV_NO_ALIAS)
                                     ? vv_base_of_access(trace, flows, op)
                                     : 0,
                         .never_wraps = (assumptions & VV_NO_WRAP) &&
                                        vv_is_covered_by_no_wrap(pairing, trace, flows, ref),
                         .is_arbitrary = vv_is_arbitrary(pairing, op),
                         .keeps_to_rpython = keeps_to_rpython,
                         .leaves_exactly = role == VV_NO_FLOAT,
                         .stays_exact = role != VV_FLOAT_RESULT};
}

// A class is never changed, so these hold at any cut point.
static void assume_distinct_classes(VvPairJob *job, const VvPath *path) {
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
static VvPathEnd prune(VvPairJob *job, VvPath *path, bool *polls) {
    if (path->edge->leaves)
        return VV_PATH_DROPPED;
    VvTermList struck = vv_prune_claims(path, job->stage == VV_PRUNING_CONDITIONS);
    job->pruned |= struck.count > 0;
    VV_FOR_EACH (claim, struck)
        if (job->seeks_late && job->stage == VV_PRUNING_VALUES && path->cut == path->edge->target &&
            !job->is_refuted)
            job->is_refuted =
                vv_offer_late_input(job->pairing, path, *claim, job->task->judge, job->task->context);
    path->iterations = 1;
    *polls = true;
    return VV_PATH_HOLDS;
}

static void note_lanes(VvPairJob *job, const VvPath *path) {
    if (vv_index_of_trace(job->pairing, path->frame.trace) != job->pairing->way_in[path->edge->target] ||
        path->iterations < 2 || path->cut != path->edge->target)
        return;
    if (!job->proof.lanes || path->iterations < job->proof.lanes)
        job->proof.lanes = (uint32_t)path->iterations;
}

static bool matches_step(VvPairJob *job, VvPath *path, bool *polls, VvObligation *failure) {
    if (vv_match_step(job->pairing, path, polls, failure))
        return true;
    bool has_pinned = vv_pin_equations(&job->context.decider);
    job->context.rules.has_pins |= has_pinned;
    return has_pinned && vv_match_step(job->pairing, path, polls, failure);
}

// A version guard may fail after a store that BEFORE's loop then makes again, so one iteration of it may
// follow.
static VvPathEnd prove_step(VvPairJob *job, VvPath *path, bool *polls, VvObligation *failure) {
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

static VvPathEnd unroll(VvPairJob *job, VvPath *path, bool *polls, VvObligation *failure) {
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
static void aim_at_rpython(VvPairJob *job, const VvPath *path) {
    VvFactsMark mark = vv_facts_mark(&job->context.facts);
    (void)vv_count_sure_iterations(path, AIMED_ITERATIONS);
    if (vv_decide_impossible(&job->context.decider))
        vv_facts_undo(&job->context.facts, mark);
}

// Ends the stage, as a failure, once the judge is content.
static VvPathEnd explore(VvPairJob *job, const VvPath *path, VvObligation *failure) {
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

static VvPathEnd prove_path(VvPairJob *job, VvPath *path, bool *polls, VvObligation *failure) {
    if (!vv_reads_only_own_ticker(job->pairing, path)) {
        vv_fail(failure, NULL, "AFTER reads the ticker at another address than BEFORE");
        return VV_PATH_FAILS;
    }
    // A scalar optimizer tells objects apart by their classes, lengths and fields.
    if (job->pairing->result_exit != VV_NONE)
        vv_relate_loads(&job->context.decider);
    if (path->edge->leaves)
        return vv_match_exit(&job->matcher, path, failure) ? VV_PATH_DROPPED : VV_PATH_FAILS;
    // Only the start of the run leads to the entry trace, whose inputs are the source's.
    if (path->edge->target == 0)
        return VV_PATH_HOLDS;
    return job->stage == VV_BOUNDING ? unroll(job, path, polls, failure)
                                     : prove_step(job, path, polls, failure);
}

// A path may fail only for want of a claim, so the others get their turn. Ends the stage once the judge is
// content.
static VvPathEnd seek_late(VvPairJob *job, VvPath *path, bool *polls, VvObligation *failure) {
    VvPathEnd end = prove_path(job, path, polls, failure);
    if (end != VV_PATH_FAILS ||
        vv_offer_late_input(job->pairing, path, failure->goal, job->task->judge, job->task->context))
        return end;
    return VV_PATH_HOLDS;
}

VvPathEnd vv_judge_pair_path(void *context, VvPath *path, bool *polls, VvObligation *failure) {
    VvPairJob *job = context;
    bool prunes = job->stage == VV_PRUNING_VALUES || job->stage == VV_PRUNING_CONDITIONS;
    if (job->pairing->is_rpython)
        assume_distinct_classes(job, path);
    // A claim about memory may need what running the source adds to the facts.
    if (job->pairing->is_rpython && job->has_learned && prunes && !path->edge->leaves)
        (void)vv_count_sure_iterations(path, VV_MAX(vv_widest_access(job->pairing->program), 1));
    path->auxiliaries = vv_choose_auxiliaries(job->pairing, path);
    if (prunes)
        return prune(job, path, polls);
    if (job->stage == VV_EXPLORING)
        return explore(job, path, failure);
    return (job->stage == VV_SEEKING_LATE ? seek_late : prove_path)(job, path, polls, failure);
}
