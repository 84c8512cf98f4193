// The values of terms on a few fixed, random assignments. They only guide: nothing is proved by them.
#ifndef VV_ORACLE_MACHINE_SAMPLES_H
#define VV_ORACLE_MACHINE_SAMPLES_H

#include "oracle/symbolic/term.h"

enum { VV_SAMPLES = 16 };

typedef struct VvSample {
    uint64_t values[VV_SAMPLES];
    uint64_t leaves; // a hashed bit for each leaf under the term
} VvSample;

// Zeroed but for `terms`, it is empty.
typedef struct VvSampler {
    VvTerms *terms;
    VV_LIST(const VvSample *) by_id;
    VvTermList cone;
    VV_LIST(uint64_t) args;
} VvSampler;

const VvSample *vv_samples_of(VvSampler *sampler, VvTerm *term);
// A bit for each sample on which the two differ in their low `bits`.
uint32_t vv_samples_apart(VvSampler *sampler, VvTerm *a, VvTerm *b, uint32_t bits);

#endif
