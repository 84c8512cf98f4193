#include "oracle/equiv/observe.h"

#include "oracle/equiv/pool.h"
#include "oracle/equiv/recording.h"
#include "oracle/inputs/synthesize.h"
#include "oracle/support/clock.h"

#include <stdlib.h>

enum {
    RUNS = 128,
    STEP_SIZES = 4,     // trip counts lie around the lanes of a vector, and around 2, 4 and 8 times that
    LONGEST_RUN = 1200, // iterations
    MOST_OPERATIONS = 1 << 22, // in all the source's runs
    KEPT_VISITS = 3,           // from each end of a stay in a loop, where its bounds are met
};
static const uint64_t NO_ITERATION = UINT64_MAX;

// One lane of a load or a store. `time` is the source's iteration, or the number of AFTER's visits so far.
typedef struct Touch {
    uint64_t address;
    uint32_t base;
    bool stores;
    uint64_t time;
} Touch;

typedef struct Visit {
    uint32_t head;
    VvValue *inputs;
    uint64_t by_addresses; // the iteration
} Visit;

typedef struct Run {
    VV_LIST(uint64_t *) states; // by iteration: a word for each of the source's inputs
    VV_LIST(Visit) visits;
} Run;

struct VvObservations {
    const VvPairing *pairing;
    VV_LIST(Run) runs;
    bool has_stores;
};

typedef VV_LIST(Touch) Touches;

typedef struct Watch {
    VvArena *arena;
    VvArena *scratch;
    const VvPairing *pairing;
    Run run;
    Touches touches;
    uint64_t edges_left;
} Watch;

bool vv_is_source_counter(const VvPairing *pairing, VvRef input) {
    return pairing->ghost_of[input] == VV_NONE && !pairing->source_flows[input].reads &&
           vv_types_match(vv_op(vv_source_of(pairing), input)->type, VV_INT);
}

// Running.

static void note_touches(Watch *w, const VvTrace *trace, const VvFlow *flows, const VvDecodedOp *op,
                         const VvValue *values, uint64_t time) {
    VvEvent first = vv_first_event(trace, flows, op, values, false);
    for (uint32_t offset = 0; offset < op->access.bytes; offset += first.bytes)
        *VV_PUSH(w->scratch, w->touches) = (Touch){first.address + offset, first.base, first.stores, time};
}

static void note_state(Watch *w, const VvValue *values, const VvEdge *jump) {
    uint32_t count = vv_source_of(w->pairing)->input_count;
    uint64_t *state = *VV_PUSH(w->arena, w->run.states) = VV_NEW(w->arena, uint64_t, count + 1);
    for (VvRef input = 0; input < count; input++)
        state[input] = values[jump ? jump->args[input] : input].words[0];
}

static bool watch_source(void *context, uint32_t index, const VvDecodedOp *op, VvValue *values,
                         bool takes_edge) {
    Watch *w = context;
    (void)index;
    if (w->run.states.count == 0)
        note_state(w, values, NULL);
    if (vv_op_is_access(op->opcode))
        note_touches(w, vv_source_of(w->pairing), w->pairing->source_flows, op, values,
                     w->run.states.count - 1);
    else if (takes_edge && !op->ir->edge->leaves)
        note_state(w, values, op->ir->edge);
    return true;
}

static bool watch_program(void *context, uint32_t index, const VvDecodedOp *op, VvValue *values,
                          bool takes_edge) {
    Watch *w = context;
    const VvPairing *pairing = w->pairing;
    const VvEdge *edge = op->ir->edge;
    if (vv_op_is_access(op->opcode))
        note_touches(w, pairing->program->traces.items[index], pairing->program_flows[index], op, values,
                     w->run.visits.count);
    if (!takes_edge || edge->leaves)
        return true;
    if (pairing->is_head[edge->target] && edge->target != pairing->fallback) {
        Visit visit = {edge->target, VV_NEW(w->scratch, VvValue, edge->arg_count + 1), NO_ITERATION};
        for (uint32_t k = 0; k < edge->arg_count; k++)
            visit.inputs[k] = values[edge->args[k]];
        *VV_PUSH(w->arena, w->run.visits) = visit;
    }
    return --w->edges_left > 0;
}

