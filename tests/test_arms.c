// Loops with bridges, and the other shapes of real loops: they are vectorized and proved, and an arm that is
// not taken touches nothing.
#include "support/passes.h"
#include "support/shell.h"

#include "vecverify.h"

#include <string.h>
#include <sys/mman.h>

#define V VECVERIFY_COMMAND " "

enum { RUNS = 16, ITEMS = 1000 };

static VvArena arena;

static int release(void **state) {
    (void)state;
    vv_arena_release(&arena);
    return 0;
}

static const char *text_of(const char *name) {
    return shell_read_file(&arena, shell_files(vv_arena_printf(&arena, "corpus/*/%s.trace", name))[0]);
}

static VvCompiled compiled(const char *text, VvIsa isa) {
    VvOptions options = vv_default_options_for(isa);
    return vv_compile(&arena, parsed(&arena, text), &options);
}

static void each_is_vectorized_and_proved(void **state) {
    char **paths = shell_files("corpus/bridges/*.trace");
    for (size_t k = 0; paths[k / ISA_TURNS]; k++) {
        VvOptions options = vv_default_options_for(isa_in_turn(k));
        options.cost_threshold = options.isa == VV_ISA_SSE41 ? -100 : 0;
        const VvProgram *source = parsed(&arena, shell_read_file(&arena, paths[k / ISA_TURNS]));
        VvCompiled result = judged(&arena, *state, source, &options, RUNS);
        if (result.lanes == 0)
            fail_msg("%s: %s", paths[k / ISA_TURNS], result.reason);
        vv_arena_release(&arena);
    }
}

static const char *kernels_of(const char *options, const char *logs) {
    return shell_run(&arena,
                     "cd corpus/pypy/idioms; " V "--bridges %s %s | grep -A2 -E ': (kernel|<listcomp>);'",
                     options, logs)
        .out;
}

static void pypys_idioms_are_vectorized_and_proved(void **state) {
    (void)state;
    static const char *const names[] = {"if_else", "store_if",     "three_arms",  "listcomp",
                                        "zip_dot", "len_in_index", "two_pointer", "threaded"};
    for (size_t k = 0; k < VV_COUNT(names); k++) {
        const char *out = kernels_of("--no-confirm --runs 16", vv_arena_printf(&arena, "%s.log", names[k]));
        shell_expect_part(out, ": vectorized");
        shell_expect_part(out, "machine code proved");
        assert_int_equal(strstr(out, "takes in") != NULL, k < 3);
    }
    shell_expect_part(kernels_of("--runs 0 --timeout 0 --isa sse4.1", "store_if.log"), "confirmed by Z3\n");
    shell_expect_part(kernels_of("--no-confirm --runs 0", "bool_list_count.log"), "the items are boxed");
}

static void a_printed_source_is_a_source(void **state) {
    (void)state;
    const char *command = V "opt --bridges --passes none --loop 2 corpus/pypy/idioms/if_else.log | " V
                            "--runs 8 --no-confirm -";
    shell_expect_part(shell_run(&arena, "%s", command).out, "1 vectorized, 1 proved");
}

static uint32_t count_in_vector_loops(const char *name, VvIsa isa, VvOpcode opcode) {
    uint32_t count = 0;
    const VvProgram *program = compiled(text_of(name), isa).program;
    VV_FOR_EACH (trace, program->traces)
        if ((*trace)->name && strcmp((*trace)->name, "vector") == 0)
            count += count_ops(*trace, opcode);
    return count;
}

static void arms_get_the_cheapest_safe_access(void **state) {
    (void)state;
    assert_int_equal(count_in_vector_loops("load_if_flag_f64", VV_ISA_AVX2, VV_VEC_MASKED_STORE), 0);
    assert_int_equal(count_in_vector_loops("load_if_flag_f64", VV_ISA_AVX2, VV_VEC_SELECT), 0);
    assert_int_not_equal(count_in_vector_loops("load_if_flag_f64", VV_ISA_AVX2, VV_VEC_STORE), 0);
    assert_int_equal(count_in_vector_loops("scale_if_large_f64", VV_ISA_AVX2, VV_VEC_STORE), 0);
    assert_int_equal(count_in_vector_loops("object_in_arm", VV_ISA_AVX2, VV_GETFIELD_GC_I), 0);
    // With masks, no scalar iteration has to go first.
    assert_string_equal(compiled(text_of("load_if_flag_f64"), VV_ISA_AVX2).program->traces.items[0]->name,
                        "entry");
    assert_string_equal(compiled(text_of("load_if_flag_f64"), VV_ISA_SSE41).program->traces.items[0]->name,
                        "start");
}

static void run_natively(const char *name, VecverifyIsa isa, const uint64_t *inputs, int64_t exit,
                         uint64_t index) {
    const char *text = text_of(name);
    VecverifyTrace *trace = vecverify_trace_parse(text, strlen(text));
    VecverifyCode *code = NULL;
    assert_int_equal(vecverify_compile(trace, &(VecverifyOptions){.isa = isa}, &code), VECVERIFY_OK);
    uint64_t values[4] = {0};
    assert_int_equal(vecverify_code_function(code)(inputs, values), exit);
    assert_int_equal(values[0], index);
    vecverify_code_free(code);
    vecverify_trace_free(trace);
}

