#include "oracle/z3/watchdog.h"

#include "oracle/support/clock.h"

#include <signal.h>

static const double SECONDS_BETWEEN_LOOKS = 0.005;

// Waits until the next look is due, by the clock that vv_seconds reads, or until it is told to stop.
static bool is_told_to_stop(VvWatchdog *watchdog) {
    double when = vv_seconds() + SECONDS_BETWEEN_LOOKS;
    time_t whole = (time_t)when;
    struct timespec due = {whole, (long)((when - (double)whole) * 1e9)};
    return sem_clockwait(&watchdog->stop, CLOCK_MONOTONIC, &due) == 0;
}

static void *watch(void *context) {
    VvWatchdog *watchdog = context;
    do {
        if (vv_seconds() >= watchdog->deadline || Z3_get_estimated_alloc_size() > watchdog->most_bytes)
            watchdog->has_struck = true;
        // Again at each look, since Z3 forgets an interrupt that comes before its search begins.
        if (watchdog->has_struck)
            Z3_interrupt(watchdog->z3);
    } while (!is_told_to_stop(watchdog));
    return NULL;
}

void vv_watchdog_start(VvWatchdog *watchdog, Z3_context z3, double deadline, uint64_t bytes) {
    *watchdog =
        (VvWatchdog){.z3 = z3, .deadline = deadline, .most_bytes = Z3_get_estimated_alloc_size() + bytes};
    sem_init(&watchdog->stop, 0, 0);
    // The thread inherits this mask, so the host's signals go only to the host's threads.
    sigset_t all;
    sigset_t former;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    watchdog->is_running = pthread_create(&watchdog->thread, NULL, watch, watchdog) == 0;
    pthread_sigmask(SIG_SETMASK, &former, NULL);
}

bool vv_watchdog_stop(VvWatchdog *watchdog) {
    sem_post(&watchdog->stop);
    if (watchdog->is_running)
        pthread_join(watchdog->thread, NULL);
    sem_destroy(&watchdog->stop);
    return watchdog->has_struck;
}
