// Recipes for floats and conversions. docs/proof.md lists the laws that they rely on.
#include "vectorize/plan/recipes.h"

static VvRecipe by_conversion(VvOpcode opcode, uint32_t from, uint32_t to, VvRef x) {
    VvRecipe recipe = by_op(opcode, from, x, VV_NONE);
    recipe.width = (uint8_t)to;
    return recipe;
}

VvRecipe vv_float_comparison(VvPlan *plan, VvComparison test) {
    // Of the comparisons of floats, only that for equality has a negated spelling.
    VvOpcode opcode = test.negated ? VV_VEC_FLOAT_NE : VV_VEC_FLOAT_EQ;
    if (test.relation != VV_FLOAT_EQUAL)
        opcode = test.relation == VV_FLOAT_LESS ? VV_VEC_FLOAT_LT : VV_VEC_FLOAT_LE;
    VvRef x = vv_single_behind(&plan->body, test.x);
    VvRef y = vv_single_behind(&plan->body, test.y);
    return x != VV_NONE && y != VV_NONE ? by_op(opcode, 4, x, y) : by_op(opcode, 8, test.x, test.y);
}

// Whether the node is the 32-bit result of a float's conversion, which the lowering has assumed to fit; then
// that float.
static VvRef converted_float(VvPlan *plan, VvRef ref) {
    const VvOp *op = vv_body_op(&plan->body, ref);
    if (op->opcode != VV_INT_SIGNEXT || op->imm[0] != 4 || ref >= plan->graph.node_count)
        return VV_NONE;
    const VvOp *wide = vv_body_op(&plan->body, op->args[0]);
    bool converts = wide->opcode == VV_FLOAT_TO_INT && !vv_is_in_scalar_cycle(plan, ref) &&
                    !vv_node(&plan->body, op->args[0])->is_affine &&
                    !vv_node(&plan->body, op->args[0])->may_be_large;
    return converts ? wide->args[0] : VV_NONE;
}

// Whether `ref` says that a conversion fits 32 bits and is not their smallest value. In lanes, where every
// failed conversion gives that value, the second half says it all.
bool vv_is_conversion_check(VvPlan *plan, VvRef ref) {
    const VvOp *both = vv_body_op(&plan->body, ref);
    if (both->opcode != VV_INT_AND)
        return false;
    const VvOp *fits = vv_body_op(&plan->body, both->args[0]);
    const VvOp *differs = vv_body_op(&plan->body, both->args[1]);
    int64_t smallest = 0;
    return fits->opcode == VV_INT_EQ && converted_float(plan, fits->args[0]) != VV_NONE &&
           vv_body_op(&plan->body, fits->args[0])->args[0] == fits->args[1] && differs->opcode == VV_INT_NE &&
           differs->args[0] == fits->args[0] && known(plan, differs->args[1], &smallest) &&
           smallest == INT32_MIN;
}

// One of these on float32 values, rounded at once, is the same in float32 lanes (docs/proof.md). That is no
// law of every operation that rounds.
static bool rounds_once(VvOpcode lanewise) {
    return lanewise == VV_VEC_FLOAT_ADD || lanewise == VV_VEC_FLOAT_SUB || lanewise == VV_VEC_FLOAT_MUL ||
           lanewise == VV_VEC_FLOAT_DIV || lanewise == VV_VEC_FLOAT_SQRT || lanewise == VV_VEC_FLOAT_FLOOR ||
           lanewise == VV_VEC_FLOAT_CEIL || lanewise == VV_VEC_FLOAT_TRUNC || lanewise == VV_VEC_FLOAT_RINT;
}

