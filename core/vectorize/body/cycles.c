// Finds the cycles of the graph that can run in lanes. recurrences.h has the kinds.
#include "vectorize/body/recurrences.h"

// Any operations gain from a distance of so many iterations, or of so many bytes.
enum { DISTANT_ITERATIONS = 4, DISTANT_BYTES = 16 };
enum { DEEPEST_PAYLOAD = 4 };
// A scan of extremes in fewer lanes is slower than scalars.
enum { FEWEST_COMPARED_LANES = 4 };

typedef struct Cycle {
    VvBody *body;
    const VvOrder *order;
    const VvRef *members; // by ascending number
    uint32_t first;       // rank
    uint32_t size;
} Cycle;

// The node's place among the members, or VV_NONE.
static uint32_t place_of(const Cycle *c, VvRef ref) {
    uint32_t place = c->order->places[ref].rank - c->first;
    return place < c->size ? place : VV_NONE;
}

// Scans. Each member is the carried value combined with a rest, or else has a form of no bits.

static VvCarriedForm form_of(const Cycle *c, const VvCarriedForm *forms, VvRef ref) {
    return place_of(c, ref) == VV_NONE ? vv_free_form(ref) : forms[place_of(c, ref)];
}

static VvRef or_identity(VvBody *body, VvRef rest, VvOpcode opcode) {
    return rest == VV_NONE ? vv_number_int(&body->values, vv_identity_of(opcode)) : rest;
}

// Both arms have the carried value alike, so the choice is one between their rests.
static VvCarriedForm join_arms(const Cycle *c, VvRef condition, VvCarriedForm yes, VvCarriedForm no,
                               VvOpcode opcode) {
    if (place_of(c, condition) != VV_NONE || yes.factors[0] != no.factors[0] ||
        vv_op_has(opcode, VV_EXTREMUM))
        return (VvCarriedForm){0};
    VvBody *body = c->body;
    VvRef x = or_identity(body, yes.rest, opcode);
    VvRef y = or_identity(body, no.rest, opcode);
    const VvLinear *form = &vv_node(body, x)->form;
    bool counts = no.rest == VV_NONE && opcode == VV_VEC_INT_ADD && form->count == 0 && form->constant == 1;
    yes.rest = counts ? condition : vv_number_typed(&body->values, VV_INT_SELECT, VV_INT, condition, x, y);
    yes.bits = VV_MIN(yes.bits, no.bits);
    return yes;
}

// For an operation other than a sum: x and y, of which one has the carried value.
static VvCarriedForm join_operands(VvBody *body, const VvOp *op, VvCarriedForm x, VvCarriedForm y) {
    VvCarriedForm running = x.factors[0] ? x : y;
    VvCarriedForm other = x.factors[0] ? y : x;
    bool is_select = op->opcode == VV_INT_SELECT;
    if (other.factors[0] || !other.bits || (is_select && (running.rest != VV_NONE || running.bits < 64)))
        return (VvCarriedForm){0};
    running.rest = running.rest == VV_NONE ? other.rest
                                           : vv_number2(&body->values, op->opcode, running.rest, other.rest);
    return running;
}

static VvCarriedForm follow_member(const Cycle *c, const VvCarriedForm *forms, VvRef ref, VvOpcode opcode) {
    VvBody *body = c->body;
    VvOp op = *vv_body_op(body, ref);
    VvCarriedForm x = form_of(c, forms, op.args[op.arg_count == 3]);
    VvCarriedForm y = form_of(c, forms, op.args[op.arg_count - 1]);
    VvChoice choice;
    body->origin = vv_node(body, ref)->origin;
    if (!x.bits || !y.bits)
        return (VvCarriedForm){0};
    if (vv_cut_of(body, ref).operand != ref || (opcode == VV_VEC_INT_ADD && vv_keeps_form(body, ref)))
        return vv_carried_form(body, ref, &x, &y);
    bool is_choice = vv_match_choice(vv_body_trace(body), ref, &choice);
    if ((is_choice ? choice.opcode : vv_op_table[op.opcode].twin) == opcode)
        return join_operands(body, &op, x, y);
    return op.opcode == VV_INT_SELECT ? join_arms(c, op.args[0], x, y, opcode) : (VvCarriedForm){0};
}

