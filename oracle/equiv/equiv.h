// Judges another vectorizer's output, which comes with no witness. See docs/equiv.md.
#ifndef VV_ORACLE_EQUIV_EQUIV_H
#define VV_ORACLE_EQUIV_EQUIV_H

#include "oracle/check/reproducer.h"
#include "oracle/equiv/assumptions.h"
#include "oracle/equiv/explain.h"
#include "oracle/symbolic/solver.h"
#include "reader/pairs.h"

typedef struct VvEquivOptions {
    unsigned assumptions;
    double timeout_seconds; // 0 means no limit
    uint64_t seed;
    const char *out_dir; // where a reproducer is saved; NULL saves none
    VvSolver *solver;    // to share between pairs
} VvEquivOptions;

typedef struct VvEquivReport {
    VvReport report;       // compiled.lanes is the iterations in a step
    uint32_t bound;        // of a bounded verdict
    const char *separated; // the base inputs that no-alias keeps apart, if it is assumed; else NULL
    // Of a refuted pair:
    bool holds;           // whether it is proved under `holds_under`
    unsigned holds_under; // from which no assumption can be dropped
    unsigned survives;    // the assumptions that do not excuse the counterexample
    VvExplanation explanation;
    VV_LIST(const char *) other_faults; // a sentence for each that some further assumption excuses
} VvEquivReport;

// The pair has both programs.
VvEquivReport vv_equiv(VvArena *arena, const VvPair *pair, const VvEquivOptions *options);

// For a reproducer that holds a pair. With `shrinks`, the result has the simplest input found.
VvReproducer vv_rerun_pair(VvArena *arena, const VvReproducer *reproducer, bool shrinks, double seconds);

// The names, with ", " between.
const char *vv_assumptions_text(VvArena *arena, unsigned assumptions);

#endif
