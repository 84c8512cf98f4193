// Strikes out the claims of a guessed witness that a path does not keep. What is left is proved again, so
// nothing here is trusted.
#ifndef VV_ORACLE_EQUIV_PRUNE_H
#define VV_ORACLE_EQUIV_PRUNE_H

#include "oracle/prove/path.h"

// For a path to a cut point: its definitions, and with `conditions` its other claims too. Returns the
// conditions that were not proved.
VvTermList vv_prune_claims(const VvPath *path, bool conditions);
// Proves the witness's equations about rounded indexes in the words in which they were pruned. The solver has
// those answers already, and may not find them again for the other spelling that vv_check_path uses.
void vv_recall_equations(const VvPath *path);

#endif
