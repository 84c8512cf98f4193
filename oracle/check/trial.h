// One input put to a source loop, its optimized program and that program's machine code.
#ifndef VV_ORACLE_CHECK_TRIAL_H
#define VV_ORACLE_CHECK_TRIAL_H

#include "ir/options.h"
#include "oracle/run/compare.h"

typedef enum VvRunner { VV_RUNNER_NONE, VV_RUNNER_PROCESSOR, VV_RUNNER_EMULATOR } VvRunner;

typedef struct VvSubject {
    const VvProgram *source;
    const VvProgram *program; // may be NULL
    bool reassociated;
    bool ignore_nan_payloads;
    VvCode code;
    VvIsa isa;
    VvRunner runner; // of the code
} VvSubject;

// Opens the code, if there is some. It goes through the lifter if this processor lacks `isa`, or with
// `emulates`. One subject is open at a time.
VvSubject vv_open_subject(const VvProgram *source, const VvCompiled *compiled, VvIsa isa, bool emulates);
void vv_close_subject(VvSubject *subject);

typedef struct VvTrial {
    VvRun source; // the trial shows nothing if this faulted
    VvDifference difference;
    bool ran_code; // with a difference: only the machine code had it
    uint64_t vector_steps;
} VvTrial;

// The code runs only if the program agrees, and only on an input that ends with no signal.
VvTrial vv_run_trial(VvArena *arena, const VvSubject *subject, const VvInput *input, VvRunOptions options);

#endif
