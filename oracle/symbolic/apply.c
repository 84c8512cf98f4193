// What each kind of term means, on words.
#include "oracle/symbolic/term.h"

#include <emmintrin.h>

static const uint64_t quiet_bit = UINT64_C(1) << 51;

static __m128d as_double(uint64_t bits) {
    return _mm_castsi128_pd(_mm_cvtsi64_si128((int64_t)bits));
}

static uint64_t as_bits(__m128d value) {
    return (uint64_t)_mm_cvtsi128_si64(_mm_castpd_si128(value));
}

static bool is_nan(uint64_t bits) {
    return (bits & ~VV_SIGN_BIT) > UINT64_C(0x7FF0000000000000);
}

static uint64_t apply_float(VvFloatOp op, uint64_t a, uint64_t b) {
    // A compiler may swap operands, so the choice between two NaNs is not left to it.
    bool has_two = vv_float_is_sum_or_product(op) || op == VV_FP_SUB || op == VV_FP_DIV;
    if (has_two && (is_nan(a) || is_nan(b)))
        return (is_nan(a) ? a : b) | quiet_bit;
    __m128d x = as_double(a);
    __m128d y = as_double(b);
    switch (op) {
    case VV_FP_ADD: return as_bits(_mm_add_sd(x, y));
    case VV_FP_MUL: return as_bits(_mm_mul_sd(x, y));
    case VV_FP_SUB: return as_bits(_mm_sub_sd(x, y));
    case VV_FP_DIV: return as_bits(_mm_div_sd(x, y));
    case VV_FP_LT: return as_bits(_mm_cmplt_sd(x, y)) & 1;
    case VV_FP_LE: return as_bits(_mm_cmple_sd(x, y)) & 1;
    case VV_FP_EQ: return as_bits(_mm_cmpeq_sd(x, y)) & 1;
    case VV_FP_SQRT: return as_bits(_mm_sqrt_sd(x, x));
    case VV_FP_FROM_INT: return as_bits(_mm_cvtsi64_sd(x, (int64_t)a));
    case VV_FP_TO_INT: return (uint64_t)_mm_cvttsd_si64(x);
    case VV_FP_FROM_SINGLE: return as_bits(_mm_cvtss_sd(x, _mm_castpd_ps(x)));
    case VV_FP_TO_SINGLE: return as_bits(_mm_castps_pd(_mm_cvtsd_ss(_mm_setzero_ps(), x)));
    }
    return 0;
}

static bool overflows(VvArithmetic op, int64_t a, int64_t b) {
    int64_t wrapped = 0;
    switch (op) {
    case VV_ARITHMETIC_ADD: return __builtin_add_overflow(a, b, &wrapped);
    case VV_ARITHMETIC_SUB: return __builtin_sub_overflow(a, b, &wrapped);
    case VV_ARITHMETIC_MUL: break;
    }
    return __builtin_mul_overflow(a, b, &wrapped);
}

static uint64_t overlay(const VvTerm *term, const uint64_t *args) {
    uint64_t result = 0;
    for (uint64_t k = 0; k < term->imm[0]; k++) {
        uint64_t stored = k - args[1];
        uint64_t byte = stored < term->imm[1] ? args[2] >> 8 * stored : args[0] >> 8 * k;
        result |= (byte & 0xFF) << 8 * k;
    }
    return result;
}

// One step of a term that takes any number of arguments.
static uint64_t combine(const VvTerm *term, uint64_t a, uint64_t b) {
    switch (term->kind) {
    case VV_TERM_PRODUCT: return a * b;
    case VV_TERM_AND: return a & b;
    case VV_TERM_OR: return a | b;
    case VV_TERM_XOR: return a ^ b;
    case VV_TERM_MIN: return vv_word_number(a, term->imm[0]) < vv_word_number(b, term->imm[0]) ? a : b;
    case VV_TERM_MAX: return vv_word_number(a, term->imm[0]) < vv_word_number(b, term->imm[0]) ? b : a;
    default: return apply_float((VvFloatOp)term->imm[0], a, b);
    }
}

static uint64_t combine_all(const VvTerm *term, const uint64_t *args) {
    uint64_t result = args[0];
    for (uint32_t k = 1; k < term->count; k++)
        result = combine(term, result, args[k]);
    return result;
}

static uint64_t linear(const VvTerm *term, const uint64_t *args) {
    uint64_t sum = term->imm[0];
    for (uint32_t k = 0; k < term->count; k++)
        sum += term->factors[k] * args[k];
    return sum;
}

uint64_t vv_term_apply(const VvTerm *term, const uint64_t *args) {
    switch (term->kind) {
    case VV_TERM_CONST: return term->imm[0];
    case VV_TERM_LINEAR: return linear(term, args);
    case VV_TERM_PRODUCT:
    case VV_TERM_AND:
    case VV_TERM_OR:
    case VV_TERM_XOR:
    case VV_TERM_MIN:
    case VV_TERM_MAX: return combine_all(term, args);
    case VV_TERM_ABS: return args[0] & VV_SIGN_BIT ? -args[0] : args[0];
    case VV_TERM_MUL_HIGH: return (uint64_t)((VvUnsignedWide)args[0] * args[1] >> 64);
    case VV_TERM_WRAP: return vv_word_extend(args[0], (uint32_t)term->imm[0], term->imm[1]);
    case VV_TERM_SHL: return args[0] << (args[1] & 63);
    case VV_TERM_LSHR: return args[0] >> (args[1] & 63);
    case VV_TERM_ASHR: return (uint64_t)((int64_t)args[0] >> (args[1] & 63));
    case VV_TERM_SELECT: return args[0] ? args[1] : args[2];
    case VV_TERM_IN: return vv_interval_has(vv_tested_range(term), args[0]);
    case VV_TERM_LESS: return vv_word_number(args[0], term->imm[0]) < vv_word_number(args[1], term->imm[0]);
    case VV_TERM_OVERFLOW: return overflows((VvArithmetic)term->imm[0], (int64_t)args[0], (int64_t)args[1]);
    case VV_TERM_OVERLAY: return overlay(term, args);
    case VV_TERM_FLOAT:
        return term->count == 1 ? apply_float((VvFloatOp)term->imm[0], args[0], 0) : combine_all(term, args);
    case VV_TERM_UNKNOWN:
    case VV_TERM_LOAD: break;
    }
    return 0;
}
