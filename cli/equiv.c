// vecverify equiv
#include "cli/judge.h"
#include "cli/options.h"
#include "cli/terminal.h"
#include "oracle/check/reproducer.h"

#include <string.h>

typedef struct Equiv {
    VvEquivOptions options;
    const char *out_dir;
} Equiv;

static json_t *names_of(unsigned assumptions) {
    json_t *names = json_array();
    for (unsigned k = 0; k < VV_ASSUMPTION_COUNT; k++)
        if (assumptions >> k & 1)
            json_array_append_new(names, json_string(vv_assumption_names[k]));
    return names;
}

static void record_refusal(json_t *record, const VvPair *pair) {
    json_object_set_new(record, "verdict", json_null());
    json_object_set_new(record, "reason", cli_json_text(pair->refusal));
    json_object_set_new(record, "status", json_integer(CLI_OK));
}

static void record_malformed(VvArena *arena, json_t *record, const CliLoop *loop) {
    const VvDiagnostic *diagnostic = &loop->pair->diagnostic;
    const char *detail = vv_arena_printf(arena, "AFTER is malformed: %s", diagnostic->message);
    cli_record_report(record, &(VvReport){.verdict = VV_REFUTED, .detail = detail}, NULL);
    json_object_set_new(record, "after_line", json_integer(diagnostic->line));
    cli_add_note(record, vv_diagnostic_message(arena, loop->after_file, diagnostic));
}

static void record_refutation(VvArena *arena, json_t *record, const VvEquivReport *result) {
    json_object_set_new(record, "holds_under", result->holds ? names_of(result->holds_under) : json_null());
    json_object_set_new(record, "survives", names_of(result->survives));
    json_object_set_new(record, "after_line", json_integer(result->explanation.line));
    VV_FOR_EACH (line, result->explanation.lines)
        cli_add_note(record, *line);
    unsigned excuses = (VV_ALL_ASSUMPTIONS & ~result->survives) | (result->breaks_rpython ? VV_RPYTHON : 0);
    cli_add_note(record, excuses ? vv_arena_printf(arena, "this input is ruled out by assuming %s",
                                                   vv_assumptions_text(arena, excuses))
                                 : "no assumption rules this input out");
    VV_FOR_EACH (line, result->other_faults)
        cli_add_note(record, *line);
    if (result->holds)
        cli_add_note(record, vv_arena_printf(arena, "the pair is proved if you assume %s",
                                             vv_assumptions_text(arena, result->holds_under)));
    if (result->report.save_error)
        cli_add_note(record, result->report.save_error);
}

static void record_result(VvArena *arena, json_t *record, const VvPair *pair, const VvEquivReport *result) {
    const VvReport *report = &result->report;
    bool is_proved = report->verdict == VV_PROVED;
    cli_record_report(record, report, NULL);
    // Here only a refutation, of the pair or of a step, is status 1, and `unsupported` settles nothing.
    if (report->verdict != VV_REFUTED && !report->confirmation.refuted && !report->confirmation.export_error)
        json_object_set_new(record, "status", json_integer(is_proved ? CLI_OK : CLI_UNDECIDED));
    if (report->verdict == VV_BOUNDED)
        json_object_set_new(record, "bound", json_integer(result->bound));
    if (report->counterexample)
        record_refutation(arena, record, result);
    if (is_proved && result->separated)
        cli_add_note(record,
                     vv_arena_printf(arena, "no-alias takes these inputs for bases: %s", result->separated));
    if (result->unobserved) {
        json_object_set_new(record, "unobserved", cli_json_text(result->unobserved));
        cli_add_note(record,
                     vv_arena_printf(arena,
                                     "a carried value differs, but nothing reads it: after one pass, %s. "
                                     "To compare such values too, use --once",
                                     result->unobserved));
    }
    if (pair->floats_by_text)
        cli_add_note(
            record, "float constants with the same text count as equal: the log rounds them to six decimals");
    if (pair->guesses_addresses)
        cli_add_note(record,
                     "ConstPtrs that are used alike are taken to come in the same order in both listings");
}

static void judge(void *context, VvArena *arena, const CliLoop *loop, json_t *record) {
    Equiv *equiv = context;
    if (loop->pair->refusal) {
        record_refusal(record, loop->pair);
    } else if (!loop->pair->after) {
        record_malformed(arena, record, loop);
    } else {
        // Each worker keeps one solver, with its cache, until its process ends.
        if (!equiv->options.solver)
            equiv->options.solver = vv_solver_new();
        VvEquivReport result = vv_check_pair(arena, loop->pair, &equiv->options, equiv->out_dir);
        record_result(arena, record, loop->pair, &result);
    }
}

static int run(const CliArguments *arguments) {
    static const char *const own_keys[] = {"holds_under", "survives",   "after_line",
                                           "bound",       "unobserved", NULL};
    Equiv equiv = {.out_dir = cli_out_dir(arguments),
                   .options = {.assumptions = (unsigned)cli_number(arguments, &cli_assume_option, 0),
                               .reassociate = cli_value(arguments, &cli_reassociate_option),
                               .timeout_seconds = cli_timeout(arguments),
                               .seed = (uint64_t)cli_number(arguments, &cli_seed_option, 0)}};
    const char *const *files = arguments->files.items;
    if (arguments->files.count == 2 && strcmp(files[0], "-") == 0 && strcmp(files[1], "-") == 0) {
        cli_error("only one of BEFORE and AFTER can be standard input");
        return CLI_BAD_INPUT;
    }
    CliLoops *pairs = cli_open_pairs(arguments);
    equiv.options.confirmer = cli_new_confirmer(arguments);
    int status = cli_judge_loops(
        arguments, &(CliJudge){.context = &equiv, .loops = pairs, .judge = judge, .own_keys = own_keys});
    vv_confirmer_free(equiv.options.confirmer);
    return status;
}

const CliCommand cli_equiv_command = {
    .name = "equiv",
    .operands = "BEFORE AFTER | LOG...",
    .most_files = CLI_ANY_NUMBER,
    .summary = "Judge another optimizer's output: two trace files, or each pair in a PyPy log",
    .description =
        "Proves that AFTER does what BEFORE does, or shows an input on which they differ and saves a "
        "reproducer. Record a log with " VV_HOW_TO_RECORD_PAIRS
        ". Two files are a pair unless the second is named *.log; a directory stands for the logs "
        "below it.",
    .options = (const CliOption *const[]){&cli_assume_option, &cli_once_option, &cli_reassociate_option,
                                          CLI_LOOP_OPTIONS, CLI_JUDGE_OPTIONS, CLI_CONFIRM_OPTIONS,
                                          &cli_out_option, &cli_seed_option, NULL},
    .examples =
        (const CliExample[]){{"equiv --assume all out.log", "Find the faults that no assumption excuses"},
                             {"equiv before.trace after.trace", "Judge one pair"},
                             {"equiv --once --assume rpython ops.trace expected.trace",
                              "Judge a test of PyPy's scalar optimizer"},
                             {0}},
    .run = run,
};
