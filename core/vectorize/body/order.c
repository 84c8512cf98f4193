// Schedules the dependence graph. Tarjan's algorithm (1972) gives the order and finds the cycles in one walk.
#include "vectorize/body/recurrences.h"

typedef struct Visit {
    uint32_t number; // from 1; 0 until visited
    uint32_t lowest;
    const VvDependence *edge; // the next to follow
    VvRef caller;
    bool needs_itself;
} Visit;

typedef struct Walk {
    VvBody *body;
    const VvGraph *graph;
    VvOrder *order;
    Visit *visits;
    VvRef *open; // visited but not yet placed
    uint32_t open_count;
    uint32_t visited;
    VvRef blocker;
} Walk;

// A cycle of arithmetic and carried values is a recurrence, which runs in lanes or one iteration at a time.
static bool may_recur(VvBody *body, VvRef ref) {
    return vv_op_only_computes(vv_body_op(body, ref)->opcode) || vv_node(body, ref)->carry_distance;
}

// In lanes, the other members of a cycle are computed from its result.
static void put_result_first(VvBody *body, VvRef *members, uint32_t size) {
    for (uint32_t k = size; k-- > 1;) {
        const VvRecurrence *recurrence = vv_node(body, members[k])->recurrence;
        if (recurrence && recurrence->result == members[k]) {
            members[k] = members[k - 1];
            members[k - 1] = recurrence->result;
        }
    }
}

static void place_component(Walk *w, VvRef head) {
    uint32_t first = w->open_count - 1;
    while (w->open[first] != head)
        first--;
    uint32_t size = w->open_count - first;
    bool is_cycle = size > 1 || w->visits[head].needs_itself;
    vv_sort_refs(&w->open[first], size);
    put_result_first(w->body, &w->open[first], size);
    uint32_t end = w->order->nodes.count + size;
    for (uint32_t k = first; k < w->open_count; k++) {
        VvRef ref = w->open[k];
        w->order->places[ref] = (VvRanking){.rank = w->order->nodes.count, .cycle_end = is_cycle ? end : 0};
        *VV_PUSH(w->body->arena, w->order->nodes) = ref;
        if (is_cycle && !may_recur(w->body, ref))
            w->blocker = ref;
    }
    w->open_count = first;
}

static void enter(Walk *w, VvRef ref, VvRef caller) {
    w->visited++;
    w->visits[ref] = (Visit){w->visited, w->visited, w->graph->needs[ref], caller, false};
    w->open[w->open_count++] = ref;
}

static void place_after_needs(Walk *w, VvRef root) {
    if (w->visits[root].number)
        return;
    enter(w, root, VV_NONE);
    for (VvRef ref = root; ref != VV_NONE;) {
        Visit *visit = &w->visits[ref];
        if (!visit->edge) {
            if (visit->lowest == visit->number)
                place_component(w, ref);
            ref = visit->caller;
            if (ref != VV_NONE)
                w->visits[ref].lowest = VV_MIN(w->visits[ref].lowest, visit->lowest);
            continue;
        }
        VvRef need = visit->edge->before;
        visit->edge = visit->edge->next;
        visit->needs_itself |= need == ref;
        if (!w->visits[need].number) {
            enter(w, need, ref);
            ref = need;
        } else if (w->order->places[need].rank == VV_NONE) {
            visit->lowest = VV_MIN(visit->lowest, w->visits[need].number);
        }
    }
}

// The members of interleaved data share their loads and shuffles, unless a store lies between them.
static void place_with_other_members(Walk *w, const VvMemoryUse *load) {
    const VvArray *array = load->array;
    if (w->visits[load->node].number || load->when != VV_ALWAYS || !vv_is_strided(load) ||
        array->store_count ||
        (uint64_t)(array->offsets.high - array->offsets.low) >= vv_magnitude(array->stride))
        return;
    VV_FOR_EACH (member, array->uses)
        if ((*member)->when == VV_ALWAYS)
            place_after_needs(w, (*member)->node);
}

// Returns how many nodes the guards need, themselves included.
static uint32_t place_all(Walk *w) {
    VvBody *body = w->body;
    // These give the arrays' addresses. Placed in the source's order and before all else, they let each
    // overlap check precede any load that follows both of its arrays in the source.
    VV_FOR_EACH (use, body->uses)
        if (!(*use)->is_store && vv_node(body, (*use)->node)->is_affine)
            place_after_needs(w, (*use)->node);
    VV_FOR_EACH (guard, body->step_guards)
        place_after_needs(w, guard->node);
    VV_FOR_EACH (guard, body->data_guards)
        place_after_needs(w, guard->node);
    uint32_t checked = w->order->nodes.count;
    VV_FOR_EACH (use, body->uses) {
        place_with_other_members(w, *use);
        place_after_needs(w, (*use)->group ? (*use)->group[0]->node : (*use)->node);
    }
    for (VvRef ref = 0; ref < w->graph->node_count; ref++)
        if (vv_node(body, ref)->is_live && !vv_node(body, ref)->use)
            place_after_needs(w, ref);
    return checked;
}

// The earliest positions among the data guards that have not been tested yet.
typedef struct Pending {
    uint32_t exit; // of those where the source may leave
    uint32_t any;
} Pending;

static const Pending NONE_PENDING = {UINT32_MAX, UINT32_MAX};

static const VvNode *address_node(VvBody *body, const VvMemoryUse *use) {
    return vv_node(body, vv_body_op(body, use->node)->args[0]);
}

