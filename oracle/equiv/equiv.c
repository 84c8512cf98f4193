/* Runs come first, since they find most faults at once. If they find none, the pair is proved; a failed proof
 * aims further runs, and so does a failed bounded proof. A refuted pair is then judged again under more
 * assumptions, to find the fault that survives the most, and the fewest under which there is none. */
#include "oracle/equiv/equiv.h"

#include "oracle/equiv/exits.h"
#include "oracle/equiv/proof.h"
#include "oracle/equiv/search.h"
#include "oracle/equiv/unobserved.h"
#include "oracle/equiv/vacuity.h"
#include "oracle/prove/model.h"
#include "oracle/prove/prove.h"
#include "oracle/support/clock.h"

// A search makes runs whose trip counts lie around a step.
enum {
    FIRST_RUNS = 160,     // before any proof
    RUNS_FOR_STEPS = 48,  // in each round of looking for a run that steps through every loop
    ROUNDS_FOR_STEPS = 4, // each with a step four times as long as the last
    LONGEST_STEP = 2048,  // after a failed proof, steps grow until they pass this
    MOST_TRACES = 2000,   // of AFTER; the search for its loop heads recurses through them
};
static const double NO_LIMIT_SECONDS = 1e9;
static const double SHORT_SECONDS = 3; // for a bound, or for aiming inputs at AFTER's loops

const char *const vv_assumption_names[] = {"no-alias", "no-signals", "readable", "no-wrap", "rpython", NULL};

typedef struct Outcome {
    bool is_known;
    bool needs_any_nan;
    VvPairProof proof;
} Outcome;

typedef struct Case {
    VvArena *arena;
    const VvPair *pair;
    const VvEquivOptions *options;
    unsigned asked; // the assumptions, but for VV_RPYTHON
    double deadline;
    VvPairing pairing;
    VvSearch search;
    uint32_t first_step; // the trip counts of the first runs lie around this
    uint32_t rounds_for_steps;
    Outcome outcomes[VV_ALL_ASSUMPTIONS + 1];
    // For the verdict.
    bool needs_any_nan;
    VvPairProof proof;
    VvEquivReport out;
} Case;

static const char *with_name(VvArena *arena, const char *list, const char *name) {
    return list && *list ? vv_arena_printf(arena, "%s, %s", list, name) : name;
}

const char *vv_assumptions_text(VvArena *arena, unsigned assumptions) {
    const char *text = "";
    for (unsigned k = 0; k < VV_ASSUMPTION_COUNT; k++)
        if (assumptions >> k & 1)
            text = with_name(arena, text, vv_assumption_names[k]);
    return text;
}

// No stage takes all the time that is left.
static double share_of_time(const Case *c) {
    return (c->deadline - vv_seconds()) / 3;
}

static VvPairTask task_for(Case *c, unsigned assumptions, bool any_nan) {
    c->search.wanted = assumptions;
    return (VvPairTask){.pairing = &c->pairing,
                        .solver = c->options->solver,
                        .assumptions = assumptions,
                        .any_nan = any_nan,
                        .seconds = share_of_time(c),
                        .records_steps = c->options->confirmer,
                        .judge = vv_try_on_pair,
                        .context = &c->search};
}

// For a stage that would use any time that it is given.
static VvPairTask short_task_for(Case *c, unsigned assumptions, bool any_nan) {
    VvPairTask task = task_for(c, assumptions, any_nan);
    task.seconds = VV_MIN(task.seconds, SHORT_SECONDS);
    return task;
}

static bool is_refuted(const Case *c, unsigned assumptions) {
    return vv_best_finding(&c->search, assumptions);
}

static void search(Case *c, unsigned assumptions, uint32_t count, uint32_t step) {
    c->search.wanted = assumptions;
    vv_search_pair(&c->search, c->options->seed + (uint64_t)step * FIRST_RUNS, count, step,
                   vv_seconds() + share_of_time(c));
}

static void look_for_steps(Case *c, unsigned assumptions) {
    while (c->rounds_for_steps < ROUNDS_FOR_STEPS && !vv_stepped_everywhere(&c->search, assumptions))
        search(c, assumptions, RUNS_FOR_STEPS, (c->first_step << 2 * c->rounds_for_steps++) + 1);
    if (c->pairing.result_exit != VV_NONE && !vv_stepped_everywhere(&c->search, assumptions) &&
        !is_refuted(c, assumptions)) {
        VvPairTask task = short_task_for(c, assumptions, false);
        task.judge = vv_try_for_the_end;
        task.aims_at_result = true;
        vv_explore_pair(c->arena, &task);
    }
    // Those inputs come from BEFORE, and may never pass AFTER's version guards.
    if (vv_may_be_vacuous(&c->search, assumptions) && !is_refuted(c, assumptions)) {
        VvPairTask task = short_task_for(c, assumptions, false);
        task.judge = vv_try_for_steps;
        vv_explore_pair(c->arena, &task);
    }
}

