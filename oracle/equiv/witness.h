// Guesses witnesses for a pairing's program. Nothing here is trusted: a wrong guess can only fail a proof.
#ifndef VV_ORACLE_EQUIV_WITNESS_H
#define VV_ORACLE_EQUIV_WITNESS_H

#include "oracle/equiv/observe.h"

typedef struct VvGuess {
    VvTrace *witness; // NULL unless the trace is a loop head that can be reached
    const VvFlow *flows;
} VvGuess;

// By trace: a witness with every claim that might hold. Most do not. With `observations`, it also has what
// they show and the values of loads, and so further inputs: see auxiliaries.h.
VvGuess *vv_guess_witnesses(VvArena *arena, const VvPairing *pairing, const VvObservations *observations);

#endif
