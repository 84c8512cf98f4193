#include "hunt/finding.h"

#include "hunt/script.h"
#include "oracle/check/pair_case.h"
#include "oracle/check/replay.h"

enum {
    SHOWN_ITEMS = 4,
    MOST_QUOTED_BYTES = 200,
    STEADY_RUNS = 3,
    UNSTEADY_RUNS = 12, // if what goes wrong may depend on what happens to be in memory or in a register
};

// Text from PyPy, made safe for a comment or a terminal.
static const char *quoted(VvArena *arena, const char *text) {
    char *safe = VV_NEW(arena, char, strlen("\\xNN") * MOST_QUOTED_BYTES + sizeof "...");
    char *end = safe;
    for (uint32_t k = 0; *text && k < MOST_QUOTED_BYTES; k++, text++)
        end += *text >= ' ' && *text <= '~' ? sprintf(end, "%c", *text)
                                            : sprintf(end, "\\x%02x", (uint8_t)*text);
    if (*text)
        (void)stpcpy(end, "...");
    return safe;
}

static VvHuntFinding finding_with(VvArena *arena, const VvLoggedLoop *listing, VvHuntCause cause) {
    cause.detail = quoted(arena, cause.detail);
    const char *at_fault = cause.line ? vv_listing_line_text(arena, listing, cause.line) : "";
    return (VvHuntFinding){.cause = cause, .at_fault = quoted(arena, at_fault), .actual = "", .expected = ""};
}

// Programs.

// A few items around the first that differs, or none if the result does.
static VvPyView narrow_view(const VvLead *lead, const VvSymptom *symptom) {
    VvPyView view = {.never_raises =
                         !vv_names_exception(symptom->expected) && !vv_names_exception(symptom->actual)};
    VvPyView whole = vv_whole_view(&lead->loop, &lead->call);
    uint32_t word = 1;
    for (const VvPySlice *slice = whole.slices; slice < whole.slices + whole.count; slice++) {
        if (symptom->word >= word && symptom->word < word + slice->end) {
            uint32_t item = symptom->word - word;
            uint32_t start = item > 0 ? item - 1 : 0;
            view.slices[view.count++] =
                (VvPySlice){slice->array, start, VV_MIN(start + SHOWN_ITEMS, slice->end)};
        }
        word += slice->end;
    }
    return view;
}

// The back end is blamed only if the trace is proved under assumptions that the call meets.
static VvHuntCause with_proof(VvArena *arena, VvHunter *hunter, const VvLoggedLoop *listing,
                              const VvLead *lead) {
    unsigned assumptions = vv_has_alias(&lead->call) ? VV_ALL_ASSUMPTIONS - VV_NO_ALIAS : VV_ALL_ASSUMPTIONS;
    hunter->judge.confirmer = vv_confirmer_new(NULL);
    VvReport report = vv_judge_listing(arena, hunter, listing, assumptions).report;
    vv_confirmer_free(hunter->judge.confirmer);
    hunter->judge.confirmer = NULL;
    VvHuntCause cause = lead->cause;
    if (report.verdict != VV_PROVED) {
        cause = vv_unexplained_cause(vv_arena_printf(
            arena,
            "that is a guess: the trace does right by this call, which points at the back end, but it %s",
            report.verdict == VV_REFUTED ? "is wrong on other inputs" : "has no proof"));
        cause.line = lead->cause.line;
        return cause;
    }
    cause.detail = vv_arena_printf(arena, "AFTER is proved to do what BEFORE does, assuming %s",
                                   vv_assumptions_text(arena, assumptions));
    return cause;
}

static const char *place_of_fault(VvArena *arena, const VvHuntFinding *finding) {
    if (!finding->cause.line)
        return "no line of the log is known";
    return vv_arena_printf(arena, "line %u of the log: %s", finding->cause.line, finding->at_fault);
}

// Python looks for the name of an encoding in the first two lines, so nothing that PyPy said goes there but
// an identifier at the end of one.
static const char *header_of(VvArena *arena, const VvHunter *hunter, const VvHuntFinding *finding) {
    return vv_arena_printf(arena,
                           "# %s.\n"
                           "# Found by vecverify hunt. For the log: PYPYLOG=" VV_PYPYLOG_SECTIONS ":out.log\n"
                           "# Version:  %s\n"
                           "# With `pypy3 --jit " VV_JIT_VECTORIZING "` it %s\n"
                           "# With `pypy3 --jit " VV_JIT_OFF "` it prints, as it should: %s\n"
                           "# At fault: %s\n"
                           "#           %s\n",
                           finding->cause.title, quoted(arena, hunter->pypy->version), finding->actual,
                           finding->expected, place_of_fault(arena, finding), finding->cause.detail);
}

static const char *outcome_text(VvArena *arena, const VvSymptom *symptom, bool varies) {
    const char *verb = symptom->kind == VV_PRINTS_OTHERWISE ? "prints: " : "";
    return vv_arena_printf(arena, "%s%s%s", verb, quoted(arena, symptom->actual),
                           varies ? "  (this varies from run to run)" : "");
}

typedef struct Rehearsal {
    bool always_fails;
    bool varies;
    VvSymptom symptom; // of the first run
} Rehearsal;

