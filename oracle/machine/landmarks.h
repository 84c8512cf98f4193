/* Some vector operations take several instructions, whose term is not the operation's own. Left alone, that
 * difference would spread to everything computed from it. So each lane of such an operation is a landmark:
 * when a register holds a lane with the same samples, the two are proved equal there and then, and the
 * register takes the program's term.
 *
 * For that proof the latest instructions are lifted again, with new unknowns in place of the operation's
 * operands. The query is then about the expansion alone, and the cache answers it for every other use. */
#ifndef VV_ORACLE_MACHINE_LANDMARKS_H
#define VV_ORACLE_MACHINE_LANDMARKS_H

#include "oracle/machine/generalize.h"
#include "oracle/machine/outline.h"

typedef struct VvLandmarks VvLandmarks;

// NULL if the trace has none. The decider must know no facts whenever the landmarks are used.
VvLandmarks *vv_find_landmarks(const VvDecider *decider, VvSymFrame frame, VvIsa isa);
// Restates the vector register that the latest instruction wrote, which keeps its value.
void vv_recognize_landmarks(VvLandmarks *landmarks, VvMachine *machine, const VvHistory *history);

#endif
