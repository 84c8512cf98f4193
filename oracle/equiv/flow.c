#include "oracle/equiv/flow.h"

#include "ir/access.h"

// Moderate inputs are numbers below 2^31 and addresses below 2^47. Adding a value that is 24 bits shorter
// counts as no growth, so that a counter has a size; overflow by such steps takes 2^24 of them.
enum { NUMBER_BITS = 31, ADDRESS_BITS = 47, NEGLIGIBLE_BITS = 24, MODERATE_BITS = 62, ANY_BITS = 64 };
enum { WORD_ZERO_BITS = 3 };

// Bases. These rules define what `no-alias` keeps apart, so a proof rests on them. They must not follow the
// guesses of inputs/shape.c, which may change at any time.

// Of two inputs that are added, the base is the reference, else the first. Which one the loop leaves alone
// says nothing: a running pointer may have several fixed offsets.
static VvRef base_of_sum(const VvTrace *source, VvRef x, VvRef y) {
    if (x == VV_NONE || y == VV_NONE)
        return x == VV_NONE ? y : x;
    return vv_op(source, y)->type.kind == VV_KIND_REF && vv_op(source, x)->type.kind != VV_KIND_REF ? y : x;
}

bool *vv_find_bases(VvArena *arena, const VvTrace *source) {
    bool *is_base = VV_NEW(arena, bool, source->input_count);
    VvRef *roots = VV_NEW(arena, VvRef, source->ops.count);
    for (VvRef ref = 0; ref < source->ops.count; ref++) {
        const VvOp *op = vv_op(source, ref);
        roots[ref] = op->opcode == VV_INPUT ? ref : VV_NONE;
        if (vv_is_sum(op->opcode)) {
            roots[ref] = base_of_sum(source, roots[op->args[0]], roots[op->args[1]]);
        } else if (vv_is_difference(op->opcode) || vv_is_copy(op->opcode)) {
            roots[ref] = roots[op->args[0]];
        } else if (vv_op_is_access(op->opcode) && roots[op->args[0]] != VV_NONE) {
            VvAccess access = vv_access_of(source, op);
            VvRef added = access.index != VV_NONE && access.scale == 1 ? roots[access.index] : VV_NONE;
            is_base[base_of_sum(source, roots[access.base], added)] = true;
        }
    }
    return is_base;
}

bool *vv_find_addresses(VvArena *arena, const VvTrace *source, const bool *is_base) {
    bool *is_address = VV_NEW(arena, bool, source->input_count);
    for (VvRef input = 0; input < source->input_count; input++)
        is_address[input] = is_base[input] || vv_op(source, input)->type.kind == VV_KIND_REF;
    VvRef *roots = VV_NEW(arena, VvRef, source->ops.count); // the input that each is an offset from, if any
    for (VvRef ref = 0; ref < source->ops.count; ref++) {
        const VvOp *op = vv_op(source, ref);
        roots[ref] = ref < source->input_count ? ref : VV_NONE;
        if (vv_is_sum(op->opcode) || vv_is_difference(op->opcode) || vv_is_copy(op->opcode))
            roots[ref] = roots[op->args[0]];
        if (vv_op_class(op->opcode) != VV_CLASS_COMPARE || op->arg_count != 2)
            continue;
        VvRef x = roots[op->args[0]];
        VvRef y = roots[op->args[1]];
        if (x != VV_NONE && y != VV_NONE && (is_base[x] || is_base[y]))
            is_address[x] = is_address[y] = true;
    }
    return is_address;
}

uint32_t vv_base_of_access(const VvTrace *trace, const VvFlow *flows, const VvOp *op) {
    VvAccess access = vv_access_of(trace, op);
    uint32_t base = flows[access.base].base;
    return base == VV_MIXED_BASES || (access.index != VV_NONE && flows[access.index].base) ? 0 : base;
}

// Alignment.

static uint32_t zero_bits_in(int64_t number) {
    return (uint32_t)__builtin_ctzll((uint64_t)number | UINT64_C(1) << WORD_ZERO_BITS);
}