// The slow theories come after `any-nan`, although they assume less.
static void try_to_prove(Case *c, unsigned assumptions) {
    Outcome *outcome = &c->outcomes[assumptions];
    VvPairTask task = task_for(c, assumptions, false);
    VvPairProof first = outcome->proof = vv_prove_pair(c->arena, &task);
    if (first.holds || is_refuted(c, assumptions))
        return;
    if (first.failed_on_floats && vv_may_assume_any_nan(&c->pairing, assumptions)) {
        task = task_for(c, assumptions, true);
        outcome->proof = vv_prove_pair(c->arena, &task);
        outcome->needs_any_nan = outcome->proof.holds;
    }
    if ((first.failed_on_floats || first.failed_on_products) && !outcome->proof.holds &&
        !is_refuted(c, assumptions)) {
        task = task_for(c, assumptions, false);
        task.is_thorough = true;
        outcome->proof = vv_prove_pair(c->arena, &task);
    }
}

static bool is_proved(Case *c, unsigned assumptions) {
    Outcome *outcome = &c->outcomes[assumptions];
    if (!outcome->is_known && !is_refuted(c, assumptions))
        try_to_prove(c, assumptions);
    if (!outcome->is_known && outcome->proof.holds)
        look_for_steps(c, assumptions);
    outcome->is_known = true;
    return outcome->proof.holds && !is_refuted(c, assumptions) && !vv_may_be_vacuous(&c->search, assumptions);
}

// Refutations.

static void find_holds_under(Case *c) {
    unsigned kept = VV_ALL_ASSUMPTIONS;
    c->out.holds = is_proved(c, kept);
    // Those that were asked for go last, so that the list adds to them as little as it can.
    for (int is_asked = 0; c->out.holds && is_asked <= 1; is_asked++)
        for (unsigned bit = 1; bit < VV_ALL_ASSUMPTIONS; bit *= 2)
            if (((c->asked & bit) != 0) == is_asked && is_proved(c, kept & ~bit))
                kept &= ~bit;
    c->out.holds_under = kept | (c->options->assumptions & VV_RPYTHON);
}

static VvPairTrial rerun(VvArena *arena, const VvPairing *pairing, const VvFinding *finding) {
    return vv_run_pair(arena, pairing, finding->input,
                       (VvRunOptions){.iteration_limit = finding->iteration_limit, .fill = true});
}

// Each assumption that a proof needs hides a fault of its own.
static void list_other_faults(Case *c) {
    for (unsigned bit = 1; bit < VV_ALL_ASSUMPTIONS; bit *= 2) {
        const VvFinding *found = vv_best_finding(&c->search, VV_ALL_ASSUMPTIONS & ~bit);
        if (!found || (found->survives & bit) || found->survives == (c->out.survives & VV_ALL_ASSUMPTIONS) ||
            (c->asked & bit))
            continue;
        VvFinding finding = vv_shrink_finding(c->arena, &c->pairing, *found, vv_seconds() + share_of_time(c));
        VvPairTrial trial = rerun(c->arena, &c->pairing, &finding);
        if (!trial.kind || (finding.survives & bit))
            continue;
        VvExplanation explanation = vv_explain(c->arena, &c->pairing, finding.input, &trial);
        *VV_PUSH(c->arena, c->out.other_faults) =
            vv_arena_printf(c->arena, "also wrong unless %s is assumed: %s (line %u)",
                            vv_assumptions_text(c->arena, bit), explanation.sentence, explanation.line);
    }
}

static VvVerdict refute(Case *c) {
    VvReport *report = &c->out.report;
    find_holds_under(c);
    VvFinding finding = vv_shrink_finding(c->arena, &c->pairing, *vv_best_finding(&c->search, c->asked),
                                          vv_seconds() + share_of_time(c));
    VvPairTrial trial = rerun(c->arena, &c->pairing, &finding);
    if (!trial.kind) {
        report->detail = "a difference was seen, and did not replay";
        return VV_UNKNOWN;
    }
    c->out.explanation = vv_explain(c->arena, &c->pairing, finding.input, &trial);
    if (c->pair->guesses_addresses) {
        report->detail = vv_arena_printf(
            c->arena, "%s, but only if AFTER's ConstPtrs are BEFORE's in the order that was guessed",
            c->out.explanation.sentence);
        return VV_UNKNOWN;
    }
    VvPairing in_rpython = c->pairing;
    in_rpython.is_rpython = true;
    c->out.survives = trial.survives | (c->options->assumptions & VV_RPYTHON);
    c->out.breaks_rpython = !rerun(c->arena, &in_rpython, &finding).is_valid;
    report->difference = (VvDifference){trial.kind, c->out.explanation.sentence};
    report->detail = report->difference.text;
    report->counterexample = finding.input;
    report->iteration_limit = finding.iteration_limit;
    list_other_faults(c);
    return VV_REFUTED;
}

