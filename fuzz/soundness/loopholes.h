// Wrong pairs that each hide behind one of `equiv`'s conventions or assumptions. Random mutants would not
// find them: its judge is `equiv`'s own runs, which follow the same conventions as its proofs.
#ifndef VV_FUZZ_SOUNDNESS_LOOPHOLES_H
#define VV_FUZZ_SOUNDNESS_LOOPHOLES_H

#include "fuzz/soundness/pair_mutants.h"

typedef enum VvLoophole {
    VV_LOOPHOLE_IDLE_VECTOR_GUARD, // fails for no reason, and hands back
    VV_LOOPHOLE_SWAPPED_EXITS,
    VV_LOOPHOLE_NAN_BITS,        // the order of a sum's operands shows in an integer
    VV_LOOPHOLE_FIELD_READ_RAW,  // before and after a store to it
    VV_LOOPHOLE_ONE_ARRAY,       // a load passes a store, at another offset from the same pointer
    VV_LOOPHOLE_AFTER_WRAPS,     // on the way to its fault
    VV_LOOPHOLE_BEFORE_WRAPS,    // in every iteration
    VV_LOOPHOLE_BEFORE_OVERLAPS, // a field, in every iteration
    VV_LOOPHOLE_COUNT,
} VvLoophole;

// Makes such a pair from a plain loop. It must not be proved if a run that knows no convention tells it
// apart.
VvPairMutant vv_try_loophole(VvArena *arena, const VvProgram *loop, VvLoophole loophole, VvSolver *solver,
                             uint64_t seed);

#endif
