/* A check that fails may still hold for the first iterations of its step: those before an exit on data, a
 * loaded bound or the end of a page. A small trace counts them, and a masked step does them. That step makes
 * every check again, so no count can be unsafe, and the proof need not know how it was found. */
#include "vectorize/emit/assembly.h"

// Scalar code is as quick for fewer iterations before an exit, or after a narrower step has failed.
enum { FEWEST_BEFORE_EXIT = 8, NARROWEST_FOR_EXITS = 32 };

void vv_allow_shortfalls(const VvAssembly *a, VvStep *step, VvRef left) {
    if (!a->masked_factor)
        return;
    VvEdge edge = vv_passing(a, 0, a->left, a->plan->accumulators.count + 2);
    edge.args[a->left] = left;
    vv_pass_partials(a, step->partials, edge, a->left + 1);
    const VvEdge *kept = vv_new_edge(a->arena, edge);
    step->shows_bits = true;
    if (a->may_leave_early && step->factor >= NARROWEST_FOR_EXITS)
        step->on_shortfall[VV_SHORT_OF_AN_EXIT] = kept;
    // A masked step that led to itself would be a cycle without progress.
    if (step->is_masked)
        return;
    step->on_shortfall[VV_SHORT_OF_A_PAGE] = kept;
    if (vv_masks_whole_tail(a))
        step->on_shortfall[VV_SHORT_OF_A_BOUND] = kept;
}

static VvRef write_count(const VvAssembly *a, VvNumbering *out, const VvShortfall *shortfall, VvRef value,
                         uint32_t factor) {
    if (shortfall->kind == VV_SHORT_OF_AN_EXIT)
        return vv_write_first_failure(a, out, value, factor);
    int64_t stride = (int64_t)vv_magnitude(shortfall->stride);
    if (shortfall->kind == VV_SHORT_OF_A_PAGE && shortfall->stride > 0)
        value = vv_number2(out, VV_INT_SUB, vv_number_int(out, VV_PAGE_BYTES - shortfall->bytes), value);
    else if (shortfall->kind == VV_SHORT_OF_A_PAGE)
        value = vv_number_plus(out, value, stride * (factor - 1) - VV_PAGE_BYTES);
    VvTripBound bound = {value, (uint64_t)VV_MAX(stride, 1)};
    return vv_number_plus(out, vv_write_further_trips(out, bound), 1);
}

// Its inputs are those of a loop of one copy, and then the check's value.
static VvWriter start_counting(const VvAssembly *a, const char *name, VvPartials **partials) {
    VvWriter w = vv_start_trace(a, name, 1, 24);
    *partials = vv_add_partials(a, &w, 1);
    vv_add_input(w.out.b, VV_INT);
    return w;
}

// Without one, the proof would go through the trace again for each count of a masked step before it.
static VvTrace *write_witness(const VvAssembly *a, const VvStep *step) {
    VvPartials *partials = NULL;
    VvWriter w = start_counting(a, NULL, &partials);
    vv_claim_start_checks(a, &w);
    return vv_end_witness(a, &w, partials,
                          step->is_masked ? (VvRange){1, step->factor}
                                          : (VvRange){step->factor, VV_MOST_LEFT});
}

static uint32_t masked_step_for(const VvAssembly *a, VvShortfallKind kind) {
    if (kind == VV_SHORT_OF_AN_EXIT)
        return VV_SLOT_BEFORE_EXIT;
    return a->masks_tail ? VV_SLOT_LAST_STEP : VV_SLOT_BEFORE_PAGE_END;
}

static VvTrace *write_counting(const VvAssembly *a, const VvStep *step, const VvShortfall *shortfall) {
    VvPartials *partials = NULL;
    VvWriter w = start_counting(a, "count", &partials);
    VvNumbering *out = &w.out;
    VvRef value = out->b.trace->input_count - 1;
    VvEdge state = vv_passing(a, 0, value, 0);
    VvRef count = write_count(a, out, shortfall, value, step->factor);
    if (step->factor > a->masked_factor)
        count = vv_write_lesser(out, count, vv_number_int(out, a->masked_factor));
    VvEdge otherwise = vv_to_masked_step(
        a, shortfall->kind == VV_SHORT_OF_A_PAGE ? VV_SLOT_AT_PAGE_END : VV_SLOT_FAILED, state, count);
    int64_t fewest = shortfall->kind == VV_SHORT_OF_AN_EXIT ? FEWEST_BEFORE_EXIT : 1;
    VvRef most = step->is_masked ? a->left : vv_number_int(out, VV_MIN(step->factor, a->masked_factor));
    vv_add_guard(out->b, VV_GUARD_TRUE, vv_number_with(out, VV_INT_GE, count, fewest), otherwise);
    vv_add_guard(out->b, VV_GUARD_TRUE, vv_number2(out, VV_INT_LE, count, most), otherwise);
    vv_add_jump(out->b, vv_to_masked_step(a, masked_step_for(a, shortfall->kind), state, count));
    out->b.trace->witness = write_witness(a, step);
    return out->b.trace;
}

void vv_write_shortfalls(VvAssembly *a, const VvStep *step) {
    VV_FOR_EACH (shortfall, step->shortfalls) {
        VvEdge *edge = vv_op(step->w.out.b.trace, shortfall->guard)->edge;
        if (edge->target == VV_SLOT_SKIP)
            vv_write_skip(a, vv_type_of(step, edge->args[edge->arg_count - 1]), shortfall->test);
        else
            edge->target = vv_add_trace(a->arena, &a->slots, write_counting(a, step, shortfall));
    }
}
