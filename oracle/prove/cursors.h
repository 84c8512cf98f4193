// Stores whose addresses count the conditions before them, as those of a compressing store do. Each function
// leaves a heap that stores to the same bytes, and ends with the same values in them.
#ifndef VV_ORACLE_PROVE_CURSORS_H
#define VV_ORACLE_PROVE_CURSORS_H

#include "oracle/prove/heap.h"

// A copy in which a store counts only if a later one that is certain goes elsewhere, as in `b[j] = x; j +=
// c`.
VvHeap vv_without_overwritten_items(const VvHeap *heap);
// Gives each store the base of one of `model`'s, where their addresses are proved equal.
void vv_respell_addresses(VvHeap *heap, const VvHeap *model);

#endif
