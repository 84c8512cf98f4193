#include "oracle/equiv/match.h"

#include "oracle/equiv/exits.h"
#include "oracle/prove/divisions.h"
#include "oracle/prove/pages.h"
#include "oracle/symbolic/pins.h"

enum {
    MOST_BEFORE_AN_EXIT = 300, // iterations of BEFORE that are searched for the exit that a path takes
    MOST_COUNTS = 12,          // guesses at the iterations of a step, at one proof of the path each
};

struct VvExitChoice {
    const VvEdge *edge;
    uint32_t exit_class;
};

uint32_t vv_index_of_trace(const VvPairing *pairing, const VvTrace *trace) {
    uint32_t index = 0;
    while (pairing->program->traces.items[index] != trace &&
           pairing->program->traces.items[index]->witness != trace)
        index++;
    return index;
}

static const VvDecider *decider_of(const VvPath *path) {
    return path->heap.rules->decider;
}

static bool is_quiet(const VvDecider *decider, VvTerm *ticker) {
    return vv_facts_show(decider->facts, vv_sym_in_range(decider->terms, ticker, (VvInterval){0, INT64_MAX}));
}

// Exits.

// The source runs twice: with no signal, and from the start of each iteration with the path's last ticker
// value.
typedef struct Exit {
    VvMatcher *matcher;
    const VvPath *path;
    const VvDecider *decider;
    uint32_t reach; // of the path's last guard; see vv_hand_back_reach
    VvPathCheck quiet;
    VvPathCheck twin;
    bool twin_keeps_up;
} Exit;

static const struct VvExitChoice *earlier_choice(const Exit *x) {
    VV_FOR_EACH (choice, x->matcher->exits)
        if (choice->edge == x->path->edge)
            return choice;
    return NULL;
}

static bool may_be_exit(const Exit *x, uint32_t exit) {
    const VvPairing *pairing = x->matcher->pairing;
    const struct VvExitChoice *choice = earlier_choice(x);
    return vv_may_stand_for_exit(pairing, x->path->edge->target, exit) &&
           (!choice || choice->exit_class == pairing->exit_classes[exit]);
}

// A quick test, which spares the solver most wrong guesses.
static bool may_end_alike(const Exit *x, const VvPathCheck *run) {
    VvTerms *terms = x->decider->terms;
    const VvEdge *edge = vv_last_guard(run)->edge;
    if (edge->arg_count != x->path->edge->arg_count || !may_be_exit(x, edge->target))
        return false;
    const VvSymbolic *wanted = vv_sym_edge_values(terms, run->frame, edge);
    const VvSymbolic *given = vv_sym_edge_values(terms, x->path->frame, x->path->edge);
    for (uint32_t k = 0; k < edge->arg_count; k++) {
        VvTerm *difference = wanted[k].scalar && given[k].scalar
                                 ? vv_sym_minus(terms, wanted[k].scalar, given[k].scalar)
                                 : NULL;
        if (difference && vv_term_is_constant(difference) && !vv_term_is_value(difference, 0))
            return false;
    }
    return true;
}

// Whether the path ends as `run` stands at its last guard. What the source would read next counts only if it
// is sure to pass that guard, which is the condition `goes_on`; NULL if it leaves there.
static bool ends_alike(Exit *x, VvPathCheck *run, VvTerm *goes_on) {
    if (!may_end_alike(x, run))
        return vv_fail(run->failure, NULL,
                       vv_arena_printf(x->decider->terms->arena,
                                       "BEFORE may leave at line %u by another exit or with other values",
                                       vv_last_guard(run)->line));
    if (!vv_same_exit_values(run) || !vv_same_stores(&run->heap, &x->path->heap, run->failure))
        return false;
    VvPathCheck ahead = vv_copy_check(&x->quiet);
    if (!vv_reads_are_covered(&ahead, goes_on && vv_facts_show(x->decider->facts, goes_on)) ||
        !vv_divisions_are_covered(&run->heap, &x->path->heap, run->failure))
        return false;
    vv_find_doubtful_reads(&ahead.heap, &x->path->heap);
    if (x->path->edge->target == VV_SOME_EXIT && !earlier_choice(x))
        *VV_PUSH(x->decider->terms->arena, x->matcher->exits) = (struct VvExitChoice){
            x->path->edge, x->matcher->pairing->exit_classes[vv_last_guard(run)->edge->target]};
    return true;
}

