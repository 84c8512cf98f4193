// vecverify check
#include "cli/judge.h"
#include "cli/options.h"
#include "cli/terminal.h"
#include "oracle/run/native.h"
#include "oracle/support/files.h"
#include "oracle/support/process.h"

#include <errno.h>
#include <string.h>

static const CliOption runs_option = {.name = "runs",
                                      .kind = CLI_COUNT,
                                      .help =
                                          "Run the machine code on N inputs for each loop; 0 only proves."};
static const CliOption nan_option = {
    .name = "ignore-nan-payloads",
    .help = "Take all NaNs from the machine code as equal. For emulators, which do not keep their payloads."};
static const CliOption emulate_option = {
    .name = "emulate",
    .help =
        "Run the machine code through the lifter, as is done when this processor lacks its instruction set."};
static const CliOption code_option = {
    .name = "code",
    .kind = CLI_PATH,
    .placeholder = "BIN",
    .help = "Judge these bytes in place of those that 'opt --emit bin' gives with the same options."};

typedef struct Checking {
    const CliArguments *arguments;
    VvCheckOptions options; // those of the command line
} Checking;

// A reproducer brings its own options, seed and input.
static void adopt_case(const CliArguments *arguments, const CliLoop *loop, VvCheckOptions *options,
                       json_t *record) {
    const VvReproducer *reproducer = loop->reproducer;
    options->compile = cli_options_for(arguments, loop);
    options->seed = (uint64_t)cli_number(arguments, &cli_seed_option, (int64_t)reproducer->seed);
    options->input = reproducer->input;
    options->iteration_limit = reproducer->iteration_limit;
    if (vv_is_given(reproducer))
        cli_add_note(
            record,
            "the source was optimized afresh; 'vecverify replay' judges the program or code in the case");
}

static void judge(void *context, VvArena *arena, const CliLoop *loop, json_t *record) {
    Checking *checking = context;
    // Each worker keeps one prover, with its cache, until its process ends.
    if (!checking->options.prover)
        checking->options.prover = vv_prover_new();
    VvCheckOptions own = checking->options;
    VvCheckOptions *options = &own;
    if (loop->reproducer)
        adopt_case(checking->arguments, loop, options, record);
    options->assumes_64_bits = loop->loop.assumes_64_bits;
    const VvProgram *source = loop->loop.program;
    VvReport report = vv_check(arena, source, options);
    cli_record_report(record, &report, vv_isa_names[options->compile.isa]);
    if (report.in_machine_code)
        cli_add_note(record,
                     "the optimized trace is right on this input, so the fault is in the machine code");
    if (report.counterexample)
        cli_note_input(arena, record, source, report.counterexample);
    if (report.save_error)
        cli_add_note(record, vv_arena_printf(arena, "no reproducer was saved: %s", report.save_error));
}

// Returns false after printing what is wrong.
static bool read_code(const CliArguments *arguments, VvCheckOptions *options) {
    const char *path = cli_text(arguments, &code_option, NULL);
    size_t size = 0;
    const char *bytes = path ? vv_read_whole_file(arguments->arena, path, &size) : NULL;
    // No file that is read whole is too large for code.
    if (path && (!bytes || size == 0)) {
        cli_error("%s: %s", path, bytes ? "holds no code" : strerror(errno));
        return false;
    }
    options->code = (const uint8_t *)bytes;
    options->code_size = (uint32_t)size;
    return true;
}

static int run(const CliArguments *arguments) {
    int64_t runs = cli_number(arguments, &runs_option, 0);
    VvCheckOptions options = {.optimizer = &vv_own_optimizer,
                              .compile = cli_compile_options(arguments),
                              .timeout_seconds = cli_timeout(arguments),
                              .out_dir = cli_out_dir(arguments),
                              .seed = (uint64_t)cli_number(arguments, &cli_seed_option, 0),
                              .runs = (uint32_t)VV_MIN(runs, UINT32_MAX),
                              .warms_up = true,
                              .skip_runs = cli_value(arguments, &runs_option) && runs == 0,
                              .emulates = cli_value(arguments, &emulate_option),
                              .ignore_nan_payloads = cli_value(arguments, &nan_option)};
    CliLoops *loops = cli_open_loops(
        arguments, cli_value(arguments, &cli_summary_option) ? VV_COUNTS_ALWAYS : VV_COUNTS_IF_AT_HAND);
    if (!read_code(arguments, &options))
        return CLI_BAD_INPUT;
    if (!options.skip_runs && !options.emulates && !vv_runner_supports(options.compile.isa))
        cli_print(stderr, CLI_WARN,
                  "vecverify: warning: this processor lacks %s, so the code is only emulated\n",
                  vv_isa_names[options.compile.isa]);
    if (!options.skip_runs && !vv_reserve_runner()) {
        cli_print(stderr, CLI_WARN, "vecverify: warning: %s, so the code is not run\n", vv_error_text(errno));
        options.skip_runs = true;
    }
    if (!options.skip_runs && !options.ignore_nan_payloads && !vv_native_keeps_nan_payloads()) {
        cli_print(stderr, CLI_WARN,
                  "vecverify: warning: this emulator changes NaN payloads, so they are not compared\n");
        options.ignore_nan_payloads = true;
    }
    options.confirmer = cli_new_confirmer(arguments);
    Checking checking = {arguments, options};
    int status =
        cli_judge_loops(arguments, &(CliJudge){.loops = loops, .context = &checking, .judge = judge});
    vv_confirmer_free(options.confirmer);
    return status;
}

const CliCommand cli_check_command = {
    .name = "check",
    .operands = "FILE...",
    .most_files = CLI_ANY_NUMBER,
    .summary = "Optimize each loop, prove it and its machine code, and run that against the interpreter",
    .description = "A FILE is a trace file, a PyPy log, a reproducer, a directory with *.trace and *.log "
                   "files below it, or - "
                   "for standard input. The inputs for the runs are worked out from the loop. A reproducer "
                   "adds its own input, and its options hold unless others are given. Any difference is "
                   "saved as a reproducer. The word 'check' may be left out.",
    .options =
        (const CliOption *const[]){CLI_COMPILE_AND_LOOP_OPTIONS, CLI_JUDGE_OPTIONS, &cli_summary_option,
                                   CLI_CONFIRM_OPTIONS, &cli_out_option, &cli_seed_option, &runs_option,
                                   &emulate_option, &nan_option, &code_option, NULL},
    .examples =
        (const CliExample[]){
            {"out.log", "Check every hot loop of a PyPy log"},
            {"check --bridges --summary out.log", "See what vector code would do for a whole program"},
            {"check --isa sse4.1 --json loop.trace", "Check SSE4.1 code, for a script"},
            {"check --jobs 4 --junit report.xml traces/", "Check a directory in CI"},
            {"check --code loop.bin loop.trace", "Judge machine code from a file"},
            {0}},
    .run = run,
};
