// vecverify equiv
#include "oracle/equiv/equiv.h"

#include "cli/judge.h"
#include "cli/options.h"
#include "cli/terminal.h"
#include "oracle/support/files.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

static const CliOption assume_option = {.name = "assume",
                                        .kind = CLI_LIST,
                                        .placeholder = "LIST",
                                        .choices = vv_assumption_names,
                                        .help = "Take for granted some of no-alias, no-signals, readable and "
                                                "no-wrap, with commas between; or all. Default: none."};

typedef struct Item {
    VvPair pair;
    const char *after_file;
} Item;

typedef struct Equiv {
    const CliArguments *arguments;
    VvEquivOptions options;
    bool is_done;
    // Of logs:
    CliPaths paths;
    uint32_t next_path;
    FILE *file;
    VvArena arena;
    VvPairReader *reader;
    uint64_t seen;
    uint64_t taken;
} Equiv;

// Reading.

// An AFTER that uses an undefined value is judged. Any other flaw in it is bad input.
static void offer(VvArena *arena, Item item, CliLoop *loop, void **extra) {
    const VvDiagnostic *diagnostic = &item.pair.diagnostic;
    loop->loop = item.pair.before;
    if (diagnostic->message && !diagnostic->is_undefined)
        *loop = (CliLoop){item.after_file, {.diagnostic = *diagnostic, .number = -1}};
    *extra = vv_arena_copy(arena, &item, 1, sizeof item);
}

