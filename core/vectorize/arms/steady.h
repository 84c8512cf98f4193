// Tells branches on data from steady ones, which go the same way for long or in a pattern that a processor
// learns.
#ifndef VV_VECTORIZE_ARMS_STEADY_H
#define VV_VECTORIZE_ARMS_STEADY_H

#include "vectorize/arms/routes.h"

// For each value of the routes, whether it depends on the items that the loop walks over.
const bool *vv_find_data(VvRoutes *routes);
// As in `if (a[i] > best) best = a[i]`. Each new extreme makes the next less likely.
bool vv_seeks_an_extreme(const VvRoutes *routes, const VvFork *fork);
// Whether the branches below `fork` may keep the loop off that set of routes for good: the steady ones, and
// those that look for one value or for an extreme among the items.
bool vv_may_stay_idle(const VvRoutes *routes, const bool *is_data, const VvFork *fork, VvRouteSet set);

#endif
