// Unrolls a scalar loop. docs/unrolling.md describes the result.
#ifndef VV_UNROLL_UNROLL_H
#define VV_UNROLL_UNROLL_H

#include "unroll/study.h"

// What ends an unrolled loop, besides the source's exits and the bounds of its indexes.
typedef enum VvStepLimit {
    VV_ANY_STEPS,
    VV_ONE_STEP,
    VV_COUNTED_STEPS, // one more input gives the most iterations to run, from 1 up
} VvStepLimit;

typedef struct VvUnrolling {
    uint32_t copies; // iterations in a step
    VvStepLimit limit;
    uint32_t otherwise; // the trace that takes the inputs as they came, if not even one step can run
    uint32_t after;     // the trace that takes the source's inputs after the last step
} VvUnrolling;

// The copies that suit a long run of the loop; 0 if it would be no faster than the source.
uint32_t vv_copies_for(const VvLoopStudy *study);

// Appends the traces of an unrolled loop, and returns the first. That takes the source's inputs, between two
// iterations. Guards on data leave by the source's own exits.
uint32_t vv_add_unrolled_loop(const VvLoopStudy *study, VvProgram *program, VvUnrolling how);

// The whole program for a source loop that is not vectorized; NULL if unrolling would gain nothing.
VvProgram *vv_unroll(VvArena *arena, const VvProgram *source);

#endif
