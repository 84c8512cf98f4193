// The back end against the interpreter. VECVERIFY_SEED and VECVERIFY_ROUNDS give other and longer runs.
#include "support/backend.h"
#include "tests/support/seeds.h"
#include "tests/support/shell.h"

#include <cmocka.h>

// The second input of every trace counts down to the end of the run.
enum { FUEL_INPUT = 1 };

// The program under test, and its memory.
static VvProgram program;
static VvArena arena;

static OpMaker start_trace(VvRandom *random) {
    OpMaker m = {vv_build_trace(&arena, NULL), random, UINT32_MAX};
    vv_add_trace(&arena, &program, m.b.trace);
    vv_add_input(m.b, VV_INT);
    vv_add_input(m.b, VV_INT);
    return m;
}

// Drops the last program, and starts the first trace of another.
static OpMaker start_program(VvRandom *random) {
    vv_arena_release(&arena);
    program = (VvProgram){0};
    return start_trace(random);
}

// Leaves with each value that is not a constant, or with one in `odds` of them.
static VvEdge exit_with_values(const OpMaker *m, uint32_t number, VvRef end, uint32_t odds) {
    VvEdge edge = {.leaves = true, .target = number, .args = VV_NEW(m->b.arena, VvRef, end)};
    for (VvRef ref = 0; ref < end; ref++) {
        const VvOp *op = vv_op(m->b.trace, ref);
        if (vv_one_in(m->random, op->opcode == VV_CONST ? 16 * odds : odds))
            edge.args[edge.arg_count++] = op->type.kind == VV_KIND_VOID ? VV_NONE : ref;
    }
    return edge;
}

static bool check_op(VvRandom *random, VvOpcode opcode, VvType shape) {
    OpMaker m = start_program(random);
    for (int k = 0; k < 2; k++) {
        vv_add_input(m.b, VV_INT);
        vv_add_input(m.b, VV_FLOAT);
        vv_add_input(m.b, shape);
    }
    bool is_guard = vv_op_class(opcode) == VV_CLASS_GUARD;
    VvRef results[6];
    uint32_t count = 0;
    for (uint32_t k = 0; k < (is_guard ? 1 : VV_COUNT(results)); k++) {
        VvRef ref = add_random_op(&m, opcode, shape);
        if (ref == VV_NONE)
            continue;
        if (is_guard)
            vv_op(m.b.trace, ref)->edge = vv_new_edge(&arena, exit_with_values(&m, 1, ref, 2));
        results[count++] = vv_op(m.b.trace, ref)->type.kind == VV_KIND_VOID ? VV_NONE : ref;
    }
    vv_add_jump(m.b, (VvEdge){.leaves = true, .arg_count = count, .args = results});
    if (count)
        check_machine_code(&arena, &program, random, 6, edge_word(random));
    return count != 0;
}

static void every_operation_at_every_shape(void **state) {
    (void)state;
    VvRandom random = seeded();
    for (VvOpcode opcode = 0; opcode < (VvOpcode)VV_OPCODE_COUNT; opcode++) {
        uint32_t sizes_checked = 0;
        for (uint32_t size = 1; size <= 8 && vv_can_generate(opcode); size *= 2)
            for (uint32_t k = 0, most = VV_MAX_VECTOR_BYTES / size;
                 k < rounds(vv_op_is_vector(opcode) ? VV_MAX(most, 32) : 32); k++)
                if (check_op(&random, opcode, vv_vector_type(VV_KIND_INT, size, 1 + k % most)))
                    sizes_checked |= size;
        if (vv_can_generate(opcode))
            assert_int_equal(sizes_checked, vv_op_is_vector(opcode) ? vv_op_table[opcode].lane_sizes : 15);
    }
    skip_without_avx512();
}

static void shuffles(void **state) {
    (void)state;
    VvRandom random = seeded();
    for (uint32_t k = 0; k < rounds(1500); k++)
        assert_true(check_op(&random, VV_VEC_SHUFFLE, random_vector_type(&random)));
    skip_without_avx512();
}

