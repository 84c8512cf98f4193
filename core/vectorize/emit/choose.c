/* Decides whether a loop is vectorized, and by which plan.
 *
 * The first plan is the widest that is legal, and most loops need no other. Planning takes time, so another
 * is weighed only where the estimate names a limit that it might lift. */
#include "vectorize/emit/choose.h"

#include "unroll/unroll.h"
#include "vectorize/emit/vectorize.h"
#include "vectorize/plan/cost.h"

// How much faster than the source vector code must be, by the estimate. That covers the model's error, and
// the ways into and out of the vector loops. The error is larger for stalls, spills and work on single lanes.
#define MARGIN 1.2
#define ROUGH_MARGIN 1.45
// The same, if the gain depends on the source's branches going both ways, which the data may not have them
// do.
#define BETTING_MARGIN 1.8
// The same, over the unrolled source, which is weighed only below a gain that unrolling might reach.
#define MARGIN_OVER_UNROLLED 1.1
#define BEYOND_UNROLLING 3
// The same, for a later plan over the first, and for wide registers over the usual ones.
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

// Whether the step loads, stores or moves as many single items as it has iterations.
static bool works_lane_by_lane(const Candidate *candidate) {
    const VvTrace *step = candidate->draft.main_loop;
    uint32_t items = 0;
    VV_FOR_EACH (op, step->ops) {
        bool is_single = vv_op_is_access(op->opcode)
                             ? !vv_op_is_vector(op->opcode)
                             : op->opcode == VV_VEC_UNPACK_I || op->opcode == VV_VEC_UNPACK_F;
        items += is_single && !vv_is_vector(op->type);
        for (uint32_t k = 0; op->opcode == VV_VEC_BUILD && k < op->arg_count; k++)
            items += vv_op(step, op->args[k])->opcode != VV_CONST;
    }
    return items >= candidate->plan.factor * candidate->plan.interleave;
}

// The target, as if its registers had only so many bytes, in the least blocks.
static const VvTarget *in_least_blocks(VvLoopJob job, uint32_t bytes) {
    VvTarget *view = vv_arena_copy(job.arena, job.target, 1, sizeof *view);
    view->registers[VV_BANK_VECTOR].bytes = bytes;
    view->block_bytes = VV_LEAST_BLOCK_BYTES;
    return view;
}

/* Shuffles within the least blocks are the cheapest. They also do for lanes that are widened and narrowed
 * again, and for bytes that the target cannot move any further in one instruction. */
static bool may_gain_by_blocks(const Candidate *candidate) {
    const VvTarget *target = candidate->plan.body.target;
    VV_FOR_EACH (op, candidate->draft.main_loop->ops) {
        bool moves_bytes =
            op->opcode == VV_VEC_SHUFFLE && op->type.lane_bytes == 1 && op->type.lanes > VV_LEAST_BLOCK_BYTES;
        if ((moves_bytes && !vv_shuffles_freely(target, 1)) ||
            (op->opcode == VV_VEC_INT_ZEROEXT && candidate->plan.widens_in_blocks))
            return true;
    }
    return false;
}

// Whether the time goes to something that wider registers do no faster.
static bool may_not_gain_by_width(const Candidate *candidate) {
    VvLimit limit = candidate->cycles.limit;
    return limit == VV_LIMIT_CHAIN || limit == VV_LIMIT_LANES || limit == VV_LIMIT_STALLS ||
           (candidate->plan.techniques & VV_TECHNIQUE_FORWARDING) || works_lane_by_lane(candidate);
}

// Leaves the job with the registers that suit the loop best.
static Candidate *best_registers(VvLoopJob *job, bool takes_bounds) {
    Candidate *best = weigh(*job, takes_bounds);
    uint32_t bytes = vv_vector_bytes(job->target);
    if (!is_planned(best) || bytes <= VV_USUAL_REGISTER_BYTES)
        return best;
    VvLoopJob other = *job;
    if (may_gain_by_blocks(best)) {
        other.target = in_least_blocks(*job, bytes);
        Candidate *in_blocks = weigh(other, takes_bounds);
        best = is_planned(in_blocks) && in_blocks->cycles.count < best->cycles.count ? in_blocks : best;
    }
    if (may_not_gain_by_width(best)) {
        other.target = in_least_blocks(*job, VV_USUAL_REGISTER_BYTES);
        Candidate *narrow = weigh(other, takes_bounds);
        best = is_planned(narrow) && narrow->cycles.count < best->cycles.count * BETTER ? narrow : best;
    }
    job->target = best->plan.body.target;
    return best;
}

static Candidate *best_step(VvLoopJob job, bool takes_bounds) {
    Candidate *best = best_registers(&job, takes_bounds);
    for (Candidate *last = best; is_planned(last) && shorten(&job, last);) {
        last = weigh(job, takes_bounds);
        best = cheaper(best, last);
        // Stalls may end all at once, but what spills cost falls step by step.
        if (best != last && last->cycles.limit != VV_LIMIT_STALLS)
            break;
    }
    return best;
}

