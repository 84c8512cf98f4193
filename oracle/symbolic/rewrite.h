/* The rules that keep terms in a normal form, so that most of what a vectorizer does to an expression leaves
 * its term unchanged. A proof reaches them only through algebra.h, and so do the rules themselves: each
 * rewrite is then one small step, which cites those that it was made of.
 *
 *   - Sums, negations, constant multiples and left shifts are one linear form modulo 2^64.
 *   - Products, bitwise operations, minima and maxima are flat and sorted.
 *   - A wrap that ranges show to do nothing is dropped, and so is a wrap under a narrower one.
 *   - "Not c" is 1 - c, and a lane mask is -c. */
#ifndef VV_ORACLE_SYMBOLIC_REWRITE_H
#define VV_ORACLE_SYMBOLIC_REWRITE_H

#include "oracle/symbolic/algebra.h"

// The normal form of `shape`, by the rule for its kind.
VvTerm *vv_rewrite(VvTerms *terms, const VvTerm *shape);

VvTerm *vv_rewrite_quotient(VvTerms *terms, VvTerm *x, VvTerm *y, bool is_signed);
VvTerm *vv_rewrite_wrap(VvTerms *terms, VvTerm *x, uint32_t bits, bool is_signed);
VvTerm *vv_rewrite_bitwise(VvTerms *terms, VvTermKind kind, VvTerm *const *args, uint32_t count);
VvTerm *vv_rewrite_shift(VvTerms *terms, VvTermKind kind, VvTerm *x, VvTerm *count);
VvTerm *vv_rewrite_overlay(VvTerms *terms, VvTerm *old, uint32_t bytes, VvTerm *distance, VvTerm *stored,
                           uint32_t stored_bytes);
VvTerm *vv_rewrite_set_bits(VvTerms *terms, const VvTerm *shape);
VvTerm *vv_rewrite_in_range(VvTerms *terms, VvTerm *x, VvInterval range);
VvTerm *vv_rewrite_less(VvTerms *terms, VvTerm *a, VvTerm *b, bool is_signed);
VvTerm *vv_rewrite_overflows(VvTerms *terms, VvArithmetic op, VvTerm *a, VvTerm *b);
VvTerm *vv_rewrite_select(VvTerms *terms, VvTerm *condition, VvTerm *a, VvTerm *b);
VvTerm *vv_rewrite_pick(VvTerms *terms, const VvTerm *pick);
VvTerm *vv_rewrite_float(VvTerms *terms, VvFloatOp op, VvTerm *const *args, uint32_t count);

// The rules behind the other functions of algebra.h.

VvSplit vv_rewrite_split(VvTerms *terms, VvTerm *term);
VvTerm *vv_rewrite_reciprocal(VvTerms *terms, VvTerm *x, uint64_t divisor, bool is_signed);
VvTerm *vv_rewrite_low_bits(VvTerms *terms, VvTerm *x, uint32_t bits);
VvTerm *vv_rewrite_bytes(VvTerms *terms, const VvByte *bytes, uint32_t count);
bool vv_rewrite_choose_byte(VvTerms *terms, VvTermKind kind, VvByte a, VvByte b, VvByte *out);
VvTerm *vv_rewrite_equal(VvTerms *terms, VvTerm *a, VvTerm *b);
VvTerm *vv_rewrite_equal_by_lanes(VvTerms *terms, VvTerm *a, VvTerm *b);
VvTerm *vv_rewrite_flat_conjunction(VvTerms *terms, VvTerm *condition);

// Shared among the rules.

