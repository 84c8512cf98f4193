// Turns any bytes into a loop with options and a seed for its inputs.
#ifndef VV_FUZZ_GENERATE_GENERATE_H
#define VV_FUZZ_GENERATE_GENERATE_H

#include "oracle/check/reproducer.h"

// Each byte is one choice, and more are made up when they run out. The source passes vv_verify.
VvReproducer vv_generate(VvArena *arena, const uint8_t *bytes, size_t size);

// What a fuzzer's file stands for: itself if it is a reproducer, the first modelled loop of a trace or a log,
// and otherwise what vv_generate makes of it.
VvReproducer vv_decode_fuzz_input(VvArena *arena, const uint8_t *bytes, size_t size);

#endif
