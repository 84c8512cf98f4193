// vecverify flip
#include "cli/options.h"
#include "cli/record.h"
#include "cli/terminal.h"
#include "fuzz/soundness/flips.h"
#include "oracle/support/process.h"
#include "oracle/support/workers.h"

#include <inttypes.h>

enum { DEFAULT_FLIPS = 1000, MOST_FLIPS = 10000000, GRACE_SECONDS = 10 };

static const char *const outcome_names[VV_FLIP_OUTCOMES] = {"proved", "refuted", "undecided", "undecodable",
                                                            "unsound"};
static const CliOption flips_option = {
    .name = "flips", .kind = CLI_COUNT, .help = "Try N changes in all. Default: 1000."};

typedef struct Subject {
    CliLoop loop;
    VvCompiled compiled;
} Subject;

typedef struct Experiment {
    VV_LIST(Subject) subjects;
    VvCheckOptions options;
    FILE *log;
    uint64_t counts[VV_FLIP_OUTCOMES];
    bool has_crashed;
} Experiment;

// The loops take turns.
static const Subject *subject_of(const Experiment *experiment, uint32_t task, uint64_t *bit) {
    const Subject *subject = &experiment->subjects.items[task % experiment->subjects.count];
    *bit = vv_bit_to_flip(&subject->compiled.code, experiment->options.seed, task);
    return subject;
}

// The answer is the outcome's digit, and then the detail.
static const char *work(void *context, VvArena *arena, uint32_t task) {
    Experiment *experiment = context;
    uint64_t bit = 0;
    const Subject *subject = subject_of(experiment, task, &bit);
    if (!experiment->options.prover)
        experiment->options.prover = vv_prover_new();
    VvFlip flip =
        vv_flip_bit(arena, subject->loop.loop.program, &subject->compiled, experiment->options, bit);
    const char *detail = flip.report.machine_detail ? flip.report.machine_detail : flip.report.detail;
    return vv_arena_printf(arena, "%d%s", flip.outcome, detail ? detail : "");
}

static void deliver(void *context, uint32_t task, const VvTaskResult *result) {
    Experiment *experiment = context;
    if (result->outside_cause)
        vv_give_up_because("go on", result->outside_cause);
    uint64_t bit = 0;
    const CliLoop *loop = &subject_of(experiment, task, &bit)->loop;
    VvFlipOutcome outcome = result->answer ? (VvFlipOutcome)(*result->answer - '0') : VV_FLIP_UNDECIDED;
    const char *loss = result->timed_out ? "out of time" : "the check crashed";
    experiment->counts[outcome]++;
    experiment->has_crashed |= !result->answer && !result->timed_out;
    if (outcome == VV_FLIP_UNDECIDED || outcome == VV_FLIP_UNSOUND)
        cli_print(experiment->log, outcome == VV_FLIP_UNSOUND ? CLI_BAD : CLI_PLAIN,
                  "%s:%u: bit %u of byte 0x%" PRIx64 ": %s: %s\n", loop->file, loop->loop.line,
                  (unsigned)(bit % 8), bit / 8, outcome_names[outcome],
                  result->answer ? result->answer + 1 : loss);
    (void)fflush(experiment->log);
}

// Returns false after printing what is wrong.
static bool read_subjects(const CliArguments *arguments, Experiment *experiment) {
    CliLoops *loops = cli_open_loops(arguments, VV_COUNTS_NEVER);
    bool is_sound = true;
    for (Subject subject = {0}; cli_next_loop(loops, arguments->arena, &subject.loop);) {
        if (subject.loop.loop.diagnostic.message) {
            cli_print_diagnostic(subject.loop.file, &subject.loop.loop.diagnostic);
            is_sound = false;
        }
        if (!subject.loop.loop.program)
            continue;
        subject.compiled =
            vv_compile(arguments->arena, subject.loop.loop.program, &experiment->options.compile);
        if (subject.compiled.program)
            *VV_PUSH(arguments->arena, experiment->subjects) = subject;
    }
    if (is_sound && experiment->subjects.count == 0)
        cli_error("no loop in these files has machine code");
    return is_sound && experiment->subjects.count > 0;
}

static void print_counts(const Experiment *experiment, uint32_t flips, bool as_json) {
    if (as_json) {
        json_t *summary = json_pack("{s:I}", "flips", (json_int_t)flips);
        for (uint32_t k = 0; k < VV_FLIP_OUTCOMES; k++)
            json_object_set_new(summary, outcome_names[k], json_integer((json_int_t)experiment->counts[k]));
        cli_print_json(summary);
    } else {
        cli_print(stdout, CLI_BOLD, "%u flips:", flips);
        for (uint32_t k = 0; k < VV_FLIP_OUTCOMES; k++)
            cli_print(stdout, CLI_PLAIN, "%s %" PRIu64 " %s", k ? "," : "", experiment->counts[k],
                      outcome_names[k]);
        (void)putchar('\n');
    }
}

static int run(const CliArguments *arguments) {
    bool as_json = cli_value(arguments, &cli_json_option);
    int64_t flips = cli_number(arguments, &flips_option, DEFAULT_FLIPS);
    double timeout = cli_timeout(arguments);
    Experiment experiment = {.options = {.compile = cli_compile_options(arguments),
                                         .timeout_seconds = timeout,
                                         .seed = (uint64_t)cli_number(arguments, &cli_seed_option, 0)},
                             .log = as_json ? stderr : stdout};
    if (flips > MOST_FLIPS) {
        cli_error("--flips takes at most %d", MOST_FLIPS);
        return CLI_BAD_INPUT;
    }
    cli_need_runner(experiment.options.compile.isa);
    if (!read_subjects(arguments, &experiment))
        return CLI_BAD_INPUT;
    VvTasks tasks = {.count = (uint32_t)flips,
                     .jobs = 1,
                     .deadline_seconds = timeout > 0 ? timeout + (double)GRACE_SECONDS : 0,
                     .context = &experiment,
                     .work = work,
                     .deliver = deliver};
    if (!vv_run_tasks(arguments->arena, &tasks))
        vv_give_up("start a worker process");
    print_counts(&experiment, (uint32_t)flips, as_json);
    return experiment.counts[VV_FLIP_UNSOUND] || experiment.has_crashed ? CLI_WRONG : CLI_OK;
}

const CliCommand cli_flip_command = {
    .name = "flip",
    .operands = "FILE...",
    .most_files = CLI_ANY_NUMBER,
    .summary = "Test the machine proof: change single bits of the code, then prove and run it",
    .description =
        "It lists each change that is neither proved nor refuted, and counts the outcomes. The status is "
        "1 if a change is proved and yet differs in a run.",
    .options = (const CliOption *const[]){CLI_COMPILE_AND_LOOP_OPTIONS, &flips_option, &cli_seed_option,
                                          &cli_timeout_option, &cli_json_option, NULL},
    .examples = (const CliExample[]){{"flip corpus/kernels", "Try 1,000 changes to the kernels' code"}, {0}},
    .run = run,
};
