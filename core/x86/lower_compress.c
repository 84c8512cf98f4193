// Lowers compressing stores. Each way gives the count of the items, which the cursor will need.
#include "x86/lower.h"

// The bits that may be set in a value that is put together from those of masks.
static uint64_t possible_bits(const Lowering *l, VvRef ref, uint32_t depth) {
    const VvOp *op = vv_op(l->trace, ref);
    int64_t known = 0;
    if (vv_known_const(l->trace, ref, &known))
        return (uint64_t)known;
    if (op->opcode == VV_VEC_MASK_BITS)
        return low_bits(type_of(l, op->args[0]).lanes);
    if (depth == 0 || op->arg_count != 2)
        return UINT64_MAX;
    uint64_t first = possible_bits(l, op->args[0], depth - 1);
    if (op->opcode == VV_INT_AND || op->opcode == VV_INT_OR) {
        uint64_t second = possible_bits(l, op->args[1], depth - 1);
        return op->opcode == VV_INT_AND ? first & second : first | second;
    }
    if (!vv_known_const(l->trace, op->args[1], &known))
        return UINT64_MAX;
    if (op->opcode == VV_INT_LSHIFT)
        return first << (known & 63);
    return op->opcode == VV_UINT_RSHIFT ? first >> (known & 63) : UINT64_MAX;
}

// compress_store.c has the sequence.
static Value *store_in_pieces(Lowering *l, const VvAccess *access, Value *bits) {
    Lir *lir = l->lir;
    VvAccess early = *access;
    early.offset = vv_wrap_sub(early.offset, COMPRESS_BIAS);
    // The immediate, which is not encoded, keeps any other instruction from sharing this pointer.
    Ins pointer = {
        .mnemonic = X86(LEA), .result_size = WORD_BYTES, .immediate = (int32_t)lir->store_count + 1};
    vv_lir_set_address(&pointer, vv_lower_address(l, &early), WORD_BYTES);
    Ins ins = {.mnemonic = X86(PSHUFB),
               .flags = STORES | BY_LANE,
               .lanes = type_of(l, access->value).lanes,
               .in = {[A] = vector_of(l, access->value).part[0], [C] = bits}};
    vv_lir_set_address(&ins, (Address){.base = vv_lir_compute(lir, VV_BANK_GENERAL, &pointer)},
                       access->bytes);
    lir->decoy_bytes = VV_MAX(lir->decoy_bytes, ZEROS_AT);
    return vv_lir_compute(lir, VV_BANK_GENERAL, &ins);
}

static Value *compressed(Shape s, Value *items, Value *mask) {
    static const uint16_t mnemonics[] = {X86(VPCOMPRESSB), X86(VPCOMPRESSW), X86(VPCOMPRESSD),
                                         X86(VPCOMPRESSQ)};
    Ins ins = vv_lir_packed_form(s.lir, mnemonics[lane_rank(s.lane)], s.size, NULL, items, NO_IMMEDIATE);
    ins.memory_size = 0;
    return vv_mask_zeroing(s.lir, ins, mask);
}

// `vpcompress` can store by itself, but that form takes over a hundred cycles on Zen 4.
static Value *compress_and_store(Lowering *l, const VvAccess *access, Value *bits) {
    Lir *lir = l->lir;
    VvType type = type_of(l, access->value);
    Shape s = shape_of(lir, type);
    Value *items = vector_of(l, access->value).part[0];
    Value *mask = vv_mask_of_word(lir, bits);
    if (s.lane >= 4 || has(lir, BYTE_LANES)) {
        items = compressed(s, items, mask);
    } else {
        Shape wide = {lir, register_size(4U * type.lanes), 4};
        items =
            compressed(wide, vv_lower_extended_lanes(lir, wide.size, s.lane, wide.lane, false, items), mask);
        items = vv_lower_cut_lanes(lir, wide.size, wide.lane, s.lane, items);
    }
    Value *count =
        vv_lir_convert(lir, X86(POPCNT), VV_BANK_GENERAL, WORD_BYTES, bits, WORD_BYTES, WORD_BYTES);
    Value *leading = vv_mask_of_word(lir, vv_lir_with_count(lir, X86(BZHI), vv_lir_int(lir, -1), count));
    Ins store = {.mnemonic = (uint16_t)vv_masked_move(s.lane),
                 .flags = STORES,
                 .size = (uint8_t)s.size,
                 .in = {[A] = items, [MASK] = leading}};
    vv_lir_set_address(&store, vv_lower_address(l, access), s.size);
    vv_lir_append(lir, &store);
    return count;
}

void vv_lower_compress_store(Lowering *l, const VvAccess *access) {
    enum { DEEPEST_MASK = 6 };
    uint64_t lanes = low_bits(type_of(l, access->value).lanes);
    Value *bits = vv_scalar_of(l, access->mask);
    bool fits = (possible_bits(l, access->mask, DEEPEST_MASK) & ~lanes) == 0;
    bits = fits ? bits : vv_lir_alu(l->lir, X86(AND), bits, vv_lir_int(l->lir, (int64_t)lanes), 0);
    Value *count =
        has(l->lir, EVEX_FORMS) ? compress_and_store(l, access, bits) : store_in_pieces(l, access, bits);
    l->values[access->mask].set_bits = fits ? count : NULL;
}