static void check_vector_guard(VvRandom *random, VvType shape, VvOpcode guard, uint32_t changed_lane) {
    static const VvOpcode tests[2][3] = {{VV_VEC_INT_NE, VV_VEC_INT_XOR, VV_VEC_INT_GT},
                                         {VV_VEC_INT_EQ, VV_VEC_INT_OR, VV_VEC_FLOAT_EQ}};
    OpMaker m = start_program(random);
    // Cut from whole registers, so that the bytes beyond the shape differ.
    VvType whole = vv_vector_type(VV_KIND_INT, shape.lane_bytes, VV_MAX_VECTOR_BYTES / shape.lane_bytes);
    VvRef junk = vv_add_input(m.b, whole);
    VvRef kept = vv_add_input(m.b, whole);
    VvOp pack = {.opcode = VV_VEC_PACK_I, .type = whole, .arg_count = 2, .args = (VvRef[]){junk, kept}};
    pack.imm[1] = shape.lanes;
    VvRef mixed = vv_append(m.b, pack);
    pack = (VvOp){VV_VEC_PACK_I, whole, 2, .args = (VvRef[]){mixed, FUEL_INPUT}, .imm = {changed_lane, 1}};
    VvRef sides[] = {kept, changed_lane < whole.lanes ? vv_append(m.b, pack) : mixed};
    for (int k = 0; k < 2; k++)
        sides[k] =
            vv_append(m.b, (VvOp){VV_VEC_UNPACK_I, shape, 1, .args = &sides[k], .imm = {0, shape.lanes}});
    VvOpcode test = tests[guard == VV_VEC_GUARD_TRUE][vv_random_below(random, shape.lane_bytes < 4 ? 2 : 3)];
    vv_add_guard(m.b, guard, vv_add2(m.b, test, sides[0], sides[1]), (VvEdge){.leaves = true, .target = 1});
    vv_add_jump(m.b, (VvEdge){.leaves = true});
    check_machine_code(&arena, &program, random, 3, edge_word(random));
}

static void vector_guards_see_each_lane_and_no_junk(void **state) {
    (void)state;
    VvRandom random = seeded();
    for (uint32_t size = 1; size <= 8; size *= 2)
        for (uint32_t lanes = 1; lanes <= VV_MAX_VECTOR_BYTES / size; lanes++)
            // Of many lanes, only the last ones are changed, but for a few shapes.
            for (uint32_t k = lanes > 32 && lanes % 16 != 0 ? 4 * (lanes - 3) : 0; k < 4 * (lanes + 1); k++)
                check_vector_guard(&random, vv_vector_type(VV_KIND_INT, size, lanes),
                                   k % 2 ? VV_VEC_GUARD_TRUE : VV_VEC_GUARD_FALSE, k / 4);
    skip_without_avx512();
}

// A mask of the negative lanes, or of the others. At most one lane is negative.
static VvRef sign_test(const OpMaker *m, VvRef input, bool wants_negative) {
    VvBuilder b = m->b;
    VvType shape = vv_op(b.trace, input)->type;
    VvRef positive = vv_add2(b, VV_VEC_UINT_RSHIFT, input, vv_add_int(b, 1));
    VvOp pack = {VV_VEC_PACK_I, shape, 2, .args = (VvRef[]){positive, some_value(m, VV_INT)},
                 .imm = {vv_random_below(m->random, shape.lanes), 1}};
    VvRef value = vv_append(b, pack);
    VvRef zero = vv_add_typed(b, VV_VEC_I, shape, VV_NONE, VV_NONE, VV_NONE);
    VvRef top = vv_add_int(b, 8 * shape.lane_bytes - 1 - vv_one_in(m->random, 8));
    if (wants_negative && !vv_one_in(m->random, 3))
        return vv_one_in(m->random, 2) ? vv_add2(b, VV_VEC_INT_GT, zero, value)
                                       : vv_add2(b, VV_VEC_INT_RSHIFT, value, top);
    return vv_add2(b, wants_negative ? VV_VEC_INT_NE : VV_VEC_INT_EQ,
                   vv_add2(b, VV_VEC_UINT_RSHIFT, value, top), zero);
}

