#include "oracle/inputs/solve_guard.h"

#include <math.h>

// In `x op y`, which orderings of x against y make it true.
enum { BELOW = 1, EQUAL = 2, ABOVE = 4, ANY_ORDER = 7 };

static uint32_t true_orderings(VvOpcode opcode) {
    switch (opcode) {
    case VV_INT_LT:
    case VV_UINT_LT:
    case VV_FLOAT_LT: return BELOW;
    case VV_INT_LE:
    case VV_UINT_LE:
    case VV_FLOAT_LE: return BELOW | EQUAL;
    case VV_INT_GT:
    case VV_UINT_GT:
    case VV_FLOAT_GT: return ABOVE;
    case VV_INT_GE:
    case VV_UINT_GE:
    case VV_FLOAT_GE: return ABOVE | EQUAL;
    case VV_INT_EQ:
    case VV_FLOAT_EQ:
    case VV_INT_IS_ZERO: return EQUAL;
    default: return BELOW | ABOVE;
    }
}

static uint32_t draw_slack(const VvGuardSolver *solver) {
    static const uint32_t limits[] = {1, 4, 64, 1024};
    return solver->tight ? 0 : vv_random_below(solver->random, VV_PICK(solver->random, limits));
}

// A value for operand `side` that gives the comparison the result `truth`.
static uint64_t comparand(const VvGuardSolver *solver, const VvOp *op, uint32_t side, uint64_t other,
                          bool truth) {
    uint32_t orderings = true_orderings(op->opcode) ^ (truth ? 0 : ANY_ORDER);
    bool is_float = vv_op_table[op->opcode].operands[0] == 'f';
    if (is_float && truth == (op->opcode == VV_FLOAT_NE) &&
        (op->args[0] == op->args[1] || vv_one_in(solver->random, 8)))
        return vv_double_bits(NAN);
    if (orderings == EQUAL)
        return other;
    bool up =
        orderings == (BELOW | ABOVE) ? vv_one_in(solver->random, 2) : ((orderings & ABOVE) != 0) != side;
    uint64_t distance = draw_slack(solver) + !(orderings & EQUAL);
    if (!is_float)
        return up ? other + distance : other - distance;
    double pivot = vv_as_double(other);
    // A unit must not vanish in rounding, even as a float32.
    double unit = fabs(pivot) > 0x1p20 ? fabs(pivot) * 0x1p-20 : 0.25;
    return vv_double_bits(pivot + (up ? unit : -unit) * (double)distance);
}

// Dividing by 0 or -1 could trap, and there the product does as well.
static uint64_t quotient(uint64_t x, uint64_t y) {
    return y + 1 <= 1 ? x * y : (uint64_t)((int64_t)x / (int64_t)y);
}

static uint64_t float_inverse(VvOpcode opcode, uint32_t side, uint64_t other, uint64_t wanted) {
    switch (opcode) {
    case VV_FLOAT_ADD: return vv_evaluate_scalar(VV_FLOAT_SUB, wanted, other, 0);
    case VV_FLOAT_SUB: return vv_evaluate_scalar(side ? VV_FLOAT_SUB : VV_FLOAT_ADD, other, wanted, 0);
    case VV_FLOAT_MUL: return vv_evaluate_scalar(VV_FLOAT_DIV, wanted, other, 0);
    case VV_FLOAT_DIV: return vv_evaluate_scalar(side ? VV_FLOAT_DIV : VV_FLOAT_MUL, other, wanted, 0);
    case VV_FLOAT_SQRT: return vv_evaluate_scalar(VV_FLOAT_MUL, wanted, wanted, 0);
    case VV_FLOAT_NEG: return wanted ^ VV_SIGN_BIT;
    case VV_FLOAT_TO_INT: return vv_evaluate_scalar(VV_INT_TO_FLOAT, wanted, 0, 0);
    case VV_INT_TO_FLOAT: return vv_evaluate_scalar(VV_FLOAT_TO_INT, wanted, 0, 0);
    case VV_SINGLE_TO_FLOAT: return vv_evaluate_scalar(VV_FLOAT_TO_SINGLE, wanted, 0, 0);
    case VV_FLOAT_TO_SINGLE: return vv_evaluate_scalar(VV_SINGLE_TO_FLOAT, wanted, 0, 0);
    default: return wanted;
    }
}

