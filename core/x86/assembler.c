#include "x86/assembler.h"

#include <Zydis/Zydis.h>
#include <assert.h>
#include <string.h>

// clang-format off
#define VEX(name) [X86(name)] = X86(V##name)
static const uint16_t vex_forms[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
    VEX(MOVAPS), VEX(MOVUPS), VEX(MOVD), VEX(MOVQ), VEX(PMOVMSKB), VEX(PTEST), VEX(UCOMISD),
    VEX(ADDSD), VEX(SUBSD), VEX(MULSD), VEX(DIVSD), VEX(SQRTSD), VEX(MINSD), VEX(MAXSD), VEX(CMPSD),
    VEX(ADDSS), VEX(SUBSS), VEX(MULSS), VEX(DIVSS), VEX(SQRTSS), VEX(MINSS), VEX(MAXSS), VEX(CMPSS),
    VEX(ROUNDSS), VEX(UCOMISS), VEX(CVTSI2SS), VEX(CVTTSS2SI),
    VEX(ADDPD), VEX(SUBPD), VEX(MULPD), VEX(DIVPD), VEX(SQRTPD), VEX(MINPD), VEX(MAXPD), VEX(CMPPD),
    VEX(ADDPS), VEX(SUBPS), VEX(MULPS), VEX(DIVPS), VEX(SQRTPS), VEX(MINPS), VEX(MAXPS), VEX(CMPPS),
    VEX(ADDSUBPS), VEX(ADDSUBPD), VEX(CVTSI2SD), VEX(CVTTSD2SI), VEX(CVTSS2SD), VEX(CVTSD2SS),
    VEX(CVTDQ2PD), VEX(CVTTPD2DQ), VEX(CVTPS2PD), VEX(CVTPD2PS), VEX(CVTDQ2PS), VEX(CVTTPS2DQ),
    VEX(ROUNDSD), VEX(ROUNDPD), VEX(ROUNDPS),
    VEX(ANDPS), VEX(XORPS), VEX(PAND), VEX(PANDN), VEX(POR), VEX(PXOR),
    VEX(PADDB), VEX(PADDW), VEX(PADDD), VEX(PADDQ), VEX(PSUBB), VEX(PSUBW), VEX(PSUBD), VEX(PSUBQ),
    VEX(PADDSB), VEX(PADDSW), VEX(PADDUSB), VEX(PADDUSW), VEX(PSUBSB), VEX(PSUBSW), VEX(PSUBUSB), VEX(PSUBUSW),
    VEX(PMULLW), VEX(PMULLD), VEX(PMULHW), VEX(PMULHUW), VEX(PMULDQ), VEX(PMULUDQ), VEX(PMADDWD), VEX(PSADBW),
    VEX(PMADDUBSW), VEX(PMULHRSW),
    VEX(PABSB), VEX(PABSW), VEX(PABSD), VEX(PAVGB), VEX(PAVGW),
    VEX(PMINSB), VEX(PMINSW), VEX(PMINSD), VEX(PMINUB), VEX(PMINUW), VEX(PMINUD),
    VEX(PMAXSB), VEX(PMAXSW), VEX(PMAXSD), VEX(PMAXUB), VEX(PMAXUW), VEX(PMAXUD),
    VEX(PCMPEQB), VEX(PCMPEQW), VEX(PCMPEQD), VEX(PCMPEQQ), VEX(PCMPGTB), VEX(PCMPGTW), VEX(PCMPGTD),
    VEX(PSLLW), VEX(PSLLD), VEX(PSLLQ), VEX(PSRLW), VEX(PSRLD), VEX(PSRLQ), VEX(PSRAW), VEX(PSRAD),
    VEX(PACKSSWB), VEX(PACKSSDW), VEX(PACKUSWB), VEX(PACKUSDW),
    VEX(PMOVSXBW), VEX(PMOVSXBD), VEX(PMOVSXBQ), VEX(PMOVSXWD), VEX(PMOVSXWQ), VEX(PMOVSXDQ),
    VEX(PMOVZXBW), VEX(PMOVZXBD), VEX(PMOVZXBQ), VEX(PMOVZXWD), VEX(PMOVZXWQ), VEX(PMOVZXDQ),
    VEX(PINSRB), VEX(PINSRW), VEX(PINSRD), VEX(PINSRQ), VEX(PEXTRB), VEX(PEXTRW), VEX(PEXTRD), VEX(PEXTRQ),
    VEX(PUNPCKLBW), VEX(PUNPCKLWD), VEX(PUNPCKLDQ), VEX(PUNPCKLQDQ),
    VEX(PUNPCKHBW), VEX(PUNPCKHWD), VEX(PUNPCKHDQ), VEX(PUNPCKHQDQ),
    VEX(PSHUFB), VEX(PSHUFD), VEX(SHUFPS), VEX(SHUFPD), VEX(PALIGNR), VEX(PSLLDQ), VEX(PSRLDQ),
    VEX(MOVMSKPS), VEX(MOVMSKPD), VEX(PBLENDW), VEX(PBLENDVB), VEX(BLENDVPS), VEX(BLENDVPD),
};
#undef VEX

