// All the work on one generated program. It runs in a worker, and tells its parent through shared memory, so
// what it has found outlasts it.
#ifndef VV_HUNT_JOB_H
#define VV_HUNT_JOB_H

#include "hunt/attempt.h"
#include "hunt/hunt.h"

enum { VV_OUTBOX_FINDINGS = 16, VV_FINDING_FILE_BYTES = 64 << 10 };

typedef struct VvOutboxItem {
    VvHuntRecord record;
    char text[VV_FINDING_FILE_BYTES];
} VvOutboxItem;

// The parent zeroes all but `items` before each program.
typedef struct VvOutbox {
    VvHuntCounts counts;
    int start_error;   // the errno, if PyPy could not be started
    atomic_uint count; // of the items that are complete
    VvOutboxItem items[VV_OUTBOX_FINDINGS];
} VvOutbox;

typedef struct VvHuntJob {
    VvHunter hunter;
    uint64_t seed;
    VvOutbox *outbox;
} VvHuntJob;

// The program follows from the seed and its number alone.
void vv_hunt_in_program(VvArena *arena, VvHuntJob *job, uint32_t number);

#endif
