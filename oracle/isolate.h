// Runs work that may crash or never end in a child process.
#ifndef VV_ORACLE_ISOLATE_H
#define VV_ORACLE_ISOLATE_H

#include "oracle/reproducer.h"

// Keeps *stage up to date, so that a crash is laid at the right door.
typedef VvFailure VvWork(void *context, volatile VvStage *stage);

// What `work` returns; or an "abort", with the assertion's or sanitizer's message; or a "hang", once it has
// used `cpu_seconds` of processor time. Anything else that it hands back must go through shared memory.
VvFailure vv_isolate(VvWork *work, void *context, double cpu_seconds);

// Zeroed memory that later children share with this process. Aborts if there is none.
void *vv_map_shared(size_t bytes);
void vv_unmap_shared(void *memory, size_t bytes);

#endif
