#include "fuzz/draft.h"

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

bool vv_is_source_loop(const VvProgram *program) {
    if (program->traces.count != 1 || program->traces.items[0]->witness || vv_first_unmodelled(program))
        return false;
    uint32_t exits = 0;
    VV_FOR_EACH (op, program->traces.items[0]->ops) {
        bool is_jump = op->opcode == VV_JUMP;
        if (op->edge && (op->edge->leaves == is_jump || op->edge->iterations != is_jump ||
                         (!is_jump && op->edge->target != exits++)))
            return false;
    }
    return true;
}

uint32_t vv_count_operations(const VvProgram *program) {
    uint32_t count = 0;
    VV_FOR_EACH (trace, program->traces)
        VV_FOR_EACH (op, (*trace)->ops)
            count += vv_op_class(op->opcode) != VV_CLASS_LEAF;
    return count;
}
