// The cost model: what it takes to hold a loop back, and what it chooses then.
#include "support/passes.h"
#include "support/shell.h"

#include "analysis/cycles.h"
#include "pipeline/compile.h"

static VvArena arena;

static VvCompiled compiled(const char *text, VvIsa isa) {
    VvOptions options = vv_default_options_for(isa);
    return vv_compile(&arena, parsed(&arena, text), &options);
}

// Of a loop over `i0` with that body, whose result `i9` is the next `i2`.
static VvCycles cycles_of(const char *body, int step) {
    const char *text =
        vv_arena_printf(&arena, "[i0, i1, i2]\n%si8 = int_add(i0, %d)\njump(i8, i1, i9)\n", body, step);
    VvOptions options = vv_default_options_for(VV_ISA_AVX2);
    return vv_loop_cycles(&arena, vv_target_of(&options), parsed(&arena, text)->traces.items[0],
                          VV_AS_WRITTEN);
}

static void a_chain_counts_only_if_it_comes_round(void **state) {
    (void)state;
    const char *products = "i3 = int_mul(%s, 77)\ni4 = int_mul(i3, i3)\ni9 = int_mul(i4, i4)\n";
    VvCycles round = cycles_of(vv_arena_printf(&arena, products, "i2"), 1);
    assert_true(round.limit == VV_LIMIT_CHAIN && round.count == 9);
    assert_true(cycles_of(vv_arena_printf(&arena, products, "i0"), 1).count < 2);
}

// A vector of 32 bytes is loaded, and stored so many bytes ahead.
static VvCycles copy_ahead(int bytes) {
    return cycles_of(vv_arena_printf(&arena,
                                     "v3[8xi32] = vec_load_i(i1, i0, 4, 0, descr=<ArrayS 4>)\n"
                                     "vec_store(i1, i0, v3, 4, %d, descr=<ArrayS 4>)\ni9 = same_as_i(i2)\n",
                                     bytes),
                     8);
}

static void a_load_stalls_if_it_straddles_recent_stores(void **state) {
    (void)state;
    assert_int_equal(copy_ahead(32).limit, VV_LIMIT_CHAIN);
    assert_int_equal(copy_ahead(36).limit, VV_LIMIT_STALLS);
    assert_true(copy_ahead(36).count > copy_ahead(32).count);
    assert_true(copy_ahead(96).count * 3 == copy_ahead(32).count);
    assert_true(copy_ahead(132).count < copy_ahead(36).count / 3);
    assert_true(copy_ahead(4100).count == copy_ahead(0).count && copy_ahead(-4).count == copy_ahead(0).count);
}

static const char *copy_loop(const char *item, int stride, int distance) {
    return vv_arena_printf(
        &arena,
        "[i0, i1, i2]\ni3 = int_lt(i0, i1)\nguard_true(i3) [i0]\ni4 = int_mul(i0, %d)\n"
        "i5 = getarrayitem_raw_i(i2, i4, descr=<Array%s>)\ni6 = int_add(i4, %d)\n"
        "setarrayitem_raw(i2, i6, i5, descr=<Array%s>)\ni7 = int_add(i0, 1)\njump(i7, i1, i2)\n",
        stride, item, distance, item);
}

static void a_loop_that_would_stall_stays_scalar(void **state) {
    (void)state;
    static const char *const items[] = {"U 1", "S 2", "S 4"};
    for (size_t k = 0; k < 2 * VV_COUNT(items); k++) {
        VvIsa isa = k % 2 ? VV_ISA_AVX2 : VV_ISA_SSE41;
        shell_expect_part(compiled(copy_loop(items[k / 2], 3, 4), isa).reason, "unprofitable: ");
        assert_int_not_equal(compiled(copy_loop(items[k / 2], 1, 4001), isa).lanes, 0);
    }
}

