/* What each instruction costs the loop that it is in.
 *
 * The figures were measured on Zen 5, and compared with those that LLVM has for Zen 2, Zen 3, Skylake and Ice
 * Lake. Where they differ, scalar instructions have those of a fast core and vector instructions those of a
 * slow one, so that a doubt keeps a loop scalar. */
#include "x86/listing.h"

// In ticks: how often a port takes an instruction.
enum { FIFTH = 2, QUARTER = 3, THIRD = 4, HALF = 6, WHOLE = VV_TICKS_PER_CYCLE };

static VvCharge on(VvPort port, uint32_t latency, uint32_t interval, uint32_t slots) {
    return (VvCharge){(uint8_t)port, (uint8_t)latency, (uint8_t)interval, (uint16_t)slots};
}

// Either way between a general and a vector register. With the address instead, it is a plain access.
static VvCharge transfer(const Ins *ins, uint32_t slots) {
    bool is_inward = ins->result && ins->result->bank != VV_BANK_GENERAL;
    return on(VV_PORT_TRANSFER, 3, is_inward ? WHOLE : 3 * QUARTER, slots);
}

// clang-format off
static VvCharge scalar_cost(const Ins *ins) {
    switch (ins->mnemonic) {
    case X86(SHL): case X86(SHR): case X86(SAR): case X86(ROL): case X86(ROR):
    case X86(SHLX): case X86(SHRX): case X86(SARX):
        return on(VV_PORT_INTEGER, 1, THIRD, 1);
    case X86(LEA):
        return ins->in[INDEX] && ins->scale > 1 ? on(VV_PORT_INTEGER, 2, THIRD, 1) : on(VV_PORT_INTEGER, 1, FIFTH, 1);
    case X86(MOV): return on(VV_PORT_NONE, 0, 0, 1);
    case X86(IMUL): return on(VV_PORT_MULTIPLY, 3, HALF, 1);
    case X86(MUL): return on(VV_PORT_MULTIPLY, 3, WHOLE, 3);
    case X86(DIV): case X86(IDIV): return on(VV_PORT_MULTIPLY, 13, 7 * WHOLE, 4);
    case X86(BSR): case X86(BSF): case X86(TZCNT): case X86(LZCNT): return on(VV_PORT_MULTIPLY, 2, HALF, 1);
    default: return on(VV_PORT_INTEGER, 1, FIFTH, 1);
    }
}

