// The proof of machine code: right code is proved, and wrong code is not.
#include "fuzz/generate/generate.h"
#include "fuzz/soundness/flips.h"
#include "oracle/api/own_optimizer.h"
#include "oracle/machine/machine.h"
#include "oracle/support/bits.h"
#include "support/passes.h"
#include "support/shell.h"
#include "x86/x86.h"

#include <stdlib.h>

#include <cmocka.h>

static VvArena arena;
static VvProver *prover;

static VvOptions options_for(VvIsa isa) {
    return (VvOptions){.isa = isa, .passes = VV_PASS_ALL};
}

static const VvProgram *loop_in(const char *text) {
    const VvProgram *program = vv_decode_fuzz_input(&arena, (const uint8_t *)text, strlen(text)).source;
    assert_non_null(program);
    return program;
}

static VvCodeAnswer prove_code(const VvCompiled *compiled, VvIsa isa) {
    VvCodeQuestion question = {
        .program = compiled->program, .code = &compiled->code, .isa = isa, .timeout_seconds = 1e6};
    return vv_prove_code(prover, &arena, &question);
}

static void the_corpus_is_proved_on_each_instruction_set(void **state) {
    (void)state;
    char **paths = shell_files("corpus/{kernels,idioms,pitfalls}/*.trace");
    for (size_t k = 0; paths[k / ISA_TURNS]; k++) {
        VvOptions options = options_for(isa_in_turn(k));
        options.cost_threshold = -1000;
        VvCompiled compiled =
            vv_compile(&arena, loop_in(shell_read_file(&arena, paths[k / ISA_TURNS])), &options);
        VvCodeAnswer answer = prove_code(&compiled, options.isa);
        if (answer.verdict != VV_PROVED)
            fail_msg("%s: %s", paths[k / ISA_TURNS], answer.detail);
        vv_arena_release(&arena);
    }
}

static void nearly_all_generated_loops_are_proved(void **state) {
    (void)state;
    enum { LOOPS = 100 };
    uint32_t proved = 0;
    for (uint64_t seed = 0; seed < LOOPS; seed++) {
        VvReproducer loop = vv_generate(&arena, (const uint8_t *)&(uint64_t){vv_scramble(seed)}, sizeof seed);
        VvCompiled compiled = vv_compile(&arena, loop.source, &loop.options);
        proved += prove_code(&compiled, loop.options.isa).verdict == VV_PROVED;
        vv_arena_release(&arena);
    }
    assert_in_range(proved, LOOPS * 95 / 100, LOOPS);
}

// Each is a chain in which the code has other terms than the trace, unless they are matched at every link.
static void fused_instructions_need_no_long_query(void **state) {
    (void)state;
    static const char *const links[] = {
        // A bit is tested where the trace shifts it.
        "v#1[16xi32] = vec_int_lshift(v#0, 26)\nv#2[16xi32] = vec_int_mul(v#0, v2)\nv#9[16xi32] = "
        "vec_select(v#1, v#2, v1)\n",
        // A masked sum, of a term that has the total in it.
        "v#1[16xi32] = vec_int_gt(v#0, v1)\nv#2[16xi32] = vec_int_add(v#0, v2)\nv#3[16xi32] = "
        "vec_int_and(v#1, v#2)\n"
        "v#4[16xi32] = vec_int_add(v#0, v#3)\nv#9[16xi32] = vec_int_mul(v#4, v1)\n",
        // Ternary logic that is not in its shortest form.
        "v#1[16xi32] = vec_int_xor(v#0, v2)\nv#2[16xi32] = vec_int_and(v1, v#1)\nv#3[16xi32] = "
        "vec_int_xor(v2, v#2)\n"
        "v#9[16xi32] = vec_int_mul(v#3, v#0)\n",
        // A rotation that is a sum.
        "v#1[16xi32] = vec_int_lshift(v#0, 7)\nv#2[16xi32] = vec_uint_rshift(v#0, 25)\nv#3[16xi32] = "
        "vec_int_add(v#1, v#2)\n"
        "v#9[16xi32] = vec_int_mul(v#3, v1)\n",
    };
    enum { LINKS = 9, SECONDS = 20 };
    for (size_t k = 0; k < VV_COUNT(links); k++) {
        const char *text = "[v9[16xi32], v1[16xi32], v2[16xi32]]\n";
        for (int link = 1; link <= LINKS; link++) {
            // Link n makes v(n)9 from v(n-1)9, which it calls v#0.
            for (const char *at = links[k]; *at; at++) {
                if (strncmp(at, "#0", 2) == 0) {
                    text = vv_arena_printf(&arena, "%s%d", text, 10 * link - 1);
                    at++;
                } else {
                    text = vv_arena_printf(&arena, "%s%c", text, *at == '#' ? '0' + link : *at);
                }
            }
        }
        const VvProgram *source = loop_in(vv_arena_printf(&arena, "%sjump(v99, v1, v2)\n", text));
        VvCompiled compiled = vv_compile(&arena, source, &(VvOptions){.isa = VV_ISA_AVX512});
        VvCodeQuestion question = {.program = compiled.program,
                                   .code = &compiled.code,
                                   .isa = VV_ISA_AVX512,
                                   .timeout_seconds = SECONDS};
        VvCodeAnswer answer = vv_prove_code(prover, &arena, &question);
        if (answer.verdict != VV_PROVED)
            fail_msg("chain %zu: %s", k, answer.detail);
        vv_arena_release(&arena);
    }
}

