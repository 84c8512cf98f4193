/* Constructors that keep terms in a normal form, so that most of what a vectorizer does to an expression
 * leaves its term unchanged. Every rewrite is trusted, and is tested against vv_term_apply.
 *
 *   - Sums, negations, constant multiples and left shifts are one linear form modulo 2^64.
 *   - Products, bitwise operations, minima and maxima are flat and sorted.
 *   - A wrap that ranges show to do nothing is dropped, and so is a wrap under a narrower one.
 *   - "Not c" is 1 - c, and a lane mask is -c. */
#ifndef VV_ORACLE_SYMBOLIC_ALGEBRA_H
#define VV_ORACLE_SYMBOLIC_ALGEBRA_H

#include "oracle/symbolic/term.h"

// A term of the kind and immediates of `like`, over other arguments.
VvTerm *vv_sym_rebuild(VvTerms *terms, const VvTerm *like, VvTerm *const *args);

// The same, or `term` itself if the arguments are its own.
VvTerm *vv_sym_with_args(VvTerms *terms, VvTerm *term, VvTerm *const *args);
// The arguments, one at least, under the operation of `like`, which takes any number.
VvTerm *vv_sym_combine(VvTerms *terms, const VvTerm *like, VvTerm *const *args, uint32_t count);

// Arithmetic.

// `factors` may be NULL for all ones.
VvTerm *vv_sym_linear(VvTerms *terms, uint64_t constant, VvTerm *const *args, const uint64_t *factors,
                      uint32_t count);
// factor * x + constant
VvTerm *vv_sym_affine(VvTerms *terms, VvTerm *x, uint64_t factor, uint64_t constant);
VvTerm *vv_sym_plus(VvTerms *terms, VvTerm *a, VvTerm *b);
VvTerm *vv_sym_minus(VvTerms *terms, VvTerm *a, VvTerm *b);
VvTerm *vv_sym_times(VvTerms *terms, VvTerm *a, VvTerm *b);
VvTerm *vv_sym_product(VvTerms *terms, VvTerm *const *args, uint32_t count);
// An equal term in which no sum under a product has an odd number to give up. See algebra_products.c.
VvTerm *vv_sym_with_monic_products(VvTerms *terms, VvTerm *term);
VvTerm *vv_sym_mul_high(VvTerms *terms, VvTerm *a, VvTerm *b);
VvTerm *vv_sym_abs(VvTerms *terms, VvTerm *x);
// `kind` is VV_TERM_MIN or VV_TERM_MAX.
VvTerm *vv_sym_extreme(VvTerms *terms, VvTermKind kind, bool is_signed, VvTerm *const *args, uint32_t count);
VvTerm *vv_sym_min(VvTerms *terms, VvTerm *a, VvTerm *b, bool is_signed);
VvTerm *vv_sym_max(VvTerms *terms, VvTerm *a, VvTerm *b, bool is_signed);

// How many terms other than a constant it is the sum of.
static inline uint32_t vv_sym_summands(const VvTerm *term) {
    return term->kind == VV_TERM_LINEAR ? term->count : !vv_term_is_constant(term);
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
VvTerm *vv_sym_wrap(VvTerms *terms, VvTerm *x, uint32_t bits, bool is_signed);
// The simplest term that agrees with x in its low `bits`.
VvTerm *vv_sym_low_bits(VvTerms *terms, VvTerm *x, uint32_t bits);
static inline bool vv_sym_same_low_bits(VvTerms *terms, VvTerm *a, VvTerm *b, uint32_t bits) {
    return a == b || vv_sym_low_bits(terms, a, bits) == vv_sym_low_bits(terms, b, bits);
}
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
// See VV_TERM_OVERLAY.
VvTerm *vv_sym_overlay(VvTerms *terms, VvTerm *old, uint32_t bytes, VvTerm *distance, VvTerm *stored,
                       uint32_t stored_bytes);

// Conditions.

VvTerm *vv_sym_not(VvTerms *terms, VvTerm *condition);
VvTerm *vv_sym_in_range(VvTerms *terms, VvTerm *x, VvInterval range);
VvTerm *vv_sym_is_zero(VvTerms *terms, VvTerm *x);
VvTerm *vv_sym_is_nonzero(VvTerms *terms, VvTerm *x);
VvTerm *vv_sym_equal(VvTerms *terms, VvTerm *a, VvTerm *b);
VvTerm *vv_sym_less(VvTerms *terms, VvTerm *a, VvTerm *b, bool is_signed);
VvTerm *vv_sym_overflows(VvTerms *terms, VvArithmetic op, VvTerm *a, VvTerm *b);
// The overflow of a sum or a difference, written on sign bits as vector code has it.
VvTerm *vv_sym_overflow_by_signs(VvTerms *terms, const VvTerm *overflow);
VvTerm *vv_sym_select(VvTerms *terms, VvTerm *condition, VvTerm *a, VvTerm *b);

// A term that is one of two constants, as a condition that is not a negation decides.
typedef struct VvTermChoice {
    VvTerm *condition; // NULL if the term is not of that form
    uint64_t if_true;
    uint64_t if_false;
} VvTermChoice;

VvTermChoice vv_sym_as_choice(VvTerm *term);
VvTerm *vv_sym_choose(VvTerms *terms, VvTerm *condition, uint64_t if_true, uint64_t if_false);

// Floats, as their bits.

// Of a sum, -0.0; of a product, 1.0.
static inline uint64_t vv_float_identity(VvFloatOp op) {
    return op == VV_FP_ADD ? VV_SIGN_BIT : UINT64_C(0x3FF0000000000000);
}
VvTerm *vv_sym_float(VvTerms *terms, VvFloatOp op, VvTerm *const *args, uint32_t count);
VvTerm *vv_sym_float1(VvTerms *terms, VvFloatOp op, VvTerm *x);
VvTerm *vv_sym_float2(VvTerms *terms, VvFloatOp op, VvTerm *a, VvTerm *b);

// Whether two operands that commute change places: a constant stands last, and otherwise the later term.
static inline bool vv_sym_swaps(const VvTerm *a, const VvTerm *b) {
    return vv_term_is_constant(a) || (!vv_term_is_constant(b) && a->id > b->id);
}
// For the constructors: a sorted copy of `args`, in which each that has the kind and imm[0] of `like` is
// replaced by its own arguments. It has room for one more.
VvTermList vv_sym_flatten(VvTerms *terms, const VvTerm *like, VvTerm *const *args, uint32_t count);

#endif
