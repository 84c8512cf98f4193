// A case that holds BEFORE and AFTER, put to `equiv`.
#ifndef VV_ORACLE_CHECK_PAIR_CASE_H
#define VV_ORACLE_CHECK_PAIR_CASE_H

#include "oracle/check/reproducer.h"
#include "oracle/equiv/equiv.h"
#include "oracle/prove/prover.h"

// For a report with a difference or a false step, which `equiv` made with these options.
VvReproducer vv_case_of_pair(const VvPair *pair, const VvEquivOptions *options, const VvReport *report);
VvPair vv_pair_of_case(const VvReproducer *reproducer);
// Without a solver or a confirmer.
VvEquivOptions vv_equiv_options_of_case(const VvReproducer *reproducer, double seconds);

typedef struct VvPairEffort {
    double run_seconds;   // for fresh inputs before any proof; 0 for none
    VvProver *prover;     // NULL for no proof
    double proof_seconds; // for all that vv_equiv does
} VvPairEffort;

// Tries the case's own input, then fresh ones, then the whole of `equiv`. If one of them shows a difference,
// the case gets that failure and its input. *stage follows along.
VvReport vv_judge_pair_case(VvArena *arena, VvReproducer *reproducer, VvPairEffort effort,
                            volatile VvStage *stage);

#endif
