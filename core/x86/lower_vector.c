// Lowers vector arithmetic, comparisons and guards, one register at a time.
#include "x86/lower.h"

#include <assert.h>
#include <stdlib.h>

// The instructions that longer sequences are made of, by the rank of their lane size.
// clang-format off
static const uint16_t instructions[VV_OPCODE_COUNT][4] = {
    [VV_VEC_INT_ADD]     = {X86(PADDB), X86(PADDW), X86(PADDD), X86(PADDQ)},
    [VV_VEC_INT_LSHIFT]  = {0, X86(PSLLW), X86(PSLLD), X86(PSLLQ)},
    [VV_VEC_INT_RSHIFT]  = {0, X86(PSRAW), X86(PSRAD)},
    [VV_VEC_UINT_RSHIFT] = {0, X86(PSRLW), X86(PSRLD), X86(PSRLQ)},
    [VV_VEC_INT_EQ]      = {X86(PCMPEQB), X86(PCMPEQW), X86(PCMPEQD), X86(PCMPEQQ)},
    [VV_VEC_INT_GT]      = {X86(PCMPGTB), X86(PCMPGTW), X86(PCMPGTD), X86(VPCMPGTQ)},
};
// clang-format on

// The pshufd immediate that copies the upper half of each 64-bit lane over its lower half.
enum { UPPER_HALVES = 0xF5 };

static ZydisMnemonic instruction_for(Shape s, VvOpcode opcode) {
    if (opcode == VV_VEC_INT_RSHIFT && s.lane == WORD_BYTES && has(s.lir, EVEX_FORMS))
        return X86(VPSRAQ);
    return instructions[opcode][lane_rank(s.lane)];
}

static Value *apply(Shape s, ZydisMnemonic mnemonic, Value *a, Value *b) {
    return vv_lir_packed(s.lir, mnemonic, s.size, a, b, NO_IMMEDIATE);
}

// An operation that is one instruction, given for lanes of 1, 2, 4 and 8 bytes. `a` is NULL if it has one
// operand.
static Value *by_lane_size(Shape s, Value *a, Value *b, int of_1, int of_2, int of_4, int of_8) {
    ZydisMnemonic mnemonic = (ZydisMnemonic)(int[]){of_1, of_2, of_4, of_8}[lane_rank(s.lane)];
    assert(mnemonic);
    return apply(s, mnemonic, a, b);
}

static Value *shift_by(Shape s, ZydisMnemonic mnemonic, Value *value, uint32_t count) {
    return vv_lir_packed(s.lir, mnemonic, s.size, value, NULL, (int)count);
}

static Value *splat(Shape s, uint32_t lane_bytes, uint64_t lane) {
    return vv_lir_splat(s.lir, s.size, lane_bytes, lane);
}

static Value *upper_halves(Shape s, Value *value) {
    return vv_lir_packed(s.lir, X86(PSHUFD), s.size, NULL, value, UPPER_HALVES);
}

static Value *as_mask(Value *value, uint32_t lane_bytes) {
    value->mask_bytes = (uint8_t)VV_MAX(value->mask_bytes, lane_bytes);
    return value;
}

static Value *bitwise(Shape s, ZydisMnemonic mnemonic, Value *a, Value *b) {
    return as_mask(apply(s, mnemonic, a, b), VV_MIN(a->mask_bytes, b->mask_bytes));
}

// x if `value` is ~x, else NULL.
static Value *inverse_of(const Value *value) {
    if (!is_defined_by(value, X86(PXOR)))
        return NULL;
    const Ins *ins = value->definition;
    return vv_lir_is_filled(ins->in[B], 0xFF) ? ins->in[A] : NULL;
}

static Value *inverted(Shape s, Value *value) {
    return inverse_of(value) ? inverse_of(value) : bitwise(s, X86(PXOR), value, splat(s, 1, 0xFF));
}

static Value *sign_mask64(Shape s, Value *value) {
    if (has(s.lir, COMPARE_64))
        return as_mask(apply(s, X86(VPCMPGTQ), splat(s, 1, 0), value), 8);
    return as_mask(shift_by(s, X86(PSRAD), upper_halves(s, value), 31), 8);
}

