#include "text/host_calls.h"

#include "text/text.h"

typedef VV_LIST(VvRef) Refs;

void vv_add_host_call(VvBuilder b, VvHostCalls *calls, VvRef guard, VvRef *arguments, uint32_t count) {
    vv_op(b.trace, guard)->edge =
        vv_new_edge(b.arena, (VvEdge){.leaves = true, .arg_count = count, .args = arguments});
    *VV_PUSH(b.arena, calls->calls) = (VvHostCall){b.trace, guard};
}

void vv_note_use(VvArena *arena, VvHostCalls *calls, const VvTrace *trace, VvRef value) {
    while (calls->last_use.count <= value)
        *VV_PUSH(arena, calls->last_use) = 0;
    calls->last_use.items[value] = trace->ops.count;
}

static bool is_used_after(const VvHostCalls *calls, VvRef value, VvRef guard) {
    return value < calls->last_use.count && calls->last_use.items[value] > guard;
}

static void extend_edge(VvArena *arena, VvEdge *edge, Refs values) {
    VvRef *args = VV_NEW(arena, VvRef, edge->arg_count + values.count);
    for (uint32_t k = 0; k < edge->arg_count; k++)
        args[k] = edge->args[k];
    VV_FOR_EACH (value, values)
        args[edge->arg_count++] = *value;
    edge->args = args;
}

const VvOp *vv_finish_host_calls(VvArena *arena, VvHostCalls *calls, const VvTrace *trace,
                                 uint32_t address_count) {
    // A jump also hands on inputs that its text does not name.
    const VvEdge *jump = vv_jump_of(trace)->edge;
    for (uint32_t k = 0; k < jump->arg_count; k++)
        if (jump->args[k] != VV_NONE && vv_op(trace, jump->args[k])->opcode != VV_CONST)
            vv_note_use(arena, calls, trace, jump->args[k]);
    Refs live = {0};
    for (VvRef next = 0; calls->finished < calls->calls.count; calls->finished++) {
        VvRef guard = calls->calls.items[calls->finished].guard;
        for (; next < guard; next++)
            if (next >= trace->input_count || next < trace->input_count - address_count)
                *VV_PUSH(arena, live) = next;
        uint32_t kept = 0;
        VV_FOR_EACH (value, live)
            if (is_used_after(calls, *value, guard))
                live.items[kept++] = *value;
        live.count = kept;
        calls->value_count += kept;
        if (calls->value_count > VV_MAX_IMPLIED_VALUES)
            return vv_op(trace, guard);
        extend_edge(arena, vv_op(trace, guard)->edge, live);
    }
    calls->last_use.count = 0;
    return NULL;
}

const VvOp *vv_number_host_calls(const VvHostCalls *calls, uint32_t first_exit) {
    VV_FOR_EACH (call, calls->calls) {
        const VvOp *guard = vv_op(call->trace, call->guard);
        if (first_exit == INT32_MAX)
            return guard;
        guard->edge->target = first_exit++;
    }
    return NULL;
}
