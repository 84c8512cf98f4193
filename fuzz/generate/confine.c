/* The generator and the mutator know nothing of limits. Their loops are confined afterwards, one operation at
 * a time, so that even a few operations give loops of every shape, and no loop is made in vain. */
#include "fuzz/generate/confine.h"

#include "fuzz/generate/generator.h"
#include "ir/access.h"
#include "ir/verify.h"
#include "oracle/inputs/synthesize.h"
#include "reader/one_pass.h"
#include "text/vocabulary.h"

enum { ATTEMPTS = 12, TRIAL_RUNS = 8, TRIAL_STEP = 4, MOST_OPERANDS = 3, FIRST_FIELD_OFFSET = 64 };

typedef struct Confiner {
    Generator g;
    const VvLimits *limits;
} Confiner;

static bool allows_types(const Confiner *c, unsigned types) {
    return (types & ~c->limits->types) == 0;
}

// An integer stands for a value of a type that is not allowed.
static VvType allowed_type(const Confiner *c, VvType type) {
    return allows_types(c, vv_data_types_of_value(type)) ? type : VV_INT;
}

// Appends the operation if it is valid and allowed, and else gives VV_NONE.
static VvRef try_op(Confiner *c, VvOp op) {
    VvBuilder b = c->g.draft.b;
    if (!c->limits->operations[op.opcode])
        return VV_NONE;
    // Whether a guard is valid does not depend on its exit, which it gets later.
    op.edge =
        vv_op_class(op.opcode) == VV_CLASS_GUARD ? vv_new_edge(b.arena, (VvEdge){.leaves = true}) : NULL;
    VvRef ref = vv_append(b, op);
    if (!vv_verify_op(b.trace, ref) && allows_types(c, vv_data_types_of_op(b.trace, vv_op(b.trace, ref))) &&
        !vv_is_parted_from_overflow(b.trace, ref))
        return ref;
    b.trace->ops.count--;
    return VV_NONE;
}

// Making an operation.

// A reference could serve as an integer, but a JIT would not do sums with one.
static VvRef some_value(Confiner *c, VvType type) {
    VvRef earlier = vv_gen_earlier(&c->g, type);
    bool suits = earlier != VV_NONE && vv_gen_type(&c->g, earlier).kind == type.kind;
    return suits ? earlier : vv_draft_input(&c->g.draft, type);
}

// `model` is the operation that is being replaced. Its operands are taken where they suit.
static VvRef operand_like(Confiner *c, const VvOp *model, uint32_t position, VvType type) {
    VvType old = position < model->arg_count ? vv_gen_type(&c->g, model->args[position]) : VV_VOID;
    if (vv_types_match(old, type) && old.kind == type.kind)
        return model->args[position];
    if (position > 0 && !vv_is_vector(type) && vv_chance(&c->g, 3))
        return vv_gen_constant(&c->g, type.kind == VV_KIND_FLOAT);
    return some_value(c, type);
}

static bool is_indexed(VvOpcode opcode) {
    return vv_op_is_access(opcode) && vv_op_table[opcode].operands[1] == 'i';
}

// The descr of items that can hold such a value, or NULL if none is allowed.
static const VvDescr *choose_items(Confiner *c, VvType value) {
    if (value.kind != VV_KIND_INT)
        return vv_array_descr(value.kind == VV_KIND_FLOAT ? 'F' : 'P', 8);
    uint32_t count = VV_DATA_U64 + 1;
    for (uint32_t k = 0, first = vv_choose(&c->g, count); k < count; k++) {
        uint32_t type = (first + k) % count;
        if (allows_types(c, 1U << type))
            return vv_array_descr(type % 2 ? 'U' : 'S', 1U << (type / 2));
    }
    return NULL;
}

// Each kind of item has a field of its own.
static const VvDescr *field_of(VvArena *arena, const VvDescr *items) {
    VvDescr field = {.kind = VV_DESCR_FIELD,
                     .element = items->element,
                     .size = items->size,
                     .is_sized = items->size < 8,
                     .offset = FIRST_FIELD_OFFSET + 8 * (int64_t)(items->size + 8 * (items->element - 'F')),
                     .name = vv_arena_printf(arena, "Cell.%c%u", items->element, items->size)};
    return vv_arena_copy(arena, &field, 1, sizeof field);
}

