/* The masked steps at the two ends of a run: the tail, which does the last iterations whatever their number,
 * and the peel, which does those before an aligned address.
 *
 * Both add to the registers that the loops' reductions use, so that a run folds each reduction once. */
#include "vectorize/emit/active.h"
#include "vectorize/emit/assembly.h"
#include "vectorize/emit/hoist.h"

// In registers' worth of work. That pays for the branch to the narrower step, and the jump back.
enum { LEAST_SAVED_BY_HALVING = 3 };

/* The proof takes each count in turn, so its work grows with the square of the factor. This much of it takes
 * about two seconds, in nodes times that square. A node counts for more where rules alone may not settle a
 * lane. */
enum { MOST_WORK_TO_PROVE = 40 * 64 * 64, HARDER = 4, NARROWEST_LIMIT = 8, WIDEST_WITH_STRIDES = 32 };

// Whether a guard of the source nears its bound by more than one in an iteration. Z3 then confirms it anew
// for each pair of a count and an iteration.
static bool strides_to_a_bound(const VvAssembly *a) {
    const VvGuards *guards = &a->plan->body.hoisted_guards;
    for (uint32_t k = 0; k < guards->count; k++)
        if (a->bounds[k].distance != VV_NONE && a->bounds[k].step > 1 && !guards->items[k].is_added)
            return true;
    return false;
}

uint32_t vv_widest_masked_step(const VvAssembly *a) {
    VvPlan *plan = a->plan;
    if (!vv_may_mask_steps(plan))
        return 0;
    bool looks_up = false;
    VV_FOR_EACH (use, plan->body.uses)
        looks_up |= (*use)->table != NULL;
    uint64_t work = plan->order.nodes.count;
    work *= looks_up ? 2 * HARDER : 1;
    work *= a->flat->routes || plan->body.has_cursors ? HARDER : 1;
    work *= plan->body.data_guards.count && !vv_only_counts(plan) ? HARDER : 1;
    uint32_t factor = strides_to_a_bound(a) ? VV_MIN(plan->factor, WIDEST_WITH_STRIDES) : plan->factor;
    while (factor > NARROWEST_LIMIT && work * factor * factor > MOST_WORK_TO_PROVE)
        factor /= 2;
    return factor;
}

// Writes a step of `count` iterations, which is the trace's last input. `after` gets the flat loop's inputs.
static void write_masked(VvStep *step, VvEdge *after) {
    step->count = step->w.out.b.trace->input_count - 1;
    after->iterations = 1;
    after->most_iterations = step->factor;
    vv_write_step(step, after->args);
}

// Its inputs are those before `left`, a register of each accumulator, and then the count.
static VvWriter start_tail(const VvAssembly *a, const char *name, VvPartials **partials) {
    VvWriter w = vv_start_trace(a, name, 0, 32 + 4 * a->plan->packs.count);
    *partials = vv_add_partials(a, &w, 1);
    vv_add_input(w.out.b, VV_INT);
    return w;
}

static VvTrace *write_tail_witness(const VvAssembly *a, uint32_t factor) {
    VvPartials *partials = NULL;
    VvWriter w = start_tail(a, NULL, &partials);
    vv_claim_start_checks(a, &w);
    return vv_end_witness_with(a, &w, partials, w.out.b.trace->input_count - 1, (VvRange){1, factor});
}

// Folds the accumulators, as they were before a masked step, on the way to scalar code.
static VvTrace *write_giving_way(const VvAssembly *a, bool is_page_end) {
    VvPartials *partials = NULL;
    VvWriter w = start_tail(a, "leave", &partials);
    int64_t count = a->plan->factor;
    VvEdge onward = is_page_end ? vv_to_detour(a, &w.out, count) : vv_giving_up(a, &w.out, count);
    vv_add_jump(w.out.b, vv_folded(a, &w, partials, onward));
    return w.out.b.trace;
}

// Whether a step of half that factor has far less to do. Values that fill only one register gain nothing.
static bool is_worth_halving(const VvPlan *plan, uint32_t factor) {
    uint32_t register_bytes = vv_vector_bytes(plan->body.target);
    uint32_t saved = 0;
    VV_FOR_EACH (pack, plan->packs)
        saved += factor * (*pack)->size * (*pack)->recipe.width / register_bytes / 2;
    VV_FOR_EACH (array, plan->body.arrays)
        saved +=
            (uint32_t)(factor * VV_MIN(vv_magnitude((*array)->stride), register_bytes) / register_bytes / 2);
    return saved >= LEAST_SAVED_BY_HALVING;
}

