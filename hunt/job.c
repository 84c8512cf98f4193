/* A program is first run with its probes, which also gives the log. Each refutation of the logged pair is
 * then turned into calls, at every parity. A call that goes wrong is a lead. Unless its cause has a program
 * already, it is reduced and written up. A refutation that no call shows is kept as a case. */
#include "hunt/job.h"

#include "hunt/finding.h"
#include "hunt/generate.h"
#include "hunt/reduce.h"
#include "hunt/translate.h"

// PyPy declines most loops. It then runs its own copy of the scalar loop, which is seldom worth a second run.
enum { CHECKED_REFUSALS_ONE_IN = 8 };

#define COPY(field, text) (void)snprintf(field, sizeof field, "%s", text)

typedef struct Work {
    VvArena *arena;
    VvHuntJob *job;
    uint32_t number;
    VV_LIST(VvHuntCause) seen; // the causes of this program's leads
} Work;

static void deliver(Work *w, const VvHuntFinding *finding, VvEvidence evidence) {
    VvOutbox *outbox = w->job->outbox;
    if (!finding->text || strlen(finding->text) >= VV_FINDING_FILE_BYTES ||
        outbox->count == VV_OUTBOX_FINDINGS ||
        !vv_claim_cause(w->job->hunter.ledger, &finding->cause, evidence))
        return;
    VvOutboxItem *item = &outbox->items[outbox->count];
    VvHuntRecord *record = &item->record;
    *record = (VvHuntRecord){
        .is_program = evidence == VV_EVIDENCE_PROGRAM, .program = w->number, .line = finding->cause.line};
    COPY(record->cause, finding->cause.name);
    COPY(record->title, finding->cause.title);
    COPY(record->at_fault, finding->at_fault);
    COPY(record->actual, finding->actual);
    COPY(record->expected, finding->expected);
    COPY(item->text, finding->text);
    outbox->count++;
}

// Leads.

static void pursue(Work *w, VvLead lead) {
    VvHuntJob *job = w->job;
    bool is_reduced = vv_reduce_lead(w->arena, &job->hunter, &lead);
    // Until it is reduced, it may be another name for a bug that is known.
    if (!is_reduced && lead.cause.family != VV_FAMILY_ABORT &&
        job->hunter.ledger->family_has_program[lead.cause.family])
        return;
    if (vv_is_kept(job->hunter.ledger, &lead.cause, VV_EVIDENCE_PROGRAM))
        return;
    VvHuntFinding finding = vv_write_up_lead(w->arena, &job->hunter, &lead);
    deliver(w, &finding, VV_EVIDENCE_PROGRAM);
}

static VvSighting sighting_of(const VvLead *lead) {
    if (lead->cause.is_oblique)
        return VV_SEEN_OBLIQUELY;
    if (vv_has_alias(&lead->call))
        return VV_SEEN_WITH_ALIAS;
    if (vv_has_short_array(&lead->call))
        return VV_SEEN_WITH_SHORT_ARRAY;
    return lead->call.odd_count ? VV_SEEN_WITH_ODD_ITEMS : VV_SEEN_IN_ORDINARY_CALL;
}

static bool is_new_to_program(Work *w, const VvHuntCause *cause) {
    VV_FOR_EACH (seen, w->seen)
        if (strcmp(seen->name, cause->name) == 0 && seen->is_oblique == cause->is_oblique)
            return false;
    *VV_PUSH(w->arena, w->seen) = *cause;
    return true;
}

// Returns a bit for the family of each.
static unsigned follow_leads(Work *w, const VvPyAttempt *attempt) {
    unsigned families = 0;
    for (uint32_t k = 0; k < attempt->calls.count; k++) {
        if (!attempt->symptoms[k].kind)
            continue;
        w->job->outbox->counts.wrong = 1;
        VvLead lead = vv_lead_of(w->arena, attempt, k);
        families |= 1U << lead.cause.family;
        if (is_new_to_program(w, &lead.cause) &&
            vv_note_sighting(w->job->hunter.ledger, &lead.cause, sighting_of(&lead)))
            pursue(w, lead);
    }
    return families;
}

// Refutations.

typedef struct Refutation {
    VvReport report;
    unsigned assumptions;
    VvHuntCause cause;
    bool is_shown;
} Refutation;

typedef VV_LIST(Refutation) Refutations;

