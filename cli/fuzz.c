// vecverify fuzz and vecverify reduce
#include "cli/foreign.h"
#include "cli/options.h"
#include "cli/record.h"
#include "cli/stop.h"
#include "cli/terminal.h"
#include "fuzz/campaign/campaign.h"
#include "fuzz/generate/draft.h"
#include "fuzz/generate/generate.h"
#include "fuzz/reduce/reduce.h"
#include "fuzz/soundness/round_trip.h"
#include "oracle/check/options.h"
#include "oracle/check/replay.h"
#include "oracle/support/files.h"
#include "oracle/support/process.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { DEFAULT_FUZZ_SECONDS = 60, DEFAULT_REDUCE_SECONDS = 8 };

static const char *const judge_names[] = {
    [VV_JUDGES_BOTH] = "both",     [VV_JUDGES_RUNS] = "runs",   [VV_JUDGES_PROOFS] = "proofs",
    [VV_JUDGES_MUTANTS] = "baits", [VV_JUDGES_STEPS] = "steps", NULL};

static const CliOption seconds_option = {
    .name = "seconds",
    .kind = CLI_SECONDS,
    .help = "Stop after this long. Default: 60, or 8 for reduce without --optimizer."};
static const CliOption judges_option = {
    .name = "judges",
    .kind = CLI_CHOICE,
    .choices = judge_names,
    .help = "Run every loop and prove some, which is the default; or only run; or only prove; or test the "
            "prover with mutated programs; or prove every loop and confirm every proof, where the others "
            "confirm a sample."};
static const CliOption isa_option = {
    .name = "isa",
    .kind = CLI_CHOICE,
    .choices = vv_isa_names,
    .help = "Compile every loop for this instruction set. Default: one at random for each loop, and for a "
            "loop that is run, one that this processor has."};
static const CliOption traces_option = {.name = "traces", .kind = CLI_COUNT, .help = "Stop after N loops."};
static const CliOption max_failures_option = {
    .name = "max-failures", .kind = CLI_COUNT, .help = "Stop after N distinct failures."};
static const CliOption no_reduce_option = {.name = "no-reduce",
                                           .help = "Save failing loops as they were generated."};
static const CliOption undecided_option = {
    .name = "fail-undecided",
    .help = "Count a loop that the prover cannot decide as a failure, and reduce it."};

static void print_finding(FILE *out, const VvReproducer *finding, const char *path) {
    cli_print(out, CLI_BOLD, "%s: ", path);
    cli_print(out, CLI_BAD, "%s", vv_failure_name(&finding->failure));
    cli_print(out, CLI_PLAIN, " (%s), %u operations\n",
              finding->pass ? finding->pass : vv_stage_names[finding->failure.stage],
              vv_count_operations(finding->source));
    cli_print_lines(out, "  ", finding->failure.text);
    if (finding->is_flaky)
        cli_print_lines(out, "  ", "the optimizer does not always fail on this loop");
    (void)fflush(out);
}

static void print_tally(FILE *out, const VvTally *tally) {
    const VvCounts *loops = &tally->loops;
    (void)fprintf(out,
                  "%" PRIu64 " traces in %.1f s, %" PRIu64 " vectorized, %" PRIu64 " proved, %" PRIu64
                  " undecided, ",
                  loops->traces, tally->seconds, loops->vectorized, loops->proved, loops->undecided);
    cli_print(out, tally->failures ? CLI_BAD : CLI_GOOD, "%" PRIu64 " failure%s", tally->failures,
              tally->failures == 1 ? "" : "s");
}

static void clear_progress(void) {
    if (isatty(STDERR_FILENO))
        (void)fputs("\r\033[K", stderr);
}

static void on_progress(void *context, const VvTally *tally) {
    (void)context;
    clear_progress();
    print_tally(stderr, tally);
}

// A finding that cannot be saved is printed, so that it is not lost.
static void on_finding(void *out, const VvReproducer *finding, const char *path, const char *error) {
    clear_progress();
    print_finding(out, finding, path ? path : "unsaved");
    if (path)
        return;
    VvArena arena = {0};
    cli_error("%s", error);
    cli_print_lines(stderr, "", vv_reproducer_text(&arena, finding));
    vv_arena_release(&arena);
}

