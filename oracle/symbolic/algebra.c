#include "oracle/symbolic/rewrite.h"

#include <assert.h>

VvTerm *vv_sym_make(VvTerms *terms, const VvTerm *shape) {
    VvSteps *steps = terms->steps;
    if (!steps)
        return vv_rewrite(terms, shape);
    assert((shape->kind != VV_TERM_CONST || shape->count == 0) && "vv_sym_join_bytes asks in that shape");
    VvTerm *result = vv_recall(steps, shape);
    if (result)
        return result;
    vv_begin_step(steps);
    result = vv_rewrite(terms, shape);
    VvTerm *asked = vv_same_shape(result, shape) ? result : vv_raw(steps, shape);
    vv_remember(steps, shape, vv_conclude(steps, vv_equality(asked, result), false));
    return result;
}

static VvTerm *agreeing(VvTerms *terms, VvTerm *wanted, uint32_t bits, VvTerm *result) {
    vv_conclude(terms->steps, (VvClaim){wanted, result, bits}, false);
    return result;
}

// What the rule gives, as a step that claims it to agree with `wanted` in its low bits.
#define BY_RULE(wanted, bits, rule) (vv_begin_step(terms->steps), agreeing(terms, (wanted), (bits), (rule)))

VvSplit vv_sym_split(VvTerms *terms, VvTerm *term) {
    vv_begin_step(terms->steps);
    VvSplit split = vv_rewrite_split(terms, term);
    VvTerm *whole = split.core;
    if (split.negated || split.offset)
        whole = vv_raw_affine(terms->steps, split.core, split.negated ? UINT64_MAX : 1, split.offset);
    agreeing(terms, term, 64, whole && vv_same_shape(whole, term) ? term : whole);
    return split;
}

VvTerm *vv_sym_quotient_as_coded(VvTerms *terms, VvTerm *x, VvTerm *y, bool is_signed) {
    if (!vv_term_is_constant(y) || y->imm[0] == 0)
        return vv_sym_quotient(terms, x, y, is_signed);
    VvTerm *wanted = VV_RAW(terms->steps, .kind = VV_TERM_QUOTIENT, .count = 2, .imm = {is_signed},
                            .args = (VvTerm *[]){x, y});
    return BY_RULE(wanted, 64, vv_rewrite_reciprocal(terms, x, y->imm[0], is_signed));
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
    uint64_t indexes[8];
    for (uint32_t k = 0; k < count; k++) {
        each[k] = bytes[k].term;
        indexes[k] = bytes[k].index;
    }
    // No constructor asks for a constant with arguments.
    VvTerm question = {.kind = VV_TERM_CONST, .count = count, .args = each, .factors = indexes};
    VvTerm *result = vv_recall(terms->steps, &question);
    if (result)
        return result;
    VvTerm *placed[8];
    for (uint32_t k = 0; k < count; k++)
        placed[k] = vv_raw_pair(terms->steps, VV_TERM_SHL, raw_byte(terms->steps, bytes[k]),
                                vv_raw_constant(terms->steps, UINT64_C(8) * k));
    VvTerm *wanted = VV_RAW(terms->steps, .kind = VV_TERM_OR, .count = count, .args = placed);
    vv_begin_step(terms->steps);
    result = vv_rewrite_bytes(terms, bytes, count);
    vv_remember(terms->steps, &question,
                vv_conclude(terms->steps, (VvClaim){wanted, result, 8 * count}, false));
    return result;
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

VvTerm *vv_sym_flat_conjunction(VvTerms *terms, VvTerm *condition) {
    return BY_RULE(condition, 64, vv_rewrite_flat_conjunction(terms, condition));
}
