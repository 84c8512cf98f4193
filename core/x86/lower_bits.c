// Lowers the bits of a mask, and the searches for a set bit.
#include "x86/lower.h"

// No instruction takes the signs of words, so each two blocks are packed into bytes.
static Value *word_signs(Lir *lir, Parts mask, uint32_t bytes) {
    Value *all = NULL;
    for (uint32_t at = 0; at < bytes; at += 2 * XMM_BYTES) {
        Value *low = vv_lower_block(lir, mask, at);
        Value *high = at + XMM_BYTES < bytes ? vv_lower_block(lir, mask, at + XMM_BYTES)
                                             : vv_lir_splat(lir, XMM_BYTES, WORD_BYTES, 0);
        Value *packed = vv_lir_packed(lir, X86(PACKSSWB), XMM_BYTES, low, high, NO_IMMEDIATE);
        Value *bits = vv_lir_convert(lir, X86(PMOVMSKB), VV_BANK_GENERAL, 4, packed, XMM_BYTES, 0);
        all =
            all ? vv_lir_alu(lir, X86(OR), all, vv_lower_multiple(lir, bits, INT64_C(1) << at / 2), 0) : bits;
    }
    return all;
}

static Value *signs(Lir *lir, Parts mask, uint32_t bytes, uint32_t lane) {
    static const uint16_t mnemonics[] = {X86(PMOVMSKB), 0, X86(MOVMSKPS), X86(MOVMSKPD)};
    uint32_t size = part_size(lir, bytes);
    Value *all = NULL;
    for (uint32_t part = 0; part < part_count(lir, bytes); part++) {
        Value *bits =
            vv_lir_convert(lir, mnemonics[lane_rank(lane)], VV_BANK_GENERAL, 4, mask.part[part], size, 0);
        bits = vv_lower_multiple(lir, bits, INT64_C(1) << part * size / lane);
        all = all ? vv_lir_alu(lir, X86(OR), all, bits, 0) : bits;
    }
    return all;
}

Value *vv_lower_mask_bits(Lowering *l, const VvOp *op) {
    Lir *lir = l->lir;
    VvType type = type_of(l, op->args[0]);
    uint32_t bytes = vv_type_bytes(type);
    Parts mask = vector_of(l, op->args[0]);
    if (has(lir, EVEX_FORMS))
        return vv_mask_as_word(lir, vv_mask_of_signs(shape_of(lir, type), mask.part[0]), type.lanes);
    Value *bits =
        type.lane_bytes == 2 ? word_signs(lir, mask, bytes) : signs(lir, mask, bytes, type.lane_bytes);
    if (bytes % (type.lane_bytes == 2 ? XMM_BYTES : part_size(lir, bytes)) == 0)
        return bits;
    return vv_lir_alu(lir, X86(AND), bits, vv_lir_int(lir, (int64_t)low_bits(type.lanes)), 0);
}

// Whether the guard passes only if `value` is not zero.
static bool excludes_zero(const VvTrace *trace, const VvOp *guard, VvRef value) {
    bool wants_true = guard->opcode == VV_GUARD_TRUE;
    if (!wants_true && guard->opcode != VV_GUARD_FALSE)
        return false;
    if (guard->args[0] == value)
        return wants_true;
    const VvOp *test = vv_op(trace, guard->args[0]);
    int64_t other = 0;
    if (test->opcode == (wants_true ? VV_INT_NE : VV_INT_EQ))
        return test->args[0] == value && vv_known_const(trace, test->args[1], &other) && other == 0;
    return test->opcode == (wants_true ? VV_INT_IS_TRUE : VV_INT_IS_ZERO) && test->args[0] == value;
}

// Whether the operand of `search` has a constant bit, or a guard shortly before has seen a bit in it.
static bool finds_a_bit(const Lowering *l, VvRef search) {
    enum { MOST_LOOKED_AT = 32 };
    VvRef value = vv_op(l->trace, search)->args[0];
    const VvOp *op = vv_op(l->trace, value);
    VvRef other = VV_NONE;
    int64_t constant = 0;
    if (op->opcode == VV_INT_OR && vv_split_constant(l, op, &other, &constant) && constant != 0)
        return true;
    for (VvRef ref = search; ref > value && search - ref < MOST_LOOKED_AT; ref--)
        if (excludes_zero(l->trace, vv_op(l->trace, ref), value))
            return true;
    return false;
}

/* `tzcnt` is `bsf` with a prefix, which a processor without it ignores, and is several times faster on AMD's.
 * They differ for zero, so there neither that result nor the flags are used. `lzcnt` and `bsr` differ always.
 */
Value *vv_lower_count_zeros(Lowering *l, VvRef ref) {
    Lir *lir = l->lir;
    const VvOp *op = vv_op(l->trace, ref);
    bool are_leading = op->opcode == VV_INT_CLZ;
    Value *value = vv_scalar_of(l, op->args[0]);
    if (has(lir, ZERO_COUNTS))
        return vv_lir_convert(lir, are_leading ? X86(LZCNT) : X86(TZCNT), VV_BANK_GENERAL, WORD_BYTES, value,
                              WORD_BYTES, WORD_BYTES);
    Value *place = vv_lir_convert(lir, are_leading ? X86(BSR) : X86(TZCNT), VV_BANK_GENERAL, WORD_BYTES,
                                  value, WORD_BYTES, WORD_BYTES);
    if (!finds_a_bit(l, ref)) {
        vv_lir_compare(lir, X86(TEST), WORD_BYTES, value, value);
        place = vv_lower_move_if(lir, IF_EQUAL, vv_lir_int(lir, are_leading ? -1 : 64), place);
    }
    return are_leading ? vv_lir_alu(lir, X86(SUB), vv_lir_int(lir, 63), place, 0) : place;
}
