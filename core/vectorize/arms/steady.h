// Tells branches on data from steady ones, which go the same way for long or in a pattern that a processor
// learns.
#ifndef VV_VECTORIZE_ARMS_STEADY_H
#define VV_VECTORIZE_ARMS_STEADY_H

#include "vectorize/arms/routes.h"

// For each value of the routes, whether it depends on the items that the loop walks over.
const bool *vv_find_data(VvRoutes *routes);
// Whether the steady branches below `fork` can keep the loop off all of these routes, whatever the data.
bool vv_may_stay_idle(const bool *is_data, const VvFork *fork, VvRouteSet routes);

#endif