// Gives an access its operands and its descr. It keeps the model's array, or has an object of its own, so
// that no fact about memory is broken.
static bool set_up_access(Confiner *c, VvOp *op, const VvOp *model) {
    Generator *g = &c->g;
    VvAddressing addressing = vv_op_table[op->opcode].addressing;
    bool stores = vv_op_is_store(op->opcode);
    VvType value = stores ? allowed_type(c, vv_chance(g, 3) ? VV_FLOAT : VV_INT) : op->type;
    const VvDescr *items = choose_items(c, value);
    // With no integer items, a store can still be of floats, and a length that of an array of them.
    if (!items) {
        if ((!stores && op->opcode != VV_ARRAYLEN_GC) || !allows_types(c, 1U << VV_DATA_F64))
            return false;
        value = VV_FLOAT;
        items = choose_items(c, value);
    }
    if (is_indexed(op->opcode) && model->arg_count >= 2 && is_indexed(model->opcode)) {
        op->args[op->arg_count++] = model->args[0];
        op->args[op->arg_count++] = model->args[1];
    } else {
        bool is_raw = addressing == VV_AT_ITEM || addressing == VV_AT_BYTE || addressing == VV_AT_FIELD;
        op->args[op->arg_count++] = vv_draft_input(&g->draft, is_raw ? VV_INT : allowed_type(c, VV_REF));
        if (is_indexed(op->opcode))
            op->args[op->arg_count++] = g->counter == VV_NONE ? some_value(c, VV_INT) : g->counter;
    }
    if (stores)
        op->args[op->arg_count++] = operand_like(c, model, VV_MAX(model->arg_count, 1) - 1, value);
    if (addressing == VV_AT_SCALED) {
        op->imm[0] = items->size;
        op->imm[2] = items->element == 'S' ? -items->size : items->size;
    } else {
        bool is_field = addressing == VV_AT_FIELD || addressing == VV_AT_GC_FIELD;
        op->descr = is_field ? field_of(g->draft.b.arena, items) : items;
    }
    vv_set_gc_offset(op);
    return true;
}

static VvRef make_op(Confiner *c, VvOpcode opcode, const VvOp *model);

// The operation that an overflow guard is to test.
static VvRef checked_operation(Confiner *c) {
    VvRef ref = VV_NONE;
    for (int attempt = 0; ref == VV_NONE && attempt < ATTEMPTS; attempt++)
        ref = make_op(c, vv_gen_similar_opcode(&c->g, VV_INT_ADD_OVF), &(VvOp){0});
    return ref;
}

// Appends a scalar operation, after any operands that it lacks. VV_NONE if the limits rule it out.
static VvRef make_op(Confiner *c, VvOpcode opcode, const VvOp *model) {
    if (!c->limits->operations[opcode])
        return VV_NONE;
    VvRef args[MOST_OPERANDS];
    VvOp op = {.opcode = opcode, .type = vv_scalar_type(vv_op_table[opcode].result), .args = args};
    if (vv_op_is_access(opcode))
        return set_up_access(c, &op, model) ? try_op(c, op) : VV_NONE;
    for (const char *letter = vv_op_table[opcode].operands; *letter; letter++) {
        VvRef operand = VV_NONE;
        if (*letter == '#') {
            op.imm[0] = INT64_C(1) << vv_choose(&c->g, 3);
            continue;
        }
        if (*letter == 'o')
            operand = checked_operation(c);
        else if (vv_is_class_guard(opcode))
            operand = vv_draft_input(&c->g.draft, op.arg_count ? VV_INT : allowed_type(c, VV_REF));
        else
            operand = operand_like(c, model, op.arg_count, *letter == 'f' ? VV_FLOAT : VV_INT);
        if (operand == VV_NONE)
            return VV_NONE;
        args[op.arg_count++] = operand;
    }
    return try_op(c, op);
}

// Replacing an operation.

