/* How a proof makes terms. Each constructor says what it wants as a raw term, lets the rules of rewrite.h
 * give any term for it, and records the step that the two are equal. So this file is trusted, and the rules
 * are not. */
#ifndef VV_ORACLE_SYMBOLIC_ALGEBRA_H
#define VV_ORACLE_SYMBOLIC_ALGEBRA_H

#include "oracle/kernel/laws.h"
#include "oracle/symbolic/table.h"

// A term that equals the one with the kind, immediates, arguments and factors of `shape`.
VvTerm *vv_sym_make(VvTerms *terms, const VvTerm *shape);

VvTerm *vv_sym_constant(VvTerms *terms, uint64_t value);
// A new unknown, zero-extended from `bits`.
VvTerm *vv_sym_unknown(VvTerms *terms, uint32_t bits);
// The unknown that this name always gives.
VvTerm *vv_sym_named_unknown(VvTerms *terms, uint32_t name);
VvTerm *vv_sym_first_memory(VvTerms *terms, uint32_t space, VvTerm *address, uint32_t bytes);

// Arithmetic.

VvTerm *vv_sym_linear(VvTerms *terms, uint64_t constant, VvTerm *const *args, const uint64_t *factors,
                      uint32_t count);
// factor * x + constant
VvTerm *vv_sym_affine(VvTerms *terms, VvTerm *x, uint64_t factor, uint64_t constant);
VvTerm *vv_sym_plus(VvTerms *terms, VvTerm *a, VvTerm *b);
VvTerm *vv_sym_minus(VvTerms *terms, VvTerm *a, VvTerm *b);
VvTerm *vv_sym_times(VvTerms *terms, VvTerm *a, VvTerm *b);
VvTerm *vv_sym_mul_high(VvTerms *terms, VvTerm *a, VvTerm *b);
VvTerm *vv_sym_abs(VvTerms *terms, VvTerm *x);
// `kind` is VV_TERM_MIN or VV_TERM_MAX.
VvTerm *vv_sym_extreme(VvTerms *terms, VvTermKind kind, bool is_signed, VvTerm *const *args, uint32_t count);
VvTerm *vv_sym_min(VvTerms *terms, VvTerm *a, VvTerm *b, bool is_signed);
VvTerm *vv_sym_max(VvTerms *terms, VvTerm *a, VvTerm *b, bool is_signed);

// A term as `offset` plus or minus a core, which it shares with all terms that differ from it in those ways.
typedef struct VvSplit {
    VvTerm *core;
    bool negated;
    uint64_t offset;
} VvSplit;

VvSplit vv_sym_split(VvTerms *terms, VvTerm *term);

// Bits.

// The low `bits` of x, extended.
VvTerm *vv_sym_wrap(VvTerms *terms, VvTerm *x, uint32_t bits, bool is_signed);
// The simplest term that agrees with x in its low `bits`.
VvTerm *vv_sym_low_bits(VvTerms *terms, VvTerm *x, uint32_t bits);
bool vv_sym_same_low_bits(VvTerms *terms, VvTerm *a, VvTerm *b, uint32_t bits);
// `kind` is VV_TERM_AND, VV_TERM_OR or VV_TERM_XOR.
VvTerm *vv_sym_bitwise(VvTerms *terms, VvTermKind kind, VvTerm *const *args, uint32_t count);
VvTerm *vv_sym_and(VvTerms *terms, VvTerm *a, VvTerm *b);
VvTerm *vv_sym_or(VvTerms *terms, VvTerm *a, VvTerm *b);
VvTerm *vv_sym_xor(VvTerms *terms, VvTerm *a, VvTerm *b);
// `kind` is VV_TERM_SHL, VV_TERM_LSHR or VV_TERM_ASHR.
VvTerm *vv_sym_shift(VvTerms *terms, VvTermKind kind, VvTerm *x, VvTerm *count);
VvTerm *vv_sym_shift_by(VvTerms *terms, VvTermKind kind, VvTerm *x, uint32_t count);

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
VvTerm *vv_sym_overlay(VvTerms *terms, VvTerm *old, uint32_t bytes, VvTerm *distance, VvTerm *stored,
                       uint32_t stored_bytes);

// Conditions.

VvTerm *vv_sym_choose(VvTerms *terms, VvTerm *condition, uint64_t if_true, uint64_t if_false);
VvTerm *vv_sym_not(VvTerms *terms, VvTerm *condition);
VvTerm *vv_sym_in_range(VvTerms *terms, VvTerm *x, VvInterval range);
VvTerm *vv_sym_is_zero(VvTerms *terms, VvTerm *x);
VvTerm *vv_sym_is_nonzero(VvTerms *terms, VvTerm *x);
VvTerm *vv_sym_equal(VvTerms *terms, VvTerm *a, VvTerm *b);
// The same. If a gathers the signs of lanes and b is a constant, it is written as a test of each lane.
VvTerm *vv_sym_equal_by_lanes(VvTerms *terms, VvTerm *a, VvTerm *b);
VvTerm *vv_sym_less(VvTerms *terms, VvTerm *a, VvTerm *b, bool is_signed);
VvTerm *vv_sym_overflows(VvTerms *terms, VvArithmetic op, VvTerm *a, VvTerm *b);
VvTerm *vv_sym_select(VvTerms *terms, VvTerm *condition, VvTerm *a, VvTerm *b);
// The same condition as one conjunction, with "not (a or b)" taken apart too.
VvTerm *vv_sym_flat_conjunction(VvTerms *terms, VvTerm *condition);

// Floats, as their bits.

VvTerm *vv_sym_float(VvTerms *terms, VvFloatOp op, VvTerm *const *args, uint32_t count);
VvTerm *vv_sym_float1(VvTerms *terms, VvFloatOp op, VvTerm *x);
VvTerm *vv_sym_float2(VvTerms *terms, VvFloatOp op, VvTerm *a, VvTerm *b);

#endif
