#ifndef VV_BENCH_SUMMARY_H
#define VV_BENCH_SUMMARY_H

#include <stddef.h>

typedef struct BenchSummary {
    double mean; // geometric
    double lowest;
    double median;
    double highest;
} BenchSummary;

// Sorts the figures, of which there is at least one.
BenchSummary bench_summarize(double *figures, size_t count);

#endif
