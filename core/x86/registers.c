// Gives the operands of one instruction their registers. When none is free, the value that is read last goes.
#include "x86/allocator.h"

#include <assert.h>

static uint8_t lowest(RegisterSet registers) {
    return (uint8_t)__builtin_ctzll(registers);
}

static RegisterSet hint_bit(uint8_t hint) {
    return hint == NO_REGISTER ? 0 : register_bit(hint);
}

Slot *vv_new_slot(Allocator *al, uint32_t size) {
    Slot *slot = VV_NEW(al->lir->arena, Slot, 1);
    // The frame is aligned to 16, as legacy memory operands must be.
    slot->offset = round_up(al->frame_bytes, VV_MIN(size, XMM_BYTES));
    slot->size = (uint8_t)size;
    al->frame_bytes = slot->offset + size;
    return slot;
}

static Slot **free_list(Allocator *al, uint32_t size) {
    return &al->free_slots[size / XMM_BYTES];
}

// Registers that cost no push in the prologue.
static RegisterSet cheap_registers(const Allocator *al) {
    return ~CALLEE_SAVED | al->touched;
}

uint8_t vv_pick_register(const Allocator *al, RegisterSet candidates, uint8_t hint) {
    const RegisterSet preferences[] = {hint_bit(hint), ~al->reserved & ~CALLEE_SAVED,
                                       ~al->reserved & cheap_registers(al), ~al->reserved};
    for (size_t k = 0; k < VV_COUNT(preferences); k++)
        if (candidates & preferences[k])
            return lowest(candidates & preferences[k]);
    return lowest(candidates);
}

void vv_hold(Allocator *al, Value *value, uint8_t reg) {
    assert(!al->holders[reg] && value->reg == NO_REGISTER);
    al->holders[reg] = value;
    al->occupied |= register_bit(reg);
    al->touched |= register_bit(reg);
    value->reg = reg;
}

static void drop_register(Allocator *al, Value *value) {
    if (value->reg == NO_REGISTER)
        return;
    al->holders[value->reg] = NULL;
    al->occupied &= ~register_bit(value->reg);
    value->reg = NO_REGISTER;
}

void vv_release(Allocator *al, Value *value) {
    drop_register(al, value);
    if (value->slot && !value->slot->is_input) {
        value->slot->next_free = *free_list(al, value->size);
        *free_list(al, value->size) = value->slot;
    }
    value->slot = NULL;
}

static bool is_in_memory(const Value *value) {
    return value->constant || value->slot || value->word != VV_NONE;
}

// Only edges still use it, and they can take it from memory.
static bool is_idle(const Value *value) {
    return value->next_read == NEVER && !value->is_resident && is_in_memory(value);
}

static void spill(Allocator *al, Value *value) {
    if (!is_in_memory(value)) {
        Slot **list = free_list(al, value->size);
        Slot *slot = *list ? *list : vv_new_slot(al, value->size);
        *list = slot->next_free;
        vv_copy_value(al, memory_operand(RSP, slot->offset, value->size), value);
        value->slot = slot;
    }
    drop_register(al, value);
}

static uint8_t best_victim(const Allocator *al, RegisterSet candidates) {
    uint8_t best = lowest(candidates);
    uint64_t best_score = 0;
    for (; candidates; candidates &= candidates - 1) {
        const Value *value = al->holders[lowest(candidates)];
        // The latest read counts first, then being idle, and then needing no store.
        uint64_t score = 4 * (uint64_t)value->next_read + (is_idle(value) ? 2 : 0) + is_in_memory(value);
        if (score > best_score) {
            best = lowest(candidates);
            best_score = score;
        }
    }
    return best;
}

// Those of the bank that the instruction can name.
static RegisterSet registers_for(const Allocator *al, const Ins *ins, VvBank bank) {
    RegisterSet all = registers_of(al, bank);
    return (all & HIGH_VECTOR_REGISTERS) && vv_lacks_evex_form(ins) ? LOW_VECTOR_REGISTERS : all;
}

