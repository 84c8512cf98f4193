// Scalar operations and guards.
#include "oracle/prove/semantics.h"

#include <assert.h>
#include <stdlib.h>

// A rounded float is its printed bits plus an error that depends on its serial number alone.
static VvTerm *constant(VvTerms *terms, const VvOp *op) {
    if (op->imm[1] == 0)
        return vv_sym_constant(terms, (uint64_t)op->imm[0]);
    return vv_sym_affine(terms, vv_sym_named_unknown(terms, (uint32_t)op->imm[1]), 1, (uint64_t)op->imm[0]);
}

static VvTerm *nearest_set_bit(VvTerms *terms, VvBitQuery query, VvTerm *x, uint64_t last_resort) {
    return vv_sym_set_bits(terms, query, vv_sym_or(terms, x, vv_sym_constant(terms, last_resort)));
}

// The bit at the far end stops the search, and zero counts that one too.
static VvTerm *count_zeros(VvTerms *terms, VvTerm *x, bool are_leading) {
    VvTerm *zeros = are_leading
                        ? vv_sym_affine(terms, nearest_set_bit(terms, VV_BITS_HIGHEST, x, 1), UINT64_MAX, 63)
                        : nearest_set_bit(terms, VV_BITS_LOWEST, x, VV_SIGN_BIT);
    return vv_sym_plus(terms, zeros, vv_sym_is_zero(terms, x));
}

VvTerm *vv_sym_divide(VvTerms *terms, VvOpcode opcode, VvTerm *x, VvTerm *y) {
    VvTerm *quotient = vv_sym_quotient(terms, x, y, opcode != VV_UINT_FLOORDIV);
    return opcode == VV_INT_MOD ? vv_sym_remainder(terms, x, y, quotient) : quotient;
}

VvTerm *vv_sym_division_faults(VvTerms *terms, VvTerm *x, VvTerm *y, bool is_signed) {
    VvTerm *by_zero = vv_sym_is_zero(terms, y);
    if (!is_signed)
        return by_zero;
    VvTerm *is_least = vv_sym_in_range(terms, x, (VvInterval){VV_SIGN_BIT, 0});
    return vv_sym_or(terms, by_zero,
                     vv_sym_and(terms, is_least, vv_sym_in_range(terms, y, (VvInterval){UINT64_MAX, 0})));
}

VvTerm *vv_sym_fault_of(VvTerms *terms, const VvOp *division, const VvSymbolic *values) {
    return vv_sym_division_faults(terms, values[division->args[0]].scalar, values[division->args[1]].scalar,
                                  division->opcode != VV_UINT_FLOORDIV);
}

