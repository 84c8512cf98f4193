/* Loads of neighbouring items, as in `a[i] + a[i + 1] + a[i + 2]`.
 *
 * Where a register is as large as a cache line, all but one of them would cross a line each time. So that
 * one, the anchor, is loaded, and each register of the others is shuffled out of two of its registers. */
#include "vectorize/emit/step.h"

enum {
    CACHE_LINE_BYTES = 64,
    NARROWEST_ITEM = 4,   // narrower ones take a shuffle that costs as much as the load
    MOST_NEIGHBOURS = 32, // which keeps the time linear
};

// Whether the source is sure to make it in every iteration of the step, on adjacent items.
static bool is_plain(VvPlan *plan, const VvMemoryUse *use) {
    return use->when == VV_ALWAYS && use->array->stride == use->bytes &&
           !plan->order.places[use->node].runs_ahead;
}

// Peeling aligns a store if there is one, and arrays are often skewed alike.
static int64_t likely_aligned_offset(const VvBody *body, const VvArray *array) {
    VV_FOR_EACH (use, body->uses)
        if ((*use)->is_store && (*use)->group && (*use)->array->stride == array->stride)
            return (*use)->offset;
    return array->uses.items[0]->offset;
}

static const VvMemoryUse *anchor_of(VvPlan *plan, const VvMemoryUse *use) {
    const VvArray *array = use->array;
    if (array->store_count || array->uses.count < 2 || array->uses.count > MOST_NEIGHBOURS ||
        !is_plain(plan, use))
        return NULL;
    int64_t aligned = likely_aligned_offset(&plan->body, array);
    const VvMemoryUse *anchor = NULL;
    VV_FOR_EACH (other, array->uses)
        if (is_plain(plan, *other) && ((*other)->offset - use->offset) % use->bytes == 0 &&
            (!anchor || (*other)->offset == aligned))
            anchor = *other;
    return anchor;
}

// The overlap checks cover a whole step, so it may be loaded before the stores of earlier copies.
static VvRef anchor_register(VvStep *step, const VvMemoryUse *anchor, uint32_t r, uint32_t lanes) {
    VvRef **registers = &step->anchors[anchor->node];
    if (!*registers)
        *registers = VV_NEW(step->w.out.b.arena, VvRef, vv_step_iterations(step) / lanes);
    if (!(*registers)[r])
        (*registers)[r] = 1 + vv_write_items(step, anchor, r * lanes, lanes);
    return (*registers)[r] - 1;
}

VvRef vv_write_from_neighbour(VvStep *step, const VvMemoryUse *use, uint32_t iteration, uint32_t lanes) {
    VvPlan *plan = step->w.plan;
    if (lanes * use->bytes < CACHE_LINE_BYTES || use->bytes < NARROWEST_ITEM || plan->is_descending ||
        step->is_masked)
        return VV_NONE;
    const VvMemoryUse *anchor = anchor_of(plan, use);
    int64_t first = anchor ? iteration + (use->offset - anchor->offset) / use->bytes : -1;
    if (first < 0 || first + lanes > vv_step_iterations(step))
        return VV_NONE;
    VvLaneSource sources[VV_MAX_VECTOR_BYTES] = {{0}};
    for (uint32_t k = 0, item = (uint32_t)first; k < lanes; k++, item++)
        sources[k] = (VvLaneSource){anchor_register(step, anchor, item / lanes, lanes), item % lanes};
    return vv_gather_lanes(&step->w.out, sources, lanes);
}
