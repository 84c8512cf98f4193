// Lane typing. Widths flow forwards from the loads, and demands flow backwards from the stores and guards.
#include "vectorize/plan/recipes.h"

static VvLanes *lanes_of(VvPlan *plan, VvRef ref) {
    bool varies = ref < plan->graph.node_count && !vv_node(&plan->body, ref)->is_affine;
    return varies ? &plan->lanes[ref] : NULL;
}

static void find_natural_width(VvPlan *plan, VvRef ref, VvLanes *lanes) {
    const VvNode *node = vv_node(&plan->body, ref);
    VvOp op = *vv_body_op(&plan->body, ref);
    lanes->natural_width = node->recurrence ? (uint8_t)vv_cycle_width(plan, ref) : 0;
    if (lanes->natural_width || node->carry_distance || vv_is_in_scalar_cycle(plan, ref) || node->guard)
        return;
    if (node->use) {
        if (vv_is_strided(node->use)) {
            lanes->natural_width = (uint8_t)node->use->bytes;
            lanes->density = (uint32_t)(vv_magnitude(node->use->array->stride) / node->use->bytes);
        } else if (vv_has_pattern(node->use)) {
            lanes->natural_width = (uint8_t)node->use->bytes;
        }
        return;
    }
    // The condition of a select counts only if neither arm has a width.
    bool selects = op.opcode == VV_INT_SELECT;
    for (uint32_t k = op.arg_count; k-- > 0;) {
        const VvLanes *operand = &plan->lanes[op.args[k]];
        if (!selects || k != 0 || !lanes->natural_width)
            lanes->natural_width = (uint8_t)narrower(lanes->natural_width, operand->natural_width);
        lanes->density = VV_MAX(lanes->density, operand->density);
    }
    VvRecipe recipe;
    lanes->is_condition = vv_choose_condition(plan, ref, &recipe);
    lanes->is_inverted = lanes->is_condition && recipe.is_inverted;
    if (lanes->is_condition)
        lanes->natural_width = recipe.width;
    else if (op.opcode == VV_FLOAT_TO_SINGLE)
        lanes->natural_width = 4;
    else if (op.type.kind == VV_KIND_FLOAT)
        lanes->natural_width = 8;
    else if (op.opcode == VV_INT_SIGNEXT && lanes->natural_width > op.imm[0])
        lanes->natural_width = (uint8_t)op.imm[0];
}

static void request(VvPlan *plan, VvRef ref, uint32_t width) {
    VvLanes *lanes = lanes_of(plan, ref);
    if (lanes)
        lanes->widest_request = (uint8_t)VV_MAX(lanes->widest_request, width);
}

// Every iteration's value is needed as a scalar, right in its low `width` bytes.
static void request_scalars(VvPlan *plan, VvRef ref, uint32_t width) {
    VvLanes *lanes = lanes_of(plan, ref);
    if (!lanes)
        return;
    uint32_t exact = vv_range_type(range_of(plan, ref)).bytes;
    lanes->has_scalar_users = true;
    request(plan, ref, VV_MIN(width, exact));
}

// The same for a value that only a step with changes needs, and that may as well be computed again.
static void request_in_scalars(VvPlan *plan, VvRef ref) {
    const VvNode *node = vv_node(&plan->body, ref);
    bool is_plain = node->use ? vv_is_strided(node->use) && node->use->when == VV_ALWAYS
                              : vv_op_is_pure(vv_body_op(&plan->body, ref)->opcode);
    if (lanes_of(plan, ref) && is_plain && !node->carry_distance && !plan->order.places[ref].cycle_end)
        plan->lanes[ref].is_also_scalar = true;
    else
        request_scalars(plan, ref, 8);
}

static void request_last(VvPlan *plan, VvRef ref) {
    VvLanes *lanes = lanes_of(plan, ref);
    if (lanes)
        lanes->needs_last = true;
}

bool vv_is_fixed_store(const VvMemoryUse *use) {
    return use->is_store && use->when == VV_ALWAYS && (!use->array || use->array->stride == 0);
}

VvRef vv_tested_value(VvBody *body, const VvGuard *guard) {
    VvComparison test;
    int64_t constant = 0;
    bool is_zero_test = vv_match_comparison(vv_body_trace(body), guard->condition, &test) &&
                        test.relation == VV_EQUAL && test.negated != guard->expected &&
                        vv_known_const(vv_body_trace(body), test.y, &constant) && constant == 0;
    bool is_on_lanes = is_zero_test && !vv_is_condition(body, test.x) && !vv_node(body, test.x)->is_affine;
    return is_on_lanes ? test.x : guard->condition;
}

