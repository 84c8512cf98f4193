/* The pure operations on the first way to each loop head are gathered in one trace over the source's inputs,
 * the pool. What was true on arrival may still be true of the source's present state, so the claims are: each
 * input has the value that it arrived with, each guard on the way still passes, so does each guard just
 * before an edge into the head, and a count of iterations left is within the bound that those guards set. */
#include "oracle/equiv/witness.h"

#include "oracle/run/eval.h"

enum {
    FOLLOWED_TRACES = 4,    // on a way out of a loop, in search of the source's state
    LARGEST_STEP = 1 << 20, // a value that changes by more in an iteration is not taken for a counter
};
// Times any step, such a count is far from wrapping.
static const int64_t MOST_LEFT = INT64_C(1) << 42;
static const int64_t UNEVEN = INT64_MIN; // in place of a step, for a value that is no counter

typedef struct GuardCondition GuardCondition;
struct GuardCondition {
    VvRef value; // in the pool
    bool holds;
    const GuardCondition *earlier;
};

typedef struct Arrival {
    VvRef *inputs; // in the pool; VV_NONE for what depends on memory
    const GuardCondition *conditions;
} Arrival;

typedef struct Guesser {
    VvArena *arena;
    const VvPairing *pairing;
    const VvTrace *source;
    VvBuilder pool;
    Arrival *arrivals;   // by trace
    int64_t *steps;      // by reference in the pool: its change in one iteration, or UNEVEN
    bool *is_trip_count; // by reference in the pool
    // The witness at hand.
    uint32_t head;
    VvBuilder b;
    VvRef *state;
} Guesser;

static const VvTrace *trace_at(const Guesser *g, uint32_t index) {
    return g->pairing->program->traces.items[index];
}

static bool leads_to(const VvOp *op, uint32_t target) {
    return op->edge && !op->edge->leaves && op->edge->target == target;
}

// Loop heads.

typedef enum Colour { UNSEEN, OPEN, CLOSED } Colour;

static void cut_cycles(const VvProgram *program, uint32_t index, uint8_t *colours, bool *is_head) {
    colours[index] = OPEN;
    VV_FOR_EACH (op, program->traces.items[index]->ops) {
        if (!op->edge || op->edge->leaves || is_head[op->edge->target])
            continue;
        if (colours[op->edge->target] == OPEN)
            is_head[op->edge->target] = true;
        else if (colours[op->edge->target] == UNSEEN)
            cut_cycles(program, op->edge->target, colours, is_head);
    }
    colours[index] = CLOSED;
}

bool *vv_find_loop_heads(VvArena *arena, const VvProgram *program) {
    bool *is_head = VV_NEW(arena, bool, program->traces.count);
    uint8_t *colours = VV_NEW(arena, uint8_t, program->traces.count);
    for (uint32_t index = 0; index < program->traces.count; index++)
        VV_FOR_EACH (op, program->traces.items[index]->ops)
            is_head[index] |= leads_to(op, index);
    for (uint32_t index = 0; index < program->traces.count; index++)
        if (colours[index] == UNSEEN)
            cut_cycles(program, index, colours, is_head);
    return is_head;
}

// Copying pure operations. A map takes a trace's references to a builder's, or to VV_NONE.

static VvRef *empty_map(VvArena *arena, const VvTrace *trace) {
    VvRef *map = VV_NEW(arena, VvRef, trace->ops.count);
    for (VvRef ref = 0; ref < trace->ops.count; ref++)
        map[ref] = VV_NONE;
    return map;
}

static VvRef *complete_map(VvBuilder b, const VvTrace *trace, VvRef *map) {
    for (VvRef ref = trace->input_count; ref < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        bool can_copy = map[ref] == VV_NONE && vv_op_only_computes(op->opcode);
        for (uint32_t k = 0; can_copy && k < op->arg_count; k++)
            can_copy = map[op->args[k]] != VV_NONE;
        if (can_copy)
            map[ref] = vv_add_copy(b, op, map);
    }
    return map;
}

