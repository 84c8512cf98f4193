/* A learned witness has further inputs after its trace's: the source's inputs, of which only counters are
 * used, and then one for each place whose value it claims. Any values for them are sound, so nothing here is
 * trusted. */
#ifndef VV_ORACLE_EQUIV_AUXILIARIES_H
#define VV_ORACLE_EQUIV_AUXILIARIES_H

#include "oracle/equiv/pairing.h"
#include "oracle/prove/path.h"

// For VvPath.auxiliaries.
const VvSymbolic *vv_choose_auxiliaries(const VvPairing *pairing, const VvPath *path);

#endif
