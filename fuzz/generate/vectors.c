// The statements of a loop that is vector code already.
#include "fuzz/generate/generator.h"

enum { ATTEMPTS = 24 };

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

static VvRef mask_for(Generator *g, VvType type) {
    if (vv_chance(g, 3))
        return g->supply(g, VV_INT);
    if (g->is_wide && vv_chance(g, 2))
        return vv_gen_mask(g, type, 1);
    VvRef vector = vv_gen_vector(g, type);
    // An equality also holds in the unused rest of a register.
    VvOpcode test = vv_chance(g, 2) ? VV_VEC_INT_GT : VV_VEC_INT_EQ;
    return vv_chance(g, 3) ? vector : vv_gen_op2(g, test, vector, vv_gen_vector(g, type));
}

VvRef vv_gen_vector(Generator *g, VvType type) {
    VvRef earlier = vv_chance(g, 3) ? VV_NONE : vv_gen_earlier(g, type);
    if (earlier != VV_NONE)
        return earlier;
    if (g->counter == VV_NONE || vv_chance(g, 8))
        return vv_draft_input(&g->draft, type);
    VvRef args[3];
    bool is_float = type.kind == VV_KIND_FLOAT && type.lane_bytes >= 4;
    VvOp load = vector_access(g, is_float ? VV_VEC_LOAD_F : VV_VEC_LOAD_I, type, args);
    load.type = type;
    if (vv_chance(g, 16)) {
        load.opcode = VV_VEC_MASKED_LOAD;
        args[load.arg_count++] = mask_for(g, type);
    }
    return vv_append(g->draft.b, load);
}

static VvRef move_lane(Generator *g, VvOpcode opcode, VvType type, VvRef x, VvRef y, uint32_t lane) {
    VvRef ref = vv_add_typed(g->draft.b, opcode, type, x, y, VV_NONE);
    vv_draft_op(&g->draft, ref)->imm[0] = lane;
    vv_draft_op(&g->draft, ref)->imm[1] = 1;
    return ref;
}

// Lanes taken out of some vectors and put into another, in any order: what the shuffle pass looks for.
static VvRef lane_chain(Generator *g) {
    VvType type = vv_gen_vector_type(g, VV_ANY_LANES);
    VvType from = vv_chance(g, 5) ? vv_gen_vector_type(g, type.lane_bytes) : type;
    bool is_float = type.kind == VV_KIND_FLOAT && type.lane_bytes == 8;
    VvType scalar = is_float ? VV_FLOAT : VV_INT;
    VvOpcode unpack = is_float ? VV_VEC_UNPACK_F : VV_VEC_UNPACK_I;
    VvRef sources[3]; // the third stands for a shuffle's zero lanes
    for (uint32_t k = 0; k < VV_COUNT(sources); k++)
        sources[k] = k < 2 || vv_chance(g, 8) ? vv_gen_vector(g, from) : sources[0];
    VvRef chain = vv_chance(g, 3) ? vv_gen_vector(g, type)
                                  : vv_add_typed(g->draft.b, VV_VEC_I, type, VV_NONE, VV_NONE, VV_NONE);
    const int8_t *lanes = vv_gen_lanes(g, from, type.lanes);
    uint32_t stride = 1 + 2 * vv_choose(g, 4);
    uint32_t count = vv_chance(g, 4) ? 1 + vv_choose(g, type.lanes + 2U) : type.lanes;
    for (uint32_t k = 0, at = vv_choose(g, type.lanes); k < count; k++, at = (at + stride) % type.lanes) {
        uint32_t lane = lanes[at] == VV_ZERO_LANE ? 2U * from.lanes : (uint8_t)lanes[at];
        VvRef item = vv_chance(g, 32) ? g->supply(g, scalar)
                                      : move_lane(g, unpack, scalar, sources[lane / from.lanes], VV_NONE,
                                                  lane % from.lanes);
        chain = move_lane(g, is_float ? VV_VEC_PACK_F : VV_VEC_PACK_I, type, chain, item, at);
    }
    return chain;
}

static VvRef any_vector_op(Generator *g, VvRef first) {
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        VvOpcode opcode = vv_chance(g, 10) ? VV_VEC_SHUFFLE : (VvOpcode)vv_choose(g, VV_OPCODE_COUNT);
        VvRef result = vv_op_is_vector(opcode) ? vv_gen_pure_op(g, opcode, first) : VV_NONE;
        if (result != VV_NONE)
            return result;
    }
    return first != VV_NONE ? first : vv_gen_vector(g, vv_gen_vector_type(g, VV_ANY_LANES));
}

static void store_vector(Generator *g, VvRef value) {
    VvRef args[4];
    VvOp store = vector_access(g, VV_VEC_STORE, vv_gen_type(g, value), args);
    if (vv_chance(g, 6)) {
        VvRef mask = mask_for(g, vv_gen_type(g, value));
        // A default, which the masked store replaces in some lanes.
        if (vv_chance(g, 3)) {
            args[store.arg_count++] = vv_gen_vector(g, vv_gen_type(g, value));
            vv_append(g->draft.b, store);
            store.arg_count--;
        }
        store.opcode = VV_VEC_MASKED_STORE;
        args[store.arg_count++] = mask;
        uint32_t lanes = vv_gen_type(g, value).lanes;
        if (lanes > 1 && (lanes & (lanes - 1)) == 0 && vv_chance(g, 3)) {
            store.opcode = VV_VEC_COMPRESS_STORE;
            args[2] = vv_is_vector(vv_gen_type(g, mask)) ? vv_gen_op1(g, VV_VEC_MASK_BITS, mask) : mask;
        }
    }
    args[store.arg_count++] = value;
    vv_append(g->draft.b, store);
}

static VvRef crowd_vectors(Generator *g) {
    enum { MOST = 36 }; // a few more than there are registers
    VvRef values[MOST];
    uint32_t count = g->is_wide ? MOST : MOST - 16;
    VvType type = vv_gen_vector_type(g, VV_ANY_LANES);
    VvRef total = vv_gen_vector(g, type);
    for (uint32_t k = 0; k < count; k++)
        total = values[k] = vv_gen_op2(g, VV_VEC_INT_ADD, total, vv_gen_vector(g, type));
    VvRef result = any_vector_op(g, total);
    for (uint32_t k = 0; k < count; k++)
        total = vv_gen_op2(g, vv_chance(g, 4) ? VV_VEC_INT_MUL : VV_VEC_INT_SUB, total, values[k]);
    store_vector(g, total);
    return result;
}

void vv_gen_vector_statement(Generator *g) {
    VvRef value = VV_NONE;
    if (g->is_wide && vv_chance(g, 2))
        value = vv_gen_fused(g, vv_gen_vector_type(g, VV_ANY_LANES));
    else if (vv_chance(g, 5))
        value = lane_chain(g);
    else
        value = vv_chance(g, 16) ? crowd_vectors(g) : any_vector_op(g, VV_NONE);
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
