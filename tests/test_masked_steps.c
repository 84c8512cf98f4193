// The ways into and out of vector code on a target with mask registers: which traces a run goes through.
#include "support/passes.h"
#include "support/shell.h"

#include <string.h>

// Three arrays, each at the start of a page.
enum { A = 1 << 20, B = 2 << 20, C = 3 << 20, MOST_TRACES = 128 };

static VvArena arena;

static const VvProgram *source_of(const char *name) {
    return parsed(&arena, shell_read_file(&arena, vv_arena_printf(&arena, "corpus/%s.trace", name)));
}

static const VvProgram *compiled(const VvProgram *source) {
    VvOptions options = vv_default_options_for(VV_ISA_AVX512);
    return vv_compile(&arena, source, &options).program;
}

typedef struct Visits {
    const VvProgram *program;
    uint64_t iterations;
    uint32_t counts[MOST_TRACES];
} Visits;

static bool count_visit(void *context, uint32_t trace, const VvDecodedOp *op, VvValue *values,
                        bool takes_edge) {
    (void)op;
    (void)values;
    ((Visits *)context)->counts[trace] += takes_edge;
    return true;
}

static uint32_t visits_to(const Visits *visits, const char *name) {
    uint32_t count = 0;
    for (uint32_t k = 0; k < visits->program->traces.count; k++)
        count += strcmp(visits->program->traces.items[k]->name, name) == 0 ? visits->counts[k] : 0;
    return count;
}

// Iterations that were begun in scalar code, beyond the run-in.
static uint32_t in_scalars(const Visits *visits) {
    return visits_to(visits, "scalar") + visits_to(visits, "detour");
}

// The inputs are 0, `n` and then `words`. If `string` is not 0, the first array has so many ones and then a
// zero.
static Visits run(const VvProgram *program, uint64_t n, const uint64_t words[3], uint32_t string) {
    assert_in_range(program->traces.count, 1, MOST_TRACES);
    VvInput *input = vv_new_input(&arena, vv_input_words(program));
    input->words[1] = n;
    memcpy(&input->words[2], words, VV_MIN(input->word_count - 2, 3) * sizeof *words);
    if (string)
        vv_add_range(&arena, input, words[0], memset(VV_NEW(&arena, uint8_t, string + 1), 1, string),
                     string + 1);
    Visits visits = {.program = program};
    VvRunOptions options = {
        .iteration_limit = 20000, .fill = true, .watcher = count_visit, .watcher_context = &visits};
    VvRun ran = vv_interpret(&arena, program, input, options);
    assert_int_equal(ran.ending, VV_ENDING_EXIT);
    visits.iterations = ran.iterations;
    return visits;
}

static void no_length_leaves_iterations_to_scalar_code(void **state) {
    (void)state;
    static const char *const loops[] = {
        "kernels/add_i8",  "kernels/widen_i32_f64", "kernels/gray_u8",     "kernels/swap_pairs_i16",
        "kernels/sum_i64", "kernels/delta_i32",     "ordinary/filter_i32", "ordinary/find_last_i32"};
    for (size_t k = 0; k < VV_COUNT(loops); k++) {
        const VvProgram *program = compiled(source_of(loops[k]));
        bool has_one_array = strstr(loops[k], "sum") || strstr(loops[k], "find");
        uint64_t words[] = {A, has_one_array ? 0 : B, strstr(loops[k], "add") ? C : 0};
        for (uint64_t n = 1; n < 140; n += 3) {
            Visits visits = run(program, n, words, 0);
            if (visits.iterations != n || in_scalars(&visits) != 0 || visits_to(&visits, "finish") != 1)
                fail_msg("%s takes %u scalar iterations of %u", loops[k], in_scalars(&visits), (unsigned)n);
        }
        vv_arena_release(&arena);
    }
}

static void a_reduction_is_folded_in_the_tail_alone(void **state) {
    (void)state;
    const VvProgram *program = compiled(source_of("kernels/sum_i64"));
    VV_FOR_EACH (trace, program->traces)
        assert_int_equal(count_ops(*trace, VV_VEC_UNPACK_I) != 0, strcmp((*trace)->name, "masked") == 0);
    vv_arena_release(&arena);
}

static void a_long_run_is_peeled_in_one_step_if_it_is_off_a_line(void **state) {
    (void)state;
    const VvProgram *program = compiled(source_of("kernels/add_f64"));
    for (uint64_t skew = 0; skew < 64; skew += 8) {
        // The peel leaves ten steps of the main loop and one iteration, so a wrong count would show in the
        // loops.
        uint64_t peeled = (64 - skew) % 64 / 8;
        Visits visits = run(program, peeled + 321, (const uint64_t[]){A, B, C + skew}, 0);
        assert_int_equal(visits_to(&visits, "peel"), skew != 0);
        assert_int_equal(visits_to(&visits, "vector"), 10);
        assert_int_equal(visits_to(&visits, "entry"), 1);
    }
    Visits visits = run(program, 20, (const uint64_t[]){A, B, C + 16}, 0);
    assert_int_equal(visits_to(&visits, "peel"), 0);
    vv_arena_release(&arena);
}

