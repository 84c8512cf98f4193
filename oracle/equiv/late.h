// Looks for a fault that takes more steps to show than any search runs. Only runs judge what it finds.
#ifndef VV_ORACLE_EQUIV_LATE_H
#define VV_ORACLE_EQUIV_LATE_H

#include "oracle/equiv/pairing.h"
#include "oracle/prove/refute.h"

/* The path starts at a loop head, in a state that may be far into a run, and `goal` may fail on it; NULL if
 * the path itself is wrong. Asks the solver for an input and a number of steps that lead there, and offers
 * that input to the judge. Returns whether it is content. */
bool vv_offer_late_input(const VvPairing *pairing, const VvPath *path, VvTerm *goal, VvInputJudge *judge,
                         void *context);

#endif
