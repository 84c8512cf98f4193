// The loops that a foreign optimizer is given.
#include "fuzz/generate/confine.h"
#include "fuzz/generate/draft.h"
#include "fuzz/generate/generate.h"
#include "fuzz/generate/mutate.h"
#include "oracle/api/own_optimizer.h"
#include "oracle/equiv/pairing.h"
#include "oracle/support/bits.h"
#include "tests/support/shell.h"
#include "text/text.h"

#include <string.h>

#include <cmocka.h>

static VvArena arena;

static VvLimits limits_of(const char *operations, const char *types) {
    VvLimits limits;
    assert_null(vv_parse_limits(&arena, operations, types, &limits));
    return limits;
}

// May be NULL. Every second one is a mutant.
static const VvProgram *loop_number(uint64_t number, const VvLimits *limits) {
    VvReproducer made = vv_generate(&arena, (const uint8_t *)&(uint64_t){vv_scramble(number)}, sizeof number);
    made = number % 2 ? vv_mutate(&arena, &made, number) : made;
    const VvProgram *loop = vv_confine(&arena, made.source, limits, number);
    return loop ? vv_with_any_operation(&arena, loop, limits, number) : NULL;
}

static void lists_are_read_from_left_to_right(void **state) {
    (void)state;
    VvLimits limits = limits_of("int_*, -*_ovf,int_add_ovf,jump,label,call_i", "-f64");
    assert_true(limits.operations[VV_INT_XOR] && limits.operations[VV_INT_ADD_OVF]);
    assert_false(limits.operations[VV_INT_SUB_OVF] || limits.operations[VV_UINT_LT]);
    limits = limits_of("-int_xor", "-f64");
    assert_true(limits.operations[VV_UINT_LT] && (limits.types >> VV_DATA_U8 & 1));
    assert_false(limits.operations[VV_INT_XOR] || limits.operations[VV_FLOAT_LT] ||
                 limits.operations[VV_VEC_INT_ADD]);
    limits = limits_of(NULL, "all");
    assert_true(limits.operations[VV_VEC_INT_ADD]);
    assert_false(limits.operations[VV_VEC_MASKED_LOAD]);
    assert_non_null(vv_parse_limits(&arena, "vec_masked_load", "all", &limits));
    assert_non_null(vv_parse_limits(&arena, "", NULL, &limits));
}

// By their text, so that this does not rest on vv_is_within_limits.
static void loops_hold_nothing_but_what_is_allowed(void **state) {
    (void)state;
    enum { LOOPS = 150 };
    static const struct {
        const char *operations, *types;
        const char *banned[8];
    } cases[] = {
        {NULL, NULL, {"vec_", "rounded", "None", "->", "overflow(i", "trace"}},
        {NULL, "all", {"masked", "compress", "rounded", "None", "->"}},
        {NULL, "i32", {"float", " f", "[f", " p", "[p", "ArrayU", "ArrayS 8", "FieldU"}},
        {NULL, "f64", {"ArrayS", "ArrayU", "ArrayP", "FieldS", "singlefloat"}},
        {"-int_add,-guard_*", NULL, {"int_add(", "guard"}},
        {"vec_load_i,vec_store,vec_int_add,int_add", "vector,i8", {"xf", "guard", "vec_int_sub", "ArrayS 4"}},
        {"guard_no_overflow", NULL, {"guard", " = "}},
    };
    for (size_t k = 0; k < VV_COUNT(cases); k++) {
        uint32_t made = 0;
        for (uint64_t number = 0; number < LOOPS; number++, vv_arena_release(&arena)) {
            VvLimits limits = limits_of(cases[k].operations, cases[k].types);
            const VvProgram *loop = loop_number(number, &limits);
            made += loop != NULL;
            const char *text = loop ? vv_program_text(&arena, loop) : "";
            for (size_t n = 0; n < VV_COUNT(cases[k].banned) && cases[k].banned[n]; n++)
                if (strstr(text, cases[k].banned[n]))
                    fail_msg("'%s' is in\n%s", cases[k].banned[n], text);
        }
        assert_true(made > LOOPS * 3 / 4);
    }
}

static void every_scalar_operation_comes_soon_in_loops_that_can_be_judged(void **state) {
    (void)state;
    VvLimits limits = limits_of(NULL, NULL);
    VvLimits seen = {0};
    VvOptions options = {.isa = VV_ISA_SSE41, .skips_code = true};
    for (uint64_t number = 0; number < 600; number++, vv_arena_release(&arena)) {
        const VvProgram *loop = loop_number(number, &limits);
        if (!loop)
            continue;
        VvPairing pairing;
        assert_null(vv_make_pairing(&arena, loop, loop, false, &pairing));
        assert_null(vv_compile(&arena, loop, &options).unsupported);
        vv_widen_limits(&seen, loop);
    }
    for (uint32_t opcode = 0; opcode < VV_OPCODE_COUNT; opcode++)
        if (seen.operations[opcode] != limits.operations[opcode])
            fail_msg("%s", vv_op_table[opcode].name);
    assert_int_equal(seen.types, limits.types);
}

// A saved case is an input for the engines too.
static void a_loop_within_the_limits_stays_as_it_is(void **state) {
    (void)state;
    VvLimits limits = limits_of("-int_mul", "-f32");
    for (uint64_t number = 0; number < 100; number++, vv_arena_release(&arena)) {
        const VvProgram *loop = loop_number(number, &limits);
        if (loop)
            assert_string_equal(vv_program_text(&arena, vv_confine(&arena, loop, &limits, 7)),
                                vv_program_text(&arena, loop));
    }
}

static int release(void **state) {
    (void)state;
    vv_arena_release(&arena);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_are_read_from_left_to_right),
        cmocka_unit_test(loops_hold_nothing_but_what_is_allowed),
        cmocka_unit_test(every_scalar_operation_comes_soon_in_loops_that_can_be_judged),
        cmocka_unit_test(a_loop_within_the_limits_stays_as_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}
