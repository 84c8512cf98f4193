// What the back end's code must look like, beyond being right.
#include "support/passes.h"

#include "x86/x86.h"

#include <Zydis/Zydis.h>

typedef struct Counts {
    uint32_t total; // without padding
    uint32_t of[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    uint32_t branches;
    uint32_t copies; // from one register to another
    // From the target of the first backward branch to its end.
    uint32_t loop_start;
    uint32_t loop_end;
} Counts;

static VvCode code_of(VvArena *arena, const char *text, VvIsa isa) {
    return vv_x86_emit(arena, parsed(arena, text), isa);
}

static Counts count_between(VvCode code, uint32_t start, uint32_t end) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction ins;
    Counts counts = {0};
    for (uint32_t at = start; at < end; at += ins.length) {
        assert_true(
            ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code.bytes + at, end - at, &ins)));
        counts.total += ins.mnemonic != ZYDIS_MNEMONIC_NOP;
        counts.of[ins.mnemonic]++;
        counts.branches += ins.raw.imm[0].is_relative;
        counts.copies += ins.meta.category == ZYDIS_CATEGORY_DATAXFER && ins.raw.modrm.mod == 3;
        if (!counts.loop_end && ins.raw.imm[0].is_relative && ins.raw.imm[0].value.s < 0) {
            counts.loop_end = at + ins.length;
            counts.loop_start = counts.loop_end + (uint32_t)ins.raw.imm[0].value.s;
        }
    }
    return counts;
}

static Counts count_loop(VvCode code) {
    Counts all = count_between(code, 0, code.text_size);
    return count_between(code, all.loop_start, all.loop_end);
}

// The loop has at most that many instructions, no copy and one branch. Returns the counts of all the code.
static Counts expect_tight_loop(VvArena *arena, const char *text, uint32_t most) {
    VvCode code = code_of(arena, text, VV_ISA_AVX2);
    Counts loop = count_loop(code);
    assert_in_range(loop.total, 1, most);
    assert_int_equal(loop.copies, 0);
    assert_int_equal(loop.branches, 1);
    return count_between(code, 0, code.text_size);
}

static const char axpy[] = "[i0, i1, i2, i3, f4, p5, p6]\n"
                           "i7 = int_lt(i0, i1)\n"
                           "guard_true(i7) [i0, p5, p6]\n"
                           "i8 = int_add(i0, 1)\n"
                           "f9 = getarrayitem_raw_f(i2, i8, descr=<ArrayF 8>)\n"
                           "f10 = float_mul(f4, f9)\n"
                           "f11 = float_add(f10, 2.5)\n"
                           "setarrayitem_raw(i3, i0, f11, descr=<ArrayF 8>)\n"
                           "jump(i8, i1, i2, i3, f4, p5, p6)\n";

static void a_scalar_loop_is_rotated_and_has_no_moves(void **state) {
    Counts all = expect_tight_loop(*state, axpy, 6);
    assert_int_equal(all.of[ZYDIS_MNEMONIC_PUSH], 0);
    assert_int_equal(all.of[ZYDIS_MNEMONIC_VZEROUPPER], 0);
}

static void masked_stores_that_are_seldom_active_share_one_branch(void **state) {
    static const char *const tests[] = {"vec_int_eq", "vec_int_gt"};
    for (uint32_t k = 0; k < VV_COUNT(tests); k++) {
        const char *text = vv_arena_printf(*state,
                                           "[i0, i1, i2, v3[8xi32], v4[8xi32]]\n"
                                           "v5[8xi32] = vec_load_i(i1, i0, 4, 0, descr=<ArrayS 4>)\n"
                                           "v9[8xi32] = vec_expand_i(9)\n"
                                           "v6 = %s(v5, v9)\n"
                                           "v7 = %s(v9, v5)\n"
                                           "vec_masked_store(i2, i0, v6, v3, 4, 0, descr=<ArrayS 4>)\n"
                                           "vec_masked_store(i2, i0, v7, v4, 4, 32, descr=<ArrayS 4>)\n"
                                           "i8 = int_add(i0, 16)\n"
                                           "guard_true(i8) []\n"
                                           "jump(i8, i1, i2, v3, v4)\n",
                                           tests[k], tests[k]);
        Counts loop = count_loop(code_of(*state, text, VV_ISA_AVX2));
        assert_int_equal(loop.of[ZYDIS_MNEMONIC_VPMASKMOVD], 2);
        assert_int_equal(loop.branches, k == 0 ? 2 : 1);
    }
}

