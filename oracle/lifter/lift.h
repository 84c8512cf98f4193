/* The lifter: executes one instruction on terms. It is trusted, and fuzz/soundness/lifter_test.h tests it
 * against the processor.
 *
 * Whatever it does not model exactly, such as the flags after a shift, becomes a new unknown. No known
 * instruction changes the direction flag or the control bits of MXCSR. */
#ifndef VV_ORACLE_LIFTER_LIFT_H
#define VV_ORACLE_LIFTER_LIFT_H

#include "oracle/lifter/bytes.h"
#include "oracle/lifter/decode.h"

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

typedef struct VvMachine VvMachine;

typedef struct VvMemoryAccess {
    VvTerm *address;
    uint32_t size;
    uint32_t alignment; // the processor faults unless the address is a multiple of this
    // If not NULL, a condition for each lane. Where it fails, no memory is touched, and a load may give
    // anything.
    VvTerm *const *is_active;
    uint32_t lane; // in bytes
} VvMemoryAccess;

// A copy is an independent state. Set the first four members; a register that is NULL holds any value.
struct VvMachine {
    VvTerms *terms;
    VvTerm *code_address;
    void (*load)(VvMachine *machine, VvMemoryAccess access, VvByte *out);
    void (*store)(VvMachine *machine, VvMemoryAccess access, const VvByte *bytes);
    VvTerm *gprs[VV_REGISTERS];
    const VvByte *vectors[VV_REGISTERS]; // 32 bytes each, never changed in place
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

// The rest is for the lifter's own files.

VvTerm *vv_operand_address(VvMachine *machine, const VvX86Operand *operand);
VvMemoryAccess vv_access_to(VvMachine *machine, const VvX86Operand *operand);
// A term whose low bits are the operand, of 8 bytes at most.
VvTerm *vv_read_word(VvMachine *machine, const VvX86Operand *operand);
void vv_write_word(VvMachine *machine, const VvX86Operand *operand, VvTerm *value);
// Fills the first `operand->size` bytes.
void vv_read_bytes(VvMachine *machine, const VvX86Operand *operand, VvByte *out);
// Writes the first operand. `count` bytes are given, and zeros fill the rest of it.
void vv_write_bytes(VvMachine *machine, const VvInstruction *ins, const VvByte *bytes, uint32_t count);

// Operands from the end: the last is 0. With two sources, 1 is the first, in the legacy and the VEX form.
static inline const VvX86Operand *vv_source(const VvInstruction *ins, uint32_t from_end) {
    return &ins->operands[ins->count - 1 - from_end];
}

void vv_lift_integer(VvMachine *machine, const VvInstruction *ins);
void vv_lift_arithmetic(VvMachine *machine, const VvInstruction *ins);
void vv_lift_move(VvMachine *machine, const VvInstruction *ins);

#endif
