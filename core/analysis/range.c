#include "analysis/range.h"

__extension__ typedef __int128 Wide;

static VvRange only(int64_t value) {
    return (VvRange){value, value};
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
    return (VvRange){VV_MIN(a.low, b.low), VV_MAX(a.high, b.high)};
}

// The range of the unwrapped result; false if 64 bits may not hold it, as for any operation but these three.
static bool exact_range(VvOpcode opcode, VvRange x, VvRange y, VvRange *result) {
    Wide low = (Wide)x.low + y.low;
    Wide high = (Wide)x.high + y.high;
    if (vv_is_difference(opcode)) {
        low = (Wide)x.low - y.high;
        high = (Wide)x.high - y.low;
    } else if (vv_op_table[opcode].twin == VV_VEC_INT_MUL) {
        Wide corners[] = {(Wide)x.low * y.high, (Wide)x.high * y.low, (Wide)x.high * y.high};
        low = high = (Wide)x.low * y.low;
        for (int k = 0; k < 3; k++) {
            low = VV_MIN(low, corners[k]);
            high = VV_MAX(high, corners[k]);
        }
    } else if (!vv_is_sum(opcode)) {
        high = (Wide)INT64_MAX + 1;
    }
    *result = (VvRange){(int64_t)low, (int64_t)high};
    return low >= INT64_MIN && high <= INT64_MAX;
}

bool vv_may_overflow(VvOpcode opcode, VvRange x, VvRange y) {
    VvRange unused;
    return !exact_range(opcode, x, y, &unused);
}

static VvRange wrapped_range(VvOpcode opcode, VvRange x, VvRange y) {
    VvRange result;
    return exact_range(opcode, x, y, &result) ? result : VV_ANY_VALUE;
}

static VvRange bitwise_range(VvOpcode opcode, VvRange x, VvRange y) {
    // `and` gives no more than an operand that is never negative.
    if (opcode == VV_INT_AND && x.low >= 0)
        return (VvRange){0, y.low >= 0 ? VV_MIN(x.high, y.high) : x.high};
    if (opcode == VV_INT_AND && y.low >= 0)
        return (VvRange){0, y.high};
    VvRange both = vv_range_union(x, y);
    int64_t widest = VV_MAX(VV_MAX(both.high, ~both.low), 0);
    int64_t ones = widest ? (int64_t)(UINT64_MAX >> __builtin_clzll((uint64_t)widest)) : 0;
    return (VvRange){both.low < 0 ? ~ones : 0, ones};
}

static VvRange shift_range(VvOpcode opcode, VvRange x, VvRange count) {
    bool is_known = count.low == count.high;
    int by = (int)(count.low & 63);
    if (opcode == VV_INT_LSHIFT)
        return is_known && by < 63 ? wrapped_range(VV_INT_MUL, x, only(INT64_C(1) << by)) : VV_ANY_VALUE;
    if (opcode == VV_UINT_RSHIFT && x.low < 0)
        return is_known && by ? (VvRange){0, (int64_t)(UINT64_MAX >> by)} : VV_ANY_VALUE;
    return is_known ? (VvRange){x.low >> by, x.high >> by} : vv_range_union(x, only(0));
}

static VvRange quotient_range(bool is_signed, VvRange x, VvRange y) {
    bool is_known = y.low == y.high && y.low != 0 && y.low != -1;
    if (!is_known || (!is_signed && (x.low < 0 || y.low < 0)))
        return VV_ANY_VALUE;
    return vv_range_union(only(x.low / y.low), only(x.high / y.low));
}

// A constant factor counts as unsigned.
static VvRange high_product_range(VvRange x, VvRange y) {
    if (x.low < 0 && y.low >= 0)
        return high_product_range(y, x);
    if (x.low < 0 || (y.low < 0 && y.low != y.high))
        return VV_ANY_VALUE;
    return (VvRange){(int64_t)((Wide)x.low * (uint64_t)y.low >> 64),
                     (int64_t)((Wide)x.high * (uint64_t)y.high >> 64)};
}

