// Scalar expressions, and the idioms that have vector instructions of their own.
#include "fuzz/generate/generator.h"

static bool is_float_value(const Generator *g, VvRef ref) {
    return vv_gen_type(g, ref).kind == VV_KIND_FLOAT;
}

VvRef vv_gen_convert(Generator *g, VvRef value, bool to_float) {
    if (is_float_value(g, value) == to_float)
        return value;
    if (vv_chance(g, 12))
        return vv_gen_op1(g, to_float ? VV_BITS_TO_FLOAT : VV_FLOAT_TO_BITS, value);
    // Python's int() first rules out what has no integer.
    if (!to_float && g->like_pypy && vv_chance(g, 2)) {
        vv_gen_guard(g, VV_GUARD_FALSE, vv_gen_op2(g, VV_FLOAT_NE, value, value), VV_NONE);
        VvRef limit = vv_add_const(g->draft.b, VV_FLOAT, (int64_t)vv_double_bits(0x1p63));
        vv_gen_guard(g, VV_GUARD_TRUE, vv_gen_op2(g, VV_FLOAT_LT, value, limit), VV_NONE);
    }
    return vv_gen_op1(g, to_float ? VV_INT_TO_FLOAT : VV_FLOAT_TO_INT, value);
}

static VvRef remember(Generator *g, VvRef value) {
    *VV_PUSH(g->draft.b.arena, g->data) = value;
    return value;
}

static VvRef item(Generator *g, bool is_float) {
    return vv_gen_convert(g, remember(g, vv_gen_load(g, vv_gen_array(g))), is_float);
}

static VvRef fixed_value(Generator *g, bool is_float) {
    if (vv_chance(g, 12))
        return vv_gen_field_load(g, is_float);
    return vv_chance(g, 2) ? vv_gen_invariant(g, is_float) : vv_gen_constant(g, is_float);
}

static VvRef leaf(Generator *g, bool is_float) {
    uint32_t kind = vv_choose(g, 32);
    uint32_t age = vv_choose(g, 8);
    if (kind < 5 && g->data.count > 0)
        return vv_gen_convert(g, g->data.items[g->data.count - 1 - age % g->data.count], is_float);
    if (kind == 5 || kind == 6)
        return vv_gen_convert(g, g->counter, is_float);
    if (kind == 7 && g->is_wild)
        return vv_gen_carried(g, is_float)->now;
    if (kind >= 28 && g->has_odd_indexes)
        return vv_gen_convert(g, vv_gen_bit_of_set(g), is_float);
    return kind == 8 ? fixed_value(g, is_float) : item(g, is_float);
}

static VvRef select_between(Generator *g, VvRef condition, VvRef x, VvRef y) {
    return vv_add3(g->draft.b, is_float_value(g, x) ? VV_FLOAT_SELECT : VV_INT_SELECT, condition, x, y);
}

VvRef vv_gen_min_max(Generator *g, VvRef x, VvRef y) {
    static const VvOpcode orders[][8] = {
        {VV_INT_LT, VV_INT_GT, VV_INT_LE, VV_INT_GE, VV_INT_LT, VV_INT_GT, VV_UINT_LT, VV_UINT_GT},
        {VV_FLOAT_LT, VV_FLOAT_GT, VV_FLOAT_LE, VV_FLOAT_GE, VV_FLOAT_LT, VV_FLOAT_GT, VV_FLOAT_LT,
         VV_FLOAT_GT}};
    VvRef condition = vv_gen_op2(g, orders[is_float_value(g, x)][vv_choose(g, 8)], x, y);
    return vv_chance(g, 2) ? select_between(g, condition, x, y) : select_between(g, condition, y, x);
}

// Either operand may come first: a vectorizer must not take one side for the other.
static VvRef binary(Generator *g, VvOpcode opcode, bool is_float, uint32_t depth) {
    VvRef x = vv_gen_value(g, is_float, depth);
    VvRef y = vv_chance(g, 3) ? fixed_value(g, is_float) : vv_gen_value(g, is_float, depth);
    bool is_mirrored = g->is_noisy && g->copy > 0 && vv_one_in(&g->noise, 3);
    return vv_chance(g, 3) != is_mirrored ? vv_gen_op2(g, opcode, y, x) : vv_gen_op2(g, opcode, x, y);
}

