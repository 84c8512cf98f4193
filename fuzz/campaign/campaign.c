/* The parent of a campaign. Each job has one child process at a time, which either checks loops or reduces
 * what the one before it found. Only the parent groups and saves findings, so a bug that several jobs meet is
 * saved once. A finding is saved only once it has failed under replay. */
#include "fuzz/campaign/campaign.h"

#include "fuzz/campaign/groups.h"
#include "fuzz/campaign/job.h"
#include "fuzz/reduce/reduce.h"
#include "oracle/check/isolate.h"
#include "oracle/check/replay.h"
#include "oracle/support/clock.h"
#include "oracle/support/process.h"

#include <math.h>

static const double USUAL_HANG_SECONDS = 10;
static const double REDUCE_SECONDS = 8;
static const double LEAST_REDUCE_SECONDS = 2; // even when the campaign's time is up
static const double GRACE_SECONDS = 1;        // for a job to finish its loop, once the campaign is cut short

// What a reducing child tells its parent beside the case. It is in shared memory.
typedef struct Remark {
    char why_unsaved[512]; // or empty
} Remark;

typedef struct Slot {
    const VvBoard *board;
    VvJob *job;
    VvIsolation child;
    VvArena arena;      // for one finding
    VvReproducer found; // has a source while the child reduces it
    Remark *remark;
} Slot;

typedef struct Fuzzer {
    VvBoard *board;
    const VvCampaign *campaign;
    VvArena arena;
    VV_LIST(Slot) slots;
    VvGroups groups;
    VvTally tally;
    double cut_short_at; // or 0
} Fuzzer;

static VvReproducer reduce_found(void *context, VvArena *arena, volatile VvStage *stage) {
    const Slot *slot = context;
    const VvCampaign *campaign = &slot->board->campaign;
    (void)stage;
    double left = slot->board->start + campaign->seconds - vv_seconds();
    double seconds = vv_is_foreign(campaign->optimizer)
                         ? fmax(REDUCE_SECONDS, fmin(left, VV_FOREIGN_REDUCE_SECONDS))
                         : fmax(LEAST_REDUCE_SECONDS, fmin(left, REDUCE_SECONDS));
    VvReduceOptions options = {
        .optimizer = campaign->optimizer, .seconds = seconds, .is_fresh = true, .stop = campaign->stop};
    return vv_reduce(arena, &slot->found, options);
}

// The reduced case if that fails under replay, and otherwise the one that was found.
static VvReproducer reduce_and_replay(void *context, VvArena *arena, volatile VvStage *stage) {
    const Slot *slot = context;
    const VvCampaign *campaign = &slot->board->campaign;
    (void)stage;
    if (!campaign->skips_reduction) {
        // The reducer has a child of its own, so that a finding outlasts whatever stops it.
        const char *ignored_cause = NULL;
        VvReproducer reduced = vv_isolate(arena, reduce_found, context, 0, &ignored_cause);
        if (reduced.source && !vv_why_not_failing(arena, campaign->optimizer, &reduced))
            return reduced;
    }
    const char *why = vv_why_not_failing(arena, campaign->optimizer, &slot->found);
    if (why)
        (void)snprintf(slot->remark->why_unsaved, sizeof slot->remark->why_unsaved,
                       "the reproducer does not fail again: %s", why);
    return slot->found;
}

// A failure that does not come again is still reported.
static void save_if_new(Fuzzer *fuzzer, Slot *slot, const VvReproducer *finding) {
    const VvCampaign *campaign = fuzzer->campaign;
    if (!vv_is_new_bug(&fuzzer->groups, &slot->arena, finding)) {
        fuzzer->tally.duplicates++;
        return;
    }
    fuzzer->tally.failures++;
    const char *error = slot->remark->why_unsaved[0] ? slot->remark->why_unsaved : NULL;
    const char *path = error ? NULL : vv_write_reproducer(&slot->arena, finding, campaign->out_dir, &error);
    if (campaign->on_finding)
        campaign->on_finding(campaign->context, finding, path, error);
}

// Starts a child to reduce the finding, unless enough like it have been reduced.
static void take_finding(Fuzzer *fuzzer, Slot *slot, const VvReproducer *found) {
    if (fuzzer->tally.first_failure_seconds == 0)
        fuzzer->tally.first_failure_seconds = vv_seconds() - fuzzer->board->start;
    VvReproducer whole = found->source ? *found : vv_last_case_of(&slot->arena, slot->job);
    whole.failure = found->failure;
    if (!vv_is_worth_reducing(&fuzzer->groups, &slot->arena, &whole)) {
        fuzzer->tally.duplicates++;
        return;
    }
    slot->found = whole;
    slot->remark->why_unsaved[0] = '\0';
    vv_start_isolation(&slot->child, reduce_and_replay, slot, 0);
}

