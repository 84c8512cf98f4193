#include "fuzz/generate/draft.h"
#include "fuzz/reduce/shrink.h"

static bool is_in(VvRef ref, VvRef first, VvRef end) {
    return ref >= first && ref < end;
}

VvProgram *vv_without_effects(VvArena *arena, const VvTrace *loop, VvRef first, VvRef end) {
    VvDraft draft = vv_new_draft(arena);
    VvRef *renamed = VV_NEW(arena, VvRef, loop->ops.count);
    bool changed = false;
    for (VvRef ref = 0; ref < loop->ops.count; ref++) {
        const VvOp *op = vv_op(loop, ref);
        bool is_dropped = is_in(ref, first, end) && op->type.kind == VV_KIND_VOID && op->opcode != VV_JUMP;
        changed |= is_dropped;
        if (!is_dropped)
            vv_draft_copy(&draft, loop, ref, renamed);
        else if (vv_opens_bridge(op))
            ref = vv_end_of_bridge(loop, ref);
    }
    return changed ? vv_finish_tidily(&draft) : NULL;
}

static bool is_used_from(const VvTrace *loop, VvRef value, VvRef first) {
    for (const VvOp *op = vv_op(loop, first); op <= vv_jump_of(loop); op++) {
        for (uint32_t k = 0; k < op->arg_count; k++)
            if (op->args[k] == value)
                return true;
        for (uint32_t k = 0; op->edge && k < op->edge->arg_count; k++)
            if (op->edge->args[k] == value)
                return true;
    }
    return false;
}

VvProgram *vv_without_operations(VvArena *arena, const VvTrace *loop, VvRef first, VvRef end) {
    VvDraft draft = vv_new_draft(arena);
    VvRef *renamed = VV_NEW(arena, VvRef, loop->ops.count);
    end = VV_MIN(end, loop->ops.count - 1);
    bool changed = false;
    for (VvRef ref = 0; ref < loop->ops.count; ref++) {
        const VvOp *op = vv_op(loop, ref);
        bool is_dropped = is_in(ref, first, end) && vv_op_class(op->opcode) != VV_CLASS_LEAF;
        changed |= is_dropped;
        if (!is_dropped)
            vv_draft_copy(&draft, loop, ref, renamed);
        else if (is_used_from(loop, ref, end))
            renamed[ref] = vv_draft_input(&draft, op->type);
    }
    return changed ? vv_finish_draft(&draft) : NULL;
}

VvProgram *vv_with_simpler_branch(VvArena *arena, const VvTrace *loop, VvRef branch, uint32_t way) {
    enum { ALWAYS_FAILS, LEAVES };
    if (!vv_opens_bridge(vv_op(loop, branch)))
        return NULL;
    VvRef bridge_end = vv_end_of_bridge(loop, branch);
    VvRef other_end = vv_end_of_arm(loop, bridge_end + 1);
    VvDraft draft = vv_new_draft(arena);
    VvRef *renamed = VV_NEW(arena, VvRef, loop->ops.count);
    for (VvRef ref = 0; ref < loop->ops.count; ref++) {
        if (way == ALWAYS_FAILS && ref == bridge_end && other_end + 1 == loop->ops.count) {
            for (VvRef input = 0; input < loop->input_count; input++)
                vv_draft_carry(&draft, input, renamed[vv_op(loop, ref)->edge->args[input]]);
        } else if (way != ALWAYS_FAILS || ref != branch) {
            vv_draft_copy(&draft, loop, ref, renamed);
        }
        if (way == LEAVES && ref == branch) {
            vv_draft_op(&draft, renamed[ref])->edge->leaves = true;
            ref = bridge_end;
        } else if (way == ALWAYS_FAILS && ref == bridge_end) {
            ref = other_end;
        }
    }
    return vv_finish_tidily(&draft);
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
    return changed ? vv_finish_tidily(&draft) : NULL;
}