static VvRef *map_from_inputs(VvBuilder b, const VvTrace *trace, const VvRef *inputs) {
    VvRef *map = empty_map(b.arena, trace);
    for (VvRef input = 0; input < trace->input_count; input++)
        map[input] = inputs[input];
    return complete_map(b, trace, map);
}

// What can be said in terms of the values on the edge.
static VvRef *map_from_edge(VvBuilder b, const VvTrace *trace, const VvEdge *edge, const VvRef *values) {
    VvRef *map = empty_map(b.arena, trace);
    for (uint32_t k = edge->arg_count; k-- > 0;)
        map[edge->args[k]] = values[k];
    return complete_map(b, trace, map);
}

static VvRef *values_on(VvArena *arena, const VvEdge *edge, const VvRef *map) {
    VvRef *values = VV_NEW(arena, VvRef, edge->arg_count);
    for (uint32_t k = 0; k < edge->arg_count; k++)
        values[k] = edge->args[k] == VV_NONE ? VV_NONE : map[edge->args[k]];
    return values;
}

static VvRef *add_inputs_of(VvBuilder b, const VvTrace *trace) {
    VvRef *inputs = VV_NEW(b.arena, VvRef, trace->input_count);
    for (VvRef input = 0; input < trace->input_count; input++)
        inputs[input] = vv_add_input(b, vv_op(trace, input)->type);
    return inputs;
}

// The pool.

static const GuardCondition *with_guard(VvArena *arena, const GuardCondition *earlier, const VvOp *guard,
                                        const VvRef *map, bool passes) {
    bool is_plain = guard->opcode == VV_GUARD_TRUE || guard->opcode == VV_GUARD_FALSE;
    if (!is_plain || map[guard->args[0]] == VV_NONE)
        return earlier;
    GuardCondition condition = {map[guard->args[0]], passes == (guard->opcode == VV_GUARD_TRUE), earlier};
    return vv_arena_copy(arena, &condition, 1, sizeof condition);
}

static void fill_pool(Guesser *g) {
    uint32_t *queue = VV_NEW(g->arena, uint32_t, g->pairing->program->traces.count);
    g->arrivals[0].inputs = add_inputs_of(g->pool, g->source);
    for (uint32_t done = 0, count = 1; done < count; done++) {
        const VvTrace *trace = trace_at(g, queue[done]);
        const GuardCondition *conditions = g->arrivals[queue[done]].conditions;
        const VvRef *map = map_from_inputs(g->pool, trace, g->arrivals[queue[done]].inputs);
        VV_FOR_EACH (op, trace->ops) {
            if (op->edge && !op->edge->leaves && !g->arrivals[op->edge->target].inputs) {
                // One more, so that a trace without inputs is marked too.
                VvRef *values =
                    op->edge->arg_count ? values_on(g->arena, op->edge, map) : VV_NEW(g->arena, VvRef, 1);
                g->arrivals[op->edge->target] = (Arrival){values, conditions};
                queue[count++] = op->edge->target;
            }
            conditions = with_guard(g->arena, conditions, op, map, true);
        }
    }
}

static VvValue *evaluate(VvArena *arena, const VvTrace *trace, const VvValue *inputs) {
    VvValue *values = VV_NEW(arena, VvValue, trace->ops.count);
    for (VvRef ref = 0; ref < trace->ops.count; ref++)
        if (ref < trace->input_count)
            values[ref] = inputs[ref];
        else if (vv_op_only_computes(vv_op(trace, ref)->opcode))
            values[ref] = vv_evaluate(trace, ref, values);
    return values;
}

