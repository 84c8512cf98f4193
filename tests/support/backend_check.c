#include "backend.h"

#include "ir/verify.h"
#include "oracle/check/emulated_run.h"
#include "oracle/lifter/decode.h"
#include "text/text.h"
#include "x86/x86.h"

#include <Zydis/Zydis.h>

#include <cmocka.h>

// Free in any process, also under AddressSanitizer, and too high for a 32-bit displacement.
static const uint64_t PAGE_ADDRESS = UINT64_C(1) << 45;

static bool is_allowed(const ZydisDecodedInstruction *instruction, VvIsa isa) {
    switch (instruction->meta.isa_set) {
    case ZYDIS_ISA_SET_I86:
    case ZYDIS_ISA_SET_I186:
    case ZYDIS_ISA_SET_I386:
    case ZYDIS_ISA_SET_I486REAL:
    case ZYDIS_ISA_SET_CMOV:
    case ZYDIS_ISA_SET_LONGMODE:
    case ZYDIS_ISA_SET_FAT_NOP: return true;
    case ZYDIS_ISA_SET_SSE:
    case ZYDIS_ISA_SET_SSE2:
    case ZYDIS_ISA_SET_SSE3:
    case ZYDIS_ISA_SET_SSSE3:
    case ZYDIS_ISA_SET_SSE4: return isa == VV_ISA_SSE41;
    case ZYDIS_ISA_SET_POPCNT:
    case ZYDIS_ISA_SET_LZCNT:
    case ZYDIS_ISA_SET_AVX:
    case ZYDIS_ISA_SET_AVX2: return isa >= VV_ISA_AVX2;
    case ZYDIS_ISA_SET_BMI2: return isa >= VV_ISA_AVX512;
    default: break;
    }
    const char *set = ZydisISASetGetString(instruction->meta.isa_set);
    if (strstr(set, "AVX512F_") || strstr(set, "AVX512BW_") || strstr(set, "AVX512CD_") ||
        strstr(set, "AVX512DQ_"))
        return isa >= VV_ISA_AVX512;
    if (strstr(set, "AVX512_VBMI") || strstr(set, "AVX512_VPOPCNTDQ") || strstr(set, "AVX512_BITALG"))
        return isa == VV_ISA_AVX512_VBMI;
    // A processor without it runs it as bsf, which the lifter allows for.
    return instruction->mnemonic == ZYDIS_MNEMONIC_TZCNT;
}

static void check_instruction_set(const VvCode *code, VvIsa isa) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction instruction;
    for (uint32_t at = 0; at < code->text_size; at += instruction.length) {
        assert_true(ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code->bytes + at,
                                                               code->text_size - at, &instruction)));
        if (!is_allowed(&instruction, isa))
            fail_msg("%s is outside the instruction set", ZydisMnemonicGetString(instruction.mnemonic));
    }
}

static VvCode compile(VvArena *arena, const VvProgram *program, VvIsa isa) {
    VvProgram *legal = vv_copy_program(arena, program);
    vv_x86_legalize(arena, legal, isa);
    assert_null(vv_verify(legal).message);
    VvCode code = vv_x86_emit(arena, legal, isa);
    check_instruction_set(&code, isa);
    const char *unknown = vv_find_unknown_instruction(arena, &code, isa);
    if (unknown)
        fail_msg("%s", unknown);
    return code;
}

static VvInput *random_input(VvArena *arena, const VvProgram *program, VvRandom *random) {
    uint64_t samples[32];
    uint64_t words[VV_PAGE_BYTES / 8];
    for (uint32_t k = 0; k < VV_COUNT(samples); k++)
        samples[k] = edge_word(random);
    for (uint32_t k = 0; k < VV_COUNT(words); k++)
        words[k] = VV_PICK(random, samples);
    VvInput *input = vv_new_input(arena, vv_input_words(program));
    for (uint32_t k = 0; k < input->word_count; k++)
        input->words[k] = VV_PICK(random, samples);
    input->words[PAGE_INPUT] = PAGE_ADDRESS;
    vv_add_range(arena, input, PAGE_ADDRESS, words, sizeof words);
    return input;
}

typedef struct Trial {
    VvInput *input;
    VvRun expected;
} Trial;

static VvDifference run_natively(VvArena *arena, const VvCode *code, const Trial *trials, uint32_t count) {
    VvDifference difference = {0};
    assert_non_null(vv_native_open(code));
    for (const Trial *trial = trials; trial < trials + count && !difference.kind; trial++) {
        assert_true(vv_fence_pages(trial->expected.memory));
        // The code gets room for the values of its own exit and no more, so a write beyond them faults.
        VvNativeCall call = {trial->input, trial->expected.value_count, &trial->expected, .work = code->size};
        difference = vv_native_compare(arena, &call);
    }
    vv_native_close();
    return difference;
}

// An emulated run is slow, so only the first input gets one.
static void check_code(VvArena *arena, const VvProgram *program, VvIsa isa, const Trial *trials,
                       uint32_t count) {
    VvCode code = compile(arena, program, isa);
    VvDifference difference = {0};
    VvNativeCall first = {trials->input, trials->expected.value_count, &trials->expected,
                          .ignore_nan_payloads = !vv_native_keeps_nan_payloads()};
    if (vv_runner_supports(isa))
        difference = run_natively(arena, &code, trials, count);
    else
        (void)vv_emulated_compare(arena, &code, isa, &first, &difference);
    if (!difference.kind)
        return;
    vv_print_program(arena, program, stderr);
    vv_x86_print(&code, stderr);
    fail_msg("%s", difference.text);
}

void check_machine_code(VvArena *arena, const VvProgram *program, VvRandom *random, uint32_t runs,
                        uint64_t second_input) {
    VvFlaw flaw = vv_verify(program);
    if (flaw.message)
        fail_msg("the test's own program is malformed: %s", flaw.message);
    Trial *trials = VV_NEW(arena, Trial, runs);
    for (Trial *trial = trials; trial < trials + runs; trial++) {
        trial->input = random_input(arena, program, random);
        trial->input->words[1] = second_input;
        trial->expected = vv_interpret(arena, program, trial->input, (VvRunOptions){0});
        if (trial->expected.ending != VV_ENDING_EXIT)
            fail_msg("the test's own program does not end: %s", trial->expected.fault);
    }
    check_code(arena, program, VV_ISA_SSE41, trials, runs);
    check_code(arena, program, VV_ISA_AVX2, trials, runs);
    // The two levels share most of their code.
    check_code(arena, program, vv_one_in(random, 2) ? VV_ISA_AVX512 : VV_ISA_AVX512_VBMI, trials, runs);
}
