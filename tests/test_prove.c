// The prover on right and wrong programs, written out here, and on what the optimizer makes of the corpus.
#include "fuzz/generate/mutate.h"
#include "ir/build.h"
#include "oracle/inputs/synthesize.h"
#include "reader/reader.h"
#include "support/passes.h"
#include "support/seeds.h"
#include "support/shell.h"

// Generous, so that a slow machine changes no verdict.
enum { TIMEOUT_SECONDS = 300 };

static VvArena arena;

#define TICKER "descr=<FieldS pypysig_long_struct.c_value 0>"
#define ITEMS "descr=<ArrayS 4>"

// b[i] = a[i] + 1, until i reaches n or a signal comes.
#define INCREMENT_BODY(exit0, exit1, exit2)                                                                  \
    "[i0, i1, i2, i3, i4]\n"                                                                                 \
    "i5 = int_lt(i0, i1)\n"                                                                                  \
    "guard_true(i5) [i0]" exit0 "\n"                                                                         \
    "i6 = getarrayitem_raw_i(i2, i0, " ITEMS ")\n"                                                           \
    "i7 = int_add(i6, 1)\n"                                                                                  \
    "setarrayitem_raw(i3, i0, i7, " ITEMS ")\n"                                                              \
    "i8 = int_add(i0, 1)\n"                                                                                  \
    "guard_not_invalidated() [i8]" exit1 "\n"                                                                \
    "i9 = getfield_raw_i(i4, " TICKER ")\n"                                                                  \
    "i10 = int_lt(i9, 0)\n"                                                                                  \
    "guard_false(i10) [i8]" exit2 "\n"                                                                       \
    "jump(i8, i1, i2, i3, i4)"
#define STATE "i0, i1, i2, i3, i4"

static const char increment[] = INCREMENT_BODY("", "", "") "\n";
static const char vector_increment[] =
    "trace 0:\n[" STATE "]\n"
    "i5 = int_sub(i3, i2)\ni6 = int_sub(i5, 1)\ni7 = uint_ge(i6, 15)\n"
    "guard_true(i7) [" STATE "] -> trace 2\n"
    "v8[4xi32] = vec_expand_i(1)\n"
    "i20 = int_gt(i1, i0)\nguard_true(i20) [" STATE "] -> trace 2\n"
    "i9 = getfield_raw_i(i4, " TICKER ")\n"
    "jump(" STATE ", v8, i9) -> trace 1\n"
    "witness:\n[" STATE "]\njump(" STATE ")\n"
    "trace 1:\n[" STATE ", v5[4xi32], i6]\n"
    "i9 = int_lt(i0, i1)\nguard_true(i9) [" STATE "] -> trace 2\n"
    "guard_not_invalidated() [" STATE "] -> trace 2\n"
    "i7 = getfield_raw_i(i4, " TICKER ")\n"
    "i8 = int_lt(i7, 0)\nguard_false(i8) [" STATE "] -> trace 2\n"
    "i10 = int_sub(i1, i0)\ni11 = uint_ge(i10, 4)\nguard_true(i11) [" STATE "] -> trace 2\n"
    "v12[4xi32] = vec_load_i(i2, i0, 4, 0, " ITEMS ")\n"
    "v13[4xi32] = vec_int_add(v12, v5)\n"
    "v14[4xi32] = vec_shuffle(v13, v13, 0, 1, 2, 3)\n"
    "vec_store(i3, i0, v14, 4, 0, " ITEMS ")\n"
    "i15 = int_add(i0, 4)\n"
    "jump(i15, i1, i2, i3, i4, v5, i6) -> trace 1 after 4\n"
    "witness:\n[" STATE ", v5[4xi32], i6]\n"
    "v7[4xi32] = vec_expand_i(1)\nassume_equal(v5, v7)\n"
    "i8 = int_sub(i3, i2)\ni9 = int_sub(i8, 1)\ni10 = uint_ge(i9, 15)\nassume(i10)\n"
    "jump(" STATE ")\n"
    "trace 2:\n" INCREMENT_BODY(" -> exit 0", " -> exit 1", " -> exit 2") " -> trace 2 after 1\n"
                                                                          "witness:\n[" STATE "]\njump(" STATE
                                                                          ")\n";

// Finds the first zero, with no bound. After each failed step, one scalar iteration.
static const char search[] = "[i0, i1]\ni2 = getarrayitem_raw_i(i1, i0, " ITEMS ")\n"
                             "guard_true(i2) [i0]\ni3 = int_add(i0, 1)\njump(i3, i1)\n";
