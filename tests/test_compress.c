// Stores at an index that advances under a condition: the operation, its code, and the loops that become it.
#include "ir/access.h"
#include "oracle/lifter/decode.h"
#include "support/passes.h"

#include <string.h>

static VvReport checked(VvArena *arena, VvProver *prover, const char *text, VvIsa isa, uint32_t runs) {
    VvCheckOptions options = {.optimizer = &vv_own_optimizer,
                              .compile = {.isa = isa, .passes = VV_PASS_ALL, .cost_threshold = -1000},
                              .runs = affordable_runs(isa, runs),
                              .prover = prover};
    VvReport report = vv_check(arena, parsed(arena, text), &options);
    if (report.machine_verdict != VV_PROVED || report.mismatches || !vv_all_runs(&report))
        fail_msg("%s\n%s", report.detail ? report.detail : report.machine_detail, text);
    return report;
}

// The mask is the counter.
static const char *const every_mask = "[i0, i1, i2, i3]\n"
                                      "v4[%uxi%u] = vec_load_i(i1, i0, 1, 0, descr=<ArrayS %u>)\n"
                                      "vec_compress_store(i2, i0, i0, v4, 64, 0, descr=<ArrayS %u>)\n"
                                      "i5 = int_add(i0, 1)\n"
                                      "i6 = int_lt(i5, i3)\n"
                                      "guard_true(i6) [i5]\n"
                                      "jump(i5, i1, i2, i3)\n";

static void the_code_is_proved_and_runs_for_each_shape(void **state) {
    for (uint32_t lanes = 2; lanes <= VV_MOST_COMPRESSED_LANES; lanes *= 2)
        for (uint32_t size = 1; size <= 8 && size * lanes <= VV_MAX_VECTOR_BYTES; size *= 2)
            for (VvIsa isa = VV_ISA_SSE41; isa <= VV_ISA_AVX512_VBMI; isa++) {
                VvArena arena = {0};
                checked(&arena, *state, vv_arena_printf(&arena, every_mask, lanes, 8 * size, size, size), isa,
                        20);
                vv_arena_release(&arena);
            }
}

static const char *const filter = "trace 0:\n"
                                  "[i0, i1, i2, i3, i4]\n"
                                  "i5 = int_lt(i0, i1)\n"
                                  "guard_true(i5) [i0, i4] -> exit 0\n"
                                  "i6 = getarrayitem_raw_i(i2, i0, descr=<Array%s>)\n"
                                  "i7 = %s(i6, 50)\n"
                                  "guard_true(i7) [i0, i1, i2, i3, i4] -> trace 1\n"
                                  "setarrayitem_raw(i3, i4, i6, descr=<Array%s>)\n"
                                  "i8 = int_add(i4, 1)\n"
                                  "i9 = int_add(i0, 1)\n"
                                  "jump(i9, i1, i2, i3, i8) -> trace 0 after 1\n"
                                  "trace 1:\n"
                                  "[i0, i1, i2, i3, i4]\n"
                                  "i8 = int_add(i0, 1)\n"
                                  "jump(i8, i1, i2, i3, i4) -> trace 0 after 1\n";

static void a_filter_is_vectorized_between_any_two_item_sizes(void **state) {
    static const char *const items[] = {"U 1", "S 2", "U 4", "S 8"};
    static const char *const tests[] = {"int_gt", "uint_le", "int_ne"};
    for (uint32_t k = 0; k < 16; k++) {
        VvArena arena = {0};
        const char *text = vv_arena_printf(&arena, filter, items[k / 4], tests[k % 3], items[k % 4]);
        VvReport report = checked(&arena, *state, text, (VvIsa)((k + k / 4) % 4), 10);
        uint32_t stores = 0;
        VV_FOR_EACH (trace, report.compiled.program->traces)
            stores += count_ops(*trace, VV_VEC_COMPRESS_STORE);
        assert_true(stores > 0);
        vv_arena_release(&arena);
    }
}

static void a_cursor_that_is_more_than_a_place_is_refused(void **state) {
    static const char *const edits[][2] = {
        {"i3, i4, i6", "i3, i4, i4"},                   // stored
        {"i8 = int_add(i4, 1)", "i8 = int_add(i4, 2)"}, // leaves gaps
        {"(i6, 50)", "(i6, i4)"},                       // decides its advance
        {"i8 = int_add(i4, 1)", "i8 = int_add(i4, 1)\ni10 = int_lt(i4, i0)\nguard_true(i10) [] -> exit 1"},
        {"i8 = int_add(i4, 1)", "i8 = int_add(i4, 1)\ni10 = int_eq(i4, i1)\nguard_true(i10) [] -> exit 1"},
        {"i8 = int_add(i0, 1)", "i8 = int_add(i0, 1)\nsetarrayitem_raw(i1, i4, 0, descr=<ArrayS 4>)"}};
    for (uint32_t k = 0; k < VV_COUNT(edits); k++) {
        VvArena arena = {0};
        const char *text = vv_arena_printf(&arena, filter, "S 4", "int_gt", "S 4");
        VvReport report =
            checked(&arena, *state, with_edit(&arena, text, edits[k][0], edits[k][1]), some_isa(1), 2);
        assert_int_equal(report.compiled.lanes, 0);
        assert_non_null(strstr(report.compiled.reason, "irregular_address"));
        vv_arena_release(&arena);
    }
}

static void code_is_run_only_if_it_names_a_table_and_no_instruction(void **state) {
    (void)state;
    // lea rax, [rip + distance]; ret; and a table of one byte.
    for (uint8_t distance = 0; distance <= 2; distance++) {
        VvArena arena = {0};
        const uint8_t bytes[] = {0x48, 0x8D, 0x05, distance, 0, 0, 0, 0xC3, 0};
        // Bytes from a file or a reproducer come with no true size of their text.
        for (uint32_t text_size = 0; text_size <= sizeof bytes; text_size++) {
            VvCode code = {.bytes = bytes, .size = sizeof bytes, .text_size = text_size};
            assert_int_equal(vv_find_unknown_instruction(&arena, &code, VV_ISA_SSE41) == NULL, distance == 1);
        }
        vv_arena_release(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_code_is_proved_and_runs_for_each_shape),
        cmocka_unit_test(a_filter_is_vectorized_between_any_two_item_sizes),
        cmocka_unit_test(a_cursor_that_is_more_than_a_place_is_refused),
        cmocka_unit_test(code_is_run_only_if_it_names_a_table_and_no_instruction),
    };
    return cmocka_run_group_tests(tests, start_prover, stop_prover);
}
