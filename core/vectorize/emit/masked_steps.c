/* The masked steps at the two ends of a run: the tail, which does the last iterations whatever their number,
 * and the peel, which does those before an aligned address.
 *
 * Both add to the registers that the loops' reductions use, so that a run folds each reduction once. */
#include "vectorize/emit/active.h"
#include "vectorize/emit/assembly.h"
#include "vectorize/emit/hoist.h"

// Writes a step of `count` iterations, which is the trace's last input. `after` gets the flat loop's inputs.
static void write_masked(VvStep *step, VvEdge *after) {
    step->interleave = 1;
    step->is_masked = true;
    step->count = step->w.out.b.trace->input_count - 1;
    after->iterations = 1;
    after->most_iterations = step->factor;
    vv_write_step(step, after->args);
}

// Gives the edge one register of each accumulator, from value `at` on.
static void pass_partials(const VvAssembly *a, const VvPartials *partials, VvEdge edge, uint32_t at) {
    for (uint32_t k = 0; k < a->plan->accumulators.count; k++)
        edge.args[at + k] = partials[k].vectors[0];
}

// Its inputs are those before `left`, a register of each accumulator, and then the count.
static VvWriter start_tail(const VvAssembly *a, const char *name, VvPartials **partials) {
    VvWriter w = vv_start_trace(a, name, 0, 32 + 4 * a->plan->packs.count);
    *partials = vv_add_partials(a, &w, 1);
    vv_add_input(w.out.b, VV_INT);
    return w;
}

static VvTrace *write_tail_witness(const VvAssembly *a) {
    VvPartials *partials = NULL;
    VvWriter w = start_tail(a, NULL, &partials);
    vv_claim_start_checks(a, &w);
    return vv_end_witness_with(a, &w, partials, w.out.b.trace->input_count - 1,
                               (VvRange){1, a->plan->factor});
}

// From before the step, by way of a trace that folds the accumulators.
static VvEdge giving_way(VvAssembly *a, const VvStep *step, bool is_page_end) {
    VvPartials *partials = NULL;
    VvWriter w = start_tail(a, "leave", &partials);
    VvEdge onward =
        is_page_end ? vv_to_detour(a, &w.out, step->factor) : vv_giving_up(a, &w.out, step->factor);
    vv_add_jump(w.out.b, vv_folded(a, &w, partials, onward));
    return vv_passing(a, vv_add_trace(a->arena, &a->slots, w.out.b.trace), w.out.b.trace->input_count, 0);
}

static VvTrace *write_tail(VvAssembly *a) {
    VvStep step = {.factor = a->plan->factor};
    step.w = start_tail(a, "masked", &step.partials);
    if (a->reads_ahead)
        step.on_page_end = giving_way(a, &step, true);
    if (a->may_fail)
        step.on_failure = giving_way(a, &step, false);
    VvEdge after = vv_passing(a, VV_SLOT_FINISH, a->left, 0);
    write_masked(&step, &after);
    vv_fold_step(a, &step, after.args);
    vv_add_jump(step.w.out.b, after);
    VvTrace *trace = vv_without_dead_code(a->arena, step.w.out.b.trace);
    trace->witness = write_tail_witness(a);
    return trace;
}

VvEdge vv_to_masked_tail(const VvAssembly *a, VvEdge edge) {
    uint32_t count = a->plan->accumulators.count;
    VvEdge onward = edge;
    onward.target = VV_SLOT_LAST_STEP;
    onward.arg_count = a->left + count + 1;
    onward.args = VV_NEW(a->arena, VvRef, onward.arg_count);
    for (uint32_t k = 0; k < onward.arg_count; k++)
        onward.args[k] = edge.args[k < a->left ? k : (k == a->left + count ? a->left : k + 1)];
    return onward;
}

// For a run that has come through no loop.
static VvTrace *write_short_run(const VvAssembly *a) {
    VvWriter w = vv_start_trace(a, "enter", 1, 16);
    VvEdge onward = vv_passing(a, 0, a->left + 1, a->plan->accumulators.count);
    pass_partials(a, vv_start_partials(a, &w, a->plan->factor), onward, a->left + 1);
    vv_add_jump(w.out.b, vv_to_masked_tail(a, onward));
    return w.out.b.trace;
}

void vv_write_masked_tail(VvAssembly *a) {
    VvTrace *tail = write_tail(a);
    a->slots.traces.items[VV_SLOT_LAST_STEP] = tail;
    if (a->plan->accumulators.count)
        a->slots.traces.items[VV_SLOT_SHORT_RUN] = write_short_run(a);
}

VvTrace *vv_write_masked_peel(const VvAssembly *a, uint32_t factor) {
    VvStep step = {.w = vv_start_trace(a, "peel", 2, 32 + 4 * a->plan->packs.count), .factor = factor};
    VvNumbering *out = &step.w.out;
    // The loops find the cause of a failure, and leave exactly.
    step.on_failure = step.on_page_end =
        vv_with_assumptions(a, &step.w, vv_passing_left(a, a->loops[0].slot + VV_ENTER, a->left));
    step.partials = vv_start_partials(a, &step.w, a->plan->factor);
    VvEdge after = vv_passing(a, vv_going_on_slot(a, a->loops), a->left + 1, a->plan->accumulators.count);
    write_masked(&step, &after);
    after.most_iterations--;
    after.args[a->left] = vv_number2(out, VV_INT_SUB, a->left, step.count);
    pass_partials(a, step.partials, after, a->left + 1);
    vv_add_jump(out->b, after);
    return vv_without_dead_code(a->arena, out->b.trace);
}
