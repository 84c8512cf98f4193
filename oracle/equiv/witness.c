/* What was true on arrival at a loop head may still be true of the source's present state, so the claims are:
 * each input has the value that it arrived with, each guard on the way still passes, so does each guard just
 * before an edge into the head, and a count of iterations left is within the bound that those guards set. */
#include "oracle/equiv/witness.h"

#include "oracle/equiv/heads.h"
#include "oracle/equiv/learn.h"
#include "oracle/equiv/places.h"
#include "oracle/equiv/state.h"

enum { LARGEST_STEP = 1 << 20 }; // a value that changes by more in an iteration is not taken for a counter
// Times any step, such a count is far from wrapping.
static const int64_t MOST_LEFT = INT64_C(1) << 42;
static const int64_t UNEVEN = INT64_MIN; // in place of a step, for a value that is no counter

typedef struct Guesser {
    VvArena *arena;
    const VvPairing *pairing;
    const VvTrace *source;
    const VvPool *pool;
    // By reference in the pool.
    int64_t *steps; // its change in one iteration, or UNEVEN
    bool *moves;    // whether it depends on an input that the source changes
    bool *is_trip_count;
    // The witness at hand.
    uint32_t head;
    VvBuilder b;
    VvRef *state;
} Guesser;

static const VvTrace *trace_at(const Guesser *g, uint32_t index) {
    return g->pairing->program->traces.items[index];
}

// By trial, on three iterations from arbitrary inputs of 30 bits, which are far from wrapping.
static void find_steps(Guesser *g) {
    VvValue *state = VV_NEW(g->arena, VvValue, g->source->input_count);
    const VvValue *pool[3];
    for (VvRef input = 0; input < g->source->input_count; input++)
        state[input].words[0] =
            vv_is_vector(vv_op(g->source, input)->type) ? 0 : vv_scramble(input + 1) >> 34;
    for (int round = 0; round < 3; round++) {
        const VvValue *values = vv_evaluate_all(g->arena, g->source, state);
        pool[round] = vv_evaluate_all(g->arena, g->pool->trace, state);
        for (VvRef input = 0; input < g->source->input_count; input++)
            state[input] = values[vv_jump_of(g->source)->edge->args[input]];
    }
    g->steps = VV_NEW(g->arena, int64_t, g->pool->trace->ops.count);
    for (VvRef ref = 0; ref < g->pool->trace->ops.count; ref++) {
        uint64_t step = pool[1][ref].words[0] - pool[0][ref].words[0];
        bool is_even = step == pool[2][ref].words[0] - pool[1][ref].words[0] &&
                       step + LARGEST_STEP <= 2 * (uint64_t)LARGEST_STEP;
        g->steps[ref] = is_even ? (int64_t)step : UNEVEN;
    }
}

