#include "oracle/equiv/exits.h"

#include <string.h>

static bool same_value(const VvTrace *trace, VvRef a, VvRef b) {
    if (a == b || a == VV_NONE || b == VV_NONE)
        return a == b;
    const VvOp *x = vv_op(trace, a);
    const VvOp *y = vv_op(trace, b);
    return x->opcode == VV_CONST && y->opcode == VV_CONST && memcmp(x->imm, y->imm, sizeof x->imm) == 0;
}

static bool same_values(const VvTrace *trace, const VvEdge *a, const VvEdge *b) {
    bool same = a->arg_count == b->arg_count;
    for (uint32_t k = 0; same && k < a->arg_count; k++)
        same = same_value(trace, a->args[k], b->args[k]);
    return same;
}

static void find_classes(VvArena *arena, VvPairing *pairing) {
    const VvTrace *source = vv_source_of(pairing);
    VV_LIST(const VvEdge *) firsts = {0};
    pairing->exit_classes = VV_NEW(arena, uint32_t, source->ops.count);
    VV_FOR_EACH (op, source->ops) {
        if (!op->edge || !op->edge->leaves)
            continue;
        uint32_t k = 0;
        while (k < firsts.count && !same_values(source, firsts.items[k], op->edge))
            k++;
        if (k == firsts.count)
            *VV_PUSH(arena, firsts) = op->edge;
        pairing->exit_classes[op->edge->target] = firsts.items[k]->target;
    }
}

static void find_resume_points(VvArena *arena, VvPairing *pairing) {
    const VvTrace *source = vv_source_of(pairing);
    VvRef *latest = VV_NEW(arena, VvRef, source->ops.count); // by class: one more than its last point
    VvRef last_store = 0;
    pairing->resume_points = VV_NEW(arena, VvRef, source->ops.count);
    for (VvRef ref = 0; ref < source->ops.count; ref++) {
        const VvOp *op = vv_op(source, ref);
        pairing->resume_points[ref] = VV_NONE;
        if (vv_op_class(op->opcode) == VV_CLASS_STORE)
            last_store = ref;
        if (vv_op_class(op->opcode) != VV_CLASS_GUARD || op->opcode == VV_GUARD_NOT_INVALIDATED ||
            (pairing->source_flows[ref].reads & VV_READS_TICKER) || op->edge->target == pairing->result_exit)
            continue;
        VvRef *point = &latest[pairing->exit_classes[op->edge->target]];
        if (*point <= last_store)
            *point = ref + 1;
        pairing->resume_points[ref] = *point - 1;
    }
}

void vv_classify_exits(VvArena *arena, VvPairing *pairing) {
    find_classes(arena, pairing);
    find_resume_points(arena, pairing);
}

bool vv_is_endless(const VvPairing *pairing) {
    const VvTrace *source = vv_source_of(pairing);
    for (VvRef ref = 0; ref + 1 < source->ops.count; ref++)
        if (vv_op(source, ref)->edge && vv_op(source, ref)->opcode != VV_GUARD_NOT_INVALIDATED &&
            pairing->source_flows[ref].reads != VV_READS_TICKER)
            return false;
    return true;
}

VvRef vv_dead_end(const VvPairing *pairing) {
    const VvTrace *source = vv_source_of(pairing);
    for (VvRef ref = 0; ref < source->ops.count; ref++) {
        const VvOp *op = vv_op(source, ref);
        int64_t value = 0;
        if ((op->opcode == VV_GUARD_TRUE || op->opcode == VV_GUARD_FALSE) &&
            vv_known_const(source, op->args[0], &value) && (value == 0) == (op->opcode == VV_GUARD_TRUE))
            return ref;
    }
    return VV_NONE;
}

// One guard may test several vectors together, so the reach is that of all the loads before it.
uint32_t vv_hand_back_reach(const VvPairing *pairing, uint32_t trace, VvRef ref) {
    const VvTrace *own = pairing->program->traces.items[trace];
    const VvOp *guard = vv_op(own, ref);
    if ((guard->opcode != VV_VEC_GUARD_TRUE && guard->opcode != VV_VEC_GUARD_FALSE) || !guard->edge->leaves ||
        guard->edge->target != VV_SOME_EXIT)
        return 0;
    if (pairing->result_exit != VV_NONE)
        return 1; // there is no second pass
    uint32_t loaded = 0;
    for (const VvOp *op = own->ops.items; op < guard && loaded < VV_MOST_ITERATIONS_IN_A_STEP; op++)
        if (vv_op_class(op->opcode) == VV_CLASS_LOAD)
            loaded += op->type.lanes;
    uint32_t tested = vv_op(own, guard->args[0])->type.lanes;
    return VV_MAX(loaded, tested);
}
