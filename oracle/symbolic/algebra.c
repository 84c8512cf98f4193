#include "oracle/symbolic/rewrite.h"

VvTerm *vv_sym_make(VvTerms *terms, const VvTerm *shape) {
    VvSteps *steps = terms->steps;
    if (!steps)
        return vv_rewrite(terms, shape);
    vv_begin_step(steps);
    VvTerm *result = vv_rewrite(terms, shape);
    vv_conclude(steps, vv_equality(vv_same_shape(result, shape) ? result : vv_raw(steps, shape), result),
                false);
    return result;
}

#define MAKE(...) vv_sym_make(terms, &(VvTerm){__VA_ARGS__})

static VvTerm *agreeing(VvTerms *terms, VvTerm *wanted, uint32_t bits, VvTerm *result) {
    vv_conclude(terms->steps, (VvClaim){wanted, result, bits}, false);
    return result;
}

// What the rule gives, as a step that claims it to agree with `wanted` in its low bits.
#define BY_RULE(wanted, bits, rule) (vv_begin_step(terms->steps), agreeing(terms, (wanted), (bits), (rule)))

VvTerm *vv_sym_constant(VvTerms *terms, uint64_t value) {
    return MAKE(.kind = VV_TERM_CONST, .imm = {value});
}

VvTerm *vv_sym_unknown(VvTerms *terms, uint32_t bits) {
    return MAKE(.kind = VV_TERM_UNKNOWN, .imm = {bits, terms->unknowns++});
}

VvTerm *vv_sym_named_unknown(VvTerms *terms, uint32_t name) {
    return MAKE(.kind = VV_TERM_UNKNOWN, .imm = {64, VV_SIGN_BIT | name});
}

VvTerm *vv_sym_first_memory(VvTerms *terms, uint32_t space, VvTerm *address, uint32_t bytes) {
    return MAKE(.kind = VV_TERM_LOAD, .count = 1, .args = &address, .imm = {UINT64_C(8) * bytes, space});
}

VvTerm *vv_sym_linear(VvTerms *terms, uint64_t constant, VvTerm *const *args, const uint64_t *factors,
                      uint32_t count) {
    return MAKE(.kind = VV_TERM_LINEAR, .count = count, .imm = {constant}, .args = (VvTerm **)args,
                .factors = (uint64_t *)factors);
}

VvTerm *vv_sym_affine(VvTerms *terms, VvTerm *x, uint64_t factor, uint64_t constant) {
    return factor == 1 && constant == 0 ? x : vv_sym_linear(terms, constant, &x, &factor, 1);
}

VvTerm *vv_sym_plus(VvTerms *terms, VvTerm *a, VvTerm *b) {
    return vv_sym_linear(terms, 0, (VvTerm *[]){a, b}, (uint64_t[]){1, 1}, 2);
}

VvTerm *vv_sym_minus(VvTerms *terms, VvTerm *a, VvTerm *b) {
    return vv_sym_linear(terms, 0, (VvTerm *[]){a, b}, (uint64_t[]){1, UINT64_MAX}, 2);
}

VvTerm *vv_sym_times(VvTerms *terms, VvTerm *a, VvTerm *b) {
    return MAKE(.kind = VV_TERM_PRODUCT, .count = 2, .args = (VvTerm *[]){a, b});
}

VvTerm *vv_sym_mul_high(VvTerms *terms, VvTerm *a, VvTerm *b) {
    return MAKE(.kind = VV_TERM_MUL_HIGH, .count = 2, .args = (VvTerm *[]){a, b});
}

VvTerm *vv_sym_abs(VvTerms *terms, VvTerm *x) {
    return MAKE(.kind = VV_TERM_ABS, .count = 1, .args = &x);
}

VvTerm *vv_sym_extreme(VvTerms *terms, VvTermKind kind, bool is_signed, VvTerm *const *args, uint32_t count) {
    return MAKE(.kind = kind, .count = count, .imm = {is_signed}, .args = (VvTerm **)args);
}

VvTerm *vv_sym_min(VvTerms *terms, VvTerm *a, VvTerm *b, bool is_signed) {
    return vv_sym_extreme(terms, VV_TERM_MIN, is_signed, (VvTerm *[]){a, b}, 2);
}

