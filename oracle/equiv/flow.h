// Where each value comes from. This gives the assumptions their meaning, in proofs and in runs alike.
#ifndef VV_ORACLE_EQUIV_FLOW_H
#define VV_ORACLE_EQUIV_FLOW_H

#include "ir/ir.h"

// Bits of VvFlow.reads. The others each stand for the data behind some base inputs.
#define VV_READS_UNTRACED UINT64_C(1)
#define VV_READS_TICKER (UINT64_C(1) << 62)
#define VV_READS_LANES (UINT64_C(1) << 63)

enum { VV_MIXED_BASES = INT32_MAX };

typedef struct VvFlow {
    uint32_t base;  // one more than the base input that it is an offset from; 0 for none; or VV_MIXED_BASES
    uint64_t reads; // what it may depend on, besides inputs and constants
    // Were the inputs and loaded values multiples of 8, this many of its low bits, up to 3, would be zero.
    uint8_t zero_bits;
    // Were the inputs moderate, its magnitude would fit in this many bits. 64 if nothing is known.
    uint8_t moderate_bits;
} VvFlow;

// By input: whether addresses are offsets from it.
bool *vv_find_bases(VvArena *arena, const VvTrace *source);
// By input: whether it is a base, a reference, or compared with a base, as the end of an array is.
bool *vv_find_addresses(VvArena *arena, const VvTrace *source, const bool *is_base);
VvFlow vv_flow_of_input(VvRef input, bool is_base, bool is_address);
// By trace and reference. `inputs` are those of trace 0.
VvFlow **vv_find_flows(VvArena *arena, const VvProgram *program, const VvFlow *inputs);

// One more than the base input that a load or a store goes through, or 0 if that is not known.
uint32_t vv_base_of_access(const VvTrace *trace, const VvFlow *flows, const VvOp *op);
// Whether the address is a multiple of `size`, as far as `zero_bits` tells.
bool vv_is_aligned(const VvTrace *trace, const VvFlow *flows, const VvOp *op, uint32_t size);
// Whether it is a scalar sum, difference or product that depends on no loaded data.
bool vv_is_index_arithmetic(const VvTrace *trace, const VvFlow *flows, VvRef ref);
// Whether only an extreme input or a very long run can make it overflow.
bool vv_is_moderate(VvFlow flow);

#endif
