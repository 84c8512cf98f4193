// The obligations of one path: the source is run beside it for as many iterations as its edges claim.
#include "oracle/prove/path.h"

#include "ir/bridges.h"
#include "oracle/prove/arms.h"
#include "oracle/prove/choices.h"
#include "oracle/prove/describe.h"
#include "oracle/prove/divisions.h"
#include "oracle/prove/pages.h"
#include "oracle/prove/past_reads.h"
#include "oracle/prove/results.h"
#include "oracle/prove/rpython.h"

#include <string.h>

// How far the source is run on in search of the pages that a step read. No step spans more.
enum { LOOK_AHEAD_ITERATIONS = 1024 };

static void follow_counter(VvPathCheck *check, VvSymFrame frame, VvRef ref) {
    VvWrapping wrapping = {0};
    VvTerm **value = &frame.values[ref].scalar;
    if (check && vv_may_count(check, frame, ref, &wrapping))
        *value = vv_facts_follow_counter(check->decider->facts, *value, wrapping, &check->anchors);
    if (check)
        vv_sym_follow(check->decider, frame, ref, check->iteration, false);
}

// `check` may be NULL.
static VvClaims claims_of(VvTerms *terms, const VvTrace *witness, const VvSymbolic *inputs,
                          VvPathCheck *check) {
    VvSymFrame frame = vv_sym_frame(terms, witness, inputs);
    for (VvRef ref = witness->input_count; ref + 1 < witness->ops.count; ref++) {
        const VvOp *op = vv_op(witness, ref);
        if (vv_op_class(op->opcode) == VV_CLASS_LOAD)
            frame.values[ref] = vv_sym_any(terms, op->type); // it only names a place
        else if (vv_op_class(op->opcode) != VV_CLASS_FACT)
            frame.values[ref] = vv_sym_compute(terms, witness, ref, frame.values);
        follow_counter(check, frame, ref);
    }
    return (VvClaims){frame, vv_sym_edge_values(terms, frame, vv_jump_of(witness)->edge)};
}

VvClaims vv_sym_claims(VvTerms *terms, const VvTrace *witness, const VvSymbolic *inputs) {
    return claims_of(terms, witness, inputs, NULL);
}

static const VvSymbolic *inputs_at_end(const VvPath *path) {
    VvTerms *terms = path->heap.rules->decider->terms;
    const VvSymbolic *passed = vv_sym_edge_values(terms, path->frame, path->edge);
    uint32_t count = path->edge->arg_count;
    if (path->witness->input_count <= count)
        return passed;
    VvSymbolic *inputs = vv_sym_any_inputs(terms, path->witness);
    for (VvRef input = 0; input < (path->auxiliaries ? path->witness->input_count : count); input++)
        inputs[input] = input < count ? passed[input] : path->auxiliaries[input - count];
    return inputs;
}

VvClaims vv_claims_at_end(const VvPath *path) {
    return vv_sym_claims(path->heap.rules->decider->terms, path->witness, inputs_at_end(path));
}

// Running the source.

VvPathCheck vv_copy_check(const VvPathCheck *check) {
    VvPathCheck copy = *check;
    size_t count = check->frame.trace->ops.count;
    copy.frame.values = memcpy(VV_TERMS_NEW(check->decider->terms, VvSymbolic, count), check->frame.values,
                               count * sizeof(VvSymbolic));
    VV_COPY_ON_PUSH(copy.heap.reads);
    VV_COPY_ON_PUSH(copy.heap.stores);
    VV_COPY_ON_PUSH(copy.heap.divisions);
    return copy;
}

static bool reads_place(const VvTickerRead *read, VvHeapAccess access) {
    return read && read->access.base == access.base && read->access.offset == access.offset;
}

// Under `no-signals`, the source never finds or leaves a negative count.
static void assume_count_lasts(const VvPathCheck *check, VvTerm *count) {
    const VvPremises *premises = check->heap.rules->premises;
    if (premises && premises->no_signals && !check->may_have_left)
        vv_facts_assume(check->decider->facts,
                        vv_sym_in_range(check->decider->terms, count, (VvInterval){0, INT64_MAX}));
}

