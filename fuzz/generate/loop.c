// The frame of a loop: its counter, its bound, and what PyPy adds to each iteration.
#include "fuzz/generate/generate.h"
#include "fuzz/generate/generator.h"
#include "oracle/run/native.h"
#include "reader/reader.h"

#include <assert.h>

enum { VECTOR_INPUT_ODDS = 6, BRIDGE_ODDS = 4, PREAMBLE_ODDS = 10, BOUND_FORMS = 7 };

typedef struct Frame {
    VvRef counter; // the input, which may be a double
    VvRef step;
    const VvDescr *wraps_as; // the counter's type, if it is a narrow one
    VvRef next;
    bool steps_late; // each arm works out `next` for itself
    bool has_bound;
    bool bound_is_last;
    uint32_t bound_form;
    VvRef bound; // VV_NONE until its first use
    VvRef left;  // an input that counts down in place of a bound, or VV_NONE
    bool validates_early;
    VvRef iterator; // PyPy's, or VV_NONE
    VvRef previous; // its last index, or VV_NONE
    bool is_vector_code;
    bool has_bridges;
} Frame;

static bool counts_in_double(const Generator *g, const Frame *frame) {
    return vv_gen_type(g, frame->counter).kind == VV_KIND_FLOAT;
}

static void choose_counter(Generator *g, Frame *frame) {
    bool is_double = vv_chance(g, 24);
    bool is_variable = g->copies == 1 && vv_chance(g, 14);
    VvType type = is_double ? VV_FLOAT : VV_INT;
    frame->counter = vv_draft_input(&g->draft, type);
    int64_t step = is_double ? (int64_t)vv_double_bits((double)g->counter_step) : g->counter_step;
    frame->step = is_variable ? vv_draft_input(&g->draft, type) : vv_add_const(g->draft.b, type, step);
    g->counter = is_double ? vv_gen_op1(g, VV_FLOAT_TO_INT, frame->counter) : frame->counter;
    if (is_double || !vv_chance(g, 12))
        return;
    uint32_t size = vv_chance(g, 3) ? 2 : 4;
    frame->wraps_as = vv_array_descr(vv_chance(g, 3) ? 'U' : 'S', size);
}

static void choose_style(Generator *g, Frame *frame) {
    static const uint32_t array_counts[] = {2, 3, 1, 2, 3, 3, 4, GEN_ARRAYS};
    static const int64_t odd_steps[] = {-1, -1, -1, 2, 2, 3, 4, -2};
    frame->is_vector_code = vv_chance(g, VECTOR_INPUT_ODDS);
    frame->has_bridges = !frame->is_vector_code && vv_chance(g, BRIDGE_ODDS);
    g->like_pypy = vv_chance(g, 3);
    g->is_wild = vv_chance(g, 5);
    g->uses_floats = vv_chance(g, 3);
    g->has_odd_indexes = vv_chance(g, 8);
    g->usual_descr = vv_gen_descr(g, false);
    g->array_count = VV_CHOOSE(g, array_counts);
    g->copies = !frame->is_vector_code && !frame->has_bridges && vv_chance(g, 5) ? 2 + vv_choose(g, 3) : 1;
    g->is_noisy = vv_chance(g, 2);
    if (g->copies > 1)
        g->counter_step = vv_chance(g, 2) ? g->copies : 1;
    else
        g->counter_step = vv_chance(g, 7) ? VV_CHOOSE(g, odd_steps) : 1;
    choose_counter(g, frame);
    frame->has_bound = !vv_chance(g, 40);
    frame->bound_is_last = vv_chance(g, 6);
    frame->bound_form = vv_chance(g, 3) ? vv_choose(g, BOUND_FORMS) : 0;
    frame->left = vv_chance(g, 12) ? vv_draft_input(&g->draft, VV_INT) : VV_NONE;
    frame->validates_early = vv_chance(g, 2);
    frame->steps_late = frame->has_bridges && vv_chance(g, 2);
    g->reloads = vv_chance(g, 8);
    g->counts_ticker = g->like_pypy && vv_chance(g, 3);
}

static VvRef choose_bound(Generator *g, const Frame *frame) {
    if (counts_in_double(g, frame))
        return vv_draft_input(&g->draft, VV_FLOAT);
    if (g->reloads && !vv_chance(g, 4))
        return vv_gen_raw_field_load(g);
    if (vv_chance(g, 16))
        return vv_add_int(g->draft.b, vv_choose(g, 200));
    return vv_chance(g, 16) ? vv_gen_field_load(g, false) : vv_draft_input(&g->draft, VV_INT);
}

