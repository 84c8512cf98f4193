// Tells what a plan holds in terms of the source's values.
#include "vectorize/plan/describe.h"

#include <inttypes.h>

static const char *lane_type(VvBody *body, VvRef ref, uint32_t width, bool is_mask) {
    VvRange range = vv_node(body, ref)->range;
    const char *letter = !vv_range_fits(range, width, true) && vv_range_fits(range, width, false) ? "u" : "i";
    if (is_mask || vv_is_float_node(body, ref))
        letter = is_mask ? "mask" : "f";
    return vv_arena_printf(body->arena, "%s%u", letter, 8 * width);
}

static void add_remark(VvArena *arena, VvInference *value, const char *remark) {
    value->remark = value->remark ? vv_arena_printf(arena, "%s; %s", value->remark, remark) : remark;
}

static void describe_lanes(VvPlan *plan, VvRef ref, VvInference *value) {
    VvBody *body = &plan->body;
    const VvLanes *lanes = &plan->lanes[ref];
    const VvRecipe *recipe = &lanes->recipe;
    VvRange range = vv_node(body, ref)->range;
    uint32_t width = vv_has_own_lanes(recipe->method) ? recipe->width : lanes->widest_request;
    if (width && recipe->method != VV_BY_NOTHING)
        value->lanes = lane_type(body, ref, width, recipe->is_mask);
    if (value->lanes && !recipe->is_mask && !vv_is_float_node(body, ref) &&
        !vv_range_fits(range, width, true) && !vv_range_fits(range, width, false))
        add_remark(body->arena, value, "only its low bytes");
    if (recipe->method == VV_BY_SCALARS)
        add_remark(body->arena, value, "one iteration at a time");
    if (recipe->method == VV_BY_CARRY)
        add_remark(body->arena, value,
                   vv_arena_printf(body->arena, "carried from %u iterations before",
                                   vv_node(body, ref)->carry_distance));
}

static void describe_load(VvPlan *plan, const VvMemoryUse *use, VvInference *value) {
    VvArena *arena = plan->body.arena;
    if (use->array)
        add_remark(arena, value,
                   use->array->is_gathered ? (use->table ? "looked up" : "gathered")
                                           : vv_arena_printf(arena, "stride %" PRId64, use->array->stride));
    if (plan->lanes && use->node < plan->graph.node_count && plan->order.places[use->node].runs_ahead)
        add_remark(arena, value, "runs ahead of a guard");
}

static void describe_reduction(const VvPlan *plan, VvRef input, VvInference *value) {
    VvArena *arena = plan->body.arena;
    VV_FOR_EACH (accumulator, plan->accumulators) {
        if (accumulator->reduction->input != input)
            continue;
        const char *letter = accumulator->type.is_signed ? "i" : "u";
        value->lanes = vv_arena_printf(arena, "%s%u", vv_is_float_node(&plan->body, input) ? "f" : letter,
                                       8u * accumulator->type.bytes);
        value->remark = vv_arena_printf(arena, "a reduction by %s", vv_op_table[accumulator->opcode].name);
    }
}

// Whether the label argument is invariant only by an assumption.
static bool settles(const VvBody *body, VvRef input) {
    const VvRoutes *routes = body->flat->routes;
    bool is_given_another = false;
    for (uint32_t k = 0; routes && routes->is_fixed[input] && k < routes->route_count; k++)
        is_given_another |= routes->routes[k].next[input] != input;
    for (uint32_t k = 0; routes && routes->is_fixed[input] && k < routes->kept.count; k++)
        is_given_another |= routes->kept.items[k]->label == input;
    return is_given_another || body->variables[input].settles;
}

static VvInference describe_value(VvPlan *plan, VvRef source_ref, bool any_settles) {
    VvBody *body = &plan->body;
    const VvRef *places = body->flat->expanded[0].places;
    VvRef flat_ref = places ? places[source_ref] : source_ref;
    VvRef ref = body->lowered[flat_ref];
    const VvNode *node = vv_node(body, ref);
    bool is_input = source_ref < body->source->input_count;
    VvRange range = vv_is_float_node(body, ref) ? VV_ANY_VALUE : node->range;
    // Both are narrowed on trust, and a guard that the vectorizer adds makes it true.
    bool is_assumed =
        is_input ? ref != source_ref
                 : vv_op(body->source, flat_ref)->opcode == VV_FLOAT_TO_INT && vv_range_fits(range, 4, true);
    VvInference value = {.ref = source_ref,
                         .low = range.low,
                         .high = range.high,
                         .is_assumed = is_assumed,
                         .has_step = node->is_affine && !(is_input ? settles(body, source_ref) : any_settles),
                         .step = node->step};
    if (plan->lanes && ref < plan->graph.node_count)
        describe_lanes(plan, ref, &value);
    if (node->use && !node->use->is_store)
        describe_load(plan, node->use, &value);
    if (is_input && settles(body, source_ref))
        add_remark(body->arena, &value, "assumed to be invariant");
    if (is_input)
        describe_reduction(plan, source_ref, &value);
    return value;
}

VvInferences vv_describe_plan(VvPlan *plan) {
    VvBody *body = &plan->body;
    VvInferences inferences = {.summary = body->refusal};
    if (!body->refusal)
        inferences.summary =
            vv_arena_printf(body->arena, "a step of %u x %u iterations%s", plan->interleave, plan->factor,
                            plan->is_descending ? ", with the last in lane 0" : "");
    if (!body->lowered)
        return inferences;
    // The values of arms are merged, and have no place of their own.
    const VvTrace *loop = body->flat->source->traces.items[0];
    bool any_settles = false;
    for (VvRef input = 0; input < loop->input_count; input++)
        any_settles |= settles(body, input);
    for (VvRef ref = 0; ref < (body->flat->routes ? loop->input_count : loop->ops.count); ref++) {
        const VvOp *op = vv_op(loop, ref);
        if (op->type.kind != VV_KIND_VOID && op->opcode != VV_CONST)
            *VV_PUSH(body->arena, inferences.values) = describe_value(plan, ref, any_settles);
    }
    return inferences;
}
