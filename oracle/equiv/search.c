#include "oracle/equiv/search.h"

#include "oracle/equiv/exits.h"
#include "oracle/equiv/run_length.h"
#include "oracle/inputs/synthesize.h"
#include "oracle/support/clock.h"

enum {
    BREAKS_FACTS = VV_ALL_ASSUMPTIONS + 1, // see VvSearch.steps
    SOON = VV_MAX_VECTOR_BYTES + 8,        // iterations in a shortened run: more than any vector has lanes
    PLAIN_PERIOD = 8,   // plain inputs reach the vector loop most surely, and find the fewest faults
    SIGNAL_PERIOD = 4,  // one run in so many is made again with a signal
    STEPS_IN_A_RUN = 4, // the longest run must have room for this many
};

VvSearch vv_new_search(VvArena *arena, const VvPairing *pairing, unsigned wanted) {
    return (VvSearch){.arena = arena,
                      .pairing = pairing,
                      .wanted = wanted,
                      .steps = VV_NEW(arena, uint32_t, pairing->program->traces.count)};
}

bool vv_has_step(const VvSearch *search, uint32_t trace, unsigned assumptions) {
    for (unsigned met = 0; met <= VV_ALL_ASSUMPTIONS; met++)
        if ((search->steps[trace] >> met & 1) && (met & assumptions) == assumptions)
            return true;
    return false;
}

const VvFinding *vv_best_finding(const VvSearch *search, unsigned assumptions) {
    const VvFinding *best = NULL;
    for (unsigned survives = 0; survives <= VV_ALL_ASSUMPTIONS; survives++)
        if (search->findings[survives].input && (survives & assumptions) == assumptions &&
            (!best || __builtin_popcount(survives) >= __builtin_popcount(best->survives)))
            best = &search->findings[survives];
    return best;
}

static uint64_t size_of(const VvPairTrial *trial) {
    return trial->before.events.count + trial->before.visits.count + trial->after.events.count;
}

VvFinding vv_make_finding(VvArena *arena, const VvInput *input, uint64_t iteration_limit,
                          const VvPairTrial *trial) {
    return (VvFinding){vv_complete_input(arena, input, trial), iteration_limit, trial->survives,
                       size_of(trial)};
}

static void note_steps(VvSearch *search, const VvPairTrial *trial) {
    uint32_t met = trial->is_valid ? trial->survives : BREAKS_FACTS;
    uint32_t bit = 1U << met;
    search->past_reached[met] = VV_MAX(search->past_reached[met], trial->reached + 1);
    if (trial->before.run.ending == VV_ENDING_EXIT && trial->before.run.op == vv_dead_end(search->pairing))
        search->steps[0] |= bit;
    for (uint32_t trace = 1; trace < search->pairing->fallback; trace++)
        if (trial->after.stepped[trace])
            search->steps[trace] |= bit;
}

static VvPairTrial try_once(VvSearch *search, VvArena *scratch, const VvInput *input, VvRunOptions options) {
    VvPairTrial trial = vv_run_pair(scratch, search->pairing, input, options);
    note_steps(search, &trial);
    if (!trial.is_compared)
        return trial;
    search->runs++;
    search->vector_steps += trial.after.vector_steps;
    search->mismatches += trial.kind != VV_DIFFERENCE_NONE;
    search->saw_nan_difference |= trial.differs_in_nan && (trial.survives & search->wanted) == search->wanted;
    VvFinding *kept = &search->findings[trial.survives];
    if (trial.kind && (!kept->input || size_of(&trial) < kept->size))
        *kept = vv_make_finding(search->arena, input, options.iteration_limit, &trial);
    return trial;
}

static void try_with_signal(VvSearch *search, VvArena *scratch, const VvInput *input, VvRunOptions options,
                            const VvPairTrial *quiet) {
    VV_FOR_EACH (event, quiet->before.events)
        if (event->is_ticker) {
            (void)try_once(search, scratch, vv_with_pending_signal(scratch, input, event->address), options);
            return;
        }
}

// For a run that was too long: brings each fixed input that lies far beyond a counter close to it.
static void try_shorter(VvSearch *search, VvArena *scratch, const VvInput *input, VvRunOptions options) {
    const VvPairing *pairing = search->pairing;
    uint32_t count = vv_source_of(pairing)->input_count;
    for (VvRef counter = 0; counter < count && input->word_count == count; counter++) {
        int64_t start = (int64_t)input->words[counter];
        if (pairing->ghost_of[counter] != VV_NONE || pairing->source_flows[counter].reads ||
            start > INT64_MAX - SOON)
            continue;
        VvInput *shorter = vv_copy_input(scratch, input);
        for (VvRef bound = 0; bound < count; bound++)
            if (pairing->ghost_of[bound] != VV_NONE && !pairing->is_base[bound] &&
                vv_op(vv_source_of(pairing), bound)->type.kind == VV_KIND_INT &&
                (int64_t)input->words[bound] > start + SOON)
                shorter->words[bound] = (uint64_t)(start + SOON);
        (void)try_once(search, scratch, shorter, options);
    }
}

bool vv_try_on_pair(void *context, const VvInput *input, VvRunOptions options) {
    VvSearch *search = context;
    VvArena scratch = {0};
    VvPairTrial trial = try_once(search, &scratch, input, options);
    if (trial.is_valid && !trial.is_compared)
        try_shorter(search, &scratch, input, options);
    else if (!trial.kind && !(search->wanted & VV_NO_SIGNALS) && search->runs % SIGNAL_PERIOD == 1)
        try_with_signal(search, &scratch, input, options, &trial);
    vv_arena_release(&scratch);
    return vv_best_finding(search, search->wanted);
}

void vv_search_pair(VvSearch *search, uint64_t seed, uint32_t count, uint32_t step, double deadline) {
    step = (uint32_t)VV_MIN(step, vv_longest_run(search->pairing) / STEPS_IN_A_RUN);
    const VvShape *shape = vv_find_shape(search->arena, search->pairing->before);
    // No other finding can take the place of one that survives every assumption.
    const VvFinding *unexcused = &search->findings[VV_ALL_ASSUMPTIONS];
    for (uint32_t k = 0; k < count && vv_seconds() < deadline && !unexcused->input; k++) {
        VvArena scratch = {0};
        VvInputRequest request = {.seed = seed + k,
                                  .step = step,
                                  .plain = k % PLAIN_PERIOD == 0,
                                  .whole_floats = search->pairing->reassociates && k % 2 == 0};
        VvSynthesized made = vv_synthesize(&scratch, shape, request);
        made.options.fill_seed = seed + k + 1;
        (void)vv_try_on_pair(search, made.input, made.options);
        vv_arena_release(&scratch);
    }
}

static VvFinding test_input(const void *pairing, VvArena *arena, const VvInput *input, VvRunOptions options) {
    VvPairTrial trial = vv_run_pair(arena, pairing, input, options);
    return trial.kind ? vv_make_finding(arena, input, options.iteration_limit, &trial)
                      : (VvFinding){.size = size_of(&trial)};
}

VvFinding vv_shrink_finding(VvArena *arena, const VvPairing *pairing, VvFinding finding, double deadline) {
    VvShrinkTask task = {
        .source = pairing->source, .test = test_input, .context = pairing, .deadline = deadline};
    return vv_shrink_input(arena, &task, finding);
}