static VvTerm *scalar(VvTerms *terms, const VvOp *op, VvTerm *x, VvTerm *y, VvTerm *z) {
    switch ((VvScalarOpcode)op->opcode) {
    case VV_INT_ADD:
    case VV_INT_ADD_OVF: return vv_sym_plus(terms, x, y);
    case VV_INT_SUB:
    case VV_INT_SUB_OVF: return vv_sym_minus(terms, x, y);
    case VV_INT_MUL:
    case VV_INT_MUL_OVF: return vv_sym_times(terms, x, y);
    case VV_INT_NEG: return vv_sym_affine(terms, x, UINT64_MAX, 0);
    case VV_INT_INVERT: return vv_sym_xor(terms, x, vv_sym_constant(terms, UINT64_MAX));
    case VV_INT_AND: return vv_sym_and(terms, x, y);
    case VV_INT_OR: return vv_sym_or(terms, x, y);
    case VV_INT_XOR: return vv_sym_xor(terms, x, y);
    case VV_INT_LSHIFT: return vv_sym_shift(terms, VV_TERM_SHL, x, y);
    case VV_INT_RSHIFT: return vv_sym_shift(terms, VV_TERM_ASHR, x, y);
    case VV_UINT_RSHIFT: return vv_sym_shift(terms, VV_TERM_LSHR, x, y);
    case VV_INT_SIGNEXT: return vv_sym_wrap(terms, x, 8 * (uint32_t)op->imm[0], true);
    case VV_UINT_MUL_HIGH: return vv_sym_mul_high(terms, x, y);
    case VV_INT_FLOORDIV:
    case VV_UINT_FLOORDIV:
    case VV_INT_MOD: return vv_sym_divide(terms, op->opcode, x, y);
    case VV_INT_POPCOUNT: return vv_sym_set_bits(terms, VV_BITS_COUNT, x);
    case VV_INT_CLZ: return count_zeros(terms, x, true);
    case VV_INT_CTZ: return count_zeros(terms, x, false);
    case VV_INT_FORCE_GE_ZERO: return vv_sym_max(terms, x, vv_sym_constant(terms, 0), true);
    case VV_INT_SELECT:
    case VV_FLOAT_SELECT: return vv_sym_select(terms, x, y, z);
    case VV_FLOAT_ADD: return vv_sym_float2(terms, VV_FP_ADD, x, y);
    case VV_FLOAT_SUB: return vv_sym_float2(terms, VV_FP_SUB, x, y);
    case VV_FLOAT_MUL: return vv_sym_float2(terms, VV_FP_MUL, x, y);
    case VV_FLOAT_DIV: return vv_sym_float2(terms, VV_FP_DIV, x, y);
    case VV_FLOAT_NEG: return vv_sym_xor(terms, x, vv_sym_constant(terms, VV_SIGN_BIT));
    case VV_FLOAT_ABS: return vv_sym_wrap(terms, x, 63, false);
    case VV_FLOAT_SQRT: return vv_sym_float1(terms, VV_FP_SQRT, x);
    case VV_FLOAT_FLOOR: return vv_sym_float1(terms, VV_FP_FLOOR, x);
    case VV_FLOAT_CEIL: return vv_sym_float1(terms, VV_FP_CEIL, x);
    case VV_FLOAT_TRUNC: return vv_sym_float1(terms, VV_FP_TRUNC, x);
    case VV_FLOAT_RINT: return vv_sym_float1(terms, VV_FP_RINT, x);
    case VV_FLOAT_TO_INT: return vv_sym_float1(terms, VV_FP_TO_INT, x);
    case VV_INT_TO_FLOAT: return vv_sym_float1(terms, VV_FP_FROM_INT, x);
    case VV_SINGLE_TO_FLOAT: return vv_sym_float1(terms, VV_FP_FROM_SINGLE, x);
    case VV_FLOAT_TO_SINGLE: return vv_sym_float1(terms, VV_FP_TO_SINGLE, x);
    case VV_FLOAT_TO_BITS:
    case VV_BITS_TO_FLOAT:
    case VV_SAME_AS_I:
    case VV_SAME_AS_F:
    case VV_SAME_AS_R: return x;
    case VV_INT_LT: return vv_sym_less(terms, x, y, true);
    case VV_INT_LE: return vv_sym_not(terms, vv_sym_less(terms, y, x, true));
    case VV_INT_GT: return vv_sym_less(terms, y, x, true);
    case VV_INT_GE: return vv_sym_not(terms, vv_sym_less(terms, x, y, true));
    case VV_INT_EQ: return vv_sym_equal(terms, x, y);
    case VV_INT_NE: return vv_sym_not(terms, vv_sym_equal(terms, x, y));
    case VV_UINT_LT: return vv_sym_less(terms, x, y, false);
    case VV_UINT_LE: return vv_sym_not(terms, vv_sym_less(terms, y, x, false));
    case VV_UINT_GT: return vv_sym_less(terms, y, x, false);
    case VV_UINT_GE: return vv_sym_not(terms, vv_sym_less(terms, x, y, false));
    case VV_INT_IS_ZERO: return vv_sym_is_zero(terms, x);
    case VV_INT_IS_TRUE: return vv_sym_is_nonzero(terms, x);
    case VV_FLOAT_LT: return vv_sym_float2(terms, VV_FP_LT, x, y);
    case VV_FLOAT_LE: return vv_sym_float2(terms, VV_FP_LE, x, y);
    case VV_FLOAT_GT: return vv_sym_float2(terms, VV_FP_LT, y, x);
    case VV_FLOAT_GE: return vv_sym_float2(terms, VV_FP_LE, y, x);
    case VV_FLOAT_EQ: return vv_sym_float2(terms, VV_FP_EQ, x, y);
    case VV_FLOAT_NE: return vv_sym_not(terms, vv_sym_float2(terms, VV_FP_EQ, x, y));
    }
    return NULL;
}

VvSymbolic vv_sym_compute(VvTerms *terms, const VvTrace *trace, VvRef ref, const VvSymbolic *values) {
    const VvOp *op = vv_op(trace, ref);
    if (vv_op_is_vector(op->opcode))
        return vv_sym_compute_vector(terms, trace, op, values);
    VvTerm *args[3] = {0};
    for (uint32_t k = 0; k < op->arg_count && k < 3; k++)
        args[k] = values[op->args[k]].scalar;
    VvTerm *result =
        op->opcode == VV_CONST ? constant(terms, op) : scalar(terms, op, args[0], args[1], args[2]);
    assert(result && vv_op_only_computes(op->opcode) && "a term is all that the operation gives");
    return (VvSymbolic){.scalar = result};
}

