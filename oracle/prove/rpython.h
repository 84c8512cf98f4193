// What `--assume rpython` says of one operation of the source. docs/equiv.md has the list.
#ifndef VV_ORACLE_PROVE_RPYTHON_H
#define VV_ORACLE_PROVE_RPYTHON_H

#include "oracle/prove/execute.h"

// Adds it to the facts. The source must be certain to run `op` next, and `heap` is its own.
void vv_assume_rpython(const VvHeap *heap, VvSymFrame frame, const VvOp *op);

#endif