static const char vector_search[] = "trace 0:\n[i0, i1]\n"
                                    "i2 = int_mul(i0, 4)\ni3 = int_add(i1, i2)\ni4 = int_and(i3, 4095)\n"
                                    "i5 = uint_le(i4, 4080)\nguard_true(i5) [i0, i1] -> trace 1\n"
                                    "v6[4xi32] = vec_load_i(i1, i0, 4, 0, " ITEMS ")\n"
                                    "vec_guard_true(v6) [i0, i1] -> trace 1\n"
                                    "i7 = int_add(i0, 4)\njump(i7, i1) -> trace 0 after 4\n"
                                    "witness:\n[i0, i1]\njump(i0, i1)\n"
                                    "trace 1:\n[i0, i1]\ni2 = getarrayitem_raw_i(i1, i0, " ITEMS ")\n"
                                    "guard_true(i2) [i0] -> exit 0\n"
                                    "i3 = int_add(i0, 1)\njump(i3, i1) -> trace 0 after 1\n";

static VvProof prove(VvProver *prover, const VvProgram *source, const VvProgram *program, bool reassociate) {
    return vv_prove(prover, &arena, source, program,
                    &(VvProofOptions){.timeout_seconds = TIMEOUT_SECONDS, .reassociate = reassociate});
}

static void expect(VvProver *prover, const char *source_text, const char *program_text, VvVerdict verdict,
                   const char *detail) {
    const VvProgram *source = parsed(&arena, source_text);
    const VvProgram *program = parsed(&arena, program_text);
    VvProof proof = prove(prover, source, program, false);
    if (proof.verdict != verdict || (detail && !strstr(proof.detail, detail)))
        fail_msg("%s: %s", vv_verdict_name(proof.verdict), proof.detail ? proof.detail : "");
    assert_int_equal(proof.assumptions.count, 0);
    assert_int_equal(proof.counterexample != NULL, verdict == VV_REFUTED);
    if (proof.counterexample)
        assert_true(
            vv_compare(&arena, source, program, proof.counterexample, (VvRunOptions){.iteration_limit = 1000})
                .difference.kind);
}

static void expect_edit(VvProver *prover, const char *old, const char *new, VvVerdict verdict,
                        const char *detail) {
    expect(prover, increment, with_edit(&arena, vector_increment, old, new), verdict, detail);
}

static void right_programs_are_proved(void **state) {
    expect(*state, increment, increment, VV_PROVED, NULL);
    expect(*state, increment, vector_increment, VV_PROVED, NULL);
    expect(*state, search, vector_search, VV_PROVED, NULL);
    expect(*state, vector_increment, vector_increment, VV_PROVED, NULL);
}

static void a_missing_or_short_overlap_check_is_refuted(void **state) {
    expect_edit(*state, "uint_ge(i6, 15)", "uint_ge(i6, 0)", VV_REFUTED, "witness's claim");
    const char *short_check = with_edit(&arena, vector_increment, "uint_ge(i6, 15)", "uint_ge(i6, 14)");
    expect(*state, increment, with_edit(&arena, short_check, "uint_ge(i9, 15)", "uint_ge(i9, 14)"),
           VV_REFUTED, "stored value");
}

static void a_wrong_bound_is_refuted(void **state) {
    expect_edit(*state, "uint_ge(i10, 4)", "uint_ge(i10, 3)", VV_REFUTED, "may take exit 0");
    const char *wrapping = with_edit(&arena, vector_increment, "i9 = int_lt(i0, i1)",
                                     "i20 = int_add(i0, 3)\ni9 = int_lt(i20, i1)");
    expect(*state, increment, with_edit(&arena, wrapping, "uint_ge(i10, 4)", "uint_ge(i10, 0)"), VV_REFUTED,
           NULL);
}

static void a_wrong_lane_or_exit_is_refuted(void **state) {
    expect_edit(*state, "0, 1, 2, 3)", "0, 1, 3, 3)", VV_REFUTED, "stored value");
    expect_edit(*state, "guard_true(i5) [i0]", "guard_true(i5) [i1]", VV_REFUTED, "exit value 0");
    expect_edit(*state, "[i8] -> exit 2", "[i8] -> exit 0", VV_REFUTED, "exit 0");
}

