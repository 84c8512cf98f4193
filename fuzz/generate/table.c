// Operations made from their rows in the table: operands, literals and a result type are guessed, and the
// verifier says which guess is valid. Loops that are vector code already are made of these.
#include "fuzz/generate/generator.h"

#include "ir/verify.h"

#include <assert.h>

enum { GUESSES = 24 };

VvType vv_gen_vector_type(Generator *g, uint32_t lane_sizes) {
    static const uint32_t widths[] = {16, 16, 16, 32, 32, 32, 8, 4};
    uint32_t size = 1U << vv_choose(g, 4);
    while (!(size & lane_sizes))
        size = size == 8 ? 1 : size * 2;
    uint32_t lanes = VV_CHOOSE(g, widths) / size;
    if (lanes == 0 || vv_chance(g, 16))
        lanes = 1 + vv_choose(g, VV_MAX_VECTOR_BYTES / size);
    return vv_vector_type(size >= 4 && vv_chance(g, 2) ? VV_KIND_FLOAT : VV_KIND_INT, size, lanes);
}

static VvOp vector_access(Generator *g, VvOpcode opcode, VvType type, VvRef *args) {
    GenArray *array = &g->arrays[vv_choose(g, GEN_ARRAYS)];
    if (array->base == VV_NONE)
        array->base = vv_draft_input(&g->draft, VV_INT);
    args[0] = array->base;
    args[1] = g->counter;
    VvOp op = {.opcode = opcode, .args = args, .arg_count = 2};
    op.descr =
        vv_array_descr(type.kind == VV_KIND_FLOAT && type.lane_bytes == 8 ? 'F' : 'S', type.lane_bytes);
    op.imm[0] = vv_chance(g, 3) ? type.lane_bytes : vv_type_bytes(type);
    op.imm[1] = vv_chance(g, 4) ? (int64_t)vv_choose(g, 64) - 16 : 0;
    return op;
}

VvRef vv_gen_vector(Generator *g, VvType type) {
    VvRef earlier = vv_chance(g, 3) ? VV_NONE : vv_gen_earlier(g, type);
    if (earlier != VV_NONE)
        return earlier;
    if (g->counter == VV_NONE || vv_chance(g, 8))
        return vv_draft_input(&g->draft, type);
    VvRef args[2];
    bool is_float = type.kind == VV_KIND_FLOAT && type.lane_bytes >= 4;
    VvOp load = vector_access(g, is_float ? VV_VEC_LOAD_F : VV_VEC_LOAD_I, type, args);
    load.type = type;
    return vv_append(g->draft.b, load);
}

static VvRef scalar(Generator *g, bool is_float) {
    VvRef earlier = vv_chance(g, 2) ? vv_gen_earlier(g, is_float ? VV_FLOAT : VV_INT) : VV_NONE;
    if (earlier != VV_NONE)
        return earlier;
    return vv_chance(g, 2) ? vv_gen_constant(g, is_float) : vv_gen_invariant(g, is_float);
}

static VvRef operand(Generator *g, char letter, VvType shape, VvRef wanted) {
    bool is_vector = letter == 'v' || (letter == 'a' && vv_chance(g, 2));
    VvType type = is_vector ? shape : letter == 'f' ? VV_FLOAT : VV_INT;
    if (wanted != VV_NONE && vv_types_match(vv_gen_type(g, wanted), type))
        return wanted;
    return is_vector ? vv_gen_vector(g, shape) : scalar(g, letter == 'f');
}

// Lane numbers in the patterns that have instructions of their own, or in none.
static const int8_t *choose_lanes(Generator *g, uint32_t count, uint32_t from) {
    assert(from > 0);
    int8_t *lanes = VV_NEW(g->draft.b.arena, int8_t, count);
    uint32_t pattern = vv_choose(g, 10);
    uint32_t start = vv_choose(g, 2 * from);
    uint32_t sources = vv_chance(g, 3) ? from : 2 * from;
    for (uint32_t k = 0; k < count; k++) {
        const uint32_t patterns[] = {from - 1 - k % from,
                                     k + start,
                                     start,
                                     k / 2 + k % 2 * from + (start & 1) * from / 2,
                                     2 * k + start % 2,
                                     k ^ start,
                                     k + from * (start >> k % 4 & 1)};
        uint32_t lane = pattern < VV_COUNT(patterns) ? patterns[pattern] : vv_choose(g, 2 * from);
        lanes[k] = (int8_t)(pattern == 9 && vv_chance(g, 3) ? VV_ZERO_LANE : (int)(lane % sources));
    }
    return lanes;
}

