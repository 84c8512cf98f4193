/* What the inputs of a traced loop stand for in the Python function that it came from.
 *
 * A log names no variable, so the roles are told from how the trace uses its inputs. The first guard is the
 * loop's own condition, arrays are first touched in the same order as in Python, and a bounds check comes
 * just before its access. A wrong guess can lose a finding or blame the wrong line. It cannot make up a
 * finding, since only a run of PyPy makes one. */
#ifndef VV_HUNT_ROLES_H
#define VV_HUNT_ROLES_H

#include "hunt/loop.h"
#include "ir/ir.h"

typedef enum VvInputRoleKind {
    VV_INPUT_IS_OTHER,
    VV_INPUT_IS_OBJECT, // any other reference or address
    VV_INPUT_IS_I,
    VV_INPUT_IS_N,
    VV_INPUT_IS_K,
    // Of an array:
    VV_INPUT_IS_BASE,
    VV_INPUT_IS_LENGTH,
    VV_INPUT_IS_START, // a bytearray adds this to each index
} VvInputRoleKind;

typedef struct VvInputRole {
    VvInputRoleKind kind;
    uint32_t array;
} VvInputRole;

typedef struct VvInputRoles {
    const VvTrace *trace;
    VvInputRole *inputs;
    int64_t items_offset[VV_PY_ARRAYS]; // from an array's base to its first item
} VvInputRoles;

VvInputRoles vv_roles_of_inputs(VvArena *arena, const VvPyLoop *loop, const VvTrace *trace);
// The first input in that role, or VV_NONE. `array` is 0 for a role that is not an array's.
VvRef vv_input_in_role(const VvInputRoles *roles, VvInputRoleKind kind, uint32_t array);

typedef enum VvGuardRole { VV_GUARDS_END, VV_GUARDS_BOUNDS, VV_GUARDS_DATA } VvGuardRole;
VvGuardRole vv_role_of_guard(const VvInputRoles *roles, const VvOp *guard);

#endif
