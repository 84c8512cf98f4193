#include "oracle/prove/arms.h"

#include "oracle/prove/choices.h"

// One side of a branch, once it has been run.
typedef struct Arm {
    VvTerm *when;
    uint32_t first_read;
    VvHeapAccesses stores; // their conditions leave out this branch's, and those before it
    const VvSymbolic *state;
} Arm;

struct VvOpenBranch {
    struct VvOpenBranch *outer;
    VvTerm *passes;
    // The source's run as it stood after the guard.
    VvSymFrame frame;
    VvRef next;
    VvTerm *when;
    uint32_t store_count;
    uint32_t ticker_reads;

    Arm bridge;
    Arm rest;
};

bool vv_holds_in_arm(const VvPathCheck *check, VvTerm *condition, bool asks_solver) {
    VvFacts *facts = check->decider->facts;
    VvTerm *goal = vv_whenever(facts->terms, check->heap.when, condition);
    // Simplifying takes from each fact about an arm the conditions that are settled.
    return vv_facts_show(facts, condition) || vv_facts_show(facts, goal) ||
           vv_facts_show(facts, vv_facts_simplify(facts, goal)) ||
           (asks_solver && vv_decide(check->decider, goal));
}

// What follows from the arm's condition joins it. That changes only its spelling, to that of vector code.
static void respell_arm(VvPathCheck *check, VvTerm *implied) {
    VvHeap *heap = &check->heap;
    if (!check->branch || vv_facts_show(check->decider->facts, implied))
        return;
    Arm *arm = check->branch->bridge.state ? &check->branch->rest : &check->branch->bridge;
    arm->when = vv_sym_and(check->decider->terms, heap->when, implied);
    for (uint32_t k = arm->first_read; k < heap->reads.count; k++)
        if (heap->reads.items[k].when == heap->when)
            heap->reads.items[k].when = arm->when;
    heap->when = arm->when;
}

static Arm start_arm(VvPathCheck *check, const struct VvOpenBranch *branch, VvTerm *taken) {
    check->heap.when = vv_when_both(check->decider->terms, branch->when, taken);
    return (Arm){.when = check->heap.when, .first_read = check->heap.reads.count};
}

void vv_take_branch(VvPathCheck *check, VvTerm *passes) {
    VvTerms *terms = check->decider->terms;
    const VvEdge *edge = vv_last_guard(check)->edge;
    bool asks_solver = check->heap.rules->asks_solver;
    VV_HINT(terms, vv_try_to_settle_branch(check, passes));
    if (vv_holds_in_arm(check, passes, asks_solver)) {
        respell_arm(check, passes);
        return;
    }
    if (vv_holds_in_arm(check, vv_sym_not(terms, passes), asks_solver)) {
        respell_arm(check, vv_sym_not(terms, passes));
    } else {
        struct VvOpenBranch *branch = VV_TERMS_NEW(terms, struct VvOpenBranch, 1);
        *branch = (struct VvOpenBranch){.outer = check->branch,
                                        .passes = passes,
                                        .frame = check->frame,
                                        .next = check->next,
                                        .when = check->heap.when,
                                        .store_count = check->heap.stores.count,
                                        .ticker_reads = check->ticker_reads};
        branch->bridge = start_arm(check, branch, vv_sym_not(terms, passes));
        check->branch = branch;
        check->heap.rules->saw_open_branch = true;
    }
    if (check->frame.trace == check->path->source)
        check->label = check->frame.values;
    const VvTrace *bridge = check->path->loop->traces.items[edge->target];
    check->frame = vv_sym_frame(terms, bridge, vv_sym_edge_values(terms, check->frame, edge));
    check->next = bridge->input_count;
}

void vv_cut_arm_short(VvPathCheck *check) {
    check->next = check->frame.trace->ops.count - 1;
    check->was_cut_short = true;
}

// The arm's stores leave the heap, so that the other arm does not see them.
static void finish_arm(VvPathCheck *check, Arm *arm, const VvSymbolic *state) {
    VvHeapAccesses *stores = &check->heap.stores;
    for (uint32_t k = check->branch->store_count; k < stores->count; k++)
        *VV_PUSH(check->decider->terms->arena, arm->stores) = stores->items[k];
    stores->count = check->branch->store_count;
    arm->state = state;
}

// What both arms read is read whichever is taken.
static void join_reads(VvHeap *heap, const struct VvOpenBranch *branch) {
    uint32_t end = heap->reads.count;
    for (uint32_t i = branch->bridge.first_read; i < branch->rest.first_read; i++) {
        VvHeapAccess read = heap->reads.items[i];
        bool is_shared = false;
        vv_terms_tick(heap->rules->decider->terms, (end - branch->rest.first_read) / 8);
        for (uint32_t j = branch->rest.first_read; j < end && read.when == branch->bridge.when; j++)
            is_shared |= heap->reads.items[j].when == branch->rest.when &&
                         vv_same_heap_place(&read, &heap->reads.items[j]);
        read.when = NULL;
        if (is_shared)
            vv_heap_note_read(heap, read);
    }
}