// Frees one of the candidates that is not locked, and returns it.
static uint8_t take_register(Allocator *al, RegisterSet candidates, uint8_t hint) {
    RegisterSet usable = candidates & ~al->locked;
    RegisterSet free = usable & ~al->occupied;
    if (!(free & ((cheap_registers(al) & ~al->reserved) | hint_bit(hint)))) {
        uint8_t victim = usable == free ? NO_REGISTER : best_victim(al, usable & al->occupied);
        if (!free || (victim != NO_REGISTER && is_idle(al->holders[victim]))) {
            spill(al, al->holders[victim]);
            return victim;
        }
    }
    return vv_pick_register(al, free, hint);
}

static void load(Allocator *al, Value *value, uint8_t reg) {
    vv_copy_value(al, register_operand(reg, value->size), value);
    drop_register(al, value);
    vv_hold(al, value, reg);
}

// Empties the locked register `reg`.
static void vacate(Allocator *al, uint8_t reg) {
    Value *holder = al->holders[reg];
    if (!holder)
        return;
    RegisterSet free = registers_of(al, holder->bank) & ~al->occupied & ~al->locked;
    if (free && !is_idle(holder))
        load(al, holder, vv_pick_register(al, free, holder->hint));
    else
        spill(al, holder);
}

// C is copied rather than moved there, unless it has no register yet. `mul` and `div` destroy theirs.
static void fill_fixed_register(Allocator *al, const Ins *ins) {
    Value *value = ins->in[C];
    uint8_t reg = fixed_register(ins);
    bool destroys = uses_register_pair(ins);
    bool is_there = value->reg == reg;
    al->locked = register_bit(reg) | (destroys ? register_bit(RDX) : 0);
    if (destroys)
        vacate(al, RDX);
    if (destroys || !is_there)
        vacate(al, reg);
    if (!destroys && value->reg == NO_REGISTER)
        load(al, value, reg);
    else if (!is_there)
        vv_copy_value(al, register_operand(reg, value->size), value);
}

static bool is_last_read(const Ins *ins, Role role) {
    const Value *value = ins->in[role];
    bool is_left_to_edges = ins->next_read[role] == NEVER && is_in_memory(value);
    return !value->is_resident && (value->last_use == ins->position || is_left_to_edges);
}

static bool can_overwrite(const Ins *ins, Role role) {
    return ins->in[role] && ins->in[role]->reg != NO_REGISTER && is_last_read(ins, role);
}

// Scores for how well an operand suits being the A of a commutative instruction.
enum { IN_MEMORY = 0, IN_A_REGISTER = 1, OVERWRITABLE = 2, IN_RESERVED_REGISTER = 3, IN_HINTED_REGISTER = 4 };

static int fitness_as_a(const Allocator *al, const Ins *ins, Role role) {
    const Value *value = ins->in[role];
    if (value->reg == NO_REGISTER)
        return IN_MEMORY;
    if (!(ins->flags & TIED) || !can_overwrite(ins, role))
        return IN_A_REGISTER;
    if (value->reg == ins->result->hint)
        return IN_HINTED_REGISTER;
    return al->reserved & register_bit(value->reg) ? IN_RESERVED_REGISTER : OVERWRITABLE;
}

static void order_operands(const Allocator *al, Ins *ins) {
    if (!(ins->flags & COMMUTES) || !ins->in[B] || fitness_as_a(al, ins, B) <= fitness_as_a(al, ins, A))
        return;
    Value *value = ins->in[A];
    uint32_t next_read = ins->next_read[A];
    ins->in[A] = ins->in[B];
    ins->next_read[A] = ins->next_read[B];
    ins->in[B] = value;
    ins->next_read[B] = next_read;
}

// Whether an operand that has no register can do without.
static bool stays_in_memory(const Allocator *al, const Ins *ins, Role role) {
    const Value *value = ins->in[role];
    if (role == C)
        return (ins->flags & FIXED_C) != 0;
    bool is_copied = role == A && (ins->flags & TIED);
    if (!is_copied && !(role == B && ins->memory_size && ins->memory_size <= value->size))
        return false;
    RegisterSet spare = registers_of(al, value->bank) & cheap_registers(al) & ~al->occupied & ~al->locked;
    return ins->next_read[role] == NEVER || (spare & (spare - 1)) == 0;
}