// Where the EVEX form has another name than the VEX form. Bitwise operations come in two sizes of lane.
static const uint16_t evex_names[ZYDIS_MNEMONIC_MAX_VALUE + 1][2] = {
    [X86(PAND)] = {X86(VPANDD), X86(VPANDQ)}, [X86(PANDN)] = {X86(VPANDND), X86(VPANDNQ)},
    [X86(POR)] = {X86(VPORD), X86(VPORQ)}, [X86(PXOR)] = {X86(VPXORD), X86(VPXORQ)},
    [X86(ANDPS)] = {X86(VPANDD), X86(VPANDQ)}, [X86(XORPS)] = {X86(VPXORD), X86(VPXORQ)},
    [X86(VPTERNLOGD)] = {X86(VPTERNLOGD), X86(VPTERNLOGQ)},
    [X86(ROUNDSS)] = {X86(VRNDSCALESS)}, [X86(ROUNDSD)] = {X86(VRNDSCALESD)},
    [X86(ROUNDPS)] = {X86(VRNDSCALEPS)}, [X86(ROUNDPD)] = {X86(VRNDSCALEPD)},
    [X86(VINSERTI128)] = {X86(VINSERTI32X4)}, [X86(VEXTRACTI128)] = {X86(VEXTRACTI32X4)},
    [X86(VBROADCASTI128)] = {X86(VBROADCASTI32X4)},
};
// clang-format on

enum { MAX_INSTRUCTION_BYTES = 15, ENCODING_CACHE_BITS = 8 };

// These stand in for displacements. The long one cannot be mistaken for any bytes that come before it.
enum { SHORT_MARKER = 0x7A, LONG_MARKER = 0x7A5B3C1D };

typedef struct Encoding {
    uint64_t operands[MAX_OPERANDS];
    uint16_t mnemonic;
    uint8_t size;
    uint8_t field; // bytes from a marker to the end; 0 if there is none
    uint8_t bytes[MAX_INSTRUCTION_BYTES];
} Encoding;

// Zydis is slow to encode an instruction, and most recur but for their displacement. So it encodes each form
// once, with a marker, and the displacement is written over that.
struct Encoder {
    ZydisEncoderRequest request;
    Encoding *cache[1 << ENCODING_CACHE_BITS];
    const Encoding *jumps[ALWAYS + 1][2]; // near, short
};

static uint8_t *reserve(VvArena *arena, ByteList *list, uint32_t bytes) {
    while (list->capacity - list->count < bytes)
        list->items = vv_arena_grow(arena, list->items, &list->capacity, 1);
    return list->items + list->count;
}

