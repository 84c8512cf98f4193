// Each operation's meaning in the prover against the interpreter's, and what the prover assumes about floats
// against the processor.
#include "oracle/prove/semantics.h"
#include "oracle/run/eval.h"
#include "support/backend.h"
#include "support/terms.h"

#include <emmintrin.h>

#include <cmocka.h>

enum { MOST_OPS = 4096, RUN_WORLDS = 4, FLOAT_TRIALS = 200000 };

typedef struct Run {
    VvArena arena;
    VvTerms terms;
    OpMaker maker;
    VvSymbolic *symbolic;
    VvValue *values[RUN_WORLDS];
    VV_LIST(uint64_t) unknowns[RUN_WORLDS];
    uint32_t world;
    VvRef done;
} Run;

static uint64_t leaf_value(VvTerm *leaf, void *context) {
    const Run *run = context;
    return run->unknowns[run->world].items[leaf->imm[1]];
}

static uint64_t lane_of(const VvValue *value, VvType type, uint32_t k) {
    uint64_t lane = 0;
    memcpy(&lane, &value->bytes[k * type.lane_bytes], type.lane_bytes);
    return lane;
}

static void make_up(Run *run, VvRef ref, VvType type) {
    run->symbolic[ref] = vv_sym_any(&run->terms, type);
    for (uint32_t world = 0; world < RUN_WORLDS; world++) {
        VvValue random = {0};
        for (uint32_t k = 0; k < VV_COUNT(random.words); k++)
            random.words[k] = edge_word(run->maker.random);
        memcpy(run->values[world][ref].bytes, random.bytes, vv_type_bytes(type));
        for (uint32_t k = 0; k < vv_lane_count(type); k++)
            *VV_PUSH(&run->arena, run->unknowns[world]) = lane_of(&random, type, k);
    }
}

static void compare_op(Run *run, VvRef ref) {
    const VvTrace *trace = run->maker.b.trace;
    VvType type = vv_op(trace, ref)->type;
    run->symbolic[ref] = vv_sym_compute(&run->terms, trace, ref, run->symbolic);
    for (run->world = 0; run->world < RUN_WORLDS; run->world++) {
        VvValue *values = run->values[run->world];
        values[ref] = vv_evaluate(trace, ref, values);
        for (uint32_t k = 0; k < vv_lane_count(type); k++) {
            VvTerm *lane = vv_sym_lane(&run->terms, run->symbolic[ref], type.lane_bytes, k);
            uint64_t bits =
                vv_term_evaluate(&run->terms, lane, leaf_value, run) & vv_byte_mask(type.lane_bytes);
            if (bits != lane_of(&values[ref], type, k))
                fail_msg("%s differs in lane %u of %u bytes", vv_op_table[vv_op(trace, ref)->opcode].name, k,
                         type.lane_bytes);
        }
    }
}

static void catch_up(Run *run) {
    const VvTrace *trace = run->maker.b.trace;
    assert_true(trace->ops.count <= MOST_OPS);
    for (; run->done < trace->ops.count; run->done++) {
        VvOp *op = vv_op(trace, run->done);
        op->imm[1] = op->opcode == VV_CONST ? 0 : op->imm[1]; // a rounded constant would be an unknown
        if (op->opcode == VV_INPUT || vv_op_class(op->opcode) == VV_CLASS_LOAD)
            make_up(run, run->done, op->type);
        else
            compare_op(run, run->done);
    }
}

static void start(Run *run, VvRandom *random, VvType shape) {
    *run = (Run){0};
    run->terms = vv_terms(&run->arena);
    run->maker = (OpMaker){vv_build_trace(&run->arena, NULL), random, 8};
    run->symbolic = VV_NEW(&run->arena, VvSymbolic, MOST_OPS);
    for (uint32_t world = 0; world < RUN_WORLDS; world++)
        run->values[world] = VV_NEW(&run->arena, VvValue, MOST_OPS);
    for (int k = 0; k < 2; k++) {
        vv_add_input(run->maker.b, VV_INT);
        vv_add_input(run->maker.b, VV_FLOAT);
        vv_add_input(run->maker.b, shape);
    }
}

