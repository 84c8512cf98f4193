/* Values as runs of symbolic bytes. The program and the machine code both use these functions, so that equal
 * values tend to be the very same bytes. A constant byte is always byte 0 of its own constant. */
#ifndef VV_ORACLE_LIFTER_BYTES_H
#define VV_ORACLE_LIFTER_BYTES_H

#include "oracle/prove/semantics.h"

static inline VvByte vv_constant_byte(VvTerms *terms, uint64_t value) {
    return (VvByte){vv_sym_constant(terms, value & 0xFF), 0};
}

bool vv_same_bytes(const VvByte *a, const VvByte *b, uint32_t count);
bool vv_are_constant(const VvByte *bytes, uint32_t count);

void vv_fill_bytes(VvTerms *terms, uint64_t value, uint32_t count, VvByte *out);
void vv_unknown_bytes(VvTerms *terms, uint32_t count, VvByte *out);
// The low `count` bytes of a term.
void vv_spread(VvTerms *terms, VvTerm *term, uint32_t count, VvByte *out);
// The first `count` bytes of a scalar or a vector.
void vv_bytes_of(VvTerms *terms, VvSymbolic value, uint32_t count, VvByte *out);
// A term whose low `count` bytes, 8 at most, are these. Its other bits mean nothing.
VvTerm *vv_join(VvTerms *terms, const VvByte *bytes, uint32_t count);
// Whether the bytes are constants, or follow each other in one term.
bool vv_is_one_piece(const VvByte *bytes, uint32_t count);
// The size of the widest lane that starts at `at`, ends by `end`, and is one piece.
uint32_t vv_piece_at(const VvByte *bytes, uint32_t at, uint32_t end);
VvTerm *vv_all_zero(VvTerms *terms, const VvByte *bytes, uint32_t count);
// `a` if the condition holds, else `b`. Lanes are as wide as the operands' terms. `out` may be an operand.
void vv_select_bytes(VvTerms *terms, VvTerm *condition, const VvByte *a, const VvByte *b, uint32_t count,
                     VvByte *out);

// These take VV_VEC_INT_AND, VV_VEC_INT_OR or VV_VEC_INT_XOR. Lanes are as wide as the operands' terms.
VvTermKind vv_bitwise_kind(VvOpcode opcode);
void vv_bitwise_bytes(VvTerms *terms, VvOpcode opcode, const VvByte *a, const VvByte *b, uint32_t count,
                      VvByte *out);

// VV_VEC_INT_EQ or VV_VEC_INT_NE. A comparison with zeros is written as VV_VEC_INT_IS_TRUE is, since code may
// have one for the other.
void vv_compare_lanes(VvTerms *terms, VvOpcode opcode, VvType type, const VvByte *a, const VvByte *b,
                      VvByte *out);

static inline VvType vv_lanes_in(uint32_t bytes, uint32_t lane_bytes) {
    return vv_vector_type(VV_KIND_INT, lane_bytes, bytes / lane_bytes);
}

#endif
