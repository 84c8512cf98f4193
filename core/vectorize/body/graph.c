#include "vectorize/body/recurrences.h"

// Bounds the pairs of accesses that are compared, so that the time is linear. It is enough for each access to
// meet every item of the longest step, and for all pairs of a body of ordinary length.
enum { PAIRS_PER_ACCESS = 2 * VV_MAX_STEP_ITERATIONS, SPARE_PAIRS = 1 << 18 };

static VvRef representative(VvBody *body, VvRef ref) {
    const VvMemoryUse *use = vv_node(body, ref)->use;
    return use && use->group ? use->group[0]->node : ref;
}

static void add_edge(VvBody *body, VvGraph *graph, VvRef before, VvRef after, VvDependenceKind kind) {
    VvDependence *edge = VV_NEW(body->arena, VvDependence, 1);
    after = representative(body, after);
    *edge = (VvDependence){representative(body, before), kind, graph->needs[after]};
    graph->needs[after] = edge;
}

static void add_value_edges(VvBody *body, VvGraph *graph) {
    for (VvRef ref = graph->node_count; ref-- > 0;) {
        const VvNode *node = vv_node(body, ref);
        const VvOp *op = vv_body_op(body, ref);
        if (!node->is_live)
            continue;
        if (node->carry_distance)
            add_edge(body, graph, node->carried_from, ref, VV_DEPENDS_CARRIED);
        if (node->recurrence && node->recurrence->result == ref)
            add_edge(body, graph, node->recurrence->term, ref, VV_DEPENDS_VALUE);
        for (uint32_t k = op->arg_count; k-- > 0;)
            add_edge(body, graph, op->args[k], ref, VV_DEPENDS_VALUE);
    }
}

// Guards keep their order. A load waits for those before it, and a store for all.
static void add_guard_edges(VvBody *body, VvGraph *graph, const VvGuards *guards) {
    for (uint32_t k = 1; k < guards->count; k++)
        add_edge(body, graph, guards->items[k - 1].node, guards->items[k].node, VV_DEPENDS_GUARD);
    uint32_t passed = 0;
    VV_FOR_EACH (entry, body->uses) {
        const VvMemoryUse *use = *entry;
        while (passed < guards->count && guards->items[passed].position < use->position)
            passed++;
        uint32_t needed = use->is_store ? guards->count : passed;
        if (needed)
            add_edge(body, graph, guards->items[needed - 1].node, use->node, VV_DEPENDS_GUARD);
    }
}

static int64_t floor_divide(int64_t a, int64_t positive) {
    return a / positive - (a % positive < 0);
}

// The numbers of iterations t for which `y`, t iterations later, touches a byte that `x` touches.
static VvRange overlapping_distances(const VvMemoryUse *x, const VvMemoryUse *y, int64_t stride) {
    int64_t lowest = x->offset - y->offset - (int64_t)y->bytes + 1;
    int64_t highest = x->offset - y->offset + (int64_t)x->bytes - 1;
    if (stride == 0) {
        // Of the stores to a fixed address only the last iteration's are made, unless it may skip one.
        int64_t reach = x->is_store && y->is_store && x->when == VV_ALWAYS && y->when == VV_ALWAYS ? 0 : 1;
        return lowest <= 0 && highest >= 0 ? (VvRange){-reach, reach} : (VvRange){1, 0};
    }
    int64_t size = (int64_t)vv_magnitude(stride);
    VvRange steps = {-floor_divide(-lowest, size), floor_divide(highest, size)};
    return stride > 0 ? steps : (VvRange){-steps.high, -steps.low};
}

// Adds the edge for the cases in which `first` comes first in the source.
static void order_pair(VvBody *body, VvGraph *graph, const VvMemoryUse *first, const VvMemoryUse *second) {
    VvRange distances = overlapping_distances(first, second, first->array->stride);
    int64_t soonest = first->node < second->node ? 0 : 1;
    int64_t distance = VV_MAX(distances.low, soonest);
    if (distance > distances.high || vv_node(body, second->node)->carry_distance)
        return;
    VvDependenceKind kind = VV_DEPENDS_ANTI;
    if (first->is_store)
        kind = second->is_store ? VV_DEPENDS_OUTPUT : VV_DEPENDS_TRUE;
    if (distance < graph->max_factor)
        add_edge(body, graph, first->node, second->node, kind);
    else if (kind == VV_DEPENDS_TRUE && distance < graph->nearest_true_dependence)
        graph->nearest_true_dependence = (uint32_t)distance;
}

// For each access, the index of the first whose offset is at least `apart` higher.
static uint32_t *find_first_beyond(VvBody *body, const VvArray *array, int64_t apart) {
    VvMemoryUse *const *uses = array->uses.items;
    uint32_t *firsts = VV_NEW(body->arena, uint32_t, array->uses.count);
    for (uint32_t i = 0, j = 0; i < array->uses.count; i++) {
        while (j < array->uses.count && uses[j]->offset - uses[i]->offset < apart)
            j++;
        firsts[i] = j;
    }
    return firsts;
}

// Two kinds of pairs are skipped, so that long bodies stay linear: those on different bytes of one stride,
// and those on one item that a store between them already orders.
static void add_memory_edges(VvBody *body, VvGraph *graph, const VvArray *array) {
    int64_t stride = (int64_t)vv_magnitude(array->stride);
    int64_t widest = 1;
    VV_FOR_EACH (use, array->uses)
        widest = VV_MAX(widest, (*use)->bytes);
    VvMemoryUse *const *uses = array->uses.items;
    const uint32_t *next_item = find_first_beyond(body, array, 1);
    const uint32_t *next_stride = find_first_beyond(body, array, stride - widest + 1);
    const uint32_t *out_of_reach = find_first_beyond(body, array, VV_MAX_STEP_ITERATIONS * stride + widest);
    uint64_t pairs_left = SPARE_PAIRS + (uint64_t)PAIRS_PER_ACCESS * array->uses.count;
    for (uint32_t i = 0; i < array->uses.count; i++) {
        if (pairs_left < out_of_reach[i] - i) {
            graph->crowded = array;
            return;
        }
        for (uint32_t j = i + 1; j < out_of_reach[i]; j++, pairs_left--) {
            if (j < next_stride[i] && uses[j]->offset - uses[i]->offset >= uses[i]->bytes) {
                j = next_stride[i] - 1;
            } else if (uses[i]->is_store || uses[j]->is_store) {
                order_pair(body, graph, uses[i], uses[j]);
                order_pair(body, graph, uses[j], uses[i]);
                if (j < next_item[i] && uses[j]->is_store && (stride >= widest || stride == 0))
                    j = next_item[i] - 1;
            }
        }
    }
}

VvGraph vv_build_graph(VvBody *body, uint32_t max_factor) {
    vv_analyse_new_nodes(body);
    VvGraph graph = {.node_count = body->nodes.count,
                     .needs = VV_NEW(body->arena, VvDependence *, body->nodes.count),
                     .max_factor = max_factor,
                     .nearest_true_dependence = VV_MAX_STEP_ITERATIONS};
    add_value_edges(body, &graph);
    VV_FOR_EACH (array, body->arrays)
        if ((*array)->store_count)
            add_memory_edges(body, &graph, *array);
    add_guard_edges(body, &graph, &body->data_guards);
    add_guard_edges(body, &graph, &body->step_guards);
    return graph;
}