VvRange vv_range_of_op(const VvOp *op, const VvRange *operands) {
    if (op->opcode == VV_CONST && op->type.kind != VV_KIND_FLOAT)
        return only(op->imm[0]);
    VvRange x = operands[0];
    uint32_t bytes = (uint32_t)op->imm[0];
    // clang-format off
    switch ((VvScalarOpcode)op->opcode) {
    case VV_INT_ADD: case VV_INT_SUB: case VV_INT_MUL:
    case VV_INT_ADD_OVF: case VV_INT_SUB_OVF: case VV_INT_MUL_OVF: return wrapped_range(op->opcode, x, operands[1]);
    case VV_INT_NEG: return wrapped_range(VV_INT_SUB, only(0), x);
    case VV_INT_INVERT: return (VvRange){~x.high, ~x.low};
    case VV_INT_AND:
    case VV_INT_OR:
    case VV_INT_XOR: return bitwise_range(op->opcode, x, operands[1]);
    case VV_INT_LSHIFT:
    case VV_INT_RSHIFT:
    case VV_UINT_RSHIFT: return shift_range(op->opcode, x, operands[1]);
    case VV_INT_SIGNEXT: return vv_range_fits(x, bytes, true) ? x : vv_range_of_type(bytes, true);
    case VV_INT_FLOORDIV:
    case VV_UINT_FLOORDIV: return quotient_range(op->opcode == VV_INT_FLOORDIV, x, operands[1]);
    case VV_UINT_MUL_HIGH: return high_product_range(x, operands[1]);
    case VV_INT_POPCOUNT: case VV_INT_CLZ: case VV_INT_CTZ: return (VvRange){0, 64};
    case VV_INT_SELECT: return vv_range_union(operands[1], operands[2]);
    case VV_FLOAT_TO_SINGLE: return vv_range_of_type(4, false);
    case VV_INT_LT: case VV_INT_LE: case VV_INT_GT: case VV_INT_GE: case VV_INT_EQ: case VV_INT_NE:
    case VV_UINT_LT: case VV_UINT_LE: case VV_UINT_GT: case VV_UINT_GE: case VV_INT_IS_ZERO: case VV_INT_IS_TRUE:
    case VV_FLOAT_LT: case VV_FLOAT_LE: case VV_FLOAT_GT: case VV_FLOAT_GE: case VV_FLOAT_EQ: case VV_FLOAT_NE:
        return (VvRange){0, 1};
    // Any value is a right answer for these, and for every operation outside the family.
    case VV_INT_FORCE_GE_ZERO: case VV_SAME_AS_I: case VV_SAME_AS_F: case VV_SAME_AS_R:
    case VV_FLOAT_ADD: case VV_FLOAT_SUB: case VV_FLOAT_MUL: case VV_FLOAT_DIV:
    case VV_INT_MOD: case VV_FLOAT_FLOOR: case VV_FLOAT_CEIL: case VV_FLOAT_TRUNC: case VV_FLOAT_RINT:
    case VV_FLOAT_NEG: case VV_FLOAT_ABS: case VV_FLOAT_SQRT: case VV_FLOAT_SELECT:
    case VV_FLOAT_TO_INT: case VV_INT_TO_FLOAT: case VV_SINGLE_TO_FLOAT: case VV_FLOAT_TO_BITS: case VV_BITS_TO_FLOAT:
        break;
    }
    // clang-format on
    return VV_ANY_VALUE;
}

VvRange vv_range_of_choice(VvOpcode opcode, VvRange x, VvRange y) {
    bool orders_as_signed = x.low >= 0 && y.low >= 0;
    if (opcode == VV_VEC_INT_ABS)
        return x.low == INT64_MIN ? VV_ANY_VALUE : (VvRange){0, VV_MAX(-x.low, x.high)};
    if (opcode == VV_VEC_INT_MIN || (opcode == VV_VEC_UINT_MIN && orders_as_signed))
        return (VvRange){VV_MIN(x.low, y.low), VV_MIN(x.high, y.high)};
    if (opcode == VV_VEC_INT_MAX || (opcode == VV_VEC_UINT_MAX && orders_as_signed))
        return (VvRange){VV_MAX(x.low, y.low), VV_MAX(x.high, y.high)};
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
    return always || never ? only(always != comparison.negated) : (VvRange){0, 1};
}