static void request_for_roots(VvPlan *plan) {
    VvBody *body = &plan->body;
    VV_FOR_EACH (guard, body->data_guards) {
        VvRef tested = vv_tested_value(body, guard);
        uint8_t exact = vv_range_type(vv_node(body, tested)->range).bytes;
        request(plan, tested, VV_MAX(exact, plan->lanes[tested].natural_width));
    }
    VV_FOR_EACH (entry, body->uses) {
        const VvMemoryUse *use = *entry;
        if (vv_is_fixed_store(use))
            request_last(plan, use->value);
        else if (use->group)
            request(plan, use->value, use->bytes);
        else if (use->is_store)
            request_scalars(plan, use->value, use->bytes);
        if (use->group && use->when != VV_ALWAYS)
            request(plan, use->when, use->bytes);
        else if (use->is_store && use->when != VV_ALWAYS)
            request_scalars(plan, use->when, 8);
        // In a cycle, what is carried is typed after what it is given.
        if (vv_node(body, use->node)->recurrence)
            request(plan, vv_node(body, use->node)->carried_from, use->bytes);
    }
    VV_FOR_EACH (accumulator, plan->accumulators)
        VV_FOR_EACH (addend, accumulator->addends)
            for (uint32_t side = 0; side < 2 && addend->operands[side]; side++)
                for (uint32_t k = 0; k < addend->size; k++)
                    request(plan, addend->operands[side][k], vv_addend_width(accumulator, addend));
    for (VvRef input = 0; input < body->source->input_count; input++)
        if (vv_node(body, input)->carry_distance)
            request_last(plan, body->next[input]);
}

static void type_carried(VvPlan *plan, const VvNode *node, VvLanes *lanes) {
    if (lanes->needs_last || lanes->has_scalar_users)
        request_scalars(plan, node->carried_from, 8);
    if (!lanes->widest_request)
        return;
    uint8_t width = VV_MIN(lanes->widest_request, vv_range_type(node->range).bytes);
    width = node->carry_distance > 1 ? (uint8_t)node->use->bytes : width;
    lanes->recipe = by(VV_BY_CARRY, VV_VEC_SHUFFLE, width, node->carried_from, VV_NONE);
    request(plan, node->carried_from, width);
}

static void type_as_scalars(VvPlan *plan, VvRef ref) {
    const VvNode *node = vv_node(&plan->body, ref);
    const VvOp *op = vv_body_op(&plan->body, ref);
    plan->lanes[ref].recipe = (VvRecipe){.method = VV_BY_SCALARS};
    if (node->carry_distance)
        request_scalars(plan, node->carried_from, 8);
    for (uint32_t k = 0; k < op->arg_count; k++)
        if (node->is_quiet)
            request_in_scalars(plan, op->args[k]);
        else
            request_scalars(plan, op->args[k], 8);
}

// A value that leaves the step is taken from its last lane if that is whole, and is otherwise computed again.
static void type_last(VvPlan *plan, VvRef ref, VvLanes *lanes) {
    const VvOp *op = vv_body_op(&plan->body, ref);
    uint8_t exact = vv_range_type(range_of(plan, ref)).bytes;
    const VvMemoryUse *load = vv_node(&plan->body, ref)->use;
    if (load && vv_has_pattern(load)) {
        request(plan, ref, load->bytes);
        return;
    }
    // A scalar load is cheaper than taking a lane out.
    lanes->recomputes_last = lanes->widest_request < exact || load;
    for (uint32_t k = 0; k < op->arg_count && lanes->recomputes_last; k++) {
        if (load)
            request_scalars(plan, op->args[k], 8);
        else
            request_last(plan, op->args[k]);
    }
}

static VvRecipe load_recipe(VvPlan *plan, const VvMemoryUse *use) {
    if (use->when == VV_ALWAYS || vv_has_known_page(use))
        return (VvRecipe){.method = VV_BY_LOAD, .width = (uint8_t)use->bytes, .count = VV_NONE};
    if (vv_can_mask_load(plan, use))
        return by(VV_BY_LOAD, VV_VEC_MASKED_LOAD, use->bytes, use->when, VV_NONE);
    return (VvRecipe){.method = VV_BY_SCALARS};
}

