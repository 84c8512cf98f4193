/* An outline is a loop with its bridges written as one trace, so that one set of edits serves every loop.
 *
 * A bridge stands right after its branch, and ends at a jump of its own. It has no inputs, but uses the
 * values before it, other than those of bridges that have ended. A loop with no bridges is its own outline.
 *
 *     guard_true(i6) -> a bridge
 *         i7 = int_add(i0, 1)
 *         jump(i7, i1)
 *     setarrayitem_raw(i1, i0, i5)
 *     ...
 */
#ifndef VV_FUZZ_GENERATE_OUTLINE_H
#define VV_FUZZ_GENERATE_OUTLINE_H

#include "ir/ir.h"

#define VV_INTO_BRIDGE ((VvEdge){.target = 1})

static inline bool vv_opens_bridge(const VvOp *op) {
    return op->edge && op->opcode != VV_JUMP && !op->edge->leaves && op->edge->target != 0;
}

// `loop` passes vv_is_loop. A shared bridge is written out for each branch; NULL if that makes it too long.
const VvTrace *vv_outline_of(VvArena *arena, const VvProgram *loop);
// The loop again, with its exits numbered in text order. Equal bridges become one. NULL if it is malformed.
VvProgram *vv_fold_outline(VvArena *arena, const VvTrace *outline);

// The jump that is reached from `ref` if no guard fails, or VV_NONE.
VvRef vv_end_of_arm(const VvTrace *outline, VvRef ref);
static inline VvRef vv_end_of_bridge(const VvTrace *outline, VvRef branch) {
    return vv_end_of_arm(outline, branch + 1);
}
// A copy of the loop's trace 0 in which every guard leaves, by an exit numbered in text order.
VvTrace *vv_without_bridges(VvArena *arena, const VvProgram *loop);

#endif