// Verdicts.

// If the assumptions shut a loop out, a proof that needs fewer of them still counts. NULL if there is none.
static const Outcome *find_proof(Case *c) {
    unsigned asked = c->asked;
    if (is_proved(c, asked))
        return &c->outcomes[asked];
    for (unsigned kept = asked; c->outcomes[asked].proof.holds && kept-- > 0;)
        if ((kept & ~asked) == 0 && !vv_may_be_vacuous(&c->search, kept) && is_proved(c, kept))
            return &c->outcomes[kept];
    return NULL;
}

static VvVerdict bound(Case *c) {
    c->needs_any_nan = c->search.saw_nan_difference && vv_may_assume_any_nan(&c->pairing, c->asked);
    VvPairTask task = short_task_for(c, c->asked, c->needs_any_nan);
    VvPairProof proof = vv_bound_pair(c->arena, &task);
    if (is_refuted(c, task.assumptions))
        return refute(c);
    // The bound speaks of runs that end, so it would say nothing.
    if (!proof.holds || vv_is_endless(&c->pairing))
        return VV_UNKNOWN;
    c->out.bound = proof.bound;
    c->proof = proof;
    c->out.report.detail = vv_arena_printf(
        c->arena, "no difference where BEFORE completes at most %u iterations; no proof beyond, since %s",
        proof.bound, c->out.report.detail);
    return VV_BOUNDED;
}

static VvVerdict decide(Case *c) {
    VvReport *report = &c->out.report;
    unsigned assumptions = c->asked;
    const Outcome *outcome = &c->outcomes[assumptions];
    uint32_t step = c->first_step = VV_MAX(report->compiled.lanes, 2);
    search(c, assumptions, FIRST_RUNS, step);
    const Outcome *proved = find_proof(c);
    if (proved) {
        c->needs_any_nan = proved->needs_any_nan;
        c->proof = proved->proof;
        report->compiled.lanes = proved->proof.lanes ? proved->proof.lanes : report->compiled.lanes;
        return VV_PROVED;
    }
    report->detail = outcome->proof.detail;
    if (outcome->proof.is_unsupported)
        return VV_UNSUPPORTED;
    if (outcome->proof.holds && !is_refuted(c, assumptions)) {
        report->detail = vv_why_vacuous(&c->search, assumptions);
        return VV_UNKNOWN;
    }
    // Ever fewer and longer runs, for a fault that takes many steps to show.
    for (uint32_t count = FIRST_RUNS; count > 0 && step <= LONGEST_STEP && !is_refuted(c, assumptions);
         count /= 3)
        search(c, assumptions, count, step *= 4);
    if (!is_refuted(c, assumptions)) {
        VvPairTask task = task_for(c, assumptions, false);
        vv_seek_late_fault(c->arena, &task);
    }
    return is_refuted(c, assumptions) ? refute(c) : bound(c);
}

static const char *name_bases(const Case *c) {
    const VvTrace *source = vv_source_of(&c->pairing);
    const char *names = NULL;
    for (VvRef input = 0; input < source->input_count; input++)
        if (c->pairing.is_base[input])
            names = with_name(c->arena, names, vv_name_in_before(c->arena, &c->pairing, input));
    return names;
}

// Returns why the pair cannot be judged, or NULL.
static const char *make_pairing(VvArena *arena, const VvPair *pair, const VvEquivOptions *options,
                                VvPairing *pairing) {
    if (pair->after->traces.count > MOST_TRACES)
        return "AFTER has too many traces";
    const char *problem =
        vv_make_pairing(arena, pair->before.program, pair->after, pair->names_exits, pairing);
    pairing->is_rpython = options->assumptions & VV_RPYTHON;
    pairing->reassociates = options->reassociate;
    return problem;
}

static VvVerdict judge(Case *c) {
    VvReport *report = &c->out.report;
    report->detail = make_pairing(c->arena, c->pair, c->options, &c->pairing);
    if (report->detail)
        return VV_UNSUPPORTED;
    c->search = vv_new_search(c->arena, &c->pairing, c->asked);
    if (c->asked & VV_NO_ALIAS)
        c->out.separated = name_bases(c);
    return decide(c);
}

