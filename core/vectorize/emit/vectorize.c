/* Puts the vectorized program together:
 *
 *   entry -> [enter -> vector loop -> leave] for the main loop and each epilogue loop -> scalar loop
 *
 * The entry checks all that can be known in advance, and counts the iterations that are `left` before any
 * guard on an index could fail. A vector loop that fails a check hands the state from before its step to the
 * next narrower one, and the scalar loop finds the exact exit. Where the obstacle may pass, such as the end
 * of a page, the narrowest goes to the detour instead: a scalar loop that returns to the entry after a count.
 *
 * A loop with flagged routes has more state than its source, so a start goes before the entry and clears it.
 */
#include "vectorize/emit/vectorize.h"

#include "vectorize/arms/flags.h"
#include "vectorize/emit/hoist.h"
#include "vectorize/emit/scalar.h"
#include "vectorize/emit/step.h"

// Keeps `left` times any index's step far from wrapping.
#define MOST_LEFT (INT64_C(1) << 40)

enum {
    MOST_LOOPS = 3,  // the interleaved loop, the plain one, and the tail
    TAIL_FACTOR = 8, // a last, narrower loop when the registers hold more iterations than this
    // The iterations of a detour.
    SETTLING_DETOUR = 16,     // for a running value that does not fit its lanes yet
    BACKING_OFF_DETOUR = 256, // for an inexact guard, which may well fail again
    // The registers of one accumulator: enough to hide the latency of an addition. Half as many if there are
    // over FEW_ACCUMULATORS, which would otherwise spill.
    MOST_PARTIALS = 4,
    FEW_ACCUMULATORS = 2,
    SEPARATE_CHECKS = 24, // see Checks; more than an ordinary loop has
};

// Edges name these slots until the traces that exist are numbered.
enum { ENTER, LOOP, RESUME, LEAVE, SLOTS_PER_LOOP };
enum { START, ENTRY, FIRST_LOOP, DETOUR = FIRST_LOOP + MOST_LOOPS * SLOTS_PER_LOOP, SCALAR, SLOT_COUNT };

typedef struct VectorLoop {
    uint32_t slot;
    uint32_t factor;
    uint32_t interleave;
    uint32_t partial_count; // registers for each accumulator
    bool is_last;
} VectorLoop;

typedef struct VvAssembly {
    VvPlan *plan;
    VvArena *arena;
    const VvFlat *flat;
    uint32_t state_count; // the flat loop's inputs come first in every trace; `left` follows them
    VvTripBound *bounds;  // for each hoisted guard
    bool has_inexact_guards;
    bool has_obstacles;
    bool has_temporary_bounds; // so that the loop need not end where `left` does
    VectorLoop loops[MOST_LOOPS];
    uint32_t loop_count;
    VvProgram slots; // and after them, the bridges of scalar code
} Assembly;

static int64_t iterations_of(const VectorLoop *loop) {
    return (int64_t)loop->factor * loop->interleave;
}

// An edge that passes on the trace's first `count` inputs, and has `spare` more values.
static VvEdge passing(const Assembly *a, uint32_t target, uint32_t count, uint32_t spare) {
    VvEdge edge = {
        .target = target, .arg_count = count + spare, .args = VV_NEW(a->arena, VvRef, count + spare)};
    for (VvRef input = 0; input < count; input++)
        edge.args[input] = input;
    return edge;
}

static VvEdge to_detour(const Assembly *a, VvNumbering *out, int64_t count) {
    VvEdge edge = passing(a, DETOUR, a->state_count, 1);
    edge.args[a->state_count] = vv_number_int(out, count);
    return edge;
}

static VvEdge to_scalar(const Assembly *a) {
    return passing(a, SCALAR, vv_source_inputs(a->flat), 0);
}

// For when fewer iterations are left than the narrowest step has.
static VvEdge to_last_iterations(const Assembly *a, VvNumbering *out) {
    return a->has_temporary_bounds ? to_detour(a, out, SETTLING_DETOUR) : to_scalar(a);
}

// The entry's checks that fail to one place. An edge carries the whole state, so only the first few get a
// guard of their own, and the rest share one.
typedef struct Checks {
    VvEdge on_failure;
    uint32_t count;
    VvRef rest; // whether all of those hold; VV_NONE while there are none
} Checks;

static void add_check(VvWriter *w, Checks *checks, const VvGuard *guard) {
    if (checks->count++ < SEPARATE_CHECKS) {
        vv_write_guard(w, guard, checks->on_failure);
        return;
    }
    VvRef holds = vv_write_passes(w, guard);
    checks->rest = checks->rest == VV_NONE ? holds : vv_number2(&w->out, VV_INT_AND, checks->rest, holds);
}

