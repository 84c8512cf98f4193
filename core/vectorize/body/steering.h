// Finds the counters that are no plain inductions: those that wrap, and those that are held in doubles.
#ifndef VV_VECTORIZE_BODY_STEERING_H
#define VV_VECTORIZE_BODY_STEERING_H

#include "analysis/linear.h"
#include "vectorize/body/inductions.h"

// A cut to 16 or 32 bits, in any spelling.
typedef struct VvWrap {
    VvRef operand;
    VvIntType type;
} VvWrap;

bool vv_match_wrap(const VvTrace *trace, VvRef ref, VvWrap *wrap);
// The constant nearest to zero that has the same effect under the wrap.
int64_t vv_under_wrap(int64_t constant, VvIntType type);
// Whether a wrap seldom falls between two values that are so far apart.
bool vv_is_near(int64_t distance, VvIntType type);
// Whether a value with that step runs long enough between its wraps for vector code.
bool vv_seldom_wraps(int64_t step, VvIntType type);

// A float_add or float_sub of a small whole number, which may be a rounded constant or a guess.
typedef struct VvWholeSum {
    VvRef operand;
    VvRef addend;
    int64_t addend_bits;
    int64_t step; // what it adds
} VvWholeSum;

bool vv_match_whole_sum(const VvTrace *loop, const VvVariable *variables, VvRef ref, VvWholeSum *sum);

// What a value decides, other than by way of data.
typedef enum VvSteering { VV_STEERS_NOTHING, VV_STEERS_GUARD, VV_STEERS_ADDRESS } VvSteering;

// One entry for each value. The next value of a counter that is known steers too.
const VvSteering *vv_find_steering(VvArena *arena, const VvTrace *loop, const VvVariable *variables);
// The forms that the values would have if nothing wrapped. Only for a guess.
const VvLinear *vv_forms_without_wraps(VvArena *arena, const VvTrace *loop);
// Marks them as affine. `forms` are under the steps that are assumed.
void vv_find_counters(VvArena *arena, const VvTrace *loop, const VvLinear *forms, VvVariable *variables);

#endif
