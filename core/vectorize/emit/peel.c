// The way into the main loop. A long run first does the iterations before an aligned address.
#include "vectorize/emit/assembly.h"

enum {
    // Peeling costs about as much as so many steps lose on addresses that are not aligned.
    STEPS_TO_PEEL_FOR = 24,
    // The same for a masked step, which goes straight on to the main loop. Each array of a step counts once.
    ACCESSES_TO_MASK_FOR = 15,
    MOST_WORK_TO_PEEL_FOR = 32, // in packs; a longer step hides its accesses
    MOST_WORK_TO_HALVE_FOR = 4, // the same; a longer step gains more by its width than it loses
};

// `grain` is the number of iterations of which the peel can do any multiple.
static bool fills_registers(const VvAssembly *a, const VvArray *array, uint64_t grain) {
    uint64_t stride = vv_magnitude(array->stride);
    uint32_t register_bytes = vv_vector_bytes(a->plan->body.target);
    return vv_is_checked_for_overlap(array) && !vv_node(&a->plan->body, array->address)->is_loaded &&
           (stride & (stride - 1)) == 0 && stride * a->plan->factor >= register_bytes &&
           stride * grain < register_bytes;
}

// The access that loses most by crossing cache lines: a store before a load, and wide items before narrow.
static const VvMemoryUse *access_to_align(const VvAssembly *a, uint64_t grain) {
    const VvMemoryUse *best = NULL;
    uint64_t best_weight = 0;
    VV_FOR_EACH (array, a->plan->body.arrays) {
        uint64_t weight = vv_magnitude((*array)->stride) * ((*array)->store_count ? 3 : 2);
        if (weight <= best_weight || !fills_registers(a, *array, grain))
            continue;
        best_weight = weight;
        best = (*array)->uses.items[0];
        for (uint32_t k = (*array)->uses.count; k-- > 0;)
            best = (*array)->uses.items[k]->is_store ? (*array)->uses.items[k] : best;
    }
    return a->plan->packs.count <= MOST_WORK_TO_PEEL_FOR ? best : NULL;
}

bool vv_peels_by_mask(const VvAssembly *a) {
    // A step of one iteration would need no mask.
    const VvMemoryUse *use = a->masked_factor ? access_to_align(a, 2) : NULL;
    return use &&
           vv_magnitude(use->array->stride) * a->masked_factor >= vv_vector_bytes(a->plan->body.target);
}

// The address at which the first register of its items begins, or ends if they are walked downwards.
static VvRef write_boundary(VvWriter *w, const VvMemoryUse *use) {
    int64_t stride = use->array->stride;
    return vv_number_plus(&w->out, vv_write_node(w, use->array->address),
                          use->offset + (stride < 0 ? -stride : 0));
}

static VvRef write_remainder(VvNumbering *out, VvRef value, int64_t power_of_two) {
    return vv_number_with(out, VV_INT_AND, value, power_of_two - 1);
}

// Gives the tail the iterations before the next aligned address, if whole steps can reach that.
static VvTrace *write_align(const VvAssembly *a, const VvMemoryUse *use) {
    VvWriter w = vv_start_trace(a, "align", 1, 24);
    VvNumbering *out = &w.out;
    int64_t register_bytes = vv_vector_bytes(a->plan->body.target);
    int64_t stride = (int64_t)vv_magnitude(use->array->stride);
    int64_t fewest = vv_fewest_iterations(a);
    VvEdge as_it_is = vv_with_assumptions(a, &w, vv_passing_left(a, a->loops[0].slot + VV_ENTER, a->left));
    vv_add_guard(out->b, VV_GUARD_TRUE,
                 vv_number_with(out, VV_INT_GE, a->left, (int64_t)STEPS_TO_PEEL_FOR * a->plan->factor),
                 as_it_is);
    VvRef boundary = write_boundary(&w, use);
    int64_t grain = stride * (a->overlap ? 1 : fewest);
    if (grain > 1)
        vv_add_guard(out->b, VV_GUARD_FALSE, write_remainder(out, boundary, grain), as_it_is);
    VvRef ahead = vv_number_times(out, boundary, use->array->stride > 0 ? -1 : 1);
    // Overlapping steps have a least count, so they may have to go to the aligned address after next.
    VvRef bytes = write_remainder(out, vv_number_plus(out, ahead, -stride * a->overlap), register_bytes);
    VvRef count = vv_number_with(out, VV_UINT_RSHIFT, bytes, __builtin_ctzll((uint64_t)stride));
    if (!a->overlap)
        vv_add_guard(out->b, VV_GUARD_TRUE, vv_number_with(out, VV_INT_GE, count, fewest), as_it_is);
    vv_add_jump(out->b, vv_passing_left(a, vv_tail_slot(a), vv_number_plus(out, count, a->overlap)));
    int64_t least = a->loop_count > 1 ? vv_needed_for_loop(a, a->loops) : fewest;
    out->b.trace->witness = vv_counted_witness(a, (VvRange){least, VV_MOST_LEFT});
    return out->b.trace;
}

