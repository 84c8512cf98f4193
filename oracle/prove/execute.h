// Executes one operation of a trace on terms and a symbolic heap.
#ifndef VV_ORACLE_PROVE_EXECUTE_H
#define VV_ORACLE_PROVE_EXECUTE_H

#include "ir/access.h"
#include "oracle/prove/heap.h"
#include "oracle/prove/semantics.h"

typedef struct VvSymFrame {
    const VvTrace *trace;
    VvSymbolic *values; // by reference
} VvSymFrame;

VvSymFrame vv_sym_frame(VvTerms *terms, const VvTrace *trace, const VvSymbolic *inputs);
// Any values for the trace's inputs.
VvSymbolic *vv_sym_any_inputs(VvTerms *terms, const VvTrace *trace);
// An edge to trace 0 that hands on the inputs of `entry`, as the call of the program does.
const VvEdge *vv_entry_edge(VvTerms *terms, const VvTrace *entry);
// Executes any modelled operation but an input, a jump, an assumption or a read of the ticker. For a guard,
// it returns the condition under which the guard passes; otherwise NULL.
VvTerm *vv_sym_execute(VvHeap *heap, VvSymFrame frame, VvRef ref);
VvOpPremise vv_premise_of(const VvHeapRules *rules, const VvTrace *trace, const VvOp *op);
VvTerm *vv_sym_address(VvTerms *terms, VvSymFrame frame, const VvAccess *access);
// Where a load or a store goes; of a vector, its first lane.
VvHeapAccess vv_sym_access(VvHeapRules *rules, VvSymFrame frame, const VvOp *op);
// An edge's values. None is 0.
VvSymbolic *vv_sym_edge_values(VvTerms *terms, VvSymFrame frame, const VvEdge *edge);

// The type of the value that a load gives or a store takes.
static inline VvType vv_moved_type(const VvTrace *trace, const VvOp *op) {
    VvAccess access = vv_access_of(trace, op);
    return vv_is_store(&access) ? vv_op(trace, access.value)->type : op->type;
}

static inline VvType vv_type_on_edge(const VvTrace *trace, const VvEdge *edge, uint32_t k) {
    return edge->args[k] == VV_NONE ? VV_INT : vv_op(trace, edge->args[k])->type;
}

// Puts an equal term in the place of an operation's result, if the rules for positions have one.
void vv_sym_follow(const VvDecider *decider, VvSymFrame frame, VvRef ref, uint64_t iteration,
                   bool is_programs);

#endif
