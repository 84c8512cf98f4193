// Runs a script under a PyPy. Script, output and log are files without names, so nothing is left behind.
#ifndef VV_HUNT_PYPY_H
#define VV_HUNT_PYPY_H

#include "ir/arena.h"

#include <signal.h>
#include <stdbool.h>

#define VV_JIT_OFF "off"
#define VV_JIT_VECTORIZING "vec_all=1"
#define VV_PYPYLOG_SECTIONS "jit-log-opt,jit-log-noopt-loop,vec-opt-loop"

typedef struct VvPypy {
    const char *command;
    const char *version; // as in "PyPy 7.3.11 (Python 3.9.16)"
    // A run hangs if it takes this much processor time, or goes without any for that long. So a busy machine
    // cannot cause a hang.
    double hang_seconds;
    double idle_seconds;
    const volatile sig_atomic_t *halt; // ends a run at once; may be NULL
} VvPypy;

typedef enum VvPypyMode {
    VV_PYPY_PLAIN, // with no option, which any Python takes
    VV_PYPY_JIT_OFF,
    VV_PYPY_VECTORIZING,
    VV_PYPY_LOGGING, // and vectorizing
} VvPypyMode;

typedef enum VvPypyEnding {
    VV_PYPY_CUT_SHORT, // by `halt`, or by a signal from outside; such a run shows nothing
    VV_PYPY_NOT_STARTED,
    VV_PYPY_FINISHED, // with status 0
    VV_PYPY_FAILED,   // with another
    VV_PYPY_CRASHED,
    VV_PYPY_HUNG,
} VvPypyEnding;

typedef struct VvPypyRun {
    VvPypyEnding ending;
    int code; // the errno, the status or the signal
    double processor_seconds;
    const char *output;
    const char *errors;
    const char *log;
} VvPypyRun;

// The variables that steer a Python are taken out of its environment. It has a process group of its own, so
// Ctrl-C does not reach it, and all of that group has been killed when this returns.
VvPypyRun vv_run_pypy(VvArena *arena, const VvPypy *pypy, VvPypyMode mode, const char *script);

// Some of what PyPy wrote, with "..." for each address, since those change from run to run.
const char *vv_without_addresses(VvArena *arena, const char *text);

// Sets `version` and the times. Returns why the command is no PyPy 3 with a vectorizer, or NULL.
const char *vv_examine_pypy(VvArena *arena, VvPypy *pypy);

#endif
