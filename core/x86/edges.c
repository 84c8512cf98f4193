// Moves values: one at a time, all at once to the head of a block, or out to `exit_values`.
#include "x86/allocator.h"

#include <string.h>

static bool is_register(Operand operand) {
    return operand.kind == OPERAND_REGISTER;
}

static Operand resized(Operand operand, uint32_t size) {
    operand.size = (uint8_t)size;
    return operand;
}

// Copies as many bytes as the smaller side has. No flag changes.
static void copy(Assembler *as, Operand to, Operand from) {
    uint32_t size = VV_MIN(to.size, from.size);
    uint32_t vector_size = VV_MAX(size, XMM_BYTES);
    ZydisMnemonic vector_move = size == WORD_BYTES ? X86(MOVQ) : X86(MOVUPS);
    if (is_register(to) && is_register(from) && to.reg == from.reg)
        return;
    if ((is_register(to) && to.reg >= K0) || (is_register(from) && from.reg >= K0)) {
        emit2(as, X86(KMOVQ), to, from);
    } else if ((is_register(to) && to.reg < XMM0) || (is_register(from) && from.reg < XMM0)) {
        emit2(as, X86(MOV), resized(to, size), resized(from, size));
    } else if (is_register(to) && is_register(from)) {
        emit2(as, X86(MOVAPS), resized(to, vector_size), resized(from, vector_size));
    } else {
        // From memory to memory, the bytes pass through the scratch register.
        Operand held = is_register(to) ? to : from;
        Operand via = register_operand(is_register(held) ? held.reg : XMM15, vector_size);
        if (!is_register(from))
            emit2(as, vector_move, via, resized(from, size));
        if (!is_register(to))
            emit2(as, vector_move, resized(to, size), via);
    }
}

static Operand entry_word(uint32_t word, uint32_t size) {
    return memory_operand(INPUTS_REGISTER, (int64_t)word * WORD_BYTES, size);
}

Operand vv_in_memory(Allocator *al, const Value *value, uint32_t size) {
    if (value->constant)
        return vv_asm_constant(&al->as, value->constant, size);
    return value->slot ? memory_operand(RSP, value->slot->offset, size) : entry_word(value->word, size);
}

static bool make_vector_constant(Assembler *as, Operand to, const Value *value) {
    bool is_zero = vv_lir_is_filled(value, 0);
    bool has_vex_form = to.reg < XMM16 && VV_MIN(to.size, value->size) < ZMM_BYTES;
    if (!is_zero && !(has_vex_form && vv_lir_is_filled(value, 0xFF))) {
        if (to.size < ZMM_BYTES || !vv_lir_is_repeated(value))
            return false;
        emit2(as, X86(VPBROADCASTQ), to, vv_asm_constant(as, value->constant, WORD_BYTES));
        return true;
    }
    // A VEX instruction on 16 bytes clears the rest.
    Operand reg =
        resized(to, is_zero || value->size < XMM_BYTES ? XMM_BYTES : VV_MIN(value->size, YMM_BYTES));
    vv_asm_emit(as, is_zero ? X86(PXOR) : X86(PCMPEQD),
                (Operand[MAX_OPERANDS]){reg, reg, as->uses_vex ? reg : (Operand){0}});
    return true;
}

// Makes a constant without reading all of it from the pool, if there is a way.
static bool make_constant(Allocator *al, Operand to, const Value *value) {
    const Bits *bits = vv_lir_known(value);
    if (!bits || value->bank == VV_BANK_MASK)
        return false;
    if (is_register(to) && to.reg >= XMM0)
        return make_vector_constant(&al->as, to, value);
    uint64_t word = bits->words[0];
    if (is_register(to) && word == 0 && !al->flags_are_live)
        emit2(&al->as, X86(XOR), resized(to, 4), resized(to, 4));
    else if (is_register(to) && word <= UINT32_MAX)
        emit2(&al->as, X86(MOV), resized(to, 4), immediate_operand((int32_t)word));
    else if (to.size == WORD_BYTES && fits_int32((int64_t)word))
        emit2(&al->as, X86(MOV), to, immediate_operand((int32_t)word));
    else
        return false;
    return true;
}

