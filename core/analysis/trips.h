// For how many iterations a test of an index goes on passing.
#ifndef VV_ANALYSIS_TRIPS_H
#define VV_ANALYSIS_TRIPS_H

#include "analysis/patterns.h"
#include "ir/numbering.h"

// Keeps (iterations * step) far from wrapping.
#define VV_LARGEST_INDEX_STEP (UINT64_C(1) << 20)

// The bound that a test puts on the trip count. While the test holds now, it holds for `distance / step`
// more iterations, all unsigned. Nothing here can wrap: the distance ends at the edge of the passing values.
typedef struct VvTripBound {
    VvRef distance; // VV_NONE if nothing moves
    uint64_t step;
} VvTripBound;

// Whether a test that must hold has such a bound, if its operands move by these steps in each iteration.
bool vv_bounds_trips(VvComparison test, int64_t x_step, int64_t y_step);
// Whether the operand that moves comes nearer to the other. If not, the test holds until it wraps.
bool vv_nears_limit(VvComparison test, int64_t x_step, int64_t y_step);
VvTripBound vv_write_trip_bound(VvNumbering *out, VvComparison test, int64_t x_step, int64_t y_step);
// Never more than distance / step.
VvRef vv_write_further_trips(VvNumbering *out, VvTripBound bound);

#endif
