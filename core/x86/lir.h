/* The low-level IR: x86 instructions over SSA values, in one block for each trace.
 *
 * An instruction always has a result of its own, even where the machine overwrites an operand, and every
 * temporary is a value. So an expansion never names a register, and cannot overwrite what it has yet to read.
 */
#ifndef VV_X86_LIR_H
#define VV_X86_LIR_H

#include "ir/target.h"

#include <Zydis/Mnemonic.h>

// A legacy mnemonic stands for its VEX and EVEX forms as well: the assembler chooses.
#define X86(name) ZYDIS_MNEMONIC_##name

// General registers by hardware number, then the vector registers, then the mask registers.
enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, XMM0 = 16, XMM15 = 31, XMM16, K0 = XMM0 + 32 };
enum { REGISTER_COUNT = K0 + 8, NO_REGISTER = 0xFF };
enum { INPUTS_REGISTER = RDI, EXIT_VALUES_REGISTER = RSI };
enum { WORD_BYTES = 8, XMM_BYTES = 16, YMM_BYTES = 32, ZMM_BYTES = 64 };

typedef uint64_t RegisterSet;

_Static_assert((int)VV_MAX_VECTOR_BYTES == ZMM_BYTES, "a set of bytes is a uint64_t");

// What an instruction set may have beyond SSE4.1.
typedef enum Feature {
    VEX_FORMS = 1 << 0,    // the result is an operand of its own, and memory operands need no alignment
    COMPARE_64 = 1 << 1,   // pcmpgtq
    LANE_SHIFTS = 1 << 2,  // vpsllvd and its kin
    BROADCASTS = 1 << 3,   // vpbroadcastb and its kin
    BLEND_32 = 1 << 4,     // vpblendd
    MASKED_MOVES = 1 << 5, // vpmaskmovd and vpmaskmovq
    POPCOUNT = 1 << 6,     // popcnt
    ZERO_COUNTS = 1 << 7,  // lzcnt, and tzcnt of zero
    EVEX_FORMS = 1 << 8,   // x86-64-v4: mask registers, 32 vector registers of 64 bytes, and BMI2
    BYTE_LANES = 1 << 9,   // vpermb, vpcompressb, vpopcntb and their kin
} Feature;

typedef struct InstructionSet {
    VvTarget target;
    unsigned features;
} InstructionSet;

extern const InstructionSet vv_instruction_sets[]; // by VvIsa

// In the hardware's order, where the low bit negates.
typedef enum Condition {
    IF_OVERFLOW,
    IF_NO_OVERFLOW,
    IF_BELOW,
    IF_ABOVE_OR_EQUAL,
    IF_EQUAL,
    IF_NOT_EQUAL,
    IF_BELOW_OR_EQUAL,
    IF_ABOVE,
    IF_NEGATIVE,
    IF_NOT_NEGATIVE,
    IF_LESS = 12,
    IF_GREATER_OR_EQUAL,
    IF_LESS_OR_EQUAL,
    IF_GREATER,
    ALWAYS,
} Condition;

static inline Condition negated(Condition condition) {
    return (Condition)(condition ^ 1);
}

static inline bool is_equality(Condition condition) {
    return condition == IF_EQUAL || condition == IF_NOT_EQUAL;
}

typedef struct Block Block;
typedef struct Ins Ins;
typedef struct Slot Slot;
typedef struct Value Value;

typedef union Bits {
    uint8_t bytes[ZMM_BYTES];
    uint64_t words[ZMM_BYTES / WORD_BYTES];
} Bits;

typedef struct Constant {
    Bits bits; // zero beyond `size`
    uint8_t size;
    uint8_t bank;
    bool is_rounded;      // comes from a rounded float, so no choice of instruction may depend on it
    uint32_t pool_offset; // VV_NONE until an instruction reads it from memory
    uint32_t word_offset; // the same, for a copy of its first word that is broadcast
    const Block *block;   // the latest block to use it, and its value there
    Value *value;
} Constant;

#define NEVER UINT32_MAX

