/* Looks for a failing input near one that is only a hint, such as the solver's model of a failed obligation.
 *
 * A model knows nothing of floats, and starts in the middle of a run. So it is run as it is, and then
 * varied: arrays overlap or end at a page, counts and floats change, a signal arrives, or one of the
 * loop's constants is put into the data. Last, the same is done from a synthesized input. */
#ifndef VV_ORACLE_INPUTS_SEARCH_H
#define VV_ORACLE_INPUTS_SEARCH_H

#include "oracle/inputs/shape.h"

// Runs the input with these options. Returns whether it is content; the input does not outlive the call.
typedef bool VvInputJudge(void *context, const VvInput *input, VvRunOptions options);

typedef struct VvInputSearch {
    VvArena *arena;
    const VvShape *shape;
    VvInputJudge *judge;
    void *context;
    bool reassociate; // see VvRunOptions
    double deadline;  // by vv_seconds
    VvRandom random;
} VvInputSearch;

// Offers the hints and variations of them until the judge is content, and returns whether it is. The two
// differ in their memory: `bare` leaves the arrays to be filled at random.
bool vv_search_near(VvInputSearch *search, const VvInput *with_data, const VvInput *bare);
// The same with no hint. It starts from a plain synthesized input.
bool vv_search_afresh(VvInputSearch *search);

#endif
