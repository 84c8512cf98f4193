// The values of terms on a few fixed, random assignments. They only guide: nothing is proved by them.
#ifndef VV_ORACLE_SYMBOLIC_SAMPLES_H
#define VV_ORACLE_SYMBOLIC_SAMPLES_H

#include "oracle/symbolic/facts.h"

enum { VV_SAMPLES = 16 };

typedef struct VvSamples {
    uint64_t values[VV_SAMPLES];
    // Of the leaves under the term: a hashed bit for each, and the least and greatest id.
    uint64_t leaves;
    uint32_t first_leaf;
    uint32_t last_leaf;
    uint32_t version; // of the facts
} VvSamples;

// Unless `facts` is NULL, each part of the term stays in its known range, and the result lasts only until the
// facts change.
const VvSamples *vv_samples_of(VvTerms *terms, VvFacts *facts, VvTerm *term);
// A bit for each sample, taken with no facts, on which the two differ in their low `bits`.
uint32_t vv_samples_apart(VvTerms *terms, VvTerm *a, VvTerm *b, uint32_t bits);

#endif
