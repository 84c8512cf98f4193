#include "vectorize/plan/cost.h"

#include "vectorize/arms/steady.h"

// A branch on data that got a bridge goes both ways, but seldom at random.
enum { RUNS_FOR_A_MISPREDICTION = 4 };
// About so often a run of a thousand random items has a new extreme.
enum { STEPS_FOR_A_CHANGE = 8 };
#define WORST_LOSS 2.0

// The part of a route that lies in one trace: all before `end`, the branch that it leaves by or the jump.
typedef struct Leg {
    const struct Leg *previous;
    const VvTrace *trace;
    const VvOp *end;
} Leg;

// Appends the route up to the leg's end, and returns the values on that edge.
static const VvRef *write_leg(VvBuilder b, const Leg *leg) {
    const VvRef *inputs = leg->previous ? write_leg(b, leg->previous) : NULL;
    VvRef *renamed = VV_NEW(b.arena, VvRef, leg->trace->ops.count);
    VvRef last = 0;
    for (VvRef ref = 0; vv_op(leg->trace, ref) <= leg->end; ref++)
        renamed[ref] = last = inputs && ref < leg->trace->input_count
                                  ? inputs[ref]
                                  : vv_add_copy(b, vv_op(leg->trace, ref), renamed);
    return vv_op(b.trace, last)->edge->args;
}

static VvSourceCost straight_cost(const VvBody *body, const VvTrace *trace) {
    double cycles = vv_loop_cycles(body->arena, body->target, trace, VV_TO_BE_UNROLLED).count;
    return (VvSourceCost){cycles, cycles};
}

// Each route is weighed as a loop of its own. Data is taken to send a branch either way as often. Any other
// branch may well go the cheaper way always.
static VvSourceCost fork_cost(const VvBody *body, const bool *is_data, const VvFork *fork, Leg leg) {
    leg.end = fork->branch ? fork->branch : vv_jump_of(leg.trace);
    if (!fork->branch) {
        VvBuilder b = vv_build_trace(body->arena, NULL);
        write_leg(b, &leg);
        return straight_cost(body, b.trace);
    }
    const VvTrace *bridge = body->flat->routes->loop->traces.items[fork->branch->edge->target];
    VvSourceCost passed = fork_cost(body, is_data, fork->passed, leg);
    VvSourceCost failed = fork_cost(body, is_data, fork->failed, (Leg){.previous = &leg, .trace = bridge});
    double mispredicted = (double)body->target->core.misprediction / (double)RUNS_FOR_A_MISPREDICTION;
    if (!is_data[fork->condition] || vv_seeks_an_extreme(body->flat->routes, fork))
        return passed.usual < failed.usual ? passed : failed;
    return (VvSourceCost){(passed.usual + failed.usual) / 2 + mispredicted,
                          VV_MIN(passed.at_best, failed.at_best)};
}

VvSourceCost vv_source_cost(const VvPlan *plan) {
    VvRoutes *routes = plan->body.flat->routes;
    if (!routes)
        return straight_cost(&plan->body, plan->body.flat->source->traces.items[0]);
    return fork_cost(&plan->body, vv_find_data(routes), routes->root,
                     (Leg){.trace = routes->loop->traces.items[0]});
}

// A branch on overflow is left to scalar code. If the trace is that of an overflow, the bridge is the usual
// way.
static bool expects_overflow(const VvTrace *trace) {
    VV_FOR_EACH (op, trace->ops)
        if (op->opcode == VV_GUARD_OVERFLOW && !op->edge->leaves)
            return true;
    return false;
}

VvCycles vv_vector_cost(const VvPlan *plan, const VvTrace *step) {
    VvCycles cycles = vv_loop_cycles(plan->body.arena, plan->body.target, step, VV_AS_WRITTEN);
    cycles.count /= plan->factor * plan->interleave;
    if (expects_overflow(plan->body.flat->source->traces.items[0]))
        cycles.count += vv_source_cost(plan).usual;
    return cycles;
}

// Changes are taken to be rare if each makes the next less likely, as a new extreme does. Where they are not,
// the loop backs off, but only after some steps.
VvCycles vv_cost_with_changes(VvPlan *plan, VvCycles quiet, const VvTrace *changing) {
    VvCycles changes = vv_vector_cost(plan, changing);
    bool are_rare = false;
    for (VvRef input = 0; input < plan->body.source->input_count; input++)
        are_rare |= vv_node(&plan->body, input)->steers;
    if (!are_rare || quiet.count + changes.count > WORST_LOSS * vv_source_cost(plan).usual)
        return (VvCycles){quiet.count + changes.count, changes.limit};
    return (VvCycles){quiet.count + changes.count / (double)STEPS_FOR_A_CHANGE, quiet.limit};
}
