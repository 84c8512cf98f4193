// Puts `equiv`'s proofs to the test: a mutant of a pair must not be proved if a run tells its sides
// apart.
#ifndef VV_FUZZ_SOUNDNESS_PAIR_MUTANTS_H
#define VV_FUZZ_SOUNDNESS_PAIR_MUTANTS_H

#include "oracle/check/check.h"
#include "oracle/check/reproducer.h"

typedef struct VvPairMutant {
    bool is_told_apart;
    const char *failure; // what was wrongly proved, with both traces; NULL if all is well
} VvPairMutant;

// The optimizer's output as another vectorizer might print it: by the seed, without its witnesses and counts,
// and with version guards and unnamed exits. `after` is NULL if there is no output.
VvPair vv_pair_from_optimizer(VvArena *arena, const VvOptimizer *optimizer, const VvReproducer *subject);

// The seed chooses the mutant and the assumptions.
VvPairMutant vv_try_pair_mutant(VvArena *arena, const VvPair *pair, VvSolver *solver, uint64_t seed);

#endif
