// Changing the width of lanes.
#include "vectorize/emit/step.h"

#include <assert.h>

static VvRef extend_lanes(VvNumbering *out, VvRef vector, uint32_t lanes, uint32_t width, bool is_signed) {
    if (vv_number_type(out, vector).lane_bytes == width)
        return vector;
    return vv_number(out, &(VvOp){.opcode = is_signed ? VV_VEC_INT_SIGNEXT : VV_VEC_INT_ZEROEXT,
                                  .type = vv_vector_type(VV_KIND_INT, width, lanes),
                                  .arg_count = 1,
                                  .args = &vector,
                                  .imm = {width}});
}

/* Keeps the low half of each lane of two full registers, much as vec_int_narrow_sat does of lanes that fit:
 * each block of the result has that block of x, then of y. With two blocks of two 64-bit lanes, seen as
 * 32-bit ones:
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
    x = vv_as_lanes(out, x, from.lane_bytes / 2u);
    return vv_shuffle(out, x, vv_as_lanes(out, y, from.lane_bytes / 2u), lanes, count);
}

static uint32_t members_of(const VvStep *step, VvPackValue value) {
    return value.count * value.lanes / step->factor;
}

// Whether two registers at a time can be narrowed into one. An even number of them are whole.
static bool can_halve(VvPackValue value, uint32_t width) {
    return value.width > width && value.count % 2 == 0;
}

// By a narrowing with saturation, or with VV_NO_TWIN by keeping the low halves.
static VvPackValue halve(VvStep *step, VvPackValue value, VvOpcode narrowing) {
    VvPackValue result = vv_new_value(step, members_of(step, value), value.width / 2);
    VvType type = vv_vector_type(VV_KIND_INT, result.width, result.lanes);
    for (size_t r = 0; r < result.count; r++) {
        const VvRef *pair = &value.registers[2 * r];
        result.registers[r] = narrowing == VV_NO_TWIN
                                  ? take_low_halves(step, pair[0], pair[1])
                                  : vv_number_typed(&step->w.out, narrowing, type, pair[0], pair[1], VV_NONE);
    }
    return vv_with_run(step, result, vv_run_of(step, value));
}

/* Each register was narrowed with saturation from `ratio` others, which take turns in its least blocks. Where
 * the target's blocks are larger, one shuffle sorts the lanes within those. */
static VvPackValue sort_narrowed(VvStep *step, VvPackValue value, uint32_t ratio) {
    uint32_t in_block = vv_block_lanes(step, value.width);
    uint32_t in_least = VV_LEAST_BLOCK_BYTES / value.width;
    if (ratio == 1 || in_block == in_least)
        return value;
    int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < value.lanes; k++) {
        uint32_t source = k % in_block / (in_block / ratio);
        uint32_t lane = k % (in_block / ratio);
        uint32_t turn = in_least / ratio;
        lanes[k] = (int8_t)(k - k % in_block + lane / turn * in_least + source * turn + lane % turn);
    }
    for (uint32_t r = 0; r < value.count; r++)
        value.registers[r] =
            vv_shuffle(&step->w.out, value.registers[r], value.registers[r], lanes, value.lanes);
    return value;
}

// For the registers that have no partner.
static VvPackValue cut_each(VvStep *step, VvPackValue value, uint32_t width) {
    if (value.width == width)
        return value;
    value = vv_reorder(step, value, 0);
    VvPackValue result = vv_new_value(step, members_of(step, value), width);
    for (uint32_t r = 0; r < result.count; r++)
        result.registers[r] = extend_lanes(&step->w.out, value.registers[r], result.lanes, width, true);
    return result;
}

// Lanes that were just shifted right have few bits left, whatever the range of the value that they stand for.
static VvRange range_after_shift(const VvStep *step, VvPackValue value, uint32_t width) {
    const VvTrace *trace = step->w.out.b.trace;
    const VvOp *op = vv_op(trace, value.registers[0]);
    int64_t count = 0;
    bool is_short = (op->opcode == VV_VEC_INT_RSHIFT || op->opcode == VV_VEC_UINT_RSHIFT) &&
                    vv_known_const(trace, op->args[1], &count) &&
                    (count & 63) >= 8 * (int64_t)(value.width - width);
    for (uint32_t r = 1; r < value.count && is_short; r++) {
        const VvOp *other = vv_op(trace, value.registers[r]);
        is_short = other->opcode == op->opcode && other->args[1] == op->args[1];
    }
    return is_short ? vv_range_of_type(width, op->opcode == VV_VEC_INT_RSHIFT) : VV_ANY_VALUE;
}

static bool is_mask_range(VvRange range) {
    return range.low == -1 && range.high == 0;
}

// In a mask register, lanes have no width. So masks are cut for nothing, and only have to be joined.
static VvPackValue narrow_masks(VvStep *step, VvPackValue value, uint32_t width) {
    VvNumbering *out = &step->w.out;
    VvPackValue result = vv_new_value(step, members_of(step, value), width);
    VvRef *parts = VV_NEW(out->b.arena, VvRef, value.count);
    for (uint32_t r = 0; r < value.count; r++)
        parts[r] = extend_lanes(out, value.registers[r], value.lanes, width, true);
    for (size_t count = value.count; count > result.count; count /= 2)
        for (size_t r = 0; r < count / 2; r++)
            parts[r] = vv_side_by_side(out, parts[2 * r], parts[2 * r + 1]);
    result.registers = parts;
    return result;
}

