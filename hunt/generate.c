// Loops are small on purpose. One that has several faults shows only the first, and takes long to reduce.
// In each list of choices, a member that is repeated is the more likely.
#include "hunt/generate.h"

enum { A, B, C }; // a and b are mostly read, and c is mostly written

typedef struct Maker {
    VvRandom *random;
    VvPyLoop loop;
    bool has_odd_indexes;
} Maker;

static void add_term(VvPyExpression *expression, VvPyTermKind kind, int32_t which, VvPyIndex index) {
    expression->terms[expression->count++] = (VvPyTerm){kind, which, index};
}

static void add_operator(VvPyExpression *expression, VvPyOperator which) {
    add_term(expression, VV_PY_OPERATION, (int32_t)which, 0);
}

static void add_variable(VvPyExpression *expression, VvPyVariable variable) {
    add_term(expression, VV_PY_VARIABLE, (int32_t)variable, 0);
}

static void add_item(Maker *m, VvPyExpression *expression, int32_t array) {
    static const VvPyIndex indexes[] = {
        VV_PY_AT_I,        VV_PY_AT_I,    VV_PY_AT_I,    VV_PY_AT_I,
        VV_PY_AT_NEXT,     VV_PY_AT_NEXT, VV_PY_AT_NEXT, VV_PY_AT_NEXT_BUT_ONE,
        VV_PY_AT_PREVIOUS, VV_PY_AT_EVEN, VV_PY_AT_ODD,  VV_PY_AT_MIRROR,
        VV_PY_AT_FIRST};
    add_term(expression, VV_PY_ITEM, array, m->has_odd_indexes ? VV_PICK(m->random, indexes) : VV_PY_AT_I);
}

static void add_small_constant(Maker *m, VvPyExpression *expression) {
    static const int32_t constants[] = {1, 1, 2, 3, 7, 20, 100};
    add_term(expression, VV_PY_CONSTANT, VV_PICK(m->random, constants), 0);
}

// Whatever goes with an item of `a`.
static void add_second_operand(Maker *m, VvPyExpression *expression) {
    static const int32_t arrays[] = {B, B, B, B, A, C};
    uint32_t choice = vv_random_below(m->random, 20);
    if (choice < 11)
        add_item(m, expression, VV_PICK(m->random, arrays));
    else if (choice < 16)
        add_small_constant(m, expression);
    else
        add_variable(expression, choice < 19 ? VV_PY_K : VV_PY_I);
}

static VvPyOperator some_operator(Maker *m) {
    static const VvPyOperator on_floats[] = {VV_PY_ADD,      VV_PY_ADD,      VV_PY_ADD,      VV_PY_ADD,
                                             VV_PY_SUBTRACT, VV_PY_SUBTRACT, VV_PY_MULTIPLY, VV_PY_MULTIPLY,
                                             VV_PY_DIVIDE,   VV_PY_DIVIDE,   VV_PY_NEGATE,   VV_PY_ABS,
                                             VV_PY_EQUAL};
    static const VvPyOperator on_ints[] = {VV_PY_ADD,      VV_PY_ADD,          VV_PY_ADD,     VV_PY_SUBTRACT,
                                           VV_PY_SUBTRACT, VV_PY_MULTIPLY,     VV_PY_AND,     VV_PY_OR,
                                           VV_PY_XOR,      VV_PY_WRAPPING_ADD, VV_PY_UNEQUAL, VV_PY_NEGATE,
                                           VV_PY_DOUBLE,   VV_PY_HALVE};
    return vv_py_type_of(&m->loop, A)->is_float ? VV_PICK(m->random, on_floats) : VV_PICK(m->random, on_ints);
}

// An item of `a`, under that many operators.
static void add_formula(Maker *m, VvPyExpression *expression, uint32_t operators) {
    if (operators == 0) {
        add_item(m, expression, A);
        return;
    }
    VvPyOperator which = some_operator(m);
    add_operator(expression, which);
    bool is_binary = vv_py_operators[which].between;
    bool is_turned = is_binary && vv_one_in(m->random, 4);
    if (is_turned)
        add_second_operand(m, expression);
    add_formula(m, expression, operators - 1);
    if (is_binary && !is_turned)
        add_second_operand(m, expression);
}

static void add_value(Maker *m, VvPyExpression *expression) {
    static const uint32_t operators[] = {0, 0, 0, 1, 1, 1, 1, 2};
    add_formula(m, expression, VV_PICK(m->random, operators));
}