void vv_copy_value(Allocator *al, Operand to, const Value *value) {
    if (value->reg != NO_REGISTER)
        copy(&al->as, to, register_operand(value->reg, value->size));
    else if (!make_constant(al, to, value))
        copy(&al->as, to, vv_in_memory(al, value, value->size));
}

struct Move {
    const Value *value;
    Operand to;
    Operand from; // unless `source` is NULL: then it is a constant or an entry word, which nothing overwrites
    Cell *destination;
    Cell *source;
    bool is_done;
};

static void add_move(Allocator *al, const Home *home, const Value *value) {
    Move move = {.value = value};
    if (home->slot) {
        move.to = memory_operand(RSP, home->slot->offset, home->slot->size);
        move.destination = &home->slot->cell;
    } else {
        move.to = register_operand(home->reg, home->value->size);
        move.destination = &al->cells[home->reg];
    }
    if (value->reg != NO_REGISTER) {
        move.from = register_operand(value->reg, value->size);
        move.source = &al->cells[value->reg];
    } else if (value->slot) {
        move.from = memory_operand(RSP, value->slot->offset, value->size);
        move.source = &value->slot->cell;
    }
    *VV_PUSH(al->lir->arena, al->moves) = move;
}

// Emits `move` if nothing still reads its destination, and then each move that was waiting for the last.
static void emit_ready_moves(Allocator *al, Move *move) {
    while (move && !move->is_done && move->destination->readers == 0) {
        move->is_done = true;
        move->destination->writer = NULL;
        if (move->from.kind == OPERAND_NONE)
            vv_copy_value(al, move->to, move->value);
        else
            copy(&al->as, move->to, move->from);
        if (!move->source)
            return;
        move->source->readers--;
        move = move->source->writer;
    }
}

// Sets the source of `move` aside. Copies between slots need xmm15, so a cycle with a slot uses another slot.
static void break_cycle(Allocator *al, Move *move) {
    bool has_slot = !is_register(move->to);
    for (const Move *other = move->source->writer; other != move; other = other->source->writer)
        has_slot |= !is_register(other->to);
    Operand aside = register_operand(XMM15, move->from.size);
    if (has_slot) {
        al->swap_slot =
            al->swap_slot ? al->swap_slot : vv_new_slot(al, VV_MAX(al->lir->vector_bytes, YMM_BYTES));
        aside = memory_operand(RSP, al->swap_slot->offset, move->from.size);
    }
    copy(&al->as, aside, move->from);
    Cell *freed = move->source;
    move->from = aside;
    move->source = NULL;
    freed->readers--;
    emit_ready_moves(al, freed->writer);
}

// A cycle of general registers takes one exchange for each move but its last.
static bool rotate_registers(Allocator *al, Move *first) {
    Move *move = first;
    do {
        if (!is_register(move->to) || move->to.reg >= XMM0)
            return false;
        move = move->source->writer;
    } while (move != first);
    while (move) {
        Move *next = move->source->writer;
        if (next)
            emit2(&al->as, X86(XCHG), move->to, move->from);
        move->is_done = true;
        *move->destination = (Cell){0};
        move = next;
    }
    return true;
}

static void emit_parallel_moves(Allocator *al) {
    VV_FOR_EACH (move, al->moves) {
        move->destination->writer = move;
        if (move->source)
            move->source->readers++;
    }
    VV_FOR_EACH (move, al->moves)
        emit_ready_moves(al, move);
    // All that is left is cycles.
    VV_FOR_EACH (move, al->moves)
        if (!move->is_done && !rotate_registers(al, move))
            break_cycle(al, move);
    al->moves.count = 0;
}