static void no_changed_bit_is_proved_wrongly(void **state) {
    (void)state;
    enum { FLIPS = 60 };
    static const char *const kernels[] = {"axpy_f64", "sum_i64", "add_i8"};
    uint32_t counts[VV_FLIP_OUTCOMES] = {0};
    VvRandom random = {1};
    for (uint32_t k = 0; k < FLIPS; k++) {
        const char *path = vv_arena_printf(&arena, "corpus/kernels/%s.trace", kernels[k % VV_COUNT(kernels)]);
        const VvProgram *source = loop_in(shell_read_file(&arena, path));
        VvCheckOptions options = {.optimizer = &vv_own_optimizer,
                                  .compile = options_for(VV_ISA_SSE41),
                                  .runs = 64,
                                  .prover = prover};
        VvCompiled compiled = vv_compile(&arena, source, &options.compile);
        counts[vv_flip_bit(&arena, source, &compiled, options,
                           vv_random_below(&random, 8 * compiled.code.size))
                   .outcome]++;
        vv_arena_release(&arena);
    }
    assert_int_equal(counts[VV_FLIP_UNSOUND], 0);
    // The proofs have no time limit, so each flip that a run refutes has tested one to its end.
    assert_in_range(counts[VV_FLIP_REFUTED], FLIPS / 3, FLIPS);
    assert_true(counts[VV_FLIP_PROVED] > 0);
    assert_true(counts[VV_FLIP_REFUTED] > counts[VV_FLIP_PROVED] + counts[VV_FLIP_UNDECIDED]);
}

// Every copy of `old` in the code is changed in turn. Returns how many of the changes the proof does not
// refute.
static uint32_t unrefuted_changes(const char *text, VvIsa isa, uint32_t old, uint32_t new) {
    const VvProgram *source = loop_in(text);
    VvCheckOptions options = {
        .optimizer = &vv_own_optimizer, .compile = options_for(isa), .skip_runs = true, .prover = prover};
    VvCompiled compiled = vv_compile(&arena, source, &options.compile);
    assert_true(compiled.lanes > 0);
    uint32_t copies = 0;
    uint32_t refuted = 0;
    for (uint32_t at = 0; at + sizeof old <= compiled.code.size; at++) {
        if (memcmp(compiled.code.bytes + at, &old, sizeof old) != 0)
            continue;
        uint8_t *bytes = vv_arena_copy(&arena, compiled.code.bytes, compiled.code.size, 1);
        memcpy(bytes + at, &new, sizeof new);
        options.code = bytes;
        options.code_size = compiled.code.size;
        VvReport report = vv_check(&arena, source, &options);
        assert_int_not_equal(report.machine_verdict, VV_PROVED);
        copies++;
        refuted += report.counterexample && report.machine_verdict == VV_REFUTED;
    }
    assert_true(copies > 1);
    return copies - refuted;
}

static void a_constant_that_matters_for_one_value_is_found(void **state) {
    (void)state;
    static const char search[] = "[i0, i1, i2]\n"
                                 "i3 = int_lt(i0, i1)\n"
                                 "guard_true(i3) [i0]\n"
                                 "i4 = getarrayitem_raw_i(i2, i0, descr=<ArrayS 4>)\n"
                                 "i6 = int_ne(i4, 305419896)\n"
                                 "guard_true(i6) [i0]\n"
                                 "i7 = int_add(i0, 1)\n"
                                 "jump(i7, i1, i2)\n";
    for (VvIsa isa = VV_ISA_SSE41; isa <= VV_ISA_AVX512; isa++)
        assert_int_equal(unrefuted_changes(search, isa, 0x12345678, 0x12345679), 0);
    skip_without_avx512();
}

// Code written by hand, for a loop that stores and leaves, with the map of code that keeps its inputs in
// memory.

static const char store_and_leave[] = "[i0, i1]\n"
                                      "i2 = raw_load_i(i0, 8, descr=<ArrayU 4>)\n"
                                      "raw_store(i0, 0, i2, descr=<ArrayU 4>)\n"
                                      "guard_true(i1) [i2]\n"
                                      "jump(i0, i1)\n";

