// Moving lanes between registers.
#include "vectorize/emit/step.h"

#include <assert.h>

_Static_assert(2 * VV_MAX_VECTOR_BYTES - 1 <= INT8_MAX, "a lane number of a shuffle is an int8_t");

VvPackValue vv_new_value(VvStep *step, uint32_t members, uint32_t width) {
    uint32_t total = step->factor * members;
    uint32_t lanes = vv_vector_bytes(step->w.plan->body.target) / width;
    while (total % lanes != 0)
        lanes /= 2;
    return (VvPackValue){VV_NEW(step->w.out.b.arena, VvRef, total / lanes), total / lanes, lanes, width, 0};
}

uint32_t vv_iteration_at(const VvStep *step, uint32_t lane, uint32_t members) {
    return step->w.plan->is_descending ? step->factor - 1 - lane / members : lane / members;
}

static uint32_t block_count(const VvStep *step) {
    const VvTarget *target = step->w.plan->body.target;
    return vv_vector_bytes(target) / target->block_bytes;
}

bool vv_has_blocks(const VvStep *step, VvPackValue value) {
    return block_count(step) > 1 && value.lanes * value.width == vv_vector_bytes(step->w.plan->body.target);
}

VvPackValue vv_with_run(const VvStep *step, VvPackValue value, uint32_t run) {
    bool is_in_order = !vv_has_blocks(step, value) || run == vv_block_lanes(step, value.width);
    value.run = is_in_order ? 0 : run;
    return value;
}

uint32_t vv_lane_number(const VvStep *step, VvPackValue value, uint32_t r, uint32_t k) {
    if (!value.run)
        return r * value.lanes + k;
    uint32_t in_block = vv_block_lanes(step, value.width);
    uint32_t place = r * in_block + k % in_block;
    return (place / value.run * block_count(step) + k / in_block) * value.run + place % value.run;
}

static VvLaneSource numbered_lane(const VvStep *step, VvPackValue value, uint32_t number) {
    if (!value.run)
        return (VvLaneSource){value.registers[number / value.lanes], number % value.lanes};
    uint32_t in_block = vv_block_lanes(step, value.width);
    uint32_t turn = number / value.run;
    uint32_t place = turn / block_count(step) * value.run + number % value.run;
    return (VvLaneSource){value.registers[place / in_block],
                          turn % block_count(step) * in_block + place % in_block};
}

VvLaneSource vv_lane_of(const VvStep *step, VvPackValue value, uint32_t iteration, uint32_t member) {
    uint32_t members = value.count * value.lanes / step->factor;
    return numbered_lane(step, value, vv_iteration_at(step, iteration, 1) * members + member);
}

VvRef vv_unpack(VvNumbering *out, VvRef vector, uint32_t at, VvType type) {
    VvOp op = vv_unpack_op(type, &vector, at);
    return vv_number(out, &op);
}

static bool is_fresh_load(const VvNumbering *out, VvRef vector) {
    VvOpcode opcode = vv_op(out->b.trace, vector)->opcode;
    return vector > out->loads_valid_from && (opcode == VV_VEC_LOAD_I || opcode == VV_VEC_LOAD_F);
}

VvRef vv_take_lanes(VvNumbering *out, VvRef vector, uint32_t at, uint32_t count) {
    VvOp op = *vv_op(out->b.trace, vector);
    if (count == op.type.lanes)
        return vector;
    op.type.lanes = (uint8_t)count;
    if (!is_fresh_load(out, vector))
        return vv_unpack(out, vector, at, op.type);
    // A narrower load folds into the instruction that widens it, and needs no shuffle.
    op.imm[1] += (int64_t)at * op.type.lane_bytes;
    return vv_number(out, &op);
}

