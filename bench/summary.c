#include "bench/summary.h"

#include "ir/arithmetic.h"

#include <math.h>
#include <stdlib.h>

static int ascending(const void *left, const void *right) {
    return VV_ORDER(*(const double *)left, *(const double *)right);
}

BenchSummary bench_summarize(double *figures, size_t count) {
    double logs = 0;
    for (size_t k = 0; k < count; k++)
        logs += log(figures[k]);
    qsort(figures, count, sizeof *figures, ascending);
    return (BenchSummary){exp(logs / (double)count), figures[0],
                          (figures[count / 2] + figures[(count - 1) / 2]) / 2, figures[count - 1]};
}