Assembler vv_asm_start(const Lir *lir) {
    enum { BUFFER_BYTES = 2048, POOL_BYTES = 256 };
    VvArena *arena = lir->arena;
    Encoder *encoder = VV_NEW(arena, Encoder, 1);
    encoder->request.machine_mode = ZYDIS_MACHINE_MODE_LONG_64;
    encoder->request.allowed_encodings =
        ZYDIS_ENCODABLE_ENCODING_LEGACY | (has(lir, VEX_FORMS) ? ZYDIS_ENCODABLE_ENCODING_VEX : 0);
    return (Assembler){.arena = arena,
                       .uses_vex = has(lir, VEX_FORMS),
                       .uses_evex = has(lir, EVEX_FORMS),
                       .buffer = {VV_NEW(arena, uint8_t, BUFFER_BYTES), 0, BUFFER_BYTES},
                       .pool = {VV_NEW(arena, uint8_t, POOL_BYTES), 0, POOL_BYTES},
                       .encoder = encoder};
}

static ZydisRegister zydis_register(uint32_t reg, uint32_t size) {
    if (reg >= K0)
        return ZYDIS_REGISTER_K0 + (reg - K0);
    if (reg >= XMM0 && size == ZMM_BYTES)
        return ZYDIS_REGISTER_ZMM0 + (reg - XMM0);
    if (reg >= XMM0)
        return (size == YMM_BYTES ? ZYDIS_REGISTER_YMM0 : ZYDIS_REGISTER_XMM0) + (reg - XMM0);
    switch (size) {
    case 1: return reg < RSP ? ZYDIS_REGISTER_AL + reg : ZYDIS_REGISTER_SPL + (reg - RSP);
    case 2: return ZYDIS_REGISTER_AX + reg;
    case 4: return ZYDIS_REGISTER_EAX + reg;
    default: return ZYDIS_REGISTER_RAX + reg;
    }
}

static bool is_in_memory(Operand operand) {
    return operand.kind == OPERAND_MEMORY || operand.kind == OPERAND_POOL;
}

static void describe_operand(ZydisEncoderOperand *out, Operand operand) {
    *out = (ZydisEncoderOperand){0};
    if (operand.kind == OPERAND_REGISTER || operand.kind == OPERAND_MASKING) {
        out->type = ZYDIS_OPERAND_TYPE_REGISTER;
        out->reg.value = zydis_register(operand.reg, operand.size);
    } else if (operand.kind == OPERAND_IMMEDIATE) {
        out->type = ZYDIS_OPERAND_TYPE_IMMEDIATE;
        out->imm.s = operand.number;
    } else {
        bool in_pool = operand.kind == OPERAND_POOL;
        out->type = ZYDIS_OPERAND_TYPE_MEMORY;
        out->mem.base = in_pool ? ZYDIS_REGISTER_RIP : zydis_register(operand.reg, WORD_BYTES);
        out->mem.index =
            operand.index ? zydis_register(operand.index & 15U, WORD_BYTES) : ZYDIS_REGISTER_NONE;
        out->mem.scale = operand.index >> 4;
        out->mem.displacement = operand.number;
        out->mem.size = operand.size;
    }
}

static bool try_to_encode(ZydisEncoderRequest *request, const Operand *operands, Encoding *encoding) {
    request->operand_count = 0;
    for (uint32_t k = 0; k < MAX_OPERANDS && operands[k].kind != OPERAND_NONE; k++) {
        describe_operand(&request->operands[request->operand_count++], operands[k]);
        // Without EVEX, a fourth register is encoded in an immediate.
        request->operands[k].reg.is4 = k == 3 && operands[k].kind == OPERAND_REGISTER &&
                                       request->allowed_encodings != ZYDIS_ENCODABLE_ENCODING_EVEX;
    }
    ZyanUSize size = sizeof encoding->bytes;
    ZyanStatus status = ZydisEncoderEncodeInstruction(request, encoding->bytes, &size);
    encoding->size = (uint8_t)size;
    return ZYAN_SUCCESS(status);
}