struct Value {
    uint8_t bank;
    uint8_t size;       // bytes that moves and spills keep: 8, 16, 32 or 64
    uint8_t mask_bytes; // if not 0, each lane of this size is all ones or all zeros
    uint8_t mask_width; // of a mask register: if not 0, only so many low bits may be set
    bool is_input;
    uint32_t id;
    uint64_t zero_bytes; // a bit for each byte that a shuffle has cleared
    Ins *definition;     // NULL for an input or a constant
    Constant *constant;

    // Found by liveness analysis. Edges take a value from wherever it is, so `next_read` leaves them out.
    uint32_t uses;
    uint32_t last_use;  // a position; 0 if there is none
    uint32_t next_read; // the next instruction to have it as an operand, or NEVER
    uint32_t word;      // the entry word that it always equals, or VV_NONE
    bool needs_register;
    bool is_read_later; // by another block of its loop, or in the next round
    bool is_invariant;  // a constant, or an input that the loop passes to itself

    // The allocator's state.
    bool is_resident; // an invariant that has a register at the head of its loop
    uint8_t reg;
    uint8_t hint;
    Slot *slot;
};

typedef struct Address {
    Value *base; // NULL for the entry's `inputs`, or with IN_FRAME for rsp
    Value *index;
    uint8_t scale;
    int32_t offset;
} Address;

typedef struct Edge {
    Block *target; // NULL for an exit
    uint32_t exit;
    uint32_t count;
    Value **values;    // an exit's None is NULL
    uint8_t *sizes;    // of an exit: the bytes of `exit_values` that each value fills
    struct Edge *next; // among the block's edges to other blocks and itself
} Edge;

/* The machine's operands are: result, MASK, A, B or the address, C, immediate. Any of them may be missing. If
 * the result overwrites A, then C stands in the place of A. */
typedef enum Role { A, B, C, MASK, BASE, INDEX, ROLE_COUNT } Role;

enum InsFlag {
    TIED = 1 << 0, // the result overwrites A
    COMMUTES = 1 << 1,
    HAS_IMMEDIATE = 1 << 2,
    HAS_ADDRESS = 1 << 3,
    LOADS = 1 << 4,      // a plain load, which its only user may take over
    STORES = 1 << 5,     // the address is the first operand
    VOLATILE = 1 << 6,   // kept even if its result is unused
    SETS_FLAGS = 1 << 7, // for the next instruction that reads them
    READS_FLAGS = 1 << 8,
    FLAGS_LIVE = 1 << 9, // the allocator's own code before it must keep the flags
    FIXED_C = 1 << 10,  // C is in rcx for a shift, in rax for `mul` and `div`, and in xmm0 for a legacy blend
    FOLDED = 1 << 11,   // a load that its user took over, or an operation that a store did
    IN_FRAME = 1 << 12, // the address is from rsp
    BY_LANE = 1 << 13,  // stands for the sequence of masked_store.c, whose temporary is the result; or with a
                        // mnemonic, of compress_store.c
    ZEROING = 1 << 14,  // lanes that MASK leaves out become zero
};

struct Ins {
    uint16_t mnemonic;
    uint16_t flags;
    uint8_t result_size; // register sizes in bytes; A and C have `size`
    uint8_t size;
    uint8_t b_size;
    uint8_t memory_size; // bytes accessed at the address, or at B if it is in memory; 0 if it may not be
    uint8_t scale;
    uint8_t lanes;     // of a BY_LANE store, which has `memory_size` bytes
    uint8_t condition; // on which `edge` is taken
    int32_t offset;
    int32_t immediate;
    uint32_t position;
    uint32_t stores_before;
    uint32_t next_read[ROLE_COUNT];
    Value *result;
    Value *in[ROLE_COUNT];
    // Of a masked store that may be skipped; no operand. The first in a row reads the flags of its test.
    const Value *idle_if_zero;
    Edge *edge;
    Ins *previous;
    Ins *next; // set by liveness analysis, which skips dead instructions
};

typedef VV_LIST(Value *) ValueList;

struct Block {
    ValueList inputs; // one for each register-sized part of the trace's inputs
    ValueList constants;
    Ins *first;
    Ins *last;
    Edge *edges;
    Edge *back_edge; // the last edge to the block itself, if it is a loop
    Block *loop;     // if it is one of several blocks that make a loop, the first of them
    bool is_reachable;
    uint32_t entry_count;             // edges from other blocks
    uint32_t pressure[VV_BANK_COUNT]; // the most values that are live at once, invariants left out
    RegisterSet fixed_registers;      // that some instruction demands
};

