// Latencies and ports, rounded, of a recent x86-64 core such as Zen 3. They steer choices, never legality.
#include "schedule/machine.h"

#define FREE {PORT_NONE, 0, 0}
#define INTEGER(latency) {PORT_INTEGER, latency, 3 * (latency)}
#define MULTIPLY(latency) {PORT_MULTIPLY, latency, 12}
#define VECTOR(latency) {PORT_VECTOR, latency, 3 * (latency)}
#define SHUFFLE(latency) {PORT_SHUFFLE, latency, 6}
#define FLOAT_ADD(latency) {PORT_FLOAT_ADD, latency, 6}
#define FLOAT_MULTIPLY {PORT_FLOAT_MULTIPLY, 3, 6}
#define DIVIDE {PORT_DIVIDE, 13, 54}
#define SQUARE_ROOT {PORT_DIVIDE, 20, 102}

static const Timing by_class[VV_CLASS_REGROUP + 1] = {
    [VV_CLASS_JUMP] = {PORT_BRANCH, 0, 6}, [VV_CLASS_GUARD] = {PORT_BRANCH, 0, 6},
    [VV_CLASS_PURE] = INTEGER(1),          [VV_CLASS_OVERFLOW] = INTEGER(1),
    [VV_CLASS_COMPARE] = INTEGER(1),       [VV_CLASS_LOAD] = {PORT_LOAD, 4, 4},
    [VV_CLASS_STORE] = {PORT_STORE, 1, 6}, [VV_CLASS_MOVE] = SHUFFLE(2),
    [VV_CLASS_LANEWISE] = VECTOR(1),       [VV_CLASS_CONVERT] = SHUFFLE(4),
    [VV_CLASS_REGROUP] = FLOAT_MULTIPLY,
};

// The operations that differ from their class.
static const Timing by_opcode[VV_OPCODE_COUNT] = {
    [VV_INT_MUL] = MULTIPLY(3),
    [VV_INT_MUL_OVF] = MULTIPLY(3),
    [VV_UINT_MUL_HIGH] = MULTIPLY(4),
    [VV_INT_SELECT] = INTEGER(2),
    [VV_INT_FORCE_GE_ZERO] = INTEGER(2),
    [VV_FLOAT_ADD] = FLOAT_ADD(3),
    [VV_FLOAT_SUB] = FLOAT_ADD(3),
    [VV_FLOAT_MUL] = FLOAT_MULTIPLY,
    [VV_FLOAT_DIV] = DIVIDE,
    [VV_FLOAT_SQRT] = SQUARE_ROOT,
    [VV_FLOAT_NEG] = VECTOR(1),
    [VV_FLOAT_ABS] = VECTOR(1),
    [VV_FLOAT_SELECT] = VECTOR(2),
    [VV_FLOAT_LT] = FLOAT_ADD(4),
    [VV_FLOAT_LE] = FLOAT_ADD(4),
    [VV_FLOAT_GT] = FLOAT_ADD(4),
    [VV_FLOAT_GE] = FLOAT_ADD(4),
    [VV_FLOAT_EQ] = FLOAT_ADD(4),
    [VV_FLOAT_NE] = FLOAT_ADD(4),
    [VV_FLOAT_TO_INT] = FLOAT_ADD(6),
    [VV_INT_TO_FLOAT] = FLOAT_ADD(6),
    [VV_SINGLE_TO_FLOAT] = FLOAT_ADD(4),
    [VV_FLOAT_TO_SINGLE] = FLOAT_ADD(4),
    [VV_FLOAT_TO_BITS] = SHUFFLE(3),
    [VV_BITS_TO_FLOAT] = SHUFFLE(3),
    [VV_GETARRAYITEM_RAW_F] = {PORT_LOAD, 7, 6},
    [VV_GETARRAYITEM_GC_F] = {PORT_LOAD, 7, 6},
    [VV_RAW_LOAD_F] = {PORT_LOAD, 7, 6},
    [VV_GC_LOAD_INDEXED_F] = {PORT_LOAD, 7, 6},
    [VV_GETFIELD_GC_F] = {PORT_LOAD, 7, 6},
    [VV_GETFIELD_RAW_F] = {PORT_LOAD, 7, 6},
    [VV_VEC_LOAD_I] = {PORT_LOAD, 7, 6},
    [VV_VEC_LOAD_F] = {PORT_LOAD, 7, 6},
    [VV_VEC_STORE] = {PORT_STORE, 1, 12},
    [VV_VEC_UNPACK_I] = {PORT_SHUFFLE, 4, 12},
    [VV_VEC_BUILD] = {PORT_SHUFFLE, 6, 36},
    [VV_VEC_INT_MUL] = FLOAT_MULTIPLY,
    [VV_VEC_INT_MUL_HIGH] = FLOAT_MULTIPLY,
    [VV_VEC_UINT_MUL_HIGH] = FLOAT_MULTIPLY,
    [VV_VEC_INT_MUL_HALVES] = FLOAT_MULTIPLY,
    [VV_VEC_UINT_MUL_HALVES] = FLOAT_MULTIPLY,
    [VV_VEC_INT_LSHIFT] = SHUFFLE(1),
    [VV_VEC_INT_RSHIFT] = SHUFFLE(1),
    [VV_VEC_UINT_RSHIFT] = SHUFFLE(1),
    [VV_VEC_INT_NARROW_SAT] = SHUFFLE(1),
    [VV_VEC_UINT_NARROW_SAT] = SHUFFLE(1),
    [VV_VEC_FLOAT_ADD] = FLOAT_ADD(3),
    [VV_VEC_FLOAT_SUB] = FLOAT_ADD(3),
    [VV_VEC_FLOAT_MUL] = FLOAT_MULTIPLY,
    [VV_VEC_FLOAT_DIV] = DIVIDE,
    [VV_VEC_FLOAT_SQRT] = SQUARE_ROOT,
};

Timing vv_timing_of(const VvOp *op) {
    switch (op->opcode) {
    case VV_SAME_AS_I:
    case VV_SAME_AS_F:
    case VV_SAME_AS_R:
    case VV_VEC_I:
    case VV_VEC_F:
    case VV_VEC_BITCAST:
    case VV_GUARD_NOT_INVALIDATED: return (Timing)FREE;
    default: break;
    }
    return by_opcode[op->opcode].port ? by_opcode[op->opcode] : by_class[vv_op_class(op->opcode)];
}
