// How long the two sides of a pairing are run.
#ifndef VV_ORACLE_EQUIV_RUN_LENGTH_H
#define VV_ORACLE_EQUIV_RUN_LENGTH_H

#include "oracle/equiv/recording.h"

// The iterations that a search may run BEFORE for, and those after which any run is cut off.
uint64_t vv_longest_run(const VvPairing *pairing);
uint64_t vv_longest_run_asked_for(const VvPairing *pairing);

// Adjusts the iteration limit, and sets most_turns. That is 0 unless BEFORE never ends, and can be run for as
// many iterations as AFTER's turns may cover.
void vv_limit_run(const VvPairing *pairing, VvRecordOptions *options);

#endif
