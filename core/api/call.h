// What the calls that build a trace share.
#ifndef VV_API_CALL_H
#define VV_API_CALL_H

#include "api/handles.h"
#include "ir/build.h"

// The arguments of any one call that adds to a trace.
typedef struct VvCall {
    VecverifyTrace *trace;
    bool follows_jump; // it begins a bridge
    VvOp op;
    const char *name;
    const char *descr;
    const VecverifyValue *operands;
    size_t count;
    bool is_guard;
    const VecverifyValue *edge_values;
    size_t edge_count;
    const int64_t *exits;   // `count` of them
    VecverifyValue *inputs; // for those of a new part
    VecverifyValue result;
} VvCall;

// Runs step(&call), unless the trace has failed. Gives its result, or VECVERIFY_NONE if the trace has then.
VecverifyValue vv_make_call(VvCall call, void (*step)(void *call));

// These keep the error in the trace, and return false.
bool vv_reject(VecverifyTrace *trace, VecverifyStatus status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool vv_reject_op(const VvCall *call, const char *message);

// Begins a part. Each call adds to the last one.
VvBuilder vv_begin_part(VecverifyTrace *trace);
VvBuilder vv_last_part(VecverifyTrace *trace);
VecverifyValue vv_public_value(const VecverifyTrace *trace, uint32_t part, VvRef ref);
// Sets call->op.edge to `edge` with the call's edge_values.
bool vv_take_edge(VvCall *call, VvEdge edge);

#endif
