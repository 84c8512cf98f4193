// Random Python loops, and calls that are worth trying on any loop.
#ifndef VV_HUNT_GENERATE_H
#define VV_HUNT_GENERATE_H

#include "hunt/call.h"
#include "oracle/support/bits.h"

// Most loops run to their end on ordinary items. To add a kind of loop, add a row to SHAPES in generate.c.
VvPyLoop vv_generate_py_loop(VvRandom *random);

// Ordinary calls come first. Each of the others has one oddity: a short array, one array for two, or an
// extreme item. They need no verdict, so they also find faults in the machine code of a proved trace.
VvPyCalls vv_generate_probes(VvArena *arena, VvRandom *random, const VvPyLoop *loop);

#endif