static bool needs_evex(const Operand *operands) {
    for (uint32_t k = 0; k < MAX_OPERANDS; k++)
        if (operands[k].kind == OPERAND_MASKING || operands[k].size == ZMM_BYTES ||
            (operands[k].kind == OPERAND_REGISTER && operands[k].reg >= XMM16 && operands[k].reg < K0))
            return true;
    return false;
}

static ZydisBroadcastMode broadcast_mode(ZydisMnemonic mnemonic, const Operand *operands) {
    bool may_broadcast = vv_is_bitwise(mnemonic) || vv_element_bytes(mnemonic) >= 4;
    for (uint32_t k = 0; may_broadcast && k < MAX_OPERANDS; k++)
        if (is_in_memory(operands[k]) && operands[k].size <= WORD_BYTES)
            return operands[k].size == 4 ? ZYDIS_BROADCAST_MODE_1_TO_16 : ZYDIS_BROADCAST_MODE_1_TO_8;
    return ZYDIS_BROADCAST_MODE_INVALID;
}

// Zydis wants k0 spelled out for an instruction that could have a mask, and refuses it for any other.
static bool encode_evex(ZydisEncoderRequest request, ZydisMnemonic mnemonic, const Operand *operands,
                        Encoding *encoding) {
    request.allowed_encodings = ZYDIS_ENCODABLE_ENCODING_EVEX;
    request.evex.broadcast = broadcast_mode(mnemonic, operands);
    if (evex_names[mnemonic][0])
        request.mnemonic = evex_names[mnemonic][request.evex.broadcast == ZYDIS_BROADCAST_MODE_1_TO_8];
    if (operands[1].kind == OPERAND_MASKING) {
        request.evex.zeroing_mask = operands[1].number != 0;
        return try_to_encode(&request, operands, encoding);
    }
    Operand unmasked[MAX_OPERANDS] = {operands[0], masking_operand(K0, false), operands[1], operands[2],
                                      operands[3]};
    return try_to_encode(&request, unmasked, encoding) || try_to_encode(&request, operands, encoding);
}

// The VEX form is the shorter, where there is one.
static Encoding *encode(const Assembler *as, ZydisMnemonic mnemonic, const uint64_t *words) {
    Operand operands[MAX_OPERANDS];
    memcpy(operands, words, sizeof operands);
    ZydisEncoderRequest *request = &as->encoder->request;
    request->mnemonic = as->uses_vex && vex_forms[mnemonic] ? vex_forms[mnemonic] : mnemonic;
    Encoding *encoding = VV_NEW(as->arena, Encoding, 1);
    bool is_encoded = (!needs_evex(operands) && try_to_encode(request, operands, encoding)) ||
                      (as->uses_evex && encode_evex(*request, mnemonic, operands, encoding));
    assert(is_encoded);
    (void)is_encoded;
    int32_t displacement = 0;
    for (uint32_t k = 0; k < MAX_OPERANDS; k++)
        displacement = is_in_memory(operands[k]) ? operands[k].number : displacement;
    size_t size = encoding->size;
    memcpy(encoding->operands, words, sizeof encoding->operands);
    encoding->mnemonic = (uint16_t)mnemonic;
    if (displacement == LONG_MARKER) {
        const uint8_t *marker = memmem(encoding->bytes, size, &displacement, sizeof displacement);
        encoding->field = (uint8_t)(encoding->bytes + size - marker);
    }
    return encoding;
}

static const Encoding *find_encoding(Assembler *as, ZydisMnemonic mnemonic, const uint64_t *operands) {
    uint64_t hash = (operands[0] ^ (uint64_t)mnemonic << 48) * UINT64_C(0x9E3779B97F4A7C15) +
                    operands[1] * UINT64_C(0xBF58476D1CE4E5B9) + operands[2] * UINT64_C(0x94D049BB133111EB) +
                    (operands[3] ^ operands[4] >> 24) * UINT64_C(0xFF51AFD7ED558CCD);
    Encoding **entry = &as->encoder->cache[hash >> (64 - ENCODING_CACHE_BITS)];
    uint64_t differences = *entry ? (*entry)->mnemonic ^ mnemonic : 1;
    for (uint32_t k = 0; *entry && k < MAX_OPERANDS; k++)
        differences |= (*entry)->operands[k] ^ operands[k];
    if (differences)
        *entry = encode(as, mnemonic, operands);
    return *entry;
}