static void guards_on_signs(void **state) {
    (void)state;
    VvRandom random = seeded();
    for (uint32_t round = 0; round < rounds(1500); round++) {
        OpMaker m = start_program(&random);
        VvType shape = random_vector_type(&random);
        VvRef in[] = {vv_add_input(m.b, shape), vv_add_input(m.b, shape)};
        bool is_negative = round % 2;
        for (int k = 0; k < 2; k++)
            in[k] = sign_test(&m, in[k], is_negative);
        VvRef both = vv_add2(m.b, is_negative ? VV_VEC_INT_OR : VV_VEC_INT_AND, in[0], in[1]);
        VvEdge exit = {.leaves = true, .target = 1, .arg_count = 1, .args = &both};
        vv_add_guard(m.b, is_negative != vv_one_in(&random, 4) ? VV_VEC_GUARD_FALSE : VV_VEC_GUARD_TRUE, both,
                     exit);
        vv_add_jump(m.b, (VvEdge){.leaves = true});
        check_machine_code(&arena, &program, &random, 4, edge_word(&random));
    }
    skip_without_avx512();
}

// Short runs of a few related operations, each on the results of the last: these are the ones that fuse.
static void neighbouring_operations(void **state) {
    (void)state;
    static const VvOpcode families[][6] = {
        {VV_INT_LT, VV_UINT_GE, VV_INT_IS_ZERO, VV_INT_IS_TRUE, VV_INT_SELECT, VV_INT_AND},
        {VV_INT_ADD, VV_INT_SUB, VV_INT_LSHIFT, VV_INT_MUL, VV_INT_SIGNEXT, VV_RAW_STORE},
        {VV_FLOAT_LT, VV_FLOAT_GT, VV_FLOAT_EQ, VV_FLOAT_SELECT, VV_FLOAT_SELECT, VV_INT_IS_ZERO},
        {VV_FLOAT_TO_SINGLE, VV_SINGLE_TO_FLOAT, VV_FLOAT_TO_BITS, VV_BITS_TO_FLOAT, VV_RAW_STORE,
         VV_VEC_EXPAND_I},
        {VV_VEC_INT_NE, VV_VEC_INT_GT, VV_VEC_INT_AND, VV_VEC_INT_XOR, VV_VEC_SELECT, VV_VEC_INT_IS_TRUE},
        {VV_VEC_LOAD_I, VV_VEC_STORE, VV_VEC_UNPACK_I, VV_VEC_INT_SIGNEXT, VV_VEC_SHUFFLE, VV_VEC_SHUFFLE},
    };
    VvRandom random = seeded();
    for (uint32_t round = 0; round < rounds(3000); round++) {
        OpMaker m = start_program(&random);
        VvType shape = random_vector_type(&random);
        m.reach = 6;
        for (int k = 0; k < 12; k++)
            add_random_op(&m, VV_PICK(&random, families[round % VV_COUNT(families)]), shape);
        vv_add_jump(m.b, exit_with_values(&m, 0, m.b.trace->ops.count, 2));
        check_machine_code(&arena, &program, &random, 2, edge_word(&random));
    }
    skip_without_avx512();
}

