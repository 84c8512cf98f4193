// Lowers the vector arithmetic and guards that AVX-512 does in its own way. lower_vector.c has the rest.
#include "x86/lower.h"

static Value *apply(Shape s, ZydisMnemonic mnemonic, Value *a, Value *b) {
    return vv_lir_packed(s.lir, mnemonic, s.size, a, b, NO_IMMEDIATE);
}

static Value *compare(Shape s, Order order, int predicate, Value *a, Value *b) {
    return vv_mask_as_vector(s, vv_mask_of_comparison(s, order, predicate, a, b));
}

static Value *differing_lanes(Shape s, Value *a, Value *b) {
    Value *other = vv_lir_is_filled(a, 0) ? b : a;
    // A comparison can take a load from memory, but a test needs it twice.
    if (!(vv_lir_is_filled(a, 0) || vv_lir_is_filled(b, 0)) || is_load(other))
        return vv_mask_of_comparison(s, SIGNED_ORDER, LANES_NOT_EQUAL, a, b);
    Value *shifted = NULL;
    bool is_sign = vv_shift_count(s, other, &shifted) == 1 - 8 * (int)s.lane;
    return is_sign ? vv_mask_of_signs(s, shifted) : vv_mask_of_nonzero(s, other);
}

// NULL unless one operand is in a mask register, and the other is too or is cleared by it.
static Value *logic_of_masks(Shape s, VvOpcode opcode, Value *a, Value *b) {
    if (!vv_spread_lane(a))
        return vv_spread_lane(b) ? logic_of_masks(s, opcode, b, a) : NULL;
    s.lane = vv_spread_lane(a);
    Value *mask = vv_mask_behind(s, a);
    if (opcode == VV_VEC_INT_XOR && vv_lir_is_filled(b, 0xFF))
        return vv_mask_as_vector(s, vv_mask_not(s.lir, mask));
    Value *other = vv_mask_behind(s, b);
    if (!other)
        return opcode == VV_VEC_INT_AND ? vv_mask_select(s, mask, b, vv_lir_splat(s.lir, s.size, 1, 0))
                                        : NULL;
    if (opcode == VV_VEC_INT_AND)
        return vv_mask_as_vector(s, vv_mask_and(s.lir, mask, other));
    return vv_mask_as_vector(s, (opcode == VV_VEC_INT_OR ? vv_mask_or : vv_mask_xor)(s.lir, mask, other));
}

// NULL unless the two are the parts of a rotation, which have no bit in common.
static Value *rotation(Shape s, Value *a, Value *b) {
    Value *sources[2] = {0};
    int first = vv_shift_count(s, a, &sources[0]);
    int second = vv_shift_count(s, b, &sources[1]);
    int left = VV_MAX(first, second);
    if (first * second >= 0 || sources[0] != sources[1] || left - VV_MIN(first, second) != 8 * (int)s.lane)
        return NULL;
    return vv_lir_packed(s.lir, s.lane == 4 ? X86(VPROLD) : X86(VPROLQ), s.size, NULL, sources[0], left);
}

// A term that is zero outside a mask is added or subtracted under that mask. NULL for any other.
static Value *masked_sum(Shape s, VvOpcode opcode, Value *sum, Value *term) {
    static const uint16_t mnemonics[2][4] = {{X86(PADDB), X86(PADDW), X86(PADDD), X86(PADDQ)},
                                             {X86(PSUBB), X86(PSUBW), X86(PSUBD), X86(PSUBQ)}};
    const Ins *ins = term->definition;
    bool is_mask = vv_spread_lane(term) == s.lane;
    if (!is_mask && !(is_defined_by(term, vv_masked_move(s.lane)) && ins->in[B]))
        return NULL;
    Value *where_set = is_mask ? vv_lir_splat(s.lir, s.size, 1, 0xFF) : ins->in[B];
    Value *total = apply(s, mnemonics[opcode == VV_VEC_INT_SUB][lane_rank(s.lane)], sum, where_set);
    return vv_mask_select(s, ins->in[is_mask ? B : MASK], total, sum);
}

static Value *sum_of(Shape s, Value *a, Value *b) {
    Value *result = rotation(s, a, b);
    result = result ? result : masked_sum(s, VV_VEC_INT_ADD, a, b);
    return result ? result : masked_sum(s, VV_VEC_INT_ADD, b, a);
}

static Value *on_words(Shape s, ZydisMnemonic mnemonic, Value *a, Value *b) {
    return s.lane == WORD_BYTES ? apply(s, mnemonic, a, b) : NULL;
}

