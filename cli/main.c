// Finds the command, and runs it.
#include "cli/help.h"
#include "cli/terminal.h"
#include "oracle/support/process.h"
#include "text/suggest.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { KEPT_HEAP_BYTES = 32 << 20 };

const CliCommand *const cli_commands[] = {
    &cli_check_command,  &cli_equiv_command,  &cli_bench_command, &cli_flip_command, &cli_opt_command,
    &cli_replay_command, &cli_reduce_command, &cli_fuzz_command,  &cli_hunt_command, NULL};

static const CliCommand *find_command(const char *name) {
    for (const CliCommand *const *command = cli_commands; *command; command++)
        if (strcmp((*command)->name, name) == 0)
            return *command;
    return NULL;
}

// The index of the first argument that is neither an option nor an option's value, or argc.
static int first_operand(int argc, char **argv) {
    for (int k = 1; k < argc && strcmp(argv[k], "--") != 0; k++) {
        if (argv[k][0] != '-' || !argv[k][1])
            return k;
        const CliOption *option = cli_find_option(argv[k] + strspn(argv[k], "-"));
        k += option && option->kind != CLI_FLAG;
    }
    return argc;
}

static bool has_argument(int argc, char **argv, const char *argument) {
    for (int k = 1; k < argc && strcmp(argv[k], "--") != 0; k++)
        if (strcmp(argv[k], argument) == 0)
            return true;
    return false;
}

static bool report_mistyped_command(const char *word) {
    VvSuggestion suggestion = {.word = word, .length = strlen(word)};
    for (const CliCommand *const *command = cli_commands; *command; command++)
        vv_consider(&suggestion, (*command)->name);
    if (!suggestion.best || strpbrk(word, "./") || access(word, F_OK) == 0)
        return false;
    cli_error("'%s' is neither a command nor a file; did you mean '%s'?", word, suggestion.best);
    return true;
}

// Answers the arguments that ask about the program itself. The build makes the last two into files.
static bool print_information(VvArena *arena, int argc, char **argv, const CliCommand *command) {
    bool says_help = argc > 1 && strcmp(argv[1], "help") == 0;
    if (says_help)
        command = argc > 2 ? find_command(argv[2]) : NULL;
    if (says_help || has_argument(argc, argv, "--help") || has_argument(argc, argv, "-h"))
        command ? cli_print_help(arena, command) : cli_print_overview(stdout);
    else if (has_argument(argc, argv, "--version"))
        printf("vecverify %s\n", VECVERIFY_VERSION);
    else if (has_argument(argc, argv, "--man-page"))
        cli_print_man_page(arena);
    else if (has_argument(argc, argv, "--bash-completion"))
        cli_print_bash_completion();
    else
        return false;
    return true;
}

static int run(VvArena *arena, int argc, char **argv) {
    if (argc < 2) {
        cli_print_overview(stderr);
        return CLI_BAD_INPUT;
    }
    int at = first_operand(argc, argv);
    const CliCommand *command = at < argc ? find_command(argv[at]) : NULL;
    if (print_information(arena, argc, argv, command))
        return CLI_OK;
    if (command)
        memmove(argv + at, argv + at + 1, (size_t)(argc-- - at) * sizeof *argv);
    else if (at < argc && report_mistyped_command(argv[at]))
        return CLI_BAD_INPUT;
    command = command ? command : cli_commands[0];
    CliArguments arguments = {.arena = arena};
    return cli_parse_arguments(command, argc, argv, &arguments) ? command->run(&arguments) : CLI_BAD_INPUT;
}

// The next file or socket would take a closed one's number, and get what is meant for it. Opened the wrong
// way round, the stand-in still fails each use.
static void reserve_standard_descriptors(void) {
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 &&
            open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            vv_give_up("open /dev/null");
}

// Jansson would go on without the key, and a record without its status reads as a success.
static void *allocate_for_json(size_t bytes) {
    void *memory = malloc(bytes);
    if (!memory)
        vv_give_up("make the report");
    return memory;
}

static void prepare_process(void) {
    reserve_standard_descriptors();
    json_set_alloc_funcs(allocate_for_json, free);
    // A write beyond ulimit -f then fails like any other.
    (void)signal(SIGXFSZ, SIG_IGN);
    // If our parent left it ignored, we could not learn how a worker ended.
    (void)signal(SIGCHLD, SIG_DFL);
    // Otherwise the heap is given back after each loop, and faulted in again for the next.
    (void)mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_BYTES);
    (void)mallopt(M_MMAP_THRESHOLD, KEPT_HEAP_BYTES);
    vv_watch_for_shortage();
}

// Returns false after printing why some of the output was lost.
static bool finish_output(void) {
    // A stream does not keep the reason for a failed write, so one more has to ask again.
    if (ferror(stdout))
        (void)putchar('\n');
    const char *reason = fflush(stdout) != 0 ? strerror(errno) : "an earlier write failed";
    if (!ferror(stdout))
        return true;
    cli_error("cannot write to standard output: %s", reason);
    return false;
}

int main(int argc, char **argv) {
    prepare_process();
    VvArena arena = {0};
    int status = run(&arena, argc, argv);
    vv_arena_release(&arena);
    return finish_output() ? status : cli_worse_status(status, CLI_BAD_INPUT);
}
