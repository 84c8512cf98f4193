// Turns a failed obligation into an input on which the interpreter shows a difference, if it can.
#ifndef VV_PROVE_REFUTE_H
#define VV_PROVE_REFUTE_H

#include "oracle/compare.h"
#include "oracle/prove/path.h"

typedef struct VvRefutation {
    const VvInput *input; // NULL if none was found; else it holds every byte that the source touches
    const char *text;
} VvRefutation;

// The path's facts are still in force. Its `start` is NULL if the failure belongs to no path.
VvRefutation vv_refute(VvArena *arena, const VvProgram *source, const VvProgram *program, const VvPath *path,
                       VvTerm *goal);

// Offers the same inputs to a judge of the caller's, until it returns true.
typedef bool VvInputJudge(void *context, const VvInput *input, VvRunOptions options);
bool vv_offer_inputs(const VvProgram *source, const VvPath *path, VvTerm *goal, VvInputJudge *judge,
                     void *context);

#endif
