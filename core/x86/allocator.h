/* Register allocation and emission, in one forward walk of each block.
 *
 * A block's head fixes where its inputs are, and is chosen when the first edge to it is met. Inside the block
 * a value may be in a register, in memory, or in both. Each edge moves its values to the target's head.
 *
 * An input that equals the same word of `inputs` on every path stays there, so a value that is carried
 * only for exits costs nothing. A loop gives registers first to the values that it changes, then to
 * invariants and constants that must be in one, then to those that could be memory operands. It leaves
 * enough for its temporaries.
 *
 * 13 general and 15 vector registers are allocated; with AVX-512, 31 vector and 7 mask registers.
 * Callee-saved ones come last, and are pushed only if used. There is no frame unless something spills or an
 * access is diverted to it. */
#ifndef VV_X86_ALLOCATOR_H
#define VV_X86_ALLOCATOR_H

#include "x86/assembler.h"

// rdi and rsi keep the arguments, xmm15 is a scratch register, and k0 cannot mask an instruction.
#define GENERAL_REGISTERS                                                                                    \
    (UINT64_C(0xFFFF) & ~(1U << RSP | 1U << INPUTS_REGISTER | 1U << EXIT_VALUES_REGISTER))
#define CALLEE_SAVED (UINT64_C(0xF000) | 1U << RBX | 1U << RBP)
#define LOW_VECTOR_REGISTERS (UINT64_C(0x7FFF) << XMM0)
#define HIGH_VECTOR_REGISTERS (UINT64_C(0xFFFF) << XMM16)
#define MASK_REGISTERS (UINT64_C(0xFE) << K0)

typedef struct Move Move;

// A register or a slot, while an edge's moves are being ordered.
typedef struct Cell {
    uint32_t readers;
    Move *writer;
} Cell;

struct Slot {
    uint32_t offset;
    uint8_t size;
    bool is_input;        // belongs to heads, so only edges write to it
    const Block *claimed; // the latest head to take it
    Slot *next_free;
    Cell cell;
};

// Where a head has one value. With neither a register nor a slot, it is unused or in its entry word.
typedef struct Home {
    Value *value;
    Slot *slot;
    uint8_t reg;
    bool is_preloaded; // an entry word or a constant that the loop loads itself, before its head
} Home;

typedef struct Head {
    Home *homes; // the inputs, then the constants that are kept in registers; NULL until chosen
    uint32_t count;
    Piece *entry;          // for edges from other blocks
    Piece *label;          // for back edges
    Piece returns;         // what the block's exits jump to, until the frame is known
    bool follows_wide_use; // of a register's upper half, in this block or on a way to it
} Head;

typedef struct ExitTail ExitTail;

// A slot of n bytes is on the free list n / XMM_BYTES.
enum { SLOT_SIZES = VV_MAX_VECTOR_BYTES / XMM_BYTES + 1 };

typedef struct Allocator {
    Lir *lir;
    Assembler as;
    Head *heads; // by block
    const Block *block;

    Value *holders[REGISTER_COUNT];
    RegisterSet occupied;
    RegisterSet locked;   // the current instruction's operands
    RegisterSet reserved; // better left for the values that a back edge or an instruction wants there
    RegisterSet touched;
    bool flags_are_live;
    Piece *after_idle_stores; // where a branch over the masked stores at hand goes, or NULL

    uint32_t frame_bytes;
    Slot *free_slots[SLOT_SIZES];
    Slot *swap_slot;

    Cell cells[REGISTER_COUNT];
    VV_LIST(Move) moves;
    ExitTail *exit_tails;
    Piece *epilogue;
} Allocator;

static inline RegisterSet registers_of(const Allocator *al, VvBank bank) {
    if (bank == VV_BANK_VECTOR)
        return LOW_VECTOR_REGISTERS | (has(al->lir, EVEX_FORMS) ? HIGH_VECTOR_REGISTERS : 0);
    return bank == VV_BANK_MASK ? MASK_REGISTERS : GENERAL_REGISTERS;
}
static inline bool starts_loop(const Block *block) {
    return block->back_edge || block->loop == block;
}
// Whether it is a later block of a loop.
static inline bool continues_loop(const Block *block) {
    return block->loop && block->loop != block;
}
static inline Head *head_of(const Allocator *al, const Block *block) {
    return &al->heads[block - al->lir->blocks];
}

// registers.c
Slot *vv_new_slot(Allocator *al, uint32_t size);
// The best of the registers in `candidates`, which is not empty.
uint8_t vv_pick_register(const Allocator *al, RegisterSet candidates, uint8_t hint);
void vv_hold(Allocator *al, Value *value, uint8_t reg);
// Frees the register and the slot of a value that has had its last use.
void vv_release(Allocator *al, Value *value);
// Emits one instruction that has no edge, with whatever loads and spills it needs.
void vv_allocate_instruction(Allocator *al, Ins *ins);

// masked_store.c
// Emits a BY_LANE instruction, all of whose operands are in registers.
void vv_emit_masked_store(Assembler *as, const Ins *ins, uint8_t temporary);

// compress_store.c
void vv_emit_compress_store(Assembler *as, const Lir *lir, const Ins *ins, uint8_t count);

// heads.c
// Chooses the head of `block` to suit where `sources` are now. They are NULL if no edge has been met.
void vv_choose_head(Allocator *al, const Block *block, Value *const *sources);
// Has the values of `edge` prefer the registers of its target's head, if that is chosen.
void vv_hint_edge(const Allocator *al, const Edge *edge);

// frame.c
// Makes `whole` of the prologue, the hot code, the epilogue and the cold code. Gives the map without its
// traces.
VvCodeMap vv_add_frame(Allocator *al, Chain *hot, Chain *cold, Chain *whole);

// edges.c
// A value's copy in its slot, its entry word or the pool.
Operand vv_in_memory(Allocator *al, const Value *value, uint32_t size);
// Copies a value from wherever it is to a register or to memory, without changing the allocator's state.
void vv_copy_value(Allocator *al, Operand to, const Value *value);
// Emits the moves of an edge, and returns the label at which it goes on.
Piece *vv_emit_edge(Allocator *al, const Edge *edge);

#endif