static void an_update_in_place_ends_in_no_masked_store(void **state) {
    (void)state;
    const VvProgram *program = compiled(source_of("kernels/axpy_f64"));
    Visits visits = run(program, 1001, (const uint64_t[]){A + 16, B + 16, 0}, 0);
    assert_int_equal(visits_to(&visits, "peel"), 1);
    assert_int_equal(visits_to(&visits, "masked"), 0);
    visits = run(program, 20, (const uint64_t[]){A, B, 0}, 0);
    assert_int_equal(visits_to(&visits, "tail"), 5);
    vv_arena_release(&arena);
}

static void a_walk_downwards_is_peeled_by_a_mask_but_ends_without_one(void **state) {
    (void)state;
    Visits visits =
        run(compiled(source_of("kernels/reverse_i32")), 1001, (const uint64_t[]){A, B + 16, 0}, 0);
    assert_int_equal(visits_to(&visits, "peel"), 1);
    assert_int_equal(visits_to(&visits, "masked"), 0);
    vv_arena_release(&arena);
}

// The stores are aligned, so the loads meet the end of each page within a step.
static void a_masked_step_goes_up_to_the_end_of_a_page(void **state) {
    (void)state;
    const VvProgram *program = compiled(source_of("ordinary/copy_string_u8"));
    Visits visits = run(program, 10000, (const uint64_t[]){A + 5, B + 37, 0}, 10000);
    assert_int_equal(visits.iterations, 10000);
    assert_in_range(visits_to(&visits, "count"), 2, 4);
    assert_int_equal(in_scalars(&visits), 0);
    vv_arena_release(&arena);
}

static void scalar_code_does_few_iterations_before_an_exit(void **state) {
    (void)state;
    static const char *const loops[] = {"kernels/guard_strlen_u8", "ordinary/copy_string_u8"};
    for (size_t k = 0; k < VV_COUNT(loops); k++) {
        const VvProgram *program = compiled(source_of(loops[k]));
        for (uint32_t length = 16; length < 400; length += 7) {
            // The exit is in a step of a loop, and then in the tail.
            for (uint64_t n = 1000; n; n = n == 1000 ? length + 1 : 0) {
                Visits visits = run(program, n, (const uint64_t[]){A, B, 0}, length);
                assert_int_equal(visits.iterations, length);
                assert_in_range(in_scalars(&visits), 1, 8);
            }
        }
        vv_arena_release(&arena);
    }
}

// for (; i < *n; i++) b[i] = a[i] + 1, downwards or upwards, and with or without an exit on a zero.
static const char *const with_loaded_bound = "[i0, p1, i2, i3]\n"
                                             "i4 = getfield_gc_i(p1, descr=<FieldS list.length 8>)\n"
                                             "i5 = int_lt(i0, i4)\n"
                                             "guard_true(i5) [i0]\n"
                                             "i6 = int_mul(i0, %d)\n"
                                             "i7 = getarrayitem_raw_i(i2, i6, descr=<ArrayU 2>)\n"
                                             "guard_true(%s) [i0]\n"
                                             "i8 = int_add(i7, 1)\n"
                                             "setarrayitem_raw(i3, i6, i8, descr=<ArrayU 2>)\n"
                                             "i9 = int_add(i0, 1)\n"
                                             "jump(i9, p1, i2, i3)\n";

static void each_shortfall_is_proved_in_both_directions(void **state) {
    for (int k = 0; k < 4; k++) {
        const char *text = vv_arena_printf(&arena, with_loaded_bound, k % 2 ? -1 : 1, k / 2 ? "i7" : "1");
        VvOptions options = vv_default_options_for(VV_ISA_AVX512);
        VvCompiled result = judged(&arena, *state, parsed(&arena, text), &options, 40);
        uint32_t counts = 0;
        VV_FOR_EACH (trace, result.program->traces)
            counts += strcmp((*trace)->name, "count") == 0;
        // An exit gives one for the page and one for itself. A masked tail adds the bound, and its own exit.
        uint32_t for_tail = k % 2 ? 0 : 1;
        assert_in_range(counts, k / 2 ? 2 + 2 * for_tail : for_tail, k / 2 ? MOST_TRACES : for_tail);
        vv_arena_release(&arena);
    }
}

static void a_long_reversal_half_a_line_off_runs_in_half_registers(void **state) {
    (void)state;
    const VvProgram *program = compiled(source_of("kernels/reverse_i32"));
    for (uint64_t n = 992; n <= 1008; n++) {
        uint32_t steps = visits_to((Visits[]){run(program, n, (uint64_t[3]){A, B}, 0)}, "vector");
        assert_int_equal(steps > 1000 / 32 - 2, n == 1000);
    }
    vv_arena_release(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_length_leaves_iterations_to_scalar_code),
        cmocka_unit_test(a_reduction_is_folded_in_the_tail_alone),
        cmocka_unit_test(a_long_run_is_peeled_in_one_step_if_it_is_off_a_line),
        cmocka_unit_test(a_long_reversal_half_a_line_off_runs_in_half_registers),
        cmocka_unit_test(an_update_in_place_ends_in_no_masked_store),
        cmocka_unit_test(a_walk_downwards_is_peeled_by_a_mask_but_ends_without_one),
        cmocka_unit_test(a_masked_step_goes_up_to_the_end_of_a_page),
        cmocka_unit_test(scalar_code_does_few_iterations_before_an_exit),
        cmocka_unit_test(each_shortfall_is_proved_in_both_directions),
    };
    return cmocka_run_group_tests(tests, start_prover, stop_prover);
}
