/* Ways around the vector instructions that x86 lacks, written in the IR, where the proof sees them. The
 * vectorizer asks for an idiom's expansion as it goes. What is left at the end is done by selects, or lane by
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

// The type that decides whether a vector operation is legal.
static VvType deciding_type(const VvTrace *trace, const VvOp *op) {
    return op->opcode == VV_VEC_INT_TO_FLOAT ? vv_op(trace, op->args[0])->type : op->type;
}

static bool needs_rewriting(const VvTarget *target, const VvTrace *trace, const VvOp *op) {
    if (op->opcode == VV_VEC_COMPRESS_STORE) {
        VvType items = vv_op(trace, op->args[3])->type;
        return vv_type_bytes(items) > vv_vector_bytes(target) ||
               items.lanes > target->compressed_lanes[__builtin_ctz(items.lane_bytes)];
    }
    return vv_op_is_vector(op->opcode) && !vv_op_has(op->opcode, VV_MASKED) &&
           !target->is_legal(op->opcode, deciding_type(trace, op));
}

static VvRef add_typed(VvBuilder b, VvOpcode opcode, VvType type, uint32_t count, const VvRef *args) {
    return vv_append(b, (VvOp){opcode, type, .arg_count = count, .args = (VvRef *)args});
}

static VvRef splat(VvBuilder b, VvType type, int64_t lane) {
    return add_typed(b, VV_VEC_EXPAND_I, type, 1, (VvRef[]){vv_add_int(b, lane)});
}

static VvRef select_lanes(VvBuilder b, VvRef mask, VvRef if_set, VvRef if_clear) {
    return add_typed(b, VV_VEC_SELECT, vv_op(b.trace, if_set)->type, 3, (VvRef[]){mask, if_set, if_clear});
}

static VvRef convert_each_lane(VvBuilder b, const VvOp *op) {
    bool from_float = op->opcode == VV_VEC_FLOAT_TO_INT;
    VvRef lanes[VV_MAX_VECTOR_BYTES / 8];
    for (uint32_t k = 0; k < op->type.lanes; k++) {
        VvRef lane = vv_append(b, vv_unpack_op(from_float ? VV_FLOAT : VV_INT, op->args, k));
        lanes[k] = vv_add1(b, from_float ? VV_FLOAT_TO_INT : VV_INT_TO_FLOAT, lane);
    }
    return add_typed(b, VV_VEC_BUILD, op->type, op->type.lanes, lanes);
}

static VvRef mask_each_lane(VvBuilder b, const VvOp *op) {
    VvRef lanes[VV_MAX_VECTOR_BYTES];
    for (uint32_t k = 0; k < op->type.lanes; k++) {
        VvRef bit = vv_add2(b, VV_INT_AND, op->args[0], vv_add_int(b, (int64_t)(UINT64_C(1) << k)));
        lanes[k] = vv_add1(b, VV_INT_NEG, vv_add1(b, VV_INT_IS_TRUE, bit));
    }
    return add_typed(b, VV_VEC_BUILD, op->type, op->type.lanes, lanes);
}

// Flipping the sign bits turns the unsigned order into the signed.
static VvRef is_greater(VvBuilder b, VvType type, VvRef x, VvRef y, bool is_signed) {
    VvRef sides[] = {x, y};
    for (uint32_t k = 0; k < 2 && !is_signed; k++) {
        VvRef sign = splat(b, type, (int64_t)(UINT64_C(1) << (8 * type.lane_bytes - 1)));
        sides[k] = add_typed(b, VV_VEC_INT_ADD, type, 2, (VvRef[]){sides[k], sign});
    }
    return add_typed(b, VV_VEC_INT_GT, type, 2, sides);
}

static VvRef select_extremum(VvBuilder b, const VvOp *op) {
    bool is_signed = op->opcode == VV_VEC_INT_MIN || op->opcode == VV_VEC_INT_MAX;
    bool is_max = op->opcode == VV_VEC_INT_MAX || op->opcode == VV_VEC_UINT_MAX;
    return select_lanes(b, is_greater(b, op->type, op->args[0], op->args[1], is_signed), op->args[!is_max],
                        op->args[is_max]);
}

static VvRef select_magnitude(VvBuilder b, const VvOp *op) {
    VvRef negation = add_typed(b, VV_VEC_INT_SUB, op->type, 2, (VvRef[]){splat(b, op->type, 0), op->args[0]});
    return select_lanes(b, op->args[0], negation, op->args[0]);
}

// For each index, its choice among `count` lanes of the tables from `first` on. Each bit of it decides a
// select.
static VvRef select_by_index(VvBuilder b, const VvOp *op, uint32_t first, uint32_t count) {
    VvType type = op->type;
    if (count == 1) {
        VvRef item =
            vv_append(b, vv_unpack_op(VV_INT, &op->args[1 + first / type.lanes], first % type.lanes));
        return add_typed(b, VV_VEC_EXPAND_I, type, 1, &item);
    }
    VvRef low = select_by_index(b, op, first, count / 2);
    VvRef high = select_by_index(b, op, first + count / 2, count / 2);
    VvRef to_top = vv_add_int(b, 8 * type.lane_bytes - __builtin_ctz(count));
    return select_lanes(b, add_typed(b, VV_VEC_INT_LSHIFT, type, 2, (VvRef[]){op->args[0], to_top}), high,
                        low);
}

static VvRef add_legal(VvBuilder b, const VvTarget *target, const VvOp *op);

static VvRef compress_each_half(VvBuilder b, const VvTarget *target, const VvOp *op) {
    VvRef base = op->args[0];
    VvRef bits = op->args[2];
    VvType half = vv_op(b.trace, op->args[3])->type;
    half.lanes /= 2;
    VvOp store = *op;
    store.args = (VvRef[]){base, op->args[1], bits, vv_append(b, vv_unpack_op(half, &op->args[3], 0))};
    add_legal(b, target, &store);
    for (uint32_t k = 0; k < half.lanes; k++) {
        VvRef moved = vv_add2(b, VV_UINT_RSHIFT, bits, vv_add_int(b, k));
        VvRef is_active = vv_add2(b, VV_INT_AND, moved, vv_add_int(b, 1));
        base =
            vv_add2(b, VV_INT_ADD, base, vv_add2(b, VV_INT_MUL, is_active, vv_add_int(b, half.lane_bytes)));
    }
    store.args[0] = base;
    store.args[2] = vv_add2(b, VV_UINT_RSHIFT, bits, vv_add_int(b, half.lanes));
    store.args[3] = vv_append(b, vv_unpack_op(half, &op->args[3], half.lanes));
    return add_legal(b, target, &store);
}

// The operands of `op` are values of the new trace.
static VvRef add_legal(VvBuilder b, const VvTarget *target, const VvOp *op) {
    if (!needs_rewriting(target, b.trace, op))
        return vv_append(b, *op);
    switch (op->opcode) {
    case VV_VEC_COMPRESS_STORE: return compress_each_half(b, target, op);
    case VV_VEC_MASK_OF_BITS: return mask_each_lane(b, op);
    case VV_VEC_UINT_GT: return is_greater(b, op->type, op->args[0], op->args[1], false);
    case VV_VEC_INT_ABS: return select_magnitude(b, op);
    case VV_VEC_PERMUTE: return select_by_index(b, op, 0, 2U * op->type.lanes);
    default: return vv_op_has(op->opcode, VV_EXTREMUM) ? select_extremum(b, op) : convert_each_lane(b, op);
    }
}

static void rewrite(VvArena *arena, const VvTarget *target, VvTrace *trace) {
    VvBuilder b = vv_build_trace(arena, trace->name);
    VvRef *renamed = VV_NEW(arena, VvRef, trace->ops.count);
    for (VvRef ref = 0; ref < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        if (!needs_rewriting(target, trace, op)) {
            renamed[ref] = vv_add_copy(b, op, renamed);
            continue;
        }
        VvRef args[4] = {0};
        VvOp copy = *op;
        copy.args = args;
        for (uint32_t k = 0; k < op->arg_count; k++)
            args[k] = renamed[op->args[k]];
        renamed[ref] = add_legal(b, target, &copy);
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
            is_legal &= !needs_rewriting(target, *trace, op);
        if (!is_legal)
            rewrite(arena, target, *trace);
        changed |= !is_legal;
    }
    return changed;
}
