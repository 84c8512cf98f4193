// Where each value comes from. This gives the assumptions their meaning, in proofs and in runs alike.
#ifndef VV_EQUIV_FLOW_H
#define VV_EQUIV_FLOW_H

#include "ir/ir.h"

// Bits of VvFlow.reads. The others each stand for the data behind some base inputs.
#define VV_READS_UNTRACED UINT64_C(1)
#define VV_READS_TICKER (UINT64_C(1) << 62)
#define VV_READS_LANES (UINT64_C(1) << 63)

enum { VV_MIXED_BASES = INT32_MAX };

typedef struct VvFlow {
    uint32_t base;  // one more than the base input that it is an offset from; 0 for none; or VV_MIXED_BASES
    uint64_t reads; // what it may depend on, besides inputs and constants
} VvFlow;

// By input: whether addresses are offsets from it.
bool *vv_find_bases(VvArena *arena, const VvTrace *source);
// By trace and reference. `inputs` are those of trace 0.
VvFlow **vv_find_flows(VvArena *arena, const VvProgram *program, const VvFlow *inputs);

// One more than the base input that a load or a store goes through, or 0 if that is not known.
uint32_t vv_base_of_access(const VvTrace *trace, const VvFlow *flows, const VvOp *op);
bool vv_is_covered_by_no_wrap(const VvTrace *trace, const VvFlow *flows, VvRef ref);

#endif
