// Lowers the operations that make vectors, move their lanes or change the lanes' size.
#include "x86/lower.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

// Like a Shuffle, for a whole vector: from[k] counts through 32 bytes of `first`, then of `second`.
typedef struct Gather {
    uint32_t bytes;
    int16_t from[YMM_BYTES];
    Parts first;
    Parts second;
} Gather;

enum { SECOND = YMM_BYTES };

// Where byte `from` of a Gather is among the sources of a Shuffle.
static int16_t source_byte(const Lir *lir, int from) {
    if (from < 0)
        return (int16_t)from;
    int size = (int)lir->vector_bytes;
    int source = from / SECOND * 2 + from % SECOND / size;
    return (int16_t)(source * YMM_BYTES + from % size);
}

static Parts gather(Lir *lir, const Gather *g) {
    Shuffle shuffle = {.size = part_size(lir, g->bytes),
                       .sources = {g->first.part[0], g->first.part[1], g->second.part[0], g->second.part[1]}};
    Parts result = {0};
    for (uint32_t part = 0; part < part_count(lir, g->bytes); part++) {
        for (uint32_t k = 0, at = part * XMM_BYTES; k < shuffle.size; k++, at++)
            shuffle.from[k] = source_byte(lir, at < g->bytes ? g->from[at] : ANY_BYTE);
        result.part[part] = vv_lower_shuffle(lir, &shuffle);
    }
    return result;
}

static void take(Gather *g, uint32_t to, uint32_t from, uint32_t count) {
    for (uint32_t k = 0; k < count; k++)
        g->from[to + k] = (int16_t)(from + k);
}

static void clear(Gather *g, uint32_t to, uint32_t count) {
    for (uint32_t k = 0; k < count; k++)
        g->from[to + k] = ZERO_BYTE;
}

static Parts slice(Lir *lir, Parts vector, uint32_t at, uint32_t bytes) {
    if (at == 0)
        return (Parts){{vector.part[0], bytes > XMM_BYTES ? vector.part[1] : NULL}};
    Gather g = {.bytes = bytes, .first = vector};
    take(&g, 0, at, bytes);
    return gather(lir, &g);
}

Value *vv_lower_half(Lir *lir, Parts vector, uint32_t at) {
    if (at < XMM_BYTES || lir->vector_bytes == XMM_BYTES)
        return vector.part[at / XMM_BYTES];
    return slice(lir, vector, XMM_BYTES, XMM_BYTES).part[0];
}

Parts vv_lower_join(Lir *lir, Value *low, Value *high) {
    Gather g = {.bytes = YMM_BYTES, .first = {{low}}, .second = {{high}}};
    take(&g, 0, 0, XMM_BYTES);
    take(&g, XMM_BYTES, SECOND, XMM_BYTES);
    return gather(lir, &g);
}

Value *vv_lower_table(Lowering *l, VvRef table, uint32_t size) {
    uint32_t bytes = VV_MIN(type_of(l, table).lanes, XMM_BYTES);
    Gather g = {.bytes = size, .first = vector_of(l, table)};
    const Ins *load = is_load(g.first.part[0]) ? g.first.part[0]->definition : NULL;
    if (size == YMM_BYTES && load && load->mnemonic == X86(MOVUPS) && bytes == XMM_BYTES &&
        load->stores_before == l->lir->store_count && !l->values[table].as_table) {
        Ins both = {.mnemonic = X86(VBROADCASTI128), .flags = LOADS, .result_size = YMM_BYTES};
        vv_lir_set_address(&both, (Address){load->in[BASE], load->in[INDEX], load->scale, load->offset},
                           bytes);
        l->values[table].as_table = vv_lir_compute(l->lir, VV_BANK_VECTOR, &both);
    }
    if (l->values[table].as_table)
        return l->values[table].as_table;
    clear(&g, 0, size);
    for (uint32_t at = 0; at < size; at += XMM_BYTES)
        take(&g, at, 0, bytes);
    Value *repeated = gather(l->lir, &g).part[0];
    return size == YMM_BYTES ? l->values[table].as_table = repeated : repeated;
}

Value *vv_lower_prefix_mask(Lir *lir, uint32_t size, uint32_t count) {
    Bits bits = {0};
    memset(bits.bytes, 0xFF, count);
    return vv_lir_constant(lir, VV_BANK_VECTOR, size, &bits, false);
}

