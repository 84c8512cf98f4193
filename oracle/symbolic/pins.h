// Finds the places and values that are one although they are spelled apart, as after a guard that compares
// two addresses.
#ifndef VV_ORACLE_SYMBOLIC_PINS_H
#define VV_ORACLE_SYMBOLIC_PINS_H

#include "oracle/symbolic/ask.h"

/* Where the facts leave a sum one value, one of its unknowns is put in terms of the others. These two return
 * whether they found such an unknown. */

// For the facts that are equations, such as that of a guard_value.
bool vv_pin_equations(const VvDecider *decider);
// For a counter that has just reached its bound, and so is that or next to it.
bool vv_pin_to_bound(const VvDecider *decider, VvTerm *counter, VvTerm *bound);

// Learns, of the loads that the facts speak of, that two at one address give one value. No query knows that.
void vv_relate_loads(const VvDecider *decider);

#endif
