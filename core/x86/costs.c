// What the scheduler takes each operation to cost: rounded figures for a core such as Zen 3. An operation
// with no row of its own costs what its class does.
#include "x86/x86.h"

#include "ir/access.h"
#include "x86/lir.h"

// clang-format off
static const VvCost by_opcode[VV_OPCODE_COUNT] = {
    //                            port                    latency, interval
    [VV_INT_MUL]               = {VV_PORT_MULTIPLY,        3,  12},
    [VV_INT_MUL_OVF]           = {VV_PORT_MULTIPLY,        3,  12},
    [VV_UINT_MUL_HIGH]         = {VV_PORT_MULTIPLY,        4,  12},
    [VV_INT_FLOORDIV]          = {VV_PORT_DIVIDE,         14,  84},
    [VV_UINT_FLOORDIV]         = {VV_PORT_DIVIDE,         14,  84},
    [VV_INT_MOD]               = {VV_PORT_DIVIDE,         18,  84},
    [VV_INT_CLZ]               = {VV_PORT_INTEGER,         6,  24},
    [VV_INT_CTZ]               = {VV_PORT_INTEGER,         3,   9},
    [VV_INT_SELECT]            = {VV_PORT_INTEGER,         2,   6},
    [VV_INT_FORCE_GE_ZERO]     = {VV_PORT_INTEGER,         2,   6},
    [VV_FLOAT_NEG]             = {VV_PORT_VECTOR,          1,   3},
    [VV_FLOAT_ABS]             = {VV_PORT_VECTOR,          1,   3},
    [VV_FLOAT_SELECT]          = {VV_PORT_VECTOR,          2,   6},
    [VV_FLOAT_TO_INT]          = {VV_PORT_FLOAT_ADD,       6,   6},
    [VV_INT_TO_FLOAT]          = {VV_PORT_FLOAT_ADD,       6,   6},
    [VV_SINGLE_TO_FLOAT]       = {VV_PORT_FLOAT_ADD,       4,   6},
    [VV_FLOAT_TO_SINGLE]       = {VV_PORT_FLOAT_ADD,       4,   6},
    [VV_FLOAT_TO_BITS]         = {VV_PORT_SHUFFLE,         3,   6},
    [VV_BITS_TO_FLOAT]         = {VV_PORT_SHUFFLE,         3,   6},
    [VV_VEC_GUARD_TRUE]        = {VV_PORT_BRANCH,          0,   6},
    [VV_VEC_GUARD_FALSE]       = {VV_PORT_BRANCH,          0,   6},
    [VV_VEC_STORE]             = {VV_PORT_STORE,           1,  12},
    [VV_VEC_UNPACK_I]          = {VV_PORT_SHUFFLE,         4,  12},
    [VV_VEC_MASK_BITS]         = {VV_PORT_SHUFFLE,         4,  12},
    [VV_VEC_BUILD]             = {VV_PORT_SHUFFLE,         6,  36},
    [VV_VEC_INT_MUL]           = {VV_PORT_FLOAT_MULTIPLY,  3,   6},
    [VV_VEC_INT_MUL_HIGH]      = {VV_PORT_FLOAT_MULTIPLY,  3,   6},
    [VV_VEC_UINT_MUL_HIGH]     = {VV_PORT_FLOAT_MULTIPLY,  3,   6},
    [VV_VEC_INT_MUL_ROUND]     = {VV_PORT_FLOAT_MULTIPLY,  3,   6},
    [VV_VEC_INT_MUL_HALVES]    = {VV_PORT_FLOAT_MULTIPLY,  3,   6},
    [VV_VEC_UINT_MUL_HALVES]   = {VV_PORT_FLOAT_MULTIPLY,  3,   6},
    [VV_VEC_INT_LSHIFT]        = {VV_PORT_SHUFFLE,         1,   6},
    [VV_VEC_INT_RSHIFT]        = {VV_PORT_SHUFFLE,         1,   6},
    [VV_VEC_UINT_RSHIFT]       = {VV_PORT_SHUFFLE,         1,   6},
    [VV_VEC_INT_NARROW_SAT]    = {VV_PORT_SHUFFLE,         1,   6},
    [VV_VEC_UINT_NARROW_SAT]   = {VV_PORT_SHUFFLE,         1,   6},
    [VV_VEC_LOOKUP]            = {VV_PORT_SHUFFLE,         1,   6},
    [VV_VEC_PERMUTE]           = {VV_PORT_SHUFFLE,         5,  12},
    [VV_VEC_INT_POPCOUNT]      = {VV_PORT_SHUFFLE,         8,  18},
    // These stand for their scalar twins too.
    [VV_VEC_FLOAT_ADD]         = {VV_PORT_FLOAT_ADD,       3,   6},
    [VV_VEC_FLOAT_SUB]         = {VV_PORT_FLOAT_ADD,       3,   6},
    [VV_VEC_FLOAT_MUL]         = {VV_PORT_FLOAT_MULTIPLY,  3,   6},
    [VV_VEC_FLOAT_DIV]         = {VV_PORT_DIVIDE,         13,  54},
    [VV_VEC_FLOAT_SQRT]        = {VV_PORT_DIVIDE,         20, 102},
    [VV_VEC_FLOAT_FLOOR]       = {VV_PORT_FLOAT_ADD,       3,   6},
    [VV_VEC_FLOAT_CEIL]        = {VV_PORT_FLOAT_ADD,       3,   6},
    [VV_VEC_FLOAT_TRUNC]       = {VV_PORT_FLOAT_ADD,       3,   6},
    [VV_VEC_FLOAT_RINT]        = {VV_PORT_FLOAT_ADD,       3,   6},
};
// clang-format on

