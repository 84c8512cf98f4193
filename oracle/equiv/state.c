#include "oracle/equiv/state.h"

#include "oracle/equiv/heads.h"

enum { FOLLOWED_TRACES = 6 }; // on a way out of a loop, in search of the source's state

typedef struct Finder {
    VvArena *arena;
    const VvPairing *pairing;
    const VvTrace *source;
    const VvPool *pool;
    uint32_t head;
    VvBuilder b;
} Finder;

static const VvTrace *trace_at(const Finder *f, uint32_t index) {
    return f->pairing->program->traces.items[index];
}

bool vv_input_changes(const VvPairing *pairing, uint32_t index, VvRef input) {
    const VvEdge *edge = vv_back_edge(pairing, index);
    return !edge || edge->args[input] != input;
}

// The input of the trace that holds the source's input `wanted` and keeps up with it, or VV_NONE.
static VvRef find_carrier(const Finder *f, uint32_t index, VvRef wanted) {
    const VvTrace *trace = trace_at(f, index);
    uint32_t own_inputs = trace->input_count - f->pairing->ghost_count;
    const VvRef *arrived = f->pool->arrivals[index].inputs;
    bool fits_in_place = wanted < own_inputs && vv_input_changes(f->pairing, index, wanted) &&
                         vv_types_match(vv_op(trace, wanted)->type, vv_op(f->source, wanted)->type);
    if (fits_in_place && arrived[wanted] == wanted)
        return wanted;
    for (VvRef input = 0; input < own_inputs; input++)
        if (arrived[input] == wanted && vv_input_changes(f->pairing, index, input))
            return input;
    return fits_in_place ? wanted : VV_NONE;
}

static VvRef read_from_exit(const Finder *f, const VvEdge *edge, const VvRef *values, VvRef wanted) {
    VV_FOR_EACH (guard, f->source->ops) {
        bool is_alike = guard->edge && guard->edge->leaves && guard->edge->arg_count == edge->arg_count;
        for (uint32_t k = 0; is_alike && k < edge->arg_count; k++)
            if (guard->edge->args[k] == wanted && values[k] != VV_NONE &&
                vv_types_match(vv_op(f->b.trace, values[k])->type, vv_op(f->source, wanted)->type))
                return values[k];
    }
    return VV_NONE;
}

static bool accumulates_in(const Finder *f, uint32_t index) {
    const VvTrace *trace = trace_at(f, index);
    for (VvRef input = 0; input < trace->input_count; input++)
        if (vv_is_vector(vv_op(trace, input)->type) && vv_input_changes(f->pairing, index, input))
            return true;
    return false;
}

// A way out of the loop shows how to recover the source's input: by folding lanes, for one.
static VvRef read_from_ways_out(const Finder *f, uint32_t index, const VvRef *map, VvRef wanted,
                                uint32_t depth) {
    VvRef found = VV_NONE;
    VV_FOR_EACH (op, trace_at(f, index)->ops) {
        if (!op->edge || vv_leads_to(op, f->head) || found != VV_NONE)
            continue;
        const VvRef *values = vv_values_on(f->arena, op->edge, map);
        uint32_t target = op->edge->target;
        if (op->edge->leaves) {
            found = read_from_exit(f, op->edge, values, wanted);
        } else if (f->pairing->is_head[target]) {
            VvRef carrier = find_carrier(f, target, wanted);
            found = carrier == VV_NONE ? VV_NONE : values[carrier];
        } else if (depth < FOLLOWED_TRACES) {
            found = read_from_ways_out(f, target, vv_map_from_inputs(f->b, trace_at(f, target), values),
                                       wanted, depth + 1);
        }
    }
    // A trace that goes on to read memory shows nothing, but it takes the value where it first got it.
    for (VvRef input = 0; depth > 0 && found == VV_NONE && input < trace_at(f, index)->input_count; input++)
        if (f->pool->arrivals[index].inputs[input] == wanted && !accumulates_in(f, index))
            found = map[input];
    return found;
}

// The head's inputs, with its ghost in place of each that only repeats a fixed input of the source.
static VvRef *inputs_or_ghosts(const Finder *f) {
    const VvTrace *trace = trace_at(f, f->head);
    VvRef *inputs = VV_NEW(f->arena, VvRef, trace->input_count);
    for (VvRef input = 0; input < trace->input_count; input++) {
        VvRef arrived = f->pool->arrivals[f->head].inputs[input];
        bool repeats = arrived < f->source->input_count && f->pairing->ghost_of[arrived] != VV_NONE &&
                       !vv_input_changes(f->pairing, f->head, input);
        inputs[input] = repeats ? vv_ghost_input(f->pairing, trace, arrived) : input;
    }
    return inputs;
}

// A way out may carry the values from before the step, or those for the next.
static VvRef read_from_head(const Finder *f, VvRef wanted) {
    const VvTrace *trace = trace_at(f, f->head);
    const VvRef *inputs = inputs_or_ghosts(f);
    const VvEdge *again = vv_back_edge(f->pairing, f->head);
    VvRef found =
        again ? read_from_ways_out(f, f->head, vv_map_from_edge(f->b, trace, again, inputs), wanted, 0)
              : VV_NONE;
    return found != VV_NONE
               ? found
               : read_from_ways_out(f, f->head, vv_map_from_inputs(f->b, trace, inputs), wanted, 0);
}

// If all else fails it is zero, and the proof will object.
static VvRef recover(const Finder *f, VvRef wanted) {
    const VvTrace *trace = trace_at(f, f->head);
    if (f->pairing->ghost_of[wanted] != VV_NONE)
        return vv_ghost_input(f->pairing, trace, wanted);
    VvType type = vv_op(f->source, wanted)->type;
    VvRef carrier = find_carrier(f, f->head, wanted);
    bool may_be_in_lanes = accumulates_in(f, f->head) && f->pairing->source_flows[wanted].reads;
    VvRef found = carrier == VV_NONE || may_be_in_lanes ? read_from_head(f, wanted) : VV_NONE;
    found = found == VV_NONE ? carrier : found;
    if (found == VV_NONE && wanted < trace->input_count && vv_is_vector(vv_op(trace, wanted)->type))
        found = vv_add_lane_sum(f->b, wanted, type);
    if (found != VV_NONE && vv_types_match(vv_op(f->b.trace, found)->type, type))
        return found;
    return vv_is_vector(type) ? vv_add_typed(f->b, VV_VEC_I, type, VV_NONE, VV_NONE, VV_NONE)
                              : vv_add_const(f->b, type, 0);
}

VvRef *vv_recover_state(VvBuilder witness, const VvPairing *pairing, const VvPool *pool, uint32_t head) {
    Finder f = {witness.arena, pairing, vv_source_of(pairing), pool, head, witness};
    VvRef *state = VV_NEW(witness.arena, VvRef, f.source->input_count + 1);
    for (VvRef input = 0; input < f.source->input_count; input++)
        state[input] = recover(&f, input);
    return state;
}
