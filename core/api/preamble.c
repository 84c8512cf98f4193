#include "api/preamble.h"

#include "ir/build.h"
#include "text/text.h"
#include "x86/x86.h"

// The number of exits in trace 0 if it only leads into trace 1, else VV_NONE.
static uint32_t preamble_exits(const VvProgram *source) {
    if (source->traces.count != 2 || source->traces.items[0]->witness)
        return VV_NONE;
    uint32_t exits = 0;
    VV_FOR_EACH (op, source->traces.items[0]->ops) {
        bool is_jump = op->opcode == VV_JUMP;
        if (op->edge && (op->edge->leaves == is_jump || op->edge->target != (is_jump ? 1 : exits++)))
            return VV_NONE;
    }
    return exits;
}

// The shifts wrap, so that they can be negative.
static void shift_targets(VvTrace *trace, uint32_t exit_shift, uint32_t trace_shift) {
    VV_FOR_EACH (op, trace->ops)
        if (op->edge)
            op->edge->target += op->edge->leaves ? exit_shift : trace_shift;
}

const VvProgram *vv_loop_without_preamble(VvArena *arena, const VvProgram *source) {
    uint32_t exits = preamble_exits(source);
    if (exits == VV_NONE)
        return source;
    VvProgram *loop = VV_NEW(arena, VvProgram, 1);
    vv_add_trace(arena, loop, vv_copy_trace(arena, source->traces.items[1]));
    shift_targets(loop->traces.items[0], 0 - exits, 0 - 1U);
    return vv_is_plain_loop(loop) ? loop : source;
}

VvCompiled vv_compile_with_preamble(VvArena *arena, const VvProgram *source, const VvOptions *options) {
    const VvProgram *loop = vv_first_unmodelled(source) ? source : vv_loop_without_preamble(arena, source);
    VvCompiled compiled = vv_compile(arena, loop, options);
    if (loop == source || !compiled.program)
        return compiled;
    VvProgram *whole = VV_NEW(arena, VvProgram, 1);
    vv_add_trace(arena, whole, vv_copy_trace(arena, source->traces.items[0]));
    VV_FOR_EACH (optimized, compiled.program->traces) {
        VvTrace *trace = vv_copy_trace(arena, *optimized);
        trace->witness = NULL;
        shift_targets(trace, preamble_exits(source), 1);
        vv_add_trace(arena, whole, trace);
    }
    vv_x86_legalize(arena, whole, options->isa);
    compiled.program = whole;
    compiled.code = vv_x86_emit(arena, whole, options->isa);
    return compiled;
}