// The code is right in each, so there is nothing to replay.
static void a_wrong_witness_proves_nothing(void **state) {
    expect_edit(*state, "v7[4xi32] = vec_expand_i(1)", "v7[4xi32] = vec_expand_i(2)", VV_UNKNOWN, "input 5");
    expect_edit(*state, "assume(i10)", "assume(0)", VV_UNKNOWN, "claim");
    expect_edit(*state, "assume(i10)\njump(i0,", "assume(i10)\njump(i1,", VV_UNKNOWN, "label argument 0");
    expect_edit(*state, "witness:\n[" STATE "]\n", "witness:\n[" STATE "]\nassume(i1)\n", VV_UNKNOWN,
                "claim");
    const char *miscounted = with_edit(&arena, vector_increment, "after 4", "after 3");
    assert_int_not_equal(prove(*state, parsed(&arena, increment), parsed(&arena, miscounted), false).verdict,
                         VV_PROVED);
}

static void unfair_cycles_are_refuted(void **state) {
    expect_edit(*state, "guard_true(i11) [" STATE "] -> trace 2", "guard_true(i11) [" STATE "] -> trace 0",
                VV_REFUTED, "covers no source iteration");
    expect_edit(*state, "i7 = getfield_raw_i(i4, " TICKER ")", "i7 = same_as_i(i6)", VV_REFUTED,
                "does not read the ticker");
    expect_edit(*state, "guard_not_invalidated() [" STATE "] -> trace 2\n", "", VV_REFUTED,
                "lacks guard_not_invalidated");
    const char *deaf = with_edit(&arena, vector_increment, "int_lt(i7, 0)", "int_lt(0, 0)");
    assert_int_not_equal(prove(*state, parsed(&arena, increment), parsed(&arena, deaf), false).verdict,
                         VV_PROVED);
}

static void stray_accesses_are_refuted(void **state) {
    expect(*state, search, with_edit(&arena, vector_search, "4080", "4081"), VV_REFUTED, "read from a page");
    expect_edit(*state,
                "i15 =", "i20 = vec_unpack_i(v12, 0, 1)\ni21 = getarrayitem_raw_i(i20, 0, " ITEMS ")\ni15 =",
                VV_REFUTED, "read from a page");
    expect_edit(*state, "vec_store(", "vec_store(i2, i0, v12, 4, 0, " ITEMS ")\nvec_store(", VV_REFUTED,
                "source does not store to");
    expect_edit(*state, "vec_store(i3, i0, v14, 4, 0, " ITEMS ")\n", "", VV_REFUTED,
                "program does not store to");
}

static void stores_that_may_overlap_keep_their_order(void **state) {
    static const char format[] =
        "[i0, i1, i2]\nguard_true(i0) []\n%s%si3 = int_sub(i0, 1)\njump(i3, i1, i2)\n";
    static const char first[] = "setarrayitem_raw(i1, 0, 1, " ITEMS ")\n";
    static const char second[] = "setarrayitem_raw(i2, 0, 2, " ITEMS ")\n";
    static const char field[] = "setfield_gc(i2, 2, descr=<FieldS Box.value 8>)\n";
    expect(*state, vv_arena_printf(&arena, format, first, second),
           vv_arena_printf(&arena, format, second, first), VV_REFUTED, "changed places");
    expect(*state, vv_arena_printf(&arena, format, first, field),
           vv_arena_printf(&arena, format, field, first), VV_PROVED, NULL);
}

// The source never reads a length, so nothing keeps the store away from that word.
static void a_program_cannot_claim_memory_facts_of_its_own(void **state) {
    static const char source[] = "[i0, i1]\ni2 = raw_load_i(i0, 8, descr=<ArrayS 8>)\n"
                                 "raw_store(i0, 8, i1, descr=<ArrayS 8>)\nguard_true(0) [0]\njump(i0, i1)\n";
    const char *program =
        with_edit(&arena, source, "raw_store", "i3 = arraylen_gc(i0, " ITEMS ")\nraw_store");
    program = with_edit(&arena, program, "guard_true(0) [0]",
                        "i4 = arraylen_gc(i0, " ITEMS ")\ni5 = int_sub(i4, i3)\nguard_true(0) [i5]");
    expect(*state, source, program, VV_REFUTED, NULL);
}

