#include "cli/command.h"
#include "cli/terminal.h"
#include "text/suggest.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_LONG_CODE = 256 };

int cli_worse_status(int a, int b) {
    return a == CLI_OK || (b != CLI_OK && b < a) ? b : a;
}

const CliValue *cli_value(const CliArguments *arguments, const CliOption *option) {
    const CliValue *last = NULL;
    VV_FOR_EACH (value, arguments->values)
        if (value->option == option)
            last = value;
    return last;
}

int64_t cli_number(const CliArguments *arguments, const CliOption *option, int64_t otherwise) {
    const CliValue *value = cli_value(arguments, option);
    return value ? value->number : otherwise;
}

double cli_seconds(const CliArguments *arguments, const CliOption *option, double otherwise) {
    const CliValue *value = cli_value(arguments, option);
    return value ? value->seconds : otherwise;
}

const char *cli_text(const CliArguments *arguments, const CliOption *option, const char *otherwise) {
    const CliValue *value = cli_value(arguments, option);
    return value ? value->text : otherwise;
}

const CliOption *cli_find_option(const char *name) {
    for (const CliCommand *const *command = cli_commands; *command; command++)
        for (const CliOption *const *option = (*command)->options; *option; option++)
            if (strcmp((*option)->name, name) == 0 || (name[0] && name[0] == (*option)->letter && !name[1]))
                return *option;
    return NULL;
}

// The index of the word among the option's choices, or -1 after printing why not.
static int find_choice(VvArena *arena, const CliOption *option, const char *word, size_t length) {
    VvSuggestion suggestion = {.word = word, .length = length};
    const char *all = "";
    for (int k = 0; option->choices[k]; k++) {
        if (strlen(option->choices[k]) == length && strncasecmp(option->choices[k], word, length) == 0)
            return k;
        vv_consider(&suggestion, option->choices[k]);
        all = vv_arena_printf(arena, "%s%s%s", all, k ? ", " : "", option->choices[k]);
    }
    cli_error("--%s does not take '%.*s'; the choices are %s%s%s", option->name, (int)length, word, all,
              option->kind == CLI_LIST ? ", all, none" : "",
              suggestion.best ? vv_arena_printf(arena, ". Did you mean '%s'?", suggestion.best) : "");
    return -1;
}

static int64_t all_choices(const CliOption *option) {
    int64_t bits = 0;
    for (int k = 0; option->choices[k]; k++)
        bits |= INT64_C(1) << k;
    return bits & ~option->beyond_all;
}

static bool parse_list(VvArena *arena, CliValue *value) {
    if (strcmp(value->text, "none") == 0)
        return true;
    for (const char *word = value->text;; word++) {
        word += strspn(word, " ");
        size_t length = strcspn(word, ",");
        if (length == strlen("all") && strncmp(word, "all", length) == 0) {
            value->number |= all_choices(value->option);
        } else {
            int choice = find_choice(arena, value->option, word, length);
            if (choice < 0)
                return false;
            value->number |= INT64_C(1) << choice;
        }
        word += length;
        if (!*word)
            return true;
    }
}

static bool parse_value(VvArena *arena, CliValue *value) {
    const CliOption *option = value->option;
    const char *expected = NULL;
    char *end = NULL;
    errno = 0;
    switch (option->kind) {
    case CLI_FLAG: value->number = 1; return true;
    case CLI_LIST: return parse_list(arena, value);
    case CLI_CHOICE:
        value->number = find_choice(arena, option, value->text, strlen(value->text));
        return value->number >= 0;
    case CLI_PATH: expected = *value->text ? NULL : "a path"; break;
    case CLI_TEXT: expected = *value->text ? NULL : "some text"; break;
    case CLI_SECONDS:
        value->seconds = strtod(value->text, &end);
        if (end == value->text || *end || !(value->seconds >= 0 && value->seconds <= 1e9))
            expected = "a number of seconds, such as 10 or 0.5";
        break;
    case CLI_COUNT:
    case CLI_INTEGER:
        value->number = strtoll(value->text, &end, 10);
        if (end == value->text || *end || errno || (option->kind == CLI_COUNT && value->number < 0))
            expected = option->kind == CLI_COUNT ? "a whole number from 0" : "a whole number";
        break;
    }
    if (expected)
        cli_error("--%s takes %s, not '%s'", option->name, expected, value->text);
    return !expected;
}

