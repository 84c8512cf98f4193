// Runs work on a case that may crash or never end, in a child process.
#ifndef VV_ORACLE_CHECK_ISOLATE_H
#define VV_ORACLE_CHECK_ISOLATE_H

#include "oracle/check/reproducer.h"
#include "oracle/support/worker.h"

// Keeps *stage up to date, so that a crash is laid at the right door. The result may be just a failure.
typedef VvReproducer VvWork(void *context, VvArena *arena, volatile VvStage *stage);

// What `work` returns, of which only the failure comes back if nothing failed. Or just an abort, with the
// assertion's or sanitizer's message; or a hang, once it has used `cpu_seconds` of processor time, or has
// been blocked for as long. 0 seconds mean no limit.
// A lack of something, or a signal from outside, is no failure of the work's. *cause names it; if `cause` is
// NULL, it ends the program with status 2.
VvReproducer vv_isolate(VvArena *arena, VvWork *work, void *context, double cpu_seconds, const char **cause);

// The same in steps, for a parent that has several children at once. It listens to their workers in between.
typedef struct VvIsolation {
    VvWorker worker;
    VvWork *work;
    void *context;
    double cpu_seconds;
    int start_error;            // why there is no child, or 0
    struct VvLastState *shared; // NULL unless it is started and not yet finished
} VvIsolation;

// *isolation must stay in place until it is finished.
void vv_start_isolation(VvIsolation *isolation, VvWork *work, void *context, double cpu_seconds);
bool vv_isolation_has_ended(const VvIsolation *isolation);
VvReproducer vv_finish_isolation(VvArena *arena, VvIsolation *isolation, const char **cause);
// Ends it with no result.
void vv_abandon_isolation(VvIsolation *isolation);

#endif