static void print_summary(const VvTally *tally, const VvCampaign *campaign) {
    const VvCounts *loops = &tally->loops;
    print_tally(stdout, tally);
    if (tally->duplicates)
        (void)printf(" and %" PRIu64 " more like them", tally->duplicates);
    (void)printf(" (seed %" PRIu64 ")\n", campaign->seed);
    if (loops->declined || loops->unchanged)
        (void)printf("  the optimizer declined %" PRIu64 " and left %" PRIu64 " as they were\n",
                     loops->declined, loops->unchanged);
    if (loops->unsupported)
        cli_print(stdout, CLI_PLAIN, "  equiv cannot judge %" PRIu64 ", the last because %s\n",
                  loops->unsupported, tally->remarks.unsupported);
    if (loops->confirmed || loops->unconfirmed)
        (void)printf("  confirmed by Z3: %" PRIu64 " of the %" PRIu64 " proofs that were put to it\n",
                     loops->confirmed, loops->confirmed + loops->unconfirmed);
    if (loops->slow)
        (void)printf("  slow proofs: %" PRIu64 " set aside, %" PRIu64 " still waiting for more time\n",
                     loops->slow, loops->waiting);
}

static void print_json_summary(const VvTally *tally, const VvCampaign *campaign) {
    json_t *summary = json_object();
    cli_set_count(summary, "traces", tally->loops.traces);
    cli_set_count(summary, "vectorized", tally->loops.vectorized);
    cli_set_count(summary, "proved", tally->loops.proved);
    cli_set_count(summary, "undecided", tally->loops.undecided);
    cli_set_count(summary, "failures", tally->failures);
    json_object_set_new(summary, "seconds", json_real(tally->seconds));
    cli_set_count(summary, "duplicates", tally->duplicates);
    json_object_set_new(summary, "first_failure_seconds",
                        tally->failures ? json_real(tally->first_failure_seconds) : json_null());
    cli_set_count(summary, "seed", campaign->seed);
    cli_set_count(summary, "jobs", campaign->jobs);
    cli_set_count(summary, "slow", tally->loops.slow);
    cli_set_count(summary, "waiting", tally->loops.waiting);
    cli_set_count(summary, "confirmed", tally->loops.confirmed);
    cli_set_count(summary, "unconfirmed", tally->loops.unconfirmed);
    if (vv_is_foreign(campaign->optimizer)) {
        cli_set_count(summary, "declined", tally->loops.declined);
        cli_set_count(summary, "unchanged", tally->loops.unchanged);
        cli_set_count(summary, "unsupported", tally->loops.unsupported);
    }
    cli_print_json(summary);
}

// A campaign with no failure would else look like good news.
static void warn_if_nothing_was_judged(const VvTally *tally) {
    const VvCounts *loops = &tally->loops;
    uint64_t unjudged = loops->declined + loops->unsupported;
    if (unjudged == 0 || unjudged < loops->traces)
        return;
    const char *remark = loops->unsupported ? tally->remarks.unsupported : tally->remarks.declined;
    cli_print(stderr, CLI_WARN, "vecverify: warning: nothing was tested, since %s%s%s\n",
              loops->unsupported ? "equiv cannot judge any AFTER" : "the optimizer declined every loop",
              *remark ? ": " : "", remark);
}

// Returns false after printing what is wrong.
static bool options_agree(const VvCampaign *campaign) {
    bool tests_prover = campaign->judges == VV_JUDGES_MUTANTS || campaign->judges == VV_JUDGES_STEPS;
    if (vv_is_foreign(campaign->optimizer) && tests_prover)
        cli_error("--judges %s tests the prover, so it cannot go with --optimizer",
                  judge_names[campaign->judges]);
    else if (vv_is_foreign(campaign->optimizer) && campaign->undecided_fails)
        cli_error("--fail-undecided tests the prover, so it cannot go with --optimizer");
    else if (vv_is_foreign(campaign->optimizer) && campaign->has_isa)
        cli_error("--isa is for the built-in optimizer, so it cannot go with --optimizer");
    else if (campaign->skips_confirmation && campaign->judges == VV_JUDGES_STEPS)
        cli_error("--judges steps confirms every proof, so it cannot go with --no-confirm");
    else
        return true;
    return false;
}

