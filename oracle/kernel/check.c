#include "oracle/kernel/check.h"

#include <assert.h>

static void need_premises(VvKernel *kernel, const VvLemmaPlan *plan) {
    VV_FOR_EACH (premise, plan->premises)
        if ((*premise)->standing == VV_UNUSED) {
            vv_need(plan->step->record, *premise);
            *VV_PUSH(kernel->arena, kernel->queue) = *premise;
        }
}

// Fills the formula, which has only its arena, and asks whether the lemma can be false.
static Z3_lbool ask(VvKernel *kernel, VvFormula *f, VvNode *lemma, VvMethod method) {
    f->z3 = vv_z3_resume(&kernel->session, kernel->deadline);
    f->words = method == VV_BY_INTEGERS ? &vv_words_as_integers : &vv_words_as_bits;
    f->knows_floats = method == VV_BY_FLOATS;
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
        lemma->needs_real_floats = formula.knows_floats;
        kernel->answered(kernel->context, &formula, lemma, method, answer);
    }
    // The laws of `any-nan` are not true of the processor, and together with its floats would confirm any
    // step.
    if (lemma && lemma->needs_real_floats && plan->step->record && plan->step->record->any_nan)
        return false;
    if (lemma && plan->step->standing == VV_NEEDED) {
        need_premises(kernel, plan); // first, since memory may run out in it
        assert(plan->step->record);
        plan->step->standing = VV_CONFIRMED;
        plan->step->record->confirmed++;
    }
    return lemma != NULL;
}
