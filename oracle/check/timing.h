// Times machine code. Only the ratios within one call mean anything.
#ifndef VV_ORACLE_CHECK_TIMING_H
#define VV_ORACLE_CHECK_TIMING_H

#include "oracle/check/optimizer.h"

enum { VV_TIMED_CALLS = 200, VV_TIMED_ROUNDS = 25, VV_MOST_RIVALS = 8 };

typedef struct VvContest {
    VvEntry *rivals[VV_MOST_RIVALS];
    uint32_t count;
    const uint64_t *inputs;
    uint64_t *exit_values;
    uint32_t rounds;
    uint32_t calls;                     // in each round
    void (*reset)(const void *context); // restores the memory before a round; may be NULL
    // If not NULL, it sets up the memory for each call, untimed, and gives the inputs.
    const uint64_t *(*prepare)(const void *context, uint32_t call);
    const void *context;
    double nanoseconds[VV_MOST_RIVALS]; // the result: one call in each rival's fastest round
    bool is_repeatable;                 // whether all calls of a round took the same exit
} VvContest;

// The rivals take turns in each round.
void vv_run_contest(VvContest *contest);

typedef struct VvLoopTiming {
    VvCompiled compiled;
    const char *problem; // why there are no times, or NULL
    bool is_wrong;       // the problem is that the code and the interpreter disagree
    uint64_t vector_steps;
    double scalar_ns; // for each iteration, with no passes
    double optimized_ns;
} VvLoopTiming;

// Times the loop on a synthesized input that runs `iterations` times, after checking both results. A loop
// with bridges gets other data in each call, and more of it than a branch predictor can learn.
VvLoopTiming vv_time_loop(VvArena *arena, const VvOptimizer *optimizer, const VvProgram *source,
                          const VvOptions *options, uint32_t iterations);

#endif
