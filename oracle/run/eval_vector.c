// Vector operations, one lane at a time.
#include "oracle/run/eval.h"

#include <stdlib.h>

// With a spare word behind it, any lane can be read or written as a whole word.
typedef struct Padded {
    VvValue value;
    uint64_t spare;
} Padded;

typedef struct Operands {
    const VvOp *op;
    Padded copy[3]; // spare ones repeat the first
    VvType type[3];
    uint32_t stride[3]; // 0 for a scalar, which is the same in every lane
    uint64_t mask[3];
} Operands;

static uint64_t operand_lane(const Operands *in, uint32_t k, uint32_t lane) {
    uint64_t word = 0;
    memcpy(&word, (const uint8_t *)&in->copy[k] + (size_t)lane * in->stride[k], sizeof word);
    return word & in->mask[k];
}

static int64_t signed_lane(const Operands *in, uint32_t k, uint32_t lane) {
    return vv_sign_extend(operand_lane(in, k, lane), in->type[k].lane_bytes);
}

static uint64_t clamp(int64_t x, int64_t low, int64_t high) {
    return (uint64_t)VV_MAX(low, VV_MIN(x, high));
}

static uint64_t clamp_signed(int64_t x, uint32_t size) {
    int64_t high = (int64_t)(vv_byte_mask(size) >> 1);
    return clamp(x, -high - 1, high);
}

static uint64_t clamp_unsigned(int64_t x, uint32_t size) {
    return clamp(x, 0, (int64_t)vv_byte_mask(size));
}

static uint64_t mask_of(bool condition) {
    return condition ? UINT64_MAX : 0;
}

static uint64_t scalar(VvOpcode opcode, uint64_t x, uint64_t y) {
    return vv_evaluate_scalar(opcode, x, y, 0);
}

static uint64_t as_double_bits(uint64_t x, uint32_t size) {
    return size == 4 ? scalar(VV_SINGLE_TO_FLOAT, x, 0) : x;
}

// A double has over twice the precision of a float32, so rounding twice gives the float32 result of
// + - * / and the square root (Figueroa, 1995). The NaN rules carry over through the two casts.
static uint64_t float_arithmetic(VvOpcode opcode, uint64_t x, uint64_t y, uint32_t size) {
    uint64_t result = scalar(opcode, as_double_bits(x, size), as_double_bits(y, size));
    return size == 4 ? scalar(VV_FLOAT_TO_SINGLE, result, 0) : result;
}

static bool float_holds(VvOpcode opcode, uint64_t x, uint64_t y, uint32_t size) {
    return scalar(opcode, as_double_bits(x, size), as_double_bits(y, size));
}

static uint64_t truncated_lane(uint64_t x, uint32_t size) {
    uint64_t whole = scalar(VV_FLOAT_TO_INT, x, 0);
    return (uint64_t)vv_sign_extend(whole, size) == whole ? whole : vv_sign_bit(size);
}

