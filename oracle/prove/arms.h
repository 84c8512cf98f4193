/* Runs the source through a branch that the facts leave open: first the bridge, then the rest of the trace,
 * and then the two are joined. So a vector step is proved on one path, whichever arm each iteration takes.
 *
 * An arm is run under VvHeap.when, and its values need be right only where that holds. */
#ifndef VV_ORACLE_PROVE_ARMS_H
#define VV_ORACLE_PROVE_ARMS_H

#include "oracle/prove/path.h"

// Whether the condition holds in every iteration that comes this way.
bool vv_holds_in_arm(const VvPathCheck *check, VvTerm *condition, bool asks_solver);
// The source has just run a guard that fails into a bridge.
void vv_take_branch(VvPathCheck *check, VvTerm *passes);
// The source is at a jump. Gives the label's next arguments, or NULL if it now stands in another arm.
const VvSymbolic *vv_end_arm(VvPathCheck *check);
// Skips the rest of the arm. The other arms are still run, but the iteration gives no state to go on from.
void vv_cut_arm_short(VvPathCheck *check);

#endif