static Value *greater(Shape s, Value *a, Value *b) {
    if (has(s.lir, EVEX_FORMS))
        return vv_lower_greater_in_mask(s, a, b);
    if (s.lane < 8 || has(s.lir, COMPARE_64))
        return as_mask(apply(s, instruction_for(s, VV_VEC_INT_GT), a, b), s.lane);
    if (vv_lir_is_filled(a, 0))
        return sign_mask64(s, b);
    // Where the upper halves are equal, that of b - a is all ones just if the lower ones borrow.
    Value *difference = apply(s, X86(PSUBQ), b, a);
    Value *by_lower = apply(s, X86(PAND), difference, apply(s, X86(PCMPEQD), a, b));
    return as_mask(upper_halves(s, apply(s, X86(POR), by_lower, apply(s, X86(PCMPGTD), a, b))), 8);
}

// The lane size if `mask` is the lanes of some vector that are negative, else 0. That vector goes in *of.
static uint32_t is_sign_mask(const Value *mask, Value **of) {
    const Ins *ins = mask->definition;
    for (uint32_t rank = 0; ins && rank < 4; rank++) {
        bool compares = ins->mnemonic == instructions[VV_VEC_INT_GT][rank] && vv_lir_is_filled(ins->in[A], 0);
        int top_bit = (8 << rank) - 1;
        bool shifts = ins->mnemonic == instructions[VV_VEC_INT_RSHIFT][rank] && ins->immediate == top_bit;
        if (compares || shifts) {
            *of = ins->in[compares ? B : A];
            return 1U << rank;
        }
    }
    return 0;
}

static bool are_upper_halves(const Value *value) {
    return is_defined_by(value, X86(PSHUFD)) && value->definition->immediate == UPPER_HALVES;
}

// Whether both are that instruction on some vector and one and the same constant.
static bool share_constant(const Value *a, const Value *b, ZydisMnemonic mnemonic) {
    return is_defined_by(a, mnemonic) && is_defined_by(b, mnemonic) && vv_lir_known(a->definition->in[B]) &&
           a->definition->in[B] == b->definition->in[B];
}

/* Checks test many registers at once: their signs for an overflow, their upper bits for a range, or for the
 * smallest integer, which a failed conversion gives. One test does for all of them. */
static Value *bitwise_or(Shape s, Value *a, Value *b) {
    if (share_constant(a, b, X86(PAND)))
        return apply(s, X86(PAND), apply(s, X86(POR), a->definition->in[A], b->definition->in[A]),
                     a->definition->in[B]);
    if (share_constant(a, b, X86(PCMPEQD)) && a->definition->in[B] == splat(s, 4, (uint32_t)INT32_MIN)) {
        Value *least = apply(s, X86(PMINSD), a->definition->in[A], b->definition->in[A]);
        return as_mask(apply(s, X86(PCMPEQD), least, a->definition->in[B]), 4);
    }
    if (has(s.lir, EVEX_FORMS))
        return bitwise(s, X86(POR), a, b);
    Value *first = NULL;
    Value *second = NULL;
    s.lane = is_sign_mask(a, &first);
    if (!s.lane || s.lane != is_sign_mask(b, &second))
        return bitwise(s, X86(POR), a, b);
    if (are_upper_halves(first) && are_upper_halves(second) && s.lane == 4)
        return sign_mask64(s, apply(s, X86(POR), first->definition->in[B], second->definition->in[B]));
    return greater(s, splat(s, 1, 0), apply(s, X86(POR), first, second));
}

static Value *bitwise_and(Shape s, Value *a, Value *b) {
    Value *not_a = inverse_of(a);
    Value *not_b = inverse_of(b);
    if (not_a && not_b)
        return inverted(s, bitwise_or(s, not_a, not_b));
    if (not_a || not_b)
        return bitwise(s, X86(PANDN), not_a ? not_a : not_b, not_a ? b : a);
    return bitwise(s, X86(PAND), a, b);
}

static Value *equal(Shape s, Value *a, Value *b) {
    ZydisMnemonic shift = instruction_for(s, VV_VEC_UINT_RSHIFT);
    if (is_defined_by(a, shift) && a->definition->immediate == (int)(8 * s.lane - 1) &&
        vv_lir_is_filled(b, 0))
        return inverted(s, greater(s, splat(s, 1, 0), a->definition->in[A]));
    return as_mask(apply(s, instruction_for(s, VV_VEC_INT_EQ), a, b), s.lane);
}

static Value *compare_floats(Shape s, Value *a, Value *b, int predicate) {
    ZydisMnemonic mnemonic = s.lane == 4 ? X86(CMPPS) : X86(CMPPD);
    return as_mask(vv_lir_packed(s.lir, mnemonic, s.size, a, b, predicate), s.lane);
}

