// The source's ways out, and which of them a guard of AFTER may stand for.
#ifndef VV_ORACLE_EQUIV_EXITS_H
#define VV_ORACLE_EQUIV_EXITS_H

#include "oracle/equiv/pairing.h"

// Sets exit_classes and resume_points, from the source and its flows.
void vv_classify_exits(VvArena *arena, VvPairing *pairing);

// Whether a guard of AFTER that leaves by `named`, which may be VV_SOME_EXIT, can be this exit of the source.
static inline bool vv_may_stand_for_exit(const VvPairing *pairing, uint32_t named, uint32_t exit) {
    return named == VV_SOME_EXIT ? exit != pairing->result_exit : named == exit;
}

// Whether the source has no guard but the ticker's.
bool vv_is_endless(const VvPairing *pairing);
// The source's first guard that fails on a constant, or VV_NONE.
VvRef vv_dead_end(const VvPairing *pairing);
/* A vector guard that names no exit may hand back to a guard of the source, if that guard, or another with
 * the same resume point, would fail within this many iterations. 0 for any other operation of the program. */
uint32_t vv_hand_back_reach(const VvPairing *pairing, uint32_t trace, VvRef ref);

#endif