static void store_if(VvHeap *heap, VvTerm *taken, VvHeapAccess store) {
    store.when = vv_when_both(heap->rules->decider->terms, taken, store.when);
    vv_heap_store(heap, store, store.value);
}

static void store_either(VvHeap *heap, VvTerm *passes, VvHeapAccess rest, const VvHeapAccess *bridge) {
    VvTerms *terms = heap->rules->decider->terms;
    VvTerm *fails = vv_sym_not(terms, passes);
    if (rest.when && bridge->when)
        rest.when =
            vv_sym_or(terms, vv_sym_and(terms, passes, rest.when), vv_sym_and(terms, fails, bridge->when));
    else if (rest.when)
        rest.when = vv_sym_or(terms, fails, rest.when);
    else if (bridge->when)
        rest.when = vv_sym_or(terms, passes, bridge->when);
    vv_heap_store(heap, rest, vv_sym_select(terms, passes, rest.value, bridge->value));
}

// Each arm's stores keep their order. Where that allows, two to one place become one.
static void join_stores(VvHeap *heap, const struct VvOpenBranch *branch) {
    VvTerms *terms = heap->rules->decider->terms;
    VvTerm *fails = vv_sym_not(terms, branch->passes);
    VvHeapAccesses others = branch->bridge.stores;
    uint32_t done = 0;
    VV_FOR_EACH (store, branch->rest.stores) {
        uint32_t twin = done;
        while (twin < others.count && !vv_same_heap_place(store, &others.items[twin]))
            twin++;
        vv_terms_tick(terms, (twin - done) / 8);
        if (twin == others.count) {
            store_if(heap, branch->passes, *store);
            continue;
        }
        while (done < twin)
            store_if(heap, fails, others.items[done++]);
        store_either(heap, branch->passes, *store, &others.items[done++]);
    }
    while (done < others.count)
        store_if(heap, fails, others.items[done++]);
}

static VvTerm *join_words(VvTerms *terms, VvTerm *passes, VvTerm *rest, VvTerm *bridge, VvTerm *before) {
    if (!vv_both_add_to(terms, before, rest, bridge))
        return vv_sym_select(terms, passes, rest, bridge);
    VvTerm *added =
        vv_sym_select(terms, passes, vv_sym_minus(terms, rest, before), vv_sym_minus(terms, bridge, before));
    return vv_sym_plus(terms, before, added);
}

static const VvSymbolic *join_states(const VvPathCheck *check, const struct VvOpenBranch *branch) {
    VvTerms *terms = check->decider->terms;
    const VvTrace *loop = check->path->source;
    VvSymbolic *state = VV_TERMS_NEW(terms, VvSymbolic, loop->input_count);
    for (VvRef input = 0; input < loop->input_count; input++) {
        VvType type = vv_op(loop, input)->type;
        VvTerm *lanes[VV_MAX_VECTOR_BYTES] = {0};
        for (uint32_t k = 0; k < vv_lane_count(type); k++)
            lanes[k] = join_words(terms, branch->passes,
                                  vv_sym_lane(terms, branch->rest.state[input], type.lane_bytes, k),
                                  vv_sym_lane(terms, branch->bridge.state[input], type.lane_bytes, k),
                                  vv_sym_lane(terms, check->label[input], type.lane_bytes, k));
        state[input] = vv_is_vector(type) ? vv_sym_vector(terms, type, lanes) : (VvSymbolic){lanes[0], NULL};
    }
    return state;
}

// A value that was loaded or computed again, and is known to be the same, keeps its term. Addresses made from
// it then have the same base in every iteration.
static const VvSymbolic *state_at_jump(VvPathCheck *check) {
    VvTerms *terms = check->decider->terms;
    VvSymbolic *state = vv_sym_edge_values(terms, check->frame, vv_jump_of(check->frame.trace)->edge);
    for (VvRef input = 0; input < check->path->source->input_count; input++) {
        VvTerm *before = check->label[input].scalar;
        if (!before || before == state[input].scalar || check->is_moving[input])
            continue;
        if (vv_facts_show(check->decider->facts, vv_sym_equal(terms, state[input].scalar, before)))
            state[input].scalar = before;
        else
            check->is_moving[input] = true;
    }
    return state;
}

const VvSymbolic *vv_end_arm(VvPathCheck *check) {
    if (check->frame.trace == check->path->source)
        check->label = check->frame.values;
    const VvSymbolic *state = check->was_cut_short ? check->label : state_at_jump(check);
    while (check->branch && check->branch->bridge.state) {
        struct VvOpenBranch *branch = check->branch;
        finish_arm(check, &branch->rest, state);
        check->heap.when = branch->when;
        join_reads(&check->heap, branch);
        join_stores(&check->heap, branch);
        state = join_states(check, branch);
        check->branch = branch->outer;
    }
    struct VvOpenBranch *branch = check->branch;
    if (!branch)
        return state;
    finish_arm(check, &branch->bridge, state);
    branch->rest = start_arm(check, branch, branch->passes);
    check->frame = branch->frame;
    check->next = branch->next;
    check->ticker_reads = branch->ticker_reads;
    return NULL;
}
