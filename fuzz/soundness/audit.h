// Tests the lifter against the processor, which must have AVX2.
#ifndef VV_FUZZ_SOUNDNESS_AUDIT_H
#define VV_FUZZ_SOUNDNESS_AUDIT_H

#include "oracle/lifter/decode.h"

typedef struct VvAudit {
    const char *disagreement; // NULL if there is none
    VvInstruction first;
    bool faulted;  // the processor and the lifter agree that it does
    bool is_exact; // the lifter gave a value to every register and byte, if not to every flag
} VvAudit;

// Lifts and runs a few instructions, on random and boundary operands that are partly unknowns to the lifter.
// The bytes are the instructions, as far as they are known ones, and the seed for everything else.
VvAudit vv_audit_lifter(VvArena *arena, const uint8_t *bytes, size_t size);

#endif