static int run_fuzz(const CliArguments *arguments) {
    bool as_json = cli_value(arguments, &cli_json_option);
    const VvOptimizer *optimizer = cli_optimizer(arguments);
    VvCampaign campaign = {
        .optimizer = optimizer,
        .rules = cli_foreign_rules(arguments, (VvPairRules){0}),
        .seconds = cli_seconds(arguments, &seconds_option, DEFAULT_FUZZ_SECONDS),
        .seed = cli_seed_or_new(arguments),
        .jobs = cli_job_count(arguments),
        .max_traces = (uint64_t)cli_number(arguments, &traces_option, 0),
        .max_failures = (uint64_t)cli_number(arguments, &max_failures_option, 0),
        .judges = (VvJudges)cli_number(arguments, &judges_option, VV_JUDGES_BOTH),
        .has_isa = cli_value(arguments, &isa_option),
        .isa = (VvIsa)cli_number(arguments, &isa_option, 0),
        .undecided_fails = cli_value(arguments, &undecided_option),
        .skips_reduction = cli_value(arguments, &no_reduce_option),
        .skips_confirmation = cli_value(arguments, &cli_no_confirm_option),
        .out_dir = cli_out_dir(arguments),
        .stop = cli_catch_stop_signals(),
        .context = as_json ? stderr : stdout,
        .on_progress = isatty(STDERR_FILENO) ? on_progress : NULL,
        .on_finding = on_finding,
    };
    if (!options_agree(&campaign))
        return CLI_BAD_INPUT;
    if (!vv_make_directories(arguments->arena, campaign.out_dir) || access(campaign.out_dir, W_OK) != 0) {
        cli_error("cannot save reproducers in %s: %s", campaign.out_dir, vv_error_text(errno));
        return CLI_BAD_INPUT;
    }
    if (!vv_is_foreign(optimizer))
        cli_need_runner(VV_ISA_SSE41);
    VvTally tally = vv_run_campaign(&campaign);
    clear_progress();
    if (as_json)
        print_json_summary(&tally, &campaign);
    else
        print_summary(&tally, &campaign);
    warn_if_nothing_was_judged(&tally);
    if (tally.interruption[0])
        cli_error("the campaign ended early: %s", tally.interruption);
    return cli_worse_status(tally.failures ? CLI_WRONG : CLI_OK,
                            tally.interruption[0] ? CLI_BAD_INPUT : CLI_OK);
}

static int write_result(const char *path, const void *bytes, size_t size) {
    if (path && strcmp(path, "-") != 0)
        return cli_write_file(path, bytes, size) ? CLI_OK : CLI_BAD_INPUT;
    (void)fwrite(bytes, 1, size, stdout);
    return CLI_OK;
}

static int reduce_loop(const CliArguments *arguments, const char *path, VvBytes file, const char *out,
                       VvReduceOptions options) {
    VvArena *arena = arguments->arena;
    VvReproducer start;
    if (!vv_is_foreign(options.optimizer))
        start = vv_decode_fuzz_input(arena, file.bytes, file.size);
    else if (!cli_read_foreign_case(arguments, path,
                                    vv_arena_text(arena, (const char *)file.bytes, file.size), &start))
        return CLI_BAD_INPUT;
    const char *obstacle = NULL;
    if (vv_is_foreign(options.optimizer))
        obstacle = vv_why_not_for_foreign(arena, start.source);
    else if (vv_lacks_after(&start))
        obstacle = "it has no AFTER, so it needs --optimizer CMD";
    else if (!start.pair.applies)
        cli_need_runner(VV_ISA_SSE41);
    options.stop = cli_catch_stop_signals();
    VvReproducer reduced = obstacle ? start : vv_reduce(arena, &start, options);
    if (obstacle || reduced.failure.kind == VV_FAILURE_MISSING) {
        cli_error("cannot reduce %s: %s", path, obstacle ? obstacle : reduced.failure.text);
        return CLI_BAD_INPUT;
    }
    if (!reduced.failure.kind) {
        const char *text = (const char *)file.bytes;
        VvDiagnostic diagnostic;
        // Not sooner, since an engine's own mutations can leave a crash file that only begins like a
        // reproducer.
        if (vv_is_reproducer(arena, text, file.size) &&
            !vv_parse_reproducer(arena, text, file.size, &start, &diagnostic))
            cli_print_diagnostic(path, &diagnostic);
        else
            cli_error("%s does not fail, so there is nothing to reduce", path);
        return CLI_BAD_INPUT;
    }
    print_finding(stderr, &reduced, out ? out : path);
    const char *why = vv_why_not_failing(arena, options.optimizer, &reduced);
    if (why) {
        cli_error("the reduced case does not fail again, so it is not written: %s", why);
        return CLI_BAD_INPUT;
    }
    const char *text = vv_short_reproducer_text(arena, &reduced);
    return write_result(out, text, strlen(text));
}

