// Two loops are equivalent whatever they carry in a value that nothing reads. Whoever tests a scalar
// optimizer must hear of that. No verdict rests on it.
#ifndef VV_ORACLE_EQUIV_UNOBSERVED_H
#define VV_ORACLE_EQUIV_UNOBSERVED_H

#include "oracle/equiv/equiv.h"

// For a proved pair whose step is one iteration: a sentence on how such a value differs after one pass, or
// NULL.
const char *vv_unobserved_difference(VvArena *arena, const VvPair *pair, const VvPairing *pairing,
                                     const VvEquivOptions *options, double seconds);

#endif