static void load_operands(Allocator *al, const Ins *ins) {
    for (Role role = A; role < ROLE_COUNT; role++)
        if (ins->in[role] && ins->in[role]->reg != NO_REGISTER)
            al->locked |= register_bit(ins->in[role]->reg);
    for (Role role = A; role < ROLE_COUNT; role++) {
        Value *value = ins->in[role];
        if (!value)
            continue;
        RegisterSet candidates = registers_for(al, ins, value->bank);
        if (value->reg == NO_REGISTER ? stays_in_memory(al, ins, role)
                                      : (candidates & register_bit(value->reg)) != 0)
            continue;
        load(al, value, take_register(al, candidates, value->hint));
        al->locked |= register_bit(value->reg);
    }
}

// The size of one lane, if the instruction can repeat that in place of reading all of its constant B. Else 0.
static uint32_t broadcast_bytes(const Ins *ins) {
    if (ins->memory_size != ZMM_BYTES || !vv_lir_is_repeated(ins->in[B]))
        return 0;
    if (vv_is_bitwise(ins->mnemonic))
        return WORD_BYTES;
    uint64_t word = ins->in[B]->constant->bits.words[0];
    uint32_t element = vv_element_bytes(ins->mnemonic);
    return element == WORD_BYTES || (element == 4 && word >> 32 == (uint32_t)word) ? element : 0;
}

static Operand b_operand(Allocator *al, const Ins *ins) {
    const Value *b = ins->in[B];
    if (b && b->reg != NO_REGISTER)
        return register_operand(b->reg, ins->b_size);
    if (b)
        return vv_in_memory(al, b, broadcast_bytes(ins) ? broadcast_bytes(ins) : ins->memory_size);
    if (!(ins->flags & HAS_ADDRESS))
        return (Operand){0};
    uint8_t implied = ins->flags & IN_FRAME ? RSP : INPUTS_REGISTER;
    Operand memory =
        memory_operand(ins->in[BASE] ? ins->in[BASE]->reg : implied, ins->offset, ins->memory_size);
    return ins->in[INDEX] ? with_index(memory, ins->in[INDEX]->reg, ins->scale) : memory;
}

// A tied result is written before the instruction runs, so it may share a register with A alone.
static uint8_t result_register(Allocator *al, const Ins *ins) {
    const Value *result = ins->result;
    if (uses_register_pair(ins))
        return ins->mnemonic == X86(MUL) ? RDX : RAX;
    RegisterSet candidates = registers_for(al, ins, result->bank);
    if (ins->flags & BY_LANE)
        return take_register(al, candidates, NO_REGISTER);
    RegisterSet dying = 0;
    for (Role role = A; role < (ins->flags & TIED ? B : ROLE_COUNT); role++)
        if (can_overwrite(ins, role))
            dying |= register_bit(ins->in[role]->reg) & candidates;
    RegisterSet hinted = hint_bit(result->hint) & (dying | (candidates & ~al->occupied & ~al->locked));
    if (hinted && !(dying && (ins->flags & TIED)))
        return result->hint;
    // An accumulator stays in its register through a chain of updates.
    if (dying)
        return lowest(dying & al->reserved ? dying & al->reserved : dying);
    return take_register(al, candidates, result->hint);
}

// `lea` adds without a copy first, and `add` is the shorter of the two in place.
static bool emit_as_other_addition(Allocator *al, const Ins *ins, uint8_t result, Operand b) {
    Operand to = register_operand(result, ins->result_size);
    if (ins->mnemonic == X86(LEA) && !b.index && b.reg == result && !al->flags_are_live) {
        emit2(&al->as, X86(ADD), to, immediate_operand(b.number));
        return true;
    }
    if (ins->mnemonic != X86(ADD) || (ins->flags & (SETS_FLAGS | STORES)) || b.kind != OPERAND_REGISTER ||
        ins->in[A]->reg == result || ins->in[A]->reg == NO_REGISTER)
        return false;
    emit2(&al->as, X86(LEA), to, with_index(memory_operand(ins->in[A]->reg, 0, WORD_BYTES), b.reg, 1));
    return true;
}

