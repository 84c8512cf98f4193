// Changes to loops that keep them valid. Fuzzers store loops as reproducers, so a corpus outlives the
// generator.
#ifndef VV_FUZZ_GENERATE_MUTATE_H
#define VV_FUZZ_GENERATE_MUTATE_H

#include "oracle/check/reproducer.h"

// A few edits to the loop, its options or its seed.
VvReproducer vv_mutate(VvArena *arena, const VvReproducer *parent, uint64_t seed);
// The first loop with some of the second's statements, on the same counter.
VvReproducer vv_cross_over(VvArena *arena, const VvReproducer *first, const VvReproducer *second,
                           uint64_t seed);

typedef struct VvBytes {
    const uint8_t *bytes;
    size_t size;
} VvBytes;

// The same for a fuzzer's files. `other.bytes` may be NULL. Writes up to `room` bytes, and returns how many.
// `out` may be `input.bytes`.
size_t vv_mutate_bytes(VvBytes input, VvBytes other, uint8_t *out, size_t room, uint64_t seed);

// A copy of an optimized program with one small mistake in it, to test the prover; NULL if none was found.
// The mistake may be harmless.
VvProgram *vv_mutant_of(VvArena *arena, const VvProgram *program, uint64_t seed);

#endif
