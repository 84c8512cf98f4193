// Scalar operations. Every NaN result is spelled out, so that none depends on how this file is compiled.
#include "oracle/run/eval.h"

#include <math.h>
#include <stdlib.h>

static const uint64_t QUIET_BIT = UINT64_C(1) << 51;
static const uint64_t INVALID_RESULT = UINT64_C(0xFFF8000000000000);
static const uint64_t EXPONENT = UINT64_C(0x7FF0000000000000);
static const uint64_t SINGLE_EXPONENT = 0x7F800000;
static const uint64_t SINGLE_FRACTION = 0x007FFFFF;
static const uint64_t SINGLE_QUIET_BIT = 0x00400000;
enum { EXTRA_FRACTION_BITS = 52 - 23 };

static bool is_nan(uint64_t bits) {
    return (bits & ~VV_SIGN_BIT) > EXPONENT;
}

static uint64_t arithmetic_result(uint64_t x, uint64_t y, double result) {
    if (!isnan(result))
        return vv_double_bits(result);
    if (is_nan(x))
        return x | QUIET_BIT;
    return is_nan(y) ? y | QUIET_BIT : INVALID_RESULT;
}

static uint64_t single_to_double(uint64_t x) {
    if (!isnan(vv_as_single(x)))
        return vv_double_bits(vv_as_single(x));
    return (x >> 31 << 63) | EXPONENT | QUIET_BIT | (x & SINGLE_FRACTION) << EXTRA_FRACTION_BITS;
}

static uint64_t double_to_single(uint64_t x) {
    if (!is_nan(x))
        return vv_single_bits((float)vv_as_double(x));
    return (x >> 63 << 31) | SINGLE_EXPONENT | SINGLE_QUIET_BIT |
           (x >> EXTRA_FRACTION_BITS & SINGLE_FRACTION);
}

static uint64_t double_to_int(double x) {
    return x >= -0x1p63 && x < 0x1p63 ? (uint64_t)(int64_t)x : VV_SIGN_BIT;
}

bool vv_division_faults(VvOpcode opcode, uint64_t x, uint64_t y) {
    return y == 0 || (opcode != VV_UINT_FLOORDIV && x == VV_SIGN_BIT && y == UINT64_MAX);
}

static uint64_t quotient(VvOpcode opcode, uint64_t x, uint64_t y) {
    if (vv_division_faults(opcode, x, y))
        return VV_SIGN_BIT;
    return opcode == VV_UINT_FLOORDIV ? x / y : (uint64_t)((int64_t)x / (int64_t)y);
}

