// The options that several commands share.
#ifndef VV_CLI_OPTIONS_H
#define VV_CLI_OPTIONS_H

#include "cli/command.h"
#include "oracle/api/own_optimizer.h"
#include "oracle/check/options.h"
#include "oracle/confirm/confirm.h"

#define CLI_DECLARE_OPTION(field, ...) extern const CliOption cli_##field##_option;
VV_OPTIONS(CLI_DECLARE_OPTION)
extern const CliOption cli_loop_option, cli_line_option, cli_timeout_option, cli_json_option, cli_out_option,
    cli_output_option, cli_seed_option, cli_jobs_option, cli_junit_option, cli_no_confirm_option,
    cli_smtlib_option, cli_bridges_option, cli_summary_option, cli_assume_option, cli_once_option;

// For a command's table: the options that cli_next_loop reads, after those that cli_compile_options reads.
#define CLI_LIST_OPTION(field, ...) &cli_##field##_option,
#define CLI_COMPILE_AND_LOOP_OPTIONS VV_OPTIONS(CLI_LIST_OPTION) & cli_bridges_option, CLI_LOOP_OPTIONS
#define CLI_LOOP_OPTIONS &cli_loop_option, &cli_line_option

VvOptions cli_compile_options(const CliArguments *arguments);
// The same, with `options` for those that are not given.
VvOptions cli_options_over(const CliArguments *arguments, VvOptions options);
// Ends the command with status 2 if code for `isa` cannot be run here.
void cli_need_runner(VvIsa isa);
// For each loop; 0 means no limit.
double cli_timeout(const CliArguments *arguments);
// From 1 to VV_MOST_WORKERS.
uint32_t cli_job_count(const CliArguments *arguments);
// That of --seed, or else one that is new each time.
uint64_t cli_seed_or_new(const CliArguments *arguments);
#define CLI_CONFIRM_OPTIONS &cli_no_confirm_option, &cli_smtlib_option
// NULL for --no-confirm. Ends the command with status 2 if the options clash, or the directory cannot be
// made.
VvConfirmer *cli_new_confirmer(const CliArguments *arguments);
// Where reproducers go.
const char *cli_out_dir(const CliArguments *arguments);

#endif
