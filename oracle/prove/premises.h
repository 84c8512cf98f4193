// What a proof about another optimizer's program may take for granted, and how its paths are matched.
// vv_prove uses none of this.
#ifndef VV_ORACLE_PROVE_PREMISES_H
#define VV_ORACLE_PROVE_PREMISES_H

#include "ir/ir.h"

struct VvPath;
struct VvObligation;

typedef struct VvOpPremise {
    uint32_t base;         // two accesses whose numbers differ share no byte, unless one is 0
    bool never_wraps;      // a scalar sum, difference or product
    bool is_arbitrary;     // the result may be anything
    bool keeps_to_rpython; // of the source: see rpython.h
    // Of the source's value, or of what it stores: whether `reassociate` does not apply to it...
    bool leaves_exactly; // ...at an exit
    bool stays_exact;    // ...at the label, or in memory
} VvOpPremise;

typedef enum VvPathEnd {
    VV_PATH_FAILS,
    VV_PATH_HOLDS,   // with path->iterations set; the cut point that it leads to is proved in turn
    VV_PATH_DROPPED, // nothing more is to be proved of it
    VV_PATH_GOES_ON, // through the cut point, as if it were none
} VvPathEnd;

typedef struct VvPremises {
    bool no_signals;   // the ticker is never negative
    bool all_readable; // the page rule is waived
    void *context;
    VvOpPremise (*of_op)(void *context, const VvTrace *trace, VvRef ref);
    // Stands in for vv_check_path.
    VvPathEnd (*judge_path)(void *context, struct VvPath *path, bool *polls, struct VvObligation *failure);
} VvPremises;

#endif
