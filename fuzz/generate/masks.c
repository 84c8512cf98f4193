// Vector code in the forms that a back end with mask registers sees through, or fuses.
#include "fuzz/generate/generator.h"

static const VvOpcode bitwise[] = {VV_VEC_INT_AND, VV_VEC_INT_OR, VV_VEC_INT_XOR};

static VvRef typed(Generator *g, VvOpcode opcode, VvType type, VvRef x, VvRef y) {
    return vv_add_typed(g->draft.b, opcode, type, x, y, VV_NONE);
}

static VvRef splat(Generator *g, VvType type, int64_t number) {
    return typed(g, VV_VEC_EXPAND_I, type, vv_add_int(g->draft.b, number), VV_NONE);
}

// A vector, or one scalar in every lane.
static VvRef operand(Generator *g, VvType type) {
    if (!vv_chance(g, 3))
        return vv_gen_vector(g, type);
    return typed(g, VV_VEC_EXPAND_I, type, g->supply(g, VV_INT), VV_NONE);
}

static VvRef comparison(Generator *g, VvType type) {
    // The tests of floats come last, since they need lanes of 4 or 8 bytes.
    static const VvOpcode tests[] = {VV_VEC_INT_EQ,   VV_VEC_INT_NE,   VV_VEC_INT_GT,   VV_VEC_UINT_GT,
                                     VV_VEC_FLOAT_EQ, VV_VEC_FLOAT_NE, VV_VEC_FLOAT_LT, VV_VEC_FLOAT_LE};
    VvOpcode test = tests[vv_choose(g, VV_COUNT(tests) / (type.lane_bytes < 4 ? 2 : 1))];
    VvRef x = vv_gen_vector(g, type);
    VvRef y = operand(g, type);
    if (vv_chance(g, 8))
        return typed(g, VV_VEC_INT_IS_TRUE, type, typed(g, VV_VEC_INT_AND, type, x, y), VV_NONE);
    return vv_chance(g, 2) ? typed(g, test, type, x, y) : typed(g, test, type, y, x);
}

static VvRef resized_mask(Generator *g, VvType type, uint32_t depth) {
    uint32_t size = 1U << vv_choose(g, 4);
    while (size * type.lanes > VV_MAX_VECTOR_BYTES)
        size /= 2;
    VvRef mask = vv_gen_mask(g, vv_vector_type(VV_KIND_INT, size, type.lanes), depth);
    VvRef resized = typed(g, VV_VEC_INT_SIGNEXT, type, mask, VV_NONE);
    vv_draft_op(&g->draft, resized)->imm[0] = type.lane_bytes;
    return resized;
}

// A run of the lanes of two masks that lie side by side.
static VvRef run_of_masks(Generator *g, VvType type, uint32_t depth) {
    uint32_t most = VV_MAX_VECTOR_BYTES / type.lane_bytes;
    const uint32_t counts[] = {(type.lanes + 1U) / 2, VV_MIN(2U * type.lanes, most), type.lanes};
    VvType from = vv_vector_type(type.kind, type.lane_bytes, VV_CHOOSE(g, counts));
    VvRef low = vv_gen_mask(g, from, depth);
    VvRef high = vv_gen_mask(g, from, depth);
    uint32_t spare = 2U * from.lanes - type.lanes;
    uint32_t next_part = VV_MIN(type.lanes, spare);
    uint32_t first = vv_chance(g, 3) ? vv_choose(g, spare + 1) : vv_choose(g, 2) * next_part;
    int8_t *lanes = VV_NEW(g->draft.b.arena, int8_t, type.lanes);
    for (uint32_t k = 0; k < type.lanes; k++)
        lanes[k] = (int8_t)(first + k);
    VvRef run = typed(g, VV_VEC_SHUFFLE, type, low, high);
    vv_draft_op(&g->draft, run)->lanes = lanes;
    return run;
}

VvRef vv_gen_mask(Generator *g, VvType type, uint32_t depth) {
    switch (vv_choose(g, depth ? 9 : 4)) {
    case 3: return typed(g, VV_VEC_MASK_OF_BITS, type, g->supply(g, VV_INT), VV_NONE);
    case 4:
    case 5: {
        VvRef x = vv_gen_mask(g, type, depth - 1);
        VvRef y = vv_gen_mask(g, type, depth - 1);
        return typed(g, VV_CHOOSE(g, bitwise), type, x, y);
    }
    case 6: {
        VvRef x = vv_gen_mask(g, type, depth - 1);
        return typed(g, VV_VEC_INT_XOR, type, x, splat(g, type, -1));
    }
    case 7: return resized_mask(g, type, depth - 1);
    case 8: return run_of_masks(g, type, depth - 1);
    default: return comparison(g, type);
    }
}