static uint64_t lanewise_lane(const Operands *in, uint32_t lane) {
    uint32_t size = in->op->type.lane_bytes;
    uint64_t x = operand_lane(in, 0, lane);
    uint64_t y = operand_lane(in, 1, lane);
    int64_t a = vv_sign_extend(x, size);
    int64_t b = vv_sign_extend(y, size);
    uint64_t sign = vv_sign_bit(size);
    switch ((VvLanewiseOpcode)in->op->opcode) {
    case VV_VEC_INT_ADD: return x + y;
    case VV_VEC_INT_SUB: return x - y;
    case VV_VEC_INT_MUL: return x * y;
    case VV_VEC_INT_AND: return x & y;
    case VV_VEC_INT_OR: return x | y;
    case VV_VEC_INT_XOR: return x ^ y;
    case VV_VEC_INT_LSHIFT: return x << (y % 64);
    case VV_VEC_INT_RSHIFT: return (uint64_t)(a >> (y % 64));
    case VV_VEC_UINT_RSHIFT: return x >> (y % 64);
    case VV_VEC_INT_ABS: return a < 0 ? 0 - x : x;
    case VV_VEC_INT_POPCOUNT: return scalar(VV_INT_POPCOUNT, x, 0);
    case VV_VEC_INT_MIN: return a < b ? x : y;
    case VV_VEC_INT_MAX: return a > b ? x : y;
    case VV_VEC_UINT_MIN: return x < y ? x : y;
    case VV_VEC_UINT_MAX: return x > y ? x : y;
    case VV_VEC_UINT_AVERAGE: return (x + y + 1) >> 1;
    case VV_VEC_INT_ADD_SAT: return clamp_signed(a + b, size);
    case VV_VEC_INT_SUB_SAT: return clamp_signed(a - b, size);
    case VV_VEC_UINT_ADD_SAT: return clamp_unsigned((int64_t)(x + y), size);
    case VV_VEC_UINT_SUB_SAT: return clamp_unsigned((int64_t)(x - y), size);
    case VV_VEC_INT_MUL_HIGH: return (uint64_t)(a * b) >> (8 * size);
    case VV_VEC_UINT_MUL_HIGH: return (x * y) >> (8 * size);
    case VV_VEC_INT_MUL_ROUND: return (uint64_t)(a * b + 0x4000) >> 15;
    case VV_VEC_INT_MUL_HALVES: return (uint64_t)(vv_sign_extend(x, 4) * vv_sign_extend(y, 4));
    case VV_VEC_UINT_MUL_HALVES: return (x & UINT32_MAX) * (y & UINT32_MAX);
    case VV_VEC_INT_EQ: return mask_of(x == y);
    case VV_VEC_INT_NE: return mask_of(x != y);
    case VV_VEC_INT_GT: return mask_of(a > b);
    case VV_VEC_UINT_GT: return mask_of(x > y);
    case VV_VEC_INT_IS_TRUE: return mask_of(x != 0);
    case VV_VEC_SELECT: return a < 0 ? y : operand_lane(in, 2, lane);
    case VV_VEC_FLOAT_ADD: return float_arithmetic(VV_FLOAT_ADD, x, y, size);
    case VV_VEC_FLOAT_SUB: return float_arithmetic(VV_FLOAT_SUB, x, y, size);
    case VV_VEC_FLOAT_MUL: return float_arithmetic(VV_FLOAT_MUL, x, y, size);
    case VV_VEC_FLOAT_DIV: return float_arithmetic(VV_FLOAT_DIV, x, y, size);
    case VV_VEC_FLOAT_SQRT: return float_arithmetic(VV_FLOAT_SQRT, x, x, size);
    case VV_VEC_FLOAT_FLOOR: return float_arithmetic(VV_FLOAT_FLOOR, x, x, size);
    case VV_VEC_FLOAT_CEIL: return float_arithmetic(VV_FLOAT_CEIL, x, x, size);
    case VV_VEC_FLOAT_TRUNC: return float_arithmetic(VV_FLOAT_TRUNC, x, x, size);
    case VV_VEC_FLOAT_RINT: return float_arithmetic(VV_FLOAT_RINT, x, x, size);
    case VV_VEC_INT_TO_SINGLE:
        return scalar(VV_FLOAT_TO_SINGLE, scalar(VV_INT_TO_FLOAT, (uint64_t)vv_sign_extend(x, 4), 0), 0);
    case VV_VEC_SINGLE_TO_INT: return truncated_lane(as_double_bits(x, 4), 4);
    case VV_VEC_FLOAT_NEG: return x ^ sign;
    case VV_VEC_FLOAT_ABS: return x & ~sign;
    case VV_VEC_FLOAT_XOR: return x ^ y;
    case VV_VEC_FLOAT_MIN: return float_holds(VV_FLOAT_LT, x, y, size) ? x : y;
    case VV_VEC_FLOAT_MAX: return float_holds(VV_FLOAT_GT, x, y, size) ? x : y;
    case VV_VEC_FLOAT_EQ: return mask_of(float_holds(VV_FLOAT_EQ, x, y, size));
    case VV_VEC_FLOAT_NE: return mask_of(float_holds(VV_FLOAT_NE, x, y, size));
    case VV_VEC_FLOAT_LT: return mask_of(float_holds(VV_FLOAT_LT, x, y, size));
    case VV_VEC_FLOAT_LE: return mask_of(float_holds(VV_FLOAT_LE, x, y, size));
    }
    abort();
}

