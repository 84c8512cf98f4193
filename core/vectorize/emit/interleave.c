// Lanes of several values in turns, as the channels of pixels lie in memory.
#include "vectorize/emit/step.h"

/* An odd number of members has no factor in common with the lanes of a block, so a member's lanes all go to
 * different places in theirs. One shuffle of each member puts them there, and blends do the rest. */
static void interleave_odd(VvStep *step, const VvRef *members, size_t stride, uint32_t count, VvRef *result) {
    VvNumbering *out = &step->w.out;
    VvType type = vv_type_of(step, members[0]);
    uint32_t in_block = vv_block_lanes(step, type.lane_bytes);
    VvRef *placed = VV_NEW(out->b.arena, VvRef, count);
    for (uint32_t member = 0; member < count; member++) {
        int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
        for (uint32_t k = 0; k < type.lanes; k++)
            lanes[k - k % in_block + (k * count + member) % in_block] = (int8_t)k;
        placed[member] =
            vv_shuffle(out, members[member * stride], members[member * stride], lanes, type.lanes);
    }
    for (uint32_t r = 0; r < count; r++) {
        VvLaneSource sources[VV_MAX_VECTOR_BYTES] = {{0}};
        for (uint32_t k = 0; k < type.lanes; k++)
            sources[k] = (VvLaneSource){placed[(r * in_block + k % in_block) % count], k};
        result[r] = vv_gather_lanes(out, sources, type.lanes);
    }
}

// Interleaves each block of `count` registers, which are `stride` apart, into that block of as many.
static void interleave_blocks(VvStep *step, const VvRef *members, size_t stride, uint32_t count,
                              VvRef *result) {
    if (count % 2) {
        interleave_odd(step, members, stride, count, result);
        return;
    }
    VvRef *halves = VV_NEW(step->w.out.b.arena, VvRef, count);
    interleave_blocks(step, members, 2 * stride, count / 2, halves);
    interleave_blocks(step, members + stride, 2 * stride, count / 2, halves + count / 2);
    for (uint32_t r = 0; r < count; r++)
        result[r] = vv_zip(step, halves[r / 2], halves[count / 2 + r / 2], 1, r % 2);
}

static bool are_all_the_same(const VvPackValue *members, uint32_t count) {
    for (uint32_t k = 1; k < count; k++)
        if (members[k].registers[0] != members[0].registers[0])
            return false;
    return true;
}

static void interleave_by_lanes(VvStep *step, const VvPackValue *members, uint32_t count,
                                VvPackValue result) {
    for (uint32_t r = 0; r < result.count; r++) {
        VvLaneSource sources[VV_MAX_VECTOR_BYTES] = {{0}};
        for (uint32_t k = 0; k < result.lanes; k++) {
            uint32_t lane = vv_lane_number(step, result, r, k);
            sources[k] = vv_lane_of(step, members[lane % count], vv_iteration_at(step, lane, count), 0);
        }
        result.registers[r] = vv_gather_lanes(&step->w.out, sources, result.lanes);
    }
}

VvPackValue vv_interleave(VvStep *step, const VvPackValue *members, uint32_t count) {
    VvPackValue first = members[0];
    VvPackValue result = vv_new_value(step, count, first.width);
    if (vv_has_blocks(step, first))
        result = vv_with_run(step, result, count * vv_run_of(step, first));
    // Part of a register cannot be out of order, so it may have no more than one block.
    bool fills_blocks = vv_has_blocks(step, first) || first.lanes == vv_block_lanes(step, first.width);
    if (!fills_blocks || are_all_the_same(members, count)) {
        interleave_by_lanes(step, members, count, result);
        return result;
    }
    VvRef *column = VV_NEW(step->w.out.b.arena, VvRef, count);
    VvRef *made = VV_NEW(step->w.out.b.arena, VvRef, (size_t)count * first.count);
    for (uint32_t r = 0; r < first.count; r++) {
        for (uint32_t k = 0; k < count; k++)
            column[k] = members[k].registers[r];
        interleave_blocks(step, column, 1, count, made + (size_t)r * count);
    }
    // Members of one block each may add up to wider registers.
    for (uint32_t r = 0; r < result.count; r++) {
        VvLaneSource sources[VV_MAX_VECTOR_BYTES] = {{0}};
        for (uint32_t k = 0; k < result.lanes; k++)
            sources[k] = (VvLaneSource){made[(r * result.lanes + k) / first.lanes], k % first.lanes};
        result.registers[r] = vv_gather_lanes(&step->w.out, sources, result.lanes);
    }
    return result;
}

VvPackValue vv_split(VvStep *step, const VvPack *pack, VvPackValue whole, uint32_t width) {
    VvPackValue result = vv_new_value(step, pack->size, width);
    uint32_t ratio = whole.width / width;
    // Unless the pieces fill the lanes that they come from, each block is given its own share of the
    // iterations.
    if (pack->size != ratio && vv_has_blocks(step, result)) {
        whole = vv_reorder(step, whole, whole.count * vv_block_lanes(step, whole.width));
        result = vv_with_run(step, result, result.count * vv_block_lanes(step, width));
    } else if (pack->size == ratio) {
        result = vv_with_run(step, result, ratio * vv_run_of(step, whole));
    }
    for (uint32_t r = 0; r < result.count; r++) {
        VvLaneSource sources[VV_MAX_VECTOR_BYTES] = {{0}};
        for (uint32_t k = 0; k < result.lanes; k++) {
            uint32_t lane = vv_lane_number(step, result, r, k);
            VvLaneSource from = vv_lane_of(step, whole, vv_iteration_at(step, lane, pack->size), 0);
            sources[k] = (VvLaneSource){vv_as_lanes(&step->w.out, from.vector, width),
                                        from.lane * ratio + pack->pieces[lane % pack->size] / width};
        }
        result.registers[r] = vv_gather_lanes(&step->w.out, sources, result.lanes);
    }
    return result;
}
