/* The synthesizer plans one trace that jumps to itself. This makes one of any source, as a guess at what it
 * does: accesses are taken to meet only where their addresses are spelled alike.
 *
 *   - A preamble is run again at the top of each iteration, on inputs that never change. A label argument
 *     that does change is its first value plus an offset. The offsets are further inputs, which start at 0.
 *   - Bridges are unfolded into a tree of arms, laid out one after another. Every value is worked out in
 *     every iteration, and only once. A guard or an access counts only if its arm is taken.
 *   - An input that the loop only replaces by an invariant, such as a length that a bridge loads again, is
 *     tied to that invariant, which comes first and stands in for it. */
#ifndef VV_ORACLE_INPUTS_ONE_TRACE_H
#define VV_ORACLE_INPUTS_ONE_TRACE_H

#include "ir/ir.h"

enum { VV_MOST_ARMS = 63 }; // any further branch is taken for an exit

// Arm 0 starts the iteration. An arm ends in a jump, or in a branch that leads to two later arms.
typedef struct VvArm {
    uint32_t parent;
    VvRef branch;      // VV_NONE if it ends in a jump
    uint32_t sides[2]; // where the branch leads if it fails, and if it passes
    const VvRef *next; // by input, what its jump passes
} VvArm;

typedef struct VvOrigin {
    uint32_t arm;
    // For a load, an earlier value that it must equal. For an input, the value that it is tied to. Or
    // VV_NONE.
    VvRef same_as;
    VvRef next; // for an input or a load, its value in the next iteration, by some arm that changes it
} VvOrigin;

typedef struct VvOneTrace {
    const VvTrace *trace;
    VV_LIST(VvArm) arms;
    VV_LIST(VvOrigin) origins; // by VvRef
} VvOneTrace;

// Of a program that is no source loop, it takes trace 0 alone. No guard keeps its edge.
VvOneTrace vv_as_one_trace(VvArena *arena, const VvProgram *source);

#endif
