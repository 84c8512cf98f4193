// One loop put to the judges, as every fuzzer and the reducer do it.
#ifndef VV_FUZZ_REDUCE_CHECK_CASE_H
#define VV_FUZZ_REDUCE_CHECK_CASE_H

#include "oracle/check/foreign.h"

enum { VV_FUZZ_RUNS = 6, VV_FUZZ_MUTANTS = 3 };

// A pair's runs take some milliseconds, but seconds if its loop does not end. A case that is known to fail
// gets more, so that a busy machine cannot make it pass.
#define VV_QUICK_RUN_SECONDS 0.05
#define VV_PATIENT_RUN_SECONDS 2.0

typedef struct VvBudget {
    const VvOptimizer *optimizer;
    uint32_t runs;              // fresh inputs; the case's own is tried first
    double run_seconds;         // in their place for a foreign optimizer, since `equiv` chooses their number
    VvDifferenceKind only_kind; // if set, other differences are passed over
    VvProver *prover;           // NULL for no proofs
    VvConfirmer *confirmer;     // NULL leaves them unconfirmed
    double proof_seconds;
    uint32_t mutants;     // wrong programs that the prover must not prove
    bool undecided_fails; // whether a right program that is not proved counts as a failure
    bool skips_unchanged; // whether a foreign optimizer's AFTER is left unjudged if it is BEFORE's very text
    // If not NULL, it is told of each mutant or foreign AFTER before that is judged, and of NULL afterwards.
    // A crash in between needs that program to come again.
    void (*on_given)(void *context, const VvReproducer *given);
    void *context;
} VvBudget;

typedef struct VvCaseResult {
    VvReproducer finding; // its failure has no kind if all is well
    VvReport report;      // zeroed if the case has an operation that is not modelled
    bool is_undecided;
    VvAnswerKind answer; // of a foreign optimizer
    const char *errors;  // the end of its standard error, or NULL
} VvCaseResult;

// Runs in this process. *stage follows along, for whoever has to explain a crash.
VvCaseResult vv_check_case(VvArena *arena, const VvReproducer *subject, const VvBudget *budget,
                           volatile VvStage *stage);

#endif
