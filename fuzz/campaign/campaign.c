// Loops are checked in batches, each in a child process. A loop follows from the seed and its number alone,
// so the parent can make the one that crashed again. A finding is saved only once it has failed under replay.
#include "fuzz/campaign/campaign.h"

#include "fuzz/generate/generate.h"
#include "fuzz/generate/mutate.h"
#include "fuzz/reduce/check_case.h"
#include "fuzz/reduce/reduce.h"
#include "oracle/check/isolate.h"
#include "oracle/check/replay.h"
#include "oracle/support/bits.h"
#include "oracle/support/clock.h"
#include "oracle/support/process.h"

#include <errno.h>
#include <math.h>

enum {
    EDITED_LOOP_PERIOD = 8, // one loop in so many is an edit of a generated one, as the engines make them
    CROSS_OVER_ODDS = 4,    // and one edit in so many takes statements from a second loop
    MUTANT_PERIOD = 17,     // a mutant costs as much as dozens of proofs
    REDUCTIONS_OF_ONE_KIND = 4,
    MAX_MUTANT_BYTES = 16 << 20,
};
static const double BATCH_SECONDS = 0.5; // long beside a fork, and short enough to show progress
static const double HANG_SECONDS = 10;
static const double PROOF_SHARE = 0.1; // of the time, when every loop is run
static const double REDUCE_SECONDS = 8;
static const double LEAST_REDUCE_SECONDS = 2; // even when the campaign's time is up

typedef struct Progress {
    VvTally tally;
    double proof_seconds;
    char mutant[MAX_MUTANT_BYTES]; // the case of the mutant that is being judged, or empty
} Progress;

typedef struct Group {
    const char *signature;
    uint32_t count;
} Group;

typedef struct Fuzzer {
    const VvCampaign *campaign;
    double start;
    Progress *progress; // shared with the children
    VvProver *prover;
    VvArena arena;
    VV_LIST(Group) groups;
    VvReproducer found; // what the next child reduces
} Fuzzer;

static VvReproducer make_loop(VvArena *arena, uint64_t seed, uint64_t number) {
    uint64_t bytes[] = {vv_scramble(vv_scramble(seed) + number), 0};
    bytes[1] = vv_scramble(bytes[0]);
    VvReproducer loop = vv_generate(arena, (const uint8_t *)bytes, sizeof bytes[0]);
    if (number % EDITED_LOOP_PERIOD != EDITED_LOOP_PERIOD - 1)
        return loop;
    if (bytes[1] % CROSS_OVER_ODDS != 0)
        return vv_mutate(arena, &loop, bytes[1]);
    VvReproducer donor = vv_generate(arena, (const uint8_t *)&bytes[1], sizeof bytes[1]);
    return vv_cross_over(arena, &loop, &donor, bytes[1]);
}

static void note_mutant(void *context, const VvReproducer *mutant) {
    Progress *progress = context;
    VvArena arena = {0};
    const char *text = mutant ? vv_reproducer_text(&arena, mutant) : "";
    if (strlen(text) < MAX_MUTANT_BYTES)
        memcpy(progress->mutant, text, strlen(text) + 1);
    vv_arena_release(&arena);
}

// What the last batch was judging when it crashed.
static VvReproducer last_case(VvArena *arena, const Fuzzer *fuzzer) {
    Progress *progress = fuzzer->progress;
    VvReproducer last;
    VvDiagnostic diagnostic;
    if (!vv_parse_reproducer(arena, progress->mutant, strlen(progress->mutant), &last, &diagnostic))
        last = make_loop(arena, fuzzer->campaign->seed, progress->tally.traces - 1);
    progress->mutant[0] = '\0';
    return last;
}

static bool is_over(const Fuzzer *fuzzer) {
    const VvCampaign *campaign = fuzzer->campaign;
    const VvTally *tally = &fuzzer->progress->tally;
    return vv_seconds() >= fuzzer->start + campaign->seconds || (campaign->stop && *campaign->stop) ||
           tally->interruption[0] || (campaign->max_traces && tally->traces >= campaign->max_traces) ||
           (campaign->max_failures && tally->failures >= campaign->max_failures);
}

static VvBudget choose_budget(const Fuzzer *fuzzer) {
    VvJudges judges = fuzzer->campaign->judges;
    VvBudget budget = {.optimizer = fuzzer->campaign->optimizer,
                       .runs = judges == VV_JUDGES_PROOFS ? 0 : VV_FUZZ_RUNS,
                       .undecided_fails = fuzzer->campaign->undecided_fails,
                       .on_mutant = note_mutant,
                       .context = fuzzer->progress};
    bool has_time = fuzzer->progress->proof_seconds <= PROOF_SHARE * (vv_seconds() - fuzzer->start);
    if (judges == VV_JUDGES_BOTH ? has_time : judges != VV_JUDGES_RUNS) {
        budget.prover = fuzzer->prover;
        budget.proof_seconds = VV_UNDECIDED_SECONDS;
        if (judges == VV_JUDGES_MUTANTS)
            budget.mutants = VV_FUZZ_MUTANTS;
        else if (judges == VV_JUDGES_BOTH && fuzzer->progress->tally.traces % MUTANT_PERIOD == 0)
            budget.mutants = 1;
    }
    return budget;
}

