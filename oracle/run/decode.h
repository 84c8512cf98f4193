// A trace decoded for running it many times.
#ifndef VV_ORACLE_RUN_DECODE_H
#define VV_ORACLE_RUN_DECODE_H

#include "ir/access.h"
#include "oracle/run/eval.h"

typedef enum VvDecodedKind {
    VV_DECODED_SCALAR,
    VV_DECODED_VECTOR,
    VV_DECODED_LOAD,
    VV_DECODED_STORE,
    VV_DECODED_GUARD,
    VV_DECODED_CLASS_GUARD,
    VV_DECODED_JUMP,
} VvDecodedKind;

typedef struct VvDecodedOp {
    VvDecodedKind kind;
    VvOpcode opcode;
    VvRef ref;
    VvRef x, y, z; // the first, second and last operands; spare ones repeat the others
    bool divides;
    const VvOp *ir;
    VvAccess access; // of a load or a store; for any other operation its `bytes` are 0
} VvDecodedOp;

typedef struct VvDecodedTrace {
    VV_LIST(VvDecodedOp) ops; // all but the inputs and the constants
    VvValue *values;          // by VvRef, with the constants in place
    bool has_vectors;
} VvDecodedTrace;

VvDecodedTrace vv_decode_trace(VvArena *arena, const VvTrace *trace);

// Whether this lane of a load or a store touches memory.
bool vv_lane_is_active(const VvTrace *trace, const VvDecodedOp *op, const VvValue *values, uint32_t lane);

// Whether the trace converts to or from float32.
bool vv_has_singles(const VvTrace *trace);
// Whether the load or store seems to move floats. PyPy describes a float32 as an unsigned integer, so
// `has_singles` decides for those.
bool vv_moves_floats(const VvTrace *trace, const VvDecodedOp *op, bool has_singles);

// The value that a load gives or a store takes.
static inline VvRef vv_moved_value(const VvDecodedOp *op) {
    return op->kind == VV_DECODED_STORE ? op->access.value : op->ref;
}

static inline uint64_t vv_decoded_address(const VvDecodedOp *op, const VvValue *values) {
    const VvAccess *access = &op->access;
    uint64_t index = access->index == VV_NONE ? 0 : values[access->index].words[0];
    return values[access->base].words[0] + index * (uint64_t)access->scale + (uint64_t)access->offset;
}

static inline uint64_t vv_scalar_result(const VvDecodedOp *op, const VvValue *values) {
    uint64_t y = op->opcode == VV_INT_SIGNEXT ? (uint64_t)op->ir->imm[0] : values[op->y].words[0];
    return vv_evaluate_scalar(op->opcode, values[op->x].words[0], y, values[op->z].words[0]);
}

static inline bool vv_scalar_faults(const VvDecodedOp *op, const VvValue *values) {
    return op->divides && vv_division_faults(op->opcode, values[op->x].words[0], values[op->y].words[0]);
}

// Turns the bytes that a load read into its result.
static inline void vv_extend_loaded(const VvDecodedOp *op, VvValue *value) {
    if (op->access.is_signed)
        value->words[0] = (uint64_t)vv_sign_extend(value->words[0], op->access.bytes);
}

#endif