// A run that is too short to gain by a masked peel goes to the main loop as it is. Gives that edge.
static VvEdge require_long_run(const VvAssembly *a, VvWriter *w) {
    VvEdge as_it_is = vv_with_assumptions(a, w, vv_passing_left(a, a->loops[0].slot + VV_ENTER, a->left));
    int64_t least = vv_needed_for_loop(a, a->loops);
    int64_t worth = VV_MAX(ACCESSES_TO_MASK_FOR * (int64_t)a->plan->factor / a->plan->body.arrays.count,
                           least + a->plan->factor);
    vv_add_guard(w->out.b, VV_GUARD_TRUE, vv_number_with(&w->out, VV_INT_GE, a->left, worth), as_it_is);
    return as_it_is;
}

// Counts the iterations before the next aligned address, for a masked step.
static VvTrace *write_masked_align(const VvAssembly *a, const VvMemoryUse *use) {
    VvWriter w = vv_start_trace(a, "align", 1, 24);
    VvNumbering *out = &w.out;
    uint64_t stride = vv_magnitude(use->array->stride);
    VvEdge as_it_is = require_long_run(a, &w);
    VvRef ahead = vv_number_times(out, write_boundary(&w, use), use->array->stride > 0 ? -1 : 1);
    VvRef bytes = write_remainder(out, ahead, vv_vector_bytes(a->plan->body.target));
    VvRef count = stride == 1 ? bytes : vv_number_with(out, VV_UINT_RSHIFT, bytes, __builtin_ctzll(stride));
    vv_add_guard(out->b, VV_GUARD_TRUE, count, as_it_is);
    VvEdge onward = vv_passing(a, VV_SLOT_PEEL, a->left + 1, 1);
    onward.args[a->left + 1] = count;
    vv_add_jump(out->b, onward);
    return out->b.trace;
}

const VvMemoryUse *vv_opposed_load(const VvAssembly *a) {
    const VvBody *body = &a->plan->body;
    const VvMemoryUse *aligned = a->masks_peel ? access_to_align(a, 2) : NULL;
    if (!aligned || body->arrays.count != 2 || a->plan->packs.count > MOST_WORK_TO_HALVE_FOR ||
        vv_vector_bytes(body->target) <= VV_USUAL_REGISTER_BYTES || vv_has_debt(a))
        return NULL;
    const VvArray *other = body->arrays.items[body->arrays.items[0] == aligned->array];
    bool is_opposed =
        other->stride == -aligned->array->stride && !other->store_count && fills_registers(a, other, 2);
    return is_opposed ? other->uses.items[0] : NULL;
}

// One boundary rises as the other falls, so their sum says where the load stands once the peel is done.
static void leave_if_half_a_line_off(const VvAssembly *a, VvWriter *w, const VvMemoryUse *aligned) {
    VvNumbering *out = &w->out;
    require_long_run(a, w);
    VvRef first = write_boundary(w, aligned);
    VvRef sum = vv_number2(out, VV_INT_ADD, first, write_boundary(w, vv_opposed_load(a)));
    VvEdge narrower = vv_to_scalar(a);
    narrower.target = VV_SLOT_OTHER_VERSION;
    VvRef skew = write_remainder(out, vv_number_plus(out, sum, VV_USUAL_REGISTER_BYTES),
                                 vv_vector_bytes(a->plan->body.target));
    vv_add_guard(out->b, VV_GUARD_TRUE, skew, vv_with_assumptions(a, w, narrower));
}

void vv_write_long_run(VvAssembly *a) {
    VvWriter w = vv_start_trace(a, "long", 1, 12);
    const VvMemoryUse *use =
        access_to_align(a, a->masks_peel ? 2 : (a->overlap ? 1 : (uint64_t)vv_fewest_iterations(a)));
    if (a->has_half_version)
        leave_if_half_a_line_off(a, &w, use);
    if (use) {
        VvRef skew = write_remainder(&w.out, write_boundary(&w, use), vv_vector_bytes(a->plan->body.target));
        vv_add_guard(w.out.b, VV_GUARD_FALSE, skew, vv_passing_left(a, VV_SLOT_ALIGN, a->left));
        a->slots.traces.items[VV_SLOT_ALIGN] = (a->masks_peel ? write_masked_align : write_align)(a, use);
    }
    if (a->masks_peel)
        a->slots.traces.items[VV_SLOT_PEEL] = vv_write_masked_peel(
            a, vv_vector_bytes(a->plan->body.target) / (uint32_t)vv_magnitude(use->array->stride));
    vv_add_jump(w.out.b, vv_passing_left(a, a->loops[0].slot + VV_ENTER, a->left));
    a->slots.traces.items[VV_SLOT_LONG_RUN] = w.out.b.trace;
}
