// The inputs, edges and claims that all traces of the program have in common.
#include "vectorize/emit/assembly.h"

#include "vectorize/emit/scalar.h"

// The registers of one accumulator: enough to hide the latency of an addition. Half as many if there are over
// FEW_ACCUMULATORS, which would otherwise spill.
enum { MOST_PARTIALS = 4, FEW_ACCUMULATORS = 2 };

VvWriter vv_start_trace(const VvAssembly *a, const char *name, uint32_t more, uint32_t expected_ops) {
    VvWriter w = vv_start_writer(a->plan, name, expected_ops);
    while (w.out.b.trace->input_count < a->left + more)
        vv_add_input(w.out.b, VV_INT);
    return w;
}

VvEdge vv_passing(const VvAssembly *a, uint32_t target, uint32_t count, uint32_t spare) {
    VvEdge edge = {
        .target = target, .arg_count = count + spare, .args = VV_NEW(a->arena, VvRef, count + spare)};
    for (VvRef input = 0; input < count; input++)
        edge.args[input] = input;
    return edge;
}

VvEdge vv_passing_left(const VvAssembly *a, uint32_t target, VvRef left) {
    VvEdge edge = vv_passing(a, target, a->left, 1);
    edge.args[a->left] = left;
    return edge;
}

VvEdge vv_to_scalar(const VvAssembly *a) {
    return vv_passing(a, VV_SLOT_SCALAR, vv_source_inputs(a->flat), 0);
}

bool vv_is_entered(const VvAssembly *a, uint32_t slot) {
    VV_FOR_EACH (trace, a->slots.traces)
        for (VvRef ref = 0; *trace && ref < (*trace)->ops.count; ref++) {
            const VvEdge *edge = vv_op(*trace, ref)->edge;
            if (edge && !edge->leaves && edge->target == slot)
                return true;
        }
    return false;
}

VvRef vv_write_lesser(VvNumbering *out, VvRef x, VvRef y) {
    return vv_number_typed(out, VV_INT_SELECT, VV_INT, vv_number2(out, VV_UINT_LT, x, y), x, y);
}

VvRef vv_write_start(const VvAssembly *a, VvWriter *w, const VvAccumulator *accumulator, uint32_t factor) {
    VvNumbering *out = &w->out;
    VvRef running = accumulator->reduction->input;
    if (vv_has_start_check(accumulator))
        vv_add_guard(out->b, VV_GUARD_TRUE, vv_write_start_check(out, accumulator, running),
                     vv_with_assumptions(a, w, vv_to_detour(a, out, VV_SETTLING_DETOUR)));
    return vv_write_start_lanes(out, accumulator, vv_partials_type(a->plan, accumulator, factor), running);
}

static VvPartials new_partials(const VvAssembly *a, const VvAccumulator *accumulator, uint32_t count) {
    return (VvPartials){.accumulator = accumulator,
                        .scalar = accumulator->reduction->input,
                        .vectors = VV_NEW(a->arena, VvRef, count),
                        .count = count};
}

VvPartials *vv_start_partials(const VvAssembly *a, VvWriter *w, uint32_t factor) {
    VvPartials *partials = VV_NEW(a->arena, VvPartials, a->plan->accumulators.count);
    for (uint32_t k = 0; k < a->plan->accumulators.count; k++) {
        partials[k] = new_partials(a, &a->plan->accumulators.items[k], 1);
        partials[k].vectors[0] = vv_write_start(a, w, partials[k].accumulator, factor);
    }
    return partials;
}

uint32_t vv_partial_count(const VvAssembly *a, const VvAccumulator *accumulator, uint32_t interleave) {
    uint32_t most = a->plan->accumulators.count <= FEW_ACCUMULATORS ? MOST_PARTIALS : MOST_PARTIALS / 2;
    return accumulator->reduction->system ? 1 : VV_MIN(interleave, most);
}

