#include "tests/support/kernel.h"

#include "oracle/support/clock.h"
#include "tests/support/backend.h"

enum { EFFORT = 20000000 };
static const double SECONDS = 300;

VvArena arena;
VvKernel kernel;
static VvSteps record;
VvSteps *const steps = &record;
static VvMethod method_left; // the one that is still to be tried, or VV_METHODS
uint32_t effort;

static VvMethod next_method(void *context, VvNode *lemma) {
    (void)context, (void)lemma;
    VvMethod method = method_left;
    method_left = VV_METHODS;
    return method;
}

Z3_solver new_solver(void *context, VvNode *lemma, VvMethod method) {
    (void)context, (void)lemma;
    return vv_z3_limit(&kernel.session, Z3_mk_simple_solver(kernel.session.z3), effort,
                       method == VV_BY_INTEGERS);
}

static void answered(void *context, const VvFormula *formula, VvNode *lemma, VvMethod method,
                     Z3_lbool answer) {
    (void)context, (void)lemma, (void)method, (void)answer;
    Z3_solver_dec_ref(formula->z3, kernel.solver);
}

int open_kernel(void **state) {
    (void)state;
    kernel = (VvKernel){.arena = &arena,
                        .deadline = vv_seconds() + SECONDS,
                        .next_method = next_method,
                        .new_solver = new_solver,
                        .answered = answered};
    record = (VvSteps){.arena = &arena};
    effort = EFFORT;
    return 0;
}

int close_kernel(void **state) {
    (void)state;
    vv_z3_pause(&kernel.session);
    vv_z3_restart(&kernel.session);
    vv_arena_release(&kernel.lemmas.arena);
    vv_arena_release(&arena);
    return 0;
}

VvTerm *number(int64_t value) {
    return vv_raw_constant(steps, (uint64_t)value);
}

VvTerm *unknown(uint32_t bits) {
    return VV_RAW(steps, .kind = VV_TERM_UNKNOWN, .imm = {bits});
}

VvTerm *binary(VvTermKind kind, uint64_t variant, VvTerm *a, VvTerm *b) {
    return VV_RAW(steps, .kind = kind, .count = 2, .imm = {variant}, .args = (VvTerm *[]){a, b});
}

VvTerm *on_one_float(VvFloatOp op, VvTerm *x) {
    return VV_RAW(steps, .kind = VV_TERM_FLOAT, .count = 1, .args = &x, .imm = {op});
}

uint64_t some_word(VvRandom *random) {
    uint64_t near_a_power = (UINT64_C(1) << vv_random_below(random, 64)) + vv_random_below(random, 3) - 1;
    uint64_t words[] = {edge_word(random), vv_random(random), near_a_power, -near_a_power,
                        (uint64_t)vv_random_below(random, 17) - 8};
    return VV_PICK(random, words);
}

VvStep *step_for(VvClaim claim, bool under_assumptions) {
    vv_begin_step(steps);
    return vv_conclude(steps, claim, under_assumptions);
}

bool is_never_opaque(const VvTerm *term, const void *context) {
    (void)term, (void)context;
    return false;
}

bool confirms(VvMethod method, VvLemmaPlan plan) {
    VvNode *lemma = vv_state_lemma(&kernel.lemmas, &plan);
    if (lemma)
        lemma->is_confirmed = false;
    method_left = method;
    return vv_check_lemma(&kernel, &plan);
}

bool is_confirmed(VvMethod method, VvStep *step, VvStep *premise) {
    return confirms(
        method, (VvLemmaPlan){&arena, step, {&premise, premise != NULL, 1}, .is_opaque = is_never_opaque});
}
