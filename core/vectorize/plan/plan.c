// Runs the analyses in order, and chooses how many iterations a step covers.
#include "vectorize/plan/plan.h"

#include "analysis/support.h"
#include "vectorize/arms/steady.h"
#include "vectorize/body/cursors.h"
#include "vectorize/body/recurrences.h"
#include "vectorize/body/tables.h"

#include <assert.h>

enum {
    // The narrowest lanes fill a register, unless the widest would then take more than this many, and spill.
    MOST_REGISTERS_PER_VALUE = 4,
    // A step is interleaved to about 40 registers' worth of work. Less, and the loop's own counting and
    // latencies show; more only makes the code longer, and leaves more iterations to the epilogue.
    MOST_WORK_FOR_FOUR_COPIES = 10,
    MOST_WORK_FOR_TWO_COPIES = 24,
    // In a loop so small, what a step does only once is much of its work.
    MOST_WORK_FOR_EIGHT_COPIES = 4,
    MOST_LANES_FOR_EIGHT_COPIES = 8,
    // A step that reads ahead must fit a page often enough to be worth it.
    USUAL_BYTES_AHEAD = 1024,
    MOST_BYTES_AHEAD = 2048,
    // Each branch of a step carries all of the label's arguments, which only a long label makes costly.
    LONG_LABEL = 64,
    MOST_VALUES_ON_BRANCHES = 1 << 18,
    // Laying routes over each other compares their actions in pairs.
    MOST_OPS_WITH_BRIDGES = 2048,
    // A load in an arm that moves faster leaves its page too soon, and is better made one item at a time.
    WIDEST_STRIDE_ON_A_PAGE = 64,
    // One field that counts may be the address of the next.
    FIELD_ROUNDS = 3,
};

static bool may_gain(VvBody *body, const VvProgram *loop) {
    const VvOp *scalar_only = NULL;
    bool has_work = false;
    uint32_t size = 0;
    VV_FOR_EACH (trace, loop->traces) {
        scalar_only = scalar_only ? scalar_only : vv_first_immovable(*trace);
        size += (*trace)->ops.count;
        VV_FOR_EACH (op, (*trace)->ops) {
            if (vv_op_is_vector(op->opcode) || vv_is_vector(op->type))
                return vv_refuse(body, VV_REFUSE_ALREADY_VECTOR, op);
            scalar_only = op->arg_count > VV_MAX_ARGS ? op : scalar_only;
            has_work |= vv_op_class(op->opcode) != VV_CLASS_LEAF && !op->edge;
        }
    }
    if (vv_jump_of(loop->traces.items[0])->edge->leaves)
        return vv_refuse(body, VV_REFUSE_NOT_A_LOOP, vv_jump_of(loop->traces.items[0]));
    if (scalar_only)
        return vv_refuse(body, VV_REFUSE_SCALAR_OPERATION, scalar_only);
    if (loop->traces.count > 1 && size > MOST_OPS_WITH_BRIDGES)
        return vv_refuse(body, VV_REFUSE_TOO_MANY_ARMS, NULL);
    return has_work || vv_refuse(body, VV_REFUSE_NO_WORK, NULL);
}

