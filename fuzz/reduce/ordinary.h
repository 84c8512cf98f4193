/* Edits that make a loop more like one that a person would write: an index that counts up by 1 under the
 * guard `i < n`, and arrays whose bases are inputs with no other use. The smallest loop that fails is often
 * far from that, with one value as its counter, base and index at once. */
#ifndef VV_FUZZ_REDUCE_ORDINARY_H
#define VV_FUZZ_REDUCE_ORDINARY_H

#include "oracle/run/input.h"

// How far the loop is from that. 0 if it is ordinary.
uint32_t vv_oddness(VvArena *arena, const VvTrace *loop);

// Whether the source has such an index among its inputs, and which word that is.
bool vv_find_index(VvArena *arena, const VvProgram *source, uint32_t *word);
enum { VV_SMALL_START = 16 };
// For a source that has: the input with that index at 0, and its bound and bases moved to make up for it.
VvInput *vv_counting_from_zero(VvArena *arena, const VvProgram *source, const VvInput *input);

// A run of the loop, for an edit to keep as far as it can.
typedef struct VvKeptRun {
    const uint64_t *inputs; // by input: its first word
    uint64_t iterations;
} VvKeptRun;

typedef struct VvEdit {
    VvProgram *loop;             // NULL if the edit does not apply
    VV_LIST(uint64_t) new_words; // for the inputs that it has added
} VvEdit;

// An edit at operation `ref`. The plainest ways come first, and those that change least come last.
VvEdit vv_more_ordinary(VvArena *arena, const VvTrace *loop, VvKeptRun run, VvRef ref, uint32_t way);
enum { VV_ORDINARY_WAYS = 6 };

#endif
