// Runs a few instructions on this processor from a given state of all registers. It needs AVX2.
// NOT safe from threads, like oracle/run/native.h.
#ifndef VV_FUZZ_SOUNDNESS_PROCESSOR_H
#define VV_FUZZ_SOUNDNESS_PROCESSOR_H

#include "oracle/lifter/decode.h"

enum { VV_LONGEST_SNIPPET = 256 };

// The assembly knows these offsets.
typedef struct VvProcessor {
    uint64_t gprs[VV_REGISTERS];
    uint8_t vectors[VV_VECTOR_REGISTERS][VV_ZMM_BYTES];
    uint64_t masks[VV_MASK_REGISTERS];
    uint64_t flags; // only out
} VvProcessor;

// A page for the instructions to use. Nothing is mapped after it, and before it there is room for a stack.
uint8_t *vv_processor_page(void);
// rsp must point into that page. Only the registers of `isa` take part. Returns false if the instructions
// fault.
bool vv_run_on_processor(VvProcessor *state, VvIsa isa, const uint8_t *bytes, uint32_t size);

#endif
