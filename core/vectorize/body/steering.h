// Finds the counters that are no plain inductions: those that wrap, and those that are held in doubles.
#ifndef VV_VECTORIZE_BODY_STEERING_H
#define VV_VECTORIZE_BODY_STEERING_H

#include "analysis/linear.h"
#include "vectorize/body/inductions.h"

// A float_add or float_sub of a small whole number, which may be a rounded constant or a guess.
typedef struct VvWholeSum {
    VvRef operand;
    VvRef addend;
    int64_t addend_bits;
    int64_t step; // what it adds
} VvWholeSum;

bool vv_match_whole_sum(const VvTrace *loop, const VvVariable *variables, VvRef ref, VvWholeSum *sum);

// What a value decides, other than by way of data.
typedef enum VvSteering {
    VV_STEERS_NOTHING,
    VV_STEERS_GUARD,
    VV_STEERS_BYTE_LOAD, // which a lookup can make
    VV_STEERS_ADDRESS
} VvSteering;

// One entry for each value. The next value of a counter that is known steers too.
const VvSteering *vv_find_steering(VvArena *arena, const VvTrace *loop, const VvVariable *variables);
// The forms that the values would have if nothing wrapped. Only for a guess.
const VvLinear *vv_forms_without_wraps(VvArena *arena, const VvTrace *loop);
// Marks them as affine. `forms` are under the steps that are assumed.
void vv_find_counters(VvArena *arena, const VvTrace *loop, const VvLinear *forms, VvVariable *variables);

// Marks the invariants that seem to be the sizes of rings.
void vv_find_ring_sizes(VvArena *arena, const VvTrace *loop, const VvLinear *forms, VvVariable *variables);

#endif
