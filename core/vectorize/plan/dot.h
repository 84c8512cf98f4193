#ifndef VV_VECTORIZE_PLAN_DOT_H
#define VV_VECTORIZE_PLAN_DOT_H

#include "vectorize/plan/plan.h"

// Draws the dependence graph and the packs for Graphviz, as far as the plan has got.
void vv_write_plan(VvPlan *plan, FILE *out);

#endif
