/* Compares a result of the program with the source's: an exit value, a label argument or a stored value.
 *
 * This is the only place where `reassociate` counts. Guards, addresses, the conditions of selects and the
 * claims of a witness are proved of the processor's own sums, so no order can hide a path. */
#ifndef VV_ORACLE_PROVE_RESULTS_H
#define VV_ORACLE_PROVE_RESULTS_H

#include "oracle/symbolic/ask.h"

// Whether the two agree in their low bits; or if `reassociates`, differ only in the order of the float sums
// and products that they are made of. With VvTerms.ignores_zero_signs, those sums may also have
// further operands of 0.0. If not, *goal is the condition that was not proved.
bool vv_same_result(const VvDecider *decider, bool reassociates, VvTerm *a, VvTerm *b, uint32_t bits,
                    VvTerm **goal);

// The same wherever `when` holds, which may be NULL, and on each side of every choice that the two share. The
// arms of a choice may hold more choices by its condition, such as the zeros of a masked load.
bool vv_same_result_by_cases(const VvDecider *decider, bool reassociates, VvTerm *when, VvTerm *a, VvTerm *b,
                             uint32_t bits, VvTerm **goal);

#endif
