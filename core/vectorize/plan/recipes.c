// Chooses the vector operation for a node, and its lane width, from its range and the bytes that are
// demanded.
#include "vectorize/plan/recipes.h"

static uint32_t joint_natural_width(const VvPlan *plan, VvRef x, VvRef y) {
    return narrower(natural_width(plan, x), natural_width(plan, y));
}

static VvRecipe integer_comparison(VvPlan *plan, VvComparison test) {
    VvRange both = vv_joint_range(&plan->body, test.x, test.y);
    uint32_t width = VV_MAX(vv_range_type(both).bytes, joint_natural_width(plan, test.x, test.y));
    VvRecipe recipe;
    if (test.relation == VV_EQUAL)
        recipe = by_op(VV_VEC_INT_EQ, width, test.x, test.y);
    else if (vv_range_fits(both, width, true) && (test.relation == VV_LESS || both.low >= 0))
        recipe = by_op(VV_VEC_INT_GT, width, test.y, test.x);
    else
        recipe = by_idiom(plan, VV_IDIOM_BELOW, width, test.x, test.y);
    recipe.is_inverted = test.negated != recipe.expansion.is_inverted;
    return recipe;
}

// One that is the same in all lanes makes a mask of any width.
static bool gives_mask(VvPlan *plan, VvRef ref) {
    return plan->lanes[ref].is_condition ||
           (vv_is_uniform(vv_node(&plan->body, ref)) && vv_is_condition(&plan->body, ref));
}

static VvRecipe negation_recipe(VvPlan *plan, VvRef condition) {
    VvRecipe recipe = by(VV_BY_NEGATION, VV_VEC_INT_XOR, natural_width(plan, condition), condition, VV_NONE);
    recipe.is_inverted = !plan->lanes[condition].is_inverted;
    return recipe;
}

bool vv_choose_condition(VvPlan *plan, VvRef ref, VvRecipe *recipe) {
    VvOp op = *vv_body_op(&plan->body, ref);
    VvComparison test;
    int64_t bits = 0;
    VvRef compared = vv_is_conversion_check(plan, ref) ? op.args[1] : ref;
    if (vv_match_comparison(vv_body_trace(&plan->body), compared, &test)) {
        *recipe = vv_is_float_node(&plan->body, test.x) ? vv_float_comparison(plan, test)
                                                        : integer_comparison(plan, test);
    } else if (op.opcode == VV_INT_XOR && plan->lanes[op.args[0]].is_condition &&
               known(plan, op.args[1], &bits) && bits == 1) {
        *recipe = negation_recipe(plan, op.args[0]);
    } else if ((op.opcode == VV_INT_AND || op.opcode == VV_INT_OR || op.opcode == VV_INT_XOR) &&
               gives_mask(plan, op.args[0]) && gives_mask(plan, op.args[1])) {
        *recipe = by(VV_BY_MASK_OP, vv_op_table[op.opcode].twin,
                     joint_natural_width(plan, op.args[0], op.args[1]), op.args[0], op.args[1]);
    } else {
        return false;
    }
    recipe->is_mask = true;
    return is_legal(plan, recipe);
}

// Whether `ref` is x + y + constant, or x - y + constant, in terms that its lanes can be made from.
static bool match_two_terms(VvBody *body, VvRef ref, int64_t constant, bool subtracts, VvRef operands[2]) {
    VvLinear form = vv_node(body, ref)->form;
    if (form.count == 1 && form.factors[0] == 1 && form.atoms[0] != ref) {
        int64_t rest = vv_wrap_sub(form.constant, constant);
        operands[0] = form.atoms[0];
        operands[1] = vv_number_int(&body->values, subtracts ? vv_wrap_sub(0, rest) : rest);
        return true;
    }
    if (form.count != 2 || form.constant != constant)
        return false;
    bool is_swapped = form.factors[0] != 1;
    operands[0] = form.atoms[is_swapped];
    operands[1] = form.atoms[!is_swapped];
    return form.factors[is_swapped] == 1 && form.factors[!is_swapped] == (subtracts ? -1 : 1);
}

