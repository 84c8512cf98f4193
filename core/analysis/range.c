#include "analysis/range.h"

__extension__ typedef __int128 Wide;

static int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

VvRange vv_range_of_type(uint32_t bytes, bool is_signed) {
    if (bytes == 8)
        return VV_ANY_VALUE;
    int64_t half = INT64_C(1) << (8 * bytes - 1);
    return is_signed ? (VvRange){-half, half - 1} : (VvRange){0, 2 * half - 1};
}

bool vv_range_fits(VvRange range, uint32_t bytes, bool is_signed) {
    VvRange type = vv_range_of_type(bytes, is_signed);
    return range.low >= type.low && range.high <= type.high;
}

VvIntType vv_range_type(VvRange range) {
    uint8_t bytes = 1;
    while (!vv_range_fits(range, bytes, true) && !vv_range_fits(range, bytes, false))
        bytes = (uint8_t)(2 * bytes);
    return (VvIntType){bytes, vv_range_fits(range, bytes, true)};
}

VvRange vv_range_union(VvRange a, VvRange b) {
    return (VvRange){smaller(a.low, b.low), larger(a.high, b.high)};
}

// The range of the unwrapped result; false if 64 bits do not hold it.
static bool exact_range(VvOpcode opcode, VvRange x, VvRange y, VvRange *result) {
    Wide low = (Wide)x.low + y.low;
    Wide high = (Wide)x.high + y.high;
    if (opcode == VV_INT_SUB || opcode == VV_INT_SUB_OVF) {
        low = (Wide)x.low - y.high;
        high = (Wide)x.high - y.low;
    } else if (opcode == VV_INT_MUL || opcode == VV_INT_MUL_OVF) {
        Wide corners[] = {(Wide)x.low * y.high, (Wide)x.high * y.low, (Wide)x.high * y.high};
        low = high = (Wide)x.low * y.low;
        for (int k = 0; k < 3; k++) {
            low = corners[k] < low ? corners[k] : low;
            high = corners[k] > high ? corners[k] : high;
        }
    }
    bool fits = low >= INT64_MIN && high <= INT64_MAX;
    *result = fits ? (VvRange){(int64_t)low, (int64_t)high} : VV_ANY_VALUE;
    return fits;
}

bool vv_may_overflow(VvOpcode opcode, VvRange x, VvRange y) {
    VvRange unused;
    return !exact_range(opcode, x, y, &unused);
}

static VvRange wrapped_range(VvOpcode opcode, VvRange x, VvRange y) {
    VvRange result;
    exact_range(opcode, x, y, &result);
    return result;
}

static VvRange bitwise_range(VvOpcode opcode, VvRange x, VvRange y) {
    if (opcode == VV_INT_AND && (x.low >= 0 || y.low >= 0))
        return (VvRange){0, smaller(x.low >= 0 ? x.high : INT64_MAX, y.low >= 0 ? y.high : INT64_MAX)};
    VvRange both = vv_range_union(x, y);
    int64_t widest = larger(larger(both.high, ~both.low), 0);
    int64_t ones = widest ? (int64_t)(UINT64_MAX >> __builtin_clzll((uint64_t)widest)) : 0;
    return (VvRange){both.low < 0 ? ~ones : 0, ones};
}

static VvRange shift_range(VvOpcode opcode, VvRange x, VvRange count) {
    bool is_known = count.low == count.high;
    int by = (int)(count.low & 63);
    if (opcode == VV_INT_LSHIFT)
        return is_known && by < 63
                   ? wrapped_range(VV_INT_MUL, x, (VvRange){INT64_C(1) << by, INT64_C(1) << by})
                   : VV_ANY_VALUE;
    if (opcode == VV_UINT_RSHIFT && x.low < 0)
        return is_known && by ? (VvRange){0, (int64_t)(UINT64_MAX >> by)} : VV_ANY_VALUE;
    return is_known ? (VvRange){x.low >> by, x.high >> by} : vv_range_union(x, (VvRange){0, 0});
}

VvRange vv_range_of_op(const VvOp *op, const VvRange *operands) {
    VvOpcode opcode = op->opcode;
    VvRange x = operands[0];
    if (op->type.kind == VV_KIND_FLOAT)
        return VV_ANY_VALUE;
    if (opcode == VV_CONST)
        return (VvRange){op->imm[0], op->imm[0]};
    if (opcode == VV_INT_ADD || opcode == VV_INT_SUB || opcode == VV_INT_MUL ||
        vv_op_class(opcode) == VV_CLASS_OVERFLOW)
        return wrapped_range(opcode, x, operands[1]);
    if (opcode == VV_INT_NEG)
        return wrapped_range(VV_INT_SUB, (VvRange){0, 0}, x);
    if (opcode == VV_INT_INVERT)
        return (VvRange){~x.high, ~x.low};
    if (opcode == VV_INT_AND || opcode == VV_INT_OR || opcode == VV_INT_XOR)
        return bitwise_range(opcode, x, operands[1]);
    if (opcode == VV_INT_LSHIFT || opcode == VV_INT_RSHIFT || opcode == VV_UINT_RSHIFT)
        return shift_range(opcode, x, operands[1]);
    if (opcode == VV_INT_SIGNEXT)
        return vv_range_fits(x, (uint32_t)op->imm[0], true) ? x
                                                            : vv_range_of_type((uint32_t)op->imm[0], true);
    if (opcode == VV_INT_SELECT)
        return vv_range_union(operands[1], operands[2]);
    return opcode == VV_FLOAT_TO_SINGLE ? vv_range_of_type(4, false) : VV_ANY_VALUE;
}

VvRange vv_range_of_choice(VvOpcode opcode, VvRange x, VvRange y) {
    bool orders_as_signed = x.low >= 0 && y.low >= 0;
    if (opcode == VV_VEC_INT_ABS)
        return x.low == INT64_MIN ? VV_ANY_VALUE : (VvRange){0, larger(-x.low, x.high)};
    if (opcode == VV_VEC_INT_MIN || (opcode == VV_VEC_UINT_MIN && orders_as_signed))
        return (VvRange){smaller(x.low, y.low), smaller(x.high, y.high)};
    if (opcode == VV_VEC_INT_MAX || (opcode == VV_VEC_UINT_MAX && orders_as_signed))
        return (VvRange){larger(x.low, y.low), larger(x.high, y.high)};
    return vv_range_union(x, y);
}

VvRange vv_range_of_comparison(VvComparison comparison, VvRange x, VvRange y) {
    VvRelation relation = comparison.relation;
    bool is_ordered = relation == VV_LESS || (relation == VV_BELOW && x.low >= 0 && y.low >= 0);
    bool always = is_ordered && x.high < y.low;
    bool never = is_ordered && x.low >= y.high;
    if (relation == VV_EQUAL) {
        always = comparison.x == comparison.y || (x.low == y.high && x.high == y.low);
        never = x.high < y.low || y.high < x.low;
    }
    int64_t answer = always != comparison.negated;
    return always || never ? (VvRange){answer, answer} : (VvRange){0, 1};
}
