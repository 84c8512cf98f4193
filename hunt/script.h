// The Python text of a loop and its calls.
#ifndef VV_HUNT_SCRIPT_H
#define VV_HUNT_SCRIPT_H

#include "hunt/call.h"

// Some items of one array.
typedef struct VvPySlice {
    uint32_t array;
    uint32_t start;
    uint32_t end;
} VvPySlice;

// A call prints one line of words: its result or the name of its exception, and then the items of these.
typedef struct VvPyView {
    uint32_t count;
    VvPySlice slices[VV_PY_ARRAYS];
    bool never_raises; // so that the call needs no `try`
} VvPyView;

// All the items that the call may change.
VvPyView vv_whole_view(const VvPyLoop *loop, const VvPyCall *call);

const char *vv_function_text(VvArena *arena, const VvPyLoop *loop);
// A program that makes the calls in turn, each with its whole view. What it has printed survives a crash.
const char *vv_trial_script(VvArena *arena, const VvPyLoop *loop, VvPyCalls calls);
// A program for people, with one call. It has blank lines if it then still has at most `most_lines`.
const char *vv_report_script(VvArena *arena, const VvPyLoop *loop, const VvPyCall *call, const VvPyView *view,
                             uint32_t most_lines);

#endif
