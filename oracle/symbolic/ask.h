/* What a proof assumes on a path, and the questions that it asks there. The rules of facts.h and decide.h
 * answer, and each answer that the proof may lean on is recorded as a step. False means "not proved", never
 * "does not hold". */
#ifndef VV_ORACLE_SYMBOLIC_ASK_H
#define VV_ORACLE_SYMBOLIC_ASK_H

#include "oracle/symbolic/counters.h"
#include "oracle/symbolic/decide.h"
#include "oracle/symbolic/lookups.h"
#include "oracle/symbolic/positions.h"

typedef struct VvFactsMark {
    VvStep *scope;
    VvKnowledgeMark known;
} VvFactsMark;

// Calls a rule that only learns. Inside a step it can assume nothing.
#define VV_HINT(terms, rule) (vv_begin_step((terms)->steps), (rule), vv_end_attempt((terms)->steps, false))

VvFactsMark vv_facts_mark(const VvFacts *facts);
// Withdraws all that was assumed after the mark.
void vv_facts_undo(VvFacts *facts, VvFactsMark mark);
void vv_facts_assume(VvFacts *facts, VvTerm *condition);

// These use no solver.

// Whether the condition plainly holds.
bool vv_facts_show(VvFacts *facts, VvTerm *condition);
// Whether the facts plainly contradict each other.
bool vv_facts_show_impossible(VvFacts *facts);
// The same with no further work: whether that has been seen already.
bool vv_facts_were_contradicted(VvFacts *facts);
// Whether a fact about a nearby address puts the low `bits` of this one in the range.
bool vv_facts_place(VvFacts *facts, VvTerm *address, uint32_t bits, VvInterval range);
// A superset of the values that the term can have.
VvWordSet vv_facts_values(VvFacts *facts, VvTerm *term);
// The raw condition that the term is in the set.
VvTerm *vv_raw_in_set(VvSteps *steps, VvTerm *term, const VvWordSet *set);
// A term that is equal wherever the facts hold, with settled conditions and idle wraps taken out.
VvTerm *vv_facts_simplify(VvFacts *facts, VvTerm *term);
// The same for one operation of a counter, whose operands stay as they are.
VvTerm *vv_facts_follow_counter(VvFacts *facts, VvTerm *term, VvWrapping wrapping, VvAnchors *anchors);

// A proved condition on loaded data joins the facts, unless it was plain already.
bool vv_decide(const VvDecider *decider, VvTerm *condition);
// Whether a and b agree in their low `bits`.
bool vv_decide_equal(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits);
// The same by small queries alone, for a guess.
bool vv_decide_equal_cheaply(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits);
// A term that equals a loaded value wherever the facts hold: the program's own, if it has looked that up.
VvTerm *vv_follow_lookup(const VvDecider *decider, VvTerm *loaded);
// The same for a counter's position, in terms of the one that vector code has worked out.
VvTerm *vv_follow_position(const VvDecider *decider, VvTerm *term, VvPosition position);
// Whether the facts contradict each other.
bool vv_decide_impossible(const VvDecider *decider);

#endif
