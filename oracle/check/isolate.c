#include "oracle/check/isolate.h"

#include "oracle/support/process.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

// On a busy machine, a child that is ready to run may get no processor for a while.
static const double LEAST_BLOCKED_SECONDS = 3;

// Shared with the child, so that its stage outlasts a crash.
typedef struct VvLastState {
    volatile VvStage stage;
    VvFailure failure;
} VvLastState;

static const char *work_in_child(void *context, VvArena *arena, uint32_t task) {
    const VvIsolation *isolation = context;
    (void)task;
    (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    // Ctrl-C is the parent's business.
    (void)signal(SIGINT, SIG_IGN);
    vv_set_timer(ITIMER_PROF, isolation->cpu_seconds);
    VvReproducer result = isolation->work(isolation->context, arena, &isolation->shared->stage);
    isolation->shared->failure = result.failure;
    return result.source && result.failure.kind ? vv_reproducer_text(arena, &result) : "";
}

static VvFailure explain_death(VvStage stage, const VvTaskResult *result) {
    if (result->signal == SIGPROF || result->timed_out)
        return vv_failure(stage, VV_FAILURE_HANG, "it does not end within the time allowed");
    const char *words = vv_last_words(result->errors);
    if (!words && *result->errors)
        words = result->errors;
    if (!words)
        words = result->signal ? strsignal(result->signal) : "it ends the process";
    return vv_failure(stage, VV_FAILURE_ABORT, words);
}

void vv_start_isolation(VvIsolation *isolation, VvWork *work, void *context, double cpu_seconds) {
    *isolation =
        (VvIsolation){.worker = {.work = work_in_child, .context = isolation, .captures_errors = true},
                      .work = work,
                      .context = context,
                      .cpu_seconds = cpu_seconds,
                      .shared = vv_map_shared(sizeof(VvLastState))};
    if (!vv_assign_task(&isolation->worker, 0))
        isolation->start_error = errno;
}

bool vv_isolation_has_ended(const VvIsolation *isolation) {
    bool is_blocked = isolation->cpu_seconds > 0 &&
                      isolation->worker.idle_seconds > fmax(isolation->cpu_seconds, LEAST_BLOCKED_SECONDS);
    return isolation->start_error || isolation->worker.is_done || is_blocked;
}

void vv_abandon_isolation(VvIsolation *isolation) {
    vv_stop_worker(&isolation->worker);
    vv_unmap_shared(isolation->shared, sizeof(VvLastState));
    isolation->shared = NULL;
}

VvReproducer vv_finish_isolation(VvArena *arena, VvIsolation *isolation, const char **cause) {
    VvTaskResult result =
        isolation->start_error
            ? (VvTaskResult){.outside_cause = vv_error_text(isolation->start_error), .errors = ""}
            : vv_collect_task(arena, &isolation->worker);
    VvLastState last = *isolation->shared;
    vv_abandon_isolation(isolation);
    if (cause)
        *cause = result.outside_cause;
    else if (result.outside_cause)
        vv_give_up_because("go on", result.outside_cause);

    VvReproducer outcome = {0};
    VvDiagnostic diagnostic;
    if (result.answer &&
        !vv_parse_reproducer(arena, result.answer, strlen(result.answer), &outcome, &diagnostic))
        outcome = (VvReproducer){0};
    if (!result.outside_cause)
        outcome.failure = result.answer ? last.failure : explain_death(last.stage, &result);
    return outcome;
}

VvReproducer vv_isolate(VvArena *arena, VvWork *work, void *context, double cpu_seconds, const char **cause) {
    VvIsolation isolation;
    vv_start_isolation(&isolation, work, context, cpu_seconds);
    VvWorker *worker = &isolation.worker;
    while (!vv_isolation_has_ended(&isolation))
        vv_listen_to_workers(&worker, 1);
    return vv_finish_isolation(arena, &isolation, cause);
}