static void type_node(VvPlan *plan, VvRef ref, VvLanes *lanes) {
    const VvNode *node = vv_node(&plan->body, ref);
    if (vv_is_in_scalar_cycle(plan, ref)) {
        type_as_scalars(plan, ref);
        return;
    }
    for (uint32_t k = 0; lanes->is_also_scalar && k < vv_body_op(&plan->body, ref)->arg_count; k++)
        request_in_scalars(plan, vv_body_op(&plan->body, ref)->args[k]);
    if (node->recurrence && vv_cycle_recipe(plan, ref, &lanes->recipe)) {
        for (uint32_t k = 0; k < lanes->recipe.operand_count; k++)
            request(plan, lanes->recipe.operands[k], lanes->recipe.operand_width);
        return;
    }
    if (node->carry_distance) {
        type_carried(plan, node, lanes);
        return;
    }
    if (lanes->needs_last)
        type_last(plan, ref, lanes);
    if (!lanes->widest_request)
        return;
    if (!node->use)
        lanes->recipe = vv_choose_recipe(plan, ref, lanes->widest_request);
    else if (vv_is_strided(node->use))
        lanes->recipe = load_recipe(plan, node->use);
    else if (vv_has_pattern(node->use))
        lanes->recipe = vv_irregular_load_recipe(node->use);
    if (lanes->recipe.method == VV_BY_NOTHING || lanes->recipe.method == VV_BY_SCALARS)
        type_as_scalars(plan, ref);
    for (uint32_t k = 0; k < lanes->recipe.operand_count; k++)
        request(plan, lanes->recipe.operands[k], lanes->recipe.operand_width);
    VvTuples tuples = lanes->recipe.tuples;
    for (uint32_t k = 0; k < (uint32_t)tuples.count * tuples.size; k++)
        request(plan, tuples.nodes[k], lanes->recipe.width / tuples.size);
}

void vv_type_lanes(VvPlan *plan) {
    VvLanes *lanes = plan->lanes = VV_NEW(plan->body.arena, VvLanes, plan->graph.node_count);
    VV_FOR_EACH (ref, plan->order.nodes)
        if (lanes_of(plan, *ref))
            find_natural_width(plan, *ref, &plan->lanes[*ref]);
    vv_plan_accumulators(plan);
    request_for_roots(plan);
    for (uint32_t rank = plan->order.nodes.count; rank-- > 0;) {
        VvRef ref = plan->order.nodes.items[rank];
        if (vv_node(&plan->body, ref)->is_affine)
            lanes[ref].recipe.method = VV_BY_RAMP;
        else
            type_node(plan, ref, &lanes[ref]);
    }
}

static bool assume(VvPlan *plan, VvVariable *variables, VvRef input, VvIntType type) {
    if (input >= plan->body.source->input_count || type.bytes == 8 || variables[input].assumed_type.bytes ||
        variables[input].assumed_value || variables[input].is_quieted_late || variables[input].step != 0 ||
        plan->body.assumed_bits[input] || vv_body_op(&plan->body, input)->type.kind != VV_KIND_INT)
        return false;
    variables[input].assumed_type = type;
    return true;
}

// The operands of a 64-bit operation: an invariant is assumed to be like the narrow data that it meets.
static bool assume_like_other(VvPlan *plan, VvVariable *variables, const VvRecipe *recipe) {
    for (uint32_t k = 0; k < 2 && recipe->operand_count == 2 && recipe->operand_width == 8; k++) {
        VvRef other = recipe->operands[!k];
        VvIntType type = vv_range_type(range_of(plan, other));
        if (recipe->opcode == VV_VEC_INT_MUL && type.bytes <= 4)
            type = (VvIntType){4, type.bytes < 4 || type.is_signed};
        if (vv_is_uniform(vv_node(&plan->body, recipe->operands[k])) && lanes_of(plan, other) &&
            assume(plan, variables, recipe->operands[k], type))
            return true;
    }
    return false;
}

static bool is_bitwise(const VvRecipe *recipe) {
    return recipe->method == VV_BY_OP &&
           (recipe->opcode == VV_VEC_INT_XOR || recipe->opcode == VV_VEC_INT_OR ||
            recipe->opcode == VV_VEC_INT_AND);
}

bool vv_assume_narrow_inputs(VvPlan *plan, VvVariable *variables) {
    bool assumed = false;
    VV_FOR_EACH (ref, plan->order.nodes) {
        const VvRecipe *recipe = &plan->lanes[*ref].recipe;
        if (plan->order.places[*ref].cycle_end && *ref < plan->body.source->input_count) {
            VvRef next = plan->body.next[*ref];
            variables[*ref].is_quieted_late = vv_before_quieting(&plan->body, next) != next;
            assumed |=
                variables[*ref].is_quieted_late || assume(plan, variables, *ref, vv_cycle_type(plan, *ref));
        }
        if (recipe->method == VV_BY_CARRY) {
            VvIntType type = vv_range_type(range_of(plan, recipe->operands[0]));
            assumed |= type.bytes < recipe->width && assume(plan, variables, *ref, type);
        } else if (recipe->is_mask || (recipe->method == VV_BY_OP && recipe->opcode == VV_VEC_INT_MUL)) {
            assumed |= assume_like_other(plan, variables, recipe);
        }
        for (uint32_t k = 0; k < recipe->operand_count && recipe->is_mask; k++)
            if (lanes_of(plan, recipe->operands[k]) && is_bitwise(&plan->lanes[recipe->operands[k]].recipe))
                assumed |= assume_like_other(plan, variables, &plan->lanes[recipe->operands[k]].recipe);
    }
    return assumed;
}
