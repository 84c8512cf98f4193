#include "reader/version_guards.h"

#include "ir/build.h"

#include <string.h>

typedef VV_LIST(VvRef) Refs;

bool vv_is_version_guard(const VvOp *op) {
    return op->edge && op->edge->leaves && op->descr && op->descr->kind == VV_DESCR_OTHER &&
           strncmp(op->descr->name, VV_VERSION_GUARD_MARK, strlen(VV_VERSION_GUARD_MARK)) == 0;
}

// The label's arguments, and then the other inputs. *skipped gets those others that come before an argument.
static VvRef *label_order(VvArena *arena, const VvTrace *before, Refs *skipped) {
    VvRef *order = VV_NEW(arena, VvRef, before->input_count);
    uint32_t count = 0;
    bool *is_named = VV_NEW(arena, bool, before->input_count);
    VvRef last = 0;
    VV_FOR_EACH (input, before->label) {
        order[count++] = *input;
        is_named[*input] = true;
        last = *input > last ? *input : last;
    }
    for (VvRef input = 0; input < before->input_count; input++) {
        if (!is_named[input])
            order[count++] = input;
        if (!is_named[input] && input < last)
            *VV_PUSH(arena, *skipped) = input;
    }
    return order;
}

static void extend_edge(VvArena *arena, VvEdge *edge, Refs more) {
    Refs args = {edge->args, edge->arg_count, edge->arg_count};
    VV_FOR_EACH (value, more)
        *VV_PUSH(arena, args) = *value;
    edge->args = args.items;
    edge->arg_count = args.count;
}

// A copy that takes these inputs of BEFORE too, as *carried, and hands them on.
static VvTrace *carrying(VvArena *arena, const VvTrace *trace, const VvTrace *before, Refs inputs,
                         Refs *carried) {
    VvBuilder b = vv_build_trace(arena, trace->name);
    VvRef *renamed = VV_NEW(arena, VvRef, trace->ops.count);
    for (VvRef input = 0; input < trace->input_count; input++)
        renamed[input] = vv_add_copy(b, vv_op(trace, input), renamed);
    VV_FOR_EACH (input, inputs)
        *VV_PUSH(arena, *carried) = vv_add_input(b, vv_op(before, *input)->type);
    for (VvRef ref = trace->input_count; ref < trace->ops.count; ref++) {
        renamed[ref] = vv_add_copy(b, vv_op(trace, ref), renamed);
        VvEdge *edge = vv_op(b.trace, renamed[ref])->edge;
        if (edge && !edge->leaves)
            extend_edge(arena, edge, *carried);
    }
    return b.trace;
}

void vv_order_version_guards(VvArena *arena, const VvTrace *before, VvProgram *after, VvEdge *entry) {
    Refs skipped = {0};
    const VvRef *order = label_order(arena, before, &skipped);
    extend_edge(arena, entry, skipped);
    VV_FOR_EACH (trace, after->traces) {
        Refs carried = {0};
        if (skipped.count)
            *trace = carrying(arena, *trace, before, skipped, &carried);
        VV_FOR_EACH (op, (*trace)->ops) {
            if (!vv_is_version_guard(op) || op->opcode == VV_GUARD_NOT_INVALIDATED)
                continue;
            if (op->edge->arg_count == before->label.count)
                extend_edge(arena, op->edge, carried);
            const VvRef *given = vv_arena_copy(arena, op->edge->args, op->edge->arg_count, sizeof(VvRef));
            for (uint32_t k = 0; k < op->edge->arg_count; k++)
                op->edge->args[order[k]] = given[k];
        }
    }
}
