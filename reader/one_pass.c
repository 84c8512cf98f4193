#include "reader/one_pass.h"

#include "ir/build.h"

void vv_leave_instead_of_looping(VvProgram *program, uint32_t exit) {
    VV_FOR_EACH (trace, program->traces) {
        VvEdge *edge = vv_jump_of(*trace)->edge;
        if (!edge->leaves && edge->target == 0)
            *edge =
                (VvEdge){.leaves = true, .target = exit, .arg_count = edge->arg_count, .args = edge->args};
    }
}

VvProgram *vv_as_one_pass(VvArena *arena, const VvProgram *loop) {
    if (!vv_is_plain_loop(loop))
        return (VvProgram *)loop;
    const VvTrace *source = loop->traces.items[0];
    const VvRef *carried = vv_jump_of(source)->edge->args;
    VvProgram *pass = vv_copy_program(arena, loop);
    uint32_t guards = 0;
    VV_FOR_EACH (op, source->ops)
        guards += op->edge && op->edge->leaves;
    vv_leave_instead_of_looping(pass, guards);
    if (!source->label.items)
        return pass;
    VvEdge *results = vv_jump_of(pass->traces.items[0])->edge;
    results->arg_count = 0;
    VV_FOR_EACH (input, source->label)
        results->args[results->arg_count++] = carried[*input];
    return pass;
}

void vv_take_as_one_pass(VvArena *arena, VvLoop *loop) {
    loop->program = vv_as_one_pass(arena, loop->program);
    loop->is_one_pass = true;
}
