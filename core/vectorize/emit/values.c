// The registers of each pack, by its recipe.
#include "vectorize/emit/recur.h"

#include <assert.h>

static const VvRange MASK_RANGE = {-1, 0};

static VvPackValue *stored_value(const VvStep *step, const VvPack *pack, uint32_t copy) {
    return &step->values[copy * step->w.plan->packs.count + pack->id];
}

static VvType value_type(VvStep *step, VvPackValue value, VvRef node) {
    bool is_float = vv_is_float_node(&step->w.plan->body, node) && value.width == 8;
    return vv_vector_type(is_float ? VV_KIND_FLOAT : VV_KIND_INT, value.width, value.lanes);
}

static VvRef build(VvNumbering *out, VvType type, VvRef *scalars) {
    for (uint32_t k = 1; k < type.lanes; k++)
        if (scalars[k] != scalars[0])
            return vv_number(out, &(VvOp){VV_VEC_BUILD, type, .arg_count = type.lanes, .args = scalars});
    return vv_splat(out, type, scalars[0]);
}

// A float's scalar is taken whole, so only its bits can go into narrower lanes.
static VvRef for_lane(VvStep *step, VvRef scalar, uint32_t width) {
    bool is_cut_float = width < 8 && vv_type_of(step, scalar).kind == VV_KIND_FLOAT;
    return is_cut_float ? vv_number2(&step->w.out, VV_FLOAT_TO_BITS, scalar, VV_NONE) : scalar;
}

static VvPackValue ramp(VvStep *step, const VvPack *pack, uint32_t copy, uint32_t width) {
    VvNumbering *out = &step->w.out;
    VvPackValue value = vv_new_value(step, pack->size, width);
    VvType type = value_type(step, value, pack->members[0]);
    if (pack->size == 1 && vv_node(&step->w.plan->body, pack->members[0])->step == 0) {
        VvRef scalar = for_lane(step, vv_write_node(&step->w, pack->members[0]), width);
        VvRef splat = vv_splat(out, type, scalar);
        for (uint32_t r = 0; r < value.count; r++)
            value.registers[r] = splat;
        return value;
    }
    for (uint32_t r = 0; r < value.count; r++) {
        VvRef firsts[VV_MAX_VECTOR_BYTES] = {0};
        VvRef offsets[VV_MAX_VECTOR_BYTES] = {0};
        bool moves = false;
        for (uint32_t k = 0; k < value.lanes; k++) {
            uint32_t lane = r * value.lanes + k;
            VvRef member = pack->members[lane % pack->size];
            int64_t iteration = (int64_t)copy * step->factor + vv_iteration_at(step, lane, pack->size);
            int64_t by = vv_node(&step->w.plan->body, member)->step;
            firsts[k] = for_lane(step, vv_write_node(&step->w, member), width);
            offsets[k] = vv_number_int(out, vv_wrap_mul(by, iteration));
            moves |= by != 0;
        }
        value.registers[r] = build(out, type, firsts);
        if (moves)
            value.registers[r] =
                vv_number2(out, VV_VEC_INT_ADD, value.registers[r], build(out, type, offsets));
    }
    return value;
}

static VvPackValue from_scalars(VvStep *step, const VvPack *pack, uint32_t copy, uint32_t width) {
    VvPackValue value = vv_new_value(step, 1, width);
    for (uint32_t r = 0; r < value.count; r++) {
        VvRef scalars[VV_MAX_VECTOR_BYTES] = {0};
        for (uint32_t k = 0; k < value.lanes; k++) {
            uint32_t iteration = copy * step->factor + vv_iteration_at(step, r * value.lanes + k, 1);
            scalars[k] = for_lane(step, vv_value_in_iteration(step, pack->members[0], iteration), width);
        }
        value.registers[r] = build(&step->w.out, value_type(step, value, pack->members[0]), scalars);
    }
    return value;
}

static VvPackValue each_with(VvStep *step, VvPackValue value, VvOpcode opcode, int64_t constant,
                             bool constant_first) {
    VvNumbering *out = &step->w.out;
    VvRef *registers = VV_NEW(out->b.arena, VvRef, value.count);
    VvRef splat = vv_splat_int(out, vv_type_of(step, value.registers[0]), constant);
    for (uint32_t r = 0; r < value.count; r++)
        registers[r] = constant_first ? vv_number2(out, opcode, splat, value.registers[r])
                                      : vv_number2(out, opcode, value.registers[r], splat);
    value.registers = registers;
    return value;
}

