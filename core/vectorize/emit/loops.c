/* The main loop and the epilogue loop, each with the traces that enter and leave it.
 *
 * A step of the main loop that fails hands the state from before it to the epilogue loop, which finds the
 * copy at fault. After the end of a page, that loop resumes the main one. */
#include "vectorize/emit/assembly.h"
#include "vectorize/emit/hoist.h"
#include "vectorize/emit/recur.h"

// Random items give a new extreme in step k once in k runs, so they seldom come to this.
enum { MOST_CHANGES_IN_A_ROW = 5, MOST_CHANGING_ITERATIONS = 160 };

static uint32_t after_loop(const VvAssembly *a, const VvVectorLoop *loop) {
    return loop == vv_narrowest_loop(a) ? vv_slot_after_loops(a) : loop[1].slot + VV_ENTER;
}

// Whether the accumulators stay in their registers from one loop to the next, and on to the tail.
static bool hands_on(const VvAssembly *a) {
    return vv_masks_whole_tail(a) && a->plan->accumulators.count;
}

// `state` has all of the loop's inputs, and `onward` says where the first of them go. The edge passes through
// a trace of its own if there are accumulators to fold or assumptions to apply.
static VvEdge leaving(VvAssembly *a, const VvVectorLoop *loop, VvEdge state, VvEdge onward) {
    if (!a->plan->accumulators.count && !a->plan->body.entry_guards.count) {
        state.target = onward.target;
        state.arg_count = onward.arg_count;
        return state;
    }
    VV_FOR_EACH (way, a->ways_out)
        if (way->loop == loop && way->target == onward.target) {
            state.target = way->slot;
            state.arg_count = a->slots.traces.items[way->slot]->input_count;
            return state;
        }
    VvWriter w = vv_start_trace(a, "leave", 1, 32);
    const VvPartials *partials = vv_add_partials(a, &w, loop->interleave);
    vv_add_jump(w.out.b, vv_folded(a, &w, partials, vv_passing(a, onward.target, onward.arg_count, 0)));
    bool is_usual = onward.target == after_loop(a, loop) && !hands_on(a);
    state.target = is_usual ? loop->slot + VV_LEAVE : vv_add_trace(a->arena, &a->slots, NULL);
    state.arg_count = w.out.b.trace->input_count;
    a->slots.traces.items[state.target] = w.out.b.trace;
    *VV_PUSH(a->arena, a->ways_out) = (VvWayOut){loop, onward.target, state.target};
    return state;
}

// The way on from a loop that has too few iterations left. `state` has all of its inputs.
static VvEdge ending(VvAssembly *a, const VvVectorLoop *loop, VvEdge state) {
    if (!hands_on(a))
        return leaving(a, loop, state, vv_passing_left(a, after_loop(a, loop), state.args[a->left]));
    if (loop == vv_narrowest_loop(a))
        return vv_to_masked_tail(a, state);
    VvWriter w = vv_start_trace(a, "leave", 1, 16);
    const VvPartials *partials = vv_add_partials(a, &w, loop->interleave);
    VvEdge onward = vv_passing(a, vv_going_on_slot(a, loop + 1), a->left + 1, a->plan->accumulators.count);
    for (uint32_t k = 0; k < a->plan->accumulators.count; k++)
        onward.args[a->left + 1 + k] = vv_write_joined(&w.out, &partials[k]);
    vv_add_jump(w.out.b, onward);
    state.target = loop->slot + VV_LEAVE;
    state.arg_count = w.out.b.trace->input_count;
    a->slots.traces.items[state.target] = w.out.b.trace;
    return state;
}

// Leaves from before the step. What `onward` has in the place of `left` travels there.
static VvEdge falling_back(VvAssembly *a, const VvVectorLoop *loop, const VvTrace *trace, VvEdge onward) {
    VvEdge state = vv_passing(a, 0, trace->input_count, 0);
    if (onward.arg_count > a->left)
        state.args[a->left] = onward.args[a->left];
    return leaving(a, loop, state, onward);
}

static void choose_failures(VvAssembly *a, const VvVectorLoop *loop, VvStep *step) {
    VvNumbering *out = &step->w.out;
    VvEdge on_page_end = vv_passing_left(a, after_loop(a, loop), a->left);
    VvEdge on_failure = on_page_end;
    if (loop == vv_narrowest_loop(a)) {
        on_page_end = vv_to_detour(a, out, step->factor);
        on_failure = vv_giving_up(a, out, step->factor);
    } else if (a->reads_ahead || a->may_fail_in_vain) {
        // The epilogue gets just enough to meet the cause, and too few to resume this loop.
        on_failure =
            vv_passing_left(a, on_failure.target, vv_number_int(out, vv_needed_for_loop(a, loop) - 1));
    }
    if (a->reads_ahead)
        step->on_page_end = falling_back(a, loop, out->b.trace, on_page_end);
    if (loop == vv_narrowest_loop(a) && a->has_loaded_bounds && a->tail_count) {
        VvEdge tail = vv_passing_left(a, VV_SLOT_TAIL, vv_number_int(out, step->factor - 1));
        tail = falling_back(a, loop, out->b.trace, tail);
        step->on_too_few = vv_arena_copy(a->arena, &tail, 1, sizeof tail);
    }
    if (a->may_fail)
        step->on_failure = falling_back(a, loop, out->b.trace, on_failure);
}