#define BASE "\x48\x8B\x0F"         // mov rcx, [rdi]
#define LOAD "\x8B\x51\x08"         // mov edx, [rcx + 8]
#define STORE "\x89\x11"            // mov [rcx], edx
#define TEST "\x48\x83\x7F\x08\x00" // cmp qword [rdi + 8], 0
#define BODY BASE LOAD STORE TEST "\x75\xF1"
#define VALUE "\x48\x89\x16" // mov [rsi], rdx
#define NUMBER "\x31\xC0"    // xor eax, eax
#define RET "\xC3"
#define CODE(bytes) (const uint8_t *)(bytes), sizeof(bytes) - 1

typedef struct Handwritten {
    const char *complaint; // a part of the detail; NULL if the code is right
    const uint8_t *bytes;
    uint32_t size;
} Handwritten;

static void expect_of(const VvProgram *program, const VvCodeMap *map, const Handwritten *code) {
    VvCompiled compiled = {.program = program, .code = {code->bytes, code->size, code->size, *map}};
    VvCodeAnswer answer = prove_code(&compiled, VV_ISA_SSE41);
    assert_int_equal(answer.verdict == VV_PROVED, !answer.detail);
    if (!code->complaint && answer.detail)
        fail_msg("right code is not proved: %s", answer.detail);
    if (code->complaint)
        shell_expect_part(answer.detail ? answer.detail : "proved", code->complaint);
}

static const VvInputMap in_their_words[] = {{.entry_word = 0}, {.entry_word = 1}};
static const VvTraceMap head_at_entry = {.inputs = in_their_words};
static const VvCodeMap plain_map = {.traces = &head_at_entry, .trace_count = 1};

static void each_obligation_is_enforced(void **state) {
    (void)state;
    static const Handwritten cases[] = {
        {NULL, CODE(BODY VALUE NUMBER RET)},
        {NULL, CODE(BODY VALUE "\x29\xC0" RET "\x0F\x05")},           // sub for xor, and bytes never reached
        {NULL, CODE(BODY "\x52\x58\x48\x89\x06" NUMBER RET)},         // by way of the stack
        {NULL, CODE(BODY VALUE "\xEB\x01\xB8" NUMBER RET)},           // into the middle of a mov
        {NULL, CODE(BODY VALUE "\x8B\x05\x01\0\0\0" RET "\0\0\0\0")}, // from the constants
        {"rax", CODE(BODY VALUE "\x8B\x05\x01\0\0\0" RET "\0\0\0\x40")},
        {"beyond the code", CODE(BODY VALUE "\x8B\x05\x02\0\0\0" RET "\0\0\0\0")},
        {"rax", CODE(BODY VALUE "\xD1\xE0\x0F\x90\xC0\x0F\xB6\xC0" RET)}, // a flag after a shift
        {"rbx", CODE(BODY VALUE "\x31\xDB" NUMBER RET)},
        {"return address", CODE(BODY VALUE "\x52" NUMBER RET)},
        {"return address", CODE(BODY VALUE "\x48\x89\x14\x24" NUMBER RET)},
        {"return address", CODE(BODY VALUE "\x48\x89\x54\x24\xF8" NUMBER RET)},        // below rsp
        {"value 0", CODE(BODY "\x52\x58\x48\x83\xEC\x08\x58\x48\x89\x06" NUMBER RET)}, // once below rsp
        {"value 0", CODE(BODY "\x89\x16" NUMBER RET)},
        {"more has been written", CODE(BODY VALUE "\x88\x56\x08" NUMBER RET)},
        {"does not store", CODE(BODY VALUE "\x89\x17" NUMBER RET)}, // to inputs
        {"beyond inputs", CODE(BODY VALUE "\x8B\x47\x0D" NUMBER RET)},
        {"does not read", CODE(BASE "\x48\x8B\x51\x08" STORE TEST "\x75\xF0" VALUE NUMBER RET)},
        {"does not read", CODE(BODY LOAD VALUE NUMBER RET)}, // after the store
        {"beyond the bytes", CODE(BASE LOAD "\x48\x89\x11" TEST "\x75\xF0" VALUE NUMBER RET)},
        {"has not been made", CODE(BASE LOAD "\x88\x11" TEST "\x75\xF1" VALUE NUMBER RET)},
        {"disagree", CODE(BASE LOAD STORE TEST "\x7F\xF1" VALUE NUMBER RET)},
        {"has not been tested", CODE(BASE LOAD STORE VALUE NUMBER RET)},
        {"pops", CODE(BODY VALUE NUMBER "\xC2\x08\0")},
        {"cycles", CODE(BODY "\xEB\xFE")},
        {"aligned", CODE(BODY VALUE "\x0F\x28\x07" NUMBER RET)},
        {"not in SSE4.1", CODE(BODY VALUE "\xC5\xF8\x77" NUMBER RET)},
        {"does not know", CODE(BODY VALUE "\xFD" NUMBER RET)},
        {"outside the code", CODE(BODY VALUE NUMBER)},
    };
    for (uint32_t k = 0; k < VV_COUNT(cases); k++)
        expect_of(loop_in(store_and_leave), &plain_map, &cases[k]);
}

