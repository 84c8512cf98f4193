// Puts `equiv`'s proofs to the test: a mutant of a pair must not be proved if a run tells its sides
// apart.
#ifndef VV_FUZZ_SOUNDNESS_PAIR_MUTANTS_H
#define VV_FUZZ_SOUNDNESS_PAIR_MUTANTS_H

#include "oracle/check/check.h"
#include "oracle/check/reproducer.h"
#include "oracle/equiv/proof.h"

typedef struct VvPairMutant {
    bool is_told_apart;
    bool is_tested;      // it is told apart, and its proof was not cut short by the clock
    const char *failure; // what was wrongly proved, with both traces; NULL if all is well
} VvPairMutant;

// The optimizer's output as another vectorizer might print it: by the seed, without its witnesses and counts,
// and with version guards and unnamed exits. `after` is NULL if there is no output.
VvPair vv_pair_from_optimizer(VvArena *arena, const VvOptimizer *optimizer, const VvReproducer *subject);

// Whether the pair is proved. *is_tested is false if the time ran out, so that the answer shows nothing.
bool vv_is_mutant_proved(VvArena *arena, const VvPairTask *task, bool *is_tested);

// The seed chooses the mutant and the assumptions.
VvPairMutant vv_try_pair_mutant(VvArena *arena, const VvPair *pair, VvSolver *solver, uint64_t seed);

#endif