VvArithmetic vv_arithmetic_of(VvOpcode opcode) {
    if (opcode == VV_INT_MUL || opcode == VV_INT_MUL_OVF)
        return VV_ARITHMETIC_MUL;
    assert(vv_is_sum(opcode) || vv_is_difference(opcode));
    return vv_is_sum(opcode) ? VV_ARITHMETIC_ADD : VV_ARITHMETIC_SUB;
}

VvTerm *vv_sym_overflow_flag(VvTerms *terms, const VvOp *op, const VvSymbolic *values) {
    return vv_sym_overflows(terms, vv_arithmetic_of(op->opcode), values[op->args[0]].scalar,
                            values[op->args[1]].scalar);
}

static VvTerm *all_lanes(VvTerms *terms, VvType type, VvSymbolic value, bool nonzero) {
    VvTerm *each[VV_MAX_VECTOR_BYTES];
    for (uint32_t k = 0; k < type.lanes; k++) {
        VvTerm *lane =
            vv_sym_wrap(terms, vv_sym_lane(terms, value, type.lane_bytes, k), 8U * type.lane_bytes, false);
        each[k] = nonzero ? vv_sym_is_nonzero(terms, lane) : vv_sym_is_zero(terms, lane);
    }
    return vv_sym_bitwise(terms, VV_TERM_AND, each, type.lanes);
}

// A class begins with its own number, and the number after the last of its subclasses.
static VvTerm *is_subclass(VvTerms *terms, VvTerm *class, VvTerm *wanted, VvGuardSteps steps) {
    VvTerm *number = steps.load_word(steps.context, class);
    VvTerm *low = steps.load_word(steps.context, wanted);
    VvTerm *high = steps.load_word(steps.context, vv_sym_affine(terms, wanted, 1, 8));
    steps.require(steps.context, vv_sym_not(terms, vv_sym_less(terms, number, low, true)));
    return vv_sym_less(terms, number, high, true);
}

// Takes every step but the guard's last test, and returns the condition of that.
static VvTerm *last_test(VvTerms *terms, const VvTrace *trace, const VvOp *op, const VvSymbolic *values,
                         VvGuardSteps steps) {
    VvTerm *x = op->arg_count > 0 ? values[op->args[0]].scalar : NULL;
    VvTerm *y = op->arg_count > 1 ? values[op->args[1]].scalar : NULL;
    switch ((VvGuardOpcode)op->opcode) {
    case VV_GUARD_NOT_INVALIDATED: return vv_sym_constant(terms, 1);
    case VV_GUARD_TRUE:
    case VV_GUARD_NONNULL: return vv_sym_is_nonzero(terms, x);
    case VV_GUARD_FALSE:
    case VV_GUARD_ISNULL: return vv_sym_is_zero(terms, x);
    case VV_GUARD_VALUE: return vv_sym_equal(terms, x, y);
    case VV_GUARD_NO_OVERFLOW:
        return vv_sym_not(terms, vv_sym_overflow_flag(terms, vv_op(trace, op->args[0]), values));
    case VV_GUARD_OVERFLOW: return vv_sym_overflow_flag(terms, vv_op(trace, op->args[0]), values);
    case VV_GUARD_CLASS: return vv_sym_equal(terms, steps.load_word(steps.context, x), y);
    case VV_GUARD_NONNULL_CLASS:
        steps.require(steps.context, vv_sym_is_nonzero(terms, x));
        return vv_sym_equal(terms, steps.load_word(steps.context, x), y);
    case VV_GUARD_SUBCLASS: return is_subclass(terms, steps.load_word(steps.context, x), y, steps);
    case VV_VEC_GUARD_TRUE:
        return all_lanes(terms, vv_op(trace, op->args[0])->type, values[op->args[0]], true);
    case VV_VEC_GUARD_FALSE:
        return all_lanes(terms, vv_op(trace, op->args[0])->type, values[op->args[0]], false);
    }
    abort();
}

void vv_sym_guard(VvTerms *terms, const VvTrace *trace, const VvOp *op, const VvSymbolic *values,
                  VvGuardSteps steps) {
    steps.require(steps.context, last_test(terms, trace, op, values, steps));
}