static void report_unknown_option(VvArena *arena, const CliCommand *command, const char *given) {
    const char *start = given + strspn(given, "-");
    const char *name = vv_arena_text(arena, start, strcspn(start, "="));
    VvSuggestion suggestion = {.word = name, .length = strlen(name)};
    for (const CliOption *const *option = command->options; *option; option++)
        vv_consider(&suggestion, (*option)->name);
    bool is_exact = suggestion.best && suggestion.distance == 0;
    vv_consider(&suggestion, "help");
    vv_consider(&suggestion, "version");
    if (is_exact && start - given == 2)
        cli_error("--%s takes no value", name);
    else if (!is_exact && cli_find_option(name))
        cli_error("'vecverify %s' has no option '%s'; see 'vecverify %s --help'", command->name, given,
                  command->name);
    else if (suggestion.best)
        cli_error("unknown option '%s'; did you mean '--%s'?", given, suggestion.best);
    else
        cli_error("unknown option '%s'; see 'vecverify %s --help'", given, command->name);
}

// The tables that getopt_long needs.
typedef struct Syntax {
    VV_LIST(struct option) longs;
    const char *letters;
} Syntax;

static Syntax syntax_of(VvArena *arena, const CliCommand *command) {
    Syntax syntax = {.letters = "-:"}; // keep the order of the arguments, and report a missing value
    for (int k = 0; command->options[k]; k++) {
        const CliOption *option = command->options[k];
        bool has_value = option->kind != CLI_FLAG;
        *VV_PUSH(arena, syntax.longs) = (struct option){option->name, has_value, NULL, FIRST_LONG_CODE + k};
        if (option->letter)
            syntax.letters =
                vv_arena_printf(arena, "%s%c%s", syntax.letters, option->letter, has_value ? ":" : "");
    }
    *VV_PUSH(arena, syntax.longs) = (struct option){0};
    return syntax;
}

static const CliOption *option_for(const CliCommand *command, int code) {
    for (int k = 0; command->options[k]; k++)
        if (code == FIRST_LONG_CODE + k || code == command->options[k]->letter)
            return command->options[k];
    return NULL;
}

static bool has_enough_files(const CliCommand *command, const CliArguments *arguments) {
    uint32_t count = arguments->files.count;
    if (count <= command->most_files && (count > 0 || command->most_files == 0))
        return true;
    cli_error("too %s files; usage: vecverify %s [OPTIONS] %s", count == 0 ? "few" : "many", command->name,
              command->operands);
    return false;
}

bool cli_parse_arguments(const CliCommand *command, int argc, char **argv, CliArguments *arguments) {
    VvArena *arena = arguments->arena;
    Syntax syntax = syntax_of(arena, command);
    for (;;) {
        const char *given = argv[optind];
        int code = getopt_long(argc, argv, syntax.letters, syntax.longs.items, NULL);
        CliValue value = {.option = option_for(command, code), .text = optarg ? optarg : ""};
        if (code == -1)
            break;
        if (code == 1) {
            *VV_PUSH(arena, arguments->files) = optarg;
            continue;
        }
        if (code == ':')
            cli_error("%s needs a value", given);
        else if (!value.option)
            report_unknown_option(arena, command, given);
        if (!value.option || !parse_value(arena, &value))
            return false;
        *VV_PUSH(arena, arguments->values) = value;
    }
    while (optind < argc)
        *VV_PUSH(arena, arguments->files) = argv[optind++];
    return has_enough_files(command, arguments);
}
