/* Splits each loop of AFTER that tests at the top, and makes the part below the tests its head. Their
 * conditions then hold at the head, and a way out comes on one path with the last step, which a tail may
 * overlap. */
#ifndef VV_ORACLE_EQUIV_SPLIT_H
#define VV_ORACLE_EQUIV_SPLIT_H

#include "oracle/equiv/pairing.h"

// A pairing of the same BEFORE and an AFTER that does the same. No guard is copied, and it has no hints.
const VvPairing *vv_split_loops(VvArena *arena, const VvPairing *pairing);

#endif