// The first operation that is neither linear nor a plain select decides.
static VvOpcode scan_opcode(const Cycle *c) {
    for (uint32_t k = 0; k < c->size; k++) {
        VvRef ref = c->members[k];
        VvOpcode twin = vv_op_table[vv_body_op(c->body, ref)->opcode].twin;
        VvChoice choice;
        if (vv_match_choice(vv_body_trace(c->body), ref, &choice) && choice.opcode != VV_VEC_INT_ABS)
            return choice.opcode;
        if (!vv_keeps_form(c->body, ref) &&
            (twin == VV_VEC_INT_AND || twin == VV_VEC_INT_OR || twin == VV_VEC_INT_XOR))
            return twin;
    }
    return VV_VEC_INT_ADD;
}

static bool match_scan(const Cycle *c, VvRecurrence *scan) {
    VvBody *body = c->body;
    VvRef state = scan->carried < body->source->input_count ? body->state[scan->carried] : scan->carried;
    if (vv_is_float_node(body, scan->carried) || scan->result == scan->carried || scan->result == state)
        return false;
    scan->opcode = scan_opcode(c);
    VvCarriedForm *forms = VV_NEW(body->arena, VvCarriedForm, c->size);
    for (uint32_t k = 0; k < c->size; k++)
        forms[k] = c->members[k] == scan->carried || c->members[k] == state
                       ? (VvCarriedForm){{1}, VV_NONE, 64}
                       : follow_member(c, forms, c->members[k], scan->opcode);
    VvCarriedForm form = form_of(c, forms, scan->result);
    scan->kind = VV_SCAN;
    scan->multiplier = form.factors[0];
    scan->term = or_identity(body, form.rest, scan->opcode);
    if (!vv_op_has(scan->opcode, VV_EXTREMUM))
        return form.bits == scan->cut.bits;
    // An extreme compares whole values, and a head has the lanes of its items.
    const VvMemoryUse *load = vv_node(body, scan->carried)->use;
    VvRange terms = vv_node(body, scan->term)->range;
    return form.bits == 64 && (!load || vv_range_fits(terms, load->bytes, load->is_signed)) &&
           vv_vector_bytes(body->target) >= FEWEST_COMPARED_LANES * vv_range_type(terms).bytes;
}

// The latest of some iterations.

// Whether any iteration's item may be loaded again at the end of a step.
static bool may_load_again(VvBody *body, const VvMemoryUse *load) {
    VV_FOR_EACH (array, body->arrays)
        if ((*array)->store_count)
            return false;
    return vv_is_strided(load) && load->when == VV_ALWAYS &&
           vv_magnitude(load->array->stride) <= VV_PAGE_BYTES;
}

static bool follows_from_counters(VvBody *body, VvRef ref, uint32_t depth) {
    const VvOp *op = vv_body_op(body, ref);
    const VvNode *node = vv_node(body, ref);
    if (node->is_affine || node->use)
        return node->is_affine || may_load_again(body, node->use);
    bool follows = depth > 0 && op->arg_count > 0 && vv_op_is_pure(op->opcode);
    for (uint32_t k = 0; k < op->arg_count; k++)
        follows = follows && follows_from_counters(body, op->args[k], depth - 1);
    return follows;
}

static bool match_latest(const Cycle *c, const bool *is_used_outside, VvRecurrence *latest) {
    VvBody *body = c->body;
    VvChosen chosen;
    if (latest->carried >= body->source->input_count || !vv_match_chosen(body, latest->carried, &chosen) ||
        chosen.node_count + 1 + (body->state[latest->carried] != latest->carried) != c->size)
        return false;
    for (uint32_t k = 0; k < c->size; k++) {
        const VvOp *op = vv_body_op(body, c->members[k]);
        if (is_used_outside[c->members[k]] || (op->arg_count == 3 && place_of(c, op->args[0]) != VV_NONE))
            return false;
    }
    latest->kind = VV_LATEST;
    latest->payload = chosen.others.items[0];
    if (chosen.others.count > 1 || !follows_from_counters(body, latest->payload, DEEPEST_PAYLOAD))
        return false;
    latest->term = vv_when_changed(body, latest->carried);
    return !vv_node(body, latest->term)->is_affine;
}