// No ordinary item meets it.
static void add_rare_condition(Maker *m, VvPyExpression *expression) {
    static const VvPyOperator tests[] = {VV_PY_EQUAL,   VV_PY_EQUAL, VV_PY_EQUAL, VV_PY_NOT,
                                         VV_PY_UNEQUAL, VV_PY_BELOW, VV_PY_ABOVE};
    static const int32_t unusual[] = {0, 0, -1, 100, 256, 65537};
    VvPyOperator test = VV_PICK(m->random, tests);
    add_operator(expression, test);
    add_formula(m, expression, test == VV_PY_EQUAL && vv_one_in(m->random, 3));
    if (test == VV_PY_UNEQUAL) {
        m->loop.has_equal_arrays = true;
        add_term(expression, VV_PY_ITEM, B, expression->terms[1].index);
    } else if (test == VV_PY_EQUAL && vv_one_in(m->random, 3)) {
        add_second_operand(m, expression);
    } else if (test != VV_PY_NOT) {
        int32_t limit = test == VV_PY_ABOVE ? 100 : 0;
        add_term(expression, VV_PY_CONSTANT, test == VV_PY_EQUAL ? VV_PICK(m->random, unusual) : limit, 0);
    }
}

static VvPyExpression *new_statement(Maker *m) {
    return m->loop.statements[m->loop.count++].parts;
}

// Statements.

static void add_store(Maker *m) {
    VvPyExpression *parts = new_statement(m);
    add_value(m, &parts[VV_PY_VALUE]);
    add_item(m, &parts[VV_PY_TARGET], vv_one_in(m->random, 6) ? A : C);
}

// The items move up or down, within one array or into another.
static void add_shift(Maker *m) {
    static const VvPyIndex distances[] = {VV_PY_AT_NEXT, VV_PY_AT_NEXT, VV_PY_AT_NEXT_BUT_ONE};
    VvPyIndex shifted = VV_PICK(m->random, distances);
    bool moves_up = vv_one_in(m->random, 2);
    VvPyExpression *parts = new_statement(m);
    add_term(&parts[VV_PY_VALUE], VV_PY_ITEM, A, moves_up ? VV_PY_AT_I : shifted);
    add_term(&parts[VV_PY_TARGET], VV_PY_ITEM, vv_one_in(m->random, 3) ? A : C,
             moves_up ? shifted : VV_PY_AT_I);
}

// Two neighbours in one array.
static void add_stencil(Maker *m) {
    static const VvPyIndex pairs[][2] = {{VV_PY_AT_I, VV_PY_AT_NEXT},
                                         {VV_PY_AT_PREVIOUS, VV_PY_AT_I},
                                         {VV_PY_AT_I, VV_PY_AT_NEXT_BUT_ONE},
                                         {VV_PY_AT_EVEN, VV_PY_AT_ODD}};
    const VvPyIndex *pair = VV_PICK(m->random, pairs);
    VvPyExpression *parts = new_statement(m);
    add_operator(&parts[VV_PY_VALUE], VV_PY_ADD);
    add_term(&parts[VV_PY_VALUE], VV_PY_ITEM, A, pair[0]);
    add_term(&parts[VV_PY_VALUE], VV_PY_ITEM, A, pair[1]);
    add_item(m, &parts[VV_PY_TARGET], C);
}

static void add_fill(Maker *m) {
    VvPyExpression *parts = new_statement(m);
    add_second_operand(m, &parts[VV_PY_VALUE]);
    add_item(m, &parts[VV_PY_TARGET], (int32_t)vv_random_below(m->random, VV_PY_ARRAYS));
}

// It holds for some ordinary items, so that PyPy compiles a bridge.
static void add_conditional_store(Maker *m) {
    static const VvPyOperator tests[] = {VV_PY_EQUAL, VV_PY_UNEQUAL, VV_PY_ABOVE};
    add_store(m);
    VvPyExpression *condition = &m->loop.statements[m->loop.count - 1].parts[VV_PY_CONDITION];
    add_operator(condition, VV_PICK(m->random, tests));
    add_item(m, condition, A);
    add_term(condition, VV_PY_CONSTANT, (int32_t)vv_ordinary_item(&m->loop, A, 3), 0);
}

static void add_exit(Maker *m) {
    VvPyExpression *parts = new_statement(m);
    add_rare_condition(m, &parts[VV_PY_CONDITION]);
    if (vv_one_in(m->random, 4))
        add_item(m, &parts[VV_PY_VALUE], A);
    else
        add_variable(&parts[VV_PY_VALUE], VV_PY_I);
}

// No product, which would soon be a long integer.
static void add_reduction(Maker *m) {
    static const VvPyOperator on_floats[] = {VV_PY_ADD, VV_PY_ADD, VV_PY_SUBTRACT};
    static const VvPyOperator on_ints[] = {VV_PY_ADD, VV_PY_WRAPPING_ADD, VV_PY_WRAPPING_ADD, VV_PY_XOR};
    bool is_float = vv_py_type_of(&m->loop, A)->is_float;
    VvPyExpression *parts = new_statement(m);
    add_operator(&parts[VV_PY_VALUE], is_float ? VV_PICK(m->random, on_floats) : VV_PICK(m->random, on_ints));
    add_variable(&parts[VV_PY_VALUE], VV_PY_S);
    add_value(m, &parts[VV_PY_VALUE]);
    add_variable(&parts[VV_PY_TARGET], VV_PY_S);
}