// Whether an arm loads from an irregular address. The step then diverts that load for each lane.
static bool gathers_in_an_arm(const VvPlan *plan) {
    VV_FOR_EACH (use, plan->body.uses)
        if ((*use)->when != VV_ALWAYS && (*use)->array && (*use)->array->is_gathered)
            return true;
    return false;
}

// Cycles for an iteration of what the loop becomes if it is refused. 0 if that is no one unrolled trace.
static double unrolled_cost(VvLoopJob job) {
    const VvProgram *program = job.loop->traces.count == 1 ? vv_unroll(job.arena, job.loop) : NULL;
    for (uint32_t k = 0; program && k < program->traces.count; k++) {
        const VvTrace *trace = program->traces.items[k];
        const VvEdge *back = vv_jump_of(trace)->edge;
        if (!back->leaves && back->target == k && back->iterations > 1)
            return vv_loop_cycles(job.arena, job.target, trace, VV_TO_BE_UNROLLED).count / back->iterations;
    }
    return 0;
}

// In simple instructions, for as many iterations as there are lanes. Fills in the estimate.
static int64_t savings_of(VvLoopJob job, const Candidate *candidate, VvSourceCost source,
                          VvEstimate *estimate) {
    VvCycles cycles = candidate->cycles;
    *estimate = (VvEstimate){source.usual, cycles.count, .limit = vv_limit_names[cycles.limit]};
    bool by_lanes = works_lane_by_lane(candidate);
    bool is_rough = by_lanes || cycles.limit == VV_LIMIT_STALLS || cycles.limit == VV_LIMIT_SPILLS;
    double allowed = source.at_best / (is_rough ? ROUGH_MARGIN : MARGIN);
    // Such an arm is several times the source's work, so the loss would be large.
    if (!gathers_in_an_arm(&candidate->plan))
        allowed = VV_MAX(allowed, source.usual / BETTING_MARGIN);
    // Such a step is an unrolled loop in part, and may owe all of its gain to that.
    if (by_lanes && cycles.count < allowed && source.usual < cycles.count * BEYOND_UNROLLING)
        estimate->unrolled_cycles = unrolled_cost(job);
    if (estimate->unrolled_cycles > 0)
        allowed = VV_MIN(allowed, estimate->unrolled_cycles / MARGIN_OVER_UNROLLED);
    double slots = (allowed - cycles.count) * candidate->plan.factor * job.target->core.issue;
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
    VvSourceCost source = vv_source_cost(&best->plan);
    int64_t savings = savings_of(job, best, source, estimate);
    // A plan that does not pay may do better without a technique that it uses.
    unsigned never = job.avoided;
    for (unsigned left = best->plan.techniques; left && savings <= 0; left &= left - 1) {
        job.avoided = never | (left & -left);
        best = cheaper(best, best_step(job, takes_bounds));
        savings = savings_of(job, best, source, estimate);
    }
    VvPlan *plan = &best->plan;
    plan->body.refusal = savings > job.options->cost_threshold
                             ? NULL
                             : vv_refusal_text(job.arena, VV_REFUSE_UNPROFITABLE, first_in_scalars(plan),
                                               plan->factor, (long long)savings, job.options->cost_threshold);
    return best;
}

static VvProgram *vectorize(VvLoopJob job, VvCompiled *report);

// What runs if a guess is wrong: vector code without it, or else the code of a loop that is not vectorized.
// Without a guess, it may be code in narrower registers for the runs that those suit.
static const VvProgram *other_version(VvLoopJob job, const Candidate *chosen, VvCompiled *report) {
    const VvPlan *plan = &chosen->plan;
    bool guesses = false;
    VV_FOR_EACH (guard, plan->body.entry_guards)
        guesses |= guard->is_a_guess;
    VvCompiled other = {0};
    if (!guesses) {
        if (report->reassociated || !vv_ask_for_half_version(chosen->draft))
            return NULL;
        job.target = in_least_blocks(job, VV_USUAL_REGISTER_BYTES);
        return vectorize(job, &other);
    }
    job.avoided |= VV_TECHNIQUE_SINGLES;
    const VvProgram *program = plan->techniques & VV_TECHNIQUE_SINGLES ? vectorize(job, &other) : NULL;
    report->reassociated |= other.reassociated;
    return program ? program : vv_unroll(job.arena, job.loop);
}

static VvProgram *vectorize(VvLoopJob job, VvCompiled *report) {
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
    return vv_assemble_draft(chosen->draft, other_version(job, chosen, report));
}

VvProgram *vv_vectorize(VvArena *arena, const VvProgram *loop, const VvTarget *target,
                        const VvOptions *options, VvCompiled *report) {
    return vectorize((VvLoopJob){.arena = arena, .loop = loop, .target = target, .options = options}, report);
}
