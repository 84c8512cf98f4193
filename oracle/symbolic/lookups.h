/* Rules for lookups in tables. A proof reaches them through algebra.h and ask.h.
 *
 * The source loads one item of a table. Vector code loads them all, and picks one by its index. Such a pick
 * is rewritten as the load of the picked address, and the source's load is then replaced by that very term,
 * so that all that follows is the same on both sides. */
#ifndef VV_ORACLE_SYMBOLIC_LOOKUPS_H
#define VV_ORACLE_SYMBOLIC_LOOKUPS_H

#include "oracle/symbolic/decide.h"

// From now on picks become loads. That is of no use where both sides pick, as a program and its code do.
void vv_expect_lookups(VvTerms *terms);
bool vv_has_lookups(const VvTerms *terms);

// The rule behind vv_follow_lookup.
VvTerm *vv_rules_follow_lookup(const VvDecider *decider, VvTerm *loaded);

#endif
