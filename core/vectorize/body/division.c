#include "vectorize/body/division.h"

#include "vectorize/body/scaled.h"

#define EXACT_IN_DOUBLES (INT64_C(1) << 51)

// How many operations back a value is looked at, to guess its size.
enum { GUESS_DEPTH = 4 };

VvAssumed vv_as_int32(VvBody *body, VvRef value) {
    VvNumbering *values = &body->values;
    VvRef narrow = vv_number_extend(values, value, 4, true);
    VvRef fits = vv_number2(values, VV_INT_EQ, narrow, value);
    // The smallest integer is also what a failed conversion gives.
    if (vv_body_op(body, value)->opcode == VV_FLOAT_TO_INT)
        fits = vv_number2(values, VV_INT_AND, fits, vv_number_with(values, VV_INT_NE, narrow, INT32_MIN));
    return (VvAssumed){narrow, 1, {fits}};
}

static VvRef shifted(VvBody *body, VvRef x, int count) {
    return count ? vv_number_with(&body->values, VV_INT_RSHIFT, x, count) : x;
}

// A shift rounds down, so a negative dividend is raised first.
static VvRef by_shift(VvBody *body, VvRef x, int64_t divisor) {
    VvNumbering *values = &body->values;
    if (vv_node(body, x)->range.low < 0 && divisor > 1)
        x = vv_number2(values, VV_INT_ADD, x,
                       vv_number_with(values, VV_INT_AND, shifted(body, x, 63), divisor - 1));
    return shifted(body, x, __builtin_ctzll((uint64_t)divisor));
}

/* A product and a shift, which plan/product_recipes.c fits into narrow lanes. For a negative x that is one
 * too low. VV_NONE if the product would be too wide. */
static VvRef by_product(VvBody *body, VvRef x, int64_t divisor) {
    VvNumbering *values = &body->values;
    VvRange range = vv_node(body, x)->range;
    VvIntType type = vv_range_type(range);
    if (range.low < 0 && type.bytes == 8)
        return VV_NONE;
    // The upper half of a product is to be had in lanes of 2 bytes and of 4.
    VvReciprocal by = vv_reciprocal(divisor, range, type.bytes <= 2 ? 16 : 32);
    if (by.factor == 0 || (VvWideInt)by.factor * VV_MAX(range.high, -range.low) > INT64_MAX)
        return range.low < 0 || type.bytes == 8 || divisor > UINT32_MAX
                   ? VV_NONE
                   : vv_number_with(values, VV_UINT_MUL_HIGH, x,
                                    (int64_t)(UINT64_MAX / (uint64_t)divisor + 1));
    VvRef low = shifted(body, vv_number_with(values, VV_INT_MUL, x, by.factor), by.bits);
    return range.low < 0 ? vv_number2(values, VV_INT_SUB, low, shifted(body, x, 63)) : low;
}

static VvRef by_constant(VvBody *body, VvRef x, int64_t divisor) {
    int64_t size = (int64_t)vv_magnitude(divisor);
    if (size <= 0)
        return VV_NONE;
    VvRef quotient = (size & (size - 1)) == 0 ? by_shift(body, x, size) : by_product(body, x, size);
    return quotient == VV_NONE ? VV_NONE : vv_number_times(&body->values, quotient, divisor < 0 ? -1 : 1);
}

static bool is_exact_in_doubles(VvBody *body, VvRef ref) {
    VvRange range = vv_node(body, ref)->range;
    return range.low >= -EXACT_IN_DOUBLES && range.high < EXACT_IN_DOUBLES;
}

// Items, counters and sums of them mostly fit 32 bits. Products and hashes, as in `a * b % m`, often do not.
static bool seems_small(VvBody *body, VvRef ref, uint32_t depth) {
    const VvOp *op = vv_body_op(body, ref);
    if (vv_range_fits(vv_node(body, ref)->range, 4, true))
        return true;
    if (op->opcode == VV_INPUT || vv_node(body, ref)->use)
        return true;
    VvOpcode twin = vv_op_table[op->opcode].twin;
    int64_t factor = 0;
    bool scales = twin == VV_VEC_INT_MUL &&
                  (vv_known_const(vv_body_trace(body), op->args[0], &factor) ||
                   vv_known_const(vv_body_trace(body), op->args[1], &factor)) &&
                  vv_magnitude(factor) <= UINT16_MAX;
    bool is_small = depth > 0 && (scales || twin == VV_VEC_INT_ADD || twin == VV_VEC_INT_SUB ||
                                  twin == VV_VEC_SELECT || twin == VV_VEC_INT_OR || twin == VV_VEC_INT_AND ||
                                  twin == VV_VEC_INT_RSHIFT || op->opcode == VV_INT_NEG);
    for (uint32_t k = 0; k < op->arg_count && is_small; k++)
        is_small = seems_small(body, op->args[k], depth - 1);
    return is_small;
}

