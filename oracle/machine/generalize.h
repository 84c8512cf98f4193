// Lifts a path's latest instructions again, with unknowns in place of some bytes. Whatever is true of the
// result for all values of those unknowns is true of the path.
#ifndef VV_MACHINE_GENERALIZE_H
#define VV_MACHINE_GENERALIZE_H

#include "oracle/machine/lift.h"

// The instructions that a path has lifted, latest first.
typedef struct VvHistory {
    const VvInstruction *ins;
    VvMachine before;
    const VvByte *loaded; // what it read from memory, if anything
    const struct VvHistory *earlier;
} VvHistory;

// Zeroed, it replaces nothing. It has room for two vectors.
typedef struct VvRenaming {
    uint32_t count;
    VvByte from[2 * VV_YMM_BYTES];
    VvByte to[2 * VV_YMM_BYTES];
} VvRenaming;

// Gives an unknown to each lane's bytes that are neither constant nor renamed already. Returns them renamed.
const VvByte *vv_rename_lanes(VvTerms *terms, VvRenaming *renaming, const VvByte *bytes, VvType type);
// The vector register that the latest instruction wrote, after lifting up to `count` instructions again.
const VvByte *vv_generalize(const VvHistory *history, uint32_t count, const VvRenaming *renaming);

#endif
