// Guards on an index: one check covers many iterations.
#ifndef VV_VECTORIZE_BODY_GUARDS_H
#define VV_VECTORIZE_BODY_GUARDS_H

#include "vectorize/body/body.h"

// How far a guard's moving operand may go. While the guard holds now, it holds for `distance / step` more
// iterations, all unsigned. Nothing here can wrap: the distance ends at the edge of the passing values.
typedef struct VvRoom {
    VvRef distance; // VV_NONE if nothing moves
    uint64_t step;
} VvRoom;

// For a hoisted guard or a step guard.
VvRoom vv_guard_room(VvBody *body, const VvGuard *guard);

#endif