bool vv_match_distance(VvBody *body, VvRef ref, VvRef operands[2]) {
    const VvTrace *trace = vv_body_trace(body);
    const VvOp *op = vv_op(trace, ref);
    VvChoice choice;
    VvComparison test;
    bool matches = false;
    if (vv_match_choice(trace, ref, &choice) && choice.opcode == VV_VEC_INT_ABS) {
        matches = match_two_terms(body, choice.x, 0, true, operands);
    } else if (op->opcode == VV_INT_SELECT && vv_match_comparison(trace, op->args[0], &test) &&
               test.relation == VV_LESS) {
        VvRef if_less = op->args[test.negated ? 2 : 1];
        VvRef otherwise = op->args[test.negated ? 1 : 2];
        VvRef reversed[2];
        matches = match_two_terms(body, otherwise, 0, true, operands) &&
                  match_two_terms(body, if_less, 0, true, reversed) && operands[0] == test.x &&
                  operands[1] == test.y && reversed[0] == test.y && reversed[1] == test.x;
    }
    return matches && vv_range_type(vv_joint_range(body, operands[0], operands[1])).bytes < 8;
}

// Strips minima and maxima with constants from `ref`.
static VvRef unclamped(VvPlan *plan, VvRef ref, VvRange *bounds) {
    *bounds = VV_ANY_VALUE;
    VvChoice choice;
    for (int depth = 0; depth < 2 && vv_match_choice(vv_body_trace(&plan->body), ref, &choice); depth++) {
        int64_t constant = 0;
        if (!known(plan, choice.x, &constant) && (choice.y == VV_NONE || !known(plan, choice.y, &constant)))
            break;
        if (choice.opcode == VV_VEC_INT_MIN && bounds->high == INT64_MAX)
            bounds->high = constant;
        else if (choice.opcode == VV_VEC_INT_MAX && bounds->low == INT64_MIN)
            bounds->low = constant;
        else
            break;
        ref = vv_body_op(&plan->body, choice.x)->opcode == VV_CONST ? choice.y : choice.x;
    }
    return ref;
}

static bool clamps_to(VvRange bounds, VvRange value, VvRange type) {
    return (bounds.low == type.low || (bounds.low <= value.low && type.low <= value.low)) &&
           (bounds.high == type.high || (bounds.high >= value.high && type.high >= value.high));
}

static bool saturating_op(VvPlan *plan, VvRef ref, VvRecipe *recipe) {
    static const VvIntType types[] = {{1, false}, {1, true}, {2, false}, {2, true}};
    // By whether the lanes are signed, and whether it subtracts.
    static const VvOpcode opcodes[2][2] = {{VV_VEC_UINT_ADD_SAT, VV_VEC_UINT_SUB_SAT},
                                           {VV_VEC_INT_ADD_SAT, VV_VEC_INT_SUB_SAT}};
    VvRange bounds;
    VvRef sum = unclamped(plan, ref, &bounds);
    for (int subtracts = 0; subtracts < 2 && sum != ref; subtracts++) {
        VvRef operands[2];
        if (!match_two_terms(&plan->body, sum, 0, subtracts, operands))
            continue;
        VvRange all =
            vv_range_union(vv_joint_range(&plan->body, operands[0], operands[1]), range_of(plan, ref));
        for (const VvIntType *type = types; type < types + VV_COUNT(types); type++) {
            *recipe = by_op(opcodes[type->is_signed][subtracts], type->bytes, operands[0], operands[1]);
            if (vv_range_fits(all, type->bytes, type->is_signed) && is_legal(plan, recipe) &&
                clamps_to(bounds, range_of(plan, sum), vv_range_of_type(type->bytes, type->is_signed)))
                return true;
        }
    }
    return false;
}

// A clamp to a narrower type comes for free where the lanes are narrowed anyway.
static bool saturating_cut(VvPlan *plan, VvRef ref, uint32_t demand, VvRecipe *recipe) {
    VvRange bounds;
    VvRef wide = unclamped(plan, ref, &bounds);
    VvRange range = range_of(plan, wide);
    VvIntType type = vv_range_type(range_of(plan, ref));
    uint32_t width = VV_MAX(vv_range_fits(range, 2, true) ? 2u : 4u, natural_width(plan, wide));
    *recipe = by(VV_BY_SATURATION, type.is_signed ? VV_VEC_INT_NARROW_SAT : VV_VEC_UINT_NARROW_SAT, width,
                 wide, VV_NONE);
    recipe->width = type.bytes;
    return wide != ref && demand <= type.bytes && type.bytes < width && vv_range_fits(range, width, true) &&
           clamps_to(bounds, range, vv_range_of_type(type.bytes, type.is_signed)) && is_legal(plan, recipe) &&
           vv_is_legal(plan->body.target, VV_VEC_INT_NARROW_SAT, width);
}