// Runs the script as a user will.
static Rehearsal rehearse(VvArena *arena, VvHunter *hunter, const char *script, bool is_unsteady) {
    VvPypyRun right = vv_run_script(arena, hunter, VV_PYPY_JIT_OFF, script);
    Rehearsal rehearsal = {0};
    for (uint32_t k = 0; k < (is_unsteady ? UNSTEADY_RUNS : STEADY_RUNS); k++) {
        VvPypyRun tested = vv_run_script(arena, hunter, VV_PYPY_VECTORIZING, script);
        VvSymptom symptom = *vv_compare_runs(arena, &right, &tested, 1);
        if (!symptom.kind || symptom.kind == VV_HANGS)
            return rehearsal;
        if (k == 0)
            rehearsal.symptom = symptom;
        rehearsal.varies |= strcmp(symptom.actual, rehearsal.symptom.actual) != 0;
        is_unsteady |= rehearsal.varies || symptom.kind == VV_DIES;
    }
    rehearsal.always_fails = true;
    return rehearsal;
}

// The header says what the file does, so it is written again if the file does something else.
static VvHuntFinding with_text(VvArena *arena, VvHunter *hunter, VvHuntFinding finding, const char *body,
                               VvSymptom symptom) {
    bool varies = false;
    for (uint32_t draft = 0; draft < 2; draft++) {
        finding.actual = outcome_text(arena, &symptom, varies);
        finding.expected = quoted(arena, symptom.expected);
        const char *text = vv_arena_printf(arena, "%s%s", header_of(arena, hunter, &finding), body);
        Rehearsal rehearsal =
            rehearse(arena, hunter, text, varies || finding.cause.family == VV_FAMILY_MALFORMED);
        if (!rehearsal.always_fails || strcmp(rehearsal.symptom.expected, symptom.expected) != 0)
            break;
        if (varies || (!rehearsal.varies && strcmp(rehearsal.symptom.actual, symptom.actual) == 0)) {
            finding.text = text;
            break;
        }
        varies = true;
    }
    return finding;
}

// Parts of the vectorizer take exponential time. One long run has to do.
static VvHuntFinding with_text_of_hang(VvArena *arena, const VvHunter *hunter, VvHuntFinding finding,
                                       const char *body, VvSymptom symptom) {
    VvPypy patient = *hunter->pypy;
    patient.hang_seconds *= VV_PATIENCE;
    finding.actual = vv_arena_printf(arena, "hangs: it goes idle, or takes over %.0f s of processor time",
                                     patient.hang_seconds);
    finding.expected = quoted(arena, symptom.expected);
    const char *text = vv_arena_printf(arena, "%s%s", header_of(arena, hunter, &finding), body);
    if (vv_run_pypy(arena, &patient, VV_PYPY_VECTORIZING, text).ending == VV_PYPY_HUNG)
        finding.text = text;
    return finding;
}

typedef struct Showing {
    VvSymptom symptom;
    const char *log;
} Showing;

static Showing show(VvArena *arena, VvHunter *hunter, const char *script) {
    VvPypyRun right = vv_run_script(arena, hunter, VV_PYPY_JIT_OFF, script);
    VvPypyRun tested = vv_run_script(arena, hunter, VV_PYPY_LOGGING, script);
    return (Showing){*vv_compare_runs(arena, &right, &tested, 1), tested.log};
}

VvHuntFinding vv_write_up_lead(VvArena *arena, VvHunter *hunter, const VvLead *given) {
    const uint32_t body_lines = VV_MOST_REPORT_LINES - VV_REPORT_HEADER_LINES;
    VvLead lead = *given;
    VvPyView view = narrow_view(&lead, &lead.symptom);
    const char *body = vv_report_script(arena, &lead.loop, &lead.call, &view, body_lines);
    Showing showing = show(arena, hunter, body);
    if (!showing.symptom.kind)
        return (VvHuntFinding){0};
    // The cause is told anew, so that its line is one of this very program's log.
    const VvLoggedLoop *listing = vv_read_listing(arena, &lead.loop, showing.log);
    lead.cause = vv_cause_of_call(arena, listing, &lead.call, &showing.symptom);
    if (lead.cause.family == VV_FAMILY_BACK_END)
        lead.cause = with_proof(arena, hunter, listing, &lead);
    if (vv_is_kept(hunter->ledger, &lead.cause, VV_EVIDENCE_PROGRAM))
        return (VvHuntFinding){0};
    VvHuntFinding finding = finding_with(arena, listing, lead.cause);
    if (showing.symptom.kind == VV_HANGS)
        return with_text_of_hang(arena, hunter, finding, body, showing.symptom);
    return with_text(arena, hunter, finding, body, showing.symptom);
}

// Cases.

static const char *commented(VvArena *arena, const char *lines) {
    const char *text = "";
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
        text = vv_arena_printf(arena, "%s#   %.*s\n", text, (int)(end - lines), lines);
    return text;
}

VvHuntFinding vv_write_up_refutation(VvArena *arena, const VvHunter *hunter, const VvLoggedLoop *listing,
                                     const VvReport *refutation, unsigned assumptions, VvHuntCause cause) {
    VvReproducer reproducer =
        vv_case_of_pair(&listing->pair, &(VvEquivOptions){.assumptions = assumptions}, refutation);
    VvHuntFinding finding = finding_with(arena, listing, cause);
    if (vv_why_not_failing(arena, NULL, &reproducer))
        return finding;
    const char *text = vv_short_reproducer_text(arena, &reproducer);
    int first_line = (int)strcspn(text, "\n") + 1;
    finding.text = vv_arena_printf(
        arena, "%.*s# %s.\n# No call was found that shows it in Python. The traces are %s's, for:\n%s%s",
        first_line, text, cause.title, quoted(arena, hunter->pypy->version),
        commented(arena, vv_function_text(arena, listing->loop)), text + first_line);
    return finding;
}
