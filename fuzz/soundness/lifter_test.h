// Tests the lifter against the processor, which must have the instruction set: AVX2, or a later one.
#ifndef VV_FUZZ_SOUNDNESS_LIFTER_TEST_H
#define VV_FUZZ_SOUNDNESS_LIFTER_TEST_H

#include "oracle/lifter/decode.h"

typedef struct VvLifterTest {
    const char *disagreement; // NULL if there is none
    VvInstruction first;
    bool faulted;    // the processor and the lifter agree that it does
    bool was_spared; // a lane of the access lay beyond the page, but was not active
    bool is_exact;   // the lifter gave a value to every register and byte, if not to every flag
} VvLifterTest;

// Lifts and runs a few instructions, on random and boundary operands that are partly unknowns to the lifter.
// The bytes are the instructions, as far as they are known ones, and the seed for everything else.
VvLifterTest vv_test_lifter(VvArena *arena, VvIsa isa, const uint8_t *bytes, size_t size);

#endif
