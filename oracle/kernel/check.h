// Puts lemmas to Z3, and keeps the account of which steps are confirmed.
#ifndef VV_ORACLE_KERNEL_CHECK_H
#define VV_ORACLE_KERNEL_CHECK_H

#include "oracle/kernel/formula.h"

// Zeroed but for the members that each proof sets, it is ready. It outlives proofs, and so do its answers.
typedef struct VvKernel {
    VvLemmas lemmas;
    VvZ3Session session;
    uint32_t queries;
    Z3_solver solver; // of the latest; whoever takes the answer lets it go

    // Set for each proof.
    VvArena *arena;
    double deadline;
    void *context;
    // These three only advise or watch: see oracle/confirm. The first gives VV_METHODS to give the lemma up.
    VvMethod (*next_method)(void *context, VvNode *lemma);
    Z3_solver (*new_solver)(void *context, VvNode *lemma, VvMethod method);
    void (*answered)(void *context, const VvFormula *formula, VvNode *lemma, VvMethod method,
                     Z3_lbool answer);

    VvStepList queue; // gets each premise that becomes needed. No count rests on it
} VvKernel;

// Whether Z3 confirms the planned lemma. If so, and the step was needed, it is confirmed and its premises are
// needed.
bool vv_check_lemma(VvKernel *kernel, const VvLemmaPlan *plan);

#endif
