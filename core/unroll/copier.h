// Writes iterations of a studied loop into one trace. Counters keep the value that they had when the step
// began, and a later iteration adds a constant, which the back end puts into its addresses.
#ifndef VV_UNROLL_COPIER_H
#define VV_UNROLL_COPIER_H

#include "unroll/study.h"

typedef struct VvCopier {
    const VvLoopStudy *study;
    VvNumbering out;
    uint32_t copy; // the iteration at hand, counted from the start of the step
    // For each operation of the tree, what was last written for it, or VV_NONE. For a store that is the
    // value, and for a guard, itself.
    VvRef *latest;
} VvCopier;

// Starts a trace with no inputs, that will have about so many copies of the loop.
VvCopier vv_start_copier(const VvLoopStudy *study, const char *name, uint32_t copies);
// Adds an input that stands for a value of the tree.
VvRef vv_take_input(VvCopier *c, VvRef ref);

VvRef vv_copied_form(VvCopier *c, const VvLinear *form);
// A value in the iteration at hand. Unless it is affine, it must have been copied or taken as an input.
VvRef vv_copied(VvCopier *c, VvRef ref);
// The tree's operation over copied operands, which are put in `args`. It is not appended, and has no edge.
VvOp vv_with_copied_args(VvCopier *c, VvRef ref, VvRef args[3]);
// Writes an operation that has no edge.
void vv_copy_op(VvCopier *c, VvRef ref);
// Has a load take its value from what was stored.
void vv_forward_load(VvCopier *c, VvRef load, VvRef stored);
// Writes a guard with that edge, whose values are already copied.
void vv_copy_guard(VvCopier *c, VvRef ref, VvEdge edge);
// Whether the trace has just such a guard from an earlier iteration.
bool vv_is_guarded(VvCopier *c, VvRef ref);

#endif