// Whether the path's vector guard stands for the guard that `run` is at: whenever it fails, so would that one
// within its reach, if the source went on through all its other guards.
static bool stands_for(const Exit *x, const VvPathCheck *run, VvTerm *passes) {
    const VvRef *points = x->matcher->pairing->resume_points;
    VvRef point = points[run->next - 1];
    if (!x->reach || point == VV_NONE || !may_end_alike(x, run))
        return false;
    VvFacts *facts = x->decider->facts;
    VvFactsMark mark = vv_facts_mark(facts);
    VvPathCheck ahead = vv_copy_check(run);
    ahead.may_have_left = true;
    while (ahead.iteration < run->iteration + x->reach && !vv_facts_were_contradicted(facts)) {
        if (passes && points[ahead.next - 1] == point)
            vv_facts_assume(facts, passes);
        passes = vv_advance_source(&ahead);
    }
    bool must_fail = vv_decide_impossible(x->decider);
    vv_facts_undo(facts, mark);
    return must_fail;
}

typedef enum Progress { MATCHED, GOES_ON, FAILED } Progress;

// The source's last guard has failed. If it compares a counter, that may now be known, as in a tail that
// overlaps the last step.
static bool pin_unknowns(const Exit *x, const VvPathCheck *run) {
    const VvOp *guard = vv_last_guard(run);
    const VvOp *test = guard->arg_count ? vv_op(run->frame.trace, guard->args[0]) : guard;
    bool has_pinned = vv_pin_equations(x->decider);
    if (vv_op_class(test->opcode) == VV_CLASS_COMPARE && test->arg_count == 2 &&
        !vv_op_has(test->opcode, VV_ORDERS_FLOATS))
        has_pinned |= vv_pin_to_bound(x->decider, run->frame.values[test->args[0]].scalar,
                                      run->frame.values[test->args[1]].scalar);
    run->heap.rules->has_pins |= has_pinned;
    return has_pinned;
}

static bool stores_by_other_bases(const VvHeap *program, const VvHeap *source) {
    VV_FOR_EACH (store, program->stores) {
        bool is_shared = false;
        for (uint32_t k = 0; k < source->stores.count && !is_shared; k++)
            is_shared = source->stores.items[k].base == store->base;
        if (!is_shared)
            return true;
    }
    return false;
}

// Pins come last, unless there is no chance without them: failing is slow.
static bool leaves_alike(Exit *x, VvPathCheck *run) {
    bool pins_first = stores_by_other_bases(&x->path->heap, &run->heap) && may_end_alike(x, run);
    if (pins_first)
        (void)pin_unknowns(x, run);
    return ends_alike(x, run, NULL) || vv_decide_impossible(x->decider) ||
           (!pins_first && pin_unknowns(x, run) && ends_alike(x, run, NULL));
}

// Learned bounds are all in integers, so what those leave open would be put to bits in vain.
static bool is_sure(const VvDecider *decider, VvTerm *condition) {
    return !(decider->terms->has_learned_bounds && vv_seems_open_among_indexes(decider, condition)) &&
           vv_decide(decider, condition);
}

// If the source may leave at this guard, then in that case the path must end alike.
static Progress split_at_guard(Exit *x, VvPathCheck *run, VvTerm *passes) {
    VvFacts *facts = x->decider->facts;
    VvTerm *fails = vv_sym_not(x->decider->terms, passes);
    if (!vv_facts_show(facts, fails) && is_sure(x->decider, passes))
        return GOES_ON;
    VvFactsMark mark = vv_facts_mark(facts);
    vv_facts_assume(facts, fails);
    if (!leaves_alike(x, run))
        return FAILED;
    vv_facts_undo(facts, mark);
    if (is_sure(x->decider, fails))
        return MATCHED;
    vv_facts_assume(facts, passes);
    return GOES_ON;
}

