#ifndef VV_ORACLE_PROVE_PROVER_H
#define VV_ORACLE_PROVE_PROVER_H

// Holds the Z3 context and the cache of answers. Use one for many proofs, on one thread at a time.
typedef struct VvProver VvProver;

VvProver *vv_prover_new(void);
VvProver *vv_try_prover_new(void); // gives NULL where the other aborts: if memory has run out
void vv_prover_free(VvProver *prover);
struct VvSolver *vv_prover_solver(VvProver *prover);

#endif
