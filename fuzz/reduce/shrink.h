// The smaller forms of a case that the reducer tries.
#ifndef VV_FUZZ_REDUCE_SHRINK_H
#define VV_FUZZ_REDUCE_SHRINK_H

#include "oracle/check/replay.h"

// Each of these takes an outline, and gives a source loop with one change, or NULL if it does not apply. What
// then has no use is gone.

// Without the stores and guards from `first` up to `end`. A branch takes its bridge with it.
VvProgram *vv_without_effects(VvArena *arena, const VvTrace *loop, VvRef first, VvRef end);
// With the branch's bridge in place of its other arm, or with an exit in place of its bridge.
VvProgram *vv_with_simpler_branch(VvArena *arena, const VvTrace *loop, VvRef branch, uint32_t way);
enum { VV_BRANCH_WAYS = 2 };
// Without the exit values of the guards from `first` up to `end`: all, or only the one at `position`.
VvProgram *vv_without_exit_values(VvArena *arena, const VvTrace *loop, VvRef first, VvRef end,
                                  uint32_t position);
// With that value of the iteration before as the only one of each exit. It has no stores, and a guard after
// the value only if there is none before it.
VvProgram *vv_showing_only(VvArena *arena, const VvTrace *loop, VvRef value);
// With a simpler value in place of `ref`. `way` counts from 0 to VV_SIMPLER_WAYS - 1.
VvProgram *vv_with_simpler_value(VvArena *arena, const VvTrace *loop, VvRef ref, uint32_t way);
enum { VV_SIMPLER_WAYS = 6, VV_ALL_POSITIONS = INT32_MAX };

// Without any of the operations from `first` up to `end`, but the jump. A new input stands for each value
// that is still needed. Unlike those above, it leaves what has no use.
VvProgram *vv_without_operations(VvArena *arena, const VvTrace *loop, VvRef first, VvRef end);

// Without the inputs that nothing uses, in the source and in the case's input alike. One that a jump gives
// a new value may still matter to the optimizer, and stays with `keeps_assigned`.
VvReproducer vv_without_unused_inputs(VvArena *arena, const VvReproducer *reproducer, bool keeps_assigned);

// Whether the loop is a counted one whose index starts far from 0.
bool vv_has_large_start(VvArena *arena, const VvReproducer *reproducer);
// With that index at 0, if the same difference then shows. This runs the case in this process.
VvReproducer vv_with_small_start(VvArena *arena, const VvOptimizer *optimizer,
                                 const VvReproducer *reproducer);

// With the shortest run, the smallest words and the most zero bytes that still show the same difference. This
// compiles and runs the case in this process.
VvReproducer vv_with_simplest_input(VvArena *arena, const VvOptimizer *optimizer,
                                    const VvReproducer *reproducer, double deadline);

#endif
