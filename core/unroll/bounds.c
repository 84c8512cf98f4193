#include "unroll/bounds.h"

// Keeps the iterations times any index's step far from wrapping.
#define MOST_FURTHER (INT64_C(1) << 40)

static int64_t step_of(const VvLoopStudy *study, const VvIndexTest *test) {
    return vv_step_of_form(study, &test->x) | vv_step_of_form(study, &test->y);
}

bool vv_has_bounds(const VvLoopStudy *study) {
    VV_FOR_EACH (test, study->index_tests)
        if (step_of(study, test))
            return true;
    return false;
}

static bool has_long_steps(const VvLoopStudy *study) {
    VV_FOR_EACH (test, study->index_tests)
        if (vv_magnitude(step_of(study, test)) > 1)
            return true;
    return false;
}

static VvComparison copied_test(VvCopier *c, const VvIndexTest *test) {
    VvRef x = vv_copied_form(c, &test->x);
    return (VvComparison){test->relation, test->negated, x, vv_copied_form(c, &test->y)};
}

static VvRef write_holds(VvCopier *c, const VvIndexTest *test) {
    static const VvOpcode opcodes[][2] = {[VV_EQUAL] = {VV_INT_EQ, VV_INT_NE},
                                          [VV_LESS] = {VV_INT_LT, VV_INT_GE},
                                          [VV_BELOW] = {VV_UINT_LT, VV_UINT_GE}};
    VvComparison copy = copied_test(c, test);
    return vv_number2(&c->out, opcodes[test->relation][test->negated], copy.x, copy.y);
}

static VvRef write_passes(VvCopier *c, VvRef ref) {
    const VvOp *guard = vv_op(c->study->tree, ref);
    VvRef condition = vv_copied(c, guard->args[0]);
    return guard->opcode == VV_GUARD_TRUE ? condition
                                          : vv_number2(&c->out, VV_INT_IS_ZERO, condition, VV_NONE);
}

static VvTripBound write_bound(VvCopier *c, const VvIndexTest *test) {
    return vv_write_trip_bound(&c->out, copied_test(c, test), vv_step_of_form(c->study, &test->x),
                               vv_step_of_form(c->study, &test->y));
}

static VvRef write_further(VvCopier *c, const VvIndexTest *test) {
    return vv_write_further_trips(&c->out, write_bound(c, test));
}

// The first limit that an index comes nearer to is usually the loop's own. NULL if there is none.
static const VvIndexTest *own_limit(const VvLoopStudy *study) {
    VV_FOR_EACH (test, study->index_tests) {
        int64_t x_step = vv_step_of_form(study, &test->x);
        int64_t y_step = vv_step_of_form(study, &test->y);
        VvComparison shape = {.relation = test->relation, .negated = test->negated};
        if ((x_step || y_step) && vv_nears_limit(shape, x_step, y_step) && !test->is_for_overflow)
            return test;
    }
    return NULL;
}

VvRef vv_write_trip_guess(VvCopier *c) {
    const VvIndexTest *own = own_limit(c->study);
    return own ? vv_number_plus(&c->out, write_further(c, own), 1) : VV_NONE;
}

static VvRef write_lasts(VvCopier *c, const VvIndexTest *test, VvRef further) {
    VvTripBound bound = write_bound(c, test);
    return vv_number2(&c->out, VV_UINT_GE, bound.distance,
                      vv_number_times(&c->out, further, (int64_t)bound.step));
}

// Any other test with a long step is expected to outlast the loop. Checking that takes no division.
static bool sets_count(const VvLoopStudy *study, const VvIndexTest *test) {
    const VvIndexTest *own = own_limit(study);
    return step_of(study, test) && (vv_magnitude(step_of(study, test)) == 1 || test == own || !own);
}

static VvRef write_least(VvNumbering *out, VvRef least, VvRef other) {
    if (least == VV_NONE)
        return other;
    return vv_number_typed(out, VV_INT_SELECT, VV_INT, vv_number2(out, VV_UINT_LT, other, least), other,
                           least);
}

VvRef vv_write_checks(VvCopier *c, VvRef most, VvEdge on_failure) {
    VV_FOR_EACH (guard, c->study->invariant_guards)
        vv_add_guard(c->out.b, VV_GUARD_TRUE, write_passes(c, *guard), on_failure);
    VvRef further = most == VV_NONE ? VV_NONE : vv_number_plus(&c->out, most, -1);
    if (has_long_steps(c->study))
        further = write_least(&c->out, further, vv_number_int(&c->out, MOST_FURTHER));
    VV_FOR_EACH (test, c->study->index_tests) {
        vv_add_guard(c->out.b, VV_GUARD_TRUE, write_holds(c, test), on_failure);
        if (sets_count(c->study, test))
            further = write_least(&c->out, further, write_further(c, test));
    }
    VV_FOR_EACH (test, c->study->index_tests)
        if (step_of(c->study, test) && !sets_count(c->study, test))
            vv_add_guard(c->out.b, VV_GUARD_TRUE, write_lasts(c, test, further), on_failure);
    return further;
}

static void assume(VvCopier *c, VvRef condition) {
    vv_add1(c->out.b, VV_ASSUME, condition);
}

void vv_claim_bounds(VvCopier *c, VvRef further) {
    VvNumbering *out = &c->out;
    VV_FOR_EACH (guard, c->study->invariant_guards)
        assume(c, write_passes(c, *guard));
    if (has_long_steps(c->study))
        assume(c, vv_number_with(out, VV_UINT_LE, further, MOST_FURTHER));
    VV_FOR_EACH (test, c->study->index_tests) {
        assume(c, write_holds(c, test));
        if (step_of(c->study, test))
            assume(c, write_lasts(c, test, further));
    }
}
