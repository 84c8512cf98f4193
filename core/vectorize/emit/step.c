// Walks the schedule and writes one all-or-nothing step: every guard comes before the first store.
#include "vectorize/emit/active.h"
#include "vectorize/emit/recur.h"
#include "vectorize/plan/recipes.h"

static void add_test(VvStep *step, VvPendingTests *tests, VvRef vector, bool must_be_zero, bool is_mask) {
    VV_FOR_EACH (test, *tests)
        if (test->must_be_zero == must_be_zero &&
            vv_types_match(vv_type_of(step, test->vector), vv_type_of(step, vector))) {
            test->vector =
                vv_number2(&step->w.out, must_be_zero ? VV_VEC_INT_OR : VV_VEC_INT_AND, test->vector, vector);
            test->is_mask &= is_mask;
            return;
        }
    *VV_PUSH(step->w.out.b.arena, *tests) = (VvPendingTest){vector, must_be_zero, is_mask};
}

static bool reads_ticker(const VvMemoryUse *use) {
    return use->region == VV_REGION_TICKER && !use->is_store;
}

// The step that does the changes must not see a signal that the quiet one missed, since that has read ahead.
static VvEdge to_changes(VvStep *step) {
    VvBody *body = &step->w.plan->body;
    VvEdge edge = *step->on_change;
    VvRefs args = {0};
    for (uint32_t k = 0; k < edge.arg_count; k++)
        *VV_PUSH(body->arena, args) = edge.args[k];
    VV_FOR_EACH (use, body->uses)
        if (reads_ticker(*use))
            *VV_PUSH(body->arena, args) = vv_write_node(&step->w, (*use)->node);
    edge.args = args.items;
    edge.arg_count = args.count;
    return edge;
}

void vv_add_ticker_inputs(VvWriter *w) {
    VV_FOR_EACH (use, w->plan->body.uses)
        if (reads_ticker(*use))
            w->written[(*use)->node] = vv_add_input(w->out.b, VV_INT) + 1;
}

void vv_add_check(VvStep *step, VvOpcode guard, VvRef condition, VvShortfall shortfall, VvRef value,
                  VvEdge otherwise) {
    VvBuilder b = step->w.out.b;
    const VvEdge *edge = value == VV_NONE ? NULL : step->on_shortfall[shortfall.kind];
    if (edge) {
        edge->args[edge->arg_count - 1] = value;
        shortfall.guard = b.trace->ops.count;
        *VV_PUSH(b.arena, step->shortfalls) = shortfall;
    }
    vv_add_guard(b, guard, condition, edge ? *edge : otherwise);
}

VvRef vv_write_failing_lanes(VvNumbering *out, VvPendingTest test) {
    VvType type = vv_number_type(out, test.vector);
    VvRef mask =
        test.is_mask ? test.vector : vv_number2(out, VV_VEC_INT_EQ, test.vector, vv_splat_int(out, type, 0));
    return test.must_be_zero == test.is_mask
               ? mask
               : vv_number2(out, VV_VEC_INT_XOR, mask, vv_splat_int(out, type, -1));
}

static void write_test(VvStep *step, VvPendingTest test) {
    VvNumbering *out = &step->w.out;
    VvType type = vv_type_of(step, test.vector);
    VvRef shown = step->tests.count == 1 && type.lanes == step->factor ? test.vector : VV_NONE;
    if (shown != VV_NONE && step->shows_bits) {
        test = (VvPendingTest){vv_write_failing_lanes(out, test), .must_be_zero = true, .is_mask = true};
        shown = vv_number2(out, VV_VEC_MASK_BITS, test.vector, VV_NONE);
    }
    vv_add_check(step, test.must_be_zero ? VV_VEC_GUARD_FALSE : VV_VEC_GUARD_TRUE, test.vector,
                 (VvShortfall){VV_SHORT_OF_AN_EXIT, .test = test}, shown, step->on_failure);
}

static void flush_tests(VvStep *step) {
    VV_FOR_EACH (test, step->tests)
        write_test(step, *test);
    VV_FOR_EACH (test, step->changes)
        vv_add_guard(step->w.out.b, test->must_be_zero ? VV_VEC_GUARD_FALSE : VV_VEC_GUARD_TRUE, test->vector,
                     to_changes(step));
    step->tests.count = step->changes.count = 0;
}