// A step of the tail, or the one before an exit, which scalar code then takes. A count of up to half the
// factor goes to `narrower`, unless that is 0.
static void write_last_step(VvAssembly *a, uint32_t slot, uint32_t factor, uint32_t narrower) {
    bool is_tail = slot != VV_SLOT_BEFORE_EXIT;
    VvStep step = {.factor = factor, .interleave = 1, .is_masked = true};
    step.w = start_tail(a, is_tail ? "masked" : "before_exit", &step.partials);
    VvNumbering *out = &step.w.out;
    uint32_t inputs = out->b.trace->input_count;
    if (narrower)
        vv_add_guard(out->b, VV_GUARD_TRUE, vv_number_with(out, VV_INT_GT, inputs - 1, factor / 2),
                     vv_passing(a, narrower, inputs, 0));
    step.on_page_end = vv_passing(a, VV_SLOT_AT_PAGE_END, inputs, 0);
    step.on_failure = vv_passing(a, VV_SLOT_FAILED, inputs, 0);
    if (is_tail)
        vv_allow_shortfalls(a, &step, inputs - 1);
    VvEdge after =
        is_tail ? vv_passing(a, VV_SLOT_FINISH, a->left, 0) : vv_passing(a, VV_SLOT_FAILED, inputs, 0);
    write_masked(&step, &after);
    vv_write_shortfalls(a, &step);
    if (is_tail)
        vv_fold_step(a, &step, after.args);
    else
        vv_pass_partials(a, step.partials, after, a->left);
    vv_add_jump(out->b, after);
    VvTrace *trace = a->slots.traces.items[slot] = vv_without_dead_code(a->arena, out->b.trace);
    trace->witness = write_tail_witness(a, factor);
}

VvEdge vv_to_masked_step(const VvAssembly *a, uint32_t target, VvEdge edge, VvRef count) {
    VvEdge onward = edge;
    onward.target = target;
    onward.arg_count = a->left + a->plan->accumulators.count + 1;
    onward.args = VV_NEW(a->arena, VvRef, onward.arg_count);
    for (uint32_t k = 0; k + 1 < onward.arg_count; k++)
        onward.args[k] = edge.args[k < a->left ? k : k + 1];
    onward.args[onward.arg_count - 1] = count;
    return onward;
}

VvEdge vv_to_masked_tail(const VvAssembly *a, VvEdge edge) {
    return vv_to_masked_step(a, VV_SLOT_LAST_STEP, edge, edge.args[a->left]);
}

// For a run that has come through no loop.
static VvTrace *write_short_run(const VvAssembly *a) {
    VvWriter w = vv_start_trace(a, "enter", 1, 16);
    VvEdge onward = vv_passing(a, 0, a->left + 1, a->plan->accumulators.count);
    vv_pass_partials(a, vv_start_partials(a, &w, a->plan->factor), onward, a->left + 1);
    vv_add_jump(w.out.b, vv_to_masked_tail(a, onward));
    return w.out.b.trace;
}

void vv_write_masked_steps(VvAssembly *a) {
    uint32_t slot = a->masks_tail ? VV_SLOT_LAST_STEP : 0;
    for (uint32_t k = 0; slot; k++) {
        uint32_t factor = a->masked_factor >> k;
        bool halves = k < VV_MOST_NARROW_STEPS && factor >= 8 && is_worth_halving(a->plan, factor);
        uint32_t narrower = halves ? VV_SLOT_NARROW_STEPS + k : 0;
        write_last_step(a, slot, factor, narrower);
        slot = narrower;
    }
    if (a->masks_tail && a->plan->accumulators.count)
        a->slots.traces.items[VV_SLOT_SHORT_RUN] = write_short_run(a);
    for (slot = VV_SLOT_BEFORE_PAGE_END; slot <= VV_SLOT_BEFORE_EXIT; slot++)
        if (vv_is_entered(a, slot))
            write_last_step(a, slot, a->masked_factor, 0);
    if (vv_is_entered(a, VV_SLOT_FAILED))
        a->slots.traces.items[VV_SLOT_FAILED] = write_giving_way(a, false);
    if (vv_is_entered(a, VV_SLOT_AT_PAGE_END))
        a->slots.traces.items[VV_SLOT_AT_PAGE_END] = write_giving_way(a, true);
}

static VvTrace *write_peel_witness(const VvAssembly *a, uint32_t factor) {
    VvWriter w = vv_start_trace(a, NULL, 2, 24);
    VvNumbering *out = &w.out;
    vv_add1(out->b, VV_ASSUME, vv_number_with(out, VV_INT_GE, a->left + 1, 1));
    vv_add1(out->b, VV_ASSUME, vv_number_with(out, VV_INT_LT, a->left + 1, factor));
    return vv_end_witness(a, &w, NULL, (VvRange){vv_needed_for_loop(a, a->loops) + factor, VV_MOST_LEFT});
}

VvTrace *vv_write_masked_peel(const VvAssembly *a, uint32_t factor) {
    VvStep step = {.w = vv_start_trace(a, "peel", 2, 32 + 4 * a->plan->packs.count),
                   .factor = factor,
                   .interleave = 1,
                   .is_masked = true};
    VvNumbering *out = &step.w.out;
    // The loops find the cause of a failure, and leave exactly.
    step.on_failure = step.on_page_end =
        vv_with_assumptions(a, &step.w, vv_passing_left(a, a->loops[0].slot + VV_ENTER, a->left));
    step.partials = vv_start_partials(a, &step.w, a->plan->factor);
    VvEdge after = vv_passing(a, vv_going_on_slot(a, a->loops), a->left + 1, a->plan->accumulators.count);
    write_masked(&step, &after);
    after.most_iterations--;
    after.args[a->left] = vv_number2(out, VV_INT_SUB, a->left, step.count);
    vv_pass_partials(a, step.partials, after, a->left + 1);
    vv_add_jump(out->b, after);
    VvTrace *trace = vv_without_dead_code(a->arena, out->b.trace);
    trace->witness = write_peel_witness(a, factor);
    return trace;
}
