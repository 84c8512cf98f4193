// Commands and their options. Parsing, --help, the man page and bash completion all read these tables, so a
// new command is one file and its name in cli_commands.
#ifndef VV_CLI_COMMAND_H
#define VV_CLI_COMMAND_H

#include "ir/arena.h"

#include <stdbool.h>

typedef enum CliStatus { CLI_OK = 0, CLI_WRONG = 1, CLI_BAD_INPUT = 2, CLI_UNDECIDED = 3 } CliStatus;

// The first of 1, 2, 3 and 0 that either is.
int cli_worse_status(int a, int b);

typedef enum CliValueKind {
    CLI_FLAG,
    CLI_COUNT,   // from 0
    CLI_INTEGER, // signed
    CLI_SECONDS, // a decimal fraction, from 0
    CLI_PATH,
    CLI_TEXT,   // anything but nothing
    CLI_CHOICE, // one of `choices`; the number is its index
    CLI_LIST,   // some of `choices` with commas between, or "all" or "none"; the number has a bit for each
} CliValueKind;

typedef struct CliOption {
    const char *name; // without the dashes
    char letter;      // of the short form, or 0
    CliValueKind kind;
    const char *placeholder;    // such as "DIR"; if NULL, "N" for a number and "LIST" for a list
    const char *const *choices; // ends with NULL
    const char *help;
    int64_t beyond_all; // of a list: the bits that "all" leaves out
} CliOption;

typedef struct CliValue {
    const CliOption *option;
    const char *text;
    int64_t number;
    double seconds;
} CliValue;

typedef struct CliArguments {
    VvArena *arena; // lasts for the whole command
    VV_LIST(CliValue) values;
    VV_LIST(const char *) files;
} CliArguments;

// What was last given for the option, or NULL.
const CliValue *cli_value(const CliArguments *arguments, const CliOption *option);
// The same, with a value for an option that was not given.
int64_t cli_number(const CliArguments *arguments, const CliOption *option, int64_t otherwise);
double cli_seconds(const CliArguments *arguments, const CliOption *option, double otherwise);
const char *cli_text(const CliArguments *arguments, const CliOption *option, const char *otherwise);

typedef struct CliExample {
    const char *command; // what follows "vecverify "
    const char *meaning;
} CliExample;

enum { CLI_ANY_NUMBER = INT32_MAX };

typedef struct CliCommand {
    const char *name;
    const char *operands; // such as "FILE..."
    uint32_t most_files;  // a command that takes any needs at least one
    const char *summary;
    const char *description;
    const CliOption *const *options; // ends with NULL
    const CliExample *examples;      // ends with a zeroed one
    int (*run)(const CliArguments *arguments);
} CliCommand;

extern const CliCommand cli_check_command, cli_equiv_command, cli_bench_command, cli_flip_command,
    cli_opt_command, cli_replay_command, cli_reduce_command, cli_fuzz_command, cli_hunt_command;

// The first is the default. Ends with NULL.
extern const CliCommand *const cli_commands[];

// Fills *arguments from what follows the command's name. Returns false after printing what is wrong.
bool cli_parse_arguments(const CliCommand *command, int argc, char **argv, CliArguments *arguments);
// The option of that name, without its dashes, in any command; or NULL.
const CliOption *cli_find_option(const char *name);

#endif
