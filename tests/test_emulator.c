// Runs of machine code through the lifter, which stand in for a processor that lacks the instructions.
#include "fuzz/soundness/flips.h"
#include "oracle/check/emulated_run.h"
#include "oracle/support/bits.h"
#include "support/passes.h"
#include "support/shell.h"

static VvArena arena;

static VvCheckOptions emulating(VvIsa isa, uint32_t runs) {
    return (VvCheckOptions){.optimizer = &vv_own_optimizer,
                            .compile = vv_default_options_for(isa),
                            .runs = runs,
                            .emulates = true,
                            .ignore_nan_payloads = !vv_native_keeps_nan_payloads(),
                            .skip_proof = true};
}

static void the_corpus_agrees_with_the_interpreter(void **state) {
    (void)state;
    char **paths = shell_files("corpus/{kernels,ordinary}/*.trace");
    uint32_t unentered = 0; // a few inputs may all miss a loop that has a version for one stride
    for (size_t k = 0; paths[k]; k++) {
        VvCheckOptions options = emulating(k % 2 ? VV_ISA_AVX512 : VV_ISA_AVX512_VBMI, 10);
        VvReport report = vv_check(&arena, parsed(&arena, shell_read_file(&arena, paths[k])), &options);
        if (report.mismatches || report.runs || report.emulated_runs < 5)
            fail_msg("%s: %s", paths[k], report.mismatches ? report.difference.text : "too few runs");
        unentered += report.compiled.lanes && !report.vector_steps;
        vv_arena_release(&arena);
    }
    assert_in_range(unentered, 0, 2);
}

#define CODE(bytes) bytes, sizeof(bytes) - 1
#define ADDRESS "\x48\x8B\x07"           // mov rax, [rdi]
#define ONE_LANE "\x31\xC9\xFF\xC1"      // xor ecx, ecx; inc ecx
#define TWO_LANES "\xB9\x03\x00\x00\x00" // mov ecx, 3
#define MASK "\xC5\xF8\x92\xC9"          // kmovw k1, ecx
#define LOAD "\x62\xE1\xFE\xC9\x6F\x00"  // vmovdqu64 zmm16{k1}{z}, [rax]
#define STORE "\x62\xE1\xFE\x49\x7F\x00" // vmovdqu64 [rax]{k1}, zmm16
#define VALUE "\x62\xE1\xFD\x08\xD6\x06" // vmovq [rsi], xmm16
#define LEAVE "\x31\xC0\xC3"             // xor eax, eax; ret
#define RIGHT ADDRESS ONE_LANE MASK LOAD VALUE

// The loop leaves with the last word of a page.
static void each_kind_of_difference_is_told(void **state) {
    (void)state;
    static const struct {
        const char *bytes;
        uint32_t size;
        VvDifferenceKind kind;
        const char *words; // NULL if the run shows nothing
    } cases[] = {
        {CODE(RIGHT LEAVE), VV_DIFFERENCE_NONE, ""},
        {CODE(ADDRESS TWO_LANES MASK LOAD VALUE LEAVE), VV_DIFFERENCE_STRAY_READ, "reads 0x200000001000"},
        {CODE(RIGHT STORE LEAVE), VV_DIFFERENCE_STRAY_STORE, "stores to 0x200000000ff8"},
        {CODE(VALUE LEAVE), VV_DIFFERENCE_VALUE, "for value 0"},
        {CODE(RIGHT "\xC3"), VV_DIFFERENCE_EXIT, "should leave by exit 0"},
        {CODE(RIGHT "\x31\xDB" LEAVE), VV_DIFFERENCE_CRASH, "does not keep rbx"},
        {CODE(RIGHT "\x50" LEAVE), VV_DIFFERENCE_CRASH, "does not keep rsp"},
        {CODE(RIGHT "\x48\x89\x46\x08" LEAVE), VV_DIFFERENCE_CRASH, "outside exit_values"},
        {CODE(RIGHT "\x48\x89\x07" LEAVE), VV_DIFFERENCE_CRASH, "writes to its inputs"},
        {CODE(RIGHT "\x48\x89\x04\x24" LEAVE), VV_DIFFERENCE_CRASH, "caller's stack"},
        {CODE(RIGHT "\xEB\xFE"), VV_DIFFERENCE_PROGRESS, "does not"},
        // After a shift the lifter leaves the flags open: shl eax, 3; seto al; ret
        {CODE(RIGHT "\xC1\xE0\x03\x0F\x90\xC0\xC3"), VV_DIFFERENCE_NONE, NULL},
    };
    const VvProgram *source =
        parsed(&arena, "[i0]\ni1 = raw_load_i(i0, 0, descr=<ArrayS 8>)\nguard_true(0) [i1]\njump(i0)\n");
    VvInput *input = vv_new_input(&arena, 1);
    input->words[0] = UINT64_C(0x200000000FF8);
    vv_add_range(&arena, input, input->words[0], &(uint64_t){77}, 8);
    VvRun run = vv_interpret(&arena, source, input, (VvRunOptions){0});
    for (size_t k = 0; k < VV_COUNT(cases); k++) {
        VvCode code = {.bytes = (const uint8_t *)cases[k].bytes, .size = cases[k].size};
        VvDifference difference = {0};
        VvNativeCall call = {.input = input, .exit_words = 1, .expected = &run};
        assert_int_equal(vv_emulated_compare(&arena, &code, VV_ISA_AVX512, &call, &difference),
                         cases[k].words != NULL);
        assert_int_equal(difference.kind, cases[k].kind);
        if (difference.kind)
            shell_expect_part(difference.text, cases[k].words);
    }
    vv_arena_release(&arena);
}

// What the emulator refutes must not be proved, and where the processor can run the code, it must agree.
static void changed_bits_are_refuted(void **state) {
    enum { FLIPS = 80 };
    char **paths = shell_files("corpus/{kernels/{axpy_f64,max_i32,mul_i16},ordinary/filter_i32}.trace");
    uint32_t refuted = 0;
    uint32_t also_natively = 0;
    for (uint32_t k = 0; k < FLIPS; k++) {
        const VvProgram *source = parsed(&arena, shell_read_file(&arena, paths[k % 4]));
        VvCheckOptions options = emulating(VV_ISA_AVX512, 12);
        VvCompiled compiled = vv_compile(&arena, source, &options.compile);
        uint64_t bit = vv_bit_to_flip(&compiled.code, 0, k);
        VvFlip flip = vv_flip_bit(&arena, source, &compiled, options, bit);
        if (flip.outcome == VV_FLIP_REFUTED) {
            options.emulates = options.skip_proof = false;
            options.prover = *state;
            options.input = flip.report.counterexample;
            flip = vv_flip_bit(&arena, source, &compiled, options, bit);
            assert_true(flip.outcome != VV_FLIP_PROVED && flip.outcome != VV_FLIP_UNSOUND);
            refuted++;
            also_natively += flip.outcome == VV_FLIP_REFUTED;
        }
        vv_arena_release(&arena);
    }
    assert_in_range(refuted, FLIPS / 5, FLIPS);
    // The junk in the registers differs.
    assert_in_range(also_natively, refuted * 9 / 10, refuted);
    skip_without_avx512();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_corpus_agrees_with_the_interpreter),
        cmocka_unit_test(each_kind_of_difference_is_told),
        cmocka_unit_test(changed_bits_are_refuted),
    };
    return cmocka_run_group_tests(tests, start_prover, stop_prover);
}
