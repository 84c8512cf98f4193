// What a scalar loop does with its values: stores, reductions, exits and carried values.
#include "fuzz/generate/generator.h"

static uint32_t choose_depth(Generator *g) {
    static const uint32_t depths[] = {1, 1, 1, 0, 2, 2, 1, 3};
    return VV_CHOOSE(g, depths);
}

static bool choose_float(Generator *g) {
    return g->uses_floats && !vv_chance(g, 5);
}

// The order of the operands decides what a NaN or a tie of zeros gives.
static VvRef float_min_max(Generator *g) {
    VvRef x = vv_gen_value(g, true, 0);
    VvRef y = vv_chance(g, 2) ? vv_gen_constant(g, true) : vv_gen_value(g, true, 0);
    return vv_chance(g, 2) ? vv_gen_min_max(g, x, y) : vv_gen_min_max(g, y, x);
}

static void store(Generator *g) {
    GenArray *array = vv_gen_array(g);
    bool is_float = vv_gen_holds_floats(array);
    VvRef value = VV_NONE;
    bool is_idiom = vv_chance(g, is_float ? 8 : 5);
    if (is_idiom)
        value = is_float ? float_min_max(g) : vv_gen_idiom(g, array->descr->size);
    else if (!is_float && vv_chance(g, 12))
        value = vv_gen_range_edge(g);
    else if (vv_chance(g, 16))
        value = vv_chance(g, 2) ? vv_gen_constant(g, is_float) : vv_gen_invariant(g, is_float);
    else
        value = vv_gen_value(g, is_float, choose_depth(g));
    vv_gen_store(g, array, value);
}

// A reduction that nothing looks at afterwards is still seen by the exit at the top of the next iteration.
static void reduce(Generator *g) {
    static const VvOpcode int_opcodes[] = {VV_INT_ADD,     VV_INT_ADD,     VV_INT_ADD, VV_INT_ADD,
                                           VV_INT_ADD_OVF, VV_INT_ADD_OVF, VV_INT_SUB, VV_INT_MUL,
                                           VV_INT_AND,     VV_INT_OR,      VV_INT_XOR, VV_INT_SUB_OVF};
    static const VvOpcode float_opcodes[] = {VV_FLOAT_ADD, VV_FLOAT_ADD, VV_FLOAT_SUB, VV_FLOAT_MUL};
    bool is_float = choose_float(g);
    GenCarried *total = vv_gen_carried(g, is_float);
    VvRef term = !is_float && vv_chance(g, 3) ? vv_gen_idiom(g, g->usual_descr->size)
                                              : vv_gen_value(g, is_float, vv_choose(g, 2));
    VvRef before = total->now;
    if (vv_chance(g, 5)) {
        total->now = vv_gen_min_max(g, term, before);
        return;
    }
    VvOpcode opcode = is_float ? VV_CHOOSE(g, float_opcodes) : VV_CHOOSE(g, int_opcodes);
    VvRef after = vv_chance(g, 4) ? vv_gen_op2(g, opcode, term, before) : vv_gen_op2(g, opcode, before, term);
    if (vv_op_class(opcode) == VV_CLASS_OVERFLOW)
        vv_gen_guard(g, VV_GUARD_NO_OVERFLOW, after, VV_NONE);
    if (vv_chance(g, 10))
        after = vv_add3(g->draft.b, is_float ? VV_FLOAT_SELECT : VV_INT_SELECT, vv_gen_condition(g, 0), after,
                        before);
    else if (!is_float && vv_chance(g, 10))
        after = vv_chance(g, 2) ? vv_gen_signext(g, after, 4) : vv_gen_with(g, VV_INT_AND, after, UINT32_MAX);
    total->now = after;
    if (vv_chance(g, 12)) {
        VvRef running = vv_chance(g, 2) ? before : after;
        vv_gen_store(g, vv_gen_array(g), running);
    }
}

static void exit_on_data(Generator *g) {
    if (vv_chance(g, 16)) {
        bool is_float = choose_float(g);
        VvRef value = vv_gen_value(g, is_float, 1);
        vv_gen_guard(g, VV_GUARD_VALUE, value, vv_gen_constant(g, is_float));
        return;
    }
    VvRef condition = vv_gen_condition(g, vv_choose(g, 2));
    VvOpcode test = vv_draft_op(&g->draft, condition)->opcode;
    bool is_rarely_true = test == VV_INT_EQ || test == VV_FLOAT_EQ || test == VV_INT_IS_ZERO;
    vv_gen_guard(g, is_rarely_true != vv_chance(g, 4) ? VV_GUARD_FALSE : VV_GUARD_TRUE, condition, VV_NONE);
}

