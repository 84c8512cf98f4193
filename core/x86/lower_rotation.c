// Finds rotations and byte swaps, however they are spelled, by following where each bit of a value comes
// from.
#include "x86/lower.h"

enum { CLEAR = -1 };

// Bit k is bit from[k] of `source`, or CLEAR.
typedef struct Origins {
    VvRef source;
    int8_t from[64];
} Origins;

static bool joins_bits(const VvOp *op) {
    return op->opcode == VV_INT_OR || op->opcode == VV_INT_XOR || op->opcode == VV_INT_ADD;
}

// Whether it is a shift by a constant, or a mask. Gives its other operand, and the constant.
static bool moves_bits(const Lowering *l, const VvOp *op, VvRef *operand, int64_t *constant) {
    bool may_move = op->opcode == VV_INT_AND || op->opcode == VV_INT_LSHIFT || op->opcode == VV_INT_RSHIFT ||
                    op->opcode == VV_UINT_RSHIFT;
    return may_move && vv_split_constant(l, op, operand, constant);
}

static Origins own_bits(const Lowering *l, VvRef ref) {
    VvRange range = vv_range_of(l, ref);
    Origins origins = {.source = ref};
    for (int k = 0; k < 64; k++)
        origins.from[k] = (int8_t)(range.low < 0 || range.high >> k ? k : CLEAR);
    return origins;
}

static int moved_bit(const Origins *before, VvOpcode opcode, int64_t constant, int k) {
    int count = (int)(constant & 63);
    if (opcode == VV_INT_AND)
        return (uint64_t)constant >> k & 1 ? before->from[k] : CLEAR;
    int at = opcode == VV_INT_LSHIFT ? k - count : k + count;
    if (opcode == VV_INT_RSHIFT)
        at = VV_MIN(at, 63);
    return at >= 0 && at < 64 ? before->from[at] : CLEAR;
}

// False if the two have different sources, or a bit in common.
static bool merge(Origins *into, const Origins *other) {
    for (int k = 0; k < 64; k++) {
        if (into->from[k] != CLEAR && other->from[k] != CLEAR)
            return false;
        into->from[k] = VV_MAX(into->from[k], other->from[k]);
    }
    return into->source == other->source;
}

static bool is_made_of_pieces(const Lowering *l, const VvOp *op) {
    VvRef operand = VV_NONE;
    int64_t constant = 0;
    uint32_t moved = 0;
    uint32_t joined = 0;
    for (uint32_t k = 0; joins_bits(op) && k < 2; k++) {
        const VvOp *piece = vv_op(l->trace, op->args[k]);
        moved += moves_bits(l, piece, &operand, &constant);
        joined += joins_bits(piece);
    }
    return moved + joined == 2 && (moved || op->opcode == VV_INT_OR);
}

// Any value may count as a source of its own. That ends the search once its `visits` are spent.
static Origins origins_of(const Lowering *l, VvRef ref, int *visits) {
    const VvOp *op = vv_op(l->trace, ref);
    VvRef operand = VV_NONE;
    int64_t constant = 0;
    if (--*visits > 0 && moves_bits(l, op, &operand, &constant)) {
        Origins before = origins_of(l, operand, visits);
        Origins after = {.source = before.source};
        for (int k = 0; k < 64; k++)
            after.from[k] = (int8_t)moved_bit(&before, op->opcode, constant, k);
        return after;
    }
    if (*visits > 0 && is_made_of_pieces(l, op)) {
        Origins first = origins_of(l, op->args[0], visits);
        Origins second = origins_of(l, op->args[1], visits);
        if (merge(&first, &second))
            return first;
    }
    return own_bits(l, ref);
}

// Whether the low `bits` are those of a word of `width` bits, zero-extended after its bits were numbered
// anew: bit k from (k ^ flip) - count.
static bool has_order(const Origins *origins, uint32_t bits, uint32_t width, uint32_t flip, uint32_t count) {
    for (uint32_t k = 0; k < bits; k++)
        if (origins->from[k] != (k < width ? (int)(((k ^ flip) - count) % width) : CLEAR))
            return false;
    return true;
}

Value *vv_lower_rotation(Lowering *l, VvRef ref) {
    enum { MOST_VISITS = 64 };
    if (!is_made_of_pieces(l, vv_op(l->trace, ref)))
        return NULL;
    int visits = MOST_VISITS;
    Origins origins = origins_of(l, ref, &visits);
    uint32_t bits = l->usage[ref].bits;
    for (uint32_t width = 8; origins.source != ref && width <= bits; width *= 2) {
        uint32_t count = (uint32_t)-origins.from[0] % width;
        bool rotates = count != 0 && has_order(&origins, bits, width, 0, count);
        if (!rotates && !(width >= 32 && has_order(&origins, bits, width, width - 8, 0)))
            continue;
        Value *value =
            vv_lir_sized(l->lir, rotates ? X86(ROL) : X86(BSWAP), width / 8, vv_scalar_of(l, origins.source),
                         rotates ? vv_lir_int(l->lir, count) : NULL, 0);
        return bits > width ? vv_lower_extension(l->lir, value, width / 8, false) : value;
    }
    return NULL;
}
