// What the back end does only with AVX-512: masks in registers, fused instructions and permutes.
#include "support/backend.h"
#include "support/passes.h"
#include "tests/support/seeds.h"
#include "tests/support/shell.h"

#include "x86/x86.h"

#include <cmocka.h>

#include <stdlib.h>

static VvProgram program;
static VvArena arena;

static OpMaker start_program(VvRandom *random) {
    vv_arena_release(&arena);
    program = (VvProgram){0};
    OpMaker m = {vv_build_trace(&arena, NULL), random, UINT32_MAX};
    vv_add_trace(&arena, &program, m.b.trace);
    vv_add_input(m.b, VV_INT);
    vv_add_input(m.b, VV_INT);
    return m;
}

static void leave_with(const OpMaker *m, VvRef result) {
    vv_add_jump(m->b, (VvEdge){.leaves = true, .arg_count = 1, .args = &result});
    check_machine_code(&arena, &program, m->random, 4, edge_word(m->random));
}

static VvRef add(const OpMaker *m, VvOpcode opcode, VvType type, VvRef x, VvRef y) {
    return vv_add_typed(m->b, opcode, type, x, y, VV_NONE);
}

static VvRef splat(const OpMaker *m, VvType type, int64_t lane) {
    return add(m, VV_VEC_EXPAND_I, type, vv_add_int(m->b, lane), VV_NONE);
}

// Mostly a power of two of lanes.
static VvType some_shape(VvRandom *random) {
    uint32_t size = 1U << vv_random_below(random, 4);
    uint32_t lanes = VV_MAX_VECTOR_BYTES / size >> vv_random_below(random, 4);
    return vv_one_in(random, 5) ? random_vector_type(random) : vv_vector_type(VV_KIND_INT, size, lanes);
}

// The value, or a few of its bits in the ways that a test or a select of them has.
static VvRef some_bits_of(const OpMaker *m, VvType type, VvRef value) {
    VvRef count = vv_add_int(
        m->b, vv_one_in(m->random, 4) ? 1 : 8U * type.lane_bytes - 1 - vv_random_below(m->random, 2));
    VvRef low = add(m, VV_VEC_INT_AND, type, value, splat(m, type, vv_one_in(m->random, 3) ? 0x41 : 1));
    switch (vv_random_below(m->random, 5)) {
    case 0: return low;
    case 1: return add(m, VV_VEC_INT_SUB, type, splat(m, type, 0), low);
    case 2: return add(m, VV_VEC_INT_LSHIFT, type, value, count);
    case 3: return add(m, VV_VEC_UINT_RSHIFT, type, value, count);
    default: return value;
    }
}

static VvRef some_test(const OpMaker *m, VvType type) {
    static const VvOpcode tests[] = {VV_VEC_INT_EQ,   VV_VEC_INT_NE,   VV_VEC_INT_GT,   VV_VEC_UINT_GT,
                                     VV_VEC_FLOAT_EQ, VV_VEC_FLOAT_NE, VV_VEC_FLOAT_LT, VV_VEC_FLOAT_LE};
    if (vv_one_in(m->random, 8))
        return add(m, VV_VEC_MASK_OF_BITS, type, some_value(m, VV_INT), VV_NONE);
    VvRef sides[] = {some_value(m, type), some_value(m, type)};
    if (vv_one_in(m->random, 3)) {
        uint32_t zero = vv_random_below(m->random, 2);
        sides[zero] = splat(m, type, 0);
        sides[!zero] = some_bits_of(m, type, sides[!zero]);
    }
    return add(m, tests[vv_random_below(m->random, type.lane_bytes < 4 ? 4 : 8)], type, sides[0], sides[1]);
}

static VvRef some_mask(const OpMaker *m, VvType type, uint32_t depth);