static bool integer_choice(VvPlan *plan, VvRef ref, uint32_t demand, VvRecipe *recipe) {
    VvRef operands[2];
    if (vv_match_distance(&plan->body, ref, operands)) {
        VvIntType type = vv_range_type(vv_joint_range(&plan->body, operands[0], operands[1]));
        *recipe = by(VV_BY_DISTANCE, type.is_signed ? VV_VEC_INT_MAX : VV_VEC_UINT_MAX, type.bytes,
                     operands[0], operands[1]);
        // The lanes hold the distance exactly, which a wider request can only use if the range says so.
        if (vv_range_fits(range_of(plan, ref), type.bytes, false) && is_legal(plan, recipe))
            return true;
    }
    VvChoice choice;
    if (!vv_match_choice(vv_body_trace(&plan->body), ref, &choice))
        return false;
    if (saturating_op(plan, ref, recipe) || saturating_cut(plan, ref, demand, recipe))
        return true;
    VvRef other = choice.y == VV_NONE ? choice.x : choice.y;
    VvRange both = vv_joint_range(&plan->body, choice.x, other);
    uint32_t width = VV_MAX(vv_range_type(both).bytes, joint_natural_width(plan, choice.x, other));
    if (!vv_range_fits(both, width, true)) {
        if (choice.opcode == VV_VEC_INT_ABS)
            return false;
        bool is_min = choice.opcode == VV_VEC_INT_MIN || choice.opcode == VV_VEC_UINT_MIN;
        choice.opcode = is_min ? VV_VEC_UINT_MIN : VV_VEC_UINT_MAX;
    }
    *recipe = by_op(choice.opcode, width, choice.x, choice.y);
    return is_legal(plan, recipe);
}

// A condition that is one bit of a value, as a lane of some width holds that.
typedef struct BitTest {
    VvRef value;
    int bit;
    bool is_negated;
} BitTest;

static bool match_bit_test(VvPlan *plan, VvRef condition, uint32_t width, BitTest *found) {
    VvComparison test = {VV_EQUAL, true, condition, VV_NONE};
    int64_t bits = 0;
    if (vv_match_comparison(vv_body_trace(&plan->body), condition, &test) &&
        (!known(plan, test.y, &bits) || bits != 0))
        return false;
    if (test.relation == VV_LESS) {
        *found = (BitTest){test.x, 8 * (int)width - 1, test.negated};
        return vv_range_fits(range_of(plan, test.x), width, true);
    }
    const VvOp *masked = vv_body_op(&plan->body, test.x);
    if (test.relation != VV_EQUAL || masked->opcode != VV_INT_AND || !known(plan, masked->args[1], &bits) ||
        __builtin_popcountll((uint64_t)bits) != 1)
        return false;
    *found = (BitTest){masked->args[0], __builtin_ctzll((uint64_t)bits), !test.negated};
    return found->bit < 8 * (int)width && !vv_is_condition(&plan->body, found->value);
}

static bool is_zero(VvPlan *plan, VvRef ref) {
    int64_t bits = 0;
    return known(plan, ref, &bits) && bits == 0;
}

static VvRecipe select_recipe(VvPlan *plan, VvRef ref, const VvOp *op, uint32_t width, uint32_t demand) {
    VvRecipe recipe;
    if (op->opcode == VV_INT_SELECT && integer_choice(plan, ref, demand, &recipe))
        return recipe;
    recipe = by(VV_BY_SELECT, VV_VEC_SELECT, width, op->args[0], op->args[1]);
    recipe.operands[2] = op->args[2];
    recipe.operand_count = 3;
    // A select reads only the top bit of a lane. With a zero for an arm, a whole mask saves the blend, and a
    // mask register takes any bit as quickly as the top one.
    BitTest test;
    if (width >= 4 && !vv_has_mask_registers(plan->body.target) && !is_zero(plan, op->args[1]) &&
        !is_zero(plan, op->args[2]) && match_bit_test(plan, op->args[0], width, &test) &&
        natural_width(plan, test.value) == width) {
        recipe.method = VV_BY_SIGN_SELECT;
        recipe.operands[0] = test.value;
        recipe.operands[1] = op->args[test.is_negated ? 2 : 1];
        recipe.operands[2] = op->args[test.is_negated ? 1 : 2];
        recipe.count = vv_number_int(&plan->body.values, 8 * (int64_t)width - 1 - test.bit);
    }
    return recipe;
}

