#include "oracle/run/input.h"

VvInput *vv_new_input(VvArena *arena, uint32_t word_count) {
    VvInput *input = VV_NEW(arena, VvInput, 1);
    input->word_count = word_count;
    input->words = VV_NEW(arena, uint64_t, word_count);
    return input;
}

VvInput *vv_copy_input(VvArena *arena, const VvInput *input) {
    VvInput *copy = VV_NEW(arena, VvInput, 1);
    copy->word_count = input->word_count;
    copy->words = vv_arena_copy(arena, input->words, input->word_count, sizeof(uint64_t));
    copy->signal_after = input->signal_after;
    VV_FOR_EACH (range, input->memory)
        vv_add_range(arena, copy, range->address, range->bytes, range->size);
    return copy;
}

void vv_add_range(VvArena *arena, VvInput *input, uint64_t address, const void *bytes, uint32_t size) {
    *VV_PUSH(arena, input->memory) = (VvMemoryRange){address, size, vv_arena_copy(arena, bytes, size, 1)};
}
