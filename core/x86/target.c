// The instruction sets, as the passes and the rest of the back end see them.
#include "x86/x86.h"

#include "ir/listing.h"
#include "x86/allocator.h"

/* Whatever is not named here is one instruction, or a short sequence in registers. */
static bool is_legal(VvIsa isa, VvOpcode opcode, VvType type) {
    unsigned features = vv_instruction_sets[isa].features;
    bool has_evex = (features & EVEX_FORMS) != 0;
    if (vv_op_has(opcode, VV_MASKED) && opcode != VV_VEC_COMPRESS_STORE)
        return has_masked_move(features, type.lane_bytes);
    if (opcode == VV_VEC_PERMUTE)
        return has_evex && (type.lane_bytes > 1 || (features & BYTE_LANES));
    if (opcode == VV_VEC_UINT_GT || opcode == VV_VEC_MASK_OF_BITS)
        return has_evex;
    bool lacks_words = opcode == VV_VEC_FLOAT_TO_INT || opcode == VV_VEC_INT_TO_FLOAT ||
                       opcode == VV_VEC_INT_ABS || vv_op_has(opcode, VV_EXTREMUM);
    return has_evex || !lacks_words || type.lane_bytes < WORD_BYTES;
}

// The members of a target that are not told its instruction set.
#define BIND(isa)                                                                                            \
    static bool is_legal_##isa(VvOpcode opcode, VvType type) {                                               \
        return is_legal(isa, opcode, type);                                                                  \
    }                                                                                                        \
    static VvExpansion expansion_of_##isa(VvIdiom idiom, uint32_t lane_bytes) {                              \
        return vv_x86_expansion_of(isa, idiom, lane_bytes);                                                  \
    }                                                                                                        \
    static VvCost cost_of_##isa(const VvTrace *trace, const VvOp *op) {                                      \
        return vv_x86_cost_of(isa, trace, op);                                                               \
    }

BIND(VV_ISA_SSE41)
BIND(VV_ISA_AVX2)
BIND(VV_ISA_AVX512)
BIND(VV_ISA_AVX512_VBMI)

// clang-format off
#define COUNT(registers) __builtin_popcountll(registers)
#define MEMBERS(its_isa)                                                                                     \
    .isa = (its_isa), .registers[VV_BANK_GENERAL] = {WORD_BYTES, COUNT(GENERAL_REGISTERS)},     \
    .is_legal = is_legal_##its_isa, .expansion_of = expansion_of_##its_isa,                                  \
    .cost_of = cost_of_##its_isa, .list_loop = vv_x86_list_loop,                                             \
    .core = {.peak_issue = 6, .issue = 5, .vector_pipes = 3, .window = 200, .widest_forwarding = YMM_BYTES, .forwarding_stall = 19, .misprediction = 16},   \
    .can_run = vv_x86_supports, .legalize = vv_x86_legalize, .emit = vv_x86_emit, .print = vv_x86_print

#define WITHOUT_MASKS(vector_bytes)                                                                          \
    .registers[VV_BANK_VECTOR] = {(vector_bytes), COUNT(LOW_VECTOR_REGISTERS)},                                                       \
    .block_bytes = XMM_BYTES, .lane_shift_bytes = 4, .compressed_lanes = {8, 8, 8, 8}

#define WITH_MASKS                                                                                           \
    .registers[VV_BANK_VECTOR] = {ZMM_BYTES, COUNT(LOW_VECTOR_REGISTERS | HIGH_VECTOR_REGISTERS)},  \
    .registers[VV_BANK_MASK] = {WORD_BYTES, COUNT(MASK_REGISTERS)},                \
    .block_bytes = ZMM_BYTES, .lane_shift_bytes = 2

enum {
    AVX2_FEATURES = VEX_FORMS | COMPARE_64 | LANE_SHIFTS | BROADCASTS | BLEND_32 | MASKED_MOVES | POPCOUNT | ZERO_COUNTS
};

// From the oldest to the latest.
const InstructionSet vv_instruction_sets[] = {
    [VV_ISA_SSE41] = {{MEMBERS(VV_ISA_SSE41), WITHOUT_MASKS(XMM_BYTES)}, 0},
    [VV_ISA_AVX2] = {{MEMBERS(VV_ISA_AVX2), WITHOUT_MASKS(YMM_BYTES)}, AVX2_FEATURES},
    [VV_ISA_AVX512] = {{MEMBERS(VV_ISA_AVX512), WITH_MASKS, .compressed_lanes = {16, 16, 16, 8}},
                       AVX2_FEATURES | EVEX_FORMS},
    [VV_ISA_AVX512_VBMI] = {{MEMBERS(VV_ISA_AVX512_VBMI), WITH_MASKS, .compressed_lanes = {64, 32, 16, 8}},
                            AVX2_FEATURES | EVEX_FORMS | BYTE_LANES},
};
// clang-format on

const VvTarget *vv_x86_target(VvIsa isa) {
    return &vv_instruction_sets[isa].target;
}

// The compiler's run-time support reads CPUID once, which matters where a hypervisor traps it. It reports
// AVX2 and AVX-512 only if OSXSAVE is set and XGETBV shows that the system saves their registers.
bool vv_x86_supports(VvIsa isa) {
    __builtin_cpu_init();
    switch (isa) {
    case VV_ISA_SSE41: return __builtin_cpu_supports("sse4.1");
    // Whatever has BMI has `lzcnt`, for which older compilers cannot ask.
    case VV_ISA_AVX2:
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("popcnt") &&
               __builtin_cpu_supports("bmi");
    case VV_ISA_AVX512:
        return vv_x86_supports(VV_ISA_AVX2) && __builtin_cpu_supports("avx512f") &&
               __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
               __builtin_cpu_supports("bmi2");
    case VV_ISA_AVX512_VBMI:
        return vv_x86_supports(VV_ISA_AVX512) && __builtin_cpu_supports("avx512vbmi") &&
               __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512vpopcntdq") &&
               __builtin_cpu_supports("avx512bitalg");
    }
    return false;
}

VvIsa vv_x86_best_isa(void) {
    size_t best = VV_COUNT(vv_instruction_sets) - 1;
    while (best > 0 && !vv_x86_supports((VvIsa)best))
        best--;
    return (VvIsa)best;
}
