/* Which operations of one pass through a trace may touch the same bytes.
 *
 * Plain accesses are apart only at a known distance, and GC fields also if they are different fields. A
 * class guard reads the class word, and counts as a load from anywhere in plain memory. */
#ifndef VV_SCHEDULE_ALIASING_H
#define VV_SCHEDULE_ALIASING_H

#include "analysis/linear.h"
#include "ir/access.h"

// No search looks at more accesses than this. Beyond them it assumes the worst, and so stays linear.
enum { MAX_ACCESSES_SEARCHED = 64 };

typedef struct Footprint {
    VvRef ref;
    VvRegion region;
    const VvDescr *descr;
    bool stores;
    bool is_masked;   // it may touch any of its bytes, or none
    bool has_address; // not for a class guard, or an address of too many terms
    uint32_t bytes;
    VvLinear address;
} Footprint;

typedef struct Footprints {
    VV_LIST(Footprint) list; // in the trace's order
    uint32_t *place;         // by VvRef: the index in `list`, or VV_NONE if no store can affect it
} Footprints;

Footprints vv_find_footprints(VvArena *arena, const VvTrace *trace);
// Whether exchanging the two could change what is read or left in memory.
bool vv_footprints_conflict(const Footprint *a, const Footprint *b);
// Whether `load` would read the same bytes just before the operation `until`.
bool vv_load_can_wait(const Footprints *footprints, VvRef load, VvRef until);
// The store that overwrites all of `store` before anything else may touch its bytes, or VV_NONE.
VvRef vv_overwriting_store(const Footprints *footprints, VvRef store);

#endif