static void blends_of_a_sum_and_a_difference(void **state) {
    (void)state;
    VvRandom random = seeded();
    for (uint32_t round = 0; round < rounds(200); round++) {
        OpMaker m = start_program(&random);
        uint32_t size = round % 2 ? 4 : 8;
        VvType shape =
            vv_vector_type(VV_KIND_FLOAT, size, 1 + vv_random_below(&random, VV_MAX_VECTOR_BYTES / size));
        VvRef in[] = {vv_add_input(m.b, shape), vv_add_input(m.b, shape)};
        bool swaps = vv_one_in(&random, 4);
        VvRef both[] = {vv_add2(m.b, VV_VEC_FLOAT_SUB, in[0], in[1]),
                        vv_add2(m.b, VV_VEC_FLOAT_ADD, in[swaps], in[!swaps])};
        int8_t lanes[VV_MAX_VECTOR_BYTES];
        for (uint32_t k = 0; k < shape.lanes; k++)
            lanes[k] = (int8_t)(k + (k + vv_one_in(&random, 8)) % 2 * shape.lanes);
        VvRef result = vv_append(m.b, (VvOp){VV_VEC_SHUFFLE, shape, 2, .args = both, .lanes = lanes});
        vv_add_jump(m.b, (VvEdge){.leaves = true, .arg_count = 1, .args = &result});
        check_machine_code(&arena, &program, &random, 10, 0);
    }
    skip_without_avx512();
}

typedef struct ProgramMaker {
    VvType types[5]; // few, so that values of one type meet
    uint32_t exit_count;
} ProgramMaker;

// An input tends to be passed on in its own place, and otherwise changes places with others.
static VvEdge edge_to(const OpMaker *m, const ProgramMaker *p, uint32_t target, VvRef fuel) {
    const VvTrace *to = program.traces.items[target];
    VvEdge edge = {.target = target, .iterations = 1, .arg_count = to->input_count};
    edge.args = VV_NEW(m->b.arena, VvRef, to->input_count);
    edge.args[FUEL_INPUT] = fuel;
    uint32_t stay_odds = 1 + vv_random_below(m->random, 6);
    uint32_t shift = vv_one_in(m->random, 3) ? VV_COUNT(p->types) : 0;
    for (VvRef k = FUEL_INPUT + 1; k < to->input_count; k++) {
        VvRef own = k + shift < m->b.trace->input_count ? k + shift : 2 + (k - 2) % VV_COUNT(p->types);
        bool stays = own < m->b.trace->input_count && !vv_one_in(m->random, stay_odds * stay_odds);
        edge.args[k] = stays ? own : some_value(m, vv_op(to, k)->type);
    }
    return edge;
}

// The fuel doubles as a loop's index, before and after its step.
static void use_fuel_as_index(const OpMaker *m, VvRef fuel) {
    VvRef index = vv_add2(m->b, VV_INT_ADD, FUEL_INPUT, vv_add_int(m->b, vv_random_below(m->random, 4)));
    const VvDescr *descr = vv_array_descr('U', 1U << vv_random_below(m->random, 4));
    VvRef args[] = {PAGE_INPUT, index, vv_one_in(m->random, 2) ? fuel : index};
    vv_append(m->b, (VvOp){.opcode = VV_SETARRAYITEM_RAW, .arg_count = 3, .args = args, .descr = descr});
}

static void add_random_step(const OpMaker *m, ProgramMaker *p, VvRef fuel) {
    VvOpcode opcode = (VvOpcode)vv_random_below(m->random, VV_OPCODE_COUNT);
    VvType shape = VV_PICK(m->random, p->types);
    bool is_guard = vv_op_class(opcode) == VV_CLASS_GUARD;
    if (!vv_can_generate(opcode))
        use_fuel_as_index(m, fuel);
    if (!vv_can_generate(opcode) || (vv_op_is_vector(opcode) && !vv_is_vector(shape)))
        return;
    if (!is_guard) {
        add_random_op(m, opcode, shape);
        return;
    }
    VvEdge edge = vv_one_in(m->random, 6)
                      ? exit_with_values(m, p->exit_count++, m->b.trace->ops.count, 4)
                      : edge_to(m, p, vv_random_below(m->random, program.traces.count), fuel);
    VvRef guard = add_random_op(m, opcode, shape);
    vv_op(m->b.trace, guard)->edge = vv_new_edge(m->b.arena, edge);
}