// Any operation in lanes, on `x`.
static VvRef lanewise(Generator *g, VvType type, VvRef x) {
#define OPCODE(name, ...) VV_##name,
    static const VvOpcode opcodes[] = {VV_LANEWISE_OPS(OPCODE)};
#undef OPCODE
    VvOpcode opcode = VV_CHOOSE(g, opcodes);
    if (!(vv_op_table[opcode].lane_sizes & type.lane_bytes))
        opcode = VV_VEC_INT_ADD;
    if (strcmp(vv_op_table[opcode].operands, "vv") == 0)
        return typed(g, opcode, type, x, operand(g, type));
    VvRef result = vv_gen_operation(g, opcode, type, x);
    return result == VV_NONE ? x : result;
}

// The lanes that the mask leaves out keep the operand, become zero, or come from elsewhere.
static VvRef masked_operation(Generator *g, VvType type, VvRef mask) {
    VvRef x = vv_gen_vector(g, type);
    VvRef result = vv_chance(g, 4) ? x : lanewise(g, type, x);
    switch (vv_choose(g, 6)) {
    case 0: return typed(g, VV_VEC_INT_AND, type, result, mask);
    case 1: x = splat(g, type, 0); break;
    case 2: x = operand(g, type); break;
    case 3: {
        VvRef part = vv_chance(g, 2) ? mask : typed(g, VV_VEC_INT_AND, type, mask, result);
        return typed(g, vv_chance(g, 2) ? VV_VEC_INT_SUB : VV_VEC_INT_ADD, type, x, part);
    }
    default: break;
    }
    bool is_inverted = vv_chance(g, 3);
    return vv_add_typed(g->draft.b, VV_VEC_SELECT, type, mask, is_inverted ? x : result,
                        is_inverted ? result : x);
}

static VvRef bitwise_chain(Generator *g, VvType type) {
    VvRef values[8];
    uint32_t count = 0;
    while (count < 3)
        values[count++] = operand(g, type);
    values[count++] = splat(g, type, -1);
    VvRef last = values[0];
    for (uint32_t end = count + 2 + vv_choose(g, 3); count < end; count++) {
        VvRef other = values[vv_choose(g, count)];
        last = values[count] = typed(g, VV_CHOOSE(g, bitwise), type, last, other);
    }
    return last;
}

// Some have a count that is one off, or a shift that keeps the sign, and so are none.
static VvRef rotate(Generator *g, VvType type) {
    uint32_t bits = 8U * type.lane_bytes;
    uint32_t count = vv_choose(g, bits + 1);
    VvRef x = vv_gen_vector(g, type);
    VvRef left = typed(g, VV_VEC_INT_LSHIFT, type, x, vv_add_int(g->draft.b, count));
    VvRef rest = vv_add_int(g->draft.b, bits - count + vv_chance(g, 8));
    VvRef right = typed(g, vv_chance(g, 8) ? VV_VEC_INT_RSHIFT : VV_VEC_UINT_RSHIFT, type, x, rest);
    return typed(g, vv_chance(g, 4) ? VV_VEC_INT_XOR : VV_VEC_INT_OR, type, left, right);
}

static VvRef crowd_masks(Generator *g, VvType type) {
    VvRef masks[10]; // a few more than there are registers
    for (uint32_t k = 0; k < VV_COUNT(masks); k++)
        masks[k] = vv_gen_mask(g, type, 0);
    VvRef total = vv_gen_vector(g, type);
    for (uint32_t k = 0; k < 2 * VV_COUNT(masks); k++) {
        VvRef sum = typed(g, VV_VEC_INT_ADD, type, total, splat(g, type, k + 1));
        total = vv_add_typed(g->draft.b, VV_VEC_SELECT, type, masks[k % VV_COUNT(masks)], sum, total);
    }
    return total;
}

VvRef vv_gen_fused(Generator *g, VvType type) {
    type = vv_vector_type(VV_KIND_INT, type.lane_bytes, type.lanes);
    switch (vv_choose(g, 16)) {
    case 0:
    case 1: return bitwise_chain(g, type);
    case 2: return rotate(g, type);
    case 3: return lanewise(g, type, vv_gen_vector(g, type));
    case 4:
    case 5: return vv_gen_mask(g, type, 2);
    case 6: return vv_gen_op1(g, VV_VEC_MASK_BITS, vv_gen_mask(g, type, 2));
    case 7: return vv_chance(g, 2) ? crowd_masks(g, type) : bitwise_chain(g, type);
    default: return masked_operation(g, type, vv_gen_mask(g, type, 2));
    }
}
