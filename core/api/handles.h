// What stands behind the public header's types. The checker library shares it.
#ifndef VV_API_HANDLES_H
#define VV_API_HANDLES_H

#include "pipeline/compile.h"
#include "text/host_calls.h"
#include "vecverify.h"

// The preamble, the loop or a bridge. Public values are numbered through all parts.
typedef struct VvApiPart {
    VvTrace *trace;
    VecverifyValue first_value;
} VvApiPart;

typedef struct VvApiGuard {
    uint32_t part;
    VvRef op; // VV_NONE for a guard that has a number but cannot fail
} VvApiGuard;

struct VecverifyTrace {
    VvArena arena;
    VvProgram *program; // once it is finished
    VecverifyStatus status;
    const char *error;
    // The rest is for a trace that is built by calls.
    VvArena assembly; // holds the program
    VV_LIST(VvApiPart) parts;
    VV_LIST(VvApiGuard) guards; // by exit
    VvHostCalls host_calls;
    uint32_t op_count; // without inputs and constants
    bool has_preamble;
    bool uses_token;
    bool cannot_raise; // there is a call in this part, and it is modelled
};

// force_token is an input that comes after the others have been numbered. Until the parts are assembled, a
// constant reference stands for it, which no other call can make.
static inline bool vv_stands_for_token(const VvOp *op) {
    return op->opcode == VV_CONST && op->type.kind == VV_KIND_REF;
}

// Returns false if `given` has a value that this version does not know.
bool vv_options_from_api(const VecverifyOptions *given, VvOptions *options);

// Runs step(context), during which a failed allocation in `arena` ends it. Returns whether it finished.
bool vv_try_allocating(VvArena *arena, void (*step)(void *context), void *context);

#endif