static void the_map_says_where_inputs_and_constants_are(void **state) {
    const VvTraceMap *map = code_of(*state, axpy, VV_ISA_AVX2).map.traces;
    assert_int_equal(map->inputs[0].parts[0].kind, VV_PLACE_GPR);
    assert_int_equal(map->inputs[0].entry_word, VV_NONE);
    assert_int_equal(map->inputs[4].parts[0].kind, VV_PLACE_VECTOR);
    assert_int_equal(map->inputs[4].entry_word, 4);
    assert_int_equal(map->inputs[6].parts[0].kind, VV_PLACE_NONE);
    assert_int_equal(map->inputs[6].entry_word, 6);
    assert_int_equal(map->constant_count, 1);
    assert_memory_equal(map->constants[0].bytes, &(double){2.5}, 8);
}

static void a_vector_loop_ends_with_one_branch(void **state) {
    const char *text = "[i0, i1, i2, v3[8xi32]]\n"
                       "v4[8xi32] = vec_load_i(i2, i0, 4, 0, descr=<ArrayS 4>)\n"
                       "v5[8xi32] = vec_int_add(v4, v3)\n"
                       "i6 = int_add(i0, 8)\n"
                       "i7 = int_lt(i6, i1)\n"
                       "guard_true(i7) [i6, v5]\n"
                       "jump(i6, i1, i2, v5)\n";
    assert_int_equal(expect_tight_loop(*state, text, 4).of[ZYDIS_MNEMONIC_VZEROUPPER], 1);
}

static void an_index_that_is_stored_early_keeps_its_register(void **state) {
    const char *text = "[i0, i1, i2, p3]\n"
                       "i4 = int_add(i0, 4)\n"
                       "setfield_gc(p3, i4, descr=<FieldS iterator.current 8>)\n"
                       "i5 = int_add(i0, 3)\n"
                       "setarrayitem_raw(i2, i0, i5, descr=<ArrayS 8>)\n"
                       "i6 = int_lt(i4, i1)\n"
                       "guard_true(i6) [i4]\n"
                       "jump(i4, i1, i2, p3)\n";
    expect_tight_loop(*state, text, 6);
}

static void an_unused_ticker_read_stays(void **state) {
    const char *text = "[i0]\n"
                       "i1 = getfield_raw_i(4096, descr=<FieldS pypysig_long_struct.c_value 0>)\n"
                       "i2 = getfield_raw_i(i0, descr=<FieldS other.c_value 0>)\n"
                       "jump(i0)\n";
    assert_int_equal(count_loop(code_of(*state, text, VV_ISA_AVX2)).total, 2); // that read, and the jump
}

