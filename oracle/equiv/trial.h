// Runs both sides of a pairing on one input, and finds their first difference under PyPy's conventions.
#ifndef VV_ORACLE_EQUIV_TRIAL_H
#define VV_ORACLE_EQUIV_TRIAL_H

#include "oracle/equiv/recording.h"
#include "oracle/run/compare.h"

typedef struct VvPairTrial {
    VvRecording before;
    VvRecording after;
    VvRecording ahead;   // if AFTER may have handed back: BEFORE going on through its guards; else empty
    bool is_valid;       // false if BEFORE faults: such an input shows nothing
    bool is_compared;    // false too if BEFORE was cut off. AFTER then makes only its first steps
    VvRef reached;       // the operation of BEFORE that ended its run, or that broke `rpython`
    bool differs_in_nan; // only, which is no difference
    VvDifferenceKind kind;
    unsigned survives; // the assumptions that the input meets, and that do not excuse the difference

    // Of a difference:
    const VvVisit *visit;   // where BEFORE is compared
    uint32_t word;          // the first of the exit's values that differs
    uint64_t address;       // the first byte that differs, or that AFTER should not have touched
    bool skips_validation;  // a cycle lacks guard_not_invalidated, rather than the ticker's read
    const VvEvent *culprit; // AFTER's access to it, or NULL
} VvPairTrial;

VvPairTrial vv_run_pair(VvArena *arena, const VvPairing *pairing, const VvInput *input, VvRunOptions options);

// The input with exactly the bytes that either side touched.
VvInput *vv_complete_input(VvArena *arena, const VvInput *input, const VvPairTrial *trial);

#endif
