// A trace decoded for running it many times.
#ifndef VV_ORACLE_RUN_STEPS_H
#define VV_ORACLE_RUN_STEPS_H

#include "ir/access.h"
#include "oracle/run/eval.h"

typedef enum VvStepKind {
    VV_STEP_SCALAR,
    VV_STEP_VECTOR,
    VV_STEP_LOAD,
    VV_STEP_STORE,
    VV_STEP_GUARD,
    VV_STEP_CLASS_GUARD,
    VV_STEP_JUMP,
} VvStepKind;

typedef struct VvDecodedOp {
    VvStepKind kind;
    VvOpcode opcode;
    VvRef ref;
    VvRef x, y, z; // of a scalar operation; a literal has a slot of its own among the values
    const VvOp *op;
    VvAccess access;
} VvDecodedOp;

// Inputs and constants take no step.
typedef struct VvSteps {
    VV_LIST(VvDecodedOp) list;
    uint32_t value_count;
    VvValue *values; // by VvRef, with the constants in place
    bool has_vectors;
} VvSteps;

VvSteps vv_decode_steps(VvArena *arena, const VvTrace *trace);

static inline uint64_t vv_step_address(const VvDecodedOp *step, const VvValue *values) {
    const VvAccess *access = &step->access;
    uint64_t index = access->index == VV_NONE ? 0 : values[access->index].words[0];
    return values[access->base].words[0] + index * (uint64_t)access->scale + (uint64_t)access->offset;
}

static inline uint64_t vv_step_scalar(const VvDecodedOp *step, const VvValue *values) {
    return vv_evaluate_scalar(step->opcode, values[step->x].words[0], values[step->y].words[0],
                              values[step->z].words[0]);
}

// Turns the bytes that a load step read into its result.
static inline void vv_extend_loaded(const VvDecodedOp *step, VvValue *value) {
    if (step->access.is_signed)
        value->words[0] = (uint64_t)vv_sign_extend(value->words[0], step->access.bytes);
}

#endif