Ins vv_lower_insertion(const Lir *lir, Value *into, uint32_t lane_bytes, uint32_t lane) {
    static const uint16_t mnemonics[] = {X86(PINSRB), X86(PINSRW), X86(PINSRD), X86(PINSRQ)};
    Ins ins = vv_lir_packed_form(lir, mnemonics[lane_rank(lane_bytes)], XMM_BYTES, into, NULL, (int)lane);
    ins.b_size = (uint8_t)VV_MAX(lane_bytes, 4);
    ins.memory_size = (uint8_t)lane_bytes;
    return ins;
}

static Parts in_low_lane(Lir *lir, Value *scalar, uint32_t lane_bytes) {
    return (Parts){{vv_lower_transfer(lir, VV_BANK_VECTOR, scalar, VV_MAX(lane_bytes, 4))}};
}

// Replaces a lane of 16 bytes.
static Value *insert(Lir *lir, Value *into, Value *scalar, uint32_t lane_bytes, uint32_t lane) {
    if (scalar->bank == VV_BANK_GENERAL) {
        Ins ins = vv_lower_insertion(lir, into, lane_bytes, lane);
        ins.in[B] = scalar;
        return vv_lir_compute(lir, VV_BANK_VECTOR, &ins);
    }
    Gather g = {.bytes = XMM_BYTES, .first = {{into}}, .second = {{scalar}}};
    take(&g, 0, 0, XMM_BYTES);
    take(&g, lane * WORD_BYTES, SECOND, WORD_BYTES);
    return gather(lir, &g).part[0];
}

static Value *extract(Lir *lir, Parts vector, uint32_t lane_bytes, uint32_t at) {
    static const uint16_t mnemonics[] = {X86(PEXTRB), X86(PEXTRW), X86(PEXTRD), X86(PEXTRQ)};
    Value *half = vv_lower_half(lir, vector, at);
    if (at % XMM_BYTES == 0 && lane_bytes >= 4)
        return vv_lower_transfer(lir, VV_BANK_GENERAL, half, lane_bytes);
    Ins ins = vv_lir_packed_form(lir, mnemonics[lane_rank(lane_bytes)], XMM_BYTES, NULL, half,
                                 (int)(at % XMM_BYTES / lane_bytes));
    ins.result_size = (uint8_t)VV_MAX(lane_bytes, 4);
    ins.memory_size = 0;
    return vv_lir_compute(lir, VV_BANK_GENERAL, &ins);
}

static Parts repeated(const Lir *lir, Value *part, uint32_t bytes) {
    return (Parts){{part, part_count(lir, bytes) == 2 ? part : NULL}};
}

static Parts expand(Lir *lir, Value *scalar, VvType type) {
    uint32_t bytes = vv_type_bytes(type);
    uint32_t size = part_size(lir, bytes);
    if (vv_lir_known(scalar))
        return repeated(lir, vv_lir_splat(lir, size, type.lane_bytes, vv_lir_known(scalar)->words[0]), bytes);
    Gather g = {.bytes = VV_MIN(bytes, size), .first = in_low_lane(lir, scalar, type.lane_bytes)};
    for (uint32_t k = 0; k < g.bytes; k++)
        g.from[k] = (int16_t)(k & (type.lane_bytes - 1U));
    return repeated(lir, gather(lir, &g).part[0], bytes);
}

// The constant lanes come first, all at once. The others are inserted.
static Value *build_half(Lowering *l, const VvRef *lanes, uint32_t count, uint32_t lane_bytes) {
    Bits bits = {0};
    bool has_constant = false;
    bool is_rounded = false;
    for (uint32_t k = 0; k < count; k++) {
        const VvOp *lane = vv_op(l->trace, lanes[k]);
        if (lane->opcode != VV_CONST)
            continue;
        memcpy(&bits.bytes[(size_t)k * lane_bytes], &lane->imm[0], lane_bytes);
        has_constant = true;
        is_rounded |= lane->imm[1] != 0;
    }
    Value *vector = has_constant ? vv_lir_constant(l->lir, VV_BANK_VECTOR, XMM_BYTES, &bits, is_rounded)
                                 : in_low_lane(l->lir, vv_scalar_of(l, lanes[0]), lane_bytes).part[0];
    for (uint32_t k = has_constant ? 0 : 1; k < count; k++)
        if (vv_op(l->trace, lanes[k])->opcode != VV_CONST)
            vector = insert(l->lir, vector, vv_scalar_of(l, lanes[k]), lane_bytes, k);
    return vector;
}

