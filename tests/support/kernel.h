// A kernel with no planner, and raw terms to put to it.
#ifndef VV_TESTS_KERNEL_H
#define VV_TESTS_KERNEL_H

#include "oracle/kernel/check.h"
#include "tests/support/seeds.h"

enum { MOST_OPERANDS = 3 }; // of a term in these tests

// Each test gets these afresh.
extern VvArena arena;
extern VvKernel kernel;
extern VvSteps *const steps;
extern uint32_t effort; // that Z3 may spend on a lemma

int open_kernel(void **state);
int close_kernel(void **state);
#define KERNEL_TEST(test) cmocka_unit_test_setup_teardown(test, open_kernel, close_kernel)

VvTerm *number(int64_t value);
VvTerm *unknown(uint32_t bits);
VvTerm *binary(VvTermKind kind, uint64_t variant, VvTerm *a, VvTerm *b);
VvTerm *on_one_float(VvFloatOp op, VvTerm *x);
uint64_t some_word(VvRandom *random);
VvStep *step_for(VvClaim claim, bool under_assumptions);

Z3_solver new_solver(void *context, VvNode *lemma, VvMethod method);
bool is_never_opaque(const VvTerm *term, const void *context);
// Z3 is asked afresh, so that one theory does not answer for the other.
bool confirms(VvMethod method, VvLemmaPlan plan);
// `premise` may be NULL.
bool is_confirmed(VvMethod method, VvStep *step, VvStep *premise);

#endif
