/* Decides whether a loop is vectorized, and by which plan.
 *
 * The first plan is the widest that is legal, and most loops need no other. Planning takes time, so another
 * is weighed only where the estimate names a limit that it might lift. */
#include "vectorize/emit/choose.h"

#include "vectorize/emit/vectorize.h"
#include "vectorize/plan/cost.h"

// Vector code must be this much faster by the estimate. That covers the model's error, the way into and out
// of the vector loops, and what unrolling gains the source.
#define MARGIN 1.1
// The same for a later plan over the first. Spills and stalls cost less than the estimate says as often as
// not.
#define BETTER 1.25

typedef struct Candidate {
    VvPlan plan;
    VvDraft draft;
    VvCycles cycles; // for one iteration
} Candidate;

static bool is_planned(const Candidate *candidate) {
    return candidate->draft.main_loop != NULL;
}

static Candidate *weigh(VvLoopJob job, bool takes_bounds) {
    Candidate *candidate = VV_NEW(job.arena, Candidate, 1);
    if (vv_plan_loop(job, takes_bounds, &candidate->plan)) {
        candidate->draft = vv_write_main_loop(&candidate->plan);
        candidate->cycles = vv_vector_cost(&candidate->plan, candidate->draft.main_loop);
        if (candidate->draft.changing)
            candidate->cycles =
                vv_cost_with_changes(&candidate->plan, candidate->cycles, candidate->draft.changing);
    }
    return candidate;
}

static Candidate *cheaper(Candidate *best, Candidate *other) {
    return is_planned(other) && other->cycles.count * BETTER < best->cycles.count ? other : best;
}

// Shortens the step. Narrower loads may each fit inside one store, and fewer values need fewer registers.
static bool shorten(VvLoopJob *job, const Candidate *last) {
    const VvPlan *plan = &last->plan;
    bool spills = last->cycles.limit == VV_LIMIT_SPILLS;
    if (spills && plan->interleave > 1) {
        job->most_interleave = plan->interleave / 2;
        return true;
    }
    job->most_factor = plan->factor / 2;
    return (spills || last->cycles.limit == VV_LIMIT_STALLS) && job->most_factor >= 2;
}

static Candidate *best_step(VvLoopJob job, bool takes_bounds) {
    Candidate *best = weigh(job, takes_bounds);
    for (Candidate *last = best; is_planned(last) && shorten(&job, last);) {
        last = weigh(job, takes_bounds);
        best = cheaper(best, last);
        // Stalls may end all at once, but what spills cost falls step by step.
        if (best != last && last->cycles.limit != VV_LIMIT_STALLS)
            break;
    }
    return best;
}

// In simple instructions, for as many iterations as there are lanes.
static int64_t savings_of(const Candidate *candidate, double source) {
    const VvPlan *plan = &candidate->plan;
    double slots = (source / MARGIN - candidate->cycles.count) * plan->factor * plan->body.target->core.issue;
    return (int64_t)slots + (slots > 0);
}

static const VvOp *first_in_scalars(VvPlan *plan) {
    VV_FOR_EACH (ref, plan->order.nodes)
        if (vv_method_of(plan, *ref) == VV_BY_SCALARS && *ref >= plan->body.source->input_count &&
            vv_node(&plan->body, *ref)->origin)
            return vv_node(&plan->body, *ref)->origin;
    return NULL;
}

// The plan has a refusal unless it pays.
static Candidate *choose(VvLoopJob job, bool takes_bounds, VvEstimate *estimate) {
    Candidate *best = best_step(job, takes_bounds);
    if (!is_planned(best))
        return best;
    double source = vv_source_cost(&best->plan);
    // A plan that does not pay may do better without a technique that it uses.
    for (unsigned left = best->plan.techniques; left && savings_of(best, source) <= 0; left &= left - 1) {
        job.avoided = left & -left;
        best = cheaper(best, best_step(job, takes_bounds));
    }
    *estimate = (VvEstimate){source, best->cycles.count, vv_limit_names[best->cycles.limit]};
    int64_t savings = savings_of(best, source);
    VvPlan *plan = &best->plan;
    plan->body.refusal = savings > job.options->cost_threshold
                             ? NULL
                             : vv_refusal_text(job.arena, VV_REFUSE_UNPROFITABLE, first_in_scalars(plan),
                                               plan->factor, (long long)savings, job.options->cost_threshold);
    return best;
}

VvProgram *vv_vectorize(VvArena *arena, const VvProgram *loop, const VvTarget *target,
                        const VvOptions *options, VvCompiled *report) {
    VvLoopJob job = {.arena = arena, .loop = loop, .target = target, .options = options};
    const Candidate *chosen = choose(job, true, &report->estimate);
    const VvFlat *flat = chosen->plan.body.flat;
    // A bridge out of a bounds check is seldom taken, and may be a whole outer loop.
    if (chosen->plan.body.refusal && flat && flat->routes && flat->routes->has_bounds)
        chosen = choose(job, false, &report->estimate);
    const VvPlan *plan = &chosen->plan;
    report->reason = plan->body.refusal;
    if (report->reason)
        return NULL;
    report->lanes = plan->factor;
    report->gain = report->estimate.scalar_cycles / report->estimate.vector_cycles;
    VV_FOR_EACH (accumulator, plan->accumulators)
        report->reassociated |= vv_is_float_node(&plan->body, accumulator->reduction->input);
    return vv_assemble_draft(chosen->draft);
}
