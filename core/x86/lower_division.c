// Lowers divisions. One by a constant follows Granlund and Montgomery, "Division by invariant integers using
// multiplication" (1994).
#include "x86/lower.h"

__extension__ typedef unsigned __int128 Wide;

static Value *on_register_pair(Lir *lir, ZydisMnemonic mnemonic, Value *in_rax, Value *operand) {
    Ins ins = {.mnemonic = (uint16_t)mnemonic,
               .flags = FIXED_C,
               .result_size = WORD_BYTES,
               .b_size = WORD_BYTES,
               .memory_size = WORD_BYTES,
               .in = {[B] = operand, [C] = in_rax}};
    return vv_lir_compute(lir, VV_BANK_GENERAL, &ins);
}

Value *vv_lower_high_product(Lir *lir, Value *a, Value *b) {
    return on_register_pair(lir, X86(MUL), a, b);
}

static Value *with(Lir *lir, ZydisMnemonic mnemonic, Value *value, uint64_t number) {
    return number ? vv_lir_alu(lir, mnemonic, value, vv_lir_int(lir, (int64_t)number), 0) : value;
}

// The least n with divisor <= 2^n.
static uint32_t bits_for(uint64_t divisor) {
    return divisor == 1 ? 0 : 64 - (uint32_t)__builtin_clzll(divisor - 1);
}

// The reciprocal has 65 bits. Its top one adds x to the product, which is halved on the way so that it fits.
static Value *divide_unsigned(Lir *lir, Value *x, uint64_t divisor) {
    uint32_t bits = bits_for(divisor);
    if ((divisor & (divisor - 1)) == 0)
        return with(lir, X86(SHR), x, bits);
    uint64_t reciprocal = (uint64_t)(((((Wide)1 << bits) - divisor) << 64) / divisor + 1);
    Value *high = vv_lower_high_product(lir, x, vv_lir_int(lir, (int64_t)reciprocal));
    Value *half = with(lir, X86(SHR), vv_lir_alu(lir, X86(SUB), x, high, 0), 1);
    return with(lir, X86(SHR), vv_lir_alu(lir, X86(ADD), half, high, 0), bits - 1);
}

static uint64_t signed_reciprocal(uint64_t divisor) {
    return (uint64_t)(((Wide)1 << (63 + bits_for(divisor))) / divisor + 1);
}

// For a divisor from 2 to 2^63. A shift rounds down, so a negative x needs a correction.
static Value *divide_signed(Lir *lir, Value *x, uint64_t divisor) {
    uint32_t bits = bits_for(divisor);
    Value *sign = with(lir, X86(SAR), x, 63);
    if ((divisor & (divisor - 1)) == 0)
        return with(lir, X86(SAR), vv_lir_alu(lir, X86(ADD), with(lir, X86(AND), sign, divisor - 1), x, 0),
                    bits);
    uint64_t reciprocal = signed_reciprocal(divisor);
    Value *high = vv_lower_high_product(lir, x, vv_lir_int(lir, (int64_t)reciprocal));
    high = vv_lir_alu(lir, X86(SUB), high, with(lir, X86(AND), sign, reciprocal), 0);
    return vv_lir_alu(lir, X86(SUB), with(lir, X86(SAR), high, bits - 1), sign, 0);
}

// The same without the corrections, for an x that is not negative.
static Value *divide_natural(Lir *lir, Value *x, uint64_t divisor) {
    uint32_t bits = bits_for(divisor);
    if ((divisor & (divisor - 1)) == 0)
        return with(lir, X86(SHR), x, bits);
    Value *high = vv_lower_high_product(lir, x, vv_lir_int(lir, (int64_t)signed_reciprocal(divisor)));
    return with(lir, X86(SAR), high, bits - 1);
}

Value *vv_lower_quotient(Lowering *l, const VvOp *op) {
    Lir *lir = l->lir;
    Value *x = vv_scalar_of(l, op->args[0]);
    Value *y = vv_scalar_of(l, op->args[1]);
    bool is_signed = op->opcode != VV_UINT_FLOORDIV;
    uint64_t divisor = vv_lir_known(y) ? vv_lir_known(y)->words[0] : 0;
    if (divisor == 0)
        return on_register_pair(lir, is_signed ? X86(IDIV) : X86(DIV), x, y);
    if (!is_signed)
        return divide_unsigned(lir, x, divisor);
    uint64_t size = vv_magnitude((int64_t)divisor);
    Value *quotient = size == 1 || vv_range_of(l, op->args[0]).low >= 0 ? divide_natural(lir, x, size)
                                                                        : divide_signed(lir, x, size);
    return vv_lower_multiple(lir, quotient, (int64_t)divisor > 0 ? 1 : -1);
}
