// Machine code for a program.
#ifndef VV_IR_CODE_H
#define VV_IR_CODE_H

#include "ir/ir.h"

typedef enum VvIsa { VV_ISA_SSE41, VV_ISA_AVX2 } VvIsa;

// Position-independent, to be mapped read-only at a page boundary and entered at byte 0.
typedef int64_t VvEntry(const uint64_t *inputs, uint64_t *exit_values);

typedef struct VvCode {
    const uint8_t *bytes;
    uint32_t size;
    uint32_t text_size; // instructions come first, then constants
} VvCode;

#endif
