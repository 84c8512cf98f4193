/* Lowers scalar arithmetic and comparisons.
 *
 * A value is right only in the low bits that its users need. If those are 32 or fewer, its instruction has 32
 * bits: that is shorter, takes a narrow load as its operand, and clears the upper half for nothing. */
#include "x86/lower.h"

#include <assert.h>
#include <stdlib.h>

// What a condition is called in `setcc` and `cmovcc`.
// clang-format off
#define BY_CONDITION(op) {                                                                                   \
    [IF_BELOW] = X86(op##B), [IF_ABOVE_OR_EQUAL] = X86(op##NB), [IF_EQUAL] = X86(op##Z),                     \
    [IF_NOT_EQUAL] = X86(op##NZ), [IF_BELOW_OR_EQUAL] = X86(op##BE), [IF_ABOVE] = X86(op##NBE),              \
    [IF_LESS] = X86(op##L), [IF_GREATER_OR_EQUAL] = X86(op##NL), [IF_LESS_OR_EQUAL] = X86(op##LE),           \
    [IF_GREATER] = X86(op##NLE), [IF_NEGATIVE] = X86(op##S), [IF_NOT_NEGATIVE] = X86(op##NS)}
// clang-format on
static const uint16_t set_mnemonics[ALWAYS] = BY_CONDITION(SET);
static const uint16_t move_mnemonics[ALWAYS] = BY_CONDITION(CMOV);

Value *vv_lower_transfer(Lir *lir, VvBank bank, Value *value, uint32_t bytes) {
    if (value->bank == bank)
        return value;
    ZydisMnemonic mnemonic = bytes == WORD_BYTES ? X86(MOVQ) : X86(MOVD);
    if (bank == VV_BANK_GENERAL)
        return vv_lir_convert(lir, mnemonic, bank, bytes, value, XMM_BYTES, 0);
    if (value->constant)
        return vv_lir_constant(lir, bank, WORD_BYTES, &value->constant->bits, value->constant->is_rounded);
    if (is_defined_by(value, mnemonic) || is_defined_by(value, X86(MOVQ)))
        return value->definition->in[B];
    if (is_defined_by(value, X86(MOVD)))
        return vv_lir_packed(lir, X86(ANDPS), XMM_BYTES, value->definition->in[B],
                             vv_lir_splat(lir, XMM_BYTES, WORD_BYTES, UINT32_MAX), NO_IMMEDIATE);
    return vv_lir_convert(lir, mnemonic, bank, XMM_BYTES, value, bytes, bytes);
}

// The number as an instruction of that size sees it.
static int64_t cut_to(uint32_t size, int64_t number) {
    return size == 4 ? (int32_t)number : number;
}

static Value *with(Lir *lir, ZydisMnemonic mnemonic, uint32_t size, Value *value, int64_t number) {
    return vv_lir_sized(lir, mnemonic, size, value, vv_lir_int(lir, number), 0);
}

static Value *sum(Lir *lir, uint32_t size, Value *value, int64_t addend) {
    addend = cut_to(size, addend);
    if (addend == 0)
        return value;
    if (fits_int32(addend))
        return vv_lir_lea(lir, size, (Address){.base = value, .offset = (int32_t)addend});
    return with(lir, X86(ADD), size, value, addend);
}

Value *vv_lower_sum(Lir *lir, Value *value, int64_t addend) {
    return sum(lir, WORD_BYTES, value, addend);
}

static bool is_power_of_two(uint64_t word) {
    return word && (word & (word - 1)) == 0;
}

// On a recurrence, a shift and an addition are a cycle quicker than `imul`. Elsewhere they are only longer.
static Value *multiple(Lir *lir, uint32_t size, Value *value, int64_t factor, bool is_urgent) {
    factor = cut_to(size, factor);
    uint64_t bits = (uint64_t)factor;
    if (factor == 0 || factor == 1)
        return factor ? value : vv_lir_int(lir, 0);
    if (factor == -1)
        return vv_lir_sized(lir, X86(NEG), size, value, NULL, 0);
    if (factor == 2 || factor == 3 || factor == 5 || factor == 9)
        return vv_lir_lea(lir, size, (Address){value, value, (uint8_t)(factor - 1), 0});
    if (is_power_of_two(bits))
        return with(lir, X86(SHL), size, value, __builtin_ctzll(bits));
    if (!is_urgent || !(is_power_of_two(bits - 1) || is_power_of_two(bits + 1)))
        return with(lir, X86(IMUL), size, value, factor);
    bool adds = is_power_of_two(bits - 1);
    Value *shifted = with(lir, X86(SHL), size, value, __builtin_ctzll(adds ? bits - 1 : bits + 1));
    return vv_lir_sized(lir, adds ? X86(ADD) : X86(SUB), size, shifted, value, 0);
}

Value *vv_lower_multiple(Lir *lir, Value *value, int64_t factor) {
    return multiple(lir, WORD_BYTES, value, factor, false);
}

Value *vv_lower_extension(Lir *lir, Value *value, uint32_t bytes, bool is_signed) {
    bool is_cleared = !is_signed && bytes == 4 && value->definition && value->definition->result_size == 4;
    if (bytes == WORD_BYTES || is_cleared)
        return value;
    if (is_signed)
        return vv_lir_convert(lir, bytes == 4 ? X86(MOVSXD) : X86(MOVSX), VV_BANK_GENERAL, WORD_BYTES, value,
                              bytes, bytes);
    return vv_lir_convert(lir, bytes == 4 ? X86(MOV) : X86(MOVZX), VV_BANK_GENERAL, 4, value, bytes, bytes);
}

static uint32_t size_for(const Lowering *l, VvRef ref) {
    return l->usage[ref].bits <= 32 ? 4 : WORD_BYTES;
}

bool vv_split_constant(const Lowering *l, const VvOp *op, VvRef *other, int64_t *constant) {
    bool is_second = vv_known_const(l->trace, op->args[1], constant);
    *other = op->args[is_second ? 0 : 1];
    return is_second ||
           (vv_op_has(op->opcode, VV_COMMUTES) && vv_known_const(l->trace, op->args[0], constant));
}

bool vv_peel_sum(const Lowering *l, VvRef *ref, uint64_t scale, uint64_t *offset) {
    const Lowered *lowered = &l->values[*ref];
    if (!lowered->is_sum || lowered->parts.part[0])
        return false;
    *offset += (uint64_t)lowered->addend * scale;
    *ref = lowered->base;
    return true;
}

void vv_rebase(const Lowering *l, VvRef *base, uint64_t *addend) {
    if (!l->back_edge || *base >= l->trace->input_count)
        return;
    VvRef next = l->back_edge->args[*base];
    const Lowered *stepped = &l->values[next];
    if (stepped->is_sum && stepped->base == *base && stepped->parts.part[0] && fits_int32(stepped->addend)) {
        *base = next;
        *addend -= (uint64_t)stepped->addend;
    }
}

// A `lea` that nothing else uses takes the constant in.
static Value *deferred_sum(const Lowering *l, uint32_t size, VvRef base, int64_t addend) {
    Value *value = l->values[base].parts.part[0];
    const Ins *inner = value->definition;
    if (!is_defined_by(value, X86(LEA)) || !inner->in[INDEX] || inner->offset || inner->result_size < size ||
        l->usage[base].is_shared || !fits_int32(cut_to(size, addend)))
        return sum(l->lir, size, value, addend);
    return vv_lir_lea(l->lir, size,
                      (Address){inner->in[BASE], inner->in[INDEX], inner->scale, (int32_t)addend});
}

// Any scalar but a comparison that has no instruction yet. Lowering a comparison gives its operands theirs.
static Value *operand_of(Lowering *l, VvRef ref) {
    Lowered *lowered = &l->values[ref];
    if (lowered->parts.part[0])
        return lowered->parts.part[0];
    const VvOp *op = vv_op(l->trace, ref);
    if (lowered->is_sum) {
        VvRef base = lowered->base;
        uint64_t addend = (uint64_t)lowered->addend;
        vv_rebase(l, &base, &addend);
        lowered->parts.part[0] = deferred_sum(l, size_for(l, ref), base, (int64_t)addend);
    } else {
        assert(op->opcode == VV_CONST);
        lowered->parts.part[0] = vv_lir_constant(l->lir, vv_bank_of(op->type), WORD_BYTES,
                                                 &(Bits){.words = {(uint64_t)op->imm[0]}}, op->imm[1] != 0);
    }
    return lowered->parts.part[0];
}

Condition vv_mirrored(Condition condition) {
    // clang-format off
    static const uint8_t mirrors[ALWAYS] = {
        [IF_EQUAL] = IF_EQUAL,                     [IF_NOT_EQUAL] = IF_NOT_EQUAL,
        [IF_LESS] = IF_GREATER,                    [IF_GREATER] = IF_LESS,
        [IF_LESS_OR_EQUAL] = IF_GREATER_OR_EQUAL,  [IF_GREATER_OR_EQUAL] = IF_LESS_OR_EQUAL,
        [IF_BELOW] = IF_ABOVE,                     [IF_ABOVE] = IF_BELOW,
        [IF_BELOW_OR_EQUAL] = IF_ABOVE_OR_EQUAL,   [IF_ABOVE_OR_EQUAL] = IF_BELOW_OR_EQUAL};
    // clang-format on
    return mirrors[condition];
}

static bool is_comparison(const Lowering *l, VvRef ref) {
    return vv_op_class(vv_op(l->trace, ref)->opcode) == VV_CLASS_COMPARE;
}

static bool compares_floats(const Lowering *l, VvRef ref) {
    return is_comparison(l, ref) && vv_op_has(vv_op(l->trace, ref)->opcode, VV_ORDERS_FLOATS);
}

static bool compares_with_zero(const VvOp *op) {
    return op->opcode == VV_INT_IS_ZERO || op->opcode == VV_INT_IS_TRUE;
}

static bool keeps_flags(const Ins *ins) {
    return ins->mnemonic == X86(LEA) || (ins->flags & LOADS) ||
           ((ins->flags & STORES) && ins->mnemonic == X86(MOV));
}

// Whether the value's own instruction is the last to have changed the flags, or would be as an `add`.
static bool is_latest_result(const Lir *lir, const Value *value) {
    enum { MAX_DISTANCE = 8 };
    const Ins *ins = lir->block->last;
    for (int distance = 0; ins && ins->result != value && distance < MAX_DISTANCE && keeps_flags(ins);
         distance++)
        ins = ins->previous;
    return ins && ins->result == value;
}

// Has the sum or difference that gives `value` set the flags, if they last until now.
static bool takes_flags_from(const Lir *lir, const Value *value) {
    Ins *ins = value->definition;
    bool adds_constant = is_defined_by(value, X86(LEA)) && ins->in[BASE] && !ins->in[INDEX];
    bool adds = adds_constant || is_defined_by(value, X86(ADD)) || is_defined_by(value, X86(SUB));
    if (!adds || ins->result_size != WORD_BYTES || !is_latest_result(lir, value))
        return false;
    if (adds_constant) {
        ins->mnemonic = X86(ADD);
        ins->flags = TIED | HAS_IMMEDIATE;
        ins->size = WORD_BYTES;
        ins->immediate = ins->offset;
        ins->in[A] = ins->in[BASE];
        ins->in[BASE] = NULL;
    }
    ins->flags |= SETS_FLAGS;
    return true;
}

static Condition test_nonzero(Lir *lir, Value *value) {
    const Ins *definition = value->definition;
    if (is_defined_by(value, X86(AND)) && (definition->flags & HAS_IMMEDIATE))
        vv_lir_compare(lir, X86(TEST), definition->immediate < 0 ? definition->size : 4, definition->in[A],
                       vv_lir_int(lir, definition->immediate));
    else if (is_load(value))
        vv_lir_compare(lir, X86(CMP), definition->memory_size, value, vv_lir_int(lir, 0));
    else if (!takes_flags_from(lir, value))
        vv_lir_compare(lir, X86(TEST), WORD_BYTES, value, value);
    return IF_NOT_EQUAL;
}

static bool is_signed_load(const Value *load) {
    return is_defined_by(load, X86(MOVSX)) || is_defined_by(load, X86(MOVSXD));
}

// The size at which `load` compares with `other` as it does in 64 bits, so that it can stay in memory.
static uint32_t compared_size(const Value *load, const Value *other) {
    // A constant of 16 bits takes a prefix that some processors are slow to decode.
    uint32_t bytes = is_load(load) ? load->definition->memory_size : WORD_BYTES;
    if (bytes == WORD_BYTES || (bytes == 2 && other->constant))
        return WORD_BYTES;
    const Bits *known = vv_lir_known(other);
    bool fits = known ? vv_range_fits((VvRange){(int64_t)known->words[0], (int64_t)known->words[0]}, bytes,
                                      is_signed_load(load))
                      : is_defined_by(other, load->definition->mnemonic) && is_load(other) &&
                            other->definition->memory_size == bytes;
    return fits ? bytes : WORD_BYTES;
}

static Condition without_sign(Condition condition) {
    switch (condition) {
    case IF_LESS: return IF_BELOW;
    case IF_LESS_OR_EQUAL: return IF_BELOW_OR_EQUAL;
    case IF_GREATER: return IF_ABOVE;
    case IF_GREATER_OR_EQUAL: return IF_ABOVE_OR_EQUAL;
    default: return condition;
    }
}

static Condition compare_integers(Lir *lir, Condition condition, Value *a, Value *b) {
    bool tests_sign = vv_lir_is_filled(b, 0) && (condition == IF_LESS || condition == IF_GREATER_OR_EQUAL);
    if (tests_sign && takes_flags_from(lir, a))
        return condition == IF_LESS ? IF_NEGATIVE : IF_NOT_NEGATIVE;
    uint32_t size = compared_size(a, b);
    if (vv_lir_is_filled(b, 0) && !is_load(a))
        vv_lir_compare(lir, X86(TEST), WORD_BYTES, a, a);
    else
        vv_lir_compare(lir, X86(CMP), size, a, b);
    return size < WORD_BYTES && !is_signed_load(a) ? without_sign(condition) : condition;
}

static Condition compare(Lowering *l, VvRef ref) {
    if (compares_floats(l, ref))
        return vv_lower_float_test(l, ref);
    const VvOp *op = vv_op(l->trace, ref);
    Condition condition = l->values[ref].condition;
    Value *a = operand_of(l, op->args[0]);
    Value *b = compares_with_zero(op) ? NULL : operand_of(l, op->args[1]);
    if (!b || (is_equality(condition) && vv_lir_is_filled(b, 0))) {
        test_nonzero(l->lir, a);
        return condition;
    }
    // Only the second operand can be an immediate or in memory.
    if (a->constant || (is_load(a) && !b->constant && !is_load(b)))
        return compare_integers(l->lir, vv_mirrored(condition), b, a);
    return compare_integers(l->lir, condition, a, b);
}

Condition vv_lower_test(Lowering *l, VvRef ref) {
    if (!is_comparison(l, ref))
        return test_nonzero(l->lir, operand_of(l, ref));
    const VvOp *op = vv_op(l->trace, ref);
    if (!compares_with_zero(op) || !is_comparison(l, op->args[0]))
        return compare(l, ref);
    Condition inner = compare(l, op->args[0]);
    return op->opcode == VV_INT_IS_ZERO ? negated(inner) : inner;
}

// `setcc` keeps the rest of its register, so it starts from zero and waits for no older value.
Value *vv_lower_zero_or_one(Lir *lir, Condition condition) {
    Ins set = {.mnemonic = set_mnemonics[condition],
               .flags = READS_FLAGS | TIED,
               .result_size = 1,
               .in = {vv_lir_int(lir, 0)}};
    return vv_lir_compute(lir, VV_BANK_GENERAL, &set);
}

Value *vv_scalar_of(Lowering *l, VvRef ref) {
    Value **value = &l->values[ref].parts.part[0];
    if (!*value && is_comparison(l, ref))
        *value = vv_lower_zero_or_one(l->lir, vv_lower_test(l, ref));
    return *value ? *value : operand_of(l, ref);
}

Value *vv_lower_move_if(Lir *lir, Condition condition, Value *if_true, Value *if_false) {
    return vv_lir_alu(lir, move_mnemonics[condition], if_false, if_true, READS_FLAGS);
}

// The negation's own sign says which of the two to take.
static Value *absolute_value(Lir *lir, Value *value) {
    Value *negation = vv_lir_alu(lir, X86(NEG), value, NULL, SETS_FLAGS);
    return vv_lower_move_if(lir, IF_NEGATIVE, value, negation);
}

static Value *select_int(Lowering *l, VvRef ref, Value *if_true, Value *if_false) {
    VvChoice choice;
    if (vv_match_choice(l->trace, ref, &choice) && choice.opcode == VV_VEC_INT_ABS)
        return absolute_value(l->lir, vv_scalar_of(l, choice.x));
    uint32_t size = size_for(l, ref);
    Condition condition = vv_lower_test(l, vv_op(l->trace, ref)->args[0]);
    // The overwritten operand should be one that dies here, as a running maximum does.
    if (if_false->constant || (if_true->is_input && !if_false->is_input && !is_load(if_false)))
        return vv_lir_sized(l->lir, move_mnemonics[negated(condition)], size, if_true, if_false, READS_FLAGS);
    return vv_lir_sized(l->lir, move_mnemonics[condition], size, if_false, if_true, READS_FLAGS);
}

static Value *shift(Lowering *l, VvRef ref, ZydisMnemonic mnemonic, Value *value, Value *count) {
    const Bits *known = vv_lir_known(count);
    if (!known && has(l->lir, EVEX_FORMS)) {
        ZydisMnemonic right = mnemonic == X86(SHR) ? X86(SHRX) : X86(SARX);
        return vv_lir_with_count(l->lir, mnemonic == X86(SHL) ? X86(SHLX) : right, value, count);
    }
    if (!known) {
        Ins ins = {.mnemonic = (uint16_t)mnemonic,
                   .flags = TIED | FIXED_C,
                   .result_size = WORD_BYTES,
                   .in = {[A] = value, [C] = count}};
        return vv_lir_compute(l->lir, VV_BANK_GENERAL, &ins);
    }
    uint32_t bits = (uint32_t)(known->words[0] % 64);
    if (bits == 0)
        return value;
    if (mnemonic == X86(SHL))
        return with(l->lir, mnemonic, bits < 32 ? size_for(l, ref) : WORD_BYTES, value, bits);
    uint32_t needed = vv_bits_needed(l, ref, 0);
    if (bits >= 32 || needed > 32)
        return with(l->lir, mnemonic, WORD_BYTES, value, bits);
    bool is_signed = l->usage[ref].bits + bits > 32 && vv_range_of(l, vv_op(l->trace, ref)->args[0]).low < 0;
    return with(l->lir, is_signed ? X86(SAR) : X86(SHR), 4, value, bits);
}

static Value *bitwise_and(Lir *lir, uint32_t size, Value *a, Value *b) {
    if (vv_lir_known(a) && !vv_lir_known(b))
        return bitwise_and(lir, size, b, a);
    const Bits *known = vv_lir_known(b);
    for (uint32_t bytes = 1; known && bytes < WORD_BYTES; bytes *= 2)
        if (known->words[0] == (UINT64_C(1) << 8 * bytes) - 1)
            return vv_lower_extension(lir, a, bytes, false);
    return vv_lir_sized(lir, X86(AND), known && known->words[0] <= UINT32_MAX ? 4 : size, a, b, 0);
}

// `lea` takes in a small left shift, and leaves the shifted value as it is.
static Value *add(Lir *lir, uint32_t size, Value *a, Value *b) {
    for (int swaps = 0; swaps < 2; swaps++) {
        const Value *shifted = swaps ? a : b;
        const Ins *ins = shifted->definition;
        if (is_defined_by(shifted, X86(SHL)) && (ins->flags & HAS_IMMEDIATE) && ins->immediate <= 3 &&
            ins->result_size >= size)
            return vv_lir_lea(lir, size,
                              (Address){swaps ? b : a, ins->in[A], (uint8_t)(1 << ins->immediate), 0});
    }
    return vv_lir_sized(lir, X86(ADD), size, a, b, 0);
}

static Value *multiply(Lir *lir, uint32_t size, Value *a, Value *b, bool is_urgent) {
    if (vv_lir_known(b))
        return multiple(lir, size, a, (int64_t)vv_lir_known(b)->words[0], is_urgent);
    if (vv_lir_known(a))
        return multiple(lir, size, b, (int64_t)vv_lir_known(a)->words[0], is_urgent);
    return vv_lir_sized(lir, X86(IMUL), size, a, b, 0);
}

static Value *remainder_of(Lowering *l, VvRef ref, Value *x, Value *y) {
    Value *quotient = vv_lower_quotient(l, vv_op(l->trace, ref));
    uint32_t size = size_for(l, ref);
    return vv_lir_sized(l->lir, X86(SUB), size, x, multiply(l->lir, size, quotient, y, false), 0);
}

static Value *on_word(Lir *lir, ZydisMnemonic mnemonic, Value *value) {
    return vv_lir_convert(lir, mnemonic, VV_BANK_GENERAL, WORD_BYTES, value, WORD_BYTES, WORD_BYTES);
}

static Value *count_set_bits(Lir *lir, Value *value) {
    if (has(lir, POPCOUNT))
        return on_word(lir, X86(POPCNT), value);
    Value *counts = vv_lower_count_bits(lir, XMM_BYTES, WORD_BYTES,
                                        vv_lower_transfer(lir, VV_BANK_VECTOR, value, WORD_BYTES));
    return vv_lower_transfer(lir, VV_BANK_GENERAL, counts, WORD_BYTES);
}

static Value *at_least_zero(Lir *lir, Value *value) {
    vv_lir_compare(lir, X86(TEST), WORD_BYTES, value, value);
    return vv_lir_alu(lir, X86(CMOVL), value, vv_lir_int(lir, 0), READS_FLAGS);
}

// A comparison gets its instruction where it is used.
static Value *defer_comparison(Lowering *l, VvRef ref, Condition condition) {
    l->values[ref].condition = (uint8_t)condition;
    return NULL;
}

static VvRef argument(const Lowering *l, VvRef ref, uint32_t k) {
    return vv_below_extensions(l, vv_op(l->trace, ref)->args[k], vv_bits_needed(l, ref, k));
}

// NULL for a comparison.
static Value *compute(Lowering *l, VvRef ref) {
    Lir *lir = l->lir;
    const VvOp *op = vv_op(l->trace, ref);
    // A select needs only the flags of its first operand. The operands of a comparison can wait as it does,
    // unless they are comparisons too.
    uint32_t first = vv_op_table[op->opcode].twin == VV_VEC_SELECT ? 1 : 0;
    for (uint32_t k = first; k < op->arg_count; k++)
        if (!is_comparison(l, ref) || is_comparison(l, op->args[k]))
            vv_scalar_of(l, argument(l, ref, k));
    Value *a = l->values[argument(l, ref, first)].parts.part[0];
    Value *b = l->values[argument(l, ref, op->arg_count - 1)].parts.part[0];
    uint32_t size = size_for(l, ref);
    switch ((VvScalarOpcode)op->opcode) {
    case VV_INT_ADD: return add(lir, size, a, b);
    case VV_INT_SUB: return vv_lir_sized(lir, X86(SUB), size, a, b, 0);
    case VV_INT_MUL: return multiply(lir, size, a, b, l->usage[ref].is_on_recurrence);
    case VV_INT_NEG: return vv_lir_sized(lir, X86(NEG), size, a, NULL, 0);
    case VV_INT_AND: return bitwise_and(lir, size, a, b);
    case VV_INT_OR: return vv_lir_sized(lir, X86(OR), size, a, b, 0);
    case VV_INT_XOR: return vv_lir_sized(lir, X86(XOR), size, a, b, 0);
    case VV_INT_INVERT: return vv_lir_sized(lir, X86(NOT), size, a, NULL, 0);
    case VV_INT_LSHIFT: return shift(l, ref, X86(SHL), a, b);
    case VV_INT_RSHIFT: return shift(l, ref, X86(SAR), a, b);
    case VV_UINT_RSHIFT: return shift(l, ref, X86(SHR), a, b);
    case VV_INT_SIGNEXT: return vv_lower_extension(lir, a, (uint32_t)op->imm[0], true);
    case VV_UINT_MUL_HIGH: return vv_lower_high_product(lir, a, b);
    case VV_INT_FLOORDIV:
    case VV_UINT_FLOORDIV: return vv_lower_quotient(l, op);
    case VV_INT_MOD: return remainder_of(l, ref, a, b);
    case VV_INT_POPCOUNT:
        return l->values[op->args[0]].set_bits ? l->values[op->args[0]].set_bits : count_set_bits(lir, a);
    case VV_INT_CLZ:
    case VV_INT_CTZ: return vv_lower_count_zeros(l, ref);
    case VV_INT_FORCE_GE_ZERO: return at_least_zero(lir, a);
    case VV_INT_SELECT: return select_int(l, ref, a, b);
    case VV_INT_ADD_OVF: return vv_lir_alu(lir, X86(ADD), a, b, SETS_FLAGS);
    case VV_INT_SUB_OVF: return vv_lir_alu(lir, X86(SUB), a, b, SETS_FLAGS);
    case VV_INT_MUL_OVF: return vv_lir_alu(lir, X86(IMUL), a, b, SETS_FLAGS);
    case VV_INT_LT: return defer_comparison(l, ref, IF_LESS);
    case VV_INT_LE: return defer_comparison(l, ref, IF_LESS_OR_EQUAL);
    case VV_INT_GT: return defer_comparison(l, ref, IF_GREATER);
    case VV_INT_GE: return defer_comparison(l, ref, IF_GREATER_OR_EQUAL);
    case VV_UINT_LT:
    case VV_FLOAT_LT: return defer_comparison(l, ref, IF_BELOW);
    case VV_UINT_LE:
    case VV_FLOAT_LE: return defer_comparison(l, ref, IF_BELOW_OR_EQUAL);
    case VV_UINT_GT:
    case VV_FLOAT_GT: return defer_comparison(l, ref, IF_ABOVE);
    case VV_UINT_GE:
    case VV_FLOAT_GE: return defer_comparison(l, ref, IF_ABOVE_OR_EQUAL);
    case VV_INT_EQ:
    case VV_INT_IS_ZERO:
    case VV_FLOAT_EQ: return defer_comparison(l, ref, IF_EQUAL);
    case VV_INT_NE:
    case VV_INT_IS_TRUE:
    case VV_FLOAT_NE: return defer_comparison(l, ref, IF_NOT_EQUAL);
    case VV_FLOAT_ADD:
    case VV_FLOAT_SUB:
    case VV_FLOAT_MUL:
    case VV_FLOAT_DIV:
    case VV_FLOAT_NEG:
    case VV_FLOAT_ABS:
    case VV_FLOAT_SQRT:
    case VV_FLOAT_FLOOR:
    case VV_FLOAT_CEIL:
    case VV_FLOAT_TRUNC:
    case VV_FLOAT_RINT: return vv_lower_float_arithmetic(l, ref);
    case VV_FLOAT_SELECT: return vv_lower_float_select(l, ref);
    case VV_FLOAT_TO_INT:
    case VV_INT_TO_FLOAT:
    case VV_SINGLE_TO_FLOAT:
    case VV_FLOAT_TO_SINGLE: return vv_lower_float_conversion(l, ref);
    case VV_FLOAT_TO_BITS: return vv_lower_transfer(lir, VV_BANK_GENERAL, a, WORD_BYTES);
    case VV_BITS_TO_FLOAT: return vv_lower_transfer(lir, VV_BANK_VECTOR, a, WORD_BYTES);
    case VV_SAME_AS_I:
    case VV_SAME_AS_F:
    case VV_SAME_AS_R: return a;
    }
    abort();
}

// The operation is done again, unless its flags have lasted.
void vv_lower_overflow_flag(Lowering *l, VvRef ref) {
    if (!is_latest_result(l->lir, operand_of(l, ref)))
        compute(l, ref);
}

static bool defer_sum(Lowering *l, VvRef ref) {
    const VvOp *op = vv_op(l->trace, ref);
    VvRef base = VV_NONE;
    int64_t constant = 0;
    if ((op->opcode != VV_INT_ADD && op->opcode != VV_INT_SUB) || !vv_split_constant(l, op, &base, &constant))
        return false;
    uint64_t addend = op->opcode == VV_INT_SUB ? 0 - (uint64_t)constant : (uint64_t)constant;
    base = vv_below_extensions(l, base, l->usage[ref].bits);
    vv_peel_sum(l, &base, 1, &addend);
    vv_scalar_of(l, base);
    l->values[ref] = (Lowered){.is_sum = true, .base = base, .addend = (int64_t)addend};
    return true;
}

void vv_lower_scalar(Lowering *l, VvRef ref) {
    if (defer_sum(l, ref))
        return;
    Value *rotated = vv_lower_rotation(l, ref);
    l->values[ref].parts.part[0] = rotated ? rotated : compute(l, ref);
}
