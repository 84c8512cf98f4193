#include "fuzz/generate/draft.h"
#include "fuzz/reduce/shrink.h"

static VvProgram *finish(VvArena *arena, const VvDraft *draft) {
    VvProgram *program = vv_finish_draft(draft);
    if (program)
        vv_remove_dead_ops(arena, program->traces.items[0]);
    return program;
}

static bool is_in(VvRef ref, VvRef first, VvRef end) {
    return ref >= first && ref < end;
}

VvProgram *vv_without_effects(VvArena *arena, const VvTrace *loop, VvRef first, VvRef end) {
    VvDraft draft = vv_new_draft(arena);
    VvRef *renamed = VV_NEW(arena, VvRef, loop->ops.count);
    bool changed = false;
    for (VvRef ref = 0; ref < loop->ops.count; ref++) {
        const VvOp *op = vv_op(loop, ref);
        if (is_in(ref, first, end) && op->type.kind == VV_KIND_VOID && op->opcode != VV_JUMP)
            changed = true;
        else
            vv_draft_copy(&draft, loop, ref, renamed);
    }
    return changed ? finish(arena, &draft) : NULL;
}

VvProgram *vv_without_exit_values(VvArena *arena, const VvTrace *loop, VvRef first, VvRef end,
                                  uint32_t position) {
    VvDraft draft = vv_new_draft(arena);
    VvRef *renamed = VV_NEW(arena, VvRef, loop->ops.count);
    bool changed = false;
    for (VvRef ref = 0; ref < loop->ops.count; ref++) {
        vv_draft_copy(&draft, loop, ref, renamed);
        if (!is_in(ref, first, end) || vv_op_class(vv_op(loop, ref)->opcode) != VV_CLASS_GUARD)
            continue;
        VvEdge *edge = vv_draft_op(&draft, renamed[ref])->edge;
        uint32_t kept = 0;
        for (uint32_t k = 0; k < edge->arg_count; k++)
            if (position != VV_ALL_POSITIONS && k != position)
                edge->args[kept++] = edge->args[k];
        changed |= kept != edge->arg_count;
        edge->arg_count = kept;
    }
    return changed ? finish(arena, &draft) : NULL;
}

static VvRef simpler_constant(VvDraft *draft, const VvOp *op, uint32_t way) {
    const int64_t one = op->type.kind == VV_KIND_FLOAT ? INT64_C(0x3FF0000000000000) : 1;
    const int64_t simpler[] = {0, one, 2, 8};
    bool is_rounded = op->imm[1] != 0;
    uint32_t count = op->type.kind == VV_KIND_FLOAT ? 2 : 4;
    for (uint32_t k = 0; k <= way && k < count; k++)
        if (op->imm[0] == simpler[k] && !is_rounded)
            return VV_NONE;
    return way < count ? vv_add_const(draft->b, op->type, simpler[way]) : VV_NONE;
}

// The nearest earlier load that has the type.
static VvRef earlier_load(const VvTrace *loop, VvRef ref, const VvRef *renamed) {
    for (VvRef other = ref; other-- > 0;)
        if (vv_op_class(vv_op(loop, other)->opcode) == VV_CLASS_LOAD &&
            vv_types_match(vv_op(loop, other)->type, vv_op(loop, ref)->type))
            return renamed[other];
    return VV_NONE;
}

static VvRef simpler_value(VvDraft *draft, const VvTrace *loop, VvRef ref, uint32_t way,
                           const VvRef *renamed) {
    enum { FIRST_OPERAND, LAST_OPERAND = 2, EARLIER_LOAD, CONSTANT, NEW_INPUT };
    const VvOp *op = vv_op(loop, ref);
    if (op->opcode == VV_CONST)
        return simpler_constant(draft, op, way);
    if (way <= LAST_OPERAND) {
        bool suits = way < op->arg_count && vv_op_class(op->opcode) != VV_CLASS_LOAD &&
                     vv_types_match(vv_op(loop, op->args[way])->type, op->type);
        return suits ? renamed[op->args[way]] : VV_NONE;
    }
    if (way == EARLIER_LOAD)
        return earlier_load(loop, ref, renamed);
    if (way == NEW_INPUT)
        return vv_draft_input(draft, op->type);
    return vv_is_vector(op->type) ? VV_NONE : vv_add_const(draft->b, op->type, 0);
}

