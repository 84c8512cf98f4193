/* Code may test a lane in another way than the trace does: one bit, say, where the trace shifts it to the
 * sign. As with an equivalence point, the difference would spread to all that the mask chooses. So when a
 * mask register gets a new condition that looks like one of the trace's, the two are proved equal there and
 * then. */
#ifndef VV_ORACLE_MACHINE_LANE_TESTS_H
#define VV_ORACLE_MACHINE_LANE_TESTS_H

#include "oracle/lifter/lift.h"
#include "oracle/prove/execute.h"
#include "oracle/symbolic/ask.h"

typedef struct VvLaneTests VvLaneTests;

// The decider must know no facts whenever these are used.
VvLaneTests *vv_new_lane_tests(const VvDecider *decider, VvSymFrame frame);
// Restates the mask register that the instruction has just written, if any. It keeps its value.
void vv_recognize_lane_tests(VvLaneTests *tests, VvMachine *machine, const VvInstruction *ins);

#endif