Piece *vv_asm_label(Assembler *as) {
    return VV_NEW(as->arena, Piece, 1);
}

void vv_asm_splice(Chain *chain, Chain *tail) {
    if (!tail->first)
        return;
    *(chain->last ? &chain->last->next : &chain->first) = tail->first;
    chain->last = tail->last;
    *tail = (Chain){0};
}

void vv_asm_place(Assembler *as, Piece *label) {
    vv_asm_splice(as->chain, &(Chain){label, label});
}

// The piece that the next instruction can be added to.
static Piece *open_piece(Assembler *as) {
    Piece *last = as->chain->last;
    if (!last || last->target || last->pool_field ||
        (last->size && last->start + last->size != as->buffer.count))
        vv_asm_place(as, last = vv_asm_label(as));
    if (!last->size)
        last->start = as->buffer.count;
    return last;
}

static bool is_vector_register(Operand operand) {
    return operand.kind == OPERAND_REGISTER && operand.reg >= XMM0;
}

// A short displacement can only be found where it is the instruction's last byte, and EVEX scales it.
static int32_t marker_for(const Assembler *as, Operand memory, const Operand *operands) {
    bool may_be_scaled = as->uses_evex && memory.kind == OPERAND_MEMORY &&
                         memory.number / ZMM_BYTES == (int8_t)(memory.number / ZMM_BYTES);
    for (uint32_t k = 0; may_be_scaled && k < MAX_OPERANDS; k++)
        if (is_vector_register(operands[k]))
            return memory.number;
    if (memory.kind == OPERAND_POOL || memory.number != (int8_t)memory.number)
        return LONG_MARKER;
    bool has_immediate = operands[1].kind == OPERAND_IMMEDIATE || operands[2].kind == OPERAND_IMMEDIATE ||
                         operands[3].kind != OPERAND_NONE;
    return memory.number && !has_immediate ? SHORT_MARKER : memory.number;
}

void vv_asm_emit(Assembler *as, ZydisMnemonic mnemonic, const Operand operands[MAX_OPERANDS]) {
    uint64_t key[MAX_OPERANDS];
    Operand memory = {0};
    int32_t marker = 0;
    for (uint32_t k = 0; k < MAX_OPERANDS; k++) {
        Operand operand = operands[k];
        as->uses_wide_registers |= operand.size >= YMM_BYTES;
        if (is_in_memory(operand)) {
            memory = operand;
            operand.number = marker = marker_for(as, memory, operands);
        }
        memcpy(&key[k], &operand, sizeof operand);
    }
    const Encoding *encoding = find_encoding(as, mnemonic, key);
    Piece *piece = open_piece(as);
    uint8_t *bytes = reserve(as->arena, &as->buffer, MAX_INSTRUCTION_BYTES);
    memcpy(bytes, encoding->bytes, MAX_INSTRUCTION_BYTES);
    as->buffer.count += encoding->size;
    piece->size += encoding->size;
    if (memory.kind == OPERAND_POOL) {
        piece->pool_offset = (uint32_t)memory.number;
        piece->pool_field = encoding->field;
    } else if (marker == LONG_MARKER) {
        memcpy(bytes + encoding->size - encoding->field, &memory.number, sizeof memory.number);
    } else if (marker != memory.number) {
        bytes[encoding->size - 1] = (uint8_t)memory.number;
    }
}

