#include "cli/report.h"

#include "cli/junit.h"
#include "cli/options.h"
#include "cli/summary.h"
#include "cli/terminal.h"

#include <ctype.h>
#include <inttypes.h>
#include <unistd.h>

struct CliReport {
    bool as_json;
    CliJunit *junit;     // NULL unless it was asked for
    CliSummary *summary; // the same
    int status;
    uint64_t loops;
    uint64_t vectorized;
    uint64_t by_verdict[VV_UNSUPPORTED + 1];
    uint64_t wrong;
    uint64_t unproved_code; // of loops that are proved
    uint64_t unconfirmed;   // proofs with a step that Z3 did not confirm
    uint64_t errors;
    double started;
    double last_progress;
    bool progress_is_shown; // on the terminal's current line
};

CliReport *cli_open_report(const CliArguments *arguments) {
    CliReport *report = VV_NEW(arguments->arena, CliReport, 1);
    const char *junit_path = cli_text(arguments, &cli_junit_option, NULL);
    report->as_json = cli_value(arguments, &cli_json_option);
    report->junit = junit_path ? cli_open_junit(arguments->arena, junit_path) : NULL;
    report->summary = cli_value(arguments, &cli_summary_option) ? cli_open_summary(arguments->arena) : NULL;
    report->started = report->last_progress = vv_seconds();
    return report;
}

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

static void hide_progress(CliReport *report) {
    if (report->progress_is_shown)
        (void)fputs("\r\033[K", stderr);
    report->progress_is_shown = false;
}

void cli_show_progress(CliReport *report) {
    bool is_terminal = isatty(STDERR_FILENO);
    double now = vv_seconds();
    if (now - report->started < 1 || now - report->last_progress < (is_terminal ? 0.25 : 60))
        return;
    hide_progress(report);
    (void)fprintf(stderr, "vecverify: %" PRIu64 " loop%s done after %.0f s%s", report->loops,
                  plural(report->loops), now - report->started, is_terminal ? "" : "\n");
    report->last_progress = now;
    report->progress_is_shown = is_terminal;
}

static CliStyle style_of(VvVerdict verdict) {
    if (verdict == VV_PROVED)
        return CLI_GOOD;
    return verdict == VV_REFUTED ? CLI_BAD : CLI_WARN;
}

void cli_print_heading(FILE *out, const json_t *record) {
    VvVerdict verdict = cli_verdict_at(record, "verdict");
    const char *reason = cli_text_at(record, "reason");
    cli_print(out, CLI_BOLD, "%s:%" PRId64 ":", cli_text_at(record, "file"), cli_number_at(record, "line"));
    if (cli_text_at(record, "location"))
        cli_print(out, CLI_DIM, " %s:", cli_text_at(record, "location"));
    if (json_is_true(json_object_get(record, "vectorized"))) {
        cli_print(out, CLI_GOOD, " vectorized");
        cli_print(out, CLI_PLAIN, ", %" PRId64 " iterations a step", cli_number_at(record, "lanes"));
    } else if (reason) {
        cli_print(out, CLI_PLAIN, " %s (%s)", verdict == VV_UNSUPPORTED ? "left alone" : "not vectorized",
                  reason);
    }
    (void)fputc('\n', out);
}

static void print_confirmation(FILE *out, const json_t *object) {
    VvArena arena = {0};
    VvConfirmation confirmation = {.was_tried = true,
                                   .steps = (uint64_t)cli_number_at(object, "steps"),
                                   .confirmed = (uint64_t)cli_number_at(object, "confirmed"),
                                   .limit = cli_text_at(object, "limit")};
    cli_print(out, CLI_PLAIN, "; ");
    cli_print(out, vv_is_confirmed(&confirmation) ? CLI_GOOD : CLI_WARN, "%s",
              vv_confirmation_text(&arena, &confirmation));
    vv_arena_release(&arena);
}

