#include "ir/ops.h"

const VvOpInfo vv_op_table[VV_OPCODE_COUNT] = {
#define VV_ROW(opcode, name, result, operands, class, lanes)                                                 \
    {name, operands, result, VV_CLASS_##class, lanes},
    VV_OPS(VV_ROW)
#undef VV_ROW
};

bool vv_op_is_pure(VvOpcode opcode) {
    switch (vv_op_class(opcode)) {
    case VV_CLASS_LEAF:
    case VV_CLASS_PURE:
    case VV_CLASS_OVERFLOW:
    case VV_CLASS_COMPARE:
    case VV_CLASS_MOVE:
    case VV_CLASS_LANEWISE:
    case VV_CLASS_CONVERT:
    case VV_CLASS_REGROUP: return true;
    case VV_CLASS_OPAQUE:
    case VV_CLASS_JUMP:
    case VV_CLASS_FACT:
    case VV_CLASS_LOAD:
    case VV_CLASS_STORE:
    case VV_CLASS_GUARD: return false;
    }
    return false;
}
