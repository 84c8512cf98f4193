/* The iterations that are too few for a loop: one step of each smaller factor, if so many are left.
 *
 * Where it can, the tail ends in two steps that overlap, the second ending at the last iteration. Both load
 * before either stores, so an iteration that is in both gives the same result twice. With mask registers, a
 * masked step mostly takes the place of all this: see masked_steps.c. */
#include "vectorize/emit/assembly.h"
#include "vectorize/emit/hoist.h"

enum {
    OVERLAPPING_FACTOR = 4, // the proof takes each length in turn, which grows with the square of this
    // A larger body gets one narrow step, which repeats, since each further one is compiled and proved.
    MOST_NODES_FOR_ALL_STEPS = 48,
    ONE_NARROW_FACTOR = 8,
    // See prefers_half_registers. With more iterations or packs, the work takes longer than the wait.
    SHORT_UPDATE = 32,
    MOST_PACKS_THAT_WAIT = 10,
};

static bool ignores_repeats(const VvAccumulator *accumulator) {
    VvOpcode opcode = accumulator->opcode;
    if (accumulator->reduction->system)
        return false;
    return accumulator->repeats_start || opcode == VV_VEC_INT_ADD || opcode == VV_VEC_INT_OR ||
           opcode == VV_VEC_INT_XOR;
}

static bool updates_in_place(const VvPlan *plan) {
    VV_FOR_EACH (array, plan->body.arrays)
        if ((*array)->store_count && (*array)->store_count < (*array)->uses.count)
            return true;
    return false;
}

// Its last step would reach before the array's start, which is often a page's. Masked lanes on a page that is
// not mapped cost hundreds of cycles.
static bool walks_downwards(const VvPlan *plan) {
    VV_FOR_EACH (array, plan->body.arrays)
        if ((*array)->stride < 0)
            return true;
    return false;
}

// An update in place could overlap too, but whoever reads those items next would wait for both stores.
static bool may_overlap(const VvAssembly *a, uint32_t factor) {
    VvPlan *plan = a->plan;
    VV_FOR_EACH (ref, plan->order.nodes)
        if (vv_node(&plan->body, *ref)->carry_distance)
            return false;
    VV_FOR_EACH (use, plan->body.uses)
        if ((*use)->cursor.is_set)
            return false;
    if (updates_in_place(plan))
        return false;
    VV_FOR_EACH (accumulator, plan->accumulators)
        if (!ignores_repeats(accumulator))
            return false;
    VV_FOR_EACH (pack, plan->packs)
        if ((*pack)->recipe.method == VV_BY_PHASE && vv_compares_phases(plan, (*pack)->members[0]))
            return false;
    // The overlap checks cover a step of the main loop.
    return 2 * factor <= plan->factor * plan->interleave;
}

static void choose_steps(VvAssembly *a) {
    uint32_t factor = a->plan->factor;
    a->masked_factor = vv_widest_masked_step(a);
    bool masks_all = a->masked_factor == factor;
    // No load can take its items from a masked store, so the next update in place would wait for this one.
    a->masks_tail = a->masked_factor && !updates_in_place(a->plan) && !walks_downwards(a->plan) &&
                    (masks_all || !a->has_loaded_bounds);
    a->masks_peel = vv_peels_by_mask(a);
    if (a->masks_tail) {
        if (!masks_all)
            a->tail[a->tail_count++] = a->masked_factor;
        return;
    }
    if (a->plan->order.nodes.count > MOST_NODES_FOR_ALL_STEPS) {
        if (factor > ONE_NARROW_FACTOR)
            a->tail[a->tail_count++] = ONE_NARROW_FACTOR;
        return;
    }
    uint32_t finest = VV_MIN(factor, OVERLAPPING_FACTOR);
    a->overlap = !a->has_loaded_bounds && may_overlap(a, finest) ? finest : 0;
    if (!a->overlap && factor < 4 * OVERLAPPING_FACTOR)
        finest = 2;
    while ((factor /= 2) >= finest)
        a->tail[a->tail_count++] = factor;
}

// A short update in place mostly waits for the one before, and narrower stores hand their items on sooner.
static bool prefers_half_registers(const VvAssembly *a) {
    const VvTarget *target = a->plan->body.target;
    return vv_vector_bytes(target) > target->core.widest_forwarding && updates_in_place(a->plan) &&
           a->tail_count && a->plan->accumulators.count == 0 && !a->has_loaded_bounds &&
           a->plan->packs.count <= MOST_PACKS_THAT_WAIT;
}

