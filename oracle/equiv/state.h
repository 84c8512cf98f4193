// Guesses from a program's text how the source's state is recovered at a loop head. Nothing here is trusted.
#ifndef VV_ORACLE_EQUIV_STATE_H
#define VV_ORACLE_EQUIV_STATE_H

#include "oracle/equiv/pool.h"

// The source's label arguments, in a witness whose first inputs are the head's.
VvRef *vv_recover_state(VvBuilder witness, const VvPairing *pairing, const VvPool *pool, uint32_t head);
// Whether the input may have another value in the trace's next step.
bool vv_input_changes(const VvPairing *pairing, uint32_t index, VvRef input);

#endif
