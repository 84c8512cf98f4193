// The meaning of each operation that touches no memory, as docs/operations.md gives it.
#ifndef VV_ORACLE_RUN_EVAL_H
#define VV_ORACLE_RUN_EVAL_H

#include "ir/ir.h"
#include "oracle/support/bits.h"

// A scalar is words[0]. A vector's lanes start at bytes[0], and the bytes after its last lane are zero.
typedef union VvValue {
    uint64_t words[VV_MAX_VECTOR_BYTES / 8];
    uint8_t bytes[VV_MAX_VECTOR_BYTES];
} VvValue;

// The result of the pure operation or constant `ref`. values[r] is the value of each earlier operation r.
VvValue vv_evaluate(const VvTrace *trace, VvRef ref, const VvValue *values);

// The source iterations that the trace claims on this edge, with these values.
static inline uint32_t vv_claimed_iterations(const VvTrace *trace, const VvEdge *edge,
                                             const VvValue *values) {
    return vv_iterations_on(edge, edge->most_iterations ? values[trace->input_count - 1].words[0] : 0);
}

// A pure scalar operation on its operands in text order, literals included. Spare operands are ignored. It
// takes a division too, and where that faults, gives the value that a witness would see.
uint64_t vv_evaluate_scalar(VvOpcode opcode, uint64_t x, uint64_t y, uint64_t z);
bool vv_division_faults(VvOpcode opcode, uint64_t x, uint64_t y);
// Whether the integer sum, difference or product overflows.
bool vv_overflows(VvOpcode opcode, uint64_t x, uint64_t y);
// Whether the guard passes. The class guards read memory, and are not covered here.
bool vv_guard_passes(const VvTrace *trace, const VvOp *guard, const VvValue *values);

// Lanes of `size` bytes, zero-extended.
static inline uint64_t vv_lane(const VvValue *value, uint32_t size, uint32_t lane) {
    uint32_t bit = lane * size * 8;
    return (value->words[bit / 64] >> (bit % 64)) & vv_byte_mask(size);
}
// The lane must be zero beforehand.
static inline void vv_set_lane(VvValue *value, uint32_t size, uint32_t lane, uint64_t bits) {
    uint32_t bit = lane * size * 8;
    value->words[bit / 64] |= (bits & vv_byte_mask(size)) << (bit % 64);
}

#endif