static bool is_distant(VvBody *body, VvRef carried) {
    const VvNode *node = vv_node(body, carried);
    return node->carry_distance >= DISTANT_ITERATIONS ||
           (node->carry_distance > 1 && node->carry_distance * node->use->bytes >= DISTANT_BYTES);
}

static bool match_cycle(const Cycle *c, const bool *is_used_outside, VvRecurrence *found) {
    VvBody *body = c->body;
    uint32_t carried_count = 0;
    bool all_distant = true;
    for (uint32_t k = 0; k < c->size; k++)
        if (vv_node(body, c->members[k])->carry_distance) {
            carried_count++;
            all_distant &= is_distant(body, c->members[k]);
            found->carried = c->members[k];
        }
    found->result = vv_node(body, found->carried)->carried_from;
    found->cut = vv_cut_of(body, found->result);
    if (carried_count == 1 && c->members[0] == found->carried &&
        (match_latest(c, is_used_outside, found) || match_scan(c, found)))
        return true;
    *found = (VvRecurrence){VV_DISTANT, .result = VV_NONE, .term = VV_NONE};
    return all_distant;
}

static bool *find_outside_uses(VvBody *body, const VvOrder *order) {
    bool *is_used = VV_NEW(body->arena, bool, body->nodes.count);
    for (VvRef ref = 0; ref < body->nodes.count; ref++) {
        const VvOp *op = vv_body_op(body, ref);
        const VvNode *node = vv_node(body, ref);
        bool is_carried = node->carry_distance && (node->is_live || op->opcode == VV_INPUT);
        for (uint32_t k = 0; k < op->arg_count && node->is_live; k++)
            is_used[op->args[k]] |= order->places[op->args[k]].cycle_end != order->places[ref].cycle_end;
        if (is_carried)
            is_used[node->carried_from] |=
                order->places[node->carried_from].cycle_end != order->places[ref].cycle_end;
    }
    VV_FOR_EACH (reduction, body->reductions)
        VV_FOR_EACH (term, reduction->terms)
            is_used[term->value] = true;
    return is_used;
}

static bool needs_any(const Cycle *c, const bool *is_marked) {
    for (uint32_t k = 0; k < c->size; k++) {
        const VvOp *op = vv_body_op(c->body, c->members[k]);
        for (uint32_t j = 0; j < op->arg_count; j++)
            if (is_marked[op->args[j]])
                return true;
    }
    return false;
}

// What follows from a cycle in scalars is better kept in scalars.
bool vv_find_recurrences(VvBody *body, const VvOrder *order) {
    const bool *is_used_outside = NULL;
    bool *follows_scalars = VV_NEW(body->arena, bool, body->nodes.count);
    bool has_found = false;
    for (uint32_t rank = 0; rank < order->nodes.count;) {
        uint32_t end = order->places[order->nodes.items[rank]].cycle_end;
        Cycle cycle = {body, order, &order->nodes.items[rank], rank, end ? end - rank : 1};
        rank += cycle.size;
        bool in_scalars = needs_any(&cycle, follows_scalars);
        VvRecurrence *found = end && !in_scalars ? VV_NEW(body->arena, VvRecurrence, 1) : NULL;
        if (found && !is_used_outside)
            is_used_outside = find_outside_uses(body, order);
        in_scalars |= found && !match_cycle(&cycle, is_used_outside, found);
        for (uint32_t k = 0; k < cycle.size; k++) {
            follows_scalars[cycle.members[k]] = in_scalars;
            vv_node(body, cycle.members[k])->recurrence = in_scalars ? NULL : found;
        }
        if (found && !in_scalars && found->term != VV_NONE)
            vv_keep_alive(body, found->term);
        has_found |= found && !in_scalars;
    }
    return has_found;
}

uint32_t vv_shortest_distance(VvBody *body, const VvOrder *order) {
    uint32_t shortest = UINT32_MAX;
    VV_FOR_EACH (ref, order->nodes) {
        const VvNode *node = vv_node(body, *ref);
        if (!node->carry_distance || !node->recurrence || node->recurrence->kind != VV_DISTANT)
            continue;
        // Copies that divide the distance take each other's registers as they are, with no shuffle in the
        // chain.
        uint32_t divisor = node->carry_distance & -node->carry_distance;
        shortest =
            VV_MIN(shortest, divisor * node->use->bytes >= DISTANT_BYTES ? divisor : node->carry_distance);
    }
    return shortest;
}
