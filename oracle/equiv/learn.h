// What the samples at a loop head say of its counters. Nothing here is trusted.
#ifndef VV_ORACLE_EQUIV_LEARN_H
#define VV_ORACLE_EQUIV_LEARN_H

#include "oracle/equiv/observe.h"
#include "oracle/equiv/relations.h"

// Set the first four members, and zero the rest. The witness's inputs are those of auxiliaries.h.
typedef struct VvLearner {
    const VvPairing *pairing;
    uint32_t head;
    VvBuilder b;
    VvHeadSamples samples;

    VV_LIST(VvRef) columns; // inputs of the witness
    VvRelation *relations;  // by column
} VvLearner;

// Finds the linear relations, without the head's inputs that are `known`, and corrects the counters in
// `state`.
void vv_learn_relations(VvLearner *learner, const bool *known, VvRef *state);
/* Chooses a definition for each input of the head that is `free`. It keeps the one in `definitions` if no
 * sample speaks against it, and else takes a linear one, or VV_NONE. */
void vv_learn_definitions(const VvLearner *learner, const bool *is_free, VvRef *definitions);
// Claims bounds on what either side compares, and among the counters that have no definition.
void vv_learn_bounds(const VvLearner *learner, const VvRef *state, const VvRef *definitions);

#endif
