// Registers, operands and flags.
#include "oracle/lifter/lift.h"

#include <string.h>

VvTerm *vv_gpr(VvMachine *machine, uint32_t reg) {
    if (!machine->gprs[reg])
        machine->gprs[reg] = vv_sym_unknown(machine->terms, 64);
    return machine->gprs[reg];
}

const VvByte *vv_vector(VvMachine *machine, uint32_t reg) {
    if (!machine->vectors[reg]) {
        VvByte *bytes = VV_TERMS_NEW(machine->terms, VvByte, VV_ZMM_BYTES);
        vv_unknown_bytes(machine->terms, VV_ZMM_BYTES, bytes);
        machine->vectors[reg] = bytes;
    }
    return machine->vectors[reg];
}

void vv_set_vector(VvMachine *machine, uint32_t reg, const VvByte *bytes, uint32_t count) {
    VvByte *all = VV_TERMS_NEW(machine->terms, VvByte, VV_ZMM_BYTES);
    memcpy(all, bytes, count * sizeof *all);
    if (count < VV_ZMM_BYTES)
        memcpy(all + count, vv_vector(machine, reg) + count, (VV_ZMM_BYTES - count) * sizeof *all);
    machine->vectors[reg] = all;
}

VvTerm *vv_operand_address(VvMachine *machine, const VvX86Operand *operand) {
    VvTerm *parts[2];
    uint64_t factors[] = {1, 1};
    uint32_t count = 0;
    if (operand->reg != VV_NO_REGISTER)
        parts[count++] = operand->reg == VV_RIP ? machine->code_address : vv_gpr(machine, operand->reg);
    if (operand->index != VV_NO_REGISTER) {
        factors[count] = operand->scale;
        parts[count++] = vv_gpr(machine, operand->index);
    }
    return vv_sym_linear(machine->terms, operand->displacement, parts, factors, count);
}

VvMemoryAccess vv_access_to(VvMachine *machine, const VvX86Operand *operand) {
    return (VvMemoryAccess){vv_operand_address(machine, operand), operand->size,
                            .alignment = operand->alignment};
}

VvMemoryAccess vv_masked_access(VvMachine *machine, const VvInstruction *ins, const VvX86Operand *operand) {
    VvMemoryAccess access = vv_access_to(machine, operand);
    if (ins->mask) {
        access.mask = vv_mask(machine, ins->mask);
        access.is_active = access.mask->bits;
        access.lane = ins->mask_lane;
    }
    return access;
}

VvTerm *vv_read_word(VvMachine *machine, const VvX86Operand *operand) {
    if (operand->kind == VV_IN_GPR)
        return vv_gpr(machine, operand->reg);
    VvByte bytes[VV_ZMM_BYTES];
    vv_read_bytes(machine, operand, bytes);
    return vv_join(machine->terms, bytes, VV_MIN(operand->size, 8U));
}

void vv_read_bytes(VvMachine *machine, const VvX86Operand *operand, VvByte *out) {
    if (operand->kind == VV_IN_MEMORY) {
        machine->load(machine, vv_access_to(machine, operand), out);
        for (uint32_t at = operand->size; at < vv_operand_bytes(operand); at++)
            out[at] = out[at - operand->size];
    } else if (operand->kind == VV_IN_VECTOR) {
        memcpy(out, vv_vector(machine, operand->reg), operand->size * sizeof *out);
    } else {
        VvByte all[8];
        vv_spread(machine->terms, vv_gpr(machine, operand->reg), 8, all);
        memcpy(out, all + (operand->kind == VV_IN_HIGH_BYTE), operand->size * sizeof *out);
    }
}

