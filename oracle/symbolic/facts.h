// What is known to hold on a path, and what follows from it without a solver: ranges and orderings.
#ifndef VV_ORACLE_SYMBOLIC_FACTS_H
#define VV_ORACLE_SYMBOLIC_FACTS_H

#include "oracle/symbolic/algebra.h"

// small + gap <= large, as integers.
typedef struct VvOrdering {
    VvTerm *small;
    VvTerm *large;
    uint32_t gap;
    bool is_signed;
} VvOrdering;

// Zeroed but for `terms`, it knows nothing.
typedef struct VvFacts {
    VvTerms *terms;
    VvTermList conditions; // all that was assumed, with conjunctions taken apart
    bool contradictory;    // if set, the path cannot be taken
    uint32_t version;      // changes whenever what is known does

    VV_LIST(VvOrdering) orderings;
    VV_LIST(struct VvFactChange) trail;
    struct VvTermNotes *notes; // by term id
    uint32_t note_count;
    uint32_t restated;
    bool unsettled;
} VvFacts;

typedef struct VvFactsMark {
    uint32_t conditions;
    uint32_t orderings;
    uint32_t trail;
    uint32_t restated;
    bool contradictory;
} VvFactsMark;

VvFactsMark vv_facts_mark(const VvFacts *facts);
// Forgets all that came after the mark.
void vv_facts_undo(VvFacts *facts, VvFactsMark mark);
void vv_facts_assume(VvFacts *facts, VvTerm *condition);
// From now on `term` simplifies to `same`, which must be equal to it.
void vv_facts_equate(VvFacts *facts, VvTerm *term, VvTerm *same);
// Assumes a known condition again in its simplified form, and returns that.
VvTerm *vv_facts_restate(VvFacts *facts, VvTerm *condition);
// Remembers the range of a + b or a - b, which is lost when the sum is merged into a larger one.
void vv_facts_note_sum(VvFacts *facts, VvArithmetic op, VvTerm *a, VvTerm *b);

// Supersets of the values that the term can have.
VvWordSet vv_facts_values(VvFacts *facts, VvTerm *term);
VvInterval vv_facts_range(VvFacts *facts, VvTerm *term);
// Whether some fact bounds this very term, and not only its parts.
bool vv_facts_speak_of(VvFacts *facts, VvTerm *term);
// Whether the condition plainly holds.
bool vv_facts_show(VvFacts *facts, VvTerm *condition);
// Whether the facts plainly contradict each other.
static inline bool vv_facts_show_impossible(VvFacts *facts) {
    return vv_facts_show(facts, vv_sym_constant(facts->terms, 0));
}
// A term that is equal wherever the facts hold, with settled conditions and idle wraps taken out.
VvTerm *vv_facts_simplify(VvFacts *facts, VvTerm *term);

// The conditions of which `condition` is the conjunction; none if it is not one.
VvTermList vv_conjuncts(VvTerms *terms, VvTerm *condition);

#endif
