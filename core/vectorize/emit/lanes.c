// Moving lanes between registers, and changing their width.
#include "vectorize/emit/step.h"

#include <assert.h>

enum { BLOCK_BYTES = 16 }; // x86 narrows within each half of a register

static VvType type_of(const VvNumbering *out, VvRef ref) {
    return vv_op(out->b.trace, ref)->type;
}

VvType vv_type_of(const VvStep *step, VvRef ref) {
    return type_of(&step->w.out, ref);
}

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

VvRef vv_splat_int(VvNumbering *out, VvType type, int64_t value) {
    type.kind = VV_KIND_INT;
    return vv_number_typed(out, VV_VEC_EXPAND_I, type, vv_number_int(out, value), VV_NONE, VV_NONE);
}

static VvRef unpack(VvNumbering *out, VvRef vector, uint32_t at, uint32_t count, VvType type) {
    VvOpcode opcode = type.kind == VV_KIND_FLOAT ? VV_VEC_UNPACK_F : VV_VEC_UNPACK_I;
    return vv_number(
        out, &(VvOp){.opcode = opcode, .type = type, .arg_count = 1, .args = &vector, .imm = {at, count}});
}

static bool is_fresh_load(const VvNumbering *out, VvRef vector) {
    return vector > out->loads_valid_from &&
           vv_op_class(vv_op(out->b.trace, vector)->opcode) == VV_CLASS_LOAD;
}

VvRef vv_take_lanes(VvNumbering *out, VvRef vector, uint32_t at, uint32_t count) {
    VvOp op = *vv_op(out->b.trace, vector);
    if (count == op.type.lanes)
        return vector;
    op.type.lanes = (uint8_t)count;
    if (!is_fresh_load(out, vector))
        return unpack(out, vector, at, count, op.type);
    // A narrower load folds into the instruction that widens it, and needs no shuffle.
    op.imm[1] += (int64_t)at * op.type.lane_bytes;
    return vv_number(out, &op);
}

VvRef vv_take_scalar(VvNumbering *out, VvRef vector, uint32_t lane, VvType type) {
    return unpack(out, vector, lane, 1, type.kind == VV_KIND_FLOAT ? VV_FLOAT : VV_INT);
}

VvRef vv_shuffle(VvNumbering *out, VvRef x, VvRef y, const int8_t *lanes, uint32_t count) {
    VvType type = type_of(out, x);
    bool is_identity = count == type.lanes;
    for (uint32_t k = 0; k < count && is_identity; k++)
        is_identity = lanes[k] == (int)k;
    if (is_identity)
        return x;
    VvRef args[] = {x, y};
    type.lanes = (uint8_t)count;
    return vv_number(
        out, &(VvOp){.opcode = VV_VEC_SHUFFLE, .type = type, .arg_count = 2, .args = args, .lanes = lanes});
}

VvRef vv_extend_lanes(VvNumbering *out, VvRef vector, uint32_t lanes, uint32_t width, bool is_signed) {
    if (type_of(out, vector).lane_bytes == width)
        return vector;
    return vv_number(out, &(VvOp){.opcode = is_signed ? VV_VEC_INT_SIGNEXT : VV_VEC_INT_ZEROEXT,
                                  .type = vv_vector_type(VV_KIND_INT, width, lanes),
                                  .arg_count = 1,
                                  .args = &vector,
                                  .imm = {width}});
}

// Shuffles x and y so that each lane that comes from one of them is in its place, and updates `sources`.
static VvRef place_lanes(VvNumbering *out, VvLaneSource *sources, uint32_t count, VvRef x, VvRef y) {
    uint32_t width = type_of(out, x).lanes;
    int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < count; k++)
        lanes[k] = (int8_t)(sources[k].vector == x   ? sources[k].lane
                            : sources[k].vector == y ? width + sources[k].lane
                                                     : k % width);
    VvRef placed = vv_shuffle(out, x, y, lanes, count);
    for (uint32_t k = 0; k < count; k++)
        if (sources[k].vector == x || sources[k].vector == y)
            sources[k] = (VvLaneSource){placed, k};
    return placed;
}

