// What the back end's code must look like, beyond being right.
#include "ir/build.h"
#include "oracle/support/bits.h"
#include "text/text.h"
#include "x86/x86.h"

#include <Zydis/Zydis.h>

#include <cmocka.h>

typedef struct Listing {
    VvCode code;
    char mnemonics[1024];      // each followed by a space; padding is left out
    char loop_mnemonics[1024]; // from the target of the first backward branch to that branch
} Listing;

static void list_range(const VvCode *code, uint32_t start, uint32_t end, char *text, uint32_t *loop) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction ins;
    for (uint32_t at = start, length = 0; at < end; at += ins.length) {
        assert_true(
            ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code->bytes + at, end - at, &ins)));
        assert_true(length < 1000);
        if (ins.mnemonic != ZYDIS_MNEMONIC_NOP)
            length += (uint32_t)snprintf(text + length, 24, "%s ", ZydisMnemonicGetString(ins.mnemonic));
        if (!loop[1] && ins.raw.imm[0].is_relative && ins.raw.imm[0].value.s < 0) {
            loop[1] = at + ins.length;
            loop[0] = loop[1] + (uint32_t)ins.raw.imm[0].value.s;
        }
    }
}

static Listing list(VvArena *arena, const char *text, VvIsa isa) {
    VvDiagnostic diagnostic = {0};
    const VvProgram *program = vv_parse_program(arena, text, strlen(text), &diagnostic);
    if (!program)
        fail_msg("line %u: %s", diagnostic.line, diagnostic.message);
    Listing listing = {.code = vv_x86_emit(arena, program, isa)};
    uint32_t loop[2] = {0};
    list_range(&listing.code, 0, listing.code.text_size, listing.mnemonics, loop);
    list_range(&listing.code, loop[0], loop[1], listing.loop_mnemonics, loop);
    return listing;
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
    Listing listing = list(*state, axpy, VV_ISA_AVX2);
    assert_string_equal(listing.loop_mnemonics, "vmulsd vaddsd vmovq add cmp jl ");
    assert_null(strstr(listing.mnemonics, "push"));
    assert_null(strstr(listing.mnemonics, "vzeroupper"));
}

static void the_map_says_where_inputs_and_constants_are(void **state) {
    const VvTraceMap *map = list(*state, axpy, VV_ISA_AVX2).code.map.traces;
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
    Listing listing = list(*state,
                           "[i0, i1, i2, v3[8xi32]]\n"
                           "v4[8xi32] = vec_load_i(i2, i0, 4, 0, descr=<ArrayS 4>)\n"
                           "v5[8xi32] = vec_int_add(v4, v3)\n"
                           "i6 = int_add(i0, 8)\n"
                           "i7 = int_lt(i6, i1)\n"
                           "guard_true(i7) [i6, v5]\n"
                           "jump(i6, i1, i2, v5)\n",
                           VV_ISA_AVX2);
    assert_string_equal(listing.loop_mnemonics, "vpaddd add cmp jl ");
    assert_non_null(strstr(listing.mnemonics, "vzeroupper ret"));
}

static void an_index_that_is_stored_early_keeps_its_register(void **state) {
    Listing listing = list(*state,
                           "[i0, i1, i2, p3]\n"
                           "i4 = int_add(i0, 4)\n"
                           "setfield_gc(p3, i4, descr=<FieldS iterator.current 8>)\n"
                           "i5 = int_add(i0, 3)\n"
                           "setarrayitem_raw(i2, i0, i5, descr=<ArrayS 8>)\n"
                           "i6 = int_lt(i4, i1)\n"
                           "guard_true(i6) [i4]\n"
                           "jump(i4, i1, i2, p3)\n",
                           VV_ISA_AVX2);
    assert_string_equal(listing.loop_mnemonics, "add mov lea mov cmp jl ");
}

static void an_unused_ticker_read_stays(void **state) {
    Listing listing = list(*state,
                           "[i0]\n"
                           "i1 = getfield_raw_i(4096, descr=<FieldS pypysig_long_struct.c_value 0>)\n"
                           "i2 = getfield_raw_i(i0, descr=<FieldS other.c_value 0>)\n"
                           "jump(i0)\n",
                           VV_ISA_AVX2);
    assert_string_equal(listing.loop_mnemonics, "mov jmp ");
}

