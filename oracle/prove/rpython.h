// What `--assume rpython` says of one operation of the source. docs/equiv.md has the list.
#ifndef VV_ORACLE_PROVE_RPYTHON_H
#define VV_ORACLE_PROVE_RPYTHON_H

#include "oracle/prove/execute.h"

// Whether the operation is certain to reach into the GC object that is its first operand.
static inline bool vv_needs_an_object(const VvOp *op) {
    VvAddressing addressing = vv_op_table[op->opcode].addressing;
    return addressing == VV_AT_GC_FIELD || addressing == VV_AT_GC_ITEM || addressing == VV_AT_LENGTH ||
           (addressing == VV_AT_CLASS_WORD && op->opcode != VV_GUARD_NONNULL_CLASS);
}

// A load whose index is `int_select(c, i, x)`, where x names the length word, reads an item only if c. That
// is how a call that may read a character is modelled. Gives c, or VV_NONE for any other operation.
VvRef vv_condition_of_item(const VvTrace *trace, const VvOp *op);

// Adds it to the facts. The source must be certain to run `op` next, and `heap` is its own.
void vv_assume_rpython(const VvHeap *heap, VvSymFrame frame, const VvOp *op);

#endif