static uint32_t zero_bits_of(const VvTrace *trace, const VvFlow *flows, const VvOp *op) {
    uint32_t x = op->arg_count > 0 ? flows[op->args[0]].zero_bits : 0;
    uint32_t y = op->arg_count > 1 ? flows[op->args[1]].zero_bits : 0;
    int64_t count = 0;
    if (op->opcode == VV_CONST)
        return zero_bits_in(op->imm[0]);
    if (vv_is_sum(op->opcode) || vv_is_difference(op->opcode))
        return VV_MIN(x, y);
    if (op->opcode == VV_INT_MUL || op->opcode == VV_INT_MUL_OVF)
        return x + y;
    if (op->opcode == VV_INT_AND)
        return VV_MAX(x, y);
    if (op->opcode == VV_INT_LSHIFT && vv_known_const(trace, op->args[1], &count))
        return x + (uint32_t)(count & 63);
    return vv_is_copy(op->opcode) ? x : 0;
}

bool vv_is_aligned(const VvTrace *trace, const VvFlow *flows, const VvOp *op, uint32_t size) {
    VvAccess access = vv_access_of(trace, op);
    uint32_t zeros = VV_MIN(flows[access.base].zero_bits, zero_bits_in(access.offset));
    if (access.index != VV_NONE)
        zeros = VV_MIN(zeros, flows[access.index].zero_bits + zero_bits_in(access.scale));
    return zeros >= zero_bits_in(size);
}

// Magnitudes. A value of b bits lies from -2^b to 2^b, both included.

static uint32_t bits_in(int64_t number) {
    return number ? ANY_BITS - (uint32_t)__builtin_clzll(vv_magnitude(number)) : 0;
}

static uint32_t moderate_bits_of(const VvTrace *trace, const VvFlow *flows, const VvOp *op) {
    uint32_t x = op->arg_count > 0 ? flows[op->args[0]].moderate_bits : 0;
    uint32_t y = op->arg_count > 1 ? flows[op->args[1]].moderate_bits : 0;
    int64_t count = 0;
    uint32_t most = VV_MAX(x, y);
    if (vv_is_sum(op->opcode) || vv_is_difference(op->opcode))
        return most - VV_MIN(x, y) < NEGLIGIBLE_BITS ? most + 1 : most;
    switch (op->opcode) {
    case VV_CONST: return bits_in(op->imm[0]);
    case VV_INT_MUL:
    case VV_INT_MUL_OVF: return x + y;
    case VV_INT_AND: return most;
    case VV_INT_OR:
    case VV_INT_XOR:
    case VV_INT_INVERT: return most + 1;
    case VV_INT_SELECT: return VV_MAX(y, flows[op->args[2]].moderate_bits);
    case VV_INT_LSHIFT:
        return vv_known_const(trace, op->args[1], &count) ? x + (uint32_t)(count & 63) : ANY_BITS;
    case VV_UINT_RSHIFT:
        return vv_known_const(trace, op->args[1], &count) ? ANY_BITS - (uint32_t)(count & 63) : ANY_BITS;
    case VV_INT_NEG:
    case VV_INT_RSHIFT:
    case VV_INT_SIGNEXT:
    case VV_INT_FORCE_GE_ZERO:
    case VV_SAME_AS_I:
    case VV_SAME_AS_R: return x;
    default: return vv_op_class(op->opcode) == VV_CLASS_COMPARE ? 1 : ANY_BITS;
    }
}

bool vv_is_moderate(VvFlow flow) {
    return flow.moderate_bits <= MODERATE_BITS;
}

bool vv_is_index_arithmetic(const VvTrace *trace, const VvFlow *flows, VvRef ref) {
    VvOpcode opcode = vv_op(trace, ref)->opcode;
    return !flows[ref].reads && (vv_is_sum(opcode) || vv_is_difference(opcode) || opcode == VV_INT_MUL ||
                                 opcode == VV_INT_MUL_OVF);
}

// Spreading flows through a program.

