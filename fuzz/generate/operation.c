/* One random operation, made from its row in the table. The fuzzer and the tests of the back end share this,
 * and differ only in where operands come from.
 *
 * The row's letters give the operands. The result's type and the literals are guessed until the verifier
 * accepts them, so a new row needs nothing here. */
#include "fuzz/generate/generator.h"

#include "ir/verify.h"
#include "text/vocabulary.h"

// The rarest valid form, that of an operation that regroups lanes, is about one guess in twelve.
enum { GUESSES = 64 };
// Most x86 shuffles work within blocks of this many bytes.
enum { BLOCK_BYTES = 16 };

static uint32_t any_lane_size(Generator *g) {
    return 1U << vv_choose(g, 4);
}

VvType vv_gen_vector_type(Generator *g, uint32_t lane_sizes) {
    static const uint32_t widths[] = {16, 16, 16, 32, 32, 32, 32, 8, 4};
    static const uint32_t wide_widths[] = {16, 32, 32, 64, 64, 64, 64, 64, 8};
    uint32_t size = any_lane_size(g);
    while (!(size & lane_sizes))
        size = size == 8 ? 1 : size * 2;
    uint32_t lanes = (g->is_wide ? VV_CHOOSE(g, wide_widths) : VV_CHOOSE(g, widths)) / size;
    if (lanes == 0 || vv_chance(g, 8))
        lanes = 1 + vv_choose(g, VV_MAX_VECTOR_BYTES / (g->is_wide ? 1U : 2U) / size);
    return vv_vector_type(size >= 4 && vv_chance(g, 2) ? VV_KIND_FLOAT : VV_KIND_INT, size, lanes);
}

// Lane numbers seldom match one instruction by chance, so most follow one of these patterns.
typedef enum Pattern { REVERSED, STRIDED, SWAPPED, RUNS, BLENDED, INTERLEAVED, ALIGNED, ARBITRARY } Pattern;

const int8_t *vv_gen_lanes(Generator *g, VvType from, uint32_t count) {
    int8_t *lanes = VV_NEW(g->draft.b.arena, int8_t, count);
    Pattern pattern = (Pattern)vv_choose(g, ARBITRARY + 1);
    uint32_t sources = vv_chance(g, 3) ? from.lanes : 2U * from.lanes;
    uint32_t block = BLOCK_BYTES / from.lane_bytes;
    uint32_t run = 1U << vv_choose(g, 5); // this many neighbours move together
    uint32_t start = vv_chance(g, 3) ? 0 : vv_choose(g, sources);
    uint32_t stride = vv_choose(g, 6) - 1;
    bool blocks_agree = vv_chance(g, 3);
    bool has_zeros = vv_chance(g, 6);
    for (uint32_t k = 0, drawn = 0; k < count; k++) {
        if (k % run == 0)
            drawn = vv_choose(g, VV_MAX(64, sources));
        uint32_t shifted = k + start % block;
        uint32_t lane = 0;
        switch (pattern) {
        case REVERSED: lane = from.lanes - 1 - k % from.lanes; break;
        case STRIDED: lane = start + k * stride; break;
        case SWAPPED: lane = k ^ start; break;
        case RUNS: lane = drawn * run + k % run; break;
        case BLENDED: lane = k + drawn % 2 * from.lanes; break;
        // Runs from each source in turn, from the start of half a block: 0 1 8 9 2 3 10 11.
        case INTERLEAVED:
            lane = start - start % (block / 2) + k / (2 * run) * run + k % run + k / run % 2 * from.lanes;
            break;
        // The end of the first source's block, and then the start of the second's.
        case ALIGNED: lane = shifted % block + shifted / block * from.lanes; break;
        case ARBITRARY: lane = vv_choose(g, sources); break;
        }
        bool is_zero = has_zeros && (pattern == ALIGNED ? shifted >= block : drawn % 4 == 0);
        if (blocks_agree && k >= block) {
            is_zero = lanes[k - block] == VV_ZERO_LANE;
            lane = (uint32_t)lanes[k - block] + block;
        }
        lanes[k] = (int8_t)(is_zero ? VV_ZERO_LANE : (int)(lane % sources));
    }
    return lanes;
}

static VvType scalar_for_lanes(Generator *g, uint32_t lane_bytes) {
    return lane_bytes == 8 && vv_chance(g, 2) ? VV_FLOAT : VV_INT;
}

// `scalar` is the type of every operand that may be either kind of scalar.
static VvType operand_type(Generator *g, VvOpcode opcode, char letter, VvType shape, VvType scalar) {
    switch (letter) {
    case 'f': return VV_FLOAT;
    case 's': return scalar;
    case 'v': return shape;
    case '*': return scalar_for_lanes(g, shape.lane_bytes);
    case 'a':
        if (vv_op_class(opcode) == VV_CLASS_LANEWISE || vv_op_has(opcode, VV_MASKED))
            return vv_chance(g, 2) ? shape : VV_INT;
        return vv_chance(g, 2) ? vv_gen_vector_type(g, shape.lane_bytes)
                               : scalar_for_lanes(g, shape.lane_bytes);
    default: return VV_INT;
    }
}

// Now and then another operation comes between it and its guard, and spoils the processor's flags.
static VvRef checked_operation(Generator *g) {
    VvRef x = g->supply(g, VV_INT);
    VvRef y = g->supply(g, VV_INT);
    VvRef ref = vv_gen_op2(g, vv_gen_similar_opcode(g, VV_INT_ADD_OVF), x, y);
    if (vv_chance(g, 3))
        vv_gen_op2(g, VV_INT_XOR, ref, x);
    return ref;
}

