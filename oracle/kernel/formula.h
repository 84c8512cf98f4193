// A lemma as a formula for Z3, in bit-vectors or in integers. Both are plain: they use no range and no
// rewrite.
#ifndef VV_ORACLE_KERNEL_FORMULA_H
#define VV_ORACLE_KERNEL_FORMULA_H

#include "oracle/kernel/lemma.h"

typedef struct VvFormula VvFormula;

// What a theory must say of words. Each function's terms have the `value` of their arguments.
typedef struct VvWords {
    Z3_ast (*constant)(VvFormula *f, uint64_t value);
    Z3_ast (*any)(VvFormula *f, uint32_t bits, bool is_signed, const VvTerm *function);
    Z3_ast (*less)(VvFormula *f, Z3_ast a, Z3_ast b, bool is_signed);
    Z3_ast (*wrap)(VvFormula *f, Z3_ast x, uint32_t bits, bool is_signed);
    // It need be exact only where it is asserted, or for the conclusion where it is denied.
    Z3_ast (*agree)(VvFormula *f, Z3_ast a, Z3_ast b, uint32_t bits, bool is_premise);
    // The kinds that formula.c leaves to the theory. An overflow gives a truth. A divisor is a constant, and
    // not 0.
    Z3_ast (*operation)(VvFormula *f, const VvTerm *term);
} VvWords;

extern const VvWords vv_words_as_bits;
extern const VvWords vv_words_as_integers;

struct VvFormula {
    Z3_context z3;
    VvArena *arena;
    VV_LIST(Z3_ast) assertions; // as they were made, which a solver's own list is not
    const VvWords *words;
    bool knows_floats; // with words as bits: float operations have their meaning, unless they are in no order
    uint32_t query;    // a number that no earlier formula had
    uint32_t names;
};

// Asserts that the lemma's premises hold and its conclusion does not.
void vv_deny_lemma(VvFormula *f, const VvNode *lemma);

// For the theories.

// A new constant, or if `function` is not NULL, the opaque function of its kind applied to its arguments.
Z3_ast vv_unknown_of_sort(VvFormula *f, Z3_sort sort, const VvTerm *function);

// Every number is made here. Z3_mk_unsigned_int64 keeps 2^31 - 1 in a form that crashes Z3's arithmetic.
static inline Z3_ast vv_z3_number(Z3_context z3, VvWide value, Z3_sort sort) {
    return value <= INT64_MAX ? Z3_mk_int64(z3, (int64_t)value, sort)
                              : Z3_mk_unsigned_int64(z3, (uint64_t)value, sort);
}
static inline void vv_assert(VvFormula *f, Z3_ast truth) {
    *VV_PUSH(f->arena, f->assertions) = truth;
}
static inline Z3_ast vv_both(const VvFormula *f, Z3_ast a, Z3_ast b) {
    return Z3_mk_and(f->z3, 2, (Z3_ast[]){a, b});
}
static inline Z3_ast vv_either(const VvFormula *f, Z3_ast a, Z3_ast b) {
    return Z3_mk_or(f->z3, 2, (Z3_ast[]){a, b});
}
static inline Z3_ast vv_value(const VvTerm *term, uint32_t k) {
    return vv_arg(term, k)->value;
}

#endif
