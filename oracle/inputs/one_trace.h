// The synthesizer plans one trace that jumps to itself. This makes one of a loop with a preamble.
#ifndef VV_ORACLE_INPUTS_ONE_TRACE_H
#define VV_ORACLE_INPUTS_ONE_TRACE_H

#include "ir/ir.h"

/* The preamble is run again at the top of each iteration, on inputs that never change. A label argument that
 * does change is its first value plus an offset. The offsets are further inputs, which must start at 0.
 * A source with no preamble is returned as it is. */
const VvProgram *vv_as_one_trace(VvArena *arena, const VvProgram *source);

#endif
