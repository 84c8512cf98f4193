/* Ways around the vector instructions that x86 lacks, written in the IR, where the proof sees them. The
 * vectorizer asks for an idiom's expansion as it goes. Conversions that are left at the end are done lane by
 * lane. */
#include "x86/x86.h"

// The bits of some doubles. The last bit of 2^52 is worth 1, so adding an integer to its bits adds it to its
// value.
#define TWO_TO_52 INT64_C(0x4330000000000000)
#define SIGNED_BIAS (TWO_TO_52 + (INT64_C(1) << 51)) // 2^52 + 2^51, which takes a negative integer too
#define UPPER_BIAS INT64_C(0x4530000080000000)       // 2^84 + 2^63, whose last bit is worth 2^32
#define BOTH_BIASES INT64_C(0x4530000080100000)      // 2^84 + 2^63 + 2^52

static VvRef with_bits(VvNumbering *out, VvOpcode opcode, VvRef x, int64_t bits) {
    VvType type = vv_number_type(out, x);
    VvRef constant = vv_splat_int(out, type, bits);
    type.kind = opcode == VV_VEC_FLOAT_SUB ? VV_KIND_FLOAT : VV_KIND_INT;
    return vv_number_typed(out, opcode, type, x, constant, VV_NONE);
}

// Lanes compare only as signed. Without a sign, x >= y is max(x, y) == x.
static VvRef is_maximum(VvNumbering *out, const VvRef *in) {
    return vv_number2(out, VV_VEC_INT_EQ, vv_number2(out, VV_VEC_UINT_MAX, in[0], in[1]), in[0]);
}

// There is no maximum of 64-bit lanes, but flipping the sign bits turns the unsigned order into the signed.
static VvRef is_below(VvNumbering *out, const VvRef *in) {
    VvRef sign = vv_splat_int(out, vv_number_type(out, in[0]), INT64_MIN);
    VvRef flipped = vv_number2(out, VV_VEC_INT_ADD, in[1], sign);
    return vv_number2(out, VV_VEC_INT_GT, flipped, vv_number2(out, VV_VEC_INT_ADD, in[0], sign));
}

// `pavg` rounds up, which is one too many for an odd sum.
static VvRef low_average(VvNumbering *out, const VvRef *in) {
    VvRef is_odd = with_bits(out, VV_VEC_INT_AND, vv_number2(out, VV_VEC_INT_XOR, in[0], in[1]), 1);
    return vv_number2(out, VV_VEC_INT_SUB, vv_number2(out, VV_VEC_UINT_AVERAGE, in[0], in[1]), is_odd);
}

// The integer goes into the fraction of a double.
static VvRef convert_small(VvNumbering *out, const VvRef *in) {
    return with_bits(out, VV_VEC_FLOAT_SUB, with_bits(out, VV_VEC_INT_ADD, in[0], SIGNED_BIAS), SIGNED_BIAS);
}

// Each half goes into a double of its own, and only their final sum rounds.
static VvRef convert_halves(VvNumbering *out, const VvRef *in) {
    VvRef low = with_bits(out, VV_VEC_INT_ADD, with_bits(out, VV_VEC_INT_AND, in[0], UINT32_MAX), TWO_TO_52);
    VvRef high =
        with_bits(out, VV_VEC_INT_XOR, vv_number_with(out, VV_VEC_UINT_RSHIFT, in[0], 32), UPPER_BIAS);
    return vv_number2(out, VV_VEC_FLOAT_ADD, with_bits(out, VV_VEC_FLOAT_SUB, high, BOTH_BIASES), low);
}

static VvRef is_above_it(VvNumbering *out, const VvRef *in) {
    return vv_number2(out, VV_VEC_UINT_GT, in[1], in[0]);
}

VvExpansion vv_x86_expansion_of(VvIsa isa, VvIdiom idiom, uint32_t lane_bytes) {
    switch (idiom) {
    case VV_IDIOM_BELOW:
        if (vv_is_legal(vv_x86_target(isa), VV_VEC_UINT_GT, lane_bytes))
            return (VvExpansion){.write = is_above_it};
        return (VvExpansion){lane_bytes < 8 ? is_maximum : is_below, .is_inverted = lane_bytes < 8};
    case VV_IDIOM_LOW_AVERAGE: return (VvExpansion){.write = lane_bytes <= 2 ? low_average : NULL};
    case VV_IDIOM_TO_FLOAT: return (VvExpansion){.write = convert_halves};
    case VV_IDIOM_SMALL_TO_FLOAT: return (VvExpansion){.write = convert_small};
    }
    return (VvExpansion){0};
}

