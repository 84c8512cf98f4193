/* Lowers scalar float arithmetic.
 *
 * A trace computes with float32 values by way of doubles. Where the laws in docs/proof.md allow it, the
 * operation is done in float32 as well, and whichever result nothing uses is dropped later. */
#include "x86/lower.h"

enum { SINGLE_BYTES = 4, SINGLE_ONE = 0x3F800000 };

// The same instruction on doubles and on float32 values.
typedef struct Twins {
    uint16_t on_doubles;
    uint16_t on_singles;
} Twins;

#define TWINS(stem) ((Twins){X86(stem##SD), X86(stem##SS)})

static ZydisMnemonic for_bytes(Twins twins, uint32_t bytes) {
    return bytes == SINGLE_BYTES ? twins.on_singles : twins.on_doubles;
}

// An operation on the low lane, which leaves the rest of `a` in the result.
static Value *low_lane_op(Lir *lir, ZydisMnemonic mnemonic, Value *a, Value *b, uint32_t b_bytes,
                          int immediate) {
    Ins ins = vv_lir_packed_form(lir, mnemonic, XMM_BYTES, a, b, immediate);
    ins.b_size = (uint8_t)(b->bank == VV_BANK_VECTOR ? XMM_BYTES : b_bytes);
    ins.memory_size = (uint8_t)b_bytes;
    ins.immediate = immediate;
    return vv_lir_compute(lir, VV_BANK_VECTOR, &ins);
}

// These merge into their destination. Merging into zero keeps them from waiting for an older value.
static Value *unary_op(Lir *lir, ZydisMnemonic mnemonic, Value *value, uint32_t bytes, int immediate) {
    bool merges_into_itself = value->bank == VV_BANK_VECTOR && !(has(lir, VEX_FORMS) && is_load(value));
    Value *rest = merges_into_itself ? value : vv_lir_splat(lir, XMM_BYTES, WORD_BYTES, 0);
    return low_lane_op(lir, mnemonic, rest, value, bytes, immediate);
}

static Value *single_constant(Lir *lir, uint32_t bits) {
    return vv_lir_constant(lir, VV_BANK_VECTOR, WORD_BYTES, &(Bits){.words = {bits}}, false);
}

// The float32 that gives exactly this double when it is widened, or NULL.
static Value *single_of(const Lowering *l, VvRef ref) {
    int64_t bits = 0;
    uint32_t single = 0;
    if (vv_known_const(l->trace, ref, &bits) && vv_narrow_double(bits, &single))
        return single_constant(l->lir, single);
    return l->values[ref].single;
}

// Two floats, as float32 values if both are.
typedef struct Pair {
    Value *x;
    Value *y;
    uint32_t bytes;
} Pair;

static Pair doubles_of(Lowering *l, VvRef x, VvRef y) {
    Value *first = vv_scalar_of(l, x);
    return (Pair){first, vv_scalar_of(l, y), WORD_BYTES};
}

// Constants alone are no reason for float32.
static bool are_singles(const Lowering *l, VvRef x, VvRef y) {
    return (l->values[x].single || l->values[y].single) && single_of(l, x) && single_of(l, y);
}

static Pair narrowest_pair(Lowering *l, VvRef x, VvRef y) {
    if (!are_singles(l, x, y))
        return doubles_of(l, x, y);
    Value *first = single_of(l, x);
    return (Pair){first, single_of(l, y), SINGLE_BYTES};
}

// Comparisons.

// Turned so that its condition is never "above".
typedef struct FloatTest {
    Pair sides;
    Condition condition;
} FloatTest;

static FloatTest float_test(Lowering *l, VvRef ref) {
    const VvRef *args = vv_op(l->trace, ref)->args;
    Condition condition = l->values[ref].condition;
    if (condition == IF_ABOVE || condition == IF_ABOVE_OR_EQUAL)
        return (FloatTest){narrowest_pair(l, args[1], args[0]), vv_mirrored(condition)};
    return (FloatTest){narrowest_pair(l, args[0], args[1]), condition};
}

// All ones or all zeros in the low lane.
static Value *float_mask(Lir *lir, FloatTest test) {
    static const int predicates[] = {[IF_EQUAL] = LANES_EQUAL,
                                     [IF_NOT_EQUAL] = LANES_NOT_EQUAL,
                                     [IF_BELOW] = LANES_LESS,
                                     [IF_BELOW_OR_EQUAL] = LANES_LESS_OR_EQUAL};
    Pair sides = test.sides;
    return low_lane_op(lir, for_bytes(TWINS(CMP), sides.bytes), sides.x, sides.y, sides.bytes,
                       predicates[test.condition]);
}

