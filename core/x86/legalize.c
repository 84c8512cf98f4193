// Does the conversions that have no vector instruction lane by lane, in the IR, where the proof sees it.
#include "x86/x86.h"

#include "ir/build.h"

static bool needs_scalars(const VvTarget *target, const VvTrace *trace, const VvOp *op) {
    if (op->opcode == VV_VEC_FLOAT_TO_INT)
        return !target->is_legal(op->opcode, op->type);
    return op->opcode == VV_VEC_INT_TO_FLOAT &&
           !target->is_legal(op->opcode, vv_op(trace, op->args[0])->type);
}

static VvRef convert_each_lane(VvBuilder b, const VvOp *op, VvRef vector) {
    bool from_float = op->opcode == VV_VEC_FLOAT_TO_INT;
    VvRef lanes[VV_MAX_VECTOR_BYTES / 8];
    for (uint32_t k = 0; k < op->type.lanes; k++) {
        VvRef lane = vv_append(b, (VvOp){.opcode = from_float ? VV_VEC_UNPACK_F : VV_VEC_UNPACK_I,
                                         .type = from_float ? VV_FLOAT : VV_INT,
                                         .arg_count = 1,
                                         .args = &vector,
                                         .imm = {k, 1}});
        lanes[k] = vv_add1(b, from_float ? VV_FLOAT_TO_INT : VV_INT_TO_FLOAT, lane);
    }
    return vv_append(
        b, (VvOp){.opcode = VV_VEC_BUILD, .type = op->type, .arg_count = op->type.lanes, .args = lanes});
}

static void rewrite(VvArena *arena, const VvTarget *target, VvTrace *trace) {
    VvBuilder b = vv_build_trace(arena, trace->name);
    VvRef *renamed = VV_NEW(arena, VvRef, trace->ops.count);
    for (VvRef ref = 0; ref < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        renamed[ref] = needs_scalars(target, trace, op) ? convert_each_lane(b, op, renamed[op->args[0]])
                                                        : vv_add_copy(b, op, renamed);
    }
    b.trace->witness = trace->witness;
    *trace = *b.trace;
}

bool vv_x86_legalize(VvArena *arena, VvProgram *program, VvIsa isa) {
    const VvTarget *target = vv_x86_target(isa);
    bool changed = false;
    VV_FOR_EACH (trace, program->traces) {
        bool is_legal = true;
        VV_FOR_EACH (op, (*trace)->ops)
            is_legal &= !needs_scalars(target, *trace, op);
        if (!is_legal)
            rewrite(arena, target, *trace);
        changed |= !is_legal;
    }
    return changed;
}