/* Unless one shuffle takes the low halves, a narrowing with saturation is used where the target has it, and
 * lanes that might not fit are masked first. */
static VvPackValue narrow(VvStep *step, VvPackValue value, uint32_t width, VvRange range) {
    const VvTarget *target = step->w.plan->body.target;
    if (is_mask_range(range) && vv_has_mask_registers(target) && !value.run)
        return narrow_masks(step, value, width);
    if (vv_range_type(range).bytes > width)
        range = range_after_shift(step, value, width);
    bool is_signed = vv_range_fits(range, width, true);
    bool fits = is_signed || vv_range_fits(range, width, false);
    VvOpcode narrowing = is_signed ? VV_VEC_INT_NARROW_SAT : VV_VEC_UINT_NARROW_SAT;
    uint32_t ratio = 1;
    while (can_halve(value, width)) {
        bool saturates = vv_is_legal(target, narrowing, value.width) &&
                         (ratio > 1 || !vv_shuffles_freely(target, value.width / 2));
        ratio *= saturates ? 2 : 1;
        if (saturates && !fits) {
            value = vv_each_with(step, value, VV_VEC_INT_AND, vv_range_of_type(width, false).high, false);
            fits = true;
        }
        value = halve(step, value, saturates ? narrowing : VV_NO_TWIN);
    }
    return cut_each(step, sort_narrowed(step, value, ratio), width);
}

VvPackValue vv_saturate(VvStep *step, VvPackValue value, VvIntType type) {
    uint32_t given = value.width;
    // Every narrowing reads its lanes as signed, so only the last may give unsigned ones.
    while (can_halve(value, type.bytes)) {
        bool is_signed = type.is_signed || value.width > 2u * type.bytes;
        value = halve(step, value, is_signed ? VV_VEC_INT_NARROW_SAT : VV_VEC_UINT_NARROW_SAT);
    }
    value = sort_narrowed(step, value, given / value.width);
    if (value.width == type.bytes)
        return value;
    VvRange bounds = vv_range_of_type(type.bytes, type.is_signed);
    value = vv_each_with(step, vv_each_with(step, value, VV_VEC_INT_MAX, bounds.low, false), VV_VEC_INT_MIN,
                         bounds.high, false);
    return cut_each(step, value, type.bytes);
}

// Each lane stays in its block. One with a sign goes to the top of its wider lane, and is shifted down.
static void widen_in_blocks(VvStep *step, VvPackValue value, VvPackValue result, VvRange range) {
    VvNumbering *out = &step->w.out;
    uint32_t ratio = result.width / value.width;
    uint32_t in_block = vv_block_lanes(step, value.width);
    for (uint32_t r = 0; r < result.count; r++) {
        int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
        for (uint32_t k = 0; k < value.lanes; k++) {
            uint32_t from = k - k % in_block + (r % ratio * in_block + k % in_block) / ratio;
            lanes[k] = (int8_t)(range.low < 0 || k % ratio == 0 ? (int)from : VV_ZERO_LANE);
        }
        VvRef source = value.registers[r / ratio];
        VvRef wide = vv_as_lanes(out, vv_shuffle(out, source, source, lanes, value.lanes), result.width);
        result.registers[r] =
            range.low >= 0 || is_mask_range(range)
                ? wide
                : vv_number_with(out, VV_VEC_INT_RSHIFT, wide, 8 * (int64_t)(result.width - value.width));
    }
}

static VvPackValue widen(VvStep *step, VvPackValue value, uint32_t width, VvRange range, uint32_t run) {
    bool is_signed = vv_range_fits(range, value.width, true);
    assert(is_signed || vv_range_fits(range, value.width, false));
    VvPackValue result = vv_new_value(step, members_of(step, value), width);
    VvPackValue wanted = vv_with_run(step, result, run);
    if (vv_has_blocks(step, value) && (wanted.run || value.run == vv_run_of(step, wanted)) &&
        (width < 8 || range.low >= 0)) {
        widen_in_blocks(step, vv_reorder(step, value, vv_run_of(step, wanted)), wanted, range);
        return wanted;
    }
    value = vv_reorder(step, value, 0);
    for (uint32_t r = 0; r < result.count; r++) {
        uint32_t first = r * result.lanes;
        VvRef piece = vv_take_lanes(&step->w.out, value.registers[first / value.lanes], first % value.lanes,
                                    result.lanes);
        result.registers[r] = extend_lanes(&step->w.out, piece, result.lanes, width, is_signed);
    }
    return result;
}

VvPackValue vv_resize_to_run(VvStep *step, VvPackValue value, uint32_t width, VvRange range, uint32_t run) {
    if (width != value.width)
        value =
            width < value.width ? narrow(step, value, width, range) : widen(step, value, width, range, run);
    return vv_reorder(step, value, run);
}

VvPackValue vv_resize(VvStep *step, VvPackValue value, uint32_t members, uint32_t width, VvRange range) {
    assert(members == members_of(step, value));
    return vv_resize_to_run(step, value, width, range, 0);
}