static bool computes(VvOpcode opcode) {
    return vv_op_class(opcode) != VV_CLASS_LEAF && vv_op_only_computes(opcode);
}

static void every_operation_at_every_lane_size(void **state) {
    (void)state;
    VvRandom random = {1};
    for (VvOpcode opcode = 0; (int)opcode < VV_OPCODE_COUNT; opcode++) {
        uint32_t made = 0;
        for (uint32_t size = 1; computes(opcode) && size <= 8; size *= 2) {
            Run run;
            VvType shape = vv_vector_type(VV_KIND_INT, size, VV_MAX_VECTOR_BYTES / size);
            start(&run, &random, shape);
            for (int k = 0; k < 12; k++)
                made += add_random_op(&run.maker, opcode, shape) != VV_NONE;
            catch_up(&run);
            vv_arena_release(&run.arena);
        }
        assert_int_equal(made > 0, computes(opcode));
    }
}

static void chains_of_operations(void **state) {
    (void)state;

    VvRandom random = {2};
    for (uint32_t round = 0; round < rounds(300); round++) {
        Run run;
        VvType shape = random_vector_type(&random);
        start(&run, &random, shape);
        for (int k = 0; k < 30; k++) {
            VvOpcode opcode = vv_random_below(&random, VV_OPCODE_COUNT);
            VvRef ref = computes(opcode) ? add_random_op(&run.maker, opcode, shape) : VV_NONE;
            if (ref != VV_NONE && vv_is_vector(vv_op(run.maker.b.trace, ref)->type))
                shape = vv_op(run.maker.b.trace, ref)->type;
        }
        catch_up(&run);
        vv_arena_release(&run.arena);
    }
}

static uint64_t on_words(VvFloatOp op, uint64_t a, uint64_t b) {
    VvTerm shape = {.kind = VV_TERM_FLOAT, .count = op >= VV_FP_SQRT ? 1 : 2, .imm = {op}};
    return vv_term_apply(&shape, (uint64_t[]){a, b});
}

// The instruction itself, so that no compiler can swap its operands or fold it.
#define ON_SINGLES(instruction, a, b) __asm__ volatile(instruction " %1, %0" : "+x"(a) : "x"(b))

static uint64_t on_singles(VvFloatOp op, uint64_t a, uint64_t b) {
    __m128i x = _mm_cvtsi32_si128((int)a);
    __m128i y = _mm_cvtsi32_si128((int)b);
    switch (op) {
    case VV_FP_ADD: ON_SINGLES("addss", x, y); break;
    case VV_FP_MUL: ON_SINGLES("mulss", x, y); break;
    case VV_FP_SUB: ON_SINGLES("subss", x, y); break;
    case VV_FP_DIV: ON_SINGLES("divss", x, y); break;
    case VV_FP_LT: ON_SINGLES("cmpltss", x, y); break;
    case VV_FP_LE: ON_SINGLES("cmpless", x, y); break;
    case VV_FP_EQ: ON_SINGLES("cmpeqss", x, y); break;
    case VV_FP_RINT: ON_SINGLES("roundss $0,", x, x); break;
    case VV_FP_FLOOR: ON_SINGLES("roundss $1,", x, x); break;
    case VV_FP_CEIL: ON_SINGLES("roundss $2,", x, x); break;
    case VV_FP_TRUNC: ON_SINGLES("roundss $3,", x, x); break;
    default: ON_SINGLES("sqrtss", x, x); break;
    }
    return (uint32_t)_mm_cvtsi128_si32(x);
}

static uint64_t some_single(VvRandom *random) {
    return (uint32_t)(vv_one_in(random, 2) ? vv_random(random) : edge_word(random));
}

static void float32_arithmetic_is_double_arithmetic_rounded(void **state) {
    (void)state;
    VvRandom random = {3};
    for (int trial = 0; trial < FLOAT_TRIALS; trial++) {
        uint64_t a = some_single(&random);
        uint64_t b = vv_one_in(&random, 2) ? some_single(&random) : a ^ (some_single(&random) >> 5);
        for (VvFloatOp op = VV_FP_ADD; op <= VV_FP_TRUNC; op++) {
            uint64_t wide =
                on_words(op, on_words(VV_FP_FROM_SINGLE, a, 0), on_words(VV_FP_FROM_SINGLE, b, 0));
            bool compares = op >= VV_FP_LT && op <= VV_FP_EQ;
            assert_int_equal(on_singles(op, a, b),
                             compares ? (uint32_t)-wide : on_words(VV_FP_TO_SINGLE, wide, 0));
        }
    }
}