VvTerm *vv_sym_max(VvTerms *terms, VvTerm *a, VvTerm *b, bool is_signed) {
    return vv_sym_extreme(terms, VV_TERM_MAX, is_signed, (VvTerm *[]){a, b}, 2);
}

VvSplit vv_sym_split(VvTerms *terms, VvTerm *term) {
    vv_begin_step(terms->steps);
    VvSplit split = vv_rewrite_split(terms, term);
    VvTerm *whole = split.core;
    if (split.negated || split.offset)
        whole = vv_raw_affine(terms->steps, split.core, split.negated ? UINT64_MAX : 1, split.offset);
    agreeing(terms, term, 64, whole && vv_same_shape(whole, term) ? term : whole);
    return split;
}

VvTerm *vv_sym_wrap(VvTerms *terms, VvTerm *x, uint32_t bits, bool is_signed) {
    return bits >= 64 ? x : MAKE(.kind = VV_TERM_WRAP, .count = 1, .imm = {bits, is_signed}, .args = &x);
}

VvTerm *vv_sym_low_bits(VvTerms *terms, VvTerm *x, uint32_t bits) {
    return bits >= 64 ? x : BY_RULE(x, bits, vv_rewrite_low_bits(terms, x, bits));
}

bool vv_sym_same_low_bits(VvTerms *terms, VvTerm *a, VvTerm *b, uint32_t bits) {
    vv_begin_step(terms->steps);
    bool are_same = a == b || vv_sym_low_bits(terms, a, bits) == vv_sym_low_bits(terms, b, bits);
    agreeing(terms, a, bits, are_same ? b : a);
    return are_same;
}

VvTerm *vv_sym_bitwise(VvTerms *terms, VvTermKind kind, VvTerm *const *args, uint32_t count) {
    return MAKE(.kind = kind, .count = count, .args = (VvTerm **)args);
}

VvTerm *vv_sym_and(VvTerms *terms, VvTerm *a, VvTerm *b) {
    return vv_sym_bitwise(terms, VV_TERM_AND, (VvTerm *[]){a, b}, 2);
}

VvTerm *vv_sym_or(VvTerms *terms, VvTerm *a, VvTerm *b) {
    return vv_sym_bitwise(terms, VV_TERM_OR, (VvTerm *[]){a, b}, 2);
}

VvTerm *vv_sym_xor(VvTerms *terms, VvTerm *a, VvTerm *b) {
    return vv_sym_bitwise(terms, VV_TERM_XOR, (VvTerm *[]){a, b}, 2);
}

VvTerm *vv_sym_shift(VvTerms *terms, VvTermKind kind, VvTerm *x, VvTerm *count) {
    return MAKE(.kind = kind, .count = 2, .args = (VvTerm *[]){x, count});
}

VvTerm *vv_sym_shift_by(VvTerms *terms, VvTermKind kind, VvTerm *x, uint32_t count) {
    return count == 0 ? x : vv_sym_shift(terms, kind, x, vv_sym_constant(terms, count));
}

static VvTerm *raw_byte(VvSteps *steps, VvByte byte) {
    return vv_raw_wrap(
        steps, vv_raw_pair(steps, VV_TERM_LSHR, byte.term, vv_raw_constant(steps, UINT64_C(8) * byte.index)),
        8);
}

VvTerm *vv_sym_join_bytes(VvTerms *terms, const VvByte *bytes, uint32_t count) {
    uint32_t in_place = 0;
    while (in_place < count && bytes[in_place].term == bytes[0].term && bytes[in_place].index == in_place)
        in_place++;
    if (in_place == count)
        return bytes[0].term;
    VvTerm *each[8];
    for (uint32_t k = 0; k < count; k++)
        each[k] = vv_raw_pair(terms->steps, VV_TERM_SHL, raw_byte(terms->steps, bytes[k]),
                              vv_raw_constant(terms->steps, UINT64_C(8) * k));
    return BY_RULE(VV_RAW(terms->steps, .kind = VV_TERM_OR, .count = count, .args = each), 8 * count,
                   vv_rewrite_bytes(terms, bytes, count));
}

