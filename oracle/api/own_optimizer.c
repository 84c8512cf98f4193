#include "oracle/api/own_optimizer.h"

static VvCompiled compile(void *context, VvArena *arena, const VvProgram *source, const VvOptions *options) {
    (void)context;
    return vv_compile(arena, source, options);
}

static VvInferences infer(void *context, VvArena *arena, const VvProgram *source, const VvOptions *options) {
    (void)context;
    return vv_infer(arena, source, options);
}

const VvOptimizer vv_own_optimizer = {.compile = compile, .infer = infer};