static int by_place(const void *first, const void *second) {
    const Touch *a = first;
    const Touch *b = second;
    if (a->address != b->address)
        return VV_ORDER(a->address, b->address);
    return a->base != b->base ? VV_ORDER(a->base, b->base) : VV_ORDER(a->stores, b->stores);
}

static int by_place_then_time(const void *first, const void *second) {
    int order = by_place(first, second);
    return order ? order : VV_ORDER(((const Touch *)first)->time, ((const Touch *)second)->time);
}

static Touches last_of_each_place(Touches touches) {
    if (touches.count > 1)
        qsort(touches.items, touches.count, sizeof(Touch), by_place_then_time);
    uint32_t kept = 0;
    for (uint32_t k = 0; k < touches.count; k++)
        if (k + 1 == touches.count || by_place(&touches.items[k], &touches.items[k + 1]) != 0)
            touches.items[kept++] = touches.items[k];
    touches.count = kept;
    return touches;
}

// A visit belongs to the earliest iteration that is the last to touch one of the places of its step. Loads
// may run ahead, and a place that is touched again and again says nothing.
static void date_visits(Run *run, Touches by_source, Touches by_program) {
    VV_FOR_EACH (touch, by_program) {
        const Touch *own = by_source.count
                               ? bsearch(touch, by_source.items, by_source.count, sizeof(Touch), by_place)
                               : NULL;
        if (own && touch->time > 0) {
            Visit *visit = &run->visits.items[touch->time - 1];
            visit->by_addresses = VV_MIN(visit->by_addresses, own->time);
        }
    }
    uint64_t next = run->states.count - 1;
    for (uint32_t k = run->visits.count; k-- > 0; next = run->visits.items[k].by_addresses)
        if (run->visits.items[k].by_addresses == NO_ITERATION)
            run->visits.items[k].by_addresses = next;
}

// The others lose their inputs.
static void keep_ends_of_stays(VvArena *arena, const VvProgram *program, Run *run) {
    Visit *visits = run->visits.items;
    for (uint32_t first = 0, end = 0; first < run->visits.count; first = end) {
        while (end < run->visits.count && visits[end].head == visits[first].head)
            end++;
        uint32_t count = program->traces.items[visits[first].head]->input_count;
        for (uint32_t k = first; k < end; k++)
            visits[k].inputs = k - first < KEPT_VISITS || end - k <= KEPT_VISITS
                                   ? vv_arena_copy(arena, visits[k].inputs, count + 1, sizeof(VvValue))
                                   : NULL;
    }
}

static void observe_run(VvArena *arena, VvObservations *seen, const VvShape *shape, VvInputRequest request) {
    const VvPairing *pairing = seen->pairing;
    VvArena scratch = {0};
    VvSynthesized made = vv_synthesize(&scratch, shape, request);
    Watch w = {.arena = arena, .scratch = &scratch, .pairing = pairing};
    uint32_t affordable = MOST_OPERATIONS / RUNS / vv_source_of(pairing)->ops.count + 1;
    VvRunOptions options = {.iteration_limit = VV_MIN(LONGEST_RUN, affordable),
                            .fill = true,
                            .fill_seed = request.seed,
                            .watcher = watch_source,
                            .watcher_context = &w};
    made.input->signal_after = 0;
    VvRun source = vv_interpret(&scratch, pairing->source, made.input, options);
    if (source.ending != VV_ENDING_FAULT) {
        Touches by_source = last_of_each_place(w.touches);
        w.touches = (Touches){0};
        w.edges_left = (source.iterations + 2) * pairing->program->traces.count;
        options.watcher = watch_program;
        options.iteration_limit = UINT64_MAX;
        (void)vv_interpret(&scratch, pairing->flat, made.input, options);
        date_visits(&w.run, by_source, w.touches);
        // If the source was cut off, it has no state for the last visits.
        while (source.ending == VV_ENDING_LIMIT && w.run.visits.count > 0 &&
               w.run.visits.items[w.run.visits.count - 1].by_addresses + 1 >= w.run.states.count)
            w.run.visits.count--;
        keep_ends_of_stays(arena, pairing->program, &w.run);
        *VV_PUSH(arena, seen->runs) = w.run;
    }
    vv_arena_release(&scratch);
}

