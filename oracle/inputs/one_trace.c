#include "oracle/inputs/one_trace.h"

#include "ir/build.h"
#include "ir/preamble.h"

// A vector is taken to stay as it is, which is only a worse guess.
static bool changes(const VvTrace *loop, VvRef input) {
    return vv_jump_of(loop)->edge->args[input] != input && !vv_is_vector(vv_op(loop, input)->type);
}

static VvRef as_bits(VvBuilder b, VvRef value) {
    return vv_op(b.trace, value)->type.kind == VV_KIND_FLOAT ? vv_add1(b, VV_FLOAT_TO_BITS, value) : value;
}

static VvRef add_offset(VvBuilder b, VvRef first, VvRef offset) {
    VvRef sum = vv_add2(b, VV_INT_ADD, as_bits(b, first), offset);
    return vv_op(b.trace, first)->type.kind == VV_KIND_FLOAT ? vv_add1(b, VV_BITS_TO_FLOAT, sum) : sum;
}

// A counter's offset moves by the counter's own step, so that the step is known for one.
static VvRef next_offset(VvBuilder b, VvRef offset, VvRef now, VvRef next) {
    VvOp op = *vv_op(b.trace, next);
    if ((op.opcode == VV_INT_ADD || op.opcode == VV_INT_SUB) && op.args[0] == now)
        return vv_add2(b, op.opcode, offset, op.args[1]);
    VvRef after = as_bits(b, next);
    return vv_add2(b, VV_INT_ADD, offset, vv_add2(b, VV_INT_SUB, after, as_bits(b, now)));
}

const VvProgram *vv_as_one_trace(VvArena *arena, const VvProgram *source) {
    VvParts parts = vv_split_source(arena, source);
    if (!parts.preamble)
        return source;
    const VvTrace *preamble = source->traces.items[0];
    const VvTrace *loop = parts.loop->traces.items[0];
    VvBuilder b = vv_build_trace(arena, NULL);
    VvRef *before = VV_NEW(arena, VvRef, preamble->ops.count);
    VvRef *inside = VV_NEW(arena, VvRef, loop->ops.count);
    VvRef *offsets = VV_NEW(arena, VvRef, loop->input_count);

    for (VvRef input = 0; input < preamble->input_count; input++)
        before[input] = vv_add_copy(b, vv_op(preamble, input), before);
    for (VvRef input = 0; input < loop->input_count; input++)
        offsets[input] = changes(loop, input) ? vv_add_input(b, VV_INT) : VV_NONE;
    for (VvRef ref = preamble->input_count; ref + 1 < preamble->ops.count; ref++)
        before[ref] = vv_add_copy(b, vv_op(preamble, ref), before);
    for (VvRef input = 0; input < loop->input_count; input++) {
        VvRef first = before[vv_jump_of(preamble)->edge->args[input]];
        inside[input] = offsets[input] == VV_NONE ? first : add_offset(b, first, offsets[input]);
    }
    for (VvRef ref = loop->input_count; ref + 1 < loop->ops.count; ref++)
        inside[ref] = vv_add_copy(b, vv_op(loop, ref), inside);

    VvEdge back = {.iterations = 1, .arg_count = b.trace->input_count};
    back.args = VV_NEW(arena, VvRef, back.arg_count);
    for (VvRef input = 0; input < preamble->input_count; input++)
        back.args[input] = input;
    for (VvRef input = 0; input < loop->input_count; input++)
        if (offsets[input] != VV_NONE)
            back.args[offsets[input]] =
                next_offset(b, offsets[input], inside[input], inside[vv_jump_of(loop)->edge->args[input]]);
    vv_add_jump(b, back);
    VvProgram *program = VV_NEW(arena, VvProgram, 1);
    vv_add_trace(arena, program, b.trace);
    return program;
}
