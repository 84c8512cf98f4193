#include "vectorize/plan/cost.h"

enum { ISSUE_WIDTH = 4, FLOAT_LATENCY = 3, DIVIDE_LATENCY = 13, DIVIDE_COST = 16, STALL_COST = 24 };

static bool is_constant(const VvTrace *trace, const VvOp *op) {
    for (uint32_t k = 0; k < op->arg_count; k++)
        if (vv_op(trace, op->args[k])->opcode != VV_CONST)
            return false;
    return true;
}

static bool divides(VvOpcode opcode) {
    return opcode == VV_FLOAT_DIV || opcode == VV_FLOAT_SQRT || opcode == VV_VEC_FLOAT_DIV ||
           opcode == VV_VEC_FLOAT_SQRT;
}

static int64_t move_cost(const VvTrace *trace, const VvOp *op) {
    if (is_constant(trace, op) || op->opcode == VV_VEC_BITCAST)
        return 0;
    if (op->opcode == VV_VEC_BUILD)
        return 4 * (int64_t)op->arg_count;
    bool unpacks = op->opcode == VV_VEC_UNPACK_I || op->opcode == VV_VEC_UNPACK_F;
    return unpacks && vv_is_vector(op->type) ? op->imm[0] != 0 : 2;
}

static int64_t op_cost(const VvTrace *trace, const VvOp *op) {
    VvOpClass class = vv_op_class(op->opcode);
    if (class == VV_CLASS_LEAF || op->opcode == VV_GUARD_NOT_INVALIDATED)
        return 0;
    if (class == VV_CLASS_MOVE)
        return move_cost(trace, op);
    if (divides(op->opcode))
        return DIVIDE_COST;
    if (op->opcode == VV_VEC_INT_MUL && (op->type.lane_bytes == 1 || op->type.lane_bytes == 8))
        return 6;
    if (op->opcode == VV_VEC_INT_TO_FLOAT && vv_op(trace, op->args[0])->type.lane_bytes == 8)
        return 4 * (int64_t)op->type.lanes;
    return (class == VV_CLASS_GUARD && vv_op_is_vector(op->opcode)) || op->opcode == VV_INT_SELECT ||
                   op->opcode == VV_FLOAT_SELECT
               ? 2
               : 1;
}

static int64_t trace_cost(const VvTrace *trace) {
    int64_t cost = 0;
    VV_FOR_EACH (op, trace->ops)
        cost += op_cost(trace, op);
    return cost;
}

// The slots that an iteration takes at least because of its longest recurrence, in lanes or not.
static int64_t recurrence_cost(VvPlan *plan) {
    int64_t longest = 0;
    int64_t cycles = 0;
    for (uint32_t rank = 0; rank < plan->order.nodes.count; rank++) {
        VvRef ref = plan->order.nodes.items[rank];
        const VvOp *op = vv_body_op(&plan->body, ref);
        uint32_t end = plan->order.places[ref].cycle_end;
        if (end && op->opcode != VV_INPUT)
            cycles += divides(op->opcode)                                          ? DIVIDE_LATENCY
                      : op->type.kind == VV_KIND_FLOAT || op->opcode == VV_INT_MUL ? FLOAT_LATENCY
                                                                                   : 1;
        longest = cycles > longest ? cycles : longest;
        cycles = end > rank + 1 ? cycles : 0;
    }
    return ISSUE_WIDTH * longest;
}

int64_t vv_step_savings(VvPlan *plan, const VvTrace *step, uint32_t iterations) {
    int64_t least = recurrence_cost(plan) * iterations;
    int64_t scalar = trace_cost(plan->body.source) * iterations;
    int64_t vector = trace_cost(step);
    // A load of parts of two recent stores waits until both have reached the cache.
    if ((plan->graph.near_true_distances | plan->graph.nearest_true_dependence) % plan->factor != 0)
        vector += (int64_t)STALL_COST * (iterations / plan->factor);
    return (scalar > least ? scalar : least) - (vector > least ? vector : least);
}
