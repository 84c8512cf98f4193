#include "cli/foreign.h"

#include "cli/terminal.h"
#include "reader/pairs.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_TIMEOUT_SECONDS = 5 };

const CliOption cli_optimizer_option = {
    .name = "optimizer",
    .kind = CLI_TEXT,
    .placeholder = "CMD",
    .help =
        "Test another optimizer: sh -c CMD reads a loop on standard input, and prints the optimized loop, or "
        "nothing to decline. The options after this one need it."};
const CliOption cli_optimizer_timeout_option = {
    .name = "timeout",
    .kind = CLI_SECONDS,
    .placeholder = "SECONDS",
    .help = "Call it a hang if CMD takes this long for one loop; 0 means never. Default: 5."};
const CliOption cli_operations_option = {
    .name = "operations",
    .kind = CLI_TEXT,
    .placeholder = "LIST",
    .help =
        "Give CMD only these operations: names or patterns such as int_*, with commas between. A - before "
        "one takes it away. Default: all."};
const CliOption cli_types_option = {
    .name = "types",
    .kind = CLI_TEXT,
    .placeholder = "LIST",
    .help =
        "The same for the types i8, u8, i16, u16, i32, u32, i64, u64, f32, f64, ref and vector. Default: all "
        "but vector."};

const VvOptimizer *cli_optimizer(const CliArguments *arguments) {
    static const CliOption *const dependent[] = {CLI_FOREIGN_OPTIONS, CLI_FOREIGN_RULE_OPTIONS};
    const char *command = cli_text(arguments, &cli_optimizer_option, NULL);
    if (command) {
        VvOptimizer optimizer = vv_command_optimizer(
            command, cli_seconds(arguments, &cli_optimizer_timeout_option, DEFAULT_TIMEOUT_SECONDS));
        return vv_arena_copy(arguments->arena, &optimizer, 1, sizeof optimizer);
    }
    for (size_t k = 0; k < VV_COUNT(dependent); k++)
        if (cli_value(arguments, dependent[k])) {
            cli_error("here --%s is for another optimizer, so it needs --optimizer CMD", dependent[k]->name);
            exit(CLI_BAD_INPUT);
        }
    return &vv_own_optimizer;
}

VvForeignRules cli_foreign_rules(const CliArguments *arguments, VvPairRules pair) {
    pair.assumptions = (unsigned)cli_number(arguments, &cli_assume_option, pair.assumptions);
    pair.operations = cli_text(arguments, &cli_operations_option, pair.operations);
    pair.types = cli_text(arguments, &cli_types_option, pair.types);
    VvForeignRules rules = {.pair = pair,
                            .reassociate = cli_value(arguments, &cli_reassociate_option),
                            .once = cli_value(arguments, &cli_once_option)};
    const char *error = vv_parse_limits(arguments->arena, pair.operations, pair.types, &rules.limits);
    if (error) {
        cli_error("%s", error);
        exit(CLI_BAD_INPUT);
    }
    return rules;
}

// It is printed and read again, so that it has no label, like the source of a case.
static bool read_trace(VvArena *arena, const char *text, bool once, VvReproducer *read,
                       VvDiagnostic *diagnostic) {
    VvLoop loop = vv_parse_pair(arena, text, text, once).before;
    *diagnostic = loop.diagnostic;
    *read = (VvReproducer){.source = loop.program};
    if (loop.program && !vv_first_unmodelled(loop.program)) {
        text = vv_program_text(arena, loop.program);
        read->source = vv_parse_program(arena, text, strlen(text), diagnostic);
    }
    return read->source;
}

bool cli_read_foreign_case(const CliArguments *arguments, const char *path, const char *text,
                           VvReproducer *made) {
    VvArena *arena = arguments->arena;
    VvReproducer read;
    VvDiagnostic diagnostic;
    bool is_read = vv_is_reproducer(arena, text, strlen(text))
                       ? vv_parse_reproducer(arena, text, strlen(text), &read, &diagnostic)
                       : read_trace(arena, text, cli_value(arguments, &cli_once_option), &read, &diagnostic);
    if (!is_read) {
        cli_print_diagnostic(path, &diagnostic);
        return false;
    }
    VvForeignRules rules = cli_foreign_rules(arguments, read.pair);
    rules.reassociate |= read.options.reassociate;
    *made = vv_foreign_case(arena, &rules, read.source, read.seed);
    made->input = read.input;
    made->iteration_limit = read.iteration_limit;
    return true;
}
