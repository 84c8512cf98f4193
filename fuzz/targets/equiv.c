// `equiv` against execution: a damaged pair must not be proved if a run tells its sides apart.
#include "fuzz/damage.h"
#include "fuzz/targets/target.h"

enum { PAIRS_WITH_ONE_CACHE = 64 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static VvSolver *solver;
    static uint32_t pairs;
    if (solver && ++pairs % PAIRS_WITH_ONE_CACHE == 0) {
        vv_solver_free(solver);
        solver = NULL;
    }
    if (!solver)
        solver = vv_solver_new();
    VvArena arena = {0};
    VvReproducer subject = vv_decode_fuzz_input(&arena, bytes, size);
    VvPair pair = vv_pair_from_optimizer(&arena, &subject);
    for (uint64_t k = 0; pair.after && k < VV_FUZZ_BAITS; k++) {
        VvDamage damage = vv_damage_pair(&arena, &pair, solver, subject.seed + k);
        if (damage.failure) {
            (void)fprintf(stderr, "vecverify: unsound (equiv): %s\n", damage.failure);
            abort();
        }
    }
    vv_arena_release(&arena);
    return 0;
}