// The record's confirmation, unless there is none or it has undone the proof.
static const json_t *confirmation_of(const json_t *record) {
    const json_t *object = json_object_get(record, "confirmation");
    return json_is_false(json_object_get(object, "refuted")) ? object : NULL;
}

static void print_verdicts(FILE *out, const json_t *record) {
    VvVerdict verdict = cli_verdict_at(record, "verdict");
    VvVerdict machine_verdict = cli_verdict_at(record, "machine_verdict");
    const json_t *assumptions = json_object_get(record, "assumptions");
    cli_print(out, style_of(verdict), "  %s", vv_verdict_name(verdict));
    if (verdict == VV_PROVED)
        cli_print(out, CLI_PLAIN, " for all inputs and trip counts");
    for (size_t k = 0; k < json_array_size(assumptions); k++)
        cli_print(out, CLI_PLAIN, "%s%s", k ? ", " : ", assuming ",
                  json_string_value(json_array_get(assumptions, k)));
    // It follows the last verdict that has a proof.
    const json_t *confirmation = confirmation_of(record);
    if (confirmation && machine_verdict != VV_PROVED)
        print_confirmation(out, confirmation);
    if (machine_verdict) {
        cli_print(out, CLI_PLAIN, "; machine code ");
        cli_print(out, style_of(machine_verdict), "%s", vv_verdict_name(machine_verdict));
    }
    if (confirmation && machine_verdict == VV_PROVED)
        print_confirmation(out, confirmation);
}

static void print_runs(FILE *out, const json_t *record) {
    int64_t emulated = cli_number_at(record, "emulated_runs");
    int64_t runs = cli_number_at(record, "runs") + emulated;
    int64_t mismatches = cli_number_at(record, "mismatches");
    const char *name = cli_text_at(record, "isa");
    char isa[16] = {0};
    for (size_t k = 0; name && name[k] && k + 1 < sizeof isa; k++)
        isa[k] = (char)toupper(name[k]);
    if (!name)
        runs = mismatches = 0; // they were not of machine code
    const char *how = emulated ? "emulated runs of" : "runs as";
    if (mismatches)
        cli_print(out, CLI_BAD, "; %" PRId64 " of %" PRId64 " %s %s code differ from the interpreter",
                  mismatches, runs, how, isa);
    else if (runs)
        cli_print(out, CLI_PLAIN, "; %" PRId64 " %s %s code match the interpreter", runs, how, isa);
    if (runs && json_is_true(json_object_get(record, "vectorized")))
        cli_print(out, cli_number_at(record, "vector_steps") ? CLI_PLAIN : CLI_WARN,
                  " (%" PRId64 " vector steps)", cli_number_at(record, "vector_steps"));
    (void)fputc('\n', out);
}

static void print_replay_command(FILE *out, const char *path) {
    VvArena arena = {0};
    cli_print(out, CLI_PLAIN, "  to see it again: vecverify replay %s\n", cli_shell_word(&arena, path));
    vv_arena_release(&arena);
}

void cli_print_notes(FILE *out, const json_t *record) {
    const json_t *notes = json_object_get(record, "notes");
    for (size_t k = 0; k < json_array_size(notes); k++)
        cli_print_lines(out, "  ", json_string_value(json_array_get(notes, k)));
}

void cli_print_record(FILE *out, const json_t *record) {
    const char *detail = cli_text_at(record, "detail");
    const char *difference = cli_text_at(record, "difference");
    VvVerdict verdict = cli_verdict_at(record, "verdict");
    cli_print_heading(out, record);
    // Where the optimizer left the loop alone, the heading has the cause.
    if (verdict && !(verdict == VV_UNSUPPORTED && cli_text_at(record, "isa"))) {
        print_verdicts(out, record);
        print_runs(out, record);
        cli_print_lines(out, "  ", detail ? detail : "");
        if (cli_text_at(record, "machine_detail"))
            cli_print_lines(out, "  machine code: ", cli_text_at(record, "machine_detail"));
    }
    if (difference && !json_equal(json_object_get(record, "difference"), json_object_get(record, "detail")))
        cli_print_lines(out, "  ", difference);
    cli_print_notes(out, record);
    if (cli_text_at(record, "same_as"))
        cli_print(out, CLI_DIM, "  these are the results of the identical loop at %s\n",
                  cli_text_at(record, "same_as"));
    if (cli_text_at(record, "reproducer"))
        print_replay_command(out, cli_text_at(record, "reproducer"));
}