Value *vv_lower_greater_in_mask(Shape s, Value *a, Value *b) {
    if (vv_lir_is_filled(a, 0) && !is_load(b))
        return vv_mask_as_vector(s, vv_mask_of_signs(s, b));
    return compare(s, SIGNED_ORDER, LANES_LESS, b, a);
}

Value *vv_lower_with_evex(Shape s, VvOpcode opcode, Value *a, Value *b) {
    static const uint16_t popcounts[] = {X86(VPOPCNTB), X86(VPOPCNTW), X86(VPOPCNTD), X86(VPOPCNTQ)};
    switch (opcode) {
    case VV_VEC_INT_ADD: return sum_of(s, a, b);
    case VV_VEC_INT_SUB: return masked_sum(s, opcode, a, b);
    case VV_VEC_INT_AND: return logic_of_masks(s, opcode, a, b);
    case VV_VEC_INT_OR:
    case VV_VEC_INT_XOR: {
        Value *rotated = rotation(s, a, b);
        return rotated ? rotated : logic_of_masks(s, opcode, a, b);
    }
    case VV_VEC_INT_ABS: return on_words(s, X86(VPABSQ), NULL, a);
    case VV_VEC_INT_MIN: return on_words(s, X86(VPMINSQ), a, b);
    case VV_VEC_INT_MAX: return on_words(s, X86(VPMAXSQ), a, b);
    case VV_VEC_UINT_MIN: return on_words(s, X86(VPMINUQ), a, b);
    case VV_VEC_UINT_MAX: return on_words(s, X86(VPMAXUQ), a, b);
    case VV_VEC_INT_POPCOUNT:
        return has(s.lir, BYTE_LANES) ? apply(s, popcounts[lane_rank(s.lane)], NULL, a) : NULL;
    case VV_VEC_INT_EQ: return vv_mask_as_vector(s, vv_mask_not(s.lir, differing_lanes(s, a, b)));
    case VV_VEC_INT_NE: return vv_mask_as_vector(s, differing_lanes(s, a, b));
    case VV_VEC_INT_IS_TRUE:
        return vv_mask_as_vector(s, differing_lanes(s, a, vv_lir_splat(s.lir, s.size, 1, 0)));
    case VV_VEC_UINT_GT: return compare(s, UNSIGNED_ORDER, LANES_LESS, b, a);
    case VV_VEC_FLOAT_EQ: return compare(s, FLOAT_ORDER, LANES_EQUAL, a, b);
    case VV_VEC_FLOAT_NE: return compare(s, FLOAT_ORDER, LANES_NOT_EQUAL, a, b);
    case VV_VEC_FLOAT_LT: return compare(s, FLOAT_ORDER, LANES_LESS, a, b);
    case VV_VEC_FLOAT_LE: return compare(s, FLOAT_ORDER, LANES_LESS_OR_EQUAL, a, b);
    default: return NULL;
    }
}

Value *vv_lower_permute(Shape s, uint32_t lanes, Value *index, Value *low, Value *high) {
    static const uint16_t mnemonics[] = {X86(VPERMI2B), X86(VPERMI2W), X86(VPERMI2D), X86(VPERMI2Q)};
    uint32_t bytes = lanes * s.lane;
    // The tables of a short vector are repeated through one register, so that any index finds its lane.
    if (bytes < s.size) {
        Gather g = {.bytes = s.size, .first = {{low}}, .second = {{high}}};
        for (uint32_t k = 0; k < s.size; k++)
            g.from[k] = (int16_t)(k / bytes % 2 * SECOND_VECTOR + k % bytes);
        low = high = vv_lower_gather(s.lir, &g).part[0];
    }
    if (low == high && s.size > XMM_BYTES)
        return apply(s, vv_one_source_permute(s.lane), index, low);
    Ins ins = vv_lir_packed_form(s.lir, mnemonics[lane_rank(s.lane)], s.size, index, high, NO_IMMEDIATE);
    ins.flags |= TIED;
    ins.in[C] = low;
    return vv_lir_compute(s.lir, VV_BANK_VECTOR, &ins);
}

Condition vv_lower_mask_test(Shape s, const VvOp *guard, Value *value, uint32_t lanes) {
    // Whether any byte is set does not depend on the size of the lanes.
    uint32_t own_lane = vv_spread_lane(value);
    if (guard->opcode == VV_VEC_GUARD_FALSE && own_lane && lanes * s.lane % own_lane == 0) {
        lanes = lanes * s.lane / own_lane;
        s.lane = own_lane;
    }
    Value *nonzero = differing_lanes(s, value, vv_lir_splat(s.lir, s.size, 1, 0));
    return vv_mask_test_empty(
        s.lir, guard->opcode == VV_VEC_GUARD_FALSE ? nonzero : vv_mask_not(s.lir, nonzero), lanes);
}
