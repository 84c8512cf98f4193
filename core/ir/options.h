// What an optimizer is asked for, and what it gives back.
#ifndef VV_IR_OPTIONS_H
#define VV_IR_OPTIONS_H

#include "ir/code.h"

typedef enum VvPass {
    VV_PASS_VECTORIZE = 1,
    VV_PASS_SHUFFLE = 2,
    VV_PASS_SCHEDULE = 4,
    VV_PASS_ALL = 7
} VvPass;

enum { VV_DEFAULT_LIFT_BUDGET = 4 };

typedef struct VvOptions {
    VvIsa isa;
    unsigned passes; // VvPass bits
    bool reassociate;
    int cost_threshold; // a vector step must save more than this many scalar operations
    bool sink_stores;
    unsigned lift_budget; // duplicated operations allowed for each cycle gained
    bool skips_code;      // stop before the back end, to tell its crashes from those of the passes
} VvOptions;

static inline VvOptions vv_default_options_for(VvIsa isa) {
    return (VvOptions){.isa = isa, .passes = VV_PASS_ALL, .lift_budget = VV_DEFAULT_LIFT_BUDGET};
}

typedef struct VvScheduleReport {
    uint32_t cycles_before;
    uint32_t cycles_after;
    uint32_t sunk_ops;
    uint32_t compensation_ops;
} VvScheduleReport;

// The cost model's cycles for one iteration of a long run. All zero if there was no vector loop to weigh.
typedef struct VvEstimate {
    double scalar_cycles;
    double vector_cycles;   // of the best plan, whether or not that pays
    double unrolled_cycles; // 0 unless the choice was close enough to need it
    const char *limit;      // a name for what holds the vector loop back
} VvEstimate;

typedef struct VvCompiled {
    const VvProgram *program;
    const char *unsupported; // if not NULL, why there is neither a program nor code
    VvCode code;
    uint32_t lanes;     // source iterations in one vector step; 0 if the loop was not vectorized
    double gain;        // the cost model's time in scalars over that in vectors; 1 if not vectorized
    const char *reason; // if it was not: "name: explanation", with the blocking operation
    bool reassociated;  // whether a float sum or product was reordered
    VvScheduleReport schedule;
    VvEstimate estimate;
} VvCompiled;

#endif