// (x + y + 1) >> 1 needs no wider lanes than x and y.
static bool average_recipe(VvPlan *plan, VvRef ref, VvRef shifted, VvRecipe *recipe) {
    VvRef operands[2];
    for (int64_t rounds_up = 0; rounds_up < 2; rounds_up++) {
        if (!match_two_terms(&plan->body, shifted, rounds_up, false, operands))
            continue;
        // A wider request goes by the result's range, which knows nothing of terms that cancel.
        VvRange all =
            vv_range_union(vv_joint_range(&plan->body, operands[0], operands[1]), range_of(plan, ref));
        uint32_t width = vv_range_fits(all, 1, false) ? 1 : 2;
        *recipe = rounds_up ? by_op(VV_VEC_UINT_AVERAGE, width, operands[0], operands[1])
                            : by_idiom(plan, VV_IDIOM_LOW_AVERAGE, width, operands[0], operands[1]);
        // With one term and a constant, either reading fits; the one that rounds up is cheaper.
        if (vv_range_fits(all, 2, false) && is_legal(plan, recipe) &&
            (rounds_up || vv_body_op(&plan->body, operands[1])->opcode != VV_CONST))
            return true;
    }
    return false;
}

static VvRecipe shift_recipe(VvPlan *plan, VvRef ref, const VvOp *op, uint32_t width, uint32_t demand) {
    VvOpcode opcode = vv_op_table[op->opcode].twin;
    bool is_uniform = vv_is_uniform(vv_node(&plan->body, op->args[1]));
    int64_t count = 0;
    bool is_known = known(plan, op->args[1], &count);
    VvRecipe recipe;
    if (opcode != VV_VEC_INT_LSHIFT) {
        if (is_known && (count & 63) == 1 && average_recipe(plan, ref, op->args[0], &recipe))
            return recipe;
        // The lanes must hold the whole operand, or else all the bits that the shift brings down into the
        // demand.
        VvRange range = range_of(plan, op->args[0]);
        uint32_t exact = opcode == VV_VEC_UINT_RSHIFT && range.low < 0 ? 8 : vv_range_type(range).bytes;
        uint32_t enough = demand;
        while (enough < 8 && (!is_known || 8 * (int64_t)demand + (count & 63) > 8 * (int64_t)enough))
            enough *= 2;
        width = VV_MAX(VV_MIN(exact, enough), natural_width(plan, op->args[0]));
        if (range.low >= 0)
            opcode = VV_VEC_UINT_RSHIFT;
    }
    if (!is_uniform)
        return by_op(opcode, VV_MAX(width, plan->body.target->lane_shift_bytes), op->args[0], op->args[1]);
    recipe = by_op(opcode, width, op->args[0], VV_NONE);
    recipe.count = op->args[1];
    return recipe;
}

static VvRecipe product_recipe(VvPlan *plan, VvRef ref, const VvOp *op, uint32_t width) {
    for (uint32_t k = 0; k < 2; k++) {
        int64_t factor = 0;
        if (known(plan, op->args[k], &factor) && factor > 0 && (factor & (factor - 1)) == 0) {
            VvRecipe recipe = by_op(VV_VEC_INT_LSHIFT, width, op->args[!k], VV_NONE);
            recipe.count = vv_number_int(&plan->body.values, __builtin_ctzll((uint64_t)factor));
            return recipe;
        }
    }
    VvRange both = vv_joint_range(&plan->body, op->args[0], op->args[1]);
    if (vv_node(&plan->body, ref)->has_small_factors)
        both = vv_range_of_type(4, true);
    bool is_signed = vv_range_fits(both, 4, true);
    VvOpcode halves = is_signed ? VV_VEC_INT_MUL_HALVES : VV_VEC_UINT_MUL_HALVES;
    bool by_halves = vv_range_fits(both, 4, is_signed) && vv_is_legal(plan->body.target, halves, width);
    return by_op(by_halves ? halves : VV_VEC_INT_MUL, width, op->args[0], op->args[1]);
}

static VvRecipe extension_recipe(VvPlan *plan, const VvOp *op, uint32_t demand) {
    uint32_t bytes = (uint32_t)op->imm[0];
    uint32_t natural = natural_width(plan, op->args[0]);
    if (demand <= bytes || natural <= bytes || natural == 8)
        return by(VV_BY_COPY, VV_VEC_BITCAST, VV_MIN(demand, bytes), op->args[0], VV_NONE);
    VvRecipe recipe = by(VV_BY_SHIFT_PAIR, VV_VEC_INT_RSHIFT, natural, op->args[0], VV_NONE);
    recipe.count = vv_number_int(&plan->body.values, 8 * (int64_t)(natural - bytes));
    return recipe;
}

