// Very large loops. The work is counted in what the compiler allocates, and never timed.
#include "support/passes.h"
#include "support/shell.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Prints part `k` of a body, which may use the input i(10 + k).
typedef void Part(FILE *out, uint32_t k);

static void bound(FILE *out, uint32_t k) {
    fprintf(out, "i5 = int_lt(i0, i%u)\nguard_true(i5) [i0]\n", 10 + k);
}

static void loaded_bound(FILE *out, uint32_t k) {
    fprintf(out, "i5 = arraylen_gc(i%u, descr=<ArrayS 4>)\ni5 = int_lt(i0, i5)\nguard_true(i5) [i0]\n",
            10 + k);
}

static void field(FILE *out, uint32_t k) {
    fprintf(out, "setfield_gc(i10, i4, descr=<FieldS f%u %u>)\n", k, 16 + 8 * k);
}

static void chase(FILE *out, uint32_t k) {
    (void)k;
    fputs("i4 = getarrayitem_raw_i(i2, i4, descr=<ArrayS 4>)\n", out);
}

static void two_items(FILE *out, uint32_t k) {
    fprintf(out, "i5 = int_add(i0, %u)\nsetarrayitem_raw(i3, i5, i4, descr=<ArrayS 4>)\n", k % 2);
}

static void tick(FILE *out, uint32_t k) {
    (void)k;
    fputs("i5 = getfield_raw_i(i10, descr=<FieldS pypysig_long_struct.c_value 0>)\ni5 = int_sub(i5, 1)\n"
          "setfield_raw(i10, i5, descr=<FieldS pypysig_long_struct.c_value 0>)\n",
          out);
}

static void print_inputs(FILE *out, uint32_t count) {
    fputs("i1, i2, i3", out);
    for (uint32_t k = 0; k < count; k++)
        fprintf(out, ", i%u", 10 + k);
}

static const VvProgram *loop_of(VvArena *arena, Part *part, uint32_t count) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    fputs("[i0, ", out);
    print_inputs(out, count);
    fputs("]\ni5 = int_lt(i0, i1)\nguard_true(i5) [i0]\ni4 = getarrayitem_raw_i(i2, i0, descr=<ArrayS 4>)\n",
          out);
    for (uint32_t k = 0; k < count; k++)
        part(out, k);
    fputs("setarrayitem_raw(i3, i0, i4, descr=<ArrayS 4>)\ni6 = int_add(i0, 1)\njump(i6, ", out);
    print_inputs(out, count);
    fputs(")\n", out);
    fclose(out);
    const VvProgram *program = parsed(arena, text);
    free(text);
    return program;
}

static size_t bytes_in_use(void) {
    struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}

static size_t bytes_to_compile(Part *part, uint32_t count, const char *refusal) {
    VvArena text = {0};
    VvArena arena = {0};
    const VvProgram *source = loop_of(&text, part, count);
    VvOptions options = {.isa = VV_ISA_AVX2, .passes = VV_PASS_ALL, .cost_threshold = -1000000};
    size_t before = bytes_in_use();
    VvCompiled compiled = vv_compile(&arena, source, &options);
    size_t used = bytes_in_use() - before;
    if (refusal)
        shell_expect_part(compiled.reason, refusal);
    else
        assert_null(compiled.reason);
    vv_arena_release(&arena);
    vv_arena_release(&text);
    return used;
}

static void four_times_the_loop_takes_at_most_six_times_the_memory(void **state) {
    static const struct {
        Part *part;
        const char *refusal;
    } shapes[] = {{bound, NULL},
                  {loaded_bound, "too_many_checks"},
                  {field, NULL},
                  {chase, "too_many_checks"},
                  {two_items, "too_many_dependences"},
                  {tick, NULL}};
    (void)state;
#ifdef VECVERIFY_SANITIZE
    skip(); // the sanitizer's allocator keeps no such count
#endif
    for (size_t k = 0; k < sizeof shapes / sizeof *shapes; k++) {
        size_t small = bytes_to_compile(shapes[k].part, 2000, shapes[k].refusal);
        assert_in_range(bytes_to_compile(shapes[k].part, 8000, shapes[k].refusal), small, 6 * small);
    }
}

static void checks_that_share_a_guard_are_proved(void **state) {
    VvArena arena = {0};
    VvOptions options = vv_default_options();
    VvCompiled compiled = judged(&arena, *state, loop_of(&arena, bound, 60), &options, 100);
    assert_in_range(count_ops(compiled.program->traces.items[0], VV_GUARD_TRUE), 2, 30);
    vv_arena_release(&arena);
}

static void the_runs_stop_at_the_time_limit(void **state) {
    VvArena arena = {0};
    VvCheckOptions options = {.optimizer = &vv_own_optimizer,
                              .compile = vv_default_options(),
                              .timeout_seconds = 1e-9,
                              .runs = 1000,
                              .prover = *state};
    assert_in_range(vv_check(&arena, loop_of(&arena, bound, 10), &options).runs, 0, 1);
    vv_arena_release(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(four_times_the_loop_takes_at_most_six_times_the_memory),
        cmocka_unit_test(checks_that_share_a_guard_are_proved),
        cmocka_unit_test(the_runs_stop_at_the_time_limit),
    };
    return cmocka_run_group_tests(tests, start_prover, stop_prover);
}
