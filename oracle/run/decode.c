/* Addresses, sizes, extension and regions are worked out here from docs/operations.md. The optimizer and the
 * provers have them from ir/access.c and the table's addressing column. This file must use neither, so that a
 * mistake there shows as a difference between runs. */
#include "oracle/run/decode.h"

#include <stdlib.h>

// An access whose descr gives its size and its extension.
static VvAccess described(const VvOp *op, VvRegion region, VvRef index, int64_t scale, int64_t offset) {
    bool is_signed = op->descr->element == 'S';
    return (VvAccess){region, op->args[0],     index,     VV_NONE, scale,
                      offset, op->descr->size, is_signed, VV_NONE};
}

// An access whose first two literals are its scale and its offset.
static VvAccess scaled(const VvOp *op, uint32_t bytes, bool is_signed) {
    return (VvAccess){VV_REGION_PLAIN, op->args[0], op->args[1], VV_NONE, op->imm[0],
                      op->imm[1],      bytes,       is_signed,   VV_NONE};
}

static VvAccess masked(const VvOp *op, VvType moved) {
    VvAccess access = scaled(op, vv_type_bytes(moved), false);
    access.mask = op->args[2];
    return access;
}

// All but a store's value.
static VvAccess decode_access(const VvTrace *trace, const VvOp *op) {
    const VvDescr *descr = op->descr;
    switch ((VvAccessOpcode)op->opcode) {
    case VV_GETARRAYITEM_RAW_I:
    case VV_GETARRAYITEM_RAW_F:
    case VV_SETARRAYITEM_RAW: return described(op, VV_REGION_PLAIN, op->args[1], descr->size, 0);
    case VV_GETARRAYITEM_GC_I:
    case VV_GETARRAYITEM_GC_F:
    case VV_GETARRAYITEM_GC_R:
    case VV_SETARRAYITEM_GC: return described(op, VV_REGION_PLAIN, op->args[1], descr->size, op->imm[1]);
    case VV_RAW_LOAD_I:
    case VV_RAW_LOAD_F:
    case VV_RAW_STORE: return described(op, VV_REGION_PLAIN, op->args[1], 1, 0);
    case VV_GETFIELD_GC_I:
    case VV_GETFIELD_GC_F:
    case VV_GETFIELD_GC_R:
    case VV_SETFIELD_GC: return described(op, VV_REGION_FIELD, VV_NONE, 0, descr->offset);
    case VV_GETFIELD_RAW_I:
    case VV_SETFIELD_RAW:
        return described(op, descr->is_ticker ? VV_REGION_TICKER : VV_REGION_PLAIN, VV_NONE, 0,
                         descr->offset);
    case VV_GETFIELD_RAW_F:
    case VV_GETFIELD_RAW_R: return described(op, VV_REGION_PLAIN, VV_NONE, 0, descr->offset);
    case VV_ARRAYLEN_GC:
        return (VvAccess){VV_REGION_LENGTH, op->args[0], VV_NONE, VV_NONE, 0, op->imm[1], 8, false, VV_NONE};
    case VV_GC_LOAD_INDEXED_I:
    case VV_GC_LOAD_INDEXED_F: return scaled(op, (uint32_t)llabs(op->imm[2]), op->imm[2] < 0);
    case VV_VEC_LOAD_I:
    case VV_VEC_LOAD_F: return scaled(op, vv_type_bytes(op->type), false);
    case VV_VEC_STORE: return scaled(op, vv_type_bytes(vv_op(trace, op->args[2])->type), false);
    case VV_VEC_MASKED_LOAD: return masked(op, op->type);
    case VV_VEC_COMPRESS_STORE:
    case VV_VEC_MASKED_STORE: return masked(op, vv_op(trace, op->args[3])->type);
    }
    abort();
}

static VvDecodedKind kind_of(VvOpcode opcode) {
    switch (vv_op_class(opcode)) {
    case VV_CLASS_PURE:
    case VV_CLASS_OVERFLOW:
    case VV_CLASS_COMPARE: return VV_DECODED_SCALAR;
    case VV_CLASS_MOVE:
    case VV_CLASS_LANEWISE:
    case VV_CLASS_CONVERT:
    case VV_CLASS_REGROUP: return VV_DECODED_VECTOR;
    case VV_CLASS_LOAD: return VV_DECODED_LOAD;
    case VV_CLASS_STORE: return VV_DECODED_STORE;
    case VV_CLASS_GUARD: return vv_op_has(opcode, VV_READS) ? VV_DECODED_CLASS_GUARD : VV_DECODED_GUARD;
    case VV_CLASS_JUMP: return VV_DECODED_JUMP;
    case VV_CLASS_LEAF:
    case VV_CLASS_OPAQUE:
    case VV_CLASS_FACT: break;
    }
    abort();
}

static VvDecodedOp decode_op(const VvTrace *trace, VvRef ref) {
    const VvOp *ir = vv_op(trace, ref);
    VvDecodedOp op = {.kind = kind_of(ir->opcode), .opcode = ir->opcode, .ref = ref, .ir = ir};
    op.divides = vv_is_division(ir->opcode);
    if (ir->arg_count > 0) {
        op.x = ir->args[0];
        op.y = ir->args[ir->arg_count > 1 ? 1 : 0];
        op.z = ir->args[ir->arg_count - 1];
    }
    if (vv_op_is_access(ir->opcode))
        op.access = decode_access(trace, ir);
    if (op.kind == VV_DECODED_STORE)
        op.access.value = op.z;
    return op;
}

VvDecodedTrace vv_decode_trace(VvArena *arena, const VvTrace *trace) {
    VvDecodedTrace decoded = {.values = VV_NEW(arena, VvValue, trace->ops.count)};
    // Scalar code may carry a float32 in a vector of one lane.
    VV_FOR_EACH (op, trace->ops)
        decoded.has_vectors |= op->type.lanes > 1;
    VV_RESERVE(arena, decoded.ops, trace->ops.count - trace->input_count);
    for (VvRef ref = trace->input_count; ref < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        if (op->opcode == VV_CONST)
            decoded.values[ref].words[0] = (uint64_t)op->imm[0];
        else
            *VV_PUSH(arena, decoded.ops) = decode_op(trace, ref);
    }
    return decoded;
}

bool vv_lane_is_active(const VvTrace *trace, const VvDecodedOp *op, const VvValue *values, uint32_t lane) {
    if (op->access.mask == VV_NONE)
        return true;
    const VvValue *mask = &values[op->access.mask];
    VvType type = vv_op(trace, op->access.mask)->type;
    if (op->opcode == VV_VEC_COMPRESS_STORE)
        return mask->words[0] >> lane & 1;
    if (!vv_is_vector(type))
        return mask->words[0] != 0;
    return (vv_lane(mask, type.lane_bytes, lane) & vv_sign_bit(type.lane_bytes)) != 0;
}

bool vv_has_singles(const VvTrace *trace) {
    VV_FOR_EACH (op, trace->ops)
        if (op->opcode == VV_SINGLE_TO_FLOAT || op->opcode == VV_FLOAT_TO_SINGLE)
            return true;
    return false;
}

bool vv_moves_floats(const VvTrace *trace, const VvDecodedOp *op, bool has_singles) {
    const VvDescr *descr = op->ir->descr;
    return vv_op(trace, vv_moved_value(op))->type.kind == VV_KIND_FLOAT ||
           (has_singles && op->opcode != VV_ARRAYLEN_GC && descr && descr->element == 'U' &&
            descr->size == 4);
}
