#include "fuzz/generate/mutate.h"

#include "fuzz/generate/generate.h"
#include "fuzz/generate/generator.h"
#include "ir/access.h"
#include "oracle/run/native.h"
#include "text/vocabulary.h"

// A large loop is slow to judge, so past ROOMY_OPS a mutant may not be larger than its parent.
enum { ROOMY_OPS = 80, MAX_OPS = 1000, ATTEMPTS = 32, FRESH_ODDS = 2, FRESH_BYTES = 8 };

// Each edit works on `ref`, the draft's latest operation. It returns what stands for that value from now on.
typedef VvRef Edit(Generator *g, VvRef ref);

static VvOp *op_at(const Generator *g, VvRef ref) {
    return vv_draft_op(&g->draft, ref);
}

// Takes the operation off the draft, so that new operands can go before it.
static VvOp take_back(Generator *g, VvRef ref) {
    g->draft.b.trace->ops.count--;
    return *op_at(g, ref);
}

static VvRef change_opcode(Generator *g, VvRef ref) {
    op_at(g, ref)->opcode = vv_gen_similar_opcode(g, op_at(g, ref)->opcode);
    vv_set_gc_offset(op_at(g, ref));
    return ref;
}

static VvRef swap_operands(Generator *g, VvRef ref) {
    VvOp *op = op_at(g, ref);
    if (op->arg_count < 2 || vv_op_is_access(op->opcode))
        return change_opcode(g, ref);
    VvRef *last = &op->args[op->arg_count - 1];
    VvRef held = last[0];
    last[0] = last[-1];
    last[-1] = held;
    return ref;
}

static VvRef changed_operand(Generator *g, VvRef old) {
    VvOp op = *op_at(g, old);
    if (op.opcode == VV_CONST && op.type.kind == VV_KIND_INT && vv_chance(g, 2))
        return vv_add_int(g->draft.b, (int64_t)((uint64_t)op.imm[0] + vv_choose(g, 5) - 2));
    if (vv_is_vector(op.type))
        return vv_gen_vector(g, op.type);
    if (op.type.kind == VV_KIND_INT && vv_chance(g, 3))
        return vv_gen_with(g, VV_INT_ADD, old, (int64_t)vv_choose(g, 9) - 4);
    if (op.opcode == VV_CONST || vv_chance(g, 4))
        return vv_chance(g, 4) ? vv_draft_input(&g->draft, op.type)
                               : vv_gen_constant(g, op.type.kind == VV_KIND_FLOAT);
    return vv_gen_earlier(g, op.type);
}

static VvRef change_operand(Generator *g, VvRef ref) {
    VvOp op = take_back(g, ref);
    if (op.arg_count > 0) {
        VvRef *arg = &op.args[vv_choose(g, op.arg_count)];
        VvRef changed = changed_operand(g, *arg);
        // In text, a ticker at a constant address stands for one more input.
        bool is_ticker = arg == op.args && (vv_reads_ticker(&op) || vv_writes_ticker(&op));
        *arg = is_ticker && op_at(g, changed)->opcode == VV_CONST ? *arg : changed;
    }
    return vv_append(g->draft.b, op);
}

static VvRef change_literal(Generator *g, VvRef ref) {
    VvOp *op = op_at(g, ref);
    if (op->lanes) {
        int8_t *lanes = vv_arena_copy(g->draft.b.arena, op->lanes, op->type.lanes, 1);
        int8_t *lane = &lanes[vv_choose(g, op->type.lanes)];
        *lane = (int8_t)((int)vv_choose(g, 2U * op->type.lanes + 1) - 1);
        op->lanes = lanes;
    } else if (strchr(vv_op_table[op->opcode].operands, '#')) {
        int64_t *literal = &op->imm[strstr(vv_op_table[op->opcode].operands, "##") ? vv_choose(g, 2) : 0];
        *literal = vv_choose(g, 9);
    } else if (op->descr && op->descr->kind == VV_DESCR_ARRAY && op->descr->element != 'F') {
        op->descr = vv_gen_descr(g, false);
        vv_set_gc_offset(op);
    } else {
        return change_operand(g, ref);
    }
    return ref;
}

