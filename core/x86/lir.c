#include "x86/lir.h"

#include <string.h>

static uint32_t cache_index(uint64_t key) {
    return (uint32_t)((key * UINT64_C(0x9E3779B97F4A7C15)) >> 40) % LIR_CACHE_SIZE;
}

static uint64_t mixed(uint64_t hash, uint64_t word) {
    return (hash ^ word ^ (word >> 31)) * UINT64_C(0xFF51AFD7ED558CCD) + (hash >> 29);
}

static Value *new_value(Lir *lir, VvBank bank, uint32_t size) {
    Value *value = VV_NEW(lir->arena, Value, 1);
    value->bank = (uint8_t)bank;
    value->size = (uint8_t)size;
    value->id = ++lir->value_count;
    value->next_read = NEVER;
    value->word = VV_NONE;
    value->reg = value->hint = NO_REGISTER;
    return value;
}

void vv_lir_begin(Lir *lir, Block *block) {
    lir->block = block;
    lir->block_start = lir->position;
}

Value *vv_lir_input(Lir *lir, VvBank bank, uint32_t size) {
    Value *value = new_value(lir, bank, size);
    value->is_input = true;
    *VV_PUSH(lir->arena, lir->block->inputs) = value;
    return value;
}

static Constant *intern(Lir *lir, const Constant *wanted) {
    uint64_t hash = (uint64_t)wanted->size + wanted->bank;
    for (uint32_t k = 0; k < wanted->size / WORD_BYTES; k++)
        hash = mixed(hash, wanted->bits.words[k]);
    Constant **entry = &lir->constants[cache_index(hash)];
    const Constant *found = *entry;
    if (!found || found->size != wanted->size || found->bank != wanted->bank ||
        found->is_rounded != wanted->is_rounded ||
        memcmp(found->bits.bytes, wanted->bits.bytes, wanted->size) != 0)
        *entry = vv_arena_copy(lir->arena, wanted, 1, sizeof *wanted);
    return *entry;
}

static Value *add_constant(Lir *lir, Block *block, Constant *constant) {
    Value *value = new_value(lir, constant->bank, constant->size);
    value->constant = constant;
    value->is_invariant = true;
    if (value->bank == VV_BANK_VECTOR && (vv_lir_is_filled(value, 0) || vv_lir_is_filled(value, 0xFF)))
        value->mask_bytes = WORD_BYTES;
    *VV_PUSH(lir->arena, block->constants) = value;
    return value;
}

Value *vv_lir_constant_in(Lir *lir, Block *block, Constant *constant) {
    enum { MAX_SEARCHED = 64 }; // keeps the time linear, at the price of a duplicate
    for (uint32_t k = 0; k < block->constants.count && k < MAX_SEARCHED; k++)
        if (block->constants.items[k]->constant == constant)
            return block->constants.items[k];
    return add_constant(lir, block, constant);
}

Value *vv_lir_constant(Lir *lir, VvBank bank, uint32_t size, const Bits *bits, bool is_rounded) {
    Constant wanted = {.size = (uint8_t)size,
                       .bank = (uint8_t)bank,
                       .is_rounded = is_rounded,
                       .pool_offset = VV_NONE,
                       .word_offset = VV_NONE};
    for (uint32_t k = 0; k < size / WORD_BYTES; k++)
        wanted.bits.words[k] = bits->words[k];
    Constant *constant = intern(lir, &wanted);
    if (constant->block != lir->block) {
        constant->block = lir->block;
        constant->value = add_constant(lir, lir->block, constant);
    }
    return constant->value;
}

Value *vv_lir_int(Lir *lir, int64_t number) {
    return vv_lir_constant(lir, VV_BANK_GENERAL, WORD_BYTES, &(Bits){.words = {(uint64_t)number}}, false);
}

Value *vv_lir_splat(Lir *lir, uint32_t size, uint32_t lane_bytes, uint64_t lane) {
    uint64_t lane_mask = UINT64_MAX >> (64 - 8 * lane_bytes);
    uint64_t word = (lane & lane_mask) * (UINT64_MAX / lane_mask);
    return vv_lir_constant(lir, VV_BANK_VECTOR, size,
                           &(Bits){.words = {word, word, word, word, word, word, word, word}}, false);
}

const Bits *vv_lir_known(const Value *value) {
    return value->constant && !value->constant->is_rounded ? &value->constant->bits : NULL;
}

bool vv_lir_is_filled(const Value *value, uint8_t byte) {
    const Bits *bits = vv_lir_known(value);
    for (uint32_t k = 0; bits && k < value->size / WORD_BYTES; k++)
        if (bits->words[k] != byte * (UINT64_MAX / 0xFF))
            return false;
    return bits != NULL;
}

bool vv_lir_is_repeated(const Value *value) {
    const Bits *bits = vv_lir_known(value);
    return bits && value->size == ZMM_BYTES &&
           memcmp(bits->words, bits->words + 1, ZMM_BYTES - WORD_BYTES) == 0;
}

