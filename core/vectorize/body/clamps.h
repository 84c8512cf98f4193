// Clamps as people write them, with both tests on the value itself.
#ifndef VV_VECTORIZE_BODY_CLAMPS_H
#define VV_VECTORIZE_BODY_CLAMPS_H

#include "vectorize/body/body.h"

// In `x < low ? low : min(x, high)` and its mirror image, the same condition as a test of the inner choice,
// so that the whole is a maximum. For any other select, its own condition.
VvRef vv_clamp_test(VvBody *body, const VvOp *select);

#endif
