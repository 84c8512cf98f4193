// docs/proof.md lists the laws that these rely on.
#include "vectorize/body/conversions.h"

// The bits of some doubles. From 2^52 up to 2^53 the last bit is worth 1, so a whole number is its own low
// bits.
#define TWO_TO_52 INT64_C(0x4330000000000000)
#define MIDDLE (TWO_TO_52 + (INT64_C(1) << 51))
#define EXPONENT_UNIT (INT64_C(1) << 52)
#define TWO_TO_1023 INT64_C(0x7FE0000000000000)

enum { SINGLE_DIGITS = 24, DEEPEST_CHOICE = 4 };

static VvRef on_one(VvBody *body, VvOpcode opcode, VvRef x) {
    return vv_number2(&body->values, opcode, x, VV_NONE);
}

static VvRef float_constant(VvBody *body, int64_t bits) {
    return vv_number(&body->values, &(VvOp){VV_CONST, VV_FLOAT, .imm = {bits}});
}

static bool is_small_conversion(VvBody *body, VvRef ref) {
    const VvOp *op = vv_body_op(body, ref);
    if (op->opcode != VV_INT_TO_FLOAT)
        return false;
    VvRange range = vv_node(body, op->args[0])->range;
    return range.low >= -(1 << SINGLE_DIGITS) && range.high < 1 << SINGLE_DIGITS;
}

// Whether it is a constant that a float32 can hold, or a choice between such.
static bool is_among_singles(VvBody *body, VvRef ref, uint32_t depth) {
    VvOp op = *vv_body_op(body, ref);
    if (op.opcode == VV_CONST)
        return vv_single_behind(body, ref) != VV_NONE;
    return op.opcode == VV_FLOAT_SELECT && depth > 0 && is_among_singles(body, op.args[1], depth - 1) &&
           is_among_singles(body, op.args[2], depth - 1);
}

// As vv_single_behind. A choice between constants is made again, now that it is known to meet float32 values.
static VvRef as_single(VvBody *body, VvRef ref) {
    VvOp op = *vv_body_op(body, ref);
    if (op.opcode != VV_FLOAT_SELECT || !is_among_singles(body, ref, DEEPEST_CHOICE))
        return vv_single_behind(body, ref);
    VvRef yes = as_single(body, op.args[1]);
    return vv_number_typed(&body->values, VV_INT_SELECT, VV_INT, op.args[0], yes,
                           as_single(body, op.args[2]));
}

// A choice between float32 values is made before they are widened, so that it fits narrow lanes.
static VvRef chosen_as_single(VvBody *body, const VvOp *select) {
    if (vv_body_op(body, select->args[1])->opcode != VV_SINGLE_TO_FLOAT &&
        vv_body_op(body, select->args[2])->opcode != VV_SINGLE_TO_FLOAT)
        return VV_NONE;
    VvRef yes = as_single(body, select->args[1]);
    VvRef no = as_single(body, select->args[2]);
    if (yes == VV_NONE || no == VV_NONE)
        return VV_NONE;
    return on_one(body, VV_SINGLE_TO_FLOAT,
                  vv_number_typed(&body->values, VV_INT_SELECT, VV_INT, select->args[0], yes, no));
}

// A small integer is a float32 already, so arithmetic on it that is rounded at once can be done in float32.
static VvRef with_single_operands(VvBody *body, VvRef wide) {
    VvOp op = *vv_body_op(body, wide);
    VvRef args[] = {VV_NONE, VV_NONE};
    if (!vv_op_has(op.opcode, VV_ROUNDS))
        return wide;
    for (uint32_t k = 0; k < op.arg_count; k++) {
        args[k] = op.args[k];
        if (is_small_conversion(body, args[k]))
            args[k] = on_one(body, VV_SINGLE_TO_FLOAT, on_one(body, VV_FLOAT_TO_SINGLE, args[k]));
        else if (as_single(body, args[k]) == VV_NONE)
            return wide;
        else if (vv_body_op(body, args[k])->opcode == VV_FLOAT_SELECT)
            args[k] = on_one(body, VV_SINGLE_TO_FLOAT, as_single(body, args[k]));
    }
    return vv_number2(&body->values, op.opcode, args[0], args[1]);
}

// A float32 that a conversion gave is no signalling NaN, and so comes back from a double as it is.
static VvRef rounded(VvBody *body, VvRef wide) {
    const VvOp *op = vv_body_op(body, wide);
    if (op->opcode == VV_SINGLE_TO_FLOAT && vv_body_op(body, op->args[0])->opcode == VV_FLOAT_TO_SINGLE)
        return op->args[0];
    if (op->opcode == VV_FLOAT_SELECT && is_among_singles(body, wide, DEEPEST_CHOICE))
        return as_single(body, wide);
    return on_one(body, VV_FLOAT_TO_SINGLE, with_single_operands(body, wide));
}

// The sign of a float32 is changed before it is widened.
static VvRef with_sign(VvBody *body, VvOpcode opcode, VvRef x) {
    const VvOp *op = vv_body_op(body, x);
    if (op->opcode != VV_SINGLE_TO_FLOAT)
        return VV_NONE;
    VvRef single = opcode == VV_FLOAT_NEG
                       ? vv_number_with(&body->values, VV_INT_XOR, op->args[0], INT64_C(1) << 31)
                       : vv_number_with(&body->values, VV_INT_AND, op->args[0], INT32_MAX);
    return on_one(body, VV_SINGLE_TO_FLOAT, single);
}