bool vv_lir_as_immediate(const Value *value, int32_t *immediate) {
    const Bits *bits = vv_lir_known(value);
    if (!bits || value->bank != VV_BANK_GENERAL || !fits_int32((int64_t)bits->words[0]))
        return false;
    *immediate = (int32_t)bits->words[0];
    return true;
}

Ins *vv_lir_append(Lir *lir, const Ins *ins) {
    Ins *added = vv_arena_copy(lir->arena, ins, 1, sizeof *ins);
    added->position = ++lir->position;
    added->stores_before = lir->store_count;
    lir->store_count += (ins->flags & STORES) != 0;
    added->previous = lir->block->last;
    lir->block->last = added;
    return added;
}

static bool reads_memory(const Ins *ins) {
    return (ins->flags & HAS_ADDRESS) && ins->mnemonic != X86(LEA);
}

// A load of a vector is cheaper to repeat than to hold, since its user can take it over.
static bool may_be_shared(const Ins *ins) {
    bool loads_scalar = ins->flags == (LOADS | HAS_ADDRESS) && ins->memory_size <= WORD_BYTES;
    return (!reads_memory(ins) || loads_scalar) && !(ins->flags & (SETS_FLAGS | READS_FLAGS));
}

static bool computes_the_same(const Ins *x, const Ins *y) {
    for (Role role = A; role < ROLE_COUNT; role++)
        if (x->in[role] != y->in[role])
            return false;
    return x->mnemonic == y->mnemonic && x->flags == y->flags && x->result_size == y->result_size &&
           x->b_size == y->b_size && x->immediate == y->immediate && x->scale == y->scale &&
           x->offset == y->offset && x->memory_size == y->memory_size;
}

static Ins **recent_entry(Lir *lir, const Ins *ins) {
    uint64_t key = (uint64_t)ins->mnemonic << 32 | ((uint32_t)ins->immediate + (uint32_t)ins->offset);
    for (Role role = A; role < ROLE_COUNT; role++)
        key = key * 1021 + (ins->in[role] ? ins->in[role]->id : 0);
    return &lir->recent[cache_index(key)];
}

// A load from long ago is not worth a register.
static bool is_at_hand(const Lir *lir, const Ins *ins) {
    enum { MAX_LOAD_AGE = 16 };
    return ins->position > lir->block_start &&
           (!reads_memory(ins) ||
            (ins->stores_before == lir->store_count && lir->position - ins->position < MAX_LOAD_AGE));
}

Value *vv_lir_compute(Lir *lir, VvBank bank, const Ins *ins) {
    Ins **entry = may_be_shared(ins) ? recent_entry(lir, ins) : NULL;
    if (entry && *entry && is_at_hand(lir, *entry) && computes_the_same(*entry, ins))
        return (*entry)->result;
    Ins *added = vv_lir_append(lir, ins);
    added->result = new_value(lir, bank, bank == VV_BANK_VECTOR ? ins->result_size : WORD_BYTES);
    added->result->definition = added;
    if (entry)
        *entry = added;
    return added->result;
}

void vv_lir_set_address(Ins *ins, Address address, uint32_t bytes) {
    ins->flags |= HAS_ADDRESS;
    ins->in[B] = NULL;
    ins->in[BASE] = address.base;
    ins->in[INDEX] = address.index;
    ins->scale = address.scale;
    ins->offset = address.offset;
    ins->memory_size = (uint8_t)bytes;
}

// Float addition and multiplication are missing on purpose: the first NaN wins.
static bool commutes(ZydisMnemonic mnemonic) {
    // clang-format off
    switch (mnemonic) {
    case X86(ADD): case X86(IMUL): case X86(AND): case X86(OR): case X86(XOR):
    case X86(PADDB): case X86(PADDW): case X86(PADDD): case X86(PADDQ):
    case X86(PADDSB): case X86(PADDSW): case X86(PADDUSB): case X86(PADDUSW):
    case X86(PMULLW): case X86(PMULLD): case X86(PMULHW): case X86(PMULHUW): case X86(PMULDQ): case X86(PMULUDQ):
    case X86(PAND): case X86(POR): case X86(PXOR): case X86(ANDPS): case X86(XORPS):
    case X86(PMINSB): case X86(PMINSW): case X86(PMINSD): case X86(PMINUB): case X86(PMINUW): case X86(PMINUD):
    case X86(PMAXSB): case X86(PMAXSW): case X86(PMAXSD): case X86(PMAXUB): case X86(PMAXUW): case X86(PMAXUD):
    case X86(PCMPEQB): case X86(PCMPEQW): case X86(PCMPEQD): case X86(PCMPEQQ):
    case X86(VPMULLQ): case X86(VPMINSQ): case X86(VPMINUQ): case X86(VPMAXSQ): case X86(VPMAXUQ):
    case X86(PAVGB): case X86(PAVGW): case X86(PMULHRSW): case X86(PMADDWD): case X86(PSADBW): return true;
    default: return false;
    }
    // clang-format on
}

