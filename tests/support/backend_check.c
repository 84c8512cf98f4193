#include "backend.h"

#include "ir/verify.h"
#include "oracle/lifter/decode.h"
#include "oracle/run/compare.h"
#include "oracle/run/memory.h"
#include "text/text.h"
#include "x86/x86.h"

#include <Zydis/Zydis.h>
#include <sys/mman.h>

#include <cmocka.h>

enum { EXIT_PADDING = 0xA5 };

typedef struct Mapped {
    VvCode code;
    void *start;
} Mapped;

// Returns the page after the first of three, of which only it may be touched.
static uint8_t *fenced_page(void) {
    uint8_t *pages = mmap(NULL, (size_t)3 * VV_PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(pages != MAP_FAILED);
    assert_int_equal(mprotect(pages + VV_PAGE_BYTES, VV_PAGE_BYTES, PROT_READ | PROT_WRITE), 0);
    return pages + VV_PAGE_BYTES;
}

static bool is_allowed(const ZydisDecodedInstruction *instruction, VvIsa isa) {
    switch (instruction->meta.isa_set) {
    case ZYDIS_ISA_SET_I86:
    case ZYDIS_ISA_SET_I186:
    case ZYDIS_ISA_SET_I386:
    case ZYDIS_ISA_SET_CMOV:
    case ZYDIS_ISA_SET_LONGMODE:
    case ZYDIS_ISA_SET_FAT_NOP: return true;
    case ZYDIS_ISA_SET_SSE:
    case ZYDIS_ISA_SET_SSE2:
    case ZYDIS_ISA_SET_SSE3:
    case ZYDIS_ISA_SET_SSSE3:
    case ZYDIS_ISA_SET_SSE4: return isa == VV_ISA_SSE41;
    case ZYDIS_ISA_SET_AVX:
    case ZYDIS_ISA_SET_AVX2: return isa == VV_ISA_AVX2;
    default: return false;
    }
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

static Mapped compile(VvArena *arena, const VvProgram *program, VvIsa isa) {
    VvProgram *legal = vv_copy_program(arena, program);
    vv_x86_legalize(arena, legal, isa);
    assert_null(vv_verify(legal).message);
    Mapped mapped = {.code = vv_x86_emit(arena, legal, isa)};
    check_instruction_set(&mapped.code, isa);
    const char *unknown = vv_find_unknown_instruction(arena, &mapped.code, isa);
    if (unknown)
        fail_msg("%s", unknown);
    mapped.start = mmap(NULL, mapped.code.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(mapped.start != MAP_FAILED);
    memcpy(mapped.start, mapped.code.bytes, mapped.code.size);
    assert_int_equal(mprotect(mapped.start, mapped.code.size, PROT_READ | PROT_EXEC), 0);
    return mapped;
}

// The sanitizer's check of an indirect call would read the bytes before the mapping.
#ifdef __clang__
__attribute__((no_sanitize("function")))
#endif
static int64_t
call(const Mapped *mapped, const uint64_t *inputs, uint64_t *exit_values) {
    VvEntry *entry = NULL;
    memcpy((void *)&entry, (const void *)&mapped->start, sizeof entry);
    return entry(inputs, exit_values);
}

static VvInput *random_input(VvArena *arena, const VvProgram *program, VvRandom *random,
                             const uint8_t *page) {
    uint64_t samples[32];
    uint64_t words[VV_PAGE_BYTES / 8];
    for (uint32_t k = 0; k < VV_COUNT(samples); k++)
        samples[k] = edge_word(random);
    for (uint32_t k = 0; k < VV_COUNT(words); k++)
        words[k] = VV_PICK(random, samples);
    VvInput *input = vv_new_input(arena, vv_input_words(program));
    for (uint32_t k = 0; k < input->word_count; k++)
        input->words[k] = VV_PICK(random, samples);
    input->words[PAGE_INPUT] = (uintptr_t)page;
    vv_add_range(arena, input, (uintptr_t)page, words, sizeof words);
    return input;
}

static const char *run_natively(VvArena *arena, const Mapped *mapped, const VvInput *input, uint8_t *page,
                                const VvRun *expected, uint32_t exit_words) {
    memcpy(page, input->memory.items[0].bytes, VV_PAGE_BYTES);
    uint64_t *values = VV_NEW(arena, uint64_t, exit_words + 4);
    memset(values, EXIT_PADDING, (exit_words + 4) * sizeof *values);
    int64_t exit = call(mapped, input->words, values);
    if ((uint8_t)values[expected->value_count] != EXIT_PADDING)
        return "the code writes beyond its exit's values";
    VvDifference difference = vv_compare_exits(arena, expected, "the code", exit, values, false);
    if (difference.kind == VV_DIFFERENCE_NONE && vv_find_page(expected->memory, (uintptr_t)page))
        difference = vv_compare_page(arena, expected, "the code", (uintptr_t)page, page, false);
    return difference.kind == VV_DIFFERENCE_NONE ? NULL : difference.text;
}

void check_machine_code(VvArena *arena, const VvProgram *program, VvRandom *random, uint32_t runs,
                        uint64_t second_input) {
    static uint8_t *page;
    page = page ? page : fenced_page();
    VvFlaw flaw = vv_verify(program);
    if (flaw.message)
        fail_msg("the test's own program is malformed: %s", flaw.message);
    Mapped mapped[2];
    uint32_t isa_count = vv_x86_supports(VV_ISA_AVX2) ? 2 : 1;
    for (VvIsa isa = VV_ISA_SSE41; isa < isa_count; isa++)
        mapped[isa] = compile(arena, program, isa);
    for (uint32_t run = 0; run < runs; run++) {
        VvInput *input = random_input(arena, program, random, page);
        input->words[1] = second_input;
        VvRun expected = vv_interpret(arena, program, input, (VvRunOptions){0});
        if (expected.ending != VV_ENDING_EXIT)
            fail_msg("the test's own program does not end: %s", expected.fault);
        for (VvIsa isa = VV_ISA_SSE41; isa < isa_count; isa++) {
            const char *wrong =
                run_natively(arena, &mapped[isa], input, page, &expected, vv_exit_words(program));
            if (!wrong)
                continue;
            vv_print_program(arena, program, stderr);
            vv_x86_print(&mapped[isa].code, stderr);
            fail_msg("%s", wrong);
        }
    }
    for (VvIsa isa = VV_ISA_SSE41; isa < isa_count; isa++)
        munmap(mapped[isa].start, mapped[isa].code.size);
}
