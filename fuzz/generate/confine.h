// Loops for another optimizer: plain ones that `equiv` can judge, and that hold only what the limits allow.
#ifndef VV_FUZZ_GENERATE_CONFINE_H
#define VV_FUZZ_GENERATE_CONFINE_H

#include "fuzz/generate/limits.h"
#include "oracle/check/reproducer.h"

// How a foreign optimizer is tested.
typedef struct VvForeignRules {
    VvPairRules pair; // the assumptions, and the lists that `limits` was read from
    VvLimits limits;
    bool reassociate;
    bool once;
} VvForeignRules;

// A case that is ready to be handed over.
VvReproducer vv_foreign_case(VvArena *arena, const VvForeignRules *rules, const VvProgram *loop,
                             uint64_t seed);

// The source's loop without its bridges, and with something that is allowed in place of all that is not.
// What takes an operation's place follows from that operation and the seed, so a small edit to the source
// makes a small change. NULL if the loop is not modelled, or seems always to break the facts about memory.
const VvProgram *vv_confine(VvArena *arena, const VvProgram *source, const VvLimits *limits, uint64_t seed);

// A confined loop with one more operation, whose result the exits show. Each scalar operation that is allowed
// is as likely as any other, where the generator makes some only once in thousands of loops.
const VvProgram *vv_with_any_operation(VvArena *arena, const VvProgram *loop, const VvLimits *limits,
                                       uint64_t seed);

#endif
