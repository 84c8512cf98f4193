/* Half of all proofs take under a millisecond, and one in a thousand takes seconds. So a proof first gets
 * little time. If that runs out, the loop is set aside for a second look, and then for a third. Confirmation
 * and mutants are further looks at a loop that has just been proved. Each kind of further look has its own
 * share of the job's time, so that none starves another, and most of the time is left for fresh loops.
 *
 * A foreign optimizer may be quick or slow, so the first proofs of its loops have a share too. */
#include "fuzz/campaign/job.h"

#include "fuzz/generate/generate.h"
#include "fuzz/generate/mutate.h"
#include "fuzz/reduce/check_case.h"
#include "oracle/run/native.h"
#include "oracle/support/bits.h"
#include "oracle/support/clock.h"
#include "oracle/support/process.h"

#include <errno.h>
#include <math.h>

enum {
    EDITED_LOOP_PERIOD = 8, // one loop in so many is an edit of a generated one, as the engines make them
    CROSS_OVER_ODDS = 4,    // and one edit in so many takes statements from a second loop
    PROOF_PERIOD = 13,      // one in so many is proved; it has no factor in common with the period of edits
    PURE_LOOP_PERIOD = 3,   // for a foreign optimizer, all but one in so many get one more operation
    NARROW_LOOP_PERIOD = 5, // and one in so many does without some operations
    MOST_WAITING = 1 << 16, // in one job, which takes days. Then fresh proofs wait for the slow ones
    MAX_GIVEN_BYTES = 16 << 20,
};
static const double QUICK_PROOF_SECONDS = 0.02; // enough for 99 loops in 100
static const double THOROUGH_SECONDS = 10;      // for a proof and its confirmation, if each is confirmed
// Long, since the prover's caches end with the process. Not endless, since Z3 leaks when it is interrupted.
static const double PROCESS_SECONDS = 120;

typedef enum Look { SECOND_PROOF, LAST_PROOF, CONFIRMATION, MUTANT, FOREIGN_PROOF, LOOK_COUNT } Look;

typedef struct Allowance {
    double share;         // of the job's time
    double seconds;       // for one proof
    double least_seconds; // with less than this left of the share or of the campaign, the look is not begun
} Allowance;

static const Allowance ALLOWANCES[LOOK_COUNT] = {
    [SECOND_PROOF] = {.share = 0.04, .seconds = 0.2, .least_seconds = 0.1},
    [LAST_PROOF] = {.share = 0.025, .seconds = VV_UNDECIDED_SECONDS, .least_seconds = VV_UNDECIDED_SECONDS},
    [CONFIRMATION] = {.share = 0.04, .seconds = 0.5, .least_seconds = 0.05},
    [MUTANT] = {.share = 0.015, .seconds = 0.1, .least_seconds = 0.02},
    [FOREIGN_PROOF] = {.share = 0.3, .seconds = 0.03, .least_seconds = 0.03},
};

// Numbers of loops, oldest first. Those at `first` and up to `end` are in it, modulo its size.
typedef struct Queue {
    uint64_t first, end;
    uint64_t loops[MOST_WAITING];
} Queue;

struct VvJob {
    VvBoard *board;
    VvCounts counts;
    double spent[LOOK_COUNT];
    uint64_t loop;                 // the number of the one that is being judged
    Queue waiting[LAST_PROOF + 1]; // by the look that they wait for
    char given[MAX_GIVEN_BYTES];   // the case of the mutant or foreign AFTER that is being judged, or empty
    VvRemarks remarks;
};

// One process of a job.
typedef struct Shift {
    VvJob *job;
    const VvCampaign *campaign;
    VvProver *prover;
    VvConfirmer *confirmer; // or NULL
    VvArena *arena;         // for one loop
    volatile VvStage *stage;
    VvReproducer finding; // its failure has no kind until there is one
} Shift;

VvJob *vv_job_new(VvBoard *board) {
    VvJob *job = vv_map_shared(sizeof *job);
    job->board = board;
    return job;
}

void vv_job_free(VvJob *job) {
    vv_unmap_shared(job, sizeof *job);
}

static double seconds_left(const VvBoard *board) {
    return board->start + board->campaign.seconds - vv_seconds();
}