// Stops at the first finding, and returns it.
static VvReproducer check_batch(void *context, VvArena *arena, volatile VvStage *stage) {
    const Fuzzer *fuzzer = context;
    VvTally *tally = &fuzzer->progress->tally;
    for (double end = vv_seconds() + BATCH_SECONDS; vv_seconds() < end && !is_over(fuzzer);) {
        VvReproducer loop = make_loop(arena, fuzzer->campaign->seed, tally->traces++);
        VvBudget budget = choose_budget(fuzzer);
        double start = vv_seconds();
        errno = 0;
        VvCaseResult result = vv_check_case(arena, &loop, &budget, stage);
        // Z3 survives some failed allocations, and then only says that it gave up.
        if (result.is_undecided && errno == ENOMEM)
            vv_give_up("prove");
        fuzzer->progress->proof_seconds += budget.prover ? vv_seconds() - start : 0;
        tally->vectorized += budget.runs ? result.report.vector_steps > 0 : result.report.compiled.lanes > 0;
        tally->proved += vv_is_proved(&result.report);
        tally->undecided += result.is_undecided;
        if (result.finding.failure.kind)
            return result.finding;
        vv_arena_release(arena);
    }
    return (VvReproducer){0};
}

// Counts one more in the signature's group, and returns how many there were before.
static uint32_t join_group(Fuzzer *fuzzer, const char *signature) {
    VV_FOR_EACH (group, fuzzer->groups)
        if (strcmp(group->signature, signature) == 0)
            return group->count++;
    *VV_PUSH(&fuzzer->arena, fuzzer->groups) = (Group){vv_arena_printf(&fuzzer->arena, "%s", signature), 1};
    return 0;
}

// Reducing takes far longer than finding, so only the first few failures that look alike are reduced.
static bool is_worth_reducing(Fuzzer *fuzzer, VvArena *arena, const VvFailure *failure) {
    const char *look = vv_arena_printf(arena, "unreduced %s", vv_failure_look(arena, failure));
    return join_group(fuzzer, look) < (failure->kind == VV_FAILURE_ABORT ? 1 : REDUCTIONS_OF_ONE_KIND);
}

static VvReproducer reduce_found(void *context, VvArena *arena, volatile VvStage *stage) {
    const Fuzzer *fuzzer = context;
    const VvCampaign *campaign = fuzzer->campaign;
    (void)stage;
    double left = fuzzer->start + campaign->seconds - vv_seconds();
    VvReduceOptions options = {.optimizer = campaign->optimizer,
                               .seconds = fmax(LEAST_REDUCE_SECONDS, fmin(left, REDUCE_SECONDS)),
                               .stop = campaign->stop};
    return vv_reduce(arena, &fuzzer->found, options);
}

static bool save_if_new(Fuzzer *fuzzer, VvArena *arena) {
    const VvCampaign *campaign = fuzzer->campaign;
    VvReproducer finding = {0};
    const char *ignored_cause = NULL;
    // The reducer runs in a child, so that a finding outlasts whatever stops it.
    if (!campaign->skips_reduction)
        finding = vv_isolate(arena, reduce_found, fuzzer, 0, &ignored_cause);
    const char *error = NULL;
    if (!finding.source || vv_why_not_failing(arena, campaign->optimizer, &finding)) {
        // A failure that does not come again is still reported.
        finding = fuzzer->found;
        const char *why = vv_why_not_failing(arena, campaign->optimizer, &finding);
        error = why ? vv_arena_printf(arena, "the reproducer does not fail again: %s", why) : NULL;
    }
    if (join_group(fuzzer, vv_failure_signature(arena, &finding)) > 0)
        return false;
    const char *path = error ? NULL : vv_write_reproducer(arena, &finding, campaign->out_dir, &error);
    if (campaign->on_finding)
        campaign->on_finding(campaign->context, &finding, path, error);
    return true;
}

static void run_batch(Fuzzer *fuzzer, VvArena *arena) {
    VvTally *tally = &fuzzer->progress->tally;
    const char *cause = NULL;
    VvReproducer found = vv_isolate(arena, check_batch, fuzzer, HANG_SECONDS, &cause);
    if (cause)
        (void)snprintf(tally->interruption, sizeof tally->interruption, "%s", cause);
    tally->seconds = vv_seconds() - fuzzer->start;
    if (!found.failure.kind)
        return;
    if (tally->failures == 0)
        tally->first_failure_seconds = tally->seconds;
    fuzzer->found = found.source ? found : last_case(arena, fuzzer);
    fuzzer->found.failure = found.failure;
    if (is_worth_reducing(fuzzer, arena, &found.failure) && save_if_new(fuzzer, arena))
        tally->failures++;
    else
        tally->duplicates++;
}

VvTally vv_run_campaign(const VvCampaign *campaign) {
    Fuzzer fuzzer = {.campaign = campaign,
                     .start = vv_seconds(),
                     .progress = vv_map_shared(sizeof(Progress)),
                     .prover = vv_prover_new()};
    VvTally *tally = &fuzzer.progress->tally;
    while (!is_over(&fuzzer)) {
        VvArena arena = {0};
        run_batch(&fuzzer, &arena);
        vv_arena_release(&arena);
        if (campaign->on_progress)
            campaign->on_progress(campaign->context, tally);
    }
    VvTally result = *tally;
    result.seconds = vv_seconds() - fuzzer.start;
    vv_prover_free(fuzzer.prover);
    vv_unmap_shared(fuzzer.progress, sizeof(Progress));
    vv_arena_release(&fuzzer.arena);
    return result;
}