bool vv_sym_choose_byte(VvTerms *terms, VvTermKind kind, VvByte a, VvByte b, VvByte *out) {
    VvSteps *steps = terms->steps;
    vv_begin_step(steps);
    if (!vv_rewrite_choose_byte(terms, kind, a, b, out))
        return vv_end_attempt(steps, false);
    agreeing(terms, vv_raw_pair(steps, kind, raw_byte(steps, a), raw_byte(steps, b)), 64,
             raw_byte(steps, *out));
    return true;
}

VvTerm *vv_sym_overlay(VvTerms *terms, VvTerm *old, uint32_t bytes, VvTerm *distance, VvTerm *stored,
                       uint32_t stored_bytes) {
    return MAKE(.kind = VV_TERM_OVERLAY, .count = 3, .imm = {bytes, stored_bytes},
                .args = (VvTerm *[]){old, distance, stored});
}

VvTerm *vv_sym_choose(VvTerms *terms, VvTerm *condition, uint64_t if_true, uint64_t if_false) {
    return vv_sym_affine(terms, condition, if_true - if_false, if_false);
}

VvTerm *vv_sym_not(VvTerms *terms, VvTerm *condition) {
    return vv_sym_choose(terms, condition, 0, 1);
}

VvTerm *vv_sym_in_range(VvTerms *terms, VvTerm *x, VvInterval range) {
    return MAKE(.kind = VV_TERM_IN, .count = 1, .imm = {range.low, range.span}, .args = &x);
}

VvTerm *vv_sym_is_zero(VvTerms *terms, VvTerm *x) {
    return vv_sym_in_range(terms, x, (VvInterval){0, 0});
}

VvTerm *vv_sym_is_nonzero(VvTerms *terms, VvTerm *x) {
    return vv_sym_in_range(terms, x, (VvInterval){1, UINT64_MAX - 1});
}

static VvTerm *raw_equal(VvSteps *steps, VvTerm *a, VvTerm *b) {
    return vv_raw_in(steps,
                     VV_RAW(steps, .kind = VV_TERM_LINEAR, .count = 2, .imm = {0}, .args = (VvTerm *[]){a, b},
                            .factors = (uint64_t[]){1, UINT64_MAX}),
                     (VvInterval){0, 0});
}

VvTerm *vv_sym_equal(VvTerms *terms, VvTerm *a, VvTerm *b) {
    return BY_RULE(raw_equal(terms->steps, a, b), 64, vv_rewrite_equal(terms, a, b));
}

VvTerm *vv_sym_equal_by_lanes(VvTerms *terms, VvTerm *a, VvTerm *b) {
    return BY_RULE(raw_equal(terms->steps, a, b), 64, vv_rewrite_equal_by_lanes(terms, a, b));
}

VvTerm *vv_sym_less(VvTerms *terms, VvTerm *a, VvTerm *b, bool is_signed) {
    return MAKE(.kind = VV_TERM_LESS, .count = 2, .imm = {is_signed}, .args = (VvTerm *[]){a, b});
}

VvTerm *vv_sym_overflows(VvTerms *terms, VvArithmetic op, VvTerm *a, VvTerm *b) {
    return MAKE(.kind = VV_TERM_OVERFLOW, .count = 2, .imm = {op}, .args = (VvTerm *[]){a, b});
}

VvTerm *vv_sym_select(VvTerms *terms, VvTerm *condition, VvTerm *a, VvTerm *b) {
    return MAKE(.kind = VV_TERM_SELECT, .count = 3, .args = (VvTerm *[]){condition, a, b});
}

VvTerm *vv_sym_flat_conjunction(VvTerms *terms, VvTerm *condition) {
    return BY_RULE(condition, 64, vv_rewrite_flat_conjunction(terms, condition));
}

VvTerm *vv_sym_float(VvTerms *terms, VvFloatOp op, VvTerm *const *args, uint32_t count) {
    return MAKE(.kind = VV_TERM_FLOAT, .count = count, .imm = {op}, .args = (VvTerm **)args);
}

VvTerm *vv_sym_float1(VvTerms *terms, VvFloatOp op, VvTerm *x) {
    return vv_sym_float(terms, op, &x, 1);
}

VvTerm *vv_sym_float2(VvTerms *terms, VvFloatOp op, VvTerm *a, VvTerm *b) {
    return vv_sym_float(terms, op, (VvTerm *[]){a, b}, 2);
}
