#ifndef VV_BENCH_CHART_H
#define VV_BENCH_CHART_H

#include <stdio.h>

typedef struct VvBar {
    const char *name;
    double ratio;
} VvBar;

// An SVG of ratios on a logarithmic scale. It sorts `bars`.
void vv_write_chart(FILE *out, const char *title, VvBar *bars, size_t count);

#endif
