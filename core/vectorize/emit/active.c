#include "vectorize/emit/active.h"

#include "vectorize/emit/recur.h"

// One permutation takes a lane from so many registers.
enum { MOST_REGISTERS_FOR_LAST = 2 };
enum { MOST_ACTIVE_BITS = 64 }; // see vv_active_bits

// A load or a store that goes item by item would cost as much in a short step as in a whole one.
static bool is_maskable(VvPlan *plan, const VvMemoryUse *use) {
    const VvNode *node = vv_node(&plan->body, use->node);
    if (use->is_store)
        return use->cursor.is_set ? !use->cursor.stores_always : use->group || vv_is_fixed_store(use);
    if (use->pace)
        return false;
    // The first items of a carried load come from memory, and only the very first is sure to be active.
    if (node->carry_distance)
        return node->carry_distance == 1;
    return !plan->lanes[use->node].needs_last || node->is_affine || use->table ||
           (vv_is_strided(use) && use->when == VV_ALWAYS);
}

static bool has_last_lane(VvPlan *plan, VvRef ref) {
    const VvLanes *lanes = &plan->lanes[ref];
    const VvTarget *target = plan->body.target;
    if (!lanes->needs_last || lanes->recomputes_last || vv_node(&plan->body, ref)->is_affine)
        return true;
    const VvPack *pack = lanes->pack;
    return pack && vv_has_own_lanes(lanes->recipe.method) && lanes->recipe.method != VV_BY_CARRY &&
           vv_is_legal(target, VV_VEC_PERMUTE, pack->recipe.width) && (pack->size & (pack->size - 1)) == 0 &&
           plan->factor * pack->size * pack->recipe.width <=
               MOST_REGISTERS_FOR_LAST * vv_vector_bytes(target);
}

static bool is_in_plain_lanes(VvPlan *plan, VvRef ref) {
    const VvNode *node = vv_node(&plan->body, ref);
    if (node->recurrence)
        return node->recurrence->kind != VV_SCAN;
    return vv_method_of(plan, ref) != VV_BY_SCALARS && !plan->lanes[ref].is_also_scalar &&
           (node->is_affine || !plan->lanes[ref].has_scalar_users) && has_last_lane(plan, ref);
}

bool vv_may_mask_steps(VvPlan *plan) {
    if (!vv_has_mask_registers(plan->body.target) || plan->factor > MOST_ACTIVE_BITS)
        return false;
    VV_FOR_EACH (use, plan->body.uses)
        if (!is_maskable(plan, *use))
            return false;
    VV_FOR_EACH (ref, plan->order.nodes)
        if (!is_in_plain_lanes(plan, *ref))
            return false;
    VV_FOR_EACH (accumulator, plan->accumulators)
        if (accumulator->reduction->system)
            return false;
    return true;
}

// Lane k is active if iteration `iterations[k]` is. Lanes in the order of their iterations take their mask
// from an integer, which needs no vector port; any others compare.
static VvRef mask_of_iterations(VvStep *step, uint32_t width, uint32_t lanes, const int64_t *iterations) {
    VvNumbering *out = &step->w.out;
    VvType type = vv_vector_type(VV_KIND_INT, width, lanes);
    bool is_in_order = true;
    bool is_first = true;
    for (uint32_t k = 0; k < lanes; k++) {
        is_in_order &= iterations[k] == iterations[0] + k;
        is_first &= iterations[k] == 0;
    }
    if (is_first)
        return VV_NONE;
    if (!is_in_order)
        return vv_number2(out, VV_VEC_UINT_GT, vv_splat(out, type, step->count),
                          vv_constant_lanes(out, type, iterations));
    VvRef bits = vv_active_bits(step);
    bits = iterations[0] ? vv_number_with(out, VV_UINT_RSHIFT, bits, iterations[0]) : bits;
    return vv_number_typed(out, VV_VEC_MASK_OF_BITS, type, bits, VV_NONE, VV_NONE);
}

// A shift counts modulo 64, so this is right for a count of 64 too.
VvRef vv_active_bits(VvStep *step) {
    VvNumbering *out = &step->w.out;
    return vv_number2(out, VV_UINT_RSHIFT, vv_number_int(out, -1),
                      vv_number2(out, VV_INT_NEG, step->count, VV_NONE));
}

VvRef vv_active_lanes(VvStep *step, VvPackValue value, uint32_t r) {
    if (!step->is_masked)
        return VV_NONE;
    uint32_t members = value.count * value.lanes / step->factor;
    int64_t iterations[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < value.lanes; k++)
        iterations[k] = vv_iteration_at(step, vv_lane_number(step, value, r, k), members);
    return mask_of_iterations(step, value.width, value.lanes, iterations);
}

