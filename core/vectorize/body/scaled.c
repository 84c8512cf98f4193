#include "vectorize/body/scaled.h"

// Nodes are read as they stand, since this runs while they are being analysed.
static VvRange range_of(const VvBody *body, VvRef ref) {
    return body->nodes.items[ref]->range;
}

static bool known(const VvBody *body, VvRef ref, int64_t *bits) {
    return vv_known_const(vv_body_trace(body), ref, bits);
}

static bool is_product(const VvOp *op) {
    return vv_op_table[op->opcode].twin == VV_VEC_INT_MUL;
}

// Whether one of its two operands is a constant; then that, and the other.
static bool split_constant(const VvBody *body, const VvOp *op, VvRef *other, int64_t *constant) {
    bool is_first = known(body, op->args[0], constant);
    *other = op->args[is_first];
    return is_first || known(body, op->args[1], constant);
}

static bool match_high_product(const VvBody *body, const VvOp *op, int shift, VvScaled *scaled) {
    int64_t factor = 0;
    *scaled = (VvScaled){.y = VV_NONE, .bits = 64 + shift, .is_whole = true};
    if (op->opcode != VV_UINT_MUL_HIGH || !split_constant(body, op, &scaled->x, &factor))
        return false;
    scaled->factor = (uint64_t)factor;
    return range_of(body, scaled->x).low >= 0;
}

// Whether the product and its addend are what a shift of that kind takes them for.
static bool is_whole(const VvBody *body, const VvOp *product, int64_t addend, bool is_signed) {
    VvRange x = range_of(body, product->args[0]);
    VvRange y = range_of(body, product->args[1]);
    if (!is_signed)
        return x.low >= 0 && y.low >= 0 && addend >= 0 && (VvWideInt)x.high * y.high + addend <= UINT64_MAX;
    return !vv_may_overflow(VV_INT_MUL, x, y) &&
           !vv_may_overflow(VV_INT_ADD, vv_range_of_op(product, (VvRange[]){x, y}),
                            (VvRange){addend, addend});
}

bool vv_match_scaled(const VvBody *body, VvRef ref, VvScaled *scaled) {
    const VvOp *shift = vv_body_op(body, ref);
    int64_t count = 0;
    if ((shift->opcode != VV_INT_RSHIFT && shift->opcode != VV_UINT_RSHIFT) ||
        !known(body, shift->args[1], &count))
        return match_high_product(body, shift, 0, scaled);
    const VvOp *op = vv_body_op(body, shift->args[0]);
    if (match_high_product(body, op, (int)(count & 63), scaled))
        return true;
    *scaled = (VvScaled){.y = VV_NONE, .bits = (int)(count & 63)};
    VvRef product = VV_NONE;
    if (vv_is_sum(op->opcode) && split_constant(body, op, &product, &scaled->addend))
        op = vv_body_op(body, product);
    if (!is_product(op))
        return false;
    int64_t factor = 0;
    if (!split_constant(body, op, &scaled->x, &factor))
        scaled->y = op->args[1];
    scaled->factor = factor;
    scaled->is_whole = is_whole(body, op, scaled->addend, shift->opcode == VV_INT_RSHIFT);
    return true;
}

/* With factor * divisor = 2^bits + excess, the result is off by x * excess / (2^bits * divisor), which does
 * no harm while that is below 1 / divisor. A negative x is rounded down, so it needs some excess. */
static bool divides_range(VvWideInt factor, int bits, int64_t divisor, VvRange range) {
    VvWideInt unit = (VvWideInt)1 << bits;
    VvWideInt excess = factor * divisor - unit;
    return excess >= (range.low < 0) && excess * range.high < unit && -excess * range.low <= unit;
}

// As vv_divisor_of, for any range of 32 bits.
static int64_t divisor_for(VvScaled scaled, VvRange range) {
    enum { MOST_BITS = 96 };
    if (scaled.y != VV_NONE || scaled.factor <= 0 || scaled.addend != 0 || !scaled.is_whole ||
        scaled.bits > MOST_BITS || vv_range_type(range).bytes == 8)
        return 0;
    VvWideInt divisor = (((VvWideInt)1 << scaled.bits) - 1) / scaled.factor + 1;
    bool is_exact = divisor > 1 && divisor <= UINT32_MAX &&
                    divides_range(scaled.factor, scaled.bits, (int64_t)divisor, range);
    return is_exact ? (int64_t)divisor : 0;
}

int64_t vv_divisor_of(const VvBody *body, VvScaled scaled) {
    VvRange range = range_of(body, scaled.x);
    return range.low >= 0 ? divisor_for(scaled, range) : 0;
}

VvReciprocal vv_reciprocal(int64_t divisor, VvRange range, int least_bits) {
    for (int bits = least_bits; bits < 64; bits++) {
        VvWideInt factor = (((VvWideInt)1 << bits) - 1) / divisor + 1;
        if (divides_range(factor, bits, divisor, range))
            return (VvReciprocal){(int64_t)factor, bits};
    }
    return (VvReciprocal){0};
}

// Whether `ref` is all ones where x is negative, and else zero.
static bool is_sign_of(const VvBody *body, VvRef ref, VvRef x) {
    const VvOp *op = vv_body_op(body, ref);
    int64_t count = 0;
    if (op->opcode != VV_INT_RSHIFT || op->args[0] != x || !known(body, op->args[1], &count))
        return false;
    VvRange range = range_of(body, ref);
    return range.low >= -1 && range.high <= 0;
}

