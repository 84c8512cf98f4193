/* Some vector operations take several instructions, whose term is not the operation's own. Left alone, that
 * difference would spread to everything computed from it. So each lane of such an operation is an
 * equivalence point: when a register holds a lane with the same samples, the two are proved equal there and
 * then, and the register takes the program's term.
 *
 * For that proof the latest instructions are lifted again, with new unknowns in place of the operation's
 * operands. The query is then about the expansion alone, and the cache answers it for every other use. */
#ifndef VV_ORACLE_MACHINE_EQUIVALENCE_POINTS_H
#define VV_ORACLE_MACHINE_EQUIVALENCE_POINTS_H

#include "oracle/machine/effects.h"
#include "oracle/machine/generalize.h"

typedef struct VvPoints VvPoints;

// NULL if the trace has none. The decider must know no facts whenever the points are used.
VvPoints *vv_find_equivalence_points(const VvDecider *decider, VvSymFrame frame, VvIsa isa);
// Restates the vector register that the latest instruction wrote, which keeps its value.
void vv_recognize_points(VvPoints *points, VvMachine *machine, const VvHistory *history);

#endif