static Ins binary(ZydisMnemonic mnemonic, uint32_t size, Value *a, Value *b) {
    bool may_swap = a && b && commutes(mnemonic);
    bool swaps = may_swap && a->constant;
    return (Ins){.mnemonic = (uint16_t)mnemonic,
                 .flags = may_swap ? COMMUTES : 0,
                 .result_size = (uint8_t)size,
                 .size = (uint8_t)size,
                 .b_size = (uint8_t)size,
                 .memory_size = (uint8_t)size,
                 .in = {swaps ? b : a, swaps ? a : b}};
}

bool vv_lir_as_sized_immediate(const Value *value, uint32_t size, int32_t *immediate) {
    const Bits *bits = vv_lir_known(value);
    if (!bits || value->bank != VV_BANK_GENERAL || size >= WORD_BYTES)
        return vv_lir_as_immediate(value, immediate);
    *immediate = cut_immediate((int32_t)bits->words[0], size);
    return true;
}

Value *vv_lir_sized(Lir *lir, ZydisMnemonic mnemonic, uint32_t size, Value *a, Value *b, unsigned flags) {
    Ins ins = binary(mnemonic, size, a, b);
    ins.flags |= (uint16_t)(flags | TIED);
    if (b && !(flags & READS_FLAGS) && vv_lir_as_sized_immediate(ins.in[B], size, &ins.immediate)) {
        ins.flags = (uint16_t)(flags | HAS_IMMEDIATE);
        ins.in[B] = NULL;
        if (mnemonic == X86(IMUL)) {
            ins.in[B] = ins.in[A];
            ins.in[A] = NULL;
        } else {
            ins.flags |= TIED;
        }
    }
    return vv_lir_compute(lir, VV_BANK_GENERAL, &ins);
}

Value *vv_lir_convert(Lir *lir, ZydisMnemonic mnemonic, VvBank bank, uint32_t result_size, Value *b,
                      uint32_t b_size, uint32_t memory_size) {
    Ins ins = binary(mnemonic, result_size, NULL, b);
    ins.b_size = (uint8_t)b_size;
    ins.memory_size = (uint8_t)memory_size;
    return vv_lir_compute(lir, bank, &ins);
}

Value *vv_lir_with_count(Lir *lir, ZydisMnemonic mnemonic, Value *value, Value *count) {
    Ins ins = binary(mnemonic, WORD_BYTES, NULL, value);
    ins.in[C] = count;
    return vv_lir_compute(lir, VV_BANK_GENERAL, &ins);
}

Value *vv_lir_lea(Lir *lir, uint32_t size, Address address) {
    Ins ins = {.mnemonic = X86(LEA), .result_size = (uint8_t)size};
    vv_lir_set_address(&ins, address, WORD_BYTES);
    return vv_lir_compute(lir, VV_BANK_GENERAL, &ins);
}

void vv_lir_compare(Lir *lir, ZydisMnemonic mnemonic, uint32_t size, Value *a, Value *b) {
    Ins ins = binary(mnemonic, size, a, b);
    ins.flags = SETS_FLAGS;
    if (vv_lir_as_sized_immediate(b, size, &ins.immediate)) {
        ins.flags |= HAS_IMMEDIATE;
        ins.in[A] = NULL;
        ins.in[B] = a;
    } else if (mnemonic == X86(TEST)) {
        ins.memory_size = 0;
    } else if (mnemonic == X86(UCOMISD) || mnemonic == X86(UCOMISS)) {
        ins.memory_size = mnemonic == X86(UCOMISD) ? WORD_BYTES : 4;
    }
    vv_lir_append(lir, &ins);
}

Ins vv_lir_packed_form(const Lir *lir, ZydisMnemonic mnemonic, uint32_t size, Value *a, Value *b,
                       int immediate) {
    Ins ins = binary(mnemonic, size, a, b);
    if (a && !has(lir, VEX_FORMS))
        ins.flags |= TIED;
    if (immediate != NO_IMMEDIATE) {
        ins.flags |= HAS_IMMEDIATE;
        ins.immediate = immediate;
    }
    return ins;
}

Value *vv_lir_packed(Lir *lir, ZydisMnemonic mnemonic, uint32_t size, Value *a, Value *b, int immediate) {
    Ins ins = vv_lir_packed_form(lir, mnemonic, size, a, b, immediate);
    return vv_lir_compute(lir, VV_BANK_VECTOR, &ins);
}

Value *vv_lir_blend(Lir *lir, uint32_t size, uint32_t lane_bytes, Value *mask, Value *if_set,
                    Value *if_clear) {
    static const uint16_t mnemonics[] = {X86(PBLENDVB), X86(PBLENDVB), X86(BLENDVPS), X86(BLENDVPD)};
    Ins ins = binary(mnemonics[lane_rank(lane_bytes)], size, if_clear, if_set);
    ins.in[C] = mask;
    if (!has(lir, VEX_FORMS))
        ins.flags |= TIED | FIXED_C;
    return vv_lir_compute(lir, VV_BANK_VECTOR, &ins);
}
