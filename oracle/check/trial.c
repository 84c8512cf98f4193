#include "oracle/check/trial.h"

#include "oracle/check/emulated_run.h"

VvSubject vv_open_subject(const VvProgram *source, const VvCompiled *compiled, VvIsa isa, bool emulates) {
    VvSubject subject = {.source = source,
                         .program = compiled->program,
                         .reassociated = compiled->reassociated,
                         .code = compiled->code,
                         .isa = isa};
    if (compiled->code.size > 0 && (emulates || !vv_runner_supports(isa)))
        subject.runner = VV_RUNNER_EMULATOR;
    else if (compiled->code.size > 0 && vv_native_open(&compiled->code))
        subject.runner = VV_RUNNER_PROCESSOR;
    return subject;
}

void vv_close_subject(VvSubject *subject) {
    if (subject->runner == VV_RUNNER_PROCESSOR)
        vv_native_close();
    subject->runner = VV_RUNNER_NONE;
}

static uint64_t count_work(const VvProgram *source, const VvRun *run) {
    uint64_t ops = 0;
    VV_FOR_EACH (trace, source->traces)
        ops += (*trace)->ops.count;
    return ops * (run->edges + 1);
}

VvTrial vv_run_trial(VvArena *arena, const VvSubject *subject, const VvInput *input, VvRunOptions options) {
    options.reassociate = subject->reassociated;
    options.watches_nans = subject->ignore_nan_payloads;
    VvComparedRuns runs =
        subject->program ? vv_compare(arena, subject->source, subject->program, input, options)
                         : (VvComparedRuns){.source = vv_interpret(arena, subject->source, input, options)};
    VvTrial trial = {runs.source, runs.difference, false, runs.program.vector_steps};
    if (!subject->runner || runs.difference.kind || runs.source.ending != VV_ENDING_EXIT ||
        input->signal_after)
        return trial;
    // Reordered sums round in their own way, which only the program can tell.
    bool follows_program = subject->reassociated && subject->program;
    if (subject->reassociated && !follows_program && (runs.source.rounded || runs.source.order_matters))
        return trial;
    // An emulator may choose the other payload, which an overlapping load could then read as part of a
    // number.
    if (runs.source.met_two_nans)
        return trial;
    VvNativeCall call = {.input = input,
                         .exit_words = vv_exit_words(subject->source),
                         .expected = follows_program ? &runs.program : &runs.source,
                         .work = count_work(subject->source, &runs.source),
                         .ignore_nan_payloads = subject->ignore_nan_payloads};
    if (subject->runner == VV_RUNNER_EMULATOR) {
        trial.ran_code = vv_emulated_compare(arena, &subject->code, subject->isa, &call, &trial.difference);
    } else if (vv_fence_pages(runs.source.memory)) {
        trial.ran_code = true;
        trial.difference = vv_native_compare(arena, &call);
    }
    return trial;
}
