#include "hunt/roles.h"

#include "ir/access.h"

static bool touches_item(const VvOp *op) {
    VvAddressing addressing = vv_op_table[op->opcode].addressing;
    return addressing == VV_AT_ITEM || addressing == VV_AT_GC_ITEM;
}

static bool is_invariant(const VvTrace *trace, VvRef ref) {
    const VvEdge *jump = vv_jump_of(trace)->edge;
    return ref < trace->input_count && ref < jump->arg_count && jump->args[ref] == ref;
}

static const VvOp *first_guard(const VvTrace *trace) {
    VV_FOR_EACH (op, trace->ops)
        if (vv_op_class(op->opcode) == VV_CLASS_GUARD && op->arg_count)
            return op;
    return NULL;
}

static void give_role(VvInputRoles *roles, VvRef ref, VvInputRoleKind kind, uint32_t array) {
    if (ref < roles->trace->input_count && roles->inputs[ref].kind == VV_INPUT_IS_OTHER)
        roles->inputs[ref] = (VvInputRole){kind, array};
}

// The first array that Python touches, that has no base yet, and whose items have that size.
static bool find_next_array(const VvInputRoles *roles, const VvPyLoop *loop, uint32_t bytes,
                            uint32_t *array) {
    VvPyUses uses = vv_py_uses(loop);
    VV_FOR_EACH (use, uses) {
        *array = (uint32_t)use->term.which;
        if (use->term.kind == VV_PY_ITEM && vv_py_type_of(loop, *array)->bytes == bytes &&
            vv_input_in_role(roles, VV_INPUT_IS_BASE, *array) == VV_NONE)
            return true;
    }
    return false;
}

// The latest comparison of the index with an invariant, back to the loop's own condition.
static VvRef find_length(const VvTrace *trace, const VvOp *access, VvRef index) {
    const VvOp *end = first_guard(trace);
    for (const VvOp *op = access; end && op > end; op--)
        if (vv_op_class(op->opcode) == VV_CLASS_COMPARE && op->arg_count == 2 && op->args[0] == index &&
            is_invariant(trace, op->args[1]))
            return op->args[1];
    return VV_NONE;
}

static void find_arrays(VvInputRoles *roles, const VvPyLoop *loop) {
    const VvTrace *trace = roles->trace;
    VV_FOR_EACH (op, trace->ops) {
        if (!touches_item(op))
            continue;
        VvAccess access = vv_access_of(trace, op);
        if (!is_invariant(trace, access.base))
            continue;
        uint32_t array = 0;
        if (find_next_array(roles, loop, access.bytes, &array))
            give_role(roles, access.base, VV_INPUT_IS_BASE, array);
        if (roles->inputs[access.base].kind != VV_INPUT_IS_BASE)
            continue;
        // The first access need not have the bounds check: that of a fixed index comes before the loop.
        array = roles->inputs[access.base].array;
        roles->items_offset[array] = access.offset;
        VvRef index = op->args[1];
        give_role(roles, find_length(trace, op, index), VV_INPUT_IS_LENGTH, array);
        const VvOp *sum = vv_op(trace, index);
        if (loop->types[array] == VV_PY_BYTEARRAY && vv_is_sum(sum->opcode) &&
            is_invariant(trace, sum->args[1]))
            give_role(roles, sum->args[1], VV_INPUT_IS_START, array);
    }
}

// Indexes and the loop's condition are made of i and n.
static void find_counters(VvInputRoles *roles, VvRef ref) {
    const VvOp *op = vv_op(roles->trace, ref);
    give_role(roles, ref, is_invariant(roles->trace, ref) ? VV_INPUT_IS_N : VV_INPUT_IS_I, 0);
    for (uint32_t k = 0; k < op->arg_count && vv_op_is_pure(op->opcode); k++)
        find_counters(roles, op->args[k]);
}

VvInputRoles vv_roles_of_inputs(VvArena *arena, const VvPyLoop *loop, const VvTrace *trace) {
    VvInputRoles roles = {.trace = trace, .inputs = VV_NEW(arena, VvInputRole, trace->input_count)};
    find_arrays(&roles, loop);
    const VvOp *end = first_guard(trace);
    if (end)
        find_counters(&roles, end->args[0]);
    VV_FOR_EACH (op, trace->ops) {
        if (touches_item(op))
            find_counters(&roles, op->args[1]);
        if (vv_op_is_access(op->opcode))
            give_role(&roles, op->args[0], VV_INPUT_IS_OBJECT, 0);
    }
    bool has_k = vv_py_has_term(loop, VV_PY_VARIABLE, VV_PY_K);
    for (VvRef input = 0; input < trace->input_count; input++)
        if (vv_op(trace, input)->type.kind == VV_KIND_REF)
            give_role(&roles, input, VV_INPUT_IS_OBJECT, 0);
        else if (has_k && is_invariant(trace, input))
            give_role(&roles, input, VV_INPUT_IS_K, 0);
    return roles;
}

VvRef vv_input_in_role(const VvInputRoles *roles, VvInputRoleKind kind, uint32_t array) {
    for (VvRef input = 0; input < roles->trace->input_count; input++)
        if (roles->inputs[input].kind == kind && roles->inputs[input].array == array)
            return input;
    return VV_NONE;
}

VvGuardRole vv_role_of_guard(const VvInputRoles *roles, const VvOp *guard) {
    if (guard == first_guard(roles->trace))
        return VV_GUARDS_END;
    if (!guard->arg_count)
        return VV_GUARDS_DATA;
    const VvOp *test = vv_op(roles->trace, guard->args[0]);
    for (uint32_t k = 0; k < test->arg_count; k++)
        if (test->args[k] < roles->trace->input_count &&
            roles->inputs[test->args[k]].kind == VV_INPUT_IS_LENGTH)
            return VV_GUARDS_BOUNDS;
    return VV_GUARDS_DATA;
}
