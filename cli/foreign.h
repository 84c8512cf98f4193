// The options with which fuzz, reduce and replay test someone else's optimizer.
#ifndef VV_CLI_FOREIGN_H
#define VV_CLI_FOREIGN_H

#include "cli/options.h"
#include "fuzz/generate/confine.h"
#include "oracle/check/foreign.h"

extern const CliOption cli_optimizer_option, cli_optimizer_timeout_option, cli_operations_option,
    cli_types_option;

// For a command's table: what cli_optimizer reads, and what cli_foreign_rules reads.
#define CLI_FOREIGN_OPTIONS &cli_optimizer_option, &cli_optimizer_timeout_option
#define CLI_FOREIGN_RULE_OPTIONS                                                                             \
    &cli_operations_option, &cli_types_option, &cli_assume_option, &cli_reassociate_option, &cli_once_option

// That of --optimizer, or else ours. Ends the command with status 2 if another of these options lacks it.
const VvOptimizer *cli_optimizer(const CliArguments *arguments);
// With `pair` for what is not given. Ends the command with status 2 if a list is wrong.
VvForeignRules cli_foreign_rules(const CliArguments *arguments, VvPairRules pair);
// Makes a case for --optimizer of a reproducer or a trace, with the rules of the command line over its own.
// Returns false after printing what is wrong.
bool cli_read_foreign_case(const CliArguments *arguments, const char *path, const char *text,
                           VvReproducer *made);

#endif
