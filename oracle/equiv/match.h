// Matches a path of AFTER with a run of BEFORE, when nothing says how many iterations it covers or which exit
// it takes. Every choice made here is then proved.
#ifndef VV_ORACLE_EQUIV_MATCH_H
#define VV_ORACLE_EQUIV_MATCH_H

#include "oracle/equiv/pairing.h"
#include "oracle/prove/path.h"

// Zeroed but for `pairing`, it has matched nothing.
typedef struct VvMatcher {
    const VvPairing *pairing;
    // A guard of AFTER that names no exit is one class of BEFORE's exits, on all paths.
    VV_LIST(struct VvExitChoice) exits;
} VvMatcher;

// Of one of the program's traces, or of its witness.
uint32_t vv_index_of_trace(const VvPairing *pairing, const VvTrace *trace);

// The source's values in an iteration from `state`, as far as they do not depend on data.
VvSymFrame vv_run_counters(const VvPairing *pairing, const VvPath *path, const VvSymbolic *state);
// Whether each word that the path reads as the ticker is the source's. Any other would pass for a signal.
bool vv_reads_only_own_ticker(const VvPairing *pairing, const VvPath *path);
// For a path that leaves. After a failure, the facts are those of the case that failed.
bool vv_match_exit(VvMatcher *matcher, const VvPath *path, VvObligation *failure);
// For a path to a cut point. Sets path->iterations.
bool vv_match_step(const VvPairing *pairing, VvPath *path, bool *polls, VvObligation *failure);
// How many iterations, up to `most`, the source is sure to complete on this path if no signal comes.
uint32_t vv_count_sure_iterations(const VvPath *path, uint32_t most);

#endif
