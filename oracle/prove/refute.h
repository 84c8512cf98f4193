// Turns a failed obligation into an input on which the interpreter shows a difference, if it can.
#ifndef VV_ORACLE_PROVE_REFUTE_H
#define VV_ORACLE_PROVE_REFUTE_H

#include "ir/preamble.h"
#include "oracle/inputs/search.h"
#include "oracle/prove/path.h"
#include "oracle/run/compare.h"

typedef struct VvRefutation {
    const VvInput *input; // NULL if none was found; else it holds every byte that the source touches
    const char *text;
} VvRefutation;

// The path's facts are still in force. Its `start` is NULL if the failure belongs to no path. If it is a
// path of the loop behind a preamble, `from_label` has the source's parts; else it is NULL.
VvRefutation vv_refute(VvArena *arena, const VvProgram *source, const VvProgram *program, const VvPath *path,
                       VvTerm *goal, const VvParts *from_label);

// Offers the same inputs to a judge of the caller's, until it returns true.
bool vv_offer_inputs(const VvProgram *source, const VvPath *path, VvTerm *goal, VvInputJudge *judge,
                     void *context);
// The solver's model alone, with counts up to `most_count` where it can. NULL if it finds none.
VvInput *vv_model_as_input(const VvProgram *source, const VvPath *path, VvTerm *goal, uint64_t most_count);

#endif
