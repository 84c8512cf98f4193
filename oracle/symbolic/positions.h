/* Rules for what a counter gives in a ring, in a short cycle and in runs. A proof reaches them through ask.h.
 *
 * Vector code works such a value out once in a step, and its overlap checks speak of that one, the anchor.
 * The same operation in any later iteration, of the source or of the program, is rewritten in terms of it. */
#ifndef VV_ORACLE_SYMBOLIC_POSITIONS_H
#define VV_ORACLE_SYMBOLIC_POSITIONS_H

#include "oracle/symbolic/decide.h"

typedef enum VvPositionKind {
    VV_POSITION_MASKED,    // x & y
    VV_POSITION_REMAINDER, // x % y
    VV_POSITION_QUOTIENT,  // x / y or a shift that rounds otherwise, for a constant power of two
    VV_POSITION_TEST,      // whether such a quotient is below `test.length`
    VV_POSITION_CHOICE,    // x if `condition`, else y
} VvPositionKind;

// Advice on what a term is.
typedef struct VvPosition {
    VvPositionKind kind;
    VvTerm *x;
    VvTerm *y;
    VvTerm *condition;
    struct {
        VvTerm *quotient;
        VvTerm *length;
        bool is_signed;
        bool is_negated;
    } test;
    uint64_t iteration; // about how many the path has made
    bool may_anchor;    // the program has it
} VvPosition;

// Forgets all anchors, at a cut point. Without `is_vector_code`, there will be none.
void vv_start_positions(VvTerms *terms, bool is_vector_code);
static inline bool vv_follows_positions(const VvTerms *terms) {
    return terms->positions != NULL;
}
// Both are for the facts of a witness: finds the variables that it takes for masks, and takes a position in a
// ring for an anchor if it bounds that.
void vv_note_masks(VvFacts *facts);
void vv_note_ring(VvFacts *facts, VvTerm *term, VvPosition position);
bool vv_is_known_mask(const VvTerms *terms, const VvTerm *term);
// Whether vector code has an anchor for runs.
bool vv_has_runs(const VvTerms *terms);

// The rule behind vv_follow_position.
VvTerm *vv_rules_follow_position(const VvDecider *decider, VvTerm *term, VvPosition position);

#endif