static void impossible_sources_are_unsupported(void **state) {
    static const char *const bodies[] = {
        "i1 = getfield_gc_i(p0, descr=<FieldS Box.value 12>)",
        "i1 = arraylen_gc(p0, " ITEMS ")\nsetarrayitem_gc(p0, -1, 5, " ITEMS ")",
        "i1 = getfield_gc_i(p0, descr=<FieldS Box.value 16>)\ni2 = getarrayitem_gc_i(p0, 1, " ITEMS ")",
        "i1 = getfield_gc_i(p0, descr=<FieldS Box.value 8>)\ni2 = getfield_gc_i(p0, descr=<FieldS Box.other "
        "8>)",
        "i1 = getfield_raw_i(p0, " TICKER ")\nraw_store(p0, 2, 0, " ITEMS ")",
        "i1 = call_i(p0)",
    };
    for (uint32_t k = 0; k < VV_COUNT(bodies); k++) {
        const char *text = vv_arena_printf(&arena, "[p0]\n%s\nguard_true(i1) []\njump(p0)\n", bodies[k]);
        expect(*state, text, text, VV_UNSUPPORTED, NULL);
    }
}

static void a_rounded_float_has_no_known_value(void **state) {
    static const char text[] = "[f0]\nf1 = float_mul(f0, 0.5)\nguard_true(0) [f1]\njump(f1)\n";
    VvProgram *source = parsed(&arena, text);
    VV_FOR_EACH (op, source->traces.items[0]->ops)
        op->imm[1] = op->opcode == VV_CONST && op->type.kind == VV_KIND_FLOAT;
    assert_int_equal(prove(*state, source, parsed(&arena, text), false).verdict, VV_UNKNOWN);
}

static void reordered_float_sums_need_the_assumption(void **state) {
    static const char text[] = "[f0, f1, f2]\nf3 = float_add(f0, f1)\nf4 = float_add(f3, f2)\nguard_true(0) "
                               "[f4]\njump(f0, f1, f2)\n";
    const VvProgram *source = parsed(&arena, text);
    const char *reordered =
        with_edit(&arena, text, "(f0, f1)\nf4 = float_add(f3, f2)", "(f1, f2)\nf4 = float_add(f0, f3)");
    assert_int_not_equal(prove(*state, source, parsed(&arena, reordered), false).verdict, VV_PROVED);
    VvProof proof = prove(*state, source, parsed(&arena, reordered), true);
    assert_int_equal(proof.verdict, VV_PROVED);
    assert_int_equal(proof.assumptions.count, 1);
    assert_string_equal(proof.assumptions.items[0], "reassociate");
    assert_int_equal(prove(*state, source, source, true).assumptions.count, 0);
}

// x = (x * 3 ^ k) + y, many times over, stored as a byte.
static VvProgram *long_chain(bool with_dead_op) {
    VvProgram *program = VV_NEW(&arena, VvProgram, 1);
    VvBuilder b = vv_build_trace(&arena, NULL);
    vv_add_trace(&arena, program, b.trace);
    VvRef state[] = {vv_add_input(b, VV_INT), vv_add_input(b, VV_INT)};
    if (with_dead_op)
        vv_add1(b, VV_INT_NEG, state[0]);
    for (int64_t k = 0; k < 20000; k++) {
        VvRef mixed =
            vv_add2(b, VV_INT_XOR, vv_add2(b, VV_INT_MUL, state[0], vv_add_int(b, 3)), vv_add_int(b, k));
        state[0] = vv_add2(b, VV_INT_ADD, mixed, state[1]);
    }
    state[1] = vv_add2(b, VV_INT_AND, state[0], vv_add_int(b, 255));
    vv_add_guard(b, VV_GUARD_TRUE, state[1], (VvEdge){.leaves = true, .arg_count = 2, .args = state});
    vv_add_jump(b, (VvEdge){.iterations = 1, .arg_count = 2, .args = state});
    return program;
}

static void a_long_trace_is_proved_unless_time_runs_out(void **state) {
    const VvProgram *source = long_chain(false);
    const VvProgram *program = long_chain(true);
    assert_int_equal(prove(*state, source, program, false).verdict, VV_PROVED);
    VvProof hurried = vv_prove(*state, &arena, source, program,
                               &(VvProofOptions){.timeout_seconds = 1e-9, .reassociate = false});
    assert_int_equal(hurried.verdict, VV_UNKNOWN);
    assert_non_null(strstr(hurried.detail, "out of time"));
}

typedef void LoopTest(VvProver *prover, const char *path, const VvProgram *source);

