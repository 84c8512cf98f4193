// Runs a shell command that may do anything at all, and leaves none of its processes behind.
#ifndef VV_ORACLE_SUPPORT_COMMAND_H
#define VV_ORACLE_SUPPORT_COMMAND_H

#include "ir/arena.h"

enum { VV_MOST_COMMAND_OUTPUT = 8 << 20, VV_KEPT_COMMAND_ERRORS = 8 << 10 };

typedef enum VvCommandEnding {
    VV_COMMAND_EXITED,
    VV_COMMAND_KILLED,    // by a signal that was not ours
    VV_COMMAND_TIMED_OUT, // and was stopped
    VV_COMMAND_FLOODED,   // was stopped after VV_MOST_COMMAND_OUTPUT bytes
} VvCommandEnding;

typedef struct VvCommandResult {
    VvCommandEnding ending;
    int number;         // the exit status, or the signal
    const char *output; // any bytes, with a NUL after them
    size_t output_size;
    const char *errors; // the end of its standard error, in the same way
    size_t errors_size;
} VvCommandResult;

/* Runs `sh -c command` with `input` on its standard input, until the shell ends or `seconds` have passed by
 * the clock. 0 means no limit. Gives up, as vv_give_up does, if no process can be started.
 *
 * Call it only in a process that has no other children: at the end, it ends all that it has. The command's
 * process group is also killed if this process dies first, however that happens. */
VvCommandResult vv_run_command(VvArena *arena, const char *command, const char *input, double seconds);

#endif
