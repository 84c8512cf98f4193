#include "cli/options.h"

#include <limits.h>

enum { DEFAULT_TIMEOUT_SECONDS = 30 };

static const char *const isa_names[] = {[VV_ISA_SSE41] = "sse4.1", [VV_ISA_AVX2] = "avx2", NULL};
// In the order of the VvPass bits.
static const char *const pass_names[] = {"vectorize", "shuffle", "schedule", NULL};

const CliOption cli_isa_option = {.name = "isa",
                                  .kind = CLI_CHOICE,
                                  .choices = isa_names,
                                  .help = "The instruction set. Default: the best that this processor has."};
const CliOption cli_passes_option = {
    .name = "passes",
    .kind = CLI_LIST,
    .placeholder = "LIST",
    .choices = pass_names,
    .help = "Some of vectorize, shuffle and schedule, with commas between; or none. Default: all."};
const CliOption cli_reassociate_option = {
    .name = "reassociate",
    .help = "Allow float sums and products to be reordered, which changes their rounding."};
const CliOption cli_cost_threshold_option = {
    .name = "cost-threshold",
    .kind = CLI_INTEGER,
    .placeholder = "N",
    .help = "Vectorize only if a step saves more than N operations. Very negative: whatever is legal."};
const CliOption cli_sink_stores_option = {.name = "sink-stores",
                                          .help = "Let the scheduler move stores below an exit."};
const CliOption cli_lift_budget_option = {
    .name = "lift-budget",
    .kind = CLI_COUNT,
    .placeholder = "N",
    .help =
        "Operations that the scheduler may copy onto exit paths for each cycle gained. 0 turns that off."};
const CliOption cli_loop_option = {
    .name = "loop",
    .kind = CLI_COUNT,
    .placeholder = "N",
    .help = "Take only the loop that the log calls Loop N; in a trace file, the Nth from 1."};
const CliOption cli_line_option = {
    .name = "line",
    .kind = CLI_COUNT,
    .placeholder = "N",
    .help = "Take only the loop that is reported at line N. A loop inside a bridge has no other name."};
const CliOption cli_timeout_option = {.name = "timeout",
                                      .kind = CLI_SECONDS,
                                      .placeholder = "SECONDS",
                                      .help =
                                          "Give up on a loop after this long; 0 means never. Default: 30."};
const CliOption cli_json_option = {.name = "json", .help = "Report in JSON, one object a line."};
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
    .placeholder = "N",
    .help =
        "Work on N loops at once; 0 means one for each processor. The report keeps its order. Default: 1."};
const CliOption cli_junit_option = {.name = "junit",
                                    .kind = CLI_PATH,
                                    .placeholder = "FILE",
                                    .help = "Also write the results to FILE as JUnit XML."};

static int clamped(int64_t number) {
    // Half the range leaves room for the arithmetic of cost models.
    return number < INT_MIN / 2 ? INT_MIN / 2 : number > INT_MAX / 2 ? INT_MAX / 2 : (int)number;
}

VvOptions cli_compile_options(const CliArguments *arguments) {
    VvOptions options = vv_default_options();
    options.isa = (VvIsa)cli_number(arguments, &cli_isa_option, options.isa);
    options.passes = (unsigned)cli_number(arguments, &cli_passes_option, options.passes);
    options.reassociate = cli_number(arguments, &cli_reassociate_option, options.reassociate);
    options.cost_threshold =
        clamped(cli_number(arguments, &cli_cost_threshold_option, options.cost_threshold));
    options.sink_stores = cli_number(arguments, &cli_sink_stores_option, options.sink_stores);
    options.lift_budget =
        (unsigned)clamped(cli_number(arguments, &cli_lift_budget_option, options.lift_budget));
    return options;
}

const char *cli_isa_name(VvIsa isa) {
    return isa_names[isa];
}

double cli_timeout(const CliArguments *arguments) {
    return cli_seconds(arguments, &cli_timeout_option, DEFAULT_TIMEOUT_SECONDS);
}

const char *cli_out_dir(const CliArguments *arguments) {
    return cli_text(arguments, &cli_out_option, "vecverify-findings");
}
