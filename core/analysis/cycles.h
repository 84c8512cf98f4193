// How long one pass through a loop takes in a long run, with its data in the cache and its branches
// predicted.
#ifndef VV_ANALYSIS_CYCLES_H
#define VV_ANALYSIS_CYCLES_H

#include "ir/target.h"

// What holds a loop back.
typedef enum VvLimit {
    VV_LIMIT_ISSUE, // the number of its instructions
    VV_LIMIT_PORT,  // those of one kind
    VV_LIMIT_LANES, // moves between lanes and scalars
    VV_LIMIT_SPILLS,
    VV_LIMIT_CHAIN,  // from one pass to the next, through registers or forwarded stores
    VV_LIMIT_STALLS, // the same, through a load that has to wait for the cache
} VvLimit;

extern const char *const vv_limit_names[];

typedef struct VvCycles {
    double count;
    VvLimit limit;
} VvCycles;

// Unrolling keeps a stored value in a register for the next iterations, as some cores do by themselves.
typedef enum VvCodeKind { VV_AS_WRITTEN, VV_TO_BE_UNROLLED } VvCodeKind;

// The loop's jump counts as going back to its start, whatever its target, and no guard as failing. This
// lowers the loop, so it takes about as long as the back end will.
VvCycles vv_loop_cycles(VvArena *arena, const VvTarget *target, const VvTrace *loop, VvCodeKind kind);

#endif