static Value *select_lanes(Shape s, Value *mask, Value *if_set, Value *if_clear) {
    if (inverse_of(mask)) {
        Value *other = if_set;
        mask = inverse_of(mask);
        if_set = if_clear;
        if_clear = other;
    }
    if (has(s.lir, EVEX_FORMS))
        return vv_mask_select(s, vv_mask_of_signs(s, mask), if_set, if_clear);
    if (s.lane == 2 && mask->mask_bytes < 2)
        mask = as_mask(shift_by(s, X86(PSRAW), mask, 15), 2);
    if (mask->mask_bytes >= s.lane && vv_lir_is_filled(if_clear, 0))
        return bitwise(s, X86(PAND), mask, if_set);
    if (mask->mask_bytes >= s.lane && vv_lir_is_filled(if_set, 0))
        return bitwise(s, X86(PANDN), mask, if_clear);
    return vv_lir_blend(s.lir, s.size, s.lane, mask, if_set, if_clear);
}

// The even bytes and the odd bytes are multiplied apart, as words.
static Value *multiply8(Shape s, Value *a, Value *b) {
    Value *even = apply(s, X86(PAND), apply(s, X86(PMULLW), a, b), splat(s, 2, 0x00FF));
    Value *odd_a = shift_by(s, X86(PSRLW), a, 8);
    Value *odd = apply(s, X86(PMULLW), odd_a, apply(s, X86(PAND), b, splat(s, 2, 0xFF00)));
    return apply(s, X86(POR), even, odd);
}

// The upper half of each lane of `value` times the lower half of `other`; NULL if that is known to be zero.
static Value *cross_product(Shape s, Value *value, Value *other) {
    const Bits *known = vv_lir_known(value);
    if (!known)
        return apply(s, X86(PMULUDQ), upper_halves(s, value), other);
    Bits upper;
    for (uint32_t k = 0; k < ZMM_BYTES / WORD_BYTES; k++)
        upper.words[k] = known->words[k] >> 32;
    Value *factor = vv_lir_constant(s.lir, VV_BANK_VECTOR, s.size, &upper, false);
    return vv_lir_is_filled(factor, 0) ? NULL : apply(s, X86(PMULUDQ), other, factor);
}

static Value *multiply64(Shape s, Value *a, Value *b) {
    Value *first = cross_product(s, a, b);
    Value *second = cross_product(s, b, a);
    Value *cross = first ? first : second;
    if (first && second)
        cross = apply(s, X86(PADDQ), first, second);
    Value *low = apply(s, X86(PMULUDQ), a, b);
    return cross ? apply(s, X86(PADDQ), low, shift_by(s, X86(PSLLQ), cross, 32)) : low;
}

// Flipping the negative lanes before and after turns a logical shift into an arithmetic one.
static Value *flip_negative64(Shape s, Value *value, Value *signs_of) {
    return apply(s, X86(PXOR), value, sign_mask64(s, signs_of));
}

static Value *shift_bytes_by_constant(Shape s, VvOpcode opcode, Value *value, uint32_t count) {
    if (opcode == VV_VEC_INT_LSHIFT)
        return apply(s, X86(PAND), shift_by(s, X86(PSLLW), value, count), splat(s, 1, 0xFFU << count));
    if (opcode == VV_VEC_INT_RSHIFT && count == 7)
        return greater(s, splat(s, 1, 0), value);
    Value *logical = apply(s, X86(PAND), shift_by(s, X86(PSRLW), value, count), splat(s, 1, 0xFFU >> count));
    if (opcode == VV_VEC_UINT_RSHIFT)
        return logical;
    Value *sign = splat(s, 1, 0x80U >> count);
    return apply(s, X86(PSUBB), apply(s, X86(PXOR), logical, sign), sign);
}

