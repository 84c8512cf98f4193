#include "fuzz/generate/draft.h"

#include "ir/bridges.h"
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

VvDraftFork vv_draft_branch(VvDraft *draft, VvOpcode guard, VvRef x, VvRef y) {
    VvArena *arena = draft->b.arena;
    VvRef branch = vv_add_typed(draft->b, guard, VV_VOID, x, y, VV_NONE);
    vv_draft_op(draft, branch)->edge = vv_new_edge(arena, VV_INTO_BRIDGE);
    uint32_t count = draft->carries.count;
    return (VvDraftFork){branch, vv_arena_copy(arena, draft->carries.items, count, sizeof(VvCarry)), count};
}

static void add_pair(VvEdge *pairs, VvRef input, VvRef next) {
    if (input != VV_NONE && next != VV_NONE && next != input) {
        pairs->args[pairs->arg_count++] = input;
        pairs->args[pairs->arg_count++] = next;
    }
}

void vv_draft_carry_in_all_arms(VvDraft *draft, VvRef input, VvRef next) {
    vv_draft_carry(draft, input, next);
    VV_FOR_EACH (op, draft->b.trace->ops) {
        if (op->opcode != VV_JUMP)
            continue;
        VvRef *pairs = VV_NEW(draft->b.arena, VvRef, op->edge->arg_count + 2);
        for (uint32_t k = 0; k < op->edge->arg_count; k++)
            pairs[k] = op->edge->args[k];
        op->edge->args = pairs;
        add_pair(op->edge, input, next);
    }
}

void vv_draft_end_bridge(VvDraft *draft, const VvDraftFork *fork) {
    VvEdge pairs = {.args = VV_NEW(draft->b.arena, VvRef, 2 * (size_t)draft->carries.count)};
    for (uint32_t k = 0; k < draft->carries.count; k++) {
        VvCarry *carry = &draft->carries.items[k];
        add_pair(&pairs, carry->input, carry->next);
        carry->next = k < fork->carry_count ? fork->carries[k].next : carry->input;
    }
    vv_add_jump(draft->b, pairs);
}

void vv_draft_repeat_branch(VvDraft *draft, VvRef earlier, VvOpcode guard, VvRef x) {
    VvRef end = vv_end_of_bridge(draft->b.trace, earlier);
    VvRef *renamed = VV_NEW(draft->b.arena, VvRef, end + 1);
    vv_draft_branch(draft, guard, x, VV_NONE);
    for (VvRef ref = 0; ref <= end; ref++) {
        VvOp op = *vv_draft_op(draft, ref);
        renamed[ref] = ref <= earlier || op.opcode == VV_INPUT ? ref : vv_add_copy(draft->b, &op, renamed);
    }
}

void vv_draft_copy(VvDraft *draft, const VvTrace *loop, VvRef ref, VvRef *renamed) {
    const VvOp *op = vv_op(loop, ref);
    if (op->opcode == VV_INPUT) {
        renamed[ref] = vv_draft_input(draft, op->type);
    } else if (op->opcode != VV_JUMP) {
        renamed[ref] = vv_add_copy(draft->b, op, renamed);
    } else if (op == vv_jump_of(loop)) {
        for (VvRef input = 0; input < loop->input_count; input++)
            vv_draft_carry(draft, renamed[input], renamed[op->edge->args[input]]);
    } else {
        VvEdge pairs = {.args = VV_NEW(draft->b.arena, VvRef, 2 * (size_t)loop->input_count)};
        for (VvRef input = 0; input < loop->input_count; input++)
            add_pair(&pairs, renamed[input], renamed[op->edge->args[input]]);
        vv_add_jump(draft->b, pairs);
    }
}

static bool uses_only_earlier_values(const VvOp *op, VvRef ref) {
    for (uint32_t k = 0; k < op->arg_count; k++)
        if (op->args[k] >= ref)
            return false;
    return true;
}

// The values of a jump that changes no input.
static VvEdge going_round(VvBuilder b) {
    VvEdge edge = {.iterations = 1, .arg_count = b.trace->input_count};
    edge.args = VV_NEW(b.arena, VvRef, edge.arg_count);
    for (VvRef input = 0; input < edge.arg_count; input++)
        edge.args[input] = input;
    return edge;
}

static VvTrace *outline_of(const VvDraft *draft) {
    VvArena *arena = draft->b.arena;
    VvBuilder b = vv_build_trace(arena, NULL);
    VvRef *renamed = VV_NEW(arena, VvRef, vv_draft_size(draft));
    VV_FOR_EACH (carry, draft->carries)
        renamed[carry->input] = vv_add_input(b, vv_draft_op(draft, carry->input)->type);
    for (VvRef ref = 0; ref < vv_draft_size(draft); ref++) {
        if (!uses_only_earlier_values(vv_draft_op(draft, ref), ref))
            return NULL;
        if (vv_draft_op(draft, ref)->opcode == VV_INPUT)
            continue;
        renamed[ref] = vv_add_copy(b, vv_draft_op(draft, ref), renamed);
        VvOp *copy = vv_op(b.trace, renamed[ref]);
        copy->name = NULL;
        if (copy->opcode != VV_JUMP)
            continue;
        VvEdge pairs = *copy->edge;
        *copy->edge = going_round(b);
        for (uint32_t k = 0; k < pairs.arg_count; k += 2)
            if (pairs.args[k] < b.trace->input_count)
                copy->edge->args[pairs.args[k]] = pairs.args[k + 1];
    }
    VvEdge back = going_round(b);
    for (uint32_t k = 0; k < draft->carries.count; k++)
        if (draft->carries.items[k].next != VV_NONE)
            back.args[k] = renamed[draft->carries.items[k].next];
    vv_add_jump(b, back);
    return b.trace;
}

VvProgram *vv_finish_draft(const VvDraft *draft) {
    const VvTrace *outline = outline_of(draft);
    return outline ? vv_fold_outline(draft->b.arena, outline) : NULL;
}

VvProgram *vv_finish_tidily(const VvDraft *draft) {
    VvTrace *outline = outline_of(draft);
    if (!outline)
        return NULL;
    vv_remove_dead_ops(draft->b.arena, outline);
    return vv_fold_outline(draft->b.arena, outline);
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
    const VvProgram *loop = vv_split_source(arena, source).loop;
    return !vv_first_unmodelled(source) && vv_is_loop(arena, loop) && vv_outline_of(arena, loop);
}

uint32_t vv_count_operations(const VvProgram *program) {
    uint32_t count = 0;
    VV_FOR_EACH (trace, program->traces)
        VV_FOR_EACH (op, (*trace)->ops)
            count += vv_op_class(op->opcode) != VV_CLASS_LEAF;
    return count;
}
