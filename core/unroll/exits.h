// Takes what only a guard's edge needs, such as `i + 3`, out of an unrolled loop.
#ifndef VV_UNROLL_EXITS_H
#define VV_UNROLL_EXITS_H

#include "ir/ir.h"

// An edge that leaves, or goes to the trace `after`, may get a trace of its own that computes its values.
// Those are appended to `program`, and `trace` is left with no dead operation.
void vv_sink_exit_values(VvArena *arena, VvProgram *program, VvTrace *trace, uint32_t after);

#endif