// A mask that keeps whole lanes, as C's arithmetic on uint32_t has after each operation, is left out.
static VvRecipe mask_recipe(VvPlan *plan, const VvOp *op, uint32_t width) {
    for (uint32_t k = 0; k < 2; k++) {
        int64_t bits = 0;
        if (known(plan, op->args[k], &bits) && (uint64_t)~bits << (64 - 8 * width) == 0)
            return by(VV_BY_COPY, VV_VEC_BITCAST, width, op->args[!k], VV_NONE);
    }
    return by_op(VV_VEC_INT_AND, width, op->args[0], op->args[1]);
}

// The lanes must hold every set bit.
static uint32_t counting_width(VvPlan *plan, VvRef counted) {
    VvRange range = range_of(plan, counted);
    return range.low < 0 ? 8 : VV_MAX(vv_range_type(range).bytes, natural_width(plan, counted));
}

/* An operation that no case knows runs as its twin on whole 64-bit lanes, or else in scalars. Narrow lanes
 * are only for those whose low bytes depend on no higher ones. */
static VvRecipe arithmetic_recipe(VvPlan *plan, VvRef ref, VvOp op, uint32_t demand) {
    uint32_t needed = needed_bytes(plan, ref, demand);
    uint32_t width = VV_MAX(needed, plan->lanes[ref].natural_width);
    VvOpcode twin = vv_op_table[op.opcode].twin;
    if (op.opcode == VV_INT_SIGNEXT)
        return extension_recipe(plan, &op, demand);
    if (op.opcode == VV_INT_NEG)
        return by_op(VV_VEC_INT_SUB, width, vv_number_int(&plan->body.values, 0), op.args[0]);
    if (op.opcode == VV_INT_INVERT)
        return by_op(VV_VEC_INT_XOR, width, op.args[0], vv_number_int(&plan->body.values, -1));
    switch (twin) {
    case VV_VEC_SELECT: return select_recipe(plan, ref, &op, width, demand);
    case VV_VEC_INT_LSHIFT:
    case VV_VEC_INT_RSHIFT:
    case VV_VEC_UINT_RSHIFT: return shift_recipe(plan, ref, &op, width, demand);
    case VV_VEC_INT_MUL: return product_recipe(plan, ref, &op, width == 8 ? VV_MAX(needed, 4) : width);
    case VV_VEC_INT_POPCOUNT: return by_op(twin, counting_width(plan, op.args[0]), op.args[0], VV_NONE);
    case VV_VEC_INT_AND: return mask_recipe(plan, &op, width);
    case VV_VEC_INT_ADD:
    case VV_VEC_INT_SUB:
    case VV_VEC_INT_OR:
    case VV_VEC_INT_XOR: return by_op(twin, width, op.args[0], op.args[1]);
    default: break;
    }
    bool is_lanewise = vv_op_class(twin) == VV_CLASS_LANEWISE || twin == VV_VEC_FLOAT_TO_INT;
    if (!is_lanewise || vv_op_has(twin, VV_GIVES_MASK) || op.arg_count > 2)
        return (VvRecipe){.method = VV_BY_SCALARS};
    return by_op(twin, 8, op.args[0], op.arg_count == 2 ? op.args[1] : VV_NONE);
}

VvRecipe vv_choose_recipe(VvPlan *plan, VvRef ref, uint32_t demand) {
    VvRecipe recipe;
    if (vv_is_float_node(&plan->body, ref))
        demand = 8;
    if (vv_choose_condition(plan, ref, &recipe) || vv_conversion_recipe(plan, ref, demand, &recipe) ||
        vv_float_choice_recipe(plan, ref, demand, &recipe) || vv_table_recipe(plan, ref, demand, &recipe) ||
        vv_scaling_recipe(plan, ref, demand, &recipe) || vv_byte_recipe(plan, ref, demand, &recipe) ||
        vv_dot_recipe(plan, ref, demand, &recipe))
        return recipe;
    recipe = arithmetic_recipe(plan, ref, *vv_body_op(&plan->body, ref), demand);
    bool is_lacking = recipe.method == VV_BY_OP && !is_legal(plan, &recipe);
    return is_lacking ? (VvRecipe){.method = VV_BY_SCALARS} : recipe;
}
