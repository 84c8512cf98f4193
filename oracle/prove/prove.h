/* Proves a program equivalent to its source loop, for every input and trip count. See docs/proof.md.
 *
 * To read the prover from the bottom up: kernel/term.h and steps.h; symbolic/algebra.h and ask.h; then here,
 * semantics.h, results.h, heap.h, pages.h, execute.h, path.h, arms.h, past_reads.h, context.h, induction.h,
 * admit.h and refute.h.
 */
#ifndef VV_ORACLE_PROVE_PROVE_H
#define VV_ORACLE_PROVE_PROVE_H

#include "ir/ir.h"
#include "oracle/confirm/confirm.h"
#include "oracle/prove/prover.h"
#include "oracle/run/input.h"

// A zeroed result says nothing, and certainly not `proved`.
typedef enum VvVerdict {
    VV_NO_VERDICT,
    VV_PROVED,
    VV_REFUTED,
    VV_BOUNDED,
    VV_UNKNOWN,
    VV_UNSUPPORTED
} VvVerdict;

// The verdict as reports spell it. NULL for VV_NO_VERDICT, and for a number that is no verdict.
const char *vv_verdict_name(VvVerdict verdict);

typedef struct VvProofOptions {
    double timeout_seconds; // for the whole proof; 0 means 10
    bool reassociate;       // whether float sums and products may be reordered
    bool records_steps;     // for vv_confirm
} VvProofOptions;

typedef struct VvProof {
    VvVerdict verdict;
    VV_LIST(const char *) assumptions; // names, such as "reassociate"
    const char *detail;                // unless proved: a sentence on the obligation that failed
    // If refuted: a state from which the interpreter ran the two programs to different outcomes.
    const VvInput *counterexample;
    uint32_t queries;  // questions that reached Z3
    VvRecords records; // if proved, and they were asked for
} VvProof;

// Both programs must pass vv_verify. All that the result points to is in `arena`.
VvProof vv_prove(VvProver *prover, VvArena *arena, const VvProgram *source, const VvProgram *program,
                 const VvProofOptions *options);

#endif
