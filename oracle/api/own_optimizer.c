#include "oracle/api/own_optimizer.h"

static VvCompiled compile(void *context, VvArena *arena, const VvProgram *source, const VvOptions *options) {
    (void)context;
    return vv_compile(arena, source, options);
}

const VvOptimizer vv_own_optimizer = {.compile = compile};
