#include "fuzz/reduce/shrink.h"
#include "oracle/inputs/shrink.h"
#include "oracle/run/trial.h"

enum { FRESH_INPUTS = 600 };

typedef struct Original {
    VvSubject subject;
    VvTrial trial;
} Original;

// The same kind of difference, in the same stage.
static VvFinding still_shows(const void *context, VvArena *arena, const VvInput *input,
                             VvRunOptions options) {
    const Original *original = context;
    VvTrial trial = vv_run_trial(arena, &original->subject, input, options);
    bool shows = trial.difference.kind == original->trial.difference.kind &&
                 trial.ran_natively == original->trial.ran_natively;
    return (VvFinding){.input = shows ? vv_touched_input(arena, input, &trial.source) : NULL,
                       .iteration_limit = options.iteration_limit,
                       .size = trial.source.iterations};
}

VvReproducer vv_with_simplest_input(VvArena *arena, const VvOptimizer *optimizer,
                                    const VvReproducer *reproducer, double deadline) {
    VvCompiled compiled = vv_compile_case(arena, optimizer, reproducer);
    VvReproducer simpler = *reproducer;
    VvRunOptions options = {.iteration_limit = reproducer->iteration_limit, .fill = true};
    Original original = {.subject = vv_open_subject(reproducer->source, &compiled, reproducer->options.isa)};
    original.trial = vv_run_trial(arena, &original.subject, reproducer->input, options);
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