static void exit_on_counter(Generator *g) {
    VvRef index =
        vv_chance(g, 2) ? vv_gen_with(g, VV_INT_ADD, g->counter, (int64_t)vv_choose(g, 9) - 4) : g->counter;
    if (vv_chance(g, 6))
        index = vv_gen_with(g, VV_INT_AND, index, 64);
    VvRef limit = vv_chance(g, 4) ? vv_gen_constant(g, false) : vv_gen_invariant(g, false);
    VvOpcode opcode = vv_gen_similar_opcode(g, VV_INT_LT);
    VvRef condition =
        vv_chance(g, 3) ? vv_gen_op2(g, opcode, limit, index) : vv_gen_op2(g, opcode, index, limit);
    vv_gen_guard(g, opcode == VV_INT_EQ || vv_chance(g, 4) ? VV_GUARD_FALSE : VV_GUARD_TRUE, condition,
                 VV_NONE);
}

// The value of the iteration before: used now, or only seen by exits.
static void keep_previous(Generator *g) {
    bool is_float = choose_float(g);
    GenCarried *previous = vv_gen_carried(g, is_float);
    VvRef value = vv_gen_value(g, is_float, vv_choose(g, 2));
    if (!vv_chance(g, 3)) {
        VvRef change = vv_gen_op2(g, is_float ? VV_FLOAT_SUB : VV_INT_SUB, value, previous->now);
        vv_gen_store(g, vv_gen_array(g), change);
    }
    previous->now = value;
}

static void use_carried(Generator *g, VvRef carried, bool is_float) {
    VvRef sum = vv_gen_op2(g, is_float ? VV_FLOAT_ADD : VV_INT_ADD, vv_gen_value(g, is_float, 0), carried);
    vv_gen_store(g, vv_gen_array(g), sum);
}

static void swap_carried(Generator *g) {
    bool is_float = choose_float(g);
    GenCarried *x = vv_gen_carried(g, is_float);
    GenCarried *y = vv_gen_carried(g, is_float);
    VvRef held = x->now;
    use_carried(g, held, is_float);
    x->now = y->now;
    y->now = held;
}

static void second_induction(Generator *g) {
    static const VvOpcode steps[][2] = {{VV_INT_ADD, VV_INT_SUB}, {VV_FLOAT_ADD, VV_FLOAT_SUB}};
    bool is_float = g->uses_floats && vv_chance(g, 2);
    GenCarried *induction = vv_gen_carried(g, is_float);
    use_carried(g, induction->now, is_float);
    VvRef step = vv_chance(g, 3) ? vv_gen_invariant(g, is_float) : vv_gen_constant(g, is_float);
    induction->now = vv_gen_op2(g, steps[is_float][vv_chance(g, 4)], induction->now, step);
    if (!is_float && vv_chance(g, 4))
        induction->now = vv_gen_wrapped(g, induction->now, vv_gen_descr(g, false));
}

// Every value is stored, and the index moves on after those that are to be kept.
static void compress(Generator *g) {
    VvRef base = vv_chance(g, 4) ? vv_gen_array(g)->base : vv_draft_input(&g->draft, VV_INT);
    GenCarried *cursor = vv_gen_carried(g, false);
    VvRef at = cursor->now;
    const VvDescr *descr = vv_chance(g, 3) ? vv_gen_descr(g, false) : g->usual_descr;
    VvRef value = vv_gen_value(g, false, vv_choose(g, 2));
    if (vv_chance(g, 4))
        vv_gen_guard(g, VV_GUARD_TRUE, vv_gen_op2(g, VV_INT_LT, at, vv_gen_invariant(g, false)), VV_NONE);
    vv_gen_access(g, VV_SETARRAYITEM_RAW, descr, base, at, value);
    VvRef keeps = vv_gen_condition(g, vv_choose(g, 2));
    cursor->now = vv_chance(g, 2)
                      ? vv_gen_op2(g, VV_INT_ADD, at, keeps)
                      : vv_add3(g->draft.b, VV_INT_SELECT, keeps, at, vv_gen_with(g, VV_INT_ADD, at, 1));
}

static void swap_items(Generator *g) {
    GenArray *a = vv_gen_array(g);
    GenArray *b = vv_gen_array(g);
    VvRef x = vv_gen_load(g, a);
    VvRef y = vv_gen_load(g, b);
    vv_gen_store(g, a, y);
    vv_gen_store(g, b, x);
}

