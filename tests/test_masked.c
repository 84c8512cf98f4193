// Masked loads and stores: what they touch, their code, and the proof of that code.
#include "fuzz/soundness/flips.h"
#include "oracle/machine/machine.h"
#include "oracle/run/interpret.h"
#include "support/backend.h"
#include "support/passes.h"
#include "support/seeds.h"
#include "support/shell.h"
#include "text/text.h"
#include "x86/x86.h"

static VvArena arena;

#define TEXT(...) vv_arena_printf(&arena, __VA_ARGS__)

// What they touch.

// The first `active` lanes end the page, and the others lie in the unmapped page after it.
static void check_page_edge(VvRandom *random, uint32_t size, uint32_t lanes, uint32_t active) {
    const char *flags = "";
    for (uint32_t k = 0; k < lanes; k++)
        flags = TEXT("%s%s%s", flags, k ? ", " : "", k < active ? "i1" : "i2");
    const char *type = TEXT("[%uxi%u]", lanes, 8 * size);
    const char *place = TEXT("0, %u, descr=<ArrayS %u>", VV_PAGE_BYTES - active * size, size);
    const char *text = TEXT("[i0, i1]\n"
                            "i2 = int_invert(i1)\n"
                            "v3%s = vec_build(%s)\n"
                            "v4%s = vec_masked_load(i0, 0, v3, %s)\n"
                            "v5%s = vec_int_sub(v4, v3)\n"
                            "vec_masked_store(i0, 0, v3, v5, %s)\n"
                            "i6 = int_is_zero(i1)\n"
                            "v7%s = vec_masked_load(i0, 0, i6, %s)\n"
                            "vec_masked_store(i0, 0, i6, v3, %s)\n"
                            "guard_true(i6) [v4, v7]\n"
                            "jump(i0, i1)\n",
                            type, flags, type, place, type, place, type, place, place);
    // Only the top bit of a lane says that it is active.
    check_machine_code(&arena, parsed(&arena, text), random, 1, UINT64_C(0x8000000080008080));
    vv_arena_release(&arena);
}

static void an_inactive_lane_cannot_fault(void **state) {
    (void)state;
    VvRandom random = seeded();
    for (uint32_t size = 1; size <= 8; size *= 2)
        for (uint32_t lanes = 1; lanes <= VV_MAX_VECTOR_BYTES / size; lanes++)
            for (uint32_t active = 0; active <= lanes; active++)
                check_page_edge(&random, size, lanes, active);
    skip_without_avx512();
}

static void an_active_lane_is_moved_and_another_is_zero(void **state) {
    (void)state;
    const VvProgram *program =
        parsed(&arena, "[i0]\n"
                       "v1[4xi16] = vec_build(-1, 32767, -32768, 1)\n"
                       "v2 = vec_masked_load(i0, 0, v1, 2, 0, descr=<ArrayS 2>)\n"
                       "vec_masked_store(i0, 1, v1, v1, 2, 0, descr=<ArrayS 2>)\n"
                       "v3[4xi16] = vec_masked_load(i0, 0, 256, 2, 0, descr=<ArrayS 2>)\n"
                       "guard_true(0) [v2, v3]\n"
                       "jump(i0)\n");
    static const uint16_t items[] = {1, 2, 3, 4};
    VvInput *input = vv_new_input(&arena, 1);
    input->words[0] = VV_PAGE_BYTES;
    vv_add_range(&arena, input, VV_PAGE_BYTES, items, sizeof items);
    VvRun run = vv_interpret(&arena, program, input, (VvRunOptions){0});
    assert_int_equal(run.ending, VV_ENDING_EXIT);
    assert_int_equal(run.values[0], 0x0000000300000001);
    assert_int_equal(run.values[1], 0x80000003FFFF0001);
}

static void a_mask_and_its_value_share_their_type(void **state) {
    (void)state;
    const char *text = vv_program_text(
        &arena, parsed(&arena, "[i0, v1, v2[3xi16], v3[8xi32]]\n"
                               "v4 = vec_masked_load(i0, 0, v2, 2, 0, descr=<ArrayS 2>)\n"
                               "vec_masked_store(i0, 0, v1, v4, 2, 0, descr=<ArrayS 2>)\n"
                               "v5[8xf32] = vec_masked_load(i0, 0, v3, 4, 0, descr=<ArrayU 4>)\n"
                               "v6 = vec_masked_load(i0, 0, i0, 1, 0, descr=<ArrayU 1>)\n"
                               "jump(i0, v1, v2, v3)\n"));
    static const char *const types[] = {"v1[3xi16]", "v3[8xi32]", "v4[3xi16]", "v5[8xf32]", "v6[16xi8]"};
    for (size_t k = 0; k < VV_COUNT(types); k++)
        shell_expect_part(text, types[k]);
}

static void equiv_does_not_judge_them(void **state) {
    (void)state;
    ShellResult result = shell_run(
        &arena,
        "echo '[i0, v1]\nvec_masked_store(i0, 0, v1, v1, 1, 0, descr=long)\njump(i0, v1)' >$T/a.trace && "
        "%s equiv $T/a.trace $T/a.trace",
        VECVERIFY_COMMAND);
    assert_int_equal(result.status, 3);
    shell_expect_part(result.out, "masked loads and stores are not compared");
}

// The proof of their code.

static VvCodeAnswer prove_code(VvProver *prover, const VvProgram *program, const VvCode *code, VvIsa isa) {
    VvCodeQuestion question = {program, code, isa, .timeout_seconds = 1e6, .records_steps = true};
    return vv_prove_code(prover, &arena, &question);
}