static void shuffles_take_the_fewest_instructions(void **state) {
    enum { AROUND_THE_SHUFFLE = 3 }; // the guard's test and branch, and the jump's zero
    static const struct {
        VvIsa isa;
        const char *from, *to, *lanes;
        uint32_t most;
    } cases[] = {
        {VV_ISA_AVX2, "4xi32", "4xi32", "0, 1, 2, 3", 0},
        {VV_ISA_AVX2, "4xi32", "4xi32", "3, 2, 1, 0", 1},                // vpshufd
        {VV_ISA_AVX2, "8xi16", "8xi16", "2, 3, 0, 1, 6, 7, 4, 5", 1},    // vpshufd
        {VV_ISA_AVX2, "4xi32", "4xi32", "0, 5, 2, 7", 1},                // vpblendd
        {VV_ISA_AVX2, "4xi32", "4xi32", "1, 2, 3, 4", 1},                // vpalignr
        {VV_ISA_AVX2, "4xi32", "4xi32", "-1, 0, 1, 2", 1},               // vpslldq
        {VV_ISA_AVX2, "4xi32", "8xi32", "0, 1, 2, 3, 4, 5, 6, 7", 1},    // vinserti128
        {VV_ISA_AVX2, "8xi32", "4xi32", "4, 5, 6, 7", 1},                // vextracti128
        {VV_ISA_AVX2, "8xi32", "8xi32", "0, 0, 0, 0, 0, 0, 0, 0", 1},    // vpbroadcastd
        {VV_ISA_AVX2, "8xi32", "8xi32", "7, 6, 5, 4, 3, 2, 1, 0", 1},    // vpermd
        {VV_ISA_AVX2, "8xi32", "8xi32", "0, 2, 4, 6, 8, 10, 12, 14", 2}, // vshufps, vpermq
        {VV_ISA_AVX2, "8xi32", "8xi32", "1, 2, 3, 4, 5, 6, 7, 8", 2},    // vperm2i128, vpalignr
        {VV_ISA_AVX2, "4xi64", "4xi64", "2, 3, 4, 5", 1},                // vperm2i128
        {VV_ISA_AVX2, "4xi64", "4xi64", "0, 4, 2, 6", 1},                // vpunpcklqdq
        {VV_ISA_AVX2, "4xi64", "4xi64", "1, 4, 2, 7", 1},                // vshufpd
        {VV_ISA_SSE41, "4xi32", "4xi32", "0, 2, 5, 7", 1},               // shufps
        {VV_ISA_SSE41, "4xi32", "4xi32", "2, 6, 3, 7", 1},               // punpckhdq
        {VV_ISA_SSE41, "8xi16", "8xi16", "1, 0, 3, 2, 5, 4, 7, 6", 1},   // pshufb
    };
    for (uint32_t k = 0; k < VV_COUNT(cases); k++) {
        const char *text = vv_arena_printf(*state,
                                           "[v0[%s], v1[%s], i2]\n"
                                           "v3[%s] = vec_shuffle(v0, v1, %s)\n"
                                           "guard_true(i2) [v3]\n"
                                           "jump(v0, v1, 0)\n",
                                           cases[k].from, cases[k].from, cases[k].to, cases[k].lanes);
        Counts loop = count_loop(code_of(*state, text, cases[k].isa));
        // With two operands an instruction overwrites one, which may take a copy first.
        assert_in_range(loop.copies, 0, cases[k].isa == VV_ISA_SSE41);
        assert_in_range(loop.total - loop.copies, AROUND_THE_SHUFFLE, AROUND_THE_SHUFFLE + cases[k].most);
    }
}

static void the_same_program_gives_the_same_bytes(void **state) {
    VvCode first = code_of(*state, axpy, VV_ISA_SSE41);
    VvCode second = code_of(*state, axpy, VV_ISA_SSE41);
    assert_int_equal(first.size, second.size);
    assert_memory_equal(first.bytes, second.bytes, first.size);
}

int main(void) {
    static VvArena arena;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(a_scalar_loop_is_rotated_and_has_no_moves, &arena),
        cmocka_unit_test_prestate(masked_stores_that_are_seldom_active_share_one_branch, &arena),
        cmocka_unit_test_prestate(the_map_says_where_inputs_and_constants_are, &arena),
        cmocka_unit_test_prestate(a_vector_loop_ends_with_one_branch, &arena),
        cmocka_unit_test_prestate(an_index_that_is_stored_early_keeps_its_register, &arena),
        cmocka_unit_test_prestate(an_unused_ticker_read_stays, &arena),
        cmocka_unit_test_prestate(shuffles_take_the_fewest_instructions, &arena),
        cmocka_unit_test_prestate(the_same_program_gives_the_same_bytes, &arena),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
