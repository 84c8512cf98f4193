#include "oracle/equiv/places.h"

#include "ir/access.h"

enum { MOST_LANES = 256 };

bool *vv_choose_loads(VvArena *arena, const VvTrace *pool, VvArrival arrival, uint32_t arrived_count,
                      uint32_t *lanes) {
    bool *is_needed = VV_NEW(arena, bool, pool->ops.count + 1);
    for (VvRef input = 0; input < arrived_count; input++)
        if (arrival.inputs[input] != VV_NONE)
            is_needed[arrival.inputs[input]] = true;
    for (const VvGuardCondition *c = arrival.conditions; c; c = c->earlier)
        is_needed[c->value] = true;
    for (VvRef ref = pool->ops.count; ref-- > 0;)
        for (uint32_t k = 0; is_needed[ref] && k < vv_op(pool, ref)->arg_count; k++)
            is_needed[vv_op(pool, ref)->args[k]] = true;
    *lanes = 0;
    for (VvRef ref = 0; ref < pool->ops.count; ref++) {
        const VvOp *op = vv_op(pool, ref);
        is_needed[ref] &=
            vv_op_class(op->opcode) == VV_CLASS_LOAD && *lanes + vv_lane_count(op->type) <= MOST_LANES;
        *lanes += is_needed[ref] ? vv_lane_count(op->type) : 0;
    }
    return is_needed;
}

static VvRef extended(VvBuilder b, VvRef bits, uint32_t bytes, bool is_signed) {
    if (bytes == 8)
        return bits;
    if (!is_signed)
        return vv_add2(b, VV_INT_AND, bits, vv_add_int(b, (INT64_C(1) << 8 * bytes) - 1));
    VvRef value = vv_add1(b, VV_INT_SIGNEXT, bits);
    vv_op(b.trace, value)->imm[0] = bytes;
    return value;
}

static VvRef claim_scalar(VvBuilder b, const VvTrace *pool, const VvOp *load, const VvRef *map, VvRef lane) {
    VvAccess access = vv_access_of(pool, load);
    VvRef place = vv_add_copy(b, load, map);
    vv_add3(b, VV_ASSUME_HOLDS, vv_add_int(b, 1), place, lane);
    return load->type.kind == VV_KIND_FLOAT ? vv_add1(b, VV_BITS_TO_FLOAT, lane)
                                            : extended(b, lane, access.bytes, access.is_signed);
}

static VvRef claim_vector(VvBuilder b, const VvTrace *pool, const VvOp *load, const VvRef *map,
                          VvRef first_lane) {
    VvAccess access = vv_access_of(pool, load);
    VvRef lanes[VV_MAX_VECTOR_BYTES];
    uint32_t bytes = load->type.lane_bytes;
    for (uint32_t k = 0; k < load->type.lanes; k++) {
        VvRef place = vv_add2(b, VV_GC_LOAD_INDEXED_I, map[access.base], map[access.index]);
        int64_t *form = vv_op(b.trace, place)->imm;
        form[0] = access.scale;
        form[1] = (int64_t)((uint64_t)access.offset + (uint64_t)k * bytes);
        form[2] = bytes;
        vv_add3(b, VV_ASSUME_HOLDS, vv_add_int(b, 1), place, first_lane + k);
        lanes[k] = extended(b, first_lane + k, bytes, load->descr->element == 'S');
    }
    return vv_append(b, (VvOp){VV_VEC_BUILD, load->type, .arg_count = load->type.lanes, .args = lanes});
}

VvRef *vv_map_with_loads(VvBuilder witness, const VvTrace *pool, const VvRef *inputs, const bool *is_chosen,
                         VvRef first_lane) {
    VvRef *map = vv_empty_map(witness.arena, pool);
    for (VvRef ref = 0; ref < pool->ops.count; ref++) {
        const VvOp *op = vv_op(pool, ref);
        if (ref < pool->input_count)
            map[ref] = inputs[ref];
        else if (is_chosen[ref] && vv_has_operands(op, map))
            map[ref] =
                (vv_is_vector(op->type) ? claim_vector : claim_scalar)(witness, pool, op, map, first_lane);
        else
            vv_map_operation(witness, pool, ref, map);
        first_lane += is_chosen[ref] ? vv_lane_count(op->type) : 0;
    }
    return map;
}
