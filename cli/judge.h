// The frame of a command that judges many loops: batches, worker processes, time limits and the report.
#ifndef VV_CLI_JUDGE_H
#define VV_CLI_JUDGE_H

#include "cli/record.h"

// For a command's table: the options that cli_judge_loops reads.
#define CLI_JUDGE_OPTIONS &cli_timeout_option, &cli_jobs_option, &cli_json_option, &cli_junit_option

typedef struct CliJudge {
    CliLoops *loops;
    void *context;
    // Fills the record of a loop that has a program. It runs in a worker process.
    void (*judge)(void *context, VvArena *arena, const CliLoop *loop, json_t *record);
    const char *const *own_keys; // that every record has, null until `judge` sets them; may be NULL
} CliJudge;

// Returns the exit status.
int cli_judge_loops(const CliArguments *arguments, const CliJudge *judge);

#endif