static VvCharge vector_cost(const Ins *ins) {
    bool is_wide = VV_MAX(ins->result_size, ins->b_size) > XMM_BYTES;
    bool has_address = ins->flags & HAS_ADDRESS;
    switch (ins->mnemonic) {
    case X86(ADDSD): case X86(SUBSD): case X86(ADDSS): case X86(SUBSS):
    case X86(MINSD): case X86(MAXSD): case X86(MINSS): case X86(MAXSS): case X86(CMPSD): case X86(CMPSS):
    case X86(ADDPD): case X86(SUBPD): case X86(ADDPS): case X86(SUBPS): case X86(ADDSUBPD): case X86(ADDSUBPS):
        return on(VV_PORT_FLOAT_ADD, 2, HALF, 1);
    case X86(MINPD): case X86(MAXPD): case X86(MINPS): case X86(MAXPS): case X86(CMPPD): case X86(CMPPS):
    case X86(VPCMPGTQ): case X86(PBLENDVB): case X86(BLENDVPS): case X86(BLENDVPD):
        return on(VV_PORT_FLOAT_MULTIPLY, 2, HALF, 1);
    case X86(ROUNDSD): case X86(ROUNDSS): case X86(ROUNDPD): case X86(ROUNDPS):
    case X86(CVTSS2SD): case X86(CVTSD2SS): case X86(CVTDQ2PS): case X86(CVTTPS2DQ):
        return on(VV_PORT_FLOAT_ADD, 3, HALF, 1);
    case X86(CVTDQ2PD): case X86(CVTPS2PD): case X86(CVTPD2PS): case X86(CVTTPD2DQ):
        return is_wide ? on(VV_PORT_FLOAT_ADD, 6, WHOLE, 2) : on(VV_PORT_FLOAT_ADD, 3, HALF, 1);
    case X86(MULSD): case X86(MULSS): case X86(MULPD): case X86(MULPS):
    case X86(PMULLW): case X86(PMULHW): case X86(PMULHUW): case X86(PMULDQ): case X86(PMULUDQ):
    case X86(PMULHRSW): case X86(PMADDWD): case X86(PMADDUBSW): case X86(PSADBW):
        return on(VV_PORT_FLOAT_MULTIPLY, 3, HALF, 1);
    case X86(VCVTQQ2PD): case X86(VCVTTPD2QQ): return on(VV_PORT_FLOAT_ADD, 4, HALF, 1);
    case X86(PMULLD): case X86(VPMULLQ): return on(VV_PORT_FLOAT_MULTIPLY, 4, WHOLE, 1);
    case X86(DIVSS): case X86(DIVPS): return on(VV_PORT_DIVIDE, 10, 3 * WHOLE, 1);
    case X86(DIVSD): return on(VV_PORT_DIVIDE, 13, 4 * WHOLE, 1);
    case X86(DIVPD): return on(VV_PORT_DIVIDE, 13, 5 * WHOLE, 1);
    case X86(SQRTSS): case X86(SQRTPS): return on(VV_PORT_DIVIDE, 14, 5 * WHOLE, 1);
    case X86(SQRTSD): case X86(SQRTPD): return on(VV_PORT_DIVIDE, 20, 8 * WHOLE, 1);

    case X86(PSLLW): case X86(PSLLD): case X86(PSLLQ): case X86(PSRLW): case X86(PSRLD): case X86(PSRLQ):
    case X86(PSRAW): case X86(PSRAD): case X86(PSLLDQ): case X86(PSRLDQ):
    case X86(VPSLLVD): case X86(VPSLLVQ): case X86(VPSRLVD): case X86(VPSRLVQ): case X86(VPSRAVD):
    case X86(VPSRAQ): case X86(VPSRAVQ): case X86(VPSLLVW): case X86(VPSRLVW): case X86(VPSRAVW):
    case X86(VPROLD): case X86(VPROLQ):
    case X86(PSHUFB): case X86(PSHUFD): case X86(PSHUFLW): case X86(PSHUFHW): case X86(SHUFPS): case X86(SHUFPD):
    case X86(PALIGNR): case X86(PACKSSWB): case X86(PACKSSDW): case X86(PACKUSWB): case X86(PACKUSDW):
    case X86(PUNPCKLBW): case X86(PUNPCKLWD): case X86(PUNPCKLDQ): case X86(PUNPCKLQDQ):
    case X86(PUNPCKHBW): case X86(PUNPCKHWD): case X86(PUNPCKHDQ): case X86(PUNPCKHQDQ):
        return on(VV_PORT_SHUFFLE, 2, HALF, 1);
    case X86(PMOVZXBW): case X86(PMOVZXBD): case X86(PMOVZXBQ): case X86(PMOVZXWD): case X86(PMOVZXWQ):
    case X86(PMOVSXBW): case X86(PMOVSXBD): case X86(PMOVSXBQ): case X86(PMOVSXWD): case X86(PMOVSXWQ):
    case X86(PMOVZXDQ): case X86(PMOVSXDQ):
    case X86(VPBROADCASTB): case X86(VPBROADCASTW): case X86(VPBROADCASTD): case X86(VPBROADCASTQ):
    case X86(VINSERTI128): case X86(VINSERTI64X4):
        if (ins->in[B] && ins->in[B]->bank == VV_BANK_GENERAL)
            return transfer(ins, 2);
        return is_wide && !has_address ? on(VV_PORT_SHUFFLE, 3, 3 * QUARTER, 1) : on(VV_PORT_SHUFFLE, 2, HALF, 1);
    case X86(VEXTRACTI64X4): case X86(VSHUFI64X2): case X86(VALIGND):
    case X86(VEXTRACTI128): case X86(VPERM2I128): return on(VV_PORT_SHUFFLE, 3, 3 * QUARTER, 1);
    case X86(VPERMQ): case X86(VPERMD): case X86(VPERMW): case X86(VPERMB):
    case X86(VPERMT2Q): case X86(VPERMT2D): case X86(VPERMT2W): case X86(VPERMT2B):
    case X86(VPERMI2Q): case X86(VPERMI2D): case X86(VPERMI2W): case X86(VPERMI2B):
    case X86(VPMOVQD): case X86(VPMOVQW): case X86(VPMOVQB): case X86(VPMOVDW): case X86(VPMOVDB): case X86(VPMOVWB):
        return on(VV_PORT_SHUFFLE, 5, WHOLE, 1);
    case X86(VPCOMPRESSQ): case X86(VPCOMPRESSD): case X86(VPCOMPRESSW): case X86(VPCOMPRESSB):
        return on(VV_PORT_SHUFFLE, 5, 2 * WHOLE, 2);

    case X86(KMOVB): case X86(KMOVW): case X86(KMOVD): case X86(KMOVQ):
    case X86(KORTESTB): case X86(KORTESTW): case X86(KORTESTD): case X86(KORTESTQ): return transfer(ins, 1);

    case X86(VBROADCASTI128): return on(VV_PORT_NONE, 0, 0, 1);
    case X86(MOVD): case X86(MOVQ): case X86(PMOVMSKB): case X86(MOVMSKPS): case X86(MOVMSKPD):
        return has_address ? on(VV_PORT_NONE, 0, 0, 1) : transfer(ins, 1);
    case X86(PINSRB): case X86(PINSRW): case X86(PINSRD): case X86(PINSRQ):
        return has_address ? on(VV_PORT_SHUFFLE, 2, HALF, 1) : transfer(ins, 2);
    case X86(PEXTRB): case X86(PEXTRW): case X86(PEXTRD): case X86(PEXTRQ): case X86(PTEST):
        return transfer(ins, 2);
    case X86(UCOMISD): case X86(UCOMISS): return on(VV_PORT_TRANSFER, 3, HALF, 2);
    case X86(CVTSI2SD): case X86(CVTSI2SS): return on(VV_PORT_TRANSFER, 6, has_address ? HALF : WHOLE, 2);
    case X86(CVTTSD2SI): case X86(CVTTSS2SI): return on(VV_PORT_TRANSFER, 6, HALF, 2);
    default: break;
    }
    bool tests_lanes = ins->result && ins->result->bank == VV_BANK_MASK && ins->b_size >= XMM_BYTES;
    return tests_lanes ? on(VV_PORT_FLOAT_MULTIPLY, 4, HALF, 1) : on(VV_PORT_VECTOR, 2, QUARTER, 1);
}
// clang-format on

