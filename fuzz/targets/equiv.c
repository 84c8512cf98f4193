// `equiv` against execution: a mutant of a pair must not be proved if a run tells its sides apart.
#include "fuzz/soundness/loopholes.h"
#include "fuzz/targets/target.h"
#include "oracle/support/bits.h"

enum { PAIRS_WITH_ONE_CACHE = 64 };

static void expect_sound(VvPairMutant mutant) {
    if (mutant.failure) {
        (void)fprintf(stderr, "vecverify: unsound (equiv): %s\n", mutant.failure);
        abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static VvSolver *solver;
    static uint32_t pairs;
    if (pairs++ % PAIRS_WITH_ONE_CACHE == 0) {
        vv_solver_free(solver);
        solver = vv_solver_new();
    }
    VvArena arena = {0};
    VvReproducer subject = vv_decode_fuzz_input(&arena, bytes, size);
    VvPair pair = vv_pair_from_optimizer(&arena, &vv_own_optimizer, &subject);
    for (uint64_t k = 0; pair.after && k < VV_FUZZ_MUTANTS; k++)
        expect_sound(vv_try_pair_mutant(&arena, &pair, solver, subject.seed + k));
    VvLoophole loophole = (VvLoophole)(vv_scramble(subject.seed) % VV_LOOPHOLE_COUNT);
    expect_sound(vv_try_loophole(&arena, subject.source, loophole, solver, subject.seed));
    vv_arena_release(&arena);
    return 0;
}
