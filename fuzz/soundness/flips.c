#include "fuzz/soundness/flips.h"

#include "oracle/lifter/decode.h"
#include "oracle/support/bits.h"

uint64_t vv_bit_to_flip(const VvCode *code, uint64_t seed, uint32_t number) {
    return vv_scramble(vv_scramble(seed + 1) + number) % (UINT64_C(8) * code->size);
}

VvFlip vv_flip_bit(VvArena *arena, const VvProgram *source, const VvCompiled *compiled,
                   VvCheckOptions options, uint64_t bit) {
    uint8_t *bytes = vv_arena_copy(arena, compiled->code.bytes, compiled->code.size, 1);
    bytes[bit / 8] ^= (uint8_t)(1U << bit % 8);
    options.code = bytes;
    options.code_size = compiled->code.size;
    options.stop_at_mismatch = true;
    VvFlip flip = {.report = vv_check_given(arena, source, compiled, &options)};
    if (flip.report.code_proof_contradicted)
        flip.outcome = VV_FLIP_UNSOUND;
    else if (flip.report.difference.kind)
        flip.outcome = VV_FLIP_REFUTED;
    else if (flip.report.machine_verdict == VV_PROVED)
        flip.outcome = VV_FLIP_PROVED;
    else if (vv_find_unknown_instruction(arena, &flip.report.compiled.code, options.compile.isa))
        flip.outcome = VV_FLIP_UNDECODABLE;
    else
        flip.outcome = VV_FLIP_UNDECIDED;
    return flip;
}
