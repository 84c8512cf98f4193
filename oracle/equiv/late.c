// After t steps, each counter of the loop has the value that it arrived with, plus t times its stride.
#include "oracle/equiv/late.h"

#include "oracle/equiv/heads.h"
#include "oracle/equiv/pool.h"
#include "oracle/equiv/run_length.h"

enum {
    FEW_STEPS = 1 << 6,
    // The solver is allowed so many more bits of steps each time, so that a short run is found.
    GROWTH_BITS = 3,
};

// By trial, on two steps from small inputs. False for an input that does not move evenly.
static bool find_strides(VvArena *arena, const VvPairing *pairing, uint32_t head, uint64_t *strides,
                         bool *is_even) {
    const VvTrace *trace = pairing->program->traces.items[head];
    const VvEdge *again = vv_back_edge(pairing, head);
    VvValue *state = VV_NEW(arena, VvValue, trace->input_count + 1);
    for (VvRef input = 0; input < trace->input_count; input++) {
        state[input].words[0] = input + 1;
        is_even[input] =
            !pairing->program_flows[head][input].reads && !vv_is_vector(vv_op(trace, input)->type);
    }
    for (int step = 0; again && step < 2; step++) {
        const VvValue *values = vv_evaluate_all(arena, trace, state);
        for (VvRef input = 0; input < trace->input_count; input++) {
            uint64_t stride = values[again->args[input]].words[0] - state[input].words[0];
            is_even[input] &= step == 0 || stride == strides[input];
            strides[input] = stride;
            state[input] = values[again->args[input]];
        }
    }
    return again != NULL;
}

static VvSymFrame run_pool(VvTerms *terms, const VvTrace *pool, const VvSymbolic *entry) {
    VvSymFrame frame = vv_sym_frame(terms, pool, entry);
    for (VvRef ref = pool->input_count; ref < pool->ops.count; ref++)
        frame.values[ref] = vv_sym_compute(terms, pool, ref, frame.values);
    return frame;
}

// The condition that the path starts `steps` after the entry. NULL if its head is no simple loop.
static VvTerm *starts_after(const VvPairing *pairing, const VvPath *path, const VvSymbolic *entry,
                            VvTerm *steps) {
    VvTerms *terms = path->heap.rules->decider->terms;
    uint32_t count = pairing->program->traces.items[path->cut]->input_count;
    uint64_t *strides = VV_TERMS_NEW(terms, uint64_t, count + 1);
    bool *is_even = VV_TERMS_NEW(terms, bool, count + 1);
    if (!find_strides(terms->arena, pairing, path->cut, strides, is_even))
        return NULL;
    VvPool pool = vv_fill_pool(terms->arena, pairing, false);
    VvArrival arrival = pool.arrivals[path->cut];
    const VvSymbolic *values = run_pool(terms, pool.trace, entry).values;
    VvTerm *all = vv_sym_constant(terms, 1);
    for (const VvGuardCondition *c = arrival.conditions; c; c = c->earlier)
        all = vv_sym_and(terms, all,
                         (c->holds ? vv_sym_is_nonzero : vv_sym_is_zero)(terms, values[c->value].scalar));
    for (VvRef input = 0; input < count; input++) {
        if (!is_even[input] || arrival.inputs[input] == VV_NONE)
            continue;
        VvTerm *parts[] = {values[arrival.inputs[input]].scalar, steps};
        VvTerm *then = vv_sym_linear(terms, 0, parts, (uint64_t[]){1, strides[input]}, 2);
        all = vv_sym_and(terms, all, vv_sym_equal(terms, path->inputs[input].scalar, then));
    }
    return all;
}

// The input with the fewest steps, roughly; or NULL.
static VvInput *find_input(const VvPairing *pairing, const VvPath *from_entry, VvTerm *goal, VvTerm *steps) {
    VvTerms *terms = from_entry->heap.rules->decider->terms;
    uint64_t longest = vv_longest_run_asked_for(pairing);
    uint64_t lanes = VV_MAX(vv_widest_access(pairing->program), 1);
    VvInput *input = NULL;
    for (uint64_t most = FEW_STEPS; !input && most < longest << GROWTH_BITS; most <<= GROWTH_BITS) {
        VvTerm *is_soon = vv_sym_in_range(terms, steps, (VvInterval){0, VV_MIN(most, longest)});
        input = vv_model_as_input(pairing->before, from_entry, vv_whenever(terms, is_soon, goal),
                                  VV_MIN((most + 2) * lanes, longest - 1));
    }
    return input;
}

bool vv_offer_late_input(const VvPairing *pairing, const VvPath *path, VvTerm *goal, VvInputJudge *judge,
                         void *context) {
    if (!path->start || path->cut == 0 || path->cut == pairing->fallback)
        return false;
    VvTerms *terms = path->heap.rules->decider->terms;
    VvPath from_entry = *path;
    from_entry.start = vv_sym_any_inputs(terms, path->source);
    VvTerm *steps = vv_sym_unknown(terms, 64);
    VvTerm *is_reached = starts_after(pairing, path, from_entry.start, steps);
    if (!is_reached)
        return false;
    goal = vv_whenever(terms, is_reached, goal ? goal : vv_sym_constant(terms, 0));
    const VvInput *input = find_input(pairing, &from_entry, goal, steps);
    VvRunOptions options = {
        .iteration_limit = vv_longest_run_asked_for(pairing), .fill = true, .fill_seed = 1};
    return input && judge(context, input, options);
}
