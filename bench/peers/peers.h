// What the loops in C share. They have the calling convention of `vecverify opt --emit bin`.
#ifndef VV_BENCH_PEERS_PEERS_H
#define VV_BENCH_PEERS_PEERS_H

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define LEAVE(k)                                                                                             \
    {                                                                                                        \
        exit = k;                                                                                            \
        break;                                                                                               \
    }

static inline double real(uint64_t b) {
    double d;
    memcpy(&d, &b, 8);
    return d;
}

static inline uint64_t bits(double d) {
    uint64_t b;
    memcpy(&b, &d, 8);
    return b;
}

#endif
