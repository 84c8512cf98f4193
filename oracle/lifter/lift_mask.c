// Mask registers: their own instructions, and what they do to a vector instruction's result.
#include "oracle/lifter/lift.h"

#include <string.h>

static VvMask *new_mask(VvTerms *terms, VvTerm *const *bits, uint32_t count) {
    VvMask *mask = VV_TERMS_NEW(terms, VvMask, 1);
    VvTerm *clear = vv_sym_constant(terms, 0);
    for (uint32_t k = 0; k < VV_MASK_BITS; k++)
        mask->bits[k] = k < count ? bits[k] : clear;
    return mask;
}

void vv_set_mask(VvMachine *machine, uint32_t reg, VvTerm *const *bits, uint32_t count) {
    machine->masks[reg] = new_mask(machine->terms, bits, count);
}

const VvMask *vv_mask(VvMachine *machine, uint32_t reg) {
    if (!machine->masks[reg]) {
        VvTerm *bits[VV_MASK_BITS] = {0};
        for (uint32_t k = 0; k < VV_MASK_BITS; k++)
            bits[k] = vv_sym_unknown(machine->terms, 1);
        vv_set_mask(machine, reg, bits, VV_MASK_BITS);
    }
    return machine->masks[reg];
}

VvTerm *vv_mask_word(VvTerms *terms, const VvMask *mask, uint32_t count) {
    return mask->word ? vv_sym_wrap(terms, mask->word, count, false)
                      : vv_sym_gather_bits(terms, mask->bits, count);
}

// Under a mask.

static bool is_on_one_lane(VvForm form) {
    if (form.action == VV_DO_ROUND || form.action == VV_DO_COMPARE_FLOATS)
        return form.variant;
    return form.action == VV_DO_LOW_LANE || form.action == VV_DO_CONVERT_LOW ||
           form.action == VV_DO_MERGE_LOW;
}

void vv_apply_mask(VvMachine *machine, const VvInstruction *ins, VvByte *bytes, uint32_t count) {
    VvTerms *terms = machine->terms;
    uint32_t lane = ins->mask_lane;
    const VvMask *mask = vv_mask(machine, ins->mask);
    VvByte zeros[VV_ZMM_BYTES];
    vv_fill_bytes(terms, 0, VV_ZMM_BYTES, zeros);
    bool loads = ins->form.action == VV_DO_MOVE && vv_source(ins, 0)->kind == VV_IN_MEMORY && ins->zeroes;
    uint32_t kept = ins->operands[ins->form.action == VV_DO_BLEND_BY_MASK].reg;
    const VvByte *others = ins->zeroes ? zeros : vv_vector(machine, kept);
    for (uint32_t at = 0; at < (is_on_one_lane(ins->form) ? lane : count); at += lane) {
        VvTerm *is_active = mask->bits[at / lane];
        if (vv_term_is_value(is_active, 0)) {
            memcpy(bytes + at, others + at, lane * sizeof *bytes);
        } else if (loads) { // piece by piece, as the program's masked load is
            vv_select_bytes(terms, is_active, bytes + at, others + at, lane, bytes + at);
        } else if (!vv_term_is_value(is_active, 1)) {
            VvTerm *result = vv_join(terms, bytes + at, lane);
            VvTerm *other = vv_join(terms, others + at, lane);
            vv_spread(terms, vv_masked_lane(terms, machine->adviser, is_active, result, other, lane), lane,
                      bytes + at);
        }
    }
}

void vv_write_signs(VvMachine *machine, const VvInstruction *ins, const VvByte *bytes, uint32_t count) {
    uint32_t lane = ins->form.lane;
    uint32_t lanes = is_on_one_lane(ins->form) ? 1 : count / lane;
    VvTerm *bits[VV_MASK_BITS] = {0};
    for (uint32_t k = 0; k < lanes; k++) {
        bits[k] = vv_top_bit(machine->terms, bytes[k * lane + lane - 1]);
        if (ins->mask)
            bits[k] = vv_sym_and(machine->terms, vv_mask(machine, ins->mask)->bits[k], bits[k]);
    }
    vv_set_mask(machine, ins->operands[0].reg, bits, lanes);
}

// Instructions. Each works on `count` bits, and clears the others of its result.

static const VvMask *mask_of_word(VvMachine *machine, VvTerm *word, uint32_t count) {
    const VvMask *known = machine->gathered;
    for (; known && known->word != word; known = known->earlier)
        vv_terms_tick(machine->terms, 1);
    VvTerm *bits[VV_MASK_BITS] = {0};
    for (uint32_t k = 0; k < count; k++)
        bits[k] = known ? known->bits[k] : vv_sym_has_bit(machine->terms, word, k);
    VvMask *mask = new_mask(machine->terms, bits, count);
    mask->word = vv_sym_wrap(machine->terms, word, count, false);
    return mask;
}

