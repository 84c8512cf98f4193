// One loop put to the judges, as every fuzzer and the reducer do it.
#ifndef VV_FUZZ_REDUCE_CHECK_CASE_H
#define VV_FUZZ_REDUCE_CHECK_CASE_H

#include "oracle/check/optimizer.h"
#include "oracle/check/reproducer.h"

enum { VV_FUZZ_RUNS = 6, VV_FUZZ_MUTANTS = 3 };

typedef struct VvBudget {
    const VvOptimizer *optimizer;
    uint32_t runs;              // fresh inputs; the case's own is tried first
    VvDifferenceKind only_kind; // if set, other differences are passed over
    VvProver *prover;           // NULL for no proofs
    VvConfirmer *confirmer;     // NULL leaves them unconfirmed
    double proof_seconds;
    uint32_t mutants;     // wrong programs that the prover must not prove
    bool undecided_fails; // whether a right program that is not proved counts as a failure
    // If not NULL, it is told of each mutant before that is judged, and of NULL afterwards. A crash in
    // between needs the mutant to come again.
    void (*on_mutant)(void *context, const VvReproducer *mutant);
    void *context;
} VvBudget;

typedef struct VvCaseResult {
    VvReproducer finding; // its failure has no kind if all is well
    VvReport report;      // zeroed if the case has an operation that is not modelled
    bool is_undecided;
} VvCaseResult;

// Runs in this process. *stage follows along, for whoever has to explain a crash.
VvCaseResult vv_check_case(VvArena *arena, const VvReproducer *subject, const VvBudget *budget,
                           volatile VvStage *stage);

#endif
