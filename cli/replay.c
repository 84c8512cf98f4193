// vecverify replay
#include "oracle/check/replay.h"
#include "cli/explain.h"
#include "cli/foreign.h"
#include "cli/options.h"
#include "cli/record.h"
#include "cli/terminal.h"

static const CliOption explain_option = {
    .name = "explain",
    .help = "Also show the two runs side by side, the line of the program that goes wrong, and the ranges "
            "and lane types that the optimizer inferred."};

// With no AFTER, all there is to explain is what the optimizer wrote.
static void print_what_it_wrote(const VvReproducer *reproducer) {
    if (reproducer->output) {
        cli_print_lines(stdout, "  ", "its output:");
        cli_print_lines(stdout, "    ", reproducer->output);
    }
    if (reproducer->errors) {
        cli_print_lines(stdout, "  ", "its standard error:");
        cli_print_lines(stdout, "    ", reproducer->errors);
    }
}

static int replay(VvArena *arena, const CliArguments *arguments, const VvOptimizer *optimizer,
                  const char *path) {
    VvReplay result = vv_replay(arena, optimizer, path);
    if (result.error) {
        cli_print_lines(stderr, "", result.error);
        return CLI_BAD_INPUT;
    }
    bool lacks_after = vv_lacks_after(result.reproducer);
    if (lacks_after && !vv_is_foreign(optimizer))
        result.text = vv_arena_printf(
            arena, "%s\nthat is as it was saved; to try again, give --optimizer CMD", result.text);
    // If a foreign optimizer now passes, the case has only its former answer.
    bool explains = cli_value(arguments, &explain_option) && (result.fails || !vv_is_foreign(optimizer));
    json_t *explanation = explains && !lacks_after ? cli_explain(arena, &result) : NULL;
    if (cli_value(arguments, &cli_json_option)) {
        cli_print_json(json_pack("{s:o, s:b, s:o, s:O*}", "file", cli_json_text(path), "fails", result.fails,
                                 "detail", cli_json_text(result.text), "explanation", explanation));
    } else {
        cli_print(stdout, CLI_BOLD, "%s: ", path);
        cli_print(stdout, result.fails ? CLI_BAD : CLI_GOOD, "%s\n", result.fails ? "still fails" : "passes");
        cli_print_lines(stdout, "  ", result.text ? result.text : "");
        if (explanation)
            cli_print_explanation(arena, path, explanation);
        else if (explains)
            print_what_it_wrote(result.reproducer);
        (void)fflush(stdout);
    }
    json_decref(explanation);
    return result.fails ? CLI_WRONG : CLI_OK;
}

static int run(const CliArguments *arguments) {
    int status = CLI_OK;
    const VvOptimizer *optimizer = cli_optimizer(arguments);
    CliPaths paths = cli_expand_directories(arguments, "*.case");
    VV_FOR_EACH (path, paths) {
        VvArena arena = {0};
        status = cli_worse_status(status, replay(&arena, arguments, optimizer, *path));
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
        "options and input. The status is 1 while one still fails, and 0 once all are fixed. With "
        "--optimizer, each loop goes to CMD, and its new answer is judged in place of the saved one.",
    .options = (const CliOption *const[]){&explain_option, &cli_json_option, CLI_FOREIGN_OPTIONS, NULL},
    .examples =
        (const CliExample[]){{"replay vecverify-findings/", "See which of the saved failures remain"},
                             {"replay --explain found.case", "Go from a failure to its cause"},
                             {"replay --optimizer ./my-opt findings/", "See whether your optimizer is fixed"},
                             {0}},
    .run = run,
};
