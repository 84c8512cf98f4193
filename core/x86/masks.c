#include "x86/masks.h"

#include <assert.h>
#include <string.h>

// By the rank of the lane size.
#define BY_LANE_SIZE(before, after)                                                                          \
    {X86(before##B##after), X86(before##W##after), X86(before##D##after), X86(before##Q##after)}

static const uint16_t spreads[] = BY_LANE_SIZE(VPMOVM2, );
static const uint16_t sign_tests[] = BY_LANE_SIZE(VPMOV, 2M);
static const uint16_t bit_tests[2][4] = {BY_LANE_SIZE(VPTESTM, ), BY_LANE_SIZE(VPTESTNM, )};
static const uint16_t comparisons[][4] = {[SIGNED_ORDER] = BY_LANE_SIZE(VPCMP, ),
                                          [UNSIGNED_ORDER] = BY_LANE_SIZE(VPCMPU, ),
                                          [FLOAT_ORDER] = {0, 0, X86(CMPPS), X86(CMPPD)}};

// The lane size for which the instruction stands in that row, or 0.
static uint32_t lane_in(const uint16_t *row, const Ins *ins) {
    for (uint32_t rank = 0; ins && rank < 4; rank++)
        if (row[rank] && ins->mnemonic == row[rank])
            return 1U << rank;
    return 0;
}

static uint32_t width_of(const Value *mask) {
    return mask->mask_width ? mask->mask_width : 64;
}

static Value *with_width(Value *mask, uint32_t width) {
    mask->mask_width = (uint8_t)VV_MIN(width_of(mask), width);
    return mask;
}

// To and from vectors and words.

uint32_t vv_spread_lane(const Value *vector) {
    return lane_in(spreads, vector->definition);
}

static Value *constant_vector(Shape s, uint64_t bits) {
    Bits lanes = {0};
    for (uint32_t k = 0; k < s.size / s.lane; k++)
        memset(&lanes.bytes[(size_t)k * s.lane], bits >> k & 1 ? 0xFF : 0, s.lane);
    return vv_lir_constant(s.lir, VV_BANK_VECTOR, s.size, &lanes, false);
}

Value *vv_mask_as_vector(Shape s, Value *mask) {
    if (mask->constant)
        return constant_vector(s, mask->constant->bits.words[0]);
    Value *vector =
        vv_lir_convert(s.lir, spreads[lane_rank(s.lane)], VV_BANK_VECTOR, s.size, mask, WORD_BYTES, 0);
    vector->mask_bytes = (uint8_t)s.lane;
    return vector;
}

Value *vv_mask_constant(Lir *lir, uint64_t bits) {
    Value *mask = vv_lir_constant(lir, VV_BANK_MASK, WORD_BYTES, &(Bits){.words = {bits}}, false);
    return with_width(mask, 64 - (uint32_t)__builtin_clzll(bits | 1));
}

Value *vv_mask_behind(Shape s, const Value *vector) {
    if (vv_spread_lane(vector) == s.lane)
        return vector->definition->in[B];
    const Bits *known = vv_lir_known(vector);
    uint64_t bits = 0;
    for (uint32_t k = 0; known && k < s.size; k++) {
        uint8_t top = known->bytes[k | (s.lane - 1)];
        if (known->bytes[k] != top || (top != 0 && top != 0xFF))
            return NULL;
        bits |= (uint64_t)(top & 1) << k / s.lane;
    }
    return known ? vv_mask_constant(s.lir, bits) : NULL;
}

static const uint16_t moves[] = BY_LANE_SIZE(KMOV, ); // by the bytes that the mask fills

Value *vv_mask_of_word(Lir *lir, Value *word) {
    if (vv_lir_known(word))
        return vv_mask_constant(lir, vv_lir_known(word)->words[0]);
    uint32_t moved_bytes = lane_in(moves, word->definition);
    if (moved_bytes && width_of(word->definition->in[B]) <= 8 * moved_bytes)
        return word->definition->in[B];
    return vv_lir_convert(lir, X86(KMOVQ), VV_BANK_MASK, WORD_BYTES, word, WORD_BYTES, WORD_BYTES);
}

// Whether an instruction on mask registers can look at just so many bits.
static bool is_operand_size(uint32_t lanes) {
    return lanes >= 8 && (lanes & (lanes - 1)) == 0;
}

// The rank of the smallest operand size that holds them.
static uint32_t rank_for(uint32_t lanes) {
    return lanes <= 8 ? 0 : 32 - (uint32_t)__builtin_clz((lanes - 1) / 8);
}

Value *vv_mask_as_word(Lir *lir, Value *mask, uint32_t lanes) {
    mask = is_operand_size(lanes) ? mask : vv_mask_cut(lir, mask, lanes);
    return vv_lir_convert(lir, moves[rank_for(lanes)], VV_BANK_GENERAL, lanes > 32 ? WORD_BYTES : 4, mask,
                          WORD_BYTES, 0);
}

// Tests of lanes.

static Value *test_lanes(Shape s, ZydisMnemonic mnemonic, Value *a, Value *b, int immediate) {
    Ins ins = vv_lir_packed_form(s.lir, mnemonic, s.size, a, b, immediate);
    ins.result_size = WORD_BYTES;
    ins.memory_size = a ? ins.memory_size : 0;
    return with_width(vv_lir_compute(s.lir, VV_BANK_MASK, &ins), s.size / s.lane);
}

int vv_shift_count(Shape s, const Value *vector, Value **of) {
    const Ins *ins = vector->definition;
    if (!ins || ins->in[MASK] || vv_element_bytes(ins->mnemonic) != s.lane)
        return 0;
    *of = ins->in[A];
    if (ins->mnemonic == X86(PADDD) || ins->mnemonic == X86(PADDQ))
        return ins->in[A] == ins->in[B];
    if (ins->mnemonic == X86(PSRLD) || ins->mnemonic == X86(PSRLQ))
        return -ins->immediate;
    return ins->mnemonic == X86(PSLLD) || ins->mnemonic == X86(PSLLQ) ? ins->immediate : 0;
}

// The signs of `x << n` and of `-(x & 1)` are one bit of x. Gives that bit, or else 0.
static uint64_t bit_behind_signs(Shape s, const Value *vector, Value **of) {
    static const uint16_t differences[] = BY_LANE_SIZE(PSUB, );
    int count = vv_shift_count(s, vector, of);
    if (count > 0)
        return UINT64_C(1) << (8 * s.lane - 1 - (uint32_t)count);
    const Ins *ins = vector->definition;
    if (lane_in(differences, ins) != s.lane || !vv_lir_is_filled(ins->in[A], 0) ||
        !is_defined_by(ins->in[B], X86(PAND)))
        return 0;
    *of = ins->in[B]->definition->in[A];
    return ins->in[B]->definition->in[B] == vv_lir_splat(s.lir, s.size, s.lane, 1);
}

Value *vv_mask_of_signs(Shape s, Value *vector) {
    Value *whole = NULL;
    uint64_t bit = bit_behind_signs(s, vector, &whole);
    if (bit)
        return test_lanes(s, bit_tests[0][lane_rank(s.lane)], whole, vv_lir_splat(s.lir, s.size, s.lane, bit),
                          NO_IMMEDIATE);
    Value *mask = vv_mask_behind(s, vector);
    return mask ? mask : test_lanes(s, sign_tests[lane_rank(s.lane)], NULL, vector, NO_IMMEDIATE);
}

// Only B can be in memory.
static bool suits_b_better(const Value *a, const Value *b) {
    return !is_load(b) && (is_load(a) || a->constant);
}

Value *vv_mask_of_nonzero(Shape s, Value *vector) {
    Value *mask = vv_mask_behind(s, vector);
    if (mask)
        return mask;
    bool is_and = is_defined_by(vector, X86(PAND));
    Value *a = is_and ? vector->definition->in[A] : vector;
    Value *b = is_and ? vector->definition->in[B] : vector;
    assert(a && b);
    bool swaps = suits_b_better(a, b);
    return test_lanes(s, bit_tests[0][lane_rank(s.lane)], swaps ? b : a, swaps ? a : b, NO_IMMEDIATE);
}

// The predicate that says the same once the operands have changed places.
static int mirrored(Order order, int predicate) {
    enum { FLOAT_GREATER_OR_EQUAL = 13, FLOAT_GREATER = 14 };
    if (predicate == LANES_LESS)
        return order == FLOAT_ORDER ? FLOAT_GREATER : LANES_LESS_OR_EQUAL ^ NEGATES_PREDICATE;
    if (predicate == LANES_LESS_OR_EQUAL)
        return order == FLOAT_ORDER ? FLOAT_GREATER_OR_EQUAL : LANES_LESS ^ NEGATES_PREDICATE;
    return predicate;
}

Value *vv_mask_of_comparison(Shape s, Order order, int predicate, Value *a, Value *b) {
    bool swaps = suits_b_better(a, b);
    return test_lanes(s, comparisons[order][lane_rank(s.lane)], swaps ? b : a, swaps ? a : b,
                      swaps ? mirrored(order, predicate) : predicate);
}

bool vv_is_lane_test(const Ins *ins) {
    return ins && ins->result->bank == VV_BANK_MASK && vv_element_bytes(ins->mnemonic) && !ins->in[MASK];
}

void vv_negate_lane_test(Ins *ins) {
    if (ins->flags & HAS_IMMEDIATE)
        ins->immediate ^= NEGATES_PREDICATE;
    else
        ins->mnemonic =
            bit_tests[lane_in(bit_tests[0], ins) != 0][lane_rank(vv_element_bytes(ins->mnemonic))];
}

// Logic.

static Value *combine(Lir *lir, ZydisMnemonic mnemonic, Value *a, Value *b, int immediate) {
    Ins ins = vv_lir_packed_form(lir, mnemonic, WORD_BYTES, a, b, immediate);
    ins.memory_size = 0;
    return vv_lir_compute(lir, VV_BANK_MASK, &ins);
}

// x if the mask is ~x, else NULL.
static Value *inverse_of(const Value *mask) {
    return is_defined_by(mask, X86(KNOTQ)) ? mask->definition->in[B] : NULL;
}

Value *vv_mask_not(Lir *lir, Value *mask) {
    if (mask->constant)
        return vv_mask_constant(lir, ~mask->constant->bits.words[0]);
    if (inverse_of(mask))
        return inverse_of(mask);
    if (!vv_is_lane_test(mask->definition))
        return combine(lir, X86(KNOTQ), NULL, mask, NO_IMMEDIATE);
    Ins opposite = *mask->definition;
    vv_negate_lane_test(&opposite);
    return with_width(vv_lir_compute(lir, VV_BANK_MASK, &opposite), width_of(mask));
}

Value *vv_mask_and(Lir *lir, Value *a, Value *b) {
    if (inverse_of(a) && inverse_of(b))
        return vv_mask_not(lir, vv_mask_or(lir, inverse_of(a), inverse_of(b)));
    if (inverse_of(b))
        return vv_mask_and(lir, b, a);
    if (inverse_of(a))
        return with_width(combine(lir, X86(KANDNQ), inverse_of(a), b, NO_IMMEDIATE), width_of(b));
    return with_width(combine(lir, X86(KANDQ), a, b, NO_IMMEDIATE), VV_MIN(width_of(a), width_of(b)));
}

// Checks test the signs or the same bits of many registers. One test of their union does for all. Else NULL.
static Value *test_of_union(Lir *lir, const Ins *x, const Ins *y) {
    if (!x || !y || x->mnemonic != y->mnemonic || x->b_size != y->b_size)
        return NULL;
    Shape s = {lir, x->b_size, lane_in(sign_tests, x)};
    if (s.lane)
        return vv_mask_of_signs(s, vv_lir_packed(lir, X86(POR), s.size, x->in[B], y->in[B], NO_IMMEDIATE));
    s.lane = lane_in(bit_tests[0], x);
    if (!s.lane || x->in[B] != y->in[B] || !x->in[B]->constant)
        return NULL;
    Value *both = vv_lir_packed(lir, X86(POR), s.size, x->in[A], y->in[A], NO_IMMEDIATE);
    return test_lanes(s, x->mnemonic, both, x->in[B], NO_IMMEDIATE);
}

Value *vv_mask_or(Lir *lir, Value *a, Value *b) {
    Value *both = test_of_union(lir, a->definition, b->definition);
    return both ? both
                : with_width(combine(lir, X86(KORQ), a, b, NO_IMMEDIATE), VV_MAX(width_of(a), width_of(b)));
}

Value *vv_mask_xor(Lir *lir, Value *a, Value *b) {
    return with_width(combine(lir, X86(KXORQ), a, b, NO_IMMEDIATE), VV_MAX(width_of(a), width_of(b)));
}

Value *vv_mask_from(Lir *lir, Value *mask, uint32_t first) {
    if (first == 0)
        return mask;
    uint32_t left = width_of(mask) > first ? width_of(mask) - first : 1;
    if (is_defined_by(mask, X86(KSHIFTRQ)) && mask->definition->immediate + (int32_t)first < 64) {
        first += (uint32_t)mask->definition->immediate;
        mask = mask->definition->in[B];
    }
    return with_width(combine(lir, X86(KSHIFTRQ), NULL, mask, (int)first), left);
}

Value *vv_mask_cut(Lir *lir, Value *mask, uint32_t lanes) {
    if (mask->constant)
        return vv_mask_constant(lir, mask->constant->bits.words[0] & low_bits(lanes));
    return width_of(mask) <= lanes ? mask : vv_mask_and(lir, mask, vv_mask_constant(lir, low_bits(lanes)));
}

Value *vv_mask_join(Lir *lir, Value *low, uint32_t low_lanes, Value *high, uint32_t lanes) {
    static const uint16_t unpacks[] = {X86(KUNPCKBW), X86(KUNPCKWD), X86(KUNPCKDQ)};
    if (is_operand_size(low_lanes) && lanes <= 2 * low_lanes)
        return with_width(combine(lir, unpacks[rank_for(low_lanes)], high, low, NO_IMMEDIATE), 2 * low_lanes);
    Value *moved =
        with_width(combine(lir, X86(KSHIFTLQ), NULL, high, (int)low_lanes), width_of(high) + low_lanes);
    return vv_mask_or(lir, vv_mask_cut(lir, low, low_lanes), moved);
}

// Uses.

// `kortest` sets the zero flag if no bit of either operand is set, and the carry if each bit is in one of
// them.
static void test_bits(Lir *lir, Value *mask, uint32_t lanes) {
    static const uint16_t tests[] = BY_LANE_SIZE(KORTEST, );
    bool is_union = is_defined_by(mask, X86(KORQ));
    Ins ins =
        vv_lir_packed_form(lir, tests[rank_for(lanes)], WORD_BYTES, is_union ? mask->definition->in[A] : mask,
                           is_union ? mask->definition->in[B] : mask, NO_IMMEDIATE);
    ins.flags = SETS_FLAGS;
    ins.memory_size = 0;
    vv_lir_append(lir, &ins);
}

void vv_mask_test_zero(Lir *lir, Value *mask) {
    test_bits(lir, mask, width_of(mask));
}

Condition vv_mask_test_empty(Lir *lir, Value *mask, uint32_t lanes) {
    mask = is_operand_size(lanes) ? mask : vv_mask_cut(lir, mask, lanes);
    test_bits(lir, inverse_of(mask) ? inverse_of(mask) : mask, lanes);
    return inverse_of(mask) ? IF_BELOW : IF_EQUAL;
}

ZydisMnemonic vv_masked_move(uint32_t lane_bytes) {
    static const uint16_t mnemonics[] = {X86(VMOVDQU8), X86(VMOVDQU16), X86(VMOVDQU32), X86(VMOVDQU64)};
    return mnemonics[lane_rank(lane_bytes)];
}

Value *vv_mask_zeroing(Lir *lir, Ins ins, Value *mask) {
    ins.flags |= ZEROING;
    ins.in[MASK] = mask;
    return vv_lir_compute(lir, VV_BANK_VECTOR, &ins);
}

Value *vv_mask_select(Shape s, Value *mask, Value *if_set, Value *if_clear) {
    static const uint16_t blends[] = BY_LANE_SIZE(VPBLENDM, );
    if (vv_lir_is_filled(if_clear, 0))
        return vv_mask_zeroing(
            s.lir, vv_lir_packed_form(s.lir, vv_masked_move(s.lane), s.size, NULL, if_set, NO_IMMEDIATE),
            mask);
    if (inverse_of(mask) || vv_lir_is_filled(if_set, 0))
        return vv_mask_select(s, vv_mask_not(s.lir, mask), if_clear, if_set);
    Ins ins = vv_lir_packed_form(s.lir, blends[lane_rank(s.lane)], s.size, if_clear, if_set, NO_IMMEDIATE);
    ins.in[MASK] = mask;
    return vv_lir_compute(s.lir, VV_BANK_VECTOR, &ins);
}
