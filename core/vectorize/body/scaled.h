// Products that are shifted right: the arithmetic of fixed-point numbers, and every division by a constant.
#ifndef VV_VECTORIZE_BODY_SCALED_H
#define VV_VECTORIZE_BODY_SCALED_H

#include "vectorize/body/body.h"

__extension__ typedef __int128 VvWideInt;

// (x * y + addend) / 2^bits, rounded down.
typedef struct VvScaled {
    VvRef x;
    VvRef y; // VV_NONE for the constant `factor`
    VvWideInt factor;
    int64_t addend;
    int bits;
    bool is_whole; // if not, the product may wrap, and only the value's low 64 - `bits` bits are as said
} VvScaled;

bool vv_match_scaled(const VvBody *body, VvRef ref, VvScaled *scaled);
// The d for which it is x / d throughout x's range, which must lie within 32 bits without a sign. Else 0.
int64_t vv_divisor_of(const VvBody *body, VvScaled scaled);

// x * factor >> bits
typedef struct VvReciprocal {
    int64_t factor;
    int bits;
} VvReciprocal;

/* The smallest, of `least_bits` or more, that divides every x of the range by `divisor`. For a negative x it
 * gives one less than the quotient towards zero. Its factor is 0 if there is none. */
VvReciprocal vv_reciprocal(int64_t divisor, VvRange range, int least_bits);

// Narrows the range of a node whose operands depend on each other: a remainder, or a weighted mean.
VvRange vv_refine_range(const VvBody *body, VvRef ref, VvRange range);

#endif
