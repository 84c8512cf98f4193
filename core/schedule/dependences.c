#include "schedule/dependences.h"

typedef struct Search {
    Superblock *block;
    Dependences graph;
    bool ignores_exits;
    VvRef last_guard;
    VvRef last_ticker;
    VvRef last_store;
    RefList accesses; // since the barrier
    VvRef barrier;    // an access that is ordered against all others, so that the older ones can be forgotten
} Search;

static void add_arc(Search *s, VvRef from, VvRef to) {
    Task *tasks = s->graph.tasks;
    if (from == VV_NONE || !tasks[from].is_hot || tasks[from].owner == tasks[to].owner)
        return;
    Task *source = &tasks[tasks[from].owner];
    *VV_PUSH(s->block->arena, s->graph.arcs) = (Arc){tasks[to].owner, source->arcs};
    source->arcs = s->graph.arcs.count - 1;
    tasks[tasks[to].owner].waiting++;
}

// A comparison or an _ovf operation joins the guard that is its first user, so that the flags are still set.
static void find_tasks(Search *s, const RefList *order) {
    const VvTrace *trace = s->block->trace;
    Task *tasks = s->graph.tasks;
    bool *is_used = VV_NEW(s->block->arena, bool, trace->ops.count);
    VV_FOR_EACH (ref, *order) {
        const VvOp *op = vv_op(trace, *ref);
        tasks[*ref] = (Task){.is_hot = true, .owner = *ref, .test = VV_NONE};
        if (op->edge && op->arg_count == 1 && !is_used[op->args[0]]) {
            VvOpClass class = vv_op_class(vv_op(trace, op->args[0])->opcode);
            if (class == VV_CLASS_COMPARE || class == VV_CLASS_OVERFLOW) {
                tasks[*ref].test = op->args[0];
                tasks[op->args[0]].owner = *ref;
            }
        }
        for (uint32_t k = 0; k < use_count(op); k++)
            if (used_value(op, k) != VV_NONE)
                is_used[used_value(op, k)] = true;
    }
}

static void order_access(Search *s, VvRef ref) {
    const Footprints *footprints = vv_footprints_of(s->block);
    if (footprints->place[ref] == VV_NONE)
        return;
    const Footprint *all = footprints->list.items;
    bool is_barrier = s->accesses.count == MAX_ACCESSES_SEARCHED;
    add_arc(s, s->barrier, ref);
    VV_FOR_EACH (earlier, s->accesses)
        if (is_barrier ||
            vv_footprints_conflict(&all[footprints->place[*earlier]], &all[footprints->place[ref]]))
            add_arc(s, *earlier, ref);
    if (is_barrier) {
        s->barrier = ref;
        s->accesses.count = 0;
    } else {
        *VV_PUSH(s->block->arena, s->accesses) = ref;
    }
}

static void order_guard(Search *s, VvRef ref) {
    const VvOp *guard = vv_op(s->block->trace, ref);
    // A guard with no instruction is not worth lifting. That also keeps stores from coming between PyPy's
    // ticker read and its comparison, which are one instruction.
    bool is_lifted = s->ignores_exits && vv_is_side_exit(s->block, guard) &&
                     s->block->nodes[ref].cost.port != VV_PORT_NONE;
    add_arc(s, s->last_guard, ref);
    add_arc(s, s->last_ticker, ref);
    s->last_guard = ref;
    for (uint32_t k = 0; !is_lifted && k < guard->edge->arg_count; k++)
        add_arc(s, guard->edge->args[k], ref);
    if (!is_lifted || !s->block->sinks_stores)
        add_arc(s, s->last_store, ref);
}

// No load, store or division moves above a guard: the guard may be what keeps it from faulting.
static void order_effects(Search *s, VvRef ref) {
    const VvOp *op = vv_op(s->block->trace, ref);
    if (vv_op_class(op->opcode) == VV_CLASS_GUARD)
        order_guard(s, ref);
    if (vv_op_is_access(op->opcode) || vv_is_division(op->opcode))
        add_arc(s, s->last_guard, ref);
    // The processor commits stores in order, so exchanging two would gain little.
    if (vv_op_is_store(op->opcode)) {
        add_arc(s, s->last_store, ref);
        s->last_store = ref;
    }
    if (vv_reads_ticker(op)) {
        add_arc(s, s->last_ticker, ref);
        s->last_ticker = ref;
    }
    order_access(s, ref);
}

Dependences vv_find_dependences(Superblock *block, const RefList *order, bool ignores_exits) {
    Search s = {.block = block,
                .graph.tasks = VV_NEW(block->arena, Task, block->trace->ops.count),
                .ignores_exits = ignores_exits,
                .last_guard = VV_NONE,
                .last_ticker = VV_NONE,
                .last_store = VV_NONE,
                .barrier = VV_NONE};
    *VV_PUSH(block->arena, s.graph.arcs) = (Arc){0};
    find_tasks(&s, order);
    VV_FOR_EACH (ref, *order) {
        const VvOp *op = vv_op(block->trace, *ref);
        for (uint32_t k = 0; k < op->arg_count; k++)
            add_arc(&s, op->args[k], *ref);
        order_effects(&s, *ref);
    }
    return s.graph;
}