// For any pack but a merged one.
static VvPackValue own_lanes(VvStep *step, const VvPack *pack, uint32_t copy, uint32_t width) {
    if (pack->recipe.method == VV_BY_RAMP)
        return ramp(step, pack, copy, width);
    if (pack->recipe.method == VV_BY_SCALARS)
        return from_scalars(step, pack, copy, width);
    VvPackValue value = *stored_value(step, pack, copy);
    assert(value.registers);
    if (!pack->recipe.is_mask)
        return vv_resize(step, value, pack->size, width, pack->range);
    value = vv_resize(step, value, pack->size, width, MASK_RANGE);
    // From a mask to 0 or 1.
    return each_with(step, value, pack->recipe.is_inverted ? VV_VEC_INT_ADD : VV_VEC_INT_AND, 1, false);
}

static VvPackValue merge(VvStep *step, const VvPack *pack, uint32_t copy, uint32_t width) {
    assert(pack->size > 1);
    VvPackValue *members = VV_NEW(step->w.out.b.arena, VvPackValue, pack->size);
    for (uint32_t k = 0; k < pack->size; k++)
        members[k] = own_lanes(step, pack->operands[k], copy, width);
    VvPackValue value = vv_new_value(step, pack->size, width);
    for (uint32_t r = 0; r < value.count; r++) {
        VvLaneSource sources[VV_MAX_VECTOR_BYTES] = {{0}};
        for (uint32_t k = 0; k < value.lanes; k++) {
            uint32_t lane = r * value.lanes + k;
            sources[k] =
                vv_lane_of(step, members[lane % pack->size], vv_iteration_at(step, lane, pack->size), 0);
        }
        value.registers[r] = vv_gather_lanes(&step->w.out, sources, value.lanes);
    }
    return value;
}

VvPackValue vv_lanes_of(VvStep *step, const VvPack *pack, uint32_t copy, uint32_t width) {
    return pack->recipe.method == VV_BY_MERGING ? merge(step, pack, copy, width)
                                                : own_lanes(step, pack, copy, width);
}

VvPackValue vv_mask_of(VvStep *step, const VvPack *pack, uint32_t copy, uint32_t width) {
    if (pack->recipe.is_mask)
        return vv_resize(step, *stored_value(step, pack, copy), pack->size, width, MASK_RANGE);
    return each_with(step, vv_lanes_of(step, pack, copy, width), VV_VEC_INT_SUB, 0, true);
}

VvPackValue vv_true_mask_of(VvStep *step, const VvPack *pack, uint32_t copy, uint32_t width) {
    if (!pack->recipe.is_inverted)
        return vv_mask_of(step, pack, copy, width);
    // It is turned where it takes the fewest registers.
    VvPackValue mask = vv_mask_of(step, pack, copy, VV_MIN(width, pack->recipe.width));
    return vv_resize(step, each_with(step, mask, VV_VEC_INT_XOR, -1, false), pack->size, width, MASK_RANGE);
}

static VvRef unpack_member(VvStep *step, const VvPack *pack, VvRef node, uint32_t iteration) {
    VvBody *body = &step->w.plan->body;
    uint32_t member = 0;
    while (pack->members[member] != node)
        member++;
    VvPackValue value = own_lanes(step, pack, iteration / step->factor, pack->recipe.width);
    VvLaneSource source = vv_lane_of(step, value, iteration % step->factor, member);
    VvNumbering *out = &step->w.out;
    VvRef scalar =
        vv_unpack(out, source.vector, source.lane, vv_is_float_node(body, node) ? VV_FLOAT : VV_INT);
    return vv_node(body, node)->range.low < 0 ? vv_number_extend(out, scalar, value.width, true) : scalar;
}

VvRef vv_value_in_iteration(VvStep *step, VvRef ref, uint32_t iteration) {
    VvPlan *plan = step->w.plan;
    const VvNode *node = vv_node(&plan->body, ref);
    while (node->carry_distance && iteration >= node->carry_distance) {
        iteration -= node->carry_distance;
        ref = node->carried_from;
        node = vv_node(&plan->body, ref);
    }
    if (node->is_affine || ref < plan->body.source->input_count) {
        VvRef first = vv_write_node(&step->w, ref);
        return node->step ? vv_number_plus(&step->w.out, first, vv_wrap_mul(node->step, iteration)) : first;
    }
    return step->scalars[ref] ? step->scalars[ref][iteration]
                              : unpack_member(step, vv_single_pack(plan, ref), ref, iteration);
}

VvRef vv_last_of(VvStep *step, VvRef ref) {
    const VvPlan *plan = step->w.plan;
    uint32_t last = vv_step_iterations(step) - 1;
    if (ref < plan->graph.node_count && plan->lanes[ref].recomputes_last)
        return step->last[ref];
    if (vv_method_of(plan, ref) == VV_BY_RECURRENCE && step->last[ref])
        return step->last[ref];
    if (!vv_has_own_lanes(vv_method_of(plan, ref)) || vv_method_of(plan, ref) == VV_BY_CARRY)
        return vv_value_in_iteration(step, ref, last);
    return unpack_member(step, plan->lanes[ref].pack, ref, last);
}

