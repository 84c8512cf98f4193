#include "oracle/symbolic/watchdog.h"

#include "oracle/support/clock.h"

#include <signal.h>

static const double SECONDS_BETWEEN_LOOKS = 0.005;

// On CLOCK_MONOTONIC, which vv_seconds reads.
static struct timespec next_look(void) {
    double when = vv_seconds() + SECONDS_BETWEEN_LOOKS;
    time_t whole = (time_t)when;
    return (struct timespec){whole, (long)((when - (double)whole) * 1e9)};
}

static void *watch(void *context) {
    VvWatchdog *watchdog = context;
    pthread_mutex_lock(&watchdog->mutex);
    while (!watchdog->must_stop) {
        if (vv_seconds() >= watchdog->deadline || Z3_get_estimated_alloc_size() > watchdog->most_bytes)
            watchdog->has_struck = true;
        // Again at each look, since Z3 forgets an interrupt that comes before its search begins.
        if (watchdog->has_struck)
            Z3_interrupt(watchdog->z3);
        struct timespec when = next_look();
        pthread_cond_clockwait(&watchdog->stopped, &watchdog->mutex, CLOCK_MONOTONIC, &when);
    }
    pthread_mutex_unlock(&watchdog->mutex);
    return NULL;
}

void vv_watchdog_start(VvWatchdog *watchdog, Z3_context z3, double deadline, uint64_t bytes) {
    *watchdog = (VvWatchdog){.z3 = z3,
                             .deadline = deadline,
                             .most_bytes = Z3_get_estimated_alloc_size() + bytes,
                             .mutex = PTHREAD_MUTEX_INITIALIZER,
                             .stopped = PTHREAD_COND_INITIALIZER};
    // The thread inherits this mask, so the host's signals go only to the host's threads.
    sigset_t all;
    sigset_t former;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    watchdog->is_running = pthread_create(&watchdog->thread, NULL, watch, watchdog) == 0;
    pthread_sigmask(SIG_SETMASK, &former, NULL);
}

bool vv_watchdog_stop(VvWatchdog *watchdog) {
    if (watchdog->is_running) {
        pthread_mutex_lock(&watchdog->mutex);
        watchdog->must_stop = true;
        pthread_mutex_unlock(&watchdog->mutex);
        pthread_cond_signal(&watchdog->stopped);
        pthread_join(watchdog->thread, NULL);
    }
    pthread_cond_destroy(&watchdog->stopped);
    pthread_mutex_destroy(&watchdog->mutex);
    return watchdog->has_struck;
}
