// One concrete state to start a loop from: its input words and the memory that exists.
#ifndef VV_ORACLE_RUN_INPUT_H
#define VV_ORACLE_RUN_INPUT_H

#include "oracle/run/eval.h"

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

// A copy in which a signal is there from the start, which takes no more than memory to describe.
VvInput *vv_with_pending_signal(VvArena *arena, const VvInput *input, uint64_t ticker_address);

// The inputs of a trace and the values of an exit travel as words: one for a scalar or for None, and several
// for a vector.
typedef struct VvWord {
    uint32_t index;    // among all the words
    uint32_t position; // of its value among the values
    uint32_t part;     // among the words of its value
    VvRef ref;         // VV_NONE for None
    VvType type;
} VvWord;

// Runs the statement for each word of the edge's values, or of the trace's inputs if `edge` is NULL.
#define VV_FOR_EACH_WORD(word, trace, edge)                                                                  \
    for (VvWord word = {0}; vv_find_word(&(word), (trace), (edge)); (word).index++, (word).part++)

static inline bool vv_find_word(VvWord *word, const VvTrace *trace, const VvEdge *edge) {
    if (word->part > 0 && word->part == vv_type_words(word->type)) {
        word->position++;
        word->part = 0;
    }
    if (word->position == (edge ? edge->arg_count : trace->input_count))
        return false;
    word->ref = edge ? edge->args[word->position] : word->position;
    word->type = word->ref == VV_NONE ? VV_INT : vv_op(trace, word->ref)->type;
    return true;
}

// The first word of the trace's input `ref`.
uint64_t *vv_word_of(const VvTrace *trace, const VvInput *input, VvRef ref);
// Copy between words and values, which are indexed by VvRef. Packing returns the count of words.
void vv_unpack_inputs(const VvTrace *trace, const uint64_t *words, VvValue *values);
uint32_t vv_pack_words(VvArena *arena, const VvTrace *trace, const VvEdge *edge, const VvValue *values,
                       uint64_t **words);

#endif
