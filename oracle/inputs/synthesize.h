/* Works out inputs for any loop, from its text alone, with none of the optimizer's analyses.
 *
 *   - one_trace.c makes one trace of a loop with a preamble or bridges.
 *   - shape.c guesses each value's role, backwards from the accesses and guards: pointer, index, step,
 *     bound, float or shift count.
 *   - parameters.c picks a trip count and an exit, and draws the inputs and invariant loads by role.
 *   - layout.c makes buffers end at, start at or cross a page boundary, or overlap at distances around the
 *     vector step.
 *   - fill.c fills memory with data that passes the guards until the chosen exit, and takes
 *     each branch in the pattern that temper.c draws for it. */
#ifndef VV_ORACLE_INPUTS_SYNTHESIZE_H
#define VV_ORACLE_INPUTS_SYNTHESIZE_H

#include "oracle/run/interpret.h"

// Where the buffers go: free in a plain process, under AddressSanitizer and under qemu-user.
#define VV_FIRST_BUFFER UINT64_C(0x200000000000)
#define VV_BUFFER_SPACING UINT64_C(0x4000000)
// The same for an input that people read. A process may not be able to map these.
#define VV_FIRST_SHORT_ADDRESS UINT64_C(0x10000000)
#define VV_SHORT_SPACING UINT64_C(0x100000)

typedef struct VvShape VvShape;

// What each value of the loop is for. `source` must pass vv_verify and be fully modelled.
const VvShape *vv_find_shape(VvArena *arena, const VvProgram *source);

typedef struct VvInputRequest {
    uint64_t seed;
    uint32_t step;     // the most iterations that one pass of the optimized loop covers: sets the trip counts
    bool plain;        // a long run on distinct buffers, with small values
    bool whole_floats; // floats are small whole numbers, so that sums are exact
    uint32_t threshold; // if not 0, the trip count is about this, or up to a step more
} VvInputRequest;

typedef struct VvSynthesized {
    VvInput *input;
    VvRunOptions options; // with `fill`, and as many iterations as the input lasts
} VvSynthesized;

// The result is an educated guess. Drop it if the source faults.
VvSynthesized vv_synthesize(VvArena *arena, const VvShape *shape, VvInputRequest request);

// Up to `count` inputs for timing, alike but for their data: the loop runs exactly `iterations` times and
// then ends, on distinct buffers aligned to 64 bytes. Of the kinds tried, it is the one that keeps the most
// arms busy, and then that on which `program`, which may be NULL, takes the most vector steps. Returns how
// many were found.
uint32_t vv_long_run_inputs(VvArena *arena, const VvProgram *source, const VvProgram *program,
                            uint32_t iterations, uint32_t count, const VvInput **inputs);

#endif