static void collect_child(Fuzzer *fuzzer, Slot *slot) {
    const char *cause = NULL;
    VvReproducer result = vv_finish_isolation(&slot->arena, &slot->child, &cause);
    bool is_missing = result.failure.kind == VV_FAILURE_MISSING;
    cause = is_missing ? result.failure.text : cause;
    if (cause && !fuzzer->tally.interruption[0]) {
        (void)snprintf(fuzzer->tally.interruption, sizeof fuzzer->tally.interruption, "%s", cause);
        fuzzer->board->is_called_off = true;
    }
    if (slot->found.source) {
        // If the child was lost, a case that has not been replayed is better than none.
        save_if_new(fuzzer, slot, result.source ? &result : &slot->found);
        slot->found = (VvReproducer){0};
    } else if (result.failure.kind && !is_missing) {
        take_finding(fuzzer, slot, &result);
    }
    if (!slot->found.source)
        vv_arena_release(&slot->arena);
}

// Whether to end the slot's child without waiting for its result. When the time is merely up, every child is
// waited for, since its last loop may turn out to be a hang.
static bool is_unwanted(const Fuzzer *fuzzer, const Slot *slot) {
    if (fuzzer->tally.failures >= fuzzer->campaign->max_failures)
        return true;
    return !slot->found.source && fuzzer->cut_short_at > 0 &&
           vv_seconds() > fuzzer->cut_short_at + GRACE_SECONDS && !vv_isolation_has_ended(&slot->child);
}

static void tend(Fuzzer *fuzzer, Slot *slot) {
    if (slot->child.shared && is_unwanted(fuzzer, slot))
        vv_abandon_isolation(&slot->child);
    if (slot->child.shared && vv_isolation_has_ended(&slot->child))
        collect_child(fuzzer, slot);
    if (fuzzer->tally.failures >= fuzzer->campaign->max_failures)
        fuzzer->board->is_called_off = true;
    if (!slot->child.shared && !vv_campaign_is_over(fuzzer->board))
        vv_start_isolation(&slot->child, vv_run_job, slot->job, fuzzer->campaign->hang_seconds);
}

// Returns whether any child is still at work.
static bool tend_all(Fuzzer *fuzzer) {
    const VvCampaign *campaign = fuzzer->campaign;
    if (fuzzer->cut_short_at == 0 && (fuzzer->board->is_called_off || (campaign->stop && *campaign->stop)))
        fuzzer->cut_short_at = vv_seconds();
    bool is_working = false;
    fuzzer->tally.loops = (VvCounts){0};
    VV_FOR_EACH (slot, fuzzer->slots) {
        tend(fuzzer, slot);
        is_working |= slot->child.shared != NULL;
        vv_add_counts(&fuzzer->tally.loops, slot->job);
    }
    fuzzer->tally.seconds = vv_seconds() - fuzzer->board->start;
    return is_working;
}

static VvBoard *new_board(VvCampaign campaign) {
    campaign.jobs = campaign.jobs ? campaign.jobs : 1;
    campaign.hang_seconds = campaign.hang_seconds > 0 ? campaign.hang_seconds : USUAL_HANG_SECONDS;
    campaign.max_traces = campaign.max_traces ? campaign.max_traces : UINT64_MAX;
    campaign.max_failures = campaign.max_failures ? campaign.max_failures : UINT64_MAX;
    VvBoard *board = vv_map_shared(sizeof *board);
    board->campaign = campaign;
    board->start = vv_seconds();
    return board;
}

VvTally vv_run_campaign(const VvCampaign *campaign) {
    VvBoard *board = new_board(*campaign);
    Fuzzer fuzzer = {.board = board, .campaign = &board->campaign};
    uint32_t jobs = board->campaign.jobs;
    VvWorker **workers = VV_NEW(&fuzzer.arena, VvWorker *, jobs);
    VV_RESERVE(&fuzzer.arena, fuzzer.slots, jobs);
    for (uint32_t k = 0; k < jobs; k++) {
        Slot *slot = VV_PUSH(&fuzzer.arena, fuzzer.slots);
        *slot = (Slot){.board = board, .job = vv_job_new(board), .remark = vv_map_shared(sizeof(Remark))};
        workers[k] = &slot->child.worker;
    }
    while (tend_all(&fuzzer)) {
        if (campaign->on_progress)
            campaign->on_progress(campaign->context, &fuzzer.tally);
        vv_listen_to_workers(workers, jobs);
    }
    VV_FOR_EACH (slot, fuzzer.slots) {
        vv_add_remarks(&fuzzer.tally.remarks, slot->job);
        vv_job_free(slot->job);
        vv_unmap_shared(slot->remark, sizeof(Remark));
        vv_arena_release(&slot->arena);
    }
    vv_unmap_shared(board, sizeof *board);
    vv_arena_release(&fuzzer.groups.arena);
    vv_arena_release(&fuzzer.arena);
    return fuzzer.tally;
}
