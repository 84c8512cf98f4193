#include "vectorize/body/clamps.h"

#include <string.h>

static VvRef integer_clamp_test(VvBody *body, const VvOp *select) {
    const VvTrace *trace = vv_body_trace(body);
    VvComparison test;
    VvChoice inner;
    int64_t own = 0;
    int64_t other = 0;
    if (!vv_match_comparison(trace, select->args[0], &test) || test.relation != VV_LESS)
        return select->args[0];
    VvRef rest = select->args[vv_known_const(trace, select->args[1], &own) ? 2 : 1];
    bool tests_first = vv_known_const(trace, test.y, &own);
    VvRef x = tests_first ? test.x : test.y;
    if ((!tests_first && !vv_known_const(trace, test.x, &own)) || !vv_match_choice(trace, rest, &inner) ||
        inner.y == VV_NONE || (inner.x != x && inner.y != x) ||
        !vv_known_const(trace, inner.x == x ? inner.y : inner.x, &other))
        return select->args[0];
    // Where the inner choice changes x, the test comes out the same for both.
    if (inner.opcode == VV_VEC_INT_MIN ? other <= own : inner.opcode != VV_VEC_INT_MAX || other >= own)
        return select->args[0];
    VvOp compare = *vv_body_op(body, select->args[0]);
    return vv_number2(&body->values, compare.opcode, compare.args[0] == x ? rest : compare.args[0],
                      compare.args[1] == x ? rest : compare.args[1]);
}

static bool known_number(VvBody *body, VvRef ref, double *number) {
    int64_t bits = 0;
    bool is_known = vv_known_const(vv_body_trace(body), ref, &bits);
    memcpy(number, &bits, sizeof *number);
    return is_known;
}

static bool match_less(VvBody *body, VvRef condition, VvComparison *test) {
    return vv_match_comparison(vv_body_trace(body), condition, test) && test->relation == VV_FLOAT_LESS;
}

// Whether the value is the smaller or the larger of x and a constant, in doubles or in float32; then that
// constant.
static bool match_bound(VvBody *body, VvRef ref, VvRef x, bool is_upper, double *bound) {
    bool is_single = vv_body_op(body, ref)->opcode == VV_SINGLE_TO_FLOAT;
    VvOp select = *vv_body_op(body, is_single ? vv_body_op(body, ref)->args[0] : ref);
    VvComparison test;
    if (select.opcode != (is_single ? VV_INT_SELECT : VV_FLOAT_SELECT) ||
        !match_less(body, select.args[0], &test) || (test.x != x && test.y != x) ||
        !known_number(body, test.x == x ? test.y : test.x, bound))
        return false;
    VvRef smaller = is_single ? vv_single_behind(body, test.x) : test.x;
    VvRef larger = is_single ? vv_single_behind(body, test.y) : test.y;
    return select.args[1] == (is_upper ? smaller : larger) && select.args[2] == (is_upper ? larger : smaller);
}

static VvRef float_clamp_test(VvBody *body, VvRef condition, VvRef otherwise) {
    VvComparison test;
    double own = 0;
    double other = 0;
    if (!match_less(body, condition, &test))
        return condition;
    if (known_number(body, test.y, &own) && match_bound(body, otherwise, test.x, true, &other) && own < other)
        return vv_number2(&body->values, VV_FLOAT_LT, otherwise, test.y);
    if (known_number(body, test.x, &own) && match_bound(body, otherwise, test.y, false, &other) &&
        other < own)
        return vv_number2(&body->values, VV_FLOAT_LT, test.x, otherwise);
    return condition;
}

VvRef vv_clamp_test(VvBody *body, const VvOp *select) {
    return select->opcode == VV_FLOAT_SELECT ? float_clamp_test(body, select->args[0], select->args[2])
                                             : integer_clamp_test(body, select);
}
