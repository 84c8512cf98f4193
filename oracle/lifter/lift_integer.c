// Instructions on general registers. An operand's bits beyond its size are junk until something wraps it.
#include "oracle/lifter/lift.h"

enum { IF_CARRY = 2 }; // a condition code

static uint32_t bits_of(const VvInstruction *ins) {
    return 8U * ins->operands[0].size;
}

// The immediate, or else the last operand.
static VvTerm *last_value(VvMachine *machine, const VvInstruction *ins) {
    return ins->has_immediate ? vv_sym_constant(machine->terms, ins->immediate)
                              : vv_read_word(machine, vv_source(ins, 0));
}

static VvTerm *arithmetic(VvMachine *machine, VvOpcode opcode, uint32_t bits, VvTerm *a, VvTerm *b) {
    VvTerms *terms = machine->terms;
    if (opcode == VV_INT_ADD || opcode == VV_INT_SUB) {
        machine->flags =
            (VvFlags){opcode == VV_INT_ADD ? VV_FLAGS_SUM : VV_FLAGS_DIFFERENCE, bits, a, b, false};
        return opcode == VV_INT_ADD ? vv_sym_plus(terms, a, b) : vv_sym_minus(terms, a, b);
    }
    VvTermKind kind = vv_bitwise_kind(vv_op_table[opcode].twin);
    VvTerm *result = a == b && kind != VV_TERM_XOR ? a : vv_sym_bitwise(terms, kind, (VvTerm *[]){a, b}, 2);
    machine->flags = (VvFlags){VV_FLAGS_DIFFERENCE, bits, result, vv_sym_constant(terms, 0), false};
    return result;
}

static VvTerm *shift(VvMachine *machine, const VvInstruction *ins, VvTerm *value) {
    VvTerms *terms = machine->terms;
    uint32_t bits = bits_of(ins);
    VvTerm *count = last_value(machine, ins);
    count = bits == 64 ? count : vv_sym_wrap(terms, count, 5, false);
    if (ins->form.variant == VV_INT_LSHIFT)
        return vv_sym_shift(terms, VV_TERM_SHL, value, count);
    bool is_signed = ins->form.variant == VV_INT_RSHIFT;
    return vv_sym_shift(terms, is_signed ? VV_TERM_ASHR : VV_TERM_LSHR,
                        vv_sym_wrap(terms, value, bits, is_signed), count);
}

static VvTerm *rotate(VvMachine *machine, const VvInstruction *ins, VvTerm *value) {
    VvTerms *terms = machine->terms;
    uint32_t bits = bits_of(ins);
    uint32_t count_bits = (uint32_t)__builtin_ctz(bits);
    VvTerm *count = last_value(machine, ins);
    VvTerm *counts[] = {vv_sym_wrap(terms, count, count_bits, false),
                        vv_sym_wrap(terms, vv_sym_affine(terms, count, UINT64_MAX, 0), count_bits, false)};
    VvTerm *left = vv_sym_shift(terms, VV_TERM_SHL, value, counts[ins->form.variant]);
    value = vv_sym_wrap(terms, value, bits, false);
    return vv_sym_or(terms, left, vv_sym_shift(terms, VV_TERM_LSHR, value, counts[!ins->form.variant]));
}

VvTerm *vv_keep_low_bits(VvTerms *terms, VvTerm *value, VvTerm *count, uint32_t bits) {
    count = vv_sym_wrap(terms, count, 8, false);
    VvTerm *kept = vv_sym_affine(terms, vv_sym_shift(terms, VV_TERM_SHL, vv_sym_constant(terms, 1), count), 1,
                                 UINT64_MAX);
    return vv_sym_select(terms, vv_sym_in_range(terms, count, (VvInterval){0, bits - 1}),
                         vv_sym_and(terms, value, kept), value);
}

static VvTerm *swap_bytes(VvTerms *terms, VvTerm *value, uint32_t size) {
    VvByte bytes[8];
    VvByte swapped[8];
    vv_spread(terms, value, size, bytes);
    for (uint32_t k = 0; k < size; k++)
        swapped[k] = bytes[size - 1 - k];
    return vv_join(terms, swapped, size);
}

// `other` if `x` is negative, else zero.
static VvTerm *if_negative(VvTerms *terms, VvTerm *x, VvTerm *other) {
    return vv_sym_and(terms, vv_sym_shift_by(terms, VV_TERM_ASHR, x, 63), other);
}

