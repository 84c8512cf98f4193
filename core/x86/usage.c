// How a trace uses each of its scalars. Instruction selection asks this, where the operation alone says too
// little.
#include "x86/lower.h"

#include <string.h>

static uint32_t bit_length(uint64_t word) {
    return word ? 64 - (uint32_t)__builtin_clzll(word) : 0;
}

// Where the value has only 32 bits, a shift of that size brings in the rest.
static uint32_t bits_to_shift_right(const Lowering *l, const VvOp *op, uint32_t count, uint32_t bits) {
    if (bits + count <= 32 || count == 0 || count >= 32)
        return VV_MIN(bits + count, 64);
    VvRange range = vv_range_of(l, op->args[0]);
    bool is_narrow = vv_range_fits(range, 4, false) ||
                     (op->opcode == VV_INT_RSHIFT && bits <= 32 && vv_range_fits(range, 4, true));
    return is_narrow ? 32 : VV_MIN(bits + count, 64);
}

uint32_t vv_bits_needed(const Lowering *l, VvRef ref, uint32_t k) {
    enum { COUNT_BITS = 6 };
    const VvOp *op = vv_op(l->trace, ref);
    uint32_t bits = l->usage[ref].bits;
    int64_t constant = 0;
    bool has_constant = op->arg_count == 2 && vv_known_const(l->trace, op->args[!k], &constant);
    uint32_t count = (uint32_t)constant % 64;
    switch (op->opcode) {
    case VV_INT_ADD:
    case VV_INT_SUB:
    case VV_INT_NEG:
    case VV_INT_OR:
    case VV_INT_XOR:
    case VV_INT_INVERT:
    case VV_SAME_AS_I: return bits;
    // A factor that is computed stays whole: products of wrapped sums are too hard for the proof.
    case VV_INT_MUL:
        return has_constant || vv_op_class(vv_op(l->trace, op->args[k])->opcode) == VV_CLASS_LOAD ? bits : 64;
    case VV_INT_AND: return has_constant ? VV_MIN(bits, bit_length((uint64_t)constant)) : bits;
    case VV_INT_SIGNEXT: return VV_MIN(bits, 8 * (uint32_t)op->imm[0]);
    case VV_INT_SELECT: return k == 0 ? 64 : bits;
    case VV_INT_LSHIFT: return k == 1 ? COUNT_BITS : bits;
    case VV_INT_RSHIFT:
    case VV_UINT_RSHIFT:
        if (k == 1)
            return COUNT_BITS;
        return has_constant ? bits_to_shift_right(l, op, count, bits) : 64;
    case VV_SINGLE_TO_FLOAT: return 32;
    default: return 64;
    }
}

static void demand(Usage *usage, uint32_t bits) {
    usage->bits = (uint8_t)VV_MAX(usage->bits, bits);
}

static void find_demands(const Lowering *l) {
    for (VvRef ref = l->trace->ops.count; ref-- > l->trace->input_count;) {
        const VvOp *op = vv_op(l->trace, ref);
        bool is_pure = vv_op_class(op->opcode) == VV_CLASS_PURE;
        bool stores = vv_op_is_store(op->opcode) && !vv_op_is_vector(op->opcode);
        for (uint32_t k = 0; k < op->arg_count; k++) {
            uint32_t bits = is_pure ? vv_bits_needed(l, ref, k) : 64;
            if (stores && k + 1 == op->arg_count)
                bits = 8 * vv_access_of(l->trace, op).bytes;
            Usage *usage = &l->usage[op->args[k]];
            demand(usage, bits);
            usage->is_shared = usage->is_used;
            usage->is_used = true;
            usage->feeds_jump |= l->usage[ref].feeds_jump;
        }
        for (uint32_t k = 0; op->edge && k < op->edge->arg_count; k++) {
            if (op->edge->args[k] == VV_NONE)
                continue;
            Usage *usage = &l->usage[op->edge->args[k]];
            *usage = (Usage){.bits = 64,
                             .is_used = true,
                             .is_shared = usage->is_used,
                             .feeds_jump = usage->feeds_jump || op->edge == l->back_edge};
        }
    }
}

// Nothing waits for an invariant or a counter.
static bool is_running_value(const Lowering *l, VvRef input) {
    VvRef next = l->back_edge->args[input];
    const VvOp *op = vv_op(l->trace, next);
    int64_t step = 0;
    return next != input &&
           !(op->opcode == VV_INT_ADD && vv_split_constant(l, op, &next, &step) && next == input);
}

void vv_find_usage(const Lowering *l) {
    memset(l->usage, 0, l->trace->ops.count * sizeof *l->usage);
    find_demands(l);
    for (VvRef ref = 0; l->back_edge && ref < l->trace->ops.count; ref++) {
        const VvOp *op = vv_op(l->trace, ref);
        Usage *usage = &l->usage[ref];
        usage->is_on_recurrence =
            usage->feeds_jump && ref < l->trace->input_count && is_running_value(l, ref);
        for (uint32_t k = 0; usage->feeds_jump && k < op->arg_count; k++)
            usage->is_on_recurrence |= l->usage[op->args[k]].is_on_recurrence;
    }
}

VvRef vv_below_extensions(const Lowering *l, VvRef ref, uint32_t bits) {
    enum { MAX_DEPTH = 4 }; // keeps the time linear
    for (int depth = 0; depth < MAX_DEPTH && bits < 64; depth++) {
        const VvOp *op = vv_op(l->trace, ref);
        VvRef inner = VV_NONE;
        int64_t mask = 0;
        if (op->opcode == VV_INT_SIGNEXT && 8 * op->imm[0] >= bits)
            ref = op->args[0];
        else if (op->opcode == VV_INT_AND && vv_split_constant(l, op, &inner, &mask) &&
                 (~(uint64_t)mask & ((UINT64_C(1) << bits) - 1)) == 0)
            ref = inner;
        else
            break;
    }
    return ref;
}

static VvRange range_within(const VvTrace *trace, VvRef ref, uint32_t depth) {
    const VvOp *op = vv_op(trace, ref);
    if (vv_op_class(op->opcode) == VV_CLASS_LOAD) {
        VvAccess access = vv_access_of(trace, op);
        return vv_range_of_type(access.bytes, access.is_signed);
    }
    if (vv_op_is_vector(op->opcode) || (depth == 0 && op->arg_count))
        return VV_ANY_VALUE;
    VvRange operands[] = {VV_ANY_VALUE, VV_ANY_VALUE, VV_ANY_VALUE};
    for (uint32_t k = op->opcode == VV_INT_SELECT; k < op->arg_count; k++)
        operands[k] = range_within(trace, op->args[k], depth - 1);
    return vv_range_of_op(op, operands);
}

VvRange vv_range_of(const Lowering *l, VvRef ref) {
    enum { MAX_DEPTH = 5 };
    return range_within(l->trace, ref, MAX_DEPTH);
}
