// The mistakes that an optimizer might make, made on purpose. The witnesses stay as they were.
#include "fuzz/generate/generator.h"
#include "fuzz/generate/mutate.h"
#include "ir/verify.h"
#include "text/vocabulary.h"

enum { ATTEMPTS = 32 };

// An earlier value of the same type in place of `*use`.
static void mistake_value(Generator *g, const VvTrace *trace, VvRef ref, VvRef *use) {
    uint32_t seen = 0;
    VvRef right = *use;
    for (VvRef other = 0; right != VV_NONE && other < ref; other++)
        if (other != right && vv_types_match(vv_op(trace, other)->type, vv_op(trace, right)->type) &&
            vv_one_in(&g->noise, ++seen))
            *use = other;
}

static void mistake_edge(Generator *g, const VvTrace *trace, VvRef ref) {
    VvOp *op = vv_op(trace, ref);
    VvEdge *edge = op->edge;
    if (op->opcode != VV_JUMP && !vv_chance(g, 3))
        *op = (VvOp){.opcode = VV_CONST, .type = VV_INT};
    else if (vv_chance(g, 8))
        edge->target++;
    else if (edge->arg_count > 0)
        mistake_value(g, trace, ref, &edge->args[vv_choose(g, edge->arg_count)]);
}

// Two accesses or guards change places. What lies between must not use the first.
static void mistake_order(VvArena *arena, VvTrace *trace, VvRef ref, VvRef later) {
    VvBuilder b = vv_build_trace(arena, trace->name);
    VvRef *renamed = VV_NEW(arena, VvRef, trace->ops.count);
    for (VvRef old = 0; old < trace->ops.count; old++) {
        if (old == later)
            vv_add_copy(b, vv_op(trace, ref), renamed);
        if (old != ref)
            renamed[old] = vv_add_copy(b, vv_op(trace, old), renamed);
    }
    trace->ops = b.trace->ops;
}

static void mistake_detail(Generator *g, VvOp *op) {
    uint64_t nudge = vv_chance(g, 2) ? 1 : UINT64_MAX;
    const char *operands = vv_op_table[op->opcode].operands;
    if (op->lanes) {
        int8_t *lanes = vv_arena_copy(g->draft.b.arena, op->lanes, op->type.lanes, 1);
        lanes[vv_choose(g, op->type.lanes)] ^= 1;
        op->lanes = lanes;
    } else if (op->opcode == VV_CONST || strchr(operands, '#')) {
        int64_t *literal = &op->imm[strstr(operands, "##") ? vv_choose(g, 2) : 0];
        *literal = (int64_t)(vv_chance(g, 3) ? (uint64_t)(*literal / 2) : (uint64_t)*literal + nudge);
    } else if (op->arg_count >= 2 && vv_chance(g, 2)) {
        VvRef *last = &op->args[op->arg_count - 1];
        VvRef held = last[0];
        last[0] = last[-1];
        last[-1] = held;
    } else {
        op->opcode = vv_gen_similar_opcode(g, op->opcode);
        vv_set_gc_offset(op);
    }
}

static bool make_mistake(Generator *g, VvTrace *trace) {
    VvRef ref = trace->input_count + vv_random_below(&g->noise, trace->ops.count - trace->input_count);
    VvOp *op = vv_op(trace, ref);
    // A rounded constant has no value that could be wrong.
    if (op->opcode == VV_CONST && op->imm[1] != 0)
        return false;
    if (op->type.kind == VV_KIND_VOID && op->opcode != VV_JUMP && vv_chance(g, 3))
        mistake_order(g->draft.b.arena, trace, ref,
                      ref + 1 + vv_random_below(&g->noise, trace->ops.count - 1 - ref));
    else if (op->edge)
        mistake_edge(g, trace, ref);
    else if (op->arg_count > 0 && vv_chance(g, 4))
        mistake_value(g, trace, ref, &op->args[vv_choose(g, op->arg_count)]);
    else
        mistake_detail(g, op);
    return true;
}

VvProgram *vv_mutant_of(VvArena *arena, const VvProgram *program, uint64_t seed) {
    Generator g = vv_new_generator(arena, NULL, 0, vv_scramble(seed));
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        VvProgram *copy = vv_copy_program(arena, program);
        VvTrace *trace = copy->traces.items[vv_random_below(&g.noise, copy->traces.count)];
        if (make_mistake(&g, trace) && !vv_verify(copy).message)
            return copy;
    }
    return NULL;
}