VvRef vv_shuffle(VvNumbering *out, VvRef x, VvRef y, const int8_t *lanes, uint32_t count) {
    VvType type = vv_number_type(out, x);
    bool is_identity = count == type.lanes;
    for (uint32_t k = 0; k < count && is_identity; k++)
        is_identity = lanes[k] == (int)k;
    if (is_identity)
        return x;
    VvRef args[] = {x, y};
    type.lanes = (uint8_t)count;
    return vv_number(out, &(VvOp){VV_VEC_SHUFFLE, type, .arg_count = 2, .args = args, .lanes = lanes});
}

VvRef vv_side_by_side(VvNumbering *out, VvRef low, VvRef high) {
    int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < VV_MAX_VECTOR_BYTES; k++)
        lanes[k] = (int8_t)k;
    return vv_shuffle(out, low, high, lanes, 2u * vv_number_type(out, low).lanes);
}

// Shuffles x and y so that each lane that comes from one of them is in its place, and updates `sources`.
static VvRef place_lanes(VvNumbering *out, VvLaneSource *sources, uint32_t count, VvRef x, VvRef y) {
    uint32_t width = vv_number_type(out, x).lanes;
    assert(width > 0);
    int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < count; k++) {
        uint32_t of_y = sources[k].vector == y ? width + sources[k].lane : k % width; // or any lane
        lanes[k] = (int8_t)(sources[k].vector == x ? sources[k].lane : of_y);
    }
    VvRef placed = vv_shuffle(out, x, y, lanes, count);
    for (uint32_t k = 0; k < count; k++)
        if (sources[k].vector == x || sources[k].vector == y)
            sources[k] = (VvLaneSource){placed, k};
    return placed;
}

static VvRef chain_shuffles(VvNumbering *out, VvLaneSource *sources, uint32_t count) {
    VvRef result = sources[0].vector;
    for (uint32_t k = 1; k < count; k++) {
        VvRef other = sources[k].vector;
        if (other == result)
            continue;
        if (!vv_types_match(vv_number_type(out, result), vv_number_type(out, other))) {
            result = place_lanes(out, sources, count, result, result);
            other = place_lanes(out, sources, count, other, other);
        }
        result = place_lanes(out, sources, count, result, other);
    }
    return place_lanes(out, sources, count, result, result);
}

static bool has_three_vectors(const VvLaneSource *sources, uint32_t count) {
    VvRef second = sources[0].vector;
    for (uint32_t k = 1; k < count; k++) {
        if (second == sources[0].vector)
            second = sources[k].vector;
        else if (sources[k].vector != second && sources[k].vector != sources[0].vector)
            return true;
    }
    return false;
}

// If no two of the lanes have the same place in different vectors, blends those, and shuffles once. Else
// VV_NONE.
static VvRef blend_then_shuffle(VvNumbering *out, const VvLaneSource *sources, uint32_t count) {
    VvLaneSource in_place[VV_MAX_VECTOR_BYTES];
    int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < count; k++)
        in_place[k] = (VvLaneSource){VV_NONE, k};
    for (uint32_t k = 0; k < count; k++) {
        VvRef *owner = &in_place[sources[k].lane].vector;
        if (vv_number_type(out, sources[k].vector).lanes != count ||
            (*owner != VV_NONE && *owner != sources[k].vector))
            return VV_NONE;
        *owner = sources[k].vector;
        lanes[k] = (int8_t)sources[k].lane;
    }
    for (uint32_t k = 0; k < count; k++)
        in_place[k].vector = in_place[k].vector == VV_NONE ? sources[0].vector : in_place[k].vector;
    VvRef blended = chain_shuffles(out, in_place, count);
    return vv_shuffle(out, blended, blended, lanes, count);
}

