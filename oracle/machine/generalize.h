// Lifts the instructions that computed a register again, with unknowns in place of some vectors. Whatever is
// true of the result for all values of those unknowns is true of the path.
#ifndef VV_ORACLE_MACHINE_GENERALIZE_H
#define VV_ORACLE_MACHINE_GENERALIZE_H

#include "oracle/lifter/lift.h"

// The instructions that a path has lifted, latest first.
typedef struct VvHistory {
    const VvInstruction *ins;
    VvMachine before;
    const VvByte *loaded; // what it read from memory, if anything
    const struct VvHistory *earlier;
} VvHistory;

typedef struct VvRenamedVector {
    VvType type;
    const VvByte *from;
    const VvByte *to;
} VvRenamedVector;

// Whether two lanes of `size` bytes are proved equal.
typedef bool VvSameLane(void *context, const VvByte *a, const VvByte *b, uint32_t size);

// At first it replaces nothing. Set the first two members.
typedef struct VvRenaming {
    VvSameLane *same_lane;
    void *context;
    uint32_t count;
    VvRenamedVector vectors[2];
} VvRenaming;

enum { VV_LONGEST_EXPANSION = 96 }; // in instructions

// Gives an unknown to each lane that is neither constant nor renamed already. Returns the vector renamed.
const VvByte *vv_rename_lanes(VvTerms *terms, VvRenaming *renaming, const VvByte *bytes, VvType type);
// The vector register that the latest instruction wrote, after lifting up to `count` instructions again.
const VvByte *vv_generalize(const VvHistory *history, uint32_t count, const VvRenaming *renaming);

#endif
