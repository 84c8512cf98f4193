/* The lifter: executes one instruction on terms. It is trusted, and fuzz/soundness/lifter_test.h tests it
 * against the processor.
 *
 * Whatever it does not model exactly, such as the flags after a shift, becomes a new unknown. No known
 * instruction changes the direction flag or the control bits of MXCSR. */
#ifndef VV_ORACLE_LIFTER_LIFT_H
#define VV_ORACLE_LIFTER_LIFT_H

#include "oracle/lifter/decode.h"
#include "oracle/lifter/formulas.h"

// The flags are kept as the operation that set them, so that a condition is a comparison of its operands.
typedef enum VvFlagsKind {
    VV_FLAGS_UNDEFINED,
    VV_FLAGS_DIFFERENCE, // of a - b; a bitwise operation sets those of its result - 0
    VV_FLAGS_SUM,
    VV_FLAGS_PRODUCT, // signed; only overflow and carry are defined
    VV_FLAGS_FLOATS,  // of comparing the doubles a and b
    VV_FLAGS_GIVEN,   // a is the zero flag and b the carry; the others are clear
} VvFlagsKind;

typedef struct VvFlags {
    VvFlagsKind kind;
    uint32_t bits;
    VvTerm *a;
    VvTerm *b;
    bool carry_is_undefined;
} VvFlags;

enum { VV_MASK_BITS = 64 };

// The value of a mask register. It is kept bit by bit, since most bits come from a lane and go to one.
typedef struct VvMask {
    VvTerm *bits[VV_MASK_BITS];   // conditions
    VvTerm *word;                 // the same as a number, if it came from one or has been made one; else NULL
    const struct VvMask *earlier; // in VvMachine.gathered
} VvMask;

/* What vpcompress did under a mask that is not constant. A term for each lane of its result would have a
 * case for every lane after it. So the result is unknowns, of which this is known: if the mask has over j
 * bits set, lane j of `packed` is the lane of `items` for the set bit that has j others below it. */
typedef struct VvPacking {
    uint32_t lane; // in bytes
    uint32_t lanes;
    const VvMask *mask; // only the first `lanes` bits count
    const VvByte *items;
    const VvByte *packed;
    const struct VvPacking *earlier;
} VvPacking;

typedef struct VvMachine VvMachine;

typedef struct VvMemoryAccess {
    VvTerm *address;
    uint32_t size;
    uint32_t alignment; // the processor faults unless the address is a multiple of this
    // If not NULL, a condition for each lane. Where it fails, no memory is touched, and a load may give
    // anything.
    VvTerm *const *is_active;
    uint32_t lane;      // in bytes
    const VvMask *mask; // the register that those conditions are the first bits of, if any
} VvMemoryAccess;

// A copy is an independent state. Set the first four members; a register that is NULL holds any value.
struct VvMachine {
    VvTerms *terms;
    VvTerm *code_address;
    void (*load)(VvMachine *machine, VvMemoryAccess access, VvByte *out);
    void (*store)(VvMachine *machine, VvMemoryAccess access, const VvByte *bytes);
    VvTerm *gprs[VV_REGISTERS];
    const VvByte *vectors[VV_VECTOR_REGISTERS]; // 64 bytes each, never changed in place
    const VvMask *masks[VV_MASK_REGISTERS];     // nor are these
    const VvMask *gathered;    // those that were made a number, so that a spill keeps its bits
    const VvPacking *packings; // latest first
    const VvAdviser *adviser;  // may be NULL
    VvFlags flags;
    VvTerm *division_faults; // when the latest instruction does; NULL if that is no division
};

// Any instruction but a jump, a branch or a return.
void vv_lift(VvMachine *machine, const VvInstruction *ins);
// Whether the flags meet a condition code.
VvTerm *vv_flags_meet(VvMachine *machine, uint32_t condition);

VvTerm *vv_gpr(VvMachine *machine, uint32_t reg);
const VvByte *vv_vector(VvMachine *machine, uint32_t reg);
// Replaces the first `count` bytes, and keeps the others.
void vv_set_vector(VvMachine *machine, uint32_t reg, const VvByte *bytes, uint32_t count);

const VvMask *vv_mask(VvMachine *machine, uint32_t reg);
// Sets the first `count` bits, and clears the others.
void vv_set_mask(VvMachine *machine, uint32_t reg, VvTerm *const *bits, uint32_t count);
// The first `count` bits as a number.
VvTerm *vv_mask_word(VvTerms *terms, const VvMask *mask, uint32_t count);
// What bzhi gives on operands of so many bits.
VvTerm *vv_keep_low_bits(VvTerms *terms, VvTerm *value, VvTerm *count, uint32_t bits);

// The rest is for the lifter's own files.

VvTerm *vv_operand_address(VvMachine *machine, const VvX86Operand *operand);
VvMemoryAccess vv_access_to(VvMachine *machine, const VvX86Operand *operand);
// A term whose low bits are the operand, of 8 bytes at most.
VvTerm *vv_read_word(VvMachine *machine, const VvX86Operand *operand);
void vv_write_word(VvMachine *machine, const VvX86Operand *operand, VvTerm *value);
// The access to a memory operand in which only the lanes of the instruction's mask take part.
VvMemoryAccess vv_masked_access(VvMachine *machine, const VvInstruction *ins, const VvX86Operand *operand);
// The size of its value, which is more than is read if it is broadcast.
static inline uint32_t vv_operand_bytes(const VvX86Operand *operand) {
    return operand->copies ? (uint32_t)operand->size * operand->copies : operand->size;
}
// Fills so many bytes. Memory is read whole, which is more than the processor may do under a mask.
void vv_read_bytes(VvMachine *machine, const VvX86Operand *operand, VvByte *out);
// Writes the first operand, under the mask. `count` bytes are given, and zeros fill the rest of it.
void vv_write_bytes(VvMachine *machine, const VvInstruction *ins, const VvByte *bytes, uint32_t count);

// Operands from the end: the last is 0. With two sources, 1 is the first, in the legacy and the VEX form.
static inline const VvX86Operand *vv_source(const VvInstruction *ins, uint32_t from_end) {
    return &ins->operands[ins->count - 1 - from_end];
}

void vv_lift_integer(VvMachine *machine, const VvInstruction *ins);
void vv_lift_arithmetic(VvMachine *machine, const VvInstruction *ins);
void vv_lift_move(VvMachine *machine, const VvInstruction *ins);
void vv_lift_mask(VvMachine *machine, const VvInstruction *ins);
// Changes the lanes of a result that the instruction's mask leaves out.
void vv_apply_mask(VvMachine *machine, const VvInstruction *ins, VvByte *bytes, uint32_t count);
// Gives the first operand, a mask register, the signs of the lanes in `count` bytes.
void vv_write_signs(VvMachine *machine, const VvInstruction *ins, const VvByte *bytes, uint32_t count);

#endif
