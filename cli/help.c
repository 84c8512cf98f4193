#include "cli/help.h"

#include <string.h>

enum { WIDTH = 80, OPTION_COLUMN = 26 };

static const char tagline[] = "vectorize JIT traces, and prove the result";
static const char recording[] =
    "To record a log: PYPYLOG=jit-log-opt,jit-backend-counts:out.log pypy3 program.py";
static const char statuses[] =
    "0 if every loop was proved, or left alone by check. 1 if a difference was found. 2 for bad usage or "
    "input. 3 if a loop was left undecided. With several loops, the first of 1, 2, 3 and 0 that occurred.";

static const char *const usual_placeholders[] = {
    [CLI_COUNT] = "N", [CLI_INTEGER] = "N", [CLI_SECONDS] = "N", [CLI_LIST] = "LIST"};

// The cursor is in column `indent`, and so is the start of each further line.
static void put_wrapped(FILE *out, const char *text, int indent) {
    for (int column = indent; *text; text += strspn(text, " ")) {
        int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > WIDTH)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, text);
        text += length;
    }
    (void)fputc('\n', out);
}

// Such as "-o, --output OUT" or "--isa sse4.1|avx2".
static const char *synopsis_of(VvArena *arena, const CliOption *option) {
    const char *text = option->letter ? vv_arena_printf(arena, "-%c, --%s", option->letter, option->name)
                                      : vv_arena_printf(arena, "--%s", option->name);
    const char *placeholder = option->placeholder ? option->placeholder : usual_placeholders[option->kind];
    if (placeholder)
        return vv_arena_printf(arena, "%s %s", text, placeholder);
    for (int k = 0; option->choices && option->choices[k]; k++)
        text = vv_arena_printf(arena, "%s%c%s", text, k ? '|' : ' ', option->choices[k]);
    return text;
}

void cli_print_overview(FILE *out) {
    (void)fprintf(out, "vecverify: %s\n\nUsage: vecverify [COMMAND] [OPTIONS] FILE...\n\nCommands:\n",
                  tagline);
    for (const CliCommand *const *command = cli_commands; *command; command++)
        put_wrapped(out, (*command)->summary, fprintf(out, "  %-8s", (*command)->name));
    (void)fputs("\nExamples:\n", out);
    for (const CliCommand *const *command = cli_commands; *command; command++)
        (void)fprintf(out, "  vecverify %s\n", (*command)->examples[0].command);
    (void)fprintf(out, "\n%s\n\n", recording);
    put_wrapped(out, statuses, fprintf(out, "Status: "));
    (void)fprintf(out,
                  "\nThe default command is %s. 'vecverify COMMAND --help' lists a command's\n"
                  "options, and 'vecverify --version' prints the version.\n",
                  cli_check_command.name);
}

void cli_print_help(VvArena *arena, const CliCommand *command) {
    printf("Usage: vecverify %s [OPTIONS] %s\n\n", command->name, command->operands);
    put_wrapped(stdout, vv_arena_printf(arena, "%s. %s", command->summary, command->description), 0);
    printf("\nOptions:\n");
    for (const CliOption *const *option = command->options; *option; option++) {
        int column = printf("  %s", synopsis_of(arena, *option));
        if (column + 2 > OPTION_COLUMN)
            column = printf("\n") - 1;
        printf("%*s", OPTION_COLUMN - column, "");
        put_wrapped(stdout, (*option)->help, OPTION_COLUMN);
    }
    printf("\nExamples:\n");
    for (const CliExample *example = command->examples; example->command; example++)
        printf("  # %s\n  vecverify %s\n", example->meaning, example->command);
}

// One line of text after a troff request, which may be empty.
static void put_troff(const char *request, const char *text) {
    printf("%s\\&", request);
    for (; *text; text++) {
        if (*text == '-' || *text == '\\')
            printf("%s", *text == '-' ? "\\-" : "\\e");
        else
            putchar(*text);
    }
    putchar('\n');
}

