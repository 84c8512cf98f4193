// Value ranges: signed intervals that hold for every input.
#ifndef VV_ANALYSIS_RANGE_H
#define VV_ANALYSIS_RANGE_H

#include "analysis/patterns.h"

typedef struct VvRange {
    int64_t low;
    int64_t high;
} VvRange;

#define VV_ANY_VALUE ((VvRange){INT64_MIN, INT64_MAX})
// Only to start a union with.
#define VV_NO_VALUE ((VvRange){INT64_MAX, INT64_MIN})

// An integer of `bytes` bytes. Zero bytes means no type.
typedef struct VvIntType {
    uint8_t bytes;
    bool is_signed;
} VvIntType;

VvRange vv_range_of_type(uint32_t bytes, bool is_signed);
bool vv_range_fits(VvRange range, uint32_t bytes, bool is_signed);
// The narrowest type that holds the range; signed where both would do.
VvIntType vv_range_type(VvRange range);
VvRange vv_range_union(VvRange a, VvRange b);

// The range of a pure scalar operation, from those of its operands.
VvRange vv_range_of_op(const VvOp *op, const VvRange *operands);
VvRange vv_range_of_choice(VvOpcode opcode, VvRange x, VvRange y);
// {0, 0} or {1, 1} if the ranges decide the comparison, else {0, 1}.
VvRange vv_range_of_comparison(VvComparison comparison, VvRange x, VvRange y);
// Whether the add, subtract or multiply may leave the signed 64-bit range.
bool vv_may_overflow(VvOpcode opcode, VvRange x, VvRange y);

#endif
