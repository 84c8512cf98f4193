// Finds an input and a pass for a case. The optimizer may crash or hang, so it runs only in child processes.
#include "oracle/check/check.h"
#include "oracle/check/isolate.h"
#include "oracle/check/options.h"
#include "oracle/explain/explain.h"
#include "oracle/inputs/synthesize.h"

// In processor time.
static const double SEARCH_SECONDS = 30;
static const double PROOF_SECONDS = 10;
static const double COMPILE_SECONDS = 2;

// As replay does: the case's own input, and then those of `check`.
static VvReproducer find_input(void *context, VvArena *arena, volatile VvStage *stage) {
    const VvCase *subject = context;
    const VvReproducer *reproducer = &subject->reproducer;
    (void)stage;
    if (reproducer->pair.applies)
        return vv_rerun_pair_case(arena, reproducer, false, PROOF_SECONDS);
    VvCompiled compiled = vv_compile_case(arena, subject->optimizer, reproducer);
    if (reproducer->input && vv_run_case_input(arena, reproducer, &compiled).difference.kind)
        return (VvReproducer){0};
    VvCheckOptions options = {.optimizer = subject->optimizer,
                              .compile = reproducer->options,
                              .timeout_seconds = PROOF_SECONDS,
                              .seed = reproducer->seed};
    options.compile.reassociate = compiled.reassociated;
    VvReport report = vv_check_given(arena, reproducer->source, &compiled, &options);
    return vv_reproducer_of(reproducer->source, &reproducer->options, &report);
}

static VvReproducer try_passes(void *context, VvArena *arena, volatile VvStage *stage) {
    const VvCase *subject = context;
    const VvReproducer *reproducer = &subject->reproducer;
    *stage = VV_STAGE_COMPILER;
    VvCompiled compiled = vv_compile_case(arena, subject->optimizer, reproducer);
    if (subject->failure.stage == VV_STAGE_COMPILER || !compiled.program)
        return (VvReproducer){0};
    VvDifference difference = vv_run_case_input(arena, reproducer, &compiled).difference;
    return (VvReproducer){.failure =
                              difference.kind ? vv_failure_of(VV_STAGE_PROGRAM, difference) : (VvFailure){0}};
}

static bool fails_with(VvArena *arena, VvCase subject, unsigned passes) {
    const char *obstacle = NULL;
    subject.reproducer.options.passes = passes;
    subject.reproducer.options.skips_code = true;
    double seconds = subject.failure.stage == VV_STAGE_COMPILER ? COMPILE_SECONDS : SEARCH_SECONDS;
    return vv_isolate(arena, try_passes, &subject, seconds, &obstacle).failure.kind;
}

// Switches the passes on one by one.
static void find_pass(VvArena *arena, VvCase *subject) {
    unsigned passes = subject->reproducer.options.passes;
    subject->pass = "pipeline";
    if (fails_with(arena, *subject, 0))
        return;
    for (uint32_t k = 0; vv_pass_names[k]; k++) {
        subject->pass = vv_pass_names[k];
        if ((passes >> k & 1) && fails_with(arena, *subject, subject->sound_passes | 1u << k))
            return;
        subject->sound_passes |= passes & 1u << k;
    }
    subject->pass = "back end";
}

// For a table of a case that has no input, and needs none to fail.
static void make_up_input(VvArena *arena, VvReproducer *reproducer) {
    VvInputRequest request = {.seed = reproducer->seed, .step = VV_MAX_VECTOR_BYTES, .plain = true};
    VvSynthesized made = vv_synthesize(arena, vv_find_shape(arena, reproducer->source), request);
    VvRun run = vv_interpret(arena, reproducer->source, made.input, made.options);
    reproducer->input = vv_touched_input(arena, made.input, &run);
    reproducer->iteration_limit = made.options.iteration_limit;
}

VvCase vv_open_case(VvArena *arena, const VvOptimizer *optimizer, const VvReplay *replay) {
    VvCase subject = {.optimizer = optimizer, .reproducer = *replay->reproducer, .failure = replay->failure};
    VvReproducer *reproducer = &subject.reproducer;
    bool differs =
        subject.failure.kind == VV_FAILURE_DIFFERENCE || subject.failure.kind == VV_FAILURE_UNSOUND;
    bool has_crashed = subject.failure.kind == VV_FAILURE_ABORT || subject.failure.kind == VV_FAILURE_HANG;
    const char *obstacle = NULL;
    VvReproducer found =
        differs ? vv_isolate(arena, find_input, &subject, SEARCH_SECONDS, &obstacle) : (VvReproducer){0};
    if (found.input) {
        reproducer->input = found.input;
        reproducer->iteration_limit = found.iteration_limit;
    } else if (!reproducer->input && !differs && !has_crashed && !vv_first_unmodelled(reproducer->source)) {
        make_up_input(arena, reproducer);
    }
    if (vv_is_given(reproducer) || !subject.failure.kind)
        return subject;
    if (subject.failure.stage == VV_STAGE_CODE)
        subject.pass = "back end";
    else if (subject.failure.stage == VV_STAGE_COMPILER || (differs && reproducer->input))
        find_pass(arena, &subject);
    return subject;
}
