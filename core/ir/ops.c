#include "ir/ops.h"

// The table's short names for the effects.
enum {
    MAY_FAULT = VV_MAY_FAULT,
    READS = VV_READS,
    WRITES = VV_WRITES,
    COMMUTES = VV_COMMUTES,
    ROUNDS = VV_ROUNDS,
    ORDERS_FLOATS = VV_ORDERS_FLOATS,
    EXTREMUM = VV_EXTREMUM,
    GIVES_MASK = VV_GIVES_MASK,
    MASKED = VV_MASKED,
};

// clang-format off
#define ROW(opcode, name, result, operands, class, effects, addressing, lanes, twin) \
    [VV_##opcode] = {name, operands, result, VV_CLASS_##class, effects, VV_AT_##addressing, VV_##twin, lanes},
#define STRUCTURAL(...) ROW(__VA_ARGS__, 0, NOTHING, 0, NO_TWIN)
#define SCALAR(opcode, name, result, operands, class, effects, twin) \
    ROW(opcode, name, result, operands, class, effects, NOTHING, 0, twin)
#define ACCESS(...) ROW(__VA_ARGS__, NO_TWIN)
#define GUARD(opcode, name, operands, ...) ROW(opcode, name, '-', operands, GUARD, __VA_ARGS__, NO_TWIN)
#define VECTOR(class, opcode, name, result, operands, effects, lanes) \
    ROW(opcode, name, result, operands, class, effects, NOTHING, lanes, NO_TWIN)
#define MOVE(...) VECTOR(MOVE, __VA_ARGS__)
#define LANEWISE(...) VECTOR(LANEWISE, __VA_ARGS__)
#define CONVERT(...) VECTOR(CONVERT, __VA_ARGS__)
#define REGROUP(...) VECTOR(REGROUP, __VA_ARGS__)

const VvOpInfo vv_op_table[VV_OPCODE_COUNT] = {
    VV_STRUCTURAL_OPS(STRUCTURAL) VV_SCALAR_OPS(SCALAR) VV_GUARD_OPS(GUARD)
    VV_ACCESS_OPS(ACCESS) VV_VECTOR_ACCESS_OPS(ACCESS)
    VV_MOVE_OPS(MOVE) VV_LANEWISE_OPS(LANEWISE) VV_CONVERT_OPS(CONVERT) VV_REGROUP_OPS(REGROUP)
};
// clang-format on

bool vv_op_is_pure(VvOpcode opcode) {
    switch (vv_op_class(opcode)) {
    case VV_CLASS_LEAF:
    case VV_CLASS_PURE:
    case VV_CLASS_OVERFLOW:
    case VV_CLASS_COMPARE:
    case VV_CLASS_MOVE:
    case VV_CLASS_LANEWISE:
    case VV_CLASS_CONVERT:
    case VV_CLASS_REGROUP: return !vv_op_has(opcode, VV_MAY_FAULT);
    case VV_CLASS_OPAQUE:
    case VV_CLASS_JUMP:
    case VV_CLASS_FACT:
    case VV_CLASS_LOAD:
    case VV_CLASS_STORE:
    case VV_CLASS_GUARD: return false;
    }
    return false;
}