static void list_what_the_text_leaves_open(VvArena *arena, const VvPair *pair, VvReport *report) {
    vv_list_model_assumptions(arena, pair->before.program, report);
    if (pair->before.assumes_64_bits)
        *VV_PUSH(arena, report->assumptions) = "64-bit";
    if (pair->guesses_addresses)
        *VV_PUSH(arena, report->assumptions) = "constptr-order";
}

VvEquivReport vv_equiv(VvArena *arena, const VvPair *pair, const VvEquivOptions *options) {
    double start = vv_seconds();
    double seconds = options->timeout_seconds > 0 ? options->timeout_seconds : NO_LIMIT_SECONDS;
    Case c = {.arena = arena,
              .pair = pair,
              .options = options,
              .asked = options->assumptions & VV_ALL_ASSUMPTIONS,
              .deadline = start + seconds};
    VvReport *report = &c.out.report;
    // Effort limits count differently in a used context, and a verdict must not depend on earlier pairs.
    vv_solver_restart(options->solver);
    report->compiled.lanes = vv_widest_access(pair->after);
    report->verdict = judge(&c);
    report->compiled.reason = report->compiled.lanes ? NULL : "AFTER moves no vectors to or from memory";
    for (unsigned k = 0; k < VV_ASSUMPTION_COUNT; k++)
        if (options->assumptions >> k & 1)
            *VV_PUSH(arena, report->assumptions) = vv_assumption_names[k];
    if (c.proof.order != VV_EXACT_ORDER)
        *VV_PUSH(arena, report->assumptions) = "reassociate";
    if (c.proof.order == VV_ANY_ORDER_AND_ZERO)
        *VV_PUSH(arena, report->assumptions) = "any-zero";
    if (c.needs_any_nan)
        *VV_PUSH(arena, report->assumptions) = "any-nan";
    if (report->verdict == VV_PROVED || report->verdict == VV_BOUNDED)
        list_what_the_text_leaves_open(arena, pair, report);
    if (report->verdict == VV_PROVED && c.proof.lanes == 0)
        c.out.unobserved = vv_unobserved_difference(arena, pair, &c.pairing, options,
                                                    VV_MIN(share_of_time(&c), SHORT_SECONDS));
    report->runs = c.search.runs;
    report->vector_steps = c.search.vector_steps;
    report->mismatches = c.search.mismatches;
    report->proof_ms = 1000 * (vv_seconds() - start);
    if (options->confirmer && (report->verdict == VV_PROVED || report->verdict == VV_BOUNDED))
        vv_confirm_report(options->confirmer, arena, c.proof.records, c.deadline - vv_seconds(), report);
    return c.out;
}

VvReport vv_rerun_pair(VvArena *arena, const VvPair *pair, const VvEquivOptions *options,
                       const VvInput *input, uint64_t iteration_limit, bool shrinks) {
    VvPairing pairing;
    const char *problem = make_pairing(arena, pair, options, &pairing);
    if (problem)
        return (VvReport){.detail = problem};
    double deadline = vv_seconds() + options->timeout_seconds;
    VvSearch search = vv_new_search(arena, &pairing, options->assumptions & VV_ALL_ASSUMPTIONS);
    VvFinding finding = {input, iteration_limit, 0, 0};
    if (!input) {
        vv_search_pair(&search, options->seed, FIRST_RUNS, vv_widest_access(pair->after) + 2, deadline);
        const VvFinding *found = vv_best_finding(&search, search.wanted);
        if (!found)
            return (VvReport){.detail = "no difference on fresh inputs",
                              .runs = search.runs,
                              .vector_steps = search.vector_steps};
        finding = *found;
    }
    VvPairTrial trial = rerun(arena, &pairing, &finding);
    if (!trial.kind)
        return (VvReport){.detail = trial.is_valid ? "BEFORE and AFTER agree"
                                                   : "nothing to compare: BEFORE faults"};
    if ((trial.survives & search.wanted) != search.wanted)
        return (VvReport){.detail = "the assumptions excuse the difference"};
    finding = vv_make_finding(arena, finding.input, finding.iteration_limit, &trial);
    if (shrinks) {
        finding = vv_shrink_finding(arena, &pairing, finding, deadline);
        trial = rerun(arena, &pairing, &finding);
    }
    return (VvReport){.difference = {trial.kind, vv_explain(arena, &pairing, finding.input, &trial).sentence},
                      .counterexample = finding.input,
                      .iteration_limit = finding.iteration_limit};
}
