#include "oracle/run/steps.h"

#include <assert.h>

enum { LITERAL_SLOTS = 9 }; // int_signext keeps up to 8 bytes

static VvStepKind step_kind(VvOpcode opcode) {
    VvOpClass class = vv_op_class(opcode);
    assert(class != VV_CLASS_OPAQUE && class != VV_CLASS_FACT);
    if (vv_is_class_guard(opcode))
        return VV_STEP_CLASS_GUARD;
    switch (class) {
    case VV_CLASS_LOAD: return VV_STEP_LOAD;
    case VV_CLASS_STORE: return VV_STEP_STORE;
    case VV_CLASS_GUARD: return VV_STEP_GUARD;
    case VV_CLASS_JUMP: return VV_STEP_JUMP;
    default: return vv_op_is_vector(opcode) ? VV_STEP_VECTOR : VV_STEP_SCALAR;
    }
}

static VvDecodedOp decode_step(const VvTrace *trace, VvRef ref) {
    const VvOp *op = vv_op(trace, ref);
    VvDecodedOp step = {.kind = step_kind(op->opcode), .opcode = op->opcode, .ref = ref, .op = op};
    if (step.kind == VV_STEP_LOAD || step.kind == VV_STEP_STORE)
        step.access = vv_access_of(trace, op);
    if (op->arg_count > 0) {
        step.x = op->args[0];
        step.y = op->args[op->arg_count > 1 ? 1 : 0];
        step.z = op->args[op->arg_count - 1];
    }
    if (op->opcode == VV_INT_SIGNEXT)
        step.y = trace->ops.count + (uint32_t)op->imm[0];
    return step;
}

VvSteps vv_decode_steps(VvArena *arena, const VvTrace *trace) {
    VvSteps steps = {.value_count = trace->ops.count + LITERAL_SLOTS};
    steps.values = VV_NEW(arena, VvValue, steps.value_count);
    steps.list.capacity = trace->ops.count - trace->input_count;
    steps.list.items = VV_NEW(arena, VvDecodedOp, steps.list.capacity);
    for (uint32_t literal = 0; literal < LITERAL_SLOTS; literal++)
        steps.values[trace->ops.count + literal].words[0] = literal;
    for (VvRef ref = trace->input_count; ref < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        steps.has_vectors |= vv_op_is_vector(op->opcode);
        if (op->opcode == VV_CONST)
            steps.values[ref].words[0] = (uint64_t)op->imm[0];
        else
            *VV_PUSH(arena, steps.list) = decode_step(trace, ref);
    }
    return steps;
}