// Before PyPy divides a negative number by a constant, it inverts it.
static VvRange flipped_range(const VvBody *body, const VvOp *op) {
    for (uint32_t k = 0; k < 2; k++) {
        VvRange x = range_of(body, op->args[!k]);
        if (is_sign_of(body, op->args[k], op->args[!k]))
            return (VvRange){0, VV_MAX(x.high, ~x.low)};
    }
    return VV_ANY_VALUE;
}

// Whether `ref` is x / divisor rounded towards zero.
static bool is_signed_quotient(const VvBody *body, VvRef ref, VvRef x, int64_t divisor) {
    const VvOp *op = vv_body_op(body, ref);
    VvScaled scaled;
    return op->opcode == VV_INT_SUB && is_sign_of(body, op->args[1], x) &&
           vv_match_scaled(body, op->args[0], &scaled) && scaled.x == x &&
           divisor_for(scaled, range_of(body, x)) == divisor;
}

// Before a shift, a negative number is raised so that it rounds towards zero. That leaves it in its type.
static VvRange raised_range(const VvBody *body, const VvOp *sum) {
    for (uint32_t k = 0; k < 2; k++) {
        const VvOp *bias = vv_body_op(body, sum->args[k]);
        VvRange x = range_of(body, sum->args[!k]);
        VvRange by = range_of(body, sum->args[k]);
        int64_t count = 0;
        bool is_masked = bias->opcode == VV_INT_AND || bias->opcode == VV_UINT_RSHIFT;
        bool is_top_bit = bias->opcode == VV_UINT_RSHIFT && bias->args[0] == sum->args[!k] &&
                          known(body, bias->args[1], &count) && count == 63;
        if (by.low >= 0 && (is_top_bit || (is_masked && is_sign_of(body, bias->args[0], sum->args[!k]))))
            return (VvRange){x.low, VV_MAX(x.high, by.high - 1)};
    }
    return VV_ANY_VALUE;
}

static VvRange remainder_range(const VvBody *body, const VvOp *difference) {
    const VvOp *product = vv_body_op(body, difference->args[1]);
    VvRef quotient = VV_NONE;
    int64_t divisor = 0;
    if (!is_product(product) || !split_constant(body, product, &quotient, &divisor) || divisor <= 1)
        return VV_ANY_VALUE;
    VvScaled scaled;
    if (vv_match_scaled(body, quotient, &scaled) && scaled.x == difference->args[0] &&
        vv_divisor_of(body, scaled) == divisor)
        return (VvRange){0, divisor - 1};
    return is_signed_quotient(body, quotient, difference->args[0], divisor)
               ? (VvRange){1 - divisor, divisor - 1}
               : VV_ANY_VALUE;
}

// The sum of two weights that are not negative, if that is a constant of 16 bits; else 0.
static int64_t total_weight(const VvBody *body, VvRef first, VvRef second) {
    const VvLinear *x = &body->nodes.items[first]->form;
    const VvLinear *y = &body->nodes.items[second]->form;
    int64_t total = vv_wrap_add(x->constant, y->constant);
    bool cancel = x->count == 1 && y->count == 1 && x->atoms[0] == y->atoms[0] &&
                  vv_wrap_add(x->factors[0], y->factors[0]) == 0;
    return cancel && range_of(body, first).low >= 0 && range_of(body, second).low >= 0 && total > 0 &&
                   total <= UINT16_MAX
               ? total
               : 0;
}

// a * m + b * (total - m) + constant, as where two pictures are blended.
static VvRange weighted_range(const VvBody *body, const VvLinear *form) {
    if (form->count != 2 || form->factors[0] != 1 || form->factors[1] != 1 ||
        vv_magnitude(form->constant) > UINT32_MAX)
        return VV_ANY_VALUE;
    const VvOp *first = vv_body_op(body, form->atoms[0]);
    const VvOp *second = vv_body_op(body, form->atoms[1]);
    for (uint32_t k = 0; k < 4 && is_product(first) && is_product(second); k++) {
        int64_t total = total_weight(body, first->args[k % 2], second->args[k / 2]);
        VvRange both =
            vv_range_union(range_of(body, first->args[!(k % 2)]), range_of(body, second->args[!(k / 2)]));
        if (total && vv_range_fits(both, 2, false))
            return (VvRange){form->constant, form->constant + total * both.high};
    }
    return VV_ANY_VALUE;
}

static VvRange common_range(VvRange x, VvRange y) {
    return (VvRange){VV_MAX(x.low, y.low), VV_MIN(x.high, y.high)};
}

VvRange vv_refine_range(const VvBody *body, VvRef ref, VvRange range) {
    const VvOp *op = vv_body_op(body, ref);
    VvRange other = VV_ANY_VALUE;
    if (vv_is_difference(op->opcode))
        other = remainder_range(body, op);
    else if (vv_is_sum(op->opcode))
        other = common_range(weighted_range(body, &body->nodes.items[ref]->form), raised_range(body, op));
    else if (op->opcode == VV_INT_XOR)
        other = flipped_range(body, op);
    return common_range(range, other);
}
