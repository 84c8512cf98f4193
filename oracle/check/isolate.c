#include "oracle/check/isolate.h"

#include "oracle/support/process.h"
#include "oracle/support/workers.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

// Shared with the child, so that its stage outlasts a crash.
typedef struct Isolation {
    VvWork *work;
    void *context;
    double cpu_seconds;
    volatile VvStage stage;
    VvFailure failure;
    VvTaskResult result;
} Isolation;

static const char *work_in_child(void *context, VvArena *arena, uint32_t task) {
    Isolation *isolation = context;
    (void)task;
    (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    // Ctrl-C is the parent's business.
    (void)signal(SIGINT, SIG_IGN);
    vv_set_timer(ITIMER_PROF, isolation->cpu_seconds);
    VvReproducer result = isolation->work(isolation->context, arena, &isolation->stage);
    isolation->failure = result.failure;
    return result.source && result.failure.kind ? vv_reproducer_text(arena, &result) : "";
}

static void keep_result(void *context, uint32_t task, const VvTaskResult *result) {
    (void)task;
    ((Isolation *)context)->result = *result;
}

// The line that says why the child died, from the last two parts of a path in it.
static const char *last_words(const char *output) {
    static const char *const signs[] = {"Assertion", "runtime error", "SUMMARY"};
    const char *sign = NULL;
    for (size_t k = 0; !sign && k < VV_COUNT(signs); k++)
        sign = strstr(output, signs[k]);
    if (!sign)
        return *output ? output : NULL;
    int slashes = 0;
    while (sign > output && sign[-1] != '\n' && (slashes += sign[-1] == '/') < 2)
        sign--;
    return sign;
}

static VvFailure explain_death(VvStage stage, const VvTaskResult *result) {
    if (result->signal == SIGPROF)
        return vv_failure(stage, VV_FAILURE_HANG, "it does not end within the time allowed");
    const char *words = last_words(result->errors);
    if (!words)
        words = result->signal ? strsignal(result->signal) : "it ends the process";
    return vv_failure(stage, VV_FAILURE_ABORT, words);
}

VvReproducer vv_isolate(VvArena *arena, VvWork *work, void *context, double cpu_seconds, const char **cause) {
    Isolation *isolation = vv_map_shared(sizeof *isolation);
    *isolation = (Isolation){.work = work, .context = context, .cpu_seconds = cpu_seconds};
    VvTasks one = {.count = 1,
                   .jobs = 1,
                   .captures_errors = true,
                   .context = isolation,
                   .work = work_in_child,
                   .deliver = keep_result};
    const VvTaskResult *result = &isolation->result;
    const char *obstacle = vv_run_tasks(arena, &one) ? result->outside_cause : vv_error_text(errno);
    if (cause)
        *cause = obstacle;
    else if (obstacle)
        vv_give_up_because("go on", obstacle);

    VvReproducer outcome = {0};
    VvDiagnostic diagnostic;
    if (result->answer &&
        !vv_parse_reproducer(arena, result->answer, strlen(result->answer), &outcome, &diagnostic))
        outcome = (VvReproducer){0};
    if (!obstacle)
        outcome.failure = result->answer ? isolation->failure : explain_death(isolation->stage, result);
    vv_unmap_shared(isolation, sizeof *isolation);
    return outcome;
}
