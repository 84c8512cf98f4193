// The registers of each pack, by its recipe.
#include "vectorize/emit/active.h"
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

// Whether all its registers are the same, in any order of the lanes.
static bool repeats(VvStep *step, const VvPack *pack, VvPackValue value) {
    bool is_uniform = value.lanes % pack->size == 0 && vv_run_of(step, value) % pack->size == 0 &&
                      vv_block_lanes(step, value.width) % pack->size == 0;
    for (uint32_t k = 0; k < pack->size && is_uniform; k++)
        is_uniform = vv_node(&step->w.plan->body, pack->members[k])->step == 0;
    return is_uniform;
}

static VvPackValue ramp(VvStep *step, const VvPack *pack, uint32_t copy, uint32_t width, uint32_t run) {
    VvNumbering *out = &step->w.out;
    VvPackValue value = vv_with_run(step, vv_new_value(step, pack->size, width), run);
    VvType type = value_type(step, value, pack->members[0]);
    if (repeats(step, pack, value)) {
        VvRef scalars[VV_MAX_VECTOR_BYTES];
        for (uint32_t k = 0; k < value.lanes; k++)
            scalars[k] = k < pack->size ? for_lane(step, vv_write_node(&step->w, pack->members[k]), width)
                                        : scalars[k - pack->size];
        VvRef vector = build(out, type, scalars);
        for (uint32_t r = 0; r < value.count; r++)
            value.registers[r] = vector;
        return value;
    }
    for (uint32_t r = 0; r < value.count; r++) {
        VvRef firsts[VV_MAX_VECTOR_BYTES] = {0};
        VvRef offsets[VV_MAX_VECTOR_BYTES] = {0};
        bool moves = false;
        for (uint32_t k = 0; k < value.lanes; k++) {
            uint32_t lane = vv_lane_number(step, value, r, k);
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

static VvPackValue lanes_in_run(VvStep *step, const VvPack *pack, uint32_t copy, uint32_t width,
                                uint32_t run);

// Members are interleaved at their own width if that is narrower, and widened together.
static uint32_t merging_width(const VvPack *pack, uint32_t width) {
    uint32_t widest = vv_range_type(pack->range).bytes;
    for (uint32_t k = 0; k < pack->size && !pack->pieces; k++)
        widest = VV_MAX(widest, pack->operands[k]->recipe.width);
    return pack->pieces ? width : VV_MIN(width, widest);
}

static uint32_t easiest_run(VvStep *step, const VvPack *pack, uint32_t copy, uint32_t width);

// Members whose runs are shorter than a block would leave single lanes in the wrong one.
static uint32_t members_run(VvStep *step, const VvPack *pack, uint32_t copy, uint32_t width) {
    uint32_t run = vv_block_lanes(step, width);
    for (uint32_t k = 0; k < pack->size; k++)
        run = VV_MAX(run, easiest_run(step, pack->operands[k], copy, width));
    return run;
}

// The run in which its lanes of that width take the fewest shuffles, or 0 if any will do.
static uint32_t easiest_run(VvStep *step, const VvPack *pack, uint32_t copy, uint32_t width) {
    VvMethod method = pack->recipe.method;
    if (method == VV_BY_RAMP)
        return 0;
    if (method == VV_BY_BLENDING)
        return easiest_run(step, pack->operands[0], copy, width);
    if (method == VV_BY_MERGING && !pack->pieces) {
        uint32_t narrow = merging_width(pack, width);
        if (step->factor * narrow >= vv_vector_bytes(step->w.plan->body.target))
            return pack->size * members_run(step, pack, copy, narrow);
    }
    if (!vv_has_own_lanes(method))
        return vv_block_lanes(step, width);
    VvPackValue value = *stored_value(step, pack, copy);
    bool keeps_run = width <= value.width || value.run || step->w.plan->widens_in_blocks;
    return vv_has_blocks(step, value) && keeps_run ? vv_run_of(step, value) : vv_block_lanes(step, width);
}

static VvPackValue merge(VvStep *step, const VvPack *pack, uint32_t copy, uint32_t width) {
    assert(pack->size > 1);
    if (pack->pieces) {
        const VvPack *whole = pack->operands[0];
        return vv_split(step, pack, lanes_in_run(step, whole, copy, whole->recipe.width, 0), width);
    }
    uint32_t run = members_run(step, pack, copy, width);
    VvPackValue *members = VV_NEW(step->w.out.b.arena, VvPackValue, pack->size);
    for (uint32_t k = 0; k < pack->size; k++)
        members[k] = lanes_in_run(step, pack->operands[k], copy, width, run);
    return vv_interleave(step, members, pack->size);
}

static VvPackValue blend(VvStep *step, const VvPack *pack, uint32_t copy, uint32_t width) {
    uint32_t run = easiest_run(step, pack, copy, width);
    VvPackValue most = lanes_in_run(step, pack->operands[0], copy, width, run);
    VvPackValue odd = lanes_in_run(step, pack->operands[1], copy, width, run);
    VvPackValue value = vv_with_run(step, vv_new_value(step, pack->size, width), run);
    for (uint32_t r = 0; r < value.count; r++) {
        VvLaneSource sources[VV_MAX_VECTOR_BYTES] = {{0}};
        for (uint32_t k = 0; k < value.lanes; k++) {
            bool is_odd = vv_lane_number(step, value, r, k) % pack->size == pack->odd_member;
            sources[k] = (VvLaneSource){(is_odd ? odd : most).registers[r], k};
        }
        value.registers[r] = vv_gather_lanes(&step->w.out, sources, value.lanes);
    }
    return value;
}

static VvPackValue lanes_in_run(VvStep *step, const VvPack *pack, uint32_t copy, uint32_t width,
                                uint32_t run) {
    switch (pack->recipe.method) {
    case VV_BY_RAMP: return ramp(step, pack, copy, width, run);
    case VV_BY_SCALARS: return vv_reorder(step, from_scalars(step, pack, copy, width), run);
    case VV_BY_BLENDING: return vv_reorder(step, blend(step, pack, copy, width), run);
    case VV_BY_MERGING:
        return vv_resize_to_run(step, merge(step, pack, copy, merging_width(pack, width)), width, pack->range,
                                run);
    default: break;
    }
    VvPackValue value = *stored_value(step, pack, copy);
    assert(value.registers);
    if (!pack->recipe.is_mask)
        return vv_resize_to_run(step, value, width, pack->range, run);
    value = vv_resize_to_run(step, value, width, MASK_RANGE, run);
    // From a mask to 0 or 1.
    return vv_each_with(step, value, pack->recipe.is_inverted ? VV_VEC_INT_ADD : VV_VEC_INT_AND, 1, false);
}

static VvPackValue mask_in_run(VvStep *step, const VvPack *pack, uint32_t copy, uint32_t width,
                               uint32_t run) {
    if (pack->recipe.is_mask)
        return vv_resize_to_run(step, *stored_value(step, pack, copy), width, MASK_RANGE, run);
    VvOpcode opcode = vv_has_mask_registers(step->w.plan->body.target) ? VV_VEC_INT_NE : VV_VEC_INT_SUB;
    return vv_each_with(step, lanes_in_run(step, pack, copy, width, run), opcode, 0, true);
}

static VvPackValue true_mask_in_run(VvStep *step, const VvPack *pack, uint32_t copy, uint32_t width,
                                    uint32_t run) {
    if (!pack->recipe.is_inverted)
        return mask_in_run(step, pack, copy, width, run);
    // It is turned where it takes the fewest registers.
    uint32_t narrow = VV_MIN(width, pack->recipe.width);
    VvPackValue mask = mask_in_run(step, pack, copy, narrow, easiest_run(step, pack, copy, narrow));
    return vv_resize_to_run(step, vv_each_with(step, mask, VV_VEC_INT_XOR, -1, false), width, MASK_RANGE,
                            run);
}

VvPackValue vv_lanes_of(VvStep *step, const VvPack *pack, uint32_t copy, uint32_t width) {
    return lanes_in_run(step, pack, copy, width, 0);
}

VvPackValue vv_mask_of(VvStep *step, const VvPack *pack, uint32_t copy, uint32_t width) {
    return mask_in_run(step, pack, copy, width, 0);
}

VvPackValue vv_true_mask_of(VvStep *step, const VvPack *pack, uint32_t copy, uint32_t width) {
    return true_mask_in_run(step, pack, copy, width, 0);
}

// In a masked step, only the last active iteration can be asked for.
static VvRef unpack_member(VvStep *step, const VvPack *pack, VvRef node, uint32_t iteration) {
    VvBody *body = &step->w.plan->body;
    uint32_t member = 0;
    while (pack->members[member] != node)
        member++;
    uint32_t copy = iteration / step->factor;
    uint32_t width = pack->recipe.width;
    VvPackValue value = lanes_in_run(step, pack, copy, width, easiest_run(step, pack, copy, width));
    VvLaneSource source = step->is_masked ? (VvLaneSource){vv_last_active_lane(step, value, member), 0}
                                          : vv_lane_of(step, value, iteration % step->factor, member);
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
    if (step->is_masked && vv_node(&step->w.plan->body, ref)->is_affine)
        return vv_write_later(&step->w, ref, vv_write_node(&step->w, ref), vv_write_further(step));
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

// Choosing between a value and zero needs no blend, unless the mask would first have to become a vector.
static VvRef select_lanes(VvStep *step, VvRef mask, VvRef yes, VvRef no) {
    VvNumbering *out = &step->w.out;
    const VvOp *op = vv_op(out->b.trace, no);
    int64_t bits = 0;
    if ((op->opcode == VV_VEC_EXPAND_I || op->opcode == VV_VEC_EXPAND_F) &&
        vv_known_const(out->b.trace, op->args[0], &bits) && bits == 0 &&
        !vv_has_mask_registers(step->w.plan->body.target))
        return vv_number2(out, VV_VEC_INT_AND, yes, mask);
    return vv_number_typed(out, VV_VEC_SELECT, vv_number_type(out, yes), mask, yes, no);
}

static VvRef move_bytes(VvNumbering *out, const VvRecipe *recipe, VvRef x) {
    x = vv_as_lanes(out, x, 1);
    uint32_t count = vv_number_type(out, x).lanes;
    int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < count; k++) {
        int8_t from = recipe->bytes[k % recipe->width];
        lanes[k] = (int8_t)(from == VV_ZERO_LANE ? from : (int)(k - k % recipe->width) + from);
    }
    return vv_as_lanes(out, vv_shuffle(out, x, x, lanes, count), recipe->width);
}

static VvRef apply(VvStep *step, const VvRecipe *recipe, VvOpcode opcode, const VvRef *operands) {
    VvNumbering *out = &step->w.out;
    VvRef x = operands[0];
    VvRef y = recipe->count == VV_NONE ? operands[1] : vv_write_node(&step->w, recipe->count);
    VvType type = vv_type_of(step, x);
    switch (recipe->method) {
    case VV_BY_EXPANSION: return recipe->expansion.write(out, operands);
    case VV_BY_SHIFT_PAIR: return vv_number2(out, opcode, vv_number2(out, VV_VEC_INT_LSHIFT, x, y), y);
    case VV_BY_SELECT: return select_lanes(step, x, y, operands[2]);
    case VV_BY_SIGN_SELECT:
        x = vv_number2(out, VV_VEC_INT_LSHIFT, x, y);
        return vv_number_typed(out, opcode, vv_type_of(step, operands[1]), x, operands[1], operands[2]);
    case VV_BY_SCALING: return vv_write_scaling(out, recipe, x, y);
    case VV_BY_BYTES:
        x = move_bytes(out, recipe, x);
        return y == VV_NONE ? x : vv_number2(out, VV_VEC_INT_OR, x, y);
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

static bool alternates(const VvPlan *plan, const VvPack *pack) {
    for (uint32_t k = 1; k < pack->size; k++)
        if (plan->lanes[pack->members[k]].recipe.opcode != pack->recipe.opcode)
            return true;
    return false;
}

// Where the members' opcodes alternate, each lane is taken from the result of its own.
static VvRef apply_to_members(VvStep *step, const VvPack *pack, VvPackValue value, uint32_t r,
                              const VvRef *operands) {
    if (!alternates(step->w.plan, pack))
        return apply(step, &pack->recipe, pack->recipe.opcode, operands);
    uint32_t count = value.lanes;
    VvLaneSource sources[VV_MAX_VECTOR_BYTES] = {{0}};
    VvOpcode opcode = VV_UNMODELLED;
    VvRef result = VV_NONE;
    for (uint32_t k = 0; k < count; k++) {
        VvRef member = pack->members[vv_lane_number(step, value, r, k) % pack->size];
        VvOpcode own = step->w.plan->lanes[member].recipe.opcode;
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
    uint32_t width = pack->recipe.width;
    VvPackValue mask =
        mask_in_run(step, pack->operands[0], copy, width, easiest_run(step, pack->operands[0], copy, width));
    bool is_read_alike = pack->recipe.is_inverted == pack->operands[0]->recipe.is_inverted;
    return is_read_alike ? vv_each_with(step, mask, VV_VEC_INT_XOR, -1, false) : mask;
}

// Each lane of the result is made of one tuple of each of these packs, so a run must hold whole tuples.
static uint32_t run_of_tuples(VvStep *step, const VvPack *pack, uint32_t copy) {
    VvTuples tuples = pack->recipe.tuples;
    uint32_t width = pack->recipe.width / tuples.size;
    uint32_t run = 0;
    for (uint32_t k = 0; k < tuples.count; k++)
        run = VV_MAX(run, easiest_run(step, pack->operands[pack->recipe.operand_count + k], copy, width));
    return run && run % tuples.size == 0 ? run : vv_block_lanes(step, width);
}

static VvPackValue join(VvStep *step, const VvPack *pack, uint32_t copy) {
    const VvRecipe *recipe = &pack->recipe;
    uint32_t run = run_of_tuples(step, pack, copy);
    VvPackValue parts = lanes_in_run(step, pack->operands[0], copy, recipe->width / recipe->tuples.size, run);
    VvPackValue value =
        vv_with_run(step, vv_new_value(step, pack->size, recipe->width), run / recipe->tuples.size);
    for (uint32_t r = 0; r < value.count; r++)
        value.registers[r] = vv_as_lanes(&step->w.out, parts.registers[r], value.width);
    return value;
}

static VvPackValue dot(VvStep *step, const VvPack *pack, uint32_t copy) {
    VvNumbering *out = &step->w.out;
    const VvRecipe *recipe = &pack->recipe;
    uint32_t run = run_of_tuples(step, pack, copy);
    VvPackValue sum = lanes_in_run(step, pack->operands[0], copy, recipe->width, run / 2);
    bool is_zero = pack->operands[0]->range.low == 0 && pack->operands[0]->range.high == 0;
    VvType type = vv_vector_type(VV_KIND_INT, sum.width, sum.lanes);
    for (uint32_t k = 1; k < 1u + recipe->tuples.count; k += 2, is_zero = false) {
        VvPackValue x = lanes_in_run(step, pack->operands[k], copy, recipe->width / 2u, run);
        VvPackValue y = lanes_in_run(step, pack->operands[k + 1], copy, recipe->width / 2u, run);
        for (uint32_t r = 0; r < sum.count; r++) {
            VvRef pairs = vv_number_typed(out, recipe->opcode, type, x.registers[r], y.registers[r], VV_NONE);
            sum.registers[r] = is_zero ? pairs : vv_number2(out, VV_VEC_INT_ADD, pairs, sum.registers[r]);
        }
    }
    return sum;
}

static VvPackValue compute(VvStep *step, const VvPack *pack, uint32_t copy) {
    const VvRecipe *recipe = &pack->recipe;
    uint32_t width = recipe->operand_width;
    uint32_t run = 0;
    for (uint32_t k = 0; k < recipe->operand_count && vv_op_class(recipe->opcode) != VV_CLASS_CONVERT; k++)
        run = VV_MAX(run, easiest_run(step, pack->operands[k], copy, width));
    VvPackValue operands[VV_MAX_ARGS] = {{0}};
    for (uint32_t k = 0; k < recipe->operand_count; k++) {
        if (recipe->method == VV_BY_MASK_OP)
            operands[k] = true_mask_in_run(step, pack->operands[k], copy, width, run);
        else if (recipe->method == VV_BY_SELECT && k == 0)
            operands[k] = mask_in_run(step, pack->operands[k], copy, width, run);
        else
            operands[k] = lanes_in_run(step, pack->operands[k], copy, width, run);
    }
    if (recipe->method == VV_BY_SATURATION)
        return vv_saturate(step, operands[0],
                           (VvIntType){recipe->width, recipe->opcode == VV_VEC_INT_NARROW_SAT});
    // A select on an inverted mask has its arms, operands 1 and 2, exchanged.
    bool swaps_arms = recipe->method == VV_BY_SELECT && pack->operands[0]->recipe.is_inverted;
    if (recipe->method == VV_BY_COPY)
        return operands[0];
    if (vv_op_class(recipe->opcode) == VV_CLASS_CONVERT)
        return convert(step, pack, operands[0]);
    VvPackValue value = vv_with_run(step, vv_new_value(step, pack->size, recipe->width), run);
    for (uint32_t r = 0; r < value.count; r++) {
        VvRef registers[VV_MAX_ARGS] = {VV_NONE, VV_NONE, VV_NONE};
        for (uint32_t k = 0; k < recipe->operand_count; k++)
            registers[swaps_arms && k ? 3 - k : k] = operands[k].registers[r];
        value.registers[r] = apply_to_members(step, pack, value, r, registers);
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
    case VV_BY_JOINING: *stored_value(step, pack, copy) = join(step, pack, copy); break;
    case VV_BY_DOT: *stored_value(step, pack, copy) = dot(step, pack, copy); break;
    default: *stored_value(step, pack, copy) = compute(step, pack, copy); break;
    }
}