// A scalar operation that is allowed, or VV_UNMODELLED. Unless `class` is VV_CLASS_LEAF, it is of that class;
// unless `result` is NULL, it gives that.
static VvOpcode choose_opcode(Confiner *c, VvOpClass class, const VvType *result) {
    VvOpcode suitable[VV_OPCODE_COUNT] = {VV_UNMODELLED};
    uint32_t count = 0;
    for (VvOpcode opcode = 0; opcode < (VvOpcode)VV_OPCODE_COUNT; opcode++)
        if (c->limits->operations[opcode] && !vv_op_is_vector(opcode) &&
            (class == VV_CLASS_LEAF || vv_op_class(opcode) == class) &&
            (!result ||
             (!vv_is_vector(*result) && vv_scalar_type(vv_op_table[opcode].result).kind == result->kind)))
            suitable[count++] = opcode;
    return suitable[count ? vv_choose(&c->g, count) : 0];
}

// What stands for `op` from now on. A store or a guard may be lost, and gives VV_NONE.
static VvRef replace_op(Confiner *c, const VvOp *op) {
    VvOpClass class = vv_op_class(op->opcode);
    VvType type = allowed_type(c, op->type);
    VvRef ref = VV_NONE;
    for (int attempt = 0; ref == VV_NONE && attempt < ATTEMPTS && vv_op_is_vector(op->opcode); attempt++) {
        VvOp similar = *op;
        similar.opcode = vv_gen_similar_opcode(&c->g, op->opcode);
        ref = try_op(c, similar);
    }
    // Another guard in the place of one that hardly ever fails would end most runs at once.
    if (class == VV_CLASS_GUARD && op->opcode != VV_GUARD_TRUE && op->opcode != VV_GUARD_FALSE)
        return ref;
    for (int attempt = 0; ref == VV_NONE && attempt < ATTEMPTS; attempt++) {
        bool keeps_class = attempt < ATTEMPTS / 2 || type.kind == VV_KIND_VOID;
        ref = make_op(c, choose_opcode(c, keeps_class ? class : VV_CLASS_LEAF, &type), op);
    }
    return ref != VV_NONE || type.kind == VV_KIND_VOID ? ref : operand_like(c, op, 0, type);
}

static void copy_exit(Confiner *c, VvRef guard, const VvEdge *exit, const VvRef *renamed) {
    VvEdge *edge = vv_draft_op(&c->g.draft, guard)->edge;
    edge->args = VV_NEW(c->g.draft.b.arena, VvRef, exit->arg_count);
    for (uint32_t k = 0; k < exit->arg_count; k++)
        if (exit->args[k] != VV_NONE)
            edge->args[edge->arg_count++] = renamed[exit->args[k]];
}

// For any operation but the jump.
static VvRef confine_op(Confiner *c, const VvOp *original, const VvRef *renamed) {
    VvDraft *draft = &c->g.draft;
    VvType type = allowed_type(c, original->type);
    if (original->opcode == VV_INPUT)
        return vv_draft_input(draft, type);
    if (original->opcode == VV_CONST)
        return vv_types_match(type, original->type) ? vv_add_const(draft->b, type, original->imm[0])
                                                    : vv_gen_constant(&c->g, false);
    VvOp op = *original;
    op.args = VV_NEW(draft->b.arena, VvRef, op.arg_count);
    for (uint32_t k = 0; k < op.arg_count; k++)
        op.args[k] = renamed[original->args[k]];
    VvRef ref = try_op(c, op);
    if (ref == VV_NONE)
        ref = replace_op(c, &op);
    if (ref != VV_NONE && original->edge)
        copy_exit(c, ref, original->edge, renamed);
    return ref;
}

// Whole loops.

static bool has_facts_about_memory(const VvTrace *loop) {
    VV_FOR_EACH (op, loop->ops)
        if (vv_op_is_access(op->opcode) && vv_access_of(loop, op).region != VV_REGION_PLAIN)
            return true;
    return false;
}

// No input would tell anything of a loop that always breaks them, and an optimizer may well call it an error.
static bool can_keep_facts_about_memory(VvArena *arena, const VvProgram *loop) {
    if (!has_facts_about_memory(loop->traces.items[0]))
        return true;
    VvArena scratch = {.out_of_memory = arena->out_of_memory};
    const VvShape *shape = vv_find_shape(&scratch, loop);
    bool keeps = false;
    for (uint32_t k = 0; k < TRIAL_RUNS && !keeps; k++) {
        VvInputRequest request = {.seed = k, .step = TRIAL_STEP, .plain = k % 2 == 0};
        VvSynthesized made = vv_synthesize(&scratch, shape, request);
        VvRun run = vv_interpret(&scratch, loop, made.input, made.options);
        keeps = run.ending != VV_ENDING_FAULT && run.iterations > 0;
    }
    vv_arena_release(&scratch);
    return keeps;
}

