#include "unroll/travel.h"

// The rest of its register may hold anything. As the bits of a double it would have to be cleared.
#define ONE_LANE vv_vector_type(VV_KIND_INT, 4, 1)

// The bytes that the operation extends; 0 if it is no extension.
static uint32_t extended_bytes(const VvTrace *trace, const VvOp *op) {
    int64_t mask = 0;
    if (op->opcode == VV_INT_SIGNEXT)
        return (uint32_t)op->imm[0];
    for (uint32_t bytes = 1; op->opcode == VV_INT_AND && bytes <= 4; bytes *= 2)
        if (vv_known_const(trace, op->args[1], &mask) && mask == (INT64_C(1) << 8 * bytes) - 1)
            return bytes;
    return 0;
}

VvTravel vv_travel_of_input(const VvLoopStudy *study, VvRef input) {
    const VvTrace *tree = study->tree;
    VvTravel plain = {VV_AS_IT_IS, vv_op(tree, input)->type, 0, false};
    if (study->has_bridges || study->notes[input].is_affine)
        return plain;
    const VvOp *next = vv_op(tree, vv_jump_of(tree)->edge->args[input]);
    if (next->opcode == VV_FLOAT_TO_SINGLE)
        return (VvTravel){.form = VV_AS_SINGLE_BITS, .type = ONE_LANE};
    if (next->opcode == VV_SINGLE_TO_FLOAT && vv_op(tree, next->args[0])->opcode == VV_FLOAT_TO_SINGLE)
        return (VvTravel){.form = VV_AS_SINGLE, .type = ONE_LANE};
    uint32_t bytes = extended_bytes(tree, next);
    if (bytes == 0 || bytes > 4)
        return plain;
    // A counter that wraps is needed whole, as an index.
    const VvLinear *form = &study->forms[next->args[0]];
    bool counts = form->count == 1 && vv_linear_factor(form, input) == 1;
    return counts ? plain : (VvTravel){VV_AS_LOW_HALF, VV_INT, bytes, next->opcode == VV_INT_SIGNEXT};
}

VvTravel vv_travel_of_store(const VvLoopStudy *study, VvRef store) {
    VvAccess access = vv_access_of(study->tree, vv_op(study->tree, store));
    const VvOp *value = vv_op(study->tree, access.value);
    if (value->opcode == VV_FLOAT_TO_SINGLE)
        return (VvTravel){.form = VV_AS_SINGLE_BITS, .type = ONE_LANE};
    return access.bytes <= 4 ? (VvTravel){VV_AS_LOW_HALF, VV_INT, access.bytes, false}
                             : (VvTravel){.form = VV_AS_IT_IS, .type = value->type};
}

static VvRef apply(VvNumbering *out, VvOpcode opcode, VvRef value) {
    return vv_number2(out, opcode, value, VV_NONE);
}

static VvRef lane_of(VvNumbering *out, VvRef vector) {
    VvOp unpack = vv_unpack_op(VV_INT, &vector, 0);
    return vv_number(out, &unpack);
}

// The upper half is cleared because an instruction on 32 bits does that for nothing.
VvRef vv_depart(VvNumbering *out, VvTravel travel, VvRef value) {
    const VvOp *op = vv_op(out->b.trace, value);
    switch (travel.form) {
    case VV_AS_IT_IS: break;
    case VV_AS_LOW_HALF:
        return vv_number_extend(out, extended_bytes(out->b.trace, op) >= travel.bytes ? op->args[0] : value,
                                4, false);
    case VV_AS_SINGLE:
        return vv_splat(out, travel.type,
                        op->opcode == VV_SINGLE_TO_FLOAT ? op->args[0]
                                                         : apply(out, VV_FLOAT_TO_SINGLE, value));
    case VV_AS_SINGLE_BITS: return vv_splat(out, travel.type, value);
    }
    return value;
}

VvRef vv_arrive(VvNumbering *out, VvTravel travel, VvRef travelling) {
    switch (travel.form) {
    case VV_AS_IT_IS: break;
    case VV_AS_LOW_HALF: return vv_number_extend(out, travelling, travel.bytes, travel.is_signed);
    case VV_AS_SINGLE: return apply(out, VV_SINGLE_TO_FLOAT, lane_of(out, travelling));
    case VV_AS_SINGLE_BITS: return lane_of(out, travelling);
    }
    return travelling;
}

VvRef vv_write_survives(VvNumbering *out, VvTravel travel, VvRef value) {
    if (travel.form == VV_AS_IT_IS)
        return VV_NONE;
    VvRef back = vv_arrive(out, travel, vv_depart(out, travel, value));
    if (travel.form != VV_AS_SINGLE)
        return vv_number2(out, VV_INT_EQ, back, value);
    back = apply(out, VV_FLOAT_TO_BITS, back);
    return vv_number2(out, VV_INT_EQ, back, apply(out, VV_FLOAT_TO_BITS, value));
}
