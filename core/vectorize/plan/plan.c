// Runs the analyses in order, and chooses how many iterations a step covers.
#include "vectorize/plan/plan.h"

#include "analysis/support.h"

#include <assert.h>

enum {
    // The narrowest lanes fill a register, unless the widest would then take more than this many, and spill.
    MOST_REGISTERS_PER_VALUE = 4,
    // A step is interleaved to about 40 registers' worth of work. Less, and the loop's own counting and
    // latencies show; more only makes the code longer, and leaves more iterations to the epilogue.
    MOST_WORK_FOR_FOUR_COPIES = 10,
    MOST_WORK_FOR_TWO_COPIES = 24,
    // A step that reads ahead must fit a page often enough to be worth it.
    USUAL_BYTES_AHEAD = 1024,
    MOST_BYTES_AHEAD = 2048,
    // Each branch of a step carries all of the label's arguments, which only a long label makes costly.
    LONG_LABEL = 64,
    MOST_VALUES_ON_BRANCHES = 1 << 18,
};

static bool may_gain(VvBody *body) {
    const VvOp *scalar_only = vv_first_immovable(body->source);
    bool jumps_back = !vv_jump_of(body->source)->edge->leaves;
    bool has_work = false;
    VV_FOR_EACH (op, body->source->ops) {
        if (vv_op_is_vector(op->opcode) || vv_is_vector(op->type))
            return vv_refuse(body, VV_REFUSE_ALREADY_VECTOR, op);
        scalar_only = op->arg_count > VV_MAX_ARGS ? op : scalar_only;
        has_work |= vv_op_class(op->opcode) != VV_CLASS_LEAF && !op->edge;
    }
    if (!jumps_back)
        return vv_refuse(body, VV_REFUSE_NOT_A_LOOP, vv_jump_of(body->source));
    if (scalar_only)
        return vv_refuse(body, VV_REFUSE_SCALAR_OPERATION, scalar_only);
    return has_work || vv_refuse(body, VV_REFUSE_NO_WORK, NULL);
}

// A cycle through memory is broken by covering fewer iterations than its distance.
static bool schedule(VvPlan *plan) {
    VvRef blocker = VV_NONE;
    // No target has more lanes than the widest vector has bytes.
    for (uint32_t max_factor = VV_MAX_VECTOR_BYTES; max_factor >= 2; max_factor /= 2) {
        plan->graph = vv_build_graph(&plan->body, max_factor);
        if (plan->graph.crowded)
            return vv_refuse_at(&plan->body, VV_REFUSE_TOO_MANY_DEPENDENCES,
                                plan->graph.crowded->uses.items[0]->node);
        blocker = vv_order_graph(&plan->body, &plan->graph, &plan->order);
        if (blocker == VV_NONE)
            return true;
    }
    return vv_refuse_at(&plan->body, VV_REFUSE_DEPENDENCE, blocker);
}

typedef enum Attempt { WITH_EVERYTHING, WITHOUT_FORWARDING, WITHOUT_GROUPS, ATTEMPT_COUNT } Attempt;

static bool analyse(VvPlan *plan, const VvVariable *variables, const VvOptions *options) {
    VvBody blank = {plan->body.arena, plan->body.target, plan->body.source, .variables = variables};
    for (Attempt attempt = WITH_EVERYTHING; attempt < ATTEMPT_COUNT; attempt++) {
        *plan = (VvPlan){.body = blank};
        vv_lower_body(&plan->body);
        if (!vv_guard_gathers(&plan->body))
            return false;
        vv_find_reductions(&plan->body, options->reassociate);
        if (!vv_refine_guards(&plan->body) ||
            !vv_prepare_memory(&plan->body, attempt == WITH_EVERYTHING, attempt != WITHOUT_GROUPS))
            return false;
        if (schedule(plan)) {
            vv_type_lanes(plan);
            return true;
        }
        if (plan->graph.crowded)
            break;
    }
    return false;
}

// The lane widths in use, and an estimate of the work in one iteration.
typedef struct Census {
    uint32_t widths; // ORed together
    uint32_t bytes;  // in lanes
    uint32_t scalar_ops;
    uint64_t stride_ahead;
    int32_t downward_votes;
} Census;

static void count_lanes(Census *census, uint32_t width, uint32_t members) {
    census->widths |= width;
    census->bytes += width * members;
}

