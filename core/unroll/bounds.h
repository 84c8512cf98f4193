// The guards that an unrolled loop leaves out: how its entry checks them, and what its witness says of them.
#ifndef VV_UNROLL_BOUNDS_H
#define VV_UNROLL_BOUNDS_H

#include "unroll/copier.h"

// Whether any of them puts a bound on the iterations.
bool vv_has_bounds(const VvLoopStudy *study);
// A cheap guess at the iterations that the loop will run; VV_NONE if there is none.
VvRef vv_write_trip_guess(VvCopier *c);
// Checks them for the first iteration, and returns for how many further ones they are sure to pass, unsigned.
// `most` is VV_NONE, or a limit from 1 up on all the iterations.
VvRef vv_write_checks(VvCopier *c, VvRef most, VvEdge on_failure);
// Claims that they pass now and in so many further iterations. That is unread if there are no bounds.
void vv_claim_bounds(VvCopier *c, VvRef further);

#endif