static bool needs_scalars(const VvTarget *target, const VvTrace *trace, const VvOp *op) {
    if (op->opcode == VV_VEC_INT_TO_FLOAT)
        return !target->is_legal(op->opcode, vv_op(trace, op->args[0])->type);
    return op->opcode == VV_VEC_FLOAT_TO_INT && !target->is_legal(op->opcode, op->type);
}

static VvRef convert_each_lane(VvBuilder b, const VvOp *op, VvRef vector) {
    bool from_float = op->opcode == VV_VEC_FLOAT_TO_INT;
    VvRef lanes[VV_MAX_VECTOR_BYTES / 8];
    for (uint32_t k = 0; k < op->type.lanes; k++) {
        VvRef lane = vv_append(b, vv_unpack_op(from_float ? VV_FLOAT : VV_INT, &vector, k));
        lanes[k] = vv_add1(b, from_float ? VV_FLOAT_TO_INT : VV_INT_TO_FLOAT, lane);
    }
    return vv_append(b, (VvOp){VV_VEC_BUILD, op->type, .arg_count = op->type.lanes, .args = lanes});
}

static bool is_too_wide(const VvTarget *target, const VvTrace *trace, const VvOp *op) {
    return op->opcode == VV_VEC_COMPRESS_STORE &&
           vv_type_bytes(vv_op(trace, op->args[3])->type) > vv_vector_bytes(target);
}

static VvRef compress_each_half(VvBuilder b, const VvOp *op, const VvRef *renamed) {
    VvRef base = renamed[op->args[0]];
    VvRef bits = renamed[op->args[2]];
    VvRef vector = renamed[op->args[3]];
    VvType half = vv_op(b.trace, vector)->type;
    half.lanes /= 2;
    VvOp store = *op;
    store.args = (VvRef[]){base, renamed[op->args[1]], bits, vv_append(b, vv_unpack_op(half, &vector, 0))};
    vv_append(b, store);
    for (uint32_t k = 0; k < half.lanes; k++) {
        VvRef moved = vv_add2(b, VV_UINT_RSHIFT, bits, vv_add_int(b, k));
        VvRef is_active = vv_add2(b, VV_INT_AND, moved, vv_add_int(b, 1));
        base =
            vv_add2(b, VV_INT_ADD, base, vv_add2(b, VV_INT_MUL, is_active, vv_add_int(b, half.lane_bytes)));
    }
    store.args[0] = base;
    store.args[2] = vv_add2(b, VV_UINT_RSHIFT, bits, vv_add_int(b, half.lanes));
    store.args[3] = vv_append(b, vv_unpack_op(half, &vector, half.lanes));
    return vv_append(b, store);
}

static void rewrite(VvArena *arena, const VvTarget *target, VvTrace *trace) {
    VvBuilder b = vv_build_trace(arena, trace->name);
    VvRef *renamed = VV_NEW(arena, VvRef, trace->ops.count);
    for (VvRef ref = 0; ref < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        if (is_too_wide(target, trace, op))
            renamed[ref] = compress_each_half(b, op, renamed);
        else
            renamed[ref] = needs_scalars(target, trace, op) ? convert_each_lane(b, op, renamed[op->args[0]])
                                                            : vv_add_copy(b, op, renamed);
    }
    b.trace->witness = trace->witness;
    *trace = *b.trace;
}

bool vv_x86_legalize(VvArena *arena, VvProgram *program, VvIsa isa) {
    const VvTarget *target = vv_x86_target(isa);
    bool changed = false;
    VV_FOR_EACH (trace, program->traces) {
        bool is_legal = true;
        VV_FOR_EACH (op, (*trace)->ops)
            is_legal &= !needs_scalars(target, *trace, op) && !is_too_wide(target, *trace, op);
        if (!is_legal)
            rewrite(arena, target, *trace);
        changed |= !is_legal;
    }
    return changed;
}
