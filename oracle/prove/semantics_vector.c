// Operations on vectors. A lane is wrapped only by an operation that looks at its upper bits.
#include "oracle/prove/semantics.h"

#include "oracle/prove/choices.h"

#include <assert.h>

enum { BLOCK_BYTES = 16 }; // a narrowing works within blocks of this size

// An operation with its operands at hand.
typedef struct Call {
    VvTerms *terms;
    const VvTrace *trace;
    const VvOp *op;
    const VvSymbolic *values;
    VvTerm *table[2 * VV_MAX_VECTOR_BYTES]; // the lanes that a lookup or a permutation picks from
} Call;

VvTerm *vv_sym_lane(VvTerms *terms, VvSymbolic value, uint32_t lane_bytes, uint32_t k) {
    return value.scalar ? value.scalar
                        : vv_sym_join_bytes(terms, value.bytes + (size_t)k * lane_bytes, lane_bytes);
}

VvSymbolic vv_sym_vector(VvTerms *terms, VvType type, VvTerm *const *lanes) {
    VvByte *bytes = VV_TERMS_NEW(terms, VvByte, vv_type_bytes(type));
    VvByte *next = bytes;
    for (uint32_t k = 0; k < type.lanes; k++)
        for (uint32_t index = 0; index < type.lane_bytes; index++)
            *next++ = (VvByte){lanes[k], index};
    return (VvSymbolic){.bytes = bytes};
}

VvSymbolic vv_sym_any(VvTerms *terms, VvType type) {
    VvTerm *lanes[VV_MAX_VECTOR_BYTES];
    for (uint32_t k = 0; k < vv_lane_count(type); k++)
        lanes[k] = vv_sym_unknown(terms, 8U * type.lane_bytes);
    return vv_is_vector(type) ? vv_sym_vector(terms, type, lanes) : (VvSymbolic){.scalar = lanes[0]};
}

static VvType type_of(const Call *call, uint32_t operand) {
    return vv_op(call->trace, call->op->args[operand])->type;
}

static VvTerm *lane(const Call *call, uint32_t operand, uint32_t k) {
    assert(operand < call->op->arg_count);
    return vv_sym_lane(call->terms, call->values[call->op->args[operand]], type_of(call, operand).lane_bytes,
                       k);
}

static VvTerm *extended(const Call *call, uint32_t operand, uint32_t k, bool is_signed) {
    return vv_sym_wrap(call->terms, lane(call, operand, k), 8U * type_of(call, operand).lane_bytes,
                       is_signed);
}

// Moves.

// Byte `at` of an operand, or zero beyond its end.
static VvByte byte_of(const Call *call, uint32_t operand, uint32_t at) {
    VvSymbolic value = call->values[call->op->args[operand]];
    if (at >= vv_type_bytes(type_of(call, operand)))
        return (VvByte){vv_sym_constant(call->terms, 0), 0};
    return value.scalar ? (VvByte){value.scalar, at} : value.bytes[at];
}

static VvByte moved_byte(const Call *call, uint32_t size, uint32_t k, uint32_t index) {
    const VvOp *op = call->op;
    uint32_t at = (uint32_t)op->imm[0];
    switch ((VvMoveOpcode)op->opcode) {
    case VV_VEC_EXPAND_I:
    case VV_VEC_EXPAND_F: return byte_of(call, 0, index);
    case VV_VEC_BUILD: return byte_of(call, k, index);
    case VV_VEC_BITCAST: return byte_of(call, 0, k * size + index);
    case VV_VEC_PACK_I:
    case VV_VEC_PACK_F:
        return k >= at && k - at < op->imm[1] ? byte_of(call, 1, (k - at) * size + index)
                                              : byte_of(call, 0, k * size + index);
    case VV_VEC_UNPACK_I:
    case VV_VEC_UNPACK_F: return byte_of(call, 0, (at + k) * size + index);
    case VV_VEC_SHUFFLE:
        if (op->lanes[k] == VV_ZERO_LANE)
            break;
        at = (uint8_t)op->lanes[k];
        return byte_of(call, at / type_of(call, 0).lanes, at % type_of(call, 0).lanes * size + index);
    case VV_VEC_MASK_BITS:
    case VV_VEC_MASK_OF_BITS:
    case VV_VEC_I:
    case VV_VEC_F: break;
    }
    return (VvByte){vv_sym_constant(call->terms, 0), index};
}

