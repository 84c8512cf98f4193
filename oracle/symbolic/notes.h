// What the facts keep about each term. Only the rules about facts use it.
#ifndef VV_ORACLE_SYMBOLIC_NOTES_H
#define VV_ORACLE_SYMBOLIC_NOTES_H

#include "oracle/symbolic/facts.h"

#include <string.h>

typedef struct VvKnown {
    const VvWordSet *values; // kept for cores only
    VvStep *values_step;
    VvTerm *same_as;
    VvStep *same_step;
} VvKnown;

struct VvTermNotes {
    VvKnown known;
    VvStep *holds; // of a condition: see vv_facts_cite
    // Caches, each valid while its version is one more than the facts'.
    uint32_t range_version;
    uint32_t simple_version;
    VvInterval range;
    VvTerm *simple;
    VvStep *range_step;
    VvStep *simple_step;
};

// The pointer does not outlive the next call.
static inline struct VvTermNotes *vv_notes_of(VvFacts *facts, const VvTerm *term) {
    if (term->id >= facts->note_count) {
        uint32_t count = 2 * facts->terms->count;
        struct VvTermNotes *grown = VV_TERMS_NEW(facts->terms, struct VvTermNotes, count);
        if (facts->note_count)
            memcpy(grown, facts->notes, facts->note_count * sizeof *grown);
        facts->notes = grown;
        facts->note_count = count;
    }
    return &facts->notes[term->id];
}

// Carries bounds across the orderings.
void vv_settle(VvFacts *facts);
// As vv_facts_range and vv_rules_values, but without settling first. `depth` is 0 but in a term's own
// operands.
VvInterval vv_range_at(VvFacts *facts, VvTerm *term, uint32_t depth);
VvWordSet vv_values_of(VvFacts *facts, VvTerm *term);
// Those of `values` that the facts about sums allow which differ from the term only in narrow summands.
VvWordSet vv_with_nearby_facts(VvFacts *facts, VvTerm *term, VvWordSet values);

// For a condition that denies a conjunction: whether other facts of that form show it.
bool vv_follows_from_exclusions(VvFacts *facts, VvTerm *condition);

#endif
