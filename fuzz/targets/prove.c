// The prover against execution: neither the optimizer's program nor a mutated one may be proved and yet
// differ.
#include "fuzz/targets/target.h"

enum { PROOFS_WITH_ONE_CACHE = 64 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static VvProver *prover;
    static uint32_t proofs;
    if (proofs++ % PROOFS_WITH_ONE_CACHE == 0) {
        vv_prover_free(prover);
        prover = vv_prover_new();
    }
    VvBudget budget = {.optimizer = &vv_own_optimizer,
                       .runs = 4 * VV_FUZZ_RUNS,
                       .prover = prover,
                       .proof_seconds = 1,
                       .mutants = VV_FUZZ_MUTANTS};
    vv_check_or_abort(bytes, size, &budget);
    return 0;
}