static bool count_use(VvPlan *plan, const VvMemoryUse *use, Census *census) {
    bool is_regular = vv_is_strided(use);
    if (plan->order.places[use->node].runs_ahead) {
        uint64_t stride = is_regular ? vv_magnitude(use->array->stride) : UINT32_MAX;
        census->stride_ahead = VV_MAX(census->stride_ahead, stride);
        if (2 * stride > MOST_BYTES_AHEAD)
            return vv_refuse_at(&plan->body, VV_REFUSE_UNSAFE_LOAD, use->node);
    }
    if (use->group)
        count_lanes(census, use->bytes, 1);
    else if (use->is_store && !vv_is_fixed_store(use))
        census->scalar_ops++;
    if (is_regular)
        census->downward_votes += VV_ORDER(0, use->array->stride);
    return true;
}

static bool take_census(VvPlan *plan, Census *census) {
    VV_FOR_EACH (use, plan->body.uses)
        if (!count_use(plan, *use, census))
            return false;
    VV_FOR_EACH (entry, plan->packs) {
        const VvPack *pack = *entry;
        // A pack that has no lanes of its own has widths of 0.
        if (pack->recipe.method != VV_BY_COPY)
            count_lanes(census, pack->recipe.width, pack->size);
        census->widths |= pack->recipe.operand_width;
    }
    VV_FOR_EACH (accumulator, plan->accumulators)
        VV_FOR_EACH (addend, accumulator->addends)
            count_lanes(census, vv_addend_width(accumulator, addend), addend->size);
    VV_FOR_EACH (ref, plan->order.nodes)
        census->scalar_ops += vv_method_of(plan, *ref) == VV_BY_SCALARS ? 1 : 0;
    const VvOp *first =
        plan->body.uses.count ? vv_node(&plan->body, plan->body.uses.items[0]->node)->origin : NULL;
    return census->widths != 0 || vv_refuse(&plan->body, VV_REFUSE_NO_ADJACENT_DATA, first);
}

static bool choose_step(VvPlan *plan) {
    Census census = {0};
    if (!take_census(plan, &census))
        return false;
    plan->is_descending = census.downward_votes > 0;
    uint32_t register_bytes = vv_vector_bytes(plan->body.target);
    uint32_t narrowest = census.widths & -census.widths;
    assert(narrowest != 0);
    uint32_t widest = 1u << (31 - __builtin_clz(census.widths));
    // A step that checks data must do so before its first store, and so cannot span a true dependence.
    uint32_t most =
        plan->body.data_guards.count ? plan->graph.nearest_true_dependence : VV_MAX_STEP_ITERATIONS;
    if (census.stride_ahead)
        most = VV_MIN(most, (uint32_t)(USUAL_BYTES_AHEAD / census.stride_ahead));

    plan->factor = VV_MIN(VV_MIN(register_bytes / narrowest, plan->graph.max_factor),
                          MOST_REGISTERS_PER_VALUE * register_bytes / widest);
    while (plan->factor > 2 && plan->factor > most)
        plan->factor /= 2;
    // In registers that one copy fills. A scalar operation counts as one.
    uint64_t work =
        plan->factor * (census.bytes + (uint64_t)census.scalar_ops * register_bytes) / register_bytes;
    plan->interleave = work <= MOST_WORK_FOR_TWO_COPIES ? 2 : 1;
    if (work <= MOST_WORK_FOR_FOUR_COPIES)
        plan->interleave = 4;
    while (plan->interleave > 1 && plan->factor * plan->interleave > most)
        plan->interleave /= 2;
    return true;
}

static bool has_few_branches(VvPlan *plan) {
    VvBody *body = &plan->body;
    uint64_t branches = body->step_guards.count + plan->order.last_segment;
    VV_FOR_EACH (use, body->uses)
        branches += plan->order.places[(*use)->node].runs_ahead ? 1 : 0;
    uint32_t arguments = body->source->input_count;
    return arguments <= LONG_LABEL || branches * arguments <= MOST_VALUES_ON_BRANCHES ||
           vv_refuse(body, VV_REFUSE_TOO_MANY_CHECKS, NULL);
}

bool vv_plan_loop(VvArena *arena, const VvTrace *loop, const VvTarget *target, const VvOptions *options,
                  VvPlan *plan) {
    *plan = (VvPlan){.body = {.arena = arena, .target = target, .source = loop}};
    if (!may_gain(&plan->body))
        return false;
    VvVariable *variables = vv_find_inductions(arena, loop);
    if (!analyse(plan, variables, options) || !has_few_branches(plan))
        return false;
    if (vv_assume_narrow_inputs(plan, variables) && !analyse(plan, variables, options))
        return false;
    vv_build_packs(plan);
    return choose_step(plan) && vv_add_overlap_checks(plan);
}
