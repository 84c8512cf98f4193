// Runs tasks in child processes, so that a crash or a hang costs one task, and delivers results in order.
#ifndef VV_CLI_WORKERS_H
#define VV_CLI_WORKERS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

// Why a task gave no result. If it neither timed out nor has an outside cause, it crashed.
typedef struct CliLoss {
    bool timed_out;
    const char *outside_cause; // such as a lack of memory, or NULL
    int signal;                // that ended its process, or 0
} CliLoss;

typedef struct CliTasks {
    uint32_t count;
    uint32_t jobs;
    double deadline_seconds; // for each task; 0 means none
    void *context;
    // In a child, which sees the parent's memory as it was on entry to cli_run_tasks.
    json_t *(*work)(void *context, uint32_t task);
    // In the parent, for each task in turn. `result` is borrowed; if it is NULL, `loss` says why.
    void (*deliver)(void *context, uint32_t task, json_t *result, CliLoss loss);
    // In the parent, a few times a second while it waits.
    void (*tick)(void *context);
} CliTasks;

// If no worker can be started, the command ends with status 2.
void cli_run_tasks(const CliTasks *tasks);

#endif