static void multiply_into_pair(VvMachine *machine, const VvInstruction *ins) {
    VvTerms *terms = machine->terms;
    uint32_t bits = bits_of(ins);
    bool is_signed = ins->form.variant;
    VvTerm *a = vv_sym_wrap(terms, vv_gpr(machine, VV_RAX), bits, is_signed);
    VvTerm *b = vv_sym_wrap(terms, last_value(machine, ins), bits, is_signed);
    VvTerm *low = vv_sym_times(terms, a, b);
    VvTerm *high =
        bits == 64 ? vv_sym_mul_high(terms, a, b) : vv_sym_shift_by(terms, VV_TERM_LSHR, low, bits);
    if (is_signed && bits == 64)
        high =
            vv_sym_minus(terms, high, vv_sym_plus(terms, if_negative(terms, a, b), if_negative(terms, b, a)));
    machine->gprs[VV_RAX] = vv_sym_wrap(terms, low, bits, false);
    machine->gprs[VV_RDX] = vv_sym_wrap(terms, high, bits, false);
    machine->flags = (VvFlags){0};
}

static void multiply(VvMachine *machine, const VvInstruction *ins) {
    if (ins->count == 1) {
        multiply_into_pair(machine, ins);
        return;
    }
    VvTerm *a = vv_read_word(machine, &ins->operands[ins->has_immediate]);
    VvTerm *b = last_value(machine, ins);
    machine->flags = (VvFlags){VV_FLAGS_PRODUCT, bits_of(ins), a, b, false};
    vv_write_word(machine, &ins->operands[0], vv_sym_times(machine->terms, a, b));
}

static VvTerm *unknown_unless(VvTerms *terms, VvTerm *condition, VvTerm *value, uint32_t bits) {
    return vv_term_is_value(condition, 1)
               ? value
               : vv_sym_select(terms, condition, value, vv_sym_unknown(terms, bits));
}

static VvTerm *extension_of(VvTerms *terms, VvTerm *x, bool is_signed) {
    return is_signed ? vv_sym_shift_by(terms, VV_TERM_ASHR, x, 63) : vv_sym_constant(terms, 0);
}

// It is modelled only for a dividend of 64 bits, which rdx merely extends.
static void divide(VvMachine *machine, const VvInstruction *ins) {
    VvTerms *terms = machine->terms;
    bool is_signed = ins->form.variant;
    VvTerm *x = vv_gpr(machine, VV_RAX);
    VvTerm *y = last_value(machine, ins);
    VvTerm *fits = vv_sym_equal(terms, vv_gpr(machine, VV_RDX), extension_of(terms, x, is_signed));
    VvTerm *quotient = vv_sym_quotient_as_coded(terms, x, y, is_signed);
    machine->division_faults = unknown_unless(terms, fits, vv_sym_division_faults(terms, x, y, is_signed), 1);
    machine->gprs[VV_RAX] = unknown_unless(terms, fits, quotient, 64);
    machine->gprs[VV_RDX] = unknown_unless(terms, fits, vv_sym_remainder(terms, x, y, quotient), 64);
    machine->flags = (VvFlags){0};
}

static VvTerm *count_zeros(VvTerms *terms, VvBitQuery search, VvTerm *x) {
    bool are_leading = search == VV_BITS_HIGHEST;
    VvTerm *place = vv_sym_select(terms, vv_sym_is_nonzero(terms, x), vv_sym_set_bits(terms, search, x),
                                  vv_sym_constant(terms, are_leading ? UINT64_MAX : 64));
    return are_leading ? vv_sym_affine(terms, place, UINT64_MAX, 63) : place;
}

// A search for a bit leaves its result undefined if there is none.
static VvTerm *query_bits(VvTerms *terms, VvBitQuery query, VvTerm *x) {
    VvTerm *answer = vv_sym_set_bits(terms, query, x);
    return query == VV_BITS_COUNT ? answer : unknown_unless(terms, vv_sym_is_nonzero(terms, x), answer, 64);
}

