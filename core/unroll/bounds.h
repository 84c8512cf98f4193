// The guards that an unrolled loop leaves out: how its entry checks them, and what its witness says of them.
#ifndef VV_UNROLL_BOUNDS_H
#define VV_UNROLL_BOUNDS_H

#include "unroll/copier.h"

// Whether any of them puts a bound on the iterations.
bool vv_has_bounds(const VvLoopStudy *study);
// A cheap guess at the iterations that the loop will run; VV_NONE if there is none.
VvRef vv_write_trip_guess(VvCopier *c);
// Checks them for the first iteration. Returns how many they let run, and at most `most` unless that is
// VV_NONE. The number is signed, and may be too small.
VvRef vv_write_checks(VvCopier *c, VvRef most, VvEdge on_failure);
// Claims that they pass for `left` iterations, which is at least 1. It is unread if there are no bounds.
void vv_claim_bounds(VvCopier *c, VvRef left);

#endif
