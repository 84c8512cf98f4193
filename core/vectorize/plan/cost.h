// Weighs a vector loop against its source.
#ifndef VV_VECTORIZE_PLAN_COST_H
#define VV_VECTORIZE_PLAN_COST_H

#include "analysis/cycles.h"
#include "vectorize/plan/plan.h"

// Cycles for one iteration of the source.
typedef struct VvSourceCost {
    double usual;
    double at_best; // if every branch always went the cheaper way
} VvSourceCost;

VvSourceCost vv_source_cost(const VvPlan *plan);
// Of one iteration in `step`, the plan's main loop.
VvCycles vv_vector_cost(const VvPlan *plan, const VvTrace *step);
// The same for a quiet main loop, of which `quiet` is the cost, with the step that makes its changes.
VvCycles vv_cost_with_changes(VvPlan *plan, VvCycles quiet, const VvTrace *changing);

#endif
