// Which operations to offer to the rules for positions. Any choice would be sound.
#ifndef VV_ORACLE_PROVE_INDEXES_H
#define VV_ORACLE_PROVE_INDEXES_H

#include "oracle/prove/execute.h"

// At a cut point, once its witness is assumed.
void vv_note_anchors(const VvDecider *decider, const VvTrace *trace, VvSymFrame witness);
// Whether an operation that has just run may be a position. If so, it fills in all but the last two members.
bool vv_may_be_position(VvTerms *terms, VvSymFrame frame, VvRef ref, VvPosition *position);
// The same for lane k of a shift of 64-bit lanes.
bool vv_lane_may_be_position(VvTerms *terms, VvSymFrame frame, VvRef ref, uint32_t k, VvPosition *position);

#endif