// By trial, on three iterations from arbitrary inputs of 30 bits, which are far from wrapping.
static void find_steps(Guesser *g) {
    VvValue *state = VV_NEW(g->arena, VvValue, g->source->input_count);
    const VvValue *pool[3];
    for (VvRef input = 0; input < g->source->input_count; input++)
        state[input].words[0] =
            vv_is_vector(vv_op(g->source, input)->type) ? 0 : vv_scramble(input + 1) >> 34;
    for (int round = 0; round < 3; round++) {
        const VvValue *values = evaluate(g->arena, g->source, state);
        pool[round] = evaluate(g->arena, g->pool.trace, state);
        for (VvRef input = 0; input < g->source->input_count; input++)
            state[input] = values[vv_jump_of(g->source)->edge->args[input]];
    }
    g->steps = VV_NEW(g->arena, int64_t, g->pool.trace->ops.count);
    for (VvRef ref = 0; ref < g->pool.trace->ops.count; ref++) {
        uint64_t step = pool[1][ref].words[0] - pool[0][ref].words[0];
        bool is_even = step == pool[2][ref].words[0] - pool[1][ref].words[0] &&
                       step + LARGEST_STEP <= 2 * (uint64_t)LARGEST_STEP;
        g->steps[ref] = is_even ? (int64_t)step : UNEVEN;
    }
}

// A minimum or a quotient of something that moves is a trip count. Claims about it would be slow, and of no
// use.
static void find_trip_counts(Guesser *g) {
    const VvTrace *pool = g->pool.trace;
    bool *moves = VV_NEW(g->arena, bool, pool->ops.count);
    g->is_trip_count = VV_NEW(g->arena, bool, pool->ops.count);
    for (VvRef ref = 0; ref < pool->ops.count; ref++) {
        const VvOp *op = vv_op(pool, ref);
        moves[ref] = ref < pool->input_count && g->pairing->ghost_of[ref] == VV_NONE;
        for (uint32_t k = 0; k < op->arg_count; k++) {
            moves[ref] |= moves[op->args[k]];
            g->is_trip_count[ref] |= g->is_trip_count[op->args[k]];
        }
        g->is_trip_count[ref] |=
            moves[ref] && (op->opcode == VV_INT_SELECT || op->opcode == VV_UINT_MUL_HIGH);
    }
}

// The source's state.

static const VvEdge *own_edge(const Guesser *g, uint32_t index) {
    VV_FOR_EACH (op, trace_at(g, index)->ops)
        if (leads_to(op, index))
            return op->edge;
    return NULL;
}

static bool changes(const Guesser *g, uint32_t index, VvRef input) {
    const VvEdge *edge = own_edge(g, index);
    return !edge || edge->args[input] != input;
}

// The input of the trace that holds the source's input `wanted` and keeps up with it, or VV_NONE.
static VvRef find_carrier(const Guesser *g, uint32_t index, VvRef wanted) {
    const VvTrace *trace = trace_at(g, index);
    uint32_t own_inputs = trace->input_count - g->pairing->ghost_count;
    const VvRef *arrived = g->arrivals[index].inputs;
    bool fits_in_place = wanted < own_inputs && changes(g, index, wanted) &&
                         vv_types_match(vv_op(trace, wanted)->type, vv_op(g->source, wanted)->type);
    if (fits_in_place && arrived[wanted] == wanted)
        return wanted;
    for (VvRef input = 0; input < own_inputs; input++)
        if (arrived[input] == wanted && changes(g, index, input))
            return input;
    return fits_in_place ? wanted : VV_NONE;
}

static VvRef read_from_exit(const Guesser *g, const VvEdge *edge, const VvRef *values, VvRef wanted) {
    VV_FOR_EACH (guard, g->source->ops) {
        bool is_alike = guard->edge && guard->edge->leaves && guard->edge->arg_count == edge->arg_count;
        for (uint32_t k = 0; is_alike && k < edge->arg_count; k++)
            if (guard->edge->args[k] == wanted && values[k] != VV_NONE &&
                vv_types_match(vv_op(g->b.trace, values[k])->type, vv_op(g->source, wanted)->type))
                return values[k];
    }
    return VV_NONE;
}