// A value for operand `side` that makes the scalar operation give `wanted`, or something near it.
static uint64_t inverse(const VvGuardSolver *solver, const VvOp *op, uint32_t side, uint64_t wanted) {
    uint64_t own = solver->values[op->args[side]].words[0];
    uint64_t other = op->arg_count == 2 ? solver->values[op->args[1 - side]].words[0] : 0;
    if (vv_op_class(op->opcode) == VV_CLASS_COMPARE)
        return comparand(solver, op, side, other, wanted != 0);
    switch (op->opcode) {
    case VV_INT_ADD:
    case VV_INT_ADD_OVF: return wanted - other;
    case VV_INT_SUB:
    case VV_INT_SUB_OVF: return side ? other - wanted : wanted + other;
    case VV_INT_MUL:
    case VV_INT_MUL_OVF: return quotient(wanted, other);
    case VV_INT_NEG: return 0 - wanted;
    case VV_INT_INVERT: return ~wanted;
    case VV_INT_XOR: return wanted ^ other;
    case VV_INT_AND: return wanted && !(wanted & other) ? other : (own & ~other) | wanted;
    case VV_INT_LSHIFT: return side ? 0 : (uint64_t)((int64_t)wanted >> (other % 64));
    case VV_INT_RSHIFT:
    case VV_UINT_RSHIFT: return side ? 0 : wanted << (other % 64);
    case VV_INT_FLOORDIV:
    case VV_UINT_FLOORDIV: return side ? quotient(other, wanted) : wanted * other;
    case VV_INT_SELECT:
    case VV_FLOAT_SELECT: return side ? wanted : !own;
    default: return float_inverse(op->opcode, side, other, wanted);
    }
}

// An invariant is the better thing to change: it moves a limit, and leaves the addresses alone.
static uint32_t weight_of(const VvGuardSolver *solver, VvRef operand) {
    enum { POINTER_WEIGHT = 1, FREE_WEIGHT = 64, BOUND_WEIGHT = 1024 };
    const VvValueShape *value = &solver->shape->of[operand];
    if (!solver->movable[operand])
        return 0;
    if (!value->is_free)
        return POINTER_WEIGHT;
    return value->roles & VV_ROLE_BOUND ? BOUND_WEIGHT : FREE_WEIGHT;
}

static uint32_t pick_operand(const VvGuardSolver *solver, const VvOp *op) {
    uint32_t chosen = UINT32_MAX;
    uint32_t total = 0;
    for (uint32_t k = 0; k < op->arg_count; k++) {
        uint32_t weight = weight_of(solver, op->args[k]);
        total += weight;
        if (weight && vv_random_below(solver->random, total) < weight)
            chosen = k;
    }
    return chosen;
}

static VvMove carry_back(const VvGuardSolver *solver, VvMove move) {
    while (solver->movable[move.leaf]) {
        const VvOp *op = vv_op(solver->shape->trace, move.leaf);
        VvRef same_as = solver->shape->of[move.leaf].same_as;
        if (same_as != VV_NONE) {
            move.leaf = same_as;
            continue;
        }
        if (op->opcode == VV_INPUT || vv_op_class(op->opcode) == VV_CLASS_LOAD)
            return move;
        uint32_t side = pick_operand(solver, op);
        move.redraw |= vv_op_is_vector(op->opcode);
        if (!move.redraw)
            move.bits = inverse(solver, op, side, move.bits);
        move.leaf = op->args[side];
    }
    return (VvMove){.leaf = VV_NONE};
}

static VvMove solve_overflow(const VvGuardSolver *solver, const VvOp *sum, bool to_overflow) {
    uint32_t side = pick_operand(solver, sum);
    if (side == UINT32_MAX)
        return (VvMove){.leaf = VV_NONE};
    uint64_t limit = VV_SIGN_BIT - vv_random_below(solver->random, 2);
    uint64_t other = solver->values[sum->args[1 - side]].words[0];
    // Either far beyond the limit, or just across it.
    uint64_t bits = limit;
    bool is_far = vv_one_in(solver->random, 2);
    if (!is_far && sum->opcode == VV_INT_MUL_OVF)
        bits = quotient(limit, other) + vv_random_below(solver->random, 3) - 1;
    else if (!is_far)
        bits = inverse(solver, sum, side, limit);
    return carry_back(solver, (VvMove){sum->args[side], !to_overflow, bits});
}

VvMove vv_solve_guard(const VvGuardSolver *solver, VvRef guard, bool to_pass) {
    const VvOp *op = vv_op(solver->shape->trace, guard);
    VvMove move = {.leaf = op->args[0], .redraw = vv_one_in(solver->random, 4)};
    if (vv_is_division(op->opcode))
        return carry_back(solver,
                          (VvMove){op->args[1], move.redraw, 1 + vv_random_below(solver->random, 100)});
    switch (op->opcode) {
    case VV_GUARD_NO_OVERFLOW:
    case VV_GUARD_OVERFLOW:
        return solve_overflow(solver, vv_op(solver->shape->trace, op->args[0]),
                              to_pass == (op->opcode == VV_GUARD_OVERFLOW));
    case VV_GUARD_TRUE:
    case VV_GUARD_NONNULL: move.bits = to_pass; break;
    case VV_GUARD_FALSE:
    case VV_GUARD_ISNULL: move.bits = !to_pass; break;
    case VV_GUARD_VALUE: {
        uint32_t side = pick_operand(solver, op) == 1;
        move.leaf = op->args[side];
        move.bits = solver->values[op->args[1 - side]].words[0] + !to_pass;
        break;
    }
    default: move.redraw = true; break;
    }
    // A counter has its own limit to move; drawing afresh would only undo earlier moves.
    if (!vv_op_is_vector(op->opcode) && !solver->shape->of[guard].from_data && solver->tight)
        move.redraw = false;
    return carry_back(solver, move);
}
