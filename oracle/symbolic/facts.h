// What is known to hold on a path, and what follows from it without a solver: ranges and orderings.
// A proof reaches these rules through ask.h.
#ifndef VV_ORACLE_SYMBOLIC_FACTS_H
#define VV_ORACLE_SYMBOLIC_FACTS_H

#include "oracle/symbolic/rewrite.h"

// small + gap <= large, as integers.
typedef struct VvOrdering {
    VvTerm *small;
    VvTerm *large;
    uint32_t gap;
    bool is_signed;
    VvStep *step;
} VvOrdering;

// Zeroed but for `terms`, it knows nothing.
typedef struct VvFacts {
    VvTerms *terms;
    VvTermList conditions; // all that was assumed, with conjunctions taken apart
    bool contradictory;    // if set, the path cannot be taken
    VvStep *contradiction; // the step that says so
    uint32_t version;      // changes whenever what is known does
    uint64_t withdrawals;  // calls of vv_facts_undo. The proof relies on it, so no rule may touch it

    VV_LIST(VvOrdering) orderings;
    VV_LIST(struct VvFactChange) trail;
    struct VvTermNotes *notes; // by term id
    uint32_t note_count;
    uint32_t restated;
    uint32_t exclusions; // conditions that deny a conjunction
    bool unsettled;
} VvFacts;

typedef struct VvKnowledgeMark {
    uint32_t conditions;
    uint32_t orderings;
    uint32_t trail;
    uint32_t restated;
    uint32_t exclusions;
    bool contradictory;
} VvKnowledgeMark;

VvKnowledgeMark vv_knowledge_mark(const VvFacts *facts);
// Forgets all that came after the mark.
void vv_forget(VvFacts *facts, VvKnowledgeMark mark);

// Each `because` is the step that the news follows from.

void vv_learn(VvFacts *facts, VvTerm *condition, VvStep *because);
// From now on `term` simplifies to `same`.
void vv_facts_equate(VvFacts *facts, VvTerm *term, VvTerm *same, VvStep *because);
// Learns nothing, but lets a query that has the condition cite its step.
void vv_facts_vouch(VvFacts *facts, VvTerm *condition, VvStep *because);
// Cites the step of a condition that was learnt or vouched for, if it is still in force.
void vv_facts_cite(VvFacts *facts, VvTerm *condition);
// Learns a known condition again in its simplified form, and returns that.
VvTerm *vv_facts_restate(VvFacts *facts, VvTerm *condition);
// Remembers the range of a + b or a - b, which is lost when the sum is merged into a larger one.
void vv_facts_note_sum(VvFacts *facts, VvArithmetic op, VvTerm *a, VvTerm *b);

// A superset of the values that the term can have.
VvInterval vv_facts_range(VvFacts *facts, VvTerm *term);
// Whether some fact bounds this very term, and not only its parts.
bool vv_facts_speak_of(VvFacts *facts, VvTerm *term);

// The rules behind ask.h.
bool vv_rules_show(VvFacts *facts, VvTerm *condition);
bool vv_rules_place(VvFacts *facts, VvTerm *address, uint32_t bits, VvInterval range);
VvWordSet vv_rules_values(VvFacts *facts, VvTerm *term);
VvTerm *vv_rules_simplify(VvFacts *facts, VvTerm *term);

#endif
