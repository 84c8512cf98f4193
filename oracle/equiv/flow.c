#include "oracle/equiv/flow.h"

#include "ir/access.h"

static bool is_access(const VvOp *op) {
    return vv_op_class(op->opcode) == VV_CLASS_LOAD || vv_op_class(op->opcode) == VV_CLASS_STORE;
}

// Of two inputs that are added, the base is the one that the loop leaves alone, else the first.
static VvRef likelier_base(const VvTrace *source, VvRef x, VvRef y) {
    const VvRef *next = vv_jump_of(source)->edge->args;
    return x == VV_NONE || (y != VV_NONE && next[x] != x && next[y] == y) ? y : x;
}

bool *vv_find_bases(VvArena *arena, const VvTrace *source) {
    bool *is_base = VV_NEW(arena, bool, source->input_count);
    VvRef *roots = VV_NEW(arena, VvRef, source->ops.count);
    for (VvRef ref = 0; ref < source->ops.count; ref++) {
        const VvOp *op = vv_op(source, ref);
        roots[ref] = op->opcode == VV_INPUT ? ref : VV_NONE;
        if (vv_is_sum(op->opcode))
            roots[ref] = likelier_base(source, roots[op->args[0]], roots[op->args[1]]);
        else if (vv_is_difference(op->opcode) || vv_is_copy(op->opcode))
            roots[ref] = roots[op->args[0]];
        else if (is_access(op) && roots[op->args[0]] != VV_NONE)
            is_base[roots[op->args[0]]] = true;
    }
    return is_base;
}

uint32_t vv_base_of_access(const VvTrace *trace, const VvFlow *flows, const VvOp *op) {
    VvAccess access = vv_access_of(trace, op);
    uint32_t base = flows[access.base].base;
    return base == VV_MIXED_BASES || (access.index != VV_NONE && flows[access.index].base) ? 0 : base;
}

bool vv_is_covered_by_no_wrap(const VvTrace *trace, const VvFlow *flows, VvRef ref) {
    VvOpcode opcode = vv_op(trace, ref)->opcode;
    return !flows[ref].reads && (vv_is_sum(opcode) || vv_is_difference(opcode) || opcode == VV_INT_MUL ||
                                 opcode == VV_INT_MUL_OVF);
}

static VvFlow flow_of(const VvTrace *trace, const VvFlow *flows, const VvOp *op) {
    enum { BASE_BITS = 61 };
    if (vv_reads_ticker(op))
        return (VvFlow){.reads = VV_READS_TICKER};
    if (vv_op_class(op->opcode) == VV_CLASS_LOAD) {
        uint32_t base = vv_base_of_access(trace, flows, op);
        return (VvFlow){.reads = base ? UINT64_C(2) << base % BASE_BITS : VV_READS_UNTRACED};
    }
    VvFlow flow = {.reads = vv_op_is_vector(op->opcode) ? VV_READS_LANES : 0};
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
    VvFlow old = *into;
    *into =
        is_first ? flow : (VvFlow){old.base == flow.base ? old.base : VV_MIXED_BASES, old.reads | flow.reads};
    return into->base != old.base || into->reads != old.reads;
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
    for (bool changed = is_reached[0] = true; changed;) {
        changed = false;
        for (uint32_t index = 0; index < program->traces.count; index++)
            changed |= is_reached[index] && spread(program, index, all, is_reached);
    }
    return all;
}