static VvRecipe rounding_recipe(VvPlan *plan, VvRef wide) {
    VvOp op = *vv_body_op(&plan->body, wide);
    VvOpcode opcode = vv_op_table[op.opcode].twin;
    if (rounds_once(opcode) && vv_is_legal(plan->body.target, opcode, 4)) {
        VvRef x = vv_single_behind(&plan->body, op.args[0]);
        VvRef y = vv_single_behind(&plan->body, op.args[op.arg_count - 1]);
        if (x != VV_NONE && y != VV_NONE)
            return by_op(opcode, 4, x, op.arg_count == 2 ? y : VV_NONE);
    }
    if (op.opcode == VV_INT_TO_FLOAT && vv_range_fits(range_of(plan, op.args[0]), 4, true))
        return by_op(VV_VEC_INT_TO_SINGLE, 4, op.args[0], VV_NONE);
    // The round trip through a double only quiets a signalling NaN, and so does taking zero away.
    if (op.opcode == VV_SINGLE_TO_FLOAT)
        return by_op(VV_VEC_FLOAT_SUB, 4, op.args[0], vv_number_int(&plan->body.values, 0));
    return by_conversion(VV_VEC_FLOAT_TO_SINGLE, 8, 4, wide);
}

static VvRecipe from_integer_recipe(VvPlan *plan, VvRef x) {
    VvRange range = range_of(plan, x);
    if (vv_range_fits(range, 4, true))
        return by_conversion(VV_VEC_INT_TO_FLOAT, 4, 8, x);
    bool is_small = range.low >= -(INT64_C(1) << 51) && range.high < INT64_C(1) << 51;
    VvRecipe plain = by_op(VV_VEC_INT_TO_FLOAT, 8, x, VV_NONE);
    VvRecipe expanded = by_idiom(plan, is_small ? VV_IDIOM_SMALL_TO_FLOAT : VV_IDIOM_TO_FLOAT, 8, x, VV_NONE);
    // With no expansion to use, the conversion is left to the target's legalizer.
    return is_legal(plan, &expanded) && !is_legal(plan, &plain) ? expanded : plain;
}

static VvRecipe to_integer_recipe(VvPlan *plan, VvRef x) {
    VvRef single = vv_single_behind(&plan->body, x);
    return single == VV_NONE ? by_conversion(VV_VEC_FLOAT_TO_INT, 8, 4, x)
                             : by_op(VV_VEC_SINGLE_TO_INT, 4, single, VV_NONE);
}

bool vv_conversion_recipe(VvPlan *plan, VvRef ref, uint32_t demand, VvRecipe *recipe) {
    VvOpcode opcode = vv_body_op(&plan->body, ref)->opcode;
    VvRef x = vv_body_op(&plan->body, ref)->args[0];
    if (converted_float(plan, ref) != VV_NONE)
        *recipe = to_integer_recipe(plan, converted_float(plan, ref));
    else if (opcode == VV_INT_TO_FLOAT)
        *recipe = from_integer_recipe(plan, x);
    else if (opcode == VV_SINGLE_TO_FLOAT)
        *recipe = by_conversion(VV_VEC_SINGLE_TO_FLOAT, 4, 8, x);
    else if (opcode == VV_FLOAT_TO_SINGLE)
        *recipe = rounding_recipe(plan, x);
    else if (opcode == VV_FLOAT_TO_BITS || opcode == VV_BITS_TO_FLOAT)
        *recipe = by(VV_BY_COPY, VV_VEC_BITCAST, demand, x, VV_NONE);
    else
        return false;
    return true;
}

// A select on `x < y` between x and y themselves, as doubles or as float32 bits.
bool vv_float_choice_recipe(VvPlan *plan, VvRef ref, uint32_t demand, VvRecipe *recipe) {
    VvOp op = *vv_body_op(&plan->body, ref);
    bool is_single = op.opcode == VV_INT_SELECT && demand <= 4;
    VvComparison test;
    if ((!is_single && op.opcode != VV_FLOAT_SELECT) ||
        !vv_match_comparison(vv_body_trace(&plan->body), op.args[0], &test) || test.relation != VV_FLOAT_LESS)
        return false;
    VvRef x = is_single ? vv_single_behind(&plan->body, test.x) : test.x;
    VvRef y = is_single ? vv_single_behind(&plan->body, test.y) : test.y;
    bool takes_smaller = x == op.args[1] && y == op.args[2];
    // The second operand is the answer on a tie or a NaN.
    VvOpcode opcode = takes_smaller ? VV_VEC_FLOAT_MIN : VV_VEC_FLOAT_MAX;
    *recipe = by_op(opcode, is_single ? 4 : 8, op.args[1], op.args[2]);
    return (takes_smaller || (x == op.args[2] && y == op.args[1])) && is_legal(plan, recipe);
}
