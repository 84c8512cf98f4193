// What the files that choose recipes share.
#ifndef VV_VECTORIZE_PLAN_RECIPES_H
#define VV_VECTORIZE_PLAN_RECIPES_H

#include "vectorize/plan/plan.h"

static inline uint32_t larger(uint32_t a, uint32_t b) {
    return a > b ? a : b;
}

static inline uint32_t smaller(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

static inline VvRange range_of(VvPlan *plan, VvRef ref) {
    return vv_node(&plan->body, ref)->range;
}

static inline VvRange joint_range(VvPlan *plan, VvRef x, VvRef y) {
    return vv_range_union(range_of(plan, x), range_of(plan, y));
}

static inline bool known(VvPlan *plan, VvRef ref, int64_t *bits) {
    return vv_known_const(vv_body_trace(&plan->body), ref, bits);
}

static inline VvRecipe by(VvMethod method, VvOpcode opcode, uint32_t width, VvRef x, VvRef y) {
    return (VvRecipe){.method = method,
                      .opcode = opcode,
                      .operands = {x, y, VV_NONE},
                      .operand_count = y == VV_NONE ? 1 : 2,
                      .operand_width = (uint8_t)width,
                      .width = (uint8_t)width,
                      .count = VV_NONE};
}

static inline VvRecipe by_op(VvOpcode opcode, uint32_t width, VvRef x, VvRef y) {
    return by(VV_BY_OP, opcode, width, x, y);
}

// The lanewise twin of a scalar operation, or VV_UNMODELLED.
VvOpcode vv_lanewise_opcode(VvOpcode scalar);

// float_recipes.c
VvRecipe vv_float_comparison(VvPlan *plan, VvComparison test);
bool vv_is_conversion_check(VvPlan *plan, VvRef ref);
// These two return whether the node is of their kind.
bool vv_conversion_recipe(VvPlan *plan, VvRef ref, uint32_t demand, VvRecipe *recipe);
bool vv_float_choice_recipe(VvPlan *plan, VvRef ref, uint32_t demand, VvRecipe *recipe);

#endif