static Parts build(Lowering *l, const VvOp *op) {
    uint32_t lane_bytes = op->type.lane_bytes;
    uint32_t per_half = XMM_BYTES / lane_bytes;
    if (op->arg_count <= per_half)
        return (Parts){{build_half(l, op->args, op->arg_count, lane_bytes)}};
    Value *low = build_half(l, op->args, per_half, lane_bytes);
    return vv_lower_join(l->lir, low,
                         build_half(l, op->args + per_half, op->arg_count - per_half, lane_bytes));
}

static Parts pack(Lowering *l, const VvOp *op) {
    uint32_t lane_bytes = op->type.lane_bytes;
    uint32_t kept = vv_type_bytes(type_of(l, op->args[0]));
    Gather g = {.bytes = vv_type_bytes(op->type), .first = vector_of(l, op->args[0])};
    if (vv_is_vector(type_of(l, op->args[1]))) {
        g.second = vector_of(l, op->args[1]);
    } else {
        Value *scalar = vv_scalar_of(l, op->args[1]);
        if (g.bytes <= XMM_BYTES && g.bytes <= kept)
            return (Parts){{insert(l->lir, g.first.part[0], scalar, lane_bytes, (uint32_t)op->imm[0])}};
        g.second = in_low_lane(l->lir, scalar, lane_bytes);
    }
    clear(&g, 0, g.bytes);
    take(&g, 0, 0, kept);
    take(&g, (uint32_t)op->imm[0] * lane_bytes, SECOND, (uint32_t)op->imm[1] * lane_bytes);
    return gather(l->lir, &g);
}

static Parts unpack(Lowering *l, const VvOp *op) {
    Parts vector = vector_of(l, op->args[0]);
    uint32_t lane_bytes = type_of(l, op->args[0]).lane_bytes;
    uint32_t at = (uint32_t)op->imm[0] * lane_bytes;
    if (vv_bank_of(op->type) == VV_BANK_VECTOR)
        return slice(l->lir, vector, at, vv_type_bytes(op->type));
    Value *only_lane = l->values[op->args[0]].only_lane;
    return (Parts){{only_lane ? only_lane : extract(l->lir, vector, lane_bytes, at)}};
}

static Parts shuffle_lanes(Lowering *l, const VvOp *op) {
    uint32_t lane_bytes = op->type.lane_bytes;
    uint32_t lanes = type_of(l, op->args[0]).lanes;
    Gather g = {.bytes = vv_type_bytes(op->type),
                .first = vector_of(l, op->args[0]),
                .second = vector_of(l, op->args[1])};
    for (uint32_t k = 0; k < op->type.lanes; k++) {
        uint32_t lane = (uint8_t)op->lanes[k];
        if (op->lanes[k] == VV_ZERO_LANE)
            clear(&g, k * lane_bytes, lane_bytes);
        else
            take(&g, k * lane_bytes, lane < lanes ? lane * lane_bytes : SECOND + (lane - lanes) * lane_bytes,
                 lane_bytes);
    }
    return gather(l->lir, &g);
}

Parts vv_lower_move(Lowering *l, const VvOp *op) {
    switch ((VvMoveOpcode)op->opcode) {
    case VV_VEC_I:
    case VV_VEC_F: return expand(l->lir, vv_lir_int(l->lir, 0), op->type);
    case VV_VEC_EXPAND_I:
    case VV_VEC_EXPAND_F: return expand(l->lir, vv_scalar_of(l, op->args[0]), op->type);
    case VV_VEC_BUILD: return build(l, op);
    case VV_VEC_PACK_I:
    case VV_VEC_PACK_F: return pack(l, op);
    case VV_VEC_UNPACK_I:
    case VV_VEC_UNPACK_F: return unpack(l, op);
    case VV_VEC_SHUFFLE: return shuffle_lanes(l, op);
    case VV_VEC_MASK_OF_BITS: break;
    case VV_VEC_BITCAST: return vector_of(l, op->args[0]);
    case VV_VEC_MASK_BITS: return (Parts){{vv_lower_mask_bits(l, op)}};
    }
    abort();
}