// A shuffle of bytes can clear the places of the other vectors' lanes, and then an OR does for a blend.
static VvRef shuffle_then_or(VvNumbering *out, VvLaneSource *sources, uint32_t count) {
    VvRef result = VV_NONE;
    for (uint32_t first = 0; first < count; first++) {
        VvRef vector = sources[first].vector;
        if (vector == VV_NONE)
            continue;
        int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
        for (uint32_t k = 0; k < count; k++) {
            lanes[k] = (int8_t)(sources[k].vector == vector ? (int)sources[k].lane : VV_ZERO_LANE);
            sources[k].vector = sources[k].vector == vector ? VV_NONE : sources[k].vector;
        }
        VvRef placed = vv_shuffle(out, vector, vector, lanes, count);
        result = result == VV_NONE ? placed : vv_number2(out, VV_VEC_INT_OR, result, placed);
    }
    return result;
}

VvRef vv_gather_lanes(VvNumbering *out, VvLaneSource *sources, uint32_t count) {
    if (!has_three_vectors(sources, count))
        return chain_shuffles(out, sources, count);
    VvRef blended = blend_then_shuffle(out, sources, count);
    if (blended != VV_NONE)
        return blended;
    return vv_number_type(out, sources[0].vector).lane_bytes < 4 ? shuffle_then_or(out, sources, count)
                                                                 : chain_shuffles(out, sources, count);
}

VvRef vv_as_lanes(VvNumbering *out, VvRef vector, uint32_t width) {
    const VvOp *op = vv_op(out->b.trace, vector);
    if (op->opcode == VV_VEC_BITCAST)
        vector = op->args[0];
    VvType from = vv_number_type(out, vector);
    VvType type = vv_vector_type(VV_KIND_INT, width, vv_type_bytes(from) / width);
    return from.lane_bytes == width ? vector
                                    : vv_number_typed(out, VV_VEC_BITCAST, type, vector, VV_NONE, VV_NONE);
}

VvRef vv_zip(VvStep *step, VvRef x, VvRef y, uint32_t unit, bool is_upper) {
    VvType type = vv_type_of(step, x);
    uint32_t in_block = vv_block_lanes(step, type.lane_bytes);
    int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < type.lanes; k++) {
        uint32_t turn = k % in_block / unit;
        uint32_t start = k - k % in_block + (is_upper ? in_block / 2 : 0);
        lanes[k] = (int8_t)(turn % 2 * type.lanes + start + turn / 2 * unit + k % unit);
    }
    return vv_shuffle(&step->w.out, x, y, lanes, type.lanes);
}

// Whole blocks of loads are loaded again, since one can be inserted straight from memory.
static void reload_blocks(VvStep *step, VvLaneSource *sources, uint32_t count, uint32_t in_block) {
    for (uint32_t k = 0; k < count; k += in_block)
        if (!is_fresh_load(&step->w.out, sources[k].vector))
            return;
    for (uint32_t first = 0; first < count; first += in_block) {
        VvRef block = vv_take_lanes(&step->w.out, sources[first].vector, sources[first].lane, in_block);
        for (uint32_t k = 0; k < in_block; k++)
            sources[first + k] = (VvLaneSource){block, k};
    }
}

VvPackValue vv_reorder(VvStep *step, VvPackValue value, uint32_t run) {
    VvPackValue result = vv_with_run(step, value, run);
    if (result.run == value.run)
        return value;
    uint32_t in_block = vv_block_lanes(step, value.width);
    result.registers = VV_NEW(step->w.out.b.arena, VvRef, value.count);
    for (uint32_t r = 0; r < value.count; r++) {
        VvLaneSource sources[VV_MAX_VECTOR_BYTES] = {{0}};
        for (uint32_t k = 0; k < value.lanes; k++)
            sources[k] = numbered_lane(step, value, vv_lane_number(step, result, r, k));
        if (value.run % in_block == 0 && result.run % in_block == 0)
            reload_blocks(step, sources, value.lanes, in_block);
        result.registers[r] = vv_gather_lanes(&step->w.out, sources, value.lanes);
    }
    return result;
}

VvPackValue vv_each_with(VvStep *step, VvPackValue value, VvOpcode opcode, int64_t constant,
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