static void copy(VvMachine *machine, const VvX86Operand *to, const VvX86Operand *from, uint32_t count) {
    if (from->kind != VV_IN_MASK) {
        machine->masks[to->reg] = mask_of_word(machine, vv_read_word(machine, from), count);
        return;
    }
    const VvMask *source = vv_mask(machine, from->reg);
    VvMask *mask = new_mask(machine->terms, source->bits, count);
    if (source->word || to->kind != VV_IN_MASK)
        mask->word = vv_mask_word(machine->terms, source, count);
    if (to->kind == VV_IN_MASK) {
        machine->masks[to->reg] = mask;
        return;
    }
    mask->earlier = machine->gathered;
    machine->gathered = mask;
    vv_write_word(machine, to, mask->word);
}

static VvTerm *logic(VvTerms *terms, VvMaskLogic kind, VvTerm *a, VvTerm *b) {
    switch (kind) {
    case VV_MASK_AND: return a == b ? a : vv_sym_and(terms, a, b);
    case VV_MASK_AND_NOT: return vv_sym_and(terms, vv_sym_not(terms, a), b);
    case VV_MASK_OR: return a == b ? a : vv_sym_or(terms, a, b);
    case VV_MASK_XOR: return vv_sym_xor(terms, a, b);
    case VV_MASK_XNOR: return vv_sym_not(terms, vv_sym_xor(terms, a, b));
    case VV_MASK_NOT: break;
    }
    return vv_sym_not(terms, b);
}

// kortest asks if a | b has no bit, and if it has all. ktest asks if a & b has none, and if ~a & b has none.
static VvFlags test(VvTerms *terms, bool is_ktest, VvTerm *const *a, VvTerm *const *b, uint32_t count) {
    VvTerm *for_zero[VV_MASK_BITS] = {0};
    VvTerm *for_carry[VV_MASK_BITS] = {0};
    for (uint32_t k = 0; k < count; k++) {
        VvTerm *bit = logic(terms, is_ktest ? VV_MASK_AND : VV_MASK_OR, a[k], b[k]);
        for_zero[k] = vv_sym_not(terms, bit);
        for_carry[k] = is_ktest ? vv_sym_not(terms, logic(terms, VV_MASK_AND_NOT, a[k], b[k])) : bit;
    }
    VvTerm *zero = vv_sym_bitwise(terms, VV_TERM_AND, for_zero, count);
    return (VvFlags){
        .kind = VV_FLAGS_GIVEN, .a = zero, .b = vv_sym_bitwise(terms, VV_TERM_AND, for_carry, count)};
}

static void make_lanes(VvMachine *machine, const VvInstruction *ins, VvTerm *const *bits) {
    uint32_t lane = ins->form.lane;
    VvByte out[VV_ZMM_BYTES];
    for (uint32_t at = 0; at < ins->operands[0].size; at += lane)
        vv_spread(machine->terms, vv_sym_choose(machine->terms, bits[at / lane], UINT64_MAX, 0), lane,
                  out + at);
    vv_write_bytes(machine, ins, out, ins->operands[0].size);
}

void vv_lift_mask(VvMachine *machine, const VvInstruction *ins) {
    VvTerms *terms = machine->terms;
    VvForm form = ins->form;
    uint32_t count = 8U * form.lane;
    if (form.action == VV_DO_MASK_COPY) {
        copy(machine, &ins->operands[0], &ins->operands[1], count);
        return;
    }
    VvTerm *const *b = vv_mask(machine, vv_source(ins, 0)->reg)->bits;
    if (form.action == VV_DO_MASK_TO_LANES) {
        make_lanes(machine, ins, b);
        return;
    }
    bool has_two = ins->count == 3 || form.action == VV_DO_MASK_TEST;
    VvTerm *const *a = has_two ? vv_mask(machine, vv_source(ins, 1)->reg)->bits : b;
    if (form.action == VV_DO_MASK_TEST) {
        machine->flags = test(terms, form.variant, a, b, count);
        return;
    }
    VvTerm *bits[VV_MASK_BITS] = {0};
    uint32_t distance = ins->immediate & 0xFF;
    for (uint32_t k = 0; k < count; k++) {
        uint32_t from = form.variant ? k - distance : k + distance;
        if (form.action == VV_DO_MASK_SHIFT)
            bits[k] = from < count ? b[from] : vv_sym_constant(terms, 0);
        else if (form.action == VV_DO_MASK_JOIN)
            bits[k] = k < count / 2 ? b[k] : a[k - count / 2];
        else
            bits[k] = logic(terms, form.variant, a[k], b[k]);
    }
    vv_set_mask(machine, ins->operands[0].reg, bits, count);
}
