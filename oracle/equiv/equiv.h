/* Judges another vectorizer's output, which comes with no witness. See docs/equiv.md.
 *
 *   - pairing.c, exits.c, flow.c and nans.c spell out the conventions as one program, and the assumptions
 *     for proofs and runs alike.
 *   - search.c and trial.c compare both sides on made-up inputs.
 *   - witness.c guesses a witness for each loop head, from the text (pool.c) and then also from runs
 * (observe.c, relations.c, bounds.c). prune.c strikes out the claims that do not survive a step, and proof.c
 * proves the rest; match.c finds each path's iterations and exit.
 *   - late.c turns a failed step into a long run.
 *   - vacuity.c checks which loops the runs stepped through.
 *   - explain.c and table.c show the simplest counterexample found.
 *
 * fuzz/soundness/pair_mutants.h and loopholes.h test the proofs. */
#ifndef VV_ORACLE_EQUIV_EQUIV_H
#define VV_ORACLE_EQUIV_EQUIV_H

#include "oracle/equiv/assumptions.h"
#include "oracle/equiv/explain.h"
#include "oracle/prove/report.h"
#include "oracle/symbolic/solver.h"
#include "reader/pairs.h"

typedef struct VvEquivOptions {
    unsigned assumptions;
    double timeout_seconds; // 0 means no limit
    uint64_t seed;
    VvSolver *solver;       // to share between pairs
    VvConfirmer *confirmer; // NULL leaves the proof unconfirmed
    bool reassociate;       // float sums and products may be in any order
} VvEquivOptions;

typedef struct VvEquivReport {
    VvReport report;        // compiled.lanes is the iterations in a step
    uint32_t bound;         // of a bounded verdict
    const char *separated;  // the base inputs that no-alias keeps apart, if it is assumed; else NULL
    const char *unobserved; // of a proved pair: how a carried value that nothing reads differs; or NULL
    // Of a refuted pair:
    bool holds;           // whether it is proved under `holds_under`
    unsigned holds_under; // from which no assumption can be dropped
    unsigned survives;    // the assumptions that do not excuse the counterexample
    bool breaks_rpython;  // whether that would excuse it
    VvExplanation explanation;
    VV_LIST(const char *) other_faults; // a sentence for each that some further assumption excuses
} VvEquivReport;

// The pair has both programs.
VvEquivReport vv_equiv(VvArena *arena, const VvPair *pair, const VvEquivOptions *options);

// Runs a pair again on a stored input, or on fresh ones if that is NULL. The report has a difference with its
// input, the simplest found if `shrinks`; or else only a detail, which says what was run.
VvReport vv_rerun_pair(VvArena *arena, const VvPair *pair, const VvEquivOptions *options,
                       const VvInput *input, uint64_t iteration_limit, bool shrinks);

// The names, with ", " between.
const char *vv_assumptions_text(VvArena *arena, unsigned assumptions);

#endif
