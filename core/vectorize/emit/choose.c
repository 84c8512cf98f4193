// Decides whether a loop is vectorized, and by which plan.
#include "vectorize/emit/choose.h"

#include "vectorize/emit/vectorize.h"

static bool pays(VvPlan *plan, const VvTrace *step, int threshold, double *gain) {
    VvStepCost cost = vv_step_cost(plan, step, plan->factor * plan->interleave);
    int64_t savings = (cost.scalar - cost.vector) / plan->interleave;
    if (savings > threshold) {
        *gain = (double)cost.scalar / (double)VV_MAX(cost.vector, 1);
        return true;
    }
    const VvOp *blocker = NULL;
    VV_FOR_EACH (ref, plan->order.nodes)
        if (!blocker && vv_method_of(plan, *ref) == VV_BY_SCALARS && *ref >= plan->body.source->input_count)
            blocker = vv_node(&plan->body, *ref)->origin;
    plan->body.refusal = vv_refusal_text(plan->body.arena, VV_REFUSE_UNPROFITABLE, blocker, plan->factor,
                                         (long long)savings, threshold);
    return false;
}

static VvProgram *try_policy(VvPlan *plan, VvLoopJob job, bool takes_bounds, VvCompiled *report) {
    if (!vv_plan_loop(job, takes_bounds, plan))
        return NULL;
    VvDraft draft = vv_write_main_loop(plan);
    return pays(plan, draft.main_loop, job.options->cost_threshold, &report->gain) ? vv_assemble_draft(draft)
                                                                                   : NULL;
}

VvProgram *vv_vectorize(VvArena *arena, const VvProgram *loop, const VvTarget *target,
                        const VvOptions *options, VvCompiled *report) {
    VvLoopJob job = {arena, loop, target, options};
    VvPlan plan;
    VvProgram *program = try_policy(&plan, job, true, report);
    // A bridge out of a bounds check is seldom taken, and may be a whole outer loop.
    if (!program && plan.body.flat && plan.body.flat->routes && plan.body.flat->routes->has_bounds)
        program = try_policy(&plan, job, false, report);
    report->reason = program ? NULL : plan.body.refusal;
    report->lanes = program ? plan.factor : 0;
    VV_FOR_EACH (accumulator, plan.accumulators)
        report->reassociated |= program && vv_is_float_node(&plan.body, accumulator->reduction->input);
    return program;
}
