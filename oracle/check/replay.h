// Running a reproducer again. `optimizer` may be NULL for a case that is given.
#ifndef VV_ORACLE_CHECK_REPLAY_H
#define VV_ORACLE_CHECK_REPLAY_H

#include "oracle/check/optimizer.h"
#include "oracle/check/reproducer.h"
#include "oracle/check/trial.h"

// What is to be judged: the given program and code, or else the optimizer's. Given code that may reach an
// instruction that the lifter does not know is taken away, and `reason` then says where that is.
VvCompiled vv_compile_case(VvArena *arena, const VvOptimizer *optimizer, const VvReproducer *reproducer);
// Runs that on the case's own input.
VvTrial vv_run_case_input(VvArena *arena, const VvReproducer *reproducer, const VvCompiled *compiled);
// A case from `equiv`, with how it fails now. With `shrinks`, it has the simplest input found.
VvReproducer vv_rerun_pair_case(VvArena *arena, const VvReproducer *reproducer, bool shrinks, double seconds);
// Runs any case in this process. *stage follows along, for whoever has to explain a crash.
VvFailure vv_run_reproducer(VvArena *arena, const VvOptimizer *optimizer, const VvReproducer *reproducer,
                            volatile VvStage *stage);

typedef struct VvReplay {
    const char *error; // NULL, or the located message for a file that is no reproducer, ready to print
    bool fails;        // whether the case still fails
    const char *text;  // what goes wrong now; if nothing does, what was run
    // Unless there is an error:
    const VvReproducer *reproducer;
    VvFailure failure;
} VvReplay;

// Runs the reproducer at `path` ("-" is standard input). Survives a compiler that crashes or hangs.
// A foreign optimizer is given the source again, and its new answer is judged in place of the case's own.
VvReplay vv_replay(VvArena *arena, const VvOptimizer *optimizer, const char *path);
// NULL if vv_replay would say that the case fails, once it is saved; else what it would say. A foreign
// optimizer is not asked, since the case must stand without it.
const char *vv_why_not_failing(VvArena *arena, const VvOptimizer *optimizer, const VvReproducer *reproducer);

// vv_write_reproducer, but only if the text fails again when it is read back and run in this process. So it
// is not for a case that crashes or hangs.
const char *vv_save_reproducer(VvArena *arena, const VvOptimizer *optimizer, const VvReproducer *reproducer,
                               const char *directory, const char **error);

#endif
