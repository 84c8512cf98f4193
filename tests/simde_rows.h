/* What SIMDe says of each AVX-512 instruction, for test_simde.c.
 *
 * X(mnemonic, operands, lane, traits, member, expression)
 *
 * operands    In order: v for a vector of the width under test, x and y for one of 16 and 32 bytes, k for a
 *             mask register, and i for an immediate
 * lane        The bytes of the result that one bit of the mask stands for
 * expression  Gives that member of the result, before it is masked. `d` is the first operand as it was, `a`
 *             and `b` are the next two, `k` is the mask and `n` the immediate */
#ifndef VV_TESTS_SIMDE_ROWS_H
#define VV_TESTS_SIMDE_ROWS_H

enum {
    NARROWS = 1,  // a narrower form gives the first lanes of the result
    FLOATS = 2,   // SIMDe leaves the payload of a NaN to the compiler
    OWN_MASK = 4, // the expression has applied the mask, in the way that `zeroes` says
    NO_MASK = 8,  // the instruction takes none
    COUNTS = 16,  // `b` holds shift counts, which are mostly small
    NIBBLE = 32,  // the immediate is below 16
};

// clang-format off
#define S(name) simde_mm512_##name
#define UNARY(X, mnemonic, lane, name) X(mnemonic, "vv", lane, NARROWS, i, S(name)(a.i))
#define BINARY(X, mnemonic, lane, name) X(mnemonic, "vvv", lane, NARROWS, i, S(name)(a.i, b.i))
#define ON_BW(X, stem, name) BINARY(X, stem##B, 1, name##8) BINARY(X, stem##W, 2, name##16)
#define ON_DQ(X, stem, name) BINARY(X, stem##D, 4, name##32) BINARY(X, stem##Q, 8, name##64)
#define ON_BWDQ(X, stem, name) ON_BW(X, stem, name) ON_DQ(X, stem, name)
#define ON_FLOATS(X, stem, traits, name) \
    X(stem##PS, "vvv", 4, NARROWS | (traits), s, S(name##_ps)(a.s, b.s)) \
    X(stem##PD, "vvv", 8, NARROWS | (traits), f, S(name##_pd)(a.f, b.f))
#define SHIFT_EACH(X, mnemonic, lane, name) X(mnemonic, "vvv", lane, NARROWS | COUNTS, i, S(name)(a.i, b.i))
#define BY_IMMEDIATE(X, mnemonic, lane, name) X(mnemonic, "vvi", lane, NARROWS, i, S(name)(a.i, n))

// SIMDe has only "at least" and "at most" at each lane size.
#define COMPARE(X, mnemonic, lane, type) \
    X(mnemonic, "kvvi", lane, NARROWS, k, by_predicate(S(cmpge_##type##_mask)(a.i, b.i), S(cmple_##type##_mask)(a.i, b.i), n))

// `bits` is the size of a lane.
#define AT_SIZE(X, letter, bits) \
    UNARY(X, VPABS##letter, (bits) / 8, abs_epi##bits) \
    UNARY(X, VPOPCNT##letter, (bits) / 8, popcnt_epi##bits) \
    COMPARE(X, VPCMP##letter, (bits) / 8, epi##bits) \
    COMPARE(X, VPCMPU##letter, (bits) / 8, epu##bits) \
    X(VPCMPEQ##letter, "kvv", (bits) / 8, NARROWS, k, S(cmpge_epi##bits##_mask)(a.i, b.i) & S(cmple_epi##bits##_mask)(a.i, b.i)) \
    X(VPCMPGT##letter, "kvv", (bits) / 8, NARROWS, k, ~(uint64_t)S(cmple_epi##bits##_mask)(a.i, b.i)) \
    X(VPTESTM##letter, "kvv", (bits) / 8, NARROWS, k, S(test_epi##bits##_mask)(a.i, b.i)) \
    X(VPTESTNM##letter, "kvv", (bits) / 8, NARROWS, k, ~(uint64_t)S(test_epi##bits##_mask)(a.i, b.i)) \
    X(VPMOV##letter##2M, "kv", (bits) / 8, NARROWS | NO_MASK, k, S(movepi##bits##_mask)(a.i)) \
    X(VPMOVM2##letter, "vk", (bits) / 8, NARROWS | NO_MASK, i, S(movm_epi##bits)(a.k)) \
    X(VMOVDQU##bits, "vv", (bits) / 8, NARROWS, i, a.i) \
    X(VPBLENDM##letter, "vvv", (bits) / 8, NARROWS | OWN_MASK, i, S(mask_blend_epi##bits)(k, zeroes ? zero.i : a.i, b.i)) \
    X(VPERM##letter, "vvv", (bits) / 8, 0, i, S(permutexvar_epi##bits)(a.i, b.i)) \
    X(VPERMI2##letter, "vvv", (bits) / 8, 0, i, S(permutex2var_epi##bits)(a.i, d.i, b.i)) \
    X(VPERMT2##letter, "vvv", (bits) / 8, 0, i, S(permutex2var_epi##bits)(d.i, a.i, b.i))

#define AT_MASK_SIZE(X, letter, bits) \
    X(KSHIFTL##letter, "kki", 1, NO_MASK, k, simde_kshiftli_mask##bits(a.k, n)) \
    X(KSHIFTR##letter, "kki", 1, NO_MASK, k, simde_kshiftri_mask##bits(a.k, n))

// The letter after the stem, I or F, makes no difference to what is moved.
#define ON_BLOCKS(X, kind) \
    X(VINSERT##kind##32X4, "vvxi", 4, 0, i, S(inserti32x4)(a.i, b.x, n % 4)) \
    X(VINSERT##kind##64X2, "vvxi", 8, 0, i, S(inserti64x2)(a.i, b.x, n % 4)) \
    X(VINSERT##kind##32X8, "vvyi", 4, 0, i, S(inserti32x8)(a.i, b.y, n % 2)) \
    X(VINSERT##kind##64X4, "vvyi", 8, 0, i, S(inserti64x4)(a.i, b.y, n % 2)) \
    X(VEXTRACT##kind##32X4, "xvi", 4, 0, x, S(extracti32x4_epi32)(a.i, n % 4)) \
    X(VEXTRACT##kind##64X2, "xvi", 8, 0, x, S(extracti32x4_epi32)(a.i, n % 4)) \
    X(VEXTRACT##kind##32X8, "yvi", 4, 0, y, S(extracti64x4_epi64)(a.i, n % 2)) \
    X(VEXTRACT##kind##64X4, "yvi", 8, 0, y, S(extracti64x4_epi64)(a.i, n % 2)) \
    X(VBROADCAST##kind##32X4, "vx", 4, 0, i, S(broadcast_i32x4)(a.x)) \
    X(VBROADCAST##kind##64X2, "vx", 8, 0, i, S(broadcast_i32x4)(a.x)) \
    X(VBROADCAST##kind##32X8, "vy", 4, 0, i, S(broadcast_i64x4)(a.y)) \
    X(VBROADCAST##kind##64X4, "vy", 8, 0, i, S(broadcast_i64x4)(a.y)) \
    X(VSHUF##kind##32X4, "vvvi", 4, 0, i, S(shuffle_i32x4)(a.i, b.i, n)) \
    X(VSHUF##kind##64X2, "vvvi", 8, 0, i, S(shuffle_i64x2)(a.i, b.i, n))

// `member` and `type` are those of floats of so many bytes.
#define AT_FLOAT_SIZE(X, letter, lane, member, type) \
    X(VSQRTP##letter, "vv", lane, NARROWS | FLOATS, member, S(sqrt_##type)(a.member)) \
    X(VRNDSCALEP##letter, "vvi", lane, NARROWS | FLOATS | NIBBLE, member, S(roundscale_##type)(a.member, n & 4 ? 0 : n & 3)) \
    X(VCMPP##letter, "kvvi", lane, NARROWS | NIBBLE, k, S(cmp_##type##_mask)(a.member, b.member, n)) \
    X(VBLENDMP##letter, "vvv", lane, NARROWS | OWN_MASK, member, S(mask_blend_##type)(k, zeroes ? zero.member : a.member, b.member)) \
    X(VPERMP##letter, "vvv", lane, 0, member, S(permutexvar_##type)(a.i, b.member)) \
    X(VPERMI2P##letter, "vvv", lane, 0, member, S(permutex2var_##type)(a.member, d.i, b.member)) \
    X(VPERMT2P##letter, "vvv", lane, 0, member, S(permutex2var_##type)(d.member, a.i, b.member)) \
    X(VCOMPRESSP##letter, "vv", lane, OWN_MASK, member, S(mask_compress_##type)(zeroes ? zero.member : d.member, k, a.member))

#define SIMDE_ROWS(X) \
    AT_SIZE(X, B, 8) AT_SIZE(X, W, 16) AT_SIZE(X, D, 32) AT_SIZE(X, Q, 64) \
    AT_MASK_SIZE(X, B, 8) AT_MASK_SIZE(X, W, 16) AT_MASK_SIZE(X, D, 32) AT_MASK_SIZE(X, Q, 64) \
    AT_FLOAT_SIZE(X, S, 4, s, ps) AT_FLOAT_SIZE(X, D, 8, f, pd) \
    ON_BLOCKS(X, I) ON_BLOCKS(X, F) \
    ON_BWDQ(X, VPADD, add_epi) ON_BWDQ(X, VPSUB, sub_epi) \
    ON_BWDQ(X, VPMINS, min_epi) ON_BWDQ(X, VPMINU, min_epu) ON_BWDQ(X, VPMAXS, max_epi) ON_BWDQ(X, VPMAXU, max_epu) \
    ON_BW(X, VPADDS, adds_epi) ON_BW(X, VPADDUS, adds_epu) ON_BW(X, VPSUBS, subs_epi) ON_BW(X, VPSUBUS, subs_epu) \
    ON_BW(X, VPAVG, avg_epu) \
    ON_DQ(X, VPAND, and_epi) ON_DQ(X, VPANDN, andnot_epi) ON_DQ(X, VPOR, or_epi) ON_DQ(X, VPXOR, xor_epi) \
    ON_DQ(X, VPMULL, mullo_epi) BINARY(X, VPMULLW, 2, mullo_epi16) BINARY(X, VPMULHW, 2, mulhi_epi16) \
    BINARY(X, VPMULHRSW, 2, mulhrs_epi16) BINARY(X, VPMULDQ, 8, mul_epi32) BINARY(X, VPMULUDQ, 8, mul_epu32) \
    BINARY(X, VPMADDWD, 4, madd_epi16) BINARY(X, VPMADDUBSW, 2, maddubs_epi16) \
    X(VPSADBW, "vvv", 8, NARROWS | NO_MASK, i, S(sad_epu8)(a.i, b.i)) \
    BINARY(X, VPACKSSWB, 1, packs_epi16) BINARY(X, VPACKSSDW, 2, packs_epi32) \
    BINARY(X, VPACKUSWB, 1, packus_epi16) BINARY(X, VPACKUSDW, 2, packus_epi32) \
    BINARY(X, VPSHUFB, 1, shuffle_epi8) \
    BINARY(X, VPUNPCKLBW, 1, unpacklo_epi8) BINARY(X, VPUNPCKLWD, 2, unpacklo_epi16) \
    BINARY(X, VPUNPCKLDQ, 4, unpacklo_epi32) BINARY(X, VPUNPCKLQDQ, 8, unpacklo_epi64) \
    BINARY(X, VPUNPCKHBW, 1, unpackhi_epi8) BINARY(X, VPUNPCKHWD, 2, unpackhi_epi16) \
    BINARY(X, VPUNPCKHDQ, 4, unpackhi_epi32) BINARY(X, VPUNPCKHQDQ, 8, unpackhi_epi64) \
    ON_FLOATS(X, VADD, FLOATS, add) ON_FLOATS(X, VSUB, FLOATS, sub) ON_FLOATS(X, VMUL, FLOATS, mul) \
    ON_FLOATS(X, VDIV, FLOATS, div) ON_FLOATS(X, VMIN, 0, min) ON_FLOATS(X, VMAX, 0, max) \
    ON_FLOATS(X, VAND, 0, and) ON_FLOATS(X, VANDN, 0, andnot) ON_FLOATS(X, VOR, 0, or) ON_FLOATS(X, VXOR, 0, xor) \
    SHIFT_EACH(X, VPSLLVW, 2, sllv_epi16) SHIFT_EACH(X, VPSLLVD, 4, sllv_epi32) SHIFT_EACH(X, VPSLLVQ, 8, sllv_epi64) \
    SHIFT_EACH(X, VPSRLVW, 2, srlv_epi16) SHIFT_EACH(X, VPSRLVD, 4, srlv_epi32) SHIFT_EACH(X, VPSRLVQ, 8, srlv_epi64) \
    SHIFT_EACH(X, VPSRAVW, 2, srav_epi16) \
    BY_IMMEDIATE(X, VPSLLW, 2, slli_epi16) BY_IMMEDIATE(X, VPSLLD, 4, slli_epi32) BY_IMMEDIATE(X, VPSLLQ, 8, slli_epi64) \
    BY_IMMEDIATE(X, VPSRLW, 2, srli_epi16) BY_IMMEDIATE(X, VPSRLD, 4, srli_epi32) BY_IMMEDIATE(X, VPSRLQ, 8, srli_epi64) \
    BY_IMMEDIATE(X, VPSRAW, 2, srai_epi16) \
    BY_IMMEDIATE(X, VPROLD, 4, rol_epi32) BY_IMMEDIATE(X, VPROLQ, 8, rol_epi64) \
    BY_IMMEDIATE(X, VPRORD, 4, ror_epi32) BY_IMMEDIATE(X, VPRORQ, 8, ror_epi64) \
    X(VPTERNLOGD, "vvvi", 4, NARROWS, i, S(ternarylogic_epi32)(d.i, a.i, b.i, n)) \
    X(VPTERNLOGQ, "vvvi", 8, NARROWS, i, S(ternarylogic_epi64)(d.i, a.i, b.i, n)) \
    X(VMOVDQA32, "vv", 4, NARROWS, i, a.i) X(VMOVDQA64, "vv", 8, NARROWS, i, a.i) \
    X(VPBROADCASTB, "vx", 1, NARROWS, i, S(broadcastb_epi8)(a.x)) X(VPBROADCASTW, "vx", 2, NARROWS, i, S(broadcastw_epi16)(a.x)) \
    X(VPBROADCASTD, "vx", 4, NARROWS, i, S(broadcastd_epi32)(a.x)) X(VPBROADCASTQ, "vx", 8, NARROWS, i, S(broadcastq_epi64)(a.x)) \
    X(VPMOVSXBW, "vy", 2, 0, i, S(cvtepi8_epi16)(a.y)) \
    X(VPMOVWB, "yv", 1, 0, y, S(cvtepi16_epi8)(a.i)) X(VPMOVQD, "yv", 4, 0, y, S(cvtepi64_epi32)(a.i)) \
    X(VPCOMPRESSD, "vv", 4, OWN_MASK, i, S(mask_compress_epi32)(zeroes ? zero.i : d.i, k, a.i)) \
    X(VPCOMPRESSQ, "vv", 8, OWN_MASK, i, S(mask_compress_epi64)(zeroes ? zero.i : d.i, k, a.i))

// The lifter's rows for AVX-512 and BMI2 that SIMDe 0.7.4 has no function for. Only a processor tests these,
// and the emulated runs of code that uses them.
#define LACKING_ROWS \
    "vpsraq vpsravq valignd valignq vcvtqq2pd vcvttpd2qq vpmovdb vpmovdw vpmovqb vpmovqw vpcompressb vpcompressw " \
    "vrndscaless vrndscalesd shlx shrx sarx rorx bzhi kunpckbw kunpckwd kunpckdq " \
    "kmovb kmovw kmovd kmovq kandb kandw kandd kandq kandnb kandnw kandnd kandnq korb korw kord korq " \
    "kxorb kxorw kxord kxorq kxnorb kxnorw kxnord kxnorq knotb knotw knotd knotq " \
    "kortestb kortestw kortestd kortestq ktestb ktestw ktestd ktestq "
// clang-format on

#endif
