// Which label arguments stay as they are, and which move by a constant in each iteration.
#ifndef VV_VECTORIZE_BODY_INDUCTIONS_H
#define VV_VECTORIZE_BODY_INDUCTIONS_H

#include "analysis/range.h"

// What is known of one label argument, or assumed and then checked before the vector loop.
typedef struct VvVariable {
    bool is_affine; // it moves by `step`, which is 0 for an invariant
    int64_t step;
    bool settles;          // it is given a value that is invariant, and is assumed to have that value already
    int64_t assumed_value; // if not 0: an invariant that is an index's step, assumed to be this
    VvIntType assumed_type; // if any: assumed to fit this type
} VvVariable;

// One entry for each input of the source loop.
VvVariable *vv_find_inductions(VvArena *arena, const VvTrace *loop);
// For a loop that stores to the ticker: whether each iteration adds a constant, if all accesses are to one
// word.
bool vv_find_ticker_step(VvArena *arena, const VvTrace *loop, int64_t *step);

#endif
