// The frame of a loop: its counter, its bound, and what PyPy adds to each iteration.
#include "fuzz/generate/generate.h"
#include "fuzz/generate/generator.h"
#include "oracle/run/trial.h"
#include "reader/reader.h"

#include <assert.h>

enum { MAX_BODY_OPS = 400, VECTOR_INPUT_ODDS = 6, PREAMBLE_ODDS = 10 };

typedef struct Frame {
    VvRef step;
    bool bound_is_last;
    bool is_vector_code;
} Frame;

static void choose_style(Generator *g, Frame *frame) {
    static const uint32_t array_counts[] = {2, 3, 1, 2, 3, 3, 4, GEN_ARRAYS};
    static const int64_t odd_steps[] = {-1, -1, -1, 2, 2, 3, 4, -2};
    frame->is_vector_code = vv_chance(g, VECTOR_INPUT_ODDS);
    g->like_pypy = vv_chance(g, 3);
    g->is_wild = vv_chance(g, 5);
    g->uses_floats = vv_chance(g, 3);
    g->usual_descr = vv_gen_descr(g, false);
    g->array_count = VV_CHOOSE(g, array_counts);
    g->copies = !frame->is_vector_code && vv_chance(g, 5) ? 2 + vv_choose(g, 3) : 1;
    g->is_noisy = vv_chance(g, 2);
    if (g->copies > 1)
        g->counter_step = vv_chance(g, 2) ? g->copies : 1;
    else
        g->counter_step = vv_chance(g, 7) ? VV_CHOOSE(g, odd_steps) : 1;
    g->counter = vv_draft_input(&g->draft, VV_INT);
    frame->step = g->copies == 1 && vv_chance(g, 14) ? vv_draft_input(&g->draft, VV_INT)
                                                     : vv_add_int(g->draft.b, g->counter_step);
    frame->bound_is_last = vv_chance(g, 6);
    g->reloads = vv_chance(g, 8);
    if (g->like_pypy && vv_chance(g, 3))
        g->ticker = vv_draft_input(&g->draft, VV_INT);
}

static void guard_countdown(Generator *g) {
    VvRef left = vv_draft_input(&g->draft, VV_INT);
    vv_gen_guard(g, VV_GUARD_TRUE, vv_gen_with(g, VV_INT_GT, left, 0), VV_NONE);
    vv_draft_carry(&g->draft, left, vv_gen_with(g, VV_INT_SUB, left, 1));
}

static VvRef choose_bound(Generator *g) {
    if (g->reloads && !vv_chance(g, 4))
        return vv_gen_raw_field_load(g);
    if (vv_chance(g, 16))
        return vv_add_int(g->draft.b, vv_choose(g, 200));
    return vv_chance(g, 16) ? vv_gen_field_load(g, false) : vv_draft_input(&g->draft, VV_INT);
}

static void guard_bound(Generator *g, VvRef index) {
    static const struct {
        VvOpcode test;
        VvOpcode guard;
    } forms[] = {{VV_INT_LT, VV_GUARD_TRUE},  {VV_INT_LE, VV_GUARD_TRUE},  {VV_INT_NE, VV_GUARD_TRUE},
                 {VV_UINT_LT, VV_GUARD_TRUE}, {VV_INT_GE, VV_GUARD_FALSE}, {VV_INT_EQ, VV_GUARD_FALSE},
                 {VV_UINT_GT, VV_GUARD_FALSE}};
    if (vv_chance(g, 12)) {
        guard_countdown(g);
        return;
    }
    uint32_t form = vv_chance(g, 3) ? vv_choose(g, VV_COUNT(forms)) : 0;
    VvRef bound = choose_bound(g);
    VvRef test = g->counter_step < 0 ? vv_gen_op2(g, forms[form].test, bound, index)
                                     : vv_gen_op2(g, forms[form].test, index, bound);
    vv_gen_guard(g, forms[form].guard, test, VV_NONE);
}

static void add_body(Generator *g, const Frame *frame) {
    static const uint32_t counts[] = {1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4, 6};
    uint32_t statements = VV_CHOOSE(g, counts);
    GenChoices first = g->choices;
    for (g->copy = 0; g->copy < g->copies; g->copy++) {
        g->choices = first;
        g->data = (__typeof__(g->data)){0};
        for (uint32_t k = 0; k < statements && vv_draft_size(&g->draft) < MAX_BODY_OPS; k++)
            if (frame->is_vector_code)
                vv_gen_vector_statement(g);
            else
                vv_gen_statement(g);
    }
    g->copy = 0;
}

