#include "oracle/prove/prover.h"

#include "oracle/symbolic/solver.h"

#include <stdlib.h>

struct VvProver {
    VvSolver *solver;
};

VvProver *vv_try_prover_new(void) {
    VvProver *prover = malloc(sizeof *prover);
    if (prover && (prover->solver = vv_solver_new()))
        return prover;
    free(prover);
    return NULL;
}

VvProver *vv_prover_new(void) {
    VvProver *prover = vv_try_prover_new();
    if (!prover)
        abort();
    return prover;
}

void vv_prover_free(VvProver *prover) {
    if (prover)
        vv_solver_free(prover->solver);
    free(prover);
}

VvSolver *vv_prover_solver(VvProver *prover) {
    return prover->solver;
}
