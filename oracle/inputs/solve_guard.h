// Turns a guard the other way, by carrying a wanted value back through one iteration to an input or a load.
// This is propagation-based local search (Niemetz, Preiner and Biere, 2016): a move may miss, and is cheap.
#ifndef VV_ORACLE_INPUTS_SOLVE_GUARD_H
#define VV_ORACLE_INPUTS_SOLVE_GUARD_H

#include "oracle/inputs/shape.h"

typedef struct VvGuardSolver {
    const VvShape *shape;
    VvRandom *random;
    const VvValue *values; // of the iteration
    const bool *movable;   // by VvRef: whether the value depends on a leaf that may change
    bool tight;            // whether to aim at the very limit of a comparison
} VvGuardSolver;

typedef struct VvMove {
    VvRef leaf;  // VV_NONE if there is nothing to change
    bool redraw; // no particular value is wanted
    uint64_t bits;
} VvMove;

// `guard` may be a division too, which passes unless it faults.
VvMove vv_solve_guard(const VvGuardSolver *solver, VvRef guard, bool to_pass);

#endif