static int run_reduce(const CliArguments *arguments) {
    const char *path = arguments->files.items[0];
    const char *out = cli_text(arguments, &cli_output_option, NULL);
    const VvOptimizer *optimizer = cli_optimizer(arguments);
    double seconds =
        cli_seconds(arguments, &seconds_option,
                    vv_is_foreign(optimizer) ? VV_FOREIGN_REDUCE_SECONDS : DEFAULT_REDUCE_SECONDS);
    VvBytes file = {0};
    file.bytes = (const uint8_t *)vv_read_whole_file(arguments->arena, path, &file.size);
    if (!file.bytes) {
        cli_error("cannot read %s: %s", path, vv_error_text(errno));
        return CLI_BAD_INPUT;
    }
    VvFailure failure = vv_reduce_text(arguments->arena, &file, seconds);
    if (!failure.kind)
        return reduce_loop(arguments, path, file, out,
                           (VvReduceOptions){.optimizer = optimizer, .seconds = seconds});
    cli_print(stderr, CLI_BAD, "%s: %s (parser), %zu bytes\n", out ? out : path, vv_failure_name(&failure),
              file.size);
    cli_print_lines(stderr, "  ", failure.text);
    // Elsewhere the very bytes matter, since they are what the parser trips on.
    if (!out && isatty(STDOUT_FILENO)) {
        cli_print_lines(stdout, "", vv_arena_text(arguments->arena, (const char *)file.bytes, file.size));
        return CLI_OK;
    }
    return write_result(out, file.bytes, file.size);
}

const CliCommand cli_fuzz_command = {
    .name = "fuzz",
    .operands = "",
    .summary = "Generate loops, check them, and reduce what fails",
    .description =
        "Each distinct failure is reduced and saved as DIR/*.case, and makes the status 1. Ctrl-C keeps "
        "what was found. Without --seed, the seed is new each time, and is printed. A seed gives the same "
        "loops with any number of --jobs. A proof that is slow is set aside, and tried again with more time. "
        "With --optimizer, the loops go to CMD in place of the built-in optimizer, and equiv judges what it "
        "prints. A crash, a hang and unreadable output are failures too.",
    .options =
        (const CliOption *const[]){&seconds_option, &cli_seed_option, &cli_out_option, &cli_jobs_option,
                                   &judges_option, &isa_option, &traces_option, &max_failures_option,
                                   &no_reduce_option, &undecided_option, &cli_no_confirm_option,
                                   &cli_json_option, CLI_FOREIGN_OPTIONS, CLI_FOREIGN_RULE_OPTIONS, NULL},
    .examples = (const CliExample[]){{"fuzz --seconds 10 --out findings", "A short campaign"},
                                     {"fuzz --seconds 3600 --jobs 0", "An hour on every processor"},
                                     {"fuzz --optimizer ./my-opt --operations 'int_*,guard_true'",
                                      "Test your own optimizer"},
                                     {0}},
    .run = run_fuzz,
};

const CliCommand cli_reduce_command = {
    .name = "reduce",
    .operands = "CASE",
    .most_files = 1,
    .summary = "Shrink a reproducer or a fuzzer's crash file",
    .description =
        "Writes the smallest reproducer found that fails in the same way, and names the pass to blame. "
        "Ctrl-C writes the best so far. The status is 2 if CASE does not fail. A case from equiv or fuzz "
        "--optimizer keeps its loop, unless --optimizer is given.",
    .options = (const CliOption *const[]){&cli_output_option, &seconds_option, CLI_FOREIGN_OPTIONS,
                                          CLI_FOREIGN_RULE_OPTIONS, NULL},
    .examples = (const CliExample[]){{"reduce crash-1f3a -o small.case", "Shrink what libFuzzer found"},
                                     {"reduce --optimizer ./my-opt big.trace",
                                      "Shrink a loop that your optimizer gets wrong"},
                                     {0}},
    .run = run_reduce,
};