static void finish_checks(VvWriter *w, const Checks *checks) {
    if (checks->rest != VV_NONE)
        vv_add_guard(w->out.b, VV_GUARD_TRUE, checks->rest, checks->on_failure);
}

// Never more than distance / step.
static VvRef write_further_iterations(VvWriter *w, VvTripBound bound) {
    VvRef distance = vv_write_node(w, bound.distance);
    if (bound.step & (bound.step - 1))
        return vv_number_with(&w->out, VV_UINT_MUL_HIGH, distance, (int64_t)(UINT64_MAX / bound.step));
    return bound.step == 1 ? distance
                           : vv_number_with(&w->out, VV_UINT_RSHIFT, distance, __builtin_ctzll(bound.step));
}

static VvTrace *write_entry(Assembly *a) {
    VvBody *body = &a->plan->body;
    VvWriter w = vv_start_writer(a->plan, "entry", 16 + 10 * body->hoisted_guards.count);
    VvNumbering *out = &w.out;
    Checks exact = {.on_failure = to_scalar(a), .rest = VV_NONE};
    Checks settling = {.on_failure = to_detour(a, out, SETTLING_DETOUR), .rest = VV_NONE};
    // The check may be of an arm that is taken no more.
    if (a->flat->flagged)
        settling.on_failure.args[vv_flags_input(a->flat)] = vv_number_int(out, 0);
    VvRef further = VV_NONE;
    for (uint32_t k = 0; k < body->hoisted_guards.count; k++) {
        const VvGuard *guard = &body->hoisted_guards.items[k];
        add_check(&w, guard->is_temporary ? &settling : &exact, guard);
        if (a->bounds[k].distance == VV_NONE)
            continue;
        VvRef own = vv_write_if_applies(&w, guard, write_further_iterations(&w, a->bounds[k]), MOST_LEFT);
        // The first is usually the loop's own bound: a short loop need not pay for the other checks.
        int64_t narrowest = iterations_of(&a->loops[a->loop_count - 1]);
        if (further == VV_NONE && !guard->is_temporary)
            vv_add_guard(out->b, VV_GUARD_TRUE, vv_number_with(out, VV_UINT_GE, own, narrowest - 1),
                         to_scalar(a));
        if (further == VV_NONE)
            further = vv_number_int(out, MOST_LEFT - 1);
        further = vv_number_typed(out, VV_INT_SELECT, VV_INT, vv_number2(out, VV_UINT_LT, own, further), own,
                                  further);
    }
    VV_FOR_EACH (guard, body->entry_guards)
        add_check(&w, guard->is_temporary ? &settling : &exact, guard);
    finish_checks(&w, &exact);
    finish_checks(&w, &settling);
    VvEdge onward = passing(a, a->loops[0].slot + ENTER, 0, a->state_count + 1);
    for (VvRef input = 0; input < a->state_count; input++)
        onward.args[input] = vv_write_node(&w, body->state[input]);
    onward.args[a->state_count] =
        further == VV_NONE ? vv_number_int(out, MOST_LEFT) : vv_number_plus(out, further, 1);
    vv_add_jump(out->b, onward);
    out->b.trace->witness = vv_flat_witness(a->arena, a->flat, out->b.trace);
    return out->b.trace;
}

// Adds the inputs that follow the state in a vector loop: `left`, then the accumulators' registers.
static VvPartials *add_loop_inputs(const Assembly *a, const VectorLoop *loop, VvWriter *w) {
    VvPartials *partials = VV_NEW(a->arena, VvPartials, a->plan->accumulators.count);
    vv_add_input(w->out.b, VV_INT);
    for (uint32_t k = 0; k < a->plan->accumulators.count; k++) {
        const VvAccumulator *accumulator = &a->plan->accumulators.items[k];
        partials[k] = (VvPartials){.accumulator = accumulator,
                                   .scalar = accumulator->reduction->input,
                                   .vectors = VV_NEW(a->arena, VvRef, loop->partial_count),
                                   .count = loop->partial_count};
        for (uint32_t r = 0; r < loop->partial_count; r++)
            partials[k].vectors[r] =
                vv_add_input(w->out.b, vv_partials_type(a->plan, accumulator, loop->factor));
    }
    return partials;
}

// The flat loop's inputs, from a vector loop's inputs.
static void write_state(const Assembly *a, VvWriter *w, const VvPartials *partials, VvRef *state) {
    for (VvRef input = 0; input < a->state_count; input++)
        state[input] = vv_write_node(w, a->plan->body.state[input]);
    for (uint32_t k = 0; k < a->plan->accumulators.count; k++)
        state[partials[k].scalar] = vv_write_fold(&w->out, &partials[k]);
}

