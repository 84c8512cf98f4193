// Loops are checked in batches, each in a child process. A loop follows from the seed and its number alone,
// so the parent can make the one that crashed again. A finding is saved only once it has failed under replay.
#include "fuzz/campaign/campaign.h"

#include "fuzz/generate/generate.h"
#include "fuzz/generate/mutate.h"
#include "fuzz/reduce/probe.h"
#include "fuzz/reduce/reduce.h"
#include "oracle/prove/prove.h"
#include "oracle/support/bits.h"
#include "oracle/support/clock.h"
#include "oracle/support/isolate.h"
#include "oracle/support/process.h"

#include <errno.h>
#include <math.h>

enum { EDITED_LOOP_PERIOD = 8, MUTANT_PERIOD = 17, REDUCTIONS_OF_ONE_KIND = 4, MAX_CASE_BYTES = 16 << 20 };
static const double BATCH_SECONDS = 0.5;
static const double HANG_SECONDS = 10;
static const double PROOF_SHARE = 0.1;
static const double REDUCE_SECONDS = 8;
static const double LEAST_REDUCE_SECONDS = 2;

typedef struct Progress {
    VvTally tally;
    double proof_seconds;
    char case_text[MAX_CASE_BYTES]; // what a child hands back, or empty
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
    if (bytes[1] % 4 != 0)
        return vv_mutate(arena, &loop, bytes[1]);
    VvReproducer donor = vv_generate(arena, (const uint8_t *)&bytes[1], sizeof bytes[1]);
    return vv_cross_over(arena, &loop, &donor, bytes[1]);
}

// In a child. NULL takes the last one back.
static void hand_back(void *context, const VvReproducer *reproducer) {
    Progress *progress = context;
    VvArena arena = {0};
    const char *text = reproducer ? vv_reproducer_text(&arena, reproducer) : "";
    if (strlen(text) < MAX_CASE_BYTES)
        memcpy(progress->case_text, text, strlen(text) + 1);
    vv_arena_release(&arena);
}

// In the parent. Returns false if no case was handed back.
static bool take_case(VvArena *arena, Progress *progress, VvReproducer *reproducer) {
    VvDiagnostic diagnostic;
    bool is_read =
        vv_parse_reproducer(arena, progress->case_text, strlen(progress->case_text), reproducer, &diagnostic);
    progress->case_text[0] = '\0';
    return is_read;
}

static bool is_over(const Fuzzer *fuzzer) {
    const VvCampaign *campaign = fuzzer->campaign;
    const VvTally *tally = &fuzzer->progress->tally;
    return vv_seconds() >= fuzzer->start + campaign->seconds || (campaign->stop && *campaign->stop) ||
           tally->interruption[0] || (campaign->max_traces && tally->traces >= campaign->max_traces) ||
           (campaign->max_failures && tally->failures >= campaign->max_failures);
}

static VvEffort choose_effort(const Fuzzer *fuzzer) {
    VvJudges judges = fuzzer->campaign->judges;
    VvEffort effort = {.runs = judges == VV_JUDGES_PROOFS ? 0 : VV_FUZZ_RUNS,
                       .undecided_fails = fuzzer->campaign->undecided_fails,
                       .on_mutant = hand_back,
                       .context = fuzzer->progress};
    bool has_time = fuzzer->progress->proof_seconds <= PROOF_SHARE * (vv_seconds() - fuzzer->start);
    if (judges == VV_JUDGES_BOTH ? has_time : judges != VV_JUDGES_RUNS) {
        effort.prover = fuzzer->prover;
        effort.proof_seconds = VV_UNDECIDED_SECONDS;
        // A mutant costs as much as dozens of proofs.
        bool lays_one = judges == VV_JUDGES_BOTH && fuzzer->progress->tally.traces % MUTANT_PERIOD == 0;
        effort.mutants = judges == VV_JUDGES_MUTANTS ? VV_FUZZ_MUTANTS : lays_one;
    }
    return effort;
}