// Adds the operands that op->args does not have yet.
static void add_operands(Generator *g, VvOp *op, VvType shape, VvRef first) {
    VvType scalar = scalar_for_lanes(g, 8);
    const char *letter = vv_op_table[op->opcode].operands + op->arg_count;
    for (; *letter && !strchr("#L", *letter); letter++)
        for (uint32_t k = 0; k < (*letter == '*' ? shape.lanes : 1); k++) {
            VvType type = operand_type(g, op->opcode, *letter, shape, scalar);
            if (op->arg_count == 0 && first != VV_NONE && vv_types_match(vv_gen_type(g, first), type))
                op->args[op->arg_count++] = first;
            else
                op->args[op->arg_count++] = *letter == 'o' ? checked_operation(g) : g->supply(g, type);
        }
}

// The scales and offsets include those that x86 can fold into an address, and their neighbours.
static void choose_scale(Generator *g, VvOp *op) {
    static const int64_t scales[] = {1, 2, 4, 8, 0, 3, 12, 16, -1, -8, 7};
    static const int64_t offsets[] = {0, 0, 16, -200, INT32_MAX - 8, INT64_C(1) << 40};
    op->imm[0] = VV_CHOOSE(g, scales);
    op->imm[1] = VV_CHOOSE(g, offsets);
}

static void guess_descr(Generator *g, VvOp *op) {
    static const VvDescr field = {
        .kind = VV_DESCR_FIELD, .element = 'S', .size = 8, .offset = 24, .name = "f"};
    VvAddressing addressing = vv_op_table[op->opcode].addressing;
    uint32_t size = any_lane_size(g);
    bool is_signed = vv_chance(g, 2);
    const VvDescr *array = vv_array_descr(is_signed ? 'S' : 'U', size);
    op->descr = addressing == VV_AT_FIELD || addressing == VV_AT_GC_FIELD ? &field : array;
    if (addressing == VV_AT_SCALED && !vv_op_is_vector(op->opcode))
        op->imm[2] = is_signed ? -(int64_t)size : size;
}

static VvType guess_vector(Generator *g, VvOpcode opcode, VvType shape) {
    VvOpClass class = vv_op_class(opcode);
    if (class == VV_CLASS_LANEWISE || class == VV_CLASS_LOAD)
        return shape;
    if (class == VV_CLASS_MOVE && opcode != VV_VEC_BITCAST)
        return vv_chance(g, 3) ? vv_gen_vector_type(g, shape.lane_bytes) : shape;
    uint32_t size = any_lane_size(g);
    const uint32_t counts[] = {shape.lanes, vv_type_bytes(shape) / size, 1 + vv_choose(g, shape.lanes)};
    uint32_t count = VV_CHOOSE(g, counts);
    return vv_vector_type(VV_KIND_INT, size, VV_MIN(VV_MAX(count, 1), VV_MAX_VECTOR_BYTES / size));
}

// Two literals are a first lane and a count of lanes, and one is a size in bytes.
static void guess_result_and_literals(Generator *g, VvOp *op, VvType shape) {
    const VvOpInfo *info = &vv_op_table[op->opcode];
    op->type = info->result == 'v' ? guess_vector(g, op->opcode, shape) : vv_scalar_type(info->result);
    if (vv_op_is_access(op->opcode)) {
        guess_descr(g, op);
    } else if (strstr(info->operands, "##")) {
        uint32_t lanes = info->result == 'v' ? op->type.lanes : shape.lanes;
        op->imm[0] = vv_choose(g, lanes);
        op->imm[1] = vv_chance(g, 3) ? 1 : 1 + vv_choose(g, lanes - (uint32_t)op->imm[0]);
    } else if (strchr(info->operands, '#')) {
        op->imm[0] = vv_is_vector(op->type) ? op->type.lane_bytes : any_lane_size(g);
    } else if (strchr(info->operands, 'L')) {
        op->lanes = vv_gen_lanes(g, shape, op->type.lanes);
    }
    if (info->result == '?' && (op->imm[1] > 1 || vv_chance(g, 8)))
        op->type = vv_vector_type(shape.kind, shape.lane_bytes, (uint32_t)op->imm[1]);
    else if (info->result == '?')
        op->type = scalar_for_lanes(g, shape.lane_bytes);
}

bool vv_can_generate(VvOpcode opcode) {
    VvOpClass class = vv_op_class(opcode);
    return class != VV_CLASS_LEAF && class != VV_CLASS_OPAQUE && class != VV_CLASS_JUMP &&
           class != VV_CLASS_FACT;
}

VvRef vv_gen_operation(Generator *g, VvOpcode opcode, VvType shape, VvRef first) {
    const VvOpInfo *info = &vv_op_table[opcode];
    if (!vv_can_generate(opcode) || (vv_op_is_vector(opcode) && !(info->lane_sizes & shape.lane_bytes)))
        return VV_NONE;
    VvRef args[VV_MAX_VECTOR_BYTES];
    VvOp op = {.opcode = opcode, .args = args};
    if (info->addressing == VV_AT_SCALED)
        choose_scale(g, &op);
    vv_set_gc_offset(&op);
    if (info->addressing != VV_AT_NOTHING)
        g->place(g, &op, shape);
    add_operands(g, &op, shape, first);
    VvRef ref = vv_append(g->draft.b, op);
    for (uint32_t guess = 0; guess < GUESSES; guess++) {
        guess_result_and_literals(g, vv_draft_op(&g->draft, ref), shape);
        if (!vv_verify_op(g->draft.b.trace, ref))
            return ref;
    }
    g->draft.b.trace->ops.count--;
    return VV_NONE;
}
