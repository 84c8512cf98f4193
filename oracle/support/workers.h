// Runs tasks in child processes, so that a crash or a hang costs one task, and delivers results in order.
// For programs only; the libraries never fork.
#ifndef VV_ORACLE_SUPPORT_WORKERS_H
#define VV_ORACLE_SUPPORT_WORKERS_H

#include "ir/arena.h"

#include <stdbool.h>

// A task with no answer crashed, unless it timed out or has an outside cause.
typedef struct VvTaskResult {
    const char *answer;
    bool timed_out;
    const char *outside_cause; // a lack, such as of memory, or a signal from outside; else NULL
    int signal;                // that ended its process, or 0
    const char *errors;        // what it wrote to standard error, if that was captured; else ""
} VvTaskResult;

typedef struct VvTasks {
    uint32_t count;
    uint32_t jobs;
    double deadline_seconds; // for each task; 0 means none
    bool captures_errors;    // only without a deadline, since the parent waits from a task's first word on
    void *context;
    // In a child, which sees the parent's memory as it was on entry to vv_run_tasks. A child may do several
    // tasks, and has a fresh arena for each.
    const char *(*work)(void *context, VvArena *arena, uint32_t task);
    // In the parent, for each task in turn. What `result` points to is in vv_run_tasks's arena.
    void (*deliver)(void *context, uint32_t task, const VvTaskResult *result);
    // In the parent, a few times a second while it waits. May be NULL.
    void (*tick)(void *context);
} VvTasks;

// Returns false if no worker could be started; see errno.
bool vv_run_tasks(VvArena *arena, const VvTasks *tasks);

#endif
