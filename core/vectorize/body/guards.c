// Turns the source's guards into conditions that suit lanes, and sorts them by how often they need checking.
#include "vectorize/body/guards.h"

// Two values below this have a sum and a difference that fit 64 bits.
#define SAFE_MAGNITUDE (INT64_C(1) << 62)

static bool moves_slowly(const VvNode *node) {
    return node->is_affine && vv_magnitude(node->step) <= VV_LARGEST_INDEX_STEP;
}

// Whether the guard compares a value that moves by a constant with one that does not move.
static bool match_index_test(VvBody *body, const VvGuard *guard, VvComparison *test) {
    if (!vv_match_comparison(vv_body_trace(body), guard->condition, test))
        return false;
    test->negated = test->negated == guard->expected;
    const VvNode *x = vv_node(body, test->x);
    const VvNode *y = vv_node(body, test->y);
    return x->is_affine && y->is_affine && vv_bounds_trips(*test, x->step, y->step);
}

VvTripBound vv_trip_bound(VvBody *body, const VvGuard *guard) {
    VvComparison test;
    if (!match_index_test(body, guard, &test))
        return (VvTripBound){VV_NONE, 0};
    return vv_write_trip_bound(&body->values, test, vv_node(body, test.x)->step, vv_node(body, test.y)->step);
}

// The guard that no iteration both comes to this one and fails it.
static VvGuard as_unconditional(VvBody *body, VvGuard guard) {
    VvRef fails =
        guard.expected ? vv_number_with(&body->values, VV_INT_XOR, guard.condition, 1) : guard.condition;
    guard.condition = vv_body_both(body, guard.when, fails);
    guard.expected = false;
    guard.when = guard.applies = VV_ALWAYS;
    guard.is_temporary = guard.is_gate;
    guard.is_gate = false;
    return guard;
}

void vv_add_condition(VvBody *body, VvGuard guard) {
    const VvNode *node = vv_node(body, guard.condition);
    if (node->range.low == guard.expected && node->range.high == guard.expected)
        return;
    VvComparison test;
    VvGuards *list = &body->data_guards;
    if (!guard.is_gate &&
        (vv_is_uniform(node) || (!node->is_affine && match_index_test(body, &guard, &test))))
        list = node->is_loaded ? &body->step_guards : &body->hoisted_guards;
    if (list == &body->data_guards && guard.when != VV_ALWAYS) {
        vv_add_condition(body, as_unconditional(body, guard));
        return;
    }
    guard.is_on_data = list == &body->data_guards;
    if (list != &body->hoisted_guards) {
        guard.node =
            vv_add1(body->values.b, guard.expected ? VV_GUARD_TRUE : VV_GUARD_FALSE, guard.condition);
        vv_analyse_new_nodes(body);
    }
    *VV_PUSH(body->arena, *list) = guard;
}

// Files `(x opcode constant) == expected` in the place of `guard`.
static void require(VvBody *body, VvGuard guard, VvOpcode opcode, VvRef x, int64_t constant, bool expected) {
    guard.condition = vv_number_with(&body->values, opcode, x, constant);
    guard.expected = expected;
    vv_add_condition(body, guard);
}

// -bound <= value < bound, for a power of two.
static void require_within(VvBody *body, VvGuard guard, VvRef value, int64_t bound) {
    const VvNode *node = vv_node(body, value);
    if (node->range.low >= -bound && node->range.high < bound)
        return;
    VvRef biased = vv_number_plus(&body->values, value, bound);
    if (node->is_affine)
        require(body, guard, VV_UINT_LE, biased, bound - 1 + bound, true);
    else
        require(body, guard, VV_INT_EQ,
                vv_number_with(&body->values, VV_INT_AND, biased, vv_wrap_mul(bound, -2)), 0, true);
}

// Negative exactly when x + y, or x - y, does not fit the type that all three values fit.
static VvRef overflow_sign(VvBody *body, bool subtracts, VvRef x, VvRef y, VvRef result) {
    VvNumbering *values = &body->values;
    VvRef changed = vv_number2(values, VV_INT_XOR, x, result);
    return vv_number2(values, VV_INT_AND, changed, vv_number2(values, VV_INT_XOR, y, subtracts ? x : result));
}

// The smallest number of bits b with -2^b <= value < 2^b.
static int magnitude_bits(VvRange range) {
    uint64_t widest = (uint64_t)(VV_MAX(range.high, 0) | VV_MAX(~range.low, 0));
    return widest ? 64 - __builtin_clzll(widest) : 0;
}

/* A product cannot overflow if its factors have 62 bits between them. Each gets half, unless one is known to
 * need less, or is a constant that needs more: that keeps its own bits, and the other gets the rest. A
 * constant of over 48 bits would leave the other under 14, too few for most data. */
enum { PRODUCT_BITS = 62, HALF_BITS = PRODUCT_BITS / 2, LARGEST_CONSTANT_BITS = 48 };

static bool keeps_its_bits(const VvBody *body, VvRef factor, int bits) {
    return bits <= (vv_body_op(body, factor)->opcode == VV_CONST ? LARGEST_CONSTANT_BITS : HALF_BITS);
}

static void bound_factors(VvBody *body, VvGuard guard, VvRef x, VvRef y) {
    int x_bits = magnitude_bits(vv_node(body, x)->range);
    int y_bits = magnitude_bits(vv_node(body, y)->range);
    int for_x = HALF_BITS;
    if (x_bits <= HALF_BITS || (y_bits > HALF_BITS && keeps_its_bits(body, x, x_bits)))
        for_x = x_bits;
    else if (keeps_its_bits(body, y, y_bits))
        for_x = PRODUCT_BITS - y_bits;
    vv_node(body, guard.condition)->has_small_factors = for_x == HALF_BITS;
    require_within(body, guard, x, INT64_C(1) << for_x);
    require_within(body, guard, y, INT64_C(1) << (PRODUCT_BITS - for_x));
}

