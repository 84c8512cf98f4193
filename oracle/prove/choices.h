// Choices that make a proof likelier or quicker. Any choice would be sound.
#ifndef VV_ORACLE_PROVE_CHOICES_H
#define VV_ORACLE_PROVE_CHOICES_H

#include "oracle/prove/context.h"

// Says that the terms to come are those of this trace. For a long one, the normal form is made weaker.
void vv_expect_trace(VvProofContext *context, const VvTrace *trace);
// Whether a witness recovers a value of the source as a float sum or product of lanes.
bool vv_has_float_accumulator(const VvProgram *program);
// The path's read of the ticker that stands for the source's next one, or NULL.
const VvTickerRead *vv_matching_read(const VvPathCheck *check);
// For after a guard of the source has been proved: a checked sum is bounded one addition at a time.
void vv_note_checked_sum(const VvPathCheck *check);
// Whether to sign-extend two lanes to compare them for equality. Either extension gives the same answer.
bool vv_compares_best_as_signed(const VvTerm *a, const VvTerm *b, uint32_t bits);

#endif
