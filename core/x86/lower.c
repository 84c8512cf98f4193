// Lowers control flow: inputs, guards, edges, and the block that enters the program.
#include "x86/lower.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static void add_exit_value(Edge *edge, Value *value, uint32_t size) {
    edge->sizes[edge->count] = (uint8_t)size;
    edge->values[edge->count++] = value;
}

// Each piece fills a register, 16 bytes or 8, and the last word is padded with zeros.
static void add_exit_vector(Lir *lir, Edge *edge, Parts vector, uint32_t bytes) {
    uint32_t size = part_size(lir, bytes);
    uint32_t at = 0;
    for (; at + size <= bytes; at += size)
        add_exit_value(edge, vector.part[at / size], size);
    for (; at < bytes; at += XMM_BYTES) {
        Value *block = vv_lower_block(lir, vector, at);
        uint32_t left = bytes - at;
        if (left < XMM_BYTES && left != WORD_BYTES)
            block = vv_lir_packed(lir, X86(PAND), XMM_BYTES, block,
                                  vv_lower_prefix_mask(lir, XMM_BYTES, left), NO_IMMEDIATE);
        add_exit_value(edge, block, left > WORD_BYTES ? XMM_BYTES : WORD_BYTES);
    }
}

static Edge *new_edge(Lir *lir, Block *target, uint32_t arg_count) {
    size_t capacity = (size_t)VV_MAX_PARTS * arg_count;
    Edge *edge = VV_NEW(lir->arena, Edge, 1);
    edge->values = VV_NEW(lir->arena, Value *, capacity);
    edge->target = target;
    if (!target) {
        edge->sizes = VV_NEW(lir->arena, uint8_t, capacity);
        return edge;
    }
    edge->next = lir->block->edges;
    lir->block->edges = edge;
    if (target == lir->block)
        target->back_edge = edge;
    return edge;
}

static void pass_parts(Edge *edge, Parts parts) {
    for (uint32_t k = 0; k < VV_MAX_PARTS && parts.part[k]; k++)
        edge->values[edge->count++] = parts.part[k];
}

static Edge *lower_edge(Lowering *l, const VvEdge *source) {
    Lir *lir = l->lir;
    Edge *edge = new_edge(lir, source->leaves ? NULL : &lir->blocks[source->target + 1], source->arg_count);
    edge->exit = source->target;
    for (uint32_t k = 0; k < source->arg_count; k++) {
        VvRef ref = source->args[k];
        bool is_vector = ref != VV_NONE && vv_is_vector(type_of(l, ref));
        if (is_vector && source->leaves)
            add_exit_vector(lir, edge, vector_of(l, ref), vv_type_bytes(type_of(l, ref)));
        else if (is_vector)
            pass_parts(edge, vector_of(l, ref));
        else if (source->leaves)
            add_exit_value(edge, ref == VV_NONE ? NULL : vv_scalar_of(l, ref), WORD_BYTES);
        else
            edge->values[edge->count++] = vv_scalar_of(l, ref);
    }
    return edge;
}

static void branch(Lir *lir, Condition condition, Edge *edge) {
    uint16_t flags = condition == ALWAYS ? 0 : READS_FLAGS;
    vv_lir_append(lir, &(Ins){.flags = flags, .condition = (uint8_t)condition, .edge = edge});
}

static Condition test_equal(Lir *lir, Value *a, Value *b) {
    // Only the second operand can be an immediate or in memory.
    bool swaps = a->constant || (is_load(a) && !b->constant);
    vv_lir_compare(lir, X86(CMP), WORD_BYTES, swaps ? b : a, swaps ? a : b);
    return IF_EQUAL;
}

static Value *bits_of(Lowering *l, VvRef ref) {
    return vv_lower_transfer(l->lir, VV_BANK_GENERAL, vv_scalar_of(l, ref), WORD_BYTES);
}

static Condition test_class(Lowering *l, const VvOp *guard) {
    Value *class = vv_scalar_of(l, guard->args[1]);
    return test_equal(l->lir, vv_lower_load_word(l->lir, vv_scalar_of(l, guard->args[0]), 0), class);
}

static Condition test_subclass(Lowering *l, const VvOp *guard, Edge *edge) {
    Lir *lir = l->lir;
    Value *class = vv_scalar_of(l, guard->args[1]);
    Value *number = vv_lower_load_word(lir, vv_lower_load_word(lir, vv_scalar_of(l, guard->args[0]), 0), 0);
    vv_lir_compare(lir, X86(CMP), WORD_BYTES, number, vv_lower_load_word(lir, class, 0));
    branch(lir, IF_LESS, edge);
    vv_lir_compare(lir, X86(CMP), WORD_BYTES, number, vv_lower_load_word(lir, class, WORD_BYTES));
    return IF_LESS;
}