void vv_write_word(VvMachine *machine, const VvX86Operand *operand, VvTerm *value) {
    VvTerms *terms = machine->terms;
    VvByte bytes[8];
    if (operand->kind == VV_IN_MEMORY) {
        vv_spread(terms, value, operand->size, bytes);
        machine->store(machine, vv_access_to(machine, operand), bytes);
    } else if (operand->size >= 4) {
        machine->gprs[operand->reg] = vv_sym_wrap(terms, value, 8U * operand->size, false);
    } else {
        vv_spread(terms, vv_gpr(machine, operand->reg), 8, bytes);
        vv_spread(terms, value, operand->size, bytes + (operand->kind == VV_IN_HIGH_BYTE));
        machine->gprs[operand->reg] = vv_join(terms, bytes, 8);
    }
}

void vv_write_bytes(VvMachine *machine, const VvInstruction *ins, const VvByte *bytes, uint32_t count) {
    const VvX86Operand *operand = &ins->operands[0];
    VvByte all[VV_ZMM_BYTES];
    count = VV_MIN(count, operand->size);
    memcpy(all, bytes, count * sizeof *all);
    vv_fill_bytes(machine->terms, 0, VV_ZMM_BYTES - count, all + count);
    if (operand->kind == VV_IN_MEMORY) {
        machine->store(machine, vv_masked_access(machine, ins, operand), all);
    } else if (operand->kind == VV_IN_VECTOR) {
        if (ins->mask)
            vv_apply_mask(machine, ins, all, count);
        // A legacy form keeps the rest of the register, and the others clear it.
        vv_set_vector(machine, operand->reg, all, ins->is_vex ? VV_ZMM_BYTES : VV_XMM_BYTES);
    } else {
        vv_write_word(machine, operand,
                      vv_sym_wrap(machine->terms, vv_join(machine->terms, all, count), 8 * count, false));
    }
}

void vv_lift(VvMachine *machine, const VvInstruction *ins) {
    machine->division_faults = NULL;
    switch (ins->form.action & VV_ACTION_GROUP) {
    case VV_ON_INTEGERS: vv_lift_integer(machine, ins); break;
    case VV_ON_LANES: vv_lift_arithmetic(machine, ins); break;
    case VV_ON_BYTES: vv_lift_move(machine, ins); break;
    case VV_ON_MASKS: vv_lift_mask(machine, ins); break;
    default: break;
    }
}

// The even condition codes, halved. Each odd one is the negation of the one before.
typedef enum Test { OVERFLOW, CARRY, ZERO, CARRY_OR_ZERO, SIGN, PARITY, LESS, LESS_OR_ZERO } Test;

static VvTerm *has_even_parity(VvTerms *terms, VvTerm *x) {
    for (uint32_t count = 4; count > 0; count /= 2)
        x = vv_sym_xor(terms, x, vv_sym_shift_by(terms, VV_TERM_LSHR, x, count));
    return vv_sym_not(terms, vv_sym_wrap(terms, x, 1, false));
}

static VvTerm *overflows(VvTerms *terms, const VvFlags *flags, VvArithmetic op) {
    VvTerm *a = vv_sym_wrap(terms, flags->a, flags->bits, true);
    VvTerm *b = vv_sym_wrap(terms, flags->b, flags->bits, true);
    if (flags->bits == 64)
        return vv_sym_overflows(terms, op, a, b);
    VvTerm *(*exact[])(VvTerms *, VvTerm *, VvTerm *) = {[VV_ARITHMETIC_ADD] = vv_sym_plus,
                                                         [VV_ARITHMETIC_SUB] = vv_sym_minus,
                                                         [VV_ARITHMETIC_MUL] = vv_sym_times};
    return vv_sym_not(terms,
                      vv_sym_in_range(terms, exact[op](terms, a, b), vv_interval_of_bits(flags->bits, true)));
}