// A constant of 64 bytes that is read a lane at a time takes only a word of the pool.
Operand vv_asm_constant(Assembler *as, Constant *constant, uint32_t size) {
    bool takes_word = constant->size == ZMM_BYTES && size <= WORD_BYTES;
    uint32_t *offset = takes_word ? &constant->word_offset : &constant->pool_offset;
    if (*offset == VV_NONE) {
        uint32_t bytes = takes_word ? WORD_BYTES : constant->size;
        reserve(as->arena, &as->pool, 2 * bytes);
        *offset = round_up(as->pool.count, bytes);
        memcpy(as->pool.items + *offset, constant->bits.bytes, bytes);
        as->pool.count = *offset + bytes;
    }
    return (Operand){OPERAND_POOL, (uint8_t)size, 0, 0, (int32_t)*offset};
}

uint32_t vv_asm_reserve_table(Assembler *as, uint32_t size) {
    memset(reserve(as->arena, &as->pool, POOL_ALIGNMENT + size), 0, POOL_ALIGNMENT + size);
    uint32_t offset = round_up(as->pool.count, POOL_ALIGNMENT);
    as->pool.count = offset + size;
    return offset;
}

void vv_asm_jump(Assembler *as, Condition condition, Piece *target) {
    Piece *last = as->chain->last;
    if (!last || last->target)
        vv_asm_place(as, last = vv_asm_label(as));
    last->target = target;
    last->condition = (uint8_t)condition;
}

bool vv_asm_are_equal_jumps(const Assembler *as, const Piece *a, const Piece *b) {
    return a->target && a->target == b->target && a->condition == ALWAYS && b->condition == ALWAYS &&
           a->size == b->size && a->pool_offset == b->pool_offset &&
           memcmp(as->buffer.items + a->start, as->buffer.items + b->start, a->size) == 0;
}

enum { SHORT_JUMP_BYTES = 2, NEAR_JUMP_BYTES = 5, NEAR_BRANCH_BYTES = 6, CACHE_LINE_BYTES = 64 };

static bool falls_into(const Piece *piece, const Piece *target) {
    for (piece = piece->next; piece && piece != target; piece = piece->next)
        if (piece->size || piece->target)
            return false;
    return piece != NULL;
}

// Drops a jump to the next instruction, and turns a branch over a jump into the opposite branch.
// No label stands on a bare jump that follows a branch.
static void simplify_jumps(Piece *piece) {
    for (; piece; piece = piece->next) {
        Piece *next = piece->next;
        if (!piece->target)
            continue;
        if (piece->condition == ALWAYS && falls_into(piece, piece->target)) {
            piece->target = NULL;
        } else if (piece->condition != ALWAYS && next && !next->size && next->target &&
                   next->condition == ALWAYS && falls_into(next, piece->target)) {
            piece->condition = (uint8_t)negated(piece->condition);
            piece->target = next->target;
            next->target = NULL;
        }
        if (piece->target)
            piece->jump_size = piece->condition == ALWAYS ? NEAR_JUMP_BYTES : NEAR_BRANCH_BYTES;
    }
}

static uint32_t end_of(const Piece *piece) {
    return piece->address + piece->size + piece->jump_size;
}

// Measures each jump as if all were long and all padding were at its largest.
static void shorten_jumps(Piece *first) {
    uint32_t address = 0;
    for (Piece *piece = first; piece; piece = piece->next) {
        piece->address = address + (piece->loop_end ? CACHE_LINE_BYTES - 1 : 0);
        address = end_of(piece);
    }
    for (Piece *piece = first; piece; piece = piece->next) {
        int64_t distance = piece->target ? (int64_t)piece->target->address - end_of(piece) : INT32_MAX;
        if (distance == (int8_t)distance)
            piece->jump_size = SHORT_JUMP_BYTES;
    }
}

// A loop starts a cache line if it then spans fewer of them.
static uint32_t loop_address(const Piece *head, uint32_t address) {
    uint32_t size = 0;
    for (const Piece *piece = head; piece != head->loop_end->next; piece = piece->next)
        size += piece->size + piece->jump_size;
    bool fits = address % CACHE_LINE_BYTES + size <= round_up(size, CACHE_LINE_BYTES);
    return fits ? address : round_up(address, CACHE_LINE_BYTES);
}

