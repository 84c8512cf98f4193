// The prologue and the epilogue. A short epilogue is repeated at each exit, which spares a jump.
#include "x86/allocator.h"

enum { MOST_REPEATED_BYTES = 8 };

static VvCodeMap plan_frame(const Allocator *al) {
    VvCodeMap map = {0};
    for (uint32_t reg = 0; reg < XMM0; reg++)
        if (al->touched & CALLEE_SAVED & register_bit(reg))
            map.saved[map.saved_count++] = (uint8_t)reg;
    uint32_t above = (map.saved_count + 1) * WORD_BYTES;
    if (al->frame_bytes)
        map.spill_bytes = round_up(al->frame_bytes + above, XMM_BYTES) - above;
    return map;
}

static void emit_prologue(Assembler *as, const VvCodeMap *map) {
    Operand rsp = register_operand(RSP, WORD_BYTES);
    for (uint32_t k = 0; k < map->saved_count; k++)
        emit2(as, X86(PUSH), register_operand(map->saved[k], WORD_BYTES), (Operand){0});
    // A large frame is touched page by page, so that it cannot step over the stack's guard page.
    for (uint32_t left = map->spill_bytes; left;) {
        uint32_t step = VV_MIN(left, VV_PAGE_BYTES);
        emit2(as, X86(SUB), rsp, immediate_operand((int32_t)step));
        left -= step;
        if (left)
            emit2(as, X86(MOV), memory_operand(RSP, 0, WORD_BYTES), immediate_operand(0));
    }
}

static void emit_zeros(Assembler *as, const Lir *lir) {
    Operand zero = register_operand(XMM15, XMM_BYTES);
    if (lir->decoy_bytes > ZEROS_AT)
        vv_asm_emit(as, X86(PXOR), (Operand[MAX_OPERANDS]){zero, zero, as->uses_vex ? zero : (Operand){0}});
    for (uint32_t at = ZEROS_AT; at < lir->decoy_bytes; at += XMM_BYTES)
        emit2(as, X86(MOVUPS), memory_operand(RSP, at, XMM_BYTES), zero);
}

static void emit_epilogue(Assembler *as, const VvCodeMap *map) {
    if (map->spill_bytes)
        emit2(as, X86(ADD), register_operand(RSP, WORD_BYTES), immediate_operand((int32_t)map->spill_bytes));
    for (uint32_t k = map->saved_count; k-- > 0;)
        emit2(as, X86(POP), register_operand(map->saved[k], WORD_BYTES), (Operand){0});
    emit2(as, X86(RET), (Operand){0}, (Operand){0});
}

// Whatever follows a block that uses all of a register must clear the upper halves before it returns.
static void spread_wide_use(Allocator *al) {
    VV_LIST(const Block *) work = {0};
    for (uint32_t k = 0; k < al->lir->block_count; k++)
        if (al->heads[k].follows_wide_use)
            *VV_PUSH(al->lir->arena, work) = &al->lir->blocks[k];
    while (work.count)
        for (const Edge *edge = work.items[--work.count]->edges; edge; edge = edge->next)
            if (!head_of(al, edge->target)->follows_wide_use) {
                head_of(al, edge->target)->follows_wide_use = true;
                *VV_PUSH(al->lir->arena, work) = edge->target;
            }
}

// `clean` is the part of the epilogue after vzeroupper.
static void resolve_returns(Allocator *al, Piece *piece, Piece *clean) {
    for (; piece; piece = piece->next) {
        if (!piece->target || !piece->target->returns_from)
            continue;
        bool is_wide = al->heads[piece->target->returns_from - 1].follows_wide_use;
        piece->target = is_wide ? al->epilogue : clean;
        uint32_t size = clean->start + clean->size - piece->target->start;
        if (size > MOST_REPEATED_BYTES || piece->next == al->epilogue)
            continue;
        Piece *copy = vv_asm_label(&al->as);
        *copy = (Piece){.next = piece->next, .start = piece->target->start, .size = size};
        piece->next = copy;
        piece->target = NULL;
    }
}

VvCodeMap vv_add_frame(Allocator *al, Chain *hot, Chain *cold, Chain *whole) {
    Assembler *as = &al->as;
    VvCodeMap map = plan_frame(al);
    spread_wide_use(al);
    as->chain = whole;
    emit_prologue(as, &map);
    emit_zeros(as, al->lir);
    vv_asm_splice(whole, hot);
    vv_asm_place(as, al->epilogue);
    al->epilogue->start = as->buffer.count;
    bool is_wide = false;
    for (uint32_t k = 0; k < al->lir->block_count; k++)
        is_wide |= al->heads[k].follows_wide_use;
    if (is_wide)
        emit2(as, X86(VZEROUPPER), (Operand){0}, (Operand){0});
    Piece *clean = vv_asm_label(as);
    vv_asm_place(as, clean);
    emit_epilogue(as, &map);
    vv_asm_splice(whole, cold);
    resolve_returns(al, whole->first, clean);
    return map;
}