uint64_t vv_evaluate_scalar(VvOpcode opcode, uint64_t x, uint64_t y, uint64_t z) {
    double a = vv_as_double(x);
    double b = vv_as_double(y);
    switch ((VvScalarOpcode)opcode) {
    case VV_INT_ADD:
    case VV_INT_ADD_OVF: return x + y;
    case VV_INT_SUB:
    case VV_INT_SUB_OVF: return x - y;
    case VV_INT_MUL:
    case VV_INT_MUL_OVF: return x * y;
    case VV_INT_NEG: return 0 - x;
    case VV_INT_AND: return x & y;
    case VV_INT_OR: return x | y;
    case VV_INT_XOR: return x ^ y;
    case VV_INT_INVERT: return ~x;
    case VV_INT_LSHIFT: return x << (y % 64);
    case VV_INT_RSHIFT: return (uint64_t)((int64_t)x >> (y % 64));
    case VV_UINT_RSHIFT: return x >> (y % 64);
    case VV_INT_SIGNEXT: return (uint64_t)vv_sign_extend(x, (uint32_t)y);
    case VV_UINT_MUL_HIGH: return (uint64_t)((__uint128_t)x * y >> 64);
    case VV_INT_FLOORDIV:
    case VV_UINT_FLOORDIV: return quotient(opcode, x, y);
    case VV_INT_MOD: return x - quotient(opcode, x, y) * y;
    case VV_INT_POPCOUNT: return (uint64_t)__builtin_popcountll(x);
    case VV_INT_CLZ: return x ? (uint64_t)__builtin_clzll(x) : 64;
    case VV_INT_CTZ: return x ? (uint64_t)__builtin_ctzll(x) : 64;
    case VV_INT_FORCE_GE_ZERO: return x & VV_SIGN_BIT ? 0 : x;
    case VV_INT_SELECT:
    case VV_FLOAT_SELECT: return x ? y : z;
    case VV_INT_LT: return (int64_t)x < (int64_t)y;
    case VV_INT_LE: return (int64_t)x <= (int64_t)y;
    case VV_INT_GT: return (int64_t)x > (int64_t)y;
    case VV_INT_GE: return (int64_t)x >= (int64_t)y;
    case VV_INT_EQ: return x == y;
    case VV_INT_NE: return x != y;
    case VV_UINT_LT: return x < y;
    case VV_UINT_LE: return x <= y;
    case VV_UINT_GT: return x > y;
    case VV_UINT_GE: return x >= y;
    case VV_INT_IS_ZERO: return x == 0;
    case VV_INT_IS_TRUE: return x != 0;
    case VV_FLOAT_TO_BITS:
    case VV_BITS_TO_FLOAT:
    case VV_SAME_AS_I:
    case VV_SAME_AS_F:
    case VV_SAME_AS_R: return x;
    case VV_FLOAT_ADD: return arithmetic_result(x, y, a + b);
    case VV_FLOAT_SUB: return arithmetic_result(x, y, a - b);
    case VV_FLOAT_MUL: return arithmetic_result(x, y, a * b);
    case VV_FLOAT_DIV: return arithmetic_result(x, y, a / b);
    case VV_FLOAT_SQRT: return arithmetic_result(x, x, a < 0 ? NAN : sqrt(a));
    case VV_FLOAT_FLOOR: return arithmetic_result(x, x, floor(a));
    case VV_FLOAT_CEIL: return arithmetic_result(x, x, ceil(a));
    case VV_FLOAT_TRUNC: return arithmetic_result(x, x, trunc(a));
    case VV_FLOAT_RINT: return arithmetic_result(x, x, rint(a));
    case VV_FLOAT_NEG: return x ^ VV_SIGN_BIT;
    case VV_FLOAT_ABS: return x & ~VV_SIGN_BIT;
    case VV_FLOAT_LT: return a < b;
    case VV_FLOAT_LE: return a <= b;
    case VV_FLOAT_GT: return a > b;
    case VV_FLOAT_GE: return a >= b;
    case VV_FLOAT_EQ: return a == b;
    case VV_FLOAT_NE: return a != b;
    case VV_FLOAT_TO_INT: return double_to_int(a);
    case VV_INT_TO_FLOAT: return vv_double_bits((double)(int64_t)x);
    case VV_SINGLE_TO_FLOAT: return single_to_double(x);
    case VV_FLOAT_TO_SINGLE: return double_to_single(x);
    }
    abort();
}

bool vv_overflows(VvOpcode opcode, uint64_t x, uint64_t y) {
    int64_t result = 0;
    if (vv_is_sum(opcode))
        return __builtin_add_overflow((int64_t)x, (int64_t)y, &result);
    if (vv_is_difference(opcode))
        return __builtin_sub_overflow((int64_t)x, (int64_t)y, &result);
    return __builtin_mul_overflow((int64_t)x, (int64_t)y, &result);
}

static uint32_t count_zero_lanes(const VvValue *value, VvType type) {
    uint32_t zeros = 0;
    for (uint32_t lane = 0; lane < type.lanes; lane++)
        zeros += vv_lane(value, type.lane_bytes, lane) == 0;
    return zeros;
}

bool vv_guard_passes(const VvTrace *trace, const VvOp *guard, const VvValue *values) {
    VvRef operand = guard->arg_count > 0 ? guard->args[0] : 0;
    const VvOp *tested = vv_op(trace, operand);
    const VvValue *value = &values[operand];
    switch ((VvGuardOpcode)guard->opcode) {
    case VV_GUARD_NOT_INVALIDATED: return true;
    case VV_GUARD_TRUE:
    case VV_GUARD_NONNULL: return value->words[0] != 0;
    case VV_GUARD_FALSE:
    case VV_GUARD_ISNULL: return value->words[0] == 0;
    case VV_GUARD_VALUE: return value->words[0] == values[guard->args[1]].words[0];
    case VV_GUARD_NO_OVERFLOW:
    case VV_GUARD_OVERFLOW:
        return vv_overflows(tested->opcode, values[tested->args[0]].words[0],
                            values[tested->args[1]].words[0]) == (guard->opcode == VV_GUARD_OVERFLOW);
    case VV_VEC_GUARD_TRUE: return count_zero_lanes(value, tested->type) == 0;
    case VV_VEC_GUARD_FALSE: return count_zero_lanes(value, tested->type) == tested->type.lanes;
    case VV_GUARD_CLASS:
    case VV_GUARD_NONNULL_CLASS:
    case VV_GUARD_SUBCLASS: break;
    }
    abort();
}