static bool finds_same_count(VvFacts *facts, const VvTickerRead *read, VvHeapAccess access, VvTerm *held) {
    return reads_place(read, access) &&
           vv_facts_simplify(facts, read->access.value) == vv_facts_simplify(facts, held);
}

/* A source that counts the ticker down must be matched with no signal too. So it gets the value that memory
 * holds, or that of a read before which the path's memory held the same: if no signal comes, the two are one.
 */
static VvTerm *read_counted_ticker(VvPathCheck *check, VvHeapAccess access, const VvTickerRead *read) {
    VvFacts *facts = check->decider->facts;
    const VvPath *path = check->path;
    VvTerm *held = vv_heap_load(&check->heap, access);
    assume_count_lasts(check, held);
    vv_terms_tick(facts->terms, path->ticker_reads.count);
    for (uint32_t k = path->ticker_reads.count; !finds_same_count(facts, read, access, held); k--) {
        if (k == 0) {
            check->polls &= reads_place(check->polled, access);
            return held;
        }
        read = &path->ticker_reads.items[k - 1];
    }
    check->polled = read;
    return read->value;
}

static VvTerm *read_ticker(VvPathCheck *check, const VvOp *op) {
    VvHeapAccess access = vv_sym_access(check->heap.rules, check->frame, op);
    const VvTickerRead *read = vv_matching_read(check);
    check->ticker_reads++;
    if (check->path->tracks_ticker)
        return read_counted_ticker(check, access, read);
    vv_heap_note_read(&check->heap, access);
    if (check->is_quiet)
        read = check->signal;
    if (reads_place(read, access))
        return read->value;
    check->polls &= check->is_quiet;
    return vv_sym_unknown(check->decider->terms, 63); // any value that is no signal
}

// Gives the condition of a guard that leaves by an exit, and NULL for any other operation.
static VvTerm *run_next_op(VvPathCheck *check) {
    VvRef ref = check->next++;
    const VvOp *op = vv_op(check->frame.trace, ref);
    check->has_read_ticker |= vv_reads_ticker(op);
    check->has_checked_invalidation |= op->opcode == VV_GUARD_NOT_INVALIDATED;
    if (vv_reads_ticker(op)) {
        check->frame.values[ref].scalar = read_ticker(check, op);
        return NULL;
    }
    if (!check->may_have_left && vv_premise_of(check->heap.rules, check->frame.trace, op).keeps_to_rpython)
        vv_assume_rpython(&check->heap, check->frame, op);
    uint32_t excuses = check->heap.divisions.count;
    VvTerm *passes = vv_sym_execute(&check->heap, check->frame, ref);
    // The source may come to a fault only because of what the ticker was taken to hold.
    if (!check->polls)
        check->heap.divisions.count = excuses;
    follow_counter(check, check->frame, ref);
    if (vv_may_be_looked_up(check, op))
        check->frame.values[ref].scalar = vv_follow_lookup(check->decider, check->frame.values[ref].scalar);
    if (vv_writes_ticker(op))
        assume_count_lasts(check, check->heap.stores.items[check->heap.stores.count - 1].value);
    if (!vv_is_branch(op))
        return passes;
    vv_take_branch(check, passes);
    return NULL;
}

VvTerm *vv_advance_source(VvPathCheck *check) {
    const VvSymbolic *state = NULL;
    while (!state) {
        while (check->next + 1 < check->frame.trace->ops.count) {
            VvTerm *passes = run_next_op(check);
            if (passes)
                return passes;
        }
        state = vv_end_arm(check);
    }
    const VvTrace *source = check->path->source;
    if (check->frame.trace != source)
        check->frame = vv_sym_frame(check->decider->terms, source, state);
    for (VvRef input = 0; input < source->input_count; input++)
        check->frame.values[input] = state[input];
    check->next = source->input_count;
    check->iteration++;
    check->ticker_reads = 0;
    return NULL;
}

