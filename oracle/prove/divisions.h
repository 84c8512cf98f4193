// The rule for divisions: one of the program may fault only where one of the source does.
#ifndef VV_ORACLE_PROVE_DIVISIONS_H
#define VV_ORACLE_PROVE_DIVISIONS_H

#include "oracle/prove/heap.h"

// Records a division that faults under this condition, if the heap's `when` holds.
void vv_note_division(VvHeap *heap, const VvOp *op, VvTerm *faults);
// Proves the rule on the path at hand. The source must be sure to have come as far as its heap says.
bool vv_divisions_are_covered(const VvHeap *source, const VvHeap *program, VvObligation *failure);

#endif
