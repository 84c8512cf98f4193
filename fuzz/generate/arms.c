// Branches, and the arms that they lead to. Each arm runs to the end of the iteration, as in a tracing JIT.
#include "fuzz/generate/generator.h"

enum { MOST_BRIDGES = 4 };

// What one side of a branch does with the value that was tested.
typedef enum Action { NOTHING, KEEP, COUNT, COLLECT, LOOK_UP, DIVIDE } Action;

typedef struct Test {
    VvOpcode guard;
    VvRef x, y;
    Action action; // for the side on which the test holds
    VvRef value;
    GenCarried *carried;
} Test;

typedef struct Tree {
    GenArmEnd *end;
    void *context;
    bool reloads; // as PyPy's bridges do
    // A place that most arms store to, or all. NULL if there is none.
    GenArray *joint;
    GenChoices place;
    bool is_always_stored;
    GenChoices rest; // for the statements that follow the `if`, which every arm has
    uint32_t rest_count;
} Tree;

static Test holds(VvRef condition) {
    return (Test){.guard = VV_GUARD_TRUE, .x = condition, .y = VV_NONE};
}

// Any condition is often one that always goes the same way, so most compare an item with a threshold.
static VvRef data_condition(Generator *g) {
    if (vv_chance(g, 3))
        return vv_gen_condition(g, vv_chance(g, 2));
    GenArray *array = vv_gen_array(g);
    bool is_float = vv_gen_holds_floats(array);
    VvRef item = vv_gen_load(g, array);
    *VV_PUSH(g->draft.b.arena, g->data) = item;
    int64_t small = vv_choose(g, 60);
    VvRef limit = vv_chance(g, 2) ? vv_gen_invariant(g, is_float)
                                  : vv_add_const(g->draft.b, is_float ? VV_FLOAT : VV_INT,
                                                 is_float ? (int64_t)vv_double_bits((double)small) : small);
    return vv_gen_op2(g, vv_gen_similar_opcode(g, is_float ? VV_FLOAT_LT : VV_INT_LT), item, limit);
}

static Test on_data(Generator *g) {
    static const Action actions[] = {NOTHING, NOTHING, NOTHING, NOTHING, NOTHING,
                                     COLLECT, COUNT,   COUNT,   KEEP,    COLLECT};
    Test test = holds(data_condition(g));
    test.action = VV_CHOOSE(g, actions);
    test.value = g->data.count > 0 && !vv_chance(g, 4) ? g->data.items[g->data.count - 1] : g->counter;
    test.carried = vv_gen_carried(g, test.action == KEEP && vv_gen_type(g, test.value).kind == VV_KIND_FLOAT);
    return test;
}

static Test on_extreme(Generator *g) {
    bool is_float = g->uses_floats && vv_chance(g, 2);
    GenCarried *best = vv_gen_carried(g, is_float);
    VvRef value = vv_gen_value(g, is_float, 0);
    static const VvOpcode orders[][5] = {{VV_INT_LT, VV_INT_GT, VV_INT_LE, VV_INT_GE, VV_UINT_GT},
                                         {VV_FLOAT_LT, VV_FLOAT_GT, VV_FLOAT_LE, VV_FLOAT_GE, VV_FLOAT_GT}};
    VvRef condition = vv_gen_op2(g, orders[is_float][vv_choose(g, 5)], value, best->now);
    return (Test){VV_GUARD_TRUE, condition, VV_NONE, KEEP, value, best};
}

static Test on_index(Generator *g) {
    if (vv_chance(g, 3))
        return holds(vv_gen_with(g, VV_INT_AND, g->counter, 1 + vv_choose(g, 8)));
    VvRef limit =
        vv_chance(g, 3) ? vv_add_int(g->draft.b, vv_choose(g, 40)) : vv_draft_input(&g->draft, VV_INT);
    return holds(vv_gen_op2(g, vv_gen_similar_opcode(g, VV_INT_LT), g->counter, limit));
}

static Test on_invariant(Generator *g) {
    VvRef flag = vv_chance(g, 4) ? vv_gen_field_load(g, false) : vv_gen_invariant(g, false);
    return holds(vv_chance(g, 2) ? flag : vv_gen_with(g, VV_INT_GT, flag, 30));
}

static Test on_overflow(Generator *g) {
    VvRef x = vv_gen_value(g, false, 0);
    VvRef y = vv_chance(g, 2) ? vv_gen_invariant(g, false) : vv_gen_value(g, false, 0);
    VvRef result = vv_gen_op2(g, vv_gen_similar_opcode(g, VV_INT_ADD_OVF), x, y);
    *VV_PUSH(g->draft.b.arena, g->data) = result;
    return (Test){.guard = VV_GUARD_NO_OVERFLOW, .x = result, .y = VV_NONE};
}

static Test on_value(Generator *g) {
    VvRef x = vv_gen_value(g, false, 0);
    return (Test){.guard = VV_GUARD_VALUE, .x = x, .y = vv_gen_constant(g, false)};
}

