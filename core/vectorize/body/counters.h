/* Lowers wraps and counters in doubles to values that move by a constant, each under a guard on an index.
 *
 * Between two of its wraps, a wrapped index moves as its operand does. Its guard ends the vector loops there,
 * and the detour steps across. A double that counts is the conversion of an integer that does. */
#ifndef VV_VECTORIZE_BODY_COUNTERS_H
#define VV_VECTORIZE_BODY_COUNTERS_H

#include "vectorize/body/body.h"

// For a body that has its label arguments, and gives those that count in doubles their state. `*position` is
// that of the latest guard or access.
void vv_start_counters(VvBody *body, uint32_t *position);
// The node for that operation of the flat loop, or VV_NONE if it has nothing to do with a counter.
VvRef vv_lower_counting(VvBody *body, VvRef ref);
// How a field moves that is given a wrap of its own value plus a constant; else it is not affine.
VvVariable vv_wrapping_field(VvBody *body, const VvMemoryUse *load, VvRef stored);

#endif