// The new value of the first operand, from its old one. A VEX form takes that from the second operand.
static VvTerm *updated(VvMachine *machine, const VvInstruction *ins, VvTerm *old) {
    VvTerms *terms = machine->terms;
    uint32_t bits = bits_of(ins);
    VvTerm *result = NULL;
    switch (ins->form.action) {
    case VV_DO_COPY_IF:
        result = last_value(machine, ins);
        return vv_sym_select(terms, vv_flags_meet(machine, ins->condition), result, old);
    case VV_DO_ARITHMETIC: return arithmetic(machine, ins->form.variant, bits, old, last_value(machine, ins));
    case VV_DO_NEGATE: return arithmetic(machine, VV_INT_SUB, bits, vv_sym_constant(terms, 0), old);
    case VV_DO_INVERT: return vv_sym_xor(terms, old, vv_sym_constant(terms, UINT64_MAX));
    case VV_DO_STEP:
        result = arithmetic(machine, ins->form.variant ? VV_INT_SUB : VV_INT_ADD, bits, old,
                            vv_sym_constant(terms, 1));
        machine->flags.carry_is_undefined = true;
        return result;
    case VV_DO_WITH_CARRY:
        result = last_value(machine, ins);
        result = vv_sym_plus(terms, result, vv_flags_meet(machine, IF_CARRY));
        result = ins->form.variant ? vv_sym_minus(terms, old, result) : vv_sym_plus(terms, old, result);
        break;
    case VV_DO_SHIFT:
    case VV_DO_ROTATE:
        result = ins->form.action == VV_DO_SHIFT ? shift(machine, ins, old) : rotate(machine, ins, old);
        if (ins->is_vex) // it keeps the flags
            return result;
        break;
    case VV_DO_KEEP_LOW_BITS: result = vv_keep_low_bits(terms, old, last_value(machine, ins), bits); break;
    case VV_DO_SWAP_BYTES: return swap_bytes(terms, old, bits / 8);
    case VV_DO_COUNT_ZEROS: result = count_zeros(terms, ins->form.variant, last_value(machine, ins)); break;
    case VV_DO_QUERY_BITS: result = query_bits(terms, ins->form.variant, last_value(machine, ins)); break;
    default: result = vv_sym_unknown(terms, 64); break;
    }
    machine->flags = (VvFlags){0};
    return result;
}

static void exchange(VvMachine *machine, const VvInstruction *ins) {
    // Memory is written first, since its address may use the other operand.
    bool last_first = ins->operands[1].kind == VV_IN_MEMORY;
    const VvX86Operand *first = &ins->operands[last_first];
    const VvX86Operand *second = &ins->operands[!last_first];
    VvTerm *value = vv_read_word(machine, first);
    vv_write_word(machine, first, vv_read_word(machine, second));
    vv_write_word(machine, second, value);
}

void vv_lift_integer(VvMachine *machine, const VvInstruction *ins) {
    static const VvX86Operand top = {
        .kind = VV_IN_MEMORY, .size = 8, .reg = VV_RSP, .index = VV_NO_REGISTER, .alignment = 1};
    VvTerms *terms = machine->terms;
    const VvX86Operand *first = &ins->operands[0];
    VvTerm *value = NULL;
    switch (ins->form.action) {
    case VV_DO_COPY:
        value = last_value(machine, ins);
        if (vv_source(ins, 0)->size < first->size)
            value = vv_sym_wrap(terms, value, 8U * vv_source(ins, 0)->size, ins->form.variant);
        vv_write_word(machine, first, value);
        break;
    case VV_DO_ADDRESS: vv_write_word(machine, first, vv_operand_address(machine, &ins->operands[1])); break;
    case VV_DO_SET: vv_write_word(machine, first, vv_flags_meet(machine, ins->condition)); break;
    case VV_DO_SCRAMBLE_FLAGS: machine->flags = (VvFlags){0}; break;
    case VV_DO_EXCHANGE: exchange(machine, ins); break;
    case VV_DO_MULTIPLY: multiply(machine, ins); break;
    case VV_DO_DIVIDE: divide(machine, ins); break;
    case VV_DO_SPREAD_SIGN: machine->gprs[VV_RDX] = extension_of(terms, vv_gpr(machine, VV_RAX), true); break;
    case VV_DO_PUSH:
        machine->gprs[VV_RSP] = vv_sym_affine(terms, vv_gpr(machine, VV_RSP), 1, (uint64_t)-8);
        vv_write_word(machine, &top, last_value(machine, ins));
        break;
    case VV_DO_POP:
        vv_write_word(machine, first, vv_read_word(machine, &top));
        machine->gprs[VV_RSP] = vv_sym_affine(terms, vv_gpr(machine, VV_RSP), 1, 8);
        break;
    case VV_DO_COMPARE:
        value = vv_read_word(machine, first);
        arithmetic(machine, ins->form.variant, bits_of(ins), value, last_value(machine, ins));
        break;
    default:
        value = vv_read_word(machine, &ins->operands[ins->is_vex]);
        vv_write_word(machine, first, updated(machine, ins, value));
        break;
    }
}