VvFlow vv_flow_of_input(VvRef input, bool is_base, bool is_address) {
    return (VvFlow){.base = is_base ? input + 1 : 0,
                    .zero_bits = WORD_ZERO_BITS,
                    .moderate_bits = is_address ? ADDRESS_BITS : NUMBER_BITS};
}

static VvFlow flow_of_load(const VvTrace *trace, const VvFlow *flows, const VvOp *op) {
    enum { BASE_BITS = 61 }; // those of VvFlow.reads that are left; bases beyond them share a bit
    uint32_t base = vv_base_of_access(trace, flows, op);
    uint64_t reads = base ? UINT64_C(2) << base % BASE_BITS : VV_READS_UNTRACED;
    if (vv_reads_ticker(op))
        reads = VV_READS_TICKER;
    return (VvFlow){.reads = reads, .zero_bits = WORD_ZERO_BITS, .moderate_bits = ANY_BITS};
}

static VvFlow flow_of(const VvTrace *trace, const VvFlow *flows, const VvOp *op) {
    if (vv_op_class(op->opcode) == VV_CLASS_LOAD)
        return flow_of_load(trace, flows, op);
    VvFlow flow = {.reads = vv_op_is_vector(op->opcode) ? VV_READS_LANES : 0,
                   .zero_bits = (uint8_t)VV_MIN(zero_bits_of(trace, flows, op), WORD_ZERO_BITS),
                   .moderate_bits = (uint8_t)VV_MIN(moderate_bits_of(trace, flows, op), ANY_BITS)};
    for (uint32_t k = 0; k < op->arg_count; k++) {
        VvFlow operand = flows[op->args[k]];
        bool offsets = !flow.base && (vv_is_sum(op->opcode) || vv_is_copy(op->opcode) ||
                                      (vv_is_difference(op->opcode) && k == 0));
        flow.reads |= operand.reads;
        if (operand.base)
            flow.base = offsets ? operand.base : VV_MIXED_BASES;
    }
    return flow;
}

// Returns whether that is news.
static bool merge(VvFlow *into, VvFlow flow, bool is_first) {
    VvFlow old = is_first ? flow : *into;
    *into = (VvFlow){.base = old.base == flow.base ? old.base : VV_MIXED_BASES,
                     .reads = old.reads | flow.reads,
                     .zero_bits = (uint8_t)VV_MIN(old.zero_bits, flow.zero_bits),
                     .moderate_bits = (uint8_t)VV_MAX(old.moderate_bits, flow.moderate_bits)};
    return into->base != old.base || into->reads != old.reads || into->zero_bits != old.zero_bits ||
           into->moderate_bits != old.moderate_bits;
}

static bool spread(const VvProgram *program, uint32_t index, VvFlow **all, bool *is_reached) {
    const VvTrace *trace = program->traces.items[index];
    VvFlow *flows = all[index];
    bool changed = false;
    for (VvRef ref = trace->input_count; ref < trace->ops.count; ref++) {
        const VvEdge *edge = vv_op(trace, ref)->edge;
        flows[ref] = flow_of(trace, flows, vv_op(trace, ref));
        if (!edge || edge->leaves)
            continue;
        for (uint32_t k = 0; k < edge->arg_count; k++)
            changed |= merge(&all[edge->target][k], flows[edge->args[k]], !is_reached[edge->target]);
        changed |= !is_reached[edge->target];
        is_reached[edge->target] = true;
    }
    return changed;
}

VvFlow **vv_find_flows(VvArena *arena, const VvProgram *program, const VvFlow *inputs) {
    VvFlow **all = VV_NEW(arena, VvFlow *, program->traces.count);
    bool *is_reached = VV_NEW(arena, bool, program->traces.count);
    for (uint32_t index = 0; index < program->traces.count; index++)
        all[index] = VV_NEW(arena, VvFlow, program->traces.items[index]->ops.count);
    for (VvRef input = 0; input < program->traces.items[0]->input_count; input++)
        all[0][input] = inputs[input];
    is_reached[0] = true;
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t index = 0; index < program->traces.count; index++)
            changed |= is_reached[index] && spread(program, index, all, is_reached);
    }
    return all;
}