static void fill_trace(OpMaker *m, ProgramMaker *p, uint32_t index, uint32_t steps) {
    VvRef fuel = vv_add2(m->b, VV_INT_SUB, FUEL_INPUT, vv_add_int(m->b, 1));
    VvEdge out_of_fuel = exit_with_values(m, p->exit_count++, m->b.trace->input_count, 1);
    vv_add_guard(m->b, VV_GUARD_TRUE, vv_add2(m->b, VV_INT_GT, FUEL_INPUT, vv_add_int(m->b, 0)), out_of_fuel);
    m->reach = vv_one_in(m->random, 2) ? UINT32_MAX : 8 + vv_random_below(m->random, 40);
    for (uint32_t k = 0; k < steps; k++)
        add_random_step(m, p, fuel);
    if (vv_one_in(m->random, 5)) {
        vv_add_jump(m->b, exit_with_values(m, p->exit_count++, m->b.trace->ops.count, 1));
        return;
    }
    uint32_t target = vv_one_in(m->random, 2) ? index : vv_random_below(m->random, program.traces.count);
    VvEdge edge = edge_to(m, p, target, fuel);
    if (vv_one_in(m->random, 2))
        vv_add_guard(m->b, VV_GUARD_TRUE, vv_add2(m->b, VV_INT_GT, fuel, vv_add_int(m->b, 1)),
                     exit_with_values(m, p->exit_count++, m->b.trace->ops.count, 2));
    vv_add_jump(m->b, edge);
}

static void check_random_program(VvRandom *random) {
    enum { MAX_TRACES = 4 };
    ProgramMaker p = {0};
    const VvType scalars[] = {VV_INT, VV_INT, VV_INT, VV_FLOAT};
    uint32_t scalar_odds = 1 + vv_random_below(random, 3);
    for (uint32_t k = 0; k < VV_COUNT(p.types); k++)
        p.types[k] = vv_one_in(random, scalar_odds) ? VV_PICK(random, scalars) : random_vector_type(random);
    OpMaker makers[MAX_TRACES];
    uint32_t trace_count = 1 + vv_random_below(random, MAX_TRACES);
    uint32_t most_inputs = 2U << vv_random_below(random, 6);
    for (uint32_t index = 0; index < trace_count; index++) {
        makers[index] = index ? start_trace(random) : start_program(random);
        for (uint32_t k = 0, count = vv_random_below(random, most_inputs); k < count; k++)
            vv_add_input(makers[index].b, p.types[k % VV_COUNT(p.types)]);
    }
    for (uint32_t index = 0; index < trace_count; index++)
        fill_trace(&makers[index], &p, index, vv_random_below(random, 4U << vv_random_below(random, 6)));
    check_machine_code(&arena, &program, random, 4, 1 + vv_random_below(random, 12));
}

static void programs_with_many_live_values(void **state) {
    (void)state;
    VvRandom random = seeded();
    for (uint32_t k = 0; k < rounds(2500); k++)
        check_random_program(&random);
    skip_without_avx512();
}

// Every value is live at the end, so the frame spans many pages.
static void a_trace_of_100000_operations(void **state) {
    (void)state;
    VvRandom random = seeded();
    OpMaker m = start_program(&random);
    m.reach = 30;
    while (m.b.trace->ops.count < 100000) {
        VvOpcode opcode = (VvOpcode)vv_random_below(&random, VV_OPCODE_COUNT);
        if (vv_can_generate(opcode) && vv_op_class(opcode) != VV_CLASS_GUARD)
            add_random_op(&m, opcode, random_vector_type(&random));
    }
    vv_add_jump(m.b, exit_with_values(&m, 0, m.b.trace->ops.count, 1));
    check_machine_code(&arena, &program, &random, 1, 0);
    skip_without_avx512();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_operation_at_every_shape),
        cmocka_unit_test(shuffles),
        cmocka_unit_test(vector_guards_see_each_lane_and_no_junk),
        cmocka_unit_test(guards_on_signs),
        cmocka_unit_test(neighbouring_operations),
        cmocka_unit_test(blends_of_a_sum_and_a_difference),
        cmocka_unit_test(programs_with_many_live_values),
        cmocka_unit_test(a_trace_of_100000_operations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