VvRef vv_gather_lanes(VvNumbering *out, const VvLaneSource *wanted, uint32_t count) {
    VvLaneSource sources[VV_MAX_VECTOR_BYTES] = {{0}};
    for (uint32_t k = 0; k < count; k++)
        sources[k] = wanted[k];
    VvRef result = sources[0].vector;
    for (uint32_t k = 1; k < count; k++) {
        VvRef other = sources[k].vector;
        if (other == result)
            continue;
        if (!vv_types_match(type_of(out, result), type_of(out, other))) {
            result = place_lanes(out, sources, count, result, result);
            other = place_lanes(out, sources, count, other, other);
        }
        result = place_lanes(out, sources, count, result, other);
    }
    return place_lanes(out, sources, count, result, result);
}

static VvRef as_lanes(VvNumbering *out, VvRef vector, uint32_t width) {
    VvType type = vv_vector_type(VV_KIND_INT, width, vv_type_bytes(type_of(out, vector)) / width);
    return vv_number_typed(out, VV_VEC_BITCAST, type, vector, VV_NONE, VV_NONE);
}

// Halves the lanes of two full registers into one: each block holds that block of x, then of y.
static VvRef halve_pair(VvNumbering *out, VvRef x, VvRef y, VvOpcode narrowing) {
    VvType from = type_of(out, x);
    uint32_t count = 2u * from.lanes;
    if (from.lane_bytes < 8)
        return vv_number_typed(out, narrowing, vv_vector_type(VV_KIND_INT, from.lane_bytes / 2u, count), x, y,
                               VV_NONE);
    int8_t lanes[8] = {0};
    for (uint32_t k = 0; k < count; k++)
        lanes[k] = (int8_t)(k / 4 * 4 + k % 2 * 2 + (k & 2 ? count : 0));
    x = as_lanes(out, x, 4);
    return vv_shuffle(out, x, as_lanes(out, y, 4), lanes, count);
}

// After `merged` registers were halved into one, their blocks are interleaved; this puts them back in order.
static VvRef restore_order(VvNumbering *out, VvRef vector, uint32_t merged) {
    VvType type = type_of(out, vector);
    if (vv_type_bytes(type) == BLOCK_BYTES)
        return vector;
    uint32_t run = type.lanes / (2 * merged);
    int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < type.lanes; k++)
        lanes[k] = (int8_t)((k / run % 2 * merged + k / run / 2) * run + k % run);
    return vv_shuffle(out, vector, vector, lanes, type.lanes);
}

// x86 narrows only with saturation, so lanes that might not fit are masked first.
static VvRef narrow(VvNumbering *out, const VvRef *registers, uint32_t merged, VvPackValue to,
                    VvRange range) {
    VvRef work[8] = {0};
    for (uint32_t k = 0; k < merged; k++)
        work[k] = registers[k];
    bool is_signed = vv_range_fits(range, to.width, true);
    bool fits = is_signed || vv_range_fits(range, to.width, false);
    for (uint32_t count = merged; count > 1; count /= 2) {
        VvType type = type_of(out, work[0]);
        if (!fits && type.lane_bytes < 8) {
            VvRef mask = vv_splat_int(out, type, vv_range_of_type(to.width, false).high);
            for (uint32_t k = 0; k < count; k++)
                work[k] = vv_number2(out, VV_VEC_INT_AND, work[k], mask);
            fits = true;
        }
        for (size_t k = 0; k < count / 2; k++)
            work[k] = halve_pair(out, work[2 * k], work[2 * k + 1],
                                 is_signed ? VV_VEC_INT_NARROW_SAT : VV_VEC_UINT_NARROW_SAT);
    }
    return vv_extend_lanes(out, merged > 1 ? restore_order(out, work[0], merged) : work[0], to.lanes,
                           to.width, true);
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
            result.registers[k] = narrow(out, from, result.lanes / value.lanes, result, range);
        } else {
            VvRef piece = vv_take_lanes(out, *from, first % value.lanes, result.lanes);
            result.registers[k] = vv_extend_lanes(out, piece, result.lanes, width, is_signed);
        }
    }
    return result;
}
