#include "vectorize/emit/step.h"

#include <assert.h>

VvWriter vv_start_writer(VvPlan *plan, const char *name, uint32_t expected_ops) {
    VvBody *body = &plan->body;
    VvWriter w = {.plan = plan,
                  .out = vv_numbering(body->arena, name, body->source->input_count + expected_ops),
                  .written = VV_NEW(body->arena, VvRef, vv_body_trace(body)->ops.count)};
    for (VvRef input = 0; input < body->source->input_count; input++)
        w.written[input] = vv_add_input(w.out.b, vv_op(body->source, input)->type) + 1;
    return w;
}

VvRef vv_write_node(VvWriter *w, VvRef node) {
    VvBody *body = &w->plan->body;
    if (!w->written[node])
        *VV_PUSH(body->arena, w->pending) = node;
    while (w->pending.count) {
        VvRef ref = w->pending.items[w->pending.count - 1];
        VvOp op = *vv_body_op(body, ref);
        VvRef args[VV_MAX_ARGS] = {0};
        uint32_t waiting = w->pending.count;
        for (uint32_t k = 0; k < op.arg_count; k++) {
            args[k] = w->written[op.args[k]] - 1;
            if (!w->written[op.args[k]])
                *VV_PUSH(body->arena, w->pending) = op.args[k];
        }
        if (w->pending.count > waiting)
            continue;
        assert(vv_op_only_computes(op.opcode));
        op.args = args;
        w->written[ref] = vv_number(&w->out, &op) + 1;
        w->pending.count--;
    }
    return w->written[node] - 1;
}

VvRef vv_write_if_applies(VvWriter *w, const VvGuard *guard, VvRef value, int64_t otherwise) {
    if (guard->applies == VV_ALWAYS)
        return value;
    VvRef applies = vv_write_node(w, guard->applies);
    return vv_number_typed(&w->out, VV_INT_SELECT, VV_INT, applies, value, vv_number_int(&w->out, otherwise));
}

VvRef vv_write_passes(VvWriter *w, const VvGuard *guard) {
    VvRef condition = vv_write_node(w, guard->condition);
    return vv_write_if_applies(
        w, guard, guard->expected ? condition : vv_number2(&w->out, VV_INT_IS_ZERO, condition, VV_NONE), 1);
}

void vv_write_guard(VvWriter *w, const VvGuard *guard, VvEdge on_failure) {
    if (guard->applies != VV_ALWAYS) {
        vv_add_guard(w->out.b, VV_GUARD_TRUE, vv_write_passes(w, guard), on_failure);
        return;
    }
    VvRef condition = vv_write_node(w, guard->condition);
    vv_add_guard(w->out.b, guard->expected ? VV_GUARD_TRUE : VV_GUARD_FALSE, condition, on_failure);
}

VvRef vv_write_within_bound(VvWriter *w, const VvGuard *guard, VvTripBound bound, VvRef further) {
    int64_t known = 0;
    VvRef needed = vv_known_const(w->out.b.trace, further, &known)
                       ? vv_number_int(&w->out, known * (int64_t)bound.step)
                       : vv_number_times(&w->out, further, (int64_t)bound.step);
    return vv_write_if_applies(w, guard,
                               vv_number2(&w->out, VV_UINT_GE, vv_write_node(w, bound.distance), needed), 1);
}