static void write_data_guard(VvStep *step, const VvGuard *guard, uint32_t copy) {
    VvPlan *plan = step->w.plan;
    VvRef tested = vv_tested_value(&plan->body, guard);
    bool is_mask = tested == guard->condition;
    const VvPack *pack = vv_single_pack(plan, tested);
    uint32_t width = pack->recipe.is_mask ? pack->recipe.width : plan->lanes[tested].widest_request;
    if (width == 0)
        width = 8;
    VvPackValue value = is_mask ? vv_mask_of(step, pack, copy, width) : vv_lanes_of(step, pack, copy, width);
    // A mask is set where its condition holds, or where it does not if it is inverted.
    bool is_set_on_failure = guard->expected == pack->recipe.is_inverted;
    bool must_be_zero = !is_mask || is_set_on_failure;
    value = must_be_zero ? vv_zeros_if_inactive(step, value) : vv_ones_if_inactive(step, value);
    for (uint32_t r = 0; r < value.count; r++)
        add_test(step, guard->is_quiet ? &step->changes : &step->tests, value.registers[r], must_be_zero,
                 is_mask);
}

static void write_step_guard(VvStep *step, const VvGuard *guard) {
    if (step->is_checked)
        return;
    vv_write_guard(&step->w, guard, step->on_failure);
    VvTripBound bound = vv_trip_bound(&step->w.plan->body, guard);
    if (bound.distance == VV_NONE)
        return;
    VvRef holds = vv_write_within_bound(&step->w, guard, bound, vv_write_further(step));
    vv_add_check(
        step, VV_GUARD_TRUE, holds, (VvShortfall){VV_SHORT_OF_A_BOUND, .stride = (int64_t)bound.step},
        vv_write_node(&step->w, bound.distance), step->on_too_few ? *step->on_too_few : step->on_failure);
}

static void write_late_checks(VvStep *step, uint32_t known_by) {
    VV_FOR_EACH (check, step->w.plan->late_checks)
        if (check->known_by == known_by)
            write_step_guard(step, &check->guard);
}

static VvRef *scalars_of(VvStep *step, VvRef ref) {
    if (!step->scalars[ref])
        step->scalars[ref] = VV_NEW(step->w.out.b.arena, VvRef, vv_step_iterations(step));
    return step->scalars[ref];
}

// A chain of these stays in a vector register, where a select of float32 bits would cross to and fro.
static VvRef in_one_lane(VvNumbering *out, VvOpcode opcode, VvRef x, VvRef y) {
    VvType type = vv_vector_type(VV_KIND_FLOAT, 4, 1);
    x = vv_splat(out, type, x);
    return vv_unpack(out, vv_number2(out, opcode, x, vv_splat(out, type, y)), 0, VV_INT);
}

static void write_scalar(VvStep *step, VvRef ref, uint32_t iteration) {
    const VvNode *node = vv_node(&step->w.plan->body, ref);
    VvOp op = *vv_body_op(&step->w.plan->body, ref);
    if (node->carry_distance)
        return;
    if (node->use) {
        scalars_of(step, ref)[iteration] = vv_write_scalar_load(step, node->use, iteration);
        return;
    }
    VvRef args[VV_MAX_ARGS] = {0};
    for (uint32_t k = 0; k < op.arg_count; k++)
        args[k] = vv_value_in_iteration(step, op.args[k], iteration);
    op.args = args;
    VvRecipe choice;
    bool is_single_extreme =
        node->is_quiet && op.opcode == VV_INT_SELECT && vv_float_choice_recipe(step->w.plan, ref, 4, &choice);
    scalars_of(step, ref)[iteration] = is_single_extreme
                                           ? in_one_lane(&step->w.out, choice.opcode, args[1], args[2])
                                           : vv_number(&step->w.out, &op);
}

// What a load needs once in each step: a page check, and the items that come from memory and not from lanes.
static void start_load(VvStep *step, VvRef ref, const VvNode *node) {
    const VvLoadSpan *span = step->w.plan->spans[ref];
    if (span && span->runs_ahead && span->first_load == ref && !step->is_checked &&
        !vv_reads_only_kept(step, node->use))
        vv_write_page_check(step, node->use->array, span);
    if (node->is_affine && !step->w.written[ref])
        step->w.written[ref] = vv_write_scalar_load(step, node->use, 0) + 1;
    for (uint32_t k = 0; k < node->carry_distance && k < vv_step_iterations(step); k++)
        scalars_of(step, ref)[k] = vv_write_scalar_load(step, node->use, k);
    if (node->carry_distance)
        vv_start_head(step, ref);
}

static void write_once(VvStep *step, uint32_t rank) {
    VvPlan *plan = step->w.plan;
    VvRef ref = plan->order.nodes.items[rank];
    const VvNode *node = vv_node(&plan->body, ref);
    if (node->guard && !node->guard->is_on_data)
        write_step_guard(step, node->guard);
    if (!node->use || node->use->is_store)
        return;
    start_load(step, ref, node);
    write_late_checks(step, rank + 1);
}

