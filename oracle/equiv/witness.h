// Guesses witnesses for a pairing's program. Nothing here is trusted: a wrong guess can only fail a proof.
#ifndef VV_ORACLE_EQUIV_WITNESS_H
#define VV_ORACLE_EQUIV_WITNESS_H

#include "oracle/equiv/pairing.h"

// By trace: a choice of traces that meets every cycle, the fallback among them.
bool *vv_find_loop_heads(VvArena *arena, const VvProgram *program);

// By trace: for each loop head that can be reached, a witness with every claim that might hold. Most do not.
VvTrace **vv_guess_witnesses(VvArena *arena, const VvPairing *pairing);

#endif
