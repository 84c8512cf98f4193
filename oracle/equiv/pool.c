#include "oracle/equiv/pool.h"

#include "ir/access.h"

VvRef *vv_empty_map(VvArena *arena, const VvTrace *trace) {
    VvRef *map = VV_NEW(arena, VvRef, trace->ops.count);
    for (VvRef ref = 0; ref < trace->ops.count; ref++)
        map[ref] = VV_NONE;
    return map;
}

VvRef *vv_add_inputs_of(VvBuilder b, const VvTrace *trace) {
    VvRef *inputs = VV_NEW(b.arena, VvRef, trace->input_count);
    for (VvRef input = 0; input < trace->input_count; input++)
        inputs[input] = vv_add_input(b, vv_op(trace, input)->type);
    return inputs;
}

bool vv_has_operands(const VvOp *op, const VvRef *map) {
    for (uint32_t k = 0; k < op->arg_count; k++)
        if (map[op->args[k]] == VV_NONE)
            return false;
    return true;
}

void vv_map_operation(VvBuilder b, const VvTrace *trace, VvRef ref, VvRef *map) {
    const VvOp *op = vv_op(trace, ref);
    if (map[ref] == VV_NONE && vv_op_only_computes(op->opcode) && vv_has_operands(op, map))
        map[ref] = vv_add_copy(b, op, map);
}

static VvRef *complete_map(VvBuilder b, const VvTrace *trace, VvRef *map, bool with_loads) {
    for (VvRef ref = trace->input_count; ref < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        if (with_loads && vv_op_class(op->opcode) == VV_CLASS_LOAD && !vv_reads_ticker(op) &&
            vv_has_operands(op, map))
            map[ref] = vv_add_copy(b, op, map);
        vv_map_operation(b, trace, ref, map);
    }
    return map;
}

static VvRef *map_of_inputs(VvArena *arena, const VvTrace *trace, const VvRef *inputs) {
    VvRef *map = vv_empty_map(arena, trace);
    for (VvRef input = 0; input < trace->input_count; input++)
        map[input] = inputs[input];
    return map;
}

VvRef *vv_map_from_inputs(VvBuilder b, const VvTrace *trace, const VvRef *inputs) {
    return complete_map(b, trace, map_of_inputs(b.arena, trace, inputs), false);
}

VvRef *vv_map_from_edge(VvBuilder b, const VvTrace *trace, const VvEdge *edge, const VvRef *values) {
    VvRef *map = vv_empty_map(b.arena, trace);
    for (uint32_t k = edge->arg_count; k-- > 0;)
        map[edge->args[k]] = values[k];
    return complete_map(b, trace, map, false);
}

VvRef *vv_values_on(VvArena *arena, const VvEdge *edge, const VvRef *map) {
    // One more, so that a trace without inputs gets some too.
    VvRef *values = VV_NEW(arena, VvRef, edge->arg_count + 1);
    for (uint32_t k = 0; k < edge->arg_count; k++)
        values[k] = edge->args[k] == VV_NONE ? VV_NONE : map[edge->args[k]];
    return values;
}

// Conditions.

// A sum overflows if its sign is that of neither operand, and x - y is r if y + r is x.
static VvRef add_overflow_test(VvBuilder b, const VvOp *op, VvRef result, const VvRef *map) {
    if (op->opcode == VV_INT_MUL_OVF || !vv_has_operands(op, map))
        return VV_NONE;
    VvRef x = map[op->args[0]];
    VvRef y = map[op->args[1]];
    VvRef other =
        op->opcode == VV_INT_ADD_OVF ? vv_add2(b, VV_INT_XOR, result, y) : vv_add2(b, VV_INT_XOR, x, y);
    VvRef signs = vv_add2(b, VV_INT_AND, vv_add2(b, VV_INT_XOR, result, x), other);
    return vv_add2(b, VV_INT_LT, signs, vv_add_int(b, 0));
}

static const VvGuardCondition *with_condition(VvArena *arena, const VvGuardCondition *earlier, VvRef value,
                                              bool holds) {
    VvGuardCondition condition = {value, holds, earlier};
    return value == VV_NONE ? earlier : vv_arena_copy(arena, &condition, 1, sizeof condition);
}

