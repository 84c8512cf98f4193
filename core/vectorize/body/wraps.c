#include "vectorize/body/wraps.h"

#include "analysis/trips.h"

#define LARGEST_RING (INT64_C(1) << 32)

// Whether it is a label argument that the loop passes on unchanged, plus or minus a constant if that may be.
static bool is_invariant(const VvTrace *trace, VvRef ref, bool may_add) {
    const VvOp *op = vv_op(trace, ref);
    if (may_add && (vv_is_sum(op->opcode) || vv_is_difference(op->opcode)) &&
        vv_op(trace, op->args[1])->opcode == VV_CONST)
        ref = op->args[0];
    const VvOp *last = vv_op(trace, trace->ops.count - 1);
    return ref < trace->input_count && last->opcode == VV_JUMP && last->edge->args[ref] == ref;
}

static bool match_limit(const VvTrace *trace, VvOpcode by, VvRef operand, VvRef limit, VvWrap *wrap) {
    int64_t size = 0;
    if (!vv_known_const(trace, limit, &size)) {
        *wrap = (VvWrap){operand, {by, .limit = limit}};
        return is_invariant(trace, limit, by == VV_INT_AND);
    }
    size = vv_wrap_add(size, by == VV_INT_AND);
    *wrap = (VvWrap){operand, {by, .size = size}};
    return size >= VV_SHORTEST_LAP && size <= LARGEST_RING && (by == VV_INT_MOD || (size & (size - 1)) == 0);
}

static bool match_shifts(const VvTrace *trace, const VvOp *right, VvWrap *wrap) {
    const VvOp *left = vv_op(trace, right->args[0]);
    int64_t down = 0;
    int64_t up = 0;
    if (left->opcode != VV_INT_LSHIFT || !vv_known_const(trace, left->args[1], &up) ||
        !vv_known_const(trace, right->args[1], &down) || up != down || (up != 32 && up != 48))
        return false;
    VvOpcode by = right->opcode == VV_INT_RSHIFT ? VV_INT_SIGNEXT : VV_INT_AND;
    *wrap = (VvWrap){left->args[0], {by, .size = INT64_C(1) << (64 - up)}};
    return true;
}

// Operand k of `ref`, if that has this opcode; else VV_NONE, as for a `ref` of VV_NONE.
static VvRef operand_of(const VvTrace *trace, VvRef ref, VvOpcode opcode, uint32_t k) {
    return ref != VV_NONE && vv_op(trace, ref)->opcode == opcode ? vv_op(trace, ref)->args[k] : VV_NONE;
}

static bool is_constant(const VvTrace *trace, VvRef ref, int64_t wanted) {
    int64_t value = 0;
    return ref != VV_NONE && vv_known_const(trace, ref, &value) && value == wanted;
}

// As core/text/derived.c writes it: r + (m & ((m < 0 ? -r : r) >> 63)), where r is x % m.
VvRef vv_remainder_behind(const VvTrace *trace, VvRef ref) {
    VvRef rest = operand_of(trace, ref, VV_INT_ADD, 0);
    VvRef divisor = operand_of(trace, rest, VV_INT_MOD, 1);
    if (divisor == VV_NONE)
        return VV_NONE;
    VvRef sign = operand_of(trace, operand_of(trace, ref, VV_INT_ADD, 1), VV_INT_AND, 1);
    VvRef error = operand_of(trace, sign, VV_INT_RSHIFT, 0);
    VvRef test = operand_of(trace, error, VV_INT_SELECT, 0);
    bool matches = is_constant(trace, operand_of(trace, sign, VV_INT_RSHIFT, 1), 63) &&
                   operand_of(trace, error, VV_INT_SELECT, 2) == rest &&
                   operand_of(trace, test, VV_INT_LT, 0) == divisor &&
                   is_constant(trace, operand_of(trace, test, VV_INT_LT, 1), 0);
    return matches ? rest : VV_NONE;
}

bool vv_match_wrap(const VvTrace *trace, VvRef ref, VvWrap *wrap) {
    const VvOp *op = vv_op(trace, ref);
    if (op->opcode == VV_INT_AND)
        return match_limit(trace, VV_INT_AND, op->args[0], op->args[1], wrap) ||
               match_limit(trace, VV_INT_AND, op->args[1], op->args[0], wrap);
    if (op->opcode == VV_INT_MOD)
        return match_limit(trace, VV_INT_MOD, op->args[0], op->args[1], wrap);
    if (op->opcode == VV_INT_RSHIFT || op->opcode == VV_UINT_RSHIFT)
        return match_shifts(trace, op, wrap);
    if (op->opcode != VV_INT_SIGNEXT || (op->imm[0] != 2 && op->imm[0] != 4))
        return false;
    *wrap = (VvWrap){op->args[0], {VV_INT_SIGNEXT, .size = INT64_C(1) << (8 * op->imm[0])}};
    return true;
}

static bool may_end_a_lap(const VvTrace *loop, VvRef limit) {
    int64_t size = 0;
    return vv_known_const(loop, limit, &size) ? size >= VV_SHORTEST_LAP - 1 : is_invariant(loop, limit, true);
}

bool vv_match_restart(const VvTrace *loop, VvRef ref, uint32_t operand, VvRestart *restart) {
    const VvOp *op = vv_op(loop, ref);
    VvComparison test;
    if (op->opcode != VV_INT_SELECT || !vv_match_comparison(loop, op->args[0], &test) ||
        (test.relation != VV_EQUAL && test.relation != VV_LESS && test.relation != VV_BELOW))
        return false;
    bool is_second = may_end_a_lap(loop, test.y);
    if (!is_second && !may_end_a_lap(loop, test.x))
        return false;
    *restart = (VvRestart){op->args[0], operand == 1, op->args[operand], is_second ? test.x : test.y,
                           is_second ? test.y : test.x};
    // It must go on while it is short of the limit, or is not at it.
    bool holds_to_go_on = restart->goes_on_if != test.negated;
    return holds_to_go_on == (test.relation != VV_EQUAL && is_second);
}

int64_t vv_under_wrap(int64_t constant, VvRing ring) {
    if (ring.by == VV_INT_MOD || ring.size == 0)
        return constant;
    uint64_t half = (uint64_t)ring.size / 2;
    return (int64_t)(((uint64_t)constant + half) % (uint64_t)ring.size) - (int64_t)half;
}

static uint64_t least_size(VvRing ring) {
    return ring.size ? (uint64_t)ring.size : VV_SHORTEST_LAP;
}

bool vv_is_near(int64_t distance, VvRing ring) {
    return vv_magnitude(distance) <= least_size(ring) / 16;
}

bool vv_seldom_wraps(int64_t step, VvRing ring) {
    return step != 0 &&
           vv_magnitude(step) <= VV_MIN(least_size(ring) / VV_SHORTEST_LAP, VV_LARGEST_INDEX_STEP);
}
