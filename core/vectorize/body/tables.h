// Loads whose address does not move by a constant, yet stays in a small area or moves in a regular way.
#ifndef VV_VECTORIZE_BODY_TABLES_H
#define VV_VECTORIZE_BODY_TABLES_H

#include "vectorize/body/body.h"

enum { VV_WIDEST_LOOKUP = 4 }; // in bytes of an item

// A load that lanes make by vec_lookup. Each piece of the table has VV_LOOKUP_LANES items.
struct VvTable {
    VvRef start; // the address of its first item, the same in all iterations of a step
    VvRef index; // from 0
    uint32_t pieces;
};

// The operations on lanes of one byte that it takes, besides the last.
static inline uint32_t vv_lookup_work(const VvMemoryUse *use) {
    return 2 * (use->table->pieces - 1) * use->bytes;
}

// What to make of a load from `array`, whose address is not affine.
typedef struct VvIrregularLoad {
    VvRef address;
    VvRef condition; // that vector code needs; VV_ALWAYS for none
    const VvTable *table;
    VvRange reach; // the bytes that vector code may read, from the address of the array's `area`
    VvRef origin;  // that address; VV_NONE if the load may go anywhere
} VvIrregularLoad;

// `address` is `offset` bytes after the array's.
VvIrregularLoad vv_study_irregular_load(VvBody *body, const VvArray *array, VvRef address, int64_t offset,
                                        uint32_t bytes, VvRef when);
// For each load of the array, once it has been added.
void vv_note_irregular_load(VvBody *body, VvMemoryUse *use, VvIrregularLoad load);

#endif
