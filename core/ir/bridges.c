#include "ir/bridges.h"

static bool suits_loop(const VvOp *op) {
    const VvEdge *edge = op->edge;
    if (edge->most_iterations)
        return false;
    if (op->opcode == VV_JUMP)
        return !edge->leaves && edge->target == 0 && edge->iterations == 1;
    return edge->iterations == 0 && (edge->leaves || edge->target != 0);
}

// Takes away each trace that no branch enters, until none is left.
static bool has_no_cycle(VvArena *arena, const VvProgram *program, uint32_t *branches_into) {
    uint32_t *taken = VV_NEW(arena, uint32_t, program->traces.count);
    uint32_t count = 0;
    for (uint32_t index = 0; index < program->traces.count; index++)
        if (branches_into[index] == 0)
            taken[count++] = index;
    for (uint32_t k = 0; k < count; k++)
        VV_FOR_EACH (op, program->traces.items[taken[k]]->ops)
            if (vv_is_branch(op) && --branches_into[op->edge->target] == 0)
                taken[count++] = op->edge->target;
    return count == program->traces.count;
}

bool vv_is_loop(VvArena *arena, const VvProgram *program) {
    uint32_t *branches_into = VV_NEW(arena, uint32_t, program->traces.count);
    VV_FOR_EACH (trace, program->traces) {
        if ((*trace)->witness && trace != program->traces.items)
            return false;
        VV_FOR_EACH (op, (*trace)->ops) {
            if (op->edge && !suits_loop(op))
                return false;
            if (vv_is_branch(op))
                branches_into[op->edge->target]++;
        }
    }
    return has_no_cycle(arena, program, branches_into);
}
