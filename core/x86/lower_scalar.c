// Lowers scalar arithmetic and comparisons.
#include "x86/lower.h"

#include <assert.h>
#include <stdlib.h>

#define SIGN_BIT (UINT64_C(1) << 63)

// What a condition is called in `setcc` and `cmovcc`.
// clang-format off
#define BY_CONDITION(op) {                                                                                   \
    [IF_BELOW] = X86(op##B), [IF_ABOVE_OR_EQUAL] = X86(op##NB), [IF_EQUAL] = X86(op##Z),                     \
    [IF_NOT_EQUAL] = X86(op##NZ), [IF_BELOW_OR_EQUAL] = X86(op##BE), [IF_ABOVE] = X86(op##NBE),              \
    [IF_LESS] = X86(op##L), [IF_GREATER_OR_EQUAL] = X86(op##NL), [IF_LESS_OR_EQUAL] = X86(op##LE),           \
    [IF_GREATER] = X86(op##NLE)}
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
    if (is_defined_by(value, mnemonic))
        return value->definition->in[B];
    return vv_lir_convert(lir, mnemonic, bank, XMM_BYTES, value, bytes, bytes);
}

Value *vv_lower_sum(Lir *lir, Value *value, int64_t addend) {
    if (addend == 0)
        return value;
    if (fits_int32(addend))
        return vv_lir_lea(lir, (Address){.base = value, .offset = (int32_t)addend});
    return vv_lir_alu(lir, X86(ADD), value, vv_lir_int(lir, addend), 0);
}

Value *vv_lower_multiple(Lir *lir, Value *value, int64_t factor) {
    uint64_t bits = (uint64_t)factor;
    if (factor == 0 || factor == 1)
        return factor ? value : vv_lir_int(lir, 0);
    if (factor == -1)
        return vv_lir_alu(lir, X86(NEG), value, NULL, 0);
    if (factor == 2 || factor == 3 || factor == 5 || factor == 9)
        return vv_lir_lea(lir, (Address){value, value, (uint8_t)(factor - 1), 0});
    if ((bits & (bits - 1)) == 0)
        return vv_lir_alu(lir, X86(SHL), value, vv_lir_int(lir, __builtin_ctzll(bits)), 0);
    return vv_lir_alu(lir, X86(IMUL), value, vv_lir_int(lir, factor), 0);
}

// An operation on the low lane, which leaves the rest of `a` in the result.
static Value *low_lane_op(Lir *lir, ZydisMnemonic mnemonic, Value *a, Value *b, uint32_t b_bytes,
                          int immediate) {
    Ins ins = vv_lir_packed_form(lir, mnemonic, XMM_BYTES, a, b, immediate);
    ins.b_size = b->bank == VV_BANK_VECTOR ? XMM_BYTES : WORD_BYTES;
    ins.memory_size = (uint8_t)b_bytes;
    ins.immediate = immediate;
    return vv_lir_compute(lir, VV_BANK_VECTOR, &ins);
}

static Value *double_op(Lir *lir, ZydisMnemonic mnemonic, Value *a, Value *b) {
    return low_lane_op(lir, mnemonic, a, b, WORD_BYTES, NO_IMMEDIATE);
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
        lowered->parts.part[0] = vv_lower_sum(l->lir, l->values[base].parts.part[0], (int64_t)addend);
    } else {
        assert(op->opcode == VV_CONST);
        lowered->parts.part[0] = vv_lir_constant(l->lir, vv_bank_of(op->type), WORD_BYTES,
                                                 &(Bits){.words = {(uint64_t)op->imm[0]}}, op->imm[1] != 0);
    }
    return lowered->parts.part[0];
}

// The condition that says the same once the operands have changed places.
static Condition mirrored(Condition condition) {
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

static bool is_equality(Condition condition) {
    return condition == IF_EQUAL || condition == IF_NOT_EQUAL;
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

// A comparison of floats, turned so that its condition is never "above".
typedef struct FloatTest {
    VvRef left;
    VvRef right;
    Condition condition;
} FloatTest;

static FloatTest float_test(const Lowering *l, VvRef ref) {
    const VvRef *args = vv_op(l->trace, ref)->args;
    Condition condition = l->values[ref].condition;
    if (condition == IF_ABOVE || condition == IF_ABOVE_OR_EQUAL)
        return (FloatTest){args[1], args[0], mirrored(condition)};
    return (FloatTest){args[0], args[1], condition};
}

// All ones or all zeros in the low lane.
static Value *float_mask(Lowering *l, FloatTest test) {
    static const int predicates[] = {[IF_EQUAL] = FLOAT_EQUAL,
                                     [IF_NOT_EQUAL] = FLOAT_NOT_EQUAL,
                                     [IF_BELOW] = FLOAT_LESS,
                                     [IF_BELOW_OR_EQUAL] = FLOAT_LESS_OR_EQUAL};
    Value *left = operand_of(l, test.left);
    return low_lane_op(l->lir, X86(CMPSD), left, operand_of(l, test.right), WORD_BYTES,
                       predicates[test.condition]);
}

// The operands change places, since "above" is false for a NaN. Equality would take two flags, so it goes
// through a mask.
static Condition compare_floats(Lowering *l, FloatTest test) {
    if (is_equality(test.condition)) {
        Value *mask = vv_lower_transfer(l->lir, VV_BANK_GENERAL, float_mask(l, test), 4);
        vv_lir_compare(l->lir, X86(TEST), 4, mask, mask);
        return IF_NOT_EQUAL;
    }
    Value *right = operand_of(l, test.right);
    vv_lir_compare(l->lir, X86(UCOMISD), XMM_BYTES, right, operand_of(l, test.left));
    return mirrored(test.condition);
}

static Condition test_nonzero(Lir *lir, Value *value) {
    const Ins *definition = value->definition;
    if (is_defined_by(value, X86(AND)) && (definition->flags & HAS_IMMEDIATE))
        vv_lir_compare(lir, X86(TEST), WORD_BYTES, definition->in[A], vv_lir_int(lir, definition->immediate));
    else if (is_load(value))
        vv_lir_compare(lir, X86(CMP), definition->memory_size, value, vv_lir_int(lir, 0));
    else
        vv_lir_compare(lir, X86(TEST), WORD_BYTES, value, value);
    return IF_NOT_EQUAL;
}

static Condition compare(Lowering *l, VvRef ref) {
    if (compares_floats(l, ref))
        return compare_floats(l, float_test(l, ref));
    const VvOp *op = vv_op(l->trace, ref);
    Condition condition = l->values[ref].condition;
    Value *a = operand_of(l, op->args[0]);
    Value *b = compares_with_zero(op) ? NULL : operand_of(l, op->args[1]);
    if (!b || (is_equality(condition) && vv_lir_is_filled(b, 0))) {
        test_nonzero(l->lir, a);
        return condition;
    }
    // Only the second operand can be an immediate or in memory.
    bool swaps = a->constant || (is_load(a) && !b->constant && !is_load(b));
    vv_lir_compare(l->lir, X86(CMP), WORD_BYTES, swaps ? b : a, swaps ? a : b);
    return swaps ? mirrored(condition) : condition;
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

static Value *zero_or_one(Lir *lir, Condition condition) {
    Ins set = {.mnemonic = set_mnemonics[condition], .flags = READS_FLAGS, .result_size = 1};
    return vv_lir_convert(lir, X86(MOVZX), VV_BANK_GENERAL, 4, vv_lir_compute(lir, VV_BANK_GENERAL, &set), 1,
                          1);
}

Value *vv_scalar_of(Lowering *l, VvRef ref) {
    Value **value = &l->values[ref].parts.part[0];
    if (!*value && is_comparison(l, ref))
        *value = zero_or_one(l->lir, vv_lower_test(l, ref));
    return *value ? *value : operand_of(l, ref);
}

Value *vv_lower_move_if(Lir *lir, Condition condition, Value *if_true, Value *if_false) {
    return vv_lir_alu(lir, move_mnemonics[condition], if_false, if_true, READS_FLAGS);
}

static Value *select_int(Lowering *l, VvRef test, Value *if_true, Value *if_false) {
    Condition condition = vv_lower_test(l, test);
    // The overwritten operand should be one that dies here, as a running maximum does.
    if (if_false->constant || (if_true->is_input && !if_false->is_input && !is_load(if_false)))
        return vv_lower_move_if(l->lir, negated(condition), if_false, if_true);
    return vv_lower_move_if(l->lir, condition, if_true, if_false);
}

static Value *select_float(Lowering *l, VvRef condition, Value *if_true, Value *if_false) {
    Lir *lir = l->lir;
    if (compares_floats(l, condition)) {
        FloatTest test = float_test(l, condition);
        const Value *left = operand_of(l, test.left);
        const Value *right = operand_of(l, test.right);
        if (test.condition == IF_BELOW && left == if_true && right == if_false)
            return double_op(lir, X86(MINSD), if_true, if_false);
        if (test.condition == IF_BELOW && right == if_true && left == if_false)
            return double_op(lir, X86(MAXSD), if_true, if_false);
        return vv_lir_blend(lir, XMM_BYTES, WORD_BYTES, float_mask(l, test), if_true, if_false);
    }
    Value *ones = vv_lir_alu(lir, X86(NEG), zero_or_one(lir, vv_lower_test(l, condition)), NULL, 0);
    Value *mask = vv_lower_transfer(lir, VV_BANK_VECTOR, ones, WORD_BYTES);
    return vv_lir_blend(lir, XMM_BYTES, WORD_BYTES, mask, if_true, if_false);
}

static Value *shift(Lir *lir, ZydisMnemonic mnemonic, Value *value, Value *count) {
    const Bits *known = vv_lir_known(count);
    if (known) {
        int64_t bits = (int64_t)(known->words[0] % 64);
        return bits ? vv_lir_alu(lir, mnemonic, value, vv_lir_int(lir, bits), 0) : value;
    }
    Ins ins = {.mnemonic = (uint16_t)mnemonic,
               .flags = TIED | FIXED_C,
               .result_size = WORD_BYTES,
               .in = {[A] = value, [C] = count}};
    return vv_lir_compute(lir, VV_BANK_GENERAL, &ins);
}

static Value *bitwise_and(Lir *lir, Value *a, Value *b) {
    const Bits *known = vv_lir_known(b);
    for (uint32_t bytes = 1; known && bytes < WORD_BYTES; bytes *= 2)
        if (known->words[0] == (UINT64_C(1) << 8 * bytes) - 1)
            return vv_lir_convert(lir, bytes == 4 ? X86(MOV) : X86(MOVZX), VV_BANK_GENERAL, 4, a, bytes,
                                  bytes);
    return vv_lir_alu(lir, X86(AND), a, b, 0);
}

// `lea` takes in a small left shift, and leaves the shifted value as it is.
static Value *add(Lir *lir, Value *a, Value *b) {
    for (int swaps = 0; swaps < 2; swaps++) {
        const Value *shifted = swaps ? a : b;
        const Ins *ins = shifted->definition;
        if (is_defined_by(shifted, X86(SHL)) && (ins->flags & HAS_IMMEDIATE) && ins->immediate <= 3)
            return vv_lir_lea(lir, (Address){swaps ? b : a, ins->in[A], (uint8_t)(1 << ins->immediate), 0});
    }
    return vv_lir_alu(lir, X86(ADD), a, b, 0);
}

static Value *multiply(Lir *lir, Value *a, Value *b) {
    if (vv_lir_known(b))
        return vv_lower_multiple(lir, a, (int64_t)vv_lir_known(b)->words[0]);
    if (vv_lir_known(a))
        return vv_lower_multiple(lir, b, (int64_t)vv_lir_known(a)->words[0]);
    return vv_lir_alu(lir, X86(IMUL), a, b, 0);
}

static Value *remainder_of(Lir *lir, Value *x, Value *y) {
    return vv_lir_alu(lir, X86(SUB), x, multiply(lir, vv_lower_quotient(lir, x, y, true), y), 0);
}

static Value *on_word(Lir *lir, ZydisMnemonic mnemonic, Value *value) {
    return vv_lir_convert(lir, mnemonic, VV_BANK_GENERAL, WORD_BYTES, value, WORD_BYTES, WORD_BYTES);
}

static Value *count_set_bits(Lir *lir, Value *value) {
    if (has(lir, POPCOUNT))
        return on_word(lir, X86(POPCNT), value);
    Value *counts =
        vv_lower_count_bits(lir, XMM_BYTES, vv_lower_transfer(lir, VV_BANK_VECTOR, value, WORD_BYTES));
    return vv_lower_transfer(lir, VV_BANK_GENERAL, counts, WORD_BYTES);
}

static Value *sign_extend(Lir *lir, Value *value, uint32_t bytes) {
    if (bytes == WORD_BYTES)
        return value;
    return vv_lir_convert(lir, bytes == 4 ? X86(MOVSXD) : X86(MOVSX), VV_BANK_GENERAL, WORD_BYTES, value,
                          bytes, bytes);
}

static Value *at_least_zero(Lir *lir, Value *value) {
    vv_lir_compare(lir, X86(TEST), WORD_BYTES, value, value);
    return vv_lir_alu(lir, X86(CMOVL), value, vv_lir_int(lir, 0), READS_FLAGS);
}

// A conversion merges into its destination. Merging into zero keeps it from waiting for an older value.
static Value *convert_low_lane(Lir *lir, ZydisMnemonic mnemonic, Value *value, uint32_t bytes) {
    bool merges_into_itself = value->bank == VV_BANK_VECTOR && !(has(lir, VEX_FORMS) && is_load(value));
    Value *rest = merges_into_itself ? value : vv_lir_splat(lir, XMM_BYTES, WORD_BYTES, 0);
    return low_lane_op(lir, mnemonic, rest, value, bytes, NO_IMMEDIATE);
}

static Value *round_double(Lir *lir, Value *value, int mode) {
    return low_lane_op(lir, X86(ROUNDSD), value, value, WORD_BYTES, mode);
}

static Value *with_sign_mask(Lir *lir, ZydisMnemonic mnemonic, Value *value, uint64_t mask) {
    return vv_lir_packed(lir, mnemonic, XMM_BYTES, value, vv_lir_splat(lir, XMM_BYTES, 8, mask),
                         NO_IMMEDIATE);
}

// A comparison gets its instruction where it is used.
static Value *defer_comparison(Lowering *l, VvRef ref, Condition condition) {
    l->values[ref].condition = (uint8_t)condition;
    return NULL;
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
            vv_scalar_of(l, op->args[k]);
    Value *a = l->values[op->args[first]].parts.part[0];
    Value *b = l->values[op->args[op->arg_count - 1]].parts.part[0];
    switch ((VvScalarOpcode)op->opcode) {
    case VV_INT_ADD: return add(lir, a, b);
    case VV_INT_SUB: return vv_lir_alu(lir, X86(SUB), a, b, 0);
    case VV_INT_MUL: return multiply(lir, a, b);
    case VV_INT_NEG: return vv_lir_alu(lir, X86(NEG), a, NULL, 0);
    case VV_INT_AND: return bitwise_and(lir, a, b);
    case VV_INT_OR: return vv_lir_alu(lir, X86(OR), a, b, 0);
    case VV_INT_XOR: return vv_lir_alu(lir, X86(XOR), a, b, 0);
    case VV_INT_INVERT: return vv_lir_alu(lir, X86(NOT), a, NULL, 0);
    case VV_INT_LSHIFT: return shift(lir, X86(SHL), a, b);
    case VV_INT_RSHIFT: return shift(lir, X86(SAR), a, b);
    case VV_UINT_RSHIFT: return shift(lir, X86(SHR), a, b);
    case VV_INT_SIGNEXT: return sign_extend(lir, a, (uint32_t)op->imm[0]);
    case VV_UINT_MUL_HIGH: return vv_lower_high_product(lir, a, b);
    case VV_INT_FLOORDIV: return vv_lower_quotient(lir, a, b, true);
    case VV_UINT_FLOORDIV: return vv_lower_quotient(lir, a, b, false);
    case VV_INT_MOD: return remainder_of(lir, a, b);
    case VV_INT_POPCOUNT: return count_set_bits(lir, a);
    case VV_INT_CLZ:
    case VV_INT_CTZ: return vv_lower_count_zeros(l, ref);
    case VV_INT_FORCE_GE_ZERO: return at_least_zero(lir, a);
    case VV_INT_SELECT: return select_int(l, op->args[0], a, b);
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
    case VV_FLOAT_ADD: return double_op(lir, X86(ADDSD), a, b);
    case VV_FLOAT_SUB: return double_op(lir, X86(SUBSD), a, b);
    case VV_FLOAT_MUL: return double_op(lir, X86(MULSD), a, b);
    case VV_FLOAT_DIV: return double_op(lir, X86(DIVSD), a, b);
    case VV_FLOAT_NEG: return with_sign_mask(lir, X86(XORPS), a, SIGN_BIT);
    case VV_FLOAT_ABS: return with_sign_mask(lir, X86(ANDPS), a, ~SIGN_BIT);
    case VV_FLOAT_SQRT: return convert_low_lane(lir, X86(SQRTSD), a, WORD_BYTES);
    case VV_FLOAT_FLOOR: return round_double(lir, a, ROUND_DOWN);
    case VV_FLOAT_CEIL: return round_double(lir, a, ROUND_UP);
    case VV_FLOAT_TRUNC: return round_double(lir, a, ROUND_TO_ZERO);
    case VV_FLOAT_RINT: return round_double(lir, a, ROUND_TO_EVEN);
    case VV_FLOAT_SELECT: return select_float(l, op->args[0], a, b);
    case VV_FLOAT_TO_INT: return vv_lir_convert(lir, X86(CVTTSD2SI), VV_BANK_GENERAL, 8, a, XMM_BYTES, 8);
    case VV_INT_TO_FLOAT: return convert_low_lane(lir, X86(CVTSI2SD), a, WORD_BYTES);
    case VV_SINGLE_TO_FLOAT:
        return convert_low_lane(lir, X86(CVTSS2SD), vv_lower_transfer(lir, VV_BANK_VECTOR, a, 4), 4);
    case VV_FLOAT_TO_SINGLE:
        return vv_lower_transfer(lir, VV_BANK_GENERAL, convert_low_lane(lir, X86(CVTSD2SS), a, 8), 4);
    case VV_FLOAT_TO_BITS: return vv_lower_transfer(lir, VV_BANK_GENERAL, a, WORD_BYTES);
    case VV_BITS_TO_FLOAT: return vv_lower_transfer(lir, VV_BANK_VECTOR, a, WORD_BYTES);
    case VV_SAME_AS_I:
    case VV_SAME_AS_F:
    case VV_SAME_AS_R: return a;
    }
    abort();
}

// The operation is done again, unless nothing but a few `lea`, which keep the flags, has come after it.
void vv_lower_overflow_flag(Lowering *l, VvRef ref) {
    enum { MAX_DISTANCE = 8 };
    const Ins *ins = l->lir->block->last;
    for (int distance = 0; distance < MAX_DISTANCE && ins->mnemonic == X86(LEA); distance++)
        ins = ins->previous;
    if (ins->result != operand_of(l, ref))
        compute(l, ref);
}

static bool defer_sum(Lowering *l, VvRef ref) {
    const VvOp *op = vv_op(l->trace, ref);
    VvRef base = VV_NONE;
    int64_t constant = 0;
    if ((op->opcode != VV_INT_ADD && op->opcode != VV_INT_SUB) || !vv_split_constant(l, op, &base, &constant))
        return false;
    uint64_t addend = op->opcode == VV_INT_SUB ? 0 - (uint64_t)constant : (uint64_t)constant;
    vv_peel_sum(l, &base, 1, &addend);
    vv_scalar_of(l, base);
    l->values[ref] = (Lowered){.is_sum = true, .base = base, .addend = (int64_t)addend};
    return true;
}

void vv_lower_scalar(Lowering *l, VvRef ref) {
    if (!defer_sum(l, ref))
        l->values[ref].parts.part[0] = compute(l, ref);
}