// A run of the lanes of one or two masks.
static VvRef moved_mask(const OpMaker *m, VvType type, uint32_t depth) {
    uint32_t most = VV_MAX_VECTOR_BYTES / type.lane_bytes;
    VvType from = type;
    from.lanes = (uint8_t)(vv_one_in(m->random, 2) ? (type.lanes + 1U) / 2 : VV_MIN(2U * type.lanes, most));
    uint32_t first = vv_random_below(m->random, 2U * from.lanes - type.lanes + 1);
    int8_t *lanes = VV_NEW(&arena, int8_t, type.lanes);
    for (uint32_t k = 0; k < type.lanes; k++)
        lanes[k] = (int8_t)(first + k);
    VvRef both[] = {some_mask(m, from, depth), some_mask(m, from, depth)};
    return vv_append(m->b, (VvOp){VV_VEC_SHUFFLE, type, 2, .args = both, .lanes = lanes});
}

static VvRef resized_mask(const OpMaker *m, VvType type, uint32_t depth) {
    VvType from = type;
    from.lane_bytes = (uint8_t)(1U << vv_random_below(m->random, 4));
    from = vv_type_bytes(from) > VV_MAX_VECTOR_BYTES ? type : from;
    VvRef mask = some_mask(m, from, depth);
    return vv_append(m->b, (VvOp){VV_VEC_INT_SIGNEXT, type, 1, .args = &mask, .imm = {type.lane_bytes}});
}

static VvRef some_mask(const OpMaker *m, VvType type, uint32_t depth) {
    static const VvOpcode logic[] = {VV_VEC_INT_AND, VV_VEC_INT_OR, VV_VEC_INT_XOR};
    uint32_t choice = depth == 0 ? 0 : vv_random_below(m->random, 7);
    switch (choice) {
    case 0: return some_test(m, type);
    case 1: return moved_mask(m, type, depth - 1);
    case 2: return resized_mask(m, type, depth - 1);
    case 3: return add(m, VV_VEC_INT_XOR, type, some_mask(m, type, depth - 1), splat(m, type, -1));
    default: break;
    }
    VvRef first = some_mask(m, type, depth - 1);
    return add(m, logic[choice - 4], type, first, some_mask(m, type, depth - 1));
}

// A result of any lanewise operation that takes such lanes.
static VvRef some_result(const OpMaker *m, VvType type) {
    for (;;) {
        VvOpcode opcode = (VvOpcode)vv_random_below(m->random, VV_OPCODE_COUNT);
        VvRef ref = vv_op_class(opcode) == VV_CLASS_LANEWISE ? add_random_op(m, opcode, type) : VV_NONE;
        if (ref != VV_NONE)
            return ref;
    }
}

static VvRef use_of_mask(const OpMaker *m, VvType type, VvRef mask) {
    VvRef arms[] = {some_result(m, type), vv_one_in(m->random, 4) ? splat(m, type, 0) : some_value(m, type)};
    uint32_t first = vv_random_below(m->random, 2);
    VvOpcode sum = vv_one_in(m->random, 2) ? VV_VEC_INT_ADD : VV_VEC_INT_SUB;
    switch (vv_random_below(m->random, 7)) {
    case 0: return mask;
    case 1: return add(m, VV_VEC_MASK_BITS, VV_INT, mask, VV_NONE);
    case 2: return add(m, sum, type, arms[0], mask);
    case 3: return add(m, sum, type, arms[0], add(m, VV_VEC_INT_AND, type, arms[1], mask));
    case 4:
        vv_add_guard(m->b, first ? VV_VEC_GUARD_TRUE : VV_VEC_GUARD_FALSE, mask,
                     (VvEdge){.leaves = true, .target = 1});
        return arms[0];
    default: return vv_add_typed(m->b, VV_VEC_SELECT, type, mask, arms[first], arms[!first]);
    }
}

