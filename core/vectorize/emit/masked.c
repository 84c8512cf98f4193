/* Stores under a mask wait until a few copies have made their masks. The back end can then test all of those
 * at once, and skip the stores where no lane is active. */
#include "vectorize/emit/step.h"

enum { MOST_WAITING_REGISTERS = 4 }; // of values; their masks take as many

static bool is_masked_in_lanes(const VvPlan *plan, const VvMemoryUse *use) {
    return use->group && use->group[0] == use && plan->lanes[use->node].stored_when && !use->cursor.is_set &&
           vv_is_legal(plan->body.target, VV_VEC_MASKED_STORE, use->bytes);
}

// The overlap checks cover a whole step, so its loads may pass the stores of earlier copies to other arrays.
uint32_t vv_copies_to_wait_for(const VvStep *step) {
    const VvPlan *plan = step->w.plan;
    uint32_t bytes = 0;
    bool is_masked = false;
    VV_FOR_EACH (entry, plan->body.uses) {
        const VvMemoryUse *use = *entry;
        if (!use->is_store && plan->order.places[use->node].stores_before)
            return 0;
        bytes += use->is_store ? use->bytes * step->factor : 0;
        is_masked |= is_masked_in_lanes(plan, use);
    }
    if (!is_masked || plan->graph.nearest_true_dependence < vv_step_iterations(step))
        return 0;
    uint32_t copies = 1;
    while (copies < step->interleave &&
           2 * copies * bytes <= MOST_WAITING_REGISTERS * vv_vector_bytes(plan->body.target))
        copies *= 2;
    return copies;
}

void vv_write_masks(VvStep *step, uint32_t copy) {
    VV_FOR_EACH (use, step->w.plan->body.uses)
        if (is_masked_in_lanes(step->w.plan, *use))
            vv_true_mask_of(step, step->w.plan->lanes[(*use)->node].stored_when, copy, (*use)->bytes);
}