// A float32 that is made whole is still a float32. A choice is left, since the prover widens its arms apart.
static VvRef whole_single(VvBody *body, const VvOp *op) {
    const VvOp *operand = vv_body_op(body, op->args[0]);
    if (operand->opcode != VV_SINGLE_TO_FLOAT || vv_body_op(body, operand->args[0])->opcode == VV_INT_SELECT)
        return VV_NONE;
    return on_one(body, VV_SINGLE_TO_FLOAT, on_one(body, VV_FLOAT_TO_SINGLE, vv_number(&body->values, op)));
}

// A power of two has an exact reciprocal.
static VvRef as_product(VvBody *body, VvRef x, VvRef divisor) {
    int64_t bits = 0;
    if (!vv_known_const(vv_body_trace(body), divisor, &bits) || bits % EXPONENT_UNIT != 0 ||
        (bits & INT64_MAX) == 0 || (bits & INT64_MAX) >= TWO_TO_1023)
        return VV_NONE;
    return vv_number2(&body->values, VV_FLOAT_MUL, x, float_constant(body, vv_wrap_sub(TWO_TO_1023, bits)));
}

VvRef vv_simpler_float(VvBody *body, const VvOp *op) {
    switch (op->opcode) {
    case VV_FLOAT_TO_SINGLE: return rounded(body, op->args[0]);
    case VV_FLOAT_SELECT: return chosen_as_single(body, op);
    case VV_FLOAT_NEG:
    case VV_FLOAT_ABS: return with_sign(body, op->opcode, op->args[0]);
    case VV_FLOAT_FLOOR:
    case VV_FLOAT_CEIL:
    case VV_FLOAT_TRUNC:
    case VV_FLOAT_RINT: return whole_single(body, op);
    case VV_FLOAT_DIV: return as_product(body, op->args[0], op->args[1]);
    default: return VV_NONE;
    }
}

static bool passes_on(const VvOp *op) {
    return vv_is_sum(op->opcode) || vv_is_difference(op->opcode) || vv_is_copy(op->opcode) ||
           op->opcode == VV_INT_NEG || op->opcode == VV_INT_SELECT;
}

static bool keeps_large_numbers(const VvOp *store) {
    return store->descr->size == 8 || (store->descr->size == 4 && store->descr->element == 'U');
}

/* Whether the value is only added up and compared on its way to a place that can hold over 31 bits. One that
 * is multiplied, or cut, or an index, is likely to be small, and gains from narrow lanes. Only the operations
 * soon after it are looked at, which keeps the time linear. */
static bool may_be_large(const VvTrace *source, VvRef ref) {
    enum { WINDOW = 64 };
    uint64_t reached = 1; // a bit for each value from `ref` on
    bool is_kept = false;
    for (VvRef at = ref + 1; at < source->ops.count && at - ref < WINDOW; at++) {
        const VvOp *op = vv_op(source, at);
        for (uint32_t k = 0; k < op->arg_count; k++) {
            if (op->args[k] < ref || !(reached >> (op->args[k] - ref) & 1))
                continue;
            if (passes_on(op))
                reached |= UINT64_C(1) << (at - ref);
            else if (vv_op_is_store(op->opcode) && k + 1 == op->arg_count)
                is_kept |= keeps_large_numbers(op);
            else if (vv_op_class(op->opcode) != VV_CLASS_COMPARE && vv_op_class(op->opcode) != VV_CLASS_GUARD)
                return false;
        }
    }
    const VvEdge *back = vv_jump_of(source)->edge;
    for (uint32_t k = 0; k < VV_MIN(back->arg_count, WINDOW); k++)
        is_kept |= back->args[k] - ref < WINDOW && reached >> (back->args[k] - ref) & 1;
    return is_kept;
}

bool vv_converts_from_int32(const VvBody *body, VvRef cast) {
    enum { WINDOW = 8 };
    for (VvRef at = cast + 1; at < body->source->ops.count && at - cast <= WINDOW; at++)
        if (vv_op(body->source, at)->opcode == VV_FLOAT_TO_SINGLE)
            return true;
    return !vv_is_legal(body->target, VV_VEC_INT_TO_FLOAT, 8);
}

VvAssumed vv_lower_truncation(VvBody *body, VvRef x, VvRef cast) {
    VvNumbering *values = &body->values;
    bool is_large = may_be_large(body->source, cast);
    // A check costs less than taking float32 values through 64-bit lanes.
    if (vv_is_legal(body->target, VV_VEC_FLOAT_TO_INT, 8) &&
        (is_large || vv_single_behind(body, x) == VV_NONE)) {
        VvRef exact = on_one(body, VV_FLOAT_TO_INT, x);
        vv_node(body, exact)->may_be_large = true;
        return (VvAssumed){.value = exact};
    }
    if (!is_large || !vv_is_legal(body->target, VV_VEC_FLOAT_TRUNC, 8))
        return vv_as_int32(body, on_one(body, VV_FLOAT_TO_INT, x));
    VvRef whole = on_one(body, VV_FLOAT_TRUNC, x);
    VvRef bits =
        on_one(body, VV_FLOAT_TO_BITS, vv_number2(values, VV_FLOAT_ADD, whole, float_constant(body, MIDDLE)));
    // The sum has kept its exponent just if the whole number has 52 bits.
    VvRef biased = vv_number_plus(values, bits, -TWO_TO_52);
    VvRef fits =
        vv_number_with(values, VV_INT_EQ, vv_number_with(values, VV_INT_AND, biased, -EXPONENT_UNIT), 0);
    return (VvAssumed){vv_number_plus(values, bits, -MIDDLE), 1, {fits}};
}