static void masks_of_any_origin_serve_any_use(void **state) {
    (void)state;
    VvRandom random = seeded();
    for (uint32_t round = 0; round < rounds(2500); round++) {
        OpMaker m = start_program(&random);
        VvType type = some_shape(&random);
        leave_with(&m, use_of_mask(&m, type, some_mask(&m, type, vv_random_below(&random, 4))));
    }
    skip_without_avx512();
}

// All are made before any is used, so that some are spilled.
static void more_masks_than_registers(void **state) {
    (void)state;
    VvRandom random = seeded();
    for (uint32_t round = 0; round < rounds(50); round++) {
        OpMaker m = start_program(&random);
        VvType type = some_shape(&random);
        VvRef masks[12];
        for (uint32_t k = 0; k < VV_COUNT(masks); k++)
            masks[k] = some_test(&m, type);
        VvRef sum = splat(&m, type, 0);
        for (uint32_t k = 0; k < VV_COUNT(masks); k++)
            sum = add(&m, VV_VEC_INT_SUB, type, add(&m, VV_VEC_INT_ADD, type, sum, sum), masks[k]);
        leave_with(&m, sum);
    }
    skip_without_avx512();
}

static VvRef some_logic(const OpMaker *m, VvType type, uint32_t depth) {
    static const VvOpcode logic[] = {VV_VEC_INT_AND, VV_VEC_INT_OR, VV_VEC_INT_XOR};
    if (depth == 0 || vv_one_in(m->random, 5))
        return vv_one_in(m->random, 5) ? splat(m, type, -1) : some_value(m, type);
    VvRef first = some_logic(m, type, depth - 1);
    return add(m, VV_PICK(m->random, logic), type, first, some_logic(m, type, depth - 1));
}

static void chains_of_bitwise_operations(void **state) {
    (void)state;
    VvRandom random = seeded();
    for (uint32_t round = 0; round < rounds(600); round++) {
        OpMaker m = start_program(&random);
        VvType type = some_shape(&random);
        for (int k = 0; k < 3; k++)
            vv_add_input(m.b, type);
        leave_with(&m, some_logic(&m, type, 3));
    }
    skip_without_avx512();
}

static void pairs_of_shifts(void **state) {
    (void)state;
    static const VvOpcode joins[] = {VV_VEC_INT_OR, VV_VEC_INT_XOR, VV_VEC_INT_ADD};
    VvRandom random = seeded();
    for (uint32_t round = 0; round < rounds(300); round++) {
        OpMaker m = start_program(&random);
        VvType type = some_shape(&random);
        VvRef in[] = {vv_add_input(m.b, type), vv_add_input(m.b, type)};
        uint32_t bits = 8U * type.lane_bytes;
        uint32_t left = vv_one_in(&random, 4) ? 1 : vv_random_below(&random, bits);
        VvRef high = add(&m, VV_VEC_INT_LSHIFT, type, in[0], vv_add_int(m.b, left));
        VvRef low = add(&m, vv_one_in(&random, 8) ? VV_VEC_INT_RSHIFT : VV_VEC_UINT_RSHIFT, type,
                        in[vv_one_in(&random, 8)], vv_add_int(m.b, bits - left - vv_one_in(&random, 8)));
        leave_with(&m,
                   add(&m, VV_PICK(&random, joins), type, round % 2 ? high : low, round % 2 ? low : high));
    }
    skip_without_avx512();
}

