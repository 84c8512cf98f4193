// One input put to a source loop, its optimized program and that program's machine code.
#ifndef VV_ORACLE_RUN_TRIAL_H
#define VV_ORACLE_RUN_TRIAL_H

#include "ir/options.h"
#include "oracle/run/compare.h"

typedef struct VvSubject {
    const VvProgram *source;
    const VvProgram *program; // may be NULL
    bool reassociated;
    bool ignore_nan_payloads;
    bool code_is_open;
} VvSubject;

// Whether this processor and its operating system can run code for `isa`.
bool vv_runner_supports(VvIsa isa);
// Maps the memory in which this process and its later children run machine code. Without it, a trial falls
// back on the interpreter in silence. On false, see errno.
bool vv_reserve_runner(void);

// Opens the code, if there is some and this processor can run it. One subject is open at a time.
VvSubject vv_open_subject(const VvProgram *source, const VvCompiled *compiled, VvIsa isa);
void vv_close_subject(VvSubject *subject);

typedef struct VvTrial {
    VvRun source; // the trial shows nothing if this faulted
    VvDifference difference;
    bool ran_natively; // with a difference: only the machine code had it
    uint64_t vector_steps;
} VvTrial;

// The code runs only if the program agrees, and only on an input that ends with no signal.
VvTrial vv_run_trial(VvArena *arena, const VvSubject *subject, const VvInput *input, VvRunOptions options);

#endif