static bool is_quiet(const VvAssembly *a, const VvVectorLoop *loop) {
    return loop == a->loops && vv_has_quiet_guard(&a->plan->body);
}

// Steps with changes add to the debt, and quiet ones pay it off. So it grows where most steps have changes.
static void back_off_from_changes(VvAssembly *a, const VvVectorLoop *loop, VvNumbering *out, VvEdge after) {
    int64_t most = VV_MIN((int64_t)MOST_CHANGES_IN_A_ROW * after.iterations, MOST_CHANGING_ITERATIONS);
    VvEdge detour = vv_to_detour(a, out, most);
    after = *vv_new_edge(a->arena, after);
    after.args[a->left] = detour.args[a->left];
    vv_add_guard(out->b, VV_GUARD_TRUE, vv_number_with(out, VV_INT_LE, after.args[a->state_count], most),
                 leaving(a, loop, after, detour));
}

// The loop's own step, or the one that does the same iterations where a quiet step finds a change.
static VvTrace *write_vector_trace(VvAssembly *a, const VvVectorLoop *loop, bool changes) {
    VvPlan *plan = a->plan;
    VvStep step = {.w = vv_start_trace(a, changes ? "changing" : "vector", 1,
                                       16 + 2 * loop->interleave * plan->packs.count),
                   .factor = plan->factor,
                   .interleave = loop->interleave,
                   .is_checked = changes};
    VvNumbering *out = &step.w.out;
    int64_t iterations = vv_step_iterations(&step);
    step.partials = vv_add_partials(a, &step.w, loop->interleave);
    step.kept = vv_add_kept_heads(&step.w);
    VvEdge on_change = vv_passing(a, loop->slot + VV_CHANGING, out->b.trace->input_count, 0);
    step.on_change = is_quiet(a, loop) && !changes ? &on_change : NULL;
    if (changes)
        vv_add_ticker_inputs(&step.w);
    else
        choose_failures(a, loop, &step);
    VvEdge after = vv_passing(a, loop->slot + (changes ? VV_RESUME : VV_LOOP), out->b.trace->input_count, 0);
    after.iterations = (uint32_t)iterations;
    VvEdge on_find = vv_passing(a, VV_SLOT_SKIP, a->left, 1);
    if (loop == vv_narrowest_loop(a))
        vv_allow_shortfalls(a, &step, a->left);
    // The proof of a skip is slow for as many lanes as a masked step takes over.
    if (loop == vv_narrowest_loop(a) && vv_may_skip(a) && !step.on_shortfall[VV_SHORT_OF_AN_EXIT])
        step.on_shortfall[VV_SHORT_OF_AN_EXIT] = &on_find;
    bool backs_off = changes && a->has_costly_changes;

    vv_write_step(&step, after.args);
    vv_write_shortfalls(a, &step);
    if (vv_has_debt(a))
        after.args[a->state_count] =
            vv_number_plus(out, a->state_count, backs_off ? iterations : -iterations);
    VvRef left = after.args[a->left] = vv_number_plus(out, a->left, -iterations);
    uint32_t at = a->left + 1;
    for (uint32_t k = 0; k < plan->accumulators.count; k++)
        for (uint32_t r = 0; r < step.partials[k].count; r++)
            after.args[at++] = step.partials[k].vectors[r];
    VV_FOR_EACH (head, step.kept)
        after.args[at++] = *head;
    if (a->reads_ahead && loop != a->loops)
        vv_add_guard(out->b, VV_GUARD_TRUE,
                     vv_number_with(out, VV_INT_LT, left, vv_needed_for_loop(a, a->loops)),
                     leaving(a, loop, after, vv_passing_left(a, VV_SLOT_LONG_RUN, left)));
    vv_add_guard(out->b, VV_GUARD_TRUE, vv_number_with(out, VV_INT_GE, left, vv_needed_for_loop(a, loop)),
                 ending(a, loop, after));
    if (backs_off)
        back_off_from_changes(a, loop, out, after);
    vv_add_jump(out->b, after);
    return out->b.trace;
}