void cli_report_record(CliReport *report, json_t *record) {
    VvVerdict verdict = cli_verdict_at(record, "verdict");
    int status = (int)cli_number_at(record, "status");
    report->status = cli_worse_status(report->status, status);
    report->loops++;
    report->vectorized += json_is_true(json_object_get(record, "vectorized"));
    report->wrong += status == CLI_WRONG && verdict != VV_REFUTED;
    report->unproved_code += status == CLI_UNDECIDED && verdict == VV_PROVED;
    report->unconfirmed +=
        cli_number_at(confirmation_of(record), "confirmed") < cli_number_at(confirmation_of(record), "steps");
    report->by_verdict[verdict]++;
    hide_progress(report);
    if (report->summary)
        cli_summary_add(report->summary, record);
    if (report->as_json && !report->summary)
        cli_print_json(json_incref(record));
    else if (!report->as_json && (!report->summary || status != CLI_OK))
        cli_print_record(stdout, record);
    (void)fflush(stdout);
    if (report->junit)
        cli_junit_add_record(report->junit, record);
}

void cli_report_unread(CliReport *report, const CliLoop *loop) {
    hide_progress(report);
    if (!loop->loop.diagnostic.message) {
        cli_print(report->as_json ? stderr : stdout, CLI_PLAIN,
                  "%s: no hot loops; PyPy compiled only functions and bridges\n", loop->file);
        return;
    }
    report->status = cli_worse_status(report->status, CLI_BAD_INPUT);
    report->errors++;
    cli_print_diagnostic(loop->file, &loop->loop.diagnostic);
    if (report->junit)
        cli_junit_add_error(report->junit, loop->file, &loop->loop.diagnostic);
}

static void print_totals(const CliReport *report) {
    cli_print(stdout, CLI_BOLD, "%" PRIu64 " loop%s:", report->loops, plural(report->loops));
    cli_print(stdout, CLI_PLAIN, " %" PRIu64 " vectorized", report->vectorized);
    for (VvVerdict k = VV_PROVED; k <= VV_UNSUPPORTED; k++) {
        if (!report->by_verdict[k])
            continue;
        cli_print(stdout, CLI_PLAIN, ", ");
        cli_print(stdout, style_of(k), "%" PRIu64 " %s", report->by_verdict[k], vv_verdict_name(k));
    }
    if (report->unproved_code)
        cli_print(stdout, CLI_WARN, "; %" PRIu64 " with machine code that is not proved",
                  report->unproved_code);
    if (report->unconfirmed)
        cli_print(stdout, CLI_WARN, "; %" PRIu64 " with steps that are not confirmed", report->unconfirmed);
    if (report->wrong)
        cli_print(stdout, CLI_BAD, "; %" PRIu64 " failed", report->wrong);
    if (report->errors)
        cli_print(stdout, CLI_BAD, "; %" PRIu64 " error%s in the input", report->errors,
                  plural(report->errors));
    (void)putchar('\n');
}

int cli_close_report(CliReport *report) {
    hide_progress(report);
    if (report->summary)
        cli_print_summary(report->summary, report->as_json);
    if (!report->as_json && report->loops)
        print_totals(report);
    if (report->junit && !cli_close_junit(report->junit))
        return cli_worse_status(report->status, CLI_BAD_INPUT);
    return report->status;
}
