#include "oracle/check/timing.h"

#include "oracle/check/isolate.h"
#include "oracle/inputs/synthesize.h"
#include "oracle/run/native.h"
#include "oracle/support/clock.h"
#include "oracle/support/process.h"

#include <string.h>

enum { ROUNDS = 25, PATIENCE_SECONDS = 20 };

void vv_run_contest(VvContest *contest) {
    contest->is_repeatable = true;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        for (uint32_t k = 0; k < contest->count; k++) {
            VvEntry *rival = contest->rivals[k];
            if (contest->reset)
                contest->reset(contest->context);
            double started = vv_seconds();
            int64_t first_exit = rival(contest->inputs, contest->exit_values);
            int64_t last_exit = first_exit;
            for (uint32_t call = 1; call < contest->calls; call++)
                last_exit = rival(contest->inputs, contest->exit_values);
            double nanoseconds = (vv_seconds() - started) * 1e9 / contest->calls;
            contest->is_repeatable &= last_exit == first_exit;
            if (round == 0 || nanoseconds < contest->nanoseconds[k])
                contest->nanoseconds[k] = nanoseconds;
        }
    }
}

// Lives in shared memory: the contest runs in a child, since repeating a loop on its own output may crash it.
typedef struct Trial {
    VvContest contest;
    const VvCode *codes[2];
    bool has_times;
} Trial;

static void restore_memory(const void *memory) {
    vv_fence_pages(memory);
}

static VvReproducer run_trial(void *context, VvArena *arena, volatile VvStage *stage) {
    Trial *trial = context;
    (void)arena;
    (void)stage;
    for (uint32_t k = 0; k < 2; k++)
        if (!(trial->contest.rivals[k] = (VvEntry *)vv_map_code(trial->codes[k])))
            return (VvReproducer){0};
    vv_run_contest(&trial->contest);
    trial->has_times = trial->contest.is_repeatable;
    return (VvReproducer){0};
}

static const char *check_result(VvArena *arena, const VvCompiled *compiled, const VvInput *input,
                                const VvRun *expected, bool *is_wrong) {
    if (!vv_native_open(&compiled->code))
        return "the system refuses to run the code";
    const char *problem = "the input's memory cannot be mapped";
    if (vv_fence_pages(expected->memory)) {
        VvNativeCall call = {.input = input,
                             .exit_words = vv_exit_words(compiled->program),
                             .expected = expected,
                             .work = expected->iterations * compiled->code.size};
        *is_wrong = vv_native_compare(arena, &call).kind != VV_DIFFERENCE_NONE;
        problem = *is_wrong ? "the code gives a wrong result; run `vecverify check`" : NULL;
    }
    vv_native_close();
    return problem;
}

static void time_both(VvArena *arena, VvLoopTiming *timing, const VvCompiled *scalar, const VvInput *input,
                      const VvRun *expected) {
    Trial *trial = vv_map_shared(sizeof *trial);
    // Code that no pass changed is timed once: any ratio between two copies would be noise.
    const VvCode *code = &timing->compiled.code;
    uint32_t rivals =
        code->size == scalar->code.size && memcmp(code->bytes, scalar->code.bytes, code->size) == 0 ? 1 : 2;
    static const uint32_t calls[] = {VV_TIMED_CALLS, 1};
    for (size_t k = 0; k < VV_COUNT(calls) && !trial->has_times; k++) {
        *trial = (Trial){.contest = {.count = rivals,
                                     .inputs = input->words,
                                     .exit_values = VV_NEW(arena, uint64_t, vv_exit_words(scalar->program)),
                                     .calls = calls[k],
                                     .reset = restore_memory,
                                     .context = expected->memory},
                         .codes = {&scalar->code, &timing->compiled.code}};
        vv_isolate(arena, run_trial, trial, PATIENCE_SECONDS, NULL);
    }
    timing->problem = trial->has_times ? NULL : "the timed runs did not finish";
    timing->scalar_ns = trial->contest.nanoseconds[0] / (double)expected->iterations;
    timing->optimized_ns = trial->contest.nanoseconds[rivals - 1] / (double)expected->iterations;
    vv_unmap_shared(trial, sizeof *trial);
}

VvLoopTiming vv_time_loop(VvArena *arena, const VvOptimizer *optimizer, const VvProgram *source,
                          const VvOptions *options, uint32_t iterations) {
    VvLoopTiming timing = {.compiled = vv_optimize(arena, optimizer, source, options)};
    const VvProgram *program = timing.compiled.program;
    const VvInput *input = program ? vv_long_run_input(arena, source, program, iterations) : NULL;
    if (!input) {
        timing.problem =
            program ? "no input was found on which it runs that long and then ends" : timing.compiled.reason;
        return timing;
    }
    VvCompiled scalar = vv_optimize(arena, optimizer, source, &(VvOptions){.isa = options->isa});
    VvRunOptions limits = {.iteration_limit = (uint64_t)iterations + 1};
    VvRun in_order = vv_interpret(arena, source, input, limits);
    VvRun optimized = vv_interpret_fenced(arena, program, input, limits, &in_order,
                                          limits.iteration_limit * (program->traces.count + 1));
    timing.vector_steps = optimized.vector_steps;
    timing.problem = check_result(arena, &scalar, input, &in_order, &timing.is_wrong);
    if (!timing.problem)
        timing.problem =
            check_result(arena, &timing.compiled, input,
                         timing.compiled.reassociated ? &optimized : &in_order, &timing.is_wrong);
    if (!timing.problem)
        time_both(arena, &timing, &scalar, input, &in_order);
    return timing;
}
