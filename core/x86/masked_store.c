/* A store under a vector mask that no instruction takes. A is the vector, C has the top bit of each of the
 * mask's bytes, and the address is a bare pointer.
 *
 * The sequence walks over the lanes with no branch, and sends each inactive one to the sink. A loop over the
 * set bits is faster only while few are set, since the processor mispredicts its end. With many lanes, two
 * branches come first, for a mask that has no active lane or no other.
 *
 * It is one instruction to the allocator, so that no register changes hands on one side of a branch. */
#include "x86/allocator.h"

_Static_assert(SINK_AT == 0, "rsp points to the sink");

static void store_lanes(Assembler *as, const Ins *ins, uint8_t temporary) {
    static const uint16_t extracts[] = {X86(PEXTRB), X86(PEXTRW), X86(PEXTRD), X86(PEXTRQ)};
    uint32_t lane = ins->memory_size / ins->lanes;
    Operand pointer = register_operand(temporary, WORD_BYTES);
    Operand half = register_operand(ins->in[A]->reg, XMM_BYTES);
    for (uint32_t at = 0, bit = top_bytes(lane, lane); at < ins->memory_size; at += lane, bit <<= lane) {
        if (at == XMM_BYTES) {
            half.reg = XMM15;
            vv_asm_emit(as, X86(VEXTRACTI128),
                        (Operand[MAX_OPERANDS]){half, register_operand(ins->in[A]->reg, YMM_BYTES),
                                                immediate_operand(1)});
        }
        emit2(as, X86(MOV), pointer, register_operand(RSP, WORD_BYTES));
        emit2(as, X86(TEST), register_operand(ins->in[C]->reg, 4), immediate_operand((int32_t)bit));
        emit2(as, X86(CMOVNZ), pointer, register_operand(ins->in[BASE]->reg, WORD_BYTES));
        vv_asm_emit(as, extracts[lane_rank(lane)],
                    (Operand[MAX_OPERANDS]){memory_operand(temporary, at, lane), half,
                                            immediate_operand((int32_t)(at % XMM_BYTES / lane))});
    }
}

static void store_whole_if_all_active(Assembler *as, const Ins *ins, Piece *done) {
    Piece *mixed = vv_asm_label(as);
    uint32_t all = top_bytes(ins->memory_size, ins->memory_size / ins->lanes);
    emit2(as, X86(CMP), register_operand(ins->in[C]->reg, 4), immediate_operand((int32_t)all));
    vv_asm_jump(as, IF_NOT_EQUAL, mixed);
    emit2(as, X86(MOVUPS), memory_operand(ins->in[BASE]->reg, 0, ins->size),
          register_operand(ins->in[A]->reg, ins->size));
    vv_asm_jump(as, ALWAYS, done);
    vv_asm_place(as, mixed);
}

void vv_emit_masked_store(Assembler *as, const Ins *ins, uint8_t temporary) {
    Piece *done = vv_asm_label(as);
    if (tests_whole_mask(ins->lanes)) {
        Operand bits = register_operand(ins->in[C]->reg, 4);
        emit2(as, X86(TEST), bits, bits);
        vv_asm_jump(as, IF_EQUAL, done);
        if (ins->memory_size == ins->size)
            store_whole_if_all_active(as, ins, done);
    }
    store_lanes(as, ins, temporary);
    vv_asm_place(as, done);
}
