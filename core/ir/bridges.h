/* A loop with bridges: trace 0 is the loop, and only a failing guard enters another trace, a bridge. Every
 * jump goes to trace 0 after 1 iteration, and no bridge leads back to itself. So an iteration is a walk down
 * a tree of branches, and a stretch of it that some iterations skip is an arm. */
#ifndef VV_IR_BRIDGES_H
#define VV_IR_BRIDGES_H

#include "ir/ir.h"

// Whether it is a source loop, with or without bridges. Its exits may have any numbers. A witness of
// trace 0, which is printed with unoptimized code, means nothing in a source.
bool vv_is_loop(VvArena *arena, const VvProgram *program);

// Whether it is a guard that fails into a bridge.
static inline bool vv_is_branch(const VvOp *op) {
    return op->edge && !op->edge->leaves && op->opcode != VV_JUMP;
}

#endif
