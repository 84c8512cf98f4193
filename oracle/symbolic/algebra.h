/* How a proof makes terms. Each constructor says what it wants as a raw term, lets the rules of rewrite.h
 * give any term for it, and records the step that the two are equal. So this file is trusted, and the rules
 * are not. */
#ifndef VV_ORACLE_SYMBOLIC_ALGEBRA_H
#define VV_ORACLE_SYMBOLIC_ALGEBRA_H

#include "oracle/kernel/laws.h"
#include "oracle/symbolic/table.h"

// A term that equals the one with the kind, immediates, arguments and factors of `shape`.
VvTerm *vv_sym_make(VvTerms *terms, const VvTerm *shape);
#define VV_MAKE(terms, ...) vv_sym_make((terms), &(VvTerm){__VA_ARGS__})

static inline VvTerm *vv_sym_constant(VvTerms *terms, uint64_t value) {
    return VV_MAKE(terms, .kind = VV_TERM_CONST, .imm = {value});
}
// A new unknown, zero-extended from `bits`.
static inline VvTerm *vv_sym_unknown(VvTerms *terms, uint32_t bits) {
    return VV_MAKE(terms, .kind = VV_TERM_UNKNOWN, .imm = {bits, terms->unknowns++});
}
// The unknown that this name always gives.
static inline VvTerm *vv_sym_named_unknown(VvTerms *terms, uint32_t name) {
    return VV_MAKE(terms, .kind = VV_TERM_UNKNOWN, .imm = {64, VV_SIGN_BIT | name});
}
static inline VvTerm *vv_sym_first_memory(VvTerms *terms, uint32_t space, VvTerm *address, uint32_t bytes) {
    return VV_MAKE(terms, .kind = VV_TERM_LOAD, .count = 1, .args = &address,
                   .imm = {UINT64_C(8) * bytes, space});
}

// Arithmetic.

static inline VvTerm *vv_sym_linear(VvTerms *terms, uint64_t constant, VvTerm *const *args,
                                    const uint64_t *factors, uint32_t count) {
    return VV_MAKE(terms, .kind = VV_TERM_LINEAR, .count = count, .imm = {constant}, .args = args,
                   .factors = factors);
}
// factor * x + constant
static inline VvTerm *vv_sym_affine(VvTerms *terms, VvTerm *x, uint64_t factor, uint64_t constant) {
    return factor == 1 && constant == 0 ? x : vv_sym_linear(terms, constant, &x, &factor, 1);
}
static inline VvTerm *vv_sym_plus(VvTerms *terms, VvTerm *a, VvTerm *b) {
    return vv_sym_linear(terms, 0, (VvTerm *[]){a, b}, (uint64_t[]){1, 1}, 2);
}
static inline VvTerm *vv_sym_minus(VvTerms *terms, VvTerm *a, VvTerm *b) {
    return vv_sym_linear(terms, 0, (VvTerm *[]){a, b}, (uint64_t[]){1, UINT64_MAX}, 2);
}
static inline VvTerm *vv_sym_times(VvTerms *terms, VvTerm *a, VvTerm *b) {
    return VV_MAKE(terms, .kind = VV_TERM_PRODUCT, .count = 2, .args = (VvTerm *[]){a, b});
}
static inline VvTerm *vv_sym_mul_high(VvTerms *terms, VvTerm *a, VvTerm *b) {
    return VV_MAKE(terms, .kind = VV_TERM_MUL_HIGH, .count = 2, .args = (VvTerm *[]){a, b});
}
static inline VvTerm *vv_sym_quotient(VvTerms *terms, VvTerm *x, VvTerm *y, bool is_signed) {
    return VV_MAKE(terms, .kind = VV_TERM_QUOTIENT, .count = 2, .imm = {is_signed},
                   .args = (VvTerm *[]){x, y});
}
// The same. If y is a constant, it is written with a product and shifts, as machine code has it.
VvTerm *vv_sym_quotient_as_coded(VvTerms *terms, VvTerm *x, VvTerm *y, bool is_signed);
static inline VvTerm *vv_sym_remainder(VvTerms *terms, VvTerm *x, VvTerm *y, VvTerm *quotient) {
    return vv_sym_minus(terms, x, vv_sym_times(terms, quotient, y));
}
static inline VvTerm *vv_sym_abs(VvTerms *terms, VvTerm *x) {
    return VV_MAKE(terms, .kind = VV_TERM_ABS, .count = 1, .args = &x);
}
// `kind` is VV_TERM_MIN or VV_TERM_MAX.
static inline VvTerm *vv_sym_extreme(VvTerms *terms, VvTermKind kind, bool is_signed, VvTerm *const *args,
                                     uint32_t count) {
    return VV_MAKE(terms, .kind = kind, .count = count, .imm = {is_signed}, .args = args);
}
static inline VvTerm *vv_sym_min(VvTerms *terms, VvTerm *a, VvTerm *b, bool is_signed) {
    return vv_sym_extreme(terms, VV_TERM_MIN, is_signed, (VvTerm *[]){a, b}, 2);
}
static inline VvTerm *vv_sym_max(VvTerms *terms, VvTerm *a, VvTerm *b, bool is_signed) {
    return vv_sym_extreme(terms, VV_TERM_MAX, is_signed, (VvTerm *[]){a, b}, 2);
}

