// The instruction sets, as the passes and the rest of the back end see them.
#include "x86/x86.h"

#include "ir/listing.h"
#include "x86/allocator.h"

/* Conversions between doubles and 64-bit integers have no vector instruction before AVX-512, and only some
 * lanes can be moved under a mask. All else in the operation table is one instruction, or a short sequence in
 * registers. */
static bool is_legal(VvIsa isa, VvOpcode opcode, VvType type) {
    if (vv_op_has(opcode, VV_MASKED) && opcode != VV_VEC_COMPRESS_STORE)
        return has_masked_move(vv_instruction_sets[isa].features, type.lane_bytes);
    return (opcode != VV_VEC_FLOAT_TO_INT && opcode != VV_VEC_INT_TO_FLOAT) || type.lane_bytes == 4;
}

// The members of a target that are not told its instruction set.
#define BIND(isa)                                                                                            \
    static bool is_legal_##isa(VvOpcode opcode, VvType type) {                                               \
        return is_legal(isa, opcode, type);                                                                  \
    }                                                                                                        \
    static VvCost cost_of_##isa(const VvTrace *trace, const VvOp *op) {                                      \
        return vv_x86_cost_of(isa, trace, op);                                                               \
    }

BIND(VV_ISA_SSE41)
BIND(VV_ISA_AVX2)

// clang-format off
#define TARGET(its_isa, vector_bytes) {                                                                      \
    .isa = (its_isa),                                                                                        \
    .registers = {[VV_BANK_GENERAL] = {WORD_BYTES, __builtin_popcount(GENERAL_REGISTERS)},                   \
                  [VV_BANK_VECTOR] = {(vector_bytes), __builtin_popcount(VECTOR_REGISTERS)}},                \
    .block_bytes = XMM_BYTES, .lane_shift_bytes = 4,                                                         \
    .is_legal = is_legal_##its_isa, .expansion_of = vv_x86_expansion_of,                                     \
    .cost_of = cost_of_##its_isa, .list_loop = vv_x86_list_loop,                                             \
    .core = {.peak_issue = 6, .issue = 5, .vector_pipes = 3, .window = 200, .forwarding_stall = 19, .misprediction = 16},   \
    .can_run = vv_x86_supports, .legalize = vv_x86_legalize, .emit = vv_x86_emit, .print = vv_x86_print}
// clang-format on

// From the oldest to the latest.
const InstructionSet vv_instruction_sets[] = {
    [VV_ISA_SSE41] = {TARGET(VV_ISA_SSE41, XMM_BYTES), 0},
    [VV_ISA_AVX2] = {TARGET(VV_ISA_AVX2, YMM_BYTES), VEX_FORMS | COMPARE_64 | LANE_SHIFTS | BROADCASTS |
                                                         BLEND_32 | MASKED_MOVES | POPCOUNT | ZERO_COUNTS},
};

const VvTarget *vv_x86_target(VvIsa isa) {
    return &vv_instruction_sets[isa].target;
}

// The compiler's run-time support reads CPUID once, which matters where a hypervisor traps it. It reports
// AVX2 only if OSXSAVE is set and XGETBV shows that the system saves the ymm registers.
bool vv_x86_supports(VvIsa isa) {
    __builtin_cpu_init();
    switch (isa) {
    case VV_ISA_SSE41: return __builtin_cpu_supports("sse4.1");
    // Whatever has BMI has `lzcnt`, for which older compilers cannot ask.
    case VV_ISA_AVX2:
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("popcnt") &&
               __builtin_cpu_supports("bmi");
    }
    return false;
}

VvIsa vv_x86_best_isa(void) {
    size_t best = VV_COUNT(vv_instruction_sets) - 1;
    while (best > 0 && !vv_x86_supports((VvIsa)best))
        best--;
    return (VvIsa)best;
}