VvProgram *vv_showing_only(VvArena *arena, const VvTrace *loop, VvRef value) {
    const VvOp *shown = vv_op(loop, value);
    if (shown->type.kind == VV_KIND_VOID || vv_op_class(shown->opcode) == VV_CLASS_LEAF)
        return NULL;
    VvDraft draft = vv_new_draft(arena);
    VvRef *renamed = VV_NEW(arena, VvRef, loop->ops.count);
    bool has_guard = false;
    for (VvRef ref = 0; ref < loop->ops.count; ref++) {
        VvOpClass class = vv_op_class(vv_op(loop, ref)->opcode);
        if (class != VV_CLASS_STORE && !(class == VV_CLASS_GUARD && has_guard && ref > value))
            vv_draft_copy(&draft, loop, ref, renamed);
        has_guard |= class == VV_CLASS_GUARD;
    }
    VvRef previous = vv_draft_input(&draft, shown->type);
    vv_draft_carry(&draft, previous, renamed[value]);
    VV_FOR_EACH (op, draft.b.trace->ops)
        if (op->edge && op->edge->leaves)
            op->edge = vv_new_edge(arena, (VvEdge){.leaves = true, .arg_count = 1, .args = &previous});
    return vv_finish_tidily(&draft);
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
    VvRef nearest = VV_NONE;
    for (VvRef other = 0; other < ref; other++) {
        const VvOp *op = vv_op(loop, other);
        if (vv_op_class(op->opcode) == VV_CLASS_LOAD && vv_types_match(op->type, vv_op(loop, ref)->type))
            nearest = renamed[other];
        else if (vv_opens_bridge(op) && vv_end_of_bridge(loop, other) < ref)
            other = vv_end_of_bridge(loop, other);
    }
    return nearest;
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
    bool is_carried = false;
    VV_FOR_EACH (op, loop->ops)
        is_carried |= op->opcode == VV_JUMP && op->edge->args[input] != input;
    if (way == 0
            ? !is_carried
            : is_carried || way > input || !vv_types_match(vv_op(loop, twin)->type, vv_op(loop, input)->type))
        return NULL;
    VvTrace *edited = vv_copy_trace(arena, loop);
    bool is_used = way == 0;
    VV_FOR_EACH (op, edited->ops) {
        for (uint32_t k = 0; k < op->arg_count; k++) {
            is_used |= op->args[k] == input;
            op->args[k] = op->args[k] == input ? twin : op->args[k];
        }
        for (uint32_t k = 0; op->edge && k < op->edge->arg_count; k++)
            op->edge->args[k] = op->edge->args[k] == input ? twin : op->edge->args[k];
        if (op->edge && op->opcode == VV_JUMP)
            op->edge->args[input] = input;
    }
    vv_remove_dead_ops(arena, edited);
    return is_used ? vv_fold_outline(arena, edited) : NULL;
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
    return vv_finish_tidily(&draft);
}

static const bool *find_used_inputs(VvArena *arena, const VvTrace *loop, bool keeps_assigned) {
    bool *used = VV_NEW(arena, bool, loop->ops.count);
    VV_FOR_EACH (op, loop->ops) {
        for (uint32_t k = 0; k < op->arg_count; k++)
            used[op->args[k]] = true;
        for (uint32_t k = 0; op->edge && k < op->edge->arg_count; k++)
            if (op->edge->args[k] != VV_NONE && (op->opcode != VV_JUMP || op->edge->args[k] != k))
                used[op->edge->args[k]] = true;
        for (uint32_t k = 0; keeps_assigned && op->edge && op->opcode == VV_JUMP && k < op->edge->arg_count;
             k++)
            used[k] |= op->edge->args[k] != k;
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

VvReproducer vv_without_unused_inputs(VvArena *arena, const VvReproducer *reproducer, bool keeps_assigned) {
    VvParts parts = vv_split_source(arena, reproducer->source);
    const VvTrace *entry = vv_outline_of(arena, parts.loop);
    const bool *used = find_used_inputs(arena, entry, keeps_assigned);
    parts.loop = with_only_inputs(arena, entry, used);
    if (parts.preamble) {
        entry = passing_only(arena, parts.preamble, used)->traces.items[0];
        used = find_used_inputs(arena, entry, keeps_assigned);
        parts.preamble = with_only_inputs(arena, entry, used);
    }
    VvReproducer result = *reproducer;
    result.source = vv_rejoin(arena, parts);
    result.input = reproducer->input ? with_only_words(arena, reproducer->input, entry, used) : NULL;
    return result;
}
