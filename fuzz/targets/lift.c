// The machine prover's lifter against the processor.
#include "fuzz/soundness/lifter_test.h"
#include "fuzz/targets/target.h"
#include "oracle/run/native.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    VvArena arena = {0};
    // The length chooses the instruction set, since every byte may be an instruction's.
    VvIsa isa = vv_runner_supports(VV_ISA_AVX512_VBMI) ? VV_ISA_AVX512_VBMI : VV_ISA_AVX512;
    isa = size % 2 && vv_runner_supports(isa) ? isa : VV_ISA_AVX2;
    const char *disagreement = __builtin_cpu_supports("avx2")
                                   ? vv_test_lifter(&arena, isa, bytes, size).disagreement
                                   : "this target needs a processor with AVX2";
    if (disagreement) {
        (void)fprintf(stderr, "%s\n", disagreement);
        abort();
    }
    vv_arena_release(&arena);
    return 0;
}
