#include "oracle/kernel/check.h"

#include <assert.h>

static void need(VvKernel *kernel, VvStepList steps) {
    VV_FOR_EACH (step, steps)
        if ((*step)->standing == VV_UNUSED) {
            *VV_PUSH(kernel->arena, kernel->needed) = *step;
            (*step)->standing = VV_NEEDED;
        }
}

void vv_need_obligations(VvKernel *kernel, const VvSteps *steps) {
    assert(steps->begun.count == 0 && "a step that never ended would hide the obligations after it");
    need(kernel, steps->obligations);
}

static void ask(VvKernel *kernel, VvNode *lemma, VvMethod method) {
    VvFormula f = {.z3 = vv_z3_resume(&kernel->session, kernel->deadline),
                   .words = method == VV_BY_INTEGERS ? &vv_words_as_integers : &vv_words_as_bits,
                   .query = ++kernel->queries};
    f.solver = kernel->new_solver(kernel->context, lemma, method);
    vv_deny_lemma(&f, lemma);
    Z3_lbool answer = Z3_solver_check(f.z3, f.solver);
    if (kernel->session.watchdog.has_struck || Z3_get_error_code(f.z3) != Z3_OK)
        answer = Z3_L_UNDEF;
    lemma->is_confirmed = answer == Z3_L_FALSE;
    kernel->answered(kernel->context, &f, lemma, method, answer);
}

bool vv_check_lemma(VvKernel *kernel, const VvLemmaPlan *plan) {
    VvNode *lemma = vv_state_lemma(&kernel->lemmas, plan);
    while (lemma && !lemma->is_confirmed) {
        VvMethod method = kernel->next_method(kernel->context, lemma);
        if (method == VV_METHODS)
            return false;
        ask(kernel, lemma, method);
    }
    if (lemma) {
        plan->step->standing = VV_CONFIRMED;
        need(kernel, plan->premises);
    }
    return lemma != NULL;
}

uint64_t vv_count_confirmed(const VvKernel *kernel) {
    uint64_t confirmed = 0;
    VV_FOR_EACH (step, kernel->needed)
        confirmed += (*step)->standing == VV_CONFIRMED;
    return confirmed;
}