// `use` may be a load, or NULL.
static void write_store(VvStep *step, const VvMemoryUse *use, uint32_t copy) {
    if (use && use->cursor.is_set)
        vv_write_compressed(step, use, copy);
    else if (use && use->is_store && !vv_is_fixed_store(use))
        vv_write_stores(step, use, copy);
}

// For when all else of the copy is written.
static void write_waiting_stores(VvStep *step, uint32_t copy) {
    VvPlan *plan = step->w.plan;
    vv_write_masks(step, copy);
    if ((copy + 1) % step->waiting_copies != 0 && copy + 1 != step->interleave)
        return;
    for (uint32_t earlier = copy - copy % step->waiting_copies; earlier <= copy; earlier++)
        VV_FOR_EACH (ref, plan->order.nodes)
            write_store(step, vv_node(&plan->body, *ref)->use, earlier);
}

static void write_lanes(VvStep *step, uint32_t rank, uint32_t copy) {
    VvPlan *plan = step->w.plan;
    VvRef ref = plan->order.nodes.items[rank];
    const VvNode *node = vv_node(&plan->body, ref);
    if (node->use && plan->lanes[ref].recomputes_last && copy + 1 == step->interleave)
        step->last[ref] = step->is_masked && !node->is_affine
                              ? vv_write_later_load(step, node->use, vv_write_further(step))
                              : vv_write_scalar_load(step, node->use, vv_step_iterations(step) - 1);
    for (const VvPack *pack = plan->packs_at_rank[rank]; pack; pack = pack->next_at_rank)
        vv_write_pack(step, pack, copy);
    if (node->guard && node->guard->is_on_data && !step->is_checked &&
        (step->on_change || !node->guard->is_quiet))
        write_data_guard(step, node->guard, copy);
    if (!step->waiting_copies)
        write_store(step, node->use, copy);
}

// Writes the node at `rank`, or the whole cycle that starts there, and returns the next rank.
static uint32_t write_rank(VvStep *step, uint32_t rank, uint32_t copy) {
    VvPlan *plan = step->w.plan;
    const VvRef *nodes = plan->order.nodes.items;
    uint32_t end = VV_MAX(plan->order.places[nodes[rank]].cycle_end, rank + 1);
    for (uint32_t k = rank; k < end && copy == 0; k++)
        write_once(step, k);
    // The members of a cycle in scalars take turns.
    for (uint32_t together = vv_is_in_scalar_cycle(plan, nodes[rank]) ? end - rank : 1; rank < end;
         rank += together) {
        if (vv_method_of(plan, nodes[rank]) == VV_BY_SCALARS || plan->lanes[nodes[rank]].is_also_scalar)
            for (uint32_t iteration = copy * step->factor; iteration < (copy + 1) * step->factor; iteration++)
                for (uint32_t k = rank; k < rank + together; k++)
                    write_scalar(step, nodes[k], iteration);
        write_lanes(step, rank, copy);
    }
    return end;
}

static void write_segments(VvStep *step) {
    VvPlan *plan = step->w.plan;
    const VvOrder *order = &plan->order;
    uint32_t first = 0;
    step->waiting_copies = vv_copies_to_wait_for(step);
    for (uint32_t segment = 0; segment <= order->last_segment; segment++) {
        flush_tests(step);
        uint32_t rank = first;
        for (uint32_t copy = 0; copy < step->interleave; copy++) {
            rank = first;
            while (rank < order->nodes.count && order->places[order->nodes.items[rank]].segment == segment)
                rank = write_rank(step, rank, copy);
            if (step->waiting_copies && segment == order->last_segment)
                write_waiting_stores(step, copy);
            for (uint32_t k = 0; k < plan->accumulators.count && segment == order->last_segment; k++)
                vv_write_addends(step, &step->partials[k], copy);
        }
        first = rank;
    }
}

static void write_last_values(VvStep *step) {
    VvPlan *plan = step->w.plan;
    VV_FOR_EACH (ref, plan->order.nodes) {
        if (!plan->lanes[*ref].recomputes_last || vv_node(&plan->body, *ref)->use)
            continue;
        VvOp op = *vv_body_op(&plan->body, *ref);
        VvRef args[VV_MAX_ARGS] = {0};
        for (uint32_t k = 0; k < op.arg_count; k++)
            args[k] = vv_last_of(step, op.args[k]);
        op.args = args;
        step->last[*ref] = vv_number(&step->w.out, &op);
    }
    VV_FOR_EACH (use, plan->body.uses)
        if (vv_is_fixed_store(*use))
            vv_write_fixed_store(step, *use);
}

