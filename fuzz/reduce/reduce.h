/* Shrinks a failing case while it keeps failing in the same way. All trials run in child processes.
 *
 * It switches passes and options off, removes the preamble, bridges, stores, guards, exit values and inputs,
 * and replaces values by simpler ones. Then it makes the loop as ordinary as it can (ordinary.h). Each
 * candidate runs on the old input and on fresh ones, and must fail in the same stage. A foreign optimizer is
 * asked anew for each candidate, which must keep to the case's limits. */
#ifndef VV_FUZZ_REDUCE_REDUCE_H
#define VV_FUZZ_REDUCE_REDUCE_H

#include "oracle/check/optimizer.h"
#include "oracle/check/reproducer.h"

#include <signal.h>

// A foreign optimizer may take a tenth of a second to start, and is asked some hundred times.
enum { VV_FOREIGN_REDUCE_SECONDS = 60 };

typedef struct VvReduceOptions {
    const VvOptimizer *optimizer;
    double seconds;                    // after which the best case so far is the result
    const volatile sig_atomic_t *stop; // if not NULL: the same, once it is set
    double hang_seconds; // of processor time, after which a compilation counts as a hang; 0 means 3
    bool is_fresh; // a foreign optimizer has just failed as the case says, so that need not be seen again
} VvReduceOptions;

// Finds out how the case fails, whatever it says of itself, and returns the smallest one found, with its
// input and the pass to blame. If it does not fail, the result's failure has no kind.
VvReproducer vv_reduce(VvArena *arena, const VvReproducer *start, VvReduceOptions options);

#endif
