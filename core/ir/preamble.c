#include "ir/preamble.h"

#include "ir/bridges.h"
#include "ir/build.h"

static uint32_t count_guards(const VvTrace *trace) {
    uint32_t count = 0;
    VV_FOR_EACH (op, trace->ops)
        count += op->edge && op->opcode != VV_JUMP;
    return count;
}

// Of the whole source; the last guard of a split preamble is none of them.
static uint32_t count_exits(const VvProgram *preamble) {
    return count_guards(preamble->traces.items[0]) - 1;
}

// Starts a trace with copies of the first `count` operations, which keep their numbers.
static VvBuilder copy_start(VvArena *arena, const VvTrace *trace, uint32_t count, const char *name) {
    VvBuilder b = vv_build_trace(arena, name);
    VvRef *same = VV_NEW(arena, VvRef, count);
    for (VvRef ref = 0; ref < count; ref++)
        same[ref] = vv_add_copy(b, vv_op(trace, ref), same);
    return b;
}

static VvProgram *close_preamble(VvArena *arena, const VvTrace *trace, uint32_t count, uint32_t exits) {
    VvBuilder b = copy_start(arena, trace, trace->ops.count - 1, NULL);
    VvEdge label = {
        .leaves = true, .target = exits, .arg_count = count, .args = vv_jump_of(trace)->edge->args};
    vv_add_guard(b, VV_GUARD_TRUE, vv_add_int(b, 0), label);
    VvEdge back = {.iterations = 1, .arg_count = trace->input_count};
    back.args = VV_NEW(arena, VvRef, back.arg_count);
    for (VvRef input = 0; input < back.arg_count; input++)
        back.args[input] = input;
    vv_add_jump(b, back);
    VvProgram *preamble = VV_NEW(arena, VvProgram, 1);
    vv_add_trace(arena, preamble, b.trace);
    return preamble;
}

VvProgram *vv_as_preamble(VvArena *arena, const VvTrace *trace, uint32_t count) {
    return close_preamble(arena, trace, count, count_guards(trace));
}

static bool may_be_in_preamble(const VvOp *op, uint32_t exits) {
    const VvEdge *edge = op->edge;
    if (edge->most_iterations)
        return false;
    if (op->opcode == VV_JUMP)
        return !edge->leaves && edge->target == 1 && edge->iterations == 0;
    return edge->leaves && edge->target < exits && edge->iterations == 0;
}

static bool may_be_in_loop(const VvOp *op, uint32_t exits) {
    return op->edge->leaves ? op->edge->target >= exits : op->edge->target != 0;
}

// Whether trace 0 only takes one of the first `exits` or goes on to trace 1, and the others do not lead back
// to it or to its exits.
static bool splits_cleanly(const VvProgram *program, uint32_t exits) {
    for (uint32_t index = 0; index < program->traces.count; index++)
        VV_FOR_EACH (op, program->traces.items[index]->ops)
            if (op->edge && !(index == 0 ? may_be_in_preamble(op, exits) : may_be_in_loop(op, exits)))
                return false;
    return true;
}

// The shifts wrap, so that they can be negative.
static void add_shifted(VvArena *arena, VvProgram *program, const VvTrace *trace, uint32_t exit_shift,
                        uint32_t trace_shift) {
    VvTrace *copy = vv_copy_trace(arena, trace);
    VV_FOR_EACH (op, copy->ops)
        if (op->edge)
            op->edge->target += op->edge->leaves ? exit_shift : trace_shift;
    vv_add_trace(arena, program, copy);
}

static bool split(VvArena *arena, const VvProgram *program, uint32_t exits, VvParts *parts) {
    if (!splits_cleanly(program, exits))
        return false;
    const VvTrace *first = program->traces.items[0];
    VvProgram *loop = VV_NEW(arena, VvProgram, 1);
    for (uint32_t index = 1; index < program->traces.count; index++)
        add_shifted(arena, loop, program->traces.items[index], 0 - exits, 0 - 1U);
    *parts = (VvParts){close_preamble(arena, first, vv_jump_of(first)->edge->arg_count, exits), loop};
    return true;
}

VvParts vv_split_source(VvArena *arena, const VvProgram *source) {
    const VvTrace *first = source->traces.items[0];
    VvParts parts;
    if (source->traces.count >= 2 && !first->witness && split(arena, source, count_guards(first), &parts) &&
        vv_is_plain_loop(parts.preamble) && vv_is_loop(arena, parts.loop))
        return parts;
    return (VvParts){.loop = source};
}

bool vv_split_program(VvArena *arena, const VvProgram *program, VvParts source, VvParts *parts) {
    if (source.preamble)
        return split(arena, program, count_exits(source.preamble), parts);
    *parts = (VvParts){.loop = program};
    return true;
}

VvEdge *vv_label_edge(const VvProgram *preamble) {
    const VvTrace *trace = preamble->traces.items[0];
    const VvOp *guard = trace->ops.count > 1 ? vv_op(trace, trace->ops.count - 2) : NULL;
    int64_t condition = 0;
    bool always_fails = guard && guard->opcode == VV_GUARD_TRUE &&
                        vv_known_const(trace, guard->args[0], &condition) && condition == 0;
    return always_fails ? guard->edge : NULL;
}

VvProgram *vv_join_parts(VvArena *arena, VvParts parts) {
    if (!parts.preamble)
        return vv_copy_program(arena, parts.loop);
    const VvTrace *first = parts.preamble->traces.items[0];
    const VvEdge *label = vv_label_edge(parts.preamble);
    // The guard's constant goes with it, if it was made for it.
    VvRef end = first->ops.count - 2;
    bool is_spare = vv_op(first, end)->args[0] == end - 1;
    for (uint32_t k = 0; k < label->arg_count; k++)
        is_spare &= label->args[k] != end - 1;
    VvBuilder b = copy_start(arena, first, end - is_spare, "preamble");
    vv_add_jump(b, (VvEdge){.target = 1, .arg_count = label->arg_count, .args = label->args});
    VvProgram *whole = VV_NEW(arena, VvProgram, 1);
    vv_add_trace(arena, whole, b.trace);
    uint32_t exits = count_exits(parts.preamble);
    VV_FOR_EACH (trace, parts.loop->traces)
        add_shifted(arena, whole, *trace, exits, 1);
    return whole;
}

const VvTrace *vv_first_pass(VvArena *arena, VvParts source) {
    const VvTrace *loop = source.loop->traces.items[0];
    if (!source.preamble)
        return loop;
    const VvTrace *first = source.preamble->traces.items[0];
    VvBuilder b = copy_start(arena, first, first->ops.count - 2, NULL);
    VvRef *renamed = VV_NEW(arena, VvRef, loop->ops.count);
    for (VvRef ref = 0; ref < loop->ops.count; ref++)
        renamed[ref] = ref < loop->input_count ? vv_label_edge(source.preamble)->args[ref]
                                               : vv_add_copy(b, vv_op(loop, ref), renamed);
    return b.trace;
}
