/* A masked step has the registers of a whole one, but does only its first `count` iterations. The lanes of
 * the others are inactive: they touch no memory, fail no test and add nothing to a reduction. All other work
 * goes on in every lane, as in any step.
 *
 * In a step that is not masked, every function here gives back what it is given. */
#ifndef VV_VECTORIZE_EMIT_ACTIVE_H
#define VV_VECTORIZE_EMIT_ACTIVE_H

#include "vectorize/emit/step.h"

// Whether the target and the plan allow a masked step.
bool vv_may_mask_steps(VvPlan *plan);

// For a masked step: bit k is set if iteration k is active.
VvRef vv_active_bits(VvStep *step);
// The mask of the active lanes in register r of a value. VV_NONE if all are.
VvRef vv_active_lanes(VvStep *step, VvPackValue value, uint32_t r);
// The value with zeros in its inactive lanes, or with all ones.
VvPackValue vv_zeros_if_inactive(VvStep *step, VvPackValue value);
VvPackValue vv_ones_if_inactive(VvStep *step, VvPackValue value);
/* The mask for so many adjacent items of an access, from `offset` on. `mask` is its own: a vector, a scalar
 * for all lanes, or VV_NONE. An item in a gap is active once the source has come past it. */
VvRef vv_mask_for_items(VvStep *step, const VvMemoryUse *use, int64_t offset, uint32_t lanes, VvRef mask);
// The same for a scalar access of that iteration.
VvRef vv_condition_for_item(VvStep *step, uint32_t iteration, VvRef condition);

// How many iterations follow the first.
VvRef vv_write_further(VvStep *step);
// A vector whose lane 0 is that member's in the last active iteration.
VvRef vv_last_active_lane(VvStep *step, VvPackValue value, uint32_t member);

#endif