static VvPackValue carry(VvStep *step, const VvPack *pack, uint32_t copy) {
    VvRef node = pack->members[0];
    uint32_t distance = vv_node(&step->w.plan->body, node)->carry_distance;
    uint32_t width = pack->recipe.width;
    VvPackValue value = vv_new_value(step, 1, width);
    VvPackValue earlier = {0};
    uint32_t earlier_copy = UINT32_MAX;
    for (uint32_t r = 0; r < value.count; r++) {
        VvLaneSource sources[VV_MAX_VECTOR_BYTES] = {{0}};
        for (uint32_t k = 0; k < value.lanes; k++) {
            uint32_t iteration = copy * step->factor + vv_iteration_at(step, r * value.lanes + k, 1);
            if (iteration < distance && distance > 1) {
                sources[k] = vv_head_lane(step, node, iteration);
                continue;
            }
            if (iteration < distance) {
                VvRef head = for_lane(step, vv_value_in_iteration(step, node, iteration), width);
                VvRef splat = vv_splat(&step->w.out, value_type(step, value, node), head);
                // Seen as the end of a register before the first, every register is made by the same shuffle.
                sources[k] = (VvLaneSource){splat, value.lanes - 1 - k};
                continue;
            }
            iteration -= distance;
            if (iteration / step->factor != earlier_copy) {
                earlier_copy = iteration / step->factor;
                earlier = vv_lanes_of(step, pack->operands[0], earlier_copy, width);
            }
            sources[k] = vv_lane_of(step, earlier, iteration % step->factor, 0);
        }
        value.registers[r] = vv_gather_lanes(&step->w.out, sources, value.lanes);
    }
    return value;
}

// Choosing between a value and zero needs no blend.
static VvRef select_lanes(VvNumbering *out, VvRef mask, VvRef yes, VvRef no) {
    const VvOp *op = vv_op(out->b.trace, no);
    int64_t bits = 0;
    if ((op->opcode == VV_VEC_EXPAND_I || op->opcode == VV_VEC_EXPAND_F) &&
        vv_known_const(out->b.trace, op->args[0], &bits) && bits == 0)
        return vv_number2(out, VV_VEC_INT_AND, yes, mask);
    return vv_number_typed(out, VV_VEC_SELECT, vv_number_type(out, yes), mask, yes, no);
}

static VvRef apply(VvStep *step, const VvRecipe *recipe, VvOpcode opcode, const VvRef *operands) {
    VvNumbering *out = &step->w.out;
    VvRef x = operands[0];
    VvRef y = recipe->count == VV_NONE ? operands[1] : vv_write_node(&step->w, recipe->count);
    VvType type = vv_type_of(step, x);
    switch (recipe->method) {
    case VV_BY_EXPANSION: return recipe->expansion.write(out, operands);
    case VV_BY_SHIFT_PAIR: return vv_number2(out, opcode, vv_number2(out, VV_VEC_INT_LSHIFT, x, y), y);
    case VV_BY_SELECT: return select_lanes(out, x, y, operands[2]);
    case VV_BY_DISTANCE: {
        VvRef least = vv_number2(out, opcode == VV_VEC_INT_MAX ? VV_VEC_INT_MIN : VV_VEC_UINT_MIN, x, y);
        return vv_number2(out, VV_VEC_INT_SUB, vv_number2(out, opcode, x, y), least);
    }
    default: break;
    }
    // A vector's kind only says how to print it.
    if (vv_op_has(opcode, VV_ROUNDS | VV_ORDERS_FLOATS) || opcode == VV_VEC_FLOAT_NEG ||
        opcode == VV_VEC_FLOAT_ABS)
        type.kind = recipe->is_mask ? VV_KIND_INT : VV_KIND_FLOAT;
    return vv_number_typed(out, opcode, type, x, y, VV_NONE);
}

// Where the members' opcodes alternate, each lane is taken from the result of its own.
static VvRef apply_to_members(VvStep *step, const VvPack *pack, uint32_t first_lane, const VvRef *operands) {
    if (pack->size == 1)
        return apply(step, &pack->recipe, pack->recipe.opcode, operands);
    uint32_t count = vv_type_of(step, operands[0]).lanes;
    VvLaneSource sources[VV_MAX_VECTOR_BYTES] = {{0}};
    VvOpcode opcode = VV_UNMODELLED;
    VvRef result = VV_NONE;
    for (uint32_t k = 0; k < count; k++) {
        VvOpcode own = step->w.plan->lanes[pack->members[(first_lane + k) % pack->size]].recipe.opcode;
        if (k == 0 || own != opcode)
            result = apply(step, &pack->recipe, own, operands);
        opcode = own;
        sources[k] = (VvLaneSource){result, k};
    }
    return vv_gather_lanes(&step->w.out, sources, count);
}

