/* The inputs and arrays on which a loop is timed, from its `# inputs:` line. That names the inputs in order:
 *
 *     i, n                    0, and the length of the run; `n=3` fixes that
 *     k: f64=0.5              a scalar
 *     m: u64=[5 * n]          a scalar that grows with a run of more than the usual length
 *     a: u8[256]:0..255       an array, with its length and the range of its random items; both are optional
 *     a: u8:1..100/9          the same, but every ninth item is zero
 *     a: f64:0..99 rising     the same, but each item is the one before plus such a number
 *     b: i32@a+16             an array that starts so many bytes into an earlier one */
#ifndef VV_BENCH_WORKLOAD_H
#define VV_BENCH_WORKLOAD_H

#include "oracle/check/timing.h"

enum { BENCH_MOST_WORDS = 16, BENCH_USUAL_LENGTH = 1000, BENCH_ROUNDS = 100 };

typedef struct BenchLoop {
    const char *name;
    const char *text;
    const VvProgram *source;
} BenchLoop;

typedef struct BenchArray {
    uint8_t *items;
    const uint8_t *pristine;
    size_t bytes;
    bool is_stored;
} BenchArray;

typedef struct BenchWorkload {
    const char *name;
    uint32_t length;
    uint64_t inputs[BENCH_MOST_WORDS];
    VV_LIST(BenchArray) arrays;
} BenchWorkload;

typedef struct BenchIsas {
    VvIsa items[VV_ISA_AVX512_VBMI + 1];
    uint32_t count;
} BenchIsas;

// The latest first. It says on standard error which ones this processor lacks.
BenchIsas bench_runnable_isas(void);

// These print a message and end the process if anything is wrong.
_Noreturn void bench_fail(const char *what, const char *why);
BenchLoop bench_read_loop(VvArena *arena, const char *path);
VvEntry *bench_map(const BenchLoop *loop, const VvCode *code);

// What follows the first `# inputs:` in `text`, or NULL.
const char *bench_find_inputs(const char *text);
// How many items an array of no stated length has for each iteration.
uint32_t bench_stride(const BenchLoop *loop);
// Each array starts `skew` bytes after a cache line, at its own offset within a page.
BenchWorkload bench_workload(VvArena *arena, const BenchLoop *loop, const char *inputs, uint32_t length,
                             uint32_t skew);
// A bit for each rival whose results differ from those of the first.
uint32_t bench_wrong_rivals(VvArena *arena, BenchWorkload *workload, VvEntry *const *rivals, uint32_t count);
// Gives the nanoseconds of each rival's fastest call.
VvContest bench_contest(VvArena *arena, const BenchWorkload *workload, VvEntry *const *rivals, uint32_t count,
                        uint32_t rounds);

#endif