static bool accumulates_in(const Guesser *g, uint32_t index) {
    const VvTrace *trace = trace_at(g, index);
    for (VvRef input = 0; input < trace->input_count; input++)
        if (vv_is_vector(vv_op(trace, input)->type) && changes(g, index, input))
            return true;
    return false;
}

// A way out of the loop shows how to recover the source's input: by folding lanes, for one.
static VvRef read_from_ways_out(const Guesser *g, uint32_t index, const VvRef *map, VvRef wanted,
                                uint32_t depth) {
    VvRef found = VV_NONE;
    VV_FOR_EACH (op, trace_at(g, index)->ops) {
        if (!op->edge || leads_to(op, g->head) || found != VV_NONE)
            continue;
        const VvRef *values = values_on(g->arena, op->edge, map);
        uint32_t target = op->edge->target;
        if (op->edge->leaves) {
            found = read_from_exit(g, op->edge, values, wanted);
        } else if (g->pairing->is_head[target]) {
            VvRef carrier = find_carrier(g, target, wanted);
            found = carrier == VV_NONE ? VV_NONE : values[carrier];
        } else if (depth < FOLLOWED_TRACES) {
            found = read_from_ways_out(g, target, map_from_inputs(g->b, trace_at(g, target), values), wanted,
                                       depth + 1);
        }
    }
    // A trace that goes on to read memory shows nothing, but it takes the value where it first got it.
    for (VvRef input = 0; depth > 0 && found == VV_NONE && input < trace_at(g, index)->input_count; input++)
        if (g->arrivals[index].inputs[input] == wanted && !accumulates_in(g, index))
            found = map[input];
    return found;
}

// The head's inputs, with its ghost in place of each that only repeats a fixed input of the source.
static VvRef *inputs_or_ghosts(const Guesser *g) {
    const VvTrace *trace = trace_at(g, g->head);
    VvRef *inputs = VV_NEW(g->arena, VvRef, trace->input_count);
    for (VvRef input = 0; input < trace->input_count; input++) {
        VvRef arrived = g->arrivals[g->head].inputs[input];
        bool repeats = arrived < g->source->input_count && g->pairing->ghost_of[arrived] != VV_NONE &&
                       !changes(g, g->head, input);
        inputs[input] = repeats ? vv_ghost_input(g->pairing, trace, arrived) : input;
    }
    return inputs;
}

// A way out may carry the values from before the step, or those for the next.
static VvRef read_from_head(const Guesser *g, VvRef wanted) {
    const VvTrace *trace = trace_at(g, g->head);
    const VvRef *inputs = inputs_or_ghosts(g);
    const VvEdge *again = own_edge(g, g->head);
    VvRef found = again ? read_from_ways_out(g, g->head, map_from_edge(g->b, trace, again, inputs), wanted, 0)
                        : VV_NONE;
    return found != VV_NONE ? found
                            : read_from_ways_out(g, g->head, map_from_inputs(g->b, trace, inputs), wanted, 0);
}

// If all else fails it is zero, and the proof will object.
static VvRef recover(const Guesser *g, VvRef wanted) {
    const VvTrace *trace = trace_at(g, g->head);
    if (g->pairing->ghost_of[wanted] != VV_NONE)
        return vv_ghost_input(g->pairing, trace, wanted);
    VvRef carrier = find_carrier(g, g->head, wanted);
    bool may_be_in_lanes = accumulates_in(g, g->head) && g->pairing->source_flows[wanted].reads;
    VvRef found = carrier == VV_NONE || may_be_in_lanes ? read_from_head(g, wanted) : VV_NONE;
    found = found == VV_NONE ? carrier : found;
    if (found == VV_NONE && wanted < trace->input_count && vv_is_vector(vv_op(trace, wanted)->type))
        found = vv_add_lane_sum(g->b, wanted);
    VvType type = vv_op(g->source, wanted)->type;
    if (found != VV_NONE && vv_types_match(vv_op(g->b.trace, found)->type, type))
        return found;
    return vv_is_vector(type) ? vv_add_typed(g->b, VV_VEC_I, type, VV_NONE, VV_NONE, VV_NONE)
                              : vv_add_const(g->b, type, 0);
}