// An input becomes invariant, or the same as an earlier one.
static VvProgram *with_simpler_input(VvArena *arena, const VvTrace *loop, VvRef input, uint32_t way) {
    VvRef twin = input - way;
    bool is_carried = vv_jump_of(loop)->edge->args[input] != input;
    if (way == 0
            ? !is_carried
            : is_carried || way > input || !vv_types_match(vv_op(loop, twin)->type, vv_op(loop, input)->type))
        return NULL;
    VvDraft draft = vv_new_draft(arena);
    VvRef *renamed = VV_NEW(arena, VvRef, loop->ops.count);
    bool is_used = way == 0;
    for (VvRef ref = 0; ref + 1 < loop->ops.count; ref++) {
        vv_draft_copy(&draft, loop, ref, renamed);
        renamed[input] = twin;
        for (uint32_t k = 0; k < vv_op(loop, ref)->arg_count; k++)
            is_used |= vv_op(loop, ref)->args[k] == input;
    }
    for (VvRef other = 0; other < loop->input_count; other++)
        if (other != input)
            vv_draft_carry(&draft, other, renamed[vv_jump_of(loop)->edge->args[other]]);
    return is_used ? finish(arena, &draft) : NULL;
}

VvProgram *vv_with_simpler_value(VvArena *arena, const VvTrace *loop, VvRef target, uint32_t way) {
    if (target < loop->input_count)
        return with_simpler_input(arena, loop, target, way);
    if (vv_op(loop, target)->type.kind == VV_KIND_VOID)
        return NULL;
    VvDraft draft = vv_new_draft(arena);
    VvRef *renamed = VV_NEW(arena, VvRef, loop->ops.count);
    for (VvRef ref = 0; ref < loop->ops.count; ref++) {
        if (ref != target)
            vv_draft_copy(&draft, loop, ref, renamed);
        else if ((renamed[ref] = simpler_value(&draft, loop, ref, way, renamed)) == VV_NONE)
            return NULL;
    }
    return finish(arena, &draft);
}

static const bool *find_used_inputs(VvArena *arena, const VvTrace *loop) {
    bool *used = VV_NEW(arena, bool, loop->ops.count);
    VV_FOR_EACH (op, loop->ops) {
        for (uint32_t k = 0; k < op->arg_count; k++)
            used[op->args[k]] = true;
        for (uint32_t k = 0; op->edge && k < op->edge->arg_count; k++)
            if (op->edge->args[k] != VV_NONE && (op->opcode != VV_JUMP || op->edge->args[k] != k))
                used[op->edge->args[k]] = true;
    }
    return used;
}

static VvProgram *with_only_inputs(VvArena *arena, const VvTrace *loop, const bool *used) {
    VvDraft draft = vv_new_draft(arena);
    VvRef *renamed = VV_NEW(arena, VvRef, loop->ops.count);
    for (VvRef ref = 0; ref < loop->input_count; ref++)
        renamed[ref] = used[ref] ? vv_draft_input(&draft, vv_op(loop, ref)->type) : VV_NONE;
    for (VvRef ref = loop->input_count; ref < loop->ops.count; ref++)
        vv_draft_copy(&draft, loop, ref, renamed);
    return vv_finish_draft(&draft);
}

static VvInput *with_only_words(VvArena *arena, const VvInput *whole, const VvTrace *entry,
                                const bool *used) {
    VvInput *input = vv_copy_input(arena, whole);
    input->word_count = 0;
    VV_FOR_EACH_WORD (word, entry, NULL)
        if (used[word.ref])
            input->words[input->word_count++] = whole->words[word.index];
    return input;
}

static VvProgram *passing_only(VvArena *arena, const VvProgram *whole, const bool *used) {
    VvProgram *preamble = vv_copy_program(arena, whole);
    VvEdge *label = vv_label_edge(preamble);
    uint32_t kept = 0;
    for (uint32_t k = 0; k < label->arg_count; k++)
        if (used[k])
            label->args[kept++] = label->args[k];
    label->arg_count = kept;
    vv_remove_dead_ops(arena, preamble->traces.items[0]);
    return preamble;
}

VvReproducer vv_without_unused_inputs(VvArena *arena, const VvReproducer *reproducer) {
    VvParts parts = vv_split_source(arena, reproducer->source);
    const VvTrace *entry = parts.loop->traces.items[0];
    const bool *used = find_used_inputs(arena, entry);
    parts.loop = with_only_inputs(arena, entry, used);
    if (parts.preamble) {
        entry = passing_only(arena, parts.preamble, used)->traces.items[0];
        used = find_used_inputs(arena, entry);
        parts.preamble = with_only_inputs(arena, entry, used);
    }
    VvReproducer result = *reproducer;
    result.source = vv_rejoin(arena, parts);
    result.input = reproducer->input ? with_only_words(arena, reproducer->input, entry, used) : NULL;
    return result;
}