// A head's own value of a constant says where that block has it, which is no guide in another.
static const Value *constant_for(const Allocator *al, const Home *home) {
    const Value *held = al->holders[home->reg];
    if (held && held->constant == home->value->constant)
        return held;
    Value *in_pool = vv_arena_copy(al->lir->arena, home->value, 1, sizeof *home->value);
    in_pool->reg = NO_REGISTER;
    return in_pool;
}

static Piece *emit_transfer(Allocator *al, const Edge *edge) {
    const Head *head = head_of(al, edge->target);
    if (!head->homes)
        vv_choose_head(al, edge->target, edge->values);
    bool is_back_edge = edge->target == al->block || edge->target == al->block->loop;
    for (uint32_t k = 0; k < head->count; k++) {
        const Home *home = &head->homes[k];
        if (home->is_preloaded && !is_back_edge)
            continue;
        const Value *value = k < edge->count ? edge->values[k] : constant_for(al, home);
        bool is_there =
            home->slot ? home->slot == value->slot : home->reg == NO_REGISTER || home->reg == value->reg;
        if (!is_there)
            add_move(al, home, value);
    }
    emit_parallel_moves(al);
    return is_back_edge ? head->label : head->entry;
}

// The end of an exit, which copies entry words and writes zeros for None. Exits that agree on those share it.
struct ExitTail {
    const Edge *edge;
    Piece *label;
    ExitTail *older;
};

#define IN_STUB VV_NONE
#define NONE_WORD (VV_NONE - 1)

static uint32_t tail_word(const Edge *edge, uint32_t k) {
    if (!edge->values[k])
        return NONE_WORD;
    return edge->sizes[k] == WORD_BYTES ? edge->values[k]->word : IN_STUB;
}

static bool have_same_tail(const Edge *a, const Edge *b) {
    if (a->count != b->count || memcmp(a->sizes, b->sizes, a->count) != 0)
        return false;
    for (uint32_t k = 0; k < a->count; k++)
        if (tail_word(a, k) != tail_word(b, k))
            return false;
    return true;
}

static Piece *emit_exit_tail(Allocator *al, const Edge *edge) {
    enum { MAX_SEARCHED = 16 }; // keeps the time linear
    const ExitTail *known = al->exit_tails;
    for (int searched = 0; known && searched < MAX_SEARCHED; searched++, known = known->older)
        if (have_same_tail(known->edge, edge))
            return known->label;
    ExitTail *tail = VV_NEW(al->lir->arena, ExitTail, 1);
    *tail = (ExitTail){edge, vv_asm_label(&al->as), al->exit_tails};
    al->exit_tails = tail;
    vv_asm_place(&al->as, tail->label);
    Operand scratch = register_operand(RCX, WORD_BYTES);
    for (uint32_t k = 0, offset = 0; k < edge->count; offset += edge->sizes[k++]) {
        uint32_t word = tail_word(edge, k);
        if (word == IN_STUB)
            continue;
        if (word != NONE_WORD)
            emit2(&al->as, X86(MOV), scratch, entry_word(word, WORD_BYTES));
        emit2(&al->as, X86(MOV), memory_operand(EXIT_VALUES_REGISTER, offset, WORD_BYTES),
              word == NONE_WORD ? immediate_operand(0) : scratch);
    }
    return al->epilogue;
}

static Piece *emit_exit(Allocator *al, const Edge *edge) {
    bool has_tail = false;
    for (uint32_t k = 0, offset = 0; k < edge->count; offset += edge->sizes[k++]) {
        if (tail_word(edge, k) == IN_STUB)
            vv_copy_value(al, memory_operand(EXIT_VALUES_REGISTER, offset, edge->sizes[k]), edge->values[k]);
        else
            has_tail = true;
    }
    emit2(&al->as, X86(MOV), register_operand(RAX, 4), immediate_operand((int32_t)edge->exit));
    return has_tail ? emit_exit_tail(al, edge) : &head_of(al, al->block)->returns;
}

Piece *vv_emit_edge(Allocator *al, const Edge *edge) {
    al->flags_are_live = false;
    return edge->target ? emit_transfer(al, edge) : emit_exit(al, edge);
}