static Value *shift_by_constant(Shape s, VvOpcode opcode, Value *value, uint32_t count) {
    uint32_t top = 8 * s.lane - 1;
    if (count > top && opcode != VV_VEC_INT_RSHIFT)
        return splat(s, 1, 0);
    count = VV_MIN(count, top);
    if (count == 0)
        return value;
    if (count == 1 && opcode == VV_VEC_INT_LSHIFT)
        return apply(s, instruction_for(s, VV_VEC_INT_ADD), value, value);
    if (s.lane == 1)
        return shift_bytes_by_constant(s, opcode, value, count);
    if (opcode != VV_VEC_INT_RSHIFT)
        return shift_by(s, instruction_for(s, opcode), value, count);
    // More ports compare than shift.
    if (s.lane < 8 && count == top && has(s.lir, VEX_FORMS) && !has(s.lir, EVEX_FORMS))
        return greater(s, splat(s, 1, 0), value);
    if (instruction_for(s, opcode))
        return as_mask(shift_by(s, instruction_for(s, opcode), value, count), count == top ? s.lane : 0);
    if (count == top)
        return sign_mask64(s, value);
    Value *sign = splat(s, 8, UINT64_C(1) << (top - count));
    return apply(s, X86(PSUBQ), apply(s, X86(PXOR), shift_by(s, X86(PSRLQ), value, count), sign), sign);
}

static Value *shift_by_register(Shape s, ZydisMnemonic mnemonic, Value *value, Value *count) {
    Ins ins = vv_lir_packed_form(s.lir, mnemonic, s.size, value, count, NO_IMMEDIATE);
    ins.b_size = XMM_BYTES;
    ins.memory_size = 0;
    return vv_lir_compute(s.lir, VV_BANK_VECTOR, &ins);
}

// Each byte is shifted at the end of a word from which no neighbour's bits can come in.
static Value *shift_bytes_by_register(Shape s, VvOpcode opcode, Value *value, Value *count) {
    ZydisMnemonic mnemonic = instructions[opcode][1];
    Value *even;
    Value *odd;
    if (opcode == VV_VEC_INT_LSHIFT) {
        even = apply(s, X86(PAND), shift_by_register(s, mnemonic, value, count), splat(s, 2, 0x00FF));
        odd = shift_by_register(s, mnemonic, apply(s, X86(PAND), value, splat(s, 2, 0xFF00)), count);
    } else {
        even = shift_by_register(s, mnemonic, shift_by(s, X86(PSLLW), value, 8), count);
        even = shift_by(s, X86(PSRLW), even, 8);
        odd = apply(s, X86(PAND), shift_by_register(s, mnemonic, value, count), splat(s, 2, 0xFF00));
    }
    return apply(s, X86(POR), even, odd);
}

static Value *shift_by_scalar(Shape s, VvOpcode opcode, Value *value, Value *count) {
    if (vv_lir_known(count))
        return shift_by_constant(s, opcode, value, (uint32_t)(vv_lir_known(count)->words[0] % 64));
    count = vv_lir_alu(s.lir, X86(AND), count, vv_lir_int(s.lir, 63), 0);
    count = vv_lower_transfer(s.lir, VV_BANK_VECTOR, count, WORD_BYTES);
    if (s.lane == 1)
        return shift_bytes_by_register(s, opcode, value, count);
    if (instruction_for(s, opcode))
        return shift_by_register(s, instruction_for(s, opcode), value, count);
    return flip_negative64(s, shift_by_register(s, X86(PSRLQ), flip_negative64(s, value, value), count),
                           value);
}

// Without an instruction for it, each of a count's six bits selects a shift by a constant.
static Value *shift_bit_by_bit(Shape s, VvOpcode opcode, Value *value, Value *counts) {
    for (uint32_t bit = 0; bit < 6; bit++) {
        ZydisMnemonic left = instructions[VV_VEC_INT_LSHIFT][s.lane == 1 ? 1 : lane_rank(s.lane)];
        Value *bit_on_top = shift_by(s, left, counts, 8 * s.lane - 1 - bit);
        value = select_lanes(s, bit_on_top, shift_by_constant(s, opcode, value, 1U << bit), value);
    }
    return value;
}

// Whether a mask has left no lane above 63.
static bool is_masked_to_count(Shape s, const Value *counts) {
    for (int k = A; k <= B && is_defined_by(counts, X86(PAND)); k++) {
        const Bits *mask = vv_lir_known(counts->definition->in[k]);
        if (mask && counts->definition->in[k] == splat(s, s.lane, mask->words[0] & 63))
            return true;
    }
    return false;
}

