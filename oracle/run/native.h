/* Runs machine code inside a fence, in this process.
 *
 * Only the pages that the source touched are mapped, at their own addresses, and only those that it stored to
 * are writable. The code has its own stack, and a fault or an endless loop in it is reported, not fatal.
 * A jump out of the code traps if it lands within 32 MB of its start.
 *
 * NOT safe from threads: the address space, the signal handlers and the virtual timer belong to the process.
 * One code is open at a time. Use processes to run in parallel; forking is safe. */
#ifndef VV_ORACLE_RUN_NATIVE_H
#define VV_ORACLE_RUN_NATIVE_H

#include "ir/code.h"
#include "oracle/run/compare.h"
#include "oracle/run/fence.h"

// Whether this processor and its operating system can run code for `isa`.
bool vv_runner_supports(VvIsa isa);
// The latest instruction set, up to `isa`, that they can.
VvIsa vv_runnable_isa(VvIsa isa);
// Maps the memory in which this process and its later children run machine code. Without it, a trial falls
// back on the interpreter in silence. On false, see errno.
bool vv_reserve_runner(void);

// Whether the first of two NaN operands wins here, as on every real x86. Under qemu 7 it does not.
bool vv_native_keeps_nan_payloads(void);

// Maps the code and takes over the signals, until vv_native_close. NULL if the system refuses.
VvEntry *vv_native_open(const VvCode *code);
void vv_native_close(void);

typedef struct VvNativeCall {
    const VvInput *input;
    uint32_t exit_words;   // vv_exit_words() of the loop: the room that the code gets
    const VvRun *expected; // left by an exit
    uint64_t work;         // about how many operations that took, which sets the patience
    bool ignore_nan_payloads;
} VvNativeCall;

// Calls the open code on the pages of the last vv_fence_pages, and compares the outcome with call->expected.
VvDifference vv_native_compare(VvArena *arena, const VvNativeCall *call);

#endif
