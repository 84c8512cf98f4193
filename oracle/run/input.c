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

VvInput *vv_with_pending_signal(VvArena *arena, const VvInput *input, uint64_t ticker_address) {
    VvInput *copy = vv_copy_input(arena, input);
    copy->signal_after = 0;
    vv_add_range(arena, copy, ticker_address, &(int64_t){-1}, sizeof(int64_t));
    return copy;
}

uint64_t *vv_word_of(const VvTrace *trace, const VvInput *input, VvRef ref) {
    uint64_t *word = input->words;
    for (VvRef before = 0; before < ref; before++)
        word += vv_type_words(vv_op(trace, before)->type);
    return word;
}

void vv_unpack_inputs(const VvTrace *trace, const uint64_t *words, VvValue *values) {
    VV_FOR_EACH_WORD (word, trace, NULL)
        if (word.part == 0)
            memcpy(&values[word.ref], &words[word.index], vv_type_bytes(word.type));
}

uint32_t vv_pack_words(VvArena *arena, const VvTrace *trace, const VvEdge *edge, const VvValue *values,
                       uint64_t **words) {
    uint32_t count = 0;
    VV_FOR_EACH_WORD (word, trace, edge)
        count++;
    *words = VV_NEW(arena, uint64_t, count);
    VV_FOR_EACH_WORD (word, trace, edge)
        (*words)[word.index] = word.ref == VV_NONE ? 0 : values[word.ref].words[word.part];
    return count;
}