static void add_keeping(Maker *m, VvPyVariable variable) {
    VvPyExpression *parts = new_statement(m);
    add_formula(m, &parts[VV_PY_VALUE], vv_one_in(m->random, 4));
    add_variable(&parts[VV_PY_TARGET], variable);
}

static void add_local(Maker *m) {
    add_keeping(m, VV_PY_T);
}

static void add_last_value(Maker *m) {
    add_keeping(m, VV_PY_S);
}

static void add_store_of(Maker *m, VvPyVariable variable) {
    VvPyExpression *parts = new_statement(m);
    bool is_alone = !vv_one_in(m->random, 3);
    if (!is_alone)
        add_operator(&parts[VV_PY_VALUE], vv_one_in(m->random, 2) ? VV_PY_ADD : VV_PY_SUBTRACT);
    add_variable(&parts[VV_PY_VALUE], variable);
    if (!is_alone)
        add_item(m, &parts[VV_PY_VALUE], B);
    add_item(m, &parts[VV_PY_TARGET], C);
}

static void add_store_of_local(Maker *m) {
    add_store_of(m, VV_PY_T);
}

static void add_store_of_sum(Maker *m) {
    add_store_of(m, VV_PY_S);
}

static void add_overwrite(Maker *m) {
    VvPyExpression *parts = new_statement(m);
    add_item(m, &parts[VV_PY_VALUE], vv_one_in(m->random, 2) ? B : C);
    add_item(m, &parts[VV_PY_TARGET], A);
}

typedef struct Shape {
    uint32_t weight;
    void (*statements[VV_PY_STATEMENTS])(Maker *m);
} Shape;

static const Shape SHAPES[] = {
    {14, {add_store}},
    {6, {add_shift}},
    {3, {add_stencil}},
    {3, {add_store, add_store}},
    {2, {add_store, add_fill}},
    {1, {add_fill}},
    {1, {add_conditional_store}},
    {1, {add_exit}},
    {2, {add_exit, add_store}},
    {2, {add_store, add_exit}},
    {1, {add_exit, add_reduction}},
    {2, {add_reduction}},
    {1, {add_store, add_reduction}},
    {1, {add_reduction, add_store_of_sum}},
    {1, {add_last_value, add_store}},
    {1, {add_store_of_local, add_local}},
    {2, {add_local, add_overwrite, add_store_of_local}},
};

static const Shape *some_shape(VvRandom *random) {
    uint32_t total = 0;
    for (uint32_t k = 0; k < VV_COUNT(SHAPES); k++)
        total += SHAPES[k].weight;
    const Shape *shape = SHAPES;
    for (uint32_t left = vv_random_below(random, total); left >= shape->weight; shape++)
        left -= shape->weight;
    return shape;
}

// PyPy vectorizes 8-byte items most readily, and it seldom takes a loop that mixes sizes.
static void choose_types(Maker *m) {
    static const VvPyType wide[] = {VV_PY_DOUBLES,    VV_PY_DOUBLES,    VV_PY_DOUBLES, VV_PY_INT64S,
                                    VV_PY_FLOAT_LIST, VV_PY_FLOAT_LIST, VV_PY_INT_LIST};
    VvPyType type = vv_one_in(m->random, 2) ? VV_PICK(m->random, wide)
                                            : (VvPyType)vv_random_below(m->random, VV_PY_TYPE_COUNT);
    for (uint32_t array = 0; array < VV_PY_ARRAYS; array++)
        m->loop.types[array] = type;
    if (vv_one_in(m->random, 5))
        m->loop.types[vv_one_in(m->random, 3) ? B : C] =
            vv_one_in(m->random, 2) ? VV_PICK(m->random, wide)
                                    : (VvPyType)vv_random_below(m->random, VV_PY_TYPE_COUNT);
}

VvPyLoop vv_generate_py_loop(VvRandom *random) {
    Maker m = {.random = random, .has_odd_indexes = vv_one_in(random, 2)};
    if (vv_one_in(random, 3))
        m.loop.head = (VvPyHead)vv_random_below(random, VV_PY_HEAD_COUNT);
    choose_types(&m);
    const Shape *shape = some_shape(random);
    for (uint32_t k = 0; k < VV_PY_STATEMENTS && shape->statements[k]; k++)
        shape->statements[k](&m);
    return m.loop;
}
