// Carried values that are no plain reductions: linear in themselves, scanned, chosen, or passed through
// memory.
#include "fuzz/generate/generator.h"

static VvRef term(Generator *g, bool is_float) {
    if (vv_chance(g, 4))
        return vv_gen_value(g, is_float, 1);
    return vv_gen_convert(g, vv_gen_load(g, vv_gen_array(g)), is_float);
}

static VvRef select_if(Generator *g, VvRef condition, VvRef yes, VvRef no) {
    bool is_float = vv_gen_type(g, yes).kind == VV_KIND_FLOAT;
    return vv_add3(g->draft.b, is_float ? VV_FLOAT_SELECT : VV_INT_SELECT, condition, yes, no);
}

static VvRef either_way(Generator *g, VvOpcode opcode, VvRef x, VvRef y) {
    VvRef result = vv_chance(g, 3) ? vv_gen_op2(g, opcode, y, x) : vv_gen_op2(g, opcode, x, y);
    if (vv_op_class(opcode) == VV_CLASS_OVERFLOW)
        vv_gen_guard(g, VV_GUARD_NO_OVERFLOW, result, VV_NONE);
    return result;
}

static VvRef add_or_subtract(Generator *g, VvRef x, VvRef y) {
    if (g->like_pypy && vv_chance(g, 3))
        return either_way(g, VV_INT_ADD_OVF, x, y);
    return either_way(g, vv_chance(g, 5) ? VV_INT_SUB : VV_INT_ADD, x, y);
}

// The factors lie on both sides of what lanes of 16 and 32 bits can hold, alone and squared.
static VvRef scaled(Generator *g, VvRef x) {
    static const int64_t factors[] = {31,  33,  10,  2,     -1,    -3,    127,     128,
                                      181, 182, 256, 32767, 32768, 65599, 1664525, INT64_C(0x100000001B3)};
    int64_t factor = VV_CHOOSE(g, factors);
    if (vv_chance(g, 5))
        return add_or_subtract(g, vv_gen_with(g, VV_INT_LSHIFT, x, 1 + vv_choose(g, 8)), x);
    return either_way(g, g->like_pypy && vv_chance(g, 3) ? VV_INT_MUL_OVF : VV_INT_MUL, x,
                      vv_add_int(g->draft.b, factor));
}

// The type that values are cut to, or else the bits of a mask.
typedef struct Modulus {
    const VvDescr *type;
    uint32_t bits;
} Modulus;

static Modulus choose_modulus(Generator *g) {
    static const uint32_t odd_sizes[] = {31, 48, 24, 15, 7, 1, 33, 63};
    if (vv_chance(g, 5))
        return (Modulus){NULL, VV_CHOOSE(g, odd_sizes)};
    return (Modulus){vv_chance(g, 2) ? vv_array_descr('U', 4) : vv_gen_descr(g, false), 0};
}

static VvRef cut(Generator *g, VvRef x, Modulus modulus) {
    if (modulus.type)
        return modulus.type->size == 8 ? x : vv_gen_wrapped(g, x, modulus.type);
    return vv_gen_with(g, VV_INT_AND, x, (int64_t)((UINT64_C(1) << modulus.bits) - 1));
}

static VvRef linear_step(Generator *g, VvRef running) {
    VvRef x = vv_chance(g, 3) ? running : scaled(g, running);
    if (vv_chance(g, 6))
        return add_or_subtract(g, x,
                               vv_chance(g, 2) ? vv_gen_constant(g, false) : vv_gen_invariant(g, false));
    return add_or_subtract(g, x, term(g, false));
}

static void coupled_sums(Generator *g) {
    GenCarried *first = vv_gen_carried(g, false);
    GenCarried *second = vv_gen_carried(g, false);
    Modulus modulus = choose_modulus(g);
    VvRef before = first->now;
    VvRef sum = linear_step(g, before);
    first->now = cut(g, vv_chance(g, 8) ? add_or_subtract(g, sum, second->now) : sum, modulus);
    if (vv_chance(g, 2))
        return;
    sum = add_or_subtract(g, second->now, vv_chance(g, 4) ? before : first->now);
    second->now = cut(g, sum, vv_chance(g, 6) ? choose_modulus(g) : modulus);
}

