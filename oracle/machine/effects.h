/* The effects that are expected of the code of one trace: the trace run on terms, as lists of tests, loads
 * and stores.
 *
 * Memory needs no reasoning about overlap. The code must make the trace's stores in their order, and between
 * two of them it may read only what the trace reads there. Each lane under a vector mask is an access of its
 * own. */
#ifndef VV_ORACLE_MACHINE_EFFECTS_H
#define VV_ORACLE_MACHINE_EFFECTS_H

#include "oracle/lifter/bytes.h"
#include "oracle/prove/execute.h"

// The trace takes `edge` unless the test passes. The jump is a test that never does.
typedef struct VvTest {
    VvTerm *passes;
    const VvEdge *edge;
    uint32_t stores; // how many come before it
    uint32_t ticker_reads;
} VvTest;

typedef struct VvTraceAccess {
    VvTerm *base;
    uint64_t offset;
    uint32_t size;
    uint32_t lane;  // bytes in each lane
    uint32_t tests; // how many come before it
    uint32_t stores;
    const VvByte *bytes;
    VvTerm *when;  // the condition under which it happens; NULL for always
    VvTerm *packs; // of a compressing store: a bit for each active lane, and no other. Else NULL
} VvTraceAccess;

typedef VV_LIST(VvTraceAccess) VvTraceAccesses;

typedef struct VvTraceDivision {
    VvTerm *faults;
    uint32_t tests; // how many come before it
} VvTraceDivision;

typedef struct VvEffects {
    VvSymFrame frame;
    VV_LIST(VvTest) tests;
    VvTraceAccesses loads;
    VvTraceAccesses stores;
    VvTraceAccesses ticker_reads;
    VV_LIST(VvTraceDivision) divisions;
    uint32_t first_version;             // the version of memory after k stores is the space first_version + k
    const struct VvLoadEntry **buckets; // a hash table of the loads
} VvEffects;

// A float that a log printed rounded has its printed value.
VvEffects vv_expected_effects(VvTerms *terms, const VvTrace *trace, const VvSymbolic *inputs,
                              uint32_t first_version);
// An access with only its place filled in.
VvTraceAccess vv_place_at(VvTerms *terms, VvTerm *address, uint32_t size);
// The earliest load after exactly `byte.stores` stores that reads the byte at that place, or NULL.
const VvTraceAccess *vv_find_load(const VvEffects *effects, VvTraceAccess byte);
// The same among those that always happen, or have the very condition `byte.when`.
const VvTraceAccess *vv_find_sure_load(const VvEffects *effects, VvTraceAccess byte);

#endif
