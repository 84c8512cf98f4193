// Weighs a vector loop against its source, in the slots of the target's cost model.
#include "vectorize/plan/plan.h"

static int64_t trace_slots(const VvTarget *target, const VvTrace *trace) {
    int64_t slots = 0;
    VV_FOR_EACH (op, trace->ops)
        slots += target->cost_of(trace, op).slots;
    return slots;
}

// The cycles that an iteration takes at least because of its longest recurrence, in lanes or not.
static int64_t recurrence_cycles(const VvPlan *plan) {
    int64_t longest = 0;
    int64_t cycles = 0;
    for (uint32_t rank = 0; rank < plan->order.nodes.count; rank++) {
        VvRef ref = plan->order.nodes.items[rank];
        const VvOp *op = vv_body_op(&plan->body, ref);
        uint32_t end = plan->order.places[ref].cycle_end;
        if (end && op->opcode != VV_INPUT)
            cycles += plan->body.target->cost_of(vv_body_trace(&plan->body), op).recurrence;
        longest = VV_MAX(longest, cycles);
        cycles = end > rank + 1 ? cycles : 0;
    }
    return longest;
}

VvStepCost vv_step_cost(const VvPlan *plan, const VvTrace *step, uint32_t iterations) {
    const VvTarget *target = plan->body.target;
    int64_t least = recurrence_cycles(plan) * target->sustained_issue * iterations;
    int64_t scalar = trace_slots(target, plan->body.source) * iterations;
    int64_t vector = trace_slots(target, step);
    // A load of parts of two recent stores waits until both have reached the cache.
    if ((plan->graph.near_true_distances | plan->graph.nearest_true_dependence) % plan->factor != 0)
        vector += (int64_t)target->forwarding_stall * (iterations / plan->factor);
    return (VvStepCost){VV_MAX(scalar, least), VV_MAX(vector, least)};
}
