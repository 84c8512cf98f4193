// A source whose label follows other operations is two traces: a preamble that runs once, and the loop.
// The optimizer and the prover take one loop, so it is split off for them and joined again afterwards.
#ifndef VV_API_PREAMBLE_H
#define VV_API_PREAMBLE_H

#include "vv_compile.h"

// The loop as a source of its own, with exits counted from its label; `source` itself if it has no preamble.
const VvProgram *vv_loop_without_preamble(VvArena *arena, const VvProgram *source);

// Like vv_compile, but it optimizes the loop behind a preamble too. That result has no witnesses.
VvCompiled vv_compile_with_preamble(VvArena *arena, const VvProgram *source, const VvOptions *options);

#endif