static void guard_bound(Generator *g, const Frame *frame, VvRef index) {
    static const struct {
        VvOpcode tests[2]; // the second is for doubles
        VvOpcode guard;
    } forms[BOUND_FORMS] = {
        {{VV_INT_LT, VV_FLOAT_LT}, VV_GUARD_TRUE},  {{VV_INT_LE, VV_FLOAT_LE}, VV_GUARD_TRUE},
        {{VV_INT_NE, VV_FLOAT_NE}, VV_GUARD_TRUE},  {{VV_UINT_LT, VV_FLOAT_LT}, VV_GUARD_TRUE},
        {{VV_INT_GE, VV_FLOAT_GE}, VV_GUARD_FALSE}, {{VV_INT_EQ, VV_FLOAT_EQ}, VV_GUARD_FALSE},
        {{VV_UINT_GT, VV_FLOAT_GT}, VV_GUARD_FALSE}};
    if (frame->left != VV_NONE) {
        vv_gen_guard(g, VV_GUARD_TRUE, vv_gen_with(g, VV_INT_GT, frame->left, 0), VV_NONE);
        vv_draft_carry(&g->draft, frame->left, vv_gen_with(g, VV_INT_SUB, frame->left, 1));
        return;
    }
    VvOpcode opcode = forms[frame->bound_form].tests[counts_in_double(g, frame)];
    VvRef bound = frame->bound == VV_NONE ? choose_bound(g, frame) : frame->bound;
    VvRef test =
        g->counter_step < 0 ? vv_gen_op2(g, opcode, bound, index) : vv_gen_op2(g, opcode, index, bound);
    vv_gen_guard(g, forms[frame->bound_form].guard, test, VV_NONE);
}

static void add_body(Generator *g, const Frame *frame) {
    static const uint32_t counts[] = {1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4, 6};
    uint32_t statements = VV_CHOOSE(g, counts);
    GenChoices first = g->choices;
    for (g->copy = 0; g->copy < g->copies; g->copy++) {
        g->choices = first;
        g->data = (__typeof__(g->data)){0};
        for (uint32_t k = 0; k < statements && vv_draft_size(&g->draft) < GEN_MAX_OPS; k++)
            if (frame->is_vector_code)
                vv_gen_vector_statement(g);
            else
                vv_gen_statement(g);
    }
    g->copy = 0;
}

static bool is_exit(const VvOp *op) {
    return op->opcode != VV_JUMP && !vv_opens_bridge(op);
}

// The guards before `end` did not know of the input. Most of them get it now.
static void show_value(Generator *g, VvRef input, VvRef end) {
    for (VvRef ref = 0; ref < end; ref++) {
        VvEdge *edge = vv_draft_op(&g->draft, ref)->edge;
        if (!edge || !is_exit(vv_draft_op(&g->draft, ref)) || vv_chance(g, 16))
            continue;
        VvRef *values = VV_NEW(g->draft.b.arena, VvRef, edge->arg_count + 1);
        memcpy(values, edge->args, edge->arg_count * sizeof *values);
        values[edge->arg_count++] = input;
        edge->args = values;
    }
}

static VvRef take_step(Generator *g, const Frame *frame) {
    if (counts_in_double(g, frame))
        return vv_gen_op2(g, VV_FLOAT_ADD, frame->counter, frame->step);
    VvOpcode increment = g->like_pypy && vv_chance(g, 8) ? VV_INT_ADD_OVF : VV_INT_ADD;
    VvRef next = vv_gen_op2(g, increment, frame->counter, frame->step);
    if (increment == VV_INT_ADD_OVF)
        vv_gen_guard(g, VV_GUARD_NO_OVERFLOW, next, VV_NONE);
    return frame->wraps_as ? vv_gen_wrapped(g, next, frame->wraps_as) : next;
}

