#include "unroll/exits.h"

#include "ir/build.h"

#include <string.h>

static bool is_way_out(const VvOp *op, uint32_t after) {
    return op->edge && op->opcode != VV_JUMP && (op->edge->leaves || op->edge->target == after);
}

// A constant that is added to an address needs no instruction.
static VvRef without_displacement(const VvTrace *trace, VvRef ref) {
    const VvOp *op = vv_op(trace, ref);
    bool is_displaced = op->opcode == VV_INT_ADD && vv_op(trace, op->args[1])->opcode == VV_CONST;
    return is_displaced ? op->args[0] : ref;
}

// The values that the loop itself has in registers.
static const bool *find_hot_values(VvArena *arena, const VvTrace *trace, uint32_t after) {
    bool *is_hot = VV_NEW(arena, bool, trace->ops.count);
    for (VvRef ref = trace->ops.count; ref-- > 0;) {
        const VvOp *op = vv_op(trace, ref);
        is_hot[ref] |= op->opcode == VV_INPUT || !vv_op_is_pure(op->opcode);
        uint32_t address_args = vv_op_is_access(op->opcode) ? op->arg_count - vv_op_is_store(op->opcode) : 0;
        for (uint32_t k = 0; is_hot[ref] && k < op->arg_count; k++)
            is_hot[k < address_args ? without_displacement(trace, op->args[k]) : op->args[k]] = true;
        for (uint32_t k = 0; op->edge && !is_way_out(op, after) && k < op->edge->arg_count; k++)
            is_hot[op->edge->args[k]] = true;
    }
    return is_hot;
}

typedef struct Sinking {
    VvArena *arena;
    const VvTrace *trace;
    const bool *is_hot;
    bool *is_needed; // by the edge at hand
    VvRef *renamed;
} Sinking;

static bool is_computed_on_edge(const Sinking *s, VvRef ref) {
    return ref != VV_NONE && !s->is_hot[ref] && vv_op(s->trace, ref)->opcode != VV_CONST;
}

static bool is_passed(const Sinking *s, VvRef ref) {
    return s->is_needed[ref] && s->is_hot[ref] && vv_op(s->trace, ref)->opcode != VV_CONST;
}

static void mark_needs(const Sinking *s, VvRef guard) {
    const VvEdge *edge = vv_op(s->trace, guard)->edge;
    memset(s->is_needed, 0, guard * sizeof *s->is_needed);
    for (uint32_t k = 0; k < edge->arg_count; k++)
        if (edge->args[k] != VV_NONE)
            s->is_needed[edge->args[k]] = true;
    for (VvRef ref = guard; ref-- > 0;) {
        const VvOp *op = vv_op(s->trace, ref);
        for (uint32_t k = 0; s->is_needed[ref] && !s->is_hot[ref] && k < op->arg_count; k++)
            s->is_needed[op->args[k]] = true;
    }
}

static void sink(const Sinking *s, VvProgram *program, VvRef guard) {
    VvEdge *edge = vv_op(s->trace, guard)->edge;
    mark_needs(s, guard);
    VvBuilder b = vv_build_trace(s->arena, "leave");
    VV_LIST(VvRef) passed = {0};
    for (VvRef ref = 0; ref < guard; ref++)
        if (is_passed(s, ref)) {
            s->renamed[ref] = vv_add_input(b, vv_op(s->trace, ref)->type);
            *VV_PUSH(s->arena, passed) = ref;
        }
    for (VvRef ref = 0; ref < guard; ref++)
        if (s->is_needed[ref] && !is_passed(s, ref))
            s->renamed[ref] = vv_add_copy(b, vv_op(s->trace, ref), s->renamed);
    VvEdge onward = *edge;
    onward.iterations = 0;
    vv_add_copy(b, &(VvOp){.opcode = VV_JUMP, .edge = &onward}, s->renamed);
    *edge = (VvEdge){.target = vv_add_trace(s->arena, program, b.trace),
                     .iterations = edge->iterations,
                     .arg_count = passed.count,
                     .args = passed.items};
}

void vv_sink_exit_values(VvArena *arena, VvProgram *program, VvTrace *trace, uint32_t after) {
    vv_remove_dead_ops(arena, trace);
    Sinking s = {arena, trace, find_hot_values(arena, trace, after), VV_NEW(arena, bool, trace->ops.count),
                 VV_NEW(arena, VvRef, trace->ops.count)};
    uint32_t count = program->traces.count;
    for (VvRef ref = trace->input_count; ref < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        if (!is_way_out(op, after) || op->opcode == VV_GUARD_NOT_INVALIDATED) // which has no code
            continue;
        bool has_work = false;
        for (uint32_t k = 0; k < op->edge->arg_count; k++)
            has_work |= is_computed_on_edge(&s, op->edge->args[k]);
        if (has_work)
            sink(&s, program, ref);
    }
    if (program->traces.count > count)
        vv_remove_dead_ops(arena, trace);
}