// A cycle through memory is broken by covering fewer iterations than its distance.
static bool schedule(VvPlan *plan) {
    VvRef blocker = VV_NONE;
    uint32_t most = VV_MAX(vv_vector_bytes(plan->body.target), 32);
    for (uint32_t max_factor = most; max_factor >= 2; max_factor /= 2) {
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

static bool order_again(VvPlan *plan, uint32_t max_factor) {
    plan->graph = vv_build_graph(&plan->body, max_factor);
    return vv_order_graph(&plan->body, &plan->graph, &plan->order) == VV_NONE;
}

// What is found in the cycles adds nodes to the graph. Only the quiet guard can close a new cycle.
static void find_recurrences(VvPlan *plan) {
    VvBody *body = &plan->body;
    uint32_t max_factor = plan->graph.max_factor;
    if (vv_find_recurrences(body, &plan->order))
        order_again(plan, max_factor);
    if (vv_guard_quiet(body, &plan->order) && !order_again(plan, max_factor)) {
        vv_drop_quiet_guard(body);
        order_again(plan, max_factor);
    }
    for (uint32_t shortest = vv_shortest_distance(body, &plan->order); plan->graph.max_factor > shortest;)
        plan->graph.max_factor /= 2;
}

typedef enum Attempt { WITH_EVERYTHING, WITHOUT_FORWARDING, WITHOUT_GROUPS, ATTEMPT_COUNT } Attempt;

static bool analyse(VvPlan *plan, VvVariable *variables, const VvOptions *options) {
    const VvBody *old = &plan->body;
    VvBody blank = {old->arena,
                    old->target,
                    old->flat,
                    old->source,
                    variables,
                    .field_motion = old->field_motion,
                    .assumed_bits = old->assumed_bits};
    Attempt first = plan->avoided & VV_TECHNIQUE_FORWARDING ? WITHOUT_FORWARDING : WITH_EVERYTHING;
    for (Attempt attempt = first; attempt < ATTEMPT_COUNT; attempt++) {
        *plan = (VvPlan){.body = blank, .avoided = plan->avoided};
        vv_lower_body(&plan->body);
        for (int round = 0; round < FIELD_ROUNDS && vv_find_field_motion(&plan->body); round++) {
            plan->body = blank;
            vv_lower_body(&plan->body);
        }
        if (vv_find_cursors(&plan->body, variables)) {
            plan->body = blank;
            vv_lower_body(&plan->body);
        }
        if (!vv_guard_gathers(&plan->body))
            return false;
        vv_find_reductions(&plan->body, options->reassociate);
        VvMemoryWays ways = {attempt == WITH_EVERYTHING, attempt != WITHOUT_GROUPS,
                             attempt != WITHOUT_GROUPS && !(plan->avoided & VV_TECHNIQUE_GAPS)};
        if (!vv_refine_guards(&plan->body) || !vv_prepare_memory(&plan->body, ways))
            return false;
        if (schedule(plan)) {
            find_recurrences(plan);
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

static bool is_in_box(VvBody *body, const VvMemoryUse *use) {
    const VvLinear *address = &vv_node(body, vv_body_op(body, use->node)->args[0])->form;
    return address->count == 1 && vv_body_op(body, address->atoms[0])->opcode == VV_GETARRAYITEM_GC_R;
}

static bool count_use(VvPlan *plan, const VvMemoryUse *use, Census *census) {
    bool is_regular = vv_is_strided(use);
    bool runs_ahead = plan->order.places[use->node].runs_ahead;
    if (runs_ahead || vv_has_known_page(use)) {
        bool has_page_check = is_regular && !(runs_ahead && use->when != VV_ALWAYS);
        uint64_t stride = has_page_check ? vv_magnitude(use->array->stride) : UINT32_MAX;
        census->stride_ahead = VV_MAX(census->stride_ahead, stride);
        if (2 * stride > MOST_BYTES_AHEAD)
            return vv_refuse_at(&plan->body,
                                is_in_box(&plan->body, use) ? VV_REFUSE_BOXED_ITEMS : VV_REFUSE_UNSAFE_LOAD,
                                use->node);
    }
    if (use->group && use->group_size < vv_items_in_stride(use))
        plan->techniques |= VV_TECHNIQUE_GAPS;
    if (use->group)
        count_lanes(census, use->bytes, use->group[0] == use ? vv_items_in_stride(use) : 0);
    else if (use->is_store && !vv_is_fixed_store(use))
        census->scalar_ops++;
    if (is_regular && vv_node(&plan->body, use->node)->carry_distance)
        plan->techniques |= VV_TECHNIQUE_FORWARDING;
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
            count_lanes(census, pack->recipe.width,
                        vv_node(&plan->body, pack->members[0])->is_quiet ? 0 : pack->size);
        census->widths |= pack->recipe.operand_width;
        if (pack->recipe.method == VV_BY_LOOKUP)
            census->bytes += vv_lookup_work(vv_node(&plan->body, pack->members[0])->use) * pack->size;
    }
    VV_FOR_EACH (accumulator, plan->accumulators)
        VV_FOR_EACH (addend, accumulator->addends)
            count_lanes(census, vv_addend_width(accumulator, addend), addend->size);
    VV_FOR_EACH (ref, plan->order.nodes)
        census->scalar_ops +=
            vv_method_of(plan, *ref) == VV_BY_SCALARS && !vv_node(&plan->body, *ref)->is_quiet;
    const VvOp *first =
        plan->body.uses.count ? vv_node(&plan->body, plan->body.uses.items[0]->node)->origin : NULL;
    return census->widths != 0 || vv_refuse(&plan->body, VV_REFUSE_NO_ADJACENT_DATA, first);
}

bool vv_only_counts(VvPlan *plan) {
    VV_FOR_EACH (use, plan->body.uses)
        if ((*use)->is_store)
            return false;
    for (VvRef input = 0; input < plan->body.source->input_count; input++)
        if (!vv_node(&plan->body, input)->is_affine)
            return false;
    return true;
}

// A search checks its pages and its mask. An item from the iteration before has to enter the first lane.
static bool has_work_once_a_step(VvPlan *plan) {
    if (plan->body.data_guards.count)
        return vv_only_counts(plan);
    for (VvRef input = 0; input < plan->body.source->input_count; input++)
        if (vv_method_of(plan, input) == VV_BY_CARRY)
            return true;
    return false;
}

static bool choose_step(VvPlan *plan, VvLoopJob job) {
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
    if (plan->body.has_cursors)
        most = VV_MIN(most, VV_MOST_ITERATIONS_WITH_CURSORS);
    if (census.stride_ahead)
        most = VV_MIN(most, (uint32_t)(USUAL_BYTES_AHEAD / census.stride_ahead));

    plan->factor = VV_MIN(VV_MIN(register_bytes / narrowest, plan->graph.max_factor),
                          MOST_REGISTERS_PER_VALUE * register_bytes / widest);
    while (plan->factor > 2 && (plan->factor > most || (job.most_factor && plan->factor > job.most_factor)))
        plan->factor /= 2;
    // In registers that one copy fills. A scalar operation counts as one.
    uint64_t work =
        plan->factor * (census.bytes + (uint64_t)census.scalar_ops * register_bytes) / register_bytes;
    plan->interleave = work <= MOST_WORK_FOR_TWO_COPIES ? 2 : 1;
    if (work <= MOST_WORK_FOR_FOUR_COPIES)
        plan->interleave = 4;
    if (work <= MOST_WORK_FOR_EIGHT_COPIES && plan->factor <= MOST_LANES_FOR_EIGHT_COPIES &&
        has_work_once_a_step(plan))
        plan->interleave = 8;
    // One change costs a quiet step all of its iterations, however wide the registers are.
    if (vv_has_quiet_guard(&plan->body) && register_bytes > VV_USUAL_REGISTER_BYTES && plan->interleave > 2)
        plan->interleave /= 2;
    while (plan->interleave > 1 && plan->factor * plan->interleave > most)
        plan->interleave /= 2;
    if (job.most_interleave)
        plan->interleave = VV_MIN(plan->interleave, job.most_interleave);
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

bool vv_can_mask_load(const VvPlan *plan, const VvMemoryUse *use) {
    return vv_magnitude(use->array->stride) == use->bytes &&
           vv_is_legal(plan->body.target, VV_VEC_MASKED_LOAD, use->bytes);
}

// The array of an arm that never runs need not exist. A masked load from there takes hundreds of cycles,
// although it does not fault. `is_data` is found when first needed.
static bool may_lie_unmapped(const VvPlan *plan, const VvMemoryUse *use, const bool **is_data) {
    VvRoutes *routes = plan->body.flat->routes;
    VvRouteSet users = 0;
    VV_FOR_EACH (other, use->array->uses)
        users |= (*other)->action ? (*other)->action->routes : routes->root->routes;
    *is_data = *is_data ? *is_data : vv_find_data(routes);
    return vv_may_stay_idle(routes, *is_data, routes->root, users);
}

// A mask serves only once the step knows that the source reaches every lane. Returns whether it found more.
static bool ask_for_pages(VvPlan *plan, bool is_ordered) {
    bool asked = false;
    const bool *is_data = NULL;
    VV_FOR_EACH (entry, plan->body.uses) {
        const VvMemoryUse *use = *entry;
        if (use->is_store || use->when == VV_ALWAYS || !vv_is_strided(use) || vv_has_known_page(use))
            continue;
        bool runs_ahead = is_ordered && plan->order.places[use->node].runs_ahead;
        bool wants_mask = vv_can_mask_load(plan, use) && !may_lie_unmapped(plan, use, &is_data);
        if (runs_ahead || (!wants_mask && vv_magnitude(use->array->stride) <= WIDEST_STRIDE_ON_A_PAGE))
            use->action->needs_page = asked = true;
    }
    return asked;
}

// Returns the label's variables, or NULL for a refusal.
static VvVariable *analyse_flat(VvPlan *plan, VvFlat *flat, const VvOptions *options) {
    for (;; vv_rewrite_flat(flat)) {
        plan->body.flat = flat;
        plan->body.source = flat->trace;
        plan->body.field_motion = VV_NEW(plan->body.arena, VvVariable, flat->trace->ops.count);
        plan->body.assumed_bits = VV_NEW(plan->body.arena, uint8_t, flat->trace->ops.count);
        VvVariable *variables = vv_find_inductions(plan->body.arena, flat->trace);
        bool is_ordered = analyse(plan, variables, options);
        if (!is_ordered && vv_assume_for_cycles(plan, variables))
            is_ordered = analyse(plan, variables, options);
        if (!ask_for_pages(plan, is_ordered))
            return is_ordered ? variables : NULL;
    }
}

bool vv_plan_loop(VvLoopJob job, bool takes_bounds, VvPlan *plan) {
    *plan = (VvPlan){.body = {.arena = job.arena, .target = job.target}, .avoided = job.avoided};
    if (!may_gain(&plan->body, job.loop))
        return false;
    VvFlat *flat = VV_NEW(job.arena, VvFlat, 1);
    *flat = vv_flatten(job.arena, job.loop, takes_bounds);
    plan->body.flat = flat;
    if (flat->routes && flat->routes->has_too_many)
        return vv_refuse(&plan->body, VV_REFUSE_TOO_MANY_ARMS, NULL);
    VvVariable *variables = analyse_flat(plan, flat, job.options);
    if (!variables || !has_few_branches(plan))
        return false;
    bool has_bounds = vv_assume_small_values(plan);
    bool has_singles = !(job.avoided & VV_TECHNIQUE_SINGLES) && vv_assume_singles(plan, variables);
    if ((vv_assume_narrow_inputs(plan, variables) || has_bounds || has_singles) &&
        !analyse(plan, variables, job.options))
        return false;
    plan->techniques |= has_singles ? VV_TECHNIQUE_SINGLES : 0;
    vv_build_packs(plan);
    return choose_step(plan, job) && vv_add_overlap_checks(plan);
}