// The operands change places, since "above" is false for a NaN. Equality would take two flags, so it goes
// through a mask.
Condition vv_lower_float_test(Lowering *l, VvRef ref) {
    FloatTest test = float_test(l, ref);
    if (is_equality(test.condition)) {
        Value *mask = vv_lower_transfer(l->lir, VV_BANK_GENERAL, float_mask(l->lir, test), 4);
        vv_lir_compare(l->lir, X86(TEST), 4, mask, mask);
        return IF_NOT_EQUAL;
    }
    vv_lir_compare(l->lir, for_bytes(TWINS(UCOMI), test.sides.bytes), XMM_BYTES, test.sides.y, test.sides.x);
    return vv_mirrored(test.condition);
}

// Selects.

static Value *mask_of_integer(Lowering *l, VvRef condition, uint32_t bytes) {
    Value *bit = vv_lower_zero_or_one(l->lir, vv_lower_test(l, condition));
    return vv_lower_transfer(l->lir, VV_BANK_VECTOR, vv_lir_sized(l->lir, X86(NEG), bytes, bit, NULL, 0),
                             bytes);
}

static Value *select_between(Lowering *l, VvRef condition, Pair arms) {
    Lir *lir = l->lir;
    const VvOp *op = vv_op(l->trace, condition);
    if (vv_op_class(op->opcode) != VV_CLASS_COMPARE || !vv_op_has(op->opcode, VV_ORDERS_FLOATS))
        return vv_lir_blend(lir, XMM_BYTES, arms.bytes, mask_of_integer(l, condition, arms.bytes), arms.x,
                            arms.y);
    FloatTest test = float_test(l, condition);
    // A mask must be as wide as what it chooses between.
    if (test.sides.bytes < arms.bytes) {
        bool is_turned = test.condition != l->values[condition].condition;
        test.sides = doubles_of(l, op->args[is_turned], op->args[!is_turned]);
    }
    bool takes_smaller = test.sides.x == arms.x && test.sides.y == arms.y;
    bool takes_larger = test.sides.x == arms.y && test.sides.y == arms.x;
    if (test.condition == IF_BELOW && test.sides.bytes == arms.bytes && (takes_smaller || takes_larger))
        return low_lane_op(lir, for_bytes(takes_smaller ? TWINS(MIN) : TWINS(MAX), arms.bytes), arms.x,
                           arms.y, arms.bytes, NO_IMMEDIATE);
    return vv_lir_blend(lir, XMM_BYTES, arms.bytes, float_mask(lir, test), arms.x, arms.y);
}

Value *vv_lower_float_select(Lowering *l, VvRef ref) {
    const VvRef *args = vv_op(l->trace, ref)->args;
    if (are_singles(l, args[1], args[2]))
        l->values[ref].single = select_between(l, args[0], narrowest_pair(l, args[1], args[2]));
    return select_between(l, args[0], doubles_of(l, args[1], args[2]));
}

// Arithmetic.

// NULL for an operation that does not round. `operands.y` is `operands.x` if there is only one.
static Value *arithmetic(Lir *lir, VvOpcode opcode, Pair operands) {
    static const struct {
        Twins twins;
        int mode;
    } forms[VV_OPCODE_COUNT] = {
        [VV_FLOAT_ADD] = {{X86(ADDSD), X86(ADDSS)}, NO_IMMEDIATE},
        [VV_FLOAT_SUB] = {{X86(SUBSD), X86(SUBSS)}, NO_IMMEDIATE},
        [VV_FLOAT_MUL] = {{X86(MULSD), X86(MULSS)}, NO_IMMEDIATE},
        [VV_FLOAT_DIV] = {{X86(DIVSD), X86(DIVSS)}, NO_IMMEDIATE},
        [VV_FLOAT_SQRT] = {{X86(SQRTSD), X86(SQRTSS)}, NO_IMMEDIATE},
        [VV_FLOAT_FLOOR] = {{X86(ROUNDSD), X86(ROUNDSS)}, ROUND_DOWN},
        [VV_FLOAT_CEIL] = {{X86(ROUNDSD), X86(ROUNDSS)}, ROUND_UP},
        [VV_FLOAT_TRUNC] = {{X86(ROUNDSD), X86(ROUNDSS)}, ROUND_TO_ZERO},
        [VV_FLOAT_RINT] = {{X86(ROUNDSD), X86(ROUNDSS)}, ROUND_TO_EVEN},
    };
    ZydisMnemonic mnemonic = for_bytes(forms[opcode].twins, operands.bytes);
    if (!mnemonic)
        return NULL;
    if (vv_op_table[opcode].operands[1])
        return low_lane_op(lir, mnemonic, operands.x, operands.y, operands.bytes, NO_IMMEDIATE);
    return unary_op(lir, mnemonic, operands.x, operands.bytes, forms[opcode].mode);
}