static uint32_t after_loop(const Assembly *a, const VectorLoop *loop) {
    if (!loop->is_last)
        return loop->slot + SLOTS_PER_LOOP + ENTER;
    return a->has_obstacles ? DETOUR : SCALAR;
}

// Redirects `edge`, which carries a vector loop's inputs, to `target`: through `slot` if there are
// accumulators to fold or assumptions to apply.
static VvEdge leaving(Assembly *a, const VectorLoop *loop, VvEdge edge, uint32_t slot, uint32_t target) {
    uint32_t count = target == SCALAR ? vv_source_inputs(a->flat) : a->state_count + 1;
    bool needs_folding = a->plan->accumulators.count || a->plan->body.entry_guards.count;
    if (!needs_folding) {
        edge.target = target;
        edge.arg_count = count;
        return edge;
    }
    edge.target = loop->slot + slot;
    if (!a->slots.traces.items[edge.target]) {
        VvWriter w = vv_start_writer(a->plan, slot == LEAVE ? "leave" : "resume", 32);
        const VvPartials *partials = add_loop_inputs(a, loop, &w);
        VvEdge onward = passing(a, target, count, 0);
        write_state(a, &w, partials, onward.args);
        vv_add_jump(w.out.b, onward);
        a->slots.traces.items[edge.target] = w.out.b.trace;
    }
    return edge;
}

// On the way to the detour, its count travels in the place of `left`.
static VvEdge falling_back(Assembly *a, const VectorLoop *loop, VvEdge edge, VvRef detour) {
    uint32_t target = after_loop(a, loop);
    if (target == DETOUR) {
        edge = *vv_new_edge(a->arena, edge);
        edge.args[a->state_count] = detour;
    }
    return leaving(a, loop, edge, LEAVE, target);
}

// While some arm is not allowed, that is the likelier cause of a failure, and soon mended.
static VvRef write_back_off(const Assembly *a, VvNumbering *out) {
    VvRef count = vv_number_int(out, BACKING_OFF_DETOUR);
    if (!a->flat->flagged)
        return count;
    VvRef allows_all = vv_number_with(out, VV_INT_EQ, vv_flags_input(a->flat), vv_flag_values(a->flat) - 1);
    return vv_number_typed(out, VV_INT_SELECT, VV_INT, allows_all, count,
                           vv_number_int(out, 2 * SETTLING_DETOUR));
}

static VvTrace *write_vector_trace(Assembly *a, const VectorLoop *loop) {
    VvPlan *plan = a->plan;
    int64_t iterations = iterations_of(loop);
    VvStep step = {.w = vv_start_writer(plan, "vector", 16 + 2 * loop->interleave * plan->packs.count),
                   .factor = loop->factor,
                   .interleave = loop->interleave};
    VvNumbering *out = &step.w.out;
    step.partials = add_loop_inputs(a, loop, &step.w);
    VvEdge before = passing(a, 0, out->b.trace->input_count, 0);
    step.on_page_end = falling_back(a, loop, before, vv_number_int(out, iterations));
    step.on_failure =
        a->has_inexact_guards ? falling_back(a, loop, before, write_back_off(a, out)) : step.on_page_end;

    VvEdge after = passing(a, loop->slot + LOOP, 0, before.arg_count);
    after.iterations = (uint32_t)iterations;
    vv_write_step(&step, after.args);
    VvRef left = vv_number_plus(out, a->state_count, -iterations);
    after.args[a->state_count] = left;
    for (uint32_t k = 0, at = a->state_count + 1; k < plan->accumulators.count; k++)
        for (uint32_t r = 0; r < loop->partial_count; r++)
            after.args[at++] = step.partials[k].vectors[r];
    if (a->has_obstacles && loop != a->loops)
        vv_add_guard(out->b, VV_GUARD_TRUE, vv_number_with(out, VV_INT_LT, left, iterations_of(a->loops)),
                     leaving(a, loop, after, RESUME, a->loops[0].slot + ENTER));
    vv_add_guard(out->b, VV_GUARD_TRUE, vv_number_with(out, VV_INT_GE, left, iterations),
                 falling_back(a, loop, after, vv_number_int(out, iterations)));
    vv_add_jump(out->b, after);
    return out->b.trace;
}

