/* The inputs and arrays on which a loop is timed, from its `# inputs:` line. That names the inputs in order:
 *
 *     i, n                    0, and the length of the run; `n=3` fixes that
 *     k: f64=0.5              a scalar
 *     a: u8[256]:0..255       an array, with its length and the range of its random items; both are optional
 *     a: u8:1..100/9          the same, but every ninth item is zero
 *     a: f64:0..99 rising     the same, but each item is the one before plus such a number
 *     b: i32@a+16             an array that starts so many bytes into an earlier one */
#ifndef VV_BENCH_WORKLOAD_H
#define VV_BENCH_WORKLOAD_H

#include "oracle/check/timing.h"

enum { BENCH_MOST_WORDS = 16, BENCH_USUAL_LENGTH = 1000 };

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
    uint64_t inputs[BENCH_MOST_WORDS];
    VV_LIST(BenchArray) arrays;
} BenchWorkload;

// These print a message and end the process if anything is wrong.
_Noreturn void bench_fail(const char *what, const char *why);
BenchLoop bench_read_loop(VvArena *arena, const char *path);
VvEntry *bench_map(const BenchLoop *loop, const VvCode *code);

// What follows the first `# inputs:` in `text`, or NULL.
const char *bench_find_inputs(const char *text);
// Each array starts `skew` bytes after a cache line, at its own offset within a page.
BenchWorkload bench_workload(VvArena *arena, const BenchLoop *loop, const char *inputs, uint32_t length,
                             uint32_t skew);
// Compares the results of the rivals, and then gives the nanoseconds of each one's fastest call.
VvContest bench_contest(VvArena *arena, BenchWorkload *workload, VvEntry *const *rivals, uint32_t count);

#endif