// Returns the condition on which the guard passes. A guard of two tests takes `edge` after the first.
static Condition test_guard(Lowering *l, const VvOp *guard, Edge *edge) {
    switch ((VvGuardOpcode)guard->opcode) {
    case VV_GUARD_TRUE:
    case VV_GUARD_NONNULL: return vv_lower_test(l, guard->args[0]);
    case VV_GUARD_FALSE:
    case VV_GUARD_ISNULL: return negated(vv_lower_test(l, guard->args[0]));
    case VV_GUARD_VALUE: {
        Value *left = bits_of(l, guard->args[0]);
        return test_equal(l->lir, left, bits_of(l, guard->args[1]));
    }
    case VV_GUARD_NONNULL_CLASS:
        branch(l->lir, negated(vv_lower_test(l, guard->args[0])), edge);
        return test_class(l, guard);
    case VV_GUARD_CLASS: return test_class(l, guard);
    case VV_GUARD_SUBCLASS: return test_subclass(l, guard, edge);
    case VV_GUARD_OVERFLOW:
    case VV_GUARD_NO_OVERFLOW:
        vv_lower_overflow_flag(l, guard->args[0]);
        return guard->opcode == VV_GUARD_OVERFLOW ? IF_OVERFLOW : IF_NO_OVERFLOW;
    case VV_VEC_GUARD_TRUE:
    case VV_VEC_GUARD_FALSE: return vv_lower_vector_test(l, guard);
    case VV_GUARD_NOT_INVALIDATED: break; // it has no code
    }
    abort();
}

static void lower_guard(Lowering *l, const VvOp *guard) {
    if (guard->opcode == VV_GUARD_NOT_INVALIDATED)
        return;
    // The edge comes first, since computing its values may change the flags.
    Edge *edge = lower_edge(l, guard->edge);
    branch(l->lir, negated(test_guard(l, guard, edge)), edge);
}

static Parts new_input(Lir *lir, VvType type) {
    Parts parts = {0};
    uint32_t bytes = vv_type_bytes(type);
    for (uint32_t k = 0; k < part_count(lir, bytes); k++)
        parts.part[k] =
            vv_lir_input(lir, vv_bank_of(type), vv_is_vector(type) ? part_size(lir, bytes) : bytes);
    return parts;
}

static void lower_op(Lowering *l, VvRef ref) {
    const VvOp *op = vv_op(l->trace, ref);
    Parts *result = &l->values[ref].parts;
    switch (vv_op_class(op->opcode)) {
    case VV_CLASS_LEAF:
        if (op->opcode == VV_INPUT)
            *result = new_input(l->lir, op->type);
        break;
    case VV_CLASS_JUMP: branch(l->lir, ALWAYS, lower_edge(l, op->edge)); break;
    case VV_CLASS_PURE:
    case VV_CLASS_OVERFLOW:
    case VV_CLASS_COMPARE: vv_lower_scalar(l, ref); break;
    case VV_CLASS_LOAD:
    case VV_CLASS_STORE:
        if (vv_op_has(op->opcode, VV_MASKED))
            vv_lower_masked(l, ref);
        else if (vv_op_is_store(op->opcode))
            vv_lower_store(l, op);
        else
            *result = vv_lower_load(l, ref);
        break;
    case VV_CLASS_GUARD: lower_guard(l, op); break;
    case VV_CLASS_MOVE: *result = vv_lower_move(l, op); break;
    case VV_CLASS_LANEWISE:
    case VV_CLASS_REGROUP: *result = vv_lower_lanewise(l, op); break;
    case VV_CLASS_CONVERT: *result = vv_lower_convert(l, op); break;
    case VV_CLASS_OPAQUE:
    case VV_CLASS_FACT: assert(false && "this operation has no code"); break;
    }
}

// Scalars stay in their entry words until they are needed. Vectors are loaded here.
static void lower_entry(Lir *lir, const VvTrace *first) {
    vv_lir_begin(lir, lir->blocks);
    Edge *edge = new_edge(lir, &lir->blocks[1], first->input_count);
    uint32_t word = 0;
    for (VvRef input = 0; input < first->input_count; input++) {
        VvType type = vv_op(first, input)->type;
        Parts parts;
        if (vv_is_vector(type)) {
            Address address = {.offset = (int32_t)(word * WORD_BYTES)};
            parts = vv_lower_load_vector(lir, address, vv_type_words(type) * WORD_BYTES);
        } else {
            parts = (Parts){{vv_lir_input(lir, vv_bank_of(type), WORD_BYTES)}};
            parts.part[0]->word = word;
        }
        pass_parts(edge, parts);
        word += vv_type_words(type);
    }
    branch(lir, ALWAYS, edge);
}

void vv_lower_program(Lir *lir, const VvProgram *program) {
    lir->block_count = program->traces.count + 1;
    lir->blocks = VV_NEW(lir->arena, Block, lir->block_count);
    lower_entry(lir, program->traces.items[0]);

    uint32_t most_ops = 0;
    VV_FOR_EACH (trace, program->traces)
        most_ops = VV_MAX(most_ops, (*trace)->ops.count);
    Lowering l = {.lir = lir,
                  .values = VV_NEW(lir->arena, Lowered, most_ops),
                  .usage = VV_NEW(lir->arena, Usage, most_ops)};
    for (uint32_t index = 0; index < program->traces.count; index++) {
        l.trace = program->traces.items[index];
        Block *block = &lir->blocks[index + 1];
        VV_RESERVE(lir->arena, block->inputs, l.trace->input_count);
        vv_lir_begin(lir, block);
        const VvEdge *jump = vv_jump_of(l.trace)->edge;
        l.back_edge = !jump->leaves && jump->target == index ? jump : NULL;
        l.diversion_count = 0;
        vv_find_usage(&l);
        memset(l.values, 0, l.trace->ops.count * sizeof *l.values);
        for (VvRef ref = 0; ref < l.trace->ops.count; ref++)
            lower_op(&l, ref);
    }
}
