// Runs work on a case that may crash or never end, in a child process.
#ifndef VV_ORACLE_CHECK_ISOLATE_H
#define VV_ORACLE_CHECK_ISOLATE_H

#include "oracle/check/reproducer.h"

// Keeps *stage up to date, so that a crash is laid at the right door. The result may be just a failure.
typedef VvReproducer VvWork(void *context, VvArena *arena, volatile VvStage *stage);

// What `work` returns, of which only the failure comes back if nothing failed. Or just an abort, with the
// assertion's or sanitizer's message; or a hang, once it has used `cpu_seconds` of processor time.
// A lack of something, or a signal from outside, is no failure of the work's. *cause names it; if `cause` is
// NULL, it ends the program with status 2.
VvReproducer vv_isolate(VvArena *arena, VvWork *work, void *context, double cpu_seconds, const char **cause);

#endif
