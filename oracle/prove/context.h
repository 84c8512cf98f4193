// What every proof works in: the trace proof, the machine proof and those of `equiv`. It owns the terms, the
// facts and the limits on time and memory, and every step of a proof is decided by its decider.
#ifndef VV_ORACLE_PROVE_CONTEXT_H
#define VV_ORACLE_PROVE_CONTEXT_H

#include "oracle/confirm/confirm.h"
#include "oracle/prove/path.h"

// Set the first three members and zero the rest. It points into itself, so it must not be moved once in use.
typedef struct VvProofContext {
    VvArena *arena; // for what outlives an attempt
    VvSolver *solver;
    bool records_steps;

    double deadline;
    jmp_buf give_up;
    VvReadSites arbitrary; // the reads that earlier attempts found doubtful
    VvRecords records;     // of the parts that are proved
    VvObligation failure;  // of the latest attempt that failed; void after a fresh start

    // Made anew for each attempt.
    VvArena scratch;
    VvTerms terms;
    VvFacts facts;
    VvDecider decider;
    VvHeapRules rules;
    VvPath path;
} VvProofContext;

// Calls work(job), which may be cut off at any step, and then frees all terms. Returns NULL if the work came
// to its end, or else a sentence on the limit that it reached.
const char *vv_work_within_limits(VvProofContext *context, double seconds, void (*work)(void *), void *job);
// Drops all terms and facts.
void vv_start_afresh(VvProofContext *context);
// Lets the proof to come use the laws of `any-nan`; that x * 1.0 is x, only if x is no integer's bits.
void vv_grant_any_nan(VvProofContext *context, bool any_times_one);
// Adds the steps since the fresh start to `records`, and leaves them and their terms to the lasting arena.
void vv_keep_steps(VvProofContext *context);

// One proof from a fresh start, with VvHeapRules.asks_solver as given.
typedef bool VvAttempt(void *job, bool asks_solver);
// Whether an attempt succeeds and leaves no read in doubt. If so its steps are kept. If not, see
// context->failure.
bool vv_prove_with_retries(VvProofContext *context, VvAttempt *attempt, void *job);

#endif