// Lanes change size here, so a register of the result comes from a piece of one, or from two.
static VvPackValue convert(VvStep *step, const VvPack *pack, VvPackValue from) {
    VvNumbering *out = &step->w.out;
    VvOpcode opcode = pack->recipe.opcode;
    VvPackValue value = vv_new_value(step, pack->size, pack->recipe.width);
    uint32_t piece = VV_MIN(from.lanes, value.lanes);
    VvType type =
        vv_vector_type(opcode == VV_VEC_FLOAT_TO_INT ? VV_KIND_INT : VV_KIND_FLOAT, value.width, piece);
    for (uint32_t r = 0; r < value.count; r++) {
        VvLaneSource sources[VV_MAX_VECTOR_BYTES] = {{0}};
        for (uint32_t first = 0; first < value.lanes; first += piece) {
            uint32_t lane = r * value.lanes + first;
            VvRef operand = vv_take_lanes(out, from.registers[lane / from.lanes], lane % from.lanes, piece);
            VvRef converted = vv_number_typed(out, opcode, type, operand, VV_NONE, VV_NONE);
            for (uint32_t k = 0; k < piece; k++)
                sources[first + k] = (VvLaneSource){converted, k};
        }
        value.registers[r] = vv_gather_lanes(out, sources, value.lanes);
    }
    return value;
}

// The operand's mask serves as it is if this one is read the other way round.
static VvPackValue negation(VvStep *step, const VvPack *pack, uint32_t copy) {
    VvPackValue mask = vv_mask_of(step, pack->operands[0], copy, pack->recipe.width);
    bool is_read_alike = pack->recipe.is_inverted == pack->operands[0]->recipe.is_inverted;
    return is_read_alike ? each_with(step, mask, VV_VEC_INT_XOR, -1, false) : mask;
}

static VvPackValue compute(VvStep *step, const VvPack *pack, uint32_t copy) {
    const VvRecipe *recipe = &pack->recipe;
    VvPackValue operands[VV_MAX_ARGS] = {{0}};
    for (uint32_t k = 0; k < recipe->operand_count; k++) {
        if (recipe->method == VV_BY_MASK_OP)
            operands[k] = vv_true_mask_of(step, pack->operands[k], copy, recipe->operand_width);
        else if (recipe->method == VV_BY_SELECT && k == 0)
            operands[k] = vv_mask_of(step, pack->operands[k], copy, recipe->operand_width);
        else
            operands[k] = vv_lanes_of(step, pack->operands[k], copy, recipe->operand_width);
    }
    // A select on an inverted mask has its arms, operands 1 and 2, exchanged.
    bool swaps_arms = recipe->method == VV_BY_SELECT && pack->operands[0]->recipe.is_inverted;
    if (recipe->method == VV_BY_COPY)
        return operands[0];
    if (vv_op_class(recipe->opcode) == VV_CLASS_CONVERT)
        return convert(step, pack, operands[0]);
    VvPackValue value = vv_new_value(step, pack->size, recipe->width);
    for (uint32_t r = 0; r < value.count; r++) {
        VvRef registers[VV_MAX_ARGS] = {VV_NONE, VV_NONE, VV_NONE};
        for (uint32_t k = 0; k < recipe->operand_count; k++)
            registers[swaps_arms && k ? 3 - k : k] = operands[k].registers[r];
        value.registers[r] = apply_to_members(step, pack, r * value.lanes, registers);
    }
    return value;
}

void vv_write_pack(VvStep *step, const VvPack *pack, uint32_t copy) {
    switch (pack->recipe.method) {
    case VV_BY_LOAD: *stored_value(step, pack, copy) = vv_write_loads(step, pack, copy); break;
    case VV_BY_LOOKUP: *stored_value(step, pack, copy) = vv_write_lookups(step, pack, copy); break;
    case VV_BY_PHASE: *stored_value(step, pack, copy) = vv_write_by_phase(step, pack, copy); break;
    case VV_BY_CARRY: *stored_value(step, pack, copy) = carry(step, pack, copy); break;
    case VV_BY_RECURRENCE: *stored_value(step, pack, copy) = vv_write_recurrence(step, pack, copy); break;
    case VV_BY_NEGATION: *stored_value(step, pack, copy) = negation(step, pack, copy); break;
    default: *stored_value(step, pack, copy) = compute(step, pack, copy); break;
    }
}