static uint64_t converted_lane(const Operands *in, uint32_t lane) {
    uint64_t x = operand_lane(in, 0, lane);
    switch ((VvConvertOpcode)in->op->opcode) {
    case VV_VEC_INT_SIGNEXT: return (uint64_t)signed_lane(in, 0, lane);
    case VV_VEC_INT_ZEROEXT: return x;
    case VV_VEC_INT_TO_FLOAT: return scalar(VV_INT_TO_FLOAT, (uint64_t)signed_lane(in, 0, lane), 0);
    case VV_VEC_FLOAT_TO_INT: return truncated_lane(x, in->op->type.lane_bytes);
    case VV_VEC_SINGLE_TO_FLOAT: return scalar(VV_SINGLE_TO_FLOAT, x, 0);
    case VV_VEC_FLOAT_TO_SINGLE: return scalar(VV_FLOAT_TO_SINGLE, x, 0);
    }
    abort();
}

// Each 16 bytes of the result come from the same 16 bytes of the first operand, and then of the second.
// Narrowing a0..a7 and b0..b7 from 4 bytes to 2 gives a0..a3 b0..b3 a4..a7 b4..b7.
static int64_t lane_to_narrow(const Operands *in, uint32_t lane) {
    uint32_t run_lanes = 8 / in->op->type.lane_bytes;
    uint32_t run = lane / run_lanes;
    return signed_lane(in, run % 2, run / 2 * run_lanes + lane % run_lanes);
}

static uint64_t looked_up_lane(const Operands *in, uint32_t lane) {
    int64_t index = signed_lane(in, 0, lane);
    return index >= 0 && index % 16 < in->type[1].lanes ? operand_lane(in, 1, (uint32_t)index % 16) : 0;
}

static uint64_t permuted_lane(const Operands *in, uint32_t lane) {
    uint64_t index = operand_lane(in, 0, lane);
    uint32_t lanes = in->type[0].lanes;
    return operand_lane(in, index / lanes % 2 ? 2 : 1, (uint32_t)(index % lanes));
}

static uint64_t regrouped_lane(const Operands *in, uint32_t lane) {
    int64_t sum = 0;
    switch ((VvRegroupOpcode)in->op->opcode) {
    case VV_VEC_INT_NARROW_SAT: return clamp_signed(lane_to_narrow(in, lane), in->op->type.lane_bytes);
    case VV_VEC_UINT_NARROW_SAT: return clamp_unsigned(lane_to_narrow(in, lane), in->op->type.lane_bytes);
    case VV_VEC_LOOKUP: return looked_up_lane(in, lane);
    case VV_VEC_PERMUTE: return permuted_lane(in, lane);
    case VV_VEC_INT_DOT_PAIRS:
        for (uint32_t k = 2 * lane; k < 2 * lane + 2; k++)
            sum += signed_lane(in, 0, k) * signed_lane(in, 1, k);
        break;
    case VV_VEC_INT_DOT_BYTES:
        for (uint32_t k = 2 * lane; k < 2 * lane + 2; k++)
            sum += (int64_t)operand_lane(in, 0, k) * signed_lane(in, 1, k);
        return clamp_signed(sum, 2);
    case VV_VEC_UINT_SAD:
        for (uint32_t k = 8 * lane; k < 8 * lane + 8; k++)
            sum += abs(in->copy[0].value.bytes[k] - in->copy[1].value.bytes[k]);
        break;
    }
    return (uint64_t)sum;
}

static uint64_t packed_lane(const Operands *in, uint32_t lane) {
    uint32_t at = (uint32_t)in->op->imm[0];
    if (lane >= at && lane - at < in->op->imm[1])
        return operand_lane(in, 1, lane - at);
    return lane < in->type[0].lanes ? operand_lane(in, 0, lane) : 0;
}