static void expect_proved(VvProver *prover, const char *text, VvConfirmer *confirmer) {
    const VvProgram *program = parsed(&arena, text);
    for (VvIsa isa = VV_ISA_SSE41; isa <= VV_ISA_AVX512; isa++) {
        VvCode code = vv_x86_emit(&arena, program, isa);
        VvCodeAnswer answer = prove_code(prover, program, &code, isa);
        if (answer.verdict != VV_PROVED)
            fail_msg("%s\n%s", text, answer.detail);
        if (!confirmer)
            continue;
        VvConfirmation confirmation = vv_confirm(confirmer, &arena, answer.records, 1e6);
        if (!vv_is_confirmed(&confirmation))
            fail_msg("%s\n%s", text, vv_confirmation_text(&arena, &confirmation));
    }
    vv_arena_release(&arena);
}

// `mask` is v6, which compares two arrays; v4, which is any vector; or i3, which is any integer.
static const char *copy_under(const char *mask, uint32_t size, uint32_t lanes) {
    const char *type = TEXT("[%uxi%u]", lanes, 8 * size);
    const char *place = TEXT("%u, 0, descr=<ArrayS %u>", size, size);
    return TEXT("[i0, i1, i2, i3]\n"
                "v4%s = vec_load_i(i1, i0, %s)\n"
                "v5%s = vec_load_i(i2, i0, %s)\n"
                "v6%s = vec_int_gt(v4, v5)\n"
                "vec_masked_store(i2, i0, %s, v4, %s)\n"
                "v7%s = vec_masked_load(i3, i0, %s, %s)\n"
                "i8 = int_add(i0, %u)\n"
                "i9 = int_lt(i8, 100)\n"
                "guard_true(i9) [i8, v7]\n"
                "jump(i8, i1, i2, i3)\n",
                type, place, type, place, type, mask, place, type, mask, place, lanes);
}

static const char *const masks[] = {"v6", "v4", "i3"};

static void every_shape_is_proved(void **state) {
    for (uint32_t size = 1; size <= 8; size *= 2)
        for (uint32_t lanes = 1; lanes <= VV_MAX_VECTOR_BYTES / size; lanes++)
            expect_proved(*state, copy_under(masks[(lanes + size) % VV_COUNT(masks)], size, lanes), NULL);
}

static void whole_registers_are_confirmed(void **state) {
    VvConfirmer *confirmer = vv_confirmer_new(NULL);
    for (uint32_t size = 1; size <= 8; size *= 2)
        expect_proved(*state, copy_under("v6", size, VV_MAX_VECTOR_BYTES / size), confirmer);
    expect_proved(*state, copy_under("i3", 4, 8), confirmer);
    vv_confirmer_free(confirmer);
}

// A proof that forked at each of these would never end.
static void many_conditions_add_up(void **state) {
    const char *text = "[i0, i1, i2, i3]\n";
    for (uint32_t k = 100; k < 132; k++)
        text = TEXT("%si%u = raw_load_i(i0, %u, descr=<ArrayU 1>)\n"
                    "v%u[1xi8] = vec_masked_load(i1, %u, i%u, 1, 0, descr=<ArrayU 1>)\n"
                    "vec_masked_store(i2, %u, i%u, v%u, 1, 0, descr=<ArrayU 1>)\n"
                    "v1%u[16xi8] = vec_masked_load(i1, %u, i3, 16, 0, descr=<ArrayU 1>)\n"
                    "v2%u[16xi8] = vec_masked_load(i1, %u, i3, 16, 16, descr=<ArrayU 1>)\n"
                    "vec_masked_store(i2, %u, v1%u, v2%u, 16, 0, descr=<ArrayU 1>)\n",
                    text, k, k, k, k, k, k, k, k, k, k, k, k, k, k, k);
    expect_proved(*state, TEXT("%sjump(i0, i1, i2, i3)\n", text), NULL);
}

static void no_changed_bit_is_proved_wrongly(void **state) {
    VvRandom random = seeded();
    uint32_t counts[VV_FLIP_OUTCOMES] = {0};
    for (uint32_t k = 0; k < rounds(36); k++) {
        uint32_t size = 2U << k % 2;
        const VvProgram *source = parsed(&arena, copy_under(masks[k % VV_COUNT(masks)], size, 16 / size));
        VvCheckOptions options = {
            .optimizer = &vv_own_optimizer, .compile.isa = some_isa(k / 6 % 2), .runs = 64, .prover = *state};
        VvCompiled compiled = vv_compile(&arena, source, &options.compile);
        counts[vv_flip_bit(&arena, source, &compiled, options,
                           vv_random_below(&random, 8 * compiled.code.size))
                   .outcome]++;
        vv_arena_release(&arena);
    }
    assert_int_equal(counts[VV_FLIP_UNSOUND], 0);
    assert_true(counts[VV_FLIP_REFUTED] > counts[VV_FLIP_PROVED]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_inactive_lane_cannot_fault),
        cmocka_unit_test(an_active_lane_is_moved_and_another_is_zero),
        cmocka_unit_test(a_mask_and_its_value_share_their_type),
        cmocka_unit_test(equiv_does_not_judge_them),
        cmocka_unit_test(every_shape_is_proved),
        cmocka_unit_test(whole_registers_are_confirmed),
        cmocka_unit_test(many_conditions_add_up),
        cmocka_unit_test(no_changed_bit_is_proved_wrongly),
    };
    int failures = cmocka_run_group_tests(tests, start_prover, stop_prover);
    vv_arena_release(&arena);
    return failures;
}
