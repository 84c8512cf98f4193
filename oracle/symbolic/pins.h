// Where the facts leave a sum one value, one of its unknowns is put in terms of the others. Addresses that
// were spelled with either then simplify to one term. Each call returns whether it found such an unknown.
#ifndef VV_ORACLE_SYMBOLIC_PINS_H
#define VV_ORACLE_SYMBOLIC_PINS_H

#include "oracle/symbolic/ask.h"

// For the facts that are equations, such as that of a guard_value.
bool vv_pin_equations(const VvDecider *decider);
// For a counter that has just reached its bound, and so is that or next to it.
bool vv_pin_to_bound(const VvDecider *decider, VvTerm *counter, VvTerm *bound);

#endif
