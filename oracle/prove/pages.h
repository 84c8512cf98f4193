// The page rule: a program reads only from pages that the source touches.
#ifndef VV_ORACLE_PROVE_PAGES_H
#define VV_ORACLE_PROVE_PAGES_H

#include "oracle/prove/heap.h"

// Zeroed but for the heaps, it has covered nothing. The source's heap may grow between calls.
typedef struct VvCoverage {
    const VvHeap *source;
    const VvHeap *program;
    VV_LIST(struct VvStretch) stretches;
    uint32_t reads_taken;  // of the source
    uint32_t stores_taken; // of the source
    uint32_t covered;      // the program's reads before this one are in order
    VvTerm *goal;          // what would have covered the next one, or NULL
} VvCoverage;

// Whether the source's accesses so far cover all the program's reads.
bool vv_cover_reads(VvCoverage *coverage, bool ask_solver);

/* Only the source's own accesses are promised to stay clear of other spaces and origins, so any other read
 * may see such a store after all. That is harmless while its value is arbitrary, but not if the proof could
 * take it for a value from before the store. This adds each such read to the rules' `doubtful` ones, and the
 * proof must be made again with those as `arbitrary`. */
void vv_find_doubtful_reads(const VvHeap *source, const VvHeap *program);

#endif
