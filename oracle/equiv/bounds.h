// Claims the orders, ranges and remainders that all samples at a loop head have. Nothing here is trusted.
#ifndef VV_ORACLE_EQUIV_BOUNDS_H
#define VV_ORACLE_EQUIV_BOUNDS_H

#include "oracle/equiv/observe.h"

typedef enum VvComparer { VV_COMPARED_BY_NEITHER, VV_COMPARED_BY_AFTER, VV_COMPARED_BY_BEFORE } VvComparer;

// Two values of a witness.
typedef struct VvValuePair {
    VvRef x;
    VvRef y;
    VvComparer comparer;
} VvValuePair;

typedef VV_LIST(VvValuePair) VvValuePairs;

// `values` has, for each sample, those of the witness so far. `scales` has each power of two by which some
// relation multiplies an index.
void vv_claim_seen_bounds(VvBuilder witness, VvHeadSamples samples, VvValue *const *values,
                          VvValuePairs pairs, uint64_t scales);

#endif
