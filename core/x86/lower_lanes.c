// Lowers the operations that make vectors, move their lanes or change the lanes' size.
#include "x86/lower.h"

#include <stdlib.h>
#include <string.h>

static void clear(Gather *g, uint32_t to, uint32_t count) {
    for (uint32_t k = 0; k < count; k++)
        g->from[to + k] = ZERO_BYTE;
}

Value *vv_lower_table(Lowering *l, VvRef table, uint32_t size) {
    uint32_t bytes = VV_MIN(type_of(l, table).lanes, XMM_BYTES);
    Gather g = {.bytes = size, .first = vector_of(l, table)};
    const Ins *load = is_load(g.first.part[0]) ? g.first.part[0]->definition : NULL;
    Value **kept = &l->values[table].as_table;
    if (*kept && (*kept)->size >= size)
        return *kept;
    if (size > XMM_BYTES && load && load->mnemonic == X86(MOVUPS) && bytes == XMM_BYTES &&
        load->stores_before == l->lir->store_count) {
        Ins all = {.mnemonic = X86(VBROADCASTI128), .flags = LOADS, .result_size = (uint8_t)size};
        vv_lir_set_address(&all, (Address){load->in[BASE], load->in[INDEX], load->scale, load->offset},
                           bytes);
        return *kept = vv_lir_compute(l->lir, VV_BANK_VECTOR, &all);
    }
    clear(&g, 0, size);
    for (uint32_t at = 0; at < size; at += XMM_BYTES)
        take(&g, at, 0, bytes);
    Value *repeated = vv_lower_gather(l->lir, &g).part[0];
    return size > XMM_BYTES ? *kept = repeated : repeated;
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
    take(&g, lane * WORD_BYTES, SECOND_VECTOR, WORD_BYTES);
    return vv_lower_gather(lir, &g).part[0];
}

static Value *extract(Lir *lir, Parts vector, uint32_t lane_bytes, uint32_t at) {
    static const uint16_t mnemonics[] = {X86(PEXTRB), X86(PEXTRW), X86(PEXTRD), X86(PEXTRQ)};
    Value *half = vv_lower_block(lir, vector, at);
    if (at % XMM_BYTES == 0 && lane_bytes >= 4)
        return vv_lower_transfer(lir, VV_BANK_GENERAL, half, lane_bytes);
    Ins ins = vv_lir_packed_form(lir, mnemonics[lane_rank(lane_bytes)], XMM_BYTES, NULL, half,
                                 (int)(at % XMM_BYTES / lane_bytes));
    ins.result_size = (uint8_t)VV_MAX(lane_bytes, 4);
    ins.memory_size = 0;
    return vv_lir_compute(lir, VV_BANK_GENERAL, &ins);
}

static Parts repeated(const Lir *lir, Value *part, uint32_t bytes) {
    Parts all = {0};
    for (uint32_t k = 0; k < part_count(lir, bytes); k++)
        all.part[k] = part;
    return all;
}

static Parts expand(Lir *lir, Value *scalar, VvType type) {
    uint32_t bytes = vv_type_bytes(type);
    uint32_t size = part_size(lir, bytes);
    if (vv_lir_known(scalar))
        return repeated(lir, vv_lir_splat(lir, size, type.lane_bytes, vv_lir_known(scalar)->words[0]), bytes);
    if (has(lir, EVEX_FORMS) && scalar->bank == VV_BANK_GENERAL && type.lanes > 1)
        return (Parts){{vv_lower_broadcast(lir, size, type.lane_bytes, scalar)}};
    Gather g = {.bytes = VV_MIN(bytes, size), .first = in_low_lane(lir, scalar, type.lane_bytes)};
    for (uint32_t k = 0; k < g.bytes; k++)
        g.from[k] = (int16_t)(k & (type.lane_bytes - 1U));
    return repeated(lir, vv_lower_gather(lir, &g).part[0], bytes);
}

// The constant lanes come first, all at once. The others are inserted.
static Value *build_block(Lowering *l, const VvRef *lanes, uint32_t count, uint32_t lane_bytes) {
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
    uint32_t per_block = XMM_BYTES / lane_bytes;
    Value *blocks[VV_MAX_PARTS];
    uint32_t count = 0;
    for (uint32_t k = 0; k < op->arg_count; k += per_block)
        blocks[count++] = build_block(l, op->args + k, VV_MIN(op->arg_count - k, per_block), lane_bytes);
    return vv_lower_join(l->lir, blocks, count, XMM_BYTES);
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
    take(&g, (uint32_t)op->imm[0] * lane_bytes, SECOND_VECTOR, (uint32_t)op->imm[1] * lane_bytes);
    return vv_lower_gather(l->lir, &g);
}

