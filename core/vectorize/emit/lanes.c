// Moving lanes between registers, and changing their width.
#include "vectorize/emit/step.h"

#include <assert.h>

_Static_assert(2 * VV_MAX_VECTOR_BYTES - 1 <= INT8_MAX, "a lane number of a shuffle is an int8_t");

VvPackValue vv_new_value(VvStep *step, uint32_t members, uint32_t width) {
    uint32_t total = step->factor * members;
    uint32_t lanes = vv_vector_bytes(step->w.plan->body.target) / width;
    while (total % lanes != 0)
        lanes /= 2;
    return (VvPackValue){VV_NEW(step->w.out.b.arena, VvRef, total / lanes), total / lanes, lanes, width};
}

uint32_t vv_iteration_at(const VvStep *step, uint32_t lane, uint32_t members) {
    return step->w.plan->is_descending ? step->factor - 1 - lane / members : lane / members;
}

VvLaneSource vv_lane_of(const VvStep *step, VvPackValue value, uint32_t iteration, uint32_t member) {
    uint32_t members = value.count * value.lanes / step->factor;
    uint32_t lane = vv_iteration_at(step, iteration, 1) * members + member;
    return (VvLaneSource){value.registers[lane / value.lanes], lane % value.lanes};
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

static VvRef extend_lanes(VvNumbering *out, VvRef vector, uint32_t lanes, uint32_t width, bool is_signed) {
    if (vv_number_type(out, vector).lane_bytes == width)
        return vector;
    return vv_number(out, &(VvOp){.opcode = is_signed ? VV_VEC_INT_SIGNEXT : VV_VEC_INT_ZEROEXT,
                                  .type = vv_vector_type(VV_KIND_INT, width, lanes),
                                  .arg_count = 1,
                                  .args = &vector,
                                  .imm = {width}});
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

VvRef vv_gather_lanes(VvNumbering *out, VvLaneSource *sources, uint32_t count) {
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

static VvRef as_lanes(VvNumbering *out, VvRef vector, uint32_t width) {
    VvType type = vv_vector_type(VV_KIND_INT, width, vv_type_bytes(vv_number_type(out, vector)) / width);
    return vv_number_typed(out, VV_VEC_BITCAST, type, vector, VV_NONE, VV_NONE);
}

/* Keeps the low half of each lane of two full registers, as vec_int_narrow_sat does of lanes that fit: each
 * block of the result has that block of x, then of y. With two blocks of two 64-bit lanes, seen as 32-bit
 * ones:
 *
 *     x = a . b . | c . d .     y = e . f . | g . h .     gives     a b e f | c d g h */
static VvRef take_low_halves(VvStep *step, VvRef x, VvRef y) {
    VvNumbering *out = &step->w.out;
    VvType from = vv_type_of(step, x);
    uint32_t count = 2u * from.lanes;
    uint32_t run = step->w.plan->body.target->block_bytes / from.lane_bytes; // lanes from one block
    int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < from.lanes; k++) {
        uint32_t to = k / run * 2 * run + k % run;
        lanes[to] = (int8_t)(2 * k);
        lanes[to + run] = (int8_t)(2 * k + count);
    }
    x = as_lanes(out, x, from.lane_bytes / 2u);
    return vv_shuffle(out, x, as_lanes(out, y, from.lane_bytes / 2u), lanes, count);
}

// In the example above, `a b e f | c d g h` is four runs of two lanes, taken in the order 0, 2, 1, 3.
VvRef vv_restore_order(VvStep *step, VvRef vector, uint32_t merged) {
    VvType type = vv_type_of(step, vector);
    uint32_t blocks = vv_type_bytes(type) / step->w.plan->body.target->block_bytes;
    uint32_t run = type.lanes / (blocks * merged);
    int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < type.lanes; k++) {
        uint32_t source = k / run / blocks;
        uint32_t block = k / run % blocks;
        lanes[k] = (int8_t)((block * merged + source) * run + k % run);
    }
    return vv_shuffle(&step->w.out, vector, vector, lanes, type.lanes);
}

// Halves pairs of registers until one is left. Where the target narrows with saturation, that is used, and
// lanes that might not fit are masked first.
static VvRef narrow(VvStep *step, const VvRef *registers, uint32_t merged, VvPackValue to, VvRange range) {
    VvNumbering *out = &step->w.out;
    VvRef *work = vv_arena_copy(out->b.arena, registers, merged, sizeof *registers);
    bool is_signed = vv_range_fits(range, to.width, true);
    bool fits = is_signed || vv_range_fits(range, to.width, false);
    VvOpcode narrowing = is_signed ? VV_VEC_INT_NARROW_SAT : VV_VEC_UINT_NARROW_SAT;
    for (uint32_t count = merged; count > 1; count /= 2) {
        VvType type = vv_type_of(step, work[0]);
        VvType halved = vv_vector_type(VV_KIND_INT, type.lane_bytes / 2u, 2u * type.lanes);
        bool saturates = vv_is_legal(step->w.plan->body.target, narrowing, type.lane_bytes);
        if (saturates && !fits) {
            VvRef mask = vv_splat_int(out, type, vv_range_of_type(to.width, false).high);
            for (uint32_t k = 0; k < count; k++)
                work[k] = vv_number2(out, VV_VEC_INT_AND, work[k], mask);
            fits = true;
        }
        for (size_t k = 0; k < count; k += 2)
            work[k / 2] = saturates ? vv_number_typed(out, narrowing, halved, work[k], work[k + 1], VV_NONE)
                                    : take_low_halves(step, work[k], work[k + 1]);
    }
    VvRef whole = merged > 1 ? vv_restore_order(step, work[0], merged) : work[0];
    return extend_lanes(out, whole, to.lanes, to.width, true);
}

VvPackValue vv_resize(VvStep *step, VvPackValue value, uint32_t members, uint32_t width, VvRange range) {
    if (width == value.width)
        return value;
    VvNumbering *out = &step->w.out;
    VvPackValue result = vv_new_value(step, members, width);
    bool is_signed = vv_range_fits(range, value.width, true);
    assert(width < value.width || is_signed || vv_range_fits(range, value.width, false));
    for (uint32_t k = 0; k < result.count; k++) {
        uint32_t first = k * result.lanes;
        const VvRef *from = &value.registers[first / value.lanes];
        if (width < value.width) {
            result.registers[k] = narrow(step, from, result.lanes / value.lanes, result, range);
        } else {
            VvRef piece = vv_take_lanes(out, *from, first % value.lanes, result.lanes);
            result.registers[k] = extend_lanes(out, piece, result.lanes, width, is_signed);
        }
    }
    return result;
}
