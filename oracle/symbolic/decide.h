/* Proves conditions and equalities from the facts of a path: by the normal form where it can, else by small
 * queries. A proof reaches these rules through ask.h.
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

// The rules behind ask.h.
bool vv_rules_decide(const VvDecider *decider, VvTerm *condition);
bool vv_rules_equal(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits);
bool vv_rules_equal_cheaply(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits);
bool vv_rules_impossible(const VvDecider *decider);

// Tries to prove the two equal. If it can, `term` simplifies to `same` from now on.
void vv_try_to_equate(const VvDecider *decider, VvTerm *term, VvTerm *same);

// Learns the condition if small, abstract queries show it. For one that may well be false.
bool vv_learn_if_near(const VvDecider *decider, VvTerm *condition);

// Whether the condition is about indexes, and the facts about indexes leave it open. Proves nothing.
bool vv_seems_open_among_indexes(const VvDecider *decider, VvTerm *condition);

// How a step was found by the solver, so that its lemma can be as abstract as the query was.
typedef struct VvAdvice {
    VvTermList opaque;
    VvTheory theory;
} VvAdvice;

// The rest is shared among the parts of the decider.

// By one small query at most, for a condition that may well be false, or that can be done without.
bool vv_decide_cheaply(const VvDecider *decider, VvTerm *condition);
// Ends the step under way with the claim, if `is_proved`. Returns that.
static inline bool vv_derive_if(VvTerms *terms, VvClaim claim, bool is_proved) {
    if (is_proved)
        vv_derive(terms->steps, claim, true);
    return is_proved || vv_end_attempt(terms->steps, false);
}
// Whether `attempt` proves the claim, which is then a step of its own.
#define VV_PROVES(terms, claim, attempt)                                                                     \
    (vv_begin_step((terms)->steps), vv_derive_if((terms), (claim), (attempt)))
#define VV_AGREE(a, b, bits) ((VvClaim){(a), (b), (bits)})

// Takes away from a and b what both are sums of. That keeps whether they agree in their low `bits`.
void vv_cancel_common_summands(const VvDecider *decider, VvTerm **a, VvTerm **b, uint32_t bits);
// Whether a and b plainly agree in their low `bits`, once constants are taken out of their products.
bool vv_same_but_for_scaling(VvTerms *terms, VvTerm *a, VvTerm *b, uint32_t bits);
// For a `b` that searches a word for a bit, and an `a` that has a select for each bit.
bool vv_equal_by_lanes_of_search(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits);
// If `chain` is built on `start`, makes those of its selects simplify away that change nothing. Returns
// whether it found any.
bool vv_settle_unchanged_links(const VvDecider *decider, VvTerm *chain, VvTerm *start);
// An equal term, in which no arm of a select turns on that select's condition again.
VvTerm *vv_with_settled_arms(VvTerms *terms, VvTerm *term);
// Makes parts of `other` simplify to the parts of `wanted` that they equal. Returns whether it found any.
bool vv_merge_equal_parts(const VvDecider *decider, VvTerm *wanted, VvTerm *other);
// The solver's part of vv_decide_equal, with no attempt to take the terms apart.
bool vv_solve_equal(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits);
// The condition that a and b agree in their low `bits`.
VvTerm *vv_agreement(VvTerms *terms, VvTerm *a, VvTerm *b, uint32_t bits);

#endif