static void a_loop_must_spin_and_read_the_ticker(void **state) {
    (void)state;
    const VvProgram *idle = loop_in("[i0, i1]\njump(i0, i1)\n");
    expect_of(idle, &plain_map, &(Handwritten){NULL, CODE("\xEB\xFE")});
    expect_of(idle, &plain_map, &(Handwritten){"returns", CODE(RET)});
    const VvProgram *polling = loop_in(
        "[i0, i1]\ni2 = getfield_raw_i(i0, descr=<FieldS pypysig_long_struct.c_value 0>)\njump(i0, i1)\n");
    expect_of(polling, &plain_map, &(Handwritten){NULL, CODE(BASE "\x48\x8B\x01\xEB\xF8")});
    expect_of(polling, &plain_map, &(Handwritten){"ticker", CODE("\xEB\xFE")});
}

static void a_false_map_only_fails_the_proof(void **state) {
    (void)state;
    static const struct {
        VvInputMap first;
        const char *complaint;
    } maps[] = {{{.parts = {{VV_PLACE_GPR, 1}}, .entry_word = 0}, "rcx may not hold"},
                {{.entry_word = 1}, "may not equal inputs[1]"},
                {{.entry_word = 2}, "does not fit"},
                {{.parts = {{VV_PLACE_GPR, 4}}, .entry_word = 0}, "does not fit"}, // rsp
                {{.parts = {{VV_PLACE_STACK, 0}}, .entry_word = 0}, "does not fit"}};
    for (uint32_t k = 0; k < VV_COUNT(maps); k++) {
        VvTraceMap trace = {.inputs = (VvInputMap[]){maps[k].first, in_their_words[1]}};
        expect_of(loop_in(store_and_leave), &(VvCodeMap){.traces = &trace, .trace_count = 1},
                  &(Handwritten){maps[k].complaint, CODE(BODY VALUE NUMBER RET)});
    }
    expect_of(loop_in(store_and_leave), &(VvCodeMap){.traces = &head_at_entry},
              &(Handwritten){"does not fit", CODE(BODY VALUE NUMBER RET)});
}

// From outside.

static ShellResult check_changed(const char *change) {
    return shell_run(
        &arena,
        "V=%s; K='--isa sse4.1 corpus/kernels/add_f64.trace'; $V opt --emit bin -o $T/a.bin $K && %s && "
        "$V check --json --out $T/found --code $T/a.bin $K",
        VECVERIFY_COMMAND, change);
}

static void given_code_is_judged_and_replayed(void **state) {
    (void)state;
    ShellResult result = check_changed("printf padding >>$T/a.bin");
    assert_int_equal(result.status, 0);
    shell_expect_part(result.out, "\"machine_verdict\": \"proved\"");

    result = check_changed("LC_ALL=C sed -i 's/\\x0f\\x58/\\x0f\\x5c/g' $T/a.bin"); // subtract for add
    assert_int_equal(result.status, 1);
    shell_expect_part(result.out, "\"machine_verdict\": \"refuted\"");
    assert_int_equal(shell_run(&arena, "%s replay $T/found/*.case", VECVERIFY_COMMAND).status, 1);

    result = check_changed("printf '\\17\\13' | dd of=$T/a.bin conv=notrunc status=none"); // ud2
    assert_int_equal(result.status, 3);
    shell_expect_part(result.out, "\"machine_verdict\": \"unknown\"");
    shell_expect_part(result.out, "\"runs\": 0");

    assert_int_equal(check_changed(": >$T/a.bin").status, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_corpus_is_proved_on_each_instruction_set),
        cmocka_unit_test(nearly_all_generated_loops_are_proved),
        cmocka_unit_test(fused_instructions_need_no_long_query),
        cmocka_unit_test(no_changed_bit_is_proved_wrongly),
        cmocka_unit_test(a_constant_that_matters_for_one_value_is_found),
        cmocka_unit_test(each_obligation_is_enforced),
        cmocka_unit_test(a_loop_must_spin_and_read_the_ticker),
        cmocka_unit_test(a_false_map_only_fails_the_proof),
        cmocka_unit_test(given_code_is_judged_and_replayed),
    };
    prover = vv_prover_new();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    vv_prover_free(prover);
    vv_arena_release(&arena);
    return failures;
}