// Guards that were made before a carried value's first use did not know of it. Most of them get it now.
static void show_carried_values(Generator *g, VvRef input) {
    for (VvRef ref = 0; ref < input; ref++) {
        VvEdge *edge = vv_draft_op(&g->draft, ref)->edge;
        if (!edge || vv_chance(g, 16))
            continue;
        VvRef *values = VV_NEW(g->draft.b.arena, VvRef, edge->arg_count + 1);
        memcpy(values, edge->args, edge->arg_count * sizeof *values);
        values[edge->arg_count++] = input;
        edge->args = values;
    }
}

static void close_loop(Generator *g, VvRef next) {
    vv_draft_carry(&g->draft, g->counter, next);
    for (uint32_t k = 0; k < 2 * GEN_CARRIED; k++) {
        const GenCarried *carried = &g->carried[k / 2][k % 2];
        if (carried->input != VV_NONE) {
            vv_draft_carry(&g->draft, carried->input, carried->now);
            show_carried_values(g, carried->input);
        }
    }
    if (!g->like_pypy)
        return;
    // A `for` loop carries its last index, and a frame's other variables, only for the exits.
    VvRef previous = vv_draft_input(&g->draft, VV_INT);
    vv_draft_carry(&g->draft, previous, g->counter);
    show_carried_values(g, previous);
    for (uint32_t count = vv_chance(g, 4) ? vv_choose(g, 16) : 0; count > 0; count--)
        show_carried_values(g, vv_draft_input(&g->draft, VV_REF));
}

static void add_loop(Generator *g) {
    Frame frame;
    choose_style(g, &frame);
    bool has_bound = !vv_chance(g, 40);
    bool validates_early = vv_chance(g, 2);
    if (has_bound && !frame.bound_is_last)
        guard_bound(g, g->counter);
    VvOpcode increment = g->like_pypy && vv_chance(g, 8) ? VV_INT_ADD_OVF : VV_INT_ADD;
    VvRef next = vv_gen_op2(g, increment, g->counter, frame.step);
    if (increment == VV_INT_ADD_OVF)
        vv_gen_guard(g, VV_GUARD_NO_OVERFLOW, next, VV_NONE);
    if (g->like_pypy && vv_chance(g, 2))
        vv_gen_field_store(g, next);
    if (g->like_pypy && validates_early)
        vv_gen_guard(g, VV_GUARD_NOT_INVALIDATED, VV_NONE, VV_NONE);
    // An inner loop that was traced through has left its own check.
    if (g->like_pypy && vv_chance(g, 12))
        vv_gen_ticker(g);
    add_body(g, &frame);
    if (g->like_pypy && !validates_early)
        vv_gen_guard(g, VV_GUARD_NOT_INVALIDATED, VV_NONE, VV_NONE);
    if (g->like_pypy)
        vv_gen_ticker(g);
    if (has_bound && frame.bound_is_last)
        guard_bound(g, next);
    close_loop(g, next);
}

static uint64_t hash_of(const uint8_t *bytes, size_t size) {
    uint64_t hash = size;
    for (size_t k = 0; k < size; k++)
        hash = vv_scramble(hash + bytes[k]);
    return hash;
}

VvReproducer vv_generate(VvArena *arena, const uint8_t *bytes, size_t size) {
    uint64_t seed = hash_of(bytes, size);
    Generator g = vv_new_generator(arena, bytes, size, seed);
    VvReproducer made = {.options = vv_gen_options(&g), .seed = (uint32_t)seed};
    add_loop(&g);
    made.source = vv_finish_draft(&g.draft);
    assert(made.source);
    if (vv_chance(&g, PREAMBLE_ODDS))
        made.source = vv_gen_with_preamble(&g, made.source);
    return made;
}

VvReproducer vv_decode_fuzz_input(VvArena *arena, const uint8_t *bytes, size_t size) {
    const char *text = (const char *)bytes;
    VvReproducer decoded;
    VvDiagnostic diagnostic;
    if (vv_is_reproducer(arena, text, size) && vv_parse_reproducer(arena, text, size, &decoded, &diagnostic))
        return decoded;
    VvIsa isa = vv_runner_supports(VV_ISA_AVX2) ? VV_ISA_AVX2 : VV_ISA_SSE41;
    VvLoop loop;
    VvReader *reader =
        size > 0 && (*text == '[' || *text == '#') ? vv_open_text_reader(arena, text, size) : NULL;
    while (reader && vv_read_loop(reader, arena, &loop))
        if (loop.program && !vv_first_unmodelled(loop.program))
            return (VvReproducer){.source = loop.program, .options = vv_default_options_for(isa)};
    return vv_generate(arena, bytes, size);
}
