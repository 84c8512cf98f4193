// The dependence graph of a hot path. Every arc points forward in the source's order.
#ifndef VV_SCHEDULE_DEPENDENCES_H
#define VV_SCHEDULE_DEPENDENCES_H

#include "schedule/superblock.h"

typedef struct Arc {
    VvRef to;
    uint32_t next; // index of the next arc from the same task; 0 ends the list
} Arc;

// What the list scheduler places: one operation, or a guard together with the operation that sets its flags.
typedef struct Task {
    bool is_hot;
    VvRef owner;      // the task that the operation belongs to: itself, or its guard
    VvRef test;       // of a guard: the operation that goes just before it, or VV_NONE
    uint32_t arcs;    // index of the first arc from here
    uint32_t waiting; // arcs to here
} Task;

typedef struct Dependences {
    Task *tasks; // by VvRef
    VV_LIST(Arc) arcs;
} Dependences;

// `order` is in the source's order. With `ignores_exits`, a side exit waits neither for its values nor, if
// stores may sink, for the stores before it.
Dependences vv_find_dependences(Superblock *block, const RefList *order, bool ignores_exits);

#endif