static uint64_t shuffled_lane(const Operands *in, uint32_t lane) {
    if (in->op->lanes[lane] == VV_ZERO_LANE)
        return 0;
    uint32_t from = (uint8_t)in->op->lanes[lane];
    uint32_t lanes = in->type[0].lanes;
    return from < lanes ? operand_lane(in, 0, from) : operand_lane(in, 1, from - lanes);
}

static uint64_t top_bits(const Operands *in) {
    uint64_t bits = 0;
    for (uint32_t lane = 0; lane < in->type[0].lanes; lane++)
        bits |= (uint64_t)(signed_lane(in, 0, lane) < 0) << lane;
    return bits;
}

static uint64_t moved_lane(const Operands *in, uint32_t lane, const VvValue *values) {
    switch ((VvMoveOpcode)in->op->opcode) {
    case VV_VEC_I:
    case VV_VEC_F: return 0;
    case VV_VEC_EXPAND_I:
    case VV_VEC_EXPAND_F: return in->copy[0].value.words[0];
    case VV_VEC_BUILD: return values[in->op->args[lane]].words[0];
    case VV_VEC_PACK_I:
    case VV_VEC_PACK_F: return packed_lane(in, lane);
    case VV_VEC_UNPACK_I:
    case VV_VEC_UNPACK_F: return operand_lane(in, 0, (uint32_t)in->op->imm[0] + lane);
    case VV_VEC_SHUFFLE: return shuffled_lane(in, lane);
    case VV_VEC_BITCAST: return vv_lane(&in->copy[0].value, in->op->type.lane_bytes, lane);
    case VV_VEC_MASK_BITS: return top_bits(in);
    case VV_VEC_MASK_OF_BITS: return mask_of(in->copy[0].value.words[0] >> lane & 1);
    }
    abort();
}

// The lanes are written in ascending order, each as a word whose upper bytes are zero.
#define FOR_EACH_LANE(bits)                                                                                  \
    for (uint32_t lane = 0; lane < lanes; lane++)                                                            \
    memcpy((uint8_t *)&result + (size_t)lane * size, &(uint64_t){(bits) & mask}, sizeof mask)

static VvValue vector_result(const Operands *in, const VvValue *values) {
    Padded result = {0};
    uint32_t lanes = vv_lane_count(in->op->type);
    uint32_t size = in->op->type.lane_bytes;
    uint64_t mask = vv_byte_mask(size);
    switch (vv_op_class(in->op->opcode)) {
    case VV_CLASS_LANEWISE: FOR_EACH_LANE(lanewise_lane(in, lane)); break;
    case VV_CLASS_CONVERT: FOR_EACH_LANE(converted_lane(in, lane)); break;
    case VV_CLASS_REGROUP: FOR_EACH_LANE(regrouped_lane(in, lane)); break;
    default: FOR_EACH_LANE(moved_lane(in, lane, values)); break;
    }
    return result.value;
}

VvValue vv_evaluate(const VvTrace *trace, VvRef ref, const VvValue *values) {
    const VvOp *op = vv_op(trace, ref);
    if (vv_op_class(op->opcode) == VV_CLASS_LEAF)
        return (VvValue){{(uint64_t)op->imm[0]}};
    Operands in;
    in.op = op;
    VvRef spare = op->arg_count > 0 ? op->args[0] : ref;
    for (uint32_t k = 0; k < 3; k++) {
        VvRef arg = k < op->arg_count ? op->args[k] : spare;
        VvType type = vv_op(trace, arg)->type;
        in.copy[k] = (Padded){values[arg], 0};
        in.type[k] = type;
        in.stride[k] = vv_is_vector(type) ? type.lane_bytes : 0;
        in.mask[k] = vv_is_vector(type) ? vv_byte_mask(type.lane_bytes) : UINT64_MAX;
    }
    if (vv_op_is_vector(op->opcode))
        return vector_result(&in, values);
    uint64_t y = op->opcode == VV_INT_SIGNEXT ? (uint64_t)op->imm[0] : in.copy[1].value.words[0];
    return (VvValue){
        {vv_evaluate_scalar(op->opcode, in.copy[0].value.words[0], y, in.copy[2].value.words[0])}};
}
