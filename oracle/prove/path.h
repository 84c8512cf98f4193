// A path of the program from one cut point to the next, or to an exit, and what must be proved of it.
#ifndef VV_ORACLE_PROVE_PATH_H
#define VV_ORACLE_PROVE_PATH_H

#include "oracle/prove/execute.h"

typedef struct VvTickerRead {
    // Under VvPath.tracks_ticker, its `value` is what memory holds if no signal has come.
    VvHeapAccess access;
    VvTerm *value;
    uint32_t iteration; // source iterations before the trace that made it
    uint32_t segment;   // how many traces of the path came before that one
} VvTickerRead;

// The path's conditions are the decider's facts.
typedef struct VvPath {
    const VvProgram *loop;
    const VvTrace *source; // its trace 0
    // Whether the ticker's word is followed in memory, so that a run with no signal is matched exactly. Only
    // `equiv` does without, for a source that never stores to it.
    bool tracks_ticker;
    uint32_t cut;             // the trace that it starts at
    const VvSymbolic *start;  // the source's label arguments at the cut point
    const VvSymbolic *inputs; // of its witness; NULL on the way into trace 0
    VvHeap heap;
    VV_LIST(VvTickerRead) ticker_reads;
    uint64_t iterations;
    bool follows_counters; // see vv_may_count; at first only on a path with vectors
    uint32_t cuts_passed;  // see VV_PATH_GOES_ON

    // Its end: the trace that it leaves, the edge, and for an edge to a cut point that trace's witness.
    VvSymFrame frame;
    const VvEdge *edge;
    const VvTrace *witness;
    /* A witness that `equiv` infers may have more inputs than its trace, and then claims that some values for
     * those exist. These are the ones to try; any are sound. If it is NULL, they are unknowns. */
    const VvSymbolic *auxiliaries;
} VvPath;

// A witness applied to values for its inputs.
typedef struct VvClaims {
    VvSymFrame frame;
    VvSymbolic *state; // the source's label arguments
} VvClaims;

VvClaims vv_sym_claims(VvTerms *terms, const VvTrace *witness, const VvSymbolic *inputs);
// Those of the cut point at which the path ends.
VvClaims vv_claims_at_end(const VvPath *path);

// What the source may do in the whole iterations of a path.
typedef struct VvSourceHabits {
    bool reads_ticker;
    bool polls; // each of those reads took its value from the path
    bool checks_invalidation;
} VvSourceHabits;

// Proves that the source does what the path does.
bool vv_check_path(const VvPath *path, VvSourceHabits *habits, VvObligation *failure);

// The steps of vv_check_path, for a path whose iterations and exit are still to be found.
typedef struct VvPathCheck {
    const VvPath *path;
    const VvDecider *decider;
    VvObligation *failure;
    // The source's run.
    VvHeap heap;
    VvSymFrame frame;
    VvRef next;
    uint64_t iteration;
    // Whether a ticker that is not tracked gives any value that is no signal, whatever the path read. At the
    // place of `signal`, if there is one, it gives that read's value instead.
    bool is_quiet;
    const VvTickerRead *signal;
    uint32_t ticker_reads; // in this iteration
    uint32_t ticker_reads_per_iteration;
    const VvTickerRead *polled; // the path's read that it last took a value from
    bool polls;
    bool has_read_ticker;
    bool has_checked_invalidation;
    bool looks_ahead;   // it is run on past the path's end
    bool may_have_left; // it is run on through guards that may have failed

    // See arms.h.
    struct VvOpenBranch *branch; // the innermost; NULL if all iterations come this way
    const VvSymbolic *label;     // the arguments that this iteration began with
    bool *is_moving;             // for each of them: whether it was seen to change
    bool was_cut_short;
    VV_LIST(const VvOp *) asked_in_vain; // see choices.h

    VvAnchors anchors; // see vv_facts_follow_counter
} VvPathCheck;

VvPathCheck vv_start_path_check(const VvPath *path, VvObligation *failure);
// A run that goes on apart from this one, which stands in no open branch.
VvPathCheck vv_copy_check(const VvPathCheck *check);
// Runs the source through its next exit's guard and gives its condition, which counts where heap.when holds.
// Or runs it to the end of the iteration, and gives NULL.
VvTerm *vv_advance_source(VvPathCheck *check);
static inline const VvOp *vv_last_guard(const VvPathCheck *check) {
    return vv_op(check->frame.trace, check->next - 1);
}
// Whether the path leaves with the values of the source's last guard.
bool vv_same_exit_values(VvPathCheck *check);
// The page rule. If the source `goes_on`, it is run ahead.
bool vv_reads_are_covered(VvPathCheck *check, bool goes_on);

#endif
