// Superblock scheduling with if-lifting. docs/scheduling.md describes it.
#ifndef VV_SCHEDULE_SCHEDULE_H
#define VV_SCHEDULE_SCHEDULE_H

#include "ir/options.h"
#include "ir/target.h"

// Rewrites, in place, each trace that loops to itself and gains by it, and appends the compensation traces.
// Inputs and witnesses stay as they are. Nothing has changed if the report shows no gain.
VvScheduleReport vv_schedule(VvArena *arena, VvProgram *program, const VvTarget *target,
                             const VvOptions *options);

#endif