bool vv_x86_uses_vector_bank(const Ins *ins) {
    bool uses = ins->result && ins->result->bank != VV_BANK_GENERAL;
    for (Role role = A; role <= C; role++)
        uses |= ins->in[role] && ins->in[role]->bank != VV_BANK_GENERAL;
    return uses;
}

VvCharge vv_x86_work_cost(const Ins *ins) {
    return vv_x86_uses_vector_bank(ins) ? vector_cost(ins) : scalar_cost(ins);
}

// The latency is that of a load from a store in flight.
VvCharge vv_x86_load_cost(const Ins *ins) {
    return vv_x86_uses_vector_bank(ins) ? on(VV_PORT_LOAD, 9, HALF, 1) : on(VV_PORT_LOAD, 5, THIRD, 1);
}

VvCharge vv_x86_store_cost(const Ins *ins) {
    // A compressing store looks up its pattern, and makes two stores of each size.
    if ((ins->flags & BY_LANE) && ins->mnemonic == X86(PSHUFB))
        return on(VV_PORT_STORE, 0, lane_rank(ins->lanes) * WHOLE, 5 + 4 * lane_rank(ins->lanes));
    // A copy, a test, a conditional move and a store for each lane.
    if ((ins->flags & BY_LANE) && !ins->mnemonic)
        return on(VV_PORT_STORE, 0, VV_MIN(ins->lanes * (uint32_t)WHOLE, UINT8_MAX), 5U * ins->lanes);
    // It is microcode before Zen 4, with work for each lane.
    if (ins->mnemonic == X86(VPMASKMOVD) || ins->mnemonic == X86(VPMASKMOVQ)) {
        uint32_t lanes = ins->memory_size / (ins->mnemonic == X86(VPMASKMOVD) ? 4U : 8U);
        return on(VV_PORT_STORE, 0, lanes * WHOLE, 2 * lanes);
    }
    if (!vv_x86_uses_vector_bank(ins))
        return on(VV_PORT_STORE, 0, HALF, 1);
    bool extracts = ins->flags & HAS_IMMEDIATE;
    return on(VV_PORT_STORE, 0, ins->memory_size > WORD_BYTES || extracts ? 3 * QUARTER : HALF,
              1U + extracts);
}