static VvRef remove_op(Generator *g, VvRef ref) {
    VvOp op = take_back(g, ref);
    return op.type.kind == VV_KIND_VOID ? VV_NONE : vv_gen_earlier(g, op.type);
}

// Feeds the value through one more operation.
static VvRef wrap_value(Generator *g, VvRef ref) {
    VvType type = vv_gen_type(g, ref);
    for (int attempt = 0; attempt < ATTEMPTS && type.kind != VV_KIND_VOID; attempt++) {
        VvOpcode opcode = (VvOpcode)vv_choose(g, VV_OPCODE_COUNT);
        VvRef result =
            vv_op_is_vector(opcode) == vv_is_vector(type) ? vv_gen_pure_op(g, opcode, ref) : VV_NONE;
        if (result != VV_NONE && vv_types_match(vv_gen_type(g, result), type))
            return result;
    }
    return ref;
}

// The same access again, a few items away: a dependence at a short distance.
static VvRef repeat_nearby(Generator *g, VvRef ref) {
    VvOp op = *op_at(g, ref);
    if (!vv_op_is_access(op.opcode) || vv_access_of(g->draft.b.trace, &op).index == VV_NONE)
        return wrap_value(g, ref);
    op.args = vv_arena_copy(g->draft.b.arena, op.args, op.arg_count, sizeof(VvRef));
    op.args[1] = vv_gen_with(g, VV_INT_ADD, op.args[1], (int64_t)vv_choose(g, 9) - 4);
    VvRef again = vv_append(g->draft.b, op);
    if (op.type.kind == VV_KIND_VOID || vv_is_vector(op.type))
        return again;
    return vv_gen_op2(g, op.type.kind == VV_KIND_FLOAT ? VV_FLOAT_SUB : VV_INT_SUB, ref, again);
}

static VvRef add_exit(Generator *g, VvRef ref) {
    VvType type = vv_gen_type(g, ref);
    if (type.kind == VV_KIND_VOID || vv_is_vector(type))
        return ref;
    VvRef test = vv_gen_pure_op(
        g, vv_gen_similar_opcode(g, type.kind == VV_KIND_FLOAT ? VV_FLOAT_LT : VV_INT_LT), ref);
    *VV_PUSH(g->draft.b.arena, g->data) = ref;
    vv_gen_guard(g, vv_chance(g, 2) ? VV_GUARD_TRUE : VV_GUARD_FALSE, test, VV_NONE);
    return ref;
}

static VvRef change_exit_value(Generator *g, VvRef ref) {
    VvEdge *edge = op_at(g, ref)->edge;
    if (!edge || edge->arg_count == 0)
        return add_exit(g, ref);
    VvRef value = vv_gen_earlier(g, vv_chance(g, 3) ? VV_FLOAT : VV_INT);
    edge->args[vv_choose(g, edge->arg_count)] = value;
    return ref;
}

// The value of the iteration before, or a running total, in place of this one.
static VvRef carry_value(Generator *g, VvRef ref) {
    VvType type = vv_gen_type(g, ref);
    if (type.kind == VV_KIND_VOID || vv_is_vector(type))
        return ref;
    VvRef input = vv_draft_input(&g->draft, type);
    VvOpcode add = type.kind == VV_KIND_FLOAT ? VV_FLOAT_ADD : VV_INT_ADD;
    vv_draft_carry(&g->draft, input, vv_chance(g, 2) ? vv_gen_op2(g, add, input, ref) : ref);
    return input;
}

static bool has_effect(const VvOp *op) {
    return vv_op_class(op->opcode) == VV_CLASS_STORE || vv_op_class(op->opcode) == VV_CLASS_GUARD;
}

