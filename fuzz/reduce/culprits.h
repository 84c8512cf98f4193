// The operations that a reduced case points at.
#ifndef VV_FUZZ_REDUCE_CULPRITS_H
#define VV_FUZZ_REDUCE_CULPRITS_H

#include "oracle/check/reproducer.h"

typedef struct VvOpSet {
    bool has[VV_OPCODE_COUNT];
} VvOpSet;

bool vv_is_subset(const VvOpSet *part, const VvOpSet *whole);
// Each name after a space.
const char *vv_op_set_text(VvArena *arena, const VvOpSet *set);

// An operation with an overflow flag also stands for the one without.
VvOpSet vv_all_operations(const VvProgram *source);
// Without those that nearly every loop has: sums, comparisons, guards and accesses.
VvOpSet vv_notable_operations(const VvProgram *source);
// Those that a pair's AFTER has fewer of than its BEFORE, never with an overflow flag. Of any other case,
// none.
VvOpSet vv_lost_operations(const VvReproducer *reproducer);

#endif
