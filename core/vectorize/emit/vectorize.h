// Writes the program for a finished plan, the main loop first, so that it can be weighed before the rest.
#ifndef VV_VECTORIZE_EMIT_VECTORIZE_H
#define VV_VECTORIZE_EMIT_VECTORIZE_H

#include "vectorize/plan/plan.h"

typedef struct VvDraft {
    const VvTrace *main_loop; // of `factor * interleave` iterations, with its invariants hoisted
    const VvTrace *changing;  // if that is quiet, the step that makes the changes; else NULL
    struct VvAssembly *assembly;
} VvDraft;

// A plan may have several drafts, for other values of `factor` and `interleave`.
VvDraft vv_write_main_loop(VvPlan *plan);
// Whether some long runs would be faster in registers of half the size. If so, they go to the other version.
bool vv_ask_for_half_version(VvDraft draft);
// The plan must be as it was when the draft was written. Where a guess of the entry's is wrong, the traces of
// `other` run, which become part of the result; if that is NULL, the scalar loop.
VvProgram *vv_assemble_draft(VvDraft draft, const VvProgram *other);

#endif
