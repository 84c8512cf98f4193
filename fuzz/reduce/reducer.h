// The search for a smaller source, which is the same for our optimizer and for a foreign one.
#ifndef VV_FUZZ_REDUCE_REDUCER_H
#define VV_FUZZ_REDUCE_REDUCER_H

#include "fuzz/generate/limits.h"
#include "fuzz/reduce/check_case.h"
#include "fuzz/reduce/reduce.h"
#include "ir/preamble.h"
#include "oracle/check/isolate.h"

// Of the time, kept for shrinking the input.
#define VV_INPUT_SHARE 0.2

typedef struct VvReducer {
    VvArena *arena;
    VvReduceOptions options;
    double deadline;
    VvReproducer best;
    // The source is edited one part at a time.
    const VvProgram *split_source;
    VvParts parts;
    const VvTrace *outline; // of its loop
    bool edits_preamble;
    bool stays_ordinary; // no candidate may be odder than the best
    VvBudget budget;
    double cpu_seconds;     // for one candidate
    VvReproducer candidate; // what the next child works on
    // For a foreign optimizer:
    const VvLimits *limits; // else NULL
    bool keeps_ending;      // no candidate may lose the loop's bound, or its last guard
    bool is_one_pass;       // the source is still kept as a loop, since the edits are made for those
} VvReducer;

bool vv_is_out_of_time(const VvReducer *reducer);
bool vv_fails_as_best(const VvReducer *reducer, const VvReproducer *candidate);

// The candidate as the child left it, with how it failed. The work's context is the reducer.
VvReproducer vv_run_child(VvReducer *reducer, VvWork *work, VvReproducer candidate);
// The usual work: it judges the candidate within the budget.
VvReproducer vv_check_candidate(void *context, VvArena *arena, volatile VvStage *stage);
// Makes the candidate the best case if it fails in the same way, and returns whether it did.
bool vv_try_case(VvReducer *reducer, VvReproducer candidate);

// These need a source that passes vv_is_editable. The first adds `i < n` to a loop that lacks it.
void vv_add_bound(VvReducer *reducer);
void vv_shrink_parts(VvReducer *reducer);
void vv_make_ordinary(VvReducer *reducer);

// reduce_foreign.c
VvReproducer vv_reduce_for_foreign(VvReducer *reducer, const VvReproducer *start);

#endif
