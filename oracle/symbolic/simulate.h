// What a query gives away without Z3. Private to the solver. Both take the query's terms, numbered by `slot`.
#ifndef VV_ORACLE_SYMBOLIC_SIMULATE_H
#define VV_ORACLE_SYMBOLIC_SIMULATE_H

#include "oracle/symbolic/solver.h"

// By slot, a range for each term wherever the conditions hold. They come from the query's own range checks.
VvArc *vv_ranges_under_conditions(VvTerms *terms, const VvQuery *query, VvTermList cone);
// Whether some made-up values meet the conditions. Z3 is slow to find what a few guesses do, most of all
// behind a product.
bool vv_guess_meets(VvTerms *terms, const VvQuery *query, VvTermList cone, const VvArc *ranges);

#endif
