// The loops of a pairing's program. Any choice of heads is sound: a cycle without one can only fail a proof.
#ifndef VV_ORACLE_EQUIV_HEADS_H
#define VV_ORACLE_EQUIV_HEADS_H

#include "oracle/equiv/pairing.h"

static inline bool vv_leads_to(const VvOp *op, uint32_t target) {
    return op->edge && !op->edge->leaves && op->edge->target == target;
}

// The edge by which the trace goes round again, or NULL.
const VvEdge *vv_back_edge(const VvPairing *pairing, uint32_t index);
// By trace: a choice of traces that meets every cycle, the fallback among them.
bool *vv_find_loop_heads(VvArena *arena, const VvPairing *pairing);

#endif