static VvType guess_result(Generator *g, const VvOp *op, VvType shape, bool like_operand) {
    uint32_t size = 1U << vv_choose(g, 4);
    uint32_t lanes = vv_chance(g, 2) ? vv_type_bytes(shape) / size : shape.lanes;
    lanes = lanes * size > VV_MAX_VECTOR_BYTES ? VV_MAX_VECTOR_BYTES / size : lanes;
    switch (vv_op_table[op->opcode].result) {
    case 'i': return VV_INT;
    case 'f': return VV_FLOAT;
    case 'p': return VV_REF;
    case '?':
        return op->imm[1] > 1 ? vv_vector_type(shape.kind, shape.lane_bytes, (uint32_t)op->imm[1])
               : op->opcode == VV_VEC_UNPACK_F ? VV_FLOAT
                                               : VV_INT;
    default: break;
    }
    if (like_operand)
        return shape;
    if (vv_op_class(op->opcode) == VV_CLASS_MOVE && op->opcode != VV_VEC_BITCAST)
        return vv_gen_vector_type(g, shape.lane_bytes);
    return vv_vector_type(VV_KIND_INT, size, lanes ? lanes : 1);
}

static void guess_rest(Generator *g, VvOp *op, VvType shape) {
    const VvOpInfo *info = &vv_op_table[op->opcode];
    const char *literals = strchr(info->operands, '#');
    if (literals && literals[1] == '#') {
        op->imm[0] = vv_choose(g, shape.lanes);
        op->imm[1] = vv_chance(g, 2) ? 1 : 1 + vv_choose(g, shape.lanes - (uint32_t)op->imm[0]);
    }
    bool like_operand = info->class == VV_CLASS_LANEWISE ||
                        (info->class == VV_CLASS_MOVE && op->opcode != VV_VEC_BITCAST && !vv_chance(g, 4));
    op->type = guess_result(g, op, shape, like_operand);
    if (literals && literals[1] != '#')
        op->imm[0] = vv_is_vector(op->type) ? op->type.lane_bytes : 1 << vv_choose(g, 3);
    if (strchr(info->operands, 'L'))
        op->lanes = choose_lanes(g, op->type.lanes, shape.lanes);
}

VvRef vv_gen_table_op(Generator *g, VvOpcode opcode, VvRef first) {
    const VvOpInfo *info = &vv_op_table[opcode];
    if (!vv_op_is_pure(opcode) || info->class == VV_CLASS_LEAF)
        return VV_NONE;
    VvType shape = first == VV_NONE ? VV_VOID : vv_gen_type(g, first);
    if (vv_op_is_vector(opcode) && !(vv_is_vector(shape) && shape.lane_bytes & info->lane_sizes))
        shape = vv_gen_vector_type(g, info->lane_sizes);
    VvRef args[VV_MAX_VECTOR_BYTES];
    uint32_t count = 0;
    for (const char *letter = info->operands; *letter && !strchr("#L", *letter); letter++)
        for (uint32_t k = 0; k < (*letter == '*' ? shape.lanes : 1); k++, count++)
            args[count] = operand(g, *letter, shape, count == 0 ? first : VV_NONE);
    VvRef ref = vv_append(g->draft.b, (VvOp){.opcode = opcode, .arg_count = count, .args = args});
    for (uint32_t guess = 0; guess < GUESSES; guess++) {
        guess_rest(g, vv_draft_op(&g->draft, ref), shape);
        if (!vv_verify_op(g->draft.b.trace, ref))
            return ref;
    }
    g->draft.b.trace->ops.count--;
    return VV_NONE;
}

static VvRef move_lane(Generator *g, VvOpcode opcode, VvType type, VvRef x, VvRef y, uint32_t lane) {
    VvRef ref = vv_add_typed(g->draft.b, opcode, type, x, y, VV_NONE);
    vv_draft_op(&g->draft, ref)->imm[0] = lane;
    vv_draft_op(&g->draft, ref)->imm[1] = 1;
    return ref;
}

