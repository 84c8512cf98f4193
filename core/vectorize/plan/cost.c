// Weighs a vector loop against its source, in the slots of the target's cost model.
#include "vectorize/plan/plan.h"

// A misprediction in eight runs of a branch. One that got a bridge goes both ways, but seldom at random.
enum { BRANCH_CYCLES = 2 };

static int64_t trace_slots(const VvTarget *target, const VvTrace *trace) {
    int64_t slots = 0;
    VV_FOR_EACH (op, trace->ops)
        slots += target->cost_of(trace, op).slots;
    return slots;
}

// The mean over the routes, as if each branch went either way as often, and were mispredicted now and then.
static int64_t fork_slots(const VvPlan *plan, const VvFork *fork, const VvTrace *trace, VvRef from) {
    const VvTarget *target = plan->body.target;
    VvRef end = fork->branch ? (VvRef)(fork->branch - trace->ops.items) + 1 : trace->ops.count;
    int64_t slots = 0;
    for (VvRef ref = from; ref < end; ref++)
        slots += target->cost_of(trace, vv_op(trace, ref)).slots;
    if (!fork->branch)
        return slots;
    const VvTrace *bridge = plan->body.flat->routes->loop->traces.items[fork->branch->edge->target];
    return slots + BRANCH_CYCLES * (int64_t)target->sustained_issue +
           (fork_slots(plan, fork->passed, trace, end) + fork_slots(plan, fork->failed, bridge, 0)) / 2;
}

static int64_t iteration_slots(const VvPlan *plan) {
    const VvRoutes *routes = plan->body.flat->routes;
    return routes ? fork_slots(plan, routes->root, routes->loop->traces.items[0], 0)
                  : trace_slots(plan->body.target, plan->body.flat->source->traces.items[0]);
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
    int64_t scalar = iteration_slots(plan) * iterations;
    int64_t vector = trace_slots(target, step);
    // A load of parts of two recent stores waits until both have reached the cache.
    if ((plan->graph.near_true_distances | plan->graph.nearest_true_dependence) % plan->factor != 0)
        vector += (int64_t)target->forwarding_stall * (iterations / plan->factor);
    return (VvStepCost){VV_MAX(scalar, least), VV_MAX(vector, least)};
}
