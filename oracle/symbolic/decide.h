/* Proves conditions and equalities from the facts of a path: by the normal form where it can, else by small
 * queries. False means "not proved", never "does not hold".
 *
 * The means are tried in this order:
 *   - The normal form settles most equalities: both sides are the same term.
 *   - Ranges and orderings settle most guards on indexes, and whether accesses overlap.
 *   - Large terms and long reductions are taken apart. Samples suggest which parts are equal, and each
 *     pair is proved alone.
 *   - Z3 is asked lane by lane, with only the facts that bear on the question, so that all lanes share one
 *     cached answer. Guessed values are tried first, and often show at once that a query can be met. */
#ifndef VV_ORACLE_SYMBOLIC_DECIDE_H
#define VV_ORACLE_SYMBOLIC_DECIDE_H

#include "oracle/symbolic/samples.h"
#include "oracle/symbolic/solver.h"

typedef struct VvDecider {
    VvTerms *terms;
    VvFacts *facts;
    VvSolver *solver;
} VvDecider;

// A proved condition on loaded data joins the facts, unless it was plain already.
bool vv_decide(const VvDecider *decider, VvTerm *condition);
// The same by one small query at most, for a condition that may well be false, or that can be done without.
bool vv_decide_cheaply(const VvDecider *decider, VvTerm *condition);
// Whether a and b agree in their low `bits`.
bool vv_decide_equal(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits);
// The same by small queries alone, for a guess.
bool vv_decide_equal_cheaply(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits);
// Whether the facts contradict each other.
bool vv_decide_impossible(const VvDecider *decider);

// The rest is shared among the parts of the decider.

// Takes away from a and b what both are sums of. That keeps whether they agree in their low `bits`.
void vv_cancel_common_summands(const VvDecider *decider, VvTerm **a, VvTerm **b, uint32_t bits);
// Whether a and b plainly agree in their low `bits`, once constants are taken out of their products.
bool vv_same_but_for_scaling(VvTerms *terms, VvTerm *a, VvTerm *b, uint32_t bits);
// Makes parts of `other` simplify to the parts of `wanted` that they equal. Returns whether it found any.
bool vv_merge_equal_parts(const VvDecider *decider, VvTerm *wanted, VvTerm *other);
// The solver's part of vv_decide_equal, with no attempt to take the terms apart.
bool vv_solve_equal(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits);
// The condition that a and b agree in their low `bits`.
VvTerm *vv_agreement(VvTerms *terms, VvTerm *a, VvTerm *b, uint32_t bits);

#endif