static Progress pass_guard(Exit *x, VvTerm *passes, VvTerm *twin_passes) {
    VvFacts *facts = x->decider->facts;
    VvPathCheck *run = twin_passes == passes ? &x->twin : &x->quiet;
    if (twin_passes && twin_passes != passes) {
        if (vv_facts_show(facts, vv_sym_not(x->decider->terms, twin_passes)) &&
            ends_alike(x, &x->twin, passes))
            return MATCHED;
        x->twin_keeps_up = vv_facts_show(facts, twin_passes);
    }
    if (stands_for(x, run, passes) && ends_alike(x, run, passes))
        return MATCHED;
    return split_at_guard(x, run, passes);
}

static const VvTickerRead *signal_on(const VvPath *path) {
    const VvTickerRead *last = NULL;
    VV_FOR_EACH (read, path->ticker_reads)
        if (!last || is_quiet(decider_of(path), last->value))
            last = read;
    return last;
}

bool vv_match_exit(VvMatcher *matcher, const VvPath *path, VvObligation *failure) {
    const VvPairing *pairing = matcher->pairing;
    VvRef guard = 0;
    while (vv_op(path->frame.trace, guard)->edge != path->edge)
        guard++;
    Exit x = {.matcher = matcher,
              .path = path,
              .decider = decider_of(path),
              .reach = vv_hand_back_reach(pairing, vv_index_of_trace(pairing, path->frame.trace), guard),
              .quiet = vv_start_path_check(path, failure)};
    // One pass has no cycle that must read the ticker. So at its end, as in a step, each read of the source
    // must have been one of the path's.
    bool must_poll = pairing->result_exit != VV_NONE && path->edge->target == pairing->result_exit &&
                     !path->heap.rules->premises->no_signals;
    const VvTickerRead *signal = must_poll ? NULL : signal_on(path);
    x.quiet.is_quiet = !must_poll;
    while (x.quiet.iteration < MOST_BEFORE_AN_EXIT && !vv_facts_were_contradicted(x.decider->facts)) {
        if (signal && x.quiet.next == path->source->input_count) {
            x.twin = vv_copy_check(&x.quiet);
            x.twin.signal = signal;
            x.twin_keeps_up = true;
        }
        VvTerm *twin_passes = x.twin_keeps_up ? vv_advance_source(&x.twin) : NULL;
        VvTerm *passes = vv_advance_source(&x.quiet);
        Progress progress = passes ? pass_guard(&x, passes, twin_passes) : GOES_ON;
        if (progress == MATCHED && must_poll && !x.quiet.polls) {
            vv_fail(failure, NULL, "BEFORE reads the ticker, and AFTER may not");
            return vv_decide_impossible(x.decider);
        }
        if (progress != GOES_ON)
            return progress == MATCHED;
    }
    vv_fail(failure, NULL, "BEFORE may go on");
    return vv_decide_impossible(x.decider);
}

// Steps.

typedef struct Counts {
    uint32_t items[MOST_COUNTS];
    uint32_t count;
    uint32_t least; // a cycle must cover an iteration, even if that changes nothing
} Counts;

static void add_count(Counts *counts, uint64_t iterations) {
    for (uint32_t k = 0; k < counts->count; k++)
        if (counts->items[k] == iterations)
            return;
    if (counts->count < MOST_COUNTS && iterations >= counts->least &&
        iterations <= VV_MOST_ITERATIONS_IN_A_STEP)
        counts->items[counts->count++] = (uint32_t)iterations;
}

VvSymFrame vv_run_counters(const VvPairing *pairing, const VvPath *path, const VvSymbolic *state) {
    VvTerms *terms = decider_of(path)->terms;
    VvSymFrame frame = vv_sym_frame(terms, path->source, state);
    for (VvRef ref = path->source->input_count; ref < path->source->ops.count; ref++)
        if (!pairing->source_flows[ref].reads && vv_op_only_computes(vv_op(path->source, ref)->opcode))
            frame.values[ref] = vv_sym_compute(terms, path->source, ref, frame.values);
    return frame;
}