const VvObservations *vv_observe(VvArena *arena, const VvPairing *pairing, double deadline) {
    VvObservations *seen = VV_NEW(arena, VvObservations, 1);
    seen->pairing = pairing;
    VV_FOR_EACH (op, vv_source_of(pairing)->ops)
        seen->has_stores |=
            vv_op_is_store(op->opcode) && vv_access_of(vv_source_of(pairing), op).region == VV_REGION_PLAIN;
    const VvShape *shape = vv_find_shape(arena, pairing->before);
    uint32_t lanes = VV_MAX(vv_widest_access(pairing->program), 2);
    for (uint32_t k = 0; k < RUNS && vv_seconds() < deadline; k++)
        observe_run(arena, seen, shape, (VvInputRequest){.seed = k + 1, .step = lanes << k % STEP_SIZES});
    return seen;
}

// Matching visits with iterations.

typedef struct Match {
    VvHeadSamples samples;
    uint32_t score; // of visits that fit, and of the values in them that the guess has right
} Match;

static uint64_t iteration_with_counters(const VvPairing *pairing, const Run *run, const uint64_t *guessed,
                                        uint64_t from) {
    for (uint64_t iteration = from; iteration < run->states.count; iteration++) {
        bool agrees = true;
        for (VvRef input = 0; agrees && input < vv_source_of(pairing)->input_count; input++)
            agrees = !vv_is_source_counter(pairing, input) ||
                     run->states.items[iteration][input] == guessed[input];
        if (agrees)
            return iteration;
    }
    return NO_ITERATION;
}

static uint64_t *guessed_state(VvArena *arena, const VvTrace *guess, const VvValue *inputs) {
    const VvEdge *jump = vv_jump_of(guess)->edge;
    uint64_t *state = VV_NEW(arena, uint64_t, jump->arg_count + 1);
    VvArena scratch = {0};
    const VvValue *values = vv_evaluate_all(&scratch, guess, inputs);
    for (uint32_t k = 0; k < jump->arg_count; k++)
        state[k] = values[jump->args[k]].words[0];
    vv_arena_release(&scratch);
    return state;
}

static void match_run(VvArena *arena, const VvPairing *pairing, const Run *run, uint32_t head,
                      const VvTrace *guess, bool by_addresses, Match *match) {
    uint32_t count = vv_source_of(pairing)->input_count;
    uint64_t earliest = 0;
    const Visit *previous = NULL;
    VV_FOR_EACH (visit, run->visits) {
        if (visit->head != head || !visit->inputs)
            continue;
        const uint64_t *guessed = guessed_state(arena, guess, visit->inputs);
        uint64_t iteration =
            by_addresses ? visit->by_addresses : iteration_with_counters(pairing, run, guessed, earliest);
        if (iteration < earliest || iteration >= run->states.count)
            continue;
        VvSample sample = {VV_NEW(arena, VvValue, guess->input_count + count + 1), iteration,
                           previous && previous + 1 == visit};
        for (VvRef input = 0; input < guess->input_count; input++)
            sample.values[input] = visit->inputs[input];
        match->score++;
        for (VvRef input = 0; input < count; input++) {
            uint64_t word = sample.values[guess->input_count + input].words[0] =
                run->states.items[iteration][input];
            match->score += pairing->source_flows[input].reads && word == guessed[input];
        }
        *VV_PUSH(arena, match->samples) = sample;
        earliest = iteration + 1;
        previous = visit;
    }
}

VvHeadSamples vv_samples_at(VvArena *arena, const VvObservations *observations, uint32_t head,
                            const VvTrace *guess) {
    Match matches[2] = {0};
    for (int by_addresses = 0; by_addresses <= 1; by_addresses++)
        VV_FOR_EACH (run, observations->runs)
            match_run(arena, observations->pairing, run, head, guess, by_addresses, &matches[by_addresses]);
    // Stores cannot run ahead, as loads can.
    if (matches[0].score == matches[1].score)
        return matches[observations->has_stores].samples;
    return matches[matches[1].score > matches[0].score].samples;
}
