// Recipes for lookups, for values that follow the phase of a counter, and for single bits of bytes.
#include "vectorize/body/tables.h"
#include "vectorize/plan/recipes.h"

static VvRecipe by_phase(uint32_t width) {
    return (VvRecipe){.method = VV_BY_PHASE, .width = (uint8_t)width, .count = VV_NONE};
}

VvRecipe vv_irregular_load_recipe(const VvMemoryUse *use) {
    if (use->pace)
        return by_phase(use->bytes);
    VvRecipe recipe = use->table->is_permuted
                          ? by(VV_BY_LOOKUP, VV_VEC_PERMUTE, use->bytes, use->table->index, VV_NONE)
                          : by(VV_BY_LOOKUP, VV_VEC_LOOKUP, 1, use->table->index, VV_NONE);
    recipe.width = (uint8_t)use->bytes;
    recipe.count = use->table->start;
    return recipe;
}

// Bytes cannot be shifted each by its own count, but a bit can be looked up by its number.
static VvRef bit_by_number(VvNumbering *out, VvRef numbers, bool counts_down) {
    VvRef bits[VV_LOOKUP_LANES];
    for (uint32_t k = 0; k < VV_LOOKUP_LANES; k++)
        bits[k] = vv_number_int(out, (counts_down ? 128 >> k : 1 << k) & UINT8_MAX);
    VvOp table = {VV_VEC_BUILD, vv_vector_type(VV_KIND_INT, 1, VV_LOOKUP_LANES), .arg_count = VV_LOOKUP_LANES,
                  .args = bits};
    return vv_number2(out, VV_VEC_LOOKUP, numbers, vv_number(out, &table));
}

static VvRef write_bit_from_bottom(VvNumbering *out, const VvRef *operands) {
    return bit_by_number(out, operands[0], false);
}

static VvRef write_bit_from_top(VvNumbering *out, const VvRef *operands) {
    return bit_by_number(out, operands[0], true);
}

static VvRef write_bit_of(VvNumbering *out, const VvRef *operands) {
    VvRef in_place = vv_number2(out, VV_VEC_INT_AND, operands[0], bit_by_number(out, operands[1], false));
    return vv_number2(out, VV_VEC_UINT_MIN, in_place, vv_splat_int(out, vv_number_type(out, in_place), 1));
}

static bool is_shift_within_a_byte(VvPlan *plan, const VvOp *op) {
    if (op->opcode != VV_INT_LSHIFT && op->opcode != VV_INT_RSHIFT && op->opcode != VV_UINT_RSHIFT)
        return false;
    const VvNode *count = vv_node(&plan->body, op->args[1]);
    return !vv_is_uniform(count) && count->range.low >= 0 && count->range.high < 8 &&
           natural_width(plan, op->args[1]) <= 1 && natural_width(plan, op->args[0]) <= 1 &&
           vv_is_legal(plan->body.target, VV_VEC_LOOKUP, 1);
}

static bool is_value(VvPlan *plan, VvRef ref, int64_t wanted) {
    int64_t value = 0;
    return known(plan, ref, &value) && value == wanted;
}

// `1 << k`, `128 >> k` and `x >> k & 1`.
static bool bit_recipe(VvPlan *plan, const VvOp *op, uint32_t demand, VvRecipe *recipe) {
    bool is_left = op->opcode == VV_INT_LSHIFT;
    // The range of `1 << k` is not known, so it can serve no wider lanes.
    if (is_shift_within_a_byte(plan, op) && is_value(plan, op->args[0], is_left ? 1 : 128) &&
        (demand == 1 || !is_left)) {
        *recipe = by(VV_BY_EXPANSION, VV_NO_TWIN, 1, op->args[1], VV_NONE);
        recipe->expansion.write = is_left ? write_bit_from_bottom : write_bit_from_top;
        return true;
    }
    for (uint32_t k = 0; k < 2 && op->opcode == VV_INT_AND; k++) {
        const VvOp *shift = vv_body_op(&plan->body, op->args[k]);
        if (!is_value(plan, op->args[!k], 1) || shift->opcode == VV_INT_LSHIFT ||
            !is_shift_within_a_byte(plan, shift))
            continue;
        *recipe = by(VV_BY_EXPANSION, VV_NO_TWIN, 1, shift->args[0], shift->args[1]);
        recipe->expansion.write = write_bit_of;
        return true;
    }
    return false;
}

bool vv_table_recipe(VvPlan *plan, VvRef ref, uint32_t demand, VvRecipe *recipe) {
    VvCycle cycle;
    if (!vv_match_cycle(&plan->body, ref, &cycle))
        return bit_recipe(plan, vv_body_op(&plan->body, ref), demand, recipe);
    *recipe = by_phase(demand);
    return true;
}