// A minimum or a quotient of something that moves is a trip count. Claims about it would be slow, and of no
// use.
static void find_trip_counts(Guesser *g) {
    const VvTrace *pool = g->pool->trace;
    bool *moves = g->moves = VV_NEW(g->arena, bool, pool->ops.count);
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

// Claims.

static void claim(const Guesser *g, VvRef condition, bool holds) {
    vv_add1(g->b, VV_ASSUME, holds ? condition : vv_add1(g->b, VV_INT_IS_ZERO, condition));
}

// By input of the witness: whether the source's state is not made from it, so that it may be defined.
static bool *find_free_inputs(const Guesser *g) {
    const VvTrace *witness = g->b.trace;
    bool *is_free = VV_NEW(g->arena, bool, witness->ops.count + 1);
    for (VvRef ref = 0; ref < witness->ops.count; ref++)
        is_free[ref] = true;
    for (VvRef input = 0; input < g->source->input_count; input++)
        is_free[g->state[input]] = false;
    for (VvRef ref = witness->ops.count; ref-- > 0;)
        for (uint32_t k = 0; !is_free[ref] && k < vv_op(witness, ref)->arg_count; k++)
            is_free[vv_op(witness, ref)->args[k]] = false;
    return is_free;
}

// By input of the head: the value that it `arrived` with, or VV_NONE.
static VvRef *arrived_values(const Guesser *g, const VvRef *arrived, const VvRef *pool, const bool *is_free) {
    uint32_t count = trace_at(g, g->head)->input_count;
    VvRef *values = VV_NEW(g->arena, VvRef, count + 1);
    for (VvRef input = 0; input < count; input++)
        values[input] = is_free[input] && arrived[input] != VV_NONE && !g->is_trip_count[arrived[input]]
                            ? pool[arrived[input]]
                            : VV_NONE;
    return values;
}

static void claim_definitions(const Guesser *g, const VvRef *definitions) {
    for (VvRef input = 0; input < trace_at(g, g->head)->input_count; input++)
        if (definitions[input] != VV_NONE)
            vv_add2(g->b, VV_ASSUME_EQUAL, input, definitions[input]);
}

static void claim_guards_on_the_way(const Guesser *g, const VvRef *pool) {
    for (const VvGuardCondition *c = g->pool->arrivals[g->head].conditions; c; c = c->earlier)
        if (!g->is_trip_count[c->value] && pool[c->value] != VV_NONE)
            claim(g, pool[c->value], c->holds);
}

static void claim_guards_before_edges(const Guesser *g, const VvRef *inputs) {
    VV_FOR_EACH (trace, g->pairing->program->traces)
        VV_FOR_EACH (last, (*trace)->ops) {
            if (!vv_leads_to(last, g->head))
                continue;
            const VvRef *map = vv_map_from_edge(g->b, *trace, last->edge, inputs);
            const VvGuardCondition *conditions = NULL;
            for (const VvOp *op = (*trace)->ops.items; op <= last; op++)
                conditions = vv_with_guard(g->b, conditions, *trace, op, map, op != last);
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
    if (pool[counter] == VV_NONE || pool[fixed] == VV_NONE || step == 0 || step == UNEVEN ||
        g->steps[fixed] != 0)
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
    const VvEdge *again = vv_back_edge(g->pairing, g->head);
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
    for (const VvGuardCondition *c = g->pool->arrivals[g->head].conditions; c; c = c->earlier)
        if (!g->is_trip_count[c->value] && as_order(vv_op(g->pool->trace, c->value), c->holds, &order))
            claim_bound(g, pool, order, left);
}

static void claim_conditions(const Guesser *g, const VvRef *inputs, const VvRef *pool) {
    claim_guards_on_the_way(g, pool);
    claim_guards_before_edges(g, inputs);
    for (VvRef input = 0; input < trace_at(g, g->head)->input_count; input++)
        if (counts_down(g, input))
            claim_count(g, pool, input);
}

// Witnesses.

static VvTrace *finish(const Guesser *g) {
    vv_add_jump(g->b, (VvEdge){.leaves = true, .arg_count = g->source->input_count, .args = g->state});
    vv_remove_dead_ops(g->arena, g->b.trace);
    return g->b.trace;
}

static VvGuess guess_from_text(Guesser *g) {
    g->b = vv_build_trace(g->arena, NULL);
    const VvRef *inputs = vv_add_inputs_of(g->b, trace_at(g, g->head));
    g->state = vv_recover_state(g->b, g->pairing, g->pool, g->head);
    const VvRef *pool = vv_map_from_inputs(g->b, g->pool->trace, g->state);
    claim_definitions(g, arrived_values(g, g->pool->arrivals[g->head].inputs, pool, find_free_inputs(g)));
    if (g->head != g->pairing->fallback)
        claim_conditions(g, inputs, pool);
    return (VvGuess){finish(g), NULL};
}

// The pool speaks of the source as it was before the iterations that are peeled on the way to the head.
static const VvRef *state_before_peeling(const Guesser *g, VvHeadSamples samples) {
    uint64_t peeled = samples.count ? UINT64_MAX : 0;
    VV_FOR_EACH (sample, samples)
        peeled = VV_MIN(peeled, sample->iteration);
    VvRef *state = vv_arena_copy(g->arena, g->state, g->source->input_count + 1, sizeof(VvRef));
    for (VvRef input = 0; peeled && input < g->source->input_count; input++)
        if (vv_is_source_counter(g->pairing, input) && g->steps[input] != UNEVEN)
            state[input] =
                vv_add2(g->b, VV_INT_SUB, state[input], vv_add_int(g->b, (int64_t)peeled * g->steps[input]));
    return state;
}

// By input of the head: whether it is the same in every step of every run, but for the source's fixed inputs.
static const bool *find_invariants(const Guesser *g) {
    const VvRef *arrived = g->pool->arrivals[g->head].inputs;
    bool *is_invariant = VV_NEW(g->arena, bool, trace_at(g, g->head)->input_count + 1);
    for (VvRef input = 0; input < trace_at(g, g->head)->input_count; input++)
        is_invariant[input] = arrived[input] != VV_NONE && !g->moves[arrived[input]] &&
                              !vv_input_changes(g->pairing, g->head, input);
    return is_invariant;
}

// A loop may carry what it has just stored, to spare the next step a load.
static VvArrival with_reloads(const Guesser *g) {
    uint32_t count = trace_at(g, g->head)->input_count;
    VvArrival arrival = g->pool->arrivals[g->head];
    arrival.inputs = vv_arena_copy(g->arena, arrival.inputs, count + 1, sizeof(VvRef));
    for (VvRef input = 0; input < count; input++)
        VV_FOR_EACH (reload, g->pool->reloads)
            if (reload->value == arrival.inputs[input] && vv_input_changes(g->pairing, g->head, input) &&
                g->pairing->program_flows[g->head][input].reads &&
                vv_op_class(vv_op(g->pool->trace, reload->value)->opcode) != VV_CLASS_LOAD)
                arrival.inputs[input] = reload->load;
    return arrival;
}

static const VvFlow *flows_in(const Guesser *g, VvTrace *witness) {
    uint32_t own = trace_at(g, g->head)->input_count;
    VvFlow *inputs = VV_NEW(g->arena, VvFlow, witness->input_count + 1);
    for (VvRef input = 0; input < own + g->source->input_count; input++)
        inputs[input] =
            input < own ? g->pairing->program_flows[g->head][input] : g->pairing->source_flows[input - own];
    return vv_find_flows(g->arena, &(VvProgram){{&witness, 1, 1}}, inputs)[0];
}

static VvGuess guess_from_runs(Guesser *g, const VvObservations *observations) {
    const VvTrace *trace = trace_at(g, g->head);
    VvHeadSamples samples = vv_samples_at(g->arena, observations, g->head, guess_from_text(g).witness);
    VvArrival arrival = with_reloads(g);
    uint32_t lanes = 0;
    const bool *loads = vv_choose_loads(g->arena, g->pool->trace, arrival, trace->input_count, &lanes);
    g->b = vv_build_trace(g->arena, NULL);
    const VvRef *inputs = vv_add_inputs_of(g->b, trace);
    vv_add_inputs_of(g->b, g->source);
    VvRef first_lane = g->b.trace->input_count;
    for (uint32_t k = 0; k < lanes; k++)
        vv_add_input(g->b, VV_INT);

    VvLearner learner = {.pairing = g->pairing, .head = g->head, .b = g->b, .samples = samples};
    g->state = vv_recover_state(g->b, g->pairing, g->pool, g->head);
    vv_learn_relations(&learner, find_invariants(g), g->state);
    const bool *is_free = find_free_inputs(g);
    const VvRef *unpeeled =
        vv_map_with_loads(g->b, g->pool->trace, state_before_peeling(g, samples), loads, first_lane);
    VvRef *definitions = arrived_values(g, arrival.inputs, unpeeled, is_free);
    vv_learn_definitions(&learner, is_free, definitions);
    claim_definitions(g, definitions);
    claim_guards_on_the_way(g, unpeeled);
    claim_conditions(g, inputs, vv_map_from_inputs(g->b, g->pool->trace, g->state));
    vv_learn_bounds(&learner, g->state, definitions);
    VvTrace *witness = finish(g);
    return (VvGuess){witness, flows_in(g, witness)};
}

VvGuess *vv_guess_witnesses(VvArena *arena, const VvPairing *pairing, const VvObservations *observations) {
    uint32_t count = pairing->program->traces.count;
    VvPool pool = vv_fill_pool(arena, pairing, observations != NULL);
    Guesser g = {.arena = arena, .pairing = pairing, .source = vv_source_of(pairing), .pool = &pool};
    find_steps(&g);
    find_trip_counts(&g);
    VvGuess *guesses = VV_NEW(arena, VvGuess, count);
    for (g.head = 0; g.head < count; g.head++)
        if (pairing->is_head[g.head] && pool.arrivals[g.head].inputs)
            guesses[g.head] = observations && g.head != pairing->fallback ? guess_from_runs(&g, observations)
                                                                          : guess_from_text(&g);
    return guesses;
}
