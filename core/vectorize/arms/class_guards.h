#ifndef VV_VECTORIZE_ARMS_CLASS_GUARDS_H
#define VV_VECTORIZE_ARMS_CLASS_GUARDS_H

#include "ir/ir.h"

// A trace with each class guard written as loads and plain guards.
typedef struct VvExpanded {
    VvTrace *trace;
    // Both are NULL if there was none, and the trace is the old one.
    const VvRef *places;  // for each old value, the new one
    const VvOp **origins; // for each new operation, the old one
} VvExpanded;

VvExpanded vv_expand_class_guards(VvArena *arena, VvTrace *trace);

#endif