static VvPackValue filled(VvStep *step, VvPackValue value, bool with_ones) {
    if (!step->is_masked)
        return value;
    VvNumbering *out = &step->w.out;
    VvRef *registers = VV_NEW(out->b.arena, VvRef, value.count);
    for (uint32_t r = 0; r < value.count; r++) {
        VvRef active = vv_active_lanes(step, value, r);
        VvRef vector = registers[r] = value.registers[r];
        const VvOp *op = vv_op(out->b.trace, vector);
        if (active == VV_NONE || (!with_ones && op->opcode == VV_VEC_MASKED_LOAD && op->args[2] == active))
            continue;
        if (with_ones)
            active = vv_number2(out, VV_VEC_INT_XOR, active, vv_splat_int(out, vv_type_of(step, active), -1));
        registers[r] = vv_number2(out, with_ones ? VV_VEC_INT_OR : VV_VEC_INT_AND, vector, active);
    }
    value.registers = registers;
    return value;
}

VvPackValue vv_zeros_if_inactive(VvStep *step, VvPackValue value) {
    return filled(step, value, false);
}

VvPackValue vv_ones_if_inactive(VvStep *step, VvPackValue value) {
    return filled(step, value, true);
}

// The bytes that the access, and those that are made with it, cover in the first iteration.
static VvRange span_of(const VvStep *step, const VvMemoryUse *use) {
    if (!use->is_store)
        return step->w.plan->spans[use->node]->bytes;
    return (VvRange){use->offset, use->offset + (int64_t)vv_magnitude(use->array->stride)};
}

VvRef vv_mask_for_items(VvStep *step, const VvMemoryUse *use, int64_t offset, uint32_t lanes, VvRef mask) {
    if (!step->is_masked || use->array->stride == 0)
        return mask;
    VvNumbering *out = &step->w.out;
    VvRange span = span_of(step, use);
    int64_t stride = (int64_t)vv_magnitude(use->array->stride);
    int64_t iterations[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < lanes; k++, offset += use->bytes) {
        int64_t beyond = use->array->stride > 0 ? offset + use->bytes - span.high : span.low - offset;
        iterations[k] = (VV_MAX(beyond, 0) + stride - 1) / stride;
    }
    if (lanes == 1 && (mask == VV_NONE || !vv_is_vector(vv_type_of(step, mask))))
        return vv_condition_for_item(step, (uint32_t)iterations[0], mask);
    VvRef active = mask_of_iterations(step, use->bytes, lanes, iterations);
    if (active == VV_NONE || mask == VV_NONE)
        return active == VV_NONE ? mask : active;
    if (!vv_is_vector(vv_type_of(step, mask)))
        mask = vv_splat(out, vv_type_of(step, active),
                        vv_number2(out, VV_INT_NEG, vv_number2(out, VV_INT_IS_TRUE, mask, VV_NONE), VV_NONE));
    return vv_number2(out, VV_VEC_INT_AND, mask, active);
}

VvRef vv_condition_for_item(VvStep *step, uint32_t iteration, VvRef condition) {
    if (!step->is_masked || iteration == 0)
        return condition;
    VvNumbering *out = &step->w.out;
    VvRef is_active = vv_number_with(out, VV_INT_GT, step->count, iteration);
    if (condition == VV_NONE)
        return is_active;
    return vv_number2(out, VV_INT_AND, vv_number2(out, VV_INT_IS_TRUE, condition, VV_NONE), is_active);
}

VvRef vv_write_further(VvStep *step) {
    VvNumbering *out = &step->w.out;
    return step->is_masked ? vv_number_plus(out, step->count, -1)
                           : vv_number_int(out, vv_step_iterations(step) - 1);
}

VvRef vv_last_active_lane(VvStep *step, VvPackValue value, uint32_t member) {
    VvNumbering *out = &step->w.out;
    value = vv_reorder(step, value, 0);
    int64_t members = value.count * value.lanes / step->factor;
    VvRef place = step->w.plan->is_descending
                      ? vv_number2(out, VV_INT_SUB, vv_number_int(out, step->factor), step->count)
                      : vv_write_further(step);
    VvRef lane = vv_number_plus(out, vv_number_times(out, place, members), member);
    VvRef index = vv_splat(out, vv_vector_type(VV_KIND_INT, value.width, value.lanes), lane);
    return vv_number_typed(out, VV_VEC_PERMUTE, vv_type_of(step, value.registers[0]), index,
                           value.registers[0], value.registers[value.count - 1]);
}