bool vv_campaign_is_over(const VvBoard *board) {
    const VvCampaign *campaign = &board->campaign;
    return seconds_left(board) <= 0 || (campaign->stop && *campaign->stop) || board->is_called_off ||
           board->next_loop >= campaign->max_traces;
}

static VvReproducer generate_loop(VvArena *arena, uint64_t seed, uint64_t number) {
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

static bool runs_loops(const VvCampaign *campaign) {
    return campaign->judges != VV_JUDGES_PROOFS && campaign->judges != VV_JUDGES_STEPS;
}

// A loop follows from the campaign and its number alone, so any process can make it again.
static VvReproducer make_loop(VvArena *arena, const VvCampaign *campaign, uint64_t number) {
    if (!vv_is_foreign(campaign->optimizer)) {
        VvReproducer made = generate_loop(arena, campaign->seed, number);
        if (campaign->has_isa)
            made.options.isa = campaign->isa;
        else if (runs_loops(campaign)) // runs through the lifter would take most of the time
            made.options.isa = vv_runnable_isa(made.options.isa);
        return made;
    }
    // A few loops in a hundred cannot be confined.
    for (uint64_t seed = campaign->seed;; seed = vv_scramble(seed + 1)) {
        VvReproducer made = generate_loop(arena, seed, number);
        VvLimits limits = number % NARROW_LOOP_PERIOD == NARROW_LOOP_PERIOD - 1
                              ? vv_narrower_limits(&campaign->rules.limits, made.seed)
                              : campaign->rules.limits;
        const VvProgram *loop = vv_confine(arena, made.source, &limits, made.seed);
        if (loop && number % PURE_LOOP_PERIOD != 0)
            loop = vv_with_any_operation(arena, loop, &limits, made.seed);
        if (loop)
            return vv_foreign_case(arena, &campaign->rules, loop, made.seed);
    }
}

static void note_given(void *context, const VvReproducer *given) {
    VvJob *job = context;
    VvArena arena = {0};
    const char *text = given ? vv_reproducer_text(&arena, given) : "";
    if (strlen(text) < MAX_GIVEN_BYTES)
        memcpy(job->given, text, strlen(text) + 1);
    vv_arena_release(&arena);
}

VvReproducer vv_last_case_of(VvArena *arena, const VvJob *job) {
    VvReproducer last;
    VvDiagnostic diagnostic;
    const char *given = vv_arena_printf(arena, "%s", job->given);
    if (vv_parse_reproducer(arena, given, strlen(given), &last, &diagnostic))
        return last;
    return make_loop(arena, &job->board->campaign, job->loop);
}

void vv_add_remarks(VvRemarks *all, const VvJob *job) {
    if (job->remarks.declined[0])
        memcpy(all->declined, job->remarks.declined, sizeof all->declined);
    if (job->remarks.unsupported[0])
        memcpy(all->unsupported, job->remarks.unsupported, sizeof all->unsupported);
}

void vv_add_counts(VvCounts *total, const VvJob *job) {
    total->traces += job->counts.traces;
    total->vectorized += job->counts.vectorized;
    total->proved += job->counts.proved;
    total->undecided += job->counts.undecided;
    total->waiting += job->counts.waiting;
    total->slow += job->counts.slow;
    total->confirmed += job->counts.confirmed;
    total->unconfirmed += job->counts.unconfirmed;
    total->declined += job->counts.declined;
    total->unchanged += job->counts.unchanged;
    total->unsupported += job->counts.unsupported;
}

typedef struct Outcome {
    VvCaseResult result;
    double seconds;
    bool ran_out_of_time;
} Outcome;

// Judges the job's present loop. The budget need only give the proof's seconds, the confirmer and the
// mutants.
static Outcome judge(Shift *shift, VvBudget budget) {
    const VvCampaign *campaign = shift->campaign;
    budget.optimizer = campaign->optimizer;
    budget.runs = runs_loops(campaign) ? VV_FUZZ_RUNS : 0;
    budget.run_seconds = runs_loops(campaign) ? VV_QUICK_RUN_SECONDS : 0;
    budget.prover = budget.proof_seconds > 0 ? shift->prover : NULL;
    budget.on_given = note_given;
    budget.context = shift->job;
    vv_arena_release(shift->arena);
    vv_set_timer(ITIMER_PROF, campaign->hang_seconds + budget.proof_seconds);
    VvReproducer loop = make_loop(shift->arena, campaign, shift->job->loop);
    double start = vv_seconds();
    errno = 0;
    Outcome outcome = {.result = vv_check_case(shift->arena, &loop, &budget, shift->stage)};
    // Z3 survives some failed allocations, and then only says that it gave up.
    if (outcome.result.is_undecided && errno == ENOMEM)
        vv_give_up("prove");
    outcome.seconds = vv_seconds() - start;
    // A slow command must not make its proof look slow.
    double proving =
        vv_is_foreign(campaign->optimizer) ? outcome.result.report.proof_ms / 1e3 : outcome.seconds;
    outcome.ran_out_of_time = outcome.result.is_undecided && proving >= budget.proof_seconds &&
                              !vv_is_wrong(&outcome.result.report);
    shift->finding = outcome.result.finding;
    return outcome;
}

static void count_confirmation(VvJob *job, const VvReport *report) {
    if (!vv_is_proved(report) || !report->confirmation.was_tried)
        return;
    if (vv_is_confirmed(&report->confirmation))
        job->counts.confirmed++;
    else
        job->counts.unconfirmed++;
}

// The lack of a verdict is then no finding yet.
static void set_aside(Shift *shift, Look look) {
    VvJob *job = shift->job;
    Queue *queue = &job->waiting[look];
    queue->loops[queue->end++ % MOST_WAITING] = job->loop;
    job->counts.waiting++;
    shift->finding = (VvReproducer){0};
}

// The time that a proof gets if the look is taken now, or 0 if it is not its turn. A look may get ahead of
// its share, but not beyond its share of the whole campaign.
static double seconds_for(const VvJob *job, Look look) {
    const VvBoard *board = job->board;
    const Allowance *allowance = &ALLOWANCES[look];
    if (job->spent[look] > allowance->share * (vv_seconds() - board->start))
        return 0;
    double unspent = allowance->share * board->campaign.seconds - job->spent[look];
    double seconds = fmin(allowance->seconds, fmin(unspent, seconds_left(board)));
    return seconds >= allowance->least_seconds ? seconds : 0;
}

// Proves the loop again, this time with a record of the steps. False if Z3 refutes one.
static bool try_confirmation(Shift *shift) {
    double seconds = shift->confirmer ? seconds_for(shift->job, CONFIRMATION) : 0;
    if (seconds == 0)
        return true;
    Outcome outcome = judge(shift, (VvBudget){.proof_seconds = seconds, .confirmer = shift->confirmer});
    shift->job->spent[CONFIRMATION] += outcome.seconds;
    count_confirmation(shift->job, &outcome.result.report);
    return !outcome.result.report.confirmation.refuted;
}

static void try_mutant(Shift *shift) {
    double seconds = seconds_for(shift->job, MUTANT);
    if (seconds > 0)
        shift->job->spent[MUTANT] += judge(shift, (VvBudget){.proof_seconds = seconds, .mutants = 1}).seconds;
}

// Counts the loop's verdict. If it is proved, it gets the further looks whose turn it is.
static void settle(Shift *shift, const VvCaseResult *result) {
    VvJob *job = shift->job;
    job->counts.undecided += result->is_undecided;
    count_confirmation(job, &result->report);
    if (!vv_is_proved(&result->report) ||
        (!result->report.confirmation.was_tried && !try_confirmation(shift)))
        return;
    job->counts.proved++;
    if (shift->campaign->judges == VV_JUDGES_BOTH && !shift->finding.failure.kind &&
        !vv_is_foreign(shift->campaign->optimizer))
        try_mutant(shift);
}

// Takes the oldest loop that waits for this look. False if there is none, or no time for it.
static bool retry_slow_proof(Shift *shift, Look look) {
    VvJob *job = shift->job;
    Queue *queue = &job->waiting[look];
    double seconds = queue->first < queue->end ? seconds_for(job, look) : 0;
    if (seconds == 0)
        return false;
    job->loop = queue->loops[queue->first++ % MOST_WAITING];
    job->counts.waiting--;
    Outcome outcome = judge(
        shift, (VvBudget){.proof_seconds = seconds, .undecided_fails = shift->campaign->undecided_fails});
    job->spent[look] += outcome.seconds;
    if (outcome.ran_out_of_time && look == SECOND_PROOF)
        set_aside(shift, LAST_PROOF);
    else
        settle(shift, &outcome.result);
    return true;
}

static VvBudget first_budget(const Shift *shift) {
    const VvJob *job = shift->job;
    const VvCampaign *campaign = shift->campaign;
    VvBudget budget = {.undecided_fails = campaign->undecided_fails};
    bool is_sampled = job->loop % PROOF_PERIOD == 0;
    // A loop that comes back as it was can show only a fault in the judge, and a sample is enough for that.
    budget.skips_unchanged = !is_sampled && campaign->judges != VV_JUDGES_PROOFS;
    switch (campaign->judges) {
    case VV_JUDGES_BOTH:
        if (vv_is_foreign(campaign->optimizer))
            budget.proof_seconds = seconds_for(job, FOREIGN_PROOF);
        else if (is_sampled)
            budget.proof_seconds = QUICK_PROOF_SECONDS;
        if (job->counts.waiting >= MOST_WAITING)
            budget.proof_seconds = 0;
        break;
    case VV_JUDGES_RUNS: break;
    case VV_JUDGES_PROOFS: budget.proof_seconds = VV_UNDECIDED_SECONDS; break;
    case VV_JUDGES_MUTANTS:
        budget.proof_seconds = VV_UNDECIDED_SECONDS;
        budget.mutants = VV_FUZZ_MUTANTS;
        break;
    case VV_JUDGES_STEPS:
        budget.proof_seconds = THOROUGH_SECONDS;
        budget.confirmer = shift->confirmer;
        break;
    }
    return budget;
}

static void count_answer(VvJob *job, const VvCaseResult *result) {
    bool is_unsupported = result->report.verdict == VV_UNSUPPORTED;
    job->counts.declined += result->answer == VV_ANSWER_DECLINED;
    job->counts.unchanged += result->answer == VV_ANSWER_UNCHANGED;
    job->counts.unsupported += is_unsupported;
    job->spent[FOREIGN_PROOF] += result->report.proof_ms / 1e3;
    VvRemarks *remarks = &job->remarks;
    if (result->answer == VV_ANSWER_DECLINED && result->errors)
        (void)snprintf(remarks->declined, sizeof remarks->declined, "%.*s",
                       (int)strcspn(result->errors, "\n"), result->errors);
    if (is_unsupported)
        (void)snprintf(remarks->unsupported, sizeof remarks->unsupported, "%s", result->report.detail);
}

static void check_fresh_loop(Shift *shift) {
    VvJob *job = shift->job;
    job->loop = job->board->next_loop++;
    // Another job may just have taken the last.
    if (job->loop >= shift->campaign->max_traces)
        return;
    job->counts.traces++;
    Outcome outcome = judge(shift, first_budget(shift));
    const VvReport *report = &outcome.result.report;
    job->counts.vectorized +=
        runs_loops(shift->campaign) ? report->vector_steps > 0 : report->compiled.lanes > 0;
    if (vv_is_foreign(shift->campaign->optimizer))
        count_answer(job, &outcome.result);
    if (outcome.ran_out_of_time && shift->campaign->judges == VV_JUDGES_BOTH) {
        job->counts.slow++;
        set_aside(shift, SECOND_PROOF);
    } else {
        settle(shift, &outcome.result);
    }
}

VvReproducer vv_run_job(void *context, VvArena *arena, volatile VvStage *stage) {
    VvJob *job = context;
    job->given[0] = '\0';
    const VvCampaign *campaign = &job->board->campaign;
    // A false step would be no bug of a foreign optimizer's.
    bool confirms = !campaign->skips_confirmation && !vv_is_foreign(campaign->optimizer);
    Shift shift = {.job = job,
                   .campaign = campaign,
                   .prover = vv_prover_new(),
                   .confirmer = confirms ? vv_confirmer_new(NULL) : NULL,
                   .arena = arena,
                   .stage = stage};
    double end = vv_seconds() + PROCESS_SECONDS;
    while (!shift.finding.failure.kind && !vv_campaign_is_over(job->board) && vv_seconds() < end)
        if (!retry_slow_proof(&shift, SECOND_PROOF) && !retry_slow_proof(&shift, LAST_PROOF))
            check_fresh_loop(&shift);
    // The judges are not freed: that takes long, and the process is about to end.
    return shift.finding;
}
