// Integer arithmetic that C lacks, or leaves undefined.
#ifndef VV_IR_ARITHMETIC_H
#define VV_IR_ARITHMETIC_H

#include <stdint.h>

// These evaluate their operands twice.
#define VV_MIN(a, b) ((a) < (b) ? (a) : (b))
#define VV_MAX(a, b) ((a) > (b) ? (a) : (b))
// -1, 0 or 1, for qsort.
#define VV_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#define VV_COUNT(array) ((uint32_t)(sizeof(array) / sizeof *(array)))

static inline int64_t vv_wrap_add(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a + (uint64_t)b);
}
static inline int64_t vv_wrap_sub(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a - (uint64_t)b);
}
static inline int64_t vv_wrap_mul(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a * (uint64_t)b);
}
static inline uint64_t vv_magnitude(int64_t a) {
    return a < 0 ? 0 - (uint64_t)a : (uint64_t)a;
}

#endif
