// Which of the source's results `reassociate` may apply to.
#ifndef VV_ORACLE_EQUIV_ORDERS_H
#define VV_ORACLE_EQUIV_ORDERS_H

#include "oracle/equiv/pairing.h"

typedef enum VvFloatRole {
    VV_NO_FLOAT,
    VV_STEERING_FLOAT, // a guard, an address or an integer operation depends on it, now or later
    VV_FLOAT_RESULT,
} VvFloatRole;

// By reference in the source; a store has the role of what it leaves in memory. With `no_alias`, a load does
// not see what is stored through another base.
VvFloatRole *vv_find_float_roles(VvArena *arena, const VvPairing *pairing, bool no_alias);

#endif
