// When `any-nan` may be assumed: the payload of a NaN that was computed must never decide anything else.
#ifndef VV_ORACLE_EQUIV_NANS_H
#define VV_ORACLE_EQUIV_NANS_H

#include "oracle/equiv/pairing.h"

// Whether the operation chooses the payload of a NaN that it gives.
static inline bool vv_may_make_nan(VvOpcode opcode) {
    return vv_op_has(opcode, VV_ROUNDS);
}

// Whether a float in that operand is computed with or moved, so that the result is a float too.
bool vv_keeps_a_float(const VvOp *op, uint32_t k);

// With `no_alias`, a load does not see what is stored through another base.
VvNanUses vv_find_nan_uses(VvArena *arena, const VvPairing *pairing, bool no_alias);

#endif
