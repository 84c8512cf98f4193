// The solver's private parts: terms as Z3 formulas, and what a query gives away without Z3.
#ifndef VV_ORACLE_SYMBOLIC_ENCODE_H
#define VV_ORACLE_SYMBOLIC_ENCODE_H

#include "oracle/kernel/formula.h"
#include "oracle/symbolic/solver.h"

typedef struct VvEncoding {
    Z3_context z3;
    Z3_solver solver; // takes the side conditions
    const VvQuery *query;
    VvTermList cone;          // each term's `slot` is its place here
    Z3_ast *values;           // by slot
    Z3_ast *truths;           // by slot, for conditions
    const VvInterval *ranges; // by slot: of the term's values wherever the conditions hold
    VvWatchdog *watchdog;
    bool wants_model; // only then is a divider worth its time
} VvEncoding;

// Each fills in `values` and `truths` for a term whose arguments have theirs.
void vv_encode_bits(const VvEncoding *e, const VvTerm *term);
void vv_encode_integers(const VvEncoding *e, const VvTerm *term);

// These two take the query's terms, numbered by `slot`.

// By slot, a range for each term wherever the conditions hold. They come from the query's own range checks.
VvInterval *vv_ranges_under_conditions(VvTerms *terms, const VvQuery *query, VvTermList cone);
// Whether some made-up values meet the conditions. Z3 is slow to find what a few guesses do, most of all
// behind a product.
bool vv_guess_meets(VvTerms *terms, const VvQuery *query, VvTermList cone, const VvInterval *ranges);

#endif
