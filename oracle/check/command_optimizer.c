// A shell command as a foreign optimizer.
#include "oracle/check/foreign.h"
#include "oracle/support/command.h"

#include <string.h>

// What a shell exits with.
enum { CANNOT_EXECUTE = 126, NOT_FOUND = 127, SIGNALLED = 128 };

// An assertion's or a sanitizer's line, or else the last, which is where a Python traceback says what it is.
static const char *last_words(VvArena *arena, const VvCommandResult *result) {
    char *errors = vv_arena_text(arena, result->errors, result->errors_size);
    for (size_t k = 0; k < result->errors_size; k++)
        errors[k] = (char)(errors[k] ? errors[k] : '?');
    const char *words = vv_last_words(errors);
    if (words)
        return words;
    const char *line = errors + result->errors_size;
    while (line > errors && strchr(" \t\r\n", line[-1]))
        line--;
    while (line > errors && line[-1] != '\n')
        line--;
    return line + strspn(line, " \t\r\n");
}

static VvFailure failure_of(VvArena *arena, const VvCommandResult *result, double seconds) {
    const char *ending = NULL;
    int status = result->number;
    switch (result->ending) {
    case VV_COMMAND_TIMED_OUT:
        return vv_failure(VV_STAGE_OPTIMIZER, VV_FAILURE_HANG,
                          vv_arena_printf(arena, "the command does not end within %g s", seconds));
    case VV_COMMAND_FLOODED:
        return vv_failure(
            VV_STAGE_OPTIMIZER, VV_FAILURE_MALFORMED,
            vv_arena_printf(arena, "AFTER is longer than %d MiB", VV_MOST_COMMAND_OUTPUT >> 20));
    case VV_COMMAND_KILLED:
        ending = vv_arena_printf(arena, "signal %d (%s)", status, strsignal(status));
        status += SIGNALLED;
        break;
    case VV_COMMAND_EXITED: ending = vv_arena_printf(arena, "status %d", status); break;
    }
    if (status == 0)
        return (VvFailure){0};
    const char *words = last_words(arena, result);
    VvFailure failure = vv_failure(VV_STAGE_OPTIMIZER, VV_FAILURE_ABORT,
                                   vv_arena_printf(arena, "%s%s%s", ending, *words ? ": " : "", words));
    failure.status = status;
    return failure;
}

static bool was_not_run(const VvCommandResult *result) {
    return result->ending == VV_COMMAND_EXITED &&
           (result->number == CANNOT_EXECUTE || result->number == NOT_FOUND);
}

// `sh -n` only reads the command.
static bool has_bad_syntax(VvArena *arena, const char *command, const VvCommandResult *result) {
    enum { SYNTAX_ERROR = 2 };
    return result->ending == VV_COMMAND_EXITED && result->number == SYNTAX_ERROR &&
           vv_run_command(arena, "sh -n", command, 0).number == SYNTAX_ERROR;
}

static VvReply reply(void *context, VvArena *arena, const char *before, double seconds) {
    const char *command = context;
    VvCommandResult result = vv_run_command(arena, command, before, seconds);
    VvFailure failure = failure_of(arena, &result, seconds);
    // A script may lack a program that only some loops need. That is a bug of its own.
    VvCommandResult when_idle =
        was_not_run(&result) ? vv_run_command(arena, command, VV_IDLE_LOOP, seconds) : result;
    if (was_not_run(&when_idle) || has_bad_syntax(arena, command, &result))
        failure = vv_failure(VV_STAGE_OPTIMIZER, VV_FAILURE_MISSING,
                             vv_arena_printf(arena, "the shell cannot run the optimizer: %s", failure.text));
    return (VvReply){result.output, result.output_size, result.errors, result.errors_size, failure};
}

VvOptimizer vv_command_optimizer(const char *command, double seconds) {
    return (VvOptimizer){.reply = reply, .context = (void *)command, .reply_seconds = seconds};
}
