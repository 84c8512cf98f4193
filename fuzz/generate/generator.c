// Choices, and the smallest things that are made from them.
#include "fuzz/generate/generator.h"

#include "oracle/inputs/draw.h"

#include <math.h>

enum { NOISE_ODDS = 24, RECENT_VALUES = 6, MAX_EXIT_VALUES = 16 };

static VvRef supply(Generator *g, VvType type) {
    if (vv_is_vector(type))
        return vv_gen_vector(g, type);
    VvRef earlier = vv_chance(g, 2) ? vv_gen_earlier(g, type) : VV_NONE;
    if (earlier != VV_NONE)
        return earlier;
    bool is_float = type.kind == VV_KIND_FLOAT;
    return vv_chance(g, 2) ? vv_gen_constant(g, is_float) : vv_gen_invariant(g, is_float);
}

// An object or an array of its own, so that no fact about memory is broken.
static void place(Generator *g, VvOp *op, VvType shape) {
    (void)shape;
    op->args[op->arg_count++] = vv_draft_input(&g->draft, VV_REF);
    if (vv_op_is_access(op->opcode) && vv_op_table[op->opcode].operands[1] == 'i')
        op->args[op->arg_count++] = g->counter;
}

Generator vv_new_generator(VvArena *arena, const uint8_t *bytes, size_t size, uint64_t seed) {
    Generator g = {.draft = vv_new_draft(arena),
                   .choices = {bytes, size, {seed}},
                   .supply = supply,
                   .place = place,
                   .is_wide = vv_scramble(seed) % 2,
                   .noise = {~seed},
                   .counter = VV_NONE,
                   .copies = 1,
                   .ticker = VV_NONE,
                   .object = VV_NONE};
    for (uint32_t k = 0; k < GEN_ARRAYS; k++)
        g.arrays[k] = (GenArray){.base = VV_NONE, .origin = VV_NONE, .length = VV_NONE, .owner = VV_NONE};
    for (uint32_t is_float = 0; is_float < 2; is_float++) {
        for (uint32_t k = 0; k < GEN_INVARIANTS; k++)
            g.invariants[k][is_float] = VV_NONE;
        for (uint32_t k = 0; k < GEN_CARRIED; k++)
            g.carried[k][is_float].input = VV_NONE;
    }
    return g;
}

static uint32_t next_byte(GenChoices *choices) {
    if (choices->left == 0)
        return vv_random_below(&choices->random, 256);
    choices->left--;
    return *choices->bytes++;
}

uint32_t vv_choose(Generator *g, uint32_t count) {
    enum { MOST_FOR_ONE_BYTE = 64 }; // with more, the remainder would favour the first choices too much
    uint32_t choice = next_byte(&g->choices);
    if (count > MOST_FOR_ONE_BYTE)
        choice = choice * 256 + next_byte(&g->choices);
    if (g->is_noisy && g->copy > 0 && vv_one_in(&g->noise, NOISE_ODDS))
        choice++;
    return choice % count;
}

static int64_t int_literal(Generator *g) {
    static const int64_t usual[] = {1,  2,   3,   0,   -1,  5,   7,    8,     15,   16,
                                    77, 100, 127, 128, 255, 256, -128, 32767, 65535};
    if (!vv_chance(g, 4))
        return VV_CHOOSE(g, usual);
    VvRandom random = {vv_choose(g, 65536)};
    VvStyle style = vv_chance(g, 3) ? VV_STYLE_SIZED : VV_STYLE_EDGE;
    return (int64_t)vv_draw_int(&random, style, 8);
}

static uint64_t float_literal(Generator *g) {
    static const double usual[] = {1.0, 2.0, 0.0, -0.0, 0.5, -1.0, 3.0, 0.1, 3.5, 100.0, 1.0 / 3};
    if (!vv_chance(g, 5))
        return vv_double_bits(VV_CHOOSE(g, usual));
    VvRandom random = {vv_choose(g, 65536)};
    return vv_draw_float(&random, VV_STYLE_EDGE, 8, false);
}

VvRef vv_gen_constant(Generator *g, bool is_float) {
    if (!is_float)
        return vv_add_int(g->draft.b, int_literal(g));
    VvRef constant = vv_add_const(g->draft.b, VV_FLOAT, (int64_t)float_literal(g));
    // A log's floats are rounded, and each is a number of its own.
    if (g->like_pypy && vv_chance(g, 2) &&
        isfinite(vv_as_double((uint64_t)vv_draft_op(&g->draft, constant)->imm[0])))
        vv_draft_op(&g->draft, constant)->imm[1] = constant + 1;
    return constant;
}

VvRef vv_gen_invariant(Generator *g, bool is_float) {
    VvRef *slot = &g->invariants[vv_choose(g, GEN_INVARIANTS)][is_float];
    if (*slot == VV_NONE)
        *slot = vv_draft_input(&g->draft, is_float ? VV_FLOAT : VV_INT);
    return *slot;
}

GenCarried *vv_gen_carried(Generator *g, bool is_float) {
    GenCarried *carried = &g->carried[vv_choose(g, GEN_CARRIED)][is_float];
    if (carried->input == VV_NONE)
        carried->now = carried->input = vv_draft_input(&g->draft, is_float ? VV_FLOAT : VV_INT);
    return carried;
}

