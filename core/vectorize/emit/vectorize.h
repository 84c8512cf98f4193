#ifndef VV_VECTORIZE_EMIT_VECTORIZE_H
#define VV_VECTORIZE_EMIT_VECTORIZE_H

#include "ir/options.h"
#include "ir/target.h"

// Returns the vectorized program and sets `lanes`, `gain` and `reassociated`; or returns NULL and sets
// `reason`.
VvProgram *vv_vectorize(VvArena *arena, const VvTrace *loop, const VvTarget *target, const VvOptions *options,
                        VvCompiled *report);

#endif
