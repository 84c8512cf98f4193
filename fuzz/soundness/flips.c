#include "fuzz/soundness/flips.h"

#include "oracle/lifter/decode.h"
#include "oracle/prove/prove.h"

#include <string.h>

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
    else if (strcmp(flip.report.machine_verdict, vv_verdict_name(VV_PROVED)) == 0)
        flip.outcome = VV_FLIP_PROVED;
    else if (vv_find_unknown_instruction(arena, &flip.report.compiled.code, options.compile.isa))
        flip.outcome = VV_FLIP_UNDECODABLE;
    else
        flip.outcome = VV_FLIP_UNDECIDED;
    return flip;
}