static bool is_free(VvOpcode opcode) {
    return vv_is_copy(opcode) || opcode == VV_SAME_AS_F || opcode == VV_GUARD_NOT_INVALIDATED ||
           opcode == VV_VEC_I || opcode == VV_VEC_F || opcode == VV_VEC_BITCAST;
}

static VvCost by_class(const VvOp *op) {
    switch (vv_op_class(op->opcode)) {
    case VV_CLASS_LEAF:
    case VV_CLASS_OPAQUE:
    case VV_CLASS_FACT: break;
    case VV_CLASS_JUMP:
    case VV_CLASS_GUARD: return (VvCost){VV_PORT_BRANCH, 0, 6};
    case VV_CLASS_PURE:
    case VV_CLASS_OVERFLOW:
    case VV_CLASS_COMPARE:
        return vv_op_has(op->opcode, VV_ORDERS_FLOATS) ? (VvCost){VV_PORT_FLOAT_ADD, 4, 6}
                                                       : (VvCost){VV_PORT_INTEGER, 1, 3};
    case VV_CLASS_LOAD:
        return vv_bank_of(op->type) == VV_BANK_VECTOR ? (VvCost){VV_PORT_LOAD, 7, 6}
                                                      : (VvCost){VV_PORT_LOAD, 4, 4};
    case VV_CLASS_STORE: return (VvCost){VV_PORT_STORE, 1, 6};
    case VV_CLASS_MOVE: return (VvCost){VV_PORT_SHUFFLE, 2, 6};
    case VV_CLASS_LANEWISE: return (VvCost){VV_PORT_VECTOR, 1, 3};
    case VV_CLASS_CONVERT: return (VvCost){VV_PORT_SHUFFLE, 4, 6};
    case VV_CLASS_REGROUP: return (VvCost){VV_PORT_FLOAT_MULTIPLY, 3, 6};
    }
    return (VvCost){VV_PORT_NONE, 0, 0};
}

static bool divides_by_constant(const VvTrace *trace, const VvOp *op) {
    return vv_is_division(op->opcode) && vv_op(trace, op->args[1])->opcode == VV_CONST;
}

// Without an instruction for it, each lane is diverted and moved by itself, whether or not it is active.
static VvCost masked_cost(VvIsa isa, const VvTrace *trace, const VvOp *op) {
    bool stores = vv_op_is_store(op->opcode);
    VvCost cost = stores ? by_opcode[VV_VEC_STORE] : by_class(op);
    VvType mask = vv_op(trace, vv_access_of(trace, op).mask)->type;
    bool has_evex = (vv_instruction_sets[isa].features & EVEX_FORMS) != 0;
    if (op->opcode == VV_VEC_COMPRESS_STORE) {
        // Without vpcompress: two, three or four pieces, each with a test, after a shuffle from a table.
        uint32_t pieces = has_evex ? 2 : 1 + lane_rank(vv_op(trace, op->args[3])->type.lanes);
        cost.interval = (uint8_t)(cost.interval * pieces);
    } else if (!vv_is_vector(mask)) {
        cost.latency += 2;
    } else if (has_evex) {
        cost.latency += 1;
    } else if (has_masked_move(vv_instruction_sets[isa].features, mask.lane_bytes)) {
        cost.interval *= 2;
    } else {
        cost.latency = (uint8_t)(cost.latency + (stores ? 0 : mask.lanes + 5));
        cost.interval = (uint8_t)VV_MIN(mask.lanes * VV_TICKS_PER_CYCLE, UINT8_MAX);
    }
    return cost;
}

VvCost vv_x86_cost_of(VvIsa isa, const VvTrace *trace, const VvOp *op) {
    if (vv_op_has(op->opcode, VV_MASKED))
        return masked_cost(isa, trace, op);
    VvOpcode opcode = op->opcode;
    VvOpcode row =
        vv_op_has(opcode, VV_ROUNDS) && !vv_op_is_vector(opcode) ? vv_op_table[opcode].twin : opcode;
    if (is_free(opcode))
        return (VvCost){VV_PORT_NONE, 0, 0};
    if (opcode == VV_INT_POPCOUNT && !(vv_instruction_sets[isa].features & POPCOUNT))
        return (VvCost){VV_PORT_SHUFFLE, 14, 30};
    if (divides_by_constant(trace, op))
        return (VvCost){VV_PORT_MULTIPLY, 7, 18};
    return by_opcode[row].interval ? by_opcode[row] : by_class(op);
}
