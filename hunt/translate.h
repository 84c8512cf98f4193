// Between a call of a Python loop and an input of its trace, both ways.
#ifndef VV_HUNT_TRANSLATE_H
#define VV_HUNT_TRANSLATE_H

#include "hunt/call.h"
#include "hunt/roles.h"
#include "oracle/run/input.h"

// The call whose iterations after the lead are those of the input, as nearly as Python can say it: with the
// same items, the same iterations left, arrays that end as soon, and one array where two overlap.
VvPyCall vv_call_like_input(const VvPyLoop *loop, const VvInputRoles *roles, const VvInput *input);

// The input with which the call enters the trace after so many iterations. What those have stored is left
// out, and s and t are 0.
VvInput *vv_input_like_call(VvArena *arena, const VvPyLoop *loop, const VvInputRoles *roles,
                            const VvPyCall *call, uint32_t iterations);

#endif