VvTerm *vv_top_bit(VvTerms *terms, VvByte byte) {
    return vv_sym_less(terms, vv_sym_wrap(terms, byte.term, 8 * byte.index + 8, true),
                       vv_sym_constant(terms, 0), true);
}

// Neighbours with one condition share a part, as the bytes of a wider lane do.
VvTerm *vv_sym_gather_bits(VvTerms *terms, VvTerm *const *conditions, uint32_t count) {
    VvTerm *parts[VV_MAX_VECTOR_BYTES] = {0};
    uint32_t part_count = 0;
    for (uint32_t k = 0; k < count;) {
        VvTerm *condition = conditions[k];
        uint64_t bits = 0;
        while (k < count && conditions[k] == condition)
            bits |= UINT64_C(1) << k++;
        parts[part_count++] = vv_sym_choose(terms, condition, bits, 0);
    }
    return vv_sym_bitwise(terms, VV_TERM_OR, parts, part_count);
}

VvTerm *vv_sym_mask_bits(VvTerms *terms, const VvByte *bytes, uint32_t lane_bytes, uint32_t lanes) {
    VvTerm *signs[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < lanes; k++)
        signs[k] = vv_top_bit(terms, bytes[k * lane_bytes + lane_bytes - 1]);
    return vv_sym_gather_bits(terms, signs, lanes);
}

static VvTerm *mask(VvTerms *terms, VvTerm *condition) {
    return vv_sym_choose(terms, condition, UINT64_MAX, 0);
}

VvTerm *vv_sym_has_bit(VvTerms *terms, VvTerm *word, uint32_t bit) {
    return vv_sym_is_nonzero(terms, vv_sym_and(terms, word, vv_sym_constant(terms, UINT64_C(1) << bit)));
}

static VvSymbolic mask_of_bits(const Call *call) {
    VvTerm *lanes[VV_MAX_VECTOR_BYTES];
    for (uint32_t k = 0; k < call->op->type.lanes; k++)
        lanes[k] = mask(call->terms, vv_sym_has_bit(call->terms, lane(call, 0, 0), k));
    return vv_sym_vector(call->terms, call->op->type, lanes);
}

static VvSymbolic move(const Call *call) {
    VvType type = call->op->type;
    if (call->op->opcode == VV_VEC_MASK_BITS)
        return (VvSymbolic){.scalar = vv_sym_mask_bits(call->terms, call->values[call->op->args[0]].bytes,
                                                       type_of(call, 0).lane_bytes, type_of(call, 0).lanes)};
    if (call->op->opcode == VV_VEC_MASK_OF_BITS)
        return mask_of_bits(call);
    bool unpacks = call->op->opcode == VV_VEC_UNPACK_I || call->op->opcode == VV_VEC_UNPACK_F;
    if (unpacks && !vv_is_vector(type))
        return (VvSymbolic){.scalar = extended(call, 0, (uint32_t)call->op->imm[0], false)};
    assert(vv_is_vector(type));
    VvByte *bytes = VV_TERMS_NEW(call->terms, VvByte, vv_type_bytes(type));
    for (uint32_t k = 0; k < type.lanes; k++)
        for (uint32_t index = 0; index < type.lane_bytes; index++)
            bytes[k * type.lane_bytes + index] = moved_byte(call, type.lane_bytes, k, index);
    return (VvSymbolic){.bytes = bytes};
}

// Arithmetic.

static VvTerm *clamp(VvTerms *terms, VvTerm *x, uint32_t bits, bool is_signed) {
    VvInterval range = vv_interval_of_bits(bits, is_signed);
    x = vv_sym_max(terms, x, vv_sym_constant(terms, range.low), true);
    return vv_sym_min(terms, x, vv_sym_constant(terms, range.low + range.span), true);
}

// These four read a lane of each operand as a number. They make x first, so that terms have one order.

static VvTerm *exact(const Call *call, uint32_t k, VvTerm *operation(VvTerms *, VvTerm *, VvTerm *),
                     bool is_signed) {
    VvTerm *x = extended(call, 0, k, is_signed);
    return operation(call->terms, x, extended(call, 1, k, is_signed));
}

