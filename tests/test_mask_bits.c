// vec_mask_bits, and the searches for its first and last set lane: what the rules conclude, and the code.
#include "oracle/prove/semantics.h"
#include "tests/support/passes.h"
#include "tests/support/terms.h"

enum { SECONDS = 100 };

typedef struct Mask {
    VvTerm *lanes[VV_MAX_VECTOR_BYTES];
    VvTerm *zeros; // what int_ctz or int_clz gives for its bits
} Mask;

// As two registers, so that their bits have to be joined.
static Mask any_mask(VvTerms *terms, uint32_t count, VvOpcode search) {
    Mask mask = {0};
    VvByte bytes[VV_MAX_VECTOR_BYTES] = {{0}};
    for (uint32_t k = 0; k < count; k++) {
        mask.lanes[k] = vv_sym_is_zero(terms, vv_sym_unknown(terms, 8));
        bytes[k] = (VvByte){vv_sym_choose(terms, mask.lanes[k], UINT64_MAX, 0), 0};
    }
    uint32_t half = count / 2;
    VvTerm *upper = vv_sym_shift_by(terms, VV_TERM_SHL, vv_sym_mask_bits(terms, bytes + half, 1, half), half);
    VvSymbolic bits = {.scalar = vv_sym_or(terms, vv_sym_mask_bits(terms, bytes, 1, half), upper)};
    VvTrace trace = {.ops = {(VvOp[]){{.type = VV_INT}, {search, VV_INT, 1, .args = (VvRef[]){0}}}, 2, 2}};
    mask.zeros = vv_sym_compute(terms, &trace, 1, &bits).scalar;
    return mask;
}

// `found` is the lane that the search stops at, or `count` if there is none.
static void check_search(Pool *pool, uint32_t count, VvOpcode search, uint32_t found) {
    VvTerms *terms = &pool->terms;
    Mask mask = any_mask(terms, count, search);
    uint64_t zeros = found == count ? 64 : search == VV_INT_CTZ ? found : 63 - found;
    vv_facts_assume(&pool->facts, vv_sym_equal(terms, mask.zeros, vv_sym_constant(terms, zeros)));
    for (uint32_t k = 0; k < count; k++) {
        bool is_passed = found == count || (search == VV_INT_CTZ ? k < found : k > found);
        assert_int_equal(vv_facts_show(&pool->facts, mask.lanes[k]), k == found);
        assert_int_equal(vv_facts_show(&pool->facts, vv_sym_not(terms, mask.lanes[k])), is_passed);
    }
    VvTerm *index = vv_sym_unknown(terms, 64);
    assert_ptr_equal(vv_facts_simplify(&pool->facts, vv_sym_plus(terms, index, mask.zeros)),
                     vv_sym_affine(terms, index, 1, zeros));
}

static void a_count_of_zeros_settles_the_lanes_up_to_the_one_found(void **state) {
    static const uint32_t cases[][2] = {{2, 0}, {2, 1}, {2, 2}, {8, 0}, {8, 5}, {8, 8}, {32, 17}, {32, 31}};
    VvConfirmer *confirmer = vv_confirmer_new(NULL);
    ((Pool *)*state)->records_steps = true;
    for (uint32_t k = 0; k < 2 * VV_COUNT(cases); k++) {
        Pool *pool = emptied(state);
        check_search(pool, cases[k / 2][0], k % 2 ? VV_INT_CLZ : VV_INT_CTZ, cases[k / 2][1]);
        VvConfirmation all =
            vv_confirm(confirmer, &pool->arena, (VvRecords){&pool->terms.steps, 1, 1}, SECONDS);
        assert_true(all.steps > 0);
        assert_int_equal(all.confirmed, all.steps);
    }
    vv_confirmer_free(confirmer);
}

static const char *const search_loop = "[i0, i1, i2]\n"
                                       "v3[%uxi%u] = vec_load_i(i1, i0, 1, 0, descr=<ArrayS %u>)\n"
                                       "v4 = vec_expand_i(i2)\n"
                                       "v5 = %s(v3, v4)\n"
                                       "i6 = vec_mask_bits(v5)\n"
                                       "i7 = int_ctz(i6)\n"
                                       "i8 = int_clz(i6)\n"
                                       "guard_true(i6) [i7, i8]\n"
                                       "i9 = int_ctz(i6)\n"
                                       "i10 = int_add(i0, 32)\n"
                                       "i11 = int_lt(i10, 64)\n"
                                       "guard_true(i11) [i7, i8, i9]\n"
                                       "jump(i10, i1, i2)\n";

static void the_code_of_a_search_is_proved_for_each_shape(void **state) {
    static const uint32_t shapes[][2] = {{64, 1}, {32, 1}, {5, 1}, {16, 2}, {8, 2},
                                         {16, 4}, {8, 4},  {3, 4}, {4, 8},  {1, 8}};
    for (uint32_t k = 0; k < 2 * ISA_TURNS * VV_COUNT(shapes); k++) {
        VvArena arena = {0};
        const uint32_t *shape = shapes[k / ISA_TURNS / 2];
        const char *text = vv_arena_printf(&arena, search_loop, shape[0], 8 * shape[1], shape[1],
                                           k / ISA_TURNS % 2 ? "vec_int_xor" : "vec_int_gt");
        VvCheckOptions options = {
            .optimizer = &vv_own_optimizer, .compile.isa = isa_in_turn(k), .runs = 10, .prover = *state};
        VvReport report = vv_check(&arena, parsed(&arena, text), &options);
        assert_int_equal(report.machine_verdict, VV_PROVED);
        assert_true(vv_all_runs(&report) > 0 && report.mismatches == 0);
        vv_arena_release(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        POOL_TEST(a_count_of_zeros_settles_the_lanes_up_to_the_one_found),
        cmocka_unit_test(the_code_of_a_search_is_proved_for_each_shape),
    };
    return cmocka_run_group_tests(tests, start_prover, stop_prover);
}
