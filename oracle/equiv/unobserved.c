#include "oracle/equiv/unobserved.h"

#include "reader/one_pass.h"

// One pass whose results are the values that the loop carries in the inputs that are `wanted`.
static VvProgram *as_pass_with(VvArena *arena, const VvProgram *loop, const bool *wanted, uint32_t exit) {
    VvProgram *pass = vv_copy_program(arena, loop);
    VvEdge *results = vv_jump_of(pass->traces.items[0])->edge;
    uint32_t kept = 0;
    for (uint32_t k = 0; k < results->arg_count; k++)
        if (wanted[k])
            results->args[kept++] = results->args[k];
    results->arg_count = kept;
    vv_leave_instead_of_looping(pass, exit);
    return pass;
}

const char *vv_unobserved_difference(VvArena *arena, const VvPair *pair, const VvPairing *pairing,
                                     const VvEquivOptions *options, double seconds) {
    const VvTrace *before = pairing->before->traces.items[0];
    const VvEdge *own = vv_jump_of(pair->after->traces.items[0])->edge;
    if (pairing->result_exit != VV_NONE || pair->after->traces.count > 1 || own->leaves || seconds <= 0)
        return NULL;
    bool *is_unread = VV_NEW(arena, bool, before->input_count + 1);
    bool has_any = false;
    for (VvRef input = 0; input < before->input_count; input++) {
        is_unread[input] = pairing->ghost_of[input] != VV_NONE &&
                           (vv_jump_of(before)->edge->args[input] != input || own->args[input] != input);
        has_any |= is_unread[input];
    }
    if (!has_any)
        return NULL;
    uint32_t exit = vv_jump_of(vv_as_one_pass(arena, pairing->before)->traces.items[0])->edge->target;
    VvPair passes = {.before.program = as_pass_with(arena, pairing->before, is_unread, exit),
                     .after = as_pass_with(arena, pair->after, is_unread, exit),
                     .names_exits = true};
    VV_FOR_EACH (op, passes.after->traces.items[0]->ops)
        if (!pair->names_exits && op->edge && op->opcode != VV_JUMP)
            op->edge->target = VV_SOME_EXIT;
    VvEquivOptions quick = *options;
    quick.timeout_seconds = seconds;
    quick.confirmer = NULL;
    VvReport report = vv_equiv(arena, &passes, &quick).report;
    return report.difference.kind == VV_DIFFERENCE_VALUE ? report.difference.text : NULL;
}
