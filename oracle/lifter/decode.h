// Bytes to instructions that the lifter knows. Zydis decodes; all that is not listed here is refused.
#ifndef VV_ORACLE_LIFTER_DECODE_H
#define VV_ORACLE_LIFTER_DECODE_H

#include "ir/code.h"

enum { VV_RAX, VV_RCX, VV_RDX, VV_RBX, VV_RSP, VV_RBP, VV_RSI, VV_RDI, VV_REGISTERS = 16 };
enum { VV_RIP = VV_REGISTERS, VV_NO_REGISTER };
enum { VV_VECTOR_REGISTERS = 32, VV_VEX_REGISTERS = 16, VV_MASK_REGISTERS = 8 };
enum { VV_XMM_BYTES = 16, VV_YMM_BYTES = 32, VV_ZMM_BYTES = 64 };
_Static_assert((int)VV_MAX_VECTOR_BYTES == VV_ZMM_BYTES, "traces and registers share buffers of these sizes");

// The size of a vector register. A new instruction set fails the build here, until the lifter knows it.
static inline uint32_t vv_register_bytes(VvIsa isa) {
    switch (isa) {
    case VV_ISA_AVX512_VBMI:
    case VV_ISA_AVX512: return VV_ZMM_BYTES;
    case VV_ISA_AVX2: return VV_YMM_BYTES;
    case VV_ISA_SSE41: break;
    }
    return VV_XMM_BYTES;
}

// Whether code may use the VEX forms, pcmpgtq, popcnt, lzcnt and tzcnt.
static inline bool vv_allows_avx2(VvIsa isa) {
    return vv_register_bytes(isa) >= VV_YMM_BYTES;
}

// Whether it may use the EVEX forms, mask registers and BMI2.
static inline bool vv_allows_avx512(VvIsa isa) {
    return vv_register_bytes(isa) >= VV_ZMM_BYTES;
}

// The upper bits of an action say which part of the lifter takes it.
enum {
    VV_ON_INTEGERS = 0x20,
    VV_ON_LANES = 0x40,
    VV_ON_BYTES = 0x60,
    VV_ON_MASKS = 0x80,
    VV_ACTION_GROUP = 0xE0
};

// What an instruction does. `lane` and `variant` are those of its VvForm.
typedef enum VvAction {
    VV_DO_UNKNOWN,
    VV_DO_NOTHING,
    VV_DO_JUMP,
    VV_DO_BRANCH,
    VV_DO_RETURN,

    // On general registers.
    VV_DO_COPY = VV_ON_INTEGERS, // sign-extends if `variant`
    VV_DO_ADDRESS,
    VV_DO_EXCHANGE,
    VV_DO_PUSH,
    VV_DO_POP,
    VV_DO_SET,
    VV_DO_COPY_IF,
    VV_DO_ARITHMETIC, // the VvOpcode `variant`, which sets the flags
    VV_DO_COMPARE,    // the same, with the result dropped
    VV_DO_WITH_CARRY, // adds, or subtracts if `variant`
    VV_DO_STEP,       // by one; downwards if `variant`
    VV_DO_NEGATE,
    VV_DO_INVERT,
    VV_DO_MULTIPLY, // signed if `variant`
    VV_DO_DIVIDE,   // signed if `variant`
    VV_DO_SPREAD_SIGN,
    VV_DO_QUERY_BITS,  // the VvBitQuery `variant`
    VV_DO_COUNT_ZEROS, // that such a search passes; 64 if it finds nothing
    VV_DO_SHIFT,       // the VvOpcode `variant`
    VV_DO_ROTATE,      // to the right if `variant`
    VV_DO_SWAP_BYTES,
    VV_DO_KEEP_LOW_BITS,
    VV_DO_SCRAMBLE_FLAGS,
    VV_DO_SCRAMBLE, // leaves any value in its first operand and in the flags

    // Vector arithmetic. A mask register gets the sign of each lane of the result.
    VV_DO_LANES = VV_ON_LANES, // the VvOpcode `variant` on every lane
    VV_DO_LOW_LANE,            // the same on the first; the others come from the first source
    VV_DO_BITWISE,             // the VvOpcode `variant`
    VV_DO_AND_NOT,
    VV_DO_TERNARY_LOGIC,
    VV_DO_ADD_SUBTRACT,
    VV_DO_SHIFT_ALL,     // the VvOpcode `variant`, by one count
    VV_DO_SHIFT_EACH,    // the same by a count for each lane
    VV_DO_ROTATE_LANES,  // to the right if `variant`
    VV_DO_EXTEND_SIGNED, // to lanes of `variant` bytes
    VV_DO_EXTEND_UNSIGNED,
    VV_DO_CONVERT, // from the VvNumber `lane` to the VvNumber `variant`
    VV_DO_CONVERT_LOW,
    VV_DO_ROUND,            // only the first lane if `variant`
    VV_DO_COMPARE_FLOATS,   // only the first lane if `variant`
    VV_DO_COMPARE_INTEGERS, // by the immediate, where the VvOpcode `variant` is "greater"
    VV_DO_TEST_LANES,       // whether the two share a bit; or none, if `variant`
    VV_DO_ORDER_FLOATS,
    VV_DO_TEST_BITS,
    VV_DO_SIGN_BITS,
    VV_DO_BLEND_BY_SIGN,
    VV_DO_SCRAMBLE_VECTOR, // leaves any value in its first operand

    // Moves of a vector's bytes.
    VV_DO_MOVE = VV_ON_BYTES, // memory must be aligned if `variant`
    VV_DO_MOVE_LOW,           // movd and movq
    VV_DO_MERGE_LOW,          // movss and movsd
    VV_DO_MOVE_HALF,          // between memory and the 8 bytes at `variant`
    VV_DO_MOVE_MASKED,        // to or from memory, the lanes that are negative in the second operand
    VV_DO_INSERT,
    VV_DO_EXTRACT,
    VV_DO_CLEAR_UPPER,
    VV_DO_BROADCAST,
    VV_DO_DUPLICATE,  // the even lanes, or the odd ones if `variant`
    VV_DO_INTERLEAVE, // the low halves, or the high ones if `variant`
    VV_DO_HIGH_TO_LOW,
    VV_DO_BLEND,
    VV_DO_PERMUTE_FOUR, // each four lanes by the immediate; of words, only those from lane `variant`
    VV_DO_SHUFFLE_FLOATS,
    VV_DO_PERMUTE_HALVES,
    VV_DO_ALIGN,
    VV_DO_SHIFT_BYTES, // left if `variant`
    VV_DO_LOOK_UP_BYTES,
    VV_DO_LOOK_UP_LANES,
    VV_DO_LOOK_UP_IN_TWO, // the indexes are operand `variant`, and the table is the other two
    VV_DO_SHUFFLE_BLOCKS,
    VV_DO_ALIGN_LANES,
    VV_DO_TRUNCATE, // to lanes of `variant` bytes
    VV_DO_BLEND_BY_MASK,
    VV_DO_COMPRESS,

    // On the low `lane` bytes of mask registers.
    VV_DO_MASK_COPY = VV_ON_MASKS,
    VV_DO_MASK_LOGIC, // the VvMaskLogic `variant`
    VV_DO_MASK_TEST,  // kortest, or ktest if `variant`
    VV_DO_MASK_SHIFT, // left if `variant`
    VV_DO_MASK_JOIN,
    VV_DO_MASK_TO_LANES, // of `lane` bytes
} VvAction;

