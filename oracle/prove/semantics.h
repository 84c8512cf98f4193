// What each operation but a load or a store means, as terms. docs/operations.md is the specification.
#ifndef VV_ORACLE_PROVE_SEMANTICS_H
#define VV_ORACLE_PROVE_SEMANTICS_H

#include "ir/ir.h"
#include "oracle/symbolic/algebra.h"

// A scalar, or a vector's bytes.
typedef struct VvSymbolic {
    VvTerm *scalar;
    const VvByte *bytes;
} VvSymbolic;

// The result of the pure operation, division or constant `ref`. values[r] is the value of each earlier
// operation r.
VvSymbolic vv_sym_compute(VvTerms *terms, const VvTrace *trace, VvRef ref, const VvSymbolic *values);

// A guard is a run of loads and tests. It passes if every test does, and it stops at the first that fails.
typedef struct VvGuardSteps {
    void *context;
    VvTerm *(*load_word)(void *context, VvTerm *address);
    void (*require)(void *context, VvTerm *condition);
} VvGuardSteps;

void vv_sym_guard(VvTerms *terms, const VvTrace *trace, const VvOp *op, const VvSymbolic *values,
                  VvGuardSteps steps);

// `opcode` is a scalar sum, difference or product.
VvArithmetic vv_arithmetic_of(VvOpcode opcode);
// When the scalar sum, difference or product overflows as signed.
VvTerm *vv_sym_overflow_flag(VvTerms *terms, const VvOp *op, const VvSymbolic *values);

// What a division gives, and when it faults. It has a value even then.
VvTerm *vv_sym_divide(VvTerms *terms, VvOpcode opcode, VvTerm *x, VvTerm *y);
VvTerm *vv_sym_division_faults(VvTerms *terms, VvTerm *x, VvTerm *y, bool is_signed);
VvTerm *vv_sym_fault_of(VvTerms *terms, const VvOp *division, const VvSymbolic *values);

// A vector operation that is no move and has no immediates, on up to three operands. Both arrays have an
// item for each.
VvSymbolic vv_sym_apply(VvTerms *terms, VvOpcode opcode, VvType result, const VvType *types,
                        const VvSymbolic *operands);
// A double as a signed integer of so many bytes, or the least of those if it does not fit.
VvTerm *vv_sym_truncate(VvTerms *terms, VvTerm *x, uint32_t bytes);

// The condition that the byte's top bit is set.
VvTerm *vv_top_bit(VvTerms *terms, VvByte byte);
// The condition that this bit of the word is set.
VvTerm *vv_sym_has_bit(VvTerms *terms, VvTerm *word, uint32_t bit);
// The word whose bit k is condition k.
VvTerm *vv_sym_gather_bits(VvTerms *terms, VvTerm *const *conditions, uint32_t count);
// The word whose bit k is the top bit of lane k.
VvTerm *vv_sym_mask_bits(VvTerms *terms, const VvByte *bytes, uint32_t lane_bytes, uint32_t lanes);

// Any value of the type.
VvSymbolic vv_sym_any(VvTerms *terms, VvType type);
// A term whose low bits are lane `k`; its other bits mean nothing. A scalar is a single lane of 8 bytes.
VvTerm *vv_sym_lane(VvTerms *terms, VvSymbolic value, uint32_t lane_bytes, uint32_t k);
VvSymbolic vv_sym_vector(VvTerms *terms, VvType type, VvTerm *const *lanes);

// The part of vv_sym_compute for operations on vectors.
VvSymbolic vv_sym_compute_vector(VvTerms *terms, const VvTrace *trace, const VvOp *op,
                                 const VvSymbolic *values);

#endif