static Test on_class(Generator *g) {
    VvRef object = vv_draft_input(&g->draft, VV_REF);
    if (vv_chance(g, 2))
        return (Test){.guard = VV_GUARD_NONNULL, .x = object, .y = VV_NONE};
    return (Test){.guard = VV_GUARD_CLASS, .x = object, .y = vv_draft_input(&g->draft, VV_INT)};
}

// Only the test keeps the index within its table.
static Test on_table_index(Generator *g) {
    VvRef index = vv_gen_value(g, false, 0);
    return (Test){VV_GUARD_TRUE, vv_gen_with(g, VV_UINT_LT, index, 40), VV_NONE, LOOK_UP, index, NULL};
}

// Only the test keeps the divisor from zero.
static Test on_divisor(Generator *g) {
    static const VvOpcode tests[] = {VV_INT_NE, VV_INT_NE, VV_INT_GT};
    VvRef divisor = vv_chance(g, 4) ? vv_gen_invariant(g, false) : vv_gen_value(g, false, 0);
    return (Test){VV_GUARD_TRUE, vv_gen_with(g, VV_CHOOSE(g, tests), divisor, 0), VV_NONE, DIVIDE, divisor,
                  NULL};
}

static Test make_test(Generator *g) {
    static Test (*const kinds[])(Generator *) = {
        on_data,    on_data,        on_data,  on_data,    on_data,      on_data,      on_data,
        on_data,    on_data,        on_data,  on_data,    on_data,      on_data,      on_data,
        on_extreme, on_extreme,     on_index, on_index,   on_invariant, on_invariant, on_overflow,
        on_value,   on_table_index, on_class, on_divisor, on_divisor};
    return VV_CHOOSE(g, kinds)(g);
}

// The guard that passes when this one fails, or VV_UNMODELLED.
static VvOpcode opposite(VvOpcode guard) {
    switch (guard) {
    case VV_GUARD_TRUE: return VV_GUARD_FALSE;
    case VV_GUARD_FALSE: return VV_GUARD_TRUE;
    case VV_GUARD_NO_OVERFLOW: return VV_GUARD_OVERFLOW;
    case VV_GUARD_OVERFLOW: return VV_GUARD_NO_OVERFLOW;
    default: return VV_UNMODELLED;
    }
}

static void act(Generator *g, const Test *test) {
    const VvDescr *descr = g->usual_descr;
    GenCarried *carried = test->carried;
    VvRef array =
        test->action == COLLECT || test->action == LOOK_UP ? vv_draft_input(&g->draft, VV_INT) : VV_NONE;
    switch (test->action) {
    case NOTHING: break;
    case KEEP: carried->now = test->value; break;
    case COLLECT:
        vv_gen_access(g, VV_SETARRAYITEM_RAW, descr, array, carried->now,
                      vv_gen_convert(g, test->value, false));
        // fall through
    case COUNT: carried->now = vv_gen_with(g, VV_INT_ADD, carried->now, 1); break;
    case DIVIDE: {
        static const VvOpcode divisions[] = {VV_INT_FLOORDIV, VV_INT_MOD, VV_UINT_FLOORDIV};
        VvRef dividend = vv_gen_value(g, false, 0);
        VvRef result = vv_gen_op2(g, VV_CHOOSE(g, divisions), dividend, test->value);
        if (vv_chance(g, 3)) {
            GenCarried *total = vv_gen_carried(g, false);
            total->now = vv_gen_op2(g, VV_INT_ADD, total->now, result);
        } else {
            vv_gen_store(g, vv_gen_array(g), result);
        }
        break;
    }
    case LOOK_UP: {
        VvRef entry = vv_gen_access(g, VV_GETARRAYITEM_RAW_I, descr, array, test->value, VV_NONE);
        vv_gen_store(g, vv_gen_array(g), entry);
        break;
    }
    }
}

// What the generator knows at a branch, which the bridge must not spoil.
typedef struct Fork {
    Generator g;
    VvDraftFork draft;
} Fork;

static Fork enter_bridge(Generator *g, VvOpcode guard, const Test *test) {
    Fork fork = {*g, vv_draft_branch(&g->draft, guard, test->x, test->y)};
    g->data.items = vv_arena_copy(g->draft.b.arena, g->data.items, g->data.count, sizeof(VvRef));
    g->data.capacity = g->data.count;
    return fork;
}

static bool outlasts_bridge(const Generator *g, VvRef ref) {
    return ref == VV_NONE || vv_op_class(vv_draft_op(&g->draft, ref)->opcode) == VV_CLASS_LEAF;
}