static void comparisons_mirror_and_conversions_round_trip(void **state) {
    (void)state;
    VvRandom random = {4};
    for (int trial = 0; trial < FLOAT_TRIALS; trial++) {
        uint64_t a = edge_word(&random);
        uint64_t b = vv_one_in(&random, 4) ? a : edge_word(&random);
        assert_int_equal(vv_as_double(a) > vv_as_double(b), on_words(VV_FP_LT, b, a));
        assert_int_equal(vv_as_double(a) >= vv_as_double(b), on_words(VV_FP_LE, b, a));
        assert_int_equal(vv_as_double(a) != vv_as_double(b), !on_words(VV_FP_EQ, b, a));
        uint64_t single = on_words(VV_FP_TO_SINGLE, a, 0);
        assert_int_equal(on_words(VV_FP_TO_SINGLE, on_words(VV_FP_FROM_SINGLE, single, 0), 0), single);
    }
}

static void a_narrow_conversion_is_the_wide_one_if_that_fits(void **state) {
    (void)state;
    VvRandom random = {5};
    for (int trial = 0; trial < FLOAT_TRIALS; trial++) {
        double near_edge =
            (vv_one_in(&random, 2) ? 0x1p31 : -0x1p31) + ((int)vv_random_below(&random, 17) - 8) / 4.0;
        uint64_t bits = vv_one_in(&random, 2) ? vv_double_bits(near_edge) : edge_word(&random);
        int64_t wide = (int64_t)on_words(VV_FP_TO_INT, bits, 0);
        int narrow = _mm_cvtsi128_si32(_mm_cvttpd_epi32(_mm_set1_pd(vv_as_double(bits))));
        assert_true(narrow == (wide >= INT32_MIN && wide <= INT32_MAX ? wide : INT32_MIN));
    }
}

static void narrow_conversions_of_float32_go_through_doubles(void **state) {
    (void)state;
    VvRandom random = {6};
    for (int trial = 0; trial < FLOAT_TRIALS; trial++) {
        uint64_t bits = some_single(&random);
        __m128i lanes = _mm_set1_epi32((int)bits);
        int64_t wide = (int64_t)on_words(VV_FP_TO_INT, on_words(VV_FP_FROM_SINGLE, bits, 0), 0);
        int narrow = _mm_cvtsi128_si32(_mm_cvttps_epi32(_mm_castsi128_ps(lanes)));
        assert_true(narrow == (wide >= INT32_MIN && wide <= INT32_MAX ? wide : INT32_MIN));
        uint64_t rounded =
            on_words(VV_FP_TO_SINGLE, on_words(VV_FP_FROM_INT, (uint64_t)vv_sign_extend(bits, 4), 0), 0);
        assert_int_equal((uint32_t)_mm_cvtsi128_si32(_mm_castps_si128(_mm_cvtepi32_ps(lanes))), rounded);
    }
}

static uint64_t some_integer(VvRandom *random, int trial) {
    return trial % 2 ? edge_word(random) : (uint64_t)((int64_t)vv_random(random) >> trial % 64);
}

static uint64_t only_leaf(VvTerm *leaf, void *context) {
    (void)leaf;
    return *(const uint64_t *)context;
}

#define LOW_START vv_double_bits(0x1p52)
#define HIGH_START vv_double_bits(0x1p84 + 0x1p63)
#define BOTH_STARTS vv_double_bits(0x1p84 + 0x1p63 + 0x1p52)

