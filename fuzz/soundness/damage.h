// Puts `equiv`'s proofs to the test: a pair is damaged, and must not be proved if a run tells its sides
// apart.
#ifndef VV_FUZZ_SOUNDNESS_DAMAGE_H
#define VV_FUZZ_SOUNDNESS_DAMAGE_H

#include "oracle/equiv/equiv.h"

typedef struct VvDamage {
    bool is_told_apart;
    const char *failure; // what was wrongly proved, with both traces; NULL if all is well
} VvDamage;

// The optimizer's output as another vectorizer might print it: by the seed, without its witnesses and counts,
// and with version guards and unnamed exits. `after` is NULL if there is no output.
VvPair vv_pair_from_optimizer(VvArena *arena, const VvReproducer *subject);

// The seed chooses the damage and the assumptions.
VvDamage vv_damage_pair(VvArena *arena, const VvPair *pair, VvSolver *solver, uint64_t seed);

#endif
