// One concrete state to start a loop from: its input words and the memory that exists.
#ifndef VV_ORACLE_RUN_INPUT_H
#define VV_ORACLE_RUN_INPUT_H

#include "ir/ir.h"

typedef struct VvMemoryRange {
    uint64_t address;
    uint32_t size;
    uint8_t *bytes;
} VvMemoryRange;

// A source that touches a byte outside `memory` faults. The other bytes of a page that it touches hold
// filler that depends only on the address. Where ranges overlap, the later one wins.
typedef struct VvInput {
    uint32_t word_count; // vv_input_words() of the loop
    uint64_t *words;
    VV_LIST(VvMemoryRange) memory;
    // If not 0, a signal arrives: after the iteration or step that makes this many ticker reads, each read
    // gives -1 until the ticker is stored to. Only the interpreter can do this.
    uint32_t signal_after;
} VvInput;

// All words zero, and no memory.
VvInput *vv_new_input(VvArena *arena, uint32_t word_count);
VvInput *vv_copy_input(VvArena *arena, const VvInput *input);
// Adds a copy of `bytes` at `address`.
void vv_add_range(VvArena *arena, VvInput *input, uint64_t address, const void *bytes, uint32_t size);

#endif