// Claims.

static void claim(const Guesser *g, VvRef condition, bool holds) {
    vv_add1(g->b, VV_ASSUME, holds ? condition : vv_add1(g->b, VV_INT_IS_ZERO, condition));
}

static void claim_values(const Guesser *g, const VvRef *pool) {
    const VvTrace *witness = g->b.trace;
    bool *holds_state = VV_NEW(g->arena, bool, witness->ops.count);
    for (VvRef input = 0; input < g->source->input_count; input++)
        holds_state[g->state[input]] = true;
    for (VvRef ref = witness->ops.count; ref-- > 0;)
        for (uint32_t k = 0; holds_state[ref] && k < vv_op(witness, ref)->arg_count; k++)
            holds_state[vv_op(witness, ref)->args[k]] = true;
    const VvRef *arrived = g->arrivals[g->head].inputs;
    for (VvRef input = 0; input < witness->input_count; input++)
        if (!holds_state[input] && arrived[input] != VV_NONE && !g->is_trip_count[arrived[input]])
            vv_add2(g->b, VV_ASSUME_EQUAL, input, pool[arrived[input]]);
}

static void claim_guards_before_edges(const Guesser *g, const VvRef *inputs) {
    VV_FOR_EACH (trace, g->pairing->program->traces)
        VV_FOR_EACH (last, (*trace)->ops) {
            if (!leads_to(last, g->head))
                continue;
            const VvRef *map = map_from_edge(g->b, *trace, last->edge, inputs);
            const GuardCondition *conditions = NULL;
            for (const VvOp *op = (*trace)->ops.items; op <= last; op++)
                conditions = with_guard(g->arena, conditions, op, map, op != last);
            for (; conditions; conditions = conditions->earlier)
                claim(g, conditions->value, conditions->holds);
        }
}

// small < large, or small <= large; or small != large, which is strict from either side.
typedef struct Order {
    VvRef small;
    VvRef large;
    bool is_strict;
    bool is_signed;
    bool either_way;
} Order;

static bool as_order(const VvOp *op, bool holds, Order *order) {
    VvOpcode code = op->opcode;
    bool is_less = code == VV_INT_LT || code == VV_INT_LE || code == VV_UINT_LT || code == VV_UINT_LE;
    bool is_greater = code == VV_INT_GT || code == VV_INT_GE || code == VV_UINT_GT || code == VV_UINT_GE;
    bool is_strict = code == VV_INT_LT || code == VV_INT_GT || code == VV_UINT_LT || code == VV_UINT_GT;
    bool differs = code == (holds ? VV_INT_NE : VV_INT_EQ);
    if (!is_less && !is_greater && !differs)
        return false;
    bool is_signed = code == VV_INT_LT || code == VV_INT_LE || code == VV_INT_GT || code == VV_INT_GE;
    // Where it fails, a < b says b <= a.
    uint32_t small = is_less == holds ? 0 : 1;
    *order = (Order){op->args[small], op->args[1 - small], differs || is_strict == holds, is_signed, differs};
    return true;
}

// Claims that the order holds for `left` iterations: (left - 1) * |step| is at most the distance to the
// limit. A counter that moves away from its limit may go on until it wraps.
static void claim_bound(const Guesser *g, const VvRef *pool, Order order, VvRef left) {
    VvBuilder b = g->b;
    bool small_moves = g->steps[order.small] != 0;
    VvRef counter = small_moves ? order.small : order.large;
    VvRef fixed = small_moves ? order.large : order.small;
    int64_t step = g->steps[counter];
    if (step == 0 || step == UNEVEN || g->steps[fixed] != 0)
        return;
    bool approaches = order.either_way || small_moves == (step > 0);
    int64_t least = order.is_signed ? INT64_MIN : 0;
    int64_t last_before_wrap = step > 0 ? ~least : least;
    VvRef limit = approaches ? pool[fixed] : vv_add_int(b, last_before_wrap);
    VvRef now = pool[counter];
    VvRef gap = step > 0 ? vv_add2(b, VV_INT_SUB, limit, now) : vv_add2(b, VV_INT_SUB, now, limit);
    VvRef distance = vv_add2(b, VV_INT_SUB, gap, vv_add_int(b, approaches && order.is_strict));
    VvRef further = vv_add2(b, VV_INT_SUB, left, vv_add_int(b, 1));
    VvRef needed = vv_add2(b, VV_INT_MUL, further, vv_add_int(b, (int64_t)vv_magnitude(step)));
    claim(g, vv_add2(b, VV_UINT_GE, distance, needed), true);
}