static bool refine_overflow(VvBody *body, VvGuard guard) {
    VvOp op = *vv_body_op(body, guard.condition);
    VvRef result = guard.condition;
    VvRef x = op.args[0];
    VvRef y = op.args[1];
    guard.is_overflow = false;
    if (!guard.expected && !vv_may_overflow(op.opcode, vv_node(body, x)->range, vv_node(body, y)->range))
        return true;
    if (!vv_is_sum(op.opcode) && !vv_is_difference(op.opcode)) {
        if (op.opcode != VV_INT_MUL_OVF)
            return vv_refuse_at(body, VV_REFUSE_SCALAR_OPERATION, result);
        if (guard.expected)
            return vv_refuse_at(body, VV_REFUSE_EXPECTED_OVERFLOW, result);
        guard.is_inexact = true;
        guard.when = VV_ALWAYS;
        bound_factors(body, guard, x, y);
    } else if (!guard.expected && moves_slowly(vv_node(body, x)) && moves_slowly(vv_node(body, y)) &&
               !(vv_is_uniform(vv_node(body, x)) && vv_is_uniform(vv_node(body, y)))) {
        require_within(body, guard, x, SAFE_MAGNITUDE);
        require_within(body, guard, y, SAFE_MAGNITUDE);
    } else {
        VvRef sign = overflow_sign(body, vv_is_difference(op.opcode), x, y, result);
        VvRef top_bit = vv_number_with(&body->values, VV_UINT_RSHIFT, sign, 63);
        require(body, guard, VV_INT_EQ, top_bit, 0, !guard.expected);
    }
    return true;
}

// `narrowed == value`, the check before a narrow store, is done without narrowing and widening again.
static bool refine_range_check(VvBody *body, VvGuard guard, VvRef narrowed, VvRef value) {
    VvOp cut = *vv_body_op(body, narrowed);
    VvOp op = *vv_body_op(body, value);
    int64_t mask = 0;
    if (cut.opcode == VV_INT_AND && cut.args[0] == value &&
        vv_known_const(vv_body_trace(body), cut.args[1], &mask)) {
        require(body, guard, VV_INT_EQ, vv_number_with(&body->values, VV_INT_AND, value, ~mask), 0, true);
        return true;
    }
    if (cut.opcode != VV_INT_SIGNEXT || cut.args[0] != value)
        return false;
    uint32_t bytes = (uint32_t)cut.imm[0];
    bool subtracts = vv_is_difference(op.opcode);
    if ((subtracts || vv_is_sum(op.opcode)) && !vv_node(body, value)->is_affine &&
        vv_range_fits(vv_joint_range(body, op.args[0], op.args[1]), bytes, true)) {
        VvRef sign = overflow_sign(body, subtracts, op.args[0], op.args[1], narrowed);
        require(body, guard, VV_INT_LT, sign, 0, false);
    } else {
        require_within(body, guard, value, INT64_C(1) << (8 * bytes - 1));
    }
    return true;
}

// Two moving indexes are compared through their difference, once neither is large enough to wrap it.
static void refine_moving_pair(VvBody *body, VvGuard guard, VvComparison test) {
    VvRef difference = vv_number2(&body->values, VV_INT_SUB, test.x, test.y);
    if (test.relation != VV_EQUAL) {
        require(body, guard, VV_UINT_LT, test.x, SAFE_MAGNITUDE, true);
        require(body, guard, VV_UINT_LT, test.y, SAFE_MAGNITUDE, true);
    }
    require(body, guard, test.relation == VV_EQUAL ? VV_INT_EQ : VV_INT_LT, difference, 0, !test.negated);
}

static void refine_comparison(VvBody *body, VvGuard guard) {
    VvComparison test;
    if (vv_match_comparison(vv_body_trace(body), guard.condition, &test)) {
        test.negated = test.negated == guard.expected;
        const VvNode *x = vv_node(body, test.x);
        const VvNode *y = vv_node(body, test.y);
        if (test.relation == VV_EQUAL && !test.negated &&
            (refine_range_check(body, guard, test.x, test.y) ||
             refine_range_check(body, guard, test.y, test.x)))
            return;
        if (moves_slowly(x) && moves_slowly(y) && x->step != 0 && y->step != 0) {
            refine_moving_pair(body, guard, test);
            return;
        }
    }
    vv_add_condition(body, guard);
}

static bool is_on_data(VvBody *body, VvRef condition) {
    const VvOp *op = vv_body_op(body, condition);
    bool varies = vv_node(body, condition)->use || op->opcode == VV_INPUT;
    for (uint32_t k = 0; k < op->arg_count; k++)
        varies |= !vv_node(body, op->args[k])->is_affine;
    return varies && !vv_node(body, condition)->is_affine;
}

bool vv_refine_guards(VvBody *body) {
    // A source guard may be dropped because of what an added one assumes. Where that one fails, the source
    // may well have left the loop, so it then counts as an exit too.
    bool may_exit_on_data = false;
    VV_FOR_EACH (guard, body->guards)
        may_exit_on_data |= !guard->is_added && (guard->is_gate || is_on_data(body, guard->condition));
    VV_FOR_EACH (guard, body->guards) {
        guard->is_added &= !may_exit_on_data;
        body->origin = guard->origin;
        if (!guard->is_overflow)
            refine_comparison(body, *guard);
        else if (!refine_overflow(body, *guard))
            return false;
    }
    return true;
}
