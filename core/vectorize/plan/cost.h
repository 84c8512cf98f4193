// The cost model, in units of one simple instruction.
#ifndef VV_VECTORIZE_PLAN_COST_H
#define VV_VECTORIZE_PLAN_COST_H

#include "vectorize/plan/plan.h"

// What `step`, a vector loop of `iterations` iterations, saves over the source running as many.
int64_t vv_step_savings(VvPlan *plan, const VvTrace *step, uint32_t iterations);

#endif