static bool counts_down(const Guesser *g, VvRef input) {
    const VvTrace *trace = trace_at(g, g->head);
    const VvEdge *again = own_edge(g, g->head);
    const VvOp *next = again ? vv_op(trace, again->args[input]) : NULL;
    int64_t step = 0;
    for (VvRef wanted = 0; wanted < g->source->input_count; wanted++)
        if (g->state[wanted] == input)
            return false;
    return next && (next->opcode == VV_INT_ADD || next->opcode == VV_INT_SUB) && next->args[0] == input &&
           vv_known_const(trace, next->args[1], &step) && (step < 0) == (next->opcode == VV_INT_ADD);
}

static void claim_count(const Guesser *g, const VvRef *pool, VvRef left) {
    Order order;
    claim(g, vv_add2(g->b, VV_INT_LE, left, vv_add_int(g->b, MOST_LEFT)), true);
    claim(g, vv_add2(g->b, VV_INT_GE, left, vv_add_int(g->b, 0)), true);
    for (const GuardCondition *c = g->arrivals[g->head].conditions; c; c = c->earlier)
        if (!g->is_trip_count[c->value] && as_order(vv_op(g->pool.trace, c->value), c->holds, &order))
            claim_bound(g, pool, order, left);
}

static VvTrace *guess_witness(Guesser *g, uint32_t head) {
    const VvTrace *trace = trace_at(g, head);
    g->head = head;
    g->b = vv_build_trace(g->arena, NULL);
    const VvRef *inputs = add_inputs_of(g->b, trace);
    for (VvRef input = 0; input < g->source->input_count; input++)
        g->state[input] = recover(g, input);
    const VvRef *pool = map_from_inputs(g->b, g->pool.trace, g->state);
    claim_values(g, pool);
    if (head != g->pairing->fallback) {
        for (const GuardCondition *c = g->arrivals[head].conditions; c; c = c->earlier)
            if (!g->is_trip_count[c->value])
                claim(g, pool[c->value], c->holds);
        claim_guards_before_edges(g, inputs);
        for (VvRef input = 0; input < trace->input_count; input++)
            if (counts_down(g, input))
                claim_count(g, pool, input);
    }
    vv_add_jump(g->b, (VvEdge){.arg_count = g->source->input_count, .args = g->state});
    vv_remove_dead_ops(g->arena, g->b.trace);
    return g->b.trace;
}

VvTrace **vv_guess_witnesses(VvArena *arena, const VvPairing *pairing) {
    uint32_t count = pairing->program->traces.count;
    Guesser g = {.arena = arena,
                 .pairing = pairing,
                 .source = vv_source_of(pairing),
                 .pool = vv_build_trace(arena, NULL),
                 .arrivals = VV_NEW(arena, Arrival, count),
                 .state = VV_NEW(arena, VvRef, vv_source_of(pairing)->input_count)};
    fill_pool(&g);
    find_steps(&g);
    find_trip_counts(&g);
    VvTrace **witnesses = VV_NEW(arena, VvTrace *, count);
    for (uint32_t index = 0; index < count; index++)
        if (pairing->is_head[index] && g.arrivals[index].inputs)
            witnesses[index] = guess_witness(&g, index);
    return witnesses;
}
