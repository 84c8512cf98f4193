// Terms as Z3 formulas. Private to the solver.
#ifndef VV_ORACLE_SYMBOLIC_ENCODE_H
#define VV_ORACLE_SYMBOLIC_ENCODE_H

#include "oracle/symbolic/solver.h"
#include "oracle/symbolic/watchdog.h"

typedef struct VvEncoding {
    Z3_context z3;
    Z3_solver solver; // takes the side conditions
    const VvQuery *query;
    VvTermList cone;     // each term's `slot` is its place here
    Z3_ast *values;      // by slot
    Z3_ast *truths;      // by slot, for conditions
    const VvArc *ranges; // by slot: of the term's values wherever the conditions hold
    VvWatchdog *watchdog;
} VvEncoding;

// Every number is made here. Z3_mk_unsigned_int64 keeps 2^31 - 1 in a form that crashes Z3's arithmetic.
static inline Z3_ast vv_z3_number(Z3_context z3, VvWide value, Z3_sort sort) {
    return value <= INT64_MAX ? Z3_mk_int64(z3, (int64_t)value, sort)
                              : Z3_mk_unsigned_int64(z3, (uint64_t)value, sort);
}

// Each fills `values` and `truths` for the whole cone, unless the watchdog strikes first.
void vv_encode_bits(const VvEncoding *encoding);
void vv_encode_integers(const VvEncoding *encoding);

#endif