// A term as `offset` plus or minus a core, which it shares with all terms that differ from it in those ways.
typedef struct VvSplit {
    VvTerm *core;
    bool negated;
    uint64_t offset;
} VvSplit;

VvSplit vv_sym_split(VvTerms *terms, VvTerm *term);

// Bits.

// The low `bits` of x, extended.
static inline VvTerm *vv_sym_wrap(VvTerms *terms, VvTerm *x, uint32_t bits, bool is_signed) {
    return bits >= 64
               ? x
               : VV_MAKE(terms, .kind = VV_TERM_WRAP, .count = 1, .imm = {bits, is_signed}, .args = &x);
}
// The simplest term that agrees with x in its low `bits`.
VvTerm *vv_sym_low_bits(VvTerms *terms, VvTerm *x, uint32_t bits);
bool vv_sym_same_low_bits(VvTerms *terms, VvTerm *a, VvTerm *b, uint32_t bits);
// `kind` is VV_TERM_AND, VV_TERM_OR or VV_TERM_XOR.
static inline VvTerm *vv_sym_bitwise(VvTerms *terms, VvTermKind kind, VvTerm *const *args, uint32_t count) {
    return VV_MAKE(terms, .kind = kind, .count = count, .args = args);
}
static inline VvTerm *vv_sym_and(VvTerms *terms, VvTerm *a, VvTerm *b) {
    return vv_sym_bitwise(terms, VV_TERM_AND, (VvTerm *[]){a, b}, 2);
}
static inline VvTerm *vv_sym_or(VvTerms *terms, VvTerm *a, VvTerm *b) {
    return vv_sym_bitwise(terms, VV_TERM_OR, (VvTerm *[]){a, b}, 2);
}
static inline VvTerm *vv_sym_xor(VvTerms *terms, VvTerm *a, VvTerm *b) {
    return vv_sym_bitwise(terms, VV_TERM_XOR, (VvTerm *[]){a, b}, 2);
}
// `kind` is VV_TERM_SHL, VV_TERM_LSHR or VV_TERM_ASHR.
static inline VvTerm *vv_sym_shift(VvTerms *terms, VvTermKind kind, VvTerm *x, VvTerm *count) {
    return VV_MAKE(terms, .kind = kind, .count = 2, .args = (VvTerm *[]){x, count});
}
static inline VvTerm *vv_sym_shift_by(VvTerms *terms, VvTermKind kind, VvTerm *x, uint32_t count) {
    return count == 0 ? x : vv_sym_shift(terms, kind, x, vv_sym_constant(terms, count));
}

static inline VvTerm *vv_sym_set_bits(VvTerms *terms, VvBitQuery query, VvTerm *x) {
    return VV_MAKE(terms, .kind = VV_TERM_SET_BITS, .count = 1, .imm = {query}, .args = &x);
}