const VvGuardCondition *vv_with_guard(VvBuilder b, const VvGuardCondition *earlier, const VvTrace *trace,
                                      const VvOp *guard, const VvRef *map, bool passes) {
    if (vv_op_class(guard->opcode) != VV_CLASS_GUARD || guard->arg_count == 0 || !vv_has_operands(guard, map))
        return earlier;
    VvRef x = map[guard->args[0]];
    switch (guard->opcode) {
    case VV_GUARD_TRUE:
    case VV_GUARD_NONNULL: return with_condition(b.arena, earlier, x, passes);
    case VV_GUARD_FALSE:
    case VV_GUARD_ISNULL: return with_condition(b.arena, earlier, x, !passes);
    case VV_GUARD_NONNULL_CLASS: return passes ? with_condition(b.arena, earlier, x, true) : earlier;
    case VV_GUARD_VALUE:
        return with_condition(b.arena, earlier, vv_add2(b, VV_INT_EQ, x, map[guard->args[1]]), passes);
    case VV_GUARD_NO_OVERFLOW:
        return with_condition(b.arena, earlier, add_overflow_test(b, vv_op(trace, guard->args[0]), x, map),
                              !passes);
    default: return earlier;
    }
}

static const VvGuardCondition *with_class(VvBuilder b, const VvGuardCondition *earlier, const VvOp *guard,
                                          const VvRef *map) {
    if ((guard->opcode != VV_GUARD_CLASS && guard->opcode != VV_GUARD_NONNULL_CLASS) ||
        !vv_has_operands(guard, map))
        return earlier;
    VvRef word = vv_add2(b, VV_RAW_LOAD_I, map[guard->args[0]], vv_add_int(b, 0));
    vv_op(b.trace, word)->descr = vv_array_descr('S', 8);
    return with_condition(b.arena, earlier, vv_add2(b, VV_INT_EQ, word, map[guard->args[1]]), true);
}

static VvRef add_reload(VvBuilder b, const VvTrace *trace, const VvOp *store, const VvRef *map) {
    VvAccess access = vv_access_of(trace, store);
    VvType type = vv_op(trace, access.value)->type;
    VvRef args[] = {map[access.base], access.index == VV_NONE ? VV_NONE : map[access.index]};
    if (access.index == VV_NONE)
        return vv_append(b, (VvOp){store->opcode == VV_SETFIELD_GC ? VV_GETFIELD_GC_I : VV_GETFIELD_RAW_I,
                                   type, .arg_count = 1, .args = args, .descr = store->descr});
    int64_t size = access.is_signed ? -(int64_t)access.bytes : access.bytes;
    return vv_append(b,
                     (VvOp){vv_is_vector(type) ? VV_VEC_LOAD_I : VV_GC_LOAD_INDEXED_I, type, .arg_count = 2,
                            .args = args, .imm = {access.scale, access.offset, size}, .descr = store->descr});
}

VvPool vv_fill_pool(VvArena *arena, const VvPairing *pairing, bool with_loads) {
    const VvProgram *program = pairing->program;
    VvBuilder b = vv_build_trace(arena, NULL);
    VvPool pool = {b.trace, VV_NEW(arena, VvArrival, program->traces.count), {0}};
    uint32_t *queue = VV_NEW(arena, uint32_t, program->traces.count);
    pool.arrivals[0].inputs = vv_add_inputs_of(b, vv_source_of(pairing));
    for (uint32_t done = 0, count = 1; done < count; done++) {
        const VvTrace *trace = program->traces.items[queue[done]];
        VvArrival arrival = pool.arrivals[queue[done]];
        const VvRef *map = complete_map(b, trace, map_of_inputs(arena, trace, arrival.inputs), with_loads);
        const VvGuardCondition *conditions = arrival.conditions;
        VV_FOR_EACH (op, trace->ops) {
            if (op->edge && !op->edge->leaves && !pool.arrivals[op->edge->target].inputs) {
                pool.arrivals[op->edge->target] = (VvArrival){vv_values_on(arena, op->edge, map), conditions};
                queue[count++] = op->edge->target;
            }
            if (with_loads && vv_op_is_store(op->opcode) && !vv_writes_ticker(op) &&
                vv_has_operands(op, map)) {
                VvReload reload = {map[vv_access_of(trace, op).value], add_reload(b, trace, op, map)};
                *VV_PUSH(arena, pool.reloads) = reload;
            }
            conditions = vv_with_guard(b, conditions, trace, op, map, true);
            conditions = with_loads ? with_class(b, conditions, op, map) : conditions;
        }
    }
    return pool;
}

VvValue *vv_evaluate_all(VvArena *arena, const VvTrace *trace, const VvValue *inputs) {
    VvValue *values = VV_NEW(arena, VvValue, trace->ops.count);
    for (VvRef ref = 0; ref < trace->ops.count; ref++)
        if (ref < trace->input_count)
            values[ref] = inputs[ref];
        else if (vv_op_only_computes(vv_op(trace, ref)->opcode))
            values[ref] = vv_evaluate(trace, ref, values);
    return values;
}
