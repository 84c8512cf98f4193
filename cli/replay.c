// vecverify replay
#include "oracle/check/replay.h"
#include "cli/explain.h"
#include "cli/options.h"
#include "cli/record.h"
#include "cli/terminal.h"

static const CliOption explain_option = {
    .name = "explain",
    .help = "Also show the two runs side by side, the line of the program that goes wrong, and the ranges "
            "and lane types that the optimizer inferred."};

static int replay(VvArena *arena, const CliArguments *arguments, const char *path) {
    VvReplay result = vv_replay(arena, &vv_own_optimizer, path);
    if (result.error) {
        cli_print_lines(stderr, "", result.error);
        return CLI_BAD_INPUT;
    }
    json_t *explanation = cli_value(arguments, &explain_option) ? cli_explain(arena, &result) : NULL;
    if (cli_value(arguments, &cli_json_option)) {
        cli_print_json(json_pack("{s:o, s:b, s:o, s:O*}", "file", cli_json_text(path), "fails", result.fails,
                                 "detail", cli_json_text(result.text), "explanation", explanation));
    } else {
        cli_print(stdout, CLI_BOLD, "%s: ", path);
        cli_print(stdout, result.fails ? CLI_BAD : CLI_GOOD, "%s\n", result.fails ? "still fails" : "passes");
        cli_print_lines(stdout, "  ", result.text ? result.text : "");
        if (explanation)
            cli_print_explanation(arena, path, explanation);
        (void)fflush(stdout);
    }
    json_decref(explanation);
    return result.fails ? CLI_WRONG : CLI_OK;
}

static int run(const CliArguments *arguments) {
    int status = CLI_OK;
    CliPaths paths = cli_expand_directories(arguments, "*.case");
    VV_FOR_EACH (path, paths) {
        VvArena arena = {0};
        status = cli_worse_status(status, replay(&arena, arguments, *path));
        vv_arena_release(&arena);
    }
    return status;
}

const CliCommand cli_replay_command = {
    .name = "replay",
    .operands = "CASE...",
    .most_files = CLI_ANY_NUMBER,
    .summary = "Run saved reproducers",
    .description =
        "A CASE is a reproducer, or a directory with *.case files below it. Each holds its own loop, "
        "options and input. The status is 1 while one still fails, and 0 once all are fixed.",
    .options = (const CliOption *const[]){&explain_option, &cli_json_option, NULL},
    .examples = (const CliExample[]){{"replay vecverify-findings/", "See which of the saved failures remain"},
                                     {"replay --explain found.case", "Go from a failure to its cause"},
                                     {0}},
    .run = run,
};