enum { LIR_CACHE_SIZE = 256 };

/* An access that is not to happen is sent to the start of the frame instead, which takes no branch. A store
 * goes to the sink, which nothing reads. A load goes to the zeros after it, which the prologue writes. */
enum { SINK_AT = 0, ZEROS_AT = ZMM_BYTES, MOST_ZEROS = 2 * ZMM_BYTES };
// A compressing store has its pointer so many bytes early, which keeps its diverted pieces above rsp.
enum { COMPRESS_BIAS = XMM_BYTES };

typedef struct Lir {
    VvArena *arena;
    unsigned features;
    uint32_t vector_bytes; // in a register
    Block *blocks;         // the entry, and then the traces
    uint32_t block_count;
    Block *block; // being built
    uint32_t position;
    uint32_t block_start;
    uint32_t value_count;
    uint32_t store_count;
    uint32_t decoy_bytes; // of the frame, that the sink and the zeros take; a multiple of 16
    // Direct-mapped, so a collision only costs a duplicate.
    Ins *recent[LIR_CACHE_SIZE];
    Constant *constants[LIR_CACHE_SIZE];
} Lir;

static inline bool has(const Lir *lir, Feature feature) {
    return (lir->features & feature) != 0;
}
static inline RegisterSet register_bit(uint32_t reg) {
    return UINT64_C(1) << reg;
}
static inline uint64_t low_bits(uint32_t count) {
    return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}
// The smallest vector register that holds so many bytes.
static inline uint32_t register_size(uint32_t bytes) {
    if (bytes > YMM_BYTES)
        return ZMM_BYTES;
    return bytes > XMM_BYTES ? YMM_BYTES : XMM_BYTES;
}
static inline bool has_masked_move(unsigned features, uint32_t lane_bytes) {
    return (features & EVEX_FORMS) || ((features & MASKED_MOVES) && lane_bytes >= 4);
}
// The bits that `pmovmskb` gives for the top byte of each lane: 0x88888888 for 32 bytes in lanes of 4.
static inline uint32_t top_bytes(uint32_t bytes, uint32_t lane_bytes) {
    return UINT32_MAX >> (32 - bytes) & UINT32_MAX / ((1U << lane_bytes) - 1) << (lane_bytes - 1);
}
// 0 to 3 for lanes of 1 to 8 bytes.
static inline uint32_t lane_rank(uint32_t lane_bytes) {
    return (uint32_t)__builtin_ctz(lane_bytes);
}
static inline uint32_t round_up(uint32_t number, uint32_t power_of_two) {
    return (number + power_of_two - 1) & ~(power_of_two - 1);
}
static inline bool fits_int32(int64_t number) {
    return number == (int32_t)number;
}
static inline int32_t cut_immediate(int32_t immediate, uint32_t size) {
    uint32_t cut = size < 4 ? 32 - 8 * size : 0;
    return (int32_t)((uint32_t)immediate << cut) >> cut;
}
static inline bool is_defined_by(const Value *value, ZydisMnemonic mnemonic) {
    return value->definition && value->definition->mnemonic == mnemonic;
}
static inline bool is_load(const Value *value) {
    return value->definition && (value->definition->flags & LOADS);
}
// With fewer lanes, all of them agree too often for a branch on that to be predicted.
static inline bool tests_whole_mask(uint32_t lanes) {
    return lanes >= 8;
}
// Whether it takes C in rax, and overwrites that and rdx.
static inline bool uses_register_pair(const Ins *ins) {
    return ins->mnemonic == X86(MUL) || ins->mnemonic == X86(DIV) || ins->mnemonic == X86(IDIV);
}
// The register that a FIXED_C instruction wants C in.
static inline uint8_t fixed_register(const Ins *ins) {
    if (ins->in[C]->bank == VV_BANK_VECTOR)
        return XMM0;
    return uses_register_pair(ins) ? RAX : RCX;
}

void vv_lir_begin(Lir *lir, Block *block);
Value *vv_lir_input(Lir *lir, VvBank bank, uint32_t size);