// The guard fails into a new bridge, which does the rest of the iteration again, with one edit or one effect
// less.
static void add_bridge(Generator *g, const VvTrace *loop, VvRef guard, const VvRef *renamed, Edit *edit) {
    VvRef *again = vv_arena_copy(g->draft.b.arena, renamed, loop->ops.count, sizeof *again);
    VvRef end = vv_end_of_arm(loop, guard + 1);
    VvRef changed = guard + 1 + vv_choose(g, end - guard);
    VvOp taken = take_back(g, renamed[guard]);
    VvDraftFork fork = vv_draft_branch(&g->draft, taken.opcode, taken.arg_count > 0 ? taken.args[0] : VV_NONE,
                                       taken.arg_count > 1 ? taken.args[1] : VV_NONE);
    for (VvRef ref = guard + 1; ref < end; ref++) {
        vv_draft_copy(&g->draft, loop, ref, again);
        if (ref == changed && vv_op(loop, ref)->opcode != VV_JUMP)
            again[ref] = has_effect(vv_op(loop, ref)) ? remove_op(g, again[ref]) : edit(g, again[ref]);
    }
    for (VvRef input = 0; input < loop->input_count; input++)
        vv_draft_carry(&g->draft, again[input], again[vv_op(loop, end)->edge->args[input]]);
    vv_draft_end_bridge(&g->draft, &fork);
}

static VvProgram *edit_loop(Generator *g, const VvTrace *loop, bool may_branch) {
    static Edit *const edits[] = {change_opcode,  swap_operands,     change_operand, change_operand,
                                  change_literal, remove_op,         wrap_value,     repeat_nearby,
                                  add_exit,       change_exit_value, carry_value};
    VvRef *renamed = VV_NEW(g->draft.b.arena, VvRef, loop->ops.count);
    VvRef target = vv_choose(g, loop->ops.count);
    const VvOp *op = vv_op(loop, target);
    if (vv_op_class(op->opcode) == VV_CLASS_LEAF || op->opcode == VV_JUMP)
        return NULL;
    // A branch may become an exit, and an exit a branch.
    bool turns = op->edge && may_branch && vv_chance(g, 4);
    // A store or a guard may also move down, past other accesses and exits.
    VvRef moved_to = has_effect(op) && !turns && vv_chance(g, 4)
                         ? target + 1 + vv_choose(g, loop->ops.count - 1 - target)
                         : 0;
    for (VvRef ref = 0; ref < loop->ops.count; ref++) {
        if (moved_to && ref == moved_to)
            vv_draft_copy(&g->draft, loop, target, renamed);
        if (!moved_to || ref != target)
            vv_draft_copy(&g->draft, loop, ref, renamed);
        if (moved_to || ref != target)
            continue;
        Edit *edit = VV_CHOOSE(g, edits);
        if (!turns) {
            renamed[ref] = edit(g, renamed[ref]);
        } else if (vv_opens_bridge(op)) {
            vv_gen_exit(g, renamed[ref]);
            ref = vv_end_of_bridge(loop, ref);
        } else {
            add_bridge(g, loop, ref, renamed, edit);
        }
    }
    return vv_chance(g, 4) ? vv_finish_draft(&g->draft) : vv_finish_tidily(&g->draft);
}

static VvReproducer bare(const VvReproducer *parent) {
    return (VvReproducer){.source = parent->source, .options = parent->options, .seed = parent->seed};
}

// Puts `edited` in the place of the child's preamble or loop.
static bool adopt(VvArena *arena, VvReproducer *child, bool is_preamble, const VvProgram *edited) {
    if (!edited || !vv_outline_of(arena, edited))
        return false;
    VvParts parts = vv_split_source(arena, child->source);
    uint32_t size = vv_count_operations(edited);
    if (size > ROOMY_OPS && size > vv_count_operations(vv_part(parts, is_preamble)))
        return false;
    VvProgram *source = vv_rejoin(arena, vv_with_part(parts, is_preamble, edited));
    child->source = source ? source : child->source;
    return source;
}

VvReproducer vv_mutate(VvArena *arena, const VvReproducer *parent, uint64_t seed) {
    VvRandom random = {seed};
    VvReproducer child = bare(parent);
    child.seed = (uint32_t)vv_random(&random);
    Generator g = vv_new_generator(arena, NULL, 0, vv_random(&random));
    if (vv_one_in(&random, 4))
        child.options = vv_gen_options(&g);
    bool can_edit = vv_is_editable(arena, child.source) && vv_count_operations(child.source) <= MAX_OPS;
    uint32_t edits = can_edit ? 1 + vv_random_below(&random, 3) : 0;
    for (int attempt = 0; edits > 0 && attempt < ATTEMPTS; attempt++) {
        g = vv_new_generator(arena, NULL, 0, vv_random(&random));
        VvParts parts = vv_split_source(arena, child.source);
        bool is_preamble = parts.preamble && vv_one_in(&random, 3);
        VvProgram *edited = edit_loop(&g, vv_outline_of(arena, vv_part(parts, is_preamble)), !is_preamble);
        edits -= adopt(arena, &child, is_preamble, edited);
    }
    return child;
}