static VvTerm *extreme(const Call *call, uint32_t k, VvTermKind kind, bool is_signed) {
    VvTerm *x = extended(call, 0, k, is_signed);
    return vv_sym_extreme(call->terms, kind, is_signed, (VvTerm *[]){x, extended(call, 1, k, is_signed)}, 2);
}

static VvTerm *is_greater(const Call *call, uint32_t k, bool is_signed) {
    VvTerm *x = extended(call, 0, k, is_signed);
    return vv_sym_less(call->terms, extended(call, 1, k, is_signed), x, is_signed);
}

static VvTerm *product_of_halves(const Call *call, uint32_t k, bool is_signed) {
    VvTerms *terms = call->terms;
    VvTerm *x = extended(call, 0, k, is_signed);
    VvTerm *y = extended(call, 1, k, is_signed);
    return vv_sym_times(terms, vv_sym_wrap(terms, x, 32, is_signed), vv_sym_wrap(terms, y, 32, is_signed));
}

static VvTerm *lanes_equal(const Call *call, uint32_t k) {
    VvTerm *x = lane(call, 0, k);
    bool is_signed = vv_compares_best_as_signed(x, lane(call, 1, k), 8U * call->op->type.lane_bytes);
    return vv_sym_equal(call->terms, extended(call, 0, k, is_signed), extended(call, 1, k, is_signed));
}

// Drops what a product or a shift has moved beyond the lane. Machine code that does it in other steps has
// none of that, and would seem to depend on fewer values.
static VvTerm *trimmed(const Call *call, VvTerm *result) {
    bool has_moved = !(result->may_set & 1);
    return has_moved ? vv_sym_low_bits(call->terms, result, 8U * call->op->type.lane_bytes) : result;
}

// Float32 arithmetic is double arithmetic rounded once more: a double has over twice the digits.
static VvTerm *on_doubles(const Call *call, uint32_t k, VvFloatOp op, bool swap) {
    bool is_single = call->op->type.lane_bytes == 4;
    VvTerm *args[2];
    for (uint32_t j = 0; j < call->op->arg_count; j++) {
        args[j] = lane(call, swap ? 1 - j : j, k);
        args[j] = is_single ? vv_sym_float1(call->terms, VV_FP_FROM_SINGLE, args[j]) : args[j];
    }
    VvTerm *result = vv_sym_float(call->terms, op, args, call->op->arg_count);
    return is_single && !vv_float_compares(op) ? vv_sym_float1(call->terms, VV_FP_TO_SINGLE, result) : result;
}

VvTerm *vv_sym_truncate(VvTerms *terms, VvTerm *x, uint32_t bytes) {
    VvTerm *whole = vv_sym_float1(terms, VV_FP_TO_INT, x);
    VvInterval range = vv_interval_of_bits(8 * bytes, true);
    return vv_sym_select(terms, vv_sym_in_range(terms, whole, range), whole,
                         vv_sym_constant(terms, range.low));
}

