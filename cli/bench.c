// vecverify bench
#include "cli/history.h"
#include "cli/options.h"
#include "cli/report.h"
#include "cli/terminal.h"
#include "oracle/check/timing.h"

#include <math.h>

enum { USUAL_ITERATIONS = 1000, MOST_ITERATIONS = 100000 };

static const CliOption iterations_option = {.name = "iterations",
                                            .kind = CLI_COUNT,
                                            .help = "How long each timed run is, but no longer than the mean "
                                                    "run that a log's counts give. Default: 1000."};

static json_t *make_record(const CliLoop *loop, const VvLoopTiming *timing, VvIsa isa, uint32_t iterations,
                           int status) {
    json_t *record = cli_new_record(loop);
    VvReport report = {.compiled = timing->compiled,
                       .verdict = timing->compiled.program ? VV_UNKNOWN : VV_UNSUPPORTED,
                       .detail = timing->problem ? timing->problem : "bench does not prove its result",
                       .vector_steps = timing->vector_steps};
    cli_record_report(record, &report, vv_isa_names[isa]);
    bool is_timed = !timing->problem;
    json_object_set_new(record, "iterations", json_integer(iterations));
    json_object_set_new(record, "scalar_ns", is_timed ? json_real(timing->scalar_ns) : json_null());
    json_object_set_new(record, "optimized_ns", is_timed ? json_real(timing->optimized_ns) : json_null());
    json_object_set_new(record, "speedup",
                        is_timed ? json_real(timing->scalar_ns / timing->optimized_ns) : json_null());
    json_object_set_new(record, "status", json_integer(status));
    return record;
}

static void print_timing(const CliLoop *loop, const VvLoopTiming *timing, uint32_t shortened) {
    cli_print(stdout, CLI_BOLD, "%s:%u: ", loop->file, loop->loop.line);
    if (timing->problem) {
        cli_print(stdout, CLI_WARN, "not timed: %s\n", timing->problem);
        return;
    }
    cli_print(stdout, CLI_GOOD, "%.2fx", timing->scalar_ns / timing->optimized_ns);
    cli_print(stdout, CLI_PLAIN, ", %.3f ns an iteration against %.3f scalar, ", timing->optimized_ns,
              timing->scalar_ns);
    if (shortened)
        cli_print(stdout, CLI_PLAIN, "in runs of %u as in the log, ", shortened);
    if (timing->compiled.lanes)
        cli_print(stdout, CLI_PLAIN, "%u lanes\n", timing->compiled.lanes);
    else
        cli_print(stdout, CLI_PLAIN, "not vectorized\n");
}

static int time_loop(VvArena *arena, const CliArguments *arguments, const CliLoop *loop, uint32_t wanted) {
    if (loop->loop.diagnostic.message) {
        cli_print_diagnostic(loop->file, &loop->loop.diagnostic);
        return CLI_BAD_INPUT;
    }
    if (!loop->loop.program)
        return CLI_OK;
    VvOptions options = cli_options_for(arguments, loop);
    cli_need_runner(options.isa);
    uint32_t iterations = wanted;
    if (loop->loop.counts.are_known)
        iterations = (uint32_t)fmax(1, fmin(wanted, round(cli_mean_run(&loop->loop))));
    VvLoopTiming timing = vv_time_loop(arena, &vv_own_optimizer, loop->loop.program, &options, iterations);
    int status = timing.is_wrong ? CLI_WRONG : CLI_OK;
    // Runs of one length would hide what the real ones lose to mispredicted exits.
    if (!timing.is_wrong && cli_is_too_short(&loop->loop, timing.compiled.lanes))
        timing.problem = "the log's counts rule out a gain";
    json_t *record = make_record(loop, &timing, options.isa, iterations, status);
    cli_try_bridges(arena, record, &loop->loop, options);
    cli_record_history(record, &loop->loop);
    if (cli_value(arguments, &cli_json_option)) {
        cli_print_json(json_incref(record));
    } else {
        print_timing(loop, &timing, iterations < wanted ? iterations : 0);
        cli_print_notes(stdout, record);
    }
    json_decref(record);
    (void)fflush(stdout);
    return status;
}

static int run(const CliArguments *arguments) {
    int64_t iterations = cli_number(arguments, &iterations_option, USUAL_ITERATIONS);
    if (iterations < 1 || iterations > MOST_ITERATIONS) {
        cli_error("--iterations takes a number from 1 to %d", MOST_ITERATIONS);
        return CLI_BAD_INPUT;
    }
    int status = CLI_OK;
    VvArena arena = {0};
    CliLoops *loops = cli_open_loops(arguments, VV_COUNTS_ALWAYS);
    for (CliLoop loop; cli_next_loop(loops, &arena, &loop); vv_arena_release(&arena))
        status = cli_worse_status(status, time_loop(&arena, arguments, &loop, (uint32_t)iterations));
    vv_arena_release(&arena);
    return status;
}

const CliCommand cli_bench_command = {
    .name = "bench",
    .operands = "FILE...",
    .most_files = CLI_ANY_NUMBER,
    .summary = "Time each optimized loop beside its scalar form",
    .description =
        "It works out an input with distinct arrays and no early exit, checks both results against the "
        "interpreter, and reports the fastest of 25 alternating rounds. Only the ratio is dependable. "
        "A loop with bridges gets random data, so that its branches cannot be predicted. A loop that the "
        "log's counts show to leave too often gets no figure.",
    .options =
        (const CliOption *const[]){CLI_COMPILE_AND_LOOP_OPTIONS, &iterations_option, &cli_json_option, NULL},
    .examples = (const CliExample[]){{"bench out.log", "Time every loop of a log"},
                                     {"bench --passes schedule loop.trace", "See what one pass gains"},
                                     {0}},
    .run = run,
};