bool vv_reads_only_own_ticker(const VvPairing *pairing, const VvPath *path) {
    if (path->ticker_reads.count == 0)
        return true;
    VvSymFrame frame = vv_run_counters(pairing, path, path->start);
    VV_FOR_EACH (read, path->ticker_reads) {
        bool has_ticker = false;
        bool is_own = false;
        VV_FOR_EACH (op, path->source->ops) {
            if (!vv_reads_ticker(op) || !frame.values[op->args[0]].scalar)
                continue;
            VvHeapAccess access = vv_sym_access(path->heap.rules, frame, op);
            has_ticker = true;
            is_own |= access.base == read->access.base && access.offset == read->access.offset;
        }
        // Where the source has no ticker, any value will do, but not the promise that it is not negative.
        if (!is_own && (has_ticker || path->heap.rules->premises->no_signals))
            return false;
    }
    return true;
}

// A counter with a constant step settles the count. Without one, the likely counts are tried in turn.
static Counts guess_counts(const VvPairing *pairing, const VvPath *path) {
    static const uint32_t usual[] = {1, 0, 2, 4, 8, 16, 32, 3}; // scalar, between loops, lanes, unrolled
    VvTerms *terms = decider_of(path)->terms;
    VvSymFrame frame = vv_run_counters(pairing, path, path->start);
    VvClaims claims = vv_claims_at_end(path);
    Counts counts = {.least = (path->cut == path->edge->target && path->cuts_passed == 0)};
    for (VvRef input = 0; input < path->source->input_count; input++) {
        VvTerm *start = path->start[input].scalar;
        if (pairing->ghost_of[input] != VV_NONE || pairing->source_flows[input].reads || !start)
            continue;
        VvTerm *step =
            vv_sym_minus(terms, frame.values[vv_jump_of(path->source)->edge->args[input]].scalar, start);
        VvTerm *moved = vv_sym_minus(terms, claims.state[input].scalar, start);
        bool is_even = vv_term_is_constant(step) && !vv_term_is_value(step, 0);
        for (uint32_t k = 0; k <= VV_MOST_ITERATIONS_IN_A_STEP; k++) {
            if (is_even && vv_term_is_value(moved, k * step->imm[0]))
                return (Counts){.items = {k}, .count = 1};
            if (!is_even && !vv_term_is_value(step, 0) && vv_sym_affine(terms, step, k, 0) == moved) {
                add_count(&counts, k);
                break;
            }
        }
    }
    add_count(&counts, path->iterations);
    for (size_t k = 0; k < VV_COUNT(usual); k++)
        add_count(&counts, usual[k]);
    return counts;
}

// The source's reads take their values from those that the path has seen to be quiet.
static VvPath with_quiet_reads_first(const VvPath *path) {
    VvPath copy = *path;
    copy.ticker_reads.items = VV_TERMS_NEW(decider_of(path)->terms, VvTickerRead, path->ticker_reads.count);
    copy.ticker_reads.count = 0;
    for (int quiet = 1; quiet >= 0; quiet--)
        VV_FOR_EACH (read, path->ticker_reads)
            if (is_quiet(decider_of(path), read->value) == quiet)
                copy.ticker_reads.items[copy.ticker_reads.count++] =
                    (VvTickerRead){read->access, read->value, quiet ? 0 : UINT32_MAX, 0};
    return copy;
}

bool vv_match_step(const VvPairing *pairing, VvPath *path, bool *polls, VvObligation *failure) {
    VvFacts *facts = decider_of(path)->facts;
    Counts counts = guess_counts(pairing, path);
    VvSourceHabits habits = {0};
    VvPath trial = path->tracks_ticker ? *path : with_quiet_reads_first(path);
    for (uint32_t k = 0; k < counts.count; k++) {
        VvFactsMark mark = vv_facts_mark(facts);
        trial.iterations = counts.items[k];
        if (vv_check_path(&trial, &habits, failure)) {
            *polls = habits.polls;
            path->iterations = trial.iterations;
            return true;
        }
        if (counts.count > 1)
            vv_facts_undo(facts, mark);
    }
    // The likeliest count explains the failure best.
    trial.iterations = counts.items[0];
    if (counts.count > 1)
        (void)vv_check_path(&trial, &habits, failure);
    return false;
}

uint32_t vv_count_sure_iterations(const VvPath *path, uint32_t most) {
    VvPathCheck run = vv_start_path_check(path, NULL);
    run.is_quiet = true;
    while (run.iteration < most) {
        VvTerm *passes = vv_advance_source(&run);
        if (passes && !vv_decide(run.decider, passes))
            break;
    }
    return (uint32_t)run.iteration;
}
