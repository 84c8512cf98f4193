#include "cli/options.h"

#include "cli/terminal.h"
#include "oracle/equiv/assumptions.h"
#include "oracle/run/native.h"
#include "oracle/support/files.h"
#include "oracle/support/process.h"
#include "oracle/support/worker.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEFAULT_TIMEOUT_SECONDS = 30 };

#define DEFINE(field, Type, name, kind, words, help)                                                         \
    const CliOption cli_##field##_option = {name, 0, CLI_##kind, NULL, words, help, 0};
VV_OPTIONS(DEFINE)

const CliOption cli_loop_option = {
    .name = "loop",
    .kind = CLI_COUNT,
    .help = "Take only the loop that the log calls Loop N; in a trace file, the Nth from 1."};
const CliOption cli_line_option = {
    .name = "line",
    .kind = CLI_COUNT,
    .help = "Take only the loop that is reported at line N. A loop inside a bridge has no other name."};
const CliOption cli_bridges_option = {
    .name = "bridges",
    .help = "Let a log's loop take in the bridges that lead back to its label, so that an 'if' is no exit. "
            "Their exits are numbered after the loop's own."};
const CliOption cli_timeout_option = {.name = "timeout",
                                      .kind = CLI_SECONDS,
                                      .placeholder = "SECONDS",
                                      .help =
                                          "Give up on a loop after this long; 0 means never. Default: 30."};
const CliOption cli_json_option = {.name = "json", .help = "Report in JSON, one object a line."};
const CliOption cli_summary_option = {
    .name = "summary",
    .help =
        "At the end, list the loops with the hottest first, and the reasons for refusal by their share of "
        "the iterations. Only failures are reported in full. The counts come from jit-backend-counts."};
const CliOption cli_out_option = {
    .name = "out",
    .kind = CLI_PATH,
    .placeholder = "DIR",
    .help = "Save reproducers in DIR, which is made if needed. Default: vecverify-findings."};
const CliOption cli_output_option = {.name = "output",
                                     .letter = 'o',
                                     .kind = CLI_PATH,
                                     .placeholder = "OUT",
                                     .help = "Write to the file OUT instead of standard output."};
const CliOption cli_seed_option = {.name = "seed",
                                   .kind = CLI_COUNT,
                                   .placeholder = "S",
                                   .help = "Seed the random choices. The same seed makes the same choices."};
const CliOption cli_jobs_option = {
    .name = "jobs",
    .letter = 'j',
    .kind = CLI_COUNT,
    .help =
        "Work on N loops at once, up to 256; 0 means one for each processor. There is still one report, in "
        "the same order. Default: 1."};
const CliOption cli_junit_option = {.name = "junit",
                                    .kind = CLI_PATH,
                                    .placeholder = "FILE",
                                    .help = "Also write the results to FILE as JUnit XML."};

const CliOption cli_no_confirm_option = {.name = "no-confirm",
                                         .help = "Do not have Z3 confirm each step of a proof. That is far "
                                                 "quicker, but trusts the prover's own rules."};
const CliOption cli_smtlib_option = {
    .name = "smtlib",
    .kind = CLI_PATH,
    .placeholder = "DIR",
    .help =
        "Write each lemma that Z3 confirms to DIR as SMT-LIB, for another solver. DIR is made if needed."};

const CliOption cli_assume_option = {
    .name = "assume",
    .kind = CLI_LIST,
    .choices = vv_assumption_names,
    .help =
        "Take for granted some of no-alias, no-signals, readable, no-wrap and rpython, with commas between. "
        "all means the first four. Default: none.",
    .beyond_all = VV_RPYTHON};
const CliOption cli_once_option = {.name = "once",
                                   .help = "Compare one pass, as for a scalar optimizer. The values of the "
                                           "last jump or finish are its results."};

// Half the range leaves room for the arithmetic of cost models.
static int64_t clamped(int64_t number) {
    return VV_MAX(INT_MIN / 2, VV_MIN(number, INT_MAX / 2));
}

VvOptions cli_options_over(const CliArguments *arguments, VvOptions options) {
#define READ(field, Type, ...)                                                                               \
    options.field = (Type)clamped(cli_number(arguments, &cli_##field##_option, options.field));
    VV_OPTIONS(READ)
    return options;
}

VvOptions cli_compile_options(const CliArguments *arguments) {
    return cli_options_over(arguments, vv_default_options());
}

void cli_need_runner(VvIsa isa) {
    if (!vv_runner_supports(isa)) {
        cli_error("this processor lacks %s, so it cannot run the code", vv_isa_names[isa]);
        exit(CLI_BAD_INPUT);
    }
    if (!vv_reserve_runner())
        vv_give_up("run machine code");
}

double cli_timeout(const CliArguments *arguments) {
    return cli_seconds(arguments, &cli_timeout_option, DEFAULT_TIMEOUT_SECONDS);
}

// Those that this process may use, which in a container or under taskset are not all that there are.
static int64_t count_processors(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                               : sysconf(_SC_NPROCESSORS_ONLN);
}

uint32_t cli_job_count(const CliArguments *arguments) {
    int64_t jobs = cli_number(arguments, &cli_jobs_option, 1);
    jobs = jobs ? jobs : count_processors();
    return (uint32_t)VV_MAX(1, VV_MIN(jobs, VV_MOST_WORKERS));
}

VvConfirmer *cli_new_confirmer(const CliArguments *arguments) {
    const char *directory = cli_text(arguments, &cli_smtlib_option, NULL);
    bool confirms = !cli_value(arguments, &cli_no_confirm_option);
    if (directory && !confirms) {
        cli_error("--smtlib writes the lemmas that are confirmed, so it cannot go with --no-confirm");
        exit(CLI_BAD_INPUT);
    }
    if (directory &&
        (!vv_make_directories(arguments->arena, directory) || access(directory, W_OK | X_OK) != 0)) {
        cli_error("cannot write lemmas to %s: %s", directory, vv_error_text(errno));
        exit(CLI_BAD_INPUT);
    }
    return confirms ? vv_confirmer_new(directory) : NULL;
}

const char *cli_out_dir(const CliArguments *arguments) {
    return cli_text(arguments, &cli_out_option, "vecverify-findings");
}

uint64_t cli_seed_or_new(const CliArguments *arguments) {
    return (uint64_t)cli_number(arguments, &cli_seed_option, (int64_t)(vv_seconds() * 1e6) % INT32_MAX);
}
