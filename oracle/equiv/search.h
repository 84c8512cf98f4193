// Collects inputs on which the two sides of a pairing differ.
#ifndef VV_ORACLE_EQUIV_SEARCH_H
#define VV_ORACLE_EQUIV_SEARCH_H

#include "oracle/equiv/assumptions.h"
#include "oracle/equiv/trial.h"
#include "oracle/inputs/shrink.h"

typedef struct VvSearch {
    VvArena *arena;
    const VvPairing *pairing;
    VvFinding findings[VV_ALL_ASSUMPTIONS + 1]; // the smallest for each value of `survives`
    unsigned wanted;                            // the assumptions under which vv_try_on_pair is content
    uint64_t runs;
    uint64_t vector_steps;
    uint64_t mismatches;
    // By trace: bit s is set if an input that met exactly the assumptions s took a step there, and a higher
    // bit if one that broke the memory facts did. For the entry trace: if it took BEFORE to its dead end.
    uint32_t *steps;
    // Of one pass, by the same bits: one more than the last operation of BEFORE that such an input reached.
    VvRef past_reached[VV_ALL_ASSUMPTIONS + 2];
    bool saw_nan_difference;
} VvSearch;

VvSearch vv_new_search(VvArena *arena, const VvPairing *pairing, unsigned wanted);
// Whether an input that meets the memory facts and these assumptions has set a bit in search->steps[trace].
bool vv_has_step(const VvSearch *search, uint32_t trace, unsigned assumptions);
// The finding that survives these assumptions and the most others, or NULL.
const VvFinding *vv_best_finding(const VvSearch *search, unsigned assumptions);
// A VvInputJudge over a VvSearch.
bool vv_try_on_pair(void *search, const VvInput *input, VvRunOptions options);
// Tries inputs that are worked out from BEFORE, with trip counts around `step`.
void vv_search_pair(VvSearch *search, uint64_t seed, uint32_t count, uint32_t step, double deadline);

// A finding that survives as much, with short arrays, round addresses and small values where the fault
// allows.
VvFinding vv_shrink_finding(VvArena *arena, const VvPairing *pairing, VvFinding finding, double deadline);
VvFinding vv_make_finding(VvArena *arena, const VvInput *input, uint64_t iteration_limit,
                          const VvPairTrial *trial);

#endif