static void begin_iteration(Generator *g, Frame *frame) {
    // Arms that end with the bound must have the same one.
    if (frame->has_bound && frame->has_bridges && frame->left == VV_NONE)
        frame->bound = choose_bound(g, frame);
    if (frame->has_bound && !frame->bound_is_last)
        guard_bound(g, frame, frame->counter);
    frame->next = frame->steps_late ? VV_NONE : take_step(g, frame);
    if (!g->like_pypy)
        return;
    // A `for` loop carries its last index only for the exits.
    frame->previous = vv_draft_input(&g->draft, VV_INT);
    vv_draft_carry(&g->draft, frame->previous, g->counter);
    if (frame->next != VV_NONE && frame->has_bridges && !counts_in_double(g, frame))
        frame->iterator = vv_gen_iterator(g, frame->next);
    else if (frame->next != VV_NONE && vv_chance(g, 2))
        vv_gen_field_store(g, frame->next);
    if (frame->validates_early)
        vv_gen_guard(g, VV_GUARD_NOT_INVALIDATED, VV_NONE, VV_NONE);
    // An inner loop that was traced through has left its own check.
    if (vv_chance(g, 12))
        vv_gen_ticker(g);
}

static void end_iteration(Generator *g, void *context, bool reloads) {
    const Frame *frame = context;
    if (g->like_pypy && !frame->validates_early)
        vv_gen_guard(g, VV_GUARD_NOT_INVALIDATED, VV_NONE, VV_NONE);
    if (g->like_pypy)
        vv_gen_ticker(g);
    VvRef next = frame->steps_late ? take_step(g, frame) : frame->next;
    if (reloads && frame->iterator != VV_NONE)
        next = vv_gen_reload_iterator(g, frame->iterator, frame->bound);
    // An arm that skips an item.
    if (frame->has_bridges && g->is_wild && !counts_in_double(g, frame) && vv_chance(g, 8))
        next = vv_gen_op2(g, VV_INT_ADD, next, frame->step);
    if (frame->has_bound && frame->bound_is_last)
        guard_bound(g, frame, next);
    vv_draft_carry(&g->draft, frame->counter, next);
    for (uint32_t k = 0; k < 2 * GEN_CARRIED; k++)
        vv_draft_carry(&g->draft, g->carried[k / 2][k % 2].input, g->carried[k / 2][k % 2].now);
}

static void show_at_exits(Generator *g, const Frame *frame) {
    for (uint32_t k = 0; k < 2 * GEN_CARRIED; k++)
        if (g->carried[k / 2][k % 2].input != VV_NONE)
            show_value(g, g->carried[k / 2][k % 2].input, g->carried[k / 2][k % 2].input);
    if (counts_in_double(g, frame))
        show_value(g, frame->counter, vv_draft_size(&g->draft));
    if (!g->like_pypy)
        return;
    show_value(g, frame->previous, vv_draft_size(&g->draft));
    // The other variables of the frame.
    for (uint32_t count = vv_chance(g, 4) ? vv_choose(g, 16) : 0; count > 0; count--) {
        VvRef variable = vv_draft_input(&g->draft, VV_REF);
        show_value(g, variable, variable);
    }
}

static void add_loop(Generator *g) {
    Frame frame = {.bound = VV_NONE, .iterator = VV_NONE, .previous = VV_NONE};
    choose_style(g, &frame);
    begin_iteration(g, &frame);
    if (frame.has_bridges) {
        vv_gen_arms(g, end_iteration, &frame);
    } else {
        add_body(g, &frame);
        end_iteration(g, &frame, false);
    }
    show_at_exits(g, &frame);
}

// Exits that are not in text order, with gaps between them.
static void renumber_exits(VvProgram *loop) {
    uint32_t number = 2 * vv_count_operations(loop);
    VV_FOR_EACH (trace, loop->traces)
        VV_FOR_EACH (op, (*trace)->ops)
            if (op->edge && op->edge->leaves)
                op->edge->target = number -= 2;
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
    // It takes no choice, so that stored inputs for the narrower instruction sets keep their vectors.
    g.is_wide = seed % 4 == 0 ? made.options.isa < VV_ISA_AVX512 : made.options.isa >= VV_ISA_AVX512;
    add_loop(&g);
    VvProgram *loop = vv_finish_draft(&g.draft);
    assert(loop);
    if (loop->traces.count > 1 && vv_chance(&g, 8))
        renumber_exits(loop);
    made.source = loop;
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
    VvIsa isa = vv_runnable_isa(VV_ISA_AVX512_VBMI);
    VvLoop loop;
    VvReader *reader =
        size > 0 && (*text == '[' || *text == '#') ? vv_open_text_reader(arena, text, size) : NULL;
    while (reader && vv_read_loop(reader, arena, &loop))
        if (loop.program && !vv_first_unmodelled(loop.program))
            return (VvReproducer){.source = loop.program, .options = vv_default_options_for(isa)};
    return vv_generate(arena, bytes, size);
}
