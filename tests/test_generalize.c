// Bytes take an unknown in a replay only if all of them are what that unknown stands for.
#include "oracle/machine/generalize.h"
#include "tests/support/terms.h"

#include <string.h>

#include <cmocka.h>

enum { LANE = 8 };

static bool never_proved_equal(void *context, const VvByte *a, const VvByte *b, uint32_t size) {
    (void)context, (void)a, (void)b, (void)size;
    return false;
}

static VvInstruction decoded(const char *bytes) {
    VvInstruction ins;
    assert_null(vv_decode((const uint8_t *)bytes, (uint32_t)strlen(bytes), 0, VV_ISA_AVX512, &ins));
    return ins;
}

static void lanes_share_an_unknown_only_if_every_byte_is_the_same(void **state) {
    VvTerms *terms = &emptied(state)->terms;
    for (uint32_t changed = 0; changed <= LANE; changed++) { // the last round changes no byte
        VvByte vector[2 * LANE];
        vv_unknown_bytes(terms, LANE, vector);
        memcpy(vector + LANE, vector, LANE * sizeof *vector);
        if (changed < LANE)
            vv_unknown_bytes(terms, 1, vector + LANE + changed);
        VvRenaming renaming = {.same_lane = never_proved_equal};
        const VvByte *renamed = vv_rename_lanes(terms, &renaming, vector, vv_lanes_in(2 * LANE, LANE));
        assert_int_equal(vv_same_bytes(renamed, renamed + LANE, LANE), changed == LANE);
    }
}

static void a_reload_is_a_spilled_result_only_if_every_byte_is_the_same(void **state) {
    VvTerms *terms = &emptied(state)->terms;
    const VvInstruction square = decoded("\xC5\xF9\xD5\xC8");     // vpmullw xmm1, xmm0, xmm0
    const VvInstruction reload = decoded("\xC5\xF1\x68\x14\x24"); // vpunpckhbw xmm2, xmm1, [rsp]
    for (int differs = 0; differs <= 1; differs++) {
        VvMachine machine = {.terms = terms};
        VvRenaming renaming = {.same_lane = never_proved_equal};
        (void)vv_rename_lanes(terms, &renaming, vv_vector(&machine, 0), vv_lanes_in(VV_XMM_BYTES, 2));
        const VvHistory first = {.ins = &square, .before = machine};
        vv_lift(&machine, &square);

        VvByte slot[VV_XMM_BYTES];
        VvByte *last = &slot[VV_XMM_BYTES - 1];
        memcpy(slot, vv_vector(&machine, 1), sizeof slot);
        if (differs)
            vv_unknown_bytes(terms, 1, last);
        const VvHistory second = {.ins = &reload, .before = machine, .loaded = slot, .earlier = &first};

        // The result ends with the last byte of xmm1, and then that of the slot.
        const VvByte *ends = vv_generalize(&second, 2, &renaming) + VV_XMM_BYTES - 2;
        assert_false(vv_same_bytes(ends, vv_vector(&machine, 1) + VV_XMM_BYTES - 1, 1));
        assert_true(vv_same_bytes(ends + 1, differs ? last : ends, 1));
    }
}

static void a_mask_is_replayed_only_in_the_register_that_got_it(void **state) {
    VvTerms *terms = &emptied(state)->terms;
    const VvInstruction code[] = {decoded("\x62\xF2\x7E\x08\x29\xC8"),  // vpmovb2m k1, xmm0
                                  decoded("\xC5\xF5\x4B\xDA"),          // kunpckbw k3, k1, k2
                                  decoded("\x62\xF2\x7E\x08\x28\xCB")}; // vpmovm2b xmm1, k3
    VvMachine machine = {.terms = terms};
    VvRenaming renaming = {.same_lane = never_proved_equal};
    const VvByte *renamed =
        vv_rename_lanes(terms, &renaming, vv_vector(&machine, 0), vv_lanes_in(VV_XMM_BYTES, 1));
    (void)vv_mask(&machine, 2);
    VvHistory steps[VV_COUNT(code)];
    for (size_t k = 0; k < VV_COUNT(code); k++) {
        steps[k] = (VvHistory){.ins = &code[k], .before = machine, .earlier = k ? &steps[k - 1] : NULL};
        vv_lift(&machine, &code[k]);
    }
    const VvByte *general = vv_generalize(&steps[2], VV_COUNT(code), &renaming);
    assert_true(vv_same_bytes(general, vv_vector(&machine, 1), LANE));
    assert_ptr_equal(vv_top_bit(terms, general[LANE]), vv_top_bit(terms, renamed[0]));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        POOL_TEST(lanes_share_an_unknown_only_if_every_byte_is_the_same),
        POOL_TEST(a_reload_is_a_spilled_result_only_if_every_byte_is_the_same),
        POOL_TEST(a_mask_is_replayed_only_in_the_register_that_got_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