// A conversion to VV_NUMBER_NEAREST rounds, and one to VV_NUMBER_INTEGER or VV_NUMBER_LONG truncates. In a
// vector, only the last has 8 bytes.
typedef enum VvNumber {
    VV_NUMBER_INTEGER,
    VV_NUMBER_NEAREST,
    VV_NUMBER_SINGLE,
    VV_NUMBER_DOUBLE,
    VV_NUMBER_LONG
} VvNumber;

typedef enum VvMaskLogic {
    VV_MASK_AND,
    VV_MASK_AND_NOT,
    VV_MASK_OR,
    VV_MASK_XOR,
    VV_MASK_XNOR,
    VV_MASK_NOT
} VvMaskLogic;

typedef struct VvForm {
    uint8_t action;
    uint8_t lane; // in bytes
    uint16_t variant;
} VvForm;

typedef enum VvX86OperandKind {
    VV_IN_GPR,
    VV_IN_HIGH_BYTE,
    VV_IN_VECTOR,
    VV_IN_MASK,
    VV_IN_MEMORY
} VvX86OperandKind;

typedef struct VvX86Operand {
    uint8_t kind;
    uint8_t size; // in bytes; of a vector register, 16, 32 or 64
    uint8_t reg;  // in memory, the base: it may be VV_RIP or VV_NO_REGISTER
    uint8_t index;
    uint8_t scale;
    uint8_t alignment;     // that the processor demands
    uint8_t copies;        // of memory: how often it is broadcast. 0 if it is not
    bool is_overwritten;   // of a register: whether it is written and not read. Only a hint
    uint64_t displacement; // with VV_RIP, from the start of the code
} VvX86Operand;

typedef struct VvInstruction {
    VvForm form;
    uint16_t mnemonic; // a ZydisMnemonic
    uint8_t length;
    uint8_t condition; // in the hardware's order
    uint8_t count;     // of operands; an immediate is not one, nor is `mask`
    bool is_vex;       // or EVEX
    bool is_evex;
    uint8_t mask;      // the register that says which lanes of the result are written; 0 for all
    uint8_t mask_lane; // the size of those lanes, in bytes
    bool zeroes;       // whether the others are cleared, or else kept
    bool has_immediate;
    uint64_t immediate; // of a jump or a branch, the target's offset
    VvX86Operand operands[4];
} VvInstruction;

// The instruction at `offset`. Returns NULL, or what is wrong with the bytes there.
const char *vv_decode(const uint8_t *bytes, uint32_t size, uint64_t offset, VvIsa isa, VvInstruction *out);
// For messages: "byte 0x1f (add rax, 1)".
const char *vv_describe_instruction(VvArena *arena, const VvCode *code, uint64_t offset);
// NULL if every instruction that a jump or a branch can reach from byte 0 is known; else a sentence. A jump
// may leave the code by a little, since oracle/run/native.h surrounds it with traps.
const char *vv_find_unknown_instruction(VvArena *arena, const VvCode *code, VvIsa isa);

// `mnemonic` is any ZydisMnemonic. Branches, setcc and cmovcc are told by their opcodes instead.
VvForm vv_form_of(uint32_t mnemonic);

#endif
