// One child process that does tasks for its parent, one at a time. For programs only; the libraries never
// fork.
#ifndef VV_ORACLE_SUPPORT_WORKER_H
#define VV_ORACLE_SUPPORT_WORKER_H

#include "ir/arena.h"

#include <stdbool.h>
#include <sys/types.h>

enum { VV_MOST_WORKERS = 256 }; // at one time

// Runs in the child, which sees the parent's memory as it was at the child's first task. The arena is fresh.
typedef const char *VvTaskWork(void *context, VvArena *arena, uint32_t task);

// A task with no answer crashed, unless it timed out or has an outside cause.
typedef struct VvTaskResult {
    const char *answer;
    bool timed_out;
    const char *outside_cause; // a lack, such as of memory, or a signal from outside; else NULL
    int signal;                // that ended its process, or 0
    const char *errors;        // what it wrote to standard error, if that was captured; else ""
} VvTaskResult;

// Set the first three, and leave the rest zero.
typedef struct VvWorker {
    VvTaskWork *work;
    void *context;
    bool captures_errors;

    pid_t pid; // 0 if it is not running
    int socket;
    bool is_busy; // from vv_assign_task to vv_collect_task
    bool is_done; // it has answered, or died
    uint32_t task;
    double started;
    double processor_seconds;
    double idle_seconds; // for how long the parent has listened while the worker used no processor time
    VvArena arena;
    VV_LIST(char) heard;
    uint32_t texts_heard;
} VvWorker;

// Starts the process if it is not running. On false, see errno.
bool vv_assign_task(VvWorker *worker, uint32_t task);
// Waits for a tenth of a second at most, and takes in what the busy ones have written.
void vv_listen_to_workers(VvWorker *const *workers, uint32_t count);
// A worker that is not done is stopped, and its task has timed out.
VvTaskResult vv_collect_task(VvArena *arena, VvWorker *worker);
// Ends the process if it is running, and drops its task.
void vv_stop_worker(VvWorker *worker);

#endif
