// vecverify hunt
#include "hunt/hunt.h"
#include "cli/options.h"
#include "cli/record.h"
#include "cli/stop.h"
#include "cli/terminal.h"
#include "oracle/support/files.h"
#include "oracle/support/process.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum { DEFAULT_SECONDS = 120 };
// Between two lines of progress where standard error is no terminal. The gap doubles from the first.
static const double FIRST_PROGRESS_SECONDS = 10;
static const double LONGEST_PROGRESS_SECONDS = 600;

static const CliOption seconds_option = {
    .name = "seconds", .kind = CLI_SECONDS, .help = "Stop after this long. Default: 120."};
static const CliOption programs_option = {
    .name = "programs", .kind = CLI_COUNT, .help = "Stop after generating N programs."};
static const CliOption pypy_option = {.name = "pypy",
                                      .kind = CLI_PATH,
                                      .placeholder = "PATH",
                                      .help = "Hunt in this build of PyPy 3. Default: pypy3, from $PATH."};

typedef struct Display {
    FILE *findings;
    bool is_on_terminal;
    double next_progress_seconds;
} Display;

static uint32_t count_findings(const VvHuntTally *tally, bool are_programs) {
    uint32_t count = 0;
    VV_FOR_EACH (finding, tally->findings)
        count += finding->record.is_program == are_programs;
    return count;
}

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

static void print_tally(FILE *out, const VvHuntTally *tally) {
    const VvHuntCounts *counts = &tally->counts;
    uint32_t causes = count_findings(tally, true);
    uint32_t cases = count_findings(tally, false);
    (void)fprintf(
        out, "%" PRIu64 " program%s in %.1f s, %" PRIu64 " vectorized, %" PRIu64 " wrong: ", counts->programs,
        plural(counts->programs), tally->seconds, counts->vectorized, counts->wrong);
    cli_print(out, causes + cases ? CLI_BAD : CLI_GOOD, "%u cause%s and %u case%s", causes, plural(causes),
              cases, plural(cases));
}

static void clear_progress(const Display *display) {
    if (display->is_on_terminal)
        (void)fputs("\r\033[K", stderr);
}

static void on_progress(void *context, const VvHuntTally *tally) {
    Display *display = context;
    if (!display->is_on_terminal && tally->seconds < display->next_progress_seconds)
        return;
    clear_progress(display);
    print_tally(stderr, tally);
    if (!display->is_on_terminal)
        (void)fputc('\n', stderr);
    display->next_progress_seconds += VV_MIN(display->next_progress_seconds, LONGEST_PROGRESS_SECONDS);
}

static void print_heading(FILE *out, const VvSavedFinding *finding) {
    cli_print(out, CLI_BOLD, "%s: ", finding->path ? finding->path : "unsaved");
    cli_print(out, finding->record.is_program ? CLI_BAD : CLI_WARN, "%s\n", finding->record.title);
}

// A case may yet give way to a program, so those are listed at the end. A finding that cannot be saved is
// printed, so that it is not lost.
static void on_finding(void *context, const VvSavedFinding *finding, const char *text, const char *error) {
    const Display *display = context;
    clear_progress(display);
    if (finding->record.is_program) {
        print_heading(display->findings, finding);
        cli_print(display->findings, CLI_PLAIN, "  it %s\n", finding->record.actual);
        cli_print(display->findings, CLI_PLAIN, "  it should print: %s\n", finding->record.expected);
        (void)fflush(display->findings);
    }
    if (error)
        cli_print_lines(stderr, "", text);
}

static void print_summary(const VvHuntTally *tally, const VvHunt *hunt) {
    VV_FOR_EACH (finding, tally->findings)
        if (!finding->record.is_program)
            print_heading(stdout, finding);
    print_tally(stdout, tally);
    cli_print(stdout, CLI_PLAIN, " (seed %" PRIu64 ", %s)\n", hunt->seed, hunt->pypy.version);
    if (tally->counts.lost)
        (void)printf("  %" PRIu64 " of the programs ended their worker, which is a bug in vecverify\n",
                     tally->counts.lost);
}

static void set_text(json_t *object, const char *key, const char *text) {
    json_object_set_new(object, key, cli_json_text(text && *text ? text : NULL));
}

static json_t *finding_as_json(const VvSavedFinding *finding) {
    const VvHuntRecord *record = &finding->record;
    json_t *object = json_object();
    set_text(object, "cause", record->cause);
    set_text(object, "kind", record->is_program ? "program" : "case");
    set_text(object, "file", finding->path);
    set_text(object, "title", record->title);
    set_text(object, "actual", record->actual);
    set_text(object, "expected", record->expected);
    json_object_set_new(object, "line", record->line ? json_integer(record->line) : json_null());
    set_text(object, "at_fault", record->at_fault);
    cli_set_count(object, "program", record->program);
    json_object_set_new(object, "seconds", json_real(finding->seconds));
    return object;
}