static Value *with_sign(Lir *lir, VvOpcode opcode, Value *value, uint32_t bytes) {
    uint64_t sign = UINT64_C(1) << (8 * bytes - 1);
    bool negates = opcode == VV_FLOAT_NEG;
    return vv_lir_packed(lir, negates ? X86(XORPS) : X86(ANDPS), XMM_BYTES, value,
                         vv_lir_splat(lir, XMM_BYTES, bytes, negates ? sign : ~sign), NO_IMMEDIATE);
}

Value *vv_lower_float_arithmetic(Lowering *l, VvRef ref) {
    const VvOp *op = vv_op(l->trace, ref);
    Pair operands = doubles_of(l, op->args[0], op->args[op->arg_count - 1]);
    if (op->opcode != VV_FLOAT_NEG && op->opcode != VV_FLOAT_ABS)
        return arithmetic(l->lir, op->opcode, operands);
    if (l->values[op->args[0]].single && vv_op(l->trace, op->args[0])->opcode == VV_SINGLE_TO_FLOAT)
        l->values[ref].single = with_sign(l->lir, op->opcode, l->values[op->args[0]].single, SINGLE_BYTES);
    return with_sign(l->lir, op->opcode, operands.x, WORD_BYTES);
}

// Conversions.

static Value *rounded_to_single(Lowering *l, VvRef ref) {
    Lir *lir = l->lir;
    const VvOp *op = vv_op(l->trace, ref);
    // The way through a double only quiets a signalling NaN, which no conversion gives.
    if (op->opcode == VV_SINGLE_TO_FLOAT && vv_op(l->trace, op->args[0])->opcode == VV_FLOAT_TO_SINGLE)
        return l->values[ref].single;
    // A product with one quiets it too.
    if (l->values[ref].single)
        return arithmetic(lir, VV_FLOAT_MUL,
                          (Pair){l->values[ref].single, single_constant(lir, SINGLE_ONE), SINGLE_BYTES});
    if (op->opcode == VV_INT_TO_FLOAT && vv_range_fits(vv_range_of(l, op->args[0]), 4, true))
        return unary_op(lir, X86(CVTSI2SS), vv_scalar_of(l, op->args[0]), 4, NO_IMMEDIATE);
    Value *result = NULL;
    if (vv_op_has(op->opcode, VV_ROUNDS) && are_singles(l, op->args[0], op->args[op->arg_count - 1]))
        result = arithmetic(lir, op->opcode, narrowest_pair(l, op->args[0], op->args[op->arg_count - 1]));
    return result ? result : unary_op(lir, X86(CVTSD2SS), vv_scalar_of(l, ref), WORD_BYTES, NO_IMMEDIATE);
}

Value *vv_lower_float_conversion(Lowering *l, VvRef ref) {
    Lir *lir = l->lir;
    const VvOp *op = vv_op(l->trace, ref);
    Value *value = vv_scalar_of(l, vv_below_extensions(l, op->args[0], vv_bits_needed(l, ref, 0)));
    Value *single = l->values[op->args[0]].single;
    if (op->opcode == VV_FLOAT_TO_SINGLE)
        return vv_lower_transfer(lir, VV_BANK_GENERAL, rounded_to_single(l, op->args[0]), SINGLE_BYTES);
    bool is_short_load = is_load(value) && is_defined_by(value, X86(MOVSXD)); // which can then stay in memory
    if (op->opcode == VV_INT_TO_FLOAT)
        return unary_op(lir, X86(CVTSI2SD), value, is_short_load ? 4 : WORD_BYTES, NO_IMMEDIATE);
    if (op->opcode == VV_FLOAT_TO_INT)
        return vv_lir_convert(lir, single ? X86(CVTTSS2SI) : X86(CVTTSD2SI), VV_BANK_GENERAL, WORD_BYTES,
                              single ? single : value, XMM_BYTES, single ? SINGLE_BYTES : WORD_BYTES);
    single = vv_lower_reload(lir, value, 0, SINGLE_BYTES);
    l->values[ref].single = single ? single : vv_lower_transfer(lir, VV_BANK_VECTOR, value, SINGLE_BYTES);
    return unary_op(lir, X86(CVTSS2SD), l->values[ref].single, SINGLE_BYTES, NO_IMMEDIATE);
}