static void add_refutation(Work *w, Refutations *list, const VvLoggedLoop *listing, const VvReport *report,
                           unsigned assumptions) {
    if (!report->counterexample)
        return;
    VvHuntCause cause = vv_cause_of_input(w->arena, listing, report->counterexample);
    if (cause.family != VV_FAMILY_UNEXPLAINED &&
        vv_note_sighting(w->job->hunter.ledger, &cause, VV_SEEN_BY_JUDGE))
        *VV_PUSH(w->arena, *list) = (Refutation){*report, assumptions, cause, false};
}

// Those that are worth some time. Each assumption that a proof needs hides a fault of its own, which runs
// alone are enough to find.
static Refutations judge(Work *w, const VvLoggedLoop *listing) {
    Refutations list = {0};
    VvHuntCounts *counts = &w->job->outbox->counts;
    counts->vectorized = listing->state != VV_LOGGED_SCALAR && listing->state != VV_LOGGED_CUT_SHORT;
    counts->refuted = listing->state == VV_LOGGED_MALFORMED;
    if (listing->state != VV_LOGGED_COMPARABLE || *w->job->hunter.stop)
        return list;
    VvReport report = vv_judge_listing(w->arena, &w->job->hunter, listing, VV_ALL_ASSUMPTIONS).report;
    counts->proved = report.verdict == VV_PROVED;
    counts->refuted = report.verdict == VV_REFUTED;
    add_refutation(w, &list, listing, &report, VV_ALL_ASSUMPTIONS);
    for (unsigned bit = 1; counts->proved && bit < VV_ALL_ASSUMPTIONS; bit *= 2) {
        VvEquivOptions options = w->job->hunter.judge;
        options.assumptions = VV_ALL_ASSUMPTIONS & ~bit;
        report = vv_rerun_pair(w->arena, &listing->pair, &options, NULL, 0, true);
        add_refutation(w, &list, listing, &report, options.assumptions);
    }
    return list;
}

// A call cannot time a signal, place an array at the end of a page, or count to 2^63.
static bool may_show_in_python(const Refutation *refutation) {
    return (refutation->assumptions | VV_NO_ALIAS) == VV_ALL_ASSUMPTIONS;
}

static bool show_in_python(Work *w, const VvLoggedLoop *listing, const Refutation *refutation) {
    VvPyCall call = vv_call_like_input(listing->loop, &listing->roles, refutation->report.counterexample);
    VvPyCalls calls = {0};
    vv_add_every_parity(w->arena, &calls, listing->loop, call);
    VvPyAttempt attempt = vv_attempt_calls(w->arena, &w->job->hunter, listing->loop, calls);
    return follow_leads(w, &attempt) >> refutation->cause.family & 1;
}

static void keep_as_case(Work *w, const VvLoggedLoop *listing, const Refutation *refutation) {
    if (vv_is_kept(w->job->hunter.ledger, &refutation->cause, VV_EVIDENCE_CASE))
        return;
    VvHuntFinding finding = vv_write_up_refutation(w->arena, &w->job->hunter, listing, &refutation->report,
                                                   refutation->assumptions, refutation->cause);
    deliver(w, &finding, VV_EVIDENCE_CASE);
}

static void hunt_in(Work *w, const VvPyAttempt *probed) {
    VvHuntJob *job = w->job;
    Refutations refutations = judge(w, probed->listing);
    VV_FOR_EACH (refutation, refutations)
        if (may_show_in_python(refutation) && !*job->hunter.stop) {
            job->outbox->counts.translated++;
            refutation->is_shown = show_in_python(w, probed->listing, refutation);
            job->outbox->counts.shown += refutation->is_shown;
        }
    unsigned probed_families = follow_leads(w, probed);
    VV_FOR_EACH (refutation, refutations)
        if (!refutation->is_shown && !(probed_families >> refutation->cause.family & 1))
            keep_as_case(w, probed->listing, refutation);
}

void vv_hunt_in_program(VvArena *arena, VvHuntJob *job, uint32_t number) {
    VvRandom random = {vv_scramble(vv_scramble(job->seed) + number)};
    job->hunter.trusts_refusals = number % CHECKED_REFUSALS_ONE_IN != 0;
    VvPyLoop loop = vv_generate_py_loop(&random);
    VvPyAttempt probed =
        vv_attempt_calls(arena, &job->hunter, &loop, vv_generate_probes(arena, &random, &loop));
    job->outbox->counts.programs = 1;
    job->outbox->counts.invalid = !probed.is_valid && !*job->hunter.stop;
    if (probed.is_valid)
        hunt_in(&(Work){.arena = arena, .job = job, .number = number}, &probed);
    job->outbox->start_error = job->hunter.start_error;
}