static VvTrace *write_enter(Assembly *a, const VectorLoop *loop, const VvHoisted *hoisted) {
    VvWriter w = vv_start_writer(a->plan, "enter", 16);
    VvNumbering *out = &w.out;
    VvRef left = vv_add_input(out->b, VV_INT);
    VvEdge too_few =
        loop->is_last ? to_last_iterations(a, out) : passing(a, after_loop(a, loop), left + 1, 0);
    vv_add_guard(out->b, VV_GUARD_TRUE, vv_number_with(out, VV_INT_GE, left, iterations_of(loop)), too_few);
    VvEdge onward = passing(a, loop->slot + LOOP, left + 1, hoisted->loop->input_count - left - 1);
    uint32_t at = left + 1;
    VV_FOR_EACH (accumulator, a->plan->accumulators) {
        VvRef running = accumulator->reduction->input;
        VvRef fits = vv_write_start_check(out, accumulator, running);
        if (fits != VV_NONE)
            vv_add_guard(out->b, VV_GUARD_TRUE, fits, to_detour(a, out, SETTLING_DETOUR));
        VvRef lanes = vv_write_start_lanes(out, accumulator,
                                           vv_partials_type(a->plan, accumulator, loop->factor), running);
        for (uint32_t r = 0; r < loop->partial_count; r++)
            onward.args[at++] = lanes;
    }
    vv_write_hoisted(hoisted, out, &onward.args[at]);
    vv_add_jump(out->b, onward);
    return out->b.trace;
}

static void assume(VvWriter *w, VvRef condition) {
    vv_add1(w->out.b, VV_ASSUME, condition);
}

static VvTrace *write_witness(Assembly *a, const VectorLoop *loop, const VvHoisted *hoisted) {
    VvBody *body = &a->plan->body;
    VvWriter w = vv_start_writer(a->plan, NULL, 24 + 8 * body->hoisted_guards.count);
    VvNumbering *out = &w.out;
    const VvPartials *partials = add_loop_inputs(a, loop, &w);
    VvRef first_hoisted = out->b.trace->input_count;
    for (VvRef input = first_hoisted; input < hoisted->loop->input_count; input++)
        vv_add_input(out->b, vv_op(hoisted->loop, input)->type);
    VvRef *values = VV_NEW(a->arena, VvRef, hoisted->values.count);
    vv_write_hoisted(hoisted, out, values);
    for (uint32_t k = 0; k < hoisted->values.count; k++)
        vv_add2(out->b, VV_ASSUME_EQUAL, first_hoisted + k, values[k]);

    VvRef left = a->state_count;
    assume(&w, vv_number_with(out, VV_INT_GE, left, iterations_of(loop)));
    assume(&w, vv_number_with(out, VV_INT_LE, left, MOST_LEFT));
    for (uint32_t k = 0; k < body->hoisted_guards.count; k++) {
        const VvGuard *guard = &body->hoisted_guards.items[k];
        assume(&w, vv_write_passes(&w, guard));
        if (a->bounds[k].distance != VV_NONE)
            assume(&w, vv_write_within_bound(&w, guard, a->bounds[k], vv_number_plus(out, left, -1)));
    }
    VV_FOR_EACH (accumulator, a->plan->accumulators)
        if (accumulator->reduction->is_checked)
            assume(&w, vv_write_start_check(out, accumulator, accumulator->reduction->input));
    VvEdge state = passing(a, 0, 0, a->state_count);
    write_state(a, &w, partials, state.args);
    vv_write_claims(out->b, a->flat, state.args);
    state.arg_count = vv_source_inputs(a->flat);
    vv_add_jump(out->b, state);
    return out->b.trace;
}

static void write_loop(Assembly *a, const VectorLoop *loop) {
    VvHoisted hoisted = vv_hoist_invariants(a->arena, write_vector_trace(a, loop), a->state_count);
    hoisted.loop->witness = write_witness(a, loop, &hoisted);
    a->slots.traces.items[loop->slot + LOOP] = hoisted.loop;
    a->slots.traces.items[loop->slot + ENTER] = write_enter(a, loop, &hoisted);
}

static VvTrace *write_start(const Assembly *a) {
    VvBuilder b = vv_build_trace(a->arena, "start");
    uint32_t given = vv_source_inputs(a->flat);
    VvEdge onward = passing(a, ENTRY, 0, a->state_count);
    for (VvRef input = 0; input < a->state_count; input++) {
        VvType type = vv_op(a->flat->trace, input)->type;
        onward.args[input] = input < given
                                 ? vv_add_input(b, type)
                                 : vv_add_const(b, type.kind == VV_KIND_FLOAT ? VV_FLOAT : VV_INT, 0);
    }
    vv_add_jump(b, onward);
    b.trace->witness = vv_identity_witness(a->arena, b.trace, given);
    return b.trace;
}

