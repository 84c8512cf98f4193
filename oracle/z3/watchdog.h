/* Holds one use of Z3 to a deadline and an allowance of memory, from a thread that lasts as long as that use.
 *
 * Z3's own limits do not serve a library. Its `max_memory` counts the host's use of Z3 too, and is ignored by
 * the SMT core; `memory_high_watermark` is a setting of the whole process; and `timeout` starts only with the
 * search, and leaves a thread behind that takes the host's signals. */
#ifndef VV_ORACLE_Z3_WATCHDOG_H
#define VV_ORACLE_Z3_WATCHDOG_H

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <z3.h>

typedef struct VvWatchdog {
    Z3_context z3;
    double deadline;     // on the clock of vv_seconds
    uint64_t most_bytes; // of all that Z3 has allocated in this process
    atomic_bool has_struck;
    bool is_running;
    pthread_t thread;
    sem_t stop;
} VvWatchdog;

// Interrupts the context once the deadline has passed, or Z3 has grown by `bytes`. If the system has no
// thread to give, only the query's allowance of work holds.
void vv_watchdog_start(VvWatchdog *watchdog, Z3_context z3, double deadline, uint64_t bytes);
// Returns whether it struck. If so, the context is good only for deleting.
bool vv_watchdog_stop(VvWatchdog *watchdog);

#endif
