#include "oracle/kernel/formula_floats.h"

#include "oracle/kernel/formula.h"

#include <stdlib.h>

enum { DOUBLE_BITS = 64, SINGLE_BITS = 32, DOUBLE_FRACTION = 52, SINGLE_FRACTION = 23 };
static const uint64_t quiet_bit = UINT64_C(1) << (DOUBLE_FRACTION - 1);
static const uint64_t invalid = UINT64_C(0xFFF8000000000000);

static Z3_ast number(Z3_context z3, uint64_t value, uint32_t bits) {
    return vv_z3_number(z3, value, Z3_mk_bv_sort(z3, bits));
}

static Z3_ast as_double(Z3_context z3, Z3_ast bits) {
    return Z3_mk_fpa_to_fp_bv(z3, bits, Z3_mk_fpa_sort_double(z3));
}

static Z3_ast as_single(Z3_context z3, Z3_ast word) {
    return Z3_mk_fpa_to_fp_bv(z3, Z3_mk_extract(z3, SINGLE_BITS - 1, 0, word), Z3_mk_fpa_sort_single(z3));
}

// That `result`, read as the float `read`, is `value`; or is `nan` if that is no number.
static Z3_ast gives(Z3_context z3, Z3_ast result, Z3_ast read, Z3_ast value, Z3_ast nan) {
    return Z3_mk_ite(z3, Z3_mk_fpa_is_nan(z3, value), Z3_mk_eq(z3, result, nan), Z3_mk_eq(z3, read, value));
}

static Z3_ast quieted_or(Z3_context z3, Z3_ast operand, Z3_ast otherwise) {
    return Z3_mk_ite(z3, Z3_mk_fpa_is_nan(z3, as_double(z3, operand)),
                     Z3_mk_bvor(z3, operand, number(z3, quiet_bit, DOUBLE_BITS)), otherwise);
}

// A converted NaN is quiet, and keeps its sign and the top of its payload.
static Z3_ast widens(Z3_context z3, Z3_ast x, Z3_ast result) {
    Z3_ast sign = Z3_mk_extract(z3, SINGLE_BITS - 1, SINGLE_BITS - 1, x);
    Z3_ast payload = Z3_mk_concat(z3, Z3_mk_extract(z3, SINGLE_FRACTION - 2, 0, x),
                                  number(z3, 0, DOUBLE_FRACTION - SINGLE_FRACTION));
    Z3_ast nan = Z3_mk_concat(z3, sign, Z3_mk_concat(z3, number(z3, 0xFFF, 12), payload));
    Z3_ast value = Z3_mk_fpa_to_fp_float(z3, Z3_mk_fpa_rne(z3), as_single(z3, x), Z3_mk_fpa_sort_double(z3));
    return gives(z3, result, as_double(z3, result), value, nan);
}

static Z3_ast narrows(Z3_context z3, Z3_ast x, Z3_ast result) {
    Z3_ast sign = Z3_mk_extract(z3, DOUBLE_BITS - 1, DOUBLE_BITS - 1, x);
    Z3_ast payload = Z3_mk_extract(z3, DOUBLE_FRACTION - 2, DOUBLE_FRACTION - SINGLE_FRACTION, x);
    Z3_ast nan = Z3_mk_concat(z3, sign, Z3_mk_concat(z3, number(z3, 0x1FF, 9), payload));
    Z3_ast value = Z3_mk_fpa_to_fp_float(z3, Z3_mk_fpa_rne(z3), as_double(z3, x), Z3_mk_fpa_sort_single(z3));
    Z3_ast parts[] = {
        gives(z3, Z3_mk_extract(z3, SINGLE_BITS - 1, 0, result), as_single(z3, result), value, nan),
        Z3_mk_eq(z3, Z3_mk_extract(z3, DOUBLE_BITS - 1, SINGLE_BITS, result), number(z3, 0, SINGLE_BITS))};
    return Z3_mk_and(z3, 2, parts);
}

// -2^63 itself is what every double out of range gives.
static Z3_ast truncated(Z3_context z3, Z3_ast value) {
    Z3_ast limit = as_double(z3, number(z3, UINT64_C(0x43E0000000000000), DOUBLE_BITS));
    return Z3_mk_ite(z3, Z3_mk_fpa_lt(z3, Z3_mk_fpa_abs(z3, value), limit),
                     Z3_mk_fpa_to_sbv(z3, Z3_mk_fpa_rtz(z3), value, DOUBLE_BITS),
                     number(z3, VV_SIGN_BIT, DOUBLE_BITS));
}

static Z3_ast tells(Z3_context z3, Z3_ast result, Z3_ast truth) {
    return Z3_mk_eq(z3, result, Z3_mk_ite(z3, truth, number(z3, 1, DOUBLE_BITS), number(z3, 0, DOUBLE_BITS)));
}

Z3_ast vv_is_float_result(Z3_context z3, VvFloatOp op, Z3_ast x, Z3_ast y, Z3_ast result) {
    Z3_ast nearest = Z3_mk_fpa_rne(z3);
    Z3_ast a = as_double(z3, x);
    Z3_ast b = y ? as_double(z3, y) : NULL;
    Z3_ast value = NULL;
    switch (op) {
    case VV_FP_ADD: value = Z3_mk_fpa_add(z3, nearest, a, b); break;
    case VV_FP_MUL: value = Z3_mk_fpa_mul(z3, nearest, a, b); break;
    case VV_FP_SUB: value = Z3_mk_fpa_sub(z3, nearest, a, b); break;
    case VV_FP_DIV: value = Z3_mk_fpa_div(z3, nearest, a, b); break;
    case VV_FP_SQRT: value = Z3_mk_fpa_sqrt(z3, nearest, a); break;
    case VV_FP_RINT: value = Z3_mk_fpa_round_to_integral(z3, nearest, a); break;
    case VV_FP_FLOOR: value = Z3_mk_fpa_round_to_integral(z3, Z3_mk_fpa_rtn(z3), a); break;
    case VV_FP_CEIL: value = Z3_mk_fpa_round_to_integral(z3, Z3_mk_fpa_rtp(z3), a); break;
    case VV_FP_TRUNC: value = Z3_mk_fpa_round_to_integral(z3, Z3_mk_fpa_rtz(z3), a); break;
    case VV_FP_FROM_INT: value = Z3_mk_fpa_to_fp_signed(z3, nearest, x, Z3_mk_fpa_sort_double(z3)); break;
    case VV_FP_LT: return tells(z3, result, Z3_mk_fpa_lt(z3, a, b));
    case VV_FP_LE: return tells(z3, result, Z3_mk_fpa_leq(z3, a, b));
    case VV_FP_EQ: return tells(z3, result, Z3_mk_fpa_eq(z3, a, b));
    case VV_FP_TO_INT: return Z3_mk_eq(z3, result, truncated(z3, a));
    case VV_FP_FROM_SINGLE: return widens(z3, x, result);
    case VV_FP_TO_SINGLE: return narrows(z3, x, result);
    case VV_FP_SUM:
    case VV_FP_PRODUCT: abort();
    }
    Z3_ast nan = number(z3, invalid, DOUBLE_BITS);
    return gives(z3, result, as_double(z3, result), value,
                 quieted_or(z3, x, y ? quieted_or(z3, y, nan) : nan));
}
