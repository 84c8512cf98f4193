// Puts a difference between the sides of a pairing into words.
#ifndef VV_ORACLE_EQUIV_EXPLAIN_H
#define VV_ORACLE_EQUIV_EXPLAIN_H

#include "oracle/equiv/table.h"
#include "oracle/equiv/trial.h"

typedef struct VvExplanation {
    const char *sentence;
    uint32_t line; // of AFTER: the operation that caused it, or 0
    // The input, the two outcomes side by side, and the cause.
    VvTextLines lines;
} VvExplanation;

// A value of BEFORE as people know it: the ticker by that word, not by its address.
const char *vv_name_in_before(VvArena *arena, const VvPairing *pairing, VvRef ref);
// The trial is compared. If it has no difference, there are only the lines of the table.
VvExplanation vv_explain(VvArena *arena, const VvPairing *pairing, const VvInput *input,
                         const VvPairTrial *trial);

#endif
