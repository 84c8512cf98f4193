#ifndef VV_VECTORIZE_EMIT_CHOOSE_H
#define VV_VECTORIZE_EMIT_CHOOSE_H

#include "ir/options.h"
#include "ir/target.h"

// `loop` passes vv_is_loop. Returns the vectorized program and sets `lanes`, `gain` and `reassociated`; or
// returns NULL and sets `reason`.
VvProgram *vv_vectorize(VvArena *arena, const VvProgram *loop, const VvTarget *target,
                        const VvOptions *options, VvCompiled *report);

#endif