// Lanes move in groups, by a stride: windows, halves, truncations, broadcasts, reversals and their
// neighbours.
static void regular_shuffles(void **state) {
    (void)state;
    VvRandom random = seeded();
    for (uint32_t round = 0; round < rounds(2000); round++) {
        OpMaker m = start_program(&random);
        VvType from = some_shape(&random);
        VvType type = from;
        type.lanes = (uint8_t)(VV_MAX_VECTOR_BYTES / type.lane_bytes >> vv_random_below(&random, 3));
        uint32_t group = 1U << vv_random_below(&random, 6);
        uint32_t stride = group * (vv_random_below(&random, 6) - 1);
        uint32_t start = vv_one_in(&random, 2) ? 0 : vv_random_below(&random, 16) * group;
        uint32_t period = (1 + vv_random_below(&random, 2)) * from.lanes;
        bool wraps = !vv_one_in(&random, 4);
        int8_t lanes[VV_MAX_VECTOR_BYTES];
        for (uint32_t k = 0; k < type.lanes; k++) {
            uint32_t lane = start + k / group * stride + k % group;
            lanes[k] = (int8_t)(wraps || lane < period ? (int)(lane % period) : VV_ZERO_LANE);
        }
        VvRef both[] = {some_value(&m, from), some_value(&m, from)};
        leave_with(&m, vv_append(m.b, (VvOp){VV_VEC_SHUFFLE, type, 2, .args = both, .lanes = lanes}));
    }
    skip_without_avx512();
}

static const char *disassembly(const char *body, VvIsa isa) {
    const char *text = vv_arena_printf(
        &arena, "trace 0:\n[i0, i1, v2[16xi32], v3[16xi32], v4[16xi32]]\n%s\njump(v9) -> exit 0\n", body);
    VvCode code = vv_x86_emit(&arena, parsed(&arena, text), isa);
    char *printed = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&printed, &size);
    vv_x86_print(&code, out);
    assert_int_equal(fclose(out), 0);
    const char *kept = vv_arena_printf(&arena, "%s", printed);
    free(printed);
    return kept;
}

static void several_operations_are_one_instruction(void **state) {
    (void)state;
    static const struct {
        const char *body;
        const char *has;
        const char *lacks;
    } cases[] = {
        {"v5 = vec_int_gt(v3, v2)\nv6 = vec_int_add(v2, v4)\nv9 = vec_select(v5, v6, v2)", "vpaddd zmm0 {k1}",
         "blend"},
        {"v5 = vec_int_gt(v3, v2)\nv6 = vec_int_add(v2, v4)\nv9 = vec_select(v5, v2, v6)", "vpaddd zmm0 {k1}",
         "knot"},
        {"v5 = vec_uint_gt(v3, v4)\nv9 = vec_int_sub(v2, v5)", "vpsubd zmm0 {k1}", "vpmovm2"},
        {"v5 = vec_int_gt(v3, v2)\nv6 = vec_int_gt(v2, v4)\nv7 = vec_int_and(v5, v6)\nv9 = vec_select(v7, "
         "v3, v4)",
         "k1 {k1}", "kand"},
        {"v5 = vec_int_xor(v3, v4)\nv6 = vec_int_and(v5, v2)\nv9 = vec_int_xor(v6, v4)", "vpternlogd",
         "vpxor"},
        {"v5 = vec_int_lshift(v2, 5)\nv6 = vec_uint_rshift(v2, 27)\nv9 = vec_int_or(v5, v6)", "vprold",
         "vpslld"},
        {"v5[16xi32] = vec_mask_of_bits(i1)\nv9[16xi32] = vec_masked_load(i0, i1, v5, 4, 0, descr=<ArrayS "
         "4>)",
         "{k1} {z}", "vpmovm2"},
        {"v5[16xi32] = vec_expand_i(7)\nv9 = vec_int_mul(v2, v5)", "{1to16}", "vpbroadcast"},
    };
    for (size_t k = 0; k < VV_COUNT(cases); k++) {
        const char *code = disassembly(cases[k].body, VV_ISA_AVX512);
        shell_expect_part(code, cases[k].has);
        assert_null(strstr(code, cases[k].lacks));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(masks_of_any_origin_serve_any_use),
        cmocka_unit_test(more_masks_than_registers),
        cmocka_unit_test(chains_of_bitwise_operations),
        cmocka_unit_test(pairs_of_shifts),
        cmocka_unit_test(regular_shuffles),
        cmocka_unit_test(several_operations_are_one_instruction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