// A dividend has 128 bits, of which rdx holds the upper half.
static void extend_dividend(Assembler *as, const Ins *ins) {
    if (ins->mnemonic == X86(IDIV))
        emit2(as, X86(CQO), (Operand){0}, (Operand){0});
    else if (ins->mnemonic == X86(DIV))
        emit2(as, X86(XOR), register_operand(RDX, 4), register_operand(RDX, 4));
}

static void emit(Allocator *al, const Ins *ins, uint8_t result) {
    Operand operands[MAX_OPERANDS + 1] = {0};
    Operand *next = operands;
    Operand b = b_operand(al, ins);
    if (emit_as_other_addition(al, ins, result, b))
        return;
    if (ins->flags & STORES)
        *next++ = b;
    if (ins->result && !uses_register_pair(ins))
        *next++ = register_operand(result, ins->result_size);
    if (ins->in[MASK])
        *next++ = masking_operand(ins->in[MASK]->reg, ins->flags & ZEROING);
    const Value *before_b = ins->in[A];
    const Value *after_b = ins->flags & FIXED_C ? NULL : ins->in[C];
    if (ins->result && (ins->flags & TIED)) {
        vv_copy_value(al, register_operand(result, ins->result->size), ins->in[A]);
        before_b = after_b;
        after_b = NULL;
    }
    if (before_b)
        *next++ = register_operand(before_b->reg, ins->size);
    if (b.kind != OPERAND_NONE && !(ins->flags & STORES))
        *next++ = b;
    if (after_b)
        *next++ = register_operand(after_b->reg, ins->size);
    else if ((ins->flags & FIXED_C) && fixed_register(ins) == RCX)
        *next++ = register_operand(RCX, 1);
    if (ins->flags & HAS_IMMEDIATE)
        *next = immediate_operand(ins->immediate);
    extend_dividend(&al->as, ins);
    vv_asm_emit(&al->as, ins->mnemonic, operands);
}

static void retire_operands(Allocator *al, const Ins *ins) {
    for (Role role = A; role < ROLE_COUNT; role++) {
        Value *value = ins->in[role];
        if (!value)
            continue;
        value->next_read = ins->next_read[role];
        if (value->last_use == ins->position && !value->is_resident)
            vv_release(al, value);
    }
}

static bool needs_no_moves(const Ins *ins) {
    for (Role role = A; role < ROLE_COUNT; role++)
        if (ins->in[role] && ins->in[role]->reg == NO_REGISTER)
            return false;
    return true;
}

// One branch skips a row of stores, as far as their operands are in place: no register may change hands on
// one side of it.
static void emit_unless_idle(Allocator *al, const Ins *store) {
    if (store->flags & READS_FLAGS)
        vv_asm_jump(&al->as, IF_EQUAL, al->after_idle_stores = vv_asm_label(&al->as));
    emit(al, store, NO_REGISTER);
    if (al->after_idle_stores &&
        (store->next->idle_if_zero != store->idle_if_zero || !needs_no_moves(store->next))) {
        vv_asm_place(&al->as, al->after_idle_stores);
        al->after_idle_stores = NULL;
    }
}

void vv_allocate_instruction(Allocator *al, Ins *ins) {
    al->locked = 0;
    if (ins->flags & FIXED_C)
        fill_fixed_register(al, ins);
    order_operands(al, ins);
    load_operands(al, ins);
    uint8_t reg = ins->result ? result_register(al, ins) : NO_REGISTER;
    if ((ins->flags & BY_LANE) && ins->mnemonic)
        vv_emit_compress_store(&al->as, al->lir, ins, reg);
    else if (ins->flags & BY_LANE)
        vv_emit_masked_store(&al->as, ins, reg);
    else if (ins->idle_if_zero)
        emit_unless_idle(al, ins);
    else
        emit(al, ins, reg);
    retire_operands(al, ins);
    if (!ins->result)
        return;
    if (al->holders[reg])
        drop_register(al, al->holders[reg]);
    vv_hold(al, ins->result, reg);
    if (!ins->result->last_use)
        vv_release(al, ins->result);
}
