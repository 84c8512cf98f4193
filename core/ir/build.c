#include "ir/build.h"

#include "ir/access.h"

#include <assert.h>

VvBuilder vv_build_trace(VvArena *arena, const char *name) {
    VvTrace *trace = VV_NEW(arena, VvTrace, 1);
    trace->name = name;
    return (VvBuilder){arena, trace};
}

uint32_t vv_add_trace(VvArena *arena, VvProgram *program, VvTrace *trace) {
    *VV_PUSH(arena, program->traces) = trace;
    return program->traces.count - 1;
}

VvRef vv_append(VvBuilder b, VvOp op) {
    op.args = op.arg_count ? vv_arena_copy(b.arena, op.args, op.arg_count, sizeof(VvRef)) : NULL;
    *VV_PUSH(b.arena, b.trace->ops) = op;
    return b.trace->ops.count - 1;
}

VvRef vv_add_input(VvBuilder b, VvType type) {
    assert(b.trace->input_count == b.trace->ops.count);
    b.trace->input_count++;
    return vv_append(b, (VvOp){.opcode = VV_INPUT, .type = type});
}

VvRef vv_add_const(VvBuilder b, VvType type, int64_t bits) {
    return vv_append(b, (VvOp){.opcode = VV_CONST, .type = type, .imm = {bits}});
}

uint32_t vv_count_given(const VvRef args[3]) {
    uint32_t count = 0;
    while (count < 3 && args[count] != VV_NONE)
        count++;
    return count;
}

VvRef vv_add_typed(VvBuilder b, VvOpcode opcode, VvType type, VvRef x, VvRef y, VvRef z) {
    VvRef args[] = {x, y, z};
    return vv_append(b,
                     (VvOp){.opcode = opcode, .type = type, .arg_count = vv_count_given(args), .args = args});
}

VvRef vv_add3(VvBuilder b, VvOpcode opcode, VvRef x, VvRef y, VvRef z) {
    char result = vv_op_table[opcode].result;
    VvType type = vv_scalar_type(result);
    if (result == 'v') {
        assert(vv_op_class(opcode) == VV_CLASS_LANEWISE);
        type = vv_op(b.trace, opcode == VV_VEC_SELECT ? y : x)->type;
    }
    return vv_add_typed(b, opcode, type, x, y, z);
}

VvRef vv_add1(VvBuilder b, VvOpcode opcode, VvRef x) {
    return vv_add3(b, opcode, x, VV_NONE, VV_NONE);
}

VvRef vv_add2(VvBuilder b, VvOpcode opcode, VvRef x, VvRef y) {
    return vv_add3(b, opcode, x, y, VV_NONE);
}

VvEdge *vv_new_edge(VvArena *arena, VvEdge edge) {
    edge.args = vv_arena_copy(arena, edge.args, edge.arg_count, sizeof(VvRef));
    return vv_arena_copy(arena, &edge, 1, sizeof edge);
}

void vv_add_guard(VvBuilder b, VvOpcode opcode, VvRef condition, VvEdge edge) {
    VvRef guard = vv_add_typed(b, opcode, VV_VOID, condition, VV_NONE, VV_NONE);
    vv_op(b.trace, guard)->edge = vv_new_edge(b.arena, edge);
}

void vv_add_jump(VvBuilder b, VvEdge edge) {
    vv_add_guard(b, VV_JUMP, VV_NONE, edge);
}

static void rename_refs(VvRef *refs, uint32_t count, const VvRef *renamed) {
    for (uint32_t k = 0; k < count; k++)
        if (refs[k] != VV_NONE)
            refs[k] = renamed[refs[k]];
}

static void rename_uses(VvOp *op, const VvRef *renamed) {
    rename_refs(op->args, op->arg_count, renamed);
    if (op->edge)
        rename_refs(op->edge->args, op->edge->arg_count, renamed);
}

static VvOp *append_deep(VvBuilder b, const VvOp *op) {
    VvOp *copy = vv_op(b.trace, vv_append(b, *op));
    if (copy->edge)
        copy->edge = vv_new_edge(b.arena, *copy->edge);
    b.trace->input_count += copy->opcode == VV_INPUT;
    return copy;
}

VvRef vv_add_copy(VvBuilder b, const VvOp *op, const VvRef *renamed) {
    rename_uses(append_deep(b, op), renamed);
    return b.trace->ops.count - 1;
}

VvTrace *vv_copy_trace(VvArena *arena, const VvTrace *trace) {
    VvBuilder b = vv_build_trace(arena, trace->name);
    VV_RESERVE(arena, b.trace->ops, trace->ops.count);
    VV_FOR_EACH (op, trace->ops)
        append_deep(b, op);
    b.trace->witness = trace->witness;
    return b.trace;
}

VvProgram *vv_copy_program(VvArena *arena, const VvProgram *program) {
    VvProgram *copy = VV_NEW(arena, VvProgram, 1);
    VV_FOR_EACH (trace, program->traces)
        vv_add_trace(arena, copy, vv_copy_trace(arena, *trace));
    return copy;
}

VvTrace *vv_identity_witness(VvArena *arena, const VvTrace *trace, uint32_t state_count) {
    VvBuilder b = vv_build_trace(arena, NULL);
    VV_RESERVE(arena, b.trace->ops, trace->input_count + 1);
    VvRef *state = VV_NEW(arena, VvRef, trace->input_count);
    for (VvRef input = 0; input < trace->input_count; input++)
        state[input] = vv_add_input(b, vv_op(trace, input)->type);
    vv_add_jump(b, (VvEdge){.arg_count = state_count, .args = state});
    return b.trace;
}

static bool *find_live_ops(VvArena *arena, const VvTrace *trace) {
    bool *live = VV_NEW(arena, bool, trace->ops.count);
    for (VvRef ref = trace->ops.count; ref-- > 0;) {
        const VvOp *op = vv_op(trace, ref);
        bool is_plain_load = vv_op_class(op->opcode) == VV_CLASS_LOAD && !vv_reads_ticker(op);
        live[ref] |= ref < trace->input_count || !(vv_op_only_computes(op->opcode) || is_plain_load);
        if (!live[ref])
            continue;
        for (uint32_t k = 0; k < op->arg_count; k++)
            live[op->args[k]] = true;
        for (uint32_t k = 0; op->edge && k < op->edge->arg_count; k++)
            if (op->edge->args[k] != VV_NONE)
                live[op->edge->args[k]] = true;
    }
    return live;
}

void vv_remove_dead_ops(VvArena *arena, VvTrace *trace) {
    const bool *live = find_live_ops(arena, trace);
    VvRef *renamed = VV_NEW(arena, VvRef, trace->ops.count);
    uint32_t kept = 0;
    for (VvRef ref = 0; ref < trace->ops.count; ref++) {
        if (!live[ref])
            continue;
        if (kept != ref) {
            rename_uses(vv_op(trace, ref), renamed);
            *vv_op(trace, kept) = *vv_op(trace, ref);
        }
        renamed[ref] = kept++;
    }
    trace->ops.count = kept;
    // Pushes rely on spare items being zero.
    trace->ops.capacity = kept;
}
