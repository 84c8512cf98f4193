// Satisfiability of terms, by Z3, behind a cache that outlives the terms.
#ifndef VV_ORACLE_SYMBOLIC_SOLVER_H
#define VV_ORACLE_SYMBOLIC_SOLVER_H

#include "oracle/symbolic/table.h"
#include "oracle/z3/session.h"

typedef struct VvSolver VvSolver;

typedef enum VvTheory {
    VV_THEORY_BITS,
    VV_THEORY_BITS_WITHOUT_PRODUCTS, // products are opaque functions, like float operations
    VV_THEORY_INTEGERS,              // for indexes; what is not linear is any value in its range
    VV_THEORY_PRODUCTS,              // integers, in which a product of two terms has its meaning
    VV_THEORY_FLOATS,                // bits, in which float operations have their meaning
} VvTheory;

enum { VV_FLOAT_EFFORT = 10000000 }; // see VvQuery.effort. One sum of doubles is thousands of gates

// Can all the conditions hold at once? Every theory and abstraction errs only towards "possible".
typedef struct VvQuery {
    VvTermList conditions;
    VvTheory theory;
    VvStopAt *is_opaque; // terms to take as any value in their range; may be NULL
    const void *context;
    uint32_t effort;    // in Z3's resource units; a million take some tenths of a second
    bool guesses_first; // whether made-up values may answer "possible" before Z3 is asked
} VvQuery;

typedef struct VvAssignment {
    VvTerm *leaf;
    uint64_t value;
} VvAssignment;

typedef VV_LIST(VvAssignment) VvModel;

VvSolver *vv_solver_new(void); // NULL if memory has run out
void vv_solver_free(VvSolver *solver);
// Keeps the cache, but starts Z3 afresh, so that what it does next does not depend on what it did before.
void vv_solver_restart(VvSolver *solver);
// How much Z3 may grow during one query. At first that is 1 GB.
void vv_solver_limit_memory(VvSolver *solver, uint64_t bytes);
// How many queries have missed the cache.
uint32_t vv_solver_calls(const VvSolver *solver);

// Takes terms->give_up, if there is one, when Z3 runs out of time or memory.
VvAnswer vv_solve(VvSolver *solver, VvTerms *terms, const VvQuery *query);
// Looks for values of the leaves that meet the query and as many soft constraints as it can, earlier ones
// first.
bool vv_find_model(VvSolver *solver, VvTerms *terms, const VvQuery *query, VvTermList soft, VvModel *model);

// Whether VV_THEORY_INTEGERS models the term's own operation exactly.
bool vv_suits_integers(const VvTerm *term);

static inline bool vv_is_in_integers(VvTheory theory) {
    return theory == VV_THEORY_INTEGERS || theory == VV_THEORY_PRODUCTS;
}
static inline bool vv_multiplies_two(const VvTerm *term) {
    return (term->kind == VV_TERM_PRODUCT && term->count == 2) ||
           (term->kind == VV_TERM_OVERFLOW && term->imm[0] == VV_ARITHMETIC_MUL);
}

// Whether the query, which is the context, takes the term as any value in its range.
static inline bool vv_is_opaque(const VvTerm *term, const void *context) {
    const VvQuery *query = context;
    if (vv_term_is_constant(term))
        return false;
    bool is_modelled = !vv_is_in_integers(query->theory) || vv_suits_integers(term) ||
                       (query->theory == VV_THEORY_PRODUCTS && vv_multiplies_two(term));
    return vv_term_is_leaf(term) || !is_modelled ||
           (query->is_opaque && query->is_opaque(term, query->context));
}

#endif