static bool suits_doubles(VvBody *body, VvRef ref) {
    return is_exact_in_doubles(body, ref) || seems_small(body, ref, GUESS_DEPTH);
}

static VvRef assume_int32(VvBody *body, VvRef value, VvAssumed *all) {
    VvAssumed own = vv_as_int32(body, value);
    all->conditions[all->count++] = own.conditions[0];
    return own.value;
}

static VvRef as_double(VvBody *body, VvRef value, VvAssumed *all) {
    value = is_exact_in_doubles(body, value) ? value : assume_int32(body, value, all);
    return vv_number2(&body->values, VV_INT_TO_FLOAT, value, VV_NONE);
}

// A zero divisor fails the last check, and the scalar loop then does as the source does.
static VvAssumed by_doubles(VvBody *body, VvRef x, VvRef y) {
    VvAssumed all = {0};
    VvRef dividend = as_double(body, x, &all);
    VvRef ratio = vv_number2(&body->values, VV_FLOAT_DIV, dividend, as_double(body, y, &all));
    all.value = assume_int32(body, vv_number2(&body->values, VV_FLOAT_TO_INT, ratio, VV_NONE), &all);
    return all;
}

// To spare a test of the dividend, -1 is left to the scalar loop too.
static VvAssumed by_scalars(VvBody *body, VvOpcode opcode, VvRef x, VvRef y) {
    VvNumbering *values = &body->values;
    VvRange range = vv_node(body, y)->range;
    int64_t harmful = opcode == VV_INT_FLOORDIV && vv_node(body, x)->range.low == INT64_MIN ? -1 : 0;
    if (range.low > 0 || range.high < harmful)
        return (VvAssumed){.value = vv_number2(values, opcode, x, y)};
    VvRef is_harmless = vv_number_with(values, VV_UINT_GT, vv_number_plus(values, y, -harmful), -harmful);
    VvRef divisor = vv_number_typed(values, VV_INT_SELECT, VV_INT, is_harmless, y, vv_number_int(values, 1));
    return (VvAssumed){vv_number2(values, opcode, x, divisor), 1, {is_harmless}};
}

static VvAssumed quotient(VvBody *body, VvOpcode opcode, VvRef x, VvRef y) {
    bool is_signed = opcode == VV_INT_FLOORDIV || vv_joint_range(body, x, y).low >= 0;
    if (!is_signed || (vv_is_uniform(vv_node(body, x)) && vv_is_uniform(vv_node(body, y))))
        return by_scalars(body, opcode, x, y);
    int64_t divisor = 0;
    if (vv_known_const(vv_body_trace(body), y, &divisor)) {
        VvRef value = by_constant(body, x, divisor);
        if (value != VV_NONE)
            return (VvAssumed){.value = value};
        // Scalar code needs only a product for this, so an assumption would gain too little.
        if (!vv_range_fits(vv_node(body, x)->range, 4, true))
            return by_scalars(body, opcode, x, y);
    }
    return suits_doubles(body, x) && suits_doubles(body, y) ? by_doubles(body, x, y)
                                                            : by_scalars(body, opcode, x, y);
}

VvAssumed vv_lower_division(VvBody *body, VvOpcode opcode, VvRef x, VvRef y) {
    VvAssumed result = quotient(body, opcode == VV_INT_MOD ? VV_INT_FLOORDIV : opcode, x, y);
    if (opcode == VV_INT_MOD)
        result.value =
            vv_number2(&body->values, VV_INT_SUB, x, vv_number2(&body->values, VV_INT_MUL, result.value, y));
    return result;
}
