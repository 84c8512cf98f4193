// Loads whose address does not move by a constant, yet stays in a small area or moves in a regular way.
#ifndef VV_VECTORIZE_BODY_TABLES_H
#define VV_VECTORIZE_BODY_TABLES_H

#include "vectorize/body/body.h"

enum { VV_WIDEST_LOOKUP = 4 }; // in bytes of an item

// A load that lanes make by vec_lookup, from pieces of VV_LOOKUP_LANES items; or by vec_permute, from pieces
// of a register at most.
struct VvTable {
    VvRef start; // the address of its first item, the same in all iterations of a step
    VvRef index; // from 0
    bool is_permuted;
    uint32_t piece_items; // a power of two
    uint32_t pieces;
};

// The operations on lanes of one byte that it takes, besides the last.
static inline uint32_t vv_lookup_work(const VvMemoryUse *use) {
    return (use->table->is_permuted ? 1 : 2) * (use->table->pieces - 1) * use->bytes;
}

enum { VV_MOST_RUN_BITS = 15 };

// A load that follows a counter. Its index is the low `bits` of that if it `repeats`. Else it is the other
// bits, so that a run of iterations reads one item.
struct VvPace {
    VvRef start; // the address of item 0, less the load's offset
    VvRef counter;
    uint32_t bits;
    uint32_t period; // in iterations: a power of two, and at least 2
    bool repeats;
};

// A counter's remainder by a small constant, which is never negative.
typedef struct VvCycle {
    VvRef counter;
    int64_t size;
} VvCycle;

bool vv_match_cycle(VvBody *body, VvRef ref, VvCycle *cycle);
// Whether it moves by a small constant over many values, and depends on no load.
bool vv_is_plain_counter(VvBody *body, VvRef ref);
// The condition that a counter is not negative, and far from wrapping.
VvRef vv_is_natural(VvBody *body, VvRef counter);
// The k of an index `counter >> k` that stays the same for runs of iterations; 0 for any other.
uint32_t vv_bits_of_run(VvBody *body, VvRef index, VvRef *counter);

// What to make of a load from `array`, whose address is not affine.
typedef struct VvIrregularLoad {
    VvRef address;
    VvRef condition; // that vector code needs; VV_ALWAYS for none
    const VvTable *table;
    const VvPace *pace;
    VvRange reach; // the bytes that vector code may read, from the address of the array's `area`
    VvRef origin;  // that address; VV_NONE if the load may go anywhere
} VvIrregularLoad;

// `address` is `offset` bytes after the array's.
VvIrregularLoad vv_study_irregular_load(VvBody *body, const VvArray *array, VvRef address, int64_t offset,
                                        uint32_t bytes, VvRef when);
// For each load of the array, once it has been added.
void vv_note_irregular_load(VvBody *body, VvMemoryUse *use, VvIrregularLoad load);

#endif
