// Guards on an index: one check covers many iterations.
#ifndef VV_VECTORIZE_BODY_GUARDS_H
#define VV_VECTORIZE_BODY_GUARDS_H

#include "analysis/trips.h"
#include "vectorize/body/body.h"

// For a hoisted guard or a step guard.
VvTripBound vv_trip_bound(VvBody *body, const VvGuard *guard);

#endif