static VvFailure check_batch(void *context, volatile VvStage *stage) {
    const Fuzzer *fuzzer = context;
    VvTally *tally = &fuzzer->progress->tally;
    VvFailure failure = {0};
    for (double end = vv_seconds() + BATCH_SECONDS;
         !failure.kind[0] && vv_seconds() < end && !is_over(fuzzer);) {
        VvArena arena = {0};
        VvReproducer loop = make_loop(&arena, fuzzer->campaign->seed, tally->traces++);
        VvEffort effort = choose_effort(fuzzer);
        double start = vv_seconds();
        errno = 0;
        VvProbe probe = vv_probe(&arena, &loop, &effort, stage);
        // Z3 survives some failed allocations, and then only says that it gave up.
        if (probe.is_undecided && errno == ENOMEM)
            vv_give_up("prove");
        fuzzer->progress->proof_seconds += effort.prover ? vv_seconds() - start : 0;
        tally->vectorized += effort.runs ? probe.entered_vector_loop : probe.is_vectorized;
        tally->proved += probe.is_proved;
        tally->undecided += probe.is_undecided;
        failure = probe.finding.failure;
        if (failure.kind[0])
            hand_back(fuzzer->progress, &probe.finding);
        vv_arena_release(&arena);
    }
    return failure;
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
    bool is_abort = strcmp(failure->kind, "abort") == 0;
    const char *look =
        vv_arena_printf(arena, "unreduced %d %s", failure->stage, is_abort ? failure->text : failure->kind);
    return join_group(fuzzer, look) < (is_abort ? 1 : REDUCTIONS_OF_ONE_KIND);
}

static VvFailure reduce_found(void *context, volatile VvStage *stage) {
    const Fuzzer *fuzzer = context;
    const VvCampaign *campaign = fuzzer->campaign;
    (void)stage;
    double left = fuzzer->start + campaign->seconds - vv_seconds();
    VvReduceOptions options = {.seconds = fmax(LEAST_REDUCE_SECONDS, fmin(left, REDUCE_SECONDS)),
                               .stop = campaign->stop};
    VvArena arena = {0};
    VvReproducer reduced = vv_reduce(&arena, &fuzzer->found, options);
    if (reduced.failure.kind[0])
        hand_back(fuzzer->progress, &reduced);
    return (VvFailure){0};
}

// The reducer runs in a child, so that a finding outlasts whatever stops it.
static bool reduce(Fuzzer *fuzzer, VvArena *arena, VvReproducer *reduced) {
    VvFailure ignored;
    (void)vv_try_to_isolate(arena, reduce_found, fuzzer, 0, &ignored);
    return take_case(arena, fuzzer->progress, reduced);
}

// Returns why the case must not be saved, or NULL.
static const char *refusal_of(VvArena *arena, const VvReproducer *finding) {
    VvReplay replay = vv_replay_unsaved(arena, finding);
    if (replay.fails || replay.error)
        return replay.error;
    return vv_arena_printf(arena, "the reproducer does not fail again: %s", replay.text);
}

static bool save_if_new(Fuzzer *fuzzer, VvArena *arena) {
    const VvCampaign *campaign = fuzzer->campaign;
    VvReproducer finding;
    const char *error = NULL;
    if (campaign->skips_reduction || !reduce(fuzzer, arena, &finding) || refusal_of(arena, &finding)) {
        // A failure that does not come again is still reported.
        finding = fuzzer->found;
        error = refusal_of(arena, &finding);
    }
    if (join_group(fuzzer, vv_failure_signature(arena, &finding)) > 0)
        return false;
    const char *path = error ? NULL : vv_write_reproducer(arena, &finding, campaign->out_dir, &error);
    if (campaign->on_finding)
        campaign->on_finding(campaign->context, &finding, path, error);
    return true;
}

static void handle_failure(Fuzzer *fuzzer, const VvFailure *failure) {
    VvTally *tally = &fuzzer->progress->tally;
    VvArena arena = {0};
    if (tally->failures == 0)
        tally->first_failure_seconds = tally->seconds;
    if (!take_case(&arena, fuzzer->progress, &fuzzer->found))
        fuzzer->found = make_loop(&arena, fuzzer->campaign->seed, tally->traces - 1);
    fuzzer->found.failure = *failure;
    if (is_worth_reducing(fuzzer, &arena, failure) && save_if_new(fuzzer, &arena))
        tally->failures++;
    else
        tally->duplicates++;
    vv_arena_release(&arena);
}

VvTally vv_run_campaign(const VvCampaign *campaign) {
    Fuzzer fuzzer = {.campaign = campaign,
                     .start = vv_seconds(),
                     .progress = vv_map_shared(sizeof(Progress)),
                     .prover = vv_prover_new()};
    VvTally *tally = &fuzzer.progress->tally;
    while (!is_over(&fuzzer)) {
        VvFailure failure = {0};
        const char *cause = vv_try_to_isolate(&fuzzer.arena, check_batch, &fuzzer, HANG_SECONDS, &failure);
        if (cause)
            (void)snprintf(tally->interruption, sizeof tally->interruption, "%s", cause);
        tally->seconds = vv_seconds() - fuzzer.start;
        if (failure.kind[0])
            handle_failure(&fuzzer, &failure);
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
