// One loop in a race: its rivals, and their times in each setting.
#ifndef VV_BENCH_ENTRANT_H
#define VV_BENCH_ENTRANT_H

#include "bench/workload.h"

// At AVX2 the peers are built for x86-64-v3. At AVX-512 they are built for x86-64-v4, and for this processor.
typedef enum BenchRival {
    BENCH_SCALAR, // our code with no passes, whose results the others must match
    BENCH_OURS,
    BENCH_OUR_AVX2,
    BENCH_GCC,
    BENCH_GCC_NATIVE,
    BENCH_CLANG,
    BENCH_CLANG_NATIVE,
    BENCH_GCC_SCALAR,
    BENCH_RIVALS
} BenchRival;

// Sets of rivals.
enum {
    BENCH_ANY_GCC = 1 << BENCH_GCC | 1 << BENCH_GCC_NATIVE,
    BENCH_ANY_CLANG = 1 << BENCH_CLANG | 1 << BENCH_CLANG_NATIVE,
    BENCH_ANY_PEER = BENCH_ANY_GCC | BENCH_ANY_CLANG
};

typedef enum BenchSetting {
    BENCH_USUAL,
    BENCH_AT_7,
    BENCH_AT_20,
    BENCH_AT_100,
    BENCH_SKEWED,
    BENCH_LONG,
    BENCH_SETTINGS
} BenchSetting;

typedef struct BenchEntrant {
    BenchLoop loop;
    uint32_t lanes;
    VvEntry *rivals[BENCH_RIVALS];                // NULL for one that does not take part, or was wrong
    double fastest[BENCH_SETTINGS][BENCH_RIVALS]; // nanoseconds; 0 before the first race
} BenchEntrant;

// Compiles the loop, and loads the peers from the libraries that bench/run left in a folder.
BenchEntrant bench_enter(VvArena *arena, const char *path, VvIsa isa, const char *peers);
// Races a set of rivals. A peer with a wrong result drops out for good; code of ours ends the process.
void bench_race(BenchEntrant *entrant, BenchSetting setting, uint32_t rivals, uint32_t rounds);
// The least time of a set of rivals, or NaN if none of them ran.
double bench_time(const BenchEntrant *entrant, BenchSetting setting, uint32_t rivals);

#endif