static VvTerm *after_difference(VvTerms *terms, const VvFlags *flags, Test test) {
    bool is_signed = test == LESS || test == LESS_OR_ZERO;
    VvTerm *a = vv_sym_wrap(terms, flags->a, flags->bits, is_signed);
    VvTerm *b = vv_sym_wrap(terms, flags->b, flags->bits, is_signed);
    switch (test) {
    case OVERFLOW: return overflows(terms, flags, VV_ARITHMETIC_SUB);
    case ZERO: return vv_sym_equal_by_lanes(terms, a, b);
    case CARRY:
    case LESS: return vv_sym_less(terms, a, b, is_signed);
    case CARRY_OR_ZERO:
    case LESS_OR_ZERO: return vv_sym_not(terms, vv_sym_less(terms, b, a, is_signed));
    case SIGN:
        return vv_sym_less(terms, vv_sym_wrap(terms, vv_sym_minus(terms, a, b), flags->bits, true),
                           vv_sym_constant(terms, 0), true);
    case PARITY: break;
    }
    return has_even_parity(terms, vv_sym_minus(terms, a, b));
}

static VvTerm *after_sum(VvTerms *terms, const VvFlags *flags, Test test) {
    VvTerm *sum = vv_sym_plus(terms, flags->a, flags->b);
    VvFlags of_sum = {
        .bits = flags->bits, .a = sum, .b = test == CARRY ? flags->a : vv_sym_constant(terms, 0)};
    switch (test) {
    case OVERFLOW: return overflows(terms, flags, VV_ARITHMETIC_ADD);
    case LESS: return vv_sym_xor(terms, after_sum(terms, flags, SIGN), after_sum(terms, flags, OVERFLOW));
    case CARRY_OR_ZERO:
    case LESS_OR_ZERO:
        return vv_sym_or(terms, after_sum(terms, flags, test == LESS_OR_ZERO ? LESS : CARRY),
                         after_sum(terms, flags, ZERO));
    default: return after_difference(terms, &of_sum, test);
    }
}

// A NaN sets zero, parity and carry.
static VvTerm *after_floats(VvTerms *terms, VvTerm *a, VvTerm *b, Test test) {
    switch (test) {
    case CARRY: return vv_sym_not(terms, vv_sym_float2(terms, VV_FP_LE, b, a));
    case CARRY_OR_ZERO: return vv_sym_not(terms, vv_sym_float2(terms, VV_FP_LT, b, a));
    case ZERO:
    case LESS_OR_ZERO:
        return vv_sym_not(terms, vv_sym_or(terms, vv_sym_float2(terms, VV_FP_LT, a, b),
                                           vv_sym_float2(terms, VV_FP_LT, b, a)));
    case PARITY:
        return vv_sym_not(terms, vv_sym_and(terms, vv_sym_float2(terms, VV_FP_EQ, a, a),
                                            vv_sym_float2(terms, VV_FP_EQ, b, b)));
    default: return vv_sym_constant(terms, 0);
    }
}

// NULL if the test reads an undefined flag.
static VvTerm *passes(VvTerms *terms, const VvFlags *flags, Test test) {
    if (flags->carry_is_undefined && (test == CARRY || test == CARRY_OR_ZERO))
        return NULL;
    switch (flags->kind) {
    case VV_FLAGS_DIFFERENCE: return after_difference(terms, flags, test);
    case VV_FLAGS_SUM: return after_sum(terms, flags, test);
    case VV_FLAGS_PRODUCT:
        return test == OVERFLOW || test == CARRY ? overflows(terms, flags, VV_ARITHMETIC_MUL) : NULL;
    case VV_FLAGS_FLOATS: return after_floats(terms, flags->a, flags->b, test);
    case VV_FLAGS_GIVEN:
        if (test == CARRY_OR_ZERO)
            return vv_sym_or(terms, flags->a, flags->b);
        if (test == CARRY)
            return flags->b;
        return test == ZERO || test == LESS_OR_ZERO ? flags->a : vv_sym_constant(terms, 0);
    case VV_FLAGS_UNDEFINED: break;
    }
    return NULL;
}

VvTerm *vv_flags_meet(VvMachine *machine, uint32_t condition) {
    VvTerm *holds = passes(machine->terms, &machine->flags, (Test)(condition / 2));
    if (!holds)
        return vv_sym_unknown(machine->terms, 1);
    return condition % 2 ? vv_sym_not(machine->terms, holds) : holds;
}