void vv_plan_tail(VvAssembly *a) {
    choose_steps(a);
    a->shortest_for_loops = vv_needed_for_loop(a, vv_narrowest_loop(a));
    if (prefers_half_registers(a))
        a->shortest_for_loops =
            VV_MAX(a->shortest_for_loops, VV_MIN(SHORT_UPDATE, vv_needed_for_loop(a, a->loops)));
}

static uint32_t slot_after_single_steps(const VvAssembly *a) {
    if (a->masks_tail && a->plan->accumulators.count)
        return VV_SLOT_SHORT_RUN;
    return a->overlap || a->masks_tail ? VV_SLOT_LAST_STEP : VV_SLOT_REMAINDER;
}

uint32_t vv_tail_slot(const VvAssembly *a) {
    return a->tail_count ? VV_SLOT_TAIL : slot_after_single_steps(a);
}

uint32_t vv_slot_after_loops(const VvAssembly *a) {
    if (a->overlap || a->masks_tail)
        return vv_tail_slot(a);
    return a->tail_count ? VV_SLOT_ANY_TAIL : VV_SLOT_REMAINDER;
}

static VvStep start_step(const VvAssembly *a, VvWriter w, uint32_t factor) {
    VvStep step = {.w = w, .factor = factor, .interleave = 1};
    VvNumbering *out = &step.w.out;
    if (a->reads_ahead)
        step.on_page_end = vv_with_assumptions(a, &step.w, vv_to_detour(a, out, 2 * (int64_t)factor));
    if (a->may_fail)
        step.on_failure = vv_with_assumptions(a, &step.w, vv_giving_up(a, out, 2 * (int64_t)factor));
    step.partials = vv_start_partials(a, &step.w, factor);
    return step;
}

static VvTrace *write_single_step(VvAssembly *a, uint32_t index) {
    uint32_t factor = a->tail[index];
    uint32_t next = index + 1 < a->tail_count ? VV_SLOT_TAIL + index + 1 : slot_after_single_steps(a);
    VvWriter w = vv_start_trace(a, "tail", 1, 24 + 2 * a->plan->packs.count);
    int64_t needed = vv_needed_for(a, factor);
    if (needed > vv_fewest_iterations(a))
        vv_add_guard(w.out.b, VV_GUARD_TRUE, vv_number_with(&w.out, VV_INT_GE, a->left, needed),
                     vv_passing_left(a, next, a->left));
    VvStep step = start_step(a, w, factor);
    VvNumbering *out = &step.w.out;
    VvEdge narrower = vv_passing_left(a, next, a->left);
    step.on_too_few = index + 1 < a->tail_count && a->has_loaded_bounds ? &narrower : NULL;
    bool repeats = index == 0 && vv_needed_for(a, 2 * (int64_t)factor) < a->shortest_for_loops;
    VvEdge after = vv_passing(a, repeats ? VV_SLOT_TAIL : next, a->left + 1, 0);
    after.iterations = factor;
    // A masked step adds to registers as wide as the loop's.
    if (factor > ONE_NARROW_FACTOR && a->plan->accumulators.count == 0)
        vv_allow_shortfalls(a, &step, a->left);
    vv_write_step(&step, after.args);
    vv_write_shortfalls(a, &step);
    vv_fold_step(a, &step, after.args);
    VvRef left = after.args[a->left] = vv_number_plus(out, a->left, -(int64_t)factor);
    if (!a->overlap && !a->masks_tail && after.target != VV_SLOT_REMAINDER) {
        VvEdge done = after;
        done.target = VV_SLOT_REMAINDER;
        vv_add_guard(out->b, VV_GUARD_TRUE, vv_number_with(out, VV_INT_GE, left, vv_fewest_iterations(a)),
                     done);
    }
    vv_add_jump(out->b, after);
    return vv_without_dead_code(a->arena, out->b.trace);
}

