// The parsers under test: any bytes must give a located error, or something that prints and parses back the
// same.
#ifndef VV_FUZZ_SOUNDNESS_ROUND_TRIP_H
#define VV_FUZZ_SOUNDNESS_ROUND_TRIP_H

#include "fuzz/generate/mutate.h"

// Reads the bytes as a trace, a log and a reproducer. A broken rule fails an assertion.
void vv_assert_round_trip(VvBytes text);

// If that crashes or hangs on *text, gives the failure, and shrinks *text for up to `seconds`.
VvFailure vv_reduce_text(VvArena *arena, VvBytes *text, double seconds);

#endif
