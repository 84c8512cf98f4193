#include "hunt/attempt.h"

#include "hunt/script.h"
#include "oracle/support/process.h"

static const double OVERRUN_FACTOR = 10;

VvPypyRun vv_run_script(VvArena *arena, VvHunter *hunter, VvPypyMode mode, const char *script) {
    VvPypyRun run = vv_run_pypy(arena, hunter->pypy, mode, script);
    if (run.ending == VV_PYPY_NOT_STARTED)
        hunter->start_error = run.code;
    return run;
}

VvEquivReport vv_judge_listing(VvArena *arena, VvHunter *hunter, const VvLoggedLoop *listing,
                               unsigned assumptions) {
    VvEquivOptions options = hunter->judge;
    options.assumptions = assumptions;
    vv_set_timer(ITIMER_PROF, OVERRUN_FACTOR * options.timeout_seconds);
    VvEquivReport report = vv_equiv(arena, &listing->pair, &options);
    vv_set_timer(ITIMER_PROF, 0);
    return report;
}

VvPyAttempt vv_attempt_calls(VvArena *arena, VvHunter *hunter, const VvPyLoop *loop, VvPyCalls calls) {
    const char *script = vv_trial_script(arena, loop, calls);
    VvPypyRun tested = vv_run_script(arena, hunter, VV_PYPY_LOGGING, script);
    VvPyAttempt attempt = {.calls = calls};
    attempt.listing = vv_read_listing(arena, vv_arena_copy(arena, loop, 1, sizeof *loop), tested.log);
    VvPypyRun right = tested;
    bool is_declined = attempt.listing->pair.refusal && tested.ending == VV_PYPY_FINISHED && !*tested.errors;
    if (!(is_declined && hunter->trusts_refusals))
        right = vv_run_script(arena, hunter, VV_PYPY_JIT_OFF, script);
    attempt.is_valid = right.ending == VV_PYPY_FINISHED;
    attempt.symptoms = vv_compare_runs(arena, &right, &tested, calls.count);
    return attempt;
}

VvLead vv_lead_of(VvArena *arena, const VvPyAttempt *attempt, uint32_t call) {
    VvLead lead = {.loop = *attempt->listing->loop,
                   .call = attempt->calls.items[call],
                   .symptom = attempt->symptoms[call]};
    lead.cause = vv_cause_of_call(arena, attempt->listing, &lead.call, &lead.symptom);
    return lead;
}