VvRef vv_gen_condition(Generator *g, uint32_t depth) {
    bool is_float = g->uses_floats && !vv_chance(g, 6);
    if (!is_float && vv_chance(g, 6)) {
        VvRef x = vv_gen_value(g, false, depth);
        return vv_chance(g, 4) ? x : vv_gen_op1(g, vv_gen_similar_opcode(g, VV_INT_IS_TRUE), x);
    }
    VvRef condition =
        binary(g, vv_gen_similar_opcode(g, is_float ? VV_FLOAT_LT : VV_INT_LT), is_float, depth);
    if (!vv_chance(g, 12))
        return condition;
    VvRef other = vv_gen_condition(g, 0);
    return vv_gen_op2(g, vv_chance(g, 2) ? VV_INT_AND : VV_INT_OR, condition, other);
}

static VvRef shift(Generator *g, uint32_t depth) {
    static const VvOpcode opcodes[] = {VV_INT_LSHIFT, VV_INT_RSHIFT, VV_UINT_RSHIFT};
    static const int64_t counts[] = {1, 1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 32, 33, 56, 63, 64, 65, -1, 0};
    VvRef x = vv_gen_value(g, false, depth);
    VvRef count = VV_NONE;
    if (vv_chance(g, 3))
        count = vv_chance(g, 2) ? vv_gen_invariant(g, false) : leaf(g, false);
    else
        count = vv_add_int(g->draft.b, VV_CHOOSE(g, counts));
    return vv_gen_op2(g, VV_CHOOSE(g, opcodes), x, count);
}

static VvRef checked(Generator *g, uint32_t depth) {
    VvRef result = binary(g, vv_gen_similar_opcode(g, VV_INT_ADD_OVF), false, depth);
    if (!vv_chance(g, 16))
        vv_gen_guard(g, vv_chance(g, 24) ? VV_GUARD_OVERFLOW : VV_GUARD_NO_OVERFLOW, result, VV_NONE);
    return result;
}

static VvRef choice(Generator *g, bool is_float, uint32_t depth) {
    VvRef x = vv_gen_value(g, is_float, depth);
    VvRef y = vv_chance(g, 2) ? fixed_value(g, is_float) : vv_gen_value(g, is_float, depth);
    return vv_chance(g, 2) ? vv_gen_min_max(g, x, y) : select_between(g, vv_gen_condition(g, 0), x, y);
}

// Whatever else the table holds, so that a new operation is generated as soon as it is added there.
static VvRef any_operation(Generator *g, bool is_float, uint32_t depth) {
    VvRef x = vv_gen_value(g, is_float, depth);
    for (int attempt = 0; attempt < 8; attempt++) {
        VvOpcode opcode = (VvOpcode)vv_choose(g, VV_OPCODE_COUNT);
        VvRef result = vv_op_is_vector(opcode) ? VV_NONE : vv_gen_pure_op(g, opcode, x);
        if (result != VV_NONE)
            return vv_gen_convert(g, result, is_float);
    }
    return x;
}