// If it `goes_on`, it is given a register of each accumulator.
static VvTrace *write_enter(VvAssembly *a, const VvVectorLoop *loop, const VvHoisted *hoisted, bool goes_on) {
    VvWriter w = vv_start_trace(a, "enter", 1, 16);
    VvNumbering *out = &w.out;
    const VvPartials *given = goes_on ? vv_add_partials(a, &w, 1) : NULL;
    // Whoever enters the main loop has counted already.
    if (loop == vv_narrowest_loop(a) && !(goes_on && loop == a->loops))
        vv_add_guard(out->b, VV_GUARD_TRUE,
                     vv_number_with(out, VV_INT_GE, a->left, vv_needed_for_loop(a, loop)),
                     goes_on ? vv_to_masked_tail(a, vv_passing(a, 0, out->b.trace->input_count, 0))
                             : vv_passing_left(a, after_loop(a, loop), a->left));
    uint32_t at = a->left + 1;
    VvEdge onward = vv_passing(a, loop->slot + VV_LOOP, at, hoisted->loop->input_count - at);
    for (uint32_t k = 0; k < a->plan->accumulators.count; k++) {
        const VvAccumulator *accumulator = &a->plan->accumulators.items[k];
        uint32_t count = vv_partial_count(a, accumulator, loop->interleave);
        VvRef first = given ? given[k].vectors[0] : vv_write_start(a, &w, accumulator, a->plan->factor);
        onward.args[at++] = first;
        for (uint32_t r = 1; r < count; r++)
            onward.args[at++] =
                given && !accumulator->repeats_start
                    ? vv_write_start_lanes(out, accumulator, vv_number_type(out, first), VV_NONE)
                    : first;
    }
    at += vv_load_kept_heads(&w, &onward.args[at]);
    vv_write_hoisted(hoisted, out, &onward.args[at]);
    vv_add_jump(out->b, onward);
    return out->b.trace;
}

// After a step with changes, what the quiet step takes as invariant is computed again.
static VvTrace *write_resume(const VvAssembly *a, const VvVectorLoop *loop, const VvHoisted *hoisted) {
    VvWriter w = vv_start_trace(a, "resume", 1, 8);
    vv_add_partials(a, &w, loop->interleave);
    vv_add_kept_heads(&w);
    uint32_t given = w.out.b.trace->input_count;
    vv_add_ticker_inputs(&w);
    VvEdge onward = vv_passing(a, loop->slot + VV_LOOP, given, hoisted->values.count);
    vv_write_hoisted(hoisted, &w.out, &onward.args[given]);
    vv_add_jump(w.out.b, onward);
    return w.out.b.trace;
}

static VvTrace *write_witness(VvAssembly *a, const VvVectorLoop *loop, const VvHoisted *hoisted) {
    VvWriter w = vv_start_trace(a, NULL, 1, 24 + 8 * a->plan->body.hoisted_guards.count);
    VvNumbering *out = &w.out;
    const VvPartials *partials = vv_add_partials(a, &w, loop->interleave);
    VvRefs heads = vv_add_kept_heads(&w);
    VvRef first_hoisted = out->b.trace->input_count;
    for (VvRef input = first_hoisted; input < hoisted->loop->input_count; input++)
        vv_add_input(out->b, vv_op(hoisted->loop, input)->type);
    VvRef *values = VV_NEW(a->arena, VvRef, hoisted->values.count);
    vv_write_hoisted(hoisted, out, values);
    for (uint32_t k = 0; k < hoisted->values.count; k++)
        vv_add2(out->b, VV_ASSUME_EQUAL, first_hoisted + k, values[k]);
    vv_claim_kept_heads(&w, heads);
    vv_claim_start_checks(a, &w);
    return vv_end_witness(a, &w, partials, (VvRange){vv_needed_for_loop(a, loop), VV_MOST_LEFT});
}

void vv_write_loop(VvAssembly *a, const VvVectorLoop *loop) {
    VvHoisted hoisted = vv_hoist_invariants(a->arena, write_vector_trace(a, loop, false), a->state_count);
    if (is_quiet(a, loop)) {
        a->slots.traces.items[loop->slot + VV_CHANGING] =
            vv_without_dead_code(a->arena, write_vector_trace(a, loop, true));
        a->slots.traces.items[loop->slot + VV_RESUME] = write_resume(a, loop, &hoisted);
    }
    hoisted.loop->witness = write_witness(a, loop, &hoisted);
    a->slots.traces.items[loop->slot + VV_LOOP] = hoisted.loop;
    a->slots.traces.items[loop->slot + VV_ENTER] = write_enter(a, loop, &hoisted, false);
    if (a->plan->accumulators.count && (loop == a->loops ? a->masks_peel : vv_masks_whole_tail(a)))
        a->slots.traces.items[vv_going_on_slot(a, loop)] = write_enter(a, loop, &hoisted, true);
}