// Whether the guard that was just run passes in every iteration that comes to it.
static bool is_passed(VvPathCheck *check, VvTerm *passes) {
    VvTerm *goal = vv_whenever(check->decider->terms, check->heap.when, passes);
    bool is_asked = goal != passes && !vv_facts_show(check->decider->facts, goal) &&
                    vv_may_hold_in_any_arm(check, passes);
    bool holds_anyway = is_asked && vv_decide(check->decider, passes);
    vv_note_asked_in_vain(check, is_asked && !holds_anyway);
    if (!holds_anyway && !vv_decide(check->decider, goal))
        return false;
    VV_HINT(check->decider->terms, vv_note_checked_sum(check));
    return true;
}

static bool prove_passed(VvPathCheck *check, VvTerm *passes) {
    return is_passed(check, passes) ||
           vv_fail(check->failure, vv_whenever(check->decider->terms, check->heap.when, passes),
                   vv_describe_guard(check, "take"));
}

static bool run_whole_iterations(VvPathCheck *check) {
    while (check->iteration < check->path->iterations && !vv_facts_were_contradicted(check->decider->facts)) {
        VvTerm *passes = vv_advance_source(check);
        if (passes && !prove_passed(check, passes))
            return false;
    }
    return true;
}

// The source then stands in the arm of that guard, which is no longer in question.
static bool prove_failed(VvPathCheck *check, VvTerm *passes) {
    VvTerms *terms = check->decider->terms;
    VvTerm *goal = vv_when_both(terms, check->heap.when, vv_sym_not(terms, passes));
    if (!vv_decide(check->decider, goal))
        return vv_fail(check->failure, goal, vv_describe_guard(check, "not take"));
    check->heap.when = NULL;
    return true;
}

static bool run_to_exit(VvPathCheck *check, uint32_t exit) {
    bool is_met = false; // several guards may share the exit
    for (VvTerm *passes = vv_advance_source(check); passes; passes = vv_advance_source(check)) {
        bool has_exit = vv_last_guard(check)->edge->target == exit;
        if (has_exit && prove_failed(check, passes))
            return true;
        is_met |= has_exit;
        if (is_met ? !is_passed(check, passes) : !prove_passed(check, passes))
            return false;
    }
    return !is_met && vv_fail(check->failure, NULL, "the source has no such exit");
}

// Values.

static bool same_value(VvPathCheck *check, bool reassociates, VvType type, VvSymbolic a, VvSymbolic b,
                       const char *what, uint32_t number) {
    VvTerms *terms = check->decider->terms;
    for (uint32_t k = 0; k < vv_lane_count(type); k++) {
        VvTerm *x = vv_sym_lane(terms, a, type.lane_bytes, k);
        VvTerm *y = vv_sym_lane(terms, b, type.lane_bytes, k);
        VvTerm *goal = NULL;
        uint32_t bits = 8U * type.lane_bytes;
        if (check->heap.rules->saw_open_branch
                ? !vv_same_result_by_cases(check->decider, reassociates, NULL, x, y, bits, &goal)
                : !vv_same_result(check->decider, reassociates, x, y, bits, &goal))
            return vv_fail(check->failure, goal,
                           vv_arena_printf(terms->arena, "%s %u may be wrong", what, number));
    }
    return true;
}

// `ref` is of the source's trace at hand, or VV_NONE.
static bool may_reorder(const VvPathCheck *check, VvRef ref, bool leaves) {
    if (!check->heap.rules->reassociates || ref == VV_NONE)
        return false;
    VvOpPremise premise =
        vv_premise_of(check->heap.rules, check->frame.trace, vv_op(check->frame.trace, ref));
    return leaves ? !premise.leaves_exactly : !premise.stays_exact;
}

