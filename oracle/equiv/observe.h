// Runs both sides of a pairing, to see what holds at AFTER's loop heads. Nothing here is trusted.
#ifndef VV_ORACLE_EQUIV_OBSERVE_H
#define VV_ORACLE_EQUIV_OBSERVE_H

#include "oracle/equiv/pairing.h"
#include "oracle/run/eval.h"

// One visit to a loop head.
typedef struct VvSample {
    VvValue *values;    // the head's inputs, and then the source's scalar inputs at that point of its run
    uint64_t iteration; // the source's
    bool follows;       // whether it comes one step after the sample before
} VvSample;

typedef VV_LIST(VvSample) VvHeadSamples;
typedef struct VvObservations VvObservations;

// A source input that changes, and depends on no loaded data.
bool vv_is_source_counter(const VvPairing *pairing, VvRef input);

const VvObservations *vv_observe(VvArena *arena, const VvPairing *pairing, double deadline);
/* A visit does not say which iteration of the source it belongs to. That is told by the addresses that AFTER
 * goes on to touch, or else by `guess`: a trace over the head's inputs whose jump gives the source's. */
VvHeadSamples vv_samples_at(VvArena *arena, const VvObservations *observations, uint32_t head,
                            const VvTrace *guess);

#endif