// A divisor is a constant, is kept from zero by a guard or by arithmetic, or is left to the inputs.
static VvRef division(Generator *g, uint32_t depth) {
    static const VvOpcode opcodes[] = {VV_INT_FLOORDIV, VV_INT_FLOORDIV, VV_INT_MOD, VV_UINT_FLOORDIV};
    // clang-format off
    static const int64_t divisors[] = {1, -1, 2, -2, 8, 256, 4096, 3, 7, -7, 10, -100, 255, 257, 641, 1000, 65535,
                                       65537, 1000000007, 10000000019, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
    // clang-format on
    VvOpcode opcode = VV_CHOOSE(g, opcodes);
    VvRef x = vv_gen_value(g, false, vv_chance(g, 2) ? 0 : depth);
    if (vv_chance(g, 3))
        return vv_gen_with(g, opcode, x, VV_CHOOSE(g, divisors));
    VvRef y = vv_chance(g, 3) ? fixed_value(g, false) : item(g, false);
    if (vv_chance(g, 4) || vv_op(g->draft.b.trace, y)->opcode == VV_CONST)
        y = vv_gen_with(g, VV_INT_OR, y, 1);
    else if (!vv_chance(g, 3))
        vv_gen_guard(g, VV_GUARD_FALSE, vv_gen_with(g, VV_INT_EQ, y, 0), VV_NONE);
    return vv_gen_op2(g, opcode, x, y);
}

static VvRef int_operation(Generator *g, uint32_t depth) {
    static const VvOpcode usual[] = {VV_INT_ADD, VV_INT_ADD, VV_INT_ADD, VV_INT_SUB, VV_INT_SUB,
                                     VV_INT_MUL, VV_INT_MUL, VV_INT_AND, VV_INT_OR,  VV_INT_XOR};
    static const VvOpcode unary[] = {VV_INT_NEG, VV_INT_INVERT, VV_INT_FORCE_GE_ZERO, VV_SAME_AS_I};
    static const VvOpcode counts[] = {VV_INT_POPCOUNT, VV_INT_POPCOUNT, VV_INT_CLZ, VV_INT_CTZ};
    uint32_t bytes = 1U << vv_choose(g, 3);
    VvOpcode opcode = VV_CHOOSE(g, unary);
    switch (vv_choose(g, 26)) {
    case 0:
    case 1:
    case 2: return shift(g, depth);
    case 3: return vv_gen_signext(g, vv_gen_value(g, false, depth), bytes);
    case 4: return vv_gen_with(g, VV_INT_AND, vv_gen_value(g, false, depth), (int64_t)vv_byte_mask(bytes));
    case 5:
    case 6: return choice(g, false, depth);
    case 7: return vv_gen_condition(g, depth);
    case 8:
    case 9: return checked(g, depth);
    case 10: return vv_gen_op1(g, opcode, vv_gen_value(g, false, depth));
    case 11: return g->is_wild ? any_operation(g, false, depth) : vv_gen_idiom(g, bytes);
    case 24: return division(g, depth);
    case 25:
        if (vv_chance(g, 2))
            return division(g, depth);
        opcode = VV_CHOOSE(g, counts);
        return vv_gen_op1(g, opcode, vv_gen_value(g, false, depth));
    default: return binary(g, VV_CHOOSE(g, usual), false, depth);
    }
}

static VvRef float_operation(Generator *g, uint32_t depth) {
    static const VvOpcode usual[] = {VV_FLOAT_ADD, VV_FLOAT_ADD, VV_FLOAT_SUB,
                                     VV_FLOAT_MUL, VV_FLOAT_MUL, VV_FLOAT_DIV};
    static const VvOpcode unary[] = {VV_FLOAT_NEG,   VV_FLOAT_ABS,  VV_FLOAT_SQRT,  VV_SAME_AS_F,
                                     VV_FLOAT_FLOOR, VV_FLOAT_CEIL, VV_FLOAT_TRUNC, VV_FLOAT_RINT};
    VvOpcode opcode = VV_CHOOSE(g, unary);
    VvRef result = VV_NONE;
    switch (vv_choose(g, 12)) {
    case 0:
    case 1: result = vv_gen_op1(g, opcode, vv_gen_value(g, true, depth)); break;
    case 2:
    case 3: return choice(g, true, depth);
    case 4:
        return g->is_wild ? any_operation(g, true, depth)
                          : vv_gen_convert(g, vv_gen_value(g, false, depth), true);
    default: result = binary(g, VV_CHOOSE(g, usual), true, depth); break;
    }
    // C rounds to float32 after each operation, and Python only at the store.
    if (g->usual_descr->size == 4 && vv_chance(g, 2))
        result = vv_gen_op1(g, VV_SINGLE_TO_FLOAT, vv_gen_op1(g, VV_FLOAT_TO_SINGLE, result));
    return result;
}

VvRef vv_gen_value(Generator *g, bool is_float, uint32_t depth) {
    if (depth == 0 || vv_chance(g, 5))
        return leaf(g, is_float);
    return remember(g, is_float ? float_operation(g, depth - 1) : int_operation(g, depth - 1));
}

// An idiom's constant, now and then one off, so that a pattern which is matched too loosely shows.
static int64_t about(Generator *g, int64_t constant) {
    if (!vv_chance(g, 8))
        return constant;
    return vv_chance(g, 2) ? constant + 1 : constant - 1;
}

static VvRef clamp_to(Generator *g, VvRef x, VvOpcode beyond, int64_t limit) {
    VvRef bound = vv_add_int(g->draft.b, about(g, limit));
    return select_between(g, vv_gen_op2(g, beyond, x, bound), bound, x);
}

static VvRef saturate(Generator *g, VvRef x, uint32_t bytes) {
    bool is_signed = (g->usual_descr->element == 'S') != vv_chance(g, 6);
    int64_t high = (int64_t)(vv_byte_mask(bytes) >> is_signed);
    if (!vv_chance(g, 5))
        x = clamp_to(g, x, VV_INT_GT, high);
    if (!is_signed && vv_chance(g, 3))
        return vv_gen_op1(g, VV_INT_FORCE_GE_ZERO, x);
    int64_t low = is_signed ? -high - 1 : 0;
    return vv_chance(g, 4) ? x : clamp_to(g, x, VV_INT_LT, low);
}

static VvRef absolute_difference(Generator *g, VvRef x, VvRef y) {
    VvRef difference = vv_gen_op2(g, VV_INT_SUB, x, y);
    if (vv_chance(g, 3)) {
        VvRef reversed = vv_gen_op2(g, VV_INT_SUB, y, x);
        return select_between(g, vv_gen_op2(g, VV_INT_GT, x, y), difference, reversed);
    }
    if (vv_chance(g, 4)) {
        VvRef sign = vv_gen_with(g, VV_INT_RSHIFT, difference, 63);
        return vv_gen_op2(g, VV_INT_SUB, vv_gen_op2(g, VV_INT_XOR, difference, sign), sign);
    }
    VvRef negated = vv_gen_op1(g, VV_INT_NEG, difference);
    return select_between(g, vv_gen_with(g, VV_INT_LT, difference, about(g, 0)), negated, difference);
}

static VvRef shift_right(Generator *g, VvRef x, int64_t count) {
    VvOpcode opcode = vv_chance(g, 3) ? VV_UINT_RSHIFT : VV_INT_RSHIFT;
    return vv_gen_with(g, opcode, x, about(g, count));
}

VvRef vv_gen_idiom(Generator *g, uint32_t bytes) {
    bytes = bytes < 8 ? bytes : 4;
    VvRef x = item(g, false);
    VvRef y = vv_chance(g, 5) ? fixed_value(g, false) : item(g, false);
    switch (vv_choose(g, 9)) {
    case 0: {
        VvRef sum = vv_gen_op2(g, VV_INT_ADD, x, y);
        return shift_right(g, vv_chance(g, 4) ? sum : vv_gen_with(g, VV_INT_ADD, sum, about(g, 1)), 1);
    }
    case 1: return saturate(g, vv_gen_op2(g, VV_INT_ADD, x, y), bytes);
    case 2: return saturate(g, vv_gen_op2(g, VV_INT_SUB, x, y), bytes);
    case 3: return saturate(g, x, bytes);
    case 4:
    case 5: return absolute_difference(g, x, y);
    case 6: return shift_right(g, vv_gen_op2(g, VV_INT_MUL, x, y), 8 * (int64_t)bytes);
    case 7: return vv_gen_op2(g, vv_chance(g, 8) ? VV_UINT_MUL_HIGH : VV_INT_MUL, x, y);
    default: return vv_gen_op2(g, VV_INT_EQ, x, y);
    }
}

// A range that is a little too narrow then passes for a type that the true one does not fit.
VvRef vv_gen_range_edge(Generator *g) {
    static const VvOpcode opcodes[] = {VV_INT_RSHIFT, VV_INT_RSHIFT, VV_UINT_RSHIFT, VV_INT_LSHIFT,
                                       VV_INT_AND,    VV_INT_OR,     VV_INT_XOR,     VV_INT_MUL};
    int64_t bias = INT64_C(1) << (8 * (1 + vv_choose(g, 2)) - vv_choose(g, 2));
    bias = vv_chance(g, 3) ? -bias : bias;
    VvRef x = vv_gen_with(g, VV_INT_ADD, item(g, false), bias);
    VvRef y = vv_chance(g, 3) ? item(g, false) : fixed_value(g, false);
    VvRef result = vv_gen_op2(g, VV_CHOOSE(g, opcodes), x, y);
    return vv_gen_with(g, VV_INT_SUB, result, about(g, bias));
}
