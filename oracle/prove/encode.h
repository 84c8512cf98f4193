// Terms as Z3 formulas. Private to the solver.
#ifndef VV_PROVE_ENCODE_H
#define VV_PROVE_ENCODE_H

#include "oracle/prove/solver.h"

#include <z3.h>

typedef struct VvEncoding {
    Z3_context z3;
    Z3_solver solver; // takes the side conditions
    const VvQuery *query;
    VvTermList cone; // each term's `slot` is its place here
    Z3_ast *values;  // by slot
    Z3_ast *truths;  // by slot, for conditions
} VvEncoding;

static inline bool vv_is_opaque(const VvTerm *term, const void *context) {
    const VvQuery *query = context;
    if (vv_term_is_constant(term))
        return false;
    return vv_term_is_leaf(term) || (query->theory == VV_THEORY_INTEGERS && !vv_suits_integers(term)) ||
           (query->is_opaque && query->is_opaque(term, query->context));
}

// Each fills `values` and `truths` for the whole cone.
void vv_encode_bits(const VvEncoding *encoding);
void vv_encode_integers(const VvEncoding *encoding);

#endif
