/* What is computed and tested on the first way to each trace of a pairing's program, gathered in one trace
 * over the source's inputs: the pool. And the copying of operations that it takes, where a map takes a
 * trace's references to a builder's, or to VV_NONE. Nothing here is trusted. */
#ifndef VV_ORACLE_EQUIV_POOL_H
#define VV_ORACLE_EQUIV_POOL_H

#include "oracle/equiv/pairing.h"
#include "oracle/run/eval.h"

typedef struct VvGuardCondition VvGuardCondition;
struct VvGuardCondition {
    VvRef value;
    bool holds;
    const VvGuardCondition *earlier;
};

typedef struct VvArrival {
    VvRef *inputs; // VV_NONE for one that the pool lacks; NULL if the trace is never reached
    const VvGuardCondition *conditions;
} VvArrival;

// That a value is stored on the way, to the place that `load` names.
typedef struct VvReload {
    VvRef value;
    VvRef load;
} VvReload;

typedef struct VvPool {
    VvTrace *trace;      // it has no jump
    VvArrival *arrivals; // by trace of the program
    VV_LIST(VvReload) reloads;
} VvPool;

// Loads and reloads are left out unless it is `with_loads`. Stores always are, so a load only names a place.
VvPool vv_fill_pool(VvArena *arena, const VvPairing *pairing, bool with_loads);

VvRef *vv_empty_map(VvArena *arena, const VvTrace *trace);
VvRef *vv_add_inputs_of(VvBuilder b, const VvTrace *trace);
bool vv_has_operands(const VvOp *op, const VvRef *map);
// Copies the operation if it only computes, and its operands are mapped.
void vv_map_operation(VvBuilder b, const VvTrace *trace, VvRef ref, VvRef *map);
// Each copies all that it can: from the trace's inputs, or from the values on one of its edges.
VvRef *vv_map_from_inputs(VvBuilder b, const VvTrace *trace, const VvRef *inputs);
VvRef *vv_map_from_edge(VvBuilder b, const VvTrace *trace, const VvEdge *edge, const VvRef *values);
VvRef *vv_values_on(VvArena *arena, const VvEdge *edge, const VvRef *map);
// The list with the condition that the guard passes, or fails, if that can be said.
const VvGuardCondition *vv_with_guard(VvBuilder b, const VvGuardCondition *earlier, const VvTrace *trace,
                                      const VvOp *guard, const VvRef *map, bool passes);

// By reference: the values of the operations that only compute. Any other gives zero.
VvValue *vv_evaluate_all(VvArena *arena, const VvTrace *trace, const VvValue *inputs);

#endif