static Parts unpack(Lowering *l, const VvOp *op) {
    Parts vector = vector_of(l, op->args[0]);
    uint32_t lane_bytes = type_of(l, op->args[0]).lane_bytes;
    uint32_t at = (uint32_t)op->imm[0] * lane_bytes;
    if (vv_bank_of(op->type) == VV_BANK_VECTOR)
        return vv_lower_slice(l->lir, vector, at, vv_type_bytes(op->type));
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
            take(&g, k * lane_bytes,
                 lane < lanes ? lane * lane_bytes : SECOND_VECTOR + (lane - lanes) * lane_bytes, lane_bytes);
    }
    return vv_lower_gather(l->lir, &g);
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
    case VV_VEC_MASK_OF_BITS:
        return (Parts){{vv_mask_as_vector(shape_of(l->lir, op->type),
                                          vv_mask_of_word(l->lir, vv_scalar_of(l, op->args[0])))}};
    case VV_VEC_BITCAST: return vector_of(l, op->args[0]);
    case VV_VEC_MASK_BITS: return (Parts){{vv_lower_mask_bits(l, op)}};
    }
    abort();
}

// One register of the result of a conversion whose lanes do not shrink, from the low lanes of `source`.
static Value *converted_part(Lir *lir, const VvOp *op, uint32_t from, uint32_t size, Value *source) {
    if (op->opcode == VV_VEC_INT_SIGNEXT || op->opcode == VV_VEC_INT_ZEROEXT)
        return vv_lower_extended_lanes(lir, size, from, op->type.lane_bytes, op->opcode == VV_VEC_INT_SIGNEXT,
                                       source);
    if (from == WORD_BYTES)
        return vv_lir_packed(lir, op->opcode == VV_VEC_INT_TO_FLOAT ? X86(VCVTQQ2PD) : X86(VCVTTPD2QQ), size,
                             NULL, source, NO_IMMEDIATE);
    // From memory the shortest form reads 8 bytes, but qemu 7.2 faults on cvtdq2pd at the end of a page.
    return vv_lir_convert(lir, op->opcode == VV_VEC_INT_TO_FLOAT ? X86(CVTDQ2PD) : X86(CVTPS2PD),
                          VV_BANK_VECTOR, size, source, register_size(size / 2),
                          size == XMM_BYTES ? 0 : size / 2);
}

static Parts widen(Lowering *l, const VvOp *op) {
    uint32_t from = type_of(l, op->args[0]).lane_bytes;
    uint32_t bytes = vv_type_bytes(op->type);
    uint32_t size = part_size(l->lir, bytes);
    uint32_t taken = size / op->type.lane_bytes * from;
    Parts result = {0};
    for (uint32_t part = 0; part < part_count(l->lir, bytes); part++) {
        Value *source = vv_lower_slice(l->lir, vector_of(l, op->args[0]), part * taken, taken).part[0];
        result.part[part] = converted_part(l->lir, op, from, size, source);
    }
    return result;
}

// `mnemonic` turns doubles into 4-byte lanes.
static Parts narrow_doubles(Lir *lir, ZydisMnemonic mnemonic, Parts vector, uint32_t lanes) {
    uint32_t size = part_size(lir, lanes * WORD_BYTES);
    uint32_t count = part_count(lir, lanes * WORD_BYTES);
    Value *pieces[VV_MAX_PARTS];
    for (uint32_t part = 0; part < count; part++)
        pieces[part] = vv_lir_convert(lir, mnemonic, VV_BANK_VECTOR, register_size(size / 2),
                                      vector.part[part], size, size);
    return vv_lower_join(lir, pieces, count, size / 2);
}

static Parts resize_integers(Lowering *l, const VvOp *op) {
    uint32_t from = type_of(l, op->args[0]).lane_bytes;
    uint32_t to = op->type.lane_bytes;
    if (to > from)
        return widen(l, op);
    Gather g = {.bytes = vv_type_bytes(op->type), .first = vector_of(l, op->args[0])};
    for (uint32_t k = 0; k < op->type.lanes; k++)
        take(&g, k * to, k * from, to);
    return vv_lower_gather(l->lir, &g);
}

Parts vv_lower_convert(Lowering *l, const VvOp *op) {
    Parts vector = vector_of(l, op->args[0]);
    switch ((VvConvertOpcode)op->opcode) {
    case VV_VEC_INT_TO_FLOAT:
    case VV_VEC_SINGLE_TO_FLOAT: return widen(l, op);
    case VV_VEC_FLOAT_TO_INT:
        return op->type.lane_bytes == WORD_BYTES
                   ? widen(l, op)
                   : narrow_doubles(l->lir, X86(CVTTPD2DQ), vector, op->type.lanes);
    case VV_VEC_FLOAT_TO_SINGLE: return narrow_doubles(l->lir, X86(CVTPD2PS), vector, op->type.lanes);
    case VV_VEC_INT_SIGNEXT:
    case VV_VEC_INT_ZEROEXT: return resize_integers(l, op);
    }
    abort();
}