static uint32_t assign_addresses(Piece *first) {
    uint32_t address = 0;
    bool falls_through = true;
    for (Piece *piece = first; piece; piece = piece->next) {
        bool is_aligned = piece->loop_end && !(piece->is_bridge && falls_through);
        piece->address = is_aligned ? loop_address(piece, address) : address;
        address = end_of(piece);
        if (piece->size || piece->target)
            falls_through = !piece->target || piece->condition != ALWAYS;
    }
    return address;
}

// The width is always spelled out: left to choose, Zydis 4.0.0 can miss the target.
static void write_jump(const Assembler *as, const Piece *piece, uint8_t *out) {
    static const uint16_t mnemonics[] = {X86(JO),  X86(JNO),  X86(JB),  X86(JNB),  X86(JZ), X86(JNZ),
                                         X86(JBE), X86(JNBE), X86(JS),  X86(JNS),  X86(JP), X86(JNP),
                                         X86(JL),  X86(JNL),  X86(JLE), X86(JNLE), X86(JMP)};
    bool is_short = piece->jump_size == SHORT_JUMP_BYTES;
    const Encoding **encoding = &as->encoder->jumps[piece->condition][is_short];
    if (!*encoding) {
        ZydisEncoderRequest *request = &as->encoder->request;
        request->branch_type = is_short ? ZYDIS_BRANCH_TYPE_SHORT : ZYDIS_BRANCH_TYPE_NEAR;
        request->branch_width = is_short ? ZYDIS_BRANCH_WIDTH_8 : ZYDIS_BRANCH_WIDTH_32;
        uint64_t operands[MAX_OPERANDS] = {0};
        Operand zero = immediate_operand(0);
        memcpy(operands, &zero, sizeof zero);
        *encoding = encode(as, mnemonics[piece->condition], operands);
        request->branch_type = ZYDIS_BRANCH_TYPE_NONE;
        request->branch_width = ZYDIS_BRANCH_WIDTH_NONE;
    }
    assert((*encoding)->size == piece->jump_size);
    uint32_t distance = piece->target->address - end_of(piece);
    size_t width = is_short ? 1 : sizeof distance;
    memcpy(out, (*encoding)->bytes, piece->jump_size);
    memcpy(out + piece->jump_size - width, &distance, width);
}

static void write_piece(const Assembler *as, const Piece *piece, uint8_t *bytes, uint32_t pool_address) {
    uint32_t end = piece->address + piece->size;
    memcpy(bytes + piece->address, as->buffer.items + piece->start, piece->size);
    if (piece->pool_field) {
        uint32_t displacement = pool_address + piece->pool_offset - end;
        memcpy(bytes + end - piece->pool_field, &displacement, sizeof displacement);
    }
    if (piece->target)
        write_jump(as, piece, bytes + end);
    if (piece->next && piece->next->address > end_of(piece))
        ZydisEncoderNopFill(bytes + end_of(piece), piece->next->address - end_of(piece));
}

VvCode vv_asm_link(Assembler *as, const Chain *chain) {
    simplify_jumps(chain->first);
    shorten_jumps(chain->first);
    uint32_t text_size = assign_addresses(chain->first);
    uint32_t pool_address = as->pool.count ? round_up(text_size, POOL_ALIGNMENT) : text_size;
    uint32_t size = pool_address + as->pool.count;
    uint8_t *bytes = VV_NEW(as->arena, uint8_t, size);
    for (const Piece *piece = chain->first; piece; piece = piece->next)
        write_piece(as, piece, bytes, pool_address);
    memcpy(bytes + pool_address, as->pool.items, as->pool.count);
    return (VvCode){.bytes = bytes, .size = size, .text_size = text_size};
}
