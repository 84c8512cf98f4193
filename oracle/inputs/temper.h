// How a branch on the data is to go over a run: by chance, seldom, in long stretches, or not at all.
#ifndef VV_ORACLE_INPUTS_TEMPER_H
#define VV_ORACLE_INPUTS_TEMPER_H

#include "oracle/support/bits.h"

typedef enum VvWish { VV_WISH_NOTHING, VV_WISH_FAIL, VV_WISH_PASS } VvWish;

typedef struct VvTemper {
    VvWish usual;
    uint32_t odds;         // it goes the other way one time in so many; 0 means never
    bool stays;            // and then that is the usual way
    uint32_t tosses_until; // before this iteration it goes either way by chance
} VvTemper;

// A `plain` one goes either way by chance throughout.
VvTemper vv_draw_temper(VvRandom *random, bool plain, uint32_t iterations, uint32_t step);
VvWish vv_next_wish(VvTemper *temper, VvRandom *random, uint64_t iteration);

#endif
