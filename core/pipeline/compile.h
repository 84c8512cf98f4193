// The pipeline, as the judges and the command line see it: a source loop in, a program and its code out.
#ifndef VV_PIPELINE_COMPILE_H
#define VV_PIPELINE_COMPILE_H

#include "ir/inferences.h"
#include "ir/options.h"
#include "ir/target.h"

// Every pass, on the best instruction set of this processor.
VvOptions vv_default_options(void);
const VvTarget *vv_target_of(const VvOptions *options);

// `source` must pass vv_verify. A preamble stays as it is; any other program of several traces is never
// vectorized again.
VvCompiled vv_compile(VvArena *arena, const VvProgram *source, const VvOptions *options);
// The same for any target, in place of the one that the options name.
VvCompiled vv_compile_for(VvArena *arena, const VvProgram *source, const VvTarget *target,
                          const VvOptions *options);

// What the vectorizer makes of the source's values. It plans the loop anew, so a compilation keeps nothing
// for this.
VvInferences vv_infer(VvArena *arena, const VvProgram *source, const VvOptions *options);
// Draws the loop's dependence graph and its packs, for Graphviz.
void vv_write_dot(VvArena *arena, const VvProgram *source, const VvOptions *options, FILE *out);

#endif