// An exit wants something of an item that has been overwritten by then, so its load cannot be made again.
static void exit_with_old_item(Generator *g) {
    GenArray *array = vv_gen_array(g);
    GenCarried *kept = vv_gen_carried(g, false);
    VvRef old = vv_gen_convert(g, vv_gen_load(g, array), false);
    kept->now = vv_gen_op2(g, VV_INT_ADD, kept->now, old);
    vv_gen_store(g, array, vv_gen_with(g, VV_INT_ADD, old, 1));
    VvRef later = vv_gen_convert(g, vv_gen_load(g, vv_gen_array(g)), false);
    *VV_PUSH(g->draft.b.arena, g->data) = vv_gen_op2(g, VV_INT_XOR, old, later);
    vv_gen_guard(g, VV_GUARD_FALSE, vv_gen_op2(g, VV_INT_EQ, later, old), VV_NONE);
}

// Many values that are all alive at once, so that registers run out.
static void crowd_registers(Generator *g) {
    enum { MOST = 22 };
    static const VvOpcode opcodes[][4] = {{VV_INT_ADD, VV_INT_SUB, VV_INT_XOR, VV_INT_MUL},
                                          {VV_FLOAT_ADD, VV_FLOAT_SUB, VV_FLOAT_ADD, VV_FLOAT_MUL}};
    GenArray *array = vv_gen_array(g);
    bool is_float = vv_gen_holds_floats(array);
    VvRef values[MOST];
    uint32_t count = MOST - vv_choose(g, MOST - 8);
    VvRef seed = vv_gen_value(g, is_float, 0);
    VvRef total = seed;
    for (uint32_t k = 0; k < count; k++) {
        VvRef other =
            vv_chance(g, 3) ? vv_draft_input(&g->draft, vv_gen_type(g, seed)) : vv_gen_constant(g, is_float);
        total = values[k] = vv_gen_op2(g, opcodes[is_float][vv_choose(g, 4)], total, other);
    }
    for (uint32_t k = 0; k < count; k++)
        total = vv_gen_op2(g, opcodes[is_float][vv_choose(g, 4)], total, values[k]);
    vv_gen_store(g, array, total);
}

static void store_field(Generator *g) {
    bool is_float = choose_float(g);
    VvRef value = vv_gen_value(g, is_float, 0);
    if (vv_chance(g, 2))
        value = vv_gen_op2(g, is_float ? VV_FLOAT_ADD : VV_INT_ADD, vv_gen_field_load(g, is_float), value);
    vv_gen_field_store(g, value);
}

// Any row of the table that is not pure, so that a new access or guard is generated as soon as it is added.
static void any_effect(Generator *g) {
    VvOpcode opcode = VV_INPUT;
    VvRandom random = {vv_choose(g, UINT16_MAX)};
    while (vv_op_is_pure(opcode) || !vv_can_generate(opcode))
        opcode = (VvOpcode)vv_random_below(&random, VV_OPCODE_COUNT);
    VvRef ref = vv_gen_operation(g, opcode, vv_gen_vector_type(g, VV_ANY_LANES), VV_NONE);
    if (ref != VV_NONE && vv_op_class(opcode) == VV_CLASS_GUARD)
        vv_gen_exit(g, ref);
    else if (ref != VV_NONE && vv_op_table[opcode].result != '-' && !vv_op_is_vector(opcode))
        vv_gen_store(g, vv_gen_array(g), ref);
}

void vv_gen_statement(Generator *g) {
    static const struct {
        void (*make)(Generator *g);
        uint32_t weight;
    } kinds[] = {{store, 30},
                 {reduce, 11},
                 {vv_gen_recurrence, 8},
                 {exit_on_data, 8},
                 {exit_on_counter, 2},
                 {keep_previous, 4},
                 {swap_carried, 1},
                 {second_induction, 2},
                 {swap_items, 2},
                 {compress, 3},
                 {crowd_registers, 1},
                 {store_field, 2},
                 {vv_gen_class_guard, 1},
                 {exit_with_old_item, 2},
                 {vv_gen_store_pair, 3},
                 {vv_gen_signal, 4},
                 {vv_gen_late_address, 1},
                 {vv_gen_append, 2},
                 {vv_gen_zip, 1},
                 {any_effect, 1}};
    if (g->reloads && vv_chance(g, 5)) {
        vv_gen_late_address(g);
        return;
    }
    uint32_t total = 0;
    for (uint32_t k = 0; k < VV_COUNT(kinds); k++)
        total += kinds[k].weight;
    uint32_t kind = 0;
    for (uint32_t roll = vv_choose(g, total); roll >= kinds[kind].weight; kind++)
        roll -= kinds[kind].weight;
    kinds[kind].make(g);
}
