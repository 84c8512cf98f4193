// The lifter against the processor, and the bytes that it refuses.
#include "fuzz/soundness/lifter_test.h"
#include "oracle/run/native.h"
#include "oracle/support/bits.h"
#include "tests/support/seeds.h"
#include "tests/support/shell.h"

#include <Zydis/Mnemonic.h>
#include <string.h>

#include <cmocka.h>

enum { CASES = 40000, AVX512_CASES = 2000, MOST_TRIES = 200 };

// These have so few encodings that a whole run may draw none.
static const char *const rare_instructions[] = {
    "\xC5\xF8\x77",         // vzeroupper
    "\x48\xF7\xF1",         // div rcx
    "\x48\xF7\xF9",         // idiv rcx
    "\x48\xF7\xE1",         // mul rcx
    "\x48\xF7\xE9",         // imul rcx
    "\xF3\x48\x0F\xB8\xC1", // popcnt rax, rcx
    "\xF3\x48\x0F\xBC\xC1", // tzcnt rax, rcx
    "\xF3\x48\x0F\xBD\xC1", // lzcnt rax, rcx
    "\x48\x0F\xBC\xC1",     // bsf rax, rcx
    "\x48\x0F\xBD\xC1",     // bsr rax, rcx
};

static bool is_modelled_exactly(VvAction action) {
    return action != VV_DO_SCRAMBLE && action != VV_DO_SCRAMBLE_VECTOR &&
           action != VV_DO_WITH_CARRY; // the carry is unknown to a first instruction
}