static VvRef scan_step(Generator *g, VvRef running) {
    static const VvOpcode bitwise[] = {VV_INT_XOR, VV_INT_OR, VV_INT_AND};
    if (vv_chance(g, 5))
        return vv_gen_min_max(g, term(g, false), running);
    VvOpcode opcode = VV_CHOOSE(g, bitwise);
    VvRef next = vv_chance(g, 4) ? either_way(g, opcode, running, term(g, false)) : linear_step(g, running);
    return vv_chance(g, 8) ? select_if(g, vv_gen_condition(g, 0), next, running) : next;
}

static void scan(Generator *g) {
    GenCarried *running = vv_gen_carried(g, false);
    VvRef values[] = {running->now, scan_step(g, running->now), VV_NONE};
    running->now = values[2] = vv_chance(g, 3) ? values[1] : cut(g, values[1], choose_modulus(g));
    VvRef shown = VV_CHOOSE(g, values);
    vv_gen_store(g, vv_gen_array(g), shown);
}

static VvRef payload(Generator *g) {
    switch (vv_choose(g, 6)) {
    case 0: return term(g, false);
    case 1: return vv_chance(g, 2) ? vv_gen_constant(g, false) : vv_gen_invariant(g, false);
    case 2: return vv_gen_signext(g, g->counter, 4);
    case 3: return vv_gen_with(g, vv_chance(g, 2) ? VV_INT_ADD : VV_INT_MUL, g->counter, 3);
    default: return g->counter;
    }
}

static void replace_if(Generator *g, GenCarried *carried, VvRef condition, VvRef value) {
    bool if_not = vv_chance(g, 4);
    carried->now = select_if(g, condition, if_not ? carried->now : value, if_not ? value : carried->now);
}

static void latest(Generator *g) {
    GenCarried *found = vv_gen_carried(g, false);
    VvRef condition = vv_gen_condition(g, vv_choose(g, 2));
    replace_if(g, found, condition, payload(g));
    if (vv_chance(g, 8))
        found->now = vv_gen_signext(g, found->now, 4);
}

static void best_so_far(Generator *g) {
    bool is_float = g->uses_floats && !vv_chance(g, 5);
    bool in_a_single = is_float && vv_chance(g, 4);
    GenCarried *best = vv_gen_carried(g, is_float && !in_a_single);
    VvRef before = in_a_single ? vv_gen_op1(g, VV_SINGLE_TO_FLOAT, best->now) : best->now;
    VvRef item = term(g, is_float);
    VvRef condition =
        vv_gen_op2(g, vv_gen_similar_opcode(g, is_float ? VV_FLOAT_LT : VV_INT_LT), item, before);
    VvRef after = select_if(g, condition, item, before);
    best->now = in_a_single ? vv_gen_op1(g, VV_FLOAT_TO_SINGLE, after) : after;
    for (uint32_t count = vv_choose(g, 3); count > 0; count--) {
        GenCarried *with = vv_gen_carried(g, false);
        replace_if(g, with, condition, payload(g));
    }
}

static void through_memory(Generator *g) {
    static const int64_t distances[] = {1, 1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 17, 24, 33, 47};
    bool is_float = g->uses_floats && vv_chance(g, 2);
    const VvDescr *descr = is_float || vv_chance(g, 4) ? vv_gen_descr(g, is_float) : g->usual_descr;
    VvRef base = vv_draft_input(&g->draft, VV_INT);
    int64_t distance = VV_CHOOSE(g, distances) * g->counter_step;
    VvRef old = vv_gen_access(g, is_float ? VV_GETARRAYITEM_RAW_F : VV_GETARRAYITEM_RAW_I, descr, base,
                              g->counter, VV_NONE);
    VvRef next = VV_NONE;
    if (is_float || vv_chance(g, 4))
        next = either_way(g, vv_gen_similar_opcode(g, is_float ? VV_FLOAT_ADD : VV_INT_ADD), old,
                          term(g, is_float));
    else
        next = scan_step(g, old);
    vv_gen_access(g, VV_SETARRAYITEM_RAW, descr, base, vv_gen_with(g, VV_INT_ADD, g->counter, distance),
                  next);
    *VV_PUSH(g->draft.b.arena, g->data) = vv_chance(g, 2) ? old : next;
}

void vv_gen_recurrence(Generator *g) {
    static void (*const kinds[])(Generator *g) = {coupled_sums, scan, latest, best_so_far, through_memory};
    VV_CHOOSE(g, kinds)(g);
}