// Lanes taken out of some vectors and put into another, in any order: what the shuffle pass looks for.
static VvRef lane_chain(Generator *g) {
    VvType type = vv_gen_vector_type(g, 15);
    VvType from = vv_chance(g, 5) ? vv_gen_vector_type(g, type.lane_bytes) : type;
    bool is_float = type.kind == VV_KIND_FLOAT && type.lane_bytes == 8;
    VvRef sources[3];
    for (uint32_t k = 0; k < VV_COUNT(sources); k++)
        sources[k] = k < 2 || vv_chance(g, 8) ? vv_gen_vector(g, from) : sources[0];
    VvRef chain = vv_chance(g, 3) ? vv_gen_vector(g, type)
                                  : vv_add_typed(g->draft.b, VV_VEC_I, type, VV_NONE, VV_NONE, VV_NONE);
    const int8_t *lanes = choose_lanes(g, type.lanes, from.lanes);
    uint32_t stride = 1 + 2 * vv_choose(g, 4);
    uint32_t count = vv_chance(g, 4) ? 1 + vv_choose(g, type.lanes + 2U) : type.lanes;
    for (uint32_t k = 0, at = vv_choose(g, type.lanes); k < count; k++, at = (at + stride) % type.lanes) {
        uint32_t lane = lanes[at] == VV_ZERO_LANE ? 2U * from.lanes : (uint8_t)lanes[at];
        VvRef item = vv_chance(g, 32) ? scalar(g, is_float)
                                      : move_lane(g, is_float ? VV_VEC_UNPACK_F : VV_VEC_UNPACK_I,
                                                  is_float ? VV_FLOAT : VV_INT, sources[lane / from.lanes],
                                                  VV_NONE, lane % from.lanes);
        chain = move_lane(g, is_float ? VV_VEC_PACK_F : VV_VEC_PACK_I, type, chain, item, at);
    }
    return chain;
}

static VvRef any_vector_op(Generator *g, VvRef first) {
    for (int attempt = 0; attempt < GUESSES; attempt++) {
        VvOpcode opcode = vv_chance(g, 10) ? VV_VEC_SHUFFLE : (VvOpcode)vv_choose(g, VV_OPCODE_COUNT);
        VvRef result = vv_op_is_vector(opcode) ? vv_gen_table_op(g, opcode, first) : VV_NONE;
        if (result != VV_NONE)
            return result;
    }
    return first != VV_NONE ? first : vv_gen_vector(g, vv_gen_vector_type(g, 15));
}

static void store_vector(Generator *g, VvRef value) {
    VvRef args[3] = {[2] = value};
    VvOp store = vector_access(g, VV_VEC_STORE, vv_gen_type(g, value), args);
    store.arg_count = 3;
    vv_append(g->draft.b, store);
}

static VvRef crowd_vectors(Generator *g) {
    enum { COUNT = 20 };
    VvRef values[COUNT];
    VvType type = vv_gen_vector_type(g, 15);
    VvRef total = vv_gen_vector(g, type);
    for (uint32_t k = 0; k < COUNT; k++)
        total = values[k] = vv_gen_op2(g, VV_VEC_INT_ADD, total, vv_gen_vector(g, type));
    VvRef result = any_vector_op(g, total);
    for (uint32_t k = 0; k < COUNT; k++)
        total = vv_gen_op2(g, vv_chance(g, 4) ? VV_VEC_INT_MUL : VV_VEC_INT_SUB, total, values[k]);
    store_vector(g, total);
    return result;
}

void vv_gen_vector_statement(Generator *g) {
    VvRef value = vv_chance(g, 5)    ? lane_chain(g)
                  : vv_chance(g, 16) ? crowd_vectors(g)
                                     : any_vector_op(g, VV_NONE);
    while (vv_chance(g, 3))
        value = any_vector_op(g, value);
    VvType type = vv_gen_type(g, value);
    *VV_PUSH(g->draft.b.arena, g->data) = value;
    if (!vv_is_vector(type)) {
        vv_gen_field_store(g, value);
    } else if (vv_chance(g, 8)) {
        vv_gen_guard(g, vv_chance(g, 3) ? VV_VEC_GUARD_FALSE : VV_VEC_GUARD_TRUE, value, VV_NONE);
    } else if (vv_chance(g, 6)) {
        VvRef total = vv_draft_input(&g->draft, type);
        VvRef sum = vv_gen_op2(g, VV_VEC_INT_ADD, total, value);
        vv_draft_carry(&g->draft, total, sum);
        store_vector(g, sum);
    } else {
        store_vector(g, value);
    }
}