typedef struct Tally {
    uint32_t drawn[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    uint32_t compared[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    uint32_t faults;
    uint32_t spared_loads;
    uint32_t spared_stores;
} Tally;

// The byte 0x06 is no instruction, so all after `first` are drawn.
static void try_case(Tally *tally, VvIsa isa, const void *first, size_t size, uint64_t number) {
    VvArena arena = {0};
    uint8_t bytes[32];
    uint8_t *end = mempcpy(bytes, first, size);
    *end++ = 0x06;
    end = mempcpy(end, &number, sizeof number);
    VvLifterTest test = vv_test_lifter(&arena, isa, bytes, (size_t)(end - bytes));
    if (test.disagreement)
        fail_msg("case %llu: %s", (unsigned long long)number, test.disagreement);
    tally->drawn[test.first.mnemonic]++;
    tally->faults += test.faulted;
    *(test.first.operands[0].kind == VV_IN_MEMORY ? &tally->spared_stores : &tally->spared_loads) +=
        test.was_spared;
    tally->compared[test.first.mnemonic] += test.is_exact || !is_modelled_exactly(test.first.form.action);
    vv_arena_release(&arena);
}

typedef struct Encoding {
    uint8_t bytes[16];
    VvInstruction ins;
} Encoding;

static uint32_t next_digit(uint32_t *number, uint32_t base) {
    uint32_t digit = *number % base;
    *number /= base;
    return digit;
}

enum { SHAPES = 256 * 3 * 8 * 3 * 3 * 4 * 2 * 4, FIRST_SHIFT = 0x71, LAST_SHIFT = 0x73 };

/* Encodings are numbered by opcode, size, masking (none, merging or zeroing; or else VEX) and kind of operand
 * (register, memory or broadcast). Their registers, displacement and immediate are drawn. False if AVX2 has
 * the instruction, or the lifter does not. */
static bool draw_new_encoding(VvRandom *random, uint32_t shape, Encoding *out) {
    uint32_t opcode = next_digit(&shape, 256);
    uint32_t map = 1 + next_digit(&shape, 3);
    uint32_t extension = next_digit(&shape, 8);
    uint32_t length = next_digit(&shape, 3);
    uint32_t operand = next_digit(&shape, 3);
    uint32_t masking = next_digit(&shape, 4);
    uint32_t wide_and_prefix = shape % 2 << 7 | shape / 2;
    bool is_extended = map == 1 && opcode >= FIRST_SHIFT && opcode <= LAST_SHIFT;
    bool is_vex = masking == 3;
    if ((extension && !is_extended) || (is_vex && (length == 2 || operand == 2)))
        return false;
    // Each attempt leaves more of the registers' bits at the values that every instruction takes.
    for (uint32_t attempt = 0; attempt < 4; attempt++) {
        uint8_t *at = out->bytes;
        for (size_t k = 0; k < sizeof out->bytes; k++)
            at[k] = (uint8_t)vv_random(random);
        uint32_t high = attempt & 1 ? 0xF0 : at[1];
        uint32_t second = attempt & 2 ? 0xFF : at[2];
        *at++ = is_vex ? 0xC4 : 0x62;
        *at++ = (uint8_t)((high & (is_vex ? 0xE0 : 0xF0)) | map);
        *at++ = (uint8_t)(wide_and_prefix | (second & 0x78) | (is_vex ? length << 2 | 0x40 : 4));
        uint32_t mask = masking ? (masking - 1) << 7 | (1 + vv_random_below(random, 7)) : 0;
        if (!is_vex)
            *at++ = (uint8_t)(mask | length << 5 | operand / 2 << 4 | (second & 1) << 3);
        *at++ = (uint8_t)opcode;
        *at = (uint8_t)((operand ? 0x40 : 0xC0) | (is_extended ? extension << 3 | (*at & 7U) : *at & 0x3FU));
        at[1 + (operand != 0)] >>= attempt == 3 ? 4 : vv_random_below(random, 5);
        VvInstruction older;
        if (!vv_decode(out->bytes, sizeof out->bytes, 0, VV_ISA_AVX512_VBMI, &out->ins))
            return vv_decode(out->bytes, sizeof out->bytes, 0, VV_ISA_AVX2, &older) != NULL;
    }
    return false;
}

static bool is_in(const Encoding *encoding, VvIsa isa) {
    VvInstruction ins;
    return !vv_decode(encoding->bytes, sizeof encoding->bytes, 0, isa, &ins);
}

static void every_known_instruction_agrees_with_the_processor(void **state) {
    (void)state;
    skip_without_avx2();
    static Tally tally;
    uint64_t seed = (uint64_t)setting("VECVERIFY_SEED") << 32;
    for (uint64_t k = 0; k < rounds(CASES); k++) {
        const char *first = k % 10 ? "" : rare_instructions[k / 10 % VV_COUNT(rare_instructions)];
        try_case(&tally, VV_ISA_AVX2, first, strlen(first), seed + k);
    }
    assert_true(tally.faults > 0);
    // The next two tests take the mnemonics that have a later encoding, but a VEX one is still owed here.
    static bool is_later[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    VvRandom random = {0};
    Encoding encoding;
    for (uint32_t shape = 0; shape < SHAPES; shape++)
        if (draw_new_encoding(&random, shape, &encoding))
            is_later[encoding.ins.mnemonic] = true;
    for (uint32_t mnemonic = 0; mnemonic <= ZYDIS_MNEMONIC_MAX_VALUE; mnemonic++) {
        VvAction action = vv_form_of(mnemonic).action;
        if (action != VV_DO_UNKNOWN && action != VV_DO_RETURN && !tally.compared[mnemonic] &&
            (!is_later[mnemonic] || tally.drawn[mnemonic]))
            fail_msg("%s was never compared", ZydisMnemonicGetString(mnemonic));
    }
}

// Every shape of the instructions that `isa` has and `earlier` lacks, and then any at all.
static void compare_level(Tally *tally, VvIsa isa, VvIsa earlier) {
    if (!vv_runner_supports(isa))
        skip();
    uint64_t seed = (uint64_t)setting("VECVERIFY_SEED") << 32;
    VvRandom random = {seed};
    for (uint32_t shape = 0; shape < SHAPES; shape++) {
        Encoding encoding;
        if (!draw_new_encoding(&random, shape, &encoding) || !is_in(&encoding, isa) ||
            is_in(&encoding, earlier))
            continue;
        // Chance may give a fault, or an operand that the test cannot set.
        uint32_t before = tally->compared[encoding.ins.mnemonic];
        for (uint64_t k = 0;
             k < rounds(1) || (k < MOST_TRIES && tally->compared[encoding.ins.mnemonic] == before); k++) {
            try_case(tally, isa, encoding.bytes, encoding.ins.length, seed + k);
            Encoding other;
            if (draw_new_encoding(&random, shape, &other))
                encoding = other;
        }
        if (tally->compared[encoding.ins.mnemonic] == before)
            fail_msg("shape %u of %s was never compared", shape,
                     ZydisMnemonicGetString(encoding.ins.mnemonic));
    }
    for (uint64_t k = 0; k < rounds(AVX512_CASES); k++)
        try_case(tally, isa, "", 0, seed + k);
}

static void avx512_agrees_with_the_processor(void **state) {
    (void)state;
    static const char *const at_a_page_end[] = {
        "\x62\xF1\x7F\x49\x6F\x01", "\x62\xF1\x7F\x49\x7F\x01", // vmovdqu8 zmm0{k1}, [rcx], and back
        "\x62\xF1\xFE\xA9\x6F\x01", "\x62\xF1\xFE\x29\x7F\x01", // vmovdqu64 ymm0{k1}{z}, [rcx], and back
    };
    static Tally tally;
    compare_level(&tally, VV_ISA_AVX512, VV_ISA_AVX2);
    tally = (Tally){0};
    for (uint64_t k = 0; k < 400; k++) {
        const char *first = k % 20 ? at_a_page_end[k % VV_COUNT(at_a_page_end)] : rare_instructions[0];
        try_case(&tally, VV_ISA_AVX512, first, strlen(first), k);
    }
    assert_true(tally.faults > 0 && tally.spared_loads > 0 && tally.spared_stores > 0);
}

static void avx512_vbmi_agrees_with_the_processor(void **state) {
    (void)state;
    static Tally tally;
    compare_level(&tally, VV_ISA_AVX512_VBMI, VV_ISA_AVX512);
}

static void bytes_that_it_does_not_model_are_refused(void **state) {
    (void)state;
    static const char *const refused[] = {
        "\x0F\x05",                     // syscall
        "\xFD",                         // std
        "\x0F\xAE\x10",                 // ldmxcsr
        "\xFF\xE0",                     // jmp rax
        "\xE8\x01\x01\x01\x01",         // call
        "\xCB",                         // far return
        "\xA5",                         // movsd, the string instruction
        "\xF0\x48\x01\x08",             // lock add
        "\x64\x48\x8B\x08",             // a load through fs
        "\x67\x48\x8B\x08",             // a 32-bit address
        "\x66\xEB\x01",                 // a jump with an operand size
        "\x8E\xD8",                     // mov ds, eax
        "\x0F\xFE\xC1",                 // paddd on MMX registers
        "\x62\xF1\x7C\x78\x58\xC1",     // vaddps that rounds towards zero
        "\x62\xF1\x7C\x18\x5F\xC1",     // vmaxps that hides exceptions
        "\x62\xF3\x7D\x48\x08\xC1\x11", // vrndscaleps to halves
        "\x62\xF2\x7D\x49\x90\x04\x09", // vpgatherdd
        "\x62\xF2\x7D\x49\x8B\x01",     // vpcompressd to memory
        "\x62\xF3\x7D\x49\x39\x01\x01", // vextracti32x4 to memory, under a mask
        "\x62\xF1\x7D\x49\x7F\x01",     // vmovdqa32 to memory, under a mask
        "\x62\xF1\x7D\xC8\xFE\xC1",     // vpaddd that zeroes with no mask
        "\xC4\xE2\xF9\xB8\xC1",         // vfmadd231pd
        "\x48\x8B",                     // cut short
        "\x65\x48\x8B\x08",             // a load through gs
        "\xF3\x48\x8B\x08",             // a load with a repeat prefix
        "\x66\x50",                     // push ax
        "\x66\xC3",                     // a return with an operand size
        "\x66\x74\x01",                 // a branch with one
        "\x5C",                         // pop rsp
        "\x66\x63\xC1",                 // movsxd to 16 bits
        "\xF6\xE1",                     // mul cl
        "\x66\x0F\xC8",                 // bswap on 16 bits
        "\xF7\xF1",                     // div ecx
        "\xF3\x0F\xBD\xC1",             // lzcnt on 32 bits
        "\xC4\xE1\xFA\xBC\xC1",         // the Xeon Phi's tzcnt
        "\xF3\x48\x0F\x2A\xC1",         // cvtsi2ss from 64 bits
        "\x0F\x19\xC0",                 // a reserved nop
    };
    VvInstruction ins;
    for (size_t k = 0; k < VV_COUNT(refused); k++)
        if (!vv_decode((const uint8_t *)refused[k], (uint32_t)strlen(refused[k]), 0, VV_ISA_AVX512_VBMI,
                       &ins))
            fail_msg("entry %zu was taken", k);
}

static void expect_new_in(VvIsa isa, VvIsa earlier, const char *const *instructions, size_t count) {
    VvInstruction ins;
    for (size_t k = 0; k < count; k++) {
        uint32_t size = (uint32_t)strlen(instructions[k]);
        assert_null(vv_decode((const uint8_t *)instructions[k], size, 0, isa, &ins));
        assert_non_null(vv_decode((const uint8_t *)instructions[k], size, 0, earlier, &ins));
    }
}

static void sse41_has_neither_vex_nor_pcmpgtq(void **state) {
    (void)state;
    static const char *const later[] = {"\xC5\xF9\xFE\xC1", "\x66\x0F\x38\x37\xC1", "\xF3\x48\x0F\xB8\xC1",
                                        "\xF3\x48\x0F\xBD\xC1"};
    expect_new_in(VV_ISA_AVX2, VV_ISA_SSE41, later, VV_COUNT(later));
}

static void each_level_of_avx512_has_only_its_own(void **state) {
    (void)state;
    static const char *const first[] = {
        "\x62\xF1\x7D\x28\xFE\xC1", // vpaddd, EVEX-encoded
        "\xC5\xF8\x92\xC8",         // kmovw
        "\xC4\xE2\xF0\xF5\xC1",     // bzhi
        "\xC4\xE2\xF1\xF7\xC1",     // shlx
        "\x62\xF2\xFD\x48\x8D\xC1", // vpermw
    };
    static const char *const further[] = {
        "\x62\xF2\x7D\x48\x8D\xC1", // vpermb
        "\x62\xF2\x7D\x49\x63\xC1", // vpcompressb
        "\x62\xF2\x7D\x48\x55\xC1", // vpopcntd
        "\x62\xF2\x7D\x48\x54\xC1", // vpopcntb
    };
    expect_new_in(VV_ISA_AVX512, VV_ISA_AVX2, first, VV_COUNT(first));
    expect_new_in(VV_ISA_AVX512_VBMI, VV_ISA_AVX512, further, VV_COUNT(further));
}

static void sse41_takes_tzcnt_for_bsf(void **state) {
    (void)state;
    static const uint8_t tzcnt[] = {0xF3, 0x48, 0x0F, 0xBC, 0xC1};
    static const uint8_t bsf[] = {0x48, 0x0F, 0xBC, 0xC1};
    VvInstruction prefixed;
    VvInstruction plain;
    assert_null(vv_decode(tzcnt, sizeof tzcnt, 0, VV_ISA_SSE41, &prefixed));
    assert_null(vv_decode(bsf, sizeof bsf, 0, VV_ISA_SSE41, &plain));
    assert_true(prefixed.form.action == plain.form.action && prefixed.form.variant == plain.form.variant);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_known_instruction_agrees_with_the_processor),
        cmocka_unit_test(avx512_agrees_with_the_processor),
        cmocka_unit_test(avx512_vbmi_agrees_with_the_processor),
        cmocka_unit_test(each_level_of_avx512_has_only_its_own),
        cmocka_unit_test(sse41_takes_tzcnt_for_bsf),
        cmocka_unit_test(bytes_that_it_does_not_model_are_refused),
        cmocka_unit_test(sse41_has_neither_vex_nor_pcmpgtq),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
