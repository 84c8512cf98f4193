// The prover against execution and against Z3. Neither the optimizer's program nor a mutated one may be
// proved and yet differ, and no step of a proof may be false.
#include "fuzz/targets/target.h"

enum { PROOFS_WITH_ONE_CACHE = 64 };

// Z3 allocates all the time, so ASan's long quarantine and deep stacks would cost it much time and memory.
// NOLINTNEXTLINE(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): ASan chooses the name
const char *__asan_default_options(void) {
    return "quarantine_size_mb=8:malloc_context_size=8";
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static VvProver *prover;
    static uint32_t proofs;
    // It is kept, since most of a mutated loop's lemmas are its parent's. It bounds its cache itself.
    static VvConfirmer *confirmer;
    if (!confirmer)
        confirmer = vv_confirmer_new(NULL);
    if (proofs++ % PROOFS_WITH_ONE_CACHE == 0) {
        vv_prover_free(prover);
        prover = vv_prover_new();
    }
    VvBudget budget = {.optimizer = &vv_own_optimizer,
                       .runs = 4 * VV_FUZZ_RUNS,
                       .prover = prover,
                       .confirmer = confirmer,
                       .proof_seconds = 1,
                       .mutants = VV_FUZZ_MUTANTS};
    vv_check_or_abort(bytes, size, &budget);
    return 0;
}