static const VvProgram *finish(Confiner *c) {
    const VvProgram *loop = vv_finish_draft(&c->g.draft);
    return loop && vv_is_within_limits(c->limits, loop) &&
                   can_keep_facts_about_memory(c->g.draft.b.arena, loop)
               ? loop
               : NULL;
}

const VvProgram *vv_confine(VvArena *arena, const VvProgram *source, const VvLimits *limits, uint64_t seed) {
    if (!vv_is_editable(arena, source))
        return NULL;
    const VvTrace *loop = vv_without_bridges(arena, vv_split_source(arena, source).loop);
    Confiner c = {vv_new_generator(arena, NULL, 0, seed), limits};
    VvRef *renamed = VV_NEW(arena, VvRef, loop->ops.count);
    uint32_t seen[VV_OPCODE_COUNT] = {0};
    for (VvRef ref = 0; ref + 1 < loop->ops.count; ref++) {
        const VvOp *op = vv_op(loop, ref);
        c.g.choices.random.state = vv_scramble(vv_scramble(seed + op->opcode) + seen[op->opcode]++);
        renamed[ref] = confine_op(&c, op, renamed);
    }
    vv_draft_copy(&c.g.draft, loop, loop->ops.count - 1, renamed);
    return finish(&c);
}

// In the next iteration, each exit has the value as one more of its own.
static void show_at_exits(Confiner *c, VvRef value) {
    VvDraft *draft = &c->g.draft;
    VvRef input = vv_draft_input(draft, vv_gen_type(&c->g, value));
    vv_draft_carry(draft, input, value);
    VV_FOR_EACH (op, draft->b.trace->ops) {
        if (!op->edge)
            continue;
        VvRef *values = VV_NEW(draft->b.arena, VvRef, op->edge->arg_count + 1);
        for (uint32_t k = 0; k < op->edge->arg_count; k++)
            values[k] = op->edge->args[k];
        values[op->edge->arg_count++] = input;
        op->edge->args = values;
    }
}

const VvProgram *vv_with_any_operation(VvArena *arena, const VvProgram *loop, const VvLimits *limits,
                                       uint64_t seed) {
    const VvTrace *trace = loop->traces.items[0];
    Confiner c = {vv_new_generator(arena, NULL, 0, seed), limits};
    VvRef *renamed = VV_NEW(arena, VvRef, trace->ops.count);
    for (VvRef ref = 0; ref < trace->ops.count; ref++)
        vv_draft_copy(&c.g.draft, trace, ref, renamed);
    // The generator's counter is its first input.
    if (trace->input_count > 0 && vv_op(trace, 0)->type.kind == VV_KIND_INT)
        c.g.counter = renamed[0];
    VvOpcode opcode = choose_opcode(&c, VV_CLASS_LEAF, NULL);
    VvRef ref = make_op(&c, opcode, &(VvOp){0});
    if (ref == VV_NONE)
        return loop;
    if (vv_op_class(opcode) == VV_CLASS_GUARD)
        vv_gen_exit(&c.g, ref);
    else if (!vv_op_is_store(opcode))
        show_at_exits(&c, ref);
    VvRef guard = try_op(&c, (VvOp){.opcode = VV_GUARD_NO_OVERFLOW, .arg_count = 1, .args = &ref});
    if (guard != VV_NONE)
        vv_gen_exit(&c.g, guard);
    const VvProgram *longer = finish(&c);
    return longer ? longer : loop;
}

VvReproducer vv_foreign_case(VvArena *arena, const VvForeignRules *rules, const VvProgram *loop,
                             uint64_t seed) {
    VvReproducer made = {.source = rules->once ? vv_as_one_pass(arena, loop) : loop,
                         .options.reassociate = rules->reassociate,
                         .pair = rules->pair,
                         .seed = seed};
    made.pair.applies = true;
    return made;
}
