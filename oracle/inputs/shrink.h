// Makes a counterexample easy to read: a short run, round addresses, small numbers and zero bytes.
#ifndef VV_ORACLE_INPUTS_SHRINK_H
#define VV_ORACLE_INPUTS_SHRINK_H

#include "oracle/run/interpret.h"

typedef struct VvFinding {
    const VvInput *input; // holds every byte that is touched; NULL if there is no finding
    uint64_t iteration_limit;
    unsigned survives; // bits of the finder's own. Shrinking may add some, and clears none
    uint64_t size;     // of the run, and no less than its iterations. Shrinking never makes it larger
} VvFinding;

// Runs the input. If it no longer shows the failure, the result has only its size.
typedef VvFinding VvStillShows(const void *context, VvArena *arena, const VvInput *input,
                               VvRunOptions options);

typedef struct VvShrinkTask {
    const VvProgram *source;
    VvStillShows *test;
    const void *context;
    uint32_t fresh_inputs; // to try first, in the hope of a shorter run. None if a search has done that
    bool must_be_mappable; // machine code is to run on it
    double deadline;
} VvShrinkTask;

VvFinding vv_shrink_input(VvArena *arena, const VvShrinkTask *task, VvFinding finding);

#endif
