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

// Fills the formula, which has only its arena, and asks whether the lemma can be false.
static Z3_lbool ask(VvKernel *kernel, VvFormula *f, VvNode *lemma, VvMethod method) {
    f->z3 = vv_z3_resume(&kernel->session, kernel->deadline);
    f->words = method == VV_BY_INTEGERS ? &vv_words_as_integers : &vv_words_as_bits;
    f->query = ++kernel->queries;
    vv_deny_lemma(f, lemma);
    kernel->solver = kernel->new_solver(kernel->context, lemma, method);
    Z3_solver_reset(f->z3, kernel->solver); // anything left in it would be a premise
    VV_FOR_EACH (assertion, f->assertions)
        Z3_solver_assert(f->z3, kernel->solver, *assertion);
    Z3_lbool answer = Z3_solver_check(f->z3, kernel->solver);
    return kernel->session.watchdog.has_struck || Z3_get_error_code(f->z3) != Z3_OK ? Z3_L_UNDEF : answer;
}

bool vv_check_lemma(VvKernel *kernel, const VvLemmaPlan *plan) {
    VvNode *lemma = vv_state_lemma(&kernel->lemmas, plan);
    while (lemma && !lemma->is_confirmed) {
        VvMethod method = kernel->next_method(kernel->context, lemma);
        if (method == VV_METHODS)
            return false;
        VvFormula formula = {.arena = plan->arena};
        Z3_lbool answer = ask(kernel, &formula, lemma, method);
        lemma->is_confirmed = answer == Z3_L_FALSE;
        kernel->answered(kernel->context, &formula, lemma, method, answer);
    }
    if (lemma) {
        need(kernel, plan->premises); // first, since memory may run out in it
        plan->step->standing = VV_CONFIRMED;
    }
    return lemma != NULL;
}

uint64_t vv_count_confirmed(const VvKernel *kernel) {
    uint64_t confirmed = 0;
    VV_FOR_EACH (step, kernel->needed)
        confirmed += (*step)->standing == VV_CONFIRMED;
    return confirmed;
}

uint64_t vv_count_left_out(const VvSteps *steps) {
    uint64_t count = steps->unrecorded;
    VV_FOR_EACH (step, steps->obligations)
        count += (*step)->standing == VV_UNUSED;
    return count;
}