static Value *shift_by_vector(Shape s, VvOpcode opcode, Value *value, Value *counts) {
    const Bits *known = vv_lir_known(counts);
    if (known && counts == splat(s, s.lane, known->words[0]))
        return shift_by_constant(s, opcode, value, known->bytes[0] % 64U);
    if (!has(s.lir, LANE_SHIFTS) || s.lane < (has(s.lir, EVEX_FORMS) ? 2 : 4))
        return shift_bit_by_bit(s, opcode, value, counts);
    if (!is_masked_to_count(s, counts))
        counts = apply(s, X86(PAND), counts, splat(s, s.lane, 63));
    if (opcode == VV_VEC_INT_LSHIFT)
        return by_lane_size(s, value, counts, 0, X86(VPSLLVW), X86(VPSLLVD), X86(VPSLLVQ));
    if (opcode == VV_VEC_UINT_RSHIFT)
        return by_lane_size(s, value, counts, 0, X86(VPSRLVW), X86(VPSRLVD), X86(VPSRLVQ));
    if (instruction_for(s, opcode))
        return by_lane_size(s, value, counts, 0, X86(VPSRAVW), X86(VPSRAVD), X86(VPSRAVQ));
    return flip_negative64(s, apply(s, X86(VPSRLVQ), flip_negative64(s, value, value), counts), value);
}

// By the sum or the difference of two powers of two. NULL for any other factor.
static Value *multiply_by_shifts(Shape s, Value *value, uint64_t factor) {
    uint64_t low = factor & -factor;
    bool subtracts = __builtin_popcountll(factor) > 2;
    uint64_t high = subtracts ? factor + low : factor - low;
    if (__builtin_popcountll(high) != 1)
        return NULL;
    Value *larger = shift_by_constant(s, VV_VEC_INT_LSHIFT, value, (uint32_t)__builtin_ctzll(high));
    Value *smaller = shift_by_constant(s, VV_VEC_INT_LSHIFT, value, (uint32_t)__builtin_ctzll(low));
    if (subtracts)
        return apply(s, s.lane == 1 ? X86(PSUBB) : X86(PSUBQ), larger, smaller);
    return apply(s, instruction_for(s, VV_VEC_INT_ADD), larger, smaller);
}

static Value *multiply(Shape s, Value *a, Value *b) {
    const Bits *known = vv_lir_known(b);
    uint64_t factor = known ? known->words[0] & (UINT64_MAX >> (64 - 8 * s.lane)) : 0;
    factor = factor && b == splat(s, s.lane, factor) ? factor : 0;
    if (factor && (factor & (factor - 1)) == 0)
        return shift_by_constant(s, VV_VEC_INT_LSHIFT, a, (uint32_t)__builtin_ctzll(factor));
    if (s.lane == WORD_BYTES && has(s.lir, EVEX_FORMS))
        return apply(s, X86(VPMULLQ), a, b);
    Value *shifted = factor && (s.lane == 1 || s.lane == 8) ? multiply_by_shifts(s, a, factor) : NULL;
    if (shifted)
        return shifted;
    if (s.lane == 1)
        return multiply8(s, a, b);
    if (s.lane == 8)
        return multiply64(s, a, b);
    return apply(s, s.lane == 2 ? X86(PMULLW) : X86(PMULLD), a, b);
}

// A table gives the count for each half of a byte, and the bytes of each lane are added up.
Value *vv_lower_count_bits(Lir *lir, uint32_t size, uint32_t lane_bytes, Value *value) {
    Shape s = {lir, size, lane_bytes};
    Bits counts;
    for (uint32_t k = 0; k < ZMM_BYTES; k++)
        counts.bytes[k] = (uint8_t)__builtin_popcount(k % XMM_BYTES);
    Value *table = vv_lir_constant(lir, VV_BANK_VECTOR, size, &counts, false);
    Value *low = apply(s, X86(PAND), value, splat(s, 1, 0x0F));
    ZydisMnemonic shift = instructions[VV_VEC_UINT_RSHIFT][VV_MAX(lane_rank(s.lane), 1)];
    Value *high = apply(s, X86(PAND), shift_by(s, shift, value, 4), splat(s, 1, 0x0F));
    low = apply(s, X86(PSHUFB), table, low);
    high = apply(s, X86(PSHUFB), table, high);
    Value *sums = apply(s, X86(PADDB), low, high);
    if (s.lane == WORD_BYTES)
        return apply(s, X86(PSADBW), sums, splat(s, 1, 0));
    sums = s.lane >= 2 ? apply(s, X86(PMADDUBSW), sums, splat(s, 1, 1)) : sums;
    return s.lane == 4 ? apply(s, X86(PMADDWD), sums, splat(s, 2, 1)) : sums;
}

