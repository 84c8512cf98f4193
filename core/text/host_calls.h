/* A conditional call is the host's to make. It is read as a guard that leaves when the call is due, by an
 * exit that is numbered after all the guards'. The exit's values are the call's arguments, and then each
 * value that the rest of the iteration uses, in the order of their definitions. Neither is known until later.
 */
#ifndef VV_TEXT_HOST_CALLS_H
#define VV_TEXT_HOST_CALLS_H

#include "ir/build.h"

typedef struct VvHostCall {
    const VvTrace *trace;
    VvRef guard; // until its trace ends, its edge has only the call's arguments
} VvHostCall;

// Zeroed means none yet.
typedef struct VvHostCalls {
    VV_LIST(VvHostCall) calls;
    uint32_t finished;          // how many of them are in traces that have ended
    VV_LIST(uint32_t) last_use; // for each value of the open trace, how many operations precede its last use
    uint64_t value_count;       // in all their exits
} VvHostCalls;

// Makes `guard` the test of a call with those arguments.
void vv_add_host_call(VvBuilder b, VvHostCalls *calls, VvRef guard, VvRef *arguments, uint32_t count);
// The text uses `value` at the present end of `trace`.
void vv_note_use(VvArena *arena, VvHostCalls *calls, const VvTrace *trace, VvRef value);
// Completes the exits of the trace that has just got its jump. Its last `address_count` inputs are left out
// of them, since the host gave those. Returns a call whose exit would pass the limit on values, or NULL.
const VvOp *vv_finish_host_calls(VvArena *arena, VvHostCalls *calls, const VvTrace *trace,
                                 uint32_t address_count);
// Returns a call for which no number is left, or NULL.
const VvOp *vv_number_host_calls(const VvHostCalls *calls, uint32_t first_exit);

#endif
