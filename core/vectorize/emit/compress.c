// The stores at a cursor, some lanes at a time, and the cursor's value after the step. See body/cursors.h.
#include "vectorize/emit/active.h"

// The lanes of `count` iterations of a copy, from `first` on.
static VvRef in_order(VvStep *step, VvPackValue value, uint32_t first, uint32_t count) {
    VvLaneSource sources[VV_MAX_VECTOR_BYTES] = {{0}};
    for (uint32_t k = 0; k < count; k++)
        sources[k] = vv_lane_of(step, value, first + k, 0);
    return vv_gather_lanes(&step->w.out, sources, count);
}

// A bit for each of those iterations. The mask keeps its own width, since its bits are cheaper to regroup.
static VvRef bits_of(VvStep *step, VvPackValue mask, uint32_t first, uint32_t count) {
    VvNumbering *out = &step->w.out;
    VvRef all = VV_NONE;
    for (uint32_t at = first - first % mask.lanes; at < first + count; at += mask.lanes) {
        VvRef bits = vv_number_typed(out, VV_VEC_MASK_BITS, VV_INT, in_order(step, mask, at, mask.lanes),
                                     VV_NONE, VV_NONE);
        if (at != first)
            bits = at > first ? vv_number_with(out, VV_INT_LSHIFT, bits, at - first)
                              : vv_number_with(out, VV_UINT_RSHIFT, bits, first - at);
        if (at + mask.lanes > first + count)
            bits = vv_number_with(out, VV_INT_AND, bits, (INT64_C(1) << count) - 1);
        all = all == VV_NONE ? bits : vv_number2(out, VV_INT_OR, all, bits);
    }
    return all;
}

// The part of the address that is not the cursor's.
static VvRef base_of(VvStep *step, const VvMemoryUse *use) {
    VvNumbering *out = &step->w.out;
    const VvLinear *form = &vv_node(&step->w.plan->body, use->array->address)->form;
    VvRef base = VV_NONE;
    for (uint32_t k = 0; k < form->count; k++)
        if (form->atoms[k] != use->cursor.input)
            base = vv_number_sum(
                out, base, vv_number_times(out, vv_write_node(&step->w, form->atoms[k]), form->factors[k]));
    return base == VV_NONE ? vv_number_int(out, form->constant) : vv_number_plus(out, base, form->constant);
}

static void write_store(VvStep *step, const VvMemoryUse *use, VvRef cursor, VvRef bits, VvRef items) {
    VvType type = vv_type_of(step, items);
    const VvLinear *form = &vv_node(&step->w.plan->body, use->array->address)->form;
    VvRef args[] = {base_of(step, use), cursor, bits, items};
    vv_number_store(&step->w.out,
                    &(VvOp){VV_VEC_COMPRESS_STORE, .arg_count = 4, .args = args,
                            .imm = {vv_linear_factor(form, use->cursor.input), use->offset},
                            .descr = vv_array_descr(type.kind == VV_KIND_FLOAT ? 'F' : 'S', use->bytes)});
}

// The store's own entry of step->last has the cursor as far as the copies have moved it.
void vv_write_compressed(VvStep *step, const VvMemoryUse *use, uint32_t copy) {
    VvNumbering *out = &step->w.out;
    const VvLanes *lanes = &step->w.plan->lanes[use->node];
    const VvRecipe *test = &lanes->stored_when->recipe;
    VvPackValue value = vv_lanes_of(step, lanes->stored, copy, use->bytes);
    VvPackValue mask =
        vv_true_mask_of(step, lanes->stored_when, copy, test->is_mask ? test->width : use->bytes);
    uint32_t count =
        VV_MIN(value.lanes, step->w.plan->body.target->compressed_lanes[__builtin_ctz(use->bytes)]);
    mask = vv_zeros_if_inactive(step, mask);
    VvRef cursor = copy == 0 ? use->cursor.input : step->last[use->node];
    for (uint32_t first = 0; first < step->factor; first += count) {
        VvRef advances = bits_of(step, mask, first, count);
        // An iteration that stores without advancing is overwritten by the next, unless it is the last.
        bool keeps_last =
            use->cursor.stores_always && copy + 1 == step->interleave && first + count == step->factor;
        write_store(step, use, cursor,
                    keeps_last
                        ? vv_number_with(out, VV_INT_OR, advances, (int64_t)(UINT64_C(1) << (count - 1)))
                        : advances,
                    in_order(step, value, first, count));
        VvRef items = vv_number2(out, VV_INT_POPCOUNT, advances, VV_NONE);
        cursor =
            vv_number2(out, VV_INT_ADD, cursor,
                       vv_number_times(out, items, vv_node(&step->w.plan->body, use->cursor.input)->step));
    }
    step->last[use->node] = cursor;
}

void vv_advance_cursors(const VvStep *step, VvRef *next_state) {
    VV_FOR_EACH (use, step->w.plan->body.uses)
        if ((*use)->cursor.is_set)
            next_state[(*use)->cursor.input] = step->last[(*use)->node];
}
