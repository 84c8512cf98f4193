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
    bool any_nan; // where vv_may_assume_any_nan allows it
    double seconds;
    bool records_steps; // for vv_confirm
    // Is offered inputs that aim at an obligation that failed; may be NULL.
    VvInputJudge *judge;
    void *context;
} VvPairTask;

typedef struct VvPairProof {
    bool holds;
    bool is_unsupported; // the source always breaks the memory facts
    const char *detail;  // unless it holds, why not
    uint32_t lanes;      // iterations in the narrowest vector step that was proved, or 0
    uint32_t bound;      // of a bounded proof: it covers each input on which BEFORE completes at most so many
                         // iterations
    VvRecords records;   // of the attempt that held
} VvPairProof;

VvPairProof vv_prove_pair(VvArena *arena, const VvPairTask *task);
// Proves nothing. Offers the judge inputs that aim at the first steps of AFTER's loops, until it is content.
void vv_explore_pair(VvArena *arena, const VvPairTask *task);
// Follows AFTER from its entry, as deep as the time allows.
VvPairProof vv_bound_pair(VvArena *arena, const VvPairTask *task);

#endif
