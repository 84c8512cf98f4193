// The lifter against the processor, and the bytes that it refuses.
#include "fuzz/soundness/lifter_test.h"
#include "tests/support/seeds.h"
#include "tests/support/shell.h"

#include <Zydis/Mnemonic.h>
#include <string.h>

#include <cmocka.h>

enum { CASES = 40000 };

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

static void every_known_instruction_agrees_with_the_processor(void **state) {
    (void)state;
    skip_without_avx2();
    static uint32_t compared[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    uint64_t faults = 0;
    uint64_t seed = (uint64_t)setting("VECVERIFY_SEED") << 32;
    for (uint64_t k = 0; k < rounds(CASES); k++) {
        VvArena arena = {0};
        // The byte 0x06 is no instruction, so all after it are drawn. One case in ten starts with a rare one.
        const char *first = k % 10 ? "" : rare_instructions[k / 10 % VV_COUNT(rare_instructions)];
        uint8_t bytes[16];
        uint8_t *end = mempcpy(bytes, first, strlen(first));
        uint64_t number = seed + k;
        *end++ = 0x06;
        end = mempcpy(end, &number, sizeof number);
        VvLifterTest test = vv_test_lifter(&arena, bytes, (size_t)(end - bytes));
        if (test.disagreement)
            fail_msg("case %llu: %s", (unsigned long long)number, test.disagreement);
        faults += test.faulted;
        compared[test.first.mnemonic] += test.is_exact || !is_modelled_exactly(test.first.form.action);
        vv_arena_release(&arena);
    }
    assert_true(faults > 0);
    for (uint32_t mnemonic = 0; mnemonic <= ZYDIS_MNEMONIC_MAX_VALUE; mnemonic++) {
        VvAction action = vv_form_of(mnemonic).action;
        if (action != VV_DO_UNKNOWN && action != VV_DO_RETURN && !compared[mnemonic])
            fail_msg("%s was never compared", ZydisMnemonicGetString(mnemonic));
    }
}

static void bytes_that_it_does_not_model_are_refused(void **state) {
    (void)state;
    static const char *const refused[] = {
        "\x0F\x05",                 // syscall
        "\xFD",                     // std
        "\x0F\xAE\x10",             // ldmxcsr
        "\xFF\xE0",                 // jmp rax
        "\xE8\x01\x01\x01\x01",     // call
        "\xCB",                     // far return
        "\xA5",                     // movsd, the string instruction
        "\xF0\x48\x01\x08",         // lock add
        "\x64\x48\x8B\x08",         // a load through fs
        "\x67\x48\x8B\x08",         // a 32-bit address
        "\x66\xEB\x01",             // a jump with an operand size
        "\x8E\xD8",                 // mov ds, eax
        "\x0F\xFE\xC1",             // paddd on MMX registers
        "\x62\xF1\x7D\x28\xFE\xC1", // vpaddd, EVEX-encoded
        "\xC4\xE2\xF9\xB8\xC1",     // vfmadd231pd
        "\x48\x8B",                 // cut short
        "\x65\x48\x8B\x08",         // a load through gs
        "\xF3\x48\x8B\x08",         // a load with a repeat prefix
        "\x66\x50",                 // push ax
        "\x66\xC3",                 // a return with an operand size
        "\x66\x74\x01",             // a branch with one
        "\x5C",                     // pop rsp
        "\x66\x63\xC1",             // movsxd to 16 bits
        "\xF6\xE1",                 // mul cl
        "\x66\x0F\xC8",             // bswap on 16 bits
        "\xF7\xF1",                 // div ecx
        "\xF3\x0F\xBD\xC1",         // lzcnt on 32 bits
        "\xC4\xE1\xFA\xBC\xC1",     // the Xeon Phi's tzcnt
        "\xF3\x48\x0F\x2A\xC1",     // cvtsi2ss from 64 bits
        "\x0F\x19\xC0",             // a reserved nop
    };
    VvInstruction ins;
    for (size_t k = 0; k < VV_COUNT(refused); k++)
        if (!vv_decode((const uint8_t *)refused[k], (uint32_t)strlen(refused[k]), 0, VV_ISA_AVX2, &ins))
            fail_msg("entry %zu was taken", k);
}

static void sse41_has_neither_vex_nor_pcmpgtq(void **state) {
    (void)state;
    static const char *const later[] = {"\xC5\xF9\xFE\xC1", "\x66\x0F\x38\x37\xC1", "\xF3\x48\x0F\xB8\xC1",
                                        "\xF3\x48\x0F\xBD\xC1"};
    VvInstruction ins;
    for (size_t k = 0; k < VV_COUNT(later); k++) {
        uint32_t size = (uint32_t)strlen(later[k]);
        assert_null(vv_decode((const uint8_t *)later[k], size, 0, VV_ISA_AVX2, &ins));
        assert_non_null(vv_decode((const uint8_t *)later[k], size, 0, VV_ISA_SSE41, &ins));
    }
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
        cmocka_unit_test(sse41_takes_tzcnt_for_bsf),
        cmocka_unit_test(bytes_that_it_does_not_model_are_refused),
        cmocka_unit_test(sse41_has_neither_vex_nor_pcmpgtq),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
