// Names the bug behind a difference. Findings with one name are one finding, so the names are few, and say
// what the vectorizer got wrong rather than which loop it was given.
#ifndef VV_HUNT_CAUSE_H
#define VV_HUNT_CAUSE_H

#include "hunt/listing.h"
#include "hunt/symptom.h"

typedef enum VvFamily {
    VV_FAMILY_ABORT,
    VV_FAMILY_CRASH,
    VV_FAMILY_HANG,
    VV_FAMILY_MALFORMED,
    // An assumption excuses these.
    VV_FAMILY_ALIAS,
    VV_FAMILY_SIGNAL,
    VV_FAMILY_STRAY_READ,
    VV_FAMILY_WRAP,
    // None excuses these.
    VV_FAMILY_RESTART,
    VV_FAMILY_BOUNDS,
    VV_FAMILY_VECTOR_EXIT,
    VV_FAMILY_SCALAR_EXIT,
    VV_FAMILY_MISSED_EXIT,
    VV_FAMILY_ADJACENCY,
    VV_FAMILY_ORDER,
    VV_FAMILY_NARROW,
    VV_FAMILY_VALUE,
    // The trace shows no difference.
    VV_FAMILY_BACK_END,
    VV_FAMILY_UNEXPLAINED,
    VV_FAMILY_COUNT,
} VvFamily;

typedef struct VvHuntCause {
    VvFamily family;
    const char *name;  // letters, digits, - and _
    const char *title; // one sentence
    uint32_t line;     // of the log: the operation at fault, or 0
    const char *detail;
    // The call shows only a further effect of the bug, so another would make a clearer report.
    bool is_oblique;
} VvHuntCause;

// `input` shows a difference in a comparable listing.
VvHuntCause vv_cause_of_input(VvArena *arena, const VvLoggedLoop *listing, const VvInput *input);
// The call has that symptom in PyPy. If the trace does right by the call, this blames the back end, which
// only a proof can bear out.
VvHuntCause vv_cause_of_call(VvArena *arena, const VvLoggedLoop *listing, const VvPyCall *call,
                             const VvSymptom *symptom);
VvHuntCause vv_unexplained_cause(const char *detail);

// Whether a simpler program, which goes wrong for the cause `next`, may take the place of one with `former`.
bool vv_may_replace(const VvHuntCause *next, const VvHuntCause *former);

#endif