// The distance is too far to keep in registers. 16 lanes would straddle two stores, and 8 do not.
static void fewer_lanes_are_chosen_where_they_do_not_stall(void **state) {
    (void)state;
    VvOptions options = vv_default_options_for(VV_ISA_AVX2);
    options.cost_threshold = -1000000;
    VvCompiled result = vv_compile(&arena, parsed(&arena, copy_loop("U 1", 1, 104)), &options);
    assert_int_equal(result.lanes, 8);
    assert_string_not_equal(result.estimate.limit, "forwarding_stall");
}

// The bridge costs what the loop's own arm does. Only a branch on data is charged for mispredictions.
static double source_cycles(const char *test) {
    const char *text = vv_arena_printf(
        &arena,
        "trace 0:\n[i0, i1, i2, i3]\ni4 = int_lt(i0, i1)\nguard_true(i4) [i0] -> exit 0\n"
        "i5 = getarrayitem_raw_i(i2, i0, descr=<ArrayS 4>)\ni6 = int_add(i0, 1)\ni7 = %s\n"
        "guard_true(i7) [i6, i1, i2, i3, i5] -> trace 1\ni8 = int_add(i3, i5)\njump(i6, i1, i2, i8) -> trace "
        "0 after 1\n"
        "trace 1:\n[i0, i1, i2, i3, i4]\ni5 = int_sub(i3, i4)\njump(i0, i1, i2, i5) -> trace 0 after 1\n",
        test);
    return compiled(text, VV_ISA_AVX2).estimate.scalar_cycles;
}

static void only_a_branch_on_data_is_mispredicted(void **state) {
    (void)state;
    double steady = source_cycles("int_and(i0, 4)");
    assert_true(steady >= 1 && source_cycles("int_and(i5, 4)") > steady + 1);
    assert_true(source_cycles("int_lt(i5, 2147483647)") > source_cycles("int_lt(i5, 2147483648)") + 1);
}

// `if (a[i] > best) best = given`
static double cycles_to_replace_with(const char *given) {
    const char *text = vv_arena_printf(
        &arena,
        "trace 0:\n[i0, i1, i2, i3]\ni4 = int_lt(i0, i1)\nguard_true(i4) [i3] -> exit 0\n"
        "i5 = getarrayitem_raw_i(i2, i0, descr=<ArrayS 4>)\ni6 = int_add(i0, 1)\ni7 = int_gt(i5, i3)\n"
        "guard_false(i7) [i6, i1, i2, %s] -> trace 1\njump(i6, i1, i2, i3) -> trace 0 after 1\n"
        "trace 1:\n[i0, i1, i2, i3]\njump(i0, i1, i2, i3) -> trace 0 after 1\n",
        given);
    return compiled(text, VV_ISA_AVX2).estimate.scalar_cycles;
}

static void a_search_for_an_extreme_is_predicted(void **state) {
    (void)state;
    double extreme = cycles_to_replace_with("i5");
    assert_true(extreme >= 1 && cycles_to_replace_with("i0") > extreme + 1);
}

// `if (tested) sum += b[i]`
static uint32_t loads_under_lanes(const char *tested) {
    const char *text = vv_arena_printf(
        &arena,
        "trace 0:\n[i0, i1, i2, i3, i4, i5]\ni6 = int_lt(i0, i1)\nguard_true(i6) [i0] -> exit 0\n"
        "i7 = getarrayitem_raw_i(i2, i0, descr=<ArrayS 4>)\ni8 = int_add(i0, 1)\ni9 = %s\n"
        "guard_false(i9) [i0, i1, i2, i3, i4, i5] -> trace 1\ni10 = int_add(i4, i7)\n"
        "jump(i8, i1, i2, i3, i10, i5) -> trace 0 after 1\n"
        "trace 1:\n[i0, i1, i2, i3, i4, i5]\ni6 = getarrayitem_raw_i(i3, i0, descr=<ArrayS 4>)\n"
        "i7 = int_add(i4, i6)\ni8 = int_add(i0, 1)\njump(i8, i1, i2, i3, i7, i5) -> trace 0 after 1\n",
        tested);
    VvCompiled result = compiled(text, VV_ISA_AVX2);
    assert_int_not_equal(result.lanes, 0);
    uint32_t count = 0;
    VV_FOR_EACH (trace, result.program->traces)
        VV_FOR_EACH (op, (*trace)->ops)
            count += op->opcode == VV_VEC_MASKED_LOAD && vv_is_vector(vv_op(*trace, op->args[2])->type);
    return count;
}