static Value *round_lanes(Shape s, Value *value, int mode) {
    return vv_lir_packed(s.lir, s.lane == 4 ? X86(ROUNDPS) : X86(ROUNDPD), s.size, NULL, value, mode);
}

static bool is_no_nan(Shape s, const Value *value) {
    const Bits *known = vv_lir_known(value);
    uint64_t infinity = s.lane == 4 ? 0x7F800000 : UINT64_C(0x7FF0000000000000);
    for (uint32_t at = 0; known && at < s.size; at += s.lane) {
        uint64_t lane = known->words[at / WORD_BYTES] >> 8 * (at % WORD_BYTES);
        if ((lane & (UINT64_MAX >> (65 - 8 * s.lane))) > infinity)
            return false;
    }
    return known != NULL;
}

// The first of two NaNs wins. Beside a number the order is free, and the other operand can come from memory.
static Value *add_or_multiply(Shape s, Value *a, Value *b, ZydisMnemonic of_4, ZydisMnemonic of_8) {
    bool swaps = is_no_nan(s, a);
    Ins ins = vv_lir_packed_form(s.lir, s.lane == 4 ? of_4 : of_8, s.size, swaps ? b : a, swaps ? a : b,
                                 NO_IMMEDIATE);
    ins.flags |= swaps || is_no_nan(s, b) ? COMMUTES : 0;
    return vv_lir_compute(s.lir, VV_BANK_VECTOR, &ins);
}

