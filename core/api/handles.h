// What stands behind the public header's types. The checker library shares it.
#ifndef VV_API_HANDLES_H
#define VV_API_HANDLES_H

#include "pipeline/compile.h"
#include "vecverify.h"

struct VecverifyTrace {
    VvArena arena;
    VvTrace *loop;      // while it is being built
    VvProgram *program; // once it is finished
    uint32_t exit_count;
    uint32_t op_count; // without inputs and constants
    VecverifyStatus status;
    const char *error;
};

// Returns false if `given` has a value that this version does not know.
bool vv_options_from_api(const VecverifyOptions *given, VvOptions *options);

// Runs step(context), during which a failed allocation in `arena` ends it. Returns whether it finished.
bool vv_try_allocating(VvArena *arena, void (*step)(void *context), void *context);

#endif