static void an_array_that_may_not_exist_is_not_read_under_a_mask(void **state) {
    (void)state;
    assert_int_not_equal(loads_under_lanes("int_gt(i7, 9)"), 0);
    assert_int_not_equal(loads_under_lanes("int_eq(i7, 1)"), 0);
    assert_int_equal(loads_under_lanes("int_eq(i7, 9)"), 0);
    assert_int_equal(loads_under_lanes("int_gt(i5, 9)"), 0);
}

// `if (tested) b[i] = 1`. Whether its code tests for an empty mask.
static bool skips_stores(const char *tested) {
    const char *text = vv_arena_printf(
        &arena,
        "trace 0:\n[i0, i1, i2, i3, i4, i5]\ni6 = int_lt(i0, i1)\nguard_true(i6) [i4] -> exit 0\n"
        "i7 = getarrayitem_raw_i(i2, i0, descr=<ArrayS 4>)\ni8 = int_add(i0, 1)\ni9 = %s\n"
        "i10 = int_xor(i4, i7)\nguard_false(i9) [i0, i1, i2, i3, i10, i5] -> trace 1\n"
        "jump(i8, i1, i2, i3, i10, i5) -> trace 0 after 1\n"
        "trace 1:\n[i0, i1, i2, i3, i4, i5]\nsetarrayitem_raw(i3, i0, 1, descr=<ArrayS 4>)\n"
        "i8 = int_add(i0, 1)\njump(i8, i1, i2, i3, i4, i5) -> trace 0 after 1\n",
        tested);
    const char *code =
        shell_run(&arena, "echo '%s' | " VECVERIFY_COMMAND " opt --isa avx2 --emit asm -", text).out;
    shell_expect_part(code, "vpmaskmovd");
    return strstr(code, "vmovmskps") != NULL;
}

static void a_store_to_an_array_that_may_not_exist_is_skipped(void **state) {
    (void)state;
    assert_true(skips_stores("int_gt(i5, 9)"));
    assert_true(skips_stores("int_gt(i0, 9)"));
    assert_true(skips_stores("int_gt(i7, i5)"));
    assert_false(skips_stores("int_gt(i7, 9)"));
}

static void the_estimate_is_reported_whether_or_not_it_pays(void **state) {
    (void)state;
    VvCompiled gains = compiled(copy_loop("S 4", 1, 0), VV_ISA_AVX2);
    assert_true(gains.gain > 4 && gains.gain == gains.estimate.scalar_cycles / gains.estimate.vector_cycles);
    VvCompiled loses = compiled(copy_loop("S 4", 3, 4), VV_ISA_AVX2);
    assert_true(loses.gain == 1 && loses.estimate.vector_cycles > loses.estimate.scalar_cycles);
    shell_expect_part(
        shell_run(&arena, VECVERIFY_COMMAND " opt --json corpus/hostile/strided_copy_i32.trace").out,
        "\"estimate\": {\"scalar_cycles\": 1.");
    shell_expect_part(
        shell_run(&arena, VECVERIFY_COMMAND " opt --json --passes none corpus/kernels/add_i8.trace").out,
        "\"estimate\": null");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_counts_only_if_it_comes_round),
        cmocka_unit_test(a_load_stalls_if_it_straddles_recent_stores),
        cmocka_unit_test(a_loop_that_would_stall_stays_scalar),
        cmocka_unit_test(fewer_lanes_are_chosen_where_they_do_not_stall),
        cmocka_unit_test(only_a_branch_on_data_is_mispredicted),
        cmocka_unit_test(a_search_for_an_extreme_is_predicted),
        cmocka_unit_test(an_array_that_may_not_exist_is_not_read_under_a_mask),
        cmocka_unit_test(a_store_to_an_array_that_may_not_exist_is_skipped),
        cmocka_unit_test(the_estimate_is_reported_whether_or_not_it_pays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
