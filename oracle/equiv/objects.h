// Whether a run keeps to `--assume rpython`. oracle/prove/rpython.h says the same for proofs.
#ifndef VV_ORACLE_EQUIV_OBJECTS_H
#define VV_ORACLE_EQUIV_OBJECTS_H

#include "oracle/run/decode.h"
#include "oracle/run/input.h"

// Zeroed, it has seen nothing.
typedef struct VvObjectUses {
    VV_LIST(struct VvObjectUse) all;
    VvRef past_breach; // one more than the first operation that is wrong in itself, or 0
} VvObjectUses;

// Whether the input stands for a class, as ConstClass(A) does.
bool vv_is_class_input(const VvOp *op);
// For each operation that a side has run. Of AFTER only the lengths count, which BEFORE need not have read.
void vv_note_object_use(VvArena *arena, VvObjectUses *uses, const VvTrace *trace, const VvDecodedOp *decoded,
                        const VvValue *values, bool is_after);
// An operation of BEFORE at which the run breaks the assumption, or VV_NONE.
VvRef vv_find_rpython_breach(VvArena *arena, const VvTrace *source, const VvInput *input,
                             const VvObjectUses *before, const VvObjectUses *after);

#endif
