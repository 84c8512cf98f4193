// Finds the work that only side exits need, in one backward walk.
#include "schedule/superblock.h"

const Footprints *vv_footprints_of(Superblock *block) {
    if (!block->footprints.place)
        block->footprints = vv_find_footprints(block->arena, block->trace);
    return &block->footprints;
}

// The way back to the trace's own head is hot, and so is a scalar loop's way into a bridge.
bool vv_is_side_exit(const Superblock *block, const VvOp *op) {
    if (vv_op_class(op->opcode) != VV_CLASS_GUARD)
        return false;
    if (op->edge->leaves)
        return true;
    const VvTrace *next = block->program->traces.items[op->edge->target];
    return op->edge->target != block->index && (!block->is_scalar || vv_jump_of(next)->edge->leaves);
}

static void pass_need(Node *operand, const Node *user) {
    if (operand->role == ROLE_HOT || user->role == ROLE_HOT) {
        operand->role = ROLE_HOT;
        return;
    }
    operand->has_many_exits |= user->has_many_exits || (operand->role == ROLE_EXIT_ONLY &&
                                                        operand->needed_until != user->needed_until);
    operand->needed_until = VV_MAX(operand->needed_until, user->needed_until);
    operand->role = ROLE_EXIT_ONLY;
}

// Once all its users are known: what the operation's own effects add to its role.
static void settle_role(Superblock *block, VvRef ref) {
    const VvOp *op = vv_op(block->trace, ref);
    Node *node = &block->nodes[ref];
    // To go along an edge, a mask register would be made into a vector and back.
    bool reads_mask_register =
        op->opcode == VV_VEC_MASK_BITS && node->role != ROLE_UNUSED && vv_has_mask_registers(block->target);
    if (op->edge || reads_mask_register) {
        node->role = ROLE_HOT;
    } else if (vv_op_is_store(op->opcode)) {
        node->needed_until =
            block->sinks_stores ? vv_overwriting_store(vv_footprints_of(block), ref) : VV_NONE;
        node->role = node->needed_until == VV_NONE ? ROLE_HOT : ROLE_EXIT_ONLY;
        node->has_many_exits = true;
    } else if (node->role != ROLE_HOT && vv_op_class(op->opcode) == VV_CLASS_LOAD) {
        if (vv_reads_ticker(op) || (node->role == ROLE_EXIT_ONLY &&
                                    !vv_load_can_wait(vv_footprints_of(block), ref, node->needed_until)))
            node->role = ROLE_HOT;
    }
}

void vv_find_roles(Superblock *block) {
    const VvTrace *trace = block->trace;
    block->nodes = VV_NEW(block->arena, Node, trace->ops.count);
    for (VvRef ref = trace->ops.count; ref-- > trace->input_count;) {
        const VvOp *op = vv_op(trace, ref);
        Node *node = &block->nodes[ref];
        if (is_leaf(op))
            continue;
        settle_role(block, ref);
        if (node->role == ROLE_UNUSED)
            continue;
        node->cost = block->target->cost_of(trace, op);
        block->has_exit_only |= node->role == ROLE_EXIT_ONLY;
        for (uint32_t k = 0; k < op->arg_count; k++)
            pass_need(&block->nodes[op->args[k]], node);
        if (!op->edge)
            continue;
        Node edge = {.role = vv_is_side_exit(block, op) ? ROLE_EXIT_ONLY : ROLE_HOT, .needed_until = ref};
        for (uint32_t k = 0; k < op->edge->arg_count; k++)
            if (op->edge->args[k] != VV_NONE && op->edge->args[k] >= trace->input_count)
                pass_need(&block->nodes[op->edge->args[k]], &edge);
    }
}

RefList vv_source_order(const Superblock *block, const bool *left_out) {
    const VvTrace *trace = block->trace;
    RefList order = {.capacity = trace->ops.count - trace->input_count};
    order.items = VV_NEW(block->arena, VvRef, order.capacity);
    for (VvRef ref = trace->input_count; ref < trace->ops.count; ref++)
        if (block->nodes[ref].role != ROLE_UNUSED && !is_leaf(vv_op(trace, ref)) &&
            !(left_out && left_out[ref]))
            order.items[order.count++] = ref;
    return order;
}
