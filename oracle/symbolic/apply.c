// What each kind of term means, on words.
#include "oracle/kernel/laws.h"
#include "oracle/symbolic/table.h"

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

static uint64_t quotient(uint64_t x, uint64_t y, bool is_signed) {
    return y ? (uint64_t)(vv_word_number(x, is_signed) / vv_word_number(y, is_signed)) : VV_SIGN_BIT;
}

static int set_bits(VvBitQuery query, uint64_t x) {
    if (query == VV_BITS_COUNT || x == 0)
        return __builtin_popcountll(x);
    return query == VV_BITS_HIGHEST ? 63 - __builtin_clzll(x) : __builtin_ctzll(x);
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
    default: return vv_apply_float((VvFloatOp)term->imm[0], a, b);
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
    case VV_TERM_QUOTIENT: return quotient(args[0], args[1], term->imm[0]);
    case VV_TERM_SET_BITS: return (uint64_t)set_bits((VvBitQuery)term->imm[0], args[0]);
    case VV_TERM_WRAP: return vv_word_extend(args[0], (uint32_t)term->imm[0], term->imm[1]);
    case VV_TERM_SHL: return args[0] << (args[1] & 63);
    case VV_TERM_LSHR: return args[0] >> (args[1] & 63);
    case VV_TERM_ASHR: return (uint64_t)((int64_t)args[0] >> (args[1] & 63));
    case VV_TERM_SELECT: return args[0] ? args[1] : args[2];
    case VV_TERM_PICK: return args[1 + VV_MIN(args[0], term->count - 2)];
    case VV_TERM_IN: return vv_interval_has(vv_tested_range(term), args[0]);
    case VV_TERM_LESS: return vv_word_number(args[0], term->imm[0]) < vv_word_number(args[1], term->imm[0]);
    case VV_TERM_OVERFLOW: return overflows((VvArithmetic)term->imm[0], (int64_t)args[0], (int64_t)args[1]);
    case VV_TERM_OVERLAY: return overlay(term, args);
    case VV_TERM_FLOAT:
        return term->count == 1 ? vv_apply_float((VvFloatOp)term->imm[0], args[0], 0)
                                : combine_all(term, args);
    case VV_TERM_UNKNOWN:
    case VV_TERM_LOAD: break;
    }
    return 0;
}