static void for_each_loop(VvProver *prover, const char *pattern, LoopTest *test) {
    for (char **path = shell_files(pattern); *path; path++) {
        const char *text = shell_read_file(&arena, *path);
        VvReader *reader = vv_open_text_reader(&arena, text, strlen(text));
        for (VvLoop loop; vv_read_loop(reader, &arena, &loop);)
            if (loop.program && !vv_first_unmodelled(loop.program))
                test(prover, *path, loop.program);
        vv_arena_release(&arena);
    }
}

static void prove_every_way(VvProver *prover, const char *path, const VvProgram *source) {
    for (int way = 0; way < 3; way++) {
        VvOptions options = vv_default_options();
        options.isa = way == 0 ? VV_ISA_SSE41 : VV_ISA_AVX2;
        options.reassociate = way == 2;
        VvCompiled compiled = vv_compile(&arena, source, &options);
        VvProof proof = prove(prover, source, compiled.program, options.reassociate);
        if (proof.verdict != VV_PROVED)
            fail_msg("%s: %s", path, proof.detail);
        assert_int_equal(proof.assumptions.count, compiled.reassociated);
    }
}

static void the_corpus_is_proved(void **state) {
    for_each_loop(*state, "corpus/kernels/*.trace", prove_every_way);
    for_each_loop(*state, "corpus/pypy/loops/*.log", prove_every_way);
}

// Mutants that a run tells from their source, and whose proof came to its end without being stopped.
static uint32_t tested_mutants;

static const char *difference_in_runs(const VvProgram *source, const VvProgram *program, uint32_t lanes) {
    enum { RUNS = 20 };
    const VvShape *shape = vv_find_shape(&arena, source);
    for (uint64_t seed = 1; seed <= RUNS; seed++) {
        VvSynthesized made =
            vv_synthesize(&arena, shape, (VvInputRequest){.seed = seed, .step = 4 * lanes + 1});
        made.options.fill_seed = seed;
        VvDifference difference = vv_compare(&arena, source, program, made.input, made.options).difference;
        if (difference.kind)
            return difference.text;
    }
    return NULL;
}

static void prove_mutants(VvProver *prover, const char *path, const VvProgram *source) {
    // Enough for nearly all of them. The few that would take seconds are not counted.
    const double seconds = 0.5;
    VvRandom random = {strlen(path)};
    VvOptions options = vv_default_options();
    options.isa = VV_ISA_SSE41;
    VvCompiled compiled = vv_compile(&arena, source, &options);
    for (uint32_t round = 0; round < rounds(3); round++) {
        VvProgram *program = vv_mutant_of(&arena, compiled.program, vv_random(&random));
        const char *difference = program ? difference_in_runs(source, program, compiled.lanes) : NULL;
        if (!difference)
            continue;
        VvProof proof =
            vv_prove(prover, &arena, source, program, &(VvProofOptions){.timeout_seconds = seconds});
        if (proof.verdict == VV_PROVED)
            fail_msg("%s: proved, but %s\n%s", path, difference, vv_program_text(&arena, program));
        tested_mutants += !strstr(proof.detail, "ran out of");
    }
}

static void a_mutant_that_runs_differently_is_never_proved(void **state) {
    enum { FEWEST_TESTED = 50 };
    for_each_loop(*state, "corpus/kernels/*.trace", prove_mutants);
    for_each_loop(*state, "corpus/pypy/loops/*_i*.log", prove_mutants);
    assert_in_range(tested_mutants, rounds(FEWEST_TESTED), UINT32_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(right_programs_are_proved),
        cmocka_unit_test(a_missing_or_short_overlap_check_is_refuted),
        cmocka_unit_test(a_wrong_bound_is_refuted),
        cmocka_unit_test(a_wrong_lane_or_exit_is_refuted),
        cmocka_unit_test(a_wrong_witness_proves_nothing),
        cmocka_unit_test(unfair_cycles_are_refuted),
        cmocka_unit_test(stray_accesses_are_refuted),
        cmocka_unit_test(stores_that_may_overlap_keep_their_order),
        cmocka_unit_test(a_program_cannot_claim_memory_facts_of_its_own),
        cmocka_unit_test(impossible_sources_are_unsupported),
        cmocka_unit_test(a_rounded_float_has_no_known_value),
        cmocka_unit_test(reordered_float_sums_need_the_assumption),
        cmocka_unit_test(a_long_trace_is_proved_unless_time_runs_out),
        cmocka_unit_test(the_corpus_is_proved),
        cmocka_unit_test(a_mutant_that_runs_differently_is_never_proved),
    };
    int failures = cmocka_run_group_tests(tests, start_prover, stop_prover);
    vv_arena_release(&arena);
    return failures;
}
