// Random values of the kinds that pass guards, and of the kinds that break vectorizers.
#ifndef VV_ORACLE_INPUTS_DRAW_H
#define VV_ORACLE_INPUTS_DRAW_H

#include "oracle/support/bits.h"

// From tame to wild.
typedef enum VvStyle {
    VV_STYLE_ZERO,
    VV_STYLE_TINY,   // 1 to 4
    VV_STYLE_SMALL,  // 1 to 60: a sum of two fits any lane
    VV_STYLE_SIGNED, // -60 to 60
    VV_STYLE_SIZED,  // any number of significant bits
    VV_STYLE_FULL,
    VV_STYLE_EDGE, // the limits of each lane type; NaNs, infinities, signed zeros and denormals
    VV_STYLE_COUNT
} VvStyle;

enum { VV_SMALL_COUNT = 300 }; // iterations: over twice the longest step, and still a quick run

// For VvInput.signal_after: soon enough to come within a short run.
static inline uint32_t vv_draw_signal(VvRandom *random) {
    return 1 + vv_random_below(random, 3);
}

// An integer for a place of `size` bytes. Only that many bytes of the result matter.
uint64_t vv_draw_int(VvRandom *random, VvStyle style, uint32_t size);
// The bits of a float of 4 or 8 bytes. A `whole` one is a small integer that is not zero.
uint64_t vv_draw_float(VvRandom *random, VvStyle style, uint32_t size, bool whole);
// A lane that may be read as an integer or as a float, and is most often an edge value of one or the other.
uint64_t vv_draw_any_lane(VvRandom *random, uint32_t size);

#endif