// An added guard is no exit, but the values after it are right only if it passes, and so is an address made
// from them, or a mask.
static bool needs_answer(VvBody *body, const VvMemoryUse *use, Pending pending) {
    if (vv_has_known_page(use))
        return false;
    bool is_plain = address_node(body, use)->is_affine && use->when == VV_ALWAYS;
    return use->position > (is_plain ? pending.exit : pending.any);
}

// Data guards are gathered into one test, until a load needs their answer.
static void cut_segments(VvBody *body, VvOrder *order, uint32_t checked) {
    uint32_t segment = 0;
    uint32_t stores = 0;
    Pending pending = NONE_PENDING;
    for (uint32_t rank = 0; rank < order->nodes.count; rank++) {
        const VvNode *node = vv_node(body, order->nodes.items[rank]);
        VvRanking *place = &order->places[order->nodes.items[rank]];
        // A recurrence runs as a whole, and only its forwarded loads could need an answer.
        bool starts_cycle =
            place->cycle_end &&
            (rank == 0 || order->places[order->nodes.items[rank - 1]].cycle_end != place->cycle_end);
        if (rank == checked || (node->use && needs_answer(body, node->use, pending)) ||
            (starts_cycle && pending.exit != UINT32_MAX)) {
            segment++;
            pending = NONE_PENDING;
        }
        place->segment = segment;
        place->stores_before = stores;
        if (node->use && node->use->is_store && node->use->array)
            stores++;
        const VvGuard *guard = node->guard && node->guard->is_on_data ? node->guard : NULL;
        if (guard && pending.any == UINT32_MAX)
            pending.any = guard->position;
        if (guard && !guard->is_added && pending.exit == UINT32_MAX)
            pending.exit = guard->position;
    }
    // The last segment comes after all tests, even if no node is left for it.
    order->last_segment = checked == order->nodes.count ? segment + 1 : segment;
}

static void find_last_loads(VvBody *body, const VvGraph *graph, VvOrder *order) {
    for (VvRef ref = 0; ref < graph->node_count; ref++) {
        const VvOp *op = vv_body_op(body, ref);
        VvRanking *place = &order->places[ref];
        if (vv_node(body, ref)->use && place->rank != VV_NONE)
            place->loaded_by = place->rank + 1;
        for (uint32_t k = 0; k < op->arg_count; k++)
            place->loaded_by = VV_MAX(place->loaded_by, order->places[op->args[k]].loaded_by);
    }
}

uint32_t vv_overlap_known_by(const VvOrder *order, const VvArray *x, const VvArray *y) {
    return VV_MAX(order->places[x->address].loaded_by, order->places[y->address].loaded_by);
}

// The point of the schedule at which the step has made its last check.
typedef struct Certainty {
    uint32_t rank;    // the first after all step guards and overlap checks
    uint32_t segment; // the first after all tests for an exit on data
} Certainty;

static Certainty find_certainty(const VvBody *body, const VvOrder *order) {
    Certainty from = {0};
    bool checks_overlap = false;
    VV_FOR_EACH (array, body->arrays)
        checks_overlap |= (*array)->store_count > 0;
    VV_FOR_EACH (entry, body->arrays) {
        const VvArray *array = vv_as_checked(*entry);
        if (checks_overlap && vv_is_checked_for_overlap(array))
            from.rank = VV_MAX(from.rank, vv_overlap_known_by(order, array, array));
    }
    VV_FOR_EACH (guard, body->step_guards)
        from.rank = VV_MAX(from.rank, order->places[guard->node].rank + 1);
    VV_FOR_EACH (guard, body->data_guards)
        if (!guard->is_added)
            from.segment = VV_MAX(from.segment, order->places[guard->node].segment + 1);
    return from;
}

/* Until its last check, a step knows nothing of the iterations after its first: a guard may end the loop, or
 * may have passed on a value that a store overwrites, and an index may be as stale. So every load before that
 * point runs ahead, with no question of which check protects what. */
static void find_loads_ahead(VvBody *body, VvOrder *order) {
    Certainty certain = find_certainty(body, order);
    VV_FOR_EACH (entry, body->uses) {
        const VvMemoryUse *use = *entry;
        VvRanking *place = &order->places[use->node];
        if (use->group)
            *place = order->places[use->group[0]->node];
        bool varies = use->when != VV_ALWAYS || !vv_is_uniform(address_node(body, use));
        if (!use->is_store && varies && !vv_has_known_page(use) && !use->table)
            place->runs_ahead = place->rank < certain.rank || place->segment < certain.segment;
    }
}

VvRef vv_order_graph(VvBody *body, const VvGraph *graph, VvOrder *order) {
    *order = (VvOrder){.places = VV_NEW(body->arena, VvRanking, graph->node_count)};
    for (VvRef ref = 0; ref < graph->node_count; ref++)
        order->places[ref].rank = VV_NONE;
    Walk w = {.body = body,
              .graph = graph,
              .order = order,
              .visits = VV_NEW(body->arena, Visit, graph->node_count),
              .open = VV_NEW(body->arena, VvRef, graph->node_count),
              .blocker = VV_NONE};
    uint32_t checked = place_all(&w);
    if (w.blocker == VV_NONE) {
        cut_segments(body, order, checked);
        find_last_loads(body, graph, order);
        find_loads_ahead(body, order);
    }
    return w.blocker;
}