static VvRef write_advanced(VvNumbering *out, VvRef input, int64_t distance) {
    if (distance == 0 || vv_number_type(out, input).kind != VV_KIND_FLOAT)
        return vv_number_plus(out, input, distance);
    VvRef addend = vv_number(out, &(VvOp){VV_CONST, VV_FLOAT, .imm = {vv_bits_of_whole(distance)}});
    return vv_number2(out, VV_FLOAT_ADD, input, addend);
}

VvRef vv_write_later(VvWriter *w, VvRef node, VvRef value, VvRef iterations) {
    int64_t step = vv_node(&w->plan->body, node)->step;
    if (step == 0)
        return value;
    VvRef distance = vv_number_times(&w->out, iterations, step);
    if (vv_number_type(&w->out, value).kind != VV_KIND_FLOAT)
        return vv_number2(&w->out, VV_INT_ADD, value, distance);
    return vv_number2(&w->out, VV_FLOAT_ADD, value, vv_number2(&w->out, VV_INT_TO_FLOAT, distance, VV_NONE));
}

VvPackValue vv_without_repeats(VvStep *step, VvPackValue value) {
    if (!step->overlaps)
        return vv_zeros_if_inactive(step, value);
    VvNumbering *out = &step->w.out;
    VvType type = vv_vector_type(VV_KIND_INT, value.width, value.lanes);
    uint32_t members = value.count * value.lanes / step->factor;
    VvRef *registers = VV_NEW(out->b.arena, VvRef, value.count);
    for (uint32_t r = 0; r < value.count; r++) {
        // An iteration is new if the lag exceeds the number of those after it.
        VvRef later[VV_MAX_VECTOR_BYTES] = {0};
        for (uint32_t k = 0; k < value.lanes; k++)
            later[k] =
                vv_number_int(out, step->factor - 1 - vv_iteration_at(step, r * value.lanes + k, members));
        VvRef counts = vv_number(out, &(VvOp){VV_VEC_BUILD, type, .arg_count = type.lanes, .args = later});
        VvRef is_new = vv_number2(out, VV_VEC_INT_GT, vv_splat(out, type, step->lag), counts);
        registers[r] = vv_number2(out, VV_VEC_INT_AND, value.registers[r], is_new);
    }
    value.registers = registers;
    return value;
}

void vv_write_step(VvStep *step, VvRef *next_state) {
    VvPlan *plan = step->w.plan;
    VvBody *body = &plan->body;
    VvNumbering *out = &step->w.out;
    step->values = VV_NEW(body->arena, VvPackValue, (size_t)step->interleave * plan->packs.count);
    step->scalars = VV_NEW(body->arena, VvRef *, plan->graph.node_count);
    step->anchors = VV_NEW(body->arena, VvRef *, plan->graph.node_count);
    step->carried = VV_NEW(body->arena, VvCarriedLanes, plan->graph.node_count);
    step->last = VV_NEW(body->arena, VvRef, plan->graph.node_count);

    if (body->keeps_not_invalidated && !step->is_checked)
        vv_add_guard(out->b, VV_GUARD_NOT_INVALIDATED, VV_NONE, step->on_failure);
    for (uint32_t k = 0; k < plan->accumulators.count && !step->is_checked; k++) {
        const VvAccumulator *accumulator = &plan->accumulators.items[k];
        for (uint32_t r = 0; r < step->partials[k].count && accumulator->reduction->is_checked; r++)
            add_test(step, &step->tests, vv_write_excess(out, accumulator, step->partials[k].vectors[r]),
                     true, false);
    }
    write_late_checks(step, 0);
    write_segments(step);
    write_last_values(step);

    for (VvRef input = 0; input < body->source->input_count; input++) {
        const VvNode *node = vv_node(body, input);
        if (node->is_quiet && step->on_change)
            next_state[input] = input;
        else if (node->carry_distance)
            next_state[input] = vv_last_of(step, body->next[input]);
        else if (step->is_masked)
            next_state[input] = vv_write_later(&step->w, input, vv_write_node(&step->w, input), step->count);
        else
            next_state[input] = write_advanced(out, vv_write_node(&step->w, input),
                                               vv_wrap_mul(node->step, vv_step_iterations(step)));
    }
    vv_advance_cursors(step, next_state);
    for (uint32_t k = 0; k < plan->accumulators.count; k++)
        if (step->partials[k].bias)
            next_state[step->partials[k].scalar] =
                vv_number_plus(out, step->partials[k].scalar, -step->partials[k].bias);
    vv_finish_system(step, next_state);
    vv_finish_heads(step);
}