// Converts x in two halves, of which `high` is the upper as a double. Checks the term's value against the
// processor's steps, and returns its operation.
static uint64_t convert_in_halves(VvTerms *terms, VvTerm *x, VvTerm *high) {
    VvTerm *upper = vv_sym_float2(terms, VV_FP_SUB, high, vv_sym_constant(terms, BOTH_STARTS));
    VvTerm *lower = vv_sym_affine(terms, vv_sym_wrap(terms, x, 32, false), 1, LOW_START);
    VvTerm *sum = vv_sym_float2(terms, VV_FP_ADD, upper, lower);
    VvRandom random = {8};
    for (int trial = 0; trial < FLOAT_TRIALS / 4; trial++) {
        uint64_t bits = some_integer(&random, trial);
        uint64_t rest = on_words(VV_FP_SUB, vv_term_evaluate(terms, high, only_leaf, &bits), BOTH_STARTS);
        assert_int_equal(vv_term_evaluate(terms, sum, only_leaf, &bits),
                         on_words(VV_FP_ADD, rest, (uint32_t)bits + LOW_START));
    }
    assert_int_equal(sum->kind, VV_TERM_FLOAT);
    return sum->imm[0];
}

// The conversion in two halves, where the upper half is a constant or is joined from bytes.
static void halves_in_other_forms_are_converted_exactly(void **state) {
    VvTerms *terms = &emptied(state)->terms;
    VvTerm *x = vv_sym_unknown(terms, 64);
    uint64_t exponent = HIGH_START >> 32 << 32;
    // The last has a bit too many.
    VvTerm *highs[] = {vv_sym_constant(terms, HIGH_START), vv_sym_constant(terms, HIGH_START ^ UINT32_MAX),
                       vv_sym_affine(terms, vv_sym_shift_by(terms, VV_TERM_LSHR, x, 32), 1, exponent),
                       vv_sym_affine(terms, vv_sym_shift_by(terms, VV_TERM_LSHR, x, 31), 1, exponent)};
    for (uint32_t k = 0; k < VV_COUNT(highs); k++)
        assert_int_equal(convert_in_halves(terms, x, highs[k]),
                         k + 1 < VV_COUNT(highs) ? VV_FP_FROM_INT : VV_FP_ADD);
}

// Each law is applied to a term, whose value must be what the processor gives step by step.
static void exact_float_arithmetic_is_rewritten_exactly(void **state) {
    const uint64_t middle = vv_double_bits(0x1.8p52);
    const uint64_t one = vv_double_bits(1);
    VvTerms *terms = &emptied(state)->terms;
    VvTerm *x = vv_sym_unknown(terms, 64);
    VvTerm *small = vv_sym_wrap(terms, x, 52, true);
    VvTerm *by_one_word = vv_sym_float2(terms, VV_FP_SUB, vv_sym_affine(terms, small, 1, middle),
                                        vv_sym_constant(terms, middle));
    VvTerm *high =
        vv_sym_xor(terms, vv_sym_shift_by(terms, VV_TERM_LSHR, x, 32), vv_sym_constant(terms, HIGH_START));
    VvTerm *widened = vv_sym_float1(terms, VV_FP_FROM_SINGLE, x);
    assert_ptr_equal(by_one_word, vv_sym_float1(terms, VV_FP_FROM_INT, small));
    assert_int_equal(convert_in_halves(terms, x, high), VV_FP_FROM_INT);
    assert_ptr_equal(vv_sym_float2(terms, VV_FP_MUL, widened, vv_sym_constant(terms, one)), widened);

    VvRandom random = {7};
    for (int trial = 0; trial < FLOAT_TRIALS / 4; trial++) {
        uint64_t bits = some_integer(&random, trial);
        assert_int_equal(vv_term_evaluate(terms, by_one_word, only_leaf, &bits),
                         on_words(VV_FP_SUB, vv_word_extend(bits, 52, true) + middle, middle));
        uint64_t quiet = on_words(VV_FP_FROM_SINGLE, bits, 0);
        assert_int_equal(on_words(VV_FP_MUL, quiet, one), quiet);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_operation_at_every_lane_size),
        cmocka_unit_test(chains_of_operations),
        cmocka_unit_test(float32_arithmetic_is_double_arithmetic_rounded),
        cmocka_unit_test(comparisons_mirror_and_conversions_round_trip),
        cmocka_unit_test(a_narrow_conversion_is_the_wide_one_if_that_fits),
        cmocka_unit_test(narrow_conversions_of_float32_go_through_doubles),
        POOL_TEST(exact_float_arithmetic_is_rewritten_exactly),
        POOL_TEST(halves_in_other_forms_are_converted_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