VvRef vv_gen_earlier(Generator *g, VvType type) {
    uint32_t skip = vv_choose(g, vv_chance(g, 4) ? 64 : RECENT_VALUES);
    VvRef found = VV_NONE;
    uint32_t depth = 0; // within bridges that have ended
    for (VvRef ref = vv_draft_size(&g->draft); ref-- > 0;) {
        const VvOp *op = vv_draft_op(&g->draft, ref);
        depth += op->opcode == VV_JUMP;
        depth -= depth > 0 && vv_opens_bridge(op);
        if (op->opcode == VV_CONST || (depth > 0 && op->opcode != VV_INPUT) ||
            !vv_types_match(op->type, type))
            continue;
        found = ref;
        if (skip-- == 0)
            break;
    }
    return found;
}

VvRef vv_gen_signext(Generator *g, VvRef x, uint32_t bytes) {
    return vv_append(
        g->draft.b,
        (VvOp){.opcode = VV_INT_SIGNEXT, .type = VV_INT, .arg_count = 1, .args = &x, .imm = {bytes}});
}

VvRef vv_gen_wrapped(Generator *g, VvRef x, const VvDescr *kind) {
    if (kind->size == 8)
        return x;
    return kind->element == 'U' ? vv_gen_with(g, VV_INT_AND, x, (int64_t)vv_byte_mask(kind->size))
                                : vv_gen_signext(g, x, kind->size);
}

void vv_gen_exit(Generator *g, VvRef guard) {
    VvRef values[MAX_EXIT_VALUES];
    uint32_t count = 0;
    if (g->counter != VV_NONE && !vv_chance(g, 8))
        values[count++] = g->counter;
    for (uint32_t k = 0; k < 2 * GEN_CARRIED; k++) {
        const GenCarried *carried = &g->carried[k / 2][k % 2];
        if (carried->input != VV_NONE)
            values[count++] = carried->now;
    }
    if (g->data.count > 0 && vv_chance(g, 3))
        values[count++] = g->data.items[g->data.count - 1];
    if (g->like_pypy && vv_chance(g, 4))
        values[count++] = VV_NONE;
    vv_draft_op(&g->draft, guard)->edge =
        vv_new_edge(g->draft.b.arena, (VvEdge){.arg_count = count, .args = values});
}

void vv_gen_guard(Generator *g, VvOpcode opcode, VvRef x, VvRef y) {
    vv_gen_exit(g, vv_add_typed(g->draft.b, opcode, VV_VOID, x, y, VV_NONE));
}

VvRef vv_gen_pure_op(Generator *g, VvOpcode opcode, VvRef first) {
    uint32_t lane_sizes = vv_op_table[opcode].lane_sizes;
    VvType shape = first == VV_NONE ? VV_VOID : vv_gen_type(g, first);
    if (lane_sizes && !(vv_is_vector(shape) && shape.lane_bytes & lane_sizes))
        shape = vv_gen_vector_type(g, lane_sizes);
    return vv_op_is_pure(opcode) ? vv_gen_operation(g, opcode, shape, first) : VV_NONE;
}

VvOptions vv_gen_options(Generator *g) {
    enum {
        ALWAYS = -1000000,
        V = VV_PASS_VECTORIZE,
        H = VV_PASS_SHUFFLE,
        S = VV_PASS_SCHEDULE,
        ALL = VV_PASS_ALL
    };
    static const unsigned passes[] = {ALL,   ALL,   ALL,   ALL,   ALL,   ALL, ALL, ALL, ALL,   ALL, ALL,
                                      ALL,   ALL,   ALL,   ALL,   ALL,   V,   V,   V,   V,     V,   V,
                                      V | H, V | H, V | H, V | S, V | S, H,   S,   S,   H | S, 0};
    static const int thresholds[] = {ALWAYS, ALWAYS, ALWAYS, ALWAYS, ALWAYS, ALWAYS, ALWAYS, ALWAYS,
                                     ALWAYS, ALWAYS, ALWAYS, 0,      0,      0,      -8,     20};
    static const unsigned budgets[] = {4, 4, 0, 1, 16, 1000};
    static const VvIsa isas[] = {VV_ISA_AVX2, VV_ISA_SSE41, VV_ISA_AVX512_VBMI, VV_ISA_AVX512};
    VvOptions options = {.isa = VV_CHOOSE(g, isas)};
    options.passes = VV_CHOOSE(g, passes);
    options.cost_threshold = VV_CHOOSE(g, thresholds);
    options.reassociate = vv_chance(g, 4);
    options.sink_stores = vv_chance(g, 2);
    options.lift_budget = VV_CHOOSE(g, budgets);
    return options;
}

VvOpcode vv_gen_similar_opcode(Generator *g, VvOpcode opcode) {
    const VvOpInfo *own = &vv_op_table[opcode];
    VvOpcode similar[VV_OPCODE_COUNT];
    uint32_t count = 0;
    for (uint32_t k = 0; k < VV_OPCODE_COUNT; k++) {
        const VvOpInfo *other = &vv_op_table[k];
        if (other->class == own->class && other->result == own->result &&
            strcmp(other->operands, own->operands) == 0)
            similar[count++] = (VvOpcode)k;
    }
    return similar[vv_choose(g, count)];
}