VvPartials *vv_add_partials(const VvAssembly *a, VvWriter *w, uint32_t interleave) {
    VvPartials *partials = VV_NEW(a->arena, VvPartials, a->plan->accumulators.count);
    for (uint32_t k = 0; k < a->plan->accumulators.count; k++) {
        const VvAccumulator *accumulator = &a->plan->accumulators.items[k];
        partials[k] = new_partials(a, accumulator, vv_partial_count(a, accumulator, interleave));
        for (uint32_t r = 0; r < partials[k].count; r++)
            partials[k].vectors[r] =
                vv_add_input(w->out.b, vv_partials_type(a->plan, accumulator, a->plan->factor));
    }
    return partials;
}

void vv_pass_partials(const VvAssembly *a, const VvPartials *partials, VvEdge edge, uint32_t at) {
    for (uint32_t k = 0; k < a->plan->accumulators.count; k++)
        edge.args[at + k] = partials[k].vectors[0];
}

void vv_fold_step(const VvAssembly *a, VvStep *step, VvRef *state) {
    for (uint32_t k = 0; k < a->plan->accumulators.count; k++) {
        VvRef input = step->partials[k].scalar;
        step->partials[k].scalar = state[input];
        state[input] = vv_write_fold(&step->w.out, &step->partials[k]);
    }
}

VvEdge vv_with_assumptions(const VvAssembly *a, VvWriter *w, VvEdge edge) {
    for (VvRef input = 0; input < VV_MIN(a->state_count, edge.arg_count); input++) {
        edge.args[input] = vv_write_node(w, a->plan->body.state[input]);
        if (a->plan->body.variables[input].is_quieted_late)
            edge.args[input] = vv_quieted(&w->out, edge.args[input]);
    }
    return edge;
}

VvEdge vv_folded(const VvAssembly *a, VvWriter *w, const VvPartials *partials, VvEdge edge) {
    edge = vv_with_assumptions(a, w, edge);
    for (uint32_t k = 0; partials && k < a->plan->accumulators.count; k++)
        edge.args[partials[k].accumulator->reduction->input] = vv_write_fold(&w->out, &partials[k]);
    return edge;
}

void vv_claim_start_checks(const VvAssembly *a, VvWriter *w) {
    VV_FOR_EACH (accumulator, a->plan->accumulators)
        if (accumulator->reduction->is_checked)
            vv_add1(w->out.b, VV_ASSUME,
                    vv_write_start_check(&w->out, accumulator, accumulator->reduction->input));
}

VvTrace *vv_end_witness(const VvAssembly *a, VvWriter *w, const VvPartials *partials, VvRange left) {
    return vv_end_witness_with(a, w, partials, a->left, left);
}

VvTrace *vv_end_witness_with(const VvAssembly *a, VvWriter *w, const VvPartials *partials, VvRef count,
                             VvRange range) {
    VvBody *body = &a->plan->body;
    VvNumbering *out = &w->out;
    vv_add1(out->b, VV_ASSUME, vv_number_with(out, VV_INT_GE, count, range.low));
    vv_add1(out->b, VV_ASSUME, vv_number_with(out, VV_INT_LE, count, range.high));
    for (uint32_t k = 0; k < body->hoisted_guards.count; k++) {
        const VvGuard *guard = &body->hoisted_guards.items[k];
        vv_add1(out->b, VV_ASSUME, vv_write_passes(w, guard));
        if (a->bounds[k].distance != VV_NONE)
            vv_add1(out->b, VV_ASSUME,
                    vv_write_within_bound(w, guard, a->bounds[k], vv_number_plus(out, count, -1)));
    }
    VvEdge state = vv_folded(a, w, partials, vv_passing(a, 0, a->state_count, 0));
    vv_write_claims(out->b, a->flat, state.args);
    state.arg_count = vv_source_inputs(a->flat);
    vv_add_jump(out->b, state);
    return out->b.trace;
}

VvTrace *vv_counted_witness(const VvAssembly *a, VvRange left) {
    VvWriter w = vv_start_trace(a, NULL, 1, 16 + 8 * a->plan->body.hoisted_guards.count);
    return vv_end_witness(a, &w, NULL, left);
}
