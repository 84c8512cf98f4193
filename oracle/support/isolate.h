// Runs work that may crash or never end in a child process.
#ifndef VV_ORACLE_SUPPORT_ISOLATE_H
#define VV_ORACLE_SUPPORT_ISOLATE_H

#include "oracle/check/reproducer.h"

// Keeps *stage up to date, so that a crash is laid at the right door.
typedef VvFailure VvWork(void *context, volatile VvStage *stage);

// What `work` returns; or an "abort", with the assertion's or sanitizer's message; or a "hang", once it has
// used `cpu_seconds` of processor time. Anything else that it hands back must go through shared memory.
// A lack of something, or a signal from outside, is no failure of the work's: it ends the program with
// status 2.
VvFailure vv_isolate(VvWork *work, void *context, double cpu_seconds);
// The same, but it returns such a cause, and sets *failure only if that is NULL.
const char *vv_try_to_isolate(VvArena *arena, VvWork *work, void *context, double cpu_seconds,
                              VvFailure *failure);

// Maps the memory in which this process and its later children run machine code. Without it, a trial falls
// back on the interpreter in silence. On false, see errno.
bool vv_reserve_runner(void);

// Zeroed memory that later children share with this process. Gives up if there is none.
void *vv_map_shared(size_t bytes);
void vv_unmap_shared(void *memory, size_t bytes);

#endif
