// Lowers addresses, loads and stores.
#include "x86/lower.h"

// base + index * scale + offset, wrapping.
typedef struct Affine {
    VvRef base;
    VvRef index;
    uint64_t scale;
    uint64_t offset;
} Affine;

static bool peel_factor(const Lowering *l, Affine *affine) {
    const VvOp *op = vv_op(l->trace, affine->index);
    int64_t constant = 0;
    bool scales = op->opcode == VV_INT_MUL || op->opcode == VV_INT_LSHIFT;
    if (!scales || !vv_split_constant(l, op, &affine->index, &constant))
        return false;
    affine->scale *= op->opcode == VV_INT_MUL ? (uint64_t)constant : UINT64_C(1) << ((uint64_t)constant % 64);
    return true;
}

static bool is_hardware_scale(uint64_t scale) {
    return scale == 1 || scale == 2 || scale == 4 || scale == 8;
}

static void peel_index(const Lowering *l, Affine *affine) {
    enum { MAX_DEPTH = 4 }; // enough for (i + a) * b + c; the bound keeps the time linear
    int64_t constant = 0;
    for (int depth = 0; depth < MAX_DEPTH && affine->index != VV_NONE; depth++) {
        Affine peeled = *affine;
        if (vv_known_const(l->trace, affine->index, &constant)) {
            affine->offset += (uint64_t)constant * affine->scale;
            affine->index = VV_NONE;
        } else if (peel_factor(l, &peeled) && is_hardware_scale(peeled.scale)) {
            *affine = peeled;
        } else if (!vv_peel_sum(l, &affine->index, affine->scale, &affine->offset)) {
            return;
        }
    }
}

static bool is_scaled(const Lowering *l, VvRef ref) {
    return peel_factor(l, &(Affine){.index = ref});
}

static Affine affine_of(const Lowering *l, const VvAccess *access) {
    Affine affine = {access->base, access->scale ? access->index : VV_NONE, (uint64_t)access->scale,
                     (uint64_t)access->offset};
    vv_peel_sum(l, &affine.base, 1, &affine.offset);
    peel_index(l, &affine);
    const VvOp *base = vv_op(l->trace, affine.base);
    if (affine.index == VV_NONE && base->opcode == VV_INT_ADD && !l->values[affine.base].is_sum) {
        bool swaps = is_scaled(l, base->args[0]);
        affine = (Affine){base->args[swaps], base->args[!swaps], 1, affine.offset};
        peel_index(l, &affine);
    }
    vv_rebase(l, &affine.base, &affine.offset);
    uint64_t index_addend = 0;
    vv_rebase(l, &affine.index, &index_addend);
    affine.offset += index_addend * affine.scale;
    return affine;
}

Address vv_lower_address(Lowering *l, const VvAccess *access) {
    Affine affine = affine_of(l, access);
    Address address = {.base = vv_scalar_of(l, affine.base)};
    if (affine.index != VV_NONE) {
        address.scale = 8;
        while (affine.scale % address.scale != 0)
            address.scale /= 2;
        address.index =
            vv_lower_multiple(l->lir, vv_scalar_of(l, affine.index), (int64_t)affine.scale / address.scale);
    }
    // The pieces of a vector add to the offset.
    int64_t offset = (int64_t)affine.offset;
    if (fits_int32(offset) && fits_int32(offset + ZMM_BYTES))
        address.offset = (int32_t)offset;
    else
        address.base = vv_lower_sum(l->lir, address.base, offset);
    return address;
}

static Ins load_form(ZydisMnemonic mnemonic, uint32_t size, Address address, uint32_t bytes) {
    Ins ins = {.mnemonic = (uint16_t)mnemonic, .flags = LOADS, .result_size = (uint8_t)size};
    vv_lir_set_address(&ins, address, bytes);
    return ins;
}

static Value *load(Lir *lir, ZydisMnemonic mnemonic, VvBank bank, uint32_t size, Address address,
                   uint32_t bytes) {
    Ins ins = load_form(mnemonic, size, address, bytes);
    return vv_lir_compute(lir, bank, &ins);
}

static Ins integer_load(Address address, uint32_t bytes, bool is_signed) {
    if (bytes == WORD_BYTES || (bytes == 4 && !is_signed))
        return load_form(X86(MOV), bytes, address, bytes);
    if (is_signed)
        return load_form(bytes == 4 ? X86(MOVSXD) : X86(MOVSX), WORD_BYTES, address, bytes);
    return load_form(X86(MOVZX), 4, address, bytes);
}

Value *vv_lower_load_integer(Lir *lir, Address address, uint32_t bytes, bool is_signed) {
    Ins ins = integer_load(address, bytes, is_signed);
    return vv_lir_compute(lir, VV_BANK_GENERAL, &ins);
}

Value *vv_lower_load_word(Lir *lir, Value *base, int32_t offset) {
    return vv_lower_load_integer(lir, (Address){.base = base, .offset = offset}, WORD_BYTES, false);
}

// The largest power of two in `bytes`. Taken in this order, each piece of a vector is one of its lanes.
static uint32_t first_piece(uint32_t bytes) {
    return UINT32_C(1) << (31 - __builtin_clz(bytes));
}

static ZydisMnemonic vector_move(uint32_t bytes) {
    if (bytes > WORD_BYTES)
        return X86(MOVUPS);
    return bytes == WORD_BYTES ? X86(MOVQ) : X86(MOVD);
}

