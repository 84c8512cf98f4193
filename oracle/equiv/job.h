// One call of a function of proof.h: what its stages in proof.c share with their judges of paths in paths.c.
#ifndef VV_ORACLE_EQUIV_JOB_H
#define VV_ORACLE_EQUIV_JOB_H

#include "oracle/equiv/match.h"
#include "oracle/equiv/orders.h"
#include "oracle/equiv/proof.h"
#include "oracle/equiv/witness.h"
#include "oracle/prove/context.h"

typedef enum VvPairStage {
    VV_PRUNING_VALUES,
    VV_PRUNING_CONDITIONS,
    VV_PROVING,
    VV_BOUNDING,
    VV_EXPLORING,
    VV_SEEKING_LATE
} VvPairStage;

typedef struct VvPairJob {
    VvProofContext context;
    const VvPairTask *task;
    const VvPairing *pairing;
    VvPremises premises;
    const VvFloatRole *float_roles; // NULL without `reassociate`
    void (*work)(struct VvPairJob *job);
    VvPairProof proof;
    bool is_refuted;
    const VvGuess *guesses;  // by trace, if the witnesses are guessed
    bool has_better_guesses; // still to come, so that a slow second try with these is not worth it
    bool has_learned;
    bool seeks_late;

    VvPairStage stage;
    VvFloatOrder order;
    bool pruned;
    uint32_t depth; // loop heads that a bounded path may pass
    uint32_t bound;
    VvMatcher matcher;
} VvPairJob;

// The two calls of VvPremises, with a job as their context.
VvOpPremise vv_pair_premise(void *job, const VvTrace *trace, VvRef ref);
VvPathEnd vv_judge_pair_path(void *job, VvPath *path, bool *polls, VvObligation *failure);

#endif
