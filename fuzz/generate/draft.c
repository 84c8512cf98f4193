#include "fuzz/generate/draft.h"

#include "ir/verify.h"

VvDraft vv_new_draft(VvArena *arena) {
    return (VvDraft){.b = vv_build_trace(arena, NULL)};
}

VvRef vv_draft_input(VvDraft *draft, VvType type) {
    VvRef input = vv_append(draft->b, (VvOp){.opcode = VV_INPUT, .type = type});
    *VV_PUSH(draft->b.arena, draft->carries) = (VvCarry){input, input};
    return input;
}

void vv_draft_carry(VvDraft *draft, VvRef input, VvRef next) {
    VV_FOR_EACH (carry, draft->carries)
        if (carry->input == input)
            carry->next = next;
}

void vv_draft_copy(VvDraft *draft, const VvTrace *loop, VvRef ref, VvRef *renamed) {
    const VvOp *op = vv_op(loop, ref);
    if (op->opcode == VV_INPUT)
        renamed[ref] = vv_draft_input(draft, op->type);
    else if (op->opcode != VV_JUMP)
        renamed[ref] = vv_add_copy(draft->b, op, renamed);
    else
        for (VvRef input = 0; input < loop->input_count; input++)
            vv_draft_carry(draft, renamed[input], renamed[op->edge->args[input]]);
}

static bool uses_only_earlier_values(const VvOp *op, VvRef ref) {
    for (uint32_t k = 0; k < op->arg_count; k++)
        if (op->args[k] >= ref)
            return false;
    return true;
}

VvProgram *vv_finish_draft(const VvDraft *draft) {
    VvArena *arena = draft->b.arena;
    VvBuilder b = vv_build_trace(arena, NULL);
    VvRef *renamed = VV_NEW(arena, VvRef, vv_draft_size(draft));
    VV_FOR_EACH (carry, draft->carries)
        renamed[carry->input] = vv_add_input(b, vv_draft_op(draft, carry->input)->type);
    uint32_t exits = 0;
    for (VvRef ref = 0; ref < vv_draft_size(draft); ref++) {
        if (!uses_only_earlier_values(vv_draft_op(draft, ref), ref))
            return NULL;
        if (vv_draft_op(draft, ref)->opcode == VV_INPUT)
            continue;
        renamed[ref] = vv_add_copy(b, vv_draft_op(draft, ref), renamed);
        VvOp *copy = vv_op(b.trace, renamed[ref]);
        copy->name = NULL;
        if (copy->edge) {
            copy->edge->leaves = true;
            copy->edge->target = exits++;
        }
    }
    VvRef *next = VV_NEW(arena, VvRef, draft->carries.count);
    for (uint32_t k = 0; k < draft->carries.count; k++)
        next[k] = draft->carries.items[k].next == VV_NONE ? k : renamed[draft->carries.items[k].next];
    vv_add_jump(b, (VvEdge){.iterations = 1, .arg_count = draft->carries.count, .args = next});
    VvProgram *program = VV_NEW(arena, VvProgram, 1);
    vv_add_trace(arena, program, b.trace);
    return vv_verify(program).message ? NULL : program;
}

static VvProgram *passing_more(VvArena *arena, const VvProgram *preamble, const VvTrace *loop) {
    const VvTrace *trace = preamble->traces.items[0];
    VvDraft draft = vv_new_draft(arena);
    VvRef *renamed = VV_NEW(arena, VvRef, trace->ops.count);
    for (VvRef ref = 0; ref < trace->ops.count; ref++)
        vv_draft_copy(&draft, trace, ref, renamed);
    VvEdge *label = vv_draft_op(&draft, renamed[trace->ops.count - 2])->edge;
    VvRef *args = VV_NEW(arena, VvRef, loop->input_count);
    for (VvRef input = 0; input < loop->input_count; input++)
        args[input] =
            input < label->arg_count ? label->args[input] : vv_draft_input(&draft, vv_op(loop, input)->type);
    label->args = args;
    label->arg_count = loop->input_count;
    return vv_finish_draft(&draft);
}

VvProgram *vv_rejoin(VvArena *arena, VvParts parts) {
    if (!parts.loop || (parts.preamble && !vv_label_edge(parts.preamble)))
        return NULL;
    const VvTrace *loop = parts.loop->traces.items[0];
    if (parts.preamble && vv_label_edge(parts.preamble)->arg_count < loop->input_count &&
        !(parts.preamble = passing_more(arena, parts.preamble, loop)))
        return NULL;
    VvProgram *source = vv_join_parts(arena, parts);
    return vv_verify(source).message ? NULL : source;
}

bool vv_is_editable(VvArena *arena, const VvProgram *source) {
    return !vv_first_unmodelled(source) && vv_is_plain_loop(vv_split_source(arena, source).loop);
}

uint32_t vv_count_operations(const VvProgram *program) {
    uint32_t count = 0;
    VV_FOR_EACH (trace, program->traces)
        VV_FOR_EACH (op, (*trace)->ops)
            count += vv_op_class(op->opcode) != VV_CLASS_LEAF;
    return count;
}
