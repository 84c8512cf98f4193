#ifndef VV_VECTORIZE_PLAN_DESCRIBE_H
#define VV_VECTORIZE_PLAN_DESCRIBE_H

#include "ir/inferences.h"
#include "vectorize/plan/plan.h"

// Of a loop that was refused, as much as was known by then.
VvInferences vv_describe_plan(VvPlan *plan);

#endif