static void run_beside_a_hole(VecverifyIsa isa) {
    static uint64_t zeros[ITEMS];
    static uint64_t out[ITEMS];
    static uint8_t flags[ITEMS];
    char *page = mmap(NULL, (size_t)4 * VV_PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(page, VV_PAGE_BYTES, PROT_READ | PROT_WRITE), 0);
    uint64_t hole = (uintptr_t)page + VV_PAGE_BYTES;
    uint64_t none = (uintptr_t)zeros;
    run_natively("colour_key_u8", isa, (uint64_t[]){0, ITEMS, none, hole}, 0, ITEMS);
    run_natively("scale_if_large_f64", isa, (uint64_t[]){0, ITEMS, none, hole, 0}, 0, ITEMS);
    run_natively("filter_i32", isa, (uint64_t[]){0, ITEMS, none, hole, 0}, 0, ITEMS);
    run_natively("load_if_flag_f64", isa, (uint64_t[]){0, ITEMS, none, hole, (uintptr_t)out}, 0, ITEMS);
    run_natively("safe_divide", isa, (uint64_t[]){0, ITEMS, hole, none, (uintptr_t)out}, 0, ITEMS);
    run_natively("object_in_arm", isa, (uint64_t[]){0, ITEMS, none, hole}, 0, ITEMS);
    // The arm is taken right up to the hole, from each place in a vector.
    for (uint64_t taken = 300; taken < 332; taken++) {
        memset(flags, 1, taken);
        run_natively("colour_key_u8", isa, (uint64_t[]){0, ITEMS, (uintptr_t)flags, hole - taken}, 0, ITEMS);
        run_natively("load_if_flag_f64", isa,
                     (uint64_t[]){0, ITEMS, (uintptr_t)flags, hole - 8 * taken, (uintptr_t)out}, 0, ITEMS);
        assert_memory_equal(out, page + VV_PAGE_BYTES - 8 * taken, 8 * taken);
        memset(flags, 0, taken);
    }
    munmap(page, (size_t)4 * VV_PAGE_BYTES);
}

static void an_untaken_arm_may_lie_in_an_unmapped_page(void **state) {
    (void)state;
    run_beside_a_hole(VECVERIFY_SSE41);
    skip_without_avx2();
    run_beside_a_hole(VECVERIFY_AVX2);
    skip_without_avx512();
    run_beside_a_hole(VECVERIFY_AVX512);
    run_beside_a_hole(VECVERIFY_AVX512_VBMI);
}

// Each trace tests one bit of the item, and both sides go on to the next: 2^depth routes.
static const char *diamonds(uint32_t depth) {
    const char *text = "";
    for (uint32_t k = 0; k <= depth; k++) {
        const char *branch = vv_arena_printf(&arena,
                                             "i3 = int_and(i2, %u)\nguard_true(i3) [i0, i1] -> trace %u\n"
                                             "i4 = int_gt(i2, %u)\nguard_true(i4) [i0, i1] -> trace %u\n",
                                             1u << k % 31, k + 1, k, k + 1);
        text = vv_arena_printf(&arena,
                               "%strace %u:\n[i0, i1]\ni6 = int_lt(i0, 100)\nguard_true(i6) [i0] -> exit 0\n"
                               "i2 = getarrayitem_raw_i(i1, i0, descr=<ArrayS 4>)\n%s"
                               "setarrayitem_raw(i1, i0, %u, descr=<ArrayS 4>)\ni5 = int_add(i0, "
                               "1)\njump(i5, i1) -> trace 0 after 1\n",
                               text, k, k < depth ? branch : "", k);
    }
    return text;
}

static void a_refusal_names_its_cause(void **state) {
    assert_null(compiled(diamonds(2), VV_ISA_AVX2).reason);
    VvOptions options = vv_default_options_for(VV_ISA_SSE41);
    shell_expect_part(judged(&arena, *state, parsed(&arena, diamonds(4)), &options, RUNS).reason,
                      "too_many_arms");
    shell_expect_part(judged(&arena, *state, parsed(&arena, diamonds(40)), &options, RUNS).reason,
                      "too_many_arms");
    const char *field =
        with_edit(&arena, text_of("scale_if_large_f64"), "setarrayitem_raw(i3, i0, f8, descr=<ArrayF 8>)",
                  "setfield_gc(i3, f8, descr=floatdescr)");
    shell_expect_part(compiled(field, VV_ISA_AVX2).reason, "conditional_field");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(each_is_vectorized_and_proved, release),
        cmocka_unit_test_teardown(pypys_idioms_are_vectorized_and_proved, release),
        cmocka_unit_test_teardown(a_printed_source_is_a_source, release),
        cmocka_unit_test_teardown(arms_get_the_cheapest_safe_access, release),
        cmocka_unit_test_teardown(an_untaken_arm_may_lie_in_an_unmapped_page, release),
        cmocka_unit_test_teardown(a_refusal_names_its_cause, release),
    };
    return cmocka_run_group_tests(tests, start_prover, stop_prover);
}