static void print_json_summary(const VvHuntTally *tally, const VvHunt *hunt) {
    const VvHuntCounts *counts = &tally->counts;
    json_t *summary = json_object();
    cli_set_count(summary, "programs", counts->programs);
    cli_set_count(summary, "invalid", counts->invalid);
    cli_set_count(summary, "vectorized", counts->vectorized);
    cli_set_count(summary, "proved", counts->proved);
    cli_set_count(summary, "refuted", counts->refuted);
    cli_set_count(summary, "translated", counts->translated);
    cli_set_count(summary, "shown", counts->shown);
    cli_set_count(summary, "wrong", counts->wrong);
    cli_set_count(summary, "lost", counts->lost);
    cli_set_count(summary, "causes", count_findings(tally, true));
    cli_set_count(summary, "cases", count_findings(tally, false));
    json_object_set_new(summary, "seconds", json_real(tally->seconds));
    cli_set_count(summary, "seed", hunt->seed);
    cli_set_count(summary, "jobs", hunt->jobs);
    set_text(summary, "pypy", hunt->pypy.version);
    json_t *findings = json_array();
    VV_FOR_EACH (finding, tally->findings)
        json_array_append_new(findings, finding_as_json(finding));
    json_object_set_new(summary, "findings", findings);
    cli_print_json(summary);
}

// Returns false after printing why there can be no hunt.
static bool prepare(const CliArguments *arguments, VvHunt *hunt) {
    const char *problem = vv_examine_pypy(arguments->arena, &hunt->pypy);
    if (problem) {
        bool needs_hint = !cli_value(arguments, &pypy_option) && !*hunt->stop;
        cli_error("%s%s", problem, needs_hint ? ". Install PyPy 3, or name one with --pypy" : "");
        return false;
    }
    if (!vv_make_directories(arguments->arena, hunt->out_dir) || access(hunt->out_dir, W_OK | X_OK) != 0) {
        cli_error("cannot save findings in %s: %s", hunt->out_dir, vv_error_text(errno));
        return false;
    }
    return true;
}

static int run(const CliArguments *arguments) {
    bool as_json = cli_value(arguments, &cli_json_option);
    Display display = {.findings = as_json ? stderr : stdout,
                       .is_on_terminal = isatty(STDERR_FILENO),
                       .next_progress_seconds = FIRST_PROGRESS_SECONDS};
    volatile sig_atomic_t *stop = cli_catch_stop_signals();
    VvHunt hunt = {
        .pypy = {.command = cli_text(arguments, &pypy_option, "pypy3"), .halt = stop},
        .seed = cli_seed_or_new(arguments),
        .seconds = cli_seconds(arguments, &seconds_option, DEFAULT_SECONDS),
        .most_programs = (uint64_t)cli_number(arguments, &programs_option, 0),
        .jobs = cli_job_count(arguments),
        .out_dir = cli_out_dir(arguments),
        .stop = stop,
        .context = &display,
        .on_progress = on_progress,
        .on_finding = on_finding,
    };
    if (!prepare(arguments, &hunt))
        return CLI_BAD_INPUT;
    VvHuntTally tally = vv_run_hunt(arguments->arena, &hunt);
    clear_progress(&display);
    if (as_json)
        print_json_summary(&tally, &hunt);
    else
        print_summary(&tally, &hunt);
    if (tally.interruption)
        cli_error("the hunt ended early: %s", tally.interruption);
    return cli_worse_status(tally.findings.count ? CLI_WRONG : CLI_OK,
                            tally.interruption ? CLI_BAD_INPUT : CLI_OK);
}

const CliCommand cli_hunt_command = {
    .name = "hunt",
    .operands = "",
    .summary = "Find short Python programs that PyPy's vectorizer gets wrong",
    .description = "Generates loops, runs them with the vectorizer and with no JIT, and judges the logs. "
                   "Each cause gets one reduced program, DIR/CAUSE.py, which is ready for a bug report. A "
                   "wrong trace that no program shows is saved as DIR/CAUSE.case. Either makes the status 1. "
                   "Ctrl-C keeps what was found. Without --seed, the seed is new each time, and is printed.",
    .options =
        (const CliOption *const[]){&seconds_option, &cli_seed_option, &cli_out_option, &cli_jobs_option,
                                   &programs_option, &pypy_option, &cli_json_option, NULL},
    .examples =
        (const CliExample[]){{"hunt --seconds 120 --out bugs", "Two minutes in the installed pypy3"},
                             {"hunt --seconds 28800 --jobs 0 --pypy ./pypy3-c", "A night in your own build"},
                             {0}},
    .run = run,
};
