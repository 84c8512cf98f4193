// Runs tasks in child processes, so that a crash or a hang costs one task, and delivers results in order.
// For programs only; the libraries never fork.
#ifndef VV_ORACLE_SUPPORT_WORKERS_H
#define VV_ORACLE_SUPPORT_WORKERS_H

#include "oracle/support/worker.h"

typedef struct VvTasks {
    uint32_t count;
    uint32_t jobs;           // from 1 to VV_MOST_WORKERS
    double deadline_seconds; // for each task; 0 means none
    void *context;
    VvTaskWork *work; // a child may do several tasks
    // In the parent, for each task in turn. What `result` points to is in vv_run_tasks's arena.
    void (*deliver)(void *context, uint32_t task, const VvTaskResult *result);
    // In the parent, a few times a second while it waits. May be NULL.
    void (*tick)(void *context);
} VvTasks;

// Returns false if no worker could be started; see errno.
bool vv_run_tasks(VvArena *arena, const VvTasks *tasks);

#endif