bool vv_same_exit_values(VvPathCheck *check) {
    VvTerms *terms = check->decider->terms;
    const VvPath *path = check->path;
    const VvEdge *wanted = vv_last_guard(check)->edge;
    if (wanted->arg_count != path->edge->arg_count)
        return vv_fail(check->failure, NULL, "the exit has another number of values than the source's");
    const VvSymbolic *source = vv_sym_edge_values(terms, check->frame, wanted);
    const VvSymbolic *program = vv_sym_edge_values(terms, path->frame, path->edge);
    for (uint32_t k = 0; k < wanted->arg_count; k++) {
        VvType type = vv_type_on_edge(check->frame.trace, wanted, k);
        VvType other = vv_type_on_edge(path->frame.trace, path->edge, k);
        if (vv_is_vector(type) != vv_is_vector(other) || vv_type_bytes(type) != vv_type_bytes(other))
            return vv_fail(check->failure, NULL, "an exit value differs in shape from the source's");
        if (!same_value(check, may_reorder(check, wanted->args[k], true), type, source[k], program[k],
                        "exit value", k))
            return false;
    }
    return true;
}

static bool meets_witness(VvPathCheck *check) {
    VvTerms *terms = check->decider->terms;
    const VvPath *path = check->path;
    VvClaims claims = claims_of(terms, path->witness, inputs_at_end(path), check);
    for (VvRef k = 0; k < path->source->input_count; k++)
        if (!same_value(check, may_reorder(check, k, false), vv_op(path->source, k)->type,
                        check->frame.values[k], claims.state[k], "the source's label argument", k))
            return false;
    const VvSymbolic *values = claims.frame.values;
    VV_FOR_EACH (op, path->witness->ops) {
        if (op->opcode == VV_ASSUME_EQUAL &&
            !same_value(check, false, vv_op(path->witness, op->args[0])->type, values[op->args[0]],
                        values[op->args[1]], "the witness's definition of input", op->args[0]))
            return false;
        VvTerm *claim = op->opcode == VV_ASSUME ? vv_sym_is_nonzero(terms, values[op->args[0]].scalar) : NULL;
        if (claim && !vv_decide(check->decider, claim))
            return vv_fail(check->failure, claim, vv_describe_claim(terms->arena, path->witness, op));
    }
    return vv_prove_past_reads(check, claims.frame);
}

// Reads.

static bool is_passed_ahead(VvPathCheck *check, VvTerm *passes, bool asks_solver) {
    if (check->branch && vv_facts_show(check->decider->facts, vv_sym_not(check->decider->terms, passes)))
        asks_solver = false;
    return asks_solver ? is_passed(check, passes) : vv_holds_in_arm(check, passes, false);
}

// Runs the source on for as long as it must go on, or until it has touched all that the program read.
// Otherwise *obstacle is the condition of the guard that stopped it, if one did. Such a guard in an arm stops
// only that arm, until the iteration ends.
static bool look_ahead(VvPathCheck *check, VvCoverage *coverage, bool asks_solver, VvTerm **obstacle) {
    uint64_t end = check->iteration + LOOK_AHEAD_ITERATIONS;
    check->looks_ahead = true;
    while (check->iteration < end && (check->branch || !check->was_cut_short)) {
        VvTerm *passes = vv_advance_source(check);
        bool plainly = passes && vv_facts_show(check->decider->facts, passes);
        if (!plainly && vv_cover_reads(coverage, false))
            return true;
        if (!passes || plainly || is_passed_ahead(check, passes, asks_solver))
            continue;
        *obstacle = vv_whenever(check->decider->terms, check->heap.when, passes);
        if (!check->branch)
            return false;
        vv_cut_arm_short(check);
    }
    return false;
}

// The facts may show that two addresses are one, as when an index was found to fit narrow lanes.
static bool is_covered_once_simplified(VvFacts *facts, VvHeap source, VvHeap program) {
    source.reads = vv_with_simplified_bases(facts, source.reads);
    source.stores = vv_with_simplified_bases(facts, source.stores);
    program.reads = vv_with_simplified_bases(facts, program.reads);
    return vv_cover_reads(&(VvCoverage){.source = &source, .program = &program}, true);
}

