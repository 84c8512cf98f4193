// The pipeline, as the judges and the command line see it: a source loop in, a program and its code out.
#ifndef VV_PIPELINE_COMPILE_H
#define VV_PIPELINE_COMPILE_H

#include "ir/code.h"
#include "ir/ir.h"

#include <stdio.h>

typedef enum VvPass {
    VV_PASS_VECTORIZE = 1,
    VV_PASS_SHUFFLE = 2,
    VV_PASS_SCHEDULE = 4,
    VV_PASS_ALL = 7
} VvPass;

typedef struct VvOptions {
    VvIsa isa;
    unsigned passes; // VvPass bits
    bool reassociate;
    int cost_threshold; // a vector step must save more than this many scalar operations
    bool sink_stores;
    unsigned lift_budget; // duplicated operations allowed for each cycle gained
} VvOptions;

typedef struct VvScheduleReport {
    uint32_t cycles_before;
    uint32_t cycles_after;
    uint32_t sunk_ops;
    uint32_t compensation_ops;
} VvScheduleReport;

typedef struct VvCompiled {
    const VvProgram *program;
    const char *unsupported; // if not NULL, why there is neither a program nor code
    VvCode code;
    uint32_t lanes;     // source iterations in one vector step; 0 if the loop was not vectorized
    const char *reason; // if it was not: "name: explanation", with the blocking operation
    bool reassociated;  // whether a float sum or product was reordered
    VvScheduleReport schedule;
} VvCompiled;

// Every pass, on the best instruction set of this processor.
VvOptions vv_default_options(void);

// `source` must pass vv_verify. A preamble stays as it is; any other program of several traces is never
// vectorized again.
VvCompiled vv_compile(VvArena *arena, const VvProgram *source, const VvOptions *options);

// Draws the loop's dependence graph and its packs, for Graphviz.
void vv_write_dot(VvArena *arena, const VvProgram *source, const VvOptions *options, FILE *out);

#endif
