// A builder that never makes the same value twice (local value numbering).
#ifndef VV_IR_NUMBERING_H
#define VV_IR_NUMBERING_H

#include "ir/build.h"

typedef struct VvNumbering {
    VvBuilder b;
    VvRef *slots; // open addressing; each holds a value plus one
    uint32_t capacity;
    uint32_t used;
    VvRef loads_valid_from; // earlier loads precede a store, so they are not reused
} VvNumbering;

// `expected_ops` only sizes the tables.
VvNumbering vv_numbering(VvArena *arena, const char *name, uint32_t expected_ops);

static inline VvType vv_number_type(const VvNumbering *n, VvRef ref) {
    return vv_op(n->b.trace, ref)->type;
}

// Appends a pure operation or a load, unless its twin is already there.
VvRef vv_number(VvNumbering *n, const VvOp *op);
void vv_number_store(VvNumbering *n, const VvOp *op);

VvRef vv_number_int(VvNumbering *n, int64_t value);
// Up to three operands; pass VV_NONE for the rest.
VvRef vv_number_typed(VvNumbering *n, VvOpcode opcode, VvType type, VvRef x, VvRef y, VvRef z);
// A scalar operation with an integer result, or a lanewise one.
VvRef vv_number2(VvNumbering *n, VvOpcode opcode, VvRef x, VvRef y);
VvRef vv_number_with(VvNumbering *n, VvOpcode opcode, VvRef x, int64_t constant);
// `sum` is VV_NONE for a sum that has no term yet.
VvRef vv_number_sum(VvNumbering *n, VvRef sum, VvRef term);
VvRef vv_number_plus(VvNumbering *n, VvRef x, int64_t constant);
VvRef vv_number_times(VvNumbering *n, VvRef x, int64_t constant);
// The low `bytes` of x, extended again.
VvRef vv_number_extend(VvNumbering *n, VvRef x, uint32_t bytes, bool is_signed);
// A vector with that value in every lane.
VvRef vv_splat(VvNumbering *n, VvType type, VvRef scalar);
VvRef vv_splat_int(VvNumbering *n, VvType type, int64_t value);

#endif
