/* Instructions to bytes, through Zydis. Code is collected in pieces that can be put in any order. Jumps,
 * padding and the addresses of constants are filled in at the end, so no instruction is encoded twice. */
#ifndef VV_X86_ASSEMBLER_H
#define VV_X86_ASSEMBLER_H

#include "x86/lir.h"

typedef enum OperandKind {
    OPERAND_NONE,
    OPERAND_REGISTER,
    OPERAND_MEMORY,
    OPERAND_POOL,
    OPERAND_IMMEDIATE,
    OPERAND_MASKING, // the mask register that follows an EVEX result; `number` says whether it zeroes
} OperandKind;

// It has no padding, so that it can be compared and hashed as one word.
typedef struct Operand {
    uint8_t kind;
    uint8_t size;
    uint8_t reg;   // or the base
    uint8_t index; // the register in the low 4 bits, and the scale above them; 0 if there is none
    int32_t number;
} Operand;

enum { MAX_OPERANDS = 5, POOL_ALIGNMENT = ZMM_BYTES };

static inline Operand register_operand(uint32_t reg, uint32_t size) {
    return (Operand){OPERAND_REGISTER, (uint8_t)size, (uint8_t)reg, 0, 0};
}
static inline Operand memory_operand(uint32_t base, int64_t offset, uint32_t size) {
    return (Operand){OPERAND_MEMORY, (uint8_t)size, (uint8_t)base, 0, (int32_t)offset};
}
static inline Operand with_index(Operand memory, uint32_t index, uint32_t scale) {
    memory.index = (uint8_t)(index | scale << 4);
    return memory;
}
static inline Operand masking_operand(uint32_t reg, bool zeroes) {
    return (Operand){OPERAND_MASKING, WORD_BYTES, (uint8_t)reg, 0, zeroes};
}
static inline Operand immediate_operand(int32_t number) {
    return (Operand){OPERAND_IMMEDIATE, 0, 0, 0, number};
}

// A run of instructions, perhaps none, and perhaps a jump after them. Its start serves as a label.
typedef struct Piece {
    struct Piece *next;
    struct Piece *target;   // of the jump
    struct Piece *loop_end; // if a loop starts here: its last piece
    uint32_t start;         // in the assembler's buffer
    uint32_t size;
    uint32_t address;
    uint32_t returns_from; // if not 0, it only stands for the epilogue of the block with this number less one
    uint32_t pool_offset;  // what the last instruction reads, if `pool_field` is not 0
    uint8_t pool_field;    // bytes from its displacement to its end
    uint8_t condition;
    uint8_t jump_size;
    bool is_bridge; // a later part of a loop starts here, so it is aligned only if no padding would run
} Piece;

typedef struct Chain {
    Piece *first;
    Piece *last;
} Chain;

typedef struct Encoder Encoder;
typedef VV_LIST(uint8_t) ByteList;

typedef struct Assembler {
    VvArena *arena;
    bool uses_vex;
    bool uses_evex;
    bool uses_wide_registers;
    Chain *chain; // where code goes
    ByteList buffer;
    ByteList pool;
    uint32_t compress_tables[4][4]; // offsets in the pool, plus one, by the ranks of lane count and size
    Encoder *encoder;
} Assembler;

Assembler vv_asm_start(const Lir *lir);

// Unused operands are zeroed. Memory of the size of one lane, beside registers of 64 bytes, is broadcast.
void vv_asm_emit(Assembler *as, ZydisMnemonic mnemonic, const Operand operands[MAX_OPERANDS]);
static inline void emit2(Assembler *as, ZydisMnemonic mnemonic, Operand first, Operand second) {
    vv_asm_emit(as, mnemonic, (Operand[MAX_OPERANDS]){first, second});
}
Operand vv_asm_constant(Assembler *as, Constant *constant, uint32_t size);
// Adds so many zeros to the pool, at a multiple of POOL_ALIGNMENT, and returns their offset.
uint32_t vv_asm_reserve_table(Assembler *as, uint32_t size);

Piece *vv_asm_label(Assembler *as);
void vv_asm_place(Assembler *as, Piece *label);
void vv_asm_jump(Assembler *as, Condition condition, Piece *target);
// Whether both pieces run the same instructions, and then jump to the same place.
bool vv_asm_are_equal_jumps(const Assembler *as, const Piece *a, const Piece *b);
// Moves all of `tail` to the end of `chain`.
void vv_asm_splice(Chain *chain, Chain *tail);

// Gives each piece its address, and returns the finished code without its map.
VvCode vv_asm_link(Assembler *as, const Chain *chain);

#endif