static void put_man_command(VvArena *arena, const CliCommand *command) {
    put_troff(".SS ", vv_arena_printf(arena, "vecverify %s [OPTIONS] %s", command->name, command->operands));
    put_troff("", vv_arena_printf(arena, "%s. %s", command->summary, command->description));
    for (const CliOption *const *option = command->options; *option; option++) {
        put_troff(".TP\n.B ", synopsis_of(arena, *option));
        put_troff("", (*option)->help);
    }
}

void cli_print_man_page(VvArena *arena) {
    printf(".TH VECVERIFY 1 \"\" \"vecverify %s\" \"User Commands\"\n", VECVERIFY_VERSION);
    printf(".SH NAME\nvecverify \\- %s\n.SH SYNOPSIS\n.nf\n", tagline);
    for (const CliCommand *const *command = cli_commands; *command; command++)
        put_troff(
            "", vv_arena_printf(arena, "vecverify %s [OPTIONS] %s", (*command)->name, (*command)->operands));
    put_troff(".fi\n.SH DESCRIPTION\n",
              "vecverify turns the loops of a tracing JIT into SSE4.1, AVX2 or AVX-512 code, proves with Z3 "
              "that each result is equivalent to its source, and runs the machine code against an "
              "interpreter. It reads trace files and unedited PyPy logs.");
    put_troff(".PP\n", recording);
    printf(".SH COMMANDS\n");
    for (const CliCommand *const *command = cli_commands; *command; command++)
        put_man_command(arena, *command);
    put_troff(".SH EXIT STATUS\n", statuses);
    put_troff(".SH ENVIRONMENT\n.TP\n.B NO_COLOR\n", "If set and not empty, reports have no colour.");
    printf(".SH EXAMPLES\n");
    for (const CliCommand *const *command = cli_commands; *command; command++) {
        for (const CliExample *example = (*command)->examples; example->command; example++) {
            put_troff(".TP\n.B ", vv_arena_printf(arena, "vecverify %s", example->command));
            put_troff("", example->meaning);
        }
    }
    put_troff(".SH SEE ALSO\n", "The manual in /usr/share/doc/vecverify.");
}

static void put_value_completion(const CliCommand *command, const CliOption *option) {
    if (option->kind == CLI_FLAG)
        return;
    printf("    '%s --%s'", command->name, option->name);
    if (option->letter)
        printf(" | '%s -%c'", command->name, option->letter);
    printf(") words='%s", option->kind == CLI_LIST ? "all none" : "");
    for (int k = 0; option->choices && option->choices[k]; k++)
        printf(" %s", option->choices[k]);
    printf("'%s ;;\n", option->kind == CLI_PATH ? "" : " files=");
}

void cli_print_bash_completion(void) {
    printf("# Bash completion for vecverify.\n_vecverify() {\n"
           "  local word=${COMP_WORDS[COMP_CWORD]} command=%s commands='",
           cli_commands[0]->name);
    for (const CliCommand *const *command = cli_commands; *command; command++)
        printf(" %s", (*command)->name);
    printf(" ' words='' files=yes\n"
           "  [[ $commands == *\" ${COMP_WORDS[1]} \"* ]] && command=${COMP_WORDS[1]}\n"
           "  ((COMP_CWORD == 1)) && words=\"$commands --version\"\n"
           "  case \"$command ${COMP_WORDS[COMP_CWORD - 1]}\" in\n");
    for (const CliCommand *const *command = cli_commands; *command; command++) {
        for (const CliOption *const *option = (*command)->options; *option; option++)
            put_value_completion(*command, *option);
        printf("    '%s '*) [[ $word == -* ]] && words+=' --help", (*command)->name);
        for (const CliOption *const *option = (*command)->options; *option; option++)
            printf(" --%s", (*option)->name);
        printf("' ;;\n");
    }
    printf("  esac\n"
           "  mapfile -t COMPREPLY < <(compgen -W \"$words\" ${files:+-f} -- \"$word\")\n"
           "}\ncomplete -o filenames -F _vecverify vecverify\n");
}
