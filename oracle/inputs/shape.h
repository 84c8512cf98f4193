// What each value of a loop is for. These are guesses: a wrong one costs a wasted input, never a wrong
// verdict.
#ifndef VV_ORACLE_INPUTS_SHAPE_H
#define VV_ORACLE_INPUTS_SHAPE_H

#include "oracle/inputs/one_trace.h"
#include "oracle/inputs/synthesize.h"

enum {
    VV_ROLE_POINTER = 1,
    VV_ROLE_INDEX = 2, // part of an address, but not its base
    VV_ROLE_FLOAT = 4, // float bits: a double, or a float32 if VV_ROLE_SINGLE is set too
    VV_ROLE_SINGLE = 8,
    VV_ROLE_STEP = 16,   // added to a counter in each iteration
    VV_ROLE_BOUND = 32,  // compared with a counter
    VV_ROLE_OBJECT = 64, // a pointer with fields or a class, or the ticker's address
    VV_ROLE_COUNT = 128, // a shift count
};

typedef struct VvValueShape {
    uint8_t roles;
    bool varies;    // from one iteration to the next
    bool from_data; // depends on a load whose address varies, or on an erratic parameter
    bool is_free;   // depends on an input or a load that is no pointer
    bool is_base;   // an input or a load that some address is derived from
    // A parameter is an input, or a load from a fixed address. `next` is its value in the next iteration.
    bool is_parameter;
    bool is_erratic;  // a parameter that does not move by a step
    uint8_t wraps_at; // the size in bytes of a counter that wraps, or 0
    VvRef next;
    VvRef same_as; // for a load, an earlier value that it must equal, or VV_NONE
    VvRef tied_to; // for an input, the value that stands in for it, or VV_NONE
    uint32_t arm;
    VvRef root; // for a pointer, the input or load that it is derived from, or VV_NONE
} VvValueShape;

// It describes the trace of oracle/inputs/one_trace.h.
struct VvShape {
    const VvProgram *program;
    const VvTrace *trace;
    uint32_t given_inputs; // the program's; any others are the offsets of vv_as_one_trace
    const VvArm *arms;
    uint32_t arm_count;
    VvDecodedTrace decoded;
    VvValueShape *of;               // by VvRef
    VV_LIST(VvRef) leaves;          // the inputs that are not tied, and the loads that have no `same_as`
    VV_LIST(VvRef) guards;          // those that can leave the loop
    VV_LIST(VvRef) counting_guards; // those that vary, but not with the data
    VV_LIST(const VvDecodedOp *)
    deciding; // the operations that a guard or an address depends on, and the guards
    bool reads_ticker;
};

// By VvRef: the scalar values of the first iteration on these input words, if every load gave 0.
VvValue *vv_first_iteration(VvArena *arena, const VvShape *shape, const uint64_t *words);

static inline bool vv_is_pointer(const VvShape *shape, VvRef ref) {
    return shape->of[ref].roles & VV_ROLE_POINTER;
}

static inline bool vv_ends_arm(const VvShape *shape, VvRef guard) {
    return shape->arms[shape->of[guard].arm].branch == guard;
}

// Whether every iteration that takes the arm `inner` takes `outer`.
static inline bool vv_is_within(const VvShape *shape, uint32_t inner, uint32_t outer) {
    while (inner > outer)
        inner = shape->arms[inner].parent;
    return inner == outer;
}

static inline bool vv_is_counter(const VvValueShape *value) {
    return value->varies && !value->from_data;
}

static inline bool vv_starts_at_zero(const VvShape *shape, VvRef ref) {
    return ref >= shape->given_inputs && ref < shape->trace->input_count;
}

#endif
