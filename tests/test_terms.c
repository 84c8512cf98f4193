// Rewrites and ranges of terms, against plain evaluation.
#include "tests/support/terms.h"

#include <cmocka.h>

static void an_average_rounded_up_less_the_lost_bit_is_rounded_down(void **state) {
    VvTerms *terms = &emptied(state)->terms;
    for (uint32_t bits = 16; bits <= 64; bits += 48) {
        VvTerm *x = vv_sym_unknown(terms, bits);
        VvTerm *y = vv_sym_unknown(terms, bits);
        VvTerm *sum = vv_sym_plus(terms, x, y);
        VvTerm *up = vv_sym_shift_by(terms, VV_TERM_LSHR, vv_sym_affine(terms, sum, 1, 1), 1);
        VvTerm *down = vv_sym_minus(terms, up, vv_sym_wrap(terms, vv_sym_xor(terms, x, y), 1, false));
        // Whole words may wrap, and then it is not so.
        assert_int_equal(down == vv_sym_shift_by(terms, VV_TERM_LSHR, sum, 1), bits < 64);
    }
}

static void rewrites_keep_values_and_ranges_hold_them(void **state) {
    for (uint32_t round = 0; round < rounds(2000); round++) {
        Pool *pool = filled(state, MIX_ALL, MOST_SAMPLES);
        for (uint32_t k = 0; k < pool->count; k++) {
            uint32_t bits = 1 + below(pool, 64);
            uint64_t low = value_in(pool, vv_sym_low_bits(&pool->terms, pool->samples[k].term, bits), 0);
            assert_int_equal((low ^ pool->samples[k].values[0]) & vv_word_low_mask(bits), 0);
            assert_int_equal(
                value_in(pool, vv_sym_with_monic_products(&pool->terms, pool->samples[k].term), 0),
                pool->samples[k].values[0]);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        POOL_TEST(an_average_rounded_up_less_the_lost_bit_is_rounded_down),
        POOL_TEST(rewrites_keep_values_and_ranges_hold_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
