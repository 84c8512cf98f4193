// Proofs about a pairing: by induction with inferred witnesses, or up to a bound with none.
#ifndef VV_ORACLE_EQUIV_PROOF_H
#define VV_ORACLE_EQUIV_PROOF_H

#include "oracle/confirm/confirm.h"
#include "oracle/equiv/pairing.h"
#include "oracle/prove/refute.h"

typedef struct VvPairTask {
    const VvPairing *pairing;
    VvSolver *solver;
    unsigned assumptions;
    bool any_nan;     // where vv_may_assume_any_nan allows it
    bool is_thorough; // see VvTerms; never with any_nan
    double seconds;
    bool records_steps; // for vv_confirm
    // Is offered inputs that aim at an obligation that failed; may be NULL.
    VvInputJudge *judge;
    void *context;
    bool aims_at_result; // for vv_explore_pair: only at the end of one pass
} VvPairTask;

// What a proof makes of float sums and products. The last also lets 0.0 be added to a sum.
typedef enum VvFloatOrder { VV_EXACT_ORDER, VV_ANY_ORDER, VV_ANY_ORDER_AND_ZERO } VvFloatOrder;

typedef struct VvPairProof {
    bool holds;
    bool is_unsupported;     // the source always breaks the memory facts
    const char *detail;      // unless it holds, why not
    bool failed_on_floats;   // whether some attempt may have
    bool failed_on_products; // likewise
    VvFloatOrder order;      // exact, unless the pairing reassociates
    uint32_t lanes;          // iterations in the narrowest vector step that was proved, or 0
    uint32_t bound;    // of a bounded proof: it covers each input on which BEFORE completes at most so many
                       // iterations
    VvRecords records; // of the attempt that held
} VvPairProof;

VvPairProof vv_prove_pair(VvArena *arena, const VvPairTask *task);
// Proves nothing. Offers the judge inputs that aim at the first steps of AFTER's loops, until it is content.
void vv_explore_pair(VvArena *arena, const VvPairTask *task);
// Proves nothing. Offers the judge long runs that aim at what a proof fails on: see late.h.
void vv_seek_late_fault(VvArena *arena, const VvPairTask *task);
// Follows AFTER from its entry, as deep as the time allows.
VvPairProof vv_bound_pair(VvArena *arena, const VvPairTask *task);

#endif
