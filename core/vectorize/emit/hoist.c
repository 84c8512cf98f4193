#include "vectorize/emit/hoist.h"

#include "ir/access.h"

// How much a value varies: never less than any of its operands.
enum { CONSTANT = 0, INVARIANT = 1, VARYING = 2 };

// The back end keeps constant vectors in its pool, so they stay where they are.
static bool is_literal(const VvOp *op) {
    return op->opcode == VV_CONST || op->opcode == VV_VEC_EXPAND_I || op->opcode == VV_VEC_EXPAND_F ||
           op->opcode == VV_VEC_BUILD;
}

static uint8_t *find_variance(VvArena *arena, const VvTrace *loop, uint32_t state_count) {
    uint8_t *variance = VV_NEW(arena, uint8_t, loop->ops.count);
    for (VvRef ref = 0; ref < loop->ops.count; ref++) {
        const VvOp *op = vv_op(loop, ref);
        bool is_kept = ref < state_count && vv_jump_of(loop)->edge->args[ref] == ref;
        bool varies = ref < loop->input_count ? !is_kept : !vv_op_only_computes(op->opcode);
        if (!is_literal(op))
            variance[ref] = varies ? VARYING : INVARIANT;
        for (uint32_t k = 0; k < op->arg_count; k++)
            variance[ref] = VV_MAX(variance[ref], variance[op->args[k]]);
    }
    return variance;
}

typedef struct Needs {
    bool *in_loop;
    bool *before;
} Needs;

static Needs find_needs(VvArena *arena, const VvTrace *loop, const uint8_t *variance) {
    Needs needs = {VV_NEW(arena, bool, loop->ops.count), VV_NEW(arena, bool, loop->ops.count)};
    for (VvRef ref = loop->ops.count; ref-- > loop->input_count;) {
        const VvOp *op = vv_op(loop, ref);
        needs.in_loop[ref] |= op->edge || vv_op_has(op->opcode, VV_WRITES) || vv_reads_ticker(op);
        needs.before[ref] |= needs.in_loop[ref] && variance[ref] == INVARIANT;
        for (uint32_t k = 0; k < op->arg_count; k++) {
            needs.in_loop[op->args[k]] |= needs.in_loop[ref] && variance[ref] != INVARIANT;
            needs.before[op->args[k]] |= needs.before[ref];
        }
        for (uint32_t k = 0; op->edge && k < op->edge->arg_count; k++)
            needs.in_loop[op->edge->args[k]] = true;
    }
    return needs;
}

VvHoisted vv_hoist_invariants(VvArena *arena, const VvTrace *loop, uint32_t state_count) {
    const uint8_t *variance = find_variance(arena, loop, state_count);
    Needs needs = find_needs(arena, loop, variance);
    VvBuilder b = vv_build_trace(arena, loop->name);
    VV_RESERVE(arena, b.trace->ops, loop->ops.count);
    VvHoisted hoisted = {.loop = b.trace, .old = loop, .is_needed = needs.before};
    VvRef *renamed = VV_NEW(arena, VvRef, loop->ops.count);
    for (VvRef ref = 0; ref < loop->ops.count; ref++) {
        bool is_hoisted = ref >= loop->input_count && needs.in_loop[ref] && variance[ref] == INVARIANT;
        if (is_hoisted)
            *VV_PUSH(arena, hoisted.values) = ref;
        if (is_hoisted || ref < loop->input_count)
            renamed[ref] = vv_add_input(b, vv_op(loop, ref)->type);
    }
    for (VvRef ref = loop->input_count; ref < loop->ops.count; ref++)
        if (needs.in_loop[ref] && variance[ref] != INVARIANT)
            renamed[ref] = vv_add_copy(b, vv_op(loop, ref), renamed);

    VvEdge *back = vv_jump_of(b.trace)->edge;
    VvRef *args = VV_NEW(arena, VvRef, b.trace->input_count);
    for (VvRef input = 0; input < b.trace->input_count; input++)
        args[input] = input < back->arg_count ? back->args[input] : input;
    back->args = args;
    back->arg_count = b.trace->input_count;
    return hoisted;
}

VvTrace *vv_without_dead_code(VvArena *arena, const VvTrace *trace) {
    Needs needs = find_needs(arena, trace, VV_NEW(arena, uint8_t, trace->ops.count));
    VvBuilder b = vv_build_trace(arena, trace->name);
    VV_RESERVE(arena, b.trace->ops, trace->ops.count);
    VvRef *renamed = VV_NEW(arena, VvRef, trace->ops.count);
    for (VvRef ref = 0; ref < trace->ops.count; ref++)
        if (ref < trace->input_count || needs.in_loop[ref])
            renamed[ref] = vv_add_copy(b, vv_op(trace, ref), renamed);
    return b.trace;
}

void vv_write_hoisted(const VvHoisted *hoisted, VvNumbering *out, VvRef *values) {
    if (hoisted->values.count == 0)
        return;
    VvRef end = hoisted->values.items[hoisted->values.count - 1] + 1;
    VvRef *renamed = VV_NEW(out->b.arena, VvRef, end);
    for (VvRef ref = 0; ref < end; ref++) {
        if (ref < hoisted->old->input_count)
            renamed[ref] = ref;
        else if (hoisted->is_needed[ref])
            renamed[ref] = vv_add_copy(out->b, vv_op(hoisted->old, ref), renamed);
    }
    for (uint32_t k = 0; k < hoisted->values.count; k++)
        values[k] = renamed[hoisted->values.items[k]];
}
