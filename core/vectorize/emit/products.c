// The upper bits of products, in lanes no wider than their factors.
#include "vectorize/emit/step.h"

static VvRef shifted(VvNumbering *out, VvOpcode opcode, VvRef x, int count) {
    return count ? vv_number_with(out, opcode, x, count) : x;
}

// Each odd lane, in the place of the even one before it too.
static VvRef odd_lanes(VvNumbering *out, VvRef x) {
    VvOpcode opcode = vv_op(out->b.trace, x)->opcode;
    if (opcode == VV_VEC_EXPAND_I || opcode == VV_VEC_EXPAND_F)
        return x;
    uint32_t count = vv_number_type(out, x).lanes;
    int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < count; k++)
        lanes[k] = (int8_t)(k | 1);
    return vv_shuffle(out, x, x, lanes, count);
}

// The 64-bit products of the even lanes, with the addend.
static VvRef whole_products(VvNumbering *out, const VvRecipe *recipe, VvRef x, VvRef y) {
    x = vv_as_lanes(out, x, 8);
    VvType type = vv_number_type(out, x);
    const VvOp *factor = vv_op(out->b.trace, y);
    y = factor->opcode == VV_VEC_EXPAND_I ? vv_splat(out, type, factor->args[0]) : vv_as_lanes(out, y, 8);
    VvRef products = vv_number2(out, recipe->opcode, x, y);
    if (recipe->scaling.addend == 0)
        return products;
    return vv_number2(out, VV_VEC_INT_ADD, products, vv_splat_int(out, type, recipe->scaling.addend));
}

// The 32 bits of each product from bit `first` on, which is at most 32.
static VvRef bits_of_products(VvNumbering *out, const VvRecipe *recipe, VvRef x, VvRef y, int first) {
    VvRef even = shifted(out, VV_VEC_UINT_RSHIFT, whole_products(out, recipe, x, y), first);
    VvRef odd_x = odd_lanes(out, x);
    VvRef odd =
        shifted(out, VV_VEC_INT_LSHIFT, whole_products(out, recipe, odd_x, odd_lanes(out, y)), 32 - first);
    uint32_t count = vv_number_type(out, x).lanes;
    int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < count; k++)
        lanes[k] = (int8_t)(k % 2 * count + k);
    even = vv_as_lanes(out, even, 4);
    return vv_shuffle(out, even, vv_as_lanes(out, odd, 4), lanes, count);
}

VvRef vv_write_scaling(VvNumbering *out, const VvRecipe *recipe, VvRef x, VvRef y) {
    int lane_bits = 8 * recipe->width;
    int bits = recipe->scaling.bits;
    VvRef high = recipe->width == 4 ? bits_of_products(out, recipe, x, y, VV_MIN(bits, lane_bits))
                                    : vv_number2(out, recipe->opcode, x, y);
    if (bits < lane_bits && recipe->width == 2) {
        VvRef low = shifted(out, VV_VEC_UINT_RSHIFT, vv_number2(out, VV_VEC_INT_MUL, x, y), bits);
        return vv_number2(out, VV_VEC_INT_ADD, low, shifted(out, VV_VEC_INT_LSHIFT, high, lane_bits - bits));
    }
    if (recipe->scaling.correction != VV_NO_TWIN)
        high = vv_number2(out, recipe->scaling.correction, high, x);
    bool is_signed = recipe->opcode == VV_VEC_INT_MUL_HIGH || recipe->opcode == VV_VEC_INT_MUL_HALVES;
    return shifted(out, is_signed ? VV_VEC_INT_RSHIFT : VV_VEC_UINT_RSHIFT, high,
                   VV_MAX(bits - lane_bits, 0));
}