static bool names_logs(const char *path) {
    struct stat status;
    size_t length = strlen(path);
    return (length >= 4 && strcmp(path + length - 4, ".log") == 0) ||
           (stat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

// A listing that was cut from a log keeps a heading, which would make the reader of loops pass it over.
static bool read_listing(VvArena *arena, const char *path, VvLoop *loop) {
    size_t length = 0;
    struct stat status;
    bool can_reread = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    const char *text = names_logs(path) || !can_reread ? NULL : vv_read_whole_file(arena, path, &length);
    *loop = (VvLoop){.line = 1, .number = -1};
    if (text && strstr(text, "(pre vectorize)"))
        loop->program = vv_parse_program(arena, text, length, &loop->diagnostic);
    return loop->program;
}

static VvLoop only_loop(const CliArguments *arguments, VvArena *arena) {
    VvLoop listing;
    if (read_listing(arena, arguments->files.items[0], &listing))
        return listing;
    CliArguments first = *arguments;
    first.files.count = 1;
    CliLoops *loops = cli_open_loops(&first);
    VvLoop found = {.number = -1};
    uint64_t count = 0;
    for (CliLoop next; cli_next_loop(loops, arena, &next); count++)
        found = found.diagnostic.message ? found : next.loop;
    if (!found.diagnostic.message && (count != 1 || !found.program))
        return (VvLoop){
            .diagnostic = {.message = count > 1
                                          ? "BEFORE holds several loops; choose one with --loop or --line"
                                          : "BEFORE holds no loop"}};
    return found;
}

static bool next_of_files(void *context, VvArena *arena, CliLoop *loop, void **extra) {
    Equiv *equiv = context;
    if (equiv->is_done)
        return false;
    equiv->is_done = true;
    const char *const *files = equiv->arguments->files.items;
    Item item = {.pair = {.before = only_loop(equiv->arguments, arena)}, .after_file = files[1]};
    FILE *file = item.pair.before.program ? cli_open_input(arena, files[1], &item.pair.diagnostic) : NULL;
    if (file) {
        item.pair = vv_read_after(arena, item.pair.before, file);
        cli_close_input(file);
    }
    loop->file = files[0];
    offer(arena, item, loop, extra);
    return true;
}

static bool is_wanted(const CliArguments *arguments, const VvLoop *loop) {
    return (!loop->program && loop->line <= 1) ||
           (cli_number(arguments, &cli_loop_option, loop->number) == loop->number &&
            cli_number(arguments, &cli_line_option, loop->line) == loop->line);
}

// Returns whether the log still needs a word, since it gave nothing.
static bool close_log(Equiv *equiv, CliLoop *loop) {
    cli_close_input(equiv->file);
    equiv->file = NULL;
    vv_arena_release(&equiv->arena);
    if (!equiv->seen) {
        cli_print(stderr, CLI_PLAIN,
                  "%s: PyPy's vectorizer did not try any loop, so there is nothing to judge\n", loop->file);
        cli_print(stderr, CLI_PLAIN, "  that is, if the log was recorded with: " VV_HOW_TO_RECORD_PAIRS "\n");
    }
    loop->loop = (VvLoop){.diagnostic = {.message = "there is no such pair in this log"}, .number = -1};
    return equiv->seen && !equiv->taken;
}

static bool next_of_logs(void *context, VvArena *arena, CliLoop *loop, void **extra) {
    Equiv *equiv = context;
    while (equiv->file || equiv->next_path < equiv->paths.count) {
        if (!equiv->file) {
            *loop = (CliLoop){equiv->paths.items[equiv->next_path++], {.number = -1}};
            equiv->file = cli_open_input(arena, loop->file, &loop->loop.diagnostic);
            if (!equiv->file)
                return true;
            equiv->reader = vv_open_pair_reader(&equiv->arena, equiv->file);
            equiv->seen = equiv->taken = 0;
        }
        Item item = {.after_file = loop->file = equiv->paths.items[equiv->next_path - 1]};
        while (vv_read_pair(equiv->reader, arena, &item.pair)) {
            equiv->seen++;
            if (is_wanted(equiv->arguments, &item.pair.before)) {
                equiv->taken++;
                offer(arena, item, loop, extra);
                return true;
            }
        }
        if (close_log(equiv, loop))
            return true;
    }
    return false;
}

// Recording.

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

static void record_malformed(VvArena *arena, json_t *record, const Item *item) {
    const VvDiagnostic *diagnostic = &item->pair.diagnostic;
    cli_record_report(
        record, &(VvReport){.verdict = "refuted",
                            .detail = vv_arena_printf(arena, "AFTER is malformed: %s", diagnostic->message)});
    json_object_set_new(record, "after_line", json_integer(diagnostic->line));
    cli_add_note(record, vv_diagnostic_message(arena, item->after_file, diagnostic));
}

static void record_refutation(VvArena *arena, json_t *record, const VvEquivReport *result) {
    json_object_set_new(record, "holds_under", result->holds ? names_of(result->holds_under) : json_null());
    json_object_set_new(record, "survives", names_of(result->survives));
    json_object_set_new(record, "after_line", json_integer(result->explanation.line));
    VV_FOR_EACH (line, result->explanation.lines)
        cli_add_note(record, *line);
    unsigned excuses = VV_ALL_ASSUMPTIONS & ~result->survives;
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
    bool is_proved = strcmp(report->verdict, "proved") == 0;
    cli_record_compiled(record, &report->compiled, VV_ISA_SSE41);
    cli_record_report(record, report);
    json_object_set_new(record, "isa", json_null());
    json_object_set_new(record, "status",
                        json_integer(is_proved                ? CLI_OK
                                     : report->counterexample ? CLI_WRONG
                                                              : CLI_UNDECIDED));
    if (result->bound)
        json_object_set_new(record, "bound", json_integer(result->bound));
    if (report->counterexample)
        record_refutation(arena, record, result);
    if (is_proved && result->separated)
        cli_add_note(record,
                     vv_arena_printf(arena, "no-alias takes these inputs for bases: %s", result->separated));
    if (pair->floats_by_text)
        cli_add_note(
            record, "float constants with the same text count as equal: the log rounds them to six decimals");
    if (pair->guesses_addresses)
        cli_add_note(record,
                     "ConstPtrs that are used alike are taken to come in the same order in both listings");
}

static void judge(void *context, VvArena *arena, const CliLoop *loop, void *extra, json_t *record) {
    Equiv *equiv = context;
    const Item *item = extra;
    (void)loop;
    if (item->pair.refusal) {
        record_refusal(record, &item->pair);
    } else if (!item->pair.after) {
        record_malformed(arena, record, item);
    } else {
        // Each worker keeps one solver, with its cache, until its process ends.
        if (!equiv->options.solver)
            equiv->options.solver = vv_solver_new();
        VvEquivReport result = vv_equiv(arena, &item->pair, &equiv->options);
        record_result(arena, record, &item->pair, &result);
    }
}

static int run(const CliArguments *arguments) {
    static const char *const own_keys[] = {"holds_under", "survives", "after_line", "bound", NULL};
    Equiv equiv = {.arguments = arguments,
                   .options = {.assumptions = (unsigned)cli_number(arguments, &assume_option, 0),
                               .timeout_seconds = cli_timeout(arguments),
                               .seed = (uint64_t)cli_number(arguments, &cli_seed_option, 0),
                               .out_dir = cli_out_dir(arguments)}};
    bool is_pair = arguments->files.count == 2 && !names_logs(arguments->files.items[1]);
    if (is_pair && strcmp(arguments->files.items[0], "-") == 0 &&
        strcmp(arguments->files.items[1], "-") == 0) {
        cli_error("only one of BEFORE and AFTER can be standard input");
        return CLI_BAD_INPUT;
    }
    if (!is_pair)
        equiv.paths = cli_expand_directories(arguments, "*.log");
    return cli_judge_loops(arguments, &(CliJudge){.context = &equiv,
                                                  .next = is_pair ? next_of_files : next_of_logs,
                                                  .judge = judge,
                                                  .own_keys = own_keys});
}

const CliCommand cli_equiv_command = {
    .name = "equiv",
    .operands = "BEFORE AFTER | LOG...",
    .least_files = 1,
    .most_files = CLI_ANY_NUMBER,
    .summary = "Judge another vectorizer's output: two trace files, or each pair in a PyPy log",
    .description =
        "Proves that AFTER does what BEFORE does, or shows an input on which they differ and saves a "
        "reproducer. "
        "Record a log with " VV_HOW_TO_RECORD_PAIRS
        ". Two files are a pair unless the second is named *.log; a directory stands for the logs "
        "below it.",
    .options = (const CliOption *const[]){&assume_option, CLI_LOOP_OPTIONS, CLI_JUDGE_OPTIONS,
                                          &cli_out_option, &cli_seed_option, NULL},
    .examples =
        (const CliExample[]){{"equiv --assume all out.log", "Find the faults that no assumption excuses"},
                             {"equiv before.trace after.trace", "Judge one pair"},
                             {0}},
    .run = run,
};
