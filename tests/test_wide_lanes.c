// The work inside a step of 64-byte registers: each loop is done in the intended way, proved, and run.
#include "support/passes.h"
#include "support/shell.h"

#include <string.h>

enum { RUNS = 6 };

static VvArena arena;

// Of the widest step.
static uint32_t count_in_step(const VvProgram *program, VvOpcode opcode) {
    VV_FOR_EACH (trace, program->traces)
        if ((*trace)->name && strcmp((*trace)->name, "vector") == 0)
            return count_ops(*trace, opcode);
    fail_msg("no vector step");
    return 0;
}

static VvCompiled compiled_at(VvIsa isa, void *prover, const char *text) {
    VvOptions options = vv_default_options_for(isa);
    return judged(&arena, prover, parsed(&arena, text), &options, affordable_runs(isa, RUNS));
}

typedef struct Way {
    const char *what;
    const char *loop; // in the corpus
    VvIsa isa;
    uint32_t lanes;
    VvOpcode opcode;
    uint32_t count;
} Way;

// clang-format off
static const Way ways[] = {
    {"256 bytes take two permutes", "ordinary/translate_u8", VV_ISA_AVX512_VBMI, 64, VV_VEC_PERMUTE, 4},
    {"a guard bounds the index", "idioms/table_guarded_u8", VV_ISA_AVX512_VBMI, 64, VV_VEC_PERMUTE, 2},
    {"an arm stores bytes", "ordinary/colour_key_u8", VV_ISA_AVX512, 64, VV_VEC_MASKED_STORE, 2},
    {"a mask keeps out of gaps", "ordinary/set_alpha_u8", VV_ISA_AVX512, 64, VV_VEC_MASKED_STORE, 8},
    {"a filter takes whole registers", "ordinary/filter_i32", VV_ISA_AVX512, 16, VV_VEC_COMPRESS_STORE, 2},
    {"doubles convert unchecked", "ordinary/round_up_half_f64", VV_ISA_AVX512, 16, VV_VEC_GUARD_FALSE, 0},
    {"a float32 converts in its lane", "lanes/quantize_f32", VV_ISA_AVX512, 64, VV_VEC_FLOAT_TO_INT, 0},
    {"permutes narrow", "kernels/narrow_i32_i8", VV_ISA_AVX512_VBMI, 64, VV_VEC_UINT_NARROW_SAT, 0},
    {"clamps pack, and are sorted once", "lanes/contrast_u8", VV_ISA_AVX512_VBMI, 64, VV_VEC_INT_MIN, 0},
    {"three of four members take two rounds", "lanes/split4_u8", VV_ISA_AVX512_VBMI, 64, VV_VEC_SHUFFLE, 14},
    {"bytes are loaded block by block", "lanes/split3_u8", VV_ISA_AVX512, 64, VV_VEC_LOAD_I, 24},
    {"what is narrowed again is widened in blocks", "ordinary/alpha_over_u8", VV_ISA_AVX512_VBMI, 64, VV_VEC_INT_ZEROEXT, 0},
    {"neighbours share a load", "kernels/stencil_f64", VV_ISA_AVX512, 8, VV_VEC_LOAD_F, 6},
    {"a stored item is not loaded again", "kernels/reorder_f64", VV_ISA_AVX512, 8, VV_GC_LOAD_INDEXED_F, 0},
    {"masks are counted in their own lanes", "idioms/count_i32", VV_ISA_AVX512, 16, VV_VEC_UINT_SAD, 1},
    {"single loads gain nothing by width", "ordinary/column_read_f64", VV_ISA_AVX512, 4, VV_VEC_BUILD, 4},
    {"nor does a short distance", "hostile/distance_8_i32", VV_ISA_AVX512, 8, VV_VEC_SHUFFLE, 0},
};
// clang-format on

static void each_loop_takes_its_way(void **state) {
    bool all_do = true;
    for (const Way *way = ways; way < ways + VV_COUNT(ways); way++) {
        const char *text = shell_read_file(&arena, vv_arena_printf(&arena, "corpus/%s.trace", way->loop));
        VvCompiled compiled = compiled_at(way->isa, *state, text);
        uint32_t count = count_in_step(compiled.program, way->opcode);
        if (compiled.lanes != way->lanes || count != way->count) {
            print_error("%s: %u lanes, %u of %s\n", way->what, compiled.lanes, count,
                        vv_op_table[way->opcode].name);
            all_do = false;
        }
        vv_arena_release(&arena);
    }
    assert_true(all_do);
}

static const char *loop_of(const char *work) {
    return vv_arena_printf(&arena,
                           "[i0, i1, i2, i3, i4]\ni5 = int_lt(i0, i1)\nguard_true(i5) [i0]\n%s\n"
                           "i20 = int_add(i0, 1)\njump(i20, i1, i2, i3, i4)\n",
                           work);
}

// Tables of less than a register, of an odd number of them, of the most that pay, and of more.
static void tables_of_wide_items_are_permuted(void **state) {
    static const struct {
        int bytes;
        int items;
        bool is_permuted;
    } tables[] = {{8, 2, true}, {8, 24, true}, {8, 40, false}, {4, 128, true}, {2, 96, true}};
    for (size_t k = 0; k < VV_COUNT(tables); k++) {
        const char *work = vv_arena_printf(
            &arena,
            "i6 = getarrayitem_raw_i(i2, i0, descr=<ArrayU 2>)\ni7 = uint_lt(i6, %d)\nguard_true(i7) [i0]\n"
            "i8 = getarrayitem_raw_i(i3, i6, descr=<ArrayU %d>)\nsetarrayitem_raw(i4, i0, i8, descr=<ArrayU "
            "%d>)",
            tables[k].items, tables[k].bytes, tables[k].bytes);
        VvCompiled compiled = compiled_at(VV_ISA_AVX512, *state, loop_of(work));
        assert_int_equal(compiled.lanes && count_in_step(compiled.program, VV_VEC_PERMUTE),
                         tables[k].is_permuted);
        vv_arena_release(&arena);
    }
}

// The source itself cuts it to 32 bits, so a conversion to 32 bits would be wrong for a large double.
static void a_cut_conversion_is_not_taken_for_a_checked_one(void **state) {
    VvCompiled compiled =
        compiled_at(VV_ISA_AVX512, *state,
                    loop_of("f6 = getarrayitem_raw_f(i2, i0, descr=<ArrayF 8>)\ni7 = cast_float_to_int(f6)\n"
                            "i8 = int_signext(i7, 4)\nsetarrayitem_raw(i4, i0, i8, descr=<ArrayS 8>)"));
    assert_int_not_equal(count_in_step(compiled.program, VV_VEC_FLOAT_TO_INT), 0);
    assert_int_equal(count_in_step(compiled.program, VV_VEC_GUARD_FALSE), 0);
}

static void the_rules_for_permutes_and_long_masks_are_confirmed(void **state) {
    (void)state;
    ShellResult result = shell_run(&arena, VECVERIFY_COMMAND
                                   " --runs 0 --timeout 0 --isa avx512 "
                                   "corpus/idioms/table_16_i16.trace corpus/ordinary/filter_i32.trace "
                                   "| grep -c 'confirmed by Z3'");
    assert_string_equal(result.out, "2\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_loop_takes_its_way),
        cmocka_unit_test(tables_of_wide_items_are_permuted),
        cmocka_unit_test(a_cut_conversion_is_not_taken_for_a_checked_one),
        cmocka_unit_test(the_rules_for_permutes_and_long_masks_are_confirmed),
    };
    return cmocka_run_group_tests(tests, start_prover, stop_prover);
}
