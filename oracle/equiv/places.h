// The loads of a pool in a witness: each lane becomes an input, and a claim that its place holds that.
#ifndef VV_ORACLE_EQUIV_PLACES_H
#define VV_ORACLE_EQUIV_PLACES_H

#include "oracle/equiv/pool.h"

// By reference in the pool: the loads on which the arrival's inputs or conditions depend, up to a limit.
// *lanes is how many they have.
bool *vv_choose_loads(VvArena *arena, const VvTrace *pool, VvArrival arrival, uint32_t arrived_count,
                      uint32_t *lanes);
// As vv_map_from_inputs, with those loads. Their lanes are the witness's inputs from `first_lane` on.
VvRef *vv_map_with_loads(VvBuilder witness, const VvTrace *pool, const VvRef *inputs, const bool *is_chosen,
                         VvRef first_lane);

#endif