static Value *lower_lanewise(Shape s, VvOpcode opcode, Value *a, Value *b, Value *c) {
    Value *result = has(s.lir, EVEX_FORMS) ? vv_lower_with_evex(s, opcode, a, b) : NULL;
    if (result)
        return result;
    uint64_t sign_bit = UINT64_C(1) << (8 * s.lane - 1);
    switch ((VvLanewiseOpcode)opcode) {
    case VV_VEC_INT_ADD: return apply(s, instruction_for(s, opcode), a, b);
    case VV_VEC_INT_SUB: return by_lane_size(s, a, b, X86(PSUBB), X86(PSUBW), X86(PSUBD), X86(PSUBQ));
    case VV_VEC_INT_MUL: return a->constant ? multiply(s, b, a) : multiply(s, a, b);
    case VV_VEC_INT_AND: return bitwise_and(s, a, b);
    case VV_VEC_INT_OR: return bitwise_or(s, a, b);
    case VV_VEC_INT_XOR: return bitwise(s, X86(PXOR), a, b);
    case VV_VEC_INT_LSHIFT:
    case VV_VEC_INT_RSHIFT:
    case VV_VEC_UINT_RSHIFT:
        return b->bank == VV_BANK_VECTOR ? shift_by_vector(s, opcode, a, b)
                                         : shift_by_scalar(s, opcode, a, b);
    case VV_VEC_INT_ABS: return by_lane_size(s, NULL, a, X86(PABSB), X86(PABSW), X86(PABSD), 0);
    case VV_VEC_INT_POPCOUNT: return vv_lower_count_bits(s.lir, s.size, s.lane, a);
    case VV_VEC_INT_MIN: return by_lane_size(s, a, b, X86(PMINSB), X86(PMINSW), X86(PMINSD), 0);
    case VV_VEC_INT_MAX: return by_lane_size(s, a, b, X86(PMAXSB), X86(PMAXSW), X86(PMAXSD), 0);
    case VV_VEC_UINT_MIN: return by_lane_size(s, a, b, X86(PMINUB), X86(PMINUW), X86(PMINUD), 0);
    case VV_VEC_UINT_MAX: return by_lane_size(s, a, b, X86(PMAXUB), X86(PMAXUW), X86(PMAXUD), 0);
    case VV_VEC_UINT_AVERAGE: return by_lane_size(s, a, b, X86(PAVGB), X86(PAVGW), 0, 0);
    case VV_VEC_INT_ADD_SAT: return by_lane_size(s, a, b, X86(PADDSB), X86(PADDSW), 0, 0);
    case VV_VEC_INT_SUB_SAT: return by_lane_size(s, a, b, X86(PSUBSB), X86(PSUBSW), 0, 0);
    case VV_VEC_UINT_ADD_SAT: return by_lane_size(s, a, b, X86(PADDUSB), X86(PADDUSW), 0, 0);
    case VV_VEC_UINT_SUB_SAT: return by_lane_size(s, a, b, X86(PSUBUSB), X86(PSUBUSW), 0, 0);
    case VV_VEC_INT_MUL_HIGH: return apply(s, X86(PMULHW), a, b);
    case VV_VEC_UINT_MUL_HIGH: return apply(s, X86(PMULHUW), a, b);
    case VV_VEC_INT_MUL_ROUND: return apply(s, X86(PMULHRSW), a, b);
    case VV_VEC_INT_MUL_HALVES: return apply(s, X86(PMULDQ), a, b);
    case VV_VEC_UINT_MUL_HALVES: return apply(s, X86(PMULUDQ), a, b);
    case VV_VEC_INT_EQ: return equal(s, a, b);
    case VV_VEC_INT_NE: return inverted(s, equal(s, a, b));
    case VV_VEC_INT_GT: return greater(s, a, b);
    case VV_VEC_UINT_GT: break; // legal only with AVX-512
    case VV_VEC_INT_IS_TRUE: return a->mask_bytes >= s.lane ? a : inverted(s, equal(s, a, splat(s, 1, 0)));
    case VV_VEC_SELECT: return select_lanes(s, a, b, c);
    case VV_VEC_FLOAT_ADD: return add_or_multiply(s, a, b, X86(ADDPS), X86(ADDPD));
    case VV_VEC_FLOAT_SUB: return by_lane_size(s, a, b, 0, 0, X86(SUBPS), X86(SUBPD));
    case VV_VEC_FLOAT_MUL: return add_or_multiply(s, a, b, X86(MULPS), X86(MULPD));
    case VV_VEC_FLOAT_DIV: return by_lane_size(s, a, b, 0, 0, X86(DIVPS), X86(DIVPD));
    case VV_VEC_FLOAT_NEG: return apply(s, X86(XORPS), a, splat(s, s.lane, sign_bit));
    case VV_VEC_FLOAT_ABS: return apply(s, X86(ANDPS), a, splat(s, s.lane, ~sign_bit));
    case VV_VEC_FLOAT_SQRT: return by_lane_size(s, NULL, a, 0, 0, X86(SQRTPS), X86(SQRTPD));
    case VV_VEC_FLOAT_FLOOR: return round_lanes(s, a, ROUND_DOWN);
    case VV_VEC_FLOAT_CEIL: return round_lanes(s, a, ROUND_UP);
    case VV_VEC_FLOAT_TRUNC: return round_lanes(s, a, ROUND_TO_ZERO);
    case VV_VEC_FLOAT_RINT: return round_lanes(s, a, ROUND_TO_EVEN);
    case VV_VEC_FLOAT_XOR: return apply(s, X86(XORPS), a, b);
    case VV_VEC_FLOAT_MIN: return by_lane_size(s, a, b, 0, 0, X86(MINPS), X86(MINPD));
    case VV_VEC_FLOAT_MAX: return by_lane_size(s, a, b, 0, 0, X86(MAXPS), X86(MAXPD));
    case VV_VEC_FLOAT_EQ: return compare_floats(s, a, b, LANES_EQUAL);
    case VV_VEC_FLOAT_NE: return compare_floats(s, a, b, LANES_NOT_EQUAL);
    case VV_VEC_FLOAT_LT: return compare_floats(s, a, b, LANES_LESS);
    case VV_VEC_FLOAT_LE: return compare_floats(s, a, b, LANES_LESS_OR_EQUAL);
    case VV_VEC_INT_TO_SINGLE: return apply(s, X86(CVTDQ2PS), NULL, a);
    case VV_VEC_SINGLE_TO_INT: return apply(s, X86(CVTTPS2DQ), NULL, a);
    }
    abort();
}

static Value *lower_regroup(Shape s, const VvOp *op, Value *a, Value *b, Value *c) {
    switch ((VvRegroupOpcode)op->opcode) {
    case VV_VEC_INT_NARROW_SAT: return by_lane_size(s, a, b, 0, X86(PACKSSWB), X86(PACKSSDW), 0);
    case VV_VEC_UINT_NARROW_SAT: return by_lane_size(s, a, b, 0, X86(PACKUSWB), X86(PACKUSDW), 0);
    case VV_VEC_INT_DOT_PAIRS: return apply(s, X86(PMADDWD), a, b);
    case VV_VEC_INT_DOT_BYTES: return apply(s, X86(PMADDUBSW), a, b);
    case VV_VEC_UINT_SAD: return apply(s, X86(PSADBW), a, b);
    case VV_VEC_PERMUTE: return vv_lower_permute(s, op->type.lanes, a, b, c);
    case VV_VEC_LOOKUP: return apply(s, X86(PSHUFB), b, a);
    }
    abort();
}

