// What runs once before a loop: its first iteration, as PyPy peels it, or work that sets up its arguments.
#include "fuzz/generate/generator.h"

#include <assert.h>

static VvRef changed_argument(Generator *g, VvRef input) {
    VvType type = vv_gen_type(g, input);
    if (vv_is_vector(type) || !vv_chance(g, 3))
        return input;
    if (type.kind == VV_KIND_FLOAT)
        return vv_gen_op2(g, VV_FLOAT_MUL, input, vv_gen_constant(g, true));
    switch (vv_choose(g, 4)) {
    case 0: return vv_gen_with(g, VV_INT_ADD, input, 8 * (int64_t)vv_choose(g, 4));
    case 1: return vv_gen_op2(g, VV_INT_SUB, input, vv_gen_invariant(g, false));
    case 2: return vv_gen_raw_field_load(g);
    default: vv_gen_guard(g, VV_GUARD_TRUE, vv_gen_with(g, VV_INT_GE, input, 0), VV_NONE); return input;
    }
}

// The loop's inputs come first, each carrying what the label is to get.
static const VvTrace *set_up(Generator *parent, const VvTrace *loop) {
    Generator g = vv_new_generator(parent->draft.b.arena, NULL, 0, vv_choose(parent, 65536));
    g.uses_floats = parent->uses_floats;
    g.usual_descr = parent->usual_descr;
    g.array_count = 2;
    g.counter_step = 1;
    for (VvRef input = 0; input < loop->input_count; input++)
        vv_draft_input(&g.draft, vv_op(loop, input)->type);
    g.counter = vv_op(loop, 0)->type.kind == VV_KIND_INT ? 0 : vv_gen_op1(&g, VV_FLOAT_TO_INT, 0);
    for (VvRef input = 0; input < loop->input_count; input++)
        vv_draft_carry(&g.draft, input, changed_argument(&g, input));
    if (vv_chance(&g, 2))
        vv_gen_statement(&g);
    if (vv_chance(&g, 8))
        vv_gen_vector_statement(&g);
    const VvProgram *finished = vv_finish_draft(&g.draft);
    assert(finished);
    return finished->traces.items[0];
}

VvProgram *vv_gen_with_preamble(Generator *g, const VvProgram *loop) {
    const VvTrace *trace = loop->traces.items[0];
    VvArena *arena = g->draft.b.arena;
    const VvTrace *first = vv_chance(g, 3) ? vv_without_bridges(arena, loop) : set_up(g, trace);
    return vv_join_parts(arena, (VvParts){vv_as_preamble(arena, first, trace->input_count), loop});
}