// The first input that grows by a sum: most likely the loop's counter.
static VvRef find_counter(const VvTrace *loop) {
    for (VvRef input = 0; input < loop->input_count; input++) {
        const VvOp *next = vv_op(loop, vv_jump_of(loop)->edge->args[input]);
        if ((next->opcode == VV_INT_ADD || next->opcode == VV_INT_ADD_OVF) && next->args[0] == input)
            return input;
    }
    return VV_NONE;
}

static void splice(Generator *g, const VvTrace *donor, VvRef counter) {
    VvRef *renamed = VV_NEW(g->draft.b.arena, VvRef, donor->ops.count);
    VvRef own_counter = counter == VV_NONE ? VV_NONE : find_counter(donor);
    for (VvRef ref = 0; ref < donor->ops.count; ref++) {
        if (ref == own_counter)
            renamed[ref] = counter;
        else if (!has_effect(vv_op(donor, ref)) || vv_chance(g, 2))
            vv_draft_copy(&g->draft, donor, ref, renamed);
    }
}

VvReproducer vv_cross_over(VvArena *arena, const VvReproducer *first, const VvReproducer *second,
                           uint64_t seed) {
    VvReproducer child = bare(first);
    if (!vv_is_editable(arena, first->source) || !vv_is_editable(arena, second->source))
        return child;
    const VvTrace *loop = vv_outline_of(arena, vv_split_source(arena, first->source).loop);
    Generator g = vv_new_generator(arena, NULL, 0, seed);
    VvRef *renamed = VV_NEW(arena, VvRef, loop->ops.count);
    VvRef place = loop->input_count + vv_random_below(&g.noise, loop->ops.count - loop->input_count);
    // The first loop's jump comes last, so that the counter keeps its step.
    for (VvRef ref = 0; ref < loop->ops.count; ref++) {
        if (ref == place)
            splice(&g, vv_without_bridges(arena, vv_split_source(arena, second->source).loop),
                   find_counter(loop));
        vv_draft_copy(&g.draft, loop, ref, renamed);
    }
    (void)adopt(arena, &child, false, vv_finish_tidily(&g.draft));
    return child;
}

size_t vv_mutate_bytes(VvBytes input, VvBytes other, uint8_t *out, size_t room, uint64_t seed) {
    VvArena arena = {0};
    VvRandom random = {vv_scramble(seed)};
    uint64_t fresh = vv_random(&random);
    VvReproducer child;
    if (vv_one_in(&random, FRESH_ODDS)) {
        child = vv_generate(&arena, (const uint8_t *)&fresh, FRESH_BYTES);
    } else if (other.bytes) {
        VvReproducer parent = vv_decode_fuzz_input(&arena, input.bytes, input.size);
        VvReproducer donor = vv_decode_fuzz_input(&arena, other.bytes, other.size);
        child = vv_cross_over(&arena, &parent, &donor, fresh);
    } else {
        VvReproducer parent = vv_decode_fuzz_input(&arena, input.bytes, input.size);
        child = vv_mutate(&arena, &parent, fresh);
    }
    // A stored input for another processor is run through the lifter, which is too slow for its offspring.
    child.options.isa = vv_runnable_isa(child.options.isa);
    const char *text = vv_reproducer_text(&arena, &child);
    // With no room for the text, a few bytes still stand for a loop.
    bool fits = strlen(text) <= room;
    size_t size = fits ? strlen(text) : VV_MIN(room, FRESH_BYTES);
    memcpy(out, fits ? (const void *)text : &fresh, size);
    vv_arena_release(&arena);
    return size;
}
