#include "oracle/equiv/split.h"

#include "oracle/equiv/heads.h"

#include <assert.h>

// One past the last guard that has only guards and pure operations before it. 0 if there is none, if no
// access follows, or if the trace goes round by other means than its jump.
static VvRef end_of_tests(const VvTrace *trace, uint32_t index) {
    VvRef end = 0;
    VvRef ref = trace->input_count;
    for (; vv_op(trace, ref)->opcode != VV_JUMP && !vv_op_has(vv_op(trace, ref)->opcode, VV_MAY_FAULT); ref++)
        end = vv_op(trace, ref)->edge ? ref + 1 : end;
    VV_FOR_EACH (op, trace->ops)
        if (vv_leads_to(op, index) != (op->opcode == VV_JUMP))
            return 0;
    return ref + 1 < trace->ops.count ? end : 0;
}

// The body computes again what the tests did.
static VvTrace *split_off_body(VvArena *arena, VvTrace *tests, VvRef end, uint32_t body_index) {
    VvTrace *body = vv_copy_trace(arena, tests);
    for (VvRef ref = body->input_count; ref < end; ref++)
        if (vv_op(body, ref)->edge)
            *vv_op(body, ref) = (VvOp){.opcode = VV_CONST, .type = VV_INT};
    VvEdge on = {.target = body_index, .args = VV_NEW(arena, VvRef, tests->input_count)};
    for (; on.arg_count < tests->input_count; on.arg_count++)
        on.args[on.arg_count] = on.arg_count;
    tests->ops.count = end;
    vv_add_jump((VvBuilder){arena, tests}, on);
    vv_jump_of(tests)->line = vv_op(tests, end - 1)->line;
    return body;
}

const VvPairing *vv_split_loops(VvArena *arena, const VvPairing *pairing) {
    VvProgram *after = vv_copy_program(arena, pairing->after);
    uint32_t count = after->traces.count;
    uint32_t *tests_of = VV_NEW(arena, uint32_t, 2 * (size_t)count);
    for (uint32_t index = 0; index < count; index++) {
        VvTrace *trace = after->traces.items[index];
        VvRef end = end_of_tests(trace, index);
        trace->witness = NULL;
        if (end)
            tests_of[vv_add_trace(arena, after, split_off_body(arena, trace, end, after->traces.count))] =
                index;
    }
    VvPairing *split = VV_NEW(arena, VvPairing, 1);
    const char *problem = vv_make_pairing(arena, pairing->before, after, pairing->names_exits, split);
    assert(!problem);
    split->result_exit = pairing->result_exit;
    split->resume_points = pairing->resume_points;
    split->is_rpython = pairing->is_rpython;
    split->reassociates = pairing->reassociates;
    // The program has its entry in front of AFTER's traces.
    for (uint32_t index = count; index < after->traces.count; index++)
        split->way_in[index + 1] = tests_of[index] + 1;
    split->is_head = vv_find_loop_heads(arena, split);
    return split;
}