// The guard that stopped the step stands in every arm, and the solver is slow to fail on it each time.
static bool look_ahead_plainly(VvPathCheck *check, const VvHeap *program) {
    VvPathCheck ahead = vv_copy_check(check);
    VvTerm *obstacle = NULL;
    if (!look_ahead(&ahead, &(VvCoverage){.source = &ahead.heap, .program = program}, false, &obstacle) &&
        !is_covered_once_simplified(check->decider->facts, ahead.heap, *program))
        return false;
    *check = ahead;
    return true;
}

bool vv_reads_are_covered(VvPathCheck *check, bool goes_on) {
    const VvPath *path = check->path;
    VvHeap program = path->heap;
    VV_COPY_ON_PUSH(program.reads);
    VV_FOR_EACH (read, path->ticker_reads)
        vv_heap_note_read(&program, read->access);
    VvTerm *obstacle = vv_sym_constant(check->decider->terms, 0);
    VvCoverage coverage = {.source = &check->heap, .program = &program};
    // Looking ahead in vain ends at a guard that is not proved, which takes long. It seldom helps a masked
    // load.
    if (vv_cover_reads(&coverage, false) ||
        (program.reads.items[coverage.covered].when && vv_cover_reads(&coverage, true)) ||
        (goes_on && look_ahead_plainly(check, &program)) ||
        is_covered_once_simplified(check->decider->facts, check->heap, program))
        return true;
    if ((goes_on && look_ahead(check, &coverage, true, &obstacle)) || vv_cover_reads(&coverage, true) ||
        is_covered_once_simplified(check->decider->facts, check->heap, program))
        return true;
    VvTerm *goal = coverage.goal ? vv_sym_or(check->decider->terms, coverage.goal, obstacle) : obstacle;
    return vv_fail(check->failure, goal,
                   vv_describe_read(check->decider->terms->arena, &program.reads.items[coverage.covered]));
}

// A read that seems to be the program's alone may be the source's, at an address that the facts make the
// same.
static void note_doubtful_reads(VvHeap source, VvHeap program) {
    VvHeapRules *rules = program.rules;
    uint32_t known = rules->doubtful.count;
    vv_find_doubtful_reads(&source, &program);
    if (rules->doubtful.count == known)
        return;
    rules->doubtful.count = known;
    source.reads = vv_with_simplified_bases(rules->decider->facts, source.reads);
    program.reads = vv_with_simplified_bases(rules->decider->facts, program.reads);
    vv_find_doubtful_reads(&source, &program);
}

VvPathCheck vv_start_path_check(const VvPath *path, VvObligation *failure) {
    const VvDecider *decider = path->heap.rules->decider;
    VvPathCheck check = {.path = path,
                         .decider = decider,
                         .failure = failure,
                         .heap = {.rules = path->heap.rules},
                         .frame = vv_sym_frame(decider->terms, path->source, path->start),
                         .next = path->source->input_count,
                         .polls = true,
                         .is_moving = VV_TERMS_NEW(decider->terms, bool, path->source->input_count)};
    VV_FOR_EACH (op, path->source->ops)
        check.ticker_reads_per_iteration += vv_reads_ticker(op);
    return check;
}

bool vv_check_path(const VvPath *path, VvSourceHabits *habits, VvObligation *failure) {
    VvPathCheck check = vv_start_path_check(path, failure);
    if (!run_whole_iterations(&check))
        return false;
    *habits = (VvSourceHabits){check.has_read_ticker, check.polls, check.has_checked_invalidation};
    if (vv_facts_were_contradicted(check.decider->facts))
        return true;
    bool ends_alike = path->edge->leaves
                          ? run_to_exit(&check, path->edge->target) && vv_same_exit_values(&check)
                          : meets_witness(&check);
    if (!ends_alike || !vv_same_stores(&check.heap, &path->heap, failure) ||
        !vv_reads_are_covered(&check, !path->edge->leaves) ||
        !vv_divisions_are_covered(&check.heap, &path->heap, failure))
        return false;
    note_doubtful_reads(check.heap, path->heap);
    return true;
}