static VvTrace *with_stores_last(VvArena *arena, const VvTrace *trace) {
    VvBuilder b = vv_build_trace(arena, trace->name);
    VV_RESERVE(arena, b.trace->ops, trace->ops.count);
    VvRef *renamed = VV_NEW(arena, VvRef, trace->ops.count);
    for (int is_late = 0; is_late < 2; is_late++)
        for (VvRef ref = 0; ref < trace->ops.count; ref++) {
            const VvOp *op = vv_op(trace, ref);
            if ((vv_op_is_store(op->opcode) || op->opcode == VV_JUMP) == is_late)
                renamed[ref] = vv_add_copy(b, op, renamed);
        }
    return b.trace;
}

// Has the writer give the values of a later iteration. Counters move, and all else is computed again from
// them.
static void move_on(VvWriter *w, VvRef iterations) {
    VvBody *body = &w->plan->body;
    for (VvRef ref = 0; ref < vv_body_trace(body)->ops.count; ref++) {
        const VvNode *node = vv_node(body, ref);
        bool is_counter = node->is_affine && node->form.count == 1 && node->form.atoms[0] == ref;
        if (w->written[ref] && (is_counter || ref < body->source->input_count))
            w->written[ref] = vv_write_later(w, ref, w->written[ref] - 1, iterations) + 1;
        else if (!vv_is_uniform(node))
            w->written[ref] = 0;
    }
}

static VvTrace *write_overlapping_steps(const VvAssembly *a) {
    VvStep first = start_step(a, vv_start_trace(a, "last", 1, 32 + 4 * a->plan->packs.count), a->overlap);
    VvEdge after = vv_passing(a, VV_SLOT_FINISH, a->left, 0);
    after.iterations = a->overlap;
    after.most_iterations = 2 * a->overlap;
    vv_write_step(&first, after.args);

    VvStep second = first;
    second.overlaps = true;
    second.lag = vv_number_plus(&second.w.out, a->left, -(int64_t)a->overlap);
    move_on(&second.w, second.lag);
    vv_write_step(&second, after.args);
    vv_fold_step(a, &second, after.args);
    vv_add_jump(second.w.out.b, after);
    return with_stores_last(a->arena, second.w.out.b.trace);
}

static VvTrace *write_any_tail(const VvAssembly *a) {
    VvWriter w = vv_start_trace(a, "enter", 1, 4);
    vv_add_guard(w.out.b, VV_GUARD_TRUE, vv_number_with(&w.out, VV_INT_GE, a->left, vv_fewest_iterations(a)),
                 vv_passing_left(a, VV_SLOT_REMAINDER, a->left));
    vv_add_jump(w.out.b, vv_passing_left(a, VV_SLOT_TAIL, a->left));
    return w.out.b.trace;
}

// What no step can do goes to the scalar loop, unless vector code may have to go on after it.
static VvTrace *write_remainder(const VvAssembly *a) {
    VvWriter w = vv_start_trace(a, "remainder", 1, 4);
    VvEdge some =
        vv_has_obstacles(a) ? vv_to_detour(a, &w.out, 2 * vv_fewest_iterations(a)) : vv_to_scalar(a);
    vv_add_guard(w.out.b, VV_GUARD_FALSE, a->left, vv_with_assumptions(a, &w, some));
    vv_add_jump(w.out.b, vv_passing(a, VV_SLOT_FINISH, a->left, 0));
    return w.out.b.trace;
}

void vv_write_tail(VvAssembly *a) {
    int64_t most = a->shortest_for_loops - 1;
    VvTrace *witness = NULL;
    for (uint32_t k = 0; k < a->tail_count; k++) {
        VvTrace *step = write_single_step(a, k);
        // Only overlapping steps need to know how few are left. Otherwise one witness serves all.
        if (k == 0 || a->overlap)
            witness = vv_counted_witness(a, (VvRange){vv_fewest_iterations(a), most});
        step->witness = witness;
        a->slots.traces.items[VV_SLOT_TAIL + k] = step;
        most = vv_needed_for(a, a->tail[k]) - 1;
    }
    vv_write_masked_steps(a);
    VvTrace **slots = a->slots.traces.items;
    if (a->overlap) {
        slots[VV_SLOT_LAST_STEP] = write_overlapping_steps(a);
        slots[VV_SLOT_LAST_STEP]->witness =
            vv_counted_witness(a, (VvRange){a->overlap, 2 * (int64_t)a->overlap});
    } else if (!a->masks_tail) {
        slots[VV_SLOT_ANY_TAIL] = a->tail_count ? write_any_tail(a) : NULL;
        slots[VV_SLOT_REMAINDER] = write_remainder(a);
    }
}