// `mnemonic` turns the low lanes of an xmm register into lanes `factor` times as large.
static Parts widen(Lir *lir, ZydisMnemonic mnemonic, Parts vector, uint32_t bytes, uint32_t factor) {
    uint32_t size = part_size(lir, bytes);
    // From memory these conversions read 8 bytes, but qemu 7.2 faults on cvtdq2pd at the end of a page.
    bool reads_too_much = size == XMM_BYTES && (mnemonic == X86(CVTDQ2PD) || mnemonic == X86(CVTPS2PD));
    uint32_t memory_size = reads_too_much ? 0 : size / factor;
    Parts result = {0};
    for (uint32_t part = 0; part < part_count(lir, bytes); part++) {
        Value *source = slice(lir, vector, part * size / factor, size / factor).part[0];
        result.part[part] =
            vv_lir_convert(lir, mnemonic, VV_BANK_VECTOR, size, source, XMM_BYTES, memory_size);
    }
    return result;
}

// `mnemonic` turns doubles into 4-byte lanes.
static Parts narrow_doubles(Lir *lir, ZydisMnemonic mnemonic, Parts vector, uint32_t lanes) {
    uint32_t size = part_size(lir, lanes * WORD_BYTES);
    Value *result = vv_lir_convert(lir, mnemonic, VV_BANK_VECTOR, XMM_BYTES, vector.part[0], size, size);
    if (part_count(lir, lanes * WORD_BYTES) == 2) {
        Value *rest = vv_lir_convert(lir, mnemonic, VV_BANK_VECTOR, XMM_BYTES, vector.part[1], size, size);
        result = vv_lir_packed(lir, X86(PUNPCKLQDQ), XMM_BYTES, result, rest, NO_IMMEDIATE);
    }
    return (Parts){{result}};
}

static Parts resize_integers(Lowering *l, const VvOp *op) {
    // clang-format off
    static const uint16_t extensions[2][3][4] = {
        {{0, X86(PMOVZXBW), X86(PMOVZXBD), X86(PMOVZXBQ)}, {0, 0, X86(PMOVZXWD), X86(PMOVZXWQ)}, {0, 0, 0, X86(PMOVZXDQ)}},
        {{0, X86(PMOVSXBW), X86(PMOVSXBD), X86(PMOVSXBQ)}, {0, 0, X86(PMOVSXWD), X86(PMOVSXWQ)}, {0, 0, 0, X86(PMOVSXDQ)}},
    };
    // clang-format on
    uint32_t from = type_of(l, op->args[0]).lane_bytes;
    uint32_t to = op->type.lane_bytes;
    Gather g = {.bytes = vv_type_bytes(op->type), .first = vector_of(l, op->args[0])};
    if (to > from)
        return widen(l->lir, extensions[op->opcode == VV_VEC_INT_SIGNEXT][lane_rank(from)][lane_rank(to)],
                     g.first, g.bytes, to / from);
    for (uint32_t k = 0; k < op->type.lanes; k++)
        take(&g, k * to, k * from, to);
    return gather(l->lir, &g);
}

Parts vv_lower_convert(Lowering *l, const VvOp *op) {
    Parts vector = vector_of(l, op->args[0]);
    switch ((VvConvertOpcode)op->opcode) {
    case VV_VEC_INT_TO_FLOAT:
        assert(type_of(l, op->args[0]).lane_bytes == 4);
        return widen(l->lir, X86(CVTDQ2PD), vector, vv_type_bytes(op->type), 2);
    case VV_VEC_SINGLE_TO_FLOAT: return widen(l->lir, X86(CVTPS2PD), vector, vv_type_bytes(op->type), 2);
    case VV_VEC_FLOAT_TO_INT:
        assert(op->type.lane_bytes == 4);
        return narrow_doubles(l->lir, X86(CVTTPD2DQ), vector, op->type.lanes);
    case VV_VEC_FLOAT_TO_SINGLE: return narrow_doubles(l->lir, X86(CVTPD2PS), vector, op->type.lanes);
    case VV_VEC_INT_SIGNEXT:
    case VV_VEC_INT_ZEROEXT: return resize_integers(l, op);
    }
    abort();
}