static VvTerm *lanewise(const Call *call, uint32_t k) {
    VvTerms *terms = call->terms;
    uint32_t bits = 8U * call->op->type.lane_bytes;
    VvOpcode opcode = call->op->opcode;
    switch ((VvLanewiseOpcode)opcode) {
    case VV_VEC_INT_ADD: return vv_sym_plus(terms, lane(call, 0, k), lane(call, 1, k));
    case VV_VEC_INT_SUB: return vv_sym_minus(terms, lane(call, 0, k), lane(call, 1, k));
    case VV_VEC_INT_MUL: return trimmed(call, vv_sym_times(terms, lane(call, 0, k), lane(call, 1, k)));
    case VV_VEC_INT_AND: return vv_sym_and(terms, lane(call, 0, k), lane(call, 1, k));
    case VV_VEC_INT_OR: return vv_sym_or(terms, lane(call, 0, k), lane(call, 1, k));
    case VV_VEC_FLOAT_XOR:
    case VV_VEC_INT_XOR: return vv_sym_xor(terms, lane(call, 0, k), lane(call, 1, k));
    case VV_VEC_INT_LSHIFT:
        return trimmed(call, vv_sym_shift(terms, VV_TERM_SHL, lane(call, 0, k), lane(call, 1, k)));
    case VV_VEC_INT_RSHIFT:
        return vv_sym_shift(terms, VV_TERM_ASHR, extended(call, 0, k, true), lane(call, 1, k));
    case VV_VEC_UINT_RSHIFT:
        return vv_sym_shift(terms, VV_TERM_LSHR, extended(call, 0, k, false), lane(call, 1, k));
    case VV_VEC_INT_ABS: return vv_sym_abs(terms, extended(call, 0, k, true));
    case VV_VEC_INT_POPCOUNT: return vv_sym_set_bits(terms, VV_BITS_COUNT, extended(call, 0, k, false));
    case VV_VEC_INT_EQ: return mask(terms, lanes_equal(call, k));
    case VV_VEC_INT_NE: return mask(terms, vv_sym_not(terms, lanes_equal(call, k)));
    case VV_VEC_INT_IS_TRUE: return mask(terms, vv_sym_is_nonzero(terms, extended(call, 0, k, false)));
    case VV_VEC_SELECT:
        return vv_sym_select(terms,
                             vv_sym_less(terms, extended(call, 0, k, true), vv_sym_constant(terms, 0), true),
                             lane(call, 1, k), lane(call, 2, k));
    case VV_VEC_INT_GT: return mask(terms, is_greater(call, k, true));
    case VV_VEC_UINT_GT: return mask(terms, is_greater(call, k, false));
    case VV_VEC_INT_MIN: return extreme(call, k, VV_TERM_MIN, true);
    case VV_VEC_INT_MAX: return extreme(call, k, VV_TERM_MAX, true);
    case VV_VEC_UINT_MIN: return extreme(call, k, VV_TERM_MIN, false);
    case VV_VEC_UINT_MAX: return extreme(call, k, VV_TERM_MAX, false);
    case VV_VEC_INT_ADD_SAT: return clamp(terms, exact(call, k, vv_sym_plus, true), bits, true);
    case VV_VEC_INT_SUB_SAT: return clamp(terms, exact(call, k, vv_sym_minus, true), bits, true);
    case VV_VEC_UINT_ADD_SAT: return clamp(terms, exact(call, k, vv_sym_plus, false), bits, false);
    case VV_VEC_UINT_SUB_SAT: return clamp(terms, exact(call, k, vv_sym_minus, false), bits, false);
    case VV_VEC_UINT_AVERAGE:
        return vv_sym_shift_by(terms, VV_TERM_LSHR,
                               vv_sym_affine(terms, exact(call, k, vv_sym_plus, false), 1, 1), 1);
    case VV_VEC_INT_MUL_HIGH:
        return vv_sym_shift_by(terms, VV_TERM_ASHR, exact(call, k, vv_sym_times, true), bits);
    case VV_VEC_UINT_MUL_HIGH:
        return vv_sym_shift_by(terms, VV_TERM_ASHR, exact(call, k, vv_sym_times, false), bits);
    case VV_VEC_INT_MUL_ROUND:
        return vv_sym_shift_by(terms, VV_TERM_ASHR,
                               vv_sym_affine(terms, exact(call, k, vv_sym_times, true), 1, 1 << 14), 15);
    case VV_VEC_INT_MUL_HALVES: return product_of_halves(call, k, true);
    case VV_VEC_UINT_MUL_HALVES: return product_of_halves(call, k, false);
    case VV_VEC_FLOAT_ADD: return on_doubles(call, k, VV_FP_ADD, false);
    case VV_VEC_FLOAT_SUB: return on_doubles(call, k, VV_FP_SUB, false);
    case VV_VEC_FLOAT_MUL: return on_doubles(call, k, VV_FP_MUL, false);
    case VV_VEC_FLOAT_DIV: return on_doubles(call, k, VV_FP_DIV, false);
    case VV_VEC_FLOAT_SQRT: return on_doubles(call, k, VV_FP_SQRT, false);
    case VV_VEC_FLOAT_FLOOR: return on_doubles(call, k, VV_FP_FLOOR, false);
    case VV_VEC_FLOAT_CEIL: return on_doubles(call, k, VV_FP_CEIL, false);
    case VV_VEC_FLOAT_TRUNC: return on_doubles(call, k, VV_FP_TRUNC, false);
    case VV_VEC_FLOAT_RINT: return on_doubles(call, k, VV_FP_RINT, false);
    case VV_VEC_INT_TO_SINGLE:
        return vv_sym_float1(terms, VV_FP_TO_SINGLE,
                             vv_sym_float1(terms, VV_FP_FROM_INT, extended(call, 0, k, true)));
    case VV_VEC_SINGLE_TO_INT:
        return vv_sym_truncate(terms, vv_sym_float1(terms, VV_FP_FROM_SINGLE, lane(call, 0, k)), 4);
    case VV_VEC_FLOAT_NEG:
        return vv_sym_xor(terms, lane(call, 0, k), vv_sym_constant(terms, UINT64_C(1) << (bits - 1)));
    case VV_VEC_FLOAT_ABS: return vv_sym_wrap(terms, lane(call, 0, k), bits - 1, false);
    case VV_VEC_FLOAT_MIN:
    case VV_VEC_FLOAT_MAX:
        return vv_sym_select(terms, on_doubles(call, k, VV_FP_LT, opcode == VV_VEC_FLOAT_MAX),
                             lane(call, 0, k), lane(call, 1, k));
    case VV_VEC_FLOAT_EQ: return mask(terms, on_doubles(call, k, VV_FP_EQ, false));
    case VV_VEC_FLOAT_NE: return mask(terms, vv_sym_not(terms, on_doubles(call, k, VV_FP_EQ, false)));
    case VV_VEC_FLOAT_LT: return mask(terms, on_doubles(call, k, VV_FP_LT, false));
    case VV_VEC_FLOAT_LE: return mask(terms, on_doubles(call, k, VV_FP_LE, false));
    }
    return NULL;
}

