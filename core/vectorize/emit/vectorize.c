// Decides which traces the vectorized program has, and numbers them. assembly.h has the whole picture.
#include "vectorize/emit/vectorize.h"

#include "vectorize/emit/assembly.h"

// Clears the inputs that the source lacks.
static VvTrace *write_start(const VvAssembly *a) {
    VvBuilder b = vv_build_trace(a->arena, "start");
    uint32_t given = vv_source_inputs(a->flat);
    VvEdge onward = vv_passing(a, VV_SLOT_ENTRY, 0, a->left);
    for (VvRef input = 0; input < a->left; input++) {
        VvType type = vv_op(a->slots.traces.items[VV_SLOT_ENTRY], input)->type;
        onward.args[input] = input < given
                                 ? vv_add_input(b, type)
                                 : vv_add_const(b, type.kind == VV_KIND_FLOAT ? VV_FLOAT : VV_INT, 0);
    }
    vv_add_jump(b, onward);
    b.trace->witness = vv_identity_witness(a->arena, b.trace, given);
    return b.trace;
}

// Bounds add nodes to the body, which must be whole before any trace is written.
static void find_bounds(VvAssembly *a) {
    VvBody *body = &a->plan->body;
    a->bounds = VV_NEW(a->arena, VvTripBound, body->hoisted_guards.count);
    for (uint32_t k = 0; k < body->hoisted_guards.count; k++) {
        a->bounds[k] = vv_trip_bound(body, &body->hoisted_guards.items[k]);
        a->has_temporary_bounds |=
            body->hoisted_guards.items[k].is_temporary && a->bounds[k].distance != VV_NONE;
    }
    VV_FOR_EACH (guard, body->step_guards)
        a->has_loaded_bounds |= vv_trip_bound(body, guard).distance != VV_NONE;
    VV_FOR_EACH (check, a->plan->late_checks)
        vv_trip_bound(body, &check->guard);
}

static bool any_may_pass_later(const VvGuards *guards) {
    VV_FOR_EACH (guard, *guards)
        if (guard->is_temporary || (guard->is_on_data && guard->is_inexact))
            return true;
    return false;
}

static void find_obstacles(VvAssembly *a) {
    VvPlan *plan = a->plan;
    VvBody *body = &plan->body;
    bool may_wait = any_may_pass_later(&body->hoisted_guards) || any_may_pass_later(&body->entry_guards);
    a->may_fail_in_vain =
        a->flat->flagged || any_may_pass_later(&body->data_guards) || any_may_pass_later(&body->step_guards);
    a->may_fail = body->keeps_not_invalidated || body->data_guards.count > vv_has_quiet_guard(body) ||
                  body->step_guards.count || plan->late_checks.count;
    VV_FOR_EACH (accumulator, plan->accumulators) {
        a->may_fail_in_vain |= accumulator->reduction->is_checked;
        may_wait |= vv_has_start_check(accumulator);
    }
    a->may_fail |= a->may_fail_in_vain;
    VV_FOR_EACH (guard, body->data_guards)
        a->may_leave_early |= !guard->is_inexact && !guard->is_added && !guard->is_temporary;
    VV_FOR_EACH (use, body->uses)
        a->reads_ahead |= plan->order.places[(*use)->node].runs_ahead;
    for (VvRef input = 0; input < a->state_count; input++)
        a->has_costly_changes |= vv_node(body, input)->is_quiet && (vv_is_in_scalar_cycle(plan, input) ||
                                                                    plan->lanes[input].natural_width == 8);
    a->left = a->state_count + (may_wait || a->may_fail_in_vain || a->has_costly_changes);
}

static void add_loop(VvAssembly *a, uint32_t interleave) {
    a->loops[a->loop_count] = (VvVectorLoop){VV_SLOT_LOOPS + a->loop_count * VV_SLOTS_PER_LOOP, interleave};
    a->loop_count++;
}

static VvProgram *number_traces(const VvAssembly *a, const VvProgram *other) {
    VvProgram *program = VV_NEW(a->arena, VvProgram, 1);
    uint32_t *numbers = VV_NEW(a->arena, uint32_t, a->slots.traces.count);
    for (int is_run_in = 1; is_run_in >= 0; is_run_in--)
        for (uint32_t slot = 0; slot < a->slots.traces.count; slot++)
            if (a->slots.traces.items[slot] && (slot >= a->run_in.low && slot < a->run_in.high) == is_run_in)
                numbers[slot] = vv_add_trace(a->arena, program, a->slots.traces.items[slot]);
    uint32_t own = program->traces.count;
    numbers[VV_SLOT_OTHER_VERSION] = other ? own : numbers[VV_SLOT_SCALAR];
    for (uint32_t k = 0; other && k < other->traces.count; k++)
        vv_add_trace(a->arena, program, other->traces.items[k]);
    for (uint32_t k = 0; k < program->traces.count; k++)
        VV_FOR_EACH (op, program->traces.items[k]->ops)
            if (op->edge && !op->edge->leaves)
                op->edge->target = k < own ? numbers[op->edge->target] : own + op->edge->target;
    return program;
}

VvDraft vv_write_main_loop(VvPlan *plan) {
    VvAssembly *a = VV_NEW(plan->body.arena, VvAssembly, 1);
    *a = (VvAssembly){.plan = plan,
                      .arena = plan->body.arena,
                      .flat = plan->body.flat,
                      .state_count = plan->body.source->input_count};
    while (a->slots.traces.count < VV_SLOT_COUNT)
        vv_add_trace(a->arena, &a->slots, NULL);
    find_bounds(a);
    find_obstacles(a);
    if (plan->interleave > 1)
        add_loop(a, plan->interleave);
    add_loop(a, 1);
    vv_plan_tail(a);
    vv_write_loop(a, a->loops);
    VvTrace *const *own = &a->slots.traces.items[a->loops[0].slot];
    return (VvDraft){own[VV_LOOP], own[VV_CHANGING], a};
}

bool vv_ask_for_half_version(VvDraft draft) {
    return draft.assembly->has_half_version = vv_opposed_load(draft.assembly) != NULL;
}

VvProgram *vv_assemble_draft(VvDraft draft, const VvProgram *other) {
    VvAssembly *a = draft.assembly;
    a->has_half_version &= other != NULL;
    for (const VvVectorLoop *loop = a->loops + 1; loop < a->loops + a->loop_count; loop++)
        vv_write_loop(a, loop);
    vv_write_tail(a);
    vv_write_long_run(a);
    vv_write_entry(a);
    if (a->left > vv_source_inputs(a->flat))
        a->slots.traces.items[VV_SLOT_START] = write_start(a);
    vv_write_exits(a);
    vv_write_run_in(a);
    return number_traces(a, other);
}
