// Guards on an index: one check covers many iterations.
#ifndef VV_VECTORIZE_BODY_GUARDS_H
#define VV_VECTORIZE_BODY_GUARDS_H

#include "vectorize/body/body.h"

// The bound that a guard puts on the trip count. While the guard holds now, it holds for `distance / step`
// more iterations, all unsigned. Nothing here can wrap: the distance ends at the edge of the passing values.
typedef struct VvTripBound {
    VvRef distance; // VV_NONE if nothing moves
    uint64_t step;
} VvTripBound;

// For a hoisted guard or a step guard.
VvTripBound vv_trip_bound(VvBody *body, const VvGuard *guard);

#endif
