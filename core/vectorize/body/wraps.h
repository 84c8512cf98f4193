// Values that come round to their start: cuts to 16 or 32 bits, and indexes into rings.
#ifndef VV_VECTORIZE_BODY_WRAPS_H
#define VV_VECTORIZE_BODY_WRAPS_H

#include "analysis/range.h"

// Each wrap costs a way through the entry and a few scalar iterations.
enum { VV_SHORTEST_LAP = 64 };

// The values that a wrap leaves as they are.
typedef struct VvRing {
    VvOpcode by;  // VV_INT_SIGNEXT, VV_INT_AND or VV_INT_MOD; 0 for no ring
    int64_t size; // how many; 0 if that is in a variable
    VvRef limit;  // then the invariant mask or divisor
} VvRing;

_Static_assert(VV_INPUT == 0, "no ring is by an operation");

// What every target converts in lanes.
#define VV_WHOLE_RING ((VvRing){VV_INT_SIGNEXT, .size = INT64_C(1) << 32})

static inline bool vv_same_ring(VvRing a, VvRing b) {
    return a.by == b.by && a.size == b.size && a.limit == b.limit;
}

// Whether it is all the values of a type. Any other ring is one only where it gives an address.
static inline bool vv_is_type(VvRing ring) {
    return ring.by != VV_INT_MOD && (ring.size == 1 << 16 || ring.size == INT64_C(1) << 32);
}

typedef struct VvWrap {
    VvRef operand;
    VvRing ring;
} VvWrap;

// In any spelling. A variable is taken for a ring's size only in a trace that has its jump.
bool vv_match_wrap(const VvTrace *trace, VvRef ref, VvWrap *wrap);
// The int_mod that Python's remainder `ref` corrects for a negative operand, or VV_NONE.
VvRef vv_remainder_behind(const VvTrace *trace, VvRef ref);

// `next = test ? restart : stepped`, or the other way round, where `test` compares a value with `limit`.
typedef struct VvRestart {
    VvRef test;
    bool goes_on_if; // the value of `test` that gives `stepped`
    VvRef stepped;
    VvRef tested;
    VvRef limit; // a constant or an invariant
} VvRestart;

// For a select of a loop, with `stepped` as that operand.
bool vv_match_restart(const VvTrace *loop, VvRef ref, uint32_t operand, VvRestart *restart);

// The constant nearest to zero that has the same effect under the wrap.
int64_t vv_under_wrap(int64_t constant, VvRing ring);
// Whether a wrap seldom falls between two values that are so far apart.
bool vv_is_near(int64_t distance, VvRing ring);
// Whether a value with that step runs long enough between its wraps for vector code.
bool vv_seldom_wraps(int64_t step, VvRing ring);

#endif
