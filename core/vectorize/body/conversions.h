// Float operations and conversions, spelled so that their lanes can be narrow.
#ifndef VV_VECTORIZE_BODY_CONVERSIONS_H
#define VV_VECTORIZE_BODY_CONVERSIONS_H

#include "vectorize/body/division.h"

// A node that gives the same bits as the operation and suits lanes better, or VV_NONE.
VvRef vv_simpler_float(VvBody *body, const VvOp *op);

// Whether a counter that the source's `cast` makes a double is better assumed to fit 32 bits: the target
// converts no wider lanes, or the double soon becomes a float32.
bool vv_converts_from_int32(const VvBody *body, VvRef cast);
// The truncation of the double `x`. `cast` is the source's.
VvAssumed vv_lower_truncation(VvBody *body, VvRef x, VvRef cast);

#endif
