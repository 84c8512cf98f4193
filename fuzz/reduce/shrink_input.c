#include "fuzz/reduce/ordinary.h"
#include "fuzz/reduce/shrink.h"
#include "oracle/check/trial.h"
#include "oracle/inputs/shrink.h"

enum { FRESH_INPUTS = 600 };

typedef struct Original {
    VvSubject subject;
    VvTrial trial;
    bool keeps_small_start;
    uint32_t index_word; // if so
} Original;

// The same kind of difference, in the same stage.
static VvFinding still_shows(const void *context, VvArena *arena, const VvInput *input,
                             VvRunOptions options) {
    const Original *original = context;
    if (original->keeps_small_start && input->words[original->index_word] > VV_SMALL_START)
        input = vv_counting_from_zero(arena, original->subject.source, input);
    VvTrial trial = vv_run_trial(arena, &original->subject, input, options);
    bool shows = trial.difference.kind == original->trial.difference.kind &&
                 trial.ran_code == original->trial.ran_code;
    return (VvFinding){.input = shows ? vv_touched_input(arena, input, &trial.source) : NULL,
                       .iteration_limit = options.iteration_limit,
                       .size = trial.source.iterations};
}

bool vv_has_large_start(VvArena *arena, const VvReproducer *reproducer) {
    uint32_t word = 0;
    return reproducer->input && vv_find_index(arena, reproducer->source, &word) &&
           reproducer->input->words[word] > VV_SMALL_START;
}

VvReproducer vv_with_small_start(VvArena *arena, const VvOptimizer *optimizer,
                                 const VvReproducer *reproducer) {
    if (!vv_has_large_start(arena, reproducer) || reproducer->failure.kind != VV_FAILURE_DIFFERENCE)
        return *reproducer;
    VvReproducer moved = *reproducer;
    moved.input = vv_counting_from_zero(arena, reproducer->source, reproducer->input);
    if (reproducer->pair.applies) {
        moved = vv_rerun_pair_case(arena, &moved, false, 0);
        return moved.failure.kind ? moved : *reproducer;
    }
    VvCompiled compiled = vv_compile_case(arena, optimizer, reproducer);
    VvTrial trial = vv_run_case_input(arena, &moved, &compiled);
    if (trial.difference.kind != reproducer->failure.difference ||
        trial.ran_code != (reproducer->failure.stage == VV_STAGE_CODE))
        return *reproducer;
    moved.failure = vv_failure_of(reproducer->failure.stage, trial.difference);
    return moved;
}

VvReproducer vv_with_simplest_input(VvArena *arena, const VvOptimizer *optimizer,
                                    const VvReproducer *reproducer, double deadline) {
    VvCompiled compiled = vv_compile_case(arena, optimizer, reproducer);
    VvReproducer simpler = *reproducer;
    VvRunOptions options = {.iteration_limit = reproducer->iteration_limit, .fill = true};
    Original original = {.subject =
                             vv_open_subject(reproducer->source, &compiled, reproducer->options.isa, false)};
    original.trial = vv_run_trial(arena, &original.subject, reproducer->input, options);
    original.keeps_small_start = vv_find_index(arena, reproducer->source, &original.index_word) &&
                                 reproducer->input->words[original.index_word] <= VV_SMALL_START;
    if (original.trial.difference.kind) {
        VvShrinkTask task = {reproducer->source, still_shows, &original, FRESH_INPUTS, true, deadline};
        VvFinding found =
            vv_shrink_input(arena, &task, still_shows(&original, arena, reproducer->input, options));
        options.iteration_limit = found.iteration_limit;
        VvTrial trial = vv_run_trial(arena, &original.subject, found.input, options);
        bool ends =
            trial.source.ending == VV_ENDING_EXIT && trial.source.iterations < VV_DEFAULT_ITERATION_LIMIT;
        simpler.input = found.input;
        simpler.iteration_limit = ends ? 0 : found.iteration_limit;
        if (trial.difference.kind)
            simpler.failure = vv_failure_of(simpler.failure.stage, trial.difference);
    }
    vv_close_subject(&original.subject);
    return simpler;
}