// The inputs that the bridge has added stay, so that other arms use them too.
static void leave_bridge(Generator *g, const Fork *fork) {
    vv_draft_end_bridge(&g->draft, &fork->draft);
    g->data = fork->g.data;
    for (uint32_t k = 0; k < 2 * GEN_CARRIED; k++) {
        GenCarried *carried = &g->carried[k / 2][k % 2];
        const GenCarried *before = &fork->g.carried[k / 2][k % 2];
        carried->now = before->input == VV_NONE ? carried->input : before->now;
    }
    for (uint32_t k = 0; k < GEN_ARRAYS; k++) {
        GenArray *array = &g->arrays[k];
        const GenArray *before = &fork->g.arrays[k];
        if (before->base != VV_NONE) {
            array->base = before->base;
            array->origin = before->origin;
            array->length = before->length;
            array->descr = before->descr;
        } else if (array->base != VV_NONE &&
                   (array->form == GEN_MOVING_POINTER || !outlasts_bridge(g, array->base) ||
                    !outlasts_bridge(g, array->length))) {
            *array = *before;
        }
    }
}

// PyPy resumes at the start of the bytecode, so its bridge loads the operands and tests them again.
static void resume(Generator *g, const Generator *before_test, VvOpcode guard) {
    for (GenArray *array = g->arrays; array < g->arrays + g->array_count; array++)
        if (array->descr && !vv_chance(g, 4))
            vv_gen_reload_array(g, array);
    if (opposite(guard) == VV_UNMODELLED || vv_chance(g, 4))
        return;
    GenChoices choices = g->choices;
    uint32_t inputs = g->draft.carries.count;
    g->choices = before_test->choices;
    g->data.count = before_test->data.count;
    Test again = make_test(g);
    g->choices = choices;
    // With inputs of its own it would be another test.
    if (g->draft.carries.count == inputs && opposite(again.guard) != VV_UNMODELLED)
        vv_gen_guard(g, opposite(guard), again.x, again.y);
}

static void add_statements(Generator *g, uint32_t count) {
    for (; count > 0 && vv_draft_size(&g->draft) < GEN_MAX_OPS; count--)
        vv_gen_statement(g);
}

static void finish_arm(Generator *g, const Tree *tree, bool is_bridge) {
    static const uint32_t counts[] = {0, 0, 0, 0, 1, 1, 1, 2};
    add_statements(g, tree->joint ? vv_chance(g, 5) : VV_CHOOSE(g, counts));
    bool stores = tree->joint && (tree->is_always_stored || vv_chance(g, 2));
    VvRef value = VV_NONE;
    if (stores) {
        bool is_float = vv_gen_holds_floats(tree->joint);
        value = vv_chance(g, 4) ? vv_gen_constant(g, is_float) : vv_gen_value(g, is_float, vv_choose(g, 2));
        value = vv_gen_convert(g, value, is_float);
    }
    GenChoices choices = g->choices;
    g->choices = tree->place;
    if (stores)
        vv_gen_store(g, tree->joint, value);
    g->choices = tree->rest;
    add_statements(g, tree->rest_count);
    g->choices = choices;
    tree->end(g, tree->context, is_bridge && tree->reloads);
}

// A second test that fails into the same bridge, as in `if a and b`.
static void share_bridge(Generator *g, VvRef first_branch) {
    Test test = holds(data_condition(g));
    vv_draft_repeat_branch(&g->draft, first_branch, vv_chance(g, 2) ? VV_GUARD_TRUE : VV_GUARD_FALSE, test.x);
}

// The rest of the iteration, with that many bridges.
static void add_arms(Generator *g, const Tree *tree, uint32_t bridges, bool is_bridge) {
    while (bridges > 0) {
        uint32_t nested = vv_choose(g, bridges);
        bridges -= 1 + nested;
        add_statements(g, vv_chance(g, 6));
        Generator before_test = *g;
        Test test = make_test(g);
        bool holds_in_bridge = opposite(test.guard) != VV_UNMODELLED && vv_chance(g, 2);
        VvOpcode guard = holds_in_bridge ? opposite(test.guard) : test.guard;
        Fork fork = enter_bridge(g, guard, &test);
        if (tree->reloads)
            resume(g, &before_test, guard);
        if (holds_in_bridge)
            act(g, &test);
        add_arms(g, tree, nested, true);
        leave_bridge(g, &fork);
        if (vv_chance(g, 8))
            share_bridge(g, fork.draft.branch);
        if (!holds_in_bridge)
            act(g, &test);
    }
    finish_arm(g, tree, is_bridge);
}

static GenChoices own_choices(Generator *g) {
    return (GenChoices){.random = {vv_choose(g, 65536)}};
}

void vv_gen_arms(Generator *g, GenArmEnd *end, void *context) {
    static const uint32_t counts[] = {1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3, MOST_BRIDGES};
    Tree tree = {.end = end, .context = context, .reloads = g->like_pypy && !vv_chance(g, 4)};
    tree.joint = vv_chance(g, 3) ? NULL : vv_gen_array(g);
    tree.place = own_choices(g);
    tree.is_always_stored = !vv_chance(g, 3);
    tree.rest = own_choices(g);
    tree.rest_count = vv_chance(g, 5);
    // A bridge loads again only what the label has.
    for (uint32_t k = 0; tree.reloads && k < g->array_count; k++)
        vv_gen_array(g);
    add_arms(g, &tree, VV_CHOOSE(g, counts), false);
}
