// The interpreter: runs a source loop or an optimized program on checked memory.
#ifndef VV_ORACLE_RUN_INTERPRET_H
#define VV_ORACLE_RUN_INTERPRET_H

#include "oracle/run/decode.h"
#include "oracle/run/input.h"

typedef struct VvMemory VvMemory; // oracle/run/memory.h

typedef enum VvEnding {
    VV_ENDING_EXIT,
    VV_ENDING_LIMIT, // still running after the allowed iterations
    VV_ENDING_FAULT,
} VvEnding;

typedef struct VvRun {
    VvEnding ending;
    uint32_t exit;
    uint32_t value_count; // in words
    uint64_t *values;
    uint64_t iterations;   // source iterations completed, by the counts on the edges taken
    uint64_t vector_steps; // passes through a trace with vector operations that completed an iteration
    uint64_t edges;        // taken from one trace to another
    uint64_t ticker_reads;
    uint64_t signal_iteration;   // `iterations` when the signal was first seen, or UINT64_MAX
    bool cycle_skips_ticker;     // a trace was entered twice with no ticker read between
    bool cycle_skips_validation; // or with no guard_not_invalidated between
    bool rounded;                // with `reassociate`: a float sum or product was inexact or not finite
    bool order_matters;          // with `reassociate`: in another order one might have been
    bool met_two_nans;           // with `watches_nans`: an operation had to choose between two payloads
    const char *fault;           // for VV_ENDING_FAULT, what happened
    bool fault_is_in_division;   // and not in an access
    uint32_t trace;              // where the run ended
    VvRef op;
    VvMemory *memory; // as the run left it, with a record of each byte read and stored
} VvRun;

// Sees each op once it is taken, and may change its result. `takes_edge` is set for a jump and for a guard
// that fails. Returning false ends the run as a fault.
typedef bool VvWatcher(void *context, uint32_t trace, const VvDecodedOp *op, VvValue *values,
                       bool takes_edge);

typedef struct VvRunOptions {
    uint64_t iteration_limit; // 0 means VV_DEFAULT_ITERATION_LIMIT
    bool fill;                // make up the bytes that the input lacks, rather than fault
    uint64_t fill_seed;       // with seed 0 they are zeros
    bool reassociate;         // float sums and products may be reordered: they are compared only if exact
    bool watches_nans;
    // If not 0, a signal arrives as the run enters a trace for this time, counting its start as the first.
    uint64_t signal_at_entry;
    VvWatcher *watcher; // may be NULL
    void *watcher_context;
} VvRunOptions;

enum { VV_DEFAULT_ITERATION_LIMIT = 2000 };

// Runs `program` as a source: a missing byte, a broken memory fact or a bad divisor is a fault. It must pass
// vv_verify and be fully modelled. Addresses may be any 64-bit numbers.
VvRun vv_interpret(VvArena *arena, const VvProgram *program, const VvInput *input, VvRunOptions options);

// Runs `program` on the memory that `source` started with. It faults if it reads from a page that `source`
// did not touch, or stores to a byte that `source` did not store to. It stops after `edge_limit` edges at
// most.
VvRun vv_interpret_fenced(VvArena *arena, const VvProgram *program, const VvInput *input,
                          VvRunOptions options, const VvRun *source, uint64_t edge_limit);

// `input` with every byte that `run` touched, as it was at the start, in ascending ranges. Of its other bytes
// only those on touched pages stay.
VvInput *vv_touched_input(VvArena *arena, const VvInput *input, const VvRun *run);

#endif
