// What the EVEX form of each instruction can do.
#include "x86/lir.h"

// clang-format off
#define BW(stem) [X86(stem##B)] = 1, [X86(stem##W)] = 2
#define DQ(stem) [X86(stem##D)] = 4, [X86(stem##Q)] = 8
#define BWDQ(stem) BW(stem), DQ(stem)
#define WDQ(stem) [X86(stem##W)] = 2, DQ(stem)
// Those on 8-byte lanes came with AVX-512, and have no legacy name.
#define WITH_LATE_Q(stem) BW(stem), [X86(stem##D)] = 4, [X86(V##stem##Q)] = 8
#define FLOATS(stem) [X86(stem##PS)] = 4, [X86(stem##PD)] = 8

static const uint8_t element_bytes[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
    BWDQ(PADD), BWDQ(PSUB), BW(PADDS), BW(PADDUS), BW(PSUBS), BW(PSUBUS), BW(PAVG), WITH_LATE_Q(PABS),
    WITH_LATE_Q(PMINS), WITH_LATE_Q(PMINU), WITH_LATE_Q(PMAXS), WITH_LATE_Q(PMAXU),
    [X86(PMULLW)] = 2, [X86(PMULLD)] = 4, [X86(VPMULLQ)] = 8, [X86(PMULDQ)] = 8, [X86(PMULUDQ)] = 8,
    WDQ(PSLL), WDQ(PSRL), [X86(PSRAW)] = 2, [X86(PSRAD)] = 4, [X86(VPSRAQ)] = 8,
    WDQ(VPSLLV), WDQ(VPSRLV), WDQ(VPSRAV),
    FLOATS(ADD), FLOATS(SUB), FLOATS(MUL), FLOATS(DIV), FLOATS(SQRT), FLOATS(MIN), FLOATS(MAX), FLOATS(CMP),
    BWDQ(VPCMP), BWDQ(VPCMPU), BWDQ(VPTESTM), BWDQ(VPTESTNM), BWDQ(VPBLENDM), [X86(PSHUFB)] = 1,
};

uint32_t vv_element_bytes(ZydisMnemonic mnemonic) {
    return element_bytes[mnemonic];
}

bool vv_is_bitwise(ZydisMnemonic mnemonic) {
    switch (mnemonic) {
    case X86(PAND): case X86(PANDN): case X86(POR): case X86(PXOR): case X86(ANDPS): case X86(XORPS):
    case X86(VPTERNLOGD): return true;
    default: return false;
    }
}

// Only those that lowering uses where there are mask registers: for scalars, and for shuffles of 16 bytes.
bool vv_lacks_evex_form(const Ins *ins) {
    switch (ins->mnemonic) {
    case X86(CMPSD): case X86(CMPSS): case X86(ADDSUBPS): case X86(ADDSUBPD):
    case X86(PBLENDW): case X86(VPBLENDD): case X86(PBLENDVB): case X86(BLENDVPS): case X86(BLENDVPD): return true;
    default: return false;
    }
}
// clang-format on