static void shuffles_take_the_fewest_instructions(void **state) {
    static const struct {
        VvIsa isa;
        const char *from, *to, *lanes, *expected;
    } cases[] = {
        {VV_ISA_AVX2, "4xi32", "4xi32", "0, 1, 2, 3", ""},
        {VV_ISA_AVX2, "4xi32", "4xi32", "3, 2, 1, 0", "vpshufd "},
        {VV_ISA_AVX2, "8xi16", "8xi16", "2, 3, 0, 1, 6, 7, 4, 5", "vpshufd "},
        {VV_ISA_AVX2, "4xi32", "4xi32", "0, 5, 2, 7", "vpblendd "},
        {VV_ISA_AVX2, "4xi32", "4xi32", "1, 2, 3, 4", "vpalignr "},
        {VV_ISA_AVX2, "4xi32", "4xi32", "-1, 0, 1, 2", "vpslldq "},
        {VV_ISA_AVX2, "4xi32", "8xi32", "0, 1, 2, 3, 4, 5, 6, 7", "vinserti128 "},
        {VV_ISA_AVX2, "8xi32", "4xi32", "4, 5, 6, 7", "vextracti128 "},
        {VV_ISA_AVX2, "8xi32", "8xi32", "0, 0, 0, 0, 0, 0, 0, 0", "vpbroadcastd "},
        {VV_ISA_AVX2, "8xi32", "8xi32", "7, 6, 5, 4, 3, 2, 1, 0", "vpermd "},
        {VV_ISA_AVX2, "8xi32", "8xi32", "0, 2, 4, 6, 8, 10, 12, 14", "vshufps vpermq "},
        {VV_ISA_AVX2, "8xi32", "8xi32", "1, 2, 3, 4, 5, 6, 7, 8", "vperm2i128 vpalignr "},
        {VV_ISA_AVX2, "4xi64", "4xi64", "2, 3, 4, 5", "vperm2i128 "},
        {VV_ISA_AVX2, "4xi64", "4xi64", "0, 4, 2, 6", "vpunpcklqdq "},
        {VV_ISA_AVX2, "4xi64", "4xi64", "1, 4, 2, 7", "vshufpd "},
        {VV_ISA_SSE41, "4xi32", "4xi32", "0, 2, 5, 7", "shufps "},
        {VV_ISA_SSE41, "4xi32", "4xi32", "2, 6, 3, 7", "punpckhdq "},
        {VV_ISA_SSE41, "8xi16", "8xi16", "1, 0, 3, 2, 5, 4, 7, 6", "pshufb "},
    };
    for (uint32_t k = 0; k < VV_COUNT(cases); k++) {
        const char *text = vv_arena_printf(*state,
                                           "[v0[%s], v1[%s], i2]\n"
                                           "v3[%s] = vec_shuffle(v0, v1, %s)\n"
                                           "guard_true(i2) [v3]\n"
                                           "jump(v0, v1, 0)\n",
                                           cases[k].from, cases[k].from, cases[k].to, cases[k].lanes);
        Listing listing = list(*state, text, cases[k].isa);
        // The loop is rotated: the jump's `xor` comes first, and the guard's `test` last.
        char *start = strstr(listing.loop_mnemonics, "xor ") + strlen("xor ");
        start += strncmp(start, "movaps ", strlen("movaps ")) == 0 ? strlen("movaps ") : 0;
        assert_string_equal(start, vv_arena_printf(*state, "%stest jnz ", cases[k].expected));
    }
}

static void the_same_program_gives_the_same_bytes(void **state) {
    VvCode first = list(*state, axpy, VV_ISA_SSE41).code;
    VvCode second = list(*state, axpy, VV_ISA_SSE41).code;
    assert_int_equal(first.size, second.size);
    assert_memory_equal(first.bytes, second.bytes, first.size);
}

int main(void) {
    VvArena arena = {0};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(a_scalar_loop_is_rotated_and_has_no_moves, &arena),
        cmocka_unit_test_prestate(the_map_says_where_inputs_and_constants_are, &arena),
        cmocka_unit_test_prestate(a_vector_loop_ends_with_one_branch, &arena),
        cmocka_unit_test_prestate(an_index_that_is_stored_early_keeps_its_register, &arena),
        cmocka_unit_test_prestate(an_unused_ticker_read_stays, &arena),
        cmocka_unit_test_prestate(shuffles_take_the_fewest_instructions, &arena),
        cmocka_unit_test_prestate(the_same_program_gives_the_same_bytes, &arena),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    vv_arena_release(&arena);
    return failed;
}