// Each block of the result has the same block of the first operand and then that of the second. From lanes of
// 4 bytes, that is a0..a3 b0..b3 | a4..a7 b4..b7.
static VvTerm *narrowed(const Call *call, uint32_t k, bool is_signed) {
    uint32_t per_block = BLOCK_BYTES / type_of(call, 0).lane_bytes;
    uint32_t run = k / per_block;
    VvTerm *wide = extended(call, run % 2, run / 2 * per_block + k % per_block, true);
    return clamp(call->terms, wide, 8U * call->op->type.lane_bytes, is_signed);
}

static VvTerm *sum_of_group(const Call *call, uint32_t k, uint32_t size, bool multiplies) {
    static const uint64_t ones[] = {1, 1, 1, 1, 1, 1, 1, 1};
    VvTerm *parts[VV_COUNT(ones)];
    for (uint32_t j = 0; j < size; j++) {
        VvTerm *x = extended(call, 0, k * size + j, call->op->opcode == VV_VEC_INT_DOT_PAIRS);
        VvTerm *y = extended(call, 1, k * size + j, multiplies);
        parts[j] = multiplies ? vv_sym_times(call->terms, x, y)
                              : vv_sym_abs(call->terms, vv_sym_minus(call->terms, x, y));
    }
    return vv_sym_linear(call->terms, 0, parts, ones, size);
}

static VvTerm *looked_up(const Call *call, uint32_t k) {
    VvTerms *terms = call->terms;
    VvTerm *zero = vv_sym_constant(terms, 0);
    VvTerm *args[1 + VV_LOOKUP_LANES] = {vv_sym_wrap(terms, lane(call, 0, k), 4, false)};
    for (uint32_t j = 0; j < VV_LOOKUP_LANES; j++)
        args[1 + j] = j < type_of(call, 1).lanes ? call->table[j] : zero;
    VvTerm *item = VV_MAKE(terms, .kind = VV_TERM_PICK, .count = VV_COUNT(args), .args = args);
    return vv_sym_select(terms, vv_sym_less(terms, extended(call, 0, k, true), zero, true), zero, item);
}

// The item that `index` numbers, modulo `count`, which is a power of two.
static VvTerm *picked(VvTerms *terms, VvTerm *index, VvTerm *const *items, uint32_t count) {
    VvTerm *args[1 + 2 * VV_MAX_VECTOR_BYTES] = {
        vv_sym_wrap(terms, index, (uint32_t)__builtin_ctz(count), false)};
    for (uint32_t j = 0; j < count; j++)
        args[1 + j] = items[j];
    return VV_MAKE(terms, .kind = VV_TERM_PICK, .count = 1 + count, .args = args);
}

