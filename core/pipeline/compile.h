// The pipeline, as the judges and the command line see it: a source loop in, a program and its code out.
#ifndef VV_PIPELINE_COMPILE_H
#define VV_PIPELINE_COMPILE_H

#include "ir/options.h"

// Every pass, on the best instruction set of this processor.
VvOptions vv_default_options(void);

// `source` must pass vv_verify. A preamble stays as it is; any other program of several traces is never
// vectorized again.
VvCompiled vv_compile(VvArena *arena, const VvProgram *source, const VvOptions *options);

#endif
