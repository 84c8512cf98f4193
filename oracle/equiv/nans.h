// When `any-nan` may be assumed: the payload of a NaN that was computed must never decide anything else.
#ifndef VV_ORACLE_EQUIV_NANS_H
#define VV_ORACLE_EQUIV_NANS_H

#include "oracle/equiv/pairing.h"

// Whether the operation chooses the payload of a NaN that it gives.
static inline bool vv_may_make_nan(VvOpcode opcode) {
    return vv_op_has(opcode, VV_ROUNDS);
}

// With `no_alias`, a load does not see what is stored through another base.
VvNanUses vv_find_nan_uses(VvArena *arena, const VvPairing *pairing, bool no_alias);

#endif