// Byte `index` of a term. Moving bytes about in this form leaves the terms whole.
typedef struct VvByte {
    VvTerm *term;
    uint32_t index;
} VvByte;

// A term whose low `count` bytes are these. Its other bits mean nothing.
VvTerm *vv_sym_join_bytes(VvTerms *terms, const VvByte *bytes, uint32_t count);
// Whether the bitwise operation on the two bytes plainly gives one of them, or zero. If so, that is *out.
bool vv_sym_choose_byte(VvTerms *terms, VvTermKind kind, VvByte a, VvByte b, VvByte *out);
// See VV_TERM_OVERLAY.
static inline VvTerm *vv_sym_overlay(VvTerms *terms, VvTerm *old, uint32_t bytes, VvTerm *distance,
                                     VvTerm *stored, uint32_t stored_bytes) {
    return VV_MAKE(terms, .kind = VV_TERM_OVERLAY, .count = 3, .imm = {bytes, stored_bytes},
                   .args = (VvTerm *[]){old, distance, stored});
}

// Conditions.

static inline VvTerm *vv_sym_choose(VvTerms *terms, VvTerm *condition, uint64_t if_true, uint64_t if_false) {
    return vv_sym_affine(terms, condition, if_true - if_false, if_false);
}
static inline VvTerm *vv_sym_not(VvTerms *terms, VvTerm *condition) {
    return vv_sym_choose(terms, condition, 0, 1);
}
static inline VvTerm *vv_sym_in_range(VvTerms *terms, VvTerm *x, VvInterval range) {
    return VV_MAKE(terms, .kind = VV_TERM_IN, .count = 1, .imm = {range.low, range.span}, .args = &x);
}
static inline VvTerm *vv_sym_is_zero(VvTerms *terms, VvTerm *x) {
    return vv_sym_in_range(terms, x, (VvInterval){0, 0});
}
static inline VvTerm *vv_sym_is_nonzero(VvTerms *terms, VvTerm *x) {
    return vv_sym_in_range(terms, x, (VvInterval){1, UINT64_MAX - 1});
}
VvTerm *vv_sym_equal(VvTerms *terms, VvTerm *a, VvTerm *b);
// The same. If a gathers the signs of lanes and b is a constant, it is written as a test of each lane.
VvTerm *vv_sym_equal_by_lanes(VvTerms *terms, VvTerm *a, VvTerm *b);
static inline VvTerm *vv_sym_less(VvTerms *terms, VvTerm *a, VvTerm *b, bool is_signed) {
    return VV_MAKE(terms, .kind = VV_TERM_LESS, .count = 2, .imm = {is_signed}, .args = (VvTerm *[]){a, b});
}
static inline VvTerm *vv_sym_overflows(VvTerms *terms, VvArithmetic op, VvTerm *a, VvTerm *b) {
    return VV_MAKE(terms, .kind = VV_TERM_OVERFLOW, .count = 2, .imm = {op}, .args = (VvTerm *[]){a, b});
}
static inline VvTerm *vv_sym_select(VvTerms *terms, VvTerm *condition, VvTerm *a, VvTerm *b) {
    return VV_MAKE(terms, .kind = VV_TERM_SELECT, .count = 3, .args = (VvTerm *[]){condition, a, b});
}
// The same condition as one conjunction, with "not (a or b)" taken apart too.
VvTerm *vv_sym_flat_conjunction(VvTerms *terms, VvTerm *condition);

// Floats, as their bits.

static inline VvTerm *vv_sym_float(VvTerms *terms, VvFloatOp op, VvTerm *const *args, uint32_t count) {
    return VV_MAKE(terms, .kind = VV_TERM_FLOAT, .count = count, .imm = {op}, .args = args);
}
static inline VvTerm *vv_sym_float1(VvTerms *terms, VvFloatOp op, VvTerm *x) {
    return vv_sym_float(terms, op, &x, 1);
}
static inline VvTerm *vv_sym_float2(VvTerms *terms, VvFloatOp op, VvTerm *a, VvTerm *b) {
    return vv_sym_float(terms, op, (VvTerm *[]){a, b}, 2);
}

#endif
