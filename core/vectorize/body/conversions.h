// Float operations and conversions, spelled so that their lanes can be narrow.
#ifndef VV_VECTORIZE_BODY_CONVERSIONS_H
#define VV_VECTORIZE_BODY_CONVERSIONS_H

#include "vectorize/body/division.h"

// A node that gives the same bits as the operation and suits lanes better, or VV_NONE.
VvRef vv_simpler_float(VvBody *body, const VvOp *op);

// The truncation of the double `x`, for a target that cannot make 64-bit ones in lanes. `cast` is the
// source's.
VvAssumed vv_lower_truncation(VvBody *body, VvRef x, VvRef cast);

#endif
