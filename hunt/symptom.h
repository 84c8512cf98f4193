// How a run with the vectorizer differs from the same run with no JIT.
#ifndef VV_HUNT_SYMPTOM_H
#define VV_HUNT_SYMPTOM_H

#include "hunt/pypy.h"

typedef enum VvSymptomKind {
    VV_NO_SYMPTOM,
    VV_PRINTS_OTHERWISE,
    VV_ABORTS, // by a fatal error of RPython's, which says where
    VV_DIES,   // in any other way
    VV_HANGS,
} VvSymptomKind;

typedef struct VvSymptom {
    VvSymptomKind kind;
    const char *expected; // the line that should be printed
    const char *actual;   // the line that is; or else what happens, as in "dies of SIGSEGV"
    uint32_t word;        // the first of the two lines that differs
    // Of an abort:
    const char *site;   // the function, as a C identifier
    const char *frames; // the last few of the traceback
} VvSymptom;

// One for each of the `count` lines that both runs should print. An early end is laid at the door of the
// first line that is missing. There is no symptom unless `right` finished.
VvSymptom *vv_compare_runs(VvArena *arena, const VvPypyRun *right, const VvPypyRun *tested, uint32_t count);

// Whether the line begins with the name of an exception.
bool vv_names_exception(const char *line);

#endif