Parts vv_lower_lanewise(Lowering *l, const VvOp *op) {
    Shape s = shape_of(l->lir, type_of(l, op->args[0]));
    Parts result = {0};
    for (uint32_t part = 0; part < part_count(l->lir, vv_type_bytes(op->type)); part++) {
        Value *in[3]; // the first stands in for any that are missing
        for (uint32_t k = 0; k < VV_COUNT(in); k++) {
            VvRef ref = op->args[k < op->arg_count ? k : 0];
            in[k] = vv_is_vector(type_of(l, ref)) ? vector_of(l, ref).part[part] : vv_scalar_of(l, ref);
        }
        if (op->opcode == VV_VEC_LOOKUP)
            in[1] = vv_lower_table(l, op->args[1], s.size);
        result.part[part] = vv_op_class(op->opcode) == VV_CLASS_REGROUP
                                ? lower_regroup(s, op, in[0], in[1], in[2])
                                : lower_lanewise(s, op->opcode, in[0], in[1], in[2]);
    }
    return result;
}

// The flags say "equal" if the first `bytes` of `mask` are all ones, or all zeros.
static void test_mask(Shape s, Value *mask, uint32_t bytes, bool wants_ones) {
    Lir *lir = s.lir;
    uint32_t relevant = UINT32_MAX >> (32 - bytes);
    Value *signed_lanes = NULL;
    uint32_t lane = is_sign_mask(mask, &signed_lanes);
    if (lane && bytes % lane == 0) {
        mask = signed_lanes;
        relevant = top_bytes(bytes, lane);
    }
    bool is_whole = relevant == UINT32_MAX >> (32 - s.size);
    Value *bits = vv_lir_convert(lir, X86(PMOVMSKB), VV_BANK_GENERAL, 4, mask, s.size, 0);
    Value *wanted = vv_lir_int(lir, (int32_t)relevant);
    if (wants_ones && !is_whole)
        bits = vv_lir_alu(lir, X86(AND), bits, wanted, 0);
    if (wants_ones)
        vv_lir_compare(lir, X86(CMP), 4, bits, wanted);
    else
        vv_lir_compare(lir, X86(TEST), 4, bits, is_whole ? bits : wanted);
}

static void test_all_zero(Shape s, Value *value, uint32_t bytes) {
    if (value->mask_bytes && inverse_of(value))
        test_mask(s, inverse_of(value), bytes, true);
    else if (value->mask_bytes)
        test_mask(s, value, bytes, false);
    else if (bytes < s.size)
        vv_lir_compare(s.lir, X86(PTEST), s.size, value, vv_lower_prefix_mask(s.lir, s.size, bytes));
    else if (is_defined_by(value, X86(PAND)))
        vv_lir_compare(s.lir, X86(PTEST), s.size, value->definition->in[A], value->definition->in[B]);
    else
        vv_lir_compare(s.lir, X86(PTEST), s.size, value, value);
}

// A value that is not zero in just the lanes that fail the guard.
static Value *failing_lanes(Shape s, const VvOp *guard, Value *value) {
    if (guard->opcode == VV_VEC_GUARD_FALSE)
        return value;
    if (value->mask_bytes < s.lane)
        return equal(s, value, splat(s, 1, 0));
    return inverted(s, value);
}

Condition vv_lower_vector_test(Lowering *l, const VvOp *guard) {
    VvType type = type_of(l, guard->args[0]);
    Shape s = shape_of(l->lir, type);
    Parts vector = vector_of(l, guard->args[0]);
    uint32_t bytes = vv_type_bytes(type);
    if (has(l->lir, EVEX_FORMS))
        return vv_lower_mask_test(s, guard, vector.part[0], type.lanes);
    Value *failing = failing_lanes(s, guard, vector.part[0]);
    for (uint32_t at = s.size; at < bytes; at += s.size) {
        Value *rest = failing_lanes(s, guard, vector.part[at / s.size]);
        if (bytes - at < s.size)
            rest = apply(s, X86(PAND), rest, vv_lower_prefix_mask(s.lir, s.size, bytes - at));
        failing = bitwise_or(s, failing, rest);
    }
    test_all_zero(s, failing, VV_MIN(bytes, s.size));
    return IF_EQUAL;
}