static VvTerm *converted(const Call *call, uint32_t k) {
    VvTerms *terms = call->terms;
    bool cuts = call->op->type.lane_bytes <= type_of(call, 0).lane_bytes;
    switch ((VvConvertOpcode)call->op->opcode) {
    case VV_VEC_INT_SIGNEXT: return cuts ? lane(call, 0, k) : extended(call, 0, k, true);
    case VV_VEC_INT_ZEROEXT: return cuts ? lane(call, 0, k) : extended(call, 0, k, false);
    case VV_VEC_INT_TO_FLOAT: return vv_sym_float1(terms, VV_FP_FROM_INT, extended(call, 0, k, true));
    case VV_VEC_FLOAT_TO_INT: return vv_sym_truncate(terms, lane(call, 0, k), call->op->type.lane_bytes);
    case VV_VEC_SINGLE_TO_FLOAT: return vv_sym_float1(terms, VV_FP_FROM_SINGLE, lane(call, 0, k));
    case VV_VEC_FLOAT_TO_SINGLE: return vv_sym_float1(terms, VV_FP_TO_SINGLE, lane(call, 0, k));
    }
    return NULL;
}

static VvTerm *regrouped(const Call *call, uint32_t k) {
    switch ((VvRegroupOpcode)call->op->opcode) {
    case VV_VEC_INT_NARROW_SAT: return narrowed(call, k, true);
    case VV_VEC_UINT_NARROW_SAT: return narrowed(call, k, false);
    case VV_VEC_INT_DOT_PAIRS: return sum_of_group(call, k, 2, true);
    case VV_VEC_INT_DOT_BYTES: return clamp(call->terms, sum_of_group(call, k, 2, true), 16, true);
    case VV_VEC_UINT_SAD: return sum_of_group(call, k, 8, false);
    case VV_VEC_LOOKUP: return looked_up(call, k);
    case VV_VEC_PERMUTE: return picked(call->terms, lane(call, 0, k), call->table, 2U * call->op->type.lanes);
    }
    return NULL;
}

VvSymbolic vv_sym_compute_vector(VvTerms *terms, const VvTrace *trace, const VvOp *op,
                                 const VvSymbolic *values) {
    Call call = {terms, trace, op, values, {0}};
    for (uint32_t k = 0; op->opcode == VV_VEC_LOOKUP && k < type_of(&call, 1).lanes; k++)
        call.table[k] = lane(&call, 1, k);
    for (uint32_t k = 0; op->opcode == VV_VEC_PERMUTE && k < 2U * op->type.lanes; k++)
        call.table[k] = lane(&call, 1 + k / op->type.lanes, k % op->type.lanes);
    VvOpClass class = vv_op_class(op->opcode);
    if (class == VV_CLASS_MOVE)
        return move(&call);
    VvTerm *lanes[VV_MAX_VECTOR_BYTES];
    for (uint32_t k = 0; k < op->type.lanes; k++) {
        if (class == VV_CLASS_LANEWISE)
            lanes[k] = lanewise(&call, k);
        else
            lanes[k] = class == VV_CLASS_CONVERT ? converted(&call, k) : regrouped(&call, k);
        assert(lanes[k] && "every vector operation has a meaning");
    }
    return vv_sym_vector(terms, op->type, lanes);
}

VvSymbolic vv_sym_apply(VvTerms *terms, VvOpcode opcode, VvType result, const VvType *types,
                        const VvSymbolic *operands) {
    VvOp inputs[3] = {{.type = types[0]}};
    VvTrace trace = {.ops = {inputs, VV_COUNT(inputs), VV_COUNT(inputs)}};
    VvOp op = {.opcode = opcode, .type = result, .args = (VvRef[]){0, 1, 2}};
    op.arg_count = (uint32_t)strlen(vv_op_table[opcode].operands);
    assert(op.arg_count <= VV_COUNT(inputs) && vv_op_class(opcode) != VV_CLASS_MOVE);
    for (uint32_t k = 1; k < op.arg_count; k++)
        inputs[k].type = types[k];
    return vv_sym_compute_vector(terms, &trace, &op, operands);
}