// A term of the kind and immediates of `like`, over other arguments.
VvTerm *vv_sym_rebuild(VvTerms *terms, const VvTerm *like, VvTerm *const *args);
// The same, or `term` itself if the arguments are its own.
VvTerm *vv_sym_with_args(VvTerms *terms, VvTerm *term, VvTerm *const *args);
// The arguments, one at least, under the operation of `like`, which takes any number.
VvTerm *vv_sym_combine(VvTerms *terms, const VvTerm *like, VvTerm *const *args, uint32_t count);
// An equal term in which no sum under a product has an odd number to give up. See rewrite_products.c.
VvTerm *vv_sym_with_monic_products(VvTerms *terms, VvTerm *term);
// x with its sign flipped, or cleared, if x was widened from a float32; else NULL.
VvTerm *vv_sym_negated_single(VvTerms *terms, VvTerm *x);
VvTerm *vv_sym_absolute_single(VvTerms *terms, VvTerm *x);
// rewrite_scaled.c. Each gives NULL for a term that is not of its kind.
// x >> count, and the upper half of x * factor shifted by `count`, as quotients.
VvTerm *vv_sym_shift_as_quotient(VvTerms *terms, VvTerm *x, uint32_t count, bool is_signed);
VvTerm *vv_sym_high_product_as_quotient(VvTerms *terms, VvTerm *x, uint64_t factor, uint32_t count);
// The same for a shifted multiple of a term that only facts can show to be small: that term, and given its
// range, the quotient.
VvTerm *vv_sym_wide_dividend(const VvTerm *term);
VvTerm *vv_sym_as_quotient_within(VvTerms *terms, const VvTerm *shift, VvInterval dividend);
// The low `bits` of x >> count, without the powers of two that x's factors have in common.
VvTerm *vv_sym_shorter_shift(VvTerms *terms, VvTerm *x, uint32_t count, bool is_signed, uint32_t bits);
// x / divisor in its lowest terms.
VvTerm *vv_sym_reduced_quotient(VvTerms *terms, VvTerm *x, uint64_t divisor);
// The low `bits` of a sum, with the dividend of a remainder in it made whole again, or with the factor that
// was added to a product's upper half moved into the product.
VvTerm *vv_sym_whole_remainder(VvTerms *terms, VvTerm *sum, uint32_t bits);
VvTerm *vv_sym_corrected_product(VvTerms *terms, VvTerm *sum, uint32_t bits);
// The same for half + lane in 16 bits, whose upper half is exact, so that it can be done at once.
VvTerm *vv_sym_corrected_half(VvTerms *terms, VvTerm *half, VvTerm *lane);
// The unsigned quotient of words that are not negative, as a signed one.
VvTerm *vv_sym_natural_quotient(VvTerms *terms, VvTerm *x, VvTerm *y);
// The overflow of a sum or a difference, written on sign bits as vector code has it.
VvTerm *vv_sym_overflow_by_signs(VvTerms *terms, VvTerm *overflow);
// A select between two loads as one load, if it is part of a lookup; else NULL. See lookups.h.
VvTerm *vv_rewrite_chosen_load(VvTerms *terms, VvTerm *condition, VvTerm *a, VvTerm *b);
// The same byte, as one of a whole item if a lookup gave it alone.
VvByte vv_byte_of_lookup(const VvTerms *terms, VvByte byte);
// The conditions of which `condition` is the conjunction; none if it is not one.
VvTermList vv_conjuncts(VvTerms *terms, VvTerm *condition);
// Whether it is an AND or an OR of conditions.
bool vv_joins_conditions(const VvTerm *term);

// A word as a condition for each bit; NULL where it is clear.
typedef struct VvBits {
    VvTerm *at[64];
    bool has_sum;     // some parts were added up,
    bool has_overlap; // and some share a bit. With both there may be a carry
} VvBits;

// False if they are not plain to see.
bool vv_find_bits(VvTerms *terms, VvTerm *x, VvBits *bits);
// Whether it is an OR of bits that conditions choose, as vec_mask_bits gives.
bool vv_gathers_conditions(VvTerm *term);
// If x is such a word shifted left, the OR of its shifted parts; else x.
VvTerm *vv_moved_mask(VvTerms *terms, VvTerm *x);
// Such a word shifted right, part by part.
VvTerm *vv_shifted_mask(VvTerms *terms, VvTerm *x, uint32_t count);
// "A search for a bit, or a constant if there is none" as a sum. NULL if `condition ? a : b` is not that.
VvTerm *vv_search_with_default(VvTerms *terms, VvTerm *condition, VvTerm *a, VvTerm *b);
// If x counts the zeros at one end of a mask, the condition on its bits that x is one of `values`; else NULL.
VvTerm *vv_bits_behind_search(VvTerms *terms, VvTerm *x, const VvWordSet *values);

// A sum as its multiples of conditions, and the rest.
typedef struct VvCount {
    VvTerm *conditions; // NULL if either part would be empty
    VvTerm *rest;
} VvCount;

// Cites nothing.
VvCount vv_count_in(VvTerms *terms, VvTerm *sum);
// Cites that the sum is those two parts, and the range of the first, so that a step can take both as
// unknowns.
void vv_cite_count(VvTerms *terms, VvTerm *sum, VvCount count);

// How many terms other than a constant it is the sum of.
static inline uint32_t vv_sym_summands(const VvTerm *term) {
    return term->kind == VV_TERM_LINEAR ? term->count : !vv_term_is_constant(term);
}

// A term that is one of two constants, as a condition that is not a negation decides.
typedef struct VvTermChoice {
    VvTerm *condition; // NULL if the term is not of that form
    uint64_t if_true;
    uint64_t if_false;
} VvTermChoice;

VvTermChoice vv_sym_as_choice(VvTerm *term);

// Whether two operands that commute change places: a constant stands last, and otherwise the later term.
static inline bool vv_sym_swaps(const VvTerm *a, const VvTerm *b) {
    return vv_term_is_constant(a) || (!vv_term_is_constant(b) && a->id > b->id);
}
// A sorted copy of `args`, in which each that has the kind and imm[0] of `like` is replaced by its own
// arguments. It has room for one more.
VvTermList vv_sym_flatten(VvTerms *terms, const VvTerm *like, VvTerm *const *args, uint32_t count);

#endif
