// What the files that choose recipes share.
#ifndef VV_VECTORIZE_PLAN_RECIPES_H
#define VV_VECTORIZE_PLAN_RECIPES_H

#include "vectorize/plan/plan.h"

// 0 for a value that is as easily made in any width.
static inline uint32_t natural_width(const VvPlan *plan, VvRef ref) {
    return ref < plan->graph.node_count ? plan->lanes[ref].natural_width : 0;
}

// The narrower of two natural widths.
static inline uint32_t narrower(uint32_t a, uint32_t b) {
    return a && b ? VV_MIN(a, b) : VV_MAX(a, b);
}

static inline VvRange range_of(VvPlan *plan, VvRef ref) {
    return vv_node(&plan->body, ref)->range;
}

// Whether it is part of a recurrence, which makes its values in a way of its own. No recipe looks inside one.
static inline bool is_in_cycle(const VvPlan *plan, VvRef ref) {
    return ref < plan->graph.node_count && plan->order.places[ref].cycle_end != 0;
}

// The bytes that must be right: those that are asked for, or all that the value has.
static inline uint32_t needed_bytes(VvPlan *plan, VvRef ref, uint32_t demand) {
    return VV_MIN(demand, vv_range_type(range_of(plan, ref)).bytes);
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

static inline VvRecipe by_idiom(const VvPlan *plan, VvIdiom idiom, uint32_t width, VvRef x, VvRef y) {
    VvRecipe recipe = by(VV_BY_EXPANSION, VV_NO_TWIN, width, x, y);
    recipe.expansion = plan->body.target->expansion_of(idiom, width);
    return recipe;
}

static inline bool is_legal(const VvPlan *plan, const VvRecipe *recipe) {
    if (recipe->method == VV_BY_EXPANSION)
        return recipe->expansion.write != NULL;
    return vv_is_legal(plan->body.target, recipe->opcode, recipe->operand_width);
}

// cycle_recipes.c
// Of the carried value and the result of a cycle in lanes, and 0 for its other members.
uint32_t vv_cycle_width(VvPlan *plan, VvRef ref);
// Whether the member of such a cycle is made from its result, and not by its own operation.
bool vv_cycle_recipe(VvPlan *plan, VvRef ref, VvRecipe *recipe);
// The type that would keep the cycle of a label argument in narrow lanes; 8 bytes if there is none.
VvIntType vv_cycle_type(VvPlan *plan, VvRef input);

// table_recipes.c
VvRecipe vv_irregular_load_recipe(const VvMemoryUse *use);
// Returns whether the node is of its kind.
bool vv_table_recipe(VvPlan *plan, VvRef ref, uint32_t demand, VvRecipe *recipe);

// float_recipes.c
VvRecipe vv_float_comparison(VvPlan *plan, VvComparison test);
bool vv_is_conversion_check(VvPlan *plan, VvRef ref);
// These two return whether the node is of their kind.
bool vv_conversion_recipe(VvPlan *plan, VvRef ref, uint32_t demand, VvRecipe *recipe);
bool vv_float_choice_recipe(VvPlan *plan, VvRef ref, uint32_t demand, VvRecipe *recipe);

// product_recipes.c and byte_recipes.c. Each returns whether it suits the node.
bool vv_scaling_recipe(VvPlan *plan, VvRef ref, uint32_t demand, VvRecipe *recipe);
bool vv_dot_recipe(VvPlan *plan, VvRef ref, uint32_t demand, VvRecipe *recipe);
bool vv_byte_recipe(VvPlan *plan, VvRef ref, uint32_t demand, VvRecipe *recipe);

#endif