static void add_loop(Assembly *a, uint32_t factor, uint32_t interleave) {
    uint32_t most = a->plan->accumulators.count <= FEW_ACCUMULATORS ? MOST_PARTIALS : MOST_PARTIALS / 2;
    a->loops[a->loop_count] = (VectorLoop){FIRST_LOOP + a->loop_count * SLOTS_PER_LOOP, factor, interleave,
                                           VV_MIN(interleave, most), false};
    a->loop_count++;
}

static void prepare(Assembly *a) {
    VvPlan *plan = a->plan;
    VvBody *body = &plan->body;
    if (plan->interleave > 1)
        add_loop(a, plan->factor, plan->interleave);
    add_loop(a, plan->factor, 1);
    if (plan->factor > TAIL_FACTOR)
        add_loop(a, TAIL_FACTOR, 1);
    a->loops[a->loop_count - 1].is_last = true;

    // Bounds add nodes to the body, which must be whole before any trace is written.
    a->bounds = VV_NEW(a->arena, VvTripBound, body->hoisted_guards.count);
    for (uint32_t k = 0; k < body->hoisted_guards.count; k++)
        a->bounds[k] = vv_trip_bound(body, &body->hoisted_guards.items[k]);
    VV_FOR_EACH (guard, body->step_guards)
        vv_trip_bound(body, guard);
    VV_FOR_EACH (check, plan->late_checks)
        vv_trip_bound(body, &check->guard);

    VV_FOR_EACH (guard, body->data_guards)
        a->has_inexact_guards |= guard->is_inexact;
    VV_FOR_EACH (reduction, body->reductions)
        a->has_inexact_guards |= reduction->is_checked;
    for (uint32_t k = 0; k < body->hoisted_guards.count; k++)
        a->has_temporary_bounds |=
            body->hoisted_guards.items[k].is_temporary && a->bounds[k].distance != VV_NONE;
    a->has_obstacles = a->has_inexact_guards || a->has_temporary_bounds || a->flat->flagged;
    VV_FOR_EACH (guard, body->step_guards)
        a->has_obstacles |= guard->is_temporary;
    VV_FOR_EACH (use, body->uses)
        a->has_obstacles |= plan->order.places[(*use)->node].runs_ahead;
}

static bool needs_detour(const Assembly *a) {
    for (uint32_t slot = 0; slot < DETOUR; slot++) {
        const VvTrace *trace = a->slots.traces.items[slot];
        for (VvRef ref = 0; trace && ref < trace->ops.count; ref++)
            if (vv_op(trace, ref)->edge && vv_op(trace, ref)->edge->target == DETOUR)
                return true;
    }
    return false;
}

static VvProgram *number_traces(const Assembly *a) {
    VvProgram *program = VV_NEW(a->arena, VvProgram, 1);
    uint32_t *numbers = VV_NEW(a->arena, uint32_t, a->slots.traces.count);
    for (uint32_t slot = 0; slot < a->slots.traces.count; slot++)
        if (a->slots.traces.items[slot])
            numbers[slot] = vv_add_trace(a->arena, program, a->slots.traces.items[slot]);
    VV_FOR_EACH (trace, program->traces)
        VV_FOR_EACH (op, (*trace)->ops)
            if (op->edge && !op->edge->leaves)
                op->edge->target = numbers[op->edge->target];
    return program;
}

VvDraft vv_write_main_loop(VvPlan *plan) {
    Assembly *a = VV_NEW(plan->body.arena, Assembly, 1);
    *a = (Assembly){.plan = plan,
                    .arena = plan->body.arena,
                    .flat = plan->body.flat,
                    .state_count = plan->body.source->input_count};
    while (a->slots.traces.count < SLOT_COUNT)
        vv_add_trace(a->arena, &a->slots, NULL);
    prepare(a);
    write_loop(a, a->loops);
    return (VvDraft){a->slots.traces.items[a->loops[0].slot + LOOP], a};
}

VvProgram *vv_assemble_draft(VvDraft draft) {
    Assembly *a = draft.assembly;
    for (const VectorLoop *loop = a->loops + 1; loop < a->loops + a->loop_count; loop++)
        write_loop(a, loop);
    a->slots.traces.items[ENTRY] = write_entry(a);
    if (a->flat->flagged)
        a->slots.traces.items[START] = write_start(a);
    if (needs_detour(a))
        vv_write_detour(a->arena, a->flat, &a->slots, DETOUR, ENTRY);
    vv_write_scalar_loop(a->arena, a->flat, &a->slots, SCALAR);
    return number_traces(a);
}
