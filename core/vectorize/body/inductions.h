// Which label arguments stay as they are, and which move by a constant in each iteration.
#ifndef VV_VECTORIZE_BODY_INDUCTIONS_H
#define VV_VECTORIZE_BODY_INDUCTIONS_H

#include "vectorize/body/wraps.h"

// What is known of one label argument, or assumed and then checked before the vector loop.
typedef struct VvVariable {
    bool is_affine; // it moves by `step`, which is 0 for an invariant
    int64_t step;
    bool settles;          // it is given a value that is invariant, and is assumed to have that value already
    int64_t assumed_value; // if not 0: an invariant step or stride, assumed to be this
    VvIntType assumed_type; // if any: assumed to fit this type
    bool is_single;         // an invariant double, assumed to be a widened float32
    bool is_cursor;         // it moves by `step` at most; see cursors.h
    bool is_guessed;        // it changes under a condition, which vector code guards against
    // A float32 that goes through a double in each iteration, which only quiets a signalling NaN. Vector code
    // leaves that to the end.
    bool is_quieted_late;
    // See counters.h.
    VvRing wraps_to;         // if any: a counter that keeps to this ring, and is affine between its wraps
    uint8_t stepped_operand; // if not 0: a counter that a select starts again, and its other operand
    bool is_ring_size;       // an invariant divisor, assumed to be at least VV_SHORTEST_LAP
    bool is_double;          // a counter that is assumed to be a whole number in VV_WHOLE_RING
    bool is_unit_step;       // an invariant that is the step of such a counter, assumed to be 1.0
} VvVariable;

// Of the double with that value.
static inline int64_t vv_bits_of_whole(int64_t value) {
    union {
        double number;
        int64_t bits;
    } both = {(double)value};
    return both.bits;
}

// One entry for each input of the source loop.
VvVariable *vv_find_inductions(VvArena *arena, const VvTrace *loop);
// For a loop that stores to the ticker: whether each iteration adds a constant, if all accesses are to one
// word.
bool vv_find_ticker_step(VvArena *arena, const VvTrace *loop, int64_t *step);

#endif
