// The options that several commands share.
#ifndef VV_CLI_OPTIONS_H
#define VV_CLI_OPTIONS_H

#include "cli/command.h"
#include "pipeline/compile.h"

extern const CliOption cli_isa_option, cli_passes_option, cli_reassociate_option, cli_cost_threshold_option,
    cli_sink_stores_option, cli_lift_budget_option;
extern const CliOption cli_loop_option, cli_line_option, cli_timeout_option, cli_json_option, cli_out_option,
    cli_output_option, cli_seed_option, cli_jobs_option, cli_junit_option;

// For a command's table: the options that cli_compile_options reads, and those that cli_next_loop reads.
#define CLI_COMPILE_OPTIONS                                                                                  \
    &cli_isa_option, &cli_passes_option, &cli_reassociate_option, &cli_cost_threshold_option,                \
        &cli_sink_stores_option, &cli_lift_budget_option
#define CLI_LOOP_OPTIONS &cli_loop_option, &cli_line_option

VvOptions cli_compile_options(const CliArguments *arguments);
const char *cli_isa_name(VvIsa isa);
// For each loop; 0 means no limit.
double cli_timeout(const CliArguments *arguments);
// Where reproducers go.
const char *cli_out_dir(const CliArguments *arguments);

#endif