Value *vv_lir_constant(Lir *lir, VvBank bank, uint32_t size, const Bits *bits, bool is_rounded);
// The value of a constant in a block that has been built.
Value *vv_lir_constant_in(Lir *lir, Block *block, Constant *constant);
Value *vv_lir_int(Lir *lir, int64_t number);
// A vector of `size` bytes with `lane` in each lane.
Value *vv_lir_splat(Lir *lir, uint32_t size, uint32_t lane_bytes, uint64_t lane);
// The bits of a constant that may be relied on, else NULL.
const Bits *vv_lir_known(const Value *value);
// Whether every byte of `value` is known to be `byte`.
bool vv_lir_is_filled(const Value *value, uint8_t byte);
// Whether it is a known constant of 64 bytes whose words are all the same.
bool vv_lir_is_repeated(const Value *value);
bool vv_lir_as_immediate(const Value *value, int32_t *immediate);
// An instruction on fewer than 8 bytes takes any constant, cut to its size.
bool vv_lir_as_sized_immediate(const Value *value, uint32_t size, int32_t *immediate);

// Appends a copy of an instruction, and gives it no result.
Ins *vv_lir_append(Lir *lir, const Ins *ins);
// Appends an instruction, unless an equal pure one is at hand, and returns its result.
Value *vv_lir_compute(Lir *lir, VvBank bank, const Ins *ins);
void vv_lir_set_address(Ins *ins, Address address, uint32_t bytes);

// `a op b` on `size` bytes, where a small constant `b` becomes an immediate. `b` is NULL for `neg` and `not`.
Value *vv_lir_sized(Lir *lir, ZydisMnemonic mnemonic, uint32_t size, Value *a, Value *b, unsigned flags);
static inline Value *vv_lir_alu(Lir *lir, ZydisMnemonic mnemonic, Value *a, Value *b, unsigned flags) {
    return vv_lir_sized(lir, mnemonic, WORD_BYTES, a, b, flags);
}
// `op b`, with registers of the given sizes.
Value *vv_lir_convert(Lir *lir, ZydisMnemonic mnemonic, VvBank bank, uint32_t result_size, Value *b,
                      uint32_t b_size, uint32_t memory_size);
// `shlx`, `bzhi` or their kin, on words.
Value *vv_lir_with_count(Lir *lir, ZydisMnemonic mnemonic, Value *value, Value *count);
Value *vv_lir_lea(Lir *lir, uint32_t size, Address address);
// `cmp`, `test`, `ptest` or `ucomisd` on registers of `size` bytes.
void vv_lir_compare(Lir *lir, ZydisMnemonic mnemonic, uint32_t size, Value *a, Value *b);

enum { NO_IMMEDIATE = -1 };
// A packed operation on `size` bytes: `a op b`, `op b` if `a` is NULL, or `a op immediate` if `b` is.
Value *vv_lir_packed(Lir *lir, ZydisMnemonic mnemonic, uint32_t size, Value *a, Value *b, int immediate);
// The same instruction, not yet appended, for a caller whose B has another size or may not be in memory.
Ins vv_lir_packed_form(const Lir *lir, ZydisMnemonic mnemonic, uint32_t size, Value *a, Value *b,
                       int immediate);
// `if_set` where the top bit of the lane of `mask` is set. In lanes of 2 bytes, each byte has its own.
Value *vv_lir_blend(Lir *lir, uint32_t size, uint32_t lane_bytes, Value *mask, Value *if_set,
                    Value *if_clear);

// evex.c
// The size of the lanes that a mask or a broadcast applies to. 0 if this back end uses neither with it.
uint32_t vv_element_bytes(ZydisMnemonic mnemonic);
// Whether it has no lanes of its own, and so takes a broadcast of 4 or of 8 bytes.
bool vv_is_bitwise(ZydisMnemonic mnemonic);
// Whether it has no EVEX form, and so cannot name the vector registers from 16 on.
bool vv_lacks_evex_form(const Ins *ins);

// Drops dead instructions, folds loads into their users, and fills in what the allocator needs to know.
void vv_lir_analyze(Lir *lir);
// The part of that which makes one EVEX instruction of several. Uses have been counted.
void vv_lir_fuse(Block *block);
// The last part of that, for loops of several blocks.
void vv_lir_find_loops(Lir *lir);

#endif
