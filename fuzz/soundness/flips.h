// Tests the machine proof by changing one bit of right code.
#ifndef VV_FUZZ_SOUNDNESS_FLIPS_H
#define VV_FUZZ_SOUNDNESS_FLIPS_H

#include "oracle/check/check.h"

typedef enum VvFlipOutcome {
    VV_FLIP_PROVED,      // and no run differs
    VV_FLIP_REFUTED,     // the proof fails, and a run differs
    VV_FLIP_UNDECIDED,   // the proof fails, but no run differs
    VV_FLIP_UNDECODABLE, // the proof fails, and the code may reach bytes that the lifter does not know
    VV_FLIP_UNSOUND,     // proved, but a run differs
    VV_FLIP_OUTCOMES,
} VvFlipOutcome;

typedef struct VvFlip {
    VvFlipOutcome outcome;
    VvReport report;
} VvFlip;

// The bit that flip `number` of an experiment changes.
uint64_t vv_bit_to_flip(const VvCode *code, uint64_t seed, uint32_t number);
// Proves and runs `compiled`, which was made from `source` with these options, with that bit of its code
// changed.
VvFlip vv_flip_bit(VvArena *arena, const VvProgram *source, const VvCompiled *compiled,
                   VvCheckOptions options, uint64_t bit);

#endif