static Value *load_block(Lir *lir, Address address, uint32_t bytes) {
    uint32_t done = bytes < 4 ? 0 : first_piece(bytes);
    Value *vector = done ? load(lir, vector_move(done), VV_BANK_VECTOR, XMM_BYTES, address, done)
                         : vv_lir_splat(lir, XMM_BYTES, WORD_BYTES, 0);
    while (done < bytes) {
        uint32_t piece = first_piece(bytes - done);
        Ins insertion = vv_lower_insertion(lir, vector, piece, done / piece);
        vv_lir_set_address(&insertion, moved(address, done), piece);
        vector = vv_lir_compute(lir, VV_BANK_VECTOR, &insertion);
        done += piece;
    }
    return vector;
}

Value *vv_lower_reload(Lir *lir, const Value *vector, uint32_t at, uint32_t bytes) {
    const Ins *ins = vector->definition;
    if (!is_load(vector) || (ins->flags & VOLATILE) || ins->stores_before != lir->store_count ||
        at + bytes > ins->memory_size)
        return NULL;
    Address address = {ins->in[BASE], ins->in[INDEX], ins->scale, ins->offset};
    return vv_lower_load_vector(lir, moved(address, at), bytes).part[0];
}

static Value *load_register(Lir *lir, Address address, uint32_t bytes) {
    if (bytes > XMM_BYTES && bytes == register_size(bytes))
        return load(lir, X86(MOVUPS), VV_BANK_VECTOR, bytes, address, bytes);
    if (bytes <= XMM_BYTES)
        return load_block(lir, address, bytes);
    uint32_t half = register_size(bytes) / 2;
    Value *halves[2] = {load_register(lir, address, half)};
    halves[1] = load_register(lir, moved(address, half), bytes - half);
    return vv_lower_join(lir, halves, 2, half).part[0];
}

Parts vv_lower_load_vector(Lir *lir, Address address, uint32_t bytes) {
    Parts vector = {0};
    for (uint32_t at = 0; at < bytes; at += lir->vector_bytes)
        vector.part[at / lir->vector_bytes] =
            load_register(lir, moved(address, at), VV_MIN(bytes - at, lir->vector_bytes));
    return vector;
}

Parts vv_lower_load(Lowering *l, VvRef ref) {
    const VvOp *op = vv_op(l->trace, ref);
    VvAccess access = vv_access_of(l->trace, op);
    Address address = vv_lower_address(l, &access);
    if (vv_bank_of(op->type) == VV_BANK_VECTOR)
        return vv_lower_load_vector(l->lir, address, access.bytes);
    // Extending the sign takes an arithmetic unit besides the load.
    bool is_signed = access.is_signed && l->usage[ref].bits > 8 * access.bytes;
    Ins ins = integer_load(address, access.bytes, is_signed);
    ins.flags |= access.region == VV_REGION_TICKER ? VOLATILE : 0;
    return (Parts){{vv_lir_compute(l->lir, VV_BANK_GENERAL, &ins)}};
}

static void store(Lir *lir, Ins ins, Address address, uint32_t bytes) {
    ins.flags |= STORES;
    vv_lir_set_address(&ins, address, bytes);
    vv_lir_append(lir, &ins);
}

// Stores the `bytes` of `vector` that start at byte `at`.
static void store_piece(Lir *lir, Address address, Value *vector, uint32_t at, uint32_t bytes) {
    static const uint16_t extracts[] = {X86(PEXTRB), X86(PEXTRW), X86(PEXTRD)};
    Ins ins = {(uint16_t)vector_move(bytes), .size = (uint8_t)VV_MAX(bytes, XMM_BYTES), .in = {vector}};
    if (at || bytes < 4) {
        ins.mnemonic = extracts[lane_rank(bytes)];
        ins.flags = HAS_IMMEDIATE;
        ins.immediate = (int32_t)(at / bytes);
    }
    store(lir, ins, address, bytes);
}

void vv_lower_store_vector(Lir *lir, Address address, Parts vector, uint32_t bytes) {
    for (uint32_t done = 0; done < bytes;) {
        uint32_t piece = first_piece(VV_MIN(bytes - done, lir->vector_bytes));
        Value *source =
            vv_lower_slice(lir, vector, done - done % XMM_BYTES, VV_MAX(piece, XMM_BYTES)).part[0];
        store_piece(lir, moved(address, done), source, done % XMM_BYTES, piece);
        done += piece;
    }
}

void vv_lower_store_scalar(Lir *lir, Address address, Value *value, uint32_t bytes) {
    if (bytes == 4 && value->bank == VV_BANK_GENERAL &&
        (is_defined_by(value, X86(MOVD)) || is_defined_by(value, X86(MOVQ))))
        value = value->definition->in[B];
    if (value->bank == VV_BANK_VECTOR) {
        store_piece(lir, address, value, 0, bytes);
        return;
    }
    Ins ins = {.mnemonic = X86(MOV), .size = (uint8_t)bytes, .in = {value}};
    if (vv_lir_as_sized_immediate(value, bytes, &ins.immediate)) {
        ins.flags = HAS_IMMEDIATE;
        ins.in[A] = NULL;
    }
    store(lir, ins, address, bytes);
}

void vv_lower_store(Lowering *l, const VvOp *op) {
    VvAccess access = vv_access_of(l->trace, op);
    // An extension that is needed anyway is the better one to store, since its operand can then die.
    if (l->usage[access.value].bits < 64)
        access.value = vv_below_extensions(l, access.value, 8 * access.bytes);
    Value *scalar = vv_is_vector(type_of(l, access.value)) ? NULL : vv_scalar_of(l, access.value);
    Address address = vv_lower_address(l, &access);
    if (scalar)
        vv_lower_store_scalar(l->lir, address, scalar, access.bytes);
    else
        vv_lower_store_vector(l->lir, address, vector_of(l, access.value), access.bytes);
}
