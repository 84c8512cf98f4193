#include "oracle/check/timing.h"

#include "ir/preamble.h"
#include "oracle/check/isolate.h"
#include "oracle/inputs/synthesize.h"
#include "oracle/run/memory.h"
#include "oracle/run/native.h"
#include "oracle/support/clock.h"
#include "oracle/support/process.h"

#include <string.h>

enum { PATIENCE_SECONDS = 20 };
// A predictor can learn some tens of thousands of outcomes.
enum { UNLEARNABLE_ITERATIONS = 1 << 17, MOST_SAMPLES = 256 };

// What it costs to read the clock.
static double shortest_interval(void) {
    double shortest = 1;
    for (uint32_t k = 0; k < VV_TIMED_CALLS; k++) {
        double started = vv_seconds();
        double seconds = vv_seconds() - started;
        shortest = VV_MIN(shortest, seconds);
    }
    return shortest;
}

static double time_each_call(const VvContest *contest, VvEntry *rival) {
    double overhead = shortest_interval();
    double total = 0;
    for (uint32_t call = 0; call < contest->calls; call++) {
        const uint64_t *inputs = contest->prepare(contest->context, call);
        double started = vv_seconds();
        rival(inputs, contest->exit_values);
        total += vv_seconds() - started - overhead;
    }
    return VV_MAX(total, overhead);
}

static double time_all_calls(VvContest *contest, VvEntry *rival) {
    if (contest->reset)
        contest->reset(contest->context);
    double started = vv_seconds();
    int64_t first_exit = rival(contest->inputs, contest->exit_values);
    int64_t last_exit = first_exit;
    for (uint32_t call = 1; call < contest->calls; call++)
        last_exit = rival(contest->inputs, contest->exit_values);
    double seconds = vv_seconds() - started;
    contest->is_repeatable &= last_exit == first_exit;
    return seconds;
}

void vv_run_contest(VvContest *contest) {
    contest->is_repeatable = true;
    for (uint32_t round = 0; round < contest->rounds; round++) {
        for (uint32_t k = 0; k < contest->count; k++) {
            VvEntry *rival = contest->rivals[k];
            double seconds =
                contest->prepare ? time_each_call(contest, rival) : time_all_calls(contest, rival);
            double nanoseconds = seconds * 1e9 / contest->calls;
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

typedef struct Samples {
    uint32_t count;
    const VvInput *inputs[MOST_SAMPLES];
    VvRun runs[MOST_SAMPLES]; // of the source
    bool repeats;             // whether the first may be run again and again on its own output
} Samples;

static const uint64_t *load_sample(const void *context, uint32_t call) {
    const Samples *samples = context;
    vv_fence_pages(samples->runs[call % samples->count].memory);
    return samples->inputs[call % samples->count]->words;
}

static void restore_memory(const void *samples) {
    load_sample(samples, 0);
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

static void time_both(VvArena *arena, VvLoopTiming *timing, const VvCompiled *scalar,
                      const Samples *samples) {
    Trial *trial = vv_map_shared(sizeof *trial);
    const VvRun *expected = &samples->runs[0];
    // Code that no pass changed is timed once: any ratio between two copies would be noise.
    const VvCode *code = &timing->compiled.code;
    uint32_t rivals =
        code->size == scalar->code.size && memcmp(code->bytes, scalar->code.bytes, code->size) == 0 ? 1 : 2;
    uint32_t prepared_calls =
        (uint32_t)VV_MIN(UNLEARNABLE_ITERATIONS / expected->iterations + 1, MOST_SAMPLES);
    for (uint32_t prepares = !samples->repeats; prepares < 2 && !trial->has_times; prepares++) {
        *trial = (Trial){.contest = {.count = rivals,
                                     .inputs = samples->inputs[0]->words,
                                     .exit_values = VV_NEW(arena, uint64_t, vv_exit_words(scalar->program)),
                                     .rounds = VV_TIMED_ROUNDS,
                                     .calls = prepares ? prepared_calls : VV_TIMED_CALLS,
                                     .reset = restore_memory,
                                     .prepare = prepares ? load_sample : NULL,
                                     .context = samples},
                         .codes = {&scalar->code, &timing->compiled.code}};
        vv_isolate(arena, run_trial, trial, PATIENCE_SECONDS, NULL);
    }
    timing->problem = trial->has_times ? NULL : "the timed runs did not finish";
    timing->scalar_ns = trial->contest.nanoseconds[0] / (double)expected->iterations;
    timing->optimized_ns = trial->contest.nanoseconds[rivals - 1] / (double)expected->iterations;
    vv_unmap_shared(trial, sizeof *trial);
}

// A counter that is kept in a field has reached its end by then.
static bool runs_as_long_again(VvArena *arena, const VvProgram *source, const VvInput *input,
                               const VvRun *run) {
    VvInput after = {.word_count = input->word_count, .words = input->words};
    VV_FOR_EACH (page, run->memory->pages)
        vv_add_range(arena, &after, (*page)->address, (*page)->bytes, VV_PAGE_BYTES);
    VvRunOptions limits = {.iteration_limit = run->iterations + 1};
    return vv_interpret(arena, source, &after, limits).iterations == run->iterations;
}

static void check_sample(VvArena *arena, VvLoopTiming *timing, const VvCompiled *scalar, const VvInput *input,
                         const VvRun *in_order) {
    const VvProgram *program = timing->compiled.program;
    VvRunOptions limits = {.iteration_limit = in_order->iterations + 1};
    VvRun optimized = vv_interpret_fenced(arena, program, input, limits, in_order,
                                          (in_order->edges + 2) * (program->traces.count + 1));
    timing->vector_steps = optimized.vector_steps;
    timing->problem = check_result(arena, scalar, input, in_order, &timing->is_wrong);
    if (!timing->problem)
        timing->problem =
            check_result(arena, &timing->compiled, input,
                         timing->compiled.reassociated ? &optimized : in_order, &timing->is_wrong);
}

VvLoopTiming vv_time_loop(VvArena *arena, const VvOptimizer *optimizer, const VvProgram *source,
                          const VvOptions *options, uint32_t iterations) {
    VvLoopTiming timing = {.compiled = vv_optimize(arena, optimizer, source, options)};
    const VvProgram *program = timing.compiled.program;
    bool has_bridges = vv_split_source(arena, source).loop->traces.count > 1;
    uint32_t wanted = has_bridges ? VV_MIN(UNLEARNABLE_ITERATIONS / iterations + 1, MOST_SAMPLES) : 1;
    Samples *samples = VV_NEW(arena, Samples, 1);
    samples->count =
        program ? vv_long_run_inputs(arena, source, program, iterations, wanted, samples->inputs) : 0;
    if (samples->count == 0) {
        timing.problem =
            program ? "no input was found on which it runs that long and then ends" : timing.compiled.reason;
        return timing;
    }
    VvCompiled scalar = vv_optimize(arena, optimizer, source, &(VvOptions){.isa = options->isa});
    VvRunOptions limits = {.iteration_limit = (uint64_t)iterations + 1};
    for (uint32_t k = 0; k < samples->count && !timing.problem; k++) {
        samples->runs[k] = vv_interpret(arena, source, samples->inputs[k], limits);
        check_sample(arena, &timing, &scalar, samples->inputs[k], &samples->runs[k]);
    }
    if (timing.problem)
        return timing;
    samples->repeats =
        !has_bridges && runs_as_long_again(arena, source, samples->inputs[0], &samples->runs[0]);
    time_both(arena, &timing, &scalar, samples);
    return timing;
}
